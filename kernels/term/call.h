/* Calls the QFunction, or its transpose, on the values of a point in all lanes. */
#ifndef SUMAC_KERNELS_TERM_CALL_H
#define SUMAC_KERNELS_TERM_CALL_H

#if SUMAC_VALUES_IN_MEMORY

/* A compiler's time grows with the square of the values that it follows through a kernel, and more than the registers
 * hold end up in memory anyway. So they stay in one array, and this function is compiled apart from its callers. Its
 * copies are written out, which lets gcc dissolve `own` at once and not by searching for each store. */
static __attribute__((noinline, flatten, unused)) void sumac_call_lanes(const SumacParameters *restrict parameters,
                                                                        SumacLane *restrict values) {
  SUMAC_ROLLED (l, SUMAC_LANES) {
    SumacReal own[SUMAC_NUM_VALUES];
#define SUMAC_COPY_IN(k) own[k] = SUMAC_IS_RESULT(k) ? 0 : SUMAC_LANE(values[k], l);
#define SUMAC_COPY_OUT(k)                                                                                              \
  if (SUMAC_IS_RESULT(k)) SUMAC_LANE(values[k], l) = own[k];
    SUMAC_EACH_VALUE(SUMAC_COPY_IN)
    sumac_call_qfunction(parameters, own);
    SUMAC_EACH_VALUE(SUMAC_COPY_OUT)
  }
}

SUMAC_INLINE void sumac_call(const SumacPoint *point, SumacLane *values) {
  sumac_call_lanes(point->batch->parameters, values);
}

/* Sets the inputs to Dᵀ times the outputs. Column k of D is the response to the k-th unit input. */
SUMAC_INLINE void sumac_call_transposed(const SumacPoint *point, SumacLane *values) {
  SumacLane *const outputs = values + SUMAC_NUM_INPUTS;
  if (SUMAC_IS_SYMMETRIC) {
    SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) values[k] = outputs[k];
    sumac_call(point, values);
    SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) values[k] = outputs[k];
    return;
  }
  SumacLane given[SUMAC_ROOM(SUMAC_NUM_OUTPUTS)], results[SUMAC_ROOM(SUMAC_NUM_INPUTS)];
  SUMAC_UNROLLED (j, SUMAC_NUM_OUTPUTS) given[j] = outputs[j];
  SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) values[k] = sumac_splat(0);
  SUMAC_ROLLED (k, SUMAC_NUM_INPUTS) {
    SumacLane sum = SUMAC_EMPTY_SUM;
    values[k] = sumac_splat(1);
    sumac_call(point, values);
    values[k] = sumac_splat(0);
    SUMAC_UNROLLED (j, SUMAC_NUM_OUTPUTS) sum += outputs[j] * given[j];
    results[k] = sum;
  }
  SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) values[k] = results[k];
}

#else

SUMAC_INLINE void sumac_call(const SumacPoint *point, SumacLane *values) {
  SumacLane in[SUMAC_NUM_VALUES], out[SUMAC_NUM_VALUES]; /* Only these copies are indexed by a variable. */
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) in[k] = values[k];
  SUMAC_EACH_LANE (l) {
    SumacReal own[SUMAC_NUM_VALUES];
    SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) own[k] = SUMAC_IS_RESULT(k) ? 0 : SUMAC_LANE(in[k], l);
    sumac_call_qfunction(point->batch->parameters, own);
    SUMAC_UNROLLED (k, SUMAC_NUM_VALUES)
      if (SUMAC_IS_RESULT(k)) SUMAC_LANE(out[k], l) = own[k];
  }
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES)
    if (SUMAC_IS_RESULT(k)) values[k] = out[k];
}

/* The same, unrolled. */
SUMAC_INLINE void sumac_call_transposed(const SumacPoint *point, SumacLane *values) {
  SumacLane probe[SUMAC_NUM_VALUES];
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) probe[k] = values[k];
  if (SUMAC_IS_SYMMETRIC) {
    SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) probe[k] = values[SUMAC_NUM_INPUTS + k];
    sumac_call(point, probe);
    SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) values[k] = probe[SUMAC_NUM_INPUTS + k];
    return;
  }
  SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) {
    SUMAC_UNROLLED (j, SUMAC_NUM_INPUTS) probe[j] = sumac_splat(j == k);
    sumac_call(point, probe);
    SUMAC_UNROLLED (j, SUMAC_NUM_OUTPUTS) values[k] += probe[SUMAC_NUM_INPUTS + j] * values[SUMAC_NUM_INPUTS + j];
  }
}

#endif

#endif
