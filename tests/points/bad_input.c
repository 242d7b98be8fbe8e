/* What is refused, and what the message says. */
#include "cloud.h"

static const int counts[] = {2, 0, 3}; /* In the slots 0, 1 and 3, 4, 5, with the numbers from 4 down. */

#define REFUSED_WITH(lvalue, value, words)                                                                             \
  do {                                                                                                                 \
    const __typeof__(lvalue) kept = (lvalue);                                                                          \
    (lvalue) = (value);                                                                                                \
    FAILS(cloud_set(&cloud, points), SUMAC_ERROR_ARGUMENT, words);                                                     \
    (lvalue) = kept;                                                                                                   \
  } while (0)

static void bad_points_are_named_and_leave_the_old_ones(void) {
  Mesh mesh = mesh_create((Element){SUMAC_CELL_SIMPLEX, 2, 1}, 2, COUNT(counts));
  Cloud cloud = cloud_create(&mesh, counts);
  SumacPoints points = cloud_points(&cloud, &mesh);
  SumacRestriction restriction;
  REFUSED_WITH(cloud.places[8], -1.01, "point 1, in slot 4, is outside its cell 2");
  REFUSED_WITH(cloud.places[8], 0.01 - cloud.places[9], "point 1, in slot 4, is outside its cell 2");
  REFUSED_WITH(cloud.places[3], INFINITY, "point 3, in slot 1 of cell 0, has a coordinate that is not finite");
  REFUSED_WITH(cloud.weights[5], NAN, "point 0, in slot 5 of cell 2, has a weight that is not finite");
  REFUSED_WITH(cloud.numbers[3], -2, "the point in slot 3, of cell 2, has the negative number -2");
  REFUSED_WITH(cloud.counts[0], 3, "point 2 of cell 0 has no slot: the cell's count is 3, but its offsets are 0 and 2");
  REFUSED_WITH(cloud.counts[1], -1, "cell 1 cannot have -1 points");
  REFUSED_WITH(cloud.offsets[2], 1, "the offsets fall: the points of cell 1");
  REFUSED_WITH(cloud.offsets[0], 1, "do not start at 0");
  REFUSED_WITH(cloud.places, NULL, "coordinates are NULL");
  FAILS(SumacGeometryLocate(mesh.geometry, 3, 0, NULL, NULL, NULL), SUMAC_ERROR_ARGUMENT, "no cell 3");

  const double values[] = {1, 2, 3, 4, 5}, wanted[] = {5, 4, 0, 3, 2, 1, 0, 0};
  double *at_slots = poisoned(COUNT(wanted));
  OK(SumacRestrictionCreateAtPoints(points, 5, 1, true, &restriction));
  OK(SumacRestrictionApply(restriction, to_device(5, values), at_slots));
  CLOSE(COUNT(wanted), to_host(COUNT(wanted), at_slots), wanted);
  cloud.numbers[0] = 5;
  OK(cloud_set(&cloud, points));
  FAILS(SumacRestrictionApply(restriction, to_device(5, values), at_slots), SUMAC_ERROR_ARGUMENT,
        "point 5 is out of range");
  SumacRestrictionDestroy(&restriction);
  SumacPointsDestroy(&points);
  SumacGeometryDestroy(&mesh.geometry);
}

static int fail(void *context, int num_points, const SumacReal *points, SumacReal *values) {
  (void)context, (void)num_points, (void)points, (void)values;
  return 9;
}

static void wrong_polynomials_are_refused(void) {
  Element e = {SUMAC_CELL_SIMPLEX, 2, 3};
  SumacBasis basis = element_basis(e, false);
  FAILS(SumacBasisSetPolynomials(basis, e.cell, 2, element_evaluate, &e), SUMAC_ERROR_ARGUMENT,
        "no polynomial of degree 2");
  FAILS(SumacBasisSetPolynomials(basis, e.cell, 17, element_evaluate, &e), SUMAC_ERROR_UNSUPPORTED,
        "limit of degree 16");
  FAILS(SumacBasisSetPolynomials(basis, SUMAC_CELL_PRISM, 3, element_evaluate, &e), SUMAC_ERROR_ARGUMENT, "not a cell");
  FAILS(SumacBasisSetPolynomials(basis, e.cell, 3, fail, NULL), SUMAC_ERROR_ARGUMENT, "failed with 9");
  OK(SumacBasisSetPolynomials(basis, e.cell, 3, element_evaluate, &e));
  FAILS(SumacBasisSetPolynomials(basis, e.cell, 3, element_evaluate, &e), SUMAC_ERROR_ARGUMENT, "already");
  SumacBasisDestroy(&basis);
}

