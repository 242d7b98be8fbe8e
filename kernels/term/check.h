/* Tests at one point that the QFunction is as linear and as symmetric as it was declared.
 *
 * A screen of a few calls runs at every point, in lanes. It refuses nothing, since rounding can fail it too. A point
 * that fails is examined alone, by tests that are exact or that measure the rounding. No output is judged by the size
 * of another, so the fields' units do not matter. */
#ifndef SUMAC_KERNELS_TERM_CHECK_H
#define SUMAC_KERNELS_TERM_CHECK_H

#if SUMAC_GPU
#define SUMAC_OUT_OF_LINE static __device__ __attribute__((noinline, unused))
#else
#define SUMAC_OUT_OF_LINE static __attribute__((noinline, unused, cold))
#endif

/* A power of two changes no digit of a linear function's result, unless that is as small as SUMAC_UNDERFLOW. Tiny
 * inputs bring out a source or a threshold, and huge negative ones a power or an absolute value. */
#define SUMAC_TINY 0x1p-200
#define SUMAC_HUGE (-0x1p100)
#define SUMAC_UNDERFLOW 1e-200

typedef SumacReal SumacInputs[SUMAC_ROOM(SUMAC_NUM_INPUTS)];
typedef SumacReal SumacOutputs[SUMAC_ROOM(SUMAC_NUM_OUTPUTS)];

/* The QFunction at one point, as a function of its active inputs alone. */
typedef struct {
  const SumacParameters *parameters;
  SumacReal values[SUMAC_NUM_VALUES];
} SumacProbe;

/* Inputs of mixed signs and no pattern. */
SUMAC_INLINE SumacReal sumac_check_input(int which, int point, int k) {
  const unsigned seed = (unsigned)(point * 1009 + k) * 2654435761u;
  return (int)(seed * (seed + 40503u * which) >> 8) * 0x1p-23 - (which == 0 ? 0.99 : 1.01);
}

/* y = D(scale x) / scale. A single copy of the QFunction rounds all calls alike. */
SUMAC_OUT_OF_LINE void sumac_probe(const SumacProbe *probe, const SumacReal *x, SumacReal scale, SumacReal *y) {
  SumacReal own[SUMAC_NUM_VALUES];
  SUMAC_ROLLED (k, SUMAC_NUM_VALUES) own[k] = k < SUMAC_FIRST_PASSIVE ? 0 : probe->values[k];
  SUMAC_ROLLED (k, SUMAC_NUM_INPUTS) own[k] = scale * x[k];
  sumac_call_qfunction(probe->parameters->words, own);
  SUMAC_ROLLED (k, SUMAC_NUM_OUTPUTS) y[k] = own[SUMAC_NUM_INPUTS + k] / scale;
}

SUMAC_INLINE void sumac_set_unit(int j, SumacReal *x) {
  SUMAC_ROLLED (k, SUMAC_NUM_INPUTS) x[k] = k == j;
}

/* Whether rounding explains an error in output k, which is `value` for x. Other multiples of x round differently, and
 * show how many digits the QFunction loses to cancellation. */
SUMAC_OUT_OF_LINE bool sumac_is_rounding(const SumacProbe *probe, const SumacReal *x, int k, SumacReal value,
                                         SumacReal error) {
  SumacOutputs y;
  SUMAC_ROLLED (trial, 32) {
    sumac_probe(probe, x, 1.0137 + 0.0307 * trial, y);
    if (error <= 1e3 * fabs(y[k] - value)) return true;
  }
  return false;
}

/* Each of these returns the first output that fails, or -1. */

SUMAC_OUT_OF_LINE int sumac_find_inhomogeneous(const SumacProbe *probe, const SumacReal *x) {
  SumacOutputs y, scaled;
  sumac_probe(probe, x, 1, y);
  SUMAC_ROLLED (trial, 2) {
    sumac_probe(probe, x, trial == 0 ? SUMAC_TINY : SUMAC_HUGE, scaled);
    SUMAC_ROLLED (k, SUMAC_NUM_OUTPUTS) {
      const bool overflows = !isfinite(scaled[k]) && fabs(y[k]) > 1 / SUMAC_UNDERFLOW;
      if (!overflows && !(fabs(scaled[k] - y[k]) <= SUMAC_UNDERFLOW)) return k;
    }
  }
  return -1;
}

