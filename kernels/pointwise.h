/* A QFunction applied alone. interface.h describes the lists of its fields. */
#include "sums.h"

enum { SUMAC_FIRST_SUM = SUMAC_NUM_INPUTS + SUMAC_NUM_OUTPUTS, SUMAC_NUM_SUMS = SUMAC_NUM_STORED_OUTPUTS };

#define SUMAC_LOAD_UNIFORM(array, first, size)                                                                         \
  SUMAC_UNROLLED (k, size) uniform[first + k] = p->arrays[array][k];
#define SUMAC_LOAD(array, first, size)                                                                                 \
  SUMAC_UNROLLED (k, size)                                                                                             \
    SUMAC_UNROLLED (l, lanes)                                                                                          \
      values[first + k][l] = SUMAC_NUM_SUMS > 0 && first == SUMAC_NUM_INPUTS - 1                                       \
                                 ? sumac_close_sum(&p->open, p->arrays[array], point + l)                              \
                                 : p->arrays[array][k * p->count + point + l];
#define SUMAC_STORE(array, first, size)                                                                                \
  SUMAC_UNROLLED (k, size)                                                                                             \
    SUMAC_UNROLLED (l, lanes) p->arrays[array][k * p->count + point + l] = values[first + k][l];
#define SUMAC_STORE_SUM(array, first, size)                                                                            \
  SUMAC_UNROLLED (k, size) p->arrays[array][k] = sums[first - SUMAC_FIRST_SUM + k][0];

/* All of the points' inputs are loaded before any output is stored, so the two may be one array. */
SUMAC_INLINE void sumac_run_points(const SumacPointwiseArguments *p, const SumacParameters *parameters,
                                   const SumacReal *uniform, long long point, int lanes,
                                   SumacReal sums[][SUMAC_LANES]) {
  SumacReal values[SUMAC_NUM_VALUES][SUMAC_LANES];
  SUMAC_POINTWISE_INPUTS(SUMAC_LOAD)
  SUMAC_ROLLED (l, lanes) {
    SumacReal own[SUMAC_NUM_VALUES];
    SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) own[k] = k < SUMAC_NUM_INPUTS ? values[k][l] : uniform[k];
    sumac_call_qfunction(parameters->words, own);
    SUMAC_UNROLLED (k, SUMAC_NUM_OUTPUTS) values[SUMAC_NUM_INPUTS + k][l] = own[SUMAC_NUM_INPUTS + k];
    SUMAC_UNROLLED (k, SUMAC_NUM_SUMS) sums[k][l] += own[SUMAC_FIRST_SUM + k];
  }
  SUMAC_POINTWISE_OUTPUTS(SUMAC_STORE)
}

#if SUMAC_GPU

/* Leaves the block's sums with thread 0. */
SUMAC_INLINE void sumac_sum_over_block(SumacReal sums[][1]) {
  __shared__ SumacReal of_warps[SUMAC_POINTWISE_THREADS / SUMAC_WARP];
  SUMAC_UNROLLED (k, SUMAC_NUM_SUMS) {
    const SumacReal of_warp = sumac_sum_over_warp(sums[k][0]);
    if (threadIdx.x % SUMAC_WARP == 0) of_warps[threadIdx.x / SUMAC_WARP] = of_warp;
    __syncthreads();
    sums[k][0] = 0;
    for (int w = 0; threadIdx.x == 0 && w < SUMAC_POINTWISE_THREADS / SUMAC_WARP; w++) sums[k][0] += of_warps[w];
    __syncthreads();
  }
}

/* Whichever block ends last adds up the sums of all, in the order of the blocks. Returns true on its thread 0. */
SUMAC_INLINE bool sumac_sum_over_grid(const SumacPointwiseArguments *p, SumacReal sums[][1]) {
  __shared__ bool is_last;
  volatile SumacReal *of_blocks = p->work + 1;
  sumac_sum_over_block(sums);
  if (threadIdx.x == 0) {
    SUMAC_UNROLLED (k, SUMAC_NUM_SUMS) of_blocks[k * gridDim.x + blockIdx.x] = sums[k][0];
    __threadfence();
    is_last = atomicInc((unsigned *)p->work, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  if (!is_last) return false;
  SUMAC_UNROLLED (k, SUMAC_NUM_SUMS) sums[k][0] = 0;
  for (unsigned block = threadIdx.x; block < gridDim.x; block += SUMAC_POINTWISE_THREADS)
    SUMAC_UNROLLED (k, SUMAC_NUM_SUMS) sums[k][0] += of_blocks[k * gridDim.x + block];
  sumac_sum_over_block(sums);
  return threadIdx.x == 0;
}

extern "C" __global__ void __launch_bounds__(SUMAC_POINTWISE_THREADS)
    sumac_pointwise(const __grid_constant__ SumacPointwiseArguments arguments,
                    const __grid_constant__ SumacParameters parameters) {
  const SumacPointwiseArguments *p = &arguments;
  SumacReal uniform[SUMAC_NUM_VALUES] = {0}, sums[SUMAC_ROOM(SUMAC_NUM_SUMS)][1] = {{0}};
  SUMAC_POINTWISE_UNIFORMS(SUMAC_LOAD_UNIFORM)
  SUMAC_EACH_ITEM (point, p->count) sumac_run_points(p, &parameters, uniform, point, 1, sums);
  if (SUMAC_NUM_SUMS == 0 || !sumac_sum_over_grid(p, sums)) return;
  SUMAC_POINTWISE_SUMS(SUMAC_STORE_SUM)
}

#else

SUMAC_EXPORT __attribute__((flatten)) void sumac_pointwise(void *const *pointers) {
  const SumacPointwiseArguments arguments = *(const SumacPointwiseArguments *)pointers[0], *p = &arguments;
  const SumacParameters parameters = *(const SumacParameters *)pointers[1];
  SumacReal uniform[SUMAC_NUM_VALUES] = {0}, sums[SUMAC_ROOM(SUMAC_NUM_SUMS)][SUMAC_LANES] = {{0}};
  SUMAC_POINTWISE_UNIFORMS(SUMAC_LOAD_UNIFORM)
  long long point = 0;
  for (; point + SUMAC_LANES <= p->count; point += SUMAC_LANES)
    sumac_run_points(p, &parameters, uniform, point, SUMAC_LANES, sums);
  for (; point < p->count; point++) sumac_run_points(p, &parameters, uniform, point, 1, sums);
  SUMAC_UNROLLED (k, SUMAC_NUM_SUMS)
    SUMAC_UNROLLED (l, SUMAC_LANES - 1) sums[k][0] += sums[k][l + 1];
  SUMAC_POINTWISE_SUMS(SUMAC_STORE_SUM)
}

#endif
