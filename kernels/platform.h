/* What differs between the compilers. Every other kernel file is in the C that all of them accept.
 *
 * A SumacLane holds one SumacReal for each of SUMAC_LANES cells: it is a SIMD vector on the CPU and a plain number on a
 * GPU. A SumacStoredLane is the same for SumacStored. A SumacGeometryLane is what a kernel finds the geometry in. */
#ifndef SUMAC_KERNELS_PLATFORM_H
#define SUMAC_KERNELS_PLATFORM_H

#include "interface.h"

#define SUMAC_JIT 1
#define SUMAC_PRAGMA(text) _Pragma(#text)

#if SUMAC_GPU

#ifdef __HIP__
#include "hip.h"
#else
#define SUMAC_UNROLL SUMAC_PRAGMA(unroll)
#endif

#include "standard.h"

#define SUMAC_INLINE static __device__ __forceinline__
#define SUMAC_MEMBER __device__
#define SUMAC_CONSTANT static __device__ const
#define SUMAC_TABLE __constant__ /* For numbers that are looked up by a variable. */
#define SUMAC_UNROLLED(i, n) SUMAC_UNROLL for (int i = 0; i < (n); i++)
#define SUMAC_ROLLED(i, n) SUMAC_PRAGMA(unroll 1) for (int i = 0; i < (n); i++)

typedef SumacReal SumacLane;
typedef SumacStored SumacStoredLane;
typedef SumacLane SumacGeometryLane; /* A kernel in single precision has a copy in shared memory. */
#define SUMAC_LANE(lanes, l) (lanes)
#define SUMAC_STORED_LANE SUMAC_LANE

/* A kernel over independent items, with one struct as its argument. */
#define SUMAC_KERNEL(name, Arguments, arguments)                                                                       \
  extern "C" __global__ void name(const __grid_constant__ Arguments arguments)
#define SUMAC_EACH_ITEM(i, n)                                                                                          \
  SUMAC_PRAGMA(unroll 1)                                                                                               \
  for (long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x; i < (n); i += gridDim.x * (long long)blockDim.x)

SUMAC_INLINE SumacLane sumac_splat(SumacReal value) { return value; }
SUMAC_INLINE SumacLane sumac_load_lanes(const SumacGeometryLane *from) { return *from; }

#if SUMAC_AMD
#include "amd.h"
#else
#include "nvidia.h"
#endif

/* The sum reaches the warp's first thread. */
SUMAC_INLINE SumacReal sumac_sum_over_warp(SumacReal value) {
#pragma unroll
  for (int distance = SUMAC_WARP / 2; distance > 0; distance /= 2) value += sumac_shuffle_down(value, distance);
  return value;
}

/* For normal numbers only, which spares the branch and the call that a division brings. The hardware's guess has 20
 * bits or more, and one step of third order triples them. */
SUMAC_INLINE SumacLane sumac_reciprocal(SumacLane value) {
  if (SUMAC_IN_SINGLE) return __fdividef(1, value);
  const SumacReal guess = sumac_guess_reciprocal(value), error = fma(-value, guess, (SumacReal)1);
  return fma(fma(error, error, error), guess, guess);
}

#else

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* A kernel is compiled as C++ if its QFunction is no C. */
#ifdef __cplusplus
#define restrict __restrict__
#define SUMAC_EXPORT extern "C"
#else
#define SUMAC_EXPORT
#endif

#define SUMAC_MEMBER
#define SUMAC_CONSTANT static const
#define SUMAC_TABLE static const
/* Every kernel has the attribute `flatten`, which in gcc inlines at all depths. With always_inline, gcc would first
 * optimize each function anew inside each of its callers, which takes a quarter of its time. */
#ifdef __clang__
#define SUMAC_INLINE static inline __attribute__((always_inline))
#define SUMAC_UNROLLED(i, n) SUMAC_PRAGMA(unroll) for (int i = 0; i < (n); i++)
#else
#define SUMAC_INLINE static inline
#define SUMAC_UNROLLED(i, n) SUMAC_PRAGMA(GCC unroll 64) for (int i = 0; i < (n); i++)
#endif
#define SUMAC_ROLLED(i, n) SUMAC_PRAGMA(GCC unroll 1) for (int i = 0; i < (n); i++)

