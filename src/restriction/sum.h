/* One user's deterministic sum, by a plan that it may share with others. See plan.h. */
#ifndef SUMAC_RESTRICTION_SUM_H
#define SUMAC_RESTRICTION_SUM_H

#include "kernels/arguments.h"
#include "runtime/device.h"

/* An array's entries from `owned` on are ghosts, which lie in an array of their own. */
typedef struct {
  SumacSize length, owned;
} SumacExtent;

static inline bool sumac_has_ghosts(SumacExtent extent) { return extent.owned < extent.length; }

typedef struct SumacSumPlan SumacSumPlan;

typedef struct {
  SumacSumPlan *plan;
  SumacBuffer own_scratch; /* Empty until the plan's is once in use by another sum. */
  SumacOpenSumView open;
} SumacSum;

/* A sum begins, kernels store values by the plan's maps, its ghosts are completed, and then it finishes. */
SumacStatus sumac_sum_begin(SumacDevice device, SumacSum *sum);
SumacReal *sumac_sum_scratch(const SumacSum *sum);
SumacStatus sumac_sum_ghosts(SumacDevice device, const SumacSum *sum, SumacMode mode, SumacReal *ghosts);
SumacStatus sumac_sum_finish(SumacDevice device, const SumacSum *sum, SumacMode mode, SumacReal *owned);

/* In the place of finishing, this fills in `open`, for the next kernel. */
SumacStatus sumac_sum_leave_open(SumacDevice device, SumacSum *sum, SumacMode mode);

/* What a kernel is given for a SumacOpenSum, which is NULL if the array is complete. */
static inline SumacOpenSumView sumac_sum_view(const SumacOpenSumView *open) {
  return open ? *open : (SumacOpenSumView){0};
}

void sumac_sum_free(SumacDevice device, SumacSum *sum);

#endif
