/* The part of platform.h that is for NVIDIA's GPUs. */
#ifndef SUMAC_KERNELS_NVIDIA_H
#define SUMAC_KERNELS_NVIDIA_H

SUMAC_INLINE void sumac_atomic_add(SumacStored *sum, SumacStored value) { atomicAdd(sum, value); }

SUMAC_INLINE SumacReal sumac_shuffle_down(SumacReal value, int distance) {
  return __shfl_down_sync(~0U, value, distance);
}

/* These two are single instructions, around which the compiler cannot make a branch. */
SUMAC_INLINE SumacReal sumac_load_if(bool condition, const SumacStored *from) {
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

SUMAC_INLINE SumacReal sumac_guess_reciprocal(double value) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(value));
  return guess;
}

#endif
