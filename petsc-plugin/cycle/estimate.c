/* The eigenvalues that a level's smoother damps. A few steps of Lanczos's method, or of Arnoldi's, reduce the
 * preconditioned matrix to a small one. That is stored by columns, with a row more than it has columns. */
#include "cycle/cycle.h"

#include <petscblaslapack.h>

typedef struct {
  PetscInt most, count; /* Columns. */
  PetscScalar *values;
} Hessenberg;

static PetscScalar *At(const Hessenberg *h, PetscInt row, PetscInt column) {
  return &h->values[column * (h->most + 1) + row];
}

static PetscErrorCode Precondition(Queue *queue, CycleLevel *level, SumacReal *r, SumacReal *z) {
  PetscFunctionBegin;
  PetscCall(SmootherPrecondition(queue, level, r, &r));
  PetscCall(QueueCombine(queue, level->length, 1, r, LevelGet(level, LEVEL_INVERSE), 0, z));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It takes the coefficients of conjugate gradients, which hold only for a definite matrix. */
static PetscErrorCode RunLanczos(Queue *queue, CycleLevel *level, Hessenberg *h, bool *is_definite) {
  SumacReal *r = LevelGet(level, LEVEL_DEFECT), *p = LevelGet(level, LEVEL_D), *w = LevelGet(level, LEVEL_X);
  PetscReal first = 0, last = 0, length = 0;
  SumacDots dots;

  PetscFunctionBegin;
  for (PetscInt k = 0; k < h->most; h->count = ++k) {
    if (k > 0) PetscCall(QueueCombine(queue, level->length, -length, w, NULL, 1, r));
    PetscCall(Precondition(queue, level, r, w));
    PetscCall(QueueDot(queue, level->length, r, w, &dots));
    if (k == 0) first = dots.uv;
    if (fabs(dots.uv) <= 1e-24 * fabs(first)) break;
    const PetscReal ratio = k > 0 ? dots.uv / last : 0, carry = k > 0 ? ratio / length : 0;
    *is_definite = !(ratio < 0);
    if (!*is_definite) break;
    if (k > 0) *At(h, k, k - 1) = *At(h, k - 1, k) = sqrt(ratio) / length;
    last = dots.uv;
    PetscCall(QueueCombine(queue, level->length, 1, w, NULL, ratio, p));
    PetscCall(LinearMapApplyOpen(queue, &level->A, LevelGetAction(level, SUMAC_PRODUCT), SUMAC_OVERWRITE, p, w));
    PetscCall(QueueDot(queue, level->length, p, w, &dots));
    *is_definite = !(dots.uv / last <= 0);
    if (!*is_definite) break;
    length = last / dots.uv;
    *At(h, k, k) = 1 / length + carry;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunArnoldi(Queue *queue, CycleLevel *level, Hessenberg *h) {
  PLUGIN_SCOPED_BY(ArraysDestroy) Arrays basis = {0};
  SumacReal *w = LevelGet(level, LEVEL_X), *product = LevelGet(level, LEVEL_D);
  SumacDots dots;

  PetscFunctionBegin;
  PetscCall(PetscArrayzero(h->values, h->most * (h->most + 1)));
  PetscCall(ArraysCreate(queue, (int)h->most, level->length, &basis));
  PetscCall(Precondition(queue, level, LevelGet(level, LEVEL_DEFECT), w));
  PetscCall(QueueDot(queue, level->length, w, w, &dots));
  const PetscReal size = level->is_single ? sqrt(dots.uu) : 1; /* Of the basis, which floats have to hold. */
  h->count = 0;
  for (PetscInt k = 0; k < h->most && !(dots.uu <= (k > 0 ? 1e-24 * size * size : 0)); h->count = ++k) {
    PetscCall(QueueCombine(queue, level->length, size / sqrt(dots.uu), w, NULL, 0, ArraysGet(&basis, (int)k)));
    PetscCall(LinearMapApplyOpen(queue, &level->A, LevelGetAction(level, SUMAC_PRODUCT), SUMAC_OVERWRITE,
                                 ArraysGet(&basis, (int)k), product));
    PetscCall(Precondition(queue, level, product, w));
    for (int j = 0; j <= k; j++) {
      PetscCall(QueueDot(queue, level->length, w, ArraysGet(&basis, j), &dots));
      *At(h, j, k) = dots.uv / (size * size);
      PetscCall(QueueCombine(queue, level->length, -*At(h, j, k), ArraysGet(&basis, j), NULL, 1, w));
    }
    PetscCall(QueueDot(queue, level->length, w, w, &dots));
    *At(h, k + 1, k) = sqrt(dots.uu) / size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The singular values give the interval. Complex eigenvalues turn it into an ellipse. */
static PetscErrorCode FitPolynomial(const Hessenberg *h, bool may_be_complex, CycleLevel *level) {
  const SmootherSettings *settings = level->settings;
  Polynomial *polynomial = &level->polynomial;
  const PetscInt size = h->most * (h->most + 1);
  PetscBLASInt order = (PetscBLASInt)h->count, rows = order + 1, stride = (PetscBLASInt)h->most + 1;
  PetscBLASInt room = 8 * stride, one = 1, info = 0;
  PLUGIN_SCOPED PetscScalar *copy = NULL;
  bool is_finite = true;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < size; i++) is_finite &= isfinite(h->values[i]);
  *polynomial = SpectrumFit(&settings->spectrum, is_finite ? 1 : NAN, is_finite ? 1 : NAN);
  if (!is_finite || order == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(size + 2 * stride + room, &copy));
  PetscScalar *real = copy + size, *imaginary = real + stride, *work = imaginary + stride;
  SUMAC_HOLD_TRAPS(true);
  PetscCall(PetscArraycpy(copy, h->values, size));
  LAPACKgesvd_("N", "N", &rows, &order, copy, &stride, real, work, &one, work, &one, work, &room, &info);
  if (info == 0) *polynomial = SpectrumFit(&settings->spectrum, real[order - 1], real[0]);
  if (info == 0) level->largest = real[0];
  if (!may_be_complex || order < 2 || settings->spectrum.kind != KIND_FIRST) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArraycpy(copy, h->values, size));
  LAPACKgeev_("N", "N", &order, copy, &stride, real, imaginary, work, &one, work, &one, work, &room, &info);
  if (info == 0) *polynomial = PolynomialFitEllipse(*polynomial, settings->steps, order, real, imaginary);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherEstimate(Queue *queue, CycleLevel *level, bool is_symmetric) {
  PLUGIN_SCOPED PetscScalar *values = NULL;
  const PetscInt most = PetscMax(level->settings->estimate_steps, 1);
  bool is_definite = is_symmetric;

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(most * (most + 1), &values));
  Hessenberg h = {.most = most, .values = values};
  if (is_definite) PetscCall(RunLanczos(queue, level, &h, &is_definite));
  level->is_indefinite = !is_definite;
  level->largest = 0;
  if (!is_definite) PetscCall(RunArnoldi(queue, level, &h));
  PetscCall(FitPolynomial(&h, !is_symmetric, level));
  PetscFunctionReturn(PETSC_SUCCESS);
}
