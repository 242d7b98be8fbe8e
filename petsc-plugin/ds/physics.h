/** @file The functions of one integral as an expression graph, and the terms that are printed from it. */
#ifndef SUMAC_PLUGIN_DS_PHYSICS_H
#define SUMAC_PLUGIN_DS_PHYSICS_H

#include "ds/integral.h"
#include "form/draft.h"

#include <sumac/private/trace.h>

/* refusals.c */

/** A function that is called on the host. */
typedef struct {
  void (*function)(void);
  char reason[192];
  bool is_agreed;     /* All ranks know, and it has been said. Until then */
  int integral, call; /* these are its place in the present evaluation. */
} Refusal;

typedef struct {
  int count;
  Refusal *at;
} Refusals;

/** Returns NULL for a function that has not been refused. */
const Refusal *RefusalsFind(const Refusals *refusals, const Call *call);

/** Refuses a call's function on this rank from now on. `reason` follows "since". */
PetscErrorCode RefusalsAdd(Refusals *refusals, const Integrals *integrals, const Integral *integral, const Call *call,
                           const char reason[]);

/** The same for all the integral's calls. */
PetscErrorCode RefusalsAddAll(Refusals *refusals, const Integrals *integrals, const Integral *integral,
                              const char reason[]);

/** Spreads each rank's new refusals to all, and prints a line for each. Collective. */
PetscErrorCode RefusalsAgree(Refusals *refusals, const Integrals *integrals, bool *had_new);

/** Sends to the host each block that has a refused function, or with no `refusals` every block. */
void RefusalsApply(const Refusals *refusals, Integrals *integrals);

/* physics.c */

/** What an argument of a term is given at each evaluation. */
typedef enum { FROM_NOTHING, FROM_RATE, FROM_AUX, FROM_FACES, FROM_STORED, FROM_ESCAPES } Source;

typedef struct {
  bool exists; /* On all ranks or on none. */
  NodeList parameters;
  Source sources[TERM_MAX_ARGUMENTS];
} GraphTerm;

typedef struct {
  SumacGraph graph;
  SumacTrace trace;
  SumacNode *point; /* Variables, by PointLayout and then FaceLayout. */
  SumacNode time, shift, *constants, *results;
  SumacTraceResult *traces; /* Of each call. */
  bool is_traced;           /* Some call that it needs is. */
  bool is_sampled;          /* It is a region with calls on the host, on some rank. */
  bool is_left;             /* It is a boundary that PETSc integrates. */

  /* What the terms compute, from the values that a kernel has at a point. */
  SumacNode *outputs;    /* The test jets. */
  SumacNode *directions; /* Of a matrix: the trial jets. */
  NodeList stored;       /* Of a matrix: what it keeps of the state. */
  SumacNode escape;      /* 0, or the number from 1 of a call that leaves its trace. */
  bool is_symmetric, is_derivative;

  GraphTerm main, storing; /* The second computes what a matrix stores. */
  PluginDevice *device;
  SumacReal *face_data;
  Vec escapes; /* At all points, if a term has that output. */
} Physics;

/** Whether a matrix is computed from a call, or only compared with its derivative. */
static inline bool CallIsNeeded(const Integral *integral, const Call *call) {
  return (call->part == DS_RESIDUAL) == (integral->part == DS_RESIDUAL || integral->derives);
}

/** Traces the calls that are not on the host, and refuses those that it cannot. Destroy the result even on failure. */
PetscErrorCode PhysicsCreate(const Integrals *integrals, const Integral *integral, Refusals *refusals,
                             Physics *physics);
PetscErrorCode PhysicsDestroy(Physics *physics);

/** Raises the graph's lack of memory. Gives whether it has failed otherwise. */
PetscErrorCode PhysicsCheckGraph(const Physics *physics, bool *has_failed);

/** Takes the present time, constants and parameters. Returns false if the functions must be traced anew. */
bool PhysicsRefresh(Physics *physics, const Integral *integral);

/** Compares the graph with the functions at some points of the present state, and refuses those that differ. */
PetscErrorCode PhysicsVerify(Physics *physics, const Integrals *integrals, const Integral *integral, int round,
                             Refusals *refusals);

/* outputs.c */

/** Finds what the terms compute. */
PetscErrorCode PhysicsFindOutputs(Physics *physics, const Integral *integral);

/* terms.c */

/** Adds the main term or the storing one. Gives whether its parameters are few enough for a kernel. */
PetscErrorCode PhysicsAddTerm(Physics *physics, const Integral *integral, GraphTerm *which, Form *form, bool *fits);

/** Gives a term the values of this evaluation. `stored` is the matrix's array, for a term that fills it. */
PetscErrorCode PhysicsBindTerm(const Physics *physics, const Integral *integral, const GraphTerm *which,
                               SumacReal *stored, Term *term);

/** Returns a term's argument that has this source, or NULL. */
Argument *GraphTermFindArgument(const GraphTerm *which, Source source, Term *term);

#endif
