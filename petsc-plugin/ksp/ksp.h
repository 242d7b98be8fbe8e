/** @file The solvers whose vector work is fused, and what they have in common. */
#ifndef SUMAC_PLUGIN_KSP_H
#define SUMAC_PLUGIN_KSP_H

#include "sys/compile.h"
#include "sys/queue.h"

PetscErrorCode KSPCreate_SumacCG(KSP ksp);
PetscErrorCode KSPCreate_SumacChebyshev(KSP ksp);

/** A preconditioner that works on the arrays of a queue has a function of this name, which fills in the struct. */
#define PC_ON_ARRAYS_KEY "SumacPCGetOnArrays_C"
typedef struct {
  Queue *queue;
  PetscErrorCode (*apply)(PC pc, SumacAction action, const SumacReal *x, SumacReal *y);
} PcOnArrays;

/** Sets `obstacle` if the solver's matrix or preconditioner keeps its vector work from being fused. A solver that takes
 *  such a preconditioner passes `on_arrays`, which starts as zeros. */
PetscErrorCode KspFindObstacle(KSP ksp, PcOnArrays *on_arrays, const char **obstacle);

/** Says how the last solve ran. `device` is NULL until one has been fused. */
PetscErrorCode KspViewFusion(const char obstacle[], const PluginDevice *device, PetscViewer viewer);

#endif
