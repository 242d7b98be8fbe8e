/* One entry of a step of a smoother. What it reads is loaded apart, so that this need not wait for the defect. */
#ifndef SUMAC_KERNELS_ALGEBRA_RELAX_H
#define SUMAC_KERNELS_ALGEBRA_RELAX_H

#include "sums.h"

#include "algebra/arguments.h"

typedef struct {
  double d, x, inverse;
} SumacRelaxed;

SUMAC_INLINE SumacRelaxed sumac_load_relaxed(const SumacRelaxArguments *r, bool starts, long long i) {
  const SumacRelaxed entry = {starts ? 0 : r->d[i], starts ? 0 : r->x[i], r->inverse[i]};
  return entry;
}

SUMAC_INLINE void sumac_relax_entry(const SumacRelaxArguments *r, SumacRelaxed entry, long long i, double defect) {
  const double next_d = r->keep * entry.d - r->take * entry.inverse * defect;
  r->next_d[i] = next_d;
  r->x[i] = entry.x + (r->adds_d ? entry.d + next_d : next_d);
}

#endif