typedef SumacReal SumacLane __attribute__((vector_size(SUMAC_LANES * sizeof(SumacReal))));
typedef SumacStored SumacStoredLane __attribute__((vector_size(SUMAC_LANES * sizeof(SumacStored))));
typedef SumacStoredLane SumacGeometryLane;
#define SUMAC_LANE(lanes, l) (((SumacReal *)&(lanes))[l])
#define SUMAC_STORED_LANE(lanes, l) (((SumacStored *)&(lanes))[l])

#define SUMAC_KERNEL(name, Arguments, arguments)                                                                       \
  SUMAC_INLINE void name##_body(const Arguments arguments);                                                            \
  __attribute__((flatten)) void name(void *const *pointers) { name##_body(*(const Arguments *)pointers[0]); }          \
  SUMAC_INLINE void name##_body(const Arguments arguments)
#define SUMAC_EACH_ITEM(i, n) for (long long i = 0; i < (n); i++)

SUMAC_INLINE SumacLane sumac_splat(SumacReal value) { return value - (SumacLane){0}; }
SUMAC_INLINE SumacLane sumac_load_lanes(const SumacGeometryLane *from) {
  return __builtin_convertvector(*from, SumacLane);
}
SUMAC_INLINE void sumac_atomic_add(SumacStored *sum, SumacReal value) { *sum += value; }
SUMAC_INLINE SumacLane sumac_reciprocal(SumacLane value) { return 1 / value; }

#endif

#if !SUMAC_GPU || SUMAC_AMD
SUMAC_INLINE SumacStored sumac_load_if(bool condition, const SumacStored *from) { return condition ? *from : 0; }
SUMAC_INLINE void sumac_store_if(bool condition, SumacStored *to, SumacStored value) {
  if (condition) *to = value;
}
#endif

/* `directly` is what sumac_device_adds_directly() said of the array. sumac_atomic_add() is right for any. */
SUMAC_INLINE void sumac_atomic_add_directly(bool directly, SumacStored *sum, SumacStored value) {
#if !SUMAC_ADDS_ANYWHERE
  if (directly) return (void)atomicAdd(sum, value);
#endif
  sumac_atomic_add(sum, value);
}

/* A matrix of `count` numbers in a SUMAC_CONSTANT array, for one contraction. */
#if !SUMAC_GPU || !defined(__HIP__)
typedef const SumacReal *SumacNumbers;
SUMAC_INLINE SumacNumbers sumac_matrix_numbers(const SumacReal *numbers, int count) { return numbers; }
#endif

typedef int32_t SumacIndex;
typedef int64_t SumacSize;

/* Around a scalar QFunction, gcc vectorizes a loop over the lanes, and clang does better with copies of its body. */
#ifdef __clang__
#define SUMAC_EACH_LANE(l) SUMAC_UNROLLED (l, SUMAC_LANES)
#else
#define SUMAC_EACH_LANE(l) SUMAC_ROLLED (l, SUMAC_LANES)
#endif

/* Define lanewise_<name>, which is that function of math.h. With `simd`, gcc makes a form of it that takes a vector and
 * calls the function for each lane, and can then vectorize the loop around it. */
#if SUMAC_GPU || defined(__clang__)
#define SUMAC_LANEWISE SUMAC_INLINE
#else
#define SUMAC_LANEWISE static __attribute__((simd("notinbranch"), const, noinline))
#endif
#define SUMAC_LANEWISE_1(type, name)                                                                                   \
  SUMAC_LANEWISE type lanewise_##name(type a) { return name(a); }
#define SUMAC_LANEWISE_2(type, name)                                                                                   \
  SUMAC_LANEWISE type lanewise_##name(type a, type b) { return name(a, b); }

/* Sums start from -0, since a compiler may drop "-0 + x" but not "0 + x". */
#define SUMAC_EMPTY_SUM sumac_splat(-0.0)

/* The length of an array that may have nothing to hold. */
#define SUMAC_ROOM(n) ((n) > 0 ? (n) : 1)

#endif
