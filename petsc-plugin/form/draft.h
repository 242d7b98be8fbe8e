/** @file From nodes of an expression graph to a term, with just the arguments that it needs. Nothing here communicates.
 */
#ifndef SUMAC_PLUGIN_FORM_DRAFT_H
#define SUMAC_PLUGIN_FORM_DRAFT_H

#include "form/form.h"

#include <sumac/private/graph.h>

/** A list of nodes that is released by free(). */
typedef struct {
  int count;
  SumacNode *at;
} NodeList;

/** An argument that the term may have, and its nodes. */
typedef struct {
  Argument argument;
  int source; /* For the caller. */
  SumacGraphArray array;
  bool is_kept; /* Even if nothing needs it. */
} Port;

typedef struct {
  SumacGraph graph;
  int count;
  Port ports[4 * TERM_MAX_ARGUMENTS];
  SumacNodes parameters;
} Draft;

/** The draft borrows the nodes. */
Port *DraftAddPort(Draft *draft, Argument argument, int count, const SumacNode nodes[]);

/** Drops the inputs that are not needed and the outputs that are zero, and lists the parameters. The first port stays
 * if no other input or output does. Gives whether the rest fits in a term. */
PetscErrorCode DraftFinish(Draft *draft, NodeList *parameters, bool *fits);

/** Gives a new term the arguments and the source. */
PetscErrorCode DraftWriteTerm(const Draft *draft, Term *term);

/** Gives that term the present values of its parameters. */
PetscErrorCode TermSetParametersFromGraph(Term *term, SumacGraph graph, NodeList parameters);

/** Nodes that are the same function up to the sign become one, as the halves of a symmetric tangent do. */
PetscErrorCode GraphMergeEqual(SumacGraph graph, int count, SumacNode nodes[]);

/** Tells whether outputs that are a matrix D times the inputs have a symmetric one. `work` has room for 2 `count`. */
bool GraphIsSymmetric(SumacGraph graph, int count, const SumacNode inputs[], const SumacNode outputs[],
                      SumacNode work[]);

#endif
