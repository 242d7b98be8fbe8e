/* The part of platform.h that is for AMD's GPUs. */
#ifndef SUMAC_KERNELS_AMD_H
#define SUMAC_KERNELS_AMD_H

/* atomicAdd() is the hardware's add wherever there is one. Swapping works on all memory. */
SUMAC_INLINE void sumac_atomic_add(SumacStored *sum, SumacStored value) {
  if (SUMAC_ADDS_ANYWHERE) return (void)atomicAdd(sum, value);
  unsigned long long *const bits = (unsigned long long *)sum, seen = *bits, expected;
  do {
    expected = seen;
    seen = atomicCAS(bits, expected, __double_as_longlong(__longlong_as_double(expected) + value));
  } while (seen != expected);
}

SUMAC_INLINE SumacReal sumac_shuffle_down(SumacReal value, int distance) { return __shfl_down(value, distance); }

SUMAC_INLINE double sumac_shuffle_across(double value, int bit) { return __shfl_xor(value, bit); }

SUMAC_INLINE int sumac_load_once(const int *from) { return *from; }
SUMAC_INLINE void sumac_prefetch(const void *address) {} /* There is no such instruction. */

SUMAC_INLINE void sumac_begin_copy(const SumacStored *from, SumacStored *to) { *to = *from; }
SUMAC_INLINE void sumac_end_copies(void) {}

SUMAC_INLINE SumacReal sumac_guess_reciprocal(SumacReal value) { return __builtin_amdgcn_rcp(value); }

#endif
