/* The vectors that are a kernel's arrays. */
#include "lattice/lattice.h"

PetscErrorCode DMSumacLatticeCreateVector(DMSumacLattice lattice, PetscInt size, Vec *vec) {
  VecType type;
  DM da;

  PetscFunctionBegin;
  PluginCheckPointer(lattice, "the lattice");
  PluginCheckPointer(vec, "the result");
  const PetscInt64 cells = (PetscInt64)lattice->size[0] * lattice->size[1] * lattice->size[2];
  PetscCheck(size > 0 && size <= PETSC_MAX_INT / cells, lattice->comm, PETSC_ERR_ARG_OUTOFRANGE,
             "sumac: a vector cannot have %" PetscInt_FMT " values at each of %" PetscInt64_FMT " cells", size, cells);
  PetscCall(DMGetVecType(lattice->da, &type));
  PetscCall(DMDACreateCompatibleDMDA(lattice->da, size, &da));
  PetscCall(DMSetVecType(da, type));
  PetscCall(DMCreateGlobalVector(da, vec));
  PetscCall(DMDestroy(&da));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsUsedAs(Vec vec, SumacLatticeUse use, PetscInt count, const DMSumacLatticeKernel kernels[]) {
  for (PetscInt k = 0; k < count; k++)
    for (int n = 0; n < kernels[k]->num_arrays; n++)
      if (kernels[k]->vectors[n].vec == vec && kernels[k]->arrays[n].use == use) return true;
  return false;
}

static const LatticeVector *FirstWith(Vec vec, const DMSumacLatticeKernel kernels[]) {
  for (PetscInt k = 0;; k++)
    for (int n = 0; n < kernels[k]->num_arrays; n++)
      if (kernels[k]->vectors[n].vec == vec) return &kernels[k]->vectors[n];
}

PetscErrorCode LatticeVectorsBorrow(PetscInt count, const DMSumacLatticeKernel kernels[], bool covers) {
  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++) {
    for (int n = 0; n < kernels[k]->num_arrays; n++) {
      LatticeVector *vector = &kernels[k]->vectors[n];

      if (!vector->vec) continue;
      const LatticeVector *first = FirstWith(vector->vec, kernels);
      const bool is_read = !covers || IsUsedAs(vector->vec, SUMAC_LATTICE_INPUT, count, kernels);
      const bool is_written = IsUsedAs(vector->vec, SUMAC_LATTICE_OUTPUT, count, kernels);
      const AccessIntent intent = !is_written ? ACCESS_READ : is_read ? ACCESS_UPDATE : ACCESS_WRITE;
      if (first == vector) {
        Access access;

        PetscCall(AccessBegin(kernels[k]->lattice->device, vector->vec, intent, &vector->staging, &access));
        vector->access = access;
      }
      kernels[k]->arrays[n].values = first->access.array;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LatticeVectorsRestore(PetscInt count, const DMSumacLatticeKernel kernels[]) {
  PetscFunctionBegin;
  for (PetscInt k = 0; k < count; k++) {
    for (int n = 0; n < kernels[k]->num_arrays; n++) {
      PetscCall(AccessEnd(kernels[k]->lattice->device, &kernels[k]->vectors[n].access));
      kernels[k]->vectors[n].access = (Access){0};
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
