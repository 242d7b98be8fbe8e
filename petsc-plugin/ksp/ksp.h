/** @file The solvers whose vector work is fused, and what they have in common. */
#ifndef SUMAC_PLUGIN_KSP_H
#define SUMAC_PLUGIN_KSP_H

#include "sys/access.h"
#include "sys/compile.h"

PetscErrorCode KSPCreate_SumacCG(KSP ksp);
PetscErrorCode KSPCreate_SumacChebyshev(KSP ksp);

/** Sets `obstacle` if the solver's matrix or preconditioner keeps its vector work from being fused. */
PetscErrorCode KspFindObstacle(KSP ksp, bool transposed, const char **obstacle);

/** Says how the last solve ran. `device` is NULL until one has been fused. */
PetscErrorCode KspViewFusion(const char obstacle[], const PluginDevice *device, PetscViewer viewer);

#endif
