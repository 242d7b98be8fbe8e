/* On a GPU a block gathers the nodes of its cells, runs the stages of their bases and points, and scatters. */

/* A thread's work on axis 0 in one round. Components lie side by side, as they mostly do in the caller's arrays. */
typedef struct {
  bool exists;
  SumacBatch batch;
  SumacNodeLine at;
  int offsets[SUMAC_LONGEST_LINE];
} SumacNodeTask;

SUMAC_INLINE int sumac_node_tasks(SumacSpace space) { return sumac_node_lines(space) * sumac_node_components(space); }

/* The rounds whose loads are in flight together. */
SUMAC_INLINE int sumac_rounds_at_once(SumacSpace space) {
  const int rounds = SUMAC_ROUNDS(sumac_node_tasks(space));
  return rounds < SUMAC_ROUNDS_AT_ONCE ? rounds : SUMAC_ROUNDS_AT_ONCE;
}

/* A thread with no task loads the last one's offsets, since a branch would hold back the loads behind it. */
SUMAC_INLINE void sumac_begin_node_tasks(const SumacBlock *block, SumacSpace space, int first_round,
                                         SumacNodeTask *tasks) {
  const unsigned each = sumac_node_tasks(space), components = sumac_node_components(space), count = block->cells * each;
  SUMAC_UNROLLED (r, sumac_rounds_at_once(space)) {
    const unsigned wanted = (first_round + r) * SUMAC_THREADS + threadIdx.x, task = min(wanted, count - 1);
    tasks[r].exists = wanted < count;
    tasks[r].batch = sumac_block_cell(block, task / each);
    tasks[r].at = {(int)(task % components), (int)(task % each / components)};
    SUMAC_UNROLLED (n, space.nodes[0])
      if (!sumac_reads_unit_vectors(space))
        tasks[r].offsets[n] = sumac_load_once(sumac_offsets(&tasks[r].batch, space, tasks[r].at, n));
  }
}

SUMAC_INLINE void sumac_gather(const SumacNodeTask *task, SumacSpace space, SumacLine *u) {
  const int shift = sumac_component_shift(&task->batch, space, task->at);
  if (sumac_reads_unit_vectors(space))
    sumac_gather_unit(&task->batch, space, task->at, u);
  else
    SUMAC_UNROLLED (n, space.nodes[0]) u->at[n] = sumac_load_node(&task->batch, space, task->offsets[n], shift);
}

SUMAC_INLINE void sumac_scatter(const SumacBlock *block, const SumacNodeTask *task, SumacSpace space,
                                const SumacLine *v) {
  const SumacLaunch *launch = task->batch.launch;
  const int shift = sumac_component_shift(&task->batch, space, task->at);
  if (SUMAC_KIND == SUMAC_KERNEL_MATRIX)
    sumac_store_column(&task->batch, space, task->at, v);
  else if (SUMAC_IS_PATCH)
    SUMAC_UNROLLED (n, space.nodes[0]) {
      if (task->offsets[n] >= 0) block->stage[task->offsets[n] + shift] = v->at[n];
    }
  else if (launch->add)
    SUMAC_UNROLLED (n, space.nodes[0]) sumac_add_to_node(launch, true, task->offsets[n], shift, v->at[n]);
  else
    SUMAC_UNROLLED (n, space.nodes[0]) sumac_add_to_node(launch, false, task->offsets[n], shift, v->at[n]);
}

SUMAC_INLINE void sumac_block_read(const SumacBlock *block, SumacSpace space) {
  const int at_once = sumac_rounds_at_once(space);
  SUMAC_ROLLED (turn, (SUMAC_ROUNDS(sumac_node_tasks(space)) + at_once - 1) / at_once) {
    SumacNodeTask tasks[SUMAC_ROUNDS_AT_ONCE];
    SumacLine nodes[SUMAC_ROUNDS_AT_ONCE];
    sumac_begin_node_tasks(block, space, turn * at_once, tasks);
    SUMAC_UNROLLED (r, at_once) sumac_gather(&tasks[r], space, &nodes[r]);
    SUMAC_UNROLLED (r, at_once)
      if (tasks[r].exists) sumac_evaluate_axis_0(&tasks[r].batch, space, tasks[r].at, &nodes[r]);
  }
}

