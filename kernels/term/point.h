/* What happens at one point: D, its transpose, its part in a diagonal, or a check of its linearity.
 * All come from calls of the one QFunction, whose values are its active inputs, then its outputs, then the rest. */
#ifndef SUMAC_KERNELS_TERM_POINT_H
#define SUMAC_KERNELS_TERM_POINT_H

enum { SUMAC_FIRST_PASSIVE = SUMAC_NUM_INPUTS + SUMAC_NUM_OUTPUTS };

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

/* Two inputs of mixed signs and no pattern, and a combination of them that is far larger than either. */
#define SUMAC_CHECK_A 173.1
#define SUMAC_CHECK_B (-0.37)
SUMAC_INLINE SumacReal sumac_check_input(int which, int point, int k) {
  const unsigned seed = (unsigned)(point * 1009 + k) * 2654435761u;
  const SumacReal a = (seed * seed >> 8) * 0x1p-23 - 0.99, b = (seed * (seed + 40503u) >> 8) * 0x1p-23 - 1.01;
  return which == 0 ? a : which == 1 ? b : SUMAC_CHECK_A * a + SUMAC_CHECK_B * b;
}

SUMAC_INLINE void sumac_point_check(const SumacPoint *point, const SumacLane *in) {
  SumacReal *found = point->batch->launch->out;
  SumacLane values[3][SUMAC_NUM_VALUES];
  SUMAC_ROLLED (which, 3) {
    sumac_read_fields(point, in, values[which]);
    SUMAC_ROLLED (k, SUMAC_NUM_INPUTS) values[which][k] = sumac_splat(sumac_check_input(which, point->index, k));
    sumac_call(point, values[which]);
  }
  SUMAC_EACH_LANE (l) {
    SumacReal largest = 0, asymmetry = 0, products = 0;
    SUMAC_ROLLED (k, SUMAC_NUM_OUTPUTS) largest = fmax(largest, fabs(SUMAC_LANE(values[2][SUMAC_NUM_INPUTS + k], l)));
    SUMAC_ROLLED (k, SUMAC_NUM_OUTPUTS) {
      const int j = SUMAC_NUM_INPUTS + k;
      const SumacReal a = SUMAC_LANE(values[0][j], l), b = SUMAC_LANE(values[1][j], l), c = SUMAC_LANE(values[2][j], l);
      const SumacReal size = SUMAC_CHECK_A * (fabs(a) + fabs(b));
      if (!isfinite(a + b + c)) found[SUMAC_FOUND_NOT_FINITE] = 1;
      if (fabs(SUMAC_CHECK_A * a + SUMAC_CHECK_B * b - c) > 1e-9 * size + 1e-13 * largest)
        found[SUMAC_FOUND_NONLINEAR] = 1;
      const SumacReal ab = a * sumac_check_input(1, point->index, k), ba = b * sumac_check_input(0, point->index, k);
      asymmetry += ab - ba;
      products += fabs(a) + fabs(b);
    }
    if (SUMAC_IS_SYMMETRIC && fabs(asymmetry) > 1e-11 * products) found[SUMAC_FOUND_UNSYMMETRIC] = 1;
  }
}

SUMAC_INLINE void sumac_point(const SumacPoint *point, const SumacLane *in, SumacLane *out) {
  if (SUMAC_KIND == SUMAC_KERNEL_CHECK) {
    sumac_point_check(point, in);
  } else if (SUMAC_KIND == SUMAC_KERNEL_DIAGONAL) {
    SUMAC_UNROLLED (j, SUMAC_WRITTEN_JETS) out[j] = sumac_splat(0);
#define SUMAC_PAIR(test, trial) sumac_point_diagonal(point, test.jets, trial.jets, in, out);
    SUMAC_DIAGONAL_PAIRS(SUMAC_PAIR)
  } else {
    sumac_point_apply(point, in, out);
  }
}

#endif
