/** @file What a DM keeps for one essential condition. Nothing here communicates. A struct starts as zeros, and is
 *  destroyed even after a failure. */
#ifndef SUMAC_PLUGIN_PROJECT_ESSENTIAL_H
#define SUMAC_PLUGIN_PROJECT_ESSENTIAL_H

#include "project/host_mesh.h"
#include "project/traced.h"

#include <petscsf.h>

/* nodes.c */

/** The nodes at which a condition prescribes a value, each once. */
typedef struct {
  int dim, num_components;
  PetscInt count;
  PetscInt *cells; /* Of each node: the one in which PETSc finds its value last. */
  Vec positions;   /* [coordinate][node], of the type of the DM's vectors. */
  PetscSF sf;      /* From values as [component][node] to the entries of a local vector. It is the last to be made. */
} Nodes;

PetscErrorCode NodesCreate(HostMesh *host, const PlexBoundary *boundary, Nodes *nodes);
PetscErrorCode NodesDestroy(Nodes *nodes);

/** Creates a vector of zeros for the values. */
PetscErrorCode NodesCreateValues(const Nodes *nodes, Vec *values);

/** Writes the values where the local vector lives, and keeps its other entries. */
PetscErrorCode NodesInsert(const Nodes *nodes, Vec values, Vec local);

/* formula.c */

/** A function's values at the nodes, and what is known of when they change. */
typedef struct {
  PlexFunctionFn *function;
  void *context;
  Vec values;
  bool is_native; /* It cannot be traced, so it is called at every insertion. */

  /* Once it is traced: */
  Traced traced;
  int num_uniform;
  SumacNode *uniform;       /* What the results depend on besides the position. */
  SumacReal *parameters;    /* The values of those. */
  bool is_current;          /* `values` were computed from these parameters. */
  SumacQFunction qfunction; /* From the first change on, on a GPU. */
  bool lacks_kernel;        /* That has failed. */
} Formula;

/** One evaluation of a formula. */
typedef struct {
  DM dm;
  const Nodes *nodes;
  const PluginOptions *options;
  PluginDevice *device;
  PetscReal time;
} Occasion;

/** Brings the values up to date. With a NULL function they are zero. */
PetscErrorCode FormulaUpdate(Formula *formula, PlexFunctionFn *function, void *context, const Occasion *occasion);
PetscErrorCode FormulaDestroy(Formula *formula);

#endif
