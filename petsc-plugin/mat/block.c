/* Blocks of a sumac matrix, as fieldsplit takes them. Unlike PETSc's virtual ones they have a diagonal and entries. */
#include "mat/mat.h"

PetscErrorCode MatCreateSubMatrix_Sumac(Mat A, IS rows, IS columns, MatReuse reuse, Mat *block) {
  Summand summand = {.whole = A, .rows = rows, .columns = columns, .scale = 1};
  Mat_Sumac *sumac, *whole;
  PetscLayout layouts[2];
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &whole));
  PetscCall(MatCreateSubMatrixVirtual(A, rows, columns, &summand.other));
  if (reuse == MAT_INITIAL_MATRIX) {
    PetscCall(MatGetLayouts(summand.other, &layouts[0], &layouts[1]));
    PetscCall(MatGetVecType(A, &type));
    PetscCall(MatCreate(PetscObjectComm((PetscObject)A), block));
    PetscCall(MatSetLayouts(*block, layouts[0], layouts[1]));
    PetscCall(MatSetType(*block, MATSUMAC));
    PetscCall(MatSetVecType(*block, type));
    PetscCall(MatSetUp(*block));
  }
  PetscCall(MatSumacZero(*block));
  PetscCall(MatShellGetContext(*block, &sumac));
  sumac->options = whole->options;
  PetscCall(MatSumacAppend(sumac, summand));
  PetscCall(MatDestroy(&summand.other));
  PetscCall(MatAssemblyBegin(*block, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*block, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetBlockDiagonal(const Summand *summand, Vec diagonal) {
  PetscBool same;
  Vec whole, part;

  PetscFunctionBegin;
  PetscCall(ISEqualUnsorted(summand->rows, summand->columns, &same));
  PluginCheck(same, PETSC_ERR_SUP, "only a block with the same rows and columns has a matrix-free diagonal.");
  PetscCall(MatCreateVecs(summand->whole, NULL, &whole));
  PetscCall(MatGetDiagonal(summand->whole, whole));
  PetscCall(VecGetSubVector(whole, summand->rows, &part));
  PetscCall(VecCopy(part, diagonal));
  PetscCall(VecRestoreSubVector(whole, summand->rows, &part));
  PetscCall(VecDestroy(&whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}
