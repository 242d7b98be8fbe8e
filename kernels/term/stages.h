/* Sum factorization in five stages, each a set of independent lines:
 *
 *   gather, axis 0  ->  cube  ->  axis 1  ->  plane  ->  axis 2, points, axis 2  ->  plane  ->  axis 1  ->  cube  ->
 *   axis 0, scatter
 *
 * To evaluate is to contract an axis from nodes to points, and to integrate is the transpose of that.
 *
 * A derivative branches off on its own axis, so a line passes through memory four times in all, and no stage needs as
 * many points as nodes. The cube and the plane hold one array for each jet. Until axis 2, a component's values are in
 * the array of its last jet. On a GPU the cube and the plane are the same memory, and so are the arrays that are read
 * and those that are written: each line is loaded whole before its results are stored in its place. */
#ifndef SUMAC_KERNELS_TERM_STAGES_H
#define SUMAC_KERNELS_TERM_STAGES_H

/* Only loops that index registers have to be unrolled. */
#if SUMAC_GPU
#define SUMAC_EACH_COMPONENT SUMAC_UNROLLED
#define SUMAC_ACROSS_PLANE SUMAC_UNROLLED
#else
#define SUMAC_EACH_COMPONENT SUMAC_ROLLED
#define SUMAC_ACROSS_PLANE SUMAC_ROLLED
#endif
#if SUMAC_LINES_IN_REGISTERS
#define SUMAC_ALONG_LINE SUMAC_UNROLLED
#else
#define SUMAC_ALONG_LINE SUMAC_ROLLED
#endif

SUMAC_INLINE SumacLane *sumac_cube(const SumacBatch *batch, int jet, int i0, int i1, int i2) {
  return batch->cube + jet * SUMAC_CUBE_JET + i0 * SUMAC_CUBE_0 + i1 * SUMAC_CUBE_1 + i2 * SUMAC_CUBE_2;
}

SUMAC_INLINE SumacLane *sumac_plane(const SumacBatch *batch, int jet, int i0, int i1, int i2) {
  return batch->plane + jet * SUMAC_PLANE_JET + i0 * SUMAC_PLANE_0 + i1 * SUMAC_PLANE_1 + i2 * SUMAC_PLANE_2;
}

SUMAC_INLINE int sumac_last_jet(SumacSpace space, int component) {
  return sumac_value_jet(space.jets, component + 1) - 1;
}

SUMAC_INLINE bool sumac_branches(SumacSpace space, int axis) {
  return space.jets.derivatives && axis < SUMAC_CELL_DIM - 1;
}

SUMAC_INLINE bool sumac_is_in_place(SumacMatrix m) { return !SUMAC_PLANE_IS_OWN && m.kind == SUMAC_MATRIX_IDENTITY; }

/* A matrix of a space that is written, for the pass of a diagonal. */
SUMAC_INLINE SumacMatrix sumac_for_pass(const SumacBatch *batch, SumacMatrix m, int axis) {
  const int direction = axis == 2 ? SUMAC_CELL_DIM - 1 : axis < SUMAC_CELL_DIM - 1 ? axis : SUMAC_CELL_DIM;
  if (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL && batch->launch->pass == direction) m.at += m.rows * m.columns;
  return m;
}

SUMAC_INLINE SumacLane *sumac_cube_line(const SumacBatch *batch, SumacSpace space, int jet, unsigned line) {
  return sumac_cube(batch, jet, 0, line % space.nodes[1], line / space.nodes[1]);
}

/* The first stage and the last, on axis 0. */
SUMAC_INLINE void sumac_evaluate_axis_0(const SumacBatch *batch, SumacSpace space, SumacNodeLine at,
                                        const SumacLine *u) {
  const int last = sumac_last_jet(space, at.component), first = sumac_derivative_jet(space.jets, at.component, 0);
  sumac_line_apply_to(space.value[0], u, sumac_cube_line(batch, space, last, at.line), SUMAC_CUBE_0);
  if (sumac_branches(space, 0))
    sumac_line_apply_to(space.derivative[0], u, sumac_cube_line(batch, space, first, at.line), SUMAC_CUBE_0);
}

SUMAC_INLINE void sumac_integrate_axis_0(const SumacBatch *batch, SumacSpace space, SumacNodeLine at, SumacLine *v) {
  const int last = sumac_last_jet(space, at.component), first = sumac_derivative_jet(space.jets, at.component, 0);
  SumacLine u, du;
  sumac_line_load(SUMAC_POINTS_0, sumac_cube_line(batch, space, last, at.line), SUMAC_CUBE_0, &u);
  if (sumac_branches(space, 0))
    sumac_line_load(SUMAC_POINTS_0, sumac_cube_line(batch, space, first, at.line), SUMAC_CUBE_0, &du);
  sumac_line_combine(true, sumac_for_pass(batch, space.value[0], 0), &u, sumac_branches(space, 0),
                     sumac_for_pass(batch, space.derivative[0], 0), &du, v);
}

