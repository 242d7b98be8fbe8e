/* The last step of a deterministic sum, for sumac_sum and for the kernels that take its place. */
#ifndef SUMAC_KERNELS_SUMS_H
#define SUMAC_KERNELS_SUMS_H

#include "arguments.h"
#include "platform.h"

/* Adds those of the i-th target of a pass. */
SUMAC_INLINE double sumac_add_contributions(SumacSumGroup group, const double *contributions, long long i, double sum) {
  const double *first = contributions + group.first + i % SUMAC_SUM_GROUP;
  for (int k = 0; k < group.contributions; k += 4) {
    double next[4]; /* Loaded together, so that their latencies overlap. */
    SUMAC_UNROLLED (j, 4) next[j] = k + j < group.contributions ? first[(k + j) * group.stride] : 0;
    SUMAC_UNROLLED (j, 4) sum += next[j];
  }
  return sum;
}

/* Completes an entry of an array, and returns it. Only a GPU has open sums. */
SUMAC_INLINE double sumac_close_sum(const SumacOpenSumView *open, const double *array, long long i) {
  const double value = array[i];
  const int target = SUMAC_GPU && open->targets ? open->targets[i] - 1 : -1;
  if (target < 0) return value;
  return ((double *)array)[i] = sumac_add_contributions(open->groups[target / SUMAC_SUM_GROUP], open->contributions,
                                                        target, open->add ? value : 0);
}

#endif