/* ya = D(a) and yb = D(b). Each input is also tried alone, where no far larger one can absorb it. */
SUMAC_INLINE int sumac_find_nonlinear(const SumacProbe *probe, const SumacReal *a, const SumacReal *b,
                                      const SumacReal *ya, const SumacReal *yb) {
  SumacInputs x;
  SumacOutputs y;
  SUMAC_ROLLED (j, SUMAC_NUM_INPUTS + 3) {
    const int sum = j - SUMAC_NUM_INPUTS + 1; /* The bits of a and b. */
    SUMAC_ROLLED (k, SUMAC_NUM_INPUTS) x[k] = sum <= 0 ? k == j : (sum & 1) * a[k] + (sum >> 1) * b[k];
    const int output = sumac_find_inhomogeneous(probe, x);
    if (output >= 0) return output;
  }
  sumac_probe(probe, x, 1, y);
  SUMAC_ROLLED (k, SUMAC_NUM_OUTPUTS) {
    const SumacReal error = fabs(ya[k] + yb[k] - y[k]);
    if (error <= 1e-10 * (fabs(ya[k]) + fabs(yb[k])) + SUMAC_UNDERFLOW) continue;
    if (!sumac_is_rounding(probe, a, k, ya[k], error) && !sumac_is_rounding(probe, x, k, y[k], error)) return k;
  }
  return -1;
}

/* The first output of the array that has output k. */
SUMAC_INLINE int sumac_array_start(int k) {
  int start = 0;
#define SUMAC_PASS_ARRAY(field)                                                                                        \
  if (field.first_value <= SUMAC_NUM_INPUTS + k) start = field.first_value - SUMAC_NUM_INPUTS;
  SUMAC_OUTPUT_FIELDS(SUMAC_PASS_ARRAY)
  return start;
}

/* How far entries (i, j) and (j, i) may differ, given the size of each row. Within an array, the rounding of a large
 * row may be all that a small one holds. Two arrays may differ in their units, so there the smaller one counts. */
SUMAC_INLINE SumacReal sumac_allowed_asymmetry(const SumacReal *sizes, int i, int j) {
  SumacReal arrays[2] = {0, 0};
  SUMAC_ROLLED (k, SUMAC_NUM_OUTPUTS) {
    if (sumac_array_start(k) == sumac_array_start(i)) arrays[0] += sizes[k];
    if (sumac_array_start(k) == sumac_array_start(j)) arrays[1] += sizes[k];
  }
  return fmin(1e-10 * fmax(sizes[i], sizes[j]), 1e-6 * fmin(arrays[0], arrays[1])) + SUMAC_UNDERFLOW;
}

/* Only a row that differs from its column as a whole is compared entry by entry. */
SUMAC_INLINE int sumac_find_unsymmetric(const SumacProbe *probe, const SumacReal *a, const SumacReal *ya,
                                        const SumacReal *yb) {
  SumacInputs unit_i, unit_j;
  SumacOutputs sizes, column_i, column_j;
  SUMAC_ROLLED (k, SUMAC_NUM_OUTPUTS) sizes[k] = fabs(ya[k]) + fabs(yb[k]);
  SUMAC_ROLLED (j, SUMAC_NUM_OUTPUTS) {
    SumacReal difference = ya[j], size = 0;
    sumac_set_unit(j, unit_j);
    sumac_probe(probe, unit_j, 1, column_j);
    SUMAC_ROLLED (i, SUMAC_NUM_OUTPUTS) {
      difference -= column_j[i] * a[i];
      size += fabs(column_j[i] * a[i]);
    }
    if (fabs(difference) <= 1e-13 * size) continue;
    SUMAC_ROLLED (i, SUMAC_NUM_OUTPUTS) {
      sumac_set_unit(i, unit_i);
      sumac_probe(probe, unit_i, 1, column_i);
      const SumacReal error = fabs(column_i[j] - column_j[i]);
      if (error == 0 || error <= sumac_allowed_asymmetry(sizes, i, j)) continue;
      if (!sumac_is_rounding(probe, unit_i, j, column_i[j], error) &&
          !sumac_is_rounding(probe, unit_j, i, column_j[i], error))
        return j;
    }
  }
  return -1;
}

