/* The part of platform.h that is for NVIDIA's GPUs. */
#ifndef SUMAC_KERNELS_NVIDIA_H
#define SUMAC_KERNELS_NVIDIA_H

SUMAC_INLINE void sumac_atomic_add(SumacStored *sum, SumacStored value) { atomicAdd(sum, value); }

SUMAC_INLINE SumacReal sumac_shuffle_down(SumacReal value, int distance) {
  return __shfl_down_sync(~0U, value, distance);
}

SUMAC_INLINE double sumac_shuffle_across(double value, int bit) { return __shfl_xor_sync(~0U, value, bit); }

/* These two are single instructions, around which the compiler cannot make a branch. */
SUMAC_INLINE SumacStored sumac_load_if(bool condition, const SumacStored *from) {
  SumacStored value = 0;
  asm("{.reg .pred p; setp.ne.b32 p, %2, 0; @p ld.global.f64 %0, [%1];}"
      : "+d"(value)
      : "l"(from), "r"((int)condition));
  return value;
}

SUMAC_INLINE void sumac_store_if(bool condition, SumacStored *to, SumacStored value) {
  asm volatile("{.reg .pred p; setp.ne.b32 p, %2, 0; @p st.global.f64 [%0], %1;}" ::"l"(to), "d"(value),
               "r"((int)condition));
}

SUMAC_INLINE int sumac_load_once(const int *from) { return __ldg(from); }
SUMAC_INLINE void sumac_prefetch(const void *address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

/* Copies to shared memory that nothing waits for until they are ended. */
#if __CUDA_ARCH__ >= 800
SUMAC_INLINE void sumac_begin_copy(const SumacStored *from, SumacStored *to) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 8;" ::"r"((unsigned)__cvta_generic_to_shared(to)), "l"(from));
}
SUMAC_INLINE void sumac_end_copies(void) { asm volatile("cp.async.wait_all;" ::: "memory"); }
#else
SUMAC_INLINE void sumac_begin_copy(const SumacStored *from, SumacStored *to) { *to = *from; }
SUMAC_INLINE void sumac_end_copies(void) {}
#endif

/* A warp adds the product of 8 x 4 and 4 x 8 numbers. Thread 4 g + m has entry (g, m) of the first, (m, g) of the
 * second, and the sums (g, 2m) and (g, 2m + 1). */
#if __CUDA_ARCH__ >= 800
SUMAC_INLINE void sumac_multiply_tile(double left, double right, double sums[2]) {
  asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
               : "+d"(sums[0]), "+d"(sums[1])
               : "d"(left), "d"(right));
}
#endif

SUMAC_INLINE SumacReal sumac_guess_reciprocal(double value) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
  return guess;
}

#endif
