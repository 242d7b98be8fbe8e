/* The restriction: lines of nodes along axis 0 come from and go to the caller's arrays.
 * The offsets of a component are laid out as [node on axis 0][line][lane]. */
#ifndef SUMAC_KERNELS_TERM_ACCESS_H
#define SUMAC_KERNELS_TERM_ACCESS_H

SUMAC_INLINE int sumac_node_lines(SumacSpace space) { return space.nodes[1] * space.nodes[2]; }

SUMAC_INLINE int sumac_dof(SumacSpace space, int component, int node, int line) {
  return space.first_dof + (component * space.nodes[0] + node) * sumac_node_lines(space) + line;
}

SUMAC_INLINE const int *sumac_line_offsets(const SumacBatch *batch, SumacSpace space, int component, int line) {
  const SumacSlot *slot = &batch->slots->at[space.jets.slot];
  return slot->offsets + batch->index * slot->element_stride + component * (int)slot->node_stride + line * SUMAC_LANES;
}

SUMAC_INLINE bool sumac_is_regular(const SumacBatch *batch) {
  return !SUMAC_GPU && batch->launch->regular[batch->index];
}

SUMAC_INLINE SumacReal sumac_read(const SumacBatch *batch, SumacSpace space, int offset, int shift) {
  const SumacLaunch *launch = batch->launch;
  const int entry = offset + shift;
  const SumacReal *array = !space.active              ? batch->slots->at[space.jets.slot].array
                           : entry < launch->in_owned ? launch->in
                                                      : launch->in_ghosts - launch->in_owned;
  return offset < 0 ? 0 : array[entry];
}

SUMAC_INLINE void sumac_write(const SumacLaunch *launch, int offset, int shift, SumacReal value) {
  if (offset < 0) return;
  const int entry = offset + shift;
  const bool owned = entry < launch->out_owned;
  SumacReal *to = (owned ? launch->out : launch->out_beyond - launch->out_owned) + entry;
  if (!SUMAC_ROUTED)
    sumac_atomic_add(to, value);
  else
    *to = owned && launch->add ? *to + value : value;
}

SUMAC_INLINE void sumac_gather(const SumacBatch *batch, SumacSpace space, int component, int line, SumacLine *u) {
  if (SUMAC_KIND == SUMAC_KERNEL_MATRIX && space.active) {
    SUMAC_UNROLLED (n, space.nodes[0]) u->at[n] = sumac_splat(sumac_dof(space, component, n, line) == batch->column);
    return;
  }
  const SumacSlot *slot = &batch->slots->at[space.jets.slot];
  const int *offsets = sumac_line_offsets(batch, space, component, line);
  const int step = sumac_node_lines(space) * SUMAC_LANES, shift = component * (int)slot->component_stride;
  if (SUMAC_GPU) {
    SUMAC_UNROLLED (n, space.nodes[0]) u->at[n] = sumac_splat(sumac_read(batch, space, offsets[n * step], shift));
  } else if (sumac_is_regular(batch)) {
    const SumacReal *array = (space.active ? batch->launch->in : slot->array) + shift;
    SUMAC_UNROLLED (n, space.nodes[0]) u->at[n] = sumac_lanes_gather(array, offsets + n * step);
  } else {
    SumacLane lanes[SUMAC_LONGEST_LINE];
    SUMAC_ROLLED (n, space.nodes[0]) {
      SumacReal values[SUMAC_LANES];
      SUMAC_UNROLLED (l, SUMAC_LANES) values[l] = sumac_read(batch, space, offsets[n * step + l], shift);
      lanes[n] = sumac_lanes_pack(values);
    }
    sumac_line_load(space.nodes[0], lanes, 1, u);
  }
}

SUMAC_INLINE void sumac_scatter(const SumacBatch *batch, SumacSpace space, int component, int line,
                                const SumacLine *v) {
  const SumacLaunch *launch = batch->launch;
  const int *offsets = sumac_line_offsets(batch, space, component, line);
  const int step = sumac_node_lines(space) * SUMAC_LANES;
  const int shift = component * (int)batch->slots->at[space.jets.slot].component_stride;
  if (SUMAC_KIND == SUMAC_KERNEL_MATRIX) {
    for (int l = 0; l < sumac_lanes_in_use(batch); l++) {
      const long long first_row = (long long)(batch->index * SUMAC_LANES + l - launch->begin) * SUMAC_NUM_ROWS;
      SUMAC_UNROLLED (n, space.nodes[0]) {
        const long long row = first_row + sumac_dof(space, component, n, line);
        launch->out[row * SUMAC_NUM_COLUMNS + batch->column] = SUMAC_LANE(v->at[n], l);
      }
    }
  } else if (SUMAC_GPU) {
    int targets[SUMAC_LONGEST_LINE]; /* All are loaded before the first store, which might alias them. */
    SUMAC_UNROLLED (n, space.nodes[0]) targets[n] = offsets[n * step];
    SUMAC_UNROLLED (n, space.nodes[0]) sumac_write(launch, targets[n], shift, SUMAC_LANE(v->at[n], 0));
  } else if (sumac_is_regular(batch)) {
    SUMAC_UNROLLED (n, space.nodes[0]) sumac_lanes_add_to(launch->out + shift, offsets + n * step, v->at[n]);
  } else {
    SumacLane lanes[SUMAC_LONGEST_LINE];
    sumac_line_store(space.nodes[0], v, lanes, 1);
    SUMAC_ROLLED (n, space.nodes[0]) {
      SUMAC_UNROLLED (l, SUMAC_LANES)
        if (l < sumac_lanes_in_use(batch)) sumac_write(launch, offsets[n * step + l], shift, SUMAC_LANE(lanes[n], l));
    }
  }
}

/* The entry of a stored field for one lane. */
SUMAC_INLINE SumacReal *sumac_stored(const SumacBatch *batch, SumacJets field, int component, int point, int lane) {
  const SumacSlot *slot = &batch->slots->at[field.slot];
  return slot->array + batch->launch->items[batch->index * SUMAC_LANES + lane] * slot->element_stride +
         component * slot->component_stride + point * slot->node_stride;
}

#endif
