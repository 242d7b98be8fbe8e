/** @file An application's function of time and position, as a graph. */
#ifndef SUMAC_PLUGIN_PROJECT_TRACED_H
#define SUMAC_PLUGIN_PROJECT_TRACED_H

#include "space/plex/plex.h"

#include <sumac/private/trace.h>

typedef struct {
  PlexFunctionFn *function;
  void *context;
  PetscReal time;
  int dim, num_components;
  int slack; /* How far it may write past its results. */
} TracedCall;

/** It starts as zeros, and is destroyed even after a failure. */
typedef struct {
  SumacGraph graph;
  SumacTrace trace;
  SumacNode time, position[3], *results;
} Traced;

/** Refuses a function that cannot be traced, or that has a path which fails. The message is the reason. */
PetscErrorCode TracedCreate(TracedCall call, Traced *traced);
PetscErrorCode TracedDestroy(Traced *traced);

#endif
