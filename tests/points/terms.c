/* Terms at points, against a plain sum over the points and against the ordinary terms. */
#include "cloud.h"

#define TEXT(...) #__VA_ARGS__

/* It is unsymmetric, couples the components, and takes all that a point can carry. */
static const char transport[] = TEXT(SUMAC_QFUNCTION(transport)(
    const SumacReal x[SUMAC_DIM], const SumacReal carried[2], const SumacReal u[SUMAC_SIZE(2)],
    const SumacReal grad_u[SUMAC_SIZE(3)], SumacReal v[SUMAC_SIZE(4)], SumacReal flux[SUMAC_SIZE(5)]) {
  for (int c = 0; c < SUMAC_SIZE(2); c++) {
    v[c] = carried[0] * u[c] + 0.5 * u[0] + x[0] * grad_u[c * SUMAC_DIM];
    for (int i = 0; i < SUMAC_DIM; i++) flux[c * SUMAC_DIM + i] = carried[1] * grad_u[c * SUMAC_DIM + i] + x[i] * u[c];
  }
});

/* Gives each function's value and physical gradient, by Cramer's rule on a Jacobian that is padded to 3 by 3. */
static void find_jets(const Mesh *mesh, const Field *field, int cell, const double *place, double (*jets)[4]) {
  double j[3][3] = {{1}, {0, 1}, {0, 0, 1}}, cofactors[3][3];
  for (int d = 0; d < mesh->map.dim; d++) mesh_map(mesh, cell, place, d, j[d]);
  for (int k = 0; k < 9; k++) {
    const int d = k / 3, i = k % 3;
    cofactors[d][i] = j[(d + 1) % 3][(i + 1) % 3] * j[(d + 2) % 3][(i + 2) % 3] -
                      j[(d + 1) % 3][(i + 2) % 3] * j[(d + 2) % 3][(i + 1) % 3];
  }
  for (int n = 0; n < field->num_nodes; n++) {
    memset(jets[n], 0, sizeof jets[n]);
    jets[n][0] = element_function(field->element, n, place, -1);
    for (int d = 0; d < mesh->map.dim; d++) {
      const double slope = element_function(field->element, n, place, d) / dot(3, j[0], cofactors[0]);
      for (int i = 0; i < 3; i++) jets[n][1 + i] += slope * cofactors[d][i];
    }
  }
}

static double *sum_plainly(const Mesh *mesh, const Field *field, const Cloud *cloud, const double *carried) {
  const SumacSize nodes = field->num_nodes, length = field->length;
  double *matrix = zeros(length * length), (*jets)[4] = host_array(nodes, sizeof *jets);
  EACH_POINT (cell, slot, cloud) {
    const double *place = cloud->places + slot * mesh->map.dim, weight = cloud->weights[slot];
    const double a = carried[cloud->numbers[slot]], b = carried[cloud->num_points + cloud->numbers[slot]];
    double x[3] = {0};
    mesh_map(mesh, (int)cell, place, -1, x);
    find_jets(mesh, field, (int)cell, place, jets);
    for (int k = 0; k < nodes * nodes * field->components; k++) {
      const SumacSize m = k % nodes, n = k / nodes % nodes, c = k / nodes / nodes;
      const double *v = jets[m], *u = jets[n];
      double *row = matrix + (field->offsets[cell * nodes + m] + c) * length + field->offsets[cell * nodes + n];
      row[0] += weight * 0.5 * v[0] * u[0];
      row[c] += weight * (v[0] * (a * u[0] + x[0] * u[1]) + b * dot(3, v + 1, u + 1) + dot(3, v + 1, x) * u[0]);
    }
  }
  return matrix;
}

