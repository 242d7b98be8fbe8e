/* Which levels take their products in single precision. Their vectors stay double, and the cycle scales its right side
 * so that they lie near the roots of the diagonal and of its inverse. Floats then hold them in any units. */
#include "cycle/cycle.h"

/* Smaller products take too little time to repay more kernels. All matrix-free levels have the points of the finest,
 * and so go by its rows. */
enum { FEWEST_ROWS = 50000, FEWEST_VALUES = 1000000 };

/* Returns a power of two, by which a product changes no digit. */
static PetscReal RoundToPower(PetscReal value) { return isnormal(value) ? ldexp(1, ilogb(value)) : 1; }

static bool WantsSingle(const CycleSettings *settings, const PluginDevice *device, bool is_large) {
  return settings->precision == PC_SUMAC_PRECISION_SINGLE ||
         (settings->precision == PC_SUMAC_PRECISION_AUTO && device->is_gpu && is_large);
}

bool CycleExpectsSingle(const CycleSettings *settings, const PluginDevice *device, PetscInt size) {
  return WantsSingle(settings, device, size >= FEWEST_ROWS);
}

PetscErrorCode LevelChoosePrecision(Cycle *cycle, CycleLevel *level) {
  const PetscReal range = 1e50;
  Queue *queue = cycle->queue;
  double values = level->A.sparse ? (double)SumacSparseCount(level->A.sparse) : 0;
  bool has_single;
  SumacDots dots;

  PetscFunctionBegin;
  level->is_single = false;
  if (level->A.sparse) PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &values, 1, MPI_DOUBLE, MPI_SUM, queue->comm));
  const bool wants_single = level->A.sparse ? WantsSingle(&cycle->settings, queue->device, values >= FEWEST_VALUES)
                                            : CycleExpectsSingle(&cycle->settings, queue->device, cycle->levels->size);
  if (cycle->needs_double || !wants_single) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(LinearMapHasSingle(queue, &level->A, &has_single));
  if (!has_single) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(QueueDot(queue, level->length, LevelGet(level, LEVEL_DEFECT), LevelGet(level, LEVEL_INVERSE), &dots));
  const PetscReal mean = 3 * dots.uu / (double)level->size, mean_inverse = sqrt(dots.vv / (double)level->size);
  level->typical = RoundToPower(sqrt(mean / mean_inverse));
  level->is_single = level->A.sparse ? mean * mean_inverse < range : mean < range && mean_inverse < range;
  if (level->is_single && level->A.sparse) PetscCall(LinearMapRound(queue, &level->A, 1 / level->typical));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sparse levels multiply in double precision, and need no scale. */
const CycleLevel *CycleFindScaledLevel(const Cycle *cycle) {
  for (const CycleLevel *level = cycle->levels; level < cycle->levels + cycle->num_matrix_free; level++)
    if (level->is_single) return level;
  return NULL;
}

PetscErrorCode CycleFindScale(Cycle *cycle, const SumacReal *b, PetscReal *scale) {
  const CycleLevel *level = CycleFindScaledLevel(cycle);
  SumacDots dots;

  PetscFunctionBegin;
  *scale = 1;
  if (!level) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(QueueDot(cycle->queue, cycle->levels->length, b, b, &dots));
  if (dots.uu > 0) *scale = RoundToPower(sqrt(level->typical * (double)cycle->levels->size) / sqrt(dots.uu));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two cycles turn noise into the smooth vector that rounding harms most, and leave it in each level's x. */
static PetscErrorCode FindSmoothVector(Cycle *cycle) {
  CycleLevel *finest = cycle->levels;
  SumacReal *x = LevelGet(finest, LEVEL_X), *spare = LevelGet(finest, LEVEL_D);
  Queue *queue = cycle->queue;
  PetscReal scale;

  PetscFunctionBegin;
  PetscCall(QueueCombine(queue, finest->length, 1, LevelGet(finest, LEVEL_INVERSE), NULL, 0, spare));
  QueueCall(queue, SumacVectorInvert(queue->device->core, finest->length, finest->first, spare, x));
  for (int k = 0; k < 2; k++) {
    PetscCall(CycleFindScale(cycle, x, &scale));
    PetscCall(QueueCombine(queue, finest->length, scale, x, NULL, 0, LevelGet(finest, LEVEL_DEFECT)));
    PetscCall(CycleRunLevels(cycle, SUMAC_PRODUCT, NULL, x));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The smoother turns the error of a product into one of x. Its energy is set against that of x. */
PetscErrorCode CycleCheckPrecision(Cycle *cycle) {
  const PetscReal tolerance = cycle->settings.precision == PC_SUMAC_PRECISION_AUTO ? 1e-5 : 1;
  CycleLevel *level = cycle->levels, *const end = level + cycle->count;
  Queue *queue = cycle->queue;
  SumacDots energy, error;
  SumacReal *smoothed;

  PetscFunctionBegin;
  while (level < end && !level->is_single) level++;
  if (level == end) PetscFunctionReturn(PETSC_SUCCESS);
  SumacReal *x = LevelGet(level, LEVEL_X), *exact = LevelGet(level, LEVEL_D), *rounded = LevelGet(level, LEVEL_DEFECT);
  PetscCall(FindSmoothVector(cycle));
  PetscCall(LinearMapApply(queue, &level->A, SUMAC_PRODUCT, SUMAC_OVERWRITE, x, exact));
  PetscCall(LinearMapApply(queue, &level->A, SUMAC_SINGLE_PRODUCT, SUMAC_OVERWRITE, x, rounded));
  PetscCall(QueueDot(queue, level->length, x, exact, &energy));
  PetscCall(QueueCombine(queue, level->length, -1, exact, NULL, 1, rounded));
  PetscCall(SmootherPrecondition(queue, level, rounded, &smoothed));
  PetscCall(QueueCombine(queue, level->length, 1, smoothed, LevelGet(level, LEVEL_INVERSE), 0, exact));
  PetscCall(QueueDot(queue, level->length, rounded, exact, &error));
  PetscCall(QueueCheck(queue));
  cycle->needs_double = !(fabs(error.uv) < tolerance * fabs(energy.uv));
  for (; cycle->needs_double && level < end; level++) level->is_single = false;
  PetscFunctionReturn(PETSC_SUCCESS);
}
