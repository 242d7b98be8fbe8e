/* A lattice's kernel on a GPU: a thread for each cell of each tile. */

#define SUMAC_LOAD(n, Type, size, ...)                                                                                 \
  SUMAC_UNROLLED (k, size) own.sumac_##n[k] = SUMAC_ARRAY_ENTRY(n, const Type, cell, k, __VA_ARGS__);
#define SUMAC_LOCATE(n, Type, size, ...)                                                                               \
  SUMAC_UNROLLED (k, size) own.sumac_##n[k] = a->storage.origin[k] + at[k];
#define SUMAC_STORE(n, Type, size, ...)                                                                                \
  SUMAC_UNROLLED (k, size) SUMAC_ARRAY_ENTRY(n, Type, cell, k, __VA_ARGS__) = own.sumac_##n[k];
#define SUMAC_ADD(n, Type, size, ...)                                                                                  \
  SUMAC_UNROLLED (k, size) *sum++ += own.sumac_##n[k];

/* A miss fetches 256 bytes, which the next tile needs too. So more is on its way than threads have registers for. */
#if __CUDA_ARCH__ >= 800 && !defined(__HIP__)
SUMAC_INLINE float sumac_read_slot(const float *slot) {
  float value;
  asm volatile("ld.global.L2::256B.f32 %0, [%1];" : "=f"(value) : "l"(slot) : "memory");
  return value;
}

SUMAC_INLINE double sumac_read_slot(const double *slot) {
  double value;
  asm volatile("ld.global.L2::256B.f64 %0, [%1];" : "=d"(value) : "l"(slot) : "memory");
  return value;
}
#else
SUMAC_INLINE SumacPopulation sumac_read_slot(const SumacPopulation *slot) { return *slot; }
#endif

SUMAC_INLINE void sumac_write_slot(SumacPopulation *slot, SumacPopulation value) { *slot = value; }

/* Makes the compiler forget what it has derived from a number. */
#ifdef __HIP__
#define SUMAC_FORGET(number) asm volatile("" : "+v"(number))
#else
#define SUMAC_FORGET(number) asm volatile("" : "+r"(number))
#endif

/* Whether the table alone leads to the slots of the cell's whole tile. All of a tile's threads get the same answer. */
SUMAC_INLINE bool sumac_is_clear_of_edges(const SumacLatticeStorage *s, int cell, const int at[3]) {
  const int first = at[0] - cell % SUMAC_TILE;
  bool is_clear = first >= SUMAC_REACH && first + SUMAC_TILE <= s->size[0] - SUMAC_REACH;
  for (int d = 1; d < SUMAC_DIM; d++) is_clear &= at[d] >= SUMAC_REACH && at[d] < s->size[d] - SUMAC_REACH;
  return is_clear || !s->is_shifted;
}

/* The QFunction is called in one place, so a cell gets the same bits wherever it lies. The slots are found again behind
 * it, since their addresses would take twice the registers of float populations. */
SUMAC_INLINE void sumac_run_cell(const SumacLatticeLaunch *launch, int cell, SumacReal *sum) {
  const SumacLatticeArguments *a = &launch->arguments;
  SumacPopulation read[SUMAC_Q];
  SumacCell own = {};
  int at[3];
  sumac_locate_cell(&a->storage, cell, at);
  const bool is_clear = sumac_is_clear_of_edges(&a->storage, cell, at);
  if (is_clear) {
    SUMAC_EACH_DIRECTION (i) read[i] = sumac_read_slot((SumacPopulation *)a->storage.table[i] + cell);
  } else {
    SUMAC_EACH_DIRECTION (i) read[i] = sumac_read_slot(sumac_array_of(a, i, at, 0) + cell);
  }
  SUMAC_EACH_DIRECTION (i) own.sumac_f[i] = a->is_written ? read[SUMAC_OPPOSITE(i)] : read[i];
  SUMAC_INPUTS(SUMAC_LOAD)
  SUMAC_POSITIONS(SUMAC_LOCATE)
  sumac_call_on_cell(launch->parameters, &own);
  if (SUMAC_IS_OPERATOR) {
    SUMAC_FORGET(cell);
    if (is_clear) {
      SUMAC_EACH_DIRECTION (i)
        sumac_write_slot((SumacPopulation *)a->storage.table[i] + cell, own.sumac_f[SUMAC_OPPOSITE(i)]);
    } else {
      SUMAC_EACH_DIRECTION (i) sumac_write_slot(sumac_array_of(a, i, at, 0) + cell, own.sumac_f[SUMAC_OPPOSITE(i)]);
    }
  }
  SUMAC_OUTPUTS(SUMAC_STORE)
  SUMAC_SUMS(SUMAC_ADD)
}

SUMAC_INLINE void sumac_run_item(const SumacLatticeLaunch *launch, unsigned item, SumacReal *sums) {
  if (item / SUMAC_TILE >= launch->arguments.num_tiles) return;
  const SumacTile tile = sumac_get_tile(&launch->arguments, item / SUMAC_TILE);
  if (tile.mask >> item % SUMAC_TILE & 1) sumac_run_cell(launch, tile.index * SUMAC_TILE + item % SUMAC_TILE, sums);
}

#if SUMAC_NUM_SUMS == 0

extern "C" __global__ void __launch_bounds__(SUMAC_LATTICE_THREADS, 1)
    sumac_lattice(const __grid_constant__ SumacLatticeLaunch launch) {
  sumac_run_item(&launch, blockIdx.x * blockDim.x + threadIdx.x, NULL);
}

#else

/* Adds the threads' values as a fixed tree. The sum reaches thread 0. */
SUMAC_INLINE SumacReal sumac_add_threads(SumacReal value) {
  __shared__ SumacReal values[SUMAC_LATTICE_THREADS];
  values[threadIdx.x] = value;
  for (unsigned half = SUMAC_LATTICE_THREADS / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) values[threadIdx.x] = value += values[threadIdx.x + half];
  }
  __syncthreads();
  return value;
}

SUMAC_KERNEL(sumac_lattice, SumacLatticeLaunch, launch) {
  const SumacLatticeArguments *a = &launch.arguments;
  SumacReal sums[SUMAC_NUM_SUMS] = {0};
  SUMAC_EACH_ITEM (item, (long long)a->num_tiles * SUMAC_TILE) sumac_run_item(&launch, (unsigned)item, sums);
  SUMAC_UNROLLED (k, SUMAC_NUM_SUMS) {
    const SumacReal sum = sumac_add_threads(sums[k]);
    if (threadIdx.x == 0) a->block_sums[k * a->num_blocks + blockIdx.x] = sum;
  }
}

#define SUMAC_FINISH(n, Type, size, ...)                                                                               \
  SUMAC_ROLLED (k, size) {                                                                                             \
    SumacReal sum = 0;                                                                                                 \
    for (int block = threadIdx.x; block < a->num_blocks; block += SUMAC_LATTICE_THREADS) sum += of_blocks[block];      \
    sum = sumac_add_threads(sum);                                                                                      \
    if (threadIdx.x == 0) ((SumacReal *)a->arrays[n])[k] = sum;                                                        \
    of_blocks += a->num_blocks;                                                                                        \
  }

/* One block adds up the sums of all. */
SUMAC_KERNEL(sumac_lattice_sums, SumacLatticeLaunch, launch) {
  const SumacLatticeArguments *a = &launch.arguments;
  const SumacReal *of_blocks = a->block_sums;
  SUMAC_SUMS(SUMAC_FINISH)
}

#endif
