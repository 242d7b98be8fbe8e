/* The part of platform.h that has hipRTC take kernels as they are written for NVRTC. */
#ifndef SUMAC_KERNELS_HIP_H
#define SUMAC_KERNELS_HIP_H

/* It takes an unmarked function, such as a QFunction's helper, for the host's. */
#pragma clang force_cuda_host_device begin
#define __grid_constant__

/* Its header makes these long long. */
#define int64_t sumac_int64_t
#define uint64_t sumac_uint64_t

/* Kernels give the resident blocks of a unit, as CUDA has it, and HIP wants the wavefronts of one SIMD. */
#undef __launch_bounds__
#define __launch_bounds__(...) SUMAC_BOUNDS(__VA_ARGS__, 1, ~)
#define SUMAC_BOUNDS(threads, blocks, ...)                                                                             \
  __attribute__((amdgpu_flat_work_group_size(1, threads),                                                              \
                 amdgpu_waves_per_eu(((threads) / SUMAC_WARP * (blocks) + SUMAC_SIMDS - 1) / SUMAC_SIMDS)))

/* Under a plain "unroll", ROCm 5 unrolls a loop in part before it knows the count, and no more afterwards. */
#define SUMAC_UNROLL SUMAC_PRAGMA(clang loop unroll(full))

/* Known numbers are written into the instructions, which takes scalar registers, and too many for a large matrix. So
 * the compiler is kept from knowing those, and each contraction loads them through the scalar cache. */
typedef const __attribute__((address_space(4))) SumacReal *SumacNumbers;
static __device__ __forceinline__ SumacNumbers sumac_matrix_numbers(const SumacReal *numbers, int count) {
  SumacNumbers hidden = (SumacNumbers)numbers;
  if (count <= 30) return hidden;
#if __has_builtin(__builtin_amdgcn_sched_barrier)
  __builtin_amdgcn_sched_barrier(0); /* Or the loads of several contractions are gathered ahead of the first. */
#endif
  asm volatile("" : "+s"(hidden));
  return hidden;
}

#endif
