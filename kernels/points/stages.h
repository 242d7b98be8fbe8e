/* The stages of a term at points. An item has some of one cell's points, and takes them in chunks of SUMAC_CHUNK:
 *
 *   gather  ->  nodes  ->  modes  ->  points  ->  records  ->  sums of modes  ->  sums of nodes  ->  scatter
 *
 * A worker takes a point through the basis and the QFunction, and leaves a record of its factors and its results. Then
 * each takes a line of modes, and adds up the chunk's records in their order. So nothing is atomic. */
#ifndef SUMAC_KERNELS_POINTS_STAGES_H
#define SUMAC_KERNELS_POINTS_STAGES_H

#if SUMAC_GPU
#define SUMAC_UNROLL_BY(n) SUMAC_PRAGMA(unroll n)
#else
#define SUMAC_UNROLL_BY(n) SUMAC_PRAGMA(GCC unroll n)
#endif

#define SUMAC_EACH_SHARE(task, worker, count)                                                                          \
  SUMAC_UNROLL_BY(1) for (int task = (worker); task < (count); task += SUMAC_WORKERS)

/* Of the lane that has the most. */
SUMAC_INLINE int sumac_count_item_points(const SumacBatch *batch) {
  int most = 0;
  SUMAC_UNROLLED (l, SUMAC_LANES) most = sumac_span(batch, l).count > most ? sumac_span(batch, l).count : most;
  return most;
}

SUMAC_INLINE SumacLane *sumac_record(const SumacBatch *batch, int q) {
  return batch->cube + SUMAC_JETS_AT + q * SUMAC_RECORD;
}

/* Whether a kernel sums into modes that are not the nodes. */
SUMAC_INLINE bool sumac_sums_modes(SumacModeUse modes) {
  return modes.size > 0 && modes.matrix_at >= 0 && SUMAC_KIND != SUMAC_KERNEL_DIAGONAL;
}

SUMAC_INLINE void sumac_nodes_to_modes(const SumacBatch *batch, SumacSpace space, SumacModeUse modes, int worker) {
  if (modes.size == 0 || modes.matrix_at < 0) return;
  const int row = space.jets.width * sumac_count_modes(modes);
  SUMAC_EACH_SHARE (task, worker, sumac_node_components(space) * row) {
    if (!sumac_uses_mode(modes, task % sumac_count_modes(modes))) continue;
    const SumacStored *column = batch->launch->tables + modes.matrix_at + task % row;
    const SumacLane *u = batch->cube + sumac_node_value(space, task / row, 0);
    SumacLane sum = SUMAC_EMPTY_SUM;
    for (int n = 0; n < space.nodes[1]; n++) sum += (SumacReal)column[n * row] * u[n];
    batch->cube[modes.coefficients_at + task] = sum;
  }
}

SUMAC_INLINE void sumac_modes_to_nodes(const SumacBatch *batch, SumacSpace space, SumacModeUse modes, int worker) {
  if (!sumac_sums_modes(modes)) return;
  const int lines = sumac_mode_lines(modes), row = space.jets.width * sumac_count_modes(modes);
  SUMAC_EACH_SHARE (task, worker, sumac_node_components(space) * space.nodes[1]) {
    const SumacStored *numbers = batch->launch->tables + modes.matrix_at + task % space.nodes[1] * row;
    const SumacLane *v = batch->cube + modes.coefficients_at + task / space.nodes[1] * row;
    SumacLane sum = SUMAC_EMPTY_SUM;
    SUMAC_ACROSS_MODES (line, space.jets.width * lines) {
      const int length = sumac_line_length(modes, line % lines % modes.size, line % lines / modes.size);
      SUMAC_UNROLLED (i, modes.size)
        if (i < length) sum += (SumacReal)numbers[line * modes.size + i] * v[line * modes.size + i];
    }
    batch->cube[SUMAC_SUMS_AT + space.table.first_value + task] = sum;
  }
}

