/* The vector work of multigrid and of conjugate gradients. */
#ifndef SUMAC_KERNELS_ALGEBRA_VECTORS_H
#define SUMAC_KERNELS_ALGEBRA_VECTORS_H

#include "algebra/relax.h"

/* An output may be an input too, but no item reads another's entry. */
#if SUMAC_GPU
#define SUMAC_EACH_ENTRY SUMAC_EACH_ITEM
#elif defined(__clang__)
#define SUMAC_EACH_ENTRY(i, n) SUMAC_PRAGMA(clang loop vectorize(assume_safety)) SUMAC_EACH_ITEM (i, n)
#else
#define SUMAC_EACH_ENTRY(i, n) SUMAC_PRAGMA(GCC ivdep) SUMAC_EACH_ITEM (i, n)
#endif

SUMAC_KERNEL(sumac_combine, SumacCombineArguments, c) {
  SUMAC_EACH_ENTRY (i, c.count) {
    const double v = c.v ? c.v[i] : 1, kept = c.keep != 0 ? c.keep * c.out[i] : 0;
    c.out[i] = c.take * sumac_close_sum(&c.open, c.u, i) * v + kept;
  }
}

SUMAC_KERNEL(sumac_root_of_ratio, SumacCombineArguments, c) {
  SUMAC_EACH_ITEM (i, c.count) c.out[i] = c.v[i] != 0 ? sqrt(fabs(c.u[i] / c.v[i])) : 0;
}

SUMAC_KERNEL(sumac_sign, SumacCombineArguments, c) {
  SUMAC_EACH_ITEM (i, c.count) c.out[i] = (c.u[i] > 0) - (c.u[i] < 0);
}

#if SUMAC_GPU

SUMAC_KERNEL(sumac_dot, SumacDotArguments, d) {
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, warps = gridDim.x * blockDim.x / SUMAC_WARP;
  double sums[SUMAC_NUM_DOTS] = {0};
  SUMAC_EACH_ITEM (i, d.count) {
    const double u = d.u[i], v = sumac_close_sum(&d.open, d.v, i);
    sums[0] += u * v, sums[1] += u * u, sums[2] += v * v;
  }
  SUMAC_UNROLLED (k, SUMAC_NUM_DOTS) {
    const double sum = sumac_sum_over_warp(sums[k]);
    if (thread % SUMAC_WARP == 0) d.sums[k * warps + thread / SUMAC_WARP] = sum;
  }
}

/* One warp for each product adds up its `count` parts, which are in u. */
SUMAC_KERNEL(sumac_finish_dot, SumacDotArguments, d) {
  const unsigned product = threadIdx.x / SUMAC_WARP, lane = threadIdx.x % SUMAC_WARP;
  double sum = 0;
  const int count = product < SUMAC_NUM_DOTS ? (int)d.count : 0;
  SUMAC_PRAGMA(unroll 16)
  for (int i = lane; i < count; i += SUMAC_WARP) sum += d.u[product * d.count + i];
  sum = sumac_sum_over_warp(sum);
  if (product < SUMAC_NUM_DOTS && lane == 0) d.sums[product] = sum;
}

#else

SUMAC_KERNEL(sumac_dot, SumacDotArguments, d) {
  SumacLane sums[SUMAC_NUM_DOTS] = {{0}};
  for (long long i = 0; i < d.count; i += SUMAC_LANES) {
    SumacLane u = {0}, v = {0};
    if (i + SUMAC_LANES <= d.count) {
      __builtin_memcpy(&u, d.u + i, sizeof u);
      __builtin_memcpy(&v, d.v + i, sizeof v);
    } else {
      SUMAC_UNROLLED (l, SUMAC_LANES)
        if (i + l < d.count) u[l] = d.u[i + l], v[l] = d.v[i + l];
    }
    sums[0] += u * v, sums[1] += u * u, sums[2] += v * v;
  }
  SUMAC_UNROLLED (k, SUMAC_NUM_DOTS) {
    d.sums[k] = 0;
    SUMAC_UNROLLED (l, SUMAC_LANES) d.sums[k] += sums[k][l];
  }
}

#endif

/* Between -1 and 1. */
SUMAC_INLINE double sumac_noise(unsigned long long bits) {
  SUMAC_UNROLLED (round, 3) {
    bits = (bits + 1) * 0x9e3779b97f4a7c15ULL;
    bits ^= bits >> 29;
  }
  return (double)(bits >> 11) / 4503599627370496.0 - 1;
}

SUMAC_KERNEL(sumac_invert, SumacInvertArguments, v) {
  SUMAC_EACH_ITEM (i, v.count) {
    const double entry = v.diagonal[i];
    v.noise[i] = sumac_noise(v.first + i) * sqrt(fabs(entry));
    v.diagonal[i] = 1 / (entry != 0 ? entry : 1);
  }
}

SUMAC_INLINE void sumac_relax_by_defect(const SumacRelaxArguments *r, bool starts, long long i) {
  const SumacRelaxed entry = sumac_load_relaxed(r, starts, i);
  sumac_relax_entry(r, entry, i, sumac_close_sum(&r->open, r->defect, i));
}

SUMAC_KERNEL(sumac_relax, SumacRelaxArguments, r) {
  if (r.b) {
    SUMAC_EACH_ENTRY (i, r.count) sumac_relax_entry(&r, sumac_load_relaxed(&r, true, i), i, r.defect[i] = -r.b[i]);
  } else if (r.starts) {
    SUMAC_EACH_ENTRY (i, r.count) sumac_relax_by_defect(&r, true, i);
  } else {
    SUMAC_EACH_ENTRY (i, r.count) sumac_relax_by_defect(&r, false, i);
  }
}

#endif
