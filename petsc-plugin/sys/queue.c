#include "sys/queue.h"

#include "sys/compile.h"

static PetscErrorCode ListKernelsOfAlgebra(SumacKernelList list, void *device) {
  return PluginRaiseStatus(((PluginDevice *)device)->core, SumacKernelListAddAlgebra(list));
}

PetscErrorCode PluginCompileAlgebra(MPI_Comm comm, PluginDevice *device) {
  PetscFunctionBegin;
  PetscCall(PluginCompile(comm, device, ListKernelsOfAlgebra, device));
  PluginCallAgreed(comm, PluginRaiseStatus(device->core, SumacDeviceLoadAlgebra(device->core)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode QueueInitialize(MPI_Comm comm, PluginDevice *device, VecType type, Queue *queue) {
  const bool is_hip = device->backend == SUMAC_BACKEND_HIP && PetscDefined(HAVE_HIP);

  PetscFunctionBegin;
  *queue = (Queue){.comm = comm, .device = device, .memory = PETSC_MEMTYPE_HOST};
  if (PluginIsGpuVecType(type) && PluginDeviceReaches(device, type))
    queue->memory = is_hip ? PETSC_MEMTYPE_HIP : PETSC_MEMTYPE_CUDA;
  PetscCall(PluginDeviceFollowStream(device));
  PetscCall(PluginCompileAlgebra(comm, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode QueueCheck(Queue *queue) {
  return PluginRaiseDeferred(queue->comm, queue->device->may_fault, &queue->failure);
}

Access QueueAccess(Queue *queue, const SumacReal *array) {
  const bool staged = queue->device->is_gpu && PetscMemTypeHost(queue->memory);

  return (Access){.values = staged ? NULL : (SumacReal *)array,
                  .array = (SumacReal *)array,
                  .memory = queue->memory,
                  .staged = staged,
                  .failure = QueueGetFailure(queue)};
}

PetscErrorCode QueueCombine(Queue *queue, PetscInt length, PetscReal take, const SumacReal *u, const SumacReal *v,
                            PetscReal keep, SumacReal *out) {
  PetscFunctionBegin;
  SumacOpenSum open = QueueTakeOpenSum(queue);
  QueueCall(queue, SumacVectorCombine(queue->device->core, length, take, u, open, v, keep, out));
  PetscCall(CompatLogFlops(queue->device->is_gpu, (1.0 + (v != NULL) + 2 * (keep != 0)) * (double)length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode QueueDot(Queue *queue, PetscInt length, const SumacReal *u, const SumacReal *v, SumacDots *dots) {
  PetscFunctionBegin;
  SumacOpenSum open = QueueTakeOpenSum(queue);
  QueueCall(queue, SumacVectorDot(queue->device->core, length, u, v, open, dots));
  if (queue->failure.code) *dots = (SumacDots){NAN, NAN, NAN};
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, dots, sizeof *dots / sizeof dots->uv, MPI_DOUBLE, MPI_SUM, queue->comm));
  PetscCall(CompatLogFlops(queue->device->is_gpu, 6 * (double)length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each array starts on a line of any device's cache. */
PetscErrorCode ArraysCreate(Queue *queue, int count, PetscInt length, Arrays *arrays) {
  enum { LINE = 16 };
  PLUGIN_SCOPED_BY(ArraysDestroy) Arrays own = {queue->device, NULL, ((SumacSize)length / LINE + 1) * LINE};

  PetscFunctionBegin;
  QueueCallAgreed(queue, SumacDeviceAllocate(queue->device->core, count * own.stride, &own.first));
  *arrays = own;
  own.first = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

void ArraysDestroy(Arrays *arrays) {
  if (arrays->first) SumacDeviceFree(arrays->device->core, &arrays->first);
}
