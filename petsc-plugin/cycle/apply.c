/* One V-cycle. */
#include "cycle/cycle.h"

/* The transposed cycle interpolates by the restriction's transpose. */
static LinearMap *GetTransfer(CycleLevel *level, SumacAction action, Side side) {
  const bool is_other = (side == SIDE_Y) != (action == SUMAC_TRANSPOSE);

  return &level->transfers[is_other && level->transfers[SIDE_Y].mat ? SIDE_Y : SIDE_X];
}

static PetscErrorCode SolveLast(Cycle *cycle, SumacAction action, const SumacReal *b, SumacReal *x) {
  CycleLevel *level = &cycle->levels[cycle->count - 1];
  SumacReal *defect = LevelGet(level, LEVEL_DEFECT);
  const SumacReal *change;

  PetscFunctionBegin;
  if (!cycle->solver.sparse) PetscFunctionReturn(SmootherRunFromZero(cycle->queue, level, action, b, x, &change));
  if (b) PetscCall(QueueCombine(cycle->queue, level->length, -1, b, NULL, 0, defect));
  PetscCall(LinearMapApply(cycle->queue, &cycle->solver, action, SUMAC_OVERWRITE, defect, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleRunLevels(Cycle *cycle, SumacAction action, const SumacReal *b, SumacReal *x) {
  CycleLevel *const finest = cycle->levels, *const last = finest + cycle->count - 1;
  Queue *queue = cycle->queue;
  const SumacReal *change;

  PetscFunctionBegin;
  for (CycleLevel *level = finest; level < last; level++) {
    SumacReal *defect = LevelGet(level, LEVEL_DEFECT);

    PetscCall(SmootherRunFromZero(queue, level, action, level == finest ? b : NULL,
                                  level == finest ? x : LevelGet(level, LEVEL_X), &change));
    PetscCall(LinearMapApply(queue, &level->A, LevelGetAction(level, action), SUMAC_ADD, change, defect));
    PetscCall(LinearMapApply(queue, GetTransfer(level, action, SIDE_Y), SUMAC_TRANSPOSE, SUMAC_OVERWRITE, defect,
                             LevelGet(level + 1, LEVEL_DEFECT)));
  }
  PetscCall(SolveLast(cycle, action, last == finest ? b : NULL, last == finest ? x : LevelGet(last, LEVEL_X)));
  for (CycleLevel *coarse = last; coarse > finest; coarse--) {
    CycleLevel *level = coarse - 1;

    PetscCall(LinearMapApply(queue, GetTransfer(level, action, SIDE_X), SUMAC_PRODUCT, SUMAC_OVERWRITE,
                             LevelGet(coarse, LEVEL_X), LevelGet(level, LEVEL_D)));
    PetscCall(SmootherRunAfterCorrection(queue, level, action, level == finest ? x : LevelGet(level, LEVEL_X)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cycle that is scaled or replayed works in the finest level's own arrays. */
PetscErrorCode CycleApply(Cycle *cycle, SumacAction action, const SumacReal *b, SumacReal *x) {
  CycleLevel *finest = cycle->levels;
  PetscReal scale;
  bool replays;

  PetscFunctionBegin;
  cycle->use.cycles++;
  if (cycle->is_symmetric) action = SUMAC_PRODUCT;
  PetscCall(CycleMayReplay(cycle, action, &replays));
  if (!replays && !CycleFindScaledLevel(cycle)) PetscFunctionReturn(CycleRunLevels(cycle, action, b, x));
  PetscCall(CycleFindScale(cycle, b, &scale));
  PetscCall(QueueCombine(cycle->queue, finest->length, -scale, b, NULL, 0, LevelGet(finest, LEVEL_DEFECT)));
  PetscCall(replays ? CycleRunOrReplay(cycle) : CycleRunLevels(cycle, action, NULL, LevelGet(finest, LEVEL_X)));
  PetscCall(QueueCombine(cycle->queue, finest->length, 1 / scale, LevelGet(finest, LEVEL_X), NULL, 0, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CycleApplyToVectors(Cycle *cycle, SumacAction action, Vec b, Vec x) {
  SumacReal *staging[] = {LevelGet(cycle->levels, LEVEL_DEFECT), LevelGet(cycle->levels, LEVEL_X)};
  Queue *queue = cycle->queue;
  Access in, out;

  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(queue->device));
  PetscCall(AccessBeginDeferring(queue->device, b, ACCESS_READ, &staging[0], QueueGetFailure(queue), &in));
  PetscCall(AccessBeginDeferring(queue->device, x, ACCESS_WRITE, &staging[1], QueueGetFailure(queue), &out));
  const PetscErrorCode code = CycleApply(cycle, action, in.array, out.array);
  PetscCall(AccessEnd(queue->device, &out));
  PetscCall(AccessEnd(queue->device, &in));
  PetscCall(code);
  PetscCall(AccessSpreadFailure(&queue->failure, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}
