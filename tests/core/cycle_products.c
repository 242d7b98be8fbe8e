/* The products of a solver's cycle: in single precision, with an open sum, and replayed. */
#include "box.h"

#include <sumac/private/recording.h>
#include <sumac/private/vectors.h>

typedef struct {
  const char *name;
  int dim, cells_a_side, degree, components;
  Shape shape;
  int geometry_degree;
  bool has_single;
} Case;

/* Its parameter and its stored coefficient are far outside the range of a float. */
static const char source[] = "SUMAC_QFUNCTION(f)(const SumacReal *factor, const SumacReal du[SUMAC_SIZE(0)],"
                             "                   SumacReal dv[SUMAC_SIZE(1)], const SumacReal k[1]) {"
                             "  for (int i = 0; i < SUMAC_SIZE(0); i++) dv[i] = factor[0] * k[0] * du[i]; }";

static SumacOperator create_operator(const Case *c, Space *space) {
  const int num_points = power(c->degree + 1, c->dim);
  const double factor = 1e-100;
  *space = space_create(box_create(c->dim, c->cells_a_side, c->shape, c->geometry_degree), c->degree, c->degree + 1,
                        c->components);
  const int count = space->box.num_cells * num_points;
  double *coefficients = randoms(count);
  for (int i = 0; i < count; i++) coefficients[i] = 1e100 * (2 + coefficients[i]);
  SumacRestriction at_points;
  OK(SumacRestrictionCreateStrided(device, space->box.num_cells, num_points, 1, 1, 1, num_points, count, &at_points));
  SumacQFunction q = from_string(source, "f");
  OK(SumacQFunctionSetParameters(q, sizeof factor, &factor));
  SumacTerm term = space_term(space, q, SUMAC_SYMMETRIC, SUMAC_GRADIENT, SUMAC_GRADIENT);
  OK(SumacTermAddPassiveInput(term, SUMAC_VALUE, at_points, NULL, to_device(count, coefficients)));
  SumacQFunctionDestroy(&q);
  SumacRestrictionDestroy(&at_points);
  return operator_of(term, space->length, space->length);
}

static void single_precision_loses_only_digits(const void *data) {
  const Case *c = data;
  Space space;
  SumacOperator op = create_operator(c, &space);
  const SumacSize n = space.length;
  const double *x = randoms(n), *wanted = apply(op, n, x, n);
  double *in = to_device(n, x), *out = poisoned(n);
  for (SumacPhase phase = 0; phase <= SUMAC_PHASE_AFTER_GHOSTS; phase++)
    OK(SumacOperatorApplyPhase(op, SUMAC_SINGLE_PRODUCT, phase, SUMAC_OVERWRITE, in, NULL, out, NULL));
  expect_close(__FILE__, __LINE__, n, to_host(n, out), wanted, 1e-5);
  EXPECT(SumacOperatorHasSingleProduct(op) == c->has_single);
  EXPECT_RESULT(same_bits(n, to_host(n, out), wanted) != c->has_single);
  SumacOperatorDestroy(&op);
  space_destroy(&space);
}

/* Each of the three calls that close a sum, after a product in that mode. `results` has three arrays. */
static void run_consumers(SumacOperator op, SumacSize n, const double *in, SumacMode mode, bool is_open,
                          double *results) {
  double *y = results, *d = y + n, *x = d + n;
  for (int consumer = 0; consumer < 3; consumer++) {
    SumacOpenSum open = NULL;
    SumacDots dots;
    OK(is_open ? SumacOperatorApplyOpen(op, SUMAC_PRODUCT, mode, in, y, &open) : SumacOperatorApply(op, mode, in, y));
    EXPECT(!open == (!is_open || backend == SUMAC_BACKEND_CPU));
    if (consumer == 0) OK(SumacVectorCombine(device, n, 2, y, open, in, 1, d));
    if (consumer == 1)
      OK(SumacVectorRelax(
          device, n,
          &(SumacRelaxation){0.3, 0.7, .inverse = in, .d = d, .defect = y, .next_d = d, .x = x, .open = open}));
    if (consumer < 2) continue;
    OK(SumacVectorDot(device, n, in, y, open, &dots));
    OK(SumacVectorCombine(device, n, dots.uv, in, NULL, NULL, 1, x));
  }
}

static const Case plain = {"", 2, 19, 2, 2, DISTORTED, 1, true};

static void an_open_sum_gives_the_same_bits(void) {
  Space space;
  SumacOperator op = create_operator(&plain, &space);
  const SumacSize n = space.length;
  const double *in = to_device(n, randoms(n)), *before = randoms(3 * n);
  for (int adds = 0; adds < 2; adds++) {
    double *results[] = {to_device(3 * n, before), to_device(3 * n, before)};
    for (int is_open = 0; is_open < 2; is_open++)
      run_consumers(op, n, in, adds ? SUMAC_ADD : SUMAC_OVERWRITE, is_open, results[is_open]);
    EXPECT_RESULT(same_bits(3 * n, to_host(3 * n, results[0]), to_host(3 * n, results[1])));
  }
  SumacOperatorDestroy(&op);
  space_destroy(&space);
}

static void a_recording_repeats_its_launches(void) {
  Space space;
  SumacOperator op = create_operator(&plain, &space);
  const SumacSize n = space.length;
  const double *x = randoms(n), *in = to_device(n, x);
  double *wanted = apply(op, n, x, n), *out = to_device(n, zeros(n));
  SumacRecording recording;
  OK(SumacRecordingBegin(device));
  OK(SumacOperatorApply(op, SUMAC_ADD, in, out));
  OK(SumacRecordingEnd(device, &recording));
  const int64_t epoch = SumacDeviceGetEpoch(device);
  for (int k = 0; k < 2; k++) OK(SumacRecordingReplay(device, recording));
  for (SumacSize i = 0; i < n; i++) wanted[i] *= 3;
  CLOSE(n, to_host(n, out), wanted);
  EXPECT(SumacDeviceGetEpoch(device) == epoch);
  SumacRecordingDestroy(device, &recording);

  OK(SumacRecordingBegin(device));
  OK(SumacDeviceCopy(device, SUMAC_DEVICE_TO_DEVICE, n, in, out));
  OK(SumacRecordingEnd(device, &recording));
  EXPECT(!recording);
  SumacOperatorDestroy(&op);
  EXPECT(SumacDeviceGetEpoch(device) != epoch);
  space_destroy(&space);
}

int main(int argc, char **argv) {
  static const Case cases[] = {{"single_on_affine_quadrilaterals", 2, 9, 3, 1, SHEARED, 1, true},
                               {"single_on_distorted_hexahedra", 3, 4, 2, 1, DISTORTED, 1, true},
                               {"single_with_three_components", 3, 2, 4, 3, CURVED, 2, true},
                               {"stored_geometry_stays_double", 2, 3, 3, 1, CURVED, 3, false}};
  harness_start(argc, argv);
  for (int i = 0; i < COUNT(cases); i++) run_case(cases[i].name, single_precision_loses_only_digits, &cases[i]);
  RUN(an_open_sum_gives_the_same_bits);
  if (backend == SUMAC_BACKEND_CUDA) RUN(a_recording_repeats_its_launches);
  return harness_finish();
}
