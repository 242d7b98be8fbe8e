/* PETSc sums a local residual into the global one atomically on a GPU, in an order that varies. So the ghosts' values
 * are first moved to their owners' local vectors in a fixed order, and PETSc then has only zeros to add. */
#include "ds/ds.h"

#include <petscsf.h>

typedef struct {
  PetscInt count;
  SumacIndex *places; /* Of each ghost, in the rank's local vector. */
  PetscInt *owners;   /* Its owner's entry, in the local vectors of all ranks one after another. */
  bool *negated;
} Ghosts;

static void GhostsDestroy(Ghosts *ghosts) {
  (void)PetscFree(ghosts->places);
  (void)PetscFree(ghosts->owners);
  (void)PetscFree(ghosts->negated);
}

/* Collective. */
static PetscErrorCode FindGhosts(PetscSF sf, PetscLayout layout, Ghosts *ghosts) {
  PLUGIN_SCOPED PetscInt *roots = NULL;
  PLUGIN_SCOPED PetscInt *leaves = NULL;
  PetscInt num_roots, num_leaves;
  const PetscSFNode *remotes;
  const PetscInt *locals;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(layout->comm, &rank));
  PetscCall(PetscSFGetGraph(sf, &num_roots, &num_leaves, &locals, &remotes));
  PetscCall(PluginCallocAgreed(layout->comm, num_roots + 1, &roots));
  PetscCall(PluginCallocAgreed(layout->comm, layout->n + 1, &leaves));
  PetscCall(PluginCallocAgreed(layout->comm, num_leaves - num_roots + 1, &ghosts->places));
  PetscCall(PluginCallocAgreed(layout->comm, num_leaves - num_roots + 1, &ghosts->owners));
  PetscCall(PluginCallocAgreed(layout->comm, num_leaves - num_roots + 1, &ghosts->negated));
  for (PetscInt i = 0; i < num_leaves; i++)
    if (remotes[i].rank == rank) roots[remotes[i].index] = layout->rstart + (locals ? locals[i] : i);
  PetscCall(PetscSFBcastBegin(sf, MPIU_INT, roots, leaves, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, MPIU_INT, roots, leaves, MPI_REPLACE));
  for (PetscInt i = 0; i < num_leaves; i++) {
    if (remotes[i].rank == rank) continue;
    const SumacIndex place = ghosts->places[ghosts->count] = (SumacIndex)(locals ? locals[i] : i);

    ghosts->owners[ghosts->count] = leaves[place];
    ghosts->negated[ghosts->count++] = true;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateRestrictions(const Ghosts *ghosts, PetscInt length, GhostSum *sum) {
  PluginDevice *device = sum->exchange->device;
  const SumacIndex count = (SumacIndex)ghosts->count;

  PetscFunctionBegin;
  if (count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallCore(device, SumacRestrictionCreate(device->core, count, 1, 1, 1, length, ghosts->places, &sum->take));
  PluginCallCore(device, SumacRestrictionCreateSigned(device->core, count, 1, length, ghosts->places, ghosts->negated,
                                                      &sum->subtract));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode RenewGhostSum(GhostSum *sum, DM dm, PluginDevice *device, Vec F) {
  PLUGIN_SCOPED_BY(PetscLayoutDestroy) PetscLayout layout = NULL;
  PLUGIN_SCOPED_BY(GhostsDestroy) Ghosts ghosts = {0};
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  uint64_t signature = 1 + device->backend;
  PetscMPIInt stale;
  PetscInt length;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(DMGetSectionSF(dm, &sf));
  PetscCall(PluginMixIdentity(&signature, sf));
  PluginCallAgreed(comm, SpaceMixLayout(&signature, dm, true));
  PetscCall(PluginFindRank(comm, signature != sum->signature, &stale));
  if (stale < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GhostSumDestroy(sum));
  PetscCall(VecGetLocalSize(F, &length));
  PetscCall(PetscLayoutCreateFromSizes(comm, length, PETSC_DECIDE, 1, &layout));
  PetscCall(FindGhosts(sf, layout, &ghosts));
  PetscCall(ExchangeCreate(device, layout, ghosts.count, ghosts.owners, &sum->exchange));
  PluginCallAgreed(comm, CreateRestrictions(&ghosts, length, sum));
  sum->signature = signature;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeGhosts(const GhostSum *sum, SumacReal *local) {
  Exchange *exchange = sum->exchange;

  PetscFunctionBegin;
  if (!sum->take) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallCore(exchange->device, SumacRestrictionApply(sum->take, local, exchange->out_ghosts));
  PluginCallCore(exchange->device,
                 SumacRestrictionApplyTranspose(sum->subtract, SUMAC_ADD, exchange->out_ghosts, local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With two ranks an entry has two parts, whose order does not matter. */
PetscErrorCode GhostSumApply(GhostSum *sum, DM dm, const PluginOptions *options, Vec F) {
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PluginFailure failure = {0};
  SumacReal *staging = NULL;
  PluginDevice *device;
  PetscMPIInt size;
  Access access;
  VecType type;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(DMGetVecType(dm, &type));
  if (size <= 2 || !options->deterministic || !PluginIsGpuVecType(type)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginDeviceGet(comm, options, type, &device));
  PetscCall(RenewGhostSum(sum, dm, device, F));
  PetscCall(AccessBeginDeferring(device, F, ACCESS_UPDATE, &staging, &failure, &access));
  PluginDefer(&failure, TakeGhosts(sum, access.array));
  PetscCall(ExchangeSumBegin(sum->exchange, &access));
  PetscCall(ExchangeSumEnd(sum->exchange, &access));
  PetscCall(AccessEnd(device, &access));
  SumacDeviceFree(device->core, &staging);
  PetscCall(PluginRaiseDeferred(comm, true, &failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GhostSumDestroy(GhostSum *sum) {
  PetscFunctionBegin;
  sum->signature = 0;
  SumacRestrictionDestroy(&sum->take);
  SumacRestrictionDestroy(&sum->subtract);
  PetscCall(ExchangeDestroy(&sum->exchange));
  PetscFunctionReturn(PETSC_SUCCESS);
}
