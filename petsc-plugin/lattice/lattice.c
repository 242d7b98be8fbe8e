/* A lattice's place on its DMDA. */
#include "lattice/lattice.h"

void LatticeLocate(DMSumacLattice lattice, SumacIndex cell, PetscInt at[3]) {
  for (int d = 0; d < 3; cell /= lattice->box->size[d++])
    at[d] = lattice->box->origin[d] + cell % lattice->box->size[d];
}

PetscInt64 LatticeNaturalIndex(DMSumacLattice lattice, const PetscInt at[3]) {
  return at[0] + lattice->size[0] * (at[1] + (PetscInt64)lattice->size[1] * at[2]);
}

PetscSFNode LatticeFindOwner(DMSumacLattice lattice, const PetscInt at[3]) {
  PetscSFNode owner = {0, 0};

  for (int d = 2; d >= 0; d--) {
    const PetscInt *starts = lattice->starts[d];
    PetscInt low = 0;

    for (PetscInt high = lattice->ranks[d]; high - low > 1;)
      *(at[d] < starts[(low + high) / 2] ? &high : &low) = (low + high) / 2;
    owner.rank = owner.rank * lattice->ranks[d] + low;
    owner.index = owner.index * (starts[low + 1] - starts[low]) + at[d] - starts[low];
  }
  return owner;
}

int LatticePopulationBytes(DMSumacLattice lattice) {
  return lattice->box->type == SUMAC_LATTICE_FLOAT ? sizeof(float) : sizeof(double);
}

