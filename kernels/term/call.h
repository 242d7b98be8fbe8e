/* Calls the QFunction, or its transpose, on the values of a point in all lanes. */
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
SUMAC_CALL_LINKAGE void sumac_call_lanes(const SumacParameters *restrict parameters, SumacLane *restrict values) {
  SUMAC_ROLLED (l, SUMAC_LANES) {
    SumacReal own[SUMAC_NUM_VALUES];
#define SUMAC_COPY_IN(k) own[k] = SUMAC_IS_RESULT(k) ? 0 : SUMAC_LANE(values[k], l);
#define SUMAC_COPY_OUT(k)                                                                                              \
  if (SUMAC_IS_RESULT(k)) SUMAC_LANE(values[k], l) = own[k];
    SUMAC_EACH_VALUE(SUMAC_COPY_IN)
    sumac_call_qfunction(parameters->words, own);
    SUMAC_EACH_VALUE(SUMAC_COPY_OUT)
  }
}

SUMAC_INLINE void sumac_call(const SumacPoint *point, SumacLane *values) {
  sumac_call_lanes(point->batch->parameters, values);
}

#else

SUMAC_INLINE void sumac_call(const SumacPoint *point, SumacLane *values) {
  SumacLane in[SUMAC_NUM_VALUES], out[SUMAC_NUM_VALUES]; /* Only these copies are indexed by a variable. */
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) in[k] = values[k];
  SUMAC_EACH_LANE (l) {
    SumacReal own[SUMAC_NUM_VALUES];
    SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) own[k] = SUMAC_IS_RESULT(k) ? 0 : SUMAC_LANE(in[k], l);
    sumac_call_qfunction(point->batch->parameters->words, own);
    SUMAC_UNROLLED (k, SUMAC_NUM_VALUES)
      if (SUMAC_IS_RESULT(k)) SUMAC_LANE(out[k], l) = own[k];
  }
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES)
    if (SUMAC_IS_RESULT(k)) values[k] = out[k];
}

#endif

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

#endif
