/* Sets of cells, as tiles. */
#include "lattice/lattice.h"

SumacSelection sumac_select_all(SumacLattice lattice) {
  return (SumacSelection){.first = {0, ~0U}, .num_tiles = lattice->num_tiles};
}

SumacStatus sumac_lattice_check_cell(SumacLattice lattice, SumacIndex cell) {
  SUMAC_CHECK_ARGUMENT(cell >= 0 && cell < lattice->storage.num_cells, lattice->device,
                       "the cell index %d is out of range: the lattice has cells 0 to %d", cell,
                       lattice->storage.num_cells - 1);
  return SUMAC_SUCCESS;
}

static SumacTile tile_of(SumacLattice lattice, SumacSelection selection, int number) {
  if (selection.cells) return selection.cells->tiles[number];
  const int index = selection.first.index + number, left = lattice->storage.num_cells - index * SUMAC_TILE;
  return (SumacTile){index, selection.first.mask & (left < SUMAC_TILE ? (1U << left) - 1 : ~0U)};
}

SumacIndex sumac_selection_find(SumacLattice lattice, SumacSelection selection, const unsigned *bits, bool wanted) {
  for (int number = 0; number < selection.num_tiles; number++) {
    const SumacTile tile = tile_of(lattice, selection, number);
    const unsigned found = tile.mask & (wanted ? bits[tile.index] : ~bits[tile.index]);
    if (found) return tile.index * SUMAC_TILE + __builtin_ctz(found);
  }
  return -1;
}

SumacIndex sumac_selection_mark(SumacLattice lattice, SumacSelection selection, unsigned *bits) {
  SumacIndex count = 0;
  for (int number = 0; number < selection.num_tiles; number++) {
    const SumacTile tile = tile_of(lattice, selection, number);
    bits[tile.index] |= tile.mask;
    count += __builtin_popcount(tile.mask);
  }
  return count;
}

static SumacStatus make_tiles(SumacLatticeCells cells, SumacIndex count, const SumacIndex *indices) {
  SumacLattice lattice = cells->lattice;
  SUMAC_SCOPED unsigned *bits = NULL;
  SUMAC_NEW(lattice->device, lattice->num_tiles, bits);
  for (SumacIndex k = 0; k < count; k++) {
    SUMAC_TRY(sumac_lattice_check_cell(lattice, indices[k]));
    cells->num_tiles += bits[indices[k] / SUMAC_TILE] == 0;
    bits[indices[k] / SUMAC_TILE] |= 1U << indices[k] % SUMAC_TILE;
  }
  SUMAC_NEW(lattice->device, cells->num_tiles, cells->tiles);
  for (int index = 0, number = 0; index < lattice->num_tiles; index++)
    if (bits[index]) cells->tiles[number++] = (SumacTile){index, bits[index]};
  return sumac_buffer_upload(lattice->device, cells->num_tiles * (SumacSize)sizeof(SumacTile), cells->tiles,
                             &cells->device_tiles);
}

SumacStatus SumacLatticeCellsCreate(SumacLattice lattice, SumacIndex count, const SumacIndex *indices,
                                    SumacLatticeCells *cells) {
  *cells = NULL;
  SUMAC_CHECK_ARGUMENT(count >= 0, lattice->device, "a list cannot have %d cells", count);
  SUMAC_CHECK_ARGUMENT(indices || count == 0, lattice->device, "the list of %d cells is NULL", count);
  SUMAC_NEW(lattice->device, 1, *cells);
  (*cells)->lattice = sumac_lattice_retain(lattice);
  const SumacStatus status = make_tiles(*cells, count, indices);
  if (status != SUMAC_SUCCESS) SumacLatticeCellsDestroy(cells);
  return status;
}

void SumacLatticeCellsDestroy(SumacLatticeCells *cells) {
  SumacLatticeCells c = *cells;
  *cells = NULL;
  if (!c) return;
  sumac_journal_forget_sets(c->lattice);
  sumac_buffer_free(c->lattice->device, &c->device_tiles);
  SumacLatticeDestroy(&c->lattice);
  free(c->tiles);
  free(c);
}
