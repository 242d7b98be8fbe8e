/* Whole operators against closed forms. */
#include "box.h"

static double sum(SumacSize length, const double *values) {
  double total = 0;
  for (SumacSize i = 0; i < length; i++) total += values[i];
  return total;
}

/* u_c = c + slope . x, which every space holds on every mesh of its degree or less. */
static const double slope[3] = {2, -3, 0.5};

static double *linear_field(const Space *space, int components) {
  const int dim = space->box.dim;
  double *u = zeros(space->length);
  for (SumacSize i = 0; i < space->length; i++)
    u[i] = (double)(i % components) + dot(dim, slope, space->positions + i / components * dim);
  return u;
}

static double energy(SumacOperator op, const Space *space, const double *u) {
  return dot(space->length, u, apply(op, space->length, u, space->length));
}

static SumacTerm gallery_term(const Space *space, const char *name, SumacEvaluation evaluation) {
  SumacQFunction qfunction = from_gallery(name);
  SumacTerm term = space_term(space, qfunction, SUMAC_SYMMETRIC, evaluation, evaluation);
  SumacQFunctionDestroy(&qfunction);
  return term;
}

static bool is_described_as(SumacOperator op, const char *words) {
  char *text;
  OK(SumacOperatorDescribe(op, &text));
  const bool found = strstr(text, words);
  free(text);
  return found;
}

/* On the unit square u = 2x - 3y has these integrals: 4/3 of u², 13 of |∇u|², and 3 of u² on the side x = 0. */
static void terms_add_up_and_parameters_change_with_no_compilation(void) {
  Space space = space_create(box_create(2, 3, STRAIGHT, 1), 2, 3, 1);
  SumacQFunction mass = from_gallery("mass");
  SumacOperator op = operator_of(gallery_term(&space, "diffusion", SUMAC_GRADIENT), space.length, space.length);
  SumacTerm term = space_term(&space, mass, SUMAC_SYMMETRIC, SUMAC_VALUE, SUMAC_VALUE);
  OK(SumacOperatorAddTerm(op, term));
  OK(SumacTermSetFaces(term, 3, (SumacIndex[]){0, 3, 6}, (int[]){0, 0, 0}));
  OK(SumacOperatorAddTerm(op, term));
  OK(SumacTermSetCells(term, 0, NULL));
  OK(SumacOperatorAddTerm(op, term));
  SumacTermDestroy(&term);
  const double *u = linear_field(&space, 1);
  space_destroy(&space);
  NEAR(energy(op, &space, u), 13 + 4.0 / 3 + 3);

  const SumacSize bytes = kernel_bytes();
  OK(SumacQFunctionSetParameters(mass, sizeof(double), &(double){6}));
  SumacQFunctionDestroy(&mass);
  NEAR(energy(op, &space, u), 13 + 6 * (4.0 / 3 + 3));
  EXPECT(kernel_bytes() == bytes);
  SumacOperatorDestroy(&op);
}

static void no_terms_give_zero(void) {
  SumacOperator op;
  OK(SumacOperatorCreate(device, 3, 70, &op));
  EXPECT_RESULT(same_bits(70, apply(op, 3, randoms(3), 70), zeros(70)));
  SumacOperatorDestroy(&op);
}

static void a_source_takes_position_and_time_and_no_input(void) {
  Space space = space_create(box_create(2, 3, STRAIGHT, 1), 1, 3, 1);
  SumacQFunction qfunction =
      from_string("SUMAC_QFUNCTION(source)(const SumacReal t[1], SumacReal f[1], const SumacReal x[2]) {\n"
                  "  f[0] = (1 + t[0]) * x[0] * x[1] * x[1];\n"
                  "}",
                  "source");
  SumacTerm term;
  OK(SumacTermCreate(space.geometry, qfunction, SUMAC_NONLINEAR, &term));
  OK(SumacTermAddBuiltin(term, SUMAC_TIME));
  OK(SumacTermAddOutput(term, SUMAC_VALUE, space.restriction, space.basis));
  OK(SumacTermAddBuiltin(term, SUMAC_POSITION));
  SumacOperator op = operator_of(term, 0, space.length);
  NEAR(sum(space.length, apply(op, 0, NULL, space.length)), 1.0 / 6);
  SumacOperatorSetTime(op, 2);
  NEAR(sum(space.length, apply(op, 0, NULL, space.length)), 0.5);
  SumacOperatorDestroy(&op);
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
}

