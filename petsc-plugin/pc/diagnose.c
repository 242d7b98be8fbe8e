/* Whether multigrid suits a matrix. Its smoothers divide by the diagonal, and weaken as the matrix loses symmetry. */
#include "pc/pc.h"

#include <petsc/private/pcimpl.h>

enum { SIGNS, INVERSE, FIRST_PROBE, SECOND_PROBE, PRODUCT, NUM_ARRAYS };

typedef struct {
  Queue *queue;
  LinearMap A;
  PetscInt first, length, size;
  Arrays arrays;
} Examination;

static void FreeExamination(Examination *e) {
  (void)LinearMapReset(&e->A);
  ArraysDestroy(&e->arrays);
}

/* Gives the signs of `values` in SIGNS, and their squares in `marks`. */
static PetscErrorCode MarkNonzeros(Examination *e, const SumacReal *values, SumacReal *marks) {
  SumacReal *signs = ArraysGet(&e->arrays, SIGNS);

  PetscFunctionBegin;
  QueueCall(e->queue, SumacVectorSign(e->queue->device->core, e->length, values, signs));
  PetscCall(QueueCombine(e->queue, e->length, 1, signs, signs, 0, marks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives noise times |D|^-1/2, for the diagonal D, and leaves D⁻¹ in INVERSE. */
static PetscErrorCode MakeProbe(Examination *e, const SumacReal *diagonal, SumacSize seed, SumacReal *probe) {
  SumacReal *inverse = ArraysGet(&e->arrays, INVERSE);

  PetscFunctionBegin;
  PetscCall(QueueCombine(e->queue, e->length, 1, diagonal, NULL, 0, inverse));
  QueueCall(e->queue, SumacVectorInvert(e->queue->device->core, e->length, (seed << 40) + e->first, inverse, probe));
  PetscCall(QueueCombine(e->queue, e->length, 1, probe, inverse, 0, probe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells whether a row that has entries has a zero on the diagonal. INVERSE is a diagonal with no zeros. */
static PetscErrorCode FindZeroPivot(Examination *e, const SumacReal *diagonal, bool *found) {
  SumacReal *probe = ArraysGet(&e->arrays, FIRST_PROBE), *product = ArraysGet(&e->arrays, PRODUCT);
  SumacDots dots;

  PetscFunctionBegin;
  PetscCall(MakeProbe(e, diagonal, 0, probe));
  PetscCall(MakeProbe(e, ArraysGet(&e->arrays, INVERSE), 0, probe));
  PetscCall(LinearMapApply(e->queue, &e->A, SUMAC_PRODUCT, SUMAC_OVERWRITE, probe, product));
  PetscCall(MarkNonzeros(e, product, product));
  PetscCall(MarkNonzeros(e, diagonal, probe));
  PetscCall(QueueDot(e->queue, e->length, product, probe, &dots));
  *found = dots.uu > dots.uv;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For two probes x and y, yᵀAx - xᵀAy is about the norm of the scaled matrix's skew part. */
static PetscErrorCode MeasureAsymmetry(Examination *e, const SumacReal *diagonal, PetscReal *asymmetry) {
  SumacReal *probes[] = {ArraysGet(&e->arrays, FIRST_PROBE), ArraysGet(&e->arrays, SECOND_PROBE)};
  SumacReal *product = ArraysGet(&e->arrays, PRODUCT), *scaled = ArraysGet(&e->arrays, INVERSE);
  SumacDots forms[2], dots;

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) PetscCall(MakeProbe(e, diagonal, i, probes[i]));
  for (int i = 0; i < 2; i++) {
    PetscCall(LinearMapApply(e->queue, &e->A, SUMAC_PRODUCT, SUMAC_OVERWRITE, probes[i], product));
    PetscCall(QueueDot(e->queue, e->length, product, probes[1 - i], &forms[i]));
  }
  PetscCall(MarkNonzeros(e, diagonal, probes[0]));
  PetscCall(QueueCombine(e->queue, e->length, 1, scaled, ArraysGet(&e->arrays, SIGNS), 0, scaled));
  PetscCall(QueueCombine(e->queue, e->length, 1, scaled, product, 0, scaled));
  PetscCall(QueueDot(e->queue, e->length, scaled, product, &dots));
  const PetscReal skew = fabs(forms[0].uv - forms[1].uv), size = sqrt(dots.uv);
  *asymmetry = skew > 1e-10 * size ? skew / size : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PcDiagnose(Queue *queue, Mat A, bool is_new, PcDiagnosis *diagnosis, Arrays *diagonal) {
  PLUGIN_SCOPED_BY(FreeExamination) Examination e = {.queue = queue};
  PetscBool known, symmetric;
  SumacDots dots;

  PetscFunctionBegin;
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  if (known && symmetric && !is_new && diagnosis->asymmetry == 0) PetscFunctionReturn(PETSC_SUCCESS);
  *diagnosis = (PcDiagnosis){0};
  PetscCall(MatGetOwnershipRange(A, &e.first, NULL));
  PetscCall(MatGetLocalSize(A, &e.length, NULL));
  PetscCall(MatGetSize(A, &e.size, NULL));
  PetscCall(LinearMapSetMat(&e.A, A));
  PetscCall(ArraysCreate(queue, 1, e.length, diagonal));
  PetscCall(ArraysCreate(queue, NUM_ARRAYS, e.length, &e.arrays));
  PetscCall(LinearMapApply(queue, &e.A, SUMAC_DIAGONAL, SUMAC_OVERWRITE, NULL, diagonal->first));
  PetscCall(MarkNonzeros(&e, diagonal->first, ArraysGet(&e.arrays, PRODUCT)));
  PetscCall(QueueDot(queue, e.length, ArraysGet(&e.arrays, SIGNS), ArraysGet(&e.arrays, PRODUCT), &dots));
  diagnosis->has_both_signs = fabs(dots.uv) < dots.uu;
  diagnosis->has_zeros = dots.uu < (double)e.size;
  if (diagnosis->has_zeros) PetscCall(FindZeroPivot(&e, diagonal->first, &diagnosis->has_zero_pivot));
  if (!known || !symmetric) PetscCall(MeasureAsymmetry(&e, diagonal->first, &diagnosis->asymmetry));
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
