/* The contractions of a tabulated term on a GPU's tensor cores. Each is the product of a table with a matrix that has a
 * column for each of the block's cells, in tiles of 8 rows and 8 cells. */
#ifndef SUMAC_KERNELS_TERM_TILES_H
#define SUMAC_KERNELS_TERM_TILES_H

/* A component's jets are counted as the work array has them: [row of the table][point of the chunk]. */
SUMAC_INLINE bool sumac_has_jet(const SumacChunk *chunk, SumacSpace space, unsigned jet) {
  return jet < sumac_table_rows(space) * SUMAC_CHUNK && (SUMAC_CHUNKS == 1 || jet % SUMAC_CHUNK < chunk->count);
}

/* It is 0 past the table's ends. */
SUMAC_INLINE double sumac_table_entry(const SumacChunk *chunk, SumacSpace space, unsigned jet, unsigned node) {
  const int row = (chunk->first + jet % SUMAC_CHUNK) * sumac_table_rows(space) + jet / SUMAC_CHUNK;
  return sumac_load_if(sumac_has_jet(chunk, space, jet) && node < space.nodes[1],
                       SUMAC_TABLES(chunk->batch) + space.table.at + (row * space.table.stride + node));
}

/* One tile of rows, for so many tiles of cells from `first_cell` on. `chunk` is that of the block's first cell. */
SUMAC_INLINE void sumac_contract_tiles(const SumacChunk *chunk, SumacSpace space, bool integrates, int component,
                                       int first_row, int first_cell, int tiles) {
  const unsigned group = threadIdx.x % SUMAC_WARP / 4, member = threadIdx.x % 4, row = first_row + group;
  double *const nodes = (integrates ? chunk->sums : chunk->batch->cube) + sumac_node_value(space, component, 0);
  double *const jets = sumac_chunk_jet(chunk, space, component, 0);
  const double *from = (integrates ? jets : nodes) + (first_cell + group) * SUMAC_CELL_WORK;
  double *to = (integrates ? nodes : jets) + (first_cell + 2 * member) * SUMAC_CELL_WORK + row;
  const bool has_row = integrates ? row < space.nodes[1] : sumac_has_jet(chunk, space, row);
  const int length = integrates ? sumac_table_rows(space) * SUMAC_CHUNK : space.nodes[1];
  double sums[SUMAC_BLOCK_CELLS / 8][2];
  SUMAC_UNROLLED (t, 2 * tiles)
    sums[t / 2][t % 2] =
        integrates && has_row && sumac_chunk_adds(chunk) ? to[(t / 2 * 8 + t % 2) * SUMAC_CELL_WORK] : 0;
  SUMAC_PRAGMA(unroll 12)
  for (unsigned step = 0; step < (length + 3) / 4; step++) {
    const unsigned k = 4 * step + member;
    const double entry = integrates ? sumac_table_entry(chunk, space, k, row) : sumac_table_entry(chunk, space, row, k);
    const bool exists = integrates ? sumac_has_jet(chunk, space, k) : k < length;
    SUMAC_UNROLLED (t, tiles) sumac_multiply_tile(entry, exists ? from[t * 8 * SUMAC_CELL_WORK + k] : 0, sums[t]);
  }
  SUMAC_UNROLLED (t, 2 * tiles)
    if (has_row) to[(t / 2 * 8 + t % 2) * SUMAC_CELL_WORK] = sums[t / 2][t % 2];
}

/* A task takes all of the block's cells, unless that leaves warps idle. */
SUMAC_INLINE void sumac_block_contract(const SumacChunk *chunk, SumacSpace space, bool integrates) {
  enum { WARPS = SUMAC_THREADS / SUMAC_WARP, CELL_TILES = SUMAC_BLOCK_CELLS / 8 };
  const unsigned row_tiles = ((integrates ? space.nodes[1] : sumac_table_rows(space) * SUMAC_CHUNK) + 7) / 8;
  const unsigned count = row_tiles * sumac_node_components(space);
  const unsigned parts = CELL_TILES >= 4 && 4 * count <= WARPS          ? 4
                         : CELL_TILES >= 2 && count < WARPS + WARPS / 2 ? 2
                                                                        : 1;
  for (unsigned task = threadIdx.x / SUMAC_WARP; task < count * parts; task += WARPS)
    sumac_contract_tiles(chunk, space, integrates, task / parts / row_tiles, task / parts % row_tiles * 8,
                         task % parts * (SUMAC_BLOCK_CELLS / parts), CELL_TILES / parts);
}

#endif
