/* On a GPU a block takes SUMAC_BLOCK_CELLS cells, and a thread one line of one cell in each stage. The lines of a stage
 * are numbered through the whole block, so a stage with fewer lines leaves whole warps idle rather than lanes of all.
 */

typedef struct {
  SumacBatch first;
  int cells;
} SumacBlock;

enum {
  SUMAC_SHARED_GEOMETRY = SUMAC_GEOMETRY == SUMAC_GEOMETRY_STORED ? 0 : SUMAC_GEOMETRY_NUMBERS,
  SUMAC_BLOCK_COLUMNS = SUMAC_KIND == SUMAC_KERNEL_MATRIX ? SUMAC_NUM_COLUMNS : 1
};

/* Runs the statement that follows for this thread's share of `each` tasks in each of the block's cells. */
#define SUMAC_EACH_TASK(task, block, each)                                                                             \
  SUMAC_ROLLED (round, (SUMAC_BLOCK_CELLS * (each) + SUMAC_THREADS - 1) / SUMAC_THREADS)                               \
    if (const unsigned task = round * SUMAC_THREADS + threadIdx.x; task < (block)->cells * (each))

SUMAC_INLINE SumacBatch sumac_block_cell(const SumacBlock *block, int cell) {
  SumacBatch batch = block->first;
  batch.index += cell;
  batch.geometry += cell * SUMAC_GEOMETRY_NUMBERS;
  batch.work += cell * SUMAC_CELL_WORK;
  return batch;
}

SUMAC_INLINE void sumac_block_axis_0(const SumacBlock *block, SumacSpace space, bool write) {
  const unsigned lines = sumac_node_lines(space);
  SUMAC_EACH_TASK (task, block, lines) {
    const SumacBatch batch = sumac_block_cell(block, task / lines);
    if (write)
      sumac_write_axis_0(&batch, space, task % lines);
    else
      sumac_read_axis_0(&batch, space, task % lines);
  }
}

SUMAC_INLINE void sumac_block_axis_1(const SumacBlock *block, SumacSpace space, bool write) {
  const unsigned lines = SUMAC_POINTS_0 * space.nodes[2];
  SUMAC_EACH_TASK (task, block, lines) {
    const SumacBatch batch = sumac_block_cell(block, task / lines);
    const unsigned line = task % lines;
    if (write)
      sumac_write_axis_1(&batch, space, line % SUMAC_POINTS_0, line / SUMAC_POINTS_0);
    else
      sumac_read_axis_1(&batch, space, line % SUMAC_POINTS_0, line / SUMAC_POINTS_0);
  }
}

SUMAC_INLINE void sumac_run_block(const SumacBlock *block) {
#define SUMAC_READ_AXIS_0(space) sumac_block_axis_0(block, space, false);
#define SUMAC_READ_AXIS_1(space) sumac_block_axis_1(block, space, false);
#define SUMAC_WRITE_AXIS_1(space) sumac_block_axis_1(block, space, true);
#define SUMAC_WRITE_AXIS_0(space) sumac_block_axis_0(block, space, true);
  SUMAC_READ_SPACES(SUMAC_READ_AXIS_0)
  __syncthreads();
  SUMAC_READ_SPACES(SUMAC_READ_AXIS_1)
  __syncthreads();
  SUMAC_EACH_TASK (task, block, SUMAC_POINT_LINES) {
    const SumacBatch batch = sumac_block_cell(block, task / SUMAC_POINT_LINES);
    sumac_point_line(&batch, task % SUMAC_POINT_LINES / SUMAC_POINTS_1, task % SUMAC_POINTS_1);
  }
  __syncthreads();
  SUMAC_WRITTEN_SPACES(SUMAC_WRITE_AXIS_1)
  __syncthreads();
  SUMAC_WRITTEN_SPACES(SUMAC_WRITE_AXIS_0)
}

extern "C" __global__ void __launch_bounds__(SUMAC_THREADS, SUMAC_RESIDENT_BLOCKS)
    sumac_term(const __grid_constant__ SumacLaunch launch, const __grid_constant__ SumacSlots slots,
               const __grid_constant__ SumacParameters parameters) {
  /* The cells' geometry, then their work arrays, unless those are too large and lie in global memory. */
  extern __shared__ __align__(16) SumacReal shared[];
  SumacReal *const work = SUMAC_WORK_IS_SHARED
                              ? shared + SUMAC_BLOCK_CELLS * SUMAC_SHARED_GEOMETRY
                              : launch.workspace + blockIdx.x * (long long)SUMAC_BLOCK_CELLS * SUMAC_CELL_WORK;
  const int first = launch.begin + blockIdx.x / SUMAC_BLOCK_COLUMNS * SUMAC_BLOCK_CELLS;
  const SumacReal *geometry = launch.geometry + (long long)first * SUMAC_GEOMETRY_NUMBERS;
  const SumacBlock block = {{&launch, &slots, &parameters, first, (int)(blockIdx.x % SUMAC_BLOCK_COLUMNS),
                             SUMAC_SHARED_GEOMETRY ? shared : geometry, work},
                            min(SUMAC_BLOCK_CELLS, launch.end - first)};
  SUMAC_EACH_TASK (task, &block, SUMAC_SHARED_GEOMETRY) shared[task] = geometry[task];
  sumac_run_block(&block);
}