SUMAC_INLINE void sumac_evaluate_axis_1(const SumacBatch *batch, SumacSpace space, int i0, int i2) {
  const SumacMatrix value = space.value[1];
  SUMAC_EACH_COMPONENT (c, space.jets.components) {
    const int last = sumac_last_jet(space, c), first = sumac_derivative_jet(space.jets, c, 0);
    SumacLine u;
    sumac_line_load(value.columns, sumac_cube(batch, last, i0, 0, i2), SUMAC_CUBE_1, &u);
    if (!sumac_is_in_place(value)) sumac_line_apply_to(value, &u, sumac_plane(batch, last, i0, 0, i2), SUMAC_PLANE_1);
    if (sumac_branches(space, 1))
      sumac_line_apply_to(space.derivative[1], &u, sumac_plane(batch, first + 1, i0, 0, i2), SUMAC_PLANE_1);
    if (sumac_branches(space, 0) && !sumac_is_in_place(value)) {
      sumac_line_load(value.columns, sumac_cube(batch, first, i0, 0, i2), SUMAC_CUBE_1, &u);
      sumac_line_apply_to(value, &u, sumac_plane(batch, first, i0, 0, i2), SUMAC_PLANE_1);
    }
  }
}

SUMAC_INLINE void sumac_integrate_axis_1(const SumacBatch *batch, SumacSpace space, int i0, int i2) {
  const SumacMatrix value = sumac_for_pass(batch, space.value[1], 1);
  SUMAC_EACH_COMPONENT (c, space.jets.components) {
    const int last = sumac_last_jet(space, c), first = sumac_derivative_jet(space.jets, c, 0);
    SumacLine u, du, v;
    if (sumac_branches(space, 1) || !sumac_is_in_place(value)) {
      sumac_line_load(SUMAC_POINTS_1, sumac_plane(batch, last, i0, 0, i2), SUMAC_PLANE_1, &u);
      if (sumac_branches(space, 1))
        sumac_line_load(SUMAC_POINTS_1, sumac_plane(batch, first + 1, i0, 0, i2), SUMAC_PLANE_1, &du);
      sumac_line_combine(true, value, &u, sumac_branches(space, 1), sumac_for_pass(batch, space.derivative[1], 1), &du,
                         &v);
      sumac_line_store(value.rows, &v, sumac_cube(batch, last, i0, 0, i2), SUMAC_CUBE_1);
    }
    if (sumac_branches(space, 0) && !sumac_is_in_place(value)) {
      sumac_line_load(SUMAC_POINTS_1, sumac_plane(batch, first, i0, 0, i2), SUMAC_PLANE_1, &u);
      sumac_line_apply_to(value, &u, sumac_cube(batch, first, i0, 0, i2), SUMAC_CUBE_1);
    }
  }
}

/* All jets at the points of one line: in the thread's own array, or in the plane where that would be too large. */
typedef struct {
  SumacLane *plane, *jets;
  int jet_stride, point_stride;
} SumacPointLine;

SUMAC_INLINE void sumac_evaluate_axis_2(SumacSpace space, SumacPointLine line) {
  SUMAC_EACH_COMPONENT (c, space.jets.components) {
    const int last = sumac_last_jet(space, c);
    SumacLine u;
    sumac_line_load(space.nodes[2], line.plane + last * SUMAC_PLANE_JET, SUMAC_PLANE_2, &u);
    if (space.jets.values)
      sumac_line_apply_to(space.value[2], &u, line.jets + sumac_value_jet(space.jets, c) * line.jet_stride,
                          line.point_stride);
    if (!space.jets.derivatives) continue;
    sumac_line_apply_to(space.derivative[2], &u, line.jets + last * line.jet_stride, line.point_stride);
    SUMAC_EACH_COMPONENT (d, SUMAC_CELL_DIM - 1) {
      const int jet = sumac_derivative_jet(space.jets, c, d);
      sumac_line_load(space.nodes[2], line.plane + jet * SUMAC_PLANE_JET, SUMAC_PLANE_2, &u);
      sumac_line_apply_to(space.value[2], &u, line.jets + jet * line.jet_stride, line.point_stride);
    }
  }
}

