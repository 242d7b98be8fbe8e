/* On the CPU each SIMD lane takes a cell. Results are added to the output cell after cell, which fixes the order of
 * every sum. */

SUMAC_INLINE void sumac_gather(const SumacBatch *batch, SumacSpace space, SumacNodeLine at, SumacLine *u) {
  const int shift = sumac_component_shift(batch, space, at);
  if (sumac_reads_unit_vectors(space)) {
    sumac_gather_unit(batch, space, at, u);
  } else if (batch->launch->regular[batch->index]) {
    const SumacStored *array = (space.active ? batch->launch->in : batch->slots->at[space.jets.slot].array) + shift;
    SUMAC_UNROLLED (n, space.nodes[0]) u->at[n] = sumac_lanes_gather(array, sumac_offsets(batch, space, at, n));
  } else {
    SumacLane lanes[SUMAC_LONGEST_LINE];
    SUMAC_ROLLED (n, space.nodes[0]) {
      SumacReal values[SUMAC_LANES];
      SUMAC_UNROLLED (l, SUMAC_LANES)
        values[l] = sumac_load_node(batch, space, sumac_offsets(batch, space, at, n)[l], shift);
      lanes[n] = sumac_lanes_pack(values);
    }
    sumac_line_load(space.nodes[0], lanes, 1, u);
  }
}

SUMAC_INLINE void sumac_scatter(const SumacBatch *batch, SumacSpace space, SumacNodeLine at, const SumacLine *v) {
  const SumacLaunch *launch = batch->launch;
  const int shift = sumac_component_shift(batch, space, at);
  if (SUMAC_KIND == SUMAC_KERNEL_MATRIX) {
    sumac_store_column(batch, space, at, v);
  } else if (launch->regular[batch->index]) {
    SUMAC_UNROLLED (n, space.nodes[0])
      sumac_lanes_add_to(launch->out + shift, sumac_offsets(batch, space, at, n), v->at[n]);
  } else {
    SumacLane lanes[SUMAC_LONGEST_LINE];
    sumac_line_store(space.nodes[0], v, lanes, 1);
    SUMAC_ROLLED (n, space.nodes[0]) {
      SUMAC_UNROLLED (l, SUMAC_LANES)
        if (l < sumac_lanes_in_use(batch))
          sumac_add_to_node(launch, true, sumac_offsets(batch, space, at, n)[l], shift, SUMAC_LANE(lanes[n], l));
    }
  }
}

SUMAC_INLINE void sumac_batch_nodes(const SumacBatch *batch, SumacSpace space, bool write) {
  SUMAC_ROLLED (line, sumac_node_lines(space)) {
    SUMAC_ROLLED (component, sumac_node_components(space)) {
      const SumacNodeLine at = {component, line};
      SumacLine nodes;
      if (write) {
        sumac_integrate_axis_0(batch, space, at, &nodes);
        sumac_scatter(batch, space, at, &nodes);
      } else {
        sumac_gather(batch, space, at, &nodes);
        sumac_evaluate_axis_0(batch, space, at, &nodes);
      }
    }
  }
}

SUMAC_INLINE void sumac_run_batch(const SumacBatch *batch) {
#define SUMAC_READ_NODES(space) sumac_batch_nodes(batch, space, false);
#define SUMAC_WRITE_NODES(space) sumac_batch_nodes(batch, space, true);
  SUMAC_READ_SPACES(SUMAC_READ_NODES)
  sumac_run_cell(batch);
  SUMAC_WRITTEN_SPACES(SUMAC_WRITE_NODES)
}

SUMAC_EXPORT __attribute__((flatten)) void sumac_term(void *const *pointers) {
  const SumacLaunch launch = *(const SumacLaunch *)pointers[0];
  const SumacSlots slots = *(const SumacSlots *)pointers[1];
  const SumacParameters parameters = *(const SumacParameters *)pointers[2];
  SumacLane *const cube = (SumacLane *)launch.workspace, *const plane = cube + SUMAC_PLANE_AT;
  for (int index = launch.begin / SUMAC_LANES; index <= (launch.end - 1) / SUMAC_LANES; index++) {
    const SumacStoredLane *geometry =
        (const SumacStoredLane *)launch.geometry + (long long)index * SUMAC_GEOMETRY_NUMBERS;
    SUMAC_ROLLED (column, SUMAC_KIND == SUMAC_KERNEL_MATRIX ? SUMAC_NUM_COLUMNS : 1) {
      const SumacBatch batch = {&launch, &slots, &parameters, index, column, geometry, cube, plane};
      sumac_run_batch(&batch);
    }
  }
}
