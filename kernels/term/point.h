/* What happens at one point: D, its transpose, its part in a diagonal, or a check of its linearity.
 * All come from calls of the one QFunction, whose values are its active inputs, then its outputs, then the rest. */
#ifndef SUMAC_KERNELS_TERM_POINT_H
#define SUMAC_KERNELS_TERM_POINT_H

#include "term/check.h"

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

/* Sets the inputs to Dᵀ times the outputs. Column k of D is the response to the k-th unit input. */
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

SUMAC_INLINE void sumac_read_fields(const SumacPoint *point, const SumacLane *jets, SumacLane *values) {
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) values[k] = SUMAC_EMPTY_SUM;
#define SUMAC_READ(field) sumac_field_read(point, field, jets, values);
  SUMAC_READ_FIELDS(SUMAC_READ)
}

SUMAC_INLINE void sumac_point_apply(const SumacPoint *point, const SumacLane *in, SumacLane *out) {
  SumacLane values[SUMAC_NUM_VALUES];
  sumac_read_fields(point, in, values);
  if (SUMAC_KIND == SUMAC_KERNEL_TRANSPOSE)
    sumac_call_transposed(point, values);
  else
    sumac_call(point, values);
  SUMAC_UNROLLED (j, SUMAC_WRITTEN_JETS) out[j] = SUMAC_EMPTY_SUM;
#define SUMAC_WRITE(field) sumac_field_write(point, field, values, out);
  SUMAC_WRITTEN_FIELDS(SUMAC_WRITE)
}

/* The response to the trial jet of this pass, in one component. */
SUMAC_INLINE void sumac_point_respond(const SumacPoint *point, SumacJets trial, int component, const SumacLane *in,
                                      SumacLane *response) {
  const int pass = point->batch->launch->pass;
  SumacLane unit[SUMAC_ROOM(SUMAC_ALL_READ_JETS)];
  SUMAC_UNROLLED (j, SUMAC_ALL_READ_JETS) unit[j] = j < SUMAC_READ_JETS ? in[j] : sumac_splat(0);
  SUMAC_UNROLLED (c, trial.components) {
    if (trial.values) unit[sumac_value_jet(trial, c)] = sumac_splat(c == component && pass < 0);
    if (trial.derivatives)
      SUMAC_UNROLLED (d, SUMAC_CELL_DIM)
        unit[sumac_derivative_jet(trial, c, d)] = sumac_splat(c == component && pass == d);
  }
  sumac_point_apply(point, unit, response);
}

/* A pass of the diagonal takes, for each component, the response of its own test jets to one trial jet. The matrices
 * then hold products of test and trial functions, so the usual contractions finish the sum. Vector-valued functions
 * take a round for each component of the trial function. */
SUMAC_INLINE void sumac_point_diagonal(const SumacPoint *point, SumacJets test, SumacJets trial, const SumacLane *in,
                                       SumacLane *out) {
  const int round = point->batch->column, wanted = point->batch->launch->component;
  const int component = test.width > 1 ? round : wanted;
  SumacLane response[SUMAC_ROOM(SUMAC_WRITTEN_JETS)];
  if (wanted >= test.components / test.width || round >= test.width) return;
  if (test.components > 1 && component >= 0) {
    sumac_point_respond(point, trial, component, in, response);
    SUMAC_UNROLLED (j, test.components * sumac_jets_of_component(test))
      out[test.first_jet + j] = response[test.first_jet + j];
    return;
  }
  SUMAC_UNROLLED (c, test.components) {
    sumac_point_respond(point, trial, c, in, response);
    SUMAC_UNROLLED (j, sumac_jets_of_component(test))
      out[sumac_value_jet(test, c) + j] = response[sumac_value_jet(test, c) + j];
  }
}

SUMAC_INLINE void sumac_apply_physics(const SumacPoint *point, const SumacLane *in, SumacLane *out) {
  if (SUMAC_KIND == SUMAC_KERNEL_CHECK) {
    SumacLane values[SUMAC_NUM_VALUES];
    sumac_read_fields(point, in, values);
    sumac_point_check(point, values);
  } else if (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL) {
    SUMAC_UNROLLED (j, SUMAC_WRITTEN_JETS) out[j] = sumac_splat(0);
#define SUMAC_PAIR(test, trial) sumac_point_diagonal(point, test.jets, trial.jets, in, out);
    SUMAC_DIAGONAL_PAIRS(SUMAC_PAIR)
  } else {
    sumac_point_apply(point, in, out);
  }
}

#endif
