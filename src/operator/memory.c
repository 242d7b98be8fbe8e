/* Adds up the device's memory that an operator holds. */
#include "operator/operator.h"
#include "points/points.h"
#include "restriction/plan.h"

/* Returns the object's bytes unless it has that mark already. */
static SumacSize mark_shared(SumacShared *shared, bool is_counted) {
  const SumacSize bytes = shared->is_counted == is_counted ? 0 : shared->bytes;
  shared->is_counted = is_counted;
  return bytes;
}

static SumacSize mark_all_shared(SumacOperator op, bool is_counted) {
  SumacSize bytes = 0;
  for (const SumacSum *sum = op->sums; sum < op->sums + 2; sum++)
    if (sum->plan) bytes += mark_shared(&sum->plan->shared, is_counted);
  for (const SumacPart *part = op->parts; part; part = part->next) {
    bytes += mark_shared(&part->factors->shared, is_counted);
    if (part->outside_factors) bytes += mark_shared(&part->outside_factors->shared, is_counted);
    if (part->items) bytes += mark_shared(&part->items->shared, is_counted);
    for (int s = 0; s < SUMAC_MAX_FIELDS; s++)
      if (part->offsets[s]) bytes += mark_shared(&part->offsets[s]->shared, is_counted);
  }
  return bytes;
}

SumacSize sumac_operator_count_bytes(SumacOperator op) {
  SumacSize bytes = mark_all_shared(op, true);
  mark_all_shared(op, false);
  bytes += op->workspace.bytes + op->sums[SUMAC_X].own_scratch.bytes + op->sums[SUMAC_Y].own_scratch.bytes;
  for (const SumacPart *part = op->parts; part; part = part->next) {
    SumacPoints points = part->term->points;
    bytes += part->regular.bytes + part->device_tables.bytes;
    if (points) bytes += part->spans.bytes + points->places.bytes + points->numbers.bytes;
  }
  return bytes;
}
