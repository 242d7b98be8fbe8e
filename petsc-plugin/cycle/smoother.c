/* Chebyshev's iteration on a level. It updates the defect by the product with each change of x, and so a step is one
 * product and one pass over the vectors. On a sparse level with no ghosts those are one kernel. */
#include "cycle/cycle.h"

static PetscErrorCode ComputeDiagonal(Queue *queue, CycleLevel *level) {
  PLUGIN_SCOPED_BY(LinearMapReset) LinearMap other = {0};

  PetscFunctionBegin;
  PetscCall(LinearMapSetMat(&other, level->smoothed));
  PetscCall(LinearMapApply(queue, other.mat ? &other : &level->A, SUMAC_DIAGONAL, SUMAC_OVERWRITE, NULL,
                           LevelGet(level, LEVEL_INVERSE)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SmootherSetUp(Queue *queue, CycleLevel *level, bool is_symmetric, const SumacReal *diagonal) {
  const Spectrum *spectrum = &level->settings->spectrum;
  SumacReal *inverse = LevelGet(level, LEVEL_INVERSE);

  PetscFunctionBegin;
  PetscCall(diagonal ? QueueCombine(queue, level->length, 1, diagonal, NULL, 0, inverse)
                     : ComputeDiagonal(queue, level));
  QueueCall(queue, SumacVectorInvert(queue->device->core, level->length, level->first, inverse,
                                     LevelGet(level, LEVEL_DEFECT)));
  level->polynomial = PolynomialOnInterval(spectrum->kind, spectrum->given[0], spectrum->given[1]);
  if (spectrum->given[1] == 0) PetscCall(SmootherEstimate(queue, level, is_symmetric));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unless the step starts, the defect first gets the product with d. */
static PetscErrorCode TakeStep(Queue *queue, CycleLevel *level, SumacAction action, SumacRelaxation *step) {
  const bool is_fused =
      !step->starts && level->A.sparse && !level->A.exchanges[SIDE_X]->owners && action == SUMAC_PRODUCT;
  double flops = (step->starts ? 2.0 : 5.0) * (double)level->length;

  PetscFunctionBegin;
  if (is_fused) {
    step->next_d = LevelGet(level, step->d == LevelGet(level, LEVEL_D) ? LEVEL_SPARE_D : LEVEL_D);
    flops += 2 * (double)SumacSparseCount(level->A.sparse);
    QueueCall(queue, SumacSparseRelax(level->A.sparse, step));
  } else {
    if (!step->starts) PetscCall(LinearMapApply(queue, &level->A, action, SUMAC_ADD, step->d, step->defect));
    QueueCall(queue, SumacVectorRelax(queue->device->core, level->length, step));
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
