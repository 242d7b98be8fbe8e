/* A GPU's block takes SUMAC_BLOCK_CELLS cells, and shares out the tasks of each stage among its threads. */
#ifndef SUMAC_KERNELS_TERM_BLOCK_H
#define SUMAC_KERNELS_TERM_BLOCK_H

typedef struct {
  SumacBatch first;
  int cells;
  SumacReal *stage; /* Of a patch. */
} SumacBlock;

enum {
  SUMAC_SHARED_GEOMETRY = SUMAC_GEOMETRY == SUMAC_GEOMETRY_STORED ? 0 : SUMAC_GEOMETRY_NUMBERS,
  SUMAC_BLOCK_COLUMNS = SUMAC_KIND == SUMAC_KERNEL_MATRIX ? SUMAC_NUM_COLUMNS : 1
};

/* The turns that the block's threads take to do `each` tasks in each of its cells. */
#define SUMAC_ROUNDS(each) ((SUMAC_BLOCK_CELLS * (each) + SUMAC_THREADS - 1) / SUMAC_THREADS)

/* Runs the statement that follows for this thread's share of those tasks. */
#define SUMAC_EACH_TASK(task, block, each)                                                                             \
  SUMAC_ROLLED (round, SUMAC_ROUNDS(each))                                                                             \
    if (const unsigned task = round * SUMAC_THREADS + threadIdx.x; task < (block)->cells * (each))

SUMAC_INLINE SumacBatch sumac_block_cell(const SumacBlock *block, int cell) {
  SumacBatch batch = block->first;
  batch.index += cell;
  batch.geometry += cell * SUMAC_GEOMETRY_NUMBERS;
  batch.cube += cell * SUMAC_CELL_WORK;
  batch.plane = batch.cube;
  return batch;
}

#endif
