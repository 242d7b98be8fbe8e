/* What happens at one point: D, its transpose, its part in a diagonal, or a check of its linearity. All come from calls
 * of the one QFunction. */
#ifndef SUMAC_KERNELS_TERM_POINT_H
#define SUMAC_KERNELS_TERM_POINT_H

/* A transpose calls the QFunction once for each input. Only a few such calls are worth a copy each. */
#if SUMAC_VALUES_IN_MEMORY || SUMAC_NUM_INPUTS > 12
#define SUMAC_EACH_COLUMN SUMAC_ROLLED
#else
#define SUMAC_EACH_COLUMN SUMAC_UNROLLED
#endif

/* Sets the inputs to Dᵀ times the outputs. Column k of D is the response to the k-th unit input. */
SUMAC_INLINE void sumac_call_transposed(const SumacPoint *point, SumacLane *values) {
  if (SUMAC_IS_SYMMETRIC) {
    SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) values[k] = values[SUMAC_NUM_INPUTS + k];
    sumac_call(point, values);
    SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) values[k] = values[SUMAC_NUM_INPUTS + k];
    return;
  }
  SumacLane given[SUMAC_ROOM(SUMAC_NUM_OUTPUTS)], results[SUMAC_ROOM(SUMAC_NUM_INPUTS)];
  SUMAC_UNROLLED (j, SUMAC_NUM_OUTPUTS) given[j] = values[SUMAC_NUM_INPUTS + j];
  SUMAC_EACH_COLUMN (k, SUMAC_NUM_INPUTS) {
    SumacLane sum = SUMAC_EMPTY_SUM;
    SUMAC_UNROLLED (j, SUMAC_NUM_INPUTS) values[j] = sumac_splat(j == k);
    sumac_call(point, values);
    SUMAC_UNROLLED (j, SUMAC_NUM_OUTPUTS) sum += values[SUMAC_NUM_INPUTS + j] * given[j];
    results[k] = sum;
  }
  SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) values[k] = results[k];
}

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
