/* Sizes that only a GPU has the speed and the memory to test. */
#include "box.h"

/* Any displacement that is linear in the position has the same energy at every degree. */
static void elasticity_of_degree(const void *data) {
  const int degree = *(const int *)data;
  Space space = space_create(box_create(3, 2, CURVED_INSIDE, 1 + degree % 2 * (degree > 1)), degree, degree + 2, 3);
  SumacQFunction hooke = from_gallery("elasticity");
  OK(SumacQFunctionSetParameters(hooke, 2 * sizeof(double), (double[]){2, 1}));
  SumacOperator op = operator_of(space_term(&space, hooke, SUMAC_SYMMETRIC, SUMAC_GRADIENT, SUMAC_GRADIENT),
                                 space.length, space.length);
  const double energy = dot(space.length, space.positions, apply(op, space.length, space.positions, space.length));
  expect_close(__FILE__, __LINE__, 1, &energy, &(double){9 * 2 + 6 * 1}, 1e-10);

  double *unit = zeros(space.length), *diagonal = poisoned(space.length);
  unit[space.length / 2] = 1;
  OK(SumacOperatorGetDiagonal(op, SUMAC_OVERWRITE, diagonal));
  NEAR(to_host(space.length, diagonal)[space.length / 2],
       apply(op, space.length, unit, space.length)[space.length / 2]);
  SumacOperatorDestroy(&op);
  SumacQFunctionDestroy(&hooke);
  space_destroy(&space);
}

static const char storing[] = "SUMAC_QFUNCTION(store)(const SumacReal x[3], SumacReal kept[9]) {\n"
                              "  for (int c = 0; c < 9; c++) kept[c] = (c + 1) * (x[0] + x[2]);\n"
                              "}\n"
                              "SUMAC_QFUNCTION(load)(const SumacReal kept[9], SumacReal v[1]) {\n"
                              "  for (int c = 0; c < 9; c++) v[0] += kept[c];\n"
                              "}\n";

static void stored_data_past_2_to_the_31(void) {
  enum { SIDE = 40, CELLS = SIDE * SIDE * SIDE, POINTS = 16 * 16 * 16 };
  const SumacSize length = (SumacSize)CELLS * POINTS * 9;
  double *stored = NULL;
  EXPECT(length > INT32_MAX);
  if (SumacDeviceAllocate(device, length, &stored) != SUMAC_SUCCESS) skip("the GPU has less than 19 GB free");
  Space space = space_create(box_create(3, SIDE, STRAIGHT, 1), 1, 16, 1);
  SumacRestriction at_points;
  OK(SumacRestrictionCreateStrided(device, CELLS, POINTS, 9, 1, POINTS, 9 * POINTS, length, &at_points));
  const double *y = NULL;
  for (int reads = 0; reads < 2; reads++) {
    SumacQFunction q = from_string(storing, reads ? "load" : "store");
    SumacTerm term;
    OK(SumacTermCreate(space.geometry, q, SUMAC_NONLINEAR, &term));
    OK(reads ? SumacTermAddPassiveInput(term, SUMAC_VALUE, at_points, NULL, stored)
             : SumacTermAddBuiltin(term, SUMAC_POSITION));
    OK(reads ? SumacTermAddOutput(term, SUMAC_VALUE, space.restriction, space.basis)
             : SumacTermAddStoredOutput(term, at_points, stored));
    SumacOperator op = operator_of(term, space.length, space.length);
    y = apply(op, space.length, zeros(space.length), space.length);
    SumacOperatorDestroy(&op);
    SumacQFunctionDestroy(&q);
  }
  double moment = 0; /* The integral of 45 (x + z) z. */
  for (SumacSize i = 0; i < space.length; i++) moment += y[i] * space.positions[3 * i + 2];
  NEAR(moment, 45 * (1.0 / 4 + 1.0 / 3));
  const double last = to_host(1, stored + length - 1)[0];
  EXPECT(last > 17.99 && last < 18);
  SumacRestrictionDestroy(&at_points);
  SumacDeviceFree(device, &stored);
  space_destroy(&space);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  for (int degree = 1; degree <= 16; degree++) {
    char name[32];
    (void)snprintf(name, sizeof name, "degree_%02d", degree);
    run_case(name, elasticity_of_degree, &degree);
  }
  RUN(stored_data_past_2_to_the_31);
  return harness_finish();
}