/* Gives a point's reference coordinates, and then its weight. */
SUMAC_INLINE void sumac_load_place(const SumacBatch *batch, int point, SumacLane *place) {
  SumacReal own[SUMAC_CELL_DIM + 1][SUMAC_LANES];
  SUMAC_UNROLLED (l, SUMAC_LANES) {
    const SumacStored *from =
        batch->launch->places + (long long)sumac_point_slot(batch, point, l) * (SUMAC_CELL_DIM + 1);
    from = (const SumacStored *)__builtin_assume_aligned(from, SUMAC_CELL_DIM % 2 == 1 ? 16 : 8);
    SUMAC_UNROLLED (d, SUMAC_CELL_DIM + 1) own[d][l] = from[d];
  }
  SUMAC_UNROLLED (d, SUMAC_CELL_DIM + 1) place[d] = sumac_lanes_pack(own[d]);
}

/* A cell's numbers are the modes of each coordinate, less a point of the cell, and then that point. */
SUMAC_INLINE void sumac_place_geometry(const SumacBatch *batch, const SumacLane *place, SumacPointGeometry *g) {
  const int count = sumac_count_modes(sumac_geometry_modes);
  SumacFactors f;
  g->weight = g->measure = place[SUMAC_CELL_DIM];
  g->mirror = sumac_splat(1);
  if (SUMAC_GEOMETRY_NUMBERS == 0) return;
  sumac_find_factors(sumac_geometry_modes, place, &f);
  SUMAC_UNROLLED (i, SUMAC_DIM) {
    SumacLane jets[4];
    sumac_evaluate_modes(sumac_geometry_modes, &f, batch->geometry + i * count, true, jets);
    g->position[i] = sumac_load_lanes(batch->geometry + SUMAC_DIM * count + i) + jets[0];
    SUMAC_UNROLLED (d, SUMAC_CELL_DIM) g->jacobian[d][i] = jets[1 + d];
  }
  sumac_invert(g);
  g->inverse_det = sumac_reciprocal(g->det);
  g->measure_over_det = g->measure * g->inverse_det;
  sumac_find_mirror(g);
  g->det *= g->mirror;
}

SUMAC_INLINE void sumac_evaluate_space(const SumacPoint *point, SumacSpace space, SumacModeUse modes,
                                       const SumacLane *place, SumacLane *in) {
  const SumacLane *work = point->batch->cube;
  SumacFactors f;
  if (modes.size == 0) {
    SUMAC_UNROLLED (c, space.jets.components)
      in[sumac_value_jet(space.jets, c)] = work[sumac_node_value(space, c, point->index)];
    return;
  }
  sumac_find_factors(modes, place, &f);
  SUMAC_UNROLLED (c, space.jets.components) {
    SumacLane jets[4];
    sumac_evaluate_modes(modes, &f, work + modes.coefficients_at + c * sumac_count_modes(modes), false, jets);
    if (space.jets.values) in[sumac_value_jet(space.jets, c)] = jets[0];
    SUMAC_UNROLLED (d, space.jets.derivatives * SUMAC_CELL_DIM)
      in[sumac_derivative_jet(space.jets, c, d)] = jets[1 + d];
  }
}

/* Zeroes the results of the lanes whose items have ended, whatever they are. */
SUMAC_INLINE void sumac_drop_spare_lanes(const SumacBatch *batch, int point, SumacLane *out) {
#if !SUMAC_GPU
  SumacReal counts[SUMAC_LANES];
  SUMAC_UNROLLED (l, SUMAC_LANES) counts[l] = sumac_span(batch, l).count;
  const __typeof__(out[0] > out[0]) kept = sumac_lanes_pack(counts) > sumac_splat(point);
  SUMAC_UNROLLED (j, SUMAC_WRITTEN_JETS) out[j] = (SumacLane)((__typeof__(kept))out[j] & kept);
#endif
}

/* A space at the points needs no sum, and so no record. */
SUMAC_INLINE void sumac_record_space(const SumacPoint *point, SumacSpace space, SumacModeUse modes,
                                     const SumacLane *place, const SumacLane *out, SumacLane *record) {
  sumac_record_factors(modes, space.jets.derivatives, place, record);
  SUMAC_UNROLLED (j, space.jets.components * sumac_jets_of_component(space.jets)) {
    const int jet = space.jets.first_jet + j;
    if (modes.size > 0)
      record[SUMAC_RECORD_JETS + jet] = out[jet];
    else if (SUMAC_ROUNDS_OF_DIAGONAL == 1 || point->batch->column == 0)
      point->batch->cube[SUMAC_SUMS_AT + sumac_node_value(space, j, point->index)] = out[jet];
  }
}

