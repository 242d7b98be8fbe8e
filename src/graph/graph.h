/* What the files of the graph share. */
#ifndef SUMAC_GRAPH_GRAPH_H
#define SUMAC_GRAPH_GRAPH_H

#include "runtime/support.h"

#include <sumac/private/graph.h>
#include <sumac/private/traps.h>

#include <math.h>

struct SumacGraphData {
  SumacStatus status;
  SumacNode count, room;
  SumacNodeData *nodes;
  SumacNode *table; /* Open addressing, with twice as many places as there is room for nodes. */
};

/* Finds or adds a node as it is given, and folds one whose operands are constants. */
SumacNode sumac_graph_intern(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b, SumacNode c);

/* Returns `count` zeroed items, or records the failure and returns NULL. */
void *sumac_graph_allocate(SumacGraph graph, SumacSize count, size_t size);

/* Returns a mark for each node, set for `roots` and all that they are computed from. It goes no further than a node
 * that is marked in `given`, which may be NULL. The caller frees it. */
bool *sumac_graph_mark_needed(SumacGraph graph, SumacNodes roots, const bool *given);

/* The same, set only for `nodes`. */
bool *sumac_graph_mark(SumacGraph graph, SumacNodes nodes);

static inline int sumac_count_operands(SumacOperation operation) {
  return (operation >= SUMAC_OP_NEGATE) + (operation >= SUMAC_OP_ADD) + (operation >= SUMAC_OP_FMA);
}

/* Whether it is a function of math.h that a processor has no instruction for. */
static inline bool sumac_is_slow_function(SumacOperation operation) {
  return operation == SUMAC_OP_CBRT || (operation >= SUMAC_OP_ROUND && operation <= SUMAC_OP_TGAMMA) ||
         (operation >= SUMAC_OP_POW && operation <= SUMAC_OP_FMAX);
}

static inline uint64_t sumac_bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

/* Every bit of the result depends on every bit of both arguments. */
static inline uint64_t sumac_scramble(uint64_t hash, uint64_t value) {
  hash = (hash ^ hash >> 31) * 0x9e3779b97f4a7c15U + value;
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9U;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111ebU;
  return hash ^ hash >> 31;
}

#endif
