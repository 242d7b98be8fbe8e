/* On a GPU a thread takes one line of one cell in each stage. The lines of a stage
 * are numbered through the whole block, so a stage with fewer lines leaves whole warps idle rather than lanes of all.
 * Where a plane fits in registers, one thread takes it through the three middle stages instead. */

SUMAC_INLINE void sumac_block_axis_1(const SumacBlock *block, SumacSpace space, bool write) {
  const unsigned lines = SUMAC_POINTS_0 * space.nodes[2];
  SUMAC_EACH_TASK (task, block, lines) {
    const SumacBatch batch = sumac_block_cell(block, task / lines);
    const unsigned line = task % lines;
    if (write)
      sumac_integrate_axis_1(&batch, space, line % SUMAC_POINTS_0, line / SUMAC_POINTS_0);
    else
      sumac_evaluate_axis_1(&batch, space, line % SUMAC_POINTS_0, line / SUMAC_POINTS_0);
  }
}

SUMAC_INLINE void sumac_block_points(const SumacBlock *block) {
  if (SUMAC_PLANE_IS_OWN) {
    SUMAC_EACH_TASK (task, block, SUMAC_POINTS_0) {
      SumacReal plane[SUMAC_ROOM(SUMAC_PLANE_IS_OWN * SUMAC_JETS * SUMAC_PLANE_JET)];
      SumacBatch batch = sumac_block_cell(block, task / SUMAC_POINTS_0);
      batch.plane = plane;
      sumac_run_plane(&batch, task % SUMAC_POINTS_0);
    }
    return;
  }
#define SUMAC_BLOCK_AXIS_1(space) sumac_block_axis_1(block, space, false);
  SUMAC_READ_SPACES(SUMAC_BLOCK_AXIS_1)
  __syncthreads();
  SUMAC_EACH_TASK (task, block, SUMAC_POINT_LINES) {
    const SumacBatch batch = sumac_block_cell(block, task / SUMAC_POINT_LINES);
    sumac_point_line(&batch, task % SUMAC_POINT_LINES / SUMAC_POINTS_1, task % SUMAC_POINTS_1);
  }
}

SUMAC_INLINE void sumac_block_integrate_axis_1(const SumacBlock *block, SumacSpace space) {
  if (SUMAC_PLANE_IS_OWN) return;
  sumac_block_axis_1(block, space, true);
  __syncthreads();
}
