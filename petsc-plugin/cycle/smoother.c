/* Chebyshev's iteration on a level. It updates the defect by the product with each change of x, and so a step is one
 * product and one pass over the vectors. On a sparse level with no ghosts those are one kernel, and on a matrix-free
 * one the pass also does the product's sum. */
#include "cycle/cycle.h"

static PetscErrorCode ComputeDiagonal(Queue *queue, CycleLevel *level) {
  PLUGIN_SCOPED_BY(LinearMapReset) LinearMap other = {0};

  PetscFunctionBegin;
  PetscCall(LinearMapSetMat(&other, level->smoothed));
  PetscCall(LinearMapApply(queue, other.mat ? &other : &level->A, SUMAC_DIAGONAL, SUMAC_OVERWRITE, NULL,
                           LevelGet(level, LEVEL_INVERSE)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* W² is the inverse diagonal over the diagonal that `prepare` gives. So W S W is Jacobi where cells' matrices are
 * diagonal, however their coefficients vary. */
static PetscErrorCode WeighSchwarz(Queue *queue, CycleLevel *level) {
  SumacReal *inverse = LevelGet(level, LEVEL_INVERSE), *sums = LevelGet(level, LEVEL_SPARE);
  SumacDots dots;
  SUMAC_HOLD_TRAPS(true); /* Lanes divide by the zeros of cells with no terms, and drop the result. */

  PetscFunctionBegin;
  PetscCall(OperatorApplyQueued(queue, level->schwarz->prepare, SUMAC_PRODUCT, SUMAC_OVERWRITE, NULL, sums));
  PetscCall(QueueDot(queue, level->length, inverse, sums, &dots));
  level->sign = copysign(1, dots.uv);
  QueueCall(queue, SumacVectorRootOfRatio(queue->device->core, level->length, inverse, sums, inverse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherPrecondition(Queue *queue, CycleLevel *level, SumacReal *r, SumacReal **result) {
  PetscFunctionBegin;
  *result = r;
  if (!level->schwarz) PetscFunctionReturn(PETSC_SUCCESS);
  SumacReal *weighted = LevelGet(level, LEVEL_SPARE), *solved = LevelGet(level, LEVEL_SOLVED);
  PetscCall(QueueCombine(queue, level->length, level->sign, r, LevelGet(level, LEVEL_INVERSE), 0, weighted));
  PetscCall(OperatorApplyOpen(queue, level->schwarz->solve, LevelGetAction(level, SUMAC_PRODUCT), SUMAC_OVERWRITE,
                              weighted, solved));
  *result = solved;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(Queue *queue, CycleLevel *level, const SumacReal *diagonal) {
  SumacReal *inverse = LevelGet(level, LEVEL_INVERSE);

  PetscFunctionBegin;
  PetscCall(diagonal ? QueueCombine(queue, level->length, 1, diagonal, NULL, 0, inverse)
                     : ComputeDiagonal(queue, level));
  QueueCall(queue, SumacVectorInvert(queue->device->core, level->length, level->first, inverse,
                                     LevelGet(level, LEVEL_DEFECT)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindPolynomial(Cycle *cycle, CycleLevel *level) {
  const Spectrum *spectrum = &level->settings->spectrum;

  PetscFunctionBegin;
  if (level->schwarz) PetscCall(WeighSchwarz(cycle->queue, level));
  level->polynomial = PolynomialOnInterval(spectrum->kind, spectrum->given[0], spectrum->given[1]);
  if (spectrum->given[1] == 0) PetscCall(SmootherEstimate(cycle->queue, level, cycle->is_symmetric));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An estimate that goes wrong in single precision may owe that to the range or the digits of floats. */
PetscErrorCode SmootherSetUp(Cycle *cycle, CycleLevel *level, const SumacReal *diagonal) {
  PetscFunctionBegin;
  CycleForgetRecording(cycle);
  PetscCall(Invert(cycle->queue, level, diagonal));
  PetscCall(LevelChoosePrecision(cycle, level));
  PetscCall(FindPolynomial(cycle, level));
  if (!level->is_single || (isnormal(level->polynomial.centre) && !(cycle->is_symmetric && level->is_indefinite)))
    PetscFunctionReturn(PETSC_SUCCESS);
  level->is_single = false;
  PetscCall(Invert(cycle->queue, level, diagonal));
  PetscCall(FindPolynomial(cycle, level));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless the step starts, the defect first gets the product with d. */
static PetscErrorCode TakeStep(Queue *queue, CycleLevel *level, SumacAction action, SumacRelaxation *step) {
  const bool is_fused =
      !step->starts && level->A.sparse && !level->A.exchanges[SIDE_X]->owners && action == SUMAC_PRODUCT;
  double flops = (step->starts ? 2.0 : 5.0) * (double)level->length;

  PetscFunctionBegin;
  if (is_fused) {
    step->next_d = LevelGet(level, step->d == LevelGet(level, LEVEL_D) ? LEVEL_SPARE : LEVEL_D);
    flops += 2 * (double)SumacSparseCount(level->A.sparse);
    QueueCall(queue, SumacSparseRelax(level->is_single ? level->A.rounded : level->A.sparse, step));
  } else {
    SumacRelaxation own = *step;

    if (!step->starts)
      PetscCall(LinearMapApplyOpen(queue, &level->A, LevelGetAction(level, action), SUMAC_ADD, step->d, step->defect));
    if (level->schwarz && step->b) PetscCall(QueueCombine(queue, level->length, -1, step->b, NULL, 0, step->defect));
    if (level->schwarz) own.b = NULL;
    PetscCall(SmootherPrecondition(queue, level, step->defect, &own.defect));
    own.open = QueueTakeOpenSum(queue);
    QueueCall(queue, SumacVectorRelax(queue->device->core, level->length, &own));
  }
  PetscCall(CompatLogFlops(queue->device->is_gpu, flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Smooth(Queue *queue, CycleLevel *level, SumacAction action, SumacRelaxation *step) {
  Step weights = {0};

  PetscFunctionBegin;
  step->inverse = LevelGet(level, LEVEL_INVERSE);
  step->defect = LevelGet(level, LEVEL_DEFECT);
  step->d = step->next_d = LevelGet(level, LEVEL_D);
  for (PetscInt k = 0; k < level->settings->steps; k++) {
    weights = PolynomialGetStep(level->polynomial, k, weights);
    step->keep = weights.keep;
    step->take = weights.take;
    PetscCall(TakeStep(queue, level, action, step));
    step->d = step->next_d;
    step->starts = step->adds_d = false;
    step->b = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherRunFromZero(Queue *queue, CycleLevel *level, SumacAction action, const SumacReal *b,
                                   SumacReal *x, const SumacReal **change) {
  SumacRelaxation step = {.starts = true, .b = b, .x = x};

  PetscFunctionBegin;
  PetscCall(Smooth(queue, level, action, &step));
  *change = step.d;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherRunAfterCorrection(Queue *queue, CycleLevel *level, SumacAction action, SumacReal *x) {
  return Smooth(queue, level, action, &(SumacRelaxation){.adds_d = true, .x = x});
}