typedef struct {
  SumacSize length, count;
  const double *values;
  double *dense;
} Dense;

static int add_listed(void *context, int num_rows, const SumacIndex *rows, int num_columns, const SumacIndex *columns,
                      const SumacReal *values) {
  Dense *d = context;
  for (int k = 0; k < num_rows * num_columns; k++, d->count++)
    if (d->values) d->dense[rows[k / num_columns] * d->length + columns[k % num_columns]] += d->values[d->count];
  return values != NULL;
}

/* What is left after the skipped arguments is the 2 x 2 matrix [1 2; 3 4] times a mass matrix. */
static void skipped_arguments_leave_a_block_with_entries_and_point_blocks(void) {
  Space space = space_create(box_create(2, 3, DISTORTED, 1), 2, 3, 2);
  const SumacSize n = space.length;
  SumacQFunction qfunction =
      from_string("SUMAC_QFUNCTION(f)(const SumacReal p[3], const SumacReal u[2], SumacReal q[1], SumacReal v[2]) {\n"
                  "  v[0] = u[0] + 2 * u[1] + p[2];\n  v[1] = 3 * u[0] + 4 * u[1];\n  q[0] = u[0];\n}",
                  "f");
  SumacTerm term;
  OK(SumacTermCreate(space.geometry, qfunction, SUMAC_LINEAR, &term));
  FAILS(SumacTermSkipArgument(term, 0, false), SUMAC_ERROR_ARGUMENT, "0 values");
  OK(SumacTermSkipArgument(term, 3, false));
  OK(SumacTermAddInput(term, SUMAC_VALUE, space.restriction, space.basis));
  OK(SumacTermSkipArgument(term, 1, true));
  OK(SumacTermAddOutput(term, SUMAC_VALUE, space.restriction, space.basis));
  SumacOperator op = operator_of(term, n, n), mass = operator_of(gallery_term(&space, "mass", SUMAC_VALUE), n, n);

  Dense dense = {.length = n};
  OK(SumacOperatorListElements(op, add_listed, &dense));
  double *values = poisoned(dense.count), *x = randoms(n), *mixed = zeros(n), *product = zeros(n);
  OK(SumacOperatorGetElementMatrices(op, values));
  dense = (Dense){n, 0, to_host(dense.count, values), zeros(n * n)};
  OK(SumacOperatorListElements(op, add_listed, &dense));
  for (SumacSize i = 0; i < n; i++) {
    mixed[i] = (double)(1 + i % 2 * 2) * x[i - i % 2] + (double)(2 + i % 2 * 2) * x[i - i % 2 + 1];
    product[i] = dot(n, dense.dense + i * n, x);
  }
  CLOSE(n, apply(op, n, x, n), apply(mass, n, mixed, n));
  CLOSE(n, product, apply(mass, n, mixed, n));

  for (int component = 1; component >= -1; component--) {
    double *column = poisoned(n);
    SumacOperatorSetDiagonalComponent(op, component);
    OK(SumacOperatorGetDiagonal(op, SUMAC_OVERWRITE, column));
    for (SumacSize i = 0; i < n; i++) product[i] = dense.dense[i * n + (component < 0 ? i : i - i % 2 + component)];
    CLOSE(n, to_host(n, column), product);
  }
  SumacOperatorDestroy(&op);
  SumacOperatorDestroy(&mass);
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
}

