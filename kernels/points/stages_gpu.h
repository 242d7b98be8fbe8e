/* An item has SUMAC_WORKERS neighbouring threads, one for each point of a chunk. */

SUMAC_INLINE void sumac_block_points(const SumacBlock *block) {
  const int item = threadIdx.x / SUMAC_WORKERS, worker = threadIdx.x % SUMAC_WORKERS;
  const bool has_item = item < block->cells;
  SumacBatch own = sumac_block_cell(block, item);
  const int points = has_item ? sumac_count_item_points(&own) : 0;
  int most = 0;
  SUMAC_UNROLLED (other, SUMAC_BLOCK_CELLS)
    most = max(most, block->first.launch->spans[block->first.index + min(other, block->cells - 1)].count);

  if (has_item) sumac_begin_item(&own, worker);
  __syncthreads();
  SUMAC_ROLLED (round, SUMAC_ROUNDS_OF_DIAGONAL) {
    SumacLane place[SUMAC_CELL_DIM + 1];
    if (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL) own.column = round;
    if (worker < points) sumac_load_place(&own, worker, place);
    SUMAC_UNROLL_BY(1)
    for (int first = 0; first < most; first += SUMAC_CHUNK) {
      const int left = points - first;
      if (worker < left) sumac_run_point(&own, first, worker, place);
      /* The next point travels during the sums. */
      if (worker + SUMAC_CHUNK < left) sumac_load_place(&own, first + SUMAC_CHUNK + worker, place);
      __syncthreads();
      if (left > 0) sumac_sum_chunk(&own, min(left, SUMAC_CHUNK), worker);
      __syncthreads();
    }
  }
  if (has_item) sumac_end_item(&own, worker);
}

SUMAC_INLINE void sumac_block_integrate_axis_1(const SumacBlock *block, SumacSpace space) {}
