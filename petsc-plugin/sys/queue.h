/** @file A solver's work on arrays in a device's memory, across ranks. It needs no PETSc vector, and so stays on a GPU
 *  that PETSc knows nothing of. A rank whose device fails goes on sending and receiving, and keeps its failure. */
#ifndef SUMAC_PLUGIN_SYS_QUEUE_H
#define SUMAC_PLUGIN_SYS_QUEUE_H

#include "sys/access.h"

#include <sumac/private/vectors.h>

typedef struct {
  MPI_Comm comm;
  PluginDevice *device;
  PetscMemType memory; /* From which PETSc sends messages. */
  PluginFailure failure;
  SumacOpenSum open; /* What the last product has left to the next call, which is one of those that say so. */
} Queue;

/** Compiles and loads the kernels of vectors and sparse matrices. Collective. */
PetscErrorCode PluginCompileAlgebra(MPI_Comm comm, PluginDevice *device);

/** It does that too. `type` is that of the solver's vectors. Collective. */
PetscErrorCode QueueInitialize(MPI_Comm comm, PluginDevice *device, VecType type, Queue *queue);

/** Returns where failures are kept, or NULL if there can be none. */
static inline PluginFailure *QueueGetFailure(Queue *queue) { return queue->device->may_fault ? &queue->failure : NULL; }

/** Makes a call of the core, unless an earlier one has failed. */
#define QueueCall(queue, ...) PluginDefer(QueueGetFailure(queue), PluginRaiseStatus((queue)->device->core, __VA_ARGS__))

/** Makes a call of the core that may fail on any device, as by allocating, and agrees on the outcome. Collective. */
#define QueueCallAgreed(queue, ...)                                                                                    \
  PluginCallAgreed((queue)->comm, PluginRaiseStatus((queue)->device->core, __VA_ARGS__))

/** Raises any rank's failure on all. Collective. */
PetscErrorCode QueueCheck(Queue *queue);

/** Describes an array to a ghost exchange. */
Access QueueAccess(Queue *queue, const SumacReal *array);

/** Returns the open sum, which the caller's next kernel must close. */
static inline SumacOpenSum QueueTakeOpenSum(Queue *queue) {
  SumacOpenSum open = queue->open;

  queue->open = NULL;
  return open;
}

/** As SumacVectorCombine(). It closes an open sum of u. */
PetscErrorCode QueueCombine(Queue *queue, PetscInt length, PetscReal take, const SumacReal *u, const SumacReal *v,
                            PetscReal keep, SumacReal *out);

/** Sums over all ranks. They get NaN if one has failed. It closes an open sum of v. Collective. */
PetscErrorCode QueueDot(Queue *queue, PetscInt length, const SumacReal *u, const SumacReal *v, SumacDots *dots);

/** Arrays of one length, in one block of the device's memory. */
typedef struct {
  PluginDevice *device;
  SumacReal *first;
  SumacSize stride;
} Arrays;

/** They are zeros. Collective. */
PetscErrorCode ArraysCreate(Queue *queue, int count, PetscInt length, Arrays *arrays);
void ArraysDestroy(Arrays *arrays);

static inline SumacReal *ArraysGet(const Arrays *arrays, int number) { return arrays->first + number * arrays->stride; }

#endif
