/* Gives an operator's parts the scatter maps of one deterministic sum. */
#include "operator/operator.h"
#include "restriction/plan.h"

/* Counts the spaces of `role` in all parts, and lists them unless `writers` is NULL. */
static int list_writers(const SumacPart *parts, SumacRole role, SumacWriter *writers) {
  int count = 0;
  for (const SumacPart *part = parts; part; part = part->next) {
    for (int s = 0; s < part->description.term->call.num_arguments; s++) {
      if (!sumac_is_space(part->description.term, s, role)) continue;
      if (writers) writers[count] = (SumacWriter){part->offsets[s], part->patches[role]};
      count++;
    }
  }
  return count;
}

/* Terms with the same offsets still get places of their own, since adding to another's is slower than storing. */
SumacStatus sumac_operator_plan_sum(SumacOperator op, SumacRole written) {
  SumacSum *sum = &op->sums[written];
  if (sum->plan) return SUMAC_SUCCESS;
  SUMAC_SCOPED SumacWriter *writers = NULL;
  SUMAC_NEW(op->device, list_writers(op->parts, written, NULL), writers);
  const int count = list_writers(op->parts, written, writers);
  SUMAC_TRY(sumac_plan_get(op->device, count, writers, op->extents[written], &sum->plan));
  const SumacScatterMap *map = sum->plan->maps;
  for (SumacPart *part = op->parts; part; part = part->next)
    for (int s = 0; s < part->description.term->call.num_arguments; s++)
      if (sumac_is_space(part->description.term, s, written)) part->scatter_maps[s] = &(map++)->slot;
  return SUMAC_SUCCESS;
}