static void expect_matrix(SumacOperator op, SumacSize rows, SumacSize columns, const double *matrix) {
  double *x = randoms(columns), *y = randoms(rows), *product = zeros(rows), *transposed = zeros(columns);
  for (SumacSize k = 0; k < rows * columns; k++) {
    product[k / columns] += matrix[k] * x[k % columns];
    transposed[k % columns] += matrix[k] * y[k / columns];
  }
  CLOSE(rows, apply(op, columns, x, rows), product);
  double *result = poisoned(columns);
  OK(SumacOperatorApplyTranspose(op, SUMAC_OVERWRITE, to_device(rows, y), result));
  CLOSE(columns, to_host(columns, result), transposed);
  CLOSE(rows * columns, assemble(op, rows, columns), matrix);
  if (rows != columns) return;
  for (SumacSize i = 0; i < rows; i++) product[i] = matrix[i * columns + i];
  OK(SumacOperatorGetDiagonal(op, SUMAC_OVERWRITE, result));
  CLOSE(rows, to_host(rows, result), product);
}

typedef struct {
  const char *name;
  Element map;
  int degree, components;
  bool is_atomic;
} Case;

static void term_is_the_plain_sum(const void *data) {
  static const int counts[] = {3, 0, 1, 300, 0, 17, 2, 1, 33, 9, 16, 1};
  const Case *test = data;
  Mesh mesh = mesh_create(test->map, test->map.dim, COUNT(counts));
  Field field = field_create(&mesh, test->degree, test->components);
  const Cloud cloud = cloud_create(&mesh, counts);
  const double *carried = randoms(2 * (SumacSize)cloud.num_points);
  SumacPoints points = cloud_points(&cloud, &mesh);
  SumacQFunction qfunction = from_string(transport, "transport");
  SumacRestriction at_points;
  SumacTerm term;
  OK(SumacRestrictionCreateAtPoints(points, cloud.num_points, 2, false, &at_points));
  OK(SumacTermCreateAtPoints(points, qfunction, SUMAC_LINEAR, &term));
  OK(SumacTermAddBuiltin(term, SUMAC_POSITION));
  OK(SumacTermAddPassiveInput(term, SUMAC_VALUE, at_points, NULL, to_device(2 * (SumacSize)cloud.num_points, carried)));
  for (int f = 0; f < 4; f++)
    OK((f < 2 ? SumacTermAddInput : SumacTermAddOutput)(term, f % 2, field.restriction, field.basis));
  SumacOperator op = operator_of(term, field.length, field.length);
  OK(SumacOperatorSetDeterministic(op, !test->is_atomic));
  SumacPointsDestroy(&points);
  expect_matrix(op, field.length, field.length, sum_plainly(&mesh, &field, &cloud, carried));
  SumacOperatorDestroy(&op);
  SumacRestrictionDestroy(&at_points);
  SumacQFunctionDestroy(&qfunction);
  field_destroy(&field);
  SumacGeometryDestroy(&mesh.geometry);
}

/* Some points are in several cells, and the array has room for more. */
static void deposit_is_the_plain_sum(void) {
  static const int counts[] = {3, 0, 1, 70, 0, 17, 2, 1, 33, 9};
  enum { CAPACITY = 101, COMPONENTS = 2, LENGTH = CAPACITY * COMPONENTS };
  Mesh mesh = mesh_create((Element){SUMAC_CELL_BOX, 2, 1}, 2, COUNT(counts));
  Field field = field_create(&mesh, 2, COMPONENTS);
  Cloud cloud = cloud_create(&mesh, counts);
  double *matrix = zeros(field.length * LENGTH);
  EACH_POINT (cell, slot, &cloud) {
    const int number = cloud.numbers[slot] %= 97;
    for (int k = 0; k < field.num_nodes * COMPONENTS; k++) {
      const int n = k / COMPONENTS, c = k % COMPONENTS;
      matrix[(field.offsets[cell * field.num_nodes + n] + c) * LENGTH + number * COMPONENTS + c] +=
          cloud.weights[slot] * element_function(field.element, n, cloud.places + 2 * slot, -1);
    }
  }
  SumacPoints points = cloud_points(&cloud, &mesh);
  SumacRestriction values;
  OK(SumacRestrictionCreateAtPoints(points, CAPACITY, COMPONENTS, true, &values));
  SumacOperator op = mass_at(points, &field, values, LENGTH);
  expect_matrix(op, field.length, LENGTH, matrix);
  SumacOperatorDestroy(&op);
  SumacRestrictionDestroy(&values);
  SumacPointsDestroy(&points);
  field_destroy(&field);
  SumacGeometryDestroy(&mesh.geometry);
}

