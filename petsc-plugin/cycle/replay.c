/* The kernels of a small problem take less time than their launches, so its cycle is recorded and replayed as a graph.
 */
#include "cycle/cycle.h"

enum { MOST_ROWS = 4000000 };

void CycleForgetRecording(Cycle *cycle) {
  SumacRecordingDestroy(cycle->queue->device->core, &cycle->replay.recording);
  cycle->replay = (CycleReplay){0};
}

/* Messages between ranks are the host's work, and the values of a second matrix change with no set-up. */
PetscErrorCode CycleMayReplay(const Cycle *cycle, SumacAction action, bool *may) {
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(cycle->queue->comm, &size));
  *may = size == 1 && action == SUMAC_PRODUCT && cycle->levels->size <= MOST_ROWS && !cycle->levels->smoothed &&
         !cycle->replay.is_refused && SumacDeviceCanRecord(cycle->queue->device->core);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Record(Cycle *cycle, SumacReal *x) {
  CycleReplay *replay = &cycle->replay;
  Queue *queue = cycle->queue;
  PetscLogDouble before, after;

  PetscFunctionBegin;
  PetscCall(PetscGetFlops(&before));
  QueueCall(queue, SumacRecordingBegin(queue->device->core));
  const PetscErrorCode code = CycleRunLevels(cycle, SUMAC_PRODUCT, NULL, x);
  const SumacStatus status = SumacRecordingEnd(queue->device->core, &replay->recording);
  if (code || queue->failure.code) CycleForgetRecording(cycle);
  replay->is_refused = !replay->recording;
  PetscCall(code);
  QueueCall(queue, status);
  PetscCall(PetscGetFlops(&after));
  replay->flops = after - before;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first cycle of an epoch runs plainly. So one that changes at each cycle is never recorded in vain. */
PetscErrorCode CycleRunOrReplay(Cycle *cycle) {
  SumacReal *x = LevelGet(cycle->levels, LEVEL_X);
  CycleReplay *replay = &cycle->replay;
  SumacDevice core = cycle->queue->device->core;

  PetscFunctionBegin;
  if (!replay->has_run || replay->epoch != SumacDeviceGetEpoch(core)) {
    CycleForgetRecording(cycle);
    *replay = (CycleReplay){.has_run = true, .epoch = SumacDeviceGetEpoch(core)};
    PetscCall(CycleRunLevels(cycle, SUMAC_PRODUCT, NULL, x));
  } else if (!replay->recording) {
    PetscCall(Record(cycle, x));
  } else {
    QueueCall(cycle->queue, SumacRecordingReplay(core, replay->recording));
    PetscCall(CompatLogFlops(true, replay->flops));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
