/* A false declaration of linearity or symmetry is refused wherever it is false, and a true one nowhere. */
#include "box.h"

#define REFUSED(call, words) FAILS(call, SUMAC_ERROR_ARGUMENT, words)
#define TEXT(...) #__VA_ARGS__

typedef struct {
  double kind, scale, centre[2], radius;
} Settings;

enum { SOURCE = 1, TINY_SOURCE, SQUARE, KINK, CLIPPED, MEDIAN, COMPONENTS, ARRAYS, CANCELS, PROJECTS, UNDERFLOWS, GAP };

/* The first component has the coefficient `scale`. Inside a disc there is a flaw, or something that looks like one. */
static const char source[] = TEXT(
    typedef struct { SumacReal kind, scale, centre[2], radius; } Settings;

    SUMAC_QFUNCTION(flawed)(const Settings *s, const SumacReal x[2], const SumacReal u[3], const SumacReal p[3],
                            SumacReal v[3], SumacReal q[3]) {
      const int kind = hypot(x[0] - s->centre[0], x[1] - s->centre[1]) < s->radius ? (int)s->kind : 0;
      const SumacReal n[3] = {cos(1e-9 * x[0]), sin(1e-9 * x[0]) * cos(x[1]), sin(1e-9 * x[0]) * sin(x[1])};
      for (int c = 0; c < 3; c++) v[c] = (c == 0 ? s->scale : 1) * u[c] + p[c], q[c] = u[c];
      if (kind == 1) v[1] += 1;
      if (kind == 2) v[0] += 1e-30;
      if (kind == 3) q[2] += 1e-12 * u[1] * u[1];
      if (kind == 4) v[0] += fmin(u[1], 0.0);
      if (kind == 5) v[1] = fmin(v[1], 1e6);
      if (kind == 6) v[1] = fmax(fmin(u[1], u[2]), fmin(fmax(u[1], u[2]), p[1]));
      if (kind == 7) v[1] += 1e-6 * u[2];
      if (kind == 8) q[0] = -u[0];
      for (int c = 0; c < 3; c++) {
        if (kind == 9) v[c] = u[c] + u[(c + 1) % 3] + u[(c + 2) % 3], v[c] -= (1 - 1e-13 * x[0]) * v[c], q[c] = 0;
        if (kind == 10) q[c] += p[c] - n[c] * (n[0] * p[0] + n[1] * p[1] + n[2] * p[2]) - u[c], v[c] = 0;
        if (kind == 11) v[c] *= exp(-650 - 100 * x[0]), q[c] *= exp(-650 - 100 * x[0]);
        if (kind == 12) v[c] = fabs(u[c]) > 1e3 ? u[c] : 0, q[c] = 0;
      }
    });

enum { SIDE = 11, CELLS = SIDE * SIDE };

static void add_arguments(SumacTerm term, const Space *space) {
  OK(SumacTermAddBuiltin(term, SUMAC_POSITION));
  for (int i = 0; i < 2; i++) OK(SumacTermAddInput(term, SUMAC_VALUE, space->restriction, space->basis));
  for (int i = 0; i < 2; i++) OK(SumacTermAddOutput(term, SUMAC_VALUE, space->restriction, space->basis));
}

/* The disc covers the points of one cell, or of a part of it. */
static void choose(SumacQFunction qfunction, int kind, double scale, int cell, double radius) {
  const int row = cell / SIDE;
  const Settings settings = {kind, scale, {(cell % SIDE + 0.5) / SIDE, (row + 0.5) / SIDE}, radius / SIDE};
  OK(SumacQFunctionSetParameters(qfunction, sizeof settings, &settings));
}

static SumacOperator create_flawed(const Space *space, SumacLinearity linearity, bool on_faces,
                                   SumacQFunction *qfunction) {
  SumacTerm term;
  *qfunction = from_string(source, "flawed");
  choose(*qfunction, 0, 1, 0, 0);
  OK(SumacTermCreate(space->geometry, *qfunction, linearity, &term));
  add_arguments(term, space);
  if (on_faces) {
    SumacIndex cells[CELLS];
    for (int i = 0; i < CELLS; i++) cells[i] = i;
    OK(SumacTermSetFaces(term, CELLS, cells, (int[CELLS]){0}));
  }
  SumacOperator op = operator_of(term, space->length, space->length);
  OK(SumacOperatorCheck(op));
  return op;
}

static void expect_flaws_are_found(SumacLinearity linearity) {
  static const char *const words[] = {[SOURCE] = "array 3 has a source",
                                      [TINY_SOURCE] = "array 3 has a source",
                                      [SQUARE] = "array 4 is not linear",
                                      [KINK] = "array 3 is not linear",
                                      [CLIPPED] = "array 3 is not linear",
                                      [MEDIAN] = "its array 3",
                                      [COMPONENTS] = "not symmetric in its array 3",
                                      [ARRAYS] = "is not symmetric"};
  Space space = space_create(box_create(2, SIDE, STRAIGHT, 1), 1, 3, 3);
  SumacQFunction qfunction;
  SumacOperator op = create_flawed(&space, linearity, false, &qfunction);
  for (int huge = 0; huge < 2 && kernels_run; huge++) {
    for (int cell = 0; cell < CELLS; cell++) {
      for (int kind = SOURCE; kind <= ARRAYS; kind++) {
        choose(qfunction, kind, huge ? 1e30 : 1, cell, 0.6);
        if (linearity == SUMAC_LINEAR && kind >= COMPONENTS)
          OK(SumacOperatorCheck(op));
        else
          REFUSED(SumacOperatorCheck(op), words[kind]);
      }
      choose(qfunction, GAP, 1, cell, 0.6);
      REFUSED(SumacOperatorCheck(op), "array 3 is not linear");
      choose(qfunction, SOURCE, huge ? 1e30 : 1, cell, 0.01); /* The middle point alone. */
      REFUSED(SumacOperatorCheck(op), "has a source");
      choose(qfunction, 0, huge ? 1e30 : 1, cell, 0.6);
      OK(SumacOperatorCheck(op));
    }
  }
  SumacOperatorDestroy(&op);
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
}

