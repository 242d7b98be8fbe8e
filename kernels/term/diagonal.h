/* A pass of the diagonal takes, for each component, the response of its own test jets to one trial jet. The matrices
 * then hold products of test and trial functions, so the usual contractions finish the sum. Vector-valued functions
 * take a round for each component of the trial function. */
#ifndef SUMAC_KERNELS_TERM_DIAGONAL_H
#define SUMAC_KERNELS_TERM_DIAGONAL_H

/* Whether a space has a part in this round, and in the wanted column of the point blocks. */
SUMAC_INLINE bool sumac_takes_part(const SumacBatch *batch, SumacJets test) {
  return batch->launch->component < test.components / test.width && batch->column < test.width;
}

/* The trial functions' component that all test jets respond to, or -1 if each responds to its own. */
SUMAC_INLINE int sumac_common_component(const SumacBatch *batch, SumacJets test) {
  return test.width > 1 ? batch->column : batch->launch->component;
}

/* Sets the trial jet of this pass to 1 in one component, if there is such a one, and all others to 0. */
SUMAC_INLINE void sumac_set_trial_jets(const SumacBatch *batch, SumacJets trial, int component, SumacLane *jets) {
  const int pass = batch->launch->pass;
  SUMAC_UNROLLED (c, trial.components) {
    if (trial.values) jets[sumac_value_jet(trial, c)] = sumac_splat(c == component && pass < 0);
    if (trial.derivatives)
      SUMAC_UNROLLED (d, SUMAC_CELL_DIM)
        jets[sumac_derivative_jet(trial, c, d)] = sumac_splat(c == component && pass == d);
  }
}

SUMAC_INLINE void sumac_copy_component(SumacJets test, int component, const SumacLane *from, SumacLane *to) {
  SUMAC_UNROLLED (j, sumac_jets_of_component(test))
    to[sumac_value_jet(test, component) + j] = from[sumac_value_jet(test, component) + j];
}

#if SUMAC_ROLLS_DIAGONAL

/* One loop runs through the components of all spaces, so that the kernel holds the QFunction and the fields' maps once.
 * In each turn one pair of spaces has a `component` in range. */

SUMAC_INLINE bool sumac_begin_turn(const SumacBatch *batch, SumacJets test, SumacJets trial, int component,
                                   SumacLane *unit) {
  const int common = sumac_common_component(batch, test);
  const bool is_needed = component >= 0 && component < test.components && sumac_takes_part(batch, test) &&
                         (common < 0 || component == common);
  if (is_needed) sumac_set_trial_jets(batch, trial, component, unit);
  return is_needed;
}

SUMAC_INLINE void sumac_end_turn(const SumacBatch *batch, SumacJets test, int component, const SumacLane *response,
                                 SumacLane *out) {
  if (component < 0 || component >= test.components) return;
  SUMAC_UNROLLED (c, test.components)
    if (c == component || sumac_common_component(batch, test) >= 0) sumac_copy_component(test, c, response, out);
}

SUMAC_INLINE void sumac_point_diagonal(const SumacPoint *point, const SumacLane *in, SumacLane *out) {
  SumacLane values[SUMAC_NUM_VALUES];
  sumac_read_passive_fields(point, in, values);
#define SUMAC_COUNT_TURNS(test, trial) +test.jets.components
#define SUMAC_BEGIN_TURN(test, trial)                                                                                  \
  is_needed |= sumac_begin_turn(point->batch, test.jets, trial.jets, component, unit);                                 \
  component -= test.jets.components;
#define SUMAC_END_TURN(test, trial)                                                                                    \
  sumac_end_turn(point->batch, test.jets, component, response, out);                                                   \
  component -= test.jets.components;
  SUMAC_ROLLED (turn, 0 SUMAC_DIAGONAL_PAIRS(SUMAC_COUNT_TURNS)) {
    SumacLane unit[SUMAC_ROOM(SUMAC_ALL_READ_JETS)], response[SUMAC_ROOM(SUMAC_WRITTEN_JETS)];
    bool is_needed = false;
    int component = turn;
    SUMAC_UNROLLED (j, SUMAC_ALL_READ_JETS - SUMAC_READ_JETS) unit[SUMAC_READ_JETS + j] = sumac_splat(0);
    SUMAC_DIAGONAL_PAIRS(SUMAC_BEGIN_TURN)
    if (!is_needed) continue;
    sumac_apply_to_jets(point, unit, values, response);
    component = turn;
    SUMAC_DIAGONAL_PAIRS(SUMAC_END_TURN)
  }
}

#else

/* Each component has its own copy of the QFunction, of which the compiler keeps only that component's outputs. */

SUMAC_INLINE void sumac_respond(const SumacPoint *point, SumacJets trial, int component, SumacLane *values,
                                SumacLane *response) {
  SumacLane unit[SUMAC_ROOM(SUMAC_ALL_READ_JETS)];
  SUMAC_UNROLLED (j, SUMAC_ALL_READ_JETS - SUMAC_READ_JETS) unit[SUMAC_READ_JETS + j] = sumac_splat(0);
  sumac_set_trial_jets(point->batch, trial, component, unit);
  sumac_apply_to_jets(point, unit, values, response);
}

SUMAC_INLINE void sumac_diagonal_of_pair(const SumacPoint *point, SumacJets test, SumacJets trial, const SumacLane *in,
                                         SumacLane *out) {
  const int common = sumac_common_component(point->batch, test);
  SumacLane values[SUMAC_NUM_VALUES], response[SUMAC_ROOM(SUMAC_WRITTEN_JETS)];
  if (!sumac_takes_part(point->batch, test)) return;
  sumac_read_passive_fields(point, in, values);
  if (test.components > 1 && common >= 0) {
    sumac_respond(point, trial, common, values, response);
    SUMAC_UNROLLED (c, test.components) sumac_copy_component(test, c, response, out);
    return;
  }
  SUMAC_UNROLLED (c, test.components) {
    sumac_respond(point, trial, c, values, response);
    sumac_copy_component(test, c, response, out);
  }
}

SUMAC_INLINE void sumac_point_diagonal(const SumacPoint *point, const SumacLane *in, SumacLane *out) {
#define SUMAC_PAIR(test, trial) sumac_diagonal_of_pair(point, test.jets, trial.jets, in, out);
  SUMAC_DIAGONAL_PAIRS(SUMAC_PAIR)
}

#endif

#endif