/* Sets at most one of `found`, to 1 + the output at fault. */
SUMAC_OUT_OF_LINE void sumac_examine(const SumacProbe *probe, int point, volatile SumacStored *found) {
  SumacInputs a, b;
  SumacOutputs ya, yb, source;
  SUMAC_ROLLED (finding, SUMAC_NUM_FINDINGS)
    if (found[finding] != 0) return;
  sumac_set_unit(-1, a);
  sumac_probe(probe, a, 1, source);
  SUMAC_ROLLED (k, SUMAC_NUM_INPUTS) {
    a[k] = sumac_check_input(0, point, k);
    b[k] = sumac_check_input(1, point, k);
  }
  sumac_probe(probe, a, 1, ya);
  sumac_probe(probe, b, 1, yb);
  SUMAC_ROLLED (k, SUMAC_NUM_OUTPUTS) {
    const bool is_finite = isfinite(ya[k]) && isfinite(yb[k]);
    if (is_finite && source[k] == 0) continue;
    found[!is_finite            ? SUMAC_FOUND_NOT_FINITE
          : isfinite(source[k]) ? SUMAC_FOUND_SOURCE
                                : SUMAC_FOUND_NONLINEAR] = 1 + k;
    return;
  }
  int output = sumac_find_nonlinear(probe, a, b, ya, yb);
  if (output >= 0) found[SUMAC_FOUND_NONLINEAR] = 1 + output;
  if (output >= 0 || !SUMAC_IS_SYMMETRIC) return;
  output = sumac_find_unsymmetric(probe, a, ya, yb);
  if (output >= 0) found[SUMAC_FOUND_UNSYMMETRIC] = 1 + output;
}

/* The screen's calls share whatever depends on the passive fields alone, if they are inlined. Several copies are not
 * worth compiling for a large QFunction, or for one with no passive field, which is screened in a few cells only. */
#if SUMAC_NUM_INPUTS + SUMAC_NUM_OUTPUTS <= 32 && SUMAC_NUM_VALUES <= 64 && SUMAC_NUM_VALUES > SUMAC_FIRST_PASSIVE
#define SUMAC_SCREENED SUMAC_UNROLLED
SUMAC_INLINE void sumac_screen_call(const SumacProbe *probe, const SumacReal *x, SumacReal scale, SumacReal *y) {
  SumacReal own[SUMAC_NUM_VALUES];
  SUMAC_UNROLLED (k, SUMAC_NUM_VALUES) own[k] = k < SUMAC_FIRST_PASSIVE ? 0 : probe->values[k];
  SUMAC_UNROLLED (k, SUMAC_NUM_INPUTS) own[k] = scale * x[k];
  sumac_call_qfunction(probe->parameters->words, own);
  SUMAC_UNROLLED (k, SUMAC_NUM_OUTPUTS) y[k] = own[SUMAC_NUM_INPUTS + k] * (1 / scale);
}
#else
#define SUMAC_SCREENED SUMAC_ROLLED
#define sumac_screen_call sumac_probe
#endif

/* Takes the passive values of one lane. */
SUMAC_INLINE void sumac_fill_probe(const SumacBatch *batch, const SumacLane *values, int lane, SumacProbe *probe) {
  probe->parameters = batch->parameters;
  SUMAC_EACH_OF_VALUES (k, SUMAC_NUM_VALUES - SUMAC_FIRST_PASSIVE)
    probe->values[SUMAC_FIRST_PASSIVE + k] = SUMAC_LANE(values[SUMAC_FIRST_PASSIVE + k], lane);
}

/* Returns 0 for an error that is within its bound, and 1 for any other and for NaN. */
SUMAC_INLINE SumacReal sumac_exceeds(SumacReal error, SumacReal bound) {
  return fabs(error) <= bound + SUMAC_UNDERFLOW ? 0.0 : 1.0;
}

/* Each screen returns how many tests the point fails. */

