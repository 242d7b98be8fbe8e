/* Whether multigrid suits a matrix. Its smoothers divide by the diagonal, and weaken as the matrix loses symmetry. */
#include "pc/pc.h"

#include <petsc/private/pcimpl.h>

typedef struct {
  Queue *queue;
  LinearMap A;
  PetscInt first, length;
  const SumacReal *diagonal;
  Arrays work; /* Two probes, and a product. */
} Examination;

enum { PRODUCT = 2 };

static void FreeExamination(Examination *e) {
  (void)LinearMapReset(&e->A);
  ArraysDestroy(&e->work);
}

/* Gives 1 for each value that is not zero, and 0 for the others. */
static PetscErrorCode MarkNonzeros(Examination *e, const SumacReal *values, SumacReal *marks) {
  PetscFunctionBegin;
  QueueCall(e->queue, SumacVectorSign(e->queue->device->core, e->length, values, marks));
  PetscCall(QueueCombine(e->queue, e->length, 1, marks, marks, 0, marks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives noise times |D|^-1/2, for the diagonal D, and leaves D⁻¹ in the product's array. */
static PetscErrorCode MakeProbe(Examination *e, const SumacReal *diagonal, SumacSize seed, SumacReal *probe) {
  SumacReal *inverse = ArraysGet(&e->work, PRODUCT);

  PetscFunctionBegin;
  PetscCall(QueueCombine(e->queue, e->length, 1, diagonal, NULL, 0, inverse));
  QueueCall(e->queue, SumacVectorInvert(e->queue->device->core, e->length, (seed << 40) + e->first, inverse, probe));
  PetscCall(QueueCombine(e->queue, e->length, 1, probe, inverse, 0, probe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells whether a row that has entries has a zero on the diagonal. The probe is that of D⁻¹, which has no zeros. */
static PetscErrorCode FindZeroPivot(Examination *e, bool *found) {
  SumacReal *probe = e->work.first, *product = ArraysGet(&e->work, PRODUCT);
  SumacDots dots;

  PetscFunctionBegin;
  PetscCall(MakeProbe(e, e->diagonal, 0, probe));
  PetscCall(MakeProbe(e, product, 0, probe));
  PetscCall(LinearMapApply(e->queue, &e->A, SUMAC_PRODUCT, SUMAC_OVERWRITE, probe, product));
  PetscCall(MarkNonzeros(e, product, product));
  PetscCall(MarkNonzeros(e, e->diagonal, probe));
  PetscCall(QueueDot(e->queue, e->length, product, probe, &dots));
  *found = dots.uu > dots.uv;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Scaled to a diagonal of ones, yᵀAx - xᵀAy for two probes is about the norm of the skew part. The diagonal's is the
 * root of its `count` of nonzeros. */
static PetscErrorCode MeasureAsymmetry(Examination *e, double count, PetscReal *asymmetry) {
  SumacReal *product = ArraysGet(&e->work, PRODUCT);
  SumacDots forms[2];

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) PetscCall(MakeProbe(e, e->diagonal, i, ArraysGet(&e->work, i)));
  for (int i = 0; i < 2; i++) {
    PetscCall(LinearMapApply(e->queue, &e->A, SUMAC_PRODUCT, SUMAC_OVERWRITE, ArraysGet(&e->work, i), product));
    PetscCall(QueueDot(e->queue, e->length, product, ArraysGet(&e->work, 1 - i), &forms[i]));
  }
  const PetscReal skew = fabs(forms[0].uv - forms[1].uv), size = sqrt(count);
  *asymmetry = skew > 1e-10 * size ? skew / size : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PcDiagnose(Queue *queue, Mat A, bool is_new, PcDiagnosis *diagnosis, Arrays *diagonal) {
  PLUGIN_SCOPED_BY(FreeExamination) Examination e = {.queue = queue};
  PetscBool known, symmetric;
  SumacDots signs;
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  if (known && symmetric && !is_new && diagnosis->asymmetry == 0) PetscFunctionReturn(PETSC_SUCCESS);
  *diagnosis = (PcDiagnosis){0};
  PetscCall(MatGetOwnershipRange(A, &e.first, NULL));
  PetscCall(MatGetLocalSize(A, &e.length, NULL));
  PetscCall(MatGetSize(A, &size, NULL));
  PetscCall(LinearMapSetMat(&e.A, A));
  PetscCall(ArraysCreate(queue, 1, e.length, diagonal));
  PetscCall(ArraysCreate(queue, PRODUCT + 1, e.length, &e.work));
  e.diagonal = diagonal->first;
  PetscCall(LinearMapApply(queue, &e.A, SUMAC_DIAGONAL, SUMAC_OVERWRITE, NULL, diagonal->first));
  QueueCall(queue, SumacVectorSign(queue->device->core, e.length, e.diagonal, e.work.first));
  PetscCall(MarkNonzeros(&e, e.diagonal, ArraysGet(&e.work, 1)));
  PetscCall(QueueDot(queue, e.length, e.work.first, ArraysGet(&e.work, 1), &signs));
  diagnosis->has_both_signs = fabs(signs.uv) < signs.uu;
  diagnosis->has_zeros = signs.uu < (double)size;
  if (diagnosis->has_zeros) PetscCall(FindZeroPivot(&e, &diagnosis->has_zero_pivot));
  if (!known || !symmetric) PetscCall(MeasureAsymmetry(&e, signs.uu, &diagnosis->asymmetry));
  PetscCall(QueueCheck(queue));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is in the middle of its set-up, which PCApply() would begin again. */
static PetscErrorCode ApplyTried(PC shell, Vec x, Vec y) {
  PC tried;

  PetscFunctionBegin;
  PetscCall(PCShellGetContext(shell, &tried));
  PetscUseTypeMethod(tried, apply, x, y);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cycle that diverges can make the preconditioned residual small, so the true one decides. */
PetscErrorCode PcTry(PC pc, Mat A, PetscInt most_iterations, bool *converges) {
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
  PetscCall(KSPSetTolerances(ksp, 1e-5, 0, PETSC_DEFAULT, most_iterations));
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
