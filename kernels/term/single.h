/* A point of a product in single precision. The QFunction and its stored inputs stay in double precision, so the user's
 * text and the range of the user's numbers are what they are in any other kernel. */
#ifndef SUMAC_KERNELS_TERM_SINGLE_H
#define SUMAC_KERNELS_TERM_SINGLE_H

#if SUMAC_GPU
#define SUMAC_CONVERT(lanes, Type) (Type)(lanes)
#else
#define SUMAC_CONVERT __builtin_convertvector
#endif

/* All passive fields of such a term are stored. */
SUMAC_INLINE void sumac_apply_physics(const SumacPoint *point, const SumacLane *in, SumacLane *out) {
  SumacLane values[SUMAC_FIRST_PASSIVE];
  SumacStoredLane wide[SUMAC_NUM_VALUES];
  SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) values[k] = SUMAC_EMPTY_SUM;
#define SUMAC_READ(field) sumac_field_read(point, field, in, values);
  SUMAC_READ_FIELDS(SUMAC_READ)
  SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) wide[k] = SUMAC_CONVERT(values[k], SumacStoredLane);
#define SUMAC_READ_STORED(field) sumac_stored_read(point, field, wide);
  SUMAC_PASSIVE_FIELDS(SUMAC_READ_STORED)
  sumac_call(point, wide);
  SUMAC_UNROLLED (k, SUMAC_NUM_OUTPUTS)
    values[SUMAC_NUM_INPUTS + k] = SUMAC_CONVERT(wide[SUMAC_NUM_INPUTS + k], SumacLane);
  SUMAC_UNROLLED (j, SUMAC_WRITTEN_JETS) out[j] = SUMAC_EMPTY_SUM;
#define SUMAC_WRITE(field) sumac_field_write(point, field, values, out);
  SUMAC_WRITTEN_FIELDS(SUMAC_WRITE)
}

#endif
