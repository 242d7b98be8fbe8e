/* The flags of symmetry. Those that the user sets last as long as they would on AIJ. Sumac also sets them from the
 * terms, and then takes them back, to unknown, at any change that may break symmetry. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

bool MatSumacIsInferredSymmetric(Mat A) {
  return MatSumacGetData(A)->infers_symmetry && A->symmetric == PETSC_BOOL3_TRUE;
}

PetscErrorCode MatSumacInferSymmetry(Mat A, bool symmetric) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  if (A->symmetry_eternal) PetscFunctionReturn(PETSC_SUCCESS);
  if (symmetric) {
    A->symmetric = A->hermitian = A->structurally_symmetric = PETSC_BOOL3_TRUE;
  } else if (sumac->infers_symmetry) {
    A->symmetric = A->hermitian = PETSC_BOOL3_UNKNOWN;
    if (!A->structural_symmetry_eternal) A->structurally_symmetric = PETSC_BOOL3_UNKNOWN;
  }
  sumac->infers_symmetry = symmetric;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacAssemble(Mat A, bool symmetric) {
  PetscFunctionBegin;
  PetscCall(MatSumacInferSymmetry(A, false));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  if (MatIsSumac(A)) PetscCall(MatSumacInferSymmetry(A, symmetric));
  PetscFunctionReturn(PETSC_SUCCESS);
}
