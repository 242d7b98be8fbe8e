/* Where the nodes of a space are one list, a cell's work array has those that are read from its start, and the sums for
 * those that are written from SUMAC_SUMS_AT. */
#ifndef SUMAC_KERNELS_TERM_NODES_H
#define SUMAC_KERNELS_TERM_NODES_H

SUMAC_INLINE int sumac_node_value(SumacSpace space, int component, int node) {
  return space.table.first_value + component * space.nodes[1] + node;
}

SUMAC_INLINE SumacLane sumac_with_sign(const SumacBatch *batch, SumacSpace space, int node, SumacLane value) {
  if (!space.is_signed || (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL && space.active)) return value;
  const unsigned char *negated =
      batch->slots->at[space.jets.slot].negated + ((long long)batch->index * space.nodes[1] + node) * SUMAC_LANES;
  SumacReal signs[SUMAC_LANES];
  SUMAC_UNROLLED (l, SUMAC_LANES) signs[l] = negated[l] ? -1 : 1;
  return sumac_lanes_pack(signs) * value;
}

/* Axis 0 has one node, so these only copy it. */
SUMAC_INLINE void sumac_evaluate_axis_0(const SumacBatch *batch, SumacSpace space, SumacNodeLine at,
                                        const SumacLine *u) {
  batch->cube[sumac_node_value(space, at.component, at.line)] = sumac_with_sign(batch, space, at.line, u->at[0]);
}

SUMAC_INLINE void sumac_integrate_axis_0(const SumacBatch *batch, SumacSpace space, SumacNodeLine at, SumacLine *v) {
  v->at[0] = sumac_with_sign(batch, space, at.line,
                             batch->cube[SUMAC_SUMS_AT + sumac_node_value(space, at.component, at.line)]);
}

#endif
