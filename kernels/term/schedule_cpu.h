/* On the CPU each SIMD lane takes a cell. The three middle stages run plane by plane, so that they stay in the first
 * cache. Results are added to the output cell after cell, which fixes the order of every sum. */

SUMAC_INLINE void sumac_run_batch(const SumacBatch *batch) {
#define SUMAC_READ_AXIS_0(space)                                                                                       \
  SUMAC_ROLLED (line, sumac_node_lines(space)) sumac_read_axis_0(batch, space, line);
#define SUMAC_READ_AXIS_1(space)                                                                                       \
  SUMAC_ROLLED (i2, space.nodes[2]) sumac_read_axis_1(batch, space, i0, i2);
#define SUMAC_WRITE_AXIS_1(space)                                                                                      \
  SUMAC_ROLLED (i2, space.nodes[2]) sumac_write_axis_1(batch, space, i0, i2);
#define SUMAC_WRITE_AXIS_0(space)                                                                                      \
  SUMAC_ROLLED (line, sumac_node_lines(space)) sumac_write_axis_0(batch, space, line);
  SUMAC_READ_SPACES(SUMAC_READ_AXIS_0)
  SUMAC_ROLLED (i0, SUMAC_POINTS_0) {
    SUMAC_READ_SPACES(SUMAC_READ_AXIS_1)
    SUMAC_ROLLED (i1, SUMAC_POINTS_1) sumac_point_line(batch, i0, i1);
    SUMAC_WRITTEN_SPACES(SUMAC_WRITE_AXIS_1)
  }
  SUMAC_WRITTEN_SPACES(SUMAC_WRITE_AXIS_0)
}

__attribute__((flatten)) void sumac_term(void *const *pointers) {
  const SumacLaunch launch = *(const SumacLaunch *)pointers[0];
  const SumacSlots slots = *(const SumacSlots *)pointers[1];
  const SumacParameters parameters = *(const SumacParameters *)pointers[2];
  for (int index = launch.begin / SUMAC_LANES; index <= (launch.end - 1) / SUMAC_LANES; index++) {
    const SumacLane *geometry = (const SumacLane *)launch.geometry + (long long)index * SUMAC_GEOMETRY_NUMBERS;
    SUMAC_ROLLED (column, SUMAC_KIND == SUMAC_KERNEL_MATRIX ? SUMAC_NUM_COLUMNS : 1) {
      const SumacBatch batch = {&launch, &slots, &parameters, index, column, geometry, (SumacLane *)launch.workspace};
      sumac_run_batch(&batch);
    }
  }
}
