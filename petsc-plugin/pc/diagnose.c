/* Whether multigrid suits a matrix. Its smoothers divide by the diagonal, and weaken as the matrix loses symmetry. */
#include "pc/pc.h"

/* Tells whether a row that has entries has a zero on the diagonal. `product` is overwritten. */
static PetscErrorCode FindZeroPivot(Vec diagonal, Vec product, Vec work, bool *found) {
  PetscReal mark;

  PetscFunctionBegin;
  /* PETSc's reciprocal of 0 is 0. So each of the two becomes 1 where it was not 0. */
  PetscCall(VecCopy(product, work));
  PetscCall(VecReciprocal(work));
  PetscCall(VecPointwiseMult(product, product, work));
  PetscCall(VecCopy(diagonal, work));
  PetscCall(VecReciprocal(work));
  PetscCall(VecPointwiseMult(work, work, diagonal));
  PetscCall(VecAXPY(product, -1, work));
  PetscCall(VecMax(product, NULL, &mark));
  *found = mark > 0.5;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With x and y noise times |D|^-1/2, yᵀAx - xᵀAy is about the norm of the scaled matrix's skew part. */
static PetscErrorCode MeasureAsymmetry(Mat A, Vec scaling, Vec probes[2], Vec product, PetscReal *asymmetry) {
  PetscScalar forms[2];
  PetscReal size;

  PetscFunctionBegin;
  PetscCall(VecSqrtAbs(scaling));
  PetscCall(VecReciprocal(scaling));
  for (int i = 0; i < 2; i++) PetscCall(AccessSetNoise(probes[i], i));
  for (int i = 0; i < 2; i++) PetscCall(VecPointwiseMult(probes[i], probes[i], scaling));
  for (int i = 0; i < 2; i++) {
    PetscCall(MatMult(A, probes[i], product));
    PetscCall(VecDot(product, probes[1 - i], &forms[i]));
  }
  PetscCall(VecPointwiseMult(product, product, scaling));
  PetscCall(VecNorm(product, NORM_2, &size));
  *asymmetry = fabs(forms[0] - forms[1]) > 1e-10 * size ? fabs(forms[0] - forms[1]) / size : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PcDiagnose(Mat A, bool is_new, PcDiagnosis *diagnosis) {
  PLUGIN_SCOPED_OBJECT Vec diagonal = NULL;
  PLUGIN_SCOPED_OBJECT Vec product = NULL;
  PLUGIN_SCOPED_OBJECT Vec x = NULL;
  PLUGIN_SCOPED_OBJECT Vec y = NULL;
  PetscBool known, symmetric;
  PetscReal least, greatest;

  PetscFunctionBegin;
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  if (known && symmetric && !is_new && diagnosis->asymmetry == 0) PetscFunctionReturn(PETSC_SUCCESS);
  *diagnosis = (PcDiagnosis){0};
  PetscCall(MatCreateVecs(A, &x, &diagonal));
  PetscCall(MatCreateVecs(A, &y, &product));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecMin(diagonal, NULL, &least));
  PetscCall(VecMax(diagonal, NULL, &greatest));
  diagnosis->has_both_signs = least < 0 && greatest > 0;
  diagnosis->has_zeros = least <= 0 && greatest >= 0 && !diagnosis->has_both_signs;
  if (least <= 0 && greatest >= 0) {
    PetscCall(AccessSetNoise(x, 0));
    PetscCall(MatMult(A, x, product));
    PetscCall(FindZeroPivot(diagonal, product, x, &diagnosis->has_zero_pivot));
  }
  if (!known || !symmetric) PetscCall(MeasureAsymmetry(A, diagonal, (Vec[]){x, y}, product, &diagnosis->asymmetry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyTried(PC shell, Vec x, Vec y) {
  PC tried;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(shell, &tried));
  PetscCall(PCApply(tried, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cycle that diverges can make the preconditioned residual small, so the true one decides. */
PetscErrorCode PcTry(PC pc, Mat A, bool *converges) {
  enum { MOST_ITERATIONS = 25 };
  PLUGIN_SCOPED_OBJECT KSP ksp = NULL;
  PLUGIN_SCOPED_OBJECT Vec b = NULL;
  PLUGIN_SCOPED_OBJECT Vec x = NULL;
  PLUGIN_SCOPED_OBJECT Vec residual = NULL;
  KSPConvergedReason reason;
  PetscReal before, after;
  PC shell;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecDuplicate(b, &residual));
  PetscCall(AccessSetNoise(x, 0));
  PetscCall(MatMult(A, x, b));
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)A), &ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, "sumac_inner_"));
  PetscCall(KSPSetType(ksp, KSPGMRES));
  PetscCall(KSPSetTolerances(ksp, 1e-5, 0, PETSC_DEFAULT, MOST_ITERATIONS));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPGetPC(ksp, &shell));
  PetscCall(PCSetType(shell, PCSHELL));
  PetscCall(PCShellSetContext(shell, pc));
  PetscCall(PCShellSetApply(shell, ApplyTried));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(MatResidual(A, b, x, residual));
  PetscCall(VecNorm(b, NORM_2, &before));
  PetscCall(VecNorm(residual, NORM_2, &after));
  *converges = reason > 0 && after <= 1e-3 * before;
  PetscFunctionReturn(PETSC_SUCCESS);
}