static void flaws_in_one_cell_are_found_beside_any_scale(void) {
  expect_flaws_are_found(SUMAC_LINEAR);
  expect_flaws_are_found(SUMAC_SYMMETRIC);
}

static void cancellation_and_underflow_are_no_flaws(void) {
  Space space = space_create(box_create(2, SIDE, STRAIGHT, 1), 1, 3, 3);
  SumacQFunction qfunction;
  SumacOperator op = create_flawed(&space, SUMAC_SYMMETRIC, false, &qfunction);
  for (int kind = CANCELS; kind <= UNDERFLOWS; kind++) {
    choose(qfunction, kind, 1, 0, 2 * SIDE);
    OK(SumacOperatorCheck(op));
  }
  choose(qfunction, 0, 1e290, 0, 0);
  OK(SumacOperatorCheck(op));
  SumacOperatorDestroy(&op);
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
}

static void a_source_on_one_face_is_found(void) {
  Space space = space_create(box_create(2, SIDE, STRAIGHT, 1), 1, 3, 3);
  SumacQFunction qfunction;
  SumacOperator op = create_flawed(&space, SUMAC_SYMMETRIC, true, &qfunction);
  for (int row = 0; row < SIDE && kernels_run; row++) {
    choose(qfunction, SOURCE, 1, row * SIDE + SIDE - 1, 0.51);
    REFUSED(SumacOperatorCheck(op), "has a source");
  }
  SumacOperatorDestroy(&op);
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
}

/* Each cell has two points near its corner, and then one of them moves to the middle of cell 37. */
static void a_point_that_moves_into_a_source_is_found(void) {
  Space space = space_create(box_create(2, SIDE, STRAIGHT, 1), 1, 3, 3);
  SumacQFunction qfunction = from_string(source, "flawed");
  SumacIndex offsets[CELLS + 1];
  double places[CELLS][2][2];
  SumacPoints points;
  SumacTerm term;
  for (int i = 0; i <= CELLS; i++) offsets[i] = 2 * i;
  for (int i = 0; i < CELLS * 4; i++) places[i / 4][i / 2 % 2][i % 2] = 0.9;
  choose(qfunction, SOURCE, 1, 37, 0.1);
  OK(SumacPointsCreate(space.geometry, &points));
  OK(SumacPointsSet(points, offsets, NULL, NULL, places[0][0], NULL));
  OK(SumacTermCreateAtPoints(points, qfunction, SUMAC_LINEAR, &term));
  add_arguments(term, &space);
  SumacOperator op = operator_of(term, space.length, space.length);
  OK(SumacOperatorCheck(op));
  places[37][1][0] = places[37][1][1] = 0;
  OK(SumacPointsSet(points, offsets, NULL, NULL, places[0][0], NULL));
  if (kernels_run) REFUSED(SumacOperatorCheck(op), "has a source");
  SumacOperatorDestroy(&op);
  SumacPointsDestroy(&points);
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
}

/* With so many components the check keeps its loops rolled. */
static void a_passive_array_is_checked_anew(void) {
  enum { COMPONENTS_OF_U = 17 };
  Space space = space_create(box_create(1, 100, STRAIGHT, 1), 1, 2, COMPONENTS_OF_U);
  SumacQFunction qfunction =
      from_string(TEXT(SUMAC_QFUNCTION(f)(const SumacReal u[17], SumacReal v[17], const SumacReal a[17]) {
                    for (int c = 0; c < 17; c++) v[c] = u[c] + a[c] * u[(c + 1) % 17];
                  }),
                  "f");
  SumacTerm term = space_term(&space, qfunction, SUMAC_SYMMETRIC, SUMAC_VALUE, SUMAC_VALUE);
  double *passive = to_device(space.length, zeros(space.length));
  OK(SumacTermAddPassiveInput(term, SUMAC_VALUE, space.restriction, space.basis, passive));
  SumacOperator op = operator_of(term, space.length, space.length);
  OK(SumacOperatorCheck(op));
  OK(SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, 1, &(double){1e-4}, passive + space.length / 3));
  if (kernels_run) REFUSED(SumacOperatorCheck(op), "not symmetric in its array 1");
  SumacQFunctionTrustLinearity(qfunction);
  OK(SumacOperatorCheck(op));
  SumacOperatorDestroy(&op);
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(flaws_in_one_cell_are_found_beside_any_scale);
  RUN(cancellation_and_underflow_are_no_flaws);
  RUN(a_source_on_one_face_is_found);
  RUN(a_point_that_moves_into_a_source_is_found);
  RUN(a_passive_array_is_checked_anew);
  return harness_finish();
}
