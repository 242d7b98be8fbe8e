/* In a contraction, neighbouring threads do the same task in different cells, so they read the same numbers of a table.
 * At the points they take neighbouring ones of a cell, as stored data has them. */

#if SUMAC_IN_TILES
#include "term/tiles.h"
#endif

SUMAC_INLINE void sumac_block_points(const SumacBlock *block) {
  const int cell = threadIdx.x % SUMAC_BLOCK_CELLS, worker = threadIdx.x / SUMAC_BLOCK_CELLS;
  const bool has_cell = cell < block->cells;
  SumacBatch own = sumac_block_cell(block, cell);
  if (SUMAC_IN_REGISTERS) {
    if (has_cell) sumac_run_cell(&own);
    return;
  }
  SUMAC_ROLLED (step, SUMAC_ROUNDS_OF_DIAGONAL * SUMAC_CHUNKS) {
    if (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL) own.column = step / SUMAC_CHUNKS;
    const SumacChunk chunk = sumac_chunk(&own, step % SUMAC_CHUNKS);
    if (step > 0) __syncthreads();
#if SUMAC_IN_TILES
    const SumacChunk of_block = sumac_chunk(&block->first, step);
#define SUMAC_EVALUATE_TILES(space) sumac_block_contract(&of_block, space, false);
    SUMAC_READ_SPACES(SUMAC_EVALUATE_TILES)
#else
    if (has_cell) sumac_evaluate_all(&chunk, worker);
#endif
    __syncthreads();
    SUMAC_EACH_TASK (task, block, SUMAC_CHUNK) {
      SumacBatch batch = sumac_block_cell(block, task / SUMAC_CHUNK);
      batch.column = own.column;
      const SumacChunk visited = sumac_chunk(&batch, step % SUMAC_CHUNKS);
      SumacPointGeometry affine;
      sumac_table_geometry(&batch, 0, &affine);
      if (task % SUMAC_CHUNK < visited.count) sumac_run_point(&visited, &affine, task % SUMAC_CHUNK);
    }
    __syncthreads();
#if SUMAC_IN_TILES
#define SUMAC_INTEGRATE_TILES(space) sumac_block_contract(&of_block, space, true);
    SUMAC_WRITTEN_SPACES(SUMAC_INTEGRATE_TILES)
#else
    if (has_cell) sumac_integrate_all(&chunk, worker);
#endif
  }
}

SUMAC_INLINE void sumac_block_integrate_axis_1(const SumacBlock *block, SumacSpace space) {}
