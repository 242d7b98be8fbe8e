/* A program that knows nothing of Sumac gets the matrix type by -dll_append. */
#include <petscmat.h>

int main(int argc, char **argv) {
  PetscScalar sum;
  Vec x, y;
  Mat A;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(MatCreate(PETSC_COMM_WORLD, &A));
  PetscCall(MatSetSizes(A, PETSC_DECIDE, PETSC_DECIDE, 5, 5));
  PetscCall(MatSetType(A, "sumac"));
  PetscCall(MatSetUp(A));
  PetscCall(MatZeroEntries(A));
  PetscCall(MatShift(A, 3));
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecSet(x, 1));
  PetscCall(MatMult(A, x, y));
  PetscCall(VecSum(y, &sum));
  PetscCheck(sum == 15, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "the entries add up to %g, not 15", sum);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
