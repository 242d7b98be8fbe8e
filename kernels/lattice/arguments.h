/* The structs that the library passes to a lattice's kernels. Both sides compile this file. */
#ifndef SUMAC_KERNELS_LATTICE_ARGUMENTS_H
#define SUMAC_KERNELS_LATTICE_ARGUMENTS_H

#define SUMAC_MAX_DIRECTIONS 64
#define SUMAC_MAX_LATTICE_ARRAYS 16
#define SUMAC_LATTICE_THREADS 256

/* Where the populations are. Each direction has a home array, to which the table points after an even number of
 * streamings. After an odd number it points into the opposite direction's, shifted, and only then do edges matter. */
typedef struct {
  char *table[SUMAC_MAX_DIRECTIONS];
  char *homes;
  long long pitch; /* Bytes from one home to the next. */
  int size[3], origin[3];
  int num_cells;
  int is_shifted;
  int period[3]; /* How far apart a cell's periodic images are in the numbering, or 0 if the axis has walls. */
} SumacLatticeStorage;

/* A set of cells is a rising list of tiles. Bit b of the mask stands for cell SUMAC_TILE * index + b. So threads and
 * SIMD lanes stay aligned with memory whatever the set is, and a set takes at most two bits a cell. */
#define SUMAC_TILE 32
typedef struct {
  int index;
  unsigned mask;
} SumacTile;

typedef struct {
  SumacLatticeStorage storage;
  const SumacTile *tiles; /* With NULL the tiles are `first` and those that follow it, all with its mask. */
  SumacTile first;
  int num_tiles;
  int is_written; /* An operator has written the cells, so they are read through the opposite slots. */
  int is_backward;
  int num_blocks;
  void *arrays[SUMAC_MAX_LATTICE_ARRAYS];
  double *block_sums; /* On a GPU: [sum][block]. */
} SumacLatticeArguments;

typedef struct {
  char *homes;
  const long long *slots; /* In bytes from `homes`. */
  void *buffer;
  long long count;
} SumacLinkArguments;

#endif