static PetscErrorCode CheckDM(DM da) {
  PetscBool is_da;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)da, DMDA, &is_da));
  PluginCheck(is_da, PETSC_ERR_ARG_WRONG, "a lattice lies on a DMDA, which this DM is not");
  PetscCall(DMDAGetScatter(da, &sf, NULL));
  PluginCheck(sf, PETSC_ERR_ARG_WRONGSTATE, "call DMSetUp() on the DMDA before a lattice is made on it");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadGrid(DMSumacLattice lattice, PetscInt *dim, SumacLatticeDescription *box) {
  PetscInt *size = lattice->size, *ranks = lattice->ranks, origin[3], own[3];
  const PetscInt *widths[3];
  DMBoundaryType edges[3];

  PetscFunctionBegin;
  PetscCall(DMDAGetInfo(lattice->da, dim, &size[0], &size[1], &size[2], &ranks[0], &ranks[1], &ranks[2], NULL, NULL,
                        &edges[0], &edges[1], &edges[2], NULL));
  PetscCall(DMDAGetOwnershipRanges(lattice->da, &widths[0], &widths[1], &widths[2]));
  PetscCall(DMDAGetCorners(lattice->da, &origin[0], &origin[1], &origin[2], &own[0], &own[1], &own[2]));
  for (int d = 0; d < 3; d++) {
    if (d >= *dim) size[d] = ranks[d] = own[d] = 1, origin[d] = 0, edges[d] = DM_BOUNDARY_NONE;
    lattice->periodic[d] = edges[d] == DM_BOUNDARY_PERIODIC;
    PluginCheck(lattice->periodic[d] || edges[d] == DM_BOUNDARY_NONE || edges[d] == DM_BOUNDARY_GHOSTED, PETSC_ERR_SUP,
                "the DMDA's %c axis has the boundary type %s. A lattice takes NONE, GHOSTED and PERIODIC", 'x' + d,
                DMBoundaryTypes[edges[d]]);
    PluginCheck((PetscInt64)size[d] <= INT32_MAX, PETSC_ERR_SUP, "positions along %c do not fit in 32 bits", 'x' + d);
    PetscCall(PetscCalloc1(ranks[d] + 1, &lattice->starts[d]));
    for (PetscInt r = 0; r < ranks[d]; r++)
      lattice->starts[d][r + 1] = lattice->starts[d][r] + (d < *dim ? widths[d][r] : 1);
    box->size[d] = (SumacIndex)own[d];
    box->origin[d] = (SumacIndex)origin[d];
    box->periodic[d] = lattice->periodic[d] && ranks[d] == 1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateCoreLattice(DMSumacLattice lattice, const SumacVelocitySet *set, SumacLatticeType type) {
  SumacLatticeDescription box = {.type = type};
  PetscInt dim;

  PetscFunctionBegin;
  PluginCheck(set, PETSC_ERR_ARG_NULL, "a lattice's velocity set is NULL");
  box.set = *set;
  PetscCall(ReadGrid(lattice, &dim, &box));
  PluginCallCore(lattice->device, SumacLatticeCreate(lattice->device->core, &box, &lattice->core));
  lattice->box = SumacLatticeGetDescription(lattice->core);
  PluginCheck(lattice->box->set.dim == dim, PETSC_ERR_ARG_INCOMP,
              "the set %s has %d dimensions, and the DMDA has %" PetscInt_FMT, lattice->box->set.name,
              lattice->box->set.dim, dim);
  lattice->num_cells = box.size[0] * box.size[1] * box.size[2];
  PluginCallCore(lattice->device, SumacLatticeCellsCreate(lattice->core, 0, NULL, &lattice->no_cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpLattice(DMSumacLattice lattice, const SumacVelocitySet *set, SumacLatticeType type) {
  PluginOptions options = PluginOptionsDefault();
  const char *prefix;
  VecType vec_type;

  PetscFunctionBegin;
  PluginCallAgreed(lattice->comm, CheckDM(lattice->da));
  PetscCall(DMGetOptionsPrefix(lattice->da, &prefix));
  PetscOptionsBegin(lattice->comm, prefix, "Sumac's options, of which a lattice takes the back end and the targets",
                    "DM");
  PetscCall(PluginOptionsRead(PetscOptionsObject, &options));
  PetscOptionsEnd();
  PetscCall(DMGetVecType(lattice->da, &vec_type));
  PetscCall(PluginDeviceGet(lattice->comm, &options, vec_type, &lattice->device));
  PluginCallAgreed(lattice->comm, CreateCoreLattice(lattice, set, type));
  PetscCall(LatticeLinksSetUp(lattice));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeCreate(DM da, const SumacVelocitySet *set, SumacLatticeType type,
                                    DMSumacLattice *lattice) {
  PetscFunctionBegin;
  PluginCheckPointer(lattice, "the result");
  *lattice = NULL;
  PluginCheckObject(da, DM_CLASSID, "a lattice's DMDA");
  PetscCall(SumacInitializePackage());
  PetscCall(PetscObjectReference((PetscObject)da));
  PetscCall(PetscNew(lattice));
  **lattice = (struct _n_DMSumacLattice){.references = 1, .da = da, .comm = PetscObjectComm((PetscObject)da)};
  const PetscErrorCode code = SetUpLattice(*lattice, set, type);
  if (code) PetscCall(DMSumacLatticeDestroy(lattice));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeDestroy(DMSumacLattice *lattice) {
  DMSumacLattice l = *lattice;

  PetscFunctionBegin;
  *lattice = NULL;
  if (!l || --l->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LatticeSharesDestroy(l));
  PetscCall(LatticeLinksDestroy(l));
  SumacLatticeCellsDestroy(&l->no_cells);
  SumacLatticeDestroy(&l->core);
  for (int d = 0; d < 3; d++) PetscCall(PetscFree(l->starts[d]));
  PetscCall(DMDestroy(&l->da));
  PetscCall(PetscFree(l));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeGetStepNumber(DMSumacLattice lattice, PetscInt64 *steps) {
  PetscFunctionBegin;
  PluginCheckPointer(lattice, "the lattice");
  PluginCheckPointer(steps, "the result");
  *steps = lattice->steps;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DescribeLattice(DMSumacLattice lattice, PetscViewer viewer) {
  double totals[2] = {(double)SumacLatticeGetBytes(lattice->core), lattice->links.count};

  PetscFunctionBegin;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, totals, 2, MPI_DOUBLE, MPI_SUM, lattice->comm));
  PetscCall(PetscViewerASCIIPrintf(viewer, "%s lattice in %s, after %" PetscInt64_FMT " steps, on %s\n",
                                   lattice->box->set.name,
                                   lattice->box->type == SUMAC_LATTICE_FLOAT ? "float" : "double", lattice->steps,
                                   SumacDeviceGetName(lattice->device->core)));
  for (int d = 0; d < lattice->box->set.dim; d++)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  %c: %" PetscInt_FMT " cells on %" PetscInt_FMT " rank%s, %s\n", 'x' + d,
                                     lattice->size[d], lattice->ranks[d], lattice->ranks[d] > 1 ? "s" : "",
                                     lattice->periodic[d] ? "periodic" : "not periodic"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "  the populations take %.0f bytes, and a step sends %.0f of them\n",
                                   totals[0], totals[1] * LatticePopulationBytes(lattice)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeView(DMSumacLattice lattice, PetscViewer viewer) {
  PetscBool is_ascii;

  PetscFunctionBegin;
  PluginCheckPointer(lattice, "the lattice");
  if (viewer) PluginCheckObject(viewer, PETSC_VIEWER_CLASSID, "the viewer");
  if (!viewer) PetscCall(PetscViewerASCIIGetStdout(lattice->comm, &viewer));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_ascii));
  PetscCall(is_ascii ? DescribeLattice(lattice, viewer) : LatticeSave(lattice, viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
