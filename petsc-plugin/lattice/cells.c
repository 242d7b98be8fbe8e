/* Takes the cells that ranks list to their owners. */
#include "lattice/lattice.h"

typedef struct {
  PetscSFNode *owners;
  PetscInt *ones, *is_listed;
  SumacIndex count, *indices;
  SumacLatticeCells cells;
} Listing;

static PetscErrorCode FindOwners(DMSumacLattice lattice, PetscInt count, const MatStencil cells[], Listing *listing) {
  const int dim = lattice->box->set.dim;

  PetscFunctionBegin;
  PluginCheck(count == 0 || (count > 0 && cells), PETSC_ERR_ARG_WRONG, "a list of %" PetscInt_FMT " cells is %s", count,
              count < 0 ? "impossible" : "NULL");
  PetscCall(PetscCalloc3(count, &listing->owners, count, &listing->ones, lattice->num_cells, &listing->is_listed));
  for (PetscInt k = 0; k < count; k++) {
    const PetscInt at[3] = {cells[k].i, dim > 1 ? cells[k].j : 0, dim > 2 ? cells[k].k : 0};

    for (int d = 0; d < 3; d++)
      PluginCheck(at[d] >= 0 && at[d] < lattice->size[d], PETSC_ERR_ARG_OUTOFRANGE,
                  "the cell index %c = %" PetscInt_FMT " is out of range: the grid has 0 to %" PetscInt_FMT, 'i' + d,
                  at[d], lattice->size[d] - 1);
    listing->owners[k] = LatticeFindOwner(lattice, at);
    listing->ones[k] = 1;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CollectCells(DMSumacLattice lattice, Listing *listing) {
  PetscFunctionBegin;
  for (SumacIndex cell = 0; cell < lattice->num_cells; cell++) listing->count += listing->is_listed[cell] != 0;
  PetscCall(PetscMalloc1(listing->count, &listing->indices));
  for (SumacIndex cell = 0, k = 0; cell < lattice->num_cells; cell++)
    if (listing->is_listed[cell]) listing->indices[k++] = cell;
  PluginCallCore(lattice->device,
                 SumacLatticeCellsCreate(lattice->core, listing->count, listing->indices, &listing->cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On success the listing is left with the kernel's old cells. */
static PetscErrorCode SetCells(DMSumacLatticeKernel kernel, PetscInt count, const MatStencil cells[],
                               Listing *listing) {
  DMSumacLattice lattice = kernel->lattice;
  PetscSF sf;

  PetscFunctionBegin;
  PluginCallAgreed(lattice->comm, FindOwners(lattice, count, cells, listing));
  PetscCall(PetscSFCreate(lattice->comm, &sf));
  PetscCall(
      PetscSFSetGraph(sf, lattice->num_cells, count, NULL, PETSC_COPY_VALUES, listing->owners, PETSC_COPY_VALUES));
  PetscCall(PetscSFReduceBegin(sf, MPIU_INT, listing->ones, listing->is_listed, MPI_MAX));
  PetscCall(PetscSFReduceEnd(sf, MPIU_INT, listing->ones, listing->is_listed, MPI_MAX));
  PetscCall(PetscSFDestroy(&sf));
  PluginCallAgreed(lattice->comm, CollectCells(lattice, listing));

  const Listing fresh = *listing;
  listing->indices = kernel->indices;
  listing->cells = kernel->cells;
  kernel->count = fresh.count;
  kernel->indices = fresh.indices;
  kernel->cells = fresh.cells;
  kernel->stamp = ++lattice->last_stamp;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeKernelSetCells(DMSumacLatticeKernel kernel, PetscInt count, const MatStencil cells[]) {
  Listing listing = {0};

  PetscFunctionBegin;
  PluginCheckPointer(kernel, "the kernel");
  if (count > 0) PluginCheckPointer(cells, "the list of cells");
  PetscCall(PluginDeviceFollowStream(kernel->lattice->device));
  const PetscErrorCode code = SetCells(kernel, count, cells, &listing);
  PetscCall(PetscFree3(listing.owners, listing.ones, listing.is_listed));
  PetscCall(PetscFree(listing.indices));
  SumacLatticeCellsDestroy(&listing.cells);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