SUMAC_INLINE SumacReal sumac_screen_linear(const SumacProbe *probe, const SumacReal *a, const SumacReal *b,
                                           const SumacReal *unit) {
  SumacInputs x;
  SumacOutputs ya, yb, y;
  SumacReal failures = 0;
  if (SUMAC_NUM_INPUTS > 1) {
    sumac_screen_call(probe, unit, SUMAC_TINY, ya);
    sumac_screen_call(probe, unit, SUMAC_HUGE, yb);
    SUMAC_SCREENED (k, SUMAC_NUM_OUTPUTS) failures += sumac_exceeds(ya[k] - yb[k], 1e-10 * fabs(ya[k]));
  }
  SUMAC_SCREENED (k, SUMAC_NUM_INPUTS) x[k] = a[k] + b[k];
  sumac_screen_call(probe, a, 1, ya);
  sumac_screen_call(probe, b, SUMAC_TINY, yb);
  sumac_screen_call(probe, x, SUMAC_HUGE, y);
  SUMAC_SCREENED (k, SUMAC_NUM_OUTPUTS)
    failures += sumac_exceeds(ya[k] + yb[k] - y[k], 1e-10 * (fabs(ya[k]) + fabs(yb[k])));
  return failures;
}

/* Only a linear function has x·D(a) = a·D(x) for all a and x, so that tests both. With x divided by the sizes of the
 * rows, each row has the same weight. It has the signs of a, so that the huge call has the opposite ones. */
SUMAC_INLINE SumacReal sumac_screen_symmetric(const SumacProbe *probe, const SumacReal *a, const SumacReal *b) {
  SumacInputs x;
  SumacOutputs ya, y;
  SumacReal failures = 0, total = 0, difference = 0, size = 0;
  sumac_screen_call(probe, a, 1, ya);
  sumac_screen_call(probe, a, SUMAC_TINY, y);
  SUMAC_SCREENED (k, SUMAC_NUM_OUTPUTS) {
    failures += sumac_exceeds(ya[k] - y[k], 1e-10 * fabs(ya[k]));
    total += fabs(ya[k]);
  }
  /* The factor `total` makes x independent of the size of D. */
  SUMAC_SCREENED (k, SUMAC_NUM_OUTPUTS)
    x[k] = a[k] * (1.5 + b[k]) * ((total + SUMAC_UNDERFLOW) / (fabs(ya[k]) + 1e-60 * total + SUMAC_UNDERFLOW));
  sumac_screen_call(probe, x, SUMAC_HUGE, y);
  SUMAC_SCREENED (k, SUMAC_NUM_OUTPUTS) {
    difference += x[k] * ya[k] - a[k] * y[k];
    size += fabs(x[k] * ya[k]) + fabs(a[k] * y[k]);
  }
  return failures + sumac_exceeds(difference, 1e-12 * size);
}

/* The points take turns in which input they try alone. The very first is examined whatever the screen says. */
SUMAC_INLINE void sumac_point_check(const SumacPoint *point, const SumacLane *values) {
  const SumacBatch *batch = point->batch;
  const int alone = (unsigned)(batch->index + point->index) % SUMAC_ROOM(SUMAC_NUM_INPUTS);
  SumacInputs a, b, unit;
  SumacLane failures;
  SUMAC_SCREENED (k, SUMAC_NUM_INPUTS) {
    a[k] = sumac_check_input(0, point->index, k);
    b[k] = sumac_check_input(1, point->index, k);
    unit[k] = k == alone;
  }
  SUMAC_EACH_LANE (l) {
    SumacProbe probe;
    sumac_fill_probe(batch, values, l, &probe);
    SUMAC_LANE(failures, l) =
        SUMAC_IS_SYMMETRIC ? sumac_screen_symmetric(&probe, a, b) : sumac_screen_linear(&probe, a, b, unit);
  }
  SUMAC_ROLLED (l, SUMAC_LANES) {
    const bool is_first = batch->index == 0 && point->index == 0 && l == 0;
    if ((SUMAC_LANE(failures, l) == 0 && !is_first) || !sumac_has_point(batch, point->index, l)) continue;
    SumacProbe probe;
    sumac_fill_probe(batch, values, l, &probe);
    sumac_examine(&probe, point->index, batch->launch->out);
  }
}

#endif