/* The offsets travel during the stage before. */
SUMAC_INLINE void sumac_block_write(const SumacBlock *block, SumacSpace space) {
  const int at_once = sumac_rounds_at_once(space);
  SumacNodeTask tasks[SUMAC_ROUNDS_AT_ONCE];
  sumac_begin_node_tasks(block, space, 0, tasks);
  __syncthreads();
  sumac_block_integrate_axis_1(block, space);
  SUMAC_ROLLED (turn, (SUMAC_ROUNDS(sumac_node_tasks(space)) + at_once - 1) / at_once) {
    if (turn > 0) sumac_begin_node_tasks(block, space, turn * at_once, tasks);
    SUMAC_UNROLLED (r, at_once) {
      SumacLine nodes;
      if (!tasks[r].exists) continue;
      sumac_integrate_axis_0(&tasks[r].batch, space, tasks[r].at, &nodes);
      sumac_scatter(block, &tasks[r], space, &nodes);
    }
  }
  if (SUMAC_IS_PATCH) sumac_sum_patch(block, space);
}

/* Asks the second cache for the offsets that the block will write by. */
SUMAC_INLINE void sumac_block_prefetch(const SumacBlock *block, SumacSpace space) {
  const SumacSlot *slot = &block->first.slots->at[space.jets.slot];
  const int *offsets = slot->offsets + (long long)block->first.index * (int)slot->element_stride;
  for (int at = threadIdx.x * 32; at < block->cells * (int)slot->element_stride; at += SUMAC_THREADS * 32)
    sumac_prefetch(offsets + at);
}

extern "C" __global__ void __launch_bounds__(SUMAC_THREADS, SUMAC_RESIDENT_BLOCKS)
    sumac_term(const __grid_constant__ SumacLaunch launch, const __grid_constant__ SumacSlots slots,
               const __grid_constant__ SumacParameters parameters) {
  /* The cells' geometry, then their work arrays, unless those are too large and lie in global memory, then a stage. */
  extern __shared__ __align__(16) SumacReal shared[];
  SumacReal *const work = SUMAC_WORK_IS_SHARED
                              ? shared + SUMAC_BLOCK_CELLS * SUMAC_SHARED_GEOMETRY
                              : launch.workspace + blockIdx.x * (long long)SUMAC_BLOCK_CELLS * SUMAC_CELL_WORK;
  const int first = launch.begin + blockIdx.x / SUMAC_BLOCK_COLUMNS * SUMAC_BLOCK_CELLS;
  const SumacStored *geometry = launch.geometry + (long long)first * SUMAC_GEOMETRY_NUMBERS;
  const SumacBlock block = {{&launch, &slots, &parameters, first, (int)(blockIdx.x % SUMAC_BLOCK_COLUMNS),
                             SUMAC_SHARED_GEOMETRY ? shared : (const SumacGeometryLane *)geometry, work, work},
                            min(SUMAC_BLOCK_CELLS, launch.end - first),
                            work + SUMAC_BLOCK_CELLS * SUMAC_CELL_WORK};

  SUMAC_UNROLLED (round, SUMAC_ROUNDS(SUMAC_SHARED_GEOMETRY)) {
    const int number = round * SUMAC_THREADS + threadIdx.x;
#if SUMAC_IN_SINGLE
    if (number < block.cells * SUMAC_SHARED_GEOMETRY) shared[number] = geometry[number];
#else
    if (number < block.cells * SUMAC_SHARED_GEOMETRY) sumac_begin_copy(geometry + number, shared + number);
#endif
  }
#define SUMAC_BLOCK_PREFETCH(space)                                                                                    \
  if (SUMAC_PLANE_IS_OWN || SUMAC_IS_TABULATED || space.jets.components > 1) sumac_block_prefetch(&block, space);
  SUMAC_WRITTEN_SPACES(SUMAC_BLOCK_PREFETCH)
#define SUMAC_BLOCK_READ(space) sumac_block_read(&block, space);
#define SUMAC_BLOCK_WRITE(space) sumac_block_write(&block, space);
  SUMAC_READ_SPACES(SUMAC_BLOCK_READ)
#define SUMAC_PREFETCH_PATCH(space) sumac_prefetch_patch(&block, space);
#if SUMAC_IS_PATCH
  SUMAC_WRITTEN_SPACES(SUMAC_PREFETCH_PATCH)
#endif
  sumac_end_copies();
  __syncthreads();
  sumac_block_points(&block);
  SUMAC_WRITTEN_SPACES(SUMAC_BLOCK_WRITE)
}