/* Takes point `first + q` of the item, at `place`, to the chunk's record q. */
SUMAC_INLINE void sumac_run_point(const SumacBatch *batch, int first, int q, const SumacLane *place) {
  SumacLane in[SUMAC_ROOM(SUMAC_READ_JETS)], out[SUMAC_ROOM(SUMAC_WRITTEN_JETS)], *record = sumac_record(batch, q);
  SumacPoint point;
  point.batch = batch;
  point.index = first + q;
  sumac_place_geometry(batch, place, &point.geometry);
#define SUMAC_EVALUATE(space) sumac_evaluate_space(&point, space, space##_modes, place, in);
  SUMAC_READ_SPACES(SUMAC_EVALUATE)
  sumac_apply_physics(&point, in, out);
  sumac_drop_spare_lanes(batch, point.index, out);
#define SUMAC_RECORD_SPACE(space) sumac_record_space(&point, space, space##_modes, place, out, record);
  SUMAC_WRITTEN_SPACES(SUMAC_RECORD_SPACE)
#define SUMAC_RECORD_TRIAL(test, trial) sumac_record_factors(trial##_modes, trial.jets.derivatives, place, record);
  SUMAC_DIAGONAL_PAIRS(SUMAC_RECORD_TRIAL)
}

/* Adds a record to the sums of line (j, k) of one component, whose results in that record are `jets`. */
SUMAC_INLINE void sumac_add_record(SumacJets space, SumacModeUse modes, const SumacLane *record, const SumacLane *jets,
                                   int j, int k, SumacLane *sums) {
  const SumacLane y = sumac_recorded(modes, record, 1, j, false), z = sumac_recorded(modes, record, 2, k, false);
  const SumacLane *slopes = jets + space.values;
  SumacLane in_plane = space.values ? jets[0] * z : SUMAC_EMPTY_SUM;
  if (space.derivatives && SUMAC_CELL_DIM > 2) in_plane += slopes[2] * sumac_recorded(modes, record, 2, k, true);
  SumacLane on_line = in_plane * y;
  if (space.derivatives && SUMAC_CELL_DIM > 1) on_line += slopes[1] * z * sumac_recorded(modes, record, 1, j, true);
  SUMAC_UNROLLED (i, modes.size) {
    sums[i] += on_line * sumac_recorded(modes, record, 0, i, false);
    if (space.derivatives) sums[i] += slopes[0] * z * y * sumac_recorded(modes, record, 0, i, true);
  }
}

SUMAC_INLINE void sumac_sum_records(const SumacBatch *batch, SumacSpace space, SumacModeUse modes, int count,
                                    int worker) {
  if (modes.size == 0) return;
  const int lines = sumac_mode_lines(modes);
  SUMAC_EACH_SHARE (task, worker, space.jets.components * lines) {
    const int j = task % lines % modes.size, k = task % lines / modes.size;
    const int jet = SUMAC_RECORD_JETS + sumac_value_jet(space.jets, task / lines);
    SumacLane sums[SUMAC_MOST_FACTORS], *line = batch->cube + modes.coefficients_at + task * modes.size;
    if (sumac_line_length(modes, j, k) <= 0) continue;
    SUMAC_UNROLLED (i, modes.size) sums[i] = line[i];
    SUMAC_UNROLL_BY(4)
    for (int q = 0; q < count; q++)
      sumac_add_record(space.jets, modes, sumac_record(batch, q), sumac_record(batch, q) + jet, j, k, sums);
    SUMAC_UNROLLED (i, modes.size) line[i] = sums[i];
  }
}

/* A component of a basis function at a recorded point, or with `by` >= 0 its derivative in that direction. */
SUMAC_INLINE SumacLane sumac_recorded_function(const SumacBatch *batch, SumacSpace space, SumacModeUse modes,
                                               const SumacLane *record, int node, int component, int by) {
  if (modes.matrix_at < 0) return sumac_recorded_mode(modes, record, node, by);
  const SumacStored *numbers =
      batch->launch->tables + modes.matrix_at + (node * space.jets.width + component) * sumac_count_modes(modes);
  SumacLane sum = SUMAC_EMPTY_SUM;
  SUMAC_ROLLED (line, sumac_mode_lines(modes)) {
    const int j = line % modes.size, k = line / modes.size;
    SumacLane along = SUMAC_EMPTY_SUM;
    if (sumac_line_length(modes, j, k) <= 0) continue;
    SUMAC_UNROLLED (i, modes.size)
      along += (SumacReal)numbers[line * modes.size + i] * sumac_recorded(modes, record, 0, i, by == 0);
    sum += along * sumac_recorded(modes, record, 1, j, by == 1) * sumac_recorded(modes, record, 2, k, by == 2);
  }
  return sum;
}

