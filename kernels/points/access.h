/* Where the points of an item are. A lane whose item has ended repeats its last point, so that it computes on sound
 * numbers and never reads padding. */
#ifndef SUMAC_KERNELS_POINTS_ACCESS_H
#define SUMAC_KERNELS_POINTS_ACCESS_H

SUMAC_INLINE SumacSpan sumac_span(const SumacBatch *batch, int lane) {
  return batch->launch->spans[batch->index * SUMAC_LANES + lane];
}

SUMAC_INLINE bool sumac_has_point(const SumacBatch *batch, int point, int lane) {
  return SUMAC_GPU || (point < sumac_span(batch, lane).count && lane < sumac_lanes_in_use(batch));
}

SUMAC_INLINE int sumac_point_slot(const SumacBatch *batch, int point, int lane) {
  const SumacSpan span = sumac_span(batch, lane);
  return span.first + (SUMAC_GPU || point < span.count ? point : span.count - 1);
}

/* The entry of a stored field for one lane. */
SUMAC_INLINE SumacStored *sumac_stored(const SumacBatch *batch, SumacJets field, int component, int point, int lane) {
  const SumacSlot *array = &batch->slots->at[field.slot];
  const int slot = sumac_point_slot(batch, point, lane), *numbers = batch->launch->numbers;
  return array->array + (numbers ? numbers[slot] : slot) * array->node_stride + component * array->component_stride;
}

#endif
