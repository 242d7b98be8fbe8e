/* The deterministic transpose of all of an operator's restrictions, on a GPU.
 *
 * An owned entry that one cell alone contributes to is stored straight into the output. Every other contribution has a
 * place of its own in a scratch array, and a second kernel sums those of each entry in a fixed order. Nothing is
 * atomic, and nothing is zeroed first. An entry with very many contributions, as in a cell that is crowded with points,
 * has them folded to a few first, by the same kernel within the scratch array. */
#ifndef SUMAC_OPERATOR_ROUTES_H
#define SUMAC_OPERATOR_ROUTES_H

#include "operator/part.h"

/* The arguments of sumac_sum. Entries with no contribution come last, since adding can skip them. */
typedef struct {
  SumacBuffer groups, targets;
  SumacSize count, touched;
} SumacPass;

enum { SUMAC_MOST_FOLDS = 6 }; /* Enough for 2³¹ contributions. */

typedef struct {
  SumacPass folds[SUMAC_MOST_FOLDS], last;
} SumacSum;

typedef struct {
  bool ready;
  SumacSum owned, ghosts;
} SumacSums;

/* Makes the routes of each part's spaces of `role`, and grows `scratch` to hold what they send there. */
SumacStatus sumac_routes_create(SumacDevice device, SumacPart *parts, SumacRole role, SumacExtent extent,
                                SumacSums *sums, SumacBuffer *scratch);
void sumac_sums_free(SumacDevice device, SumacSums *sums);
SumacSize sumac_sum_bytes(const SumacSum *sum);

SumacStatus sumac_sum_run(SumacDevice device, const SumacSum *sum, SumacMode mode, const SumacBuffer *scratch,
                          SumacReal *out);

#endif