/* The records have the response to one jet of the trial functions, which each node's own test function takes. */
SUMAC_INLINE void sumac_sum_diagonal(const SumacBatch *batch, SumacSpace test, SumacModeUse modes, SumacSpace trial,
                                     SumacModeUse trial_modes, int count, int worker) {
  const int pass = batch->launch->pass, width = test.jets.width, each = sumac_jets_of_component(test.jets);
  if (modes.size == 0 || batch->column >= width) return;
  if (pass < 0 ? !trial.jets.values : !trial.jets.derivatives || pass >= SUMAC_CELL_DIM) return;
  SUMAC_EACH_SHARE (task, worker, sumac_node_components(test) * test.nodes[1]) {
    const int node = task % test.nodes[1], first_jet = sumac_value_jet(test.jets, task / test.nodes[1] * width);
    SumacLane *const to = batch->cube + SUMAC_SUMS_AT + test.table.first_value + task, sum = *to;
    SUMAC_ROLLED (q, count) {
      const SumacLane *record = sumac_record(batch, q);
      SumacLane tested = SUMAC_EMPTY_SUM;
      SUMAC_ROLLED (c, width)
        SUMAC_UNROLLED (jet, each)
          tested += record[SUMAC_RECORD_JETS + first_jet + c * each + jet] *
                    sumac_recorded_function(batch, test, modes, record, node, c, jet - test.jets.values);
      sum += tested * sumac_recorded_function(batch, trial, trial_modes, record, node, batch->column, pass);
    }
    *to = sum;
  }
}

SUMAC_INLINE void sumac_begin_item(const SumacBatch *batch, int worker) {
  SUMAC_EACH_SHARE (i, worker, SUMAC_SUMS_END - SUMAC_SUMS_AT) batch->cube[SUMAC_SUMS_AT + i] = sumac_splat(0);
#define SUMAC_TO_MODES(space) sumac_nodes_to_modes(batch, space, space##_modes, worker);
  SUMAC_READ_SPACES(SUMAC_TO_MODES)
}

SUMAC_INLINE void sumac_sum_chunk(const SumacBatch *batch, int count, int worker) {
#define SUMAC_SUM_DIAGONAL(test, trial)                                                                                \
  sumac_sum_diagonal(batch, test, test##_modes, trial, trial##_modes, count, worker);
#define SUMAC_SUM_RECORDS(space) sumac_sum_records(batch, space, space##_modes, count, worker);
  SUMAC_DIAGONAL_PAIRS(SUMAC_SUM_DIAGONAL)
  if (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL) return;
  SUMAC_WRITTEN_SPACES(SUMAC_SUM_RECORDS)
}

SUMAC_INLINE void sumac_end_item(const SumacBatch *batch, int worker) {
#define SUMAC_TO_NODES(space) sumac_modes_to_nodes(batch, space, space##_modes, worker);
  SUMAC_WRITTEN_SPACES(SUMAC_TO_NODES)
}

/* All stages between the gather and the scatter, where an item has one worker. */
SUMAC_INLINE void sumac_run_cell(const SumacBatch *item) {
  const int points = sumac_count_item_points(item);
  SumacBatch batch = *item;
  sumac_begin_item(&batch, 0);
  SUMAC_ROLLED (round, SUMAC_ROUNDS_OF_DIAGONAL) {
    if (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL) batch.column = round;
    for (int first = 0; first < points; first += SUMAC_CHUNK) {
      const int count = points - first < SUMAC_CHUNK ? points - first : SUMAC_CHUNK;
      SUMAC_ROLLED (q, count) {
        SumacLane place[SUMAC_CELL_DIM + 1];
        sumac_load_place(&batch, first + q, place);
        sumac_run_point(&batch, first, q, place);
      }
      sumac_sum_chunk(&batch, count, 0);
    }
  }
  sumac_end_item(&batch, 0);
}

#endif
