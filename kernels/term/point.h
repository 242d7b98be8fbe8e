/* What happens at one point: D, its transpose, its part in a diagonal, or a check of its linearity. All come from calls
 * of the one QFunction. */
#ifndef SUMAC_KERNELS_TERM_POINT_H
#define SUMAC_KERNELS_TERM_POINT_H

#include "term/call.h"

SUMAC_INLINE void sumac_read_passive_field(const SumacPoint *point, SumacField field, const SumacLane *jets,
                                           SumacLane *values) {
  const int size = field.kind == SUMAC_FIELD_STORED ? 0 : field.size;
  SUMAC_UNROLLED (k, size) values[field.first_value + k] = SUMAC_EMPTY_SUM;
  sumac_field_read(point, field, jets, values);
}

SUMAC_INLINE void sumac_read_passive_fields(const SumacPoint *point, const SumacLane *jets, SumacLane *values) {
#define SUMAC_READ_PASSIVE(field) sumac_read_passive_field(point, field, jets, values);
  SUMAC_PASSIVE_FIELDS(SUMAC_READ_PASSIVE)
}

/* Applies D or its transpose to the active jets of `in`. The passive ones of `values` are set, and stay so. */
SUMAC_INLINE void sumac_apply_to_jets(const SumacPoint *point, const SumacLane *in, SumacLane *values, SumacLane *out) {
  SUMAC_UNROLLED (k, SUMAC_FIRST_PASSIVE) values[k] = SUMAC_EMPTY_SUM;
#define SUMAC_READ(field) sumac_field_read(point, field, in, values);
  SUMAC_READ_FIELDS(SUMAC_READ)
  if (SUMAC_KIND == SUMAC_KERNEL_TRANSPOSE)
    sumac_call_transposed(point, values);
  else
    sumac_call(point, values);
  SUMAC_UNROLLED (j, SUMAC_WRITTEN_JETS) out[j] = SUMAC_EMPTY_SUM;
#define SUMAC_WRITE(field) sumac_field_write(point, field, values, out);
  SUMAC_WRITTEN_FIELDS(SUMAC_WRITE)
}

#if SUMAC_IS_CHECK
#include "term/check.h"
#elif SUMAC_IS_DIAGONAL
#include "term/diagonal.h"
#endif

SUMAC_INLINE void sumac_apply_physics(const SumacPoint *point, const SumacLane *in, SumacLane *out) {
#if SUMAC_IS_DIAGONAL
  SUMAC_UNROLLED (j, SUMAC_WRITTEN_JETS) out[j] = sumac_splat(0);
  sumac_point_diagonal(point, in, out);
#else
  SumacLane values[SUMAC_NUM_VALUES];
  sumac_read_passive_fields(point, in, values);
#if SUMAC_IS_CHECK
  sumac_point_check(point, values);
#else
  sumac_apply_to_jets(point, in, values, out);
#endif
#endif
}

#endif
