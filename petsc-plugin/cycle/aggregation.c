/* The algebraic levels. A GAMG of Sumac's own chooses their aggregates and interpolations, on the host, and is then
 * destroyed. The Galerkin products are Sumac's, even those that this GAMG goes on from: PETSc's take longer than all
 * the rest, and add the parts of several ranks in the order in which they arrive. */
#include "cycle/cycle.h"

#include "sys/log.h"

#include <petsc/private/pcgamgimpl.h>

static const char cycle_key[] = "SumacCycle";

static PetscErrorCode MultiplyShares(CycleLevel *fine) {
  PluginDevice *device = fine->A.exchanges[SIDE_X]->device;
  const LinearMap *P = &fine->transfers[SIDE_X];

  PetscFunctionBegin;
  PluginCallCore(device, SumacSparseMultiply(fine->A.sparse, P->sparse, &fine->interpolated));
  PluginCallCore(device, SumacSparseMultiply(P->transpose, fine->interpolated, &fine[1].A.sparse));
  fine[1].A.has_current_transpose = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MultiplyOnAllRanks(Queue *queue, CycleLevel *fine) {
  PetscFunctionBegin;
  PluginCallAgreed(queue->comm, MultiplyShares(fine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleComputeGalerkin(Queue *queue, CycleLevel *fine) {
  PetscFunctionBegin;
  PluginCallLogged(SUMAC_Galerkin, MultiplyOnAllRanks(queue, fine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* GAMG needs the same eigenvalue as the level's smoother, and would take long to estimate it on the host. */
static PetscErrorCode LendEigenvalue(Cycle *cycle, PC gamg) {
  PC_GAMG *data = ((PC_MG *)gamg->data)->innerctx;
  CycleLevel *level = &cycle->levels[cycle->count - 1];

  PetscFunctionBegin;
  if (level->size > CYCLE_COARSE_ENOUGH) PetscCall(CycleSetUpSparseSmoother(cycle, level));
  data->emax = level->largest;
  data->emin = level->largest / 10;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* GAMG's own would also move a small level to fewer ranks. Each rank keeps its share of it in any case. */
static PetscErrorCode CreateLevel(PC gamg, Mat A, PetscInt block_size, Mat *P, Mat *coarse_entries,
                                  PetscMPIInt *num_ranks, IS *permutation, PetscBool is_last) {
  PetscInt fine_size;
  Cycle *cycle;

  PetscFunctionBegin;
  (void)num_ranks, (void)permutation, (void)is_last;
  PetscCall(PluginGetAttached((PetscObject)gamg, cycle_key, (void **)&cycle));
  CycleLevel *fine = &cycle->levels[cycle->count - 1], *coarse = &cycle->levels[cycle->count++];
  PetscCall(MatGetBlockSize(A, &fine_size));
  if (fine == &cycle->levels[cycle->num_matrix_free]) fine_size = cycle->assembly.block_size;
  PetscCall(SparseCreateInterpolation(cycle->queue, *P, fine->A.exchanges[SIDE_X], (int)fine_size, fine->transfers));
  for (Side side = SIDE_X; side <= SIDE_Y; side++)
    coarse->A.exchanges[side] = ExchangeRetain(fine->transfers->exchanges[SIDE_X]);
  coarse->first = coarse->A.exchanges[SIDE_X]->first;
  coarse->length = coarse->A.exchanges[SIDE_X]->num_owned;
  PetscCall(MatGetSize(*P, NULL, &coarse->size));
  PetscCall(CycleComputeGalerkin(cycle->queue, fine));
  PetscCall(SparseCreateAij(cycle->queue, &coarse->A, block_size, coarse_entries));
  PetscCall(LendEigenvalue(cycle, gamg));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseningSet(Coarsening coarsening, PC gamg) {
  PetscFunctionBegin;
  PetscCall(PCGAMGSetThreshold(gamg, &coarsening.threshold, 1));
  PetscCall(CompatSetGamgFromOptions(gamg, coarsening.aggressive_levels));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleAggregate(Cycle *cycle, Mat entries) {
  PLUGIN_SCOPED_OBJECT PC gamg = NULL;

  PetscFunctionBegin;
  PetscCall(PCCreate(cycle->queue->comm, &gamg));
  PetscCall(PCSetOptionsPrefix(gamg, cycle->settings.gamg_prefix));
  PetscCall(PCSetOperators(gamg, entries, entries));
  PetscCall(PCSetType(gamg, PCGAMG));
  PetscCall(PCGAMGSetCoarseEqLim(gamg, CYCLE_COARSE_ENOUGH));
  PetscCall(CoarseningSet(cycle->settings.coarsening, gamg));
  PC_GAMG *data = ((PC_MG *)gamg->data)->innerctx;
  data->Nlevels = PetscMin(data->Nlevels, CYCLE_MOST_LEVELS - cycle->num_matrix_free);
  data->ops->createlevel = CreateLevel;
  PetscCall(PluginAttach((PetscObject)gamg, cycle_key, cycle, NULL));
  PetscCall(LendEigenvalue(cycle, gamg));
  PetscCall(PCSetUp(gamg));
  PetscFunctionReturn(PETSC_SUCCESS);
}
