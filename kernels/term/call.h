/* Calls the QFunction on the values of a point in all lanes. */
#ifndef SUMAC_KERNELS_TERM_CALL_H
#define SUMAC_KERNELS_TERM_CALL_H

#if SUMAC_VALUES_IN_MEMORY

/* A diagonal that is not rolled has to see the QFunction, to drop the outputs of the other components. */
#if SUMAC_IS_DIAGONAL && !SUMAC_ROLLS_DIAGONAL
#define SUMAC_CALL_LINKAGE SUMAC_INLINE
#else
#define SUMAC_CALL_LINKAGE static __attribute__((noinline, flatten, unused))
#endif

/* A compiler's time grows with the square of the values that it follows through a kernel, and more than the registers
 * hold end up in memory anyway. So they stay in one array, and this function is compiled apart from its callers. Its
 * copies are written out, which lets gcc dissolve `own` at once and not by searching for each store. */
SUMAC_CALL_LINKAGE void sumac_call_lanes(const SumacParameters *restrict parameters, SumacStoredLane *restrict values) {
  SUMAC_ROLLED (l, SUMAC_LANES) {
    SumacStored own[SUMAC_NUM_VALUES];
#define SUMAC_COPY_IN(k) own[k] = SUMAC_IS_RESULT(k) ? 0 : SUMAC_STORED_LANE(values[k], l);
#define SUMAC_COPY_OUT(k)                                                                                              \
  if (SUMAC_IS_RESULT(k)) SUMAC_STORED_LANE(values[k], l) = own[k];
    SUMAC_EACH_VALUE(SUMAC_COPY_IN)
    sumac_call_qfunction(parameters->words, own);
    SUMAC_EACH_VALUE(SUMAC_COPY_OUT)
  }
}

SUMAC_INLINE void sumac_call(const SumacPoint *point, SumacStoredLane *values) {
  sumac_call_lanes(point->batch->parameters, values);
}

#else

SUMAC_INLINE void sumac_call(const SumacPoint *point, SumacStoredLane *values) {
  SumacStoredLane in[SUMAC_NUM_VALUES], out[SUMAC_NUM_VALUES]; /* Only these copies are indexed by a variable. */
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) in[k] = values[k];
  SUMAC_EACH_LANE (l) {
    SumacStored own[SUMAC_NUM_VALUES];
    SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) own[k] = SUMAC_IS_RESULT(k) ? 0 : SUMAC_STORED_LANE(in[k], l);
    sumac_call_qfunction(point->batch->parameters->words, own);
    SUMAC_UNROLLED (k, SUMAC_NUM_VALUES)
      if (SUMAC_IS_RESULT(k)) SUMAC_STORED_LANE(out[k], l) = own[k];
  }
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES)
    if (SUMAC_IS_RESULT(k)) values[k] = out[k];
}

#endif

#endif