/* The points have the rule's weights, so the term at them multiplies by the determinant itself. */
static void gauss_points_give_the_ordinary_operator(void) {
  static const char source[] =
      TEXT(SUMAC_QFUNCTION(scaled)(const SumacReal det[1], const SumacReal grad_u[3], SumacReal flux[3]) {
        for (int i = 0; i < 3; i++) flux[i] = det[0] * grad_u[i];
      });
  enum { SIDE = 3, EACH = SIDE * SIDE * SIDE, CELLS = 8, SLOTS = CELLS * EACH };
  const Rule rule = gauss_rule(SIDE);
  Space space = space_create(box_create(3, 2, CURVED, 2), 2, SIDE, 1);
  SumacQFunction diffusion = from_gallery("diffusion"), scaled = from_string(source, "scaled");
  SumacIndex offsets[CELLS + 1];
  double places[SLOTS][3], weights[SLOTS];
  SumacPoints points;
  SumacTerm term;
  for (int cell = 0; cell <= CELLS; cell++) offsets[cell] = cell * EACH;
  for (int slot = 0; slot < SLOTS; slot++) weights[slot] = tensor_point(3, &rule, -1, slot % EACH, places[slot]);
  OK(SumacPointsCreate(space.geometry, &points));
  OK(SumacPointsSet(points, offsets, NULL, NULL, places[0], weights));
  OK(SumacTermCreateAtPoints(points, scaled, SUMAC_SYMMETRIC, &term));
  OK(SumacTermAddBuiltin(term, SUMAC_DETERMINANT));
  OK(SumacTermAddInput(term, SUMAC_GRADIENT, space.restriction, space.basis));
  OK(SumacTermAddOutput(term, SUMAC_GRADIENT, space.restriction, space.basis));
  SumacOperator ops[2] = {operator_of(term, space.length, space.length),
                          operator_of(space_term(&space, diffusion, SUMAC_SYMMETRIC, SUMAC_GRADIENT, SUMAC_GRADIENT),
                                      space.length, space.length)};
  const double *x = randoms(space.length);
  CLOSE(space.length, apply(ops[0], space.length, x, space.length), apply(ops[1], space.length, x, space.length));
  for (int i = 0; i < 2; i++) SumacOperatorDestroy(&ops[i]);
  SumacPointsDestroy(&points);
  SumacQFunctionDestroy(&scaled);
  SumacQFunctionDestroy(&diffusion);
  space_destroy(&space);
}