static void fields_must_suit_the_points(void) {
  Mesh mesh = mesh_create((Element){SUMAC_CELL_SIMPLEX, 2, 1}, 2, COUNT(counts));
  Field field = field_create(&mesh, 2, 1);
  const Cloud cloud = cloud_create(&mesh, counts);
  SumacPoints points = cloud_points(&cloud, &mesh), others = cloud_points(&cloud, &mesh);
  SumacBasis bare = element_basis(field.element, false), on_box = element_basis((Element){SUMAC_CELL_BOX, 2, 1}, true);
  SumacQFunction mass = from_gallery("mass");
  SumacRestriction at_others, corners;
  SumacTerm term, ordinary;
  OK(SumacRestrictionCreateAtPoints(others, 5, 1, true, &at_others));
  OK(SumacRestrictionCreateStrided(device, 3, 4, 1, 1, 0, 4, 12, &corners));
  OK(SumacTermCreateAtPoints(points, mass, SUMAC_LINEAR, &term));
  OK(SumacTermCreate(mesh.geometry, mass, SUMAC_LINEAR, &ordinary));
  FAILS(SumacTermAddInput(term, SUMAC_VALUE, field.restriction, bare), SUMAC_ERROR_ARGUMENT,
        "SumacBasisSetPolynomials");
  FAILS(SumacTermAddInput(term, SUMAC_VALUE, corners, on_box), SUMAC_ERROR_ARGUMENT, "another reference cell");
  FAILS(SumacTermAddInput(term, SUMAC_VALUE, at_others, NULL), SUMAC_ERROR_ARGUMENT, "at the term's own points");
  FAILS(SumacTermAddInput(term, SUMAC_VALUE, field.restriction, NULL), SUMAC_ERROR_ARGUMENT,
        "at the term's own points");
  FAILS(SumacTermAddInput(ordinary, SUMAC_VALUE, at_others, NULL), SUMAC_ERROR_ARGUMENT, "needs a term at them");
  FAILS(SumacTermSetCells(term, 0, NULL), SUMAC_ERROR_ARGUMENT, "is its points");
  SumacTermDestroy(&term);
  SumacTermDestroy(&ordinary);
  SumacQFunctionDestroy(&mass);
  SumacRestrictionDestroy(&corners);
  SumacRestrictionDestroy(&at_others);
  SumacBasisDestroy(&bare);
  SumacBasisDestroy(&on_box);
  SumacPointsDestroy(&points);
  SumacPointsDestroy(&others);
  field_destroy(&field);
  SumacGeometryDestroy(&mesh.geometry);
}

static void operator_refuses_points_that_do_not_fit_and_recovers(void) {
  Mesh mesh = mesh_create((Element){SUMAC_CELL_BOX, 1, 1}, 1, COUNT(counts));
  Field field = field_create(&mesh, 1, 1);
  const Cloud cloud = cloud_create(&mesh, counts);
  SumacPoints points = cloud_points(&cloud, &mesh);
  SumacQFunction mass = from_gallery("mass");
  double *stored = poisoned(5), *ones = to_device(4, (double[]){1, 1, 1, 1});
  SumacRestriction at_points;
  SumacTerm term;
  OK(SumacRestrictionCreateAtPoints(points, 5, 1, true, &at_points));
  OK(SumacTermCreateAtPoints(points, mass, SUMAC_NONLINEAR, &term));
  OK(SumacTermAddInput(term, SUMAC_VALUE, field.restriction, field.basis));
  OK(SumacTermAddStoredOutput(term, at_points, stored));
  SumacOperator op = operator_of(term, field.length, 0);
  OK(SumacOperatorSetUp(op, SUMAC_PRODUCT));
  for (int number = 5; number >= 3; number -= 2) {
    cloud.numbers[0] = number;
    OK(cloud_set(&cloud, points));
    for (int again = 0; again < 2; again++)
      FAILS(SumacOperatorApply(op, SUMAC_OVERWRITE, ones, NULL), SUMAC_ERROR_ARGUMENT,
            number == 5 ? "point 5 is out of range" : "point 3 is in several slots");
  }
  cloud.numbers[0] = 4;
  OK(cloud_set(&cloud, points));
  OK(SumacOperatorApply(op, SUMAC_OVERWRITE, ones, NULL));
  CLOSE(5, to_host(5, stored), ((double[]){1, 1, 1, 1, 1}));
  SumacOperatorDestroy(&op);
  SumacRestrictionDestroy(&at_points);
  SumacQFunctionDestroy(&mass);
  SumacPointsDestroy(&points);
  field_destroy(&field);
  SumacGeometryDestroy(&mesh.geometry);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(bad_points_are_named_and_leave_the_old_ones);
  RUN(wrong_polynomials_are_refused);
  RUN(fields_must_suit_the_points);
  RUN(operator_refuses_points_that_do_not_fit_and_recovers);
  return harness_finish();
}