/* The reference cell is 2 wide, and a cell of the mesh 1/3. */
static void the_determinant_is_that_of_the_cell_or_face(void) {
  Space space = space_create(box_create(2, 3, STRAIGHT, 1), 1, 2, 1);
  SumacQFunction qfunction =
      from_string("SUMAC_QFUNCTION(f)(const SumacReal det[1], SumacReal f[1]) { *f = *det; }", "f");
  for (int faces = 0; faces < 2; faces++) {
    SumacTerm term;
    OK(SumacTermCreate(space.geometry, qfunction, SUMAC_NONLINEAR, &term));
    if (faces) OK(SumacTermSetFaces(term, 3, (SumacIndex[]){0, 4, 8}, (int[]){0, 3, 1}));
    OK(SumacTermAddBuiltin(term, SUMAC_DETERMINANT));
    OK(SumacTermAddOutput(term, SUMAC_VALUE, space.restriction, space.basis));
    SumacOperator op = operator_of(term, 0, space.length);
    NEAR(sum(space.length, apply(op, 0, NULL, space.length)), faces ? 1.0 / 6 : 1.0 / 36);
    SumacOperatorDestroy(&op);
  }
  SumacQFunctionDestroy(&qfunction);
  space_destroy(&space);
}

static const char *const cubic =
    "SUMAC_QFUNCTION(residual)(const SumacReal u[1], const SumacReal k[1], SumacReal f[1], SumacReal df[1]) {\n"
    "  f[0] = k[0] * u[0] * u[0] * u[0];\n"
    "  df[0] = 3 * k[0] * u[0] * u[0];\n"
    "}\n"
    "SUMAC_QFUNCTION(jacobian)(const SumacReal du[1], SumacReal f[1], const SumacReal df[1]) { f[0] = df[0] * du[0]; }";

/* The residual is homogeneous of degree 3, so J(u) u = 3 F(u). */
static void a_residual_stores_what_its_jacobian_reads(void) {
  enum { CELLS = 25, POINTS = 9 };
  Space space = space_create(box_create(2, 5, STRAIGHT, 1), 1, 3, 1);
  const SumacSize n = space.length;
  SumacQFunction residual = from_string(cubic, "residual"), jacobian = from_string(cubic, "jacobian");
  double *u = linear_field(&space, 1), *k = zeros(n), *stored = poisoned(CELLS * POINTS);
  for (SumacSize i = 0; i < n; i++) k[i] = 4;
  SumacRestriction at_points;
  OK(SumacRestrictionCreateStrided(device, CELLS, POINTS, 1, 1, POINTS, POINTS, CELLS * POINTS, &at_points));
  SumacTerm term;
  OK(SumacTermCreate(space.geometry, residual, SUMAC_NONLINEAR, &term));
  OK(SumacTermAddInput(term, SUMAC_VALUE, space.restriction, space.basis));
  OK(SumacTermAddPassiveInput(term, SUMAC_VALUE, space.restriction, space.basis, to_device(n, k)));
  OK(SumacTermAddOutput(term, SUMAC_VALUE, space.restriction, space.basis));
  OK(SumacTermAddStoredOutput(term, at_points, stored));
  SumacOperator f = operator_of(term, n, n);
  term = space_term(&space, jacobian, SUMAC_SYMMETRIC, SUMAC_VALUE, SUMAC_VALUE);
  OK(SumacTermAddPassiveInput(term, SUMAC_VALUE, at_points, NULL, stored));
  SumacOperator j = operator_of(term, n, n);

  NEAR(sum(n, apply(f, n, u, n)), 4 * -1.75); /* The integral of (2x - 3y)³ is -7/4. */
  OK(SumacOperatorSetArray(f, 0, 1, to_device(n, randoms(n))));
  double *thrice = apply(f, n, u, n);
  for (SumacSize i = 0; i < n; i++) thrice[i] *= 3;
  EXPECT_RESULT(fabs(sum(n, thrice) - 3 * 4 * -1.75) > 1);
  CLOSE(n, apply(j, n, u, n), thrice);
  SumacOperatorDestroy(&f);
  SumacOperatorDestroy(&j);
  SumacRestrictionDestroy(&at_points);
  SumacQFunctionDestroy(&residual);
  SumacQFunctionDestroy(&jacobian);
  space_destroy(&space);
}