/* The state is read and stored in one array, so a point that ran twice would show. */
static void stored_output_updates_each_point_once(void) {
  static const char source[] =
      TEXT(SUMAC_QFUNCTION(advance)(const SumacReal x[2], const SumacReal before[2], SumacReal after[2]) {
        for (int i = 0; i < 2; i++) after[i] = 2 * before[i] + x[i];
      });
  static const int counts[] = {3, 0, 1, 300, 0, 17, 2, 1, 33, 9, 4};
  Mesh mesh = mesh_create((Element){SUMAC_CELL_SIMPLEX, 2, 2}, 2, COUNT(counts));
  const Cloud cloud = cloud_create(&mesh, counts);
  const SumacSize length = 2 * (SumacSize)cloud.num_points;
  double *wanted = randoms(length), *state = to_device(length, wanted);
  EACH_POINT (cell, slot, &cloud) {
    double x[2], *own = wanted + 2 * (SumacSize)cloud.numbers[slot];
    mesh_map(&mesh, (int)cell, cloud.places + 2 * slot, -1, x);
    for (int i = 0; i < 2; i++) own[i] = 2 * own[i] + x[i];
  }
  SumacPoints points = cloud_points(&cloud, &mesh);
  SumacQFunction qfunction = from_string(source, "advance");
  SumacRestriction at_points;
  SumacTerm term;
  OK(SumacRestrictionCreateAtPoints(points, cloud.num_points, 2, true, &at_points));
  OK(SumacTermCreateAtPoints(points, qfunction, SUMAC_NONLINEAR, &term));
  OK(SumacTermAddBuiltin(term, SUMAC_POSITION));
  OK(SumacTermAddPassiveInput(term, SUMAC_VALUE, at_points, NULL, state));
  OK(SumacTermAddStoredOutput(term, at_points, state));
  SumacOperator op = operator_of(term, 0, 0);
  OK(SumacOperatorApply(op, SUMAC_OVERWRITE, NULL, NULL));
  CLOSE(length, to_host(length, state), wanted);
  SumacOperatorDestroy(&op);
  SumacRestrictionDestroy(&at_points);
  SumacQFunctionDestroy(&qfunction);
  SumacPointsDestroy(&points);
  SumacGeometryDestroy(&mesh.geometry);
}

/* The tests whose names start with "kernels" make every kind of kernel, and run for the compilers of GPUs too. */
static void libceeds_form_takes_each_points_own_weight(void) {
  Mesh mesh = mesh_create((Element){SUMAC_CELL_BOX, 2, 1}, 2, 3);
  Field field = field_create(&mesh, 1, 1);
  const Cloud cloud = cloud_create(&mesh, (int[]){5, 0, 2});
  SumacPoints points = cloud_points(&cloud, &mesh);
  SumacQFunction q =
      from_string("CEED_QFUNCTION(f)(void *c, CeedInt n, const CeedScalar *const *in, CeedScalar *const *out) {"
                  "  out[0][0] = in[0][0] * in[1][0]; return 0; }",
                  "f");
  SumacTerm term;
  OK(SumacTermCreateAtPoints(points, q, SUMAC_SYMMETRIC, &term));
  OK(SumacTermAddBuiltin(term, SUMAC_WEIGHT));
  OK(SumacTermAddInput(term, SUMAC_VALUE, field.restriction, field.basis));
  OK(SumacTermAddOutput(term, SUMAC_VALUE, field.restriction, field.basis));
  const SumacSize n = field.length;
  SumacOperator ours = operator_of(term, n, n), native = mass_at(points, &field, NULL, 0);
  const double *u = randoms(n);
  CLOSE(n, apply(ours, n, u, n), apply(native, n, u, n));
  SumacOperatorDestroy(&ours);
  SumacOperatorDestroy(&native);
  SumacQFunctionDestroy(&q);
  SumacPointsDestroy(&points);
  field_destroy(&field);
  SumacGeometryDestroy(&mesh.geometry);
}

int main(int argc, char **argv) {
  static const Case cases[] = {
      {"term_on_segments", {SUMAC_CELL_BOX, 1, 3}, 4, 1, false},
      {"term_on_curved_quadrilaterals_with_atomic_sums", {SUMAC_CELL_BOX, 2, 2}, 1, 3, true},
      {"term_on_distorted_hexahedra", {SUMAC_CELL_BOX, 3, 1}, 3, 1, false},
      {"kernels_on_curved_tetrahedra", {SUMAC_CELL_SIMPLEX, 3, 2}, 2, 1, false},
  };
  harness_start(argc, argv);
  for (int i = 0; i < COUNT(cases); i++) run_case(cases[i].name, term_is_the_plain_sum, &cases[i]);
  run_plain("kernels_of_a_deposit", deposit_is_the_plain_sum);
  RUN(gauss_points_give_the_ordinary_operator);
  RUN(stored_output_updates_each_point_once);
  RUN(libceeds_form_takes_each_points_own_weight);
  return harness_finish();
}
