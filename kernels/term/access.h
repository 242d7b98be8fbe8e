/* The restriction: lines of nodes along axis 0 come from and go to the caller's arrays.
 * The offsets of a component are laid out as [node on axis 0][line][lane]. */
#ifndef SUMAC_KERNELS_TERM_ACCESS_H
#define SUMAC_KERNELS_TERM_ACCESS_H

typedef struct {
  SumacLane at[SUMAC_LONGEST_LINE];
} SumacLine;

SUMAC_INLINE void sumac_line_load(int length, const SumacLane *from, int stride, SumacLine *line) {
  SUMAC_UNROLLED (i, length) line->at[i] = from[i * stride];
}

SUMAC_INLINE void sumac_line_store(int length, const SumacLine *line, SumacLane *to, int stride) {
  SUMAC_UNROLLED (i, length) to[i * stride] = line->at[i];
}

/* One line of one component. */
typedef struct {
  int component, line;
} SumacNodeLine;

SUMAC_INLINE int sumac_node_lines(SumacSpace space) { return space.nodes[1] * space.nodes[2]; }

SUMAC_INLINE int sumac_node_components(SumacSpace space) { return space.jets.components / space.jets.width; }

SUMAC_INLINE int sumac_dof(SumacSpace space, SumacNodeLine at, int node) {
  return space.first_dof + (at.component * space.nodes[0] + node) * sumac_node_lines(space) + at.line;
}

/* The offsets of one node, for each lane. */
SUMAC_INLINE const int *sumac_offsets(const SumacBatch *batch, SumacSpace space, SumacNodeLine at, int node) {
  const SumacSlot *slot = &batch->slots->at[space.jets.slot];
  return slot->offsets + (long long)batch->index * (int)slot->element_stride +
         (at.component * (int)slot->node_stride + at.line * SUMAC_LANES) + node * sumac_node_lines(space) * SUMAC_LANES;
}

SUMAC_INLINE int sumac_component_shift(const SumacBatch *batch, SumacSpace space, SumacNodeLine at) {
  return at.component * (int)batch->slots->at[space.jets.slot].component_stride;
}

SUMAC_INLINE SumacReal sumac_load_node(const SumacBatch *batch, SumacSpace space, int offset, int shift) {
  const SumacLaunch *launch = batch->launch;
  const int entry = offset + shift;
  const SumacStored *array = !space.active              ? batch->slots->at[space.jets.slot].array
                             : entry < launch->in_owned ? launch->in
                                                        : launch->in_ghosts - launch->in_owned;
  return sumac_load_if(offset >= 0, array + entry);
}

SUMAC_INLINE void sumac_add_to_node(const SumacLaunch *launch, bool add, int offset, int shift, SumacStored value) {
  const int entry = offset + shift;
  const bool owned = entry < launch->out_owned;
  SumacStored *to = (owned ? launch->out : launch->out_beyond - launch->out_owned) + entry;
  if (SUMAC_STORES_RESULTS)
    sumac_store_if(offset >= 0, to, add ? value + sumac_load_if(offset >= 0 && owned, to) : value);
  else if (offset >= 0)
    sumac_atomic_add_directly(launch->directly, to, value);
}

/* A column of an element matrix is the response to a unit vector. */
SUMAC_INLINE bool sumac_reads_unit_vectors(SumacSpace space) {
  return SUMAC_KIND == SUMAC_KERNEL_MATRIX && space.active;
}

SUMAC_INLINE void sumac_gather_unit(const SumacBatch *batch, SumacSpace space, SumacNodeLine at, SumacLine *u) {
  SUMAC_UNROLLED (n, space.nodes[0]) u->at[n] = sumac_splat(sumac_dof(space, at, n) == batch->column);
}

SUMAC_INLINE void sumac_store_column(const SumacBatch *batch, SumacSpace space, SumacNodeLine at, const SumacLine *v) {
  const SumacLaunch *launch = batch->launch;
  for (int l = 0; l < sumac_lanes_in_use(batch); l++) {
    const long long first_row = (long long)(batch->index * SUMAC_LANES + l - launch->begin) * SUMAC_NUM_ROWS;
    SUMAC_UNROLLED (n, space.nodes[0])
      launch->out[(first_row + sumac_dof(space, at, n)) * SUMAC_NUM_COLUMNS + batch->column] = SUMAC_LANE(v->at[n], l);
  }
}

#if SUMAC_AT_POINTS
#include "points/access.h"
#else
SUMAC_INLINE bool sumac_has_point(const SumacBatch *batch, int point, int lane) { return true; }

/* The entry of a stored field for one lane. */
SUMAC_INLINE SumacStored *sumac_stored(const SumacBatch *batch, SumacJets field, int component, int point, int lane) {
  const SumacSlot *slot = &batch->slots->at[field.slot];
  return slot->array + batch->launch->items[batch->index * SUMAC_LANES + lane] * slot->element_stride +
         component * slot->component_stride + point * slot->node_stride;
}
#endif

#endif
