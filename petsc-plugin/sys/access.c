#include "sys/access.h"

#include <petsc/private/sfimpl.h>

PetscErrorCode AccessAwaitUpload(Vec vec) {
  VecType type;

  PetscFunctionBegin;
  PetscCall(VecGetType(vec, &type));
  if (PluginIsGpuVecType(type)) PetscCall(CompatAwaitDevice());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AccessCreateVector(Vec like, PetscInt length, Vec *vec) {
  PLUGIN_SCOPED_OBJECT Vec created = NULL;
  VecType type;

  PetscFunctionBegin;
  PetscCall(VecGetType(like, &type));
  PetscCall(VecCreate(PETSC_COMM_SELF, &created));
  PetscCall(VecSetSizes(created, length, length));
  PetscCall(VecSetType(created, type));
  *vec = created;
  created = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AccessSetNoise(Vec vec, int seed) {
  PetscInt start, end;
  PetscScalar *values;

  PetscFunctionBegin;
  PetscCall(VecGetOwnershipRange(vec, &start, &end));
  PetscCall(AccessAwaitUpload(vec));
  PetscCall(VecGetArrayWrite(vec, &values));
  for (PetscInt i = start; i < end; i++) {
    uint64_t hash = (uint64_t)seed << 40;

    PluginMix(&hash, i);
    PluginMix(&hash, i);
    values[i - start] = (double)(hash >> 11) * 0x1p-52 - 1;
  }
  PetscCall(VecRestoreArrayWrite(vec, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BorrowArray(PluginDevice *device, Vec vec, AccessIntent intent, Access *access) {
  PetscScalar **values = &access->values;
  PetscMemType *memory = &access->memory;
  VecType type;

  PetscFunctionBegin;
  *access = (Access){.vec = vec, .intent = intent, .memory = PETSC_MEMTYPE_HOST};
  PetscCall(VecGetLocalSize(vec, &access->length));
  PetscCall(VecGetType(vec, &type));
  access->in_place = PluginDeviceReaches(device, type);
  if (access->in_place) {
    if (intent == ACCESS_READ) PetscCall(VecGetArrayReadAndMemType(vec, (const PetscScalar **)values, memory));
    if (intent == ACCESS_WRITE) PetscCall(VecGetArrayWriteAndMemType(vec, values, memory));
    if (intent == ACCESS_UPDATE) PetscCall(VecGetArrayAndMemType(vec, values, memory));
    if (PetscMemTypeDevice(*memory)) PetscCall(CompatOrderStreams(true));
  } else {
    if (intent != ACCESS_READ) PetscCall(AccessAwaitUpload(vec));
    if (intent == ACCESS_READ) PetscCall(VecGetArrayRead(vec, (const PetscScalar **)values));
    if (intent == ACCESS_WRITE) PetscCall(VecGetArrayWrite(vec, values));
    if (intent == ACCESS_UPDATE) PetscCall(VecGetArray(vec, values));
  }
  access->staged = device->is_gpu && PetscMemTypeHost(*memory);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestoreArray(Access *access) {
  const AccessIntent intent = access->intent;
  PetscScalar **values = &access->values;
  Vec vec = access->vec;

  PetscFunctionBegin;
  if (access->in_place) {
    if (PetscMemTypeDevice(access->memory)) PetscCall(CompatOrderStreams(false));
    if (intent == ACCESS_READ) PetscCall(VecRestoreArrayReadAndMemType(vec, (const PetscScalar **)values));
    if (intent == ACCESS_WRITE) PetscCall(VecRestoreArrayWriteAndMemType(vec, values));
    if (intent == ACCESS_UPDATE) PetscCall(VecRestoreArrayAndMemType(vec, values));
    /* The first two leave this to the vector's type, and a stale state would bring back a cached norm. */
    if (intent != ACCESS_READ) PetscCall(PluginIncreaseState((PetscObject)vec));
  } else {
    if (intent == ACCESS_READ) PetscCall(VecRestoreArrayRead(vec, (const PetscScalar **)values));
    if (intent == ACCESS_WRITE) PetscCall(VecRestoreArrayWrite(vec, values));
    if (intent == ACCESS_UPDATE) PetscCall(VecRestoreArray(vec, values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UploadArray(PluginDevice *device, const Access *access, SumacReal *array) {
  const SumacDirection direction = PetscMemTypeHost(access->memory) ? SUMAC_HOST_TO_DEVICE : SUMAC_DEVICE_TO_DEVICE;

  PetscFunctionBegin;
  if (access->length == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallCore(device, SumacDeviceCopy(device->core, direction, access->length, access->values, array));
  if (access->staged) PetscCall(PetscLogCpuToGpu((double)access->length * sizeof(PetscScalar)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DownloadArray(PluginDevice *device, const Access *access, const SumacReal *array) {
  const SumacDirection direction = PetscMemTypeHost(access->memory) ? SUMAC_DEVICE_TO_HOST : SUMAC_DEVICE_TO_DEVICE;

  PetscFunctionBegin;
  if (access->length == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallCore(device, SumacDeviceCopy(device->core, direction, access->length, array, access->values));
  if (access->staged) PetscCall(PetscLogGpuToCpu((double)access->length * sizeof(PetscScalar)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StageArray(PluginDevice *device, SumacReal **staging, Access *access) {
  PetscFunctionBegin;
  if (!*staging) PluginCallCore(device, SumacDeviceAllocate(device->core, PetscMax(access->length, 1), staging));
  access->array = *staging;
  if (access->intent != ACCESS_WRITE) PetscCall(UploadArray(device, access, access->array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AccessBeginDeferring(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal **staging,
                                    PluginFailure *failure, Access *access) {
  PetscFunctionBegin;
  *access = (Access){0};
  if (vec) PetscCall(BorrowArray(device, vec, intent, access));
  access->failure = failure;
  access->array = access->values;
  if (access->staged) PluginDefer(failure, StageArray(device, staging, access));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AccessBegin(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal **staging, Access *access) {
  return AccessBeginDeferring(device, vec, intent, staging, NULL, access);
}

PetscErrorCode AccessEnd(PluginDevice *device, Access *access) {
  PetscFunctionBegin;
  if (!access->vec) PetscFunctionReturn(PETSC_SUCCESS);
  if (access->staged && access->intent != ACCESS_READ)
    PluginDefer(access->failure, DownloadArray(device, access, access->array));
  PetscCall(RestoreArray(access));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AccessCopy(PluginDevice *device, Vec vec, AccessIntent intent, SumacReal *array) {
  Access access;

  PetscFunctionBegin;
  PetscCall(BorrowArray(device, vec, intent, &access));
  const PetscErrorCode code =
      intent == ACCESS_READ ? UploadArray(device, &access, array) : DownloadArray(device, &access, array);
  PetscCall(RestoreArray(&access));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AccessSpreadFailure(PluginFailure *failure, Vec result) {
  MPI_Comm comm = PetscObjectComm((PetscObject)result);
  PetscMPIInt rank, size;
  PetscScalar *values;
  PetscInt length;

  PetscFunctionBegin;
  if (!failure->code) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  if (size == 1) PetscCall(PluginRaiseDeferred(comm, false, failure));
  PetscCall(PetscFPrintf(PETSC_COMM_SELF, PETSC_STDERR,
                         "sumac: the result of rank %d is NaN, since its device failed: %s\n", rank, failure->message));
  failure->code = 0;
  PetscCall(VecGetLocalSize(result, &length));
  PetscCall(AccessAwaitUpload(result));
  PetscCall(VecGetArrayWrite(result, &values));
  for (PetscInt i = 0; i < length; i++) values[i] = NAN;
  PetscCall(VecRestoreArrayWrite(result, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void AccessOrderMessages(const PluginDevice *device, PetscSF sf) {
  /* Before 3.21.3 PETSc starts to receive before it waits for the kernels that still read the buffer. */
  const bool receives_early = PETSC_VERSION_LT(3, 21, 3) && sf->use_gpu_aware_mpi;

  if (device->met_users_stream || receives_early) sf->unknown_input_stream = PETSC_TRUE;
}