SUMAC_INLINE void sumac_integrate_axis_2(const SumacBatch *batch, SumacSpace space, SumacPointLine line) {
  const SumacMatrix value = sumac_for_pass(batch, space.value[2], 2);
  SUMAC_EACH_COMPONENT (c, space.jets.components) {
    const int last = sumac_last_jet(space, c);
    SumacLine u, du, v;
    sumac_line_load(SUMAC_POINTS_2, line.jets + sumac_value_jet(space.jets, c) * line.jet_stride, line.point_stride,
                    &u);
    sumac_line_load(SUMAC_POINTS_2, line.jets + last * line.jet_stride, line.point_stride, &du);
    sumac_line_combine(space.jets.values, value, &u, space.jets.derivatives,
                       sumac_for_pass(batch, space.derivative[2], 2), &du, &v);
    sumac_line_store(value.rows, &v, line.plane + last * SUMAC_PLANE_JET, SUMAC_PLANE_2);
    SUMAC_EACH_COMPONENT (d, space.jets.derivatives ? SUMAC_CELL_DIM - 1 : 0) {
      const int jet = sumac_derivative_jet(space.jets, c, d);
      sumac_line_load(SUMAC_POINTS_2, line.jets + jet * line.jet_stride, line.point_stride, &u);
      sumac_line_apply_to(value, &u, line.plane + jet * SUMAC_PLANE_JET, SUMAC_PLANE_2);
    }
  }
}

SUMAC_INLINE void sumac_point_line(const SumacBatch *batch, int i0, int i1) {
  SumacLane own[SUMAC_LINES_IN_PLANE ? 1 : SUMAC_ROOM(SUMAC_JETS) * SUMAC_POINTS_2];
  SumacLane *const plane = sumac_plane(batch, 0, i0, i1, 0);
  const SumacPointLine line = {plane, SUMAC_LINES_IN_PLANE ? plane : own,
                               SUMAC_LINES_IN_PLANE ? SUMAC_PLANE_JET : SUMAC_POINTS_2,
                               SUMAC_LINES_IN_PLANE ? SUMAC_PLANE_2 : 1};
#define SUMAC_EVALUATE_AXIS_2(space) sumac_evaluate_axis_2(space, line);
  SUMAC_READ_SPACES(SUMAC_EVALUATE_AXIS_2)

  const SumacBatch other = sumac_batch_outside(batch);
  SumacLineGeometry geometry, outside;
  sumac_line_geometry(batch, i0, i1, &geometry);
  if (SUMAC_HAS_OUTSIDE) sumac_line_geometry(&other, i0, i1, &outside);
  SUMAC_ALONG_LINE (q, SUMAC_POINTS_2) {
    SumacLane in[SUMAC_ROOM(SUMAC_READ_JETS)], out[SUMAC_ROOM(SUMAC_WRITTEN_JETS)];
    SumacPoint point;
    point.batch = batch;
    point.index = q * SUMAC_POINT_LINES + geometry.line;
    sumac_point_geometry(batch, &geometry, q, &point.geometry);
    if (SUMAC_HAS_OUTSIDE) {
      sumac_point_geometry(&other, &outside, q, &point.outside);
      sumac_weigh_outside(&point.geometry, &point.outside);
    }
    SUMAC_UNROLLED (j, SUMAC_READ_JETS) in[j] = line.jets[j * line.jet_stride + q * line.point_stride];
    sumac_apply_physics(&point, in, out);
    SUMAC_UNROLLED (j, SUMAC_WRITTEN_JETS) line.jets[j * line.jet_stride + q * line.point_stride] = out[j];
  }

#define SUMAC_INTEGRATE_AXIS_2(space) sumac_integrate_axis_2(batch, space, line);
  SUMAC_WRITTEN_SPACES(SUMAC_INTEGRATE_AXIS_2)
}

/* The three middle stages for one place on axis 0, where SUMAC_PLANE_IS_OWN. */
SUMAC_INLINE void sumac_run_plane(const SumacBatch *batch, int i0) {
#define SUMAC_EVALUATE_AXIS_1(space)                                                                                   \
  SUMAC_ACROSS_PLANE (i2, space.nodes[2]) sumac_evaluate_axis_1(batch, space, i0, i2);
#define SUMAC_INTEGRATE_AXIS_1(space)                                                                                  \
  SUMAC_ACROSS_PLANE (i2, space.nodes[2]) sumac_integrate_axis_1(batch, space, i0, i2);
  SUMAC_READ_SPACES(SUMAC_EVALUATE_AXIS_1)
  SUMAC_ACROSS_PLANE (i1, SUMAC_POINTS_1) sumac_point_line(batch, i0, i1);
  SUMAC_WRITTEN_SPACES(SUMAC_INTEGRATE_AXIS_1)
}

/* The CPU goes plane by plane, so that the middle stages stay in its first cache. */
SUMAC_INLINE void sumac_run_cell(const SumacBatch *batch) {
  SUMAC_ROLLED (i0, SUMAC_POINTS_0) sumac_run_plane(batch, i0);
}

#endif