static void affine_and_curved_cells_get_their_own_kernels(void) {
  Space space = space_create(box_create(2, 40, CURVED_INSIDE, 3), 3, 4, 1);
  SumacOperator op = operator_of(gallery_term(&space, "diffusion", SUMAC_GRADIENT), space.length, space.length);
  expect_close(__FILE__, __LINE__, 1, &(double){energy(op, &space, linear_field(&space, 1))}, &(double){13}, 1e-10);
  EXPECT(is_described_as(op, "1200 cells, geometry affine") && is_described_as(op, "400 cells, geometry curved"));
  SumacOperatorDestroy(&op);
  space_destroy(&space);
}

/* The work arrays of one cell outgrow a GPU's shared memory. */
static void hexahedra_of_degree_16_with_three_components(void) {
  Space space = space_create(box_create(3, 2, STRAIGHT, 1), 16, 17, 3);
  SumacOperator op = operator_of(gallery_term(&space, "diffusion", SUMAC_GRADIENT), space.length, space.length);
  const double got = energy(op, &space, linear_field(&space, 3));
  expect_close(__FILE__, __LINE__, 1, &got, &(double){3 * dot(3, slope, slope)}, 1e-10);
  EXPECT(backend == SUMAC_BACKEND_CPU || is_described_as(op, "slower"));
  SumacOperatorDestroy(&op);
  space_destroy(&space);
}

/* Each degree has a kernel of another shape, and the mesh has far more cells than a GPU takes at once. */
static void products_repeat_bit_for_bit_and_annihilate_linear_fields_inside(void) {
  static const int degrees[] = {1, 2, 4, 7}, sides[] = {41, 29, 19, 11};
  for (int k = 0; k < COUNT(degrees); k++) {
    const int cells = backend == SUMAC_BACKEND_CPU || !kernels_run ? 3 : sides[k], side = cells * degrees[k] + 1;
    Space space = space_create(box_create(3, cells, DISTORTED, 1), degrees[k], degrees[k] + 2, 1);
    const SumacSize n = space.length;
    SumacOperator op = operator_of(gallery_term(&space, "diffusion", SUMAC_GRADIENT), n, n);
    const double *flux = apply(op, n, linear_field(&space, 1), n);
    for (int i = 0; i < n; i++) {
      bool inside = true;
      for (int d = 0, rest = i; d < 3; d++, rest /= side) inside &= rest % side > 0 && rest % side < side - 1;
      EXPECT_RESULT(!inside || fabs(flux[i]) < 1e-12);
    }
    const double *x = randoms(n), *first = apply(op, n, x, n);
    EXPECT_RESULT(dot(n, x, first) > 0);
    for (int i = 0; i < 5; i++) EXPECT(same_bits(n, apply(op, n, x, n), first));
    SumacOperatorDestroy(&op);
    space_destroy(&space);
  }
}

static void degree_4_takes_under_40_bytes_a_dof(void) {
  Space space = space_create(box_create(3, 8, DISTORTED, 1), 4, 6, 1);
  SumacOperator op = operator_of(gallery_term(&space, "diffusion", SUMAC_GRADIENT), space.length, space.length);
  SumacSize bytes;
  double flops;
  OK(SumacOperatorSetUp(op, SUMAC_PRODUCT));
  OK(SumacOperatorGetCost(op, &flops, &bytes));
  EXPECT(bytes > 512 * 125 * (SumacSize)sizeof(SumacIndex) && bytes < 40 * space.length);
  EXPECT(flops > 512 * 216 * 36 && flops < 512 * 2 * 125 * 125 * 2);
  SumacOperatorDestroy(&op);
  space_destroy(&space);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(terms_add_up_and_parameters_change_with_no_compilation);
  RUN(no_terms_give_zero);
  RUN(a_source_takes_position_and_time_and_no_input);
  RUN(skipped_arguments_leave_a_block_with_entries_and_point_blocks);
  RUN(the_determinant_is_that_of_the_cell_or_face);
  RUN(a_residual_stores_what_its_jacobian_reads);
  RUN(affine_and_curved_cells_get_their_own_kernels);
  RUN(hexahedra_of_degree_16_with_three_components);
  RUN(products_repeat_bit_for_bit_and_annihilate_linear_fields_inside);
  RUN(degree_4_takes_under_40_bytes_a_dof);
  return harness_finish();
}
