/** @file What the user calls to work with particles. */
#ifndef SUMAC_PLUGIN_SWARM_SWARM_H
#define SUMAC_PLUGIN_SWARM_SWARM_H

#include "mat/mat.h"

/** Gives a `sumac` matrix the size and the value of an interpolation. Collective. */
PetscErrorCode SwarmFillInterpolation(const SwarmOrigin *origin, Mat B);

#endif
