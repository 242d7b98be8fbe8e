/* Terms with many components or values, whose kernels loop where those of small ones are unrolled. */
#include "reference.h"

#define V SUMAC_VALUE
#define G SUMAC_GRADIENT

// clang-format off
static const TermCase cases[] = {
  {"five_components", 2, 2, 2, DISTORTED, .spaces = {{1, 5}}, .fields = {{'i', 0, G}, {'o', 0, V}}, .essential = true},
  {"two_spaces_with_many_values", 2, 3, 2, DISTORTED, .spaces = {{1, 6}, {0, 2}}, .ghosts = true,
   .fields = {{'i', 0, G}, {'i', 0, V}, {'i', 1, V}, {'o', 1, G}, {'o', 0, G}, {'o', 0, V}}},
  {"few_components_with_many_values", 3, 2, 2, DISTORTED, .spaces = {{1, 3}}, .symmetric = true,
   .fields = {{'i', 0, G}, {'i', 0, V}, {'i', 0, G}, {'o', 0, G}, {'o', 0, V}, {'o', 0, G}}},
  {"symmetric_qfunction_between_two_spaces", 2, 2, 2, SHEARED, .spaces = {{1, 10}, {0, 20}}, .symmetric = true,
   .fields = {{'i', 0, G}, {'o', 1, V}}},
  {"vector_functions_beside_components", 2, 2, 3, DISTORTED, .tabulated = true,
   .spaces = {{1, 2, SUMAC_MAPPING_COVARIANT, true}, {1, 3}}, .fields = {{'i', 0, V}, {'i', 1, G}, {'o', 0, V}, {'o', 1, G}}},
};
// clang-format on

enum { DIM = 2, COMPONENTS = 5, JETS = COMPONENTS * DIM, CELLS_A_SIDE = 3, POINTS = 4 };

static double coupling(int i, int j) { return 1 + (3 * i + 7 * j) % 5; }

/* The tangent is stored whole at each point, and is `coupling` times the identity of the directions. The QFunction also
 * copies it to `copy`, and runs `more` at its end. */
static SumacOperator create_system(const Space *space, SumacLinearity linearity, const char *more, double **tangent,
                                   double **copy) {
  const SumacSize length = (SumacSize)space->box.num_cells * JETS * JETS * POINTS;
  SumacQFunction q = from_string(
      printed(
          "enum { N = %d };\n"
          "SUMAC_QFUNCTION(f)(const SumacReal u[N], SumacReal v[N], const SumacReal d[N][N], SumacReal copy[N][N]) {\n"
          "  for (int i = 0; i < N; i++)\n"
          "    for (int j = 0; j < N; j++) v[i] += (copy[i][j] = d[i][j]) * u[j];\n  %s\n}",
          JETS, more),
      "f");
  SumacTerm term = space_term(space, q, linearity, G, G);
  SumacRestriction stored;
  *tangent = zeros(length);
  for (SumacSize k = 0; k < length; k++) {
    const int i = (int)(k / POINTS / JETS % JETS), j = (int)(k / POINTS % JETS);
    (*tangent)[k] = i % DIM == j % DIM ? coupling(i / DIM, j / DIM) : 0;
  }
  *copy = poisoned(length);
  OK(SumacRestrictionCreateStrided(device, space->box.num_cells, POINTS, JETS * JETS, 1, POINTS, JETS * JETS * POINTS,
                                   length, &stored));
  OK(SumacTermAddPassiveInput(term, V, stored, NULL, to_device(length, *tangent)));
  OK(SumacTermAddStoredOutput(term, stored, *copy));
  SumacRestrictionDestroy(&stored);
  SumacQFunctionDestroy(&q);
  return operator_of(term, space->length, space->length);
}

static SumacOperator create_diffusion(const Space *space) {
  SumacQFunction q = from_gallery("diffusion");
  SumacOperator op = operator_of(space_term(space, q, SUMAC_SYMMETRIC, G, G), space->length, space->length);
  SumacQFunctionDestroy(&q);
  return op;
}

static double *diagonal_of(SumacOperator op, SumacSize length) {
  double *diagonal = poisoned(length);
  OK(SumacOperatorGetDiagonal(op, SUMAC_OVERWRITE, diagonal));
  return to_host(length, diagonal);
}

static void a_stored_tangent_gives_the_kronecker_product(void) {
  const Box box = box_create(DIM, CELLS_A_SIDE, DISTORTED, 1);
  Space scalar = space_create(box, 1, 2, 1), space = space_create(box, 1, 2, COMPONENTS);
  const SumacSize n = space.length, stored = (SumacSize)box.num_cells * JETS * JETS * POINTS;
  double *tangent, *copy, *x = randoms(n), *wanted = zeros(n), *component = zeros(scalar.length);
  SumacOperator laplacian = create_diffusion(&scalar), op = create_system(&space, SUMAC_LINEAR, "", &tangent, &copy);
  for (int j = 0; j < COMPONENTS; j++) {
    for (SumacSize node = 0; node < scalar.length; node++) component[node] = x[node * COMPONENTS + j];
    const double *y = apply(laplacian, scalar.length, component, scalar.length);
    for (SumacSize k = 0; k < n; k++) wanted[k] += coupling((int)(k % COMPONENTS), j) * y[k / COMPONENTS];
  }
  CLOSE(n, apply(op, n, x, n), wanted);
  CLOSE(stored, to_host(stored, copy), tangent);

  const double *diagonal = diagonal_of(laplacian, scalar.length);
  for (int column = -1; column < COMPONENTS; column++) {
    for (SumacSize k = 0; k < n; k++) {
      const int row = (int)(k % COMPONENTS);
      wanted[k] = coupling(row, column < 0 ? row : column) * diagonal[k / COMPONENTS];
    }
    SumacOperatorSetDiagonalComponent(op, column);
    CLOSE(n, diagonal_of(op, n), wanted);
  }
  SumacOperatorDestroy(&op);
  SumacOperatorDestroy(&laplacian);
  space_destroy(&space);
  space_destroy(&scalar);
}

static void false_declarations_are_found(void) {
  Space space = space_create(box_create(DIM, CELLS_A_SIDE, DISTORTED, 1), 1, 2, COMPONENTS);
  double *tangent, *copy;
  SumacOperator op = create_system(&space, SUMAC_SYMMETRIC, "", &tangent, &copy);
  FAILS(SumacOperatorCheck(op), SUMAC_ERROR_ARGUMENT, "is not symmetric");
  SumacOperatorDestroy(&op);
  op = create_system(&space, SUMAC_LINEAR, "v[3] += d[N - 1][N - 1] * u[0] * u[1];", &tangent, &copy);
  FAILS(SumacOperatorCheck(op), SUMAC_ERROR_ARGUMENT, "is not linear");
  SumacOperatorDestroy(&op);
  space_destroy(&space);
}

static SumacSize count_bytes_of_diagonal(int components) {
  Space space = space_create(box_create(DIM, 1, STRAIGHT, 1), 1, 2, components);
  SumacOperator op = create_diffusion(&space);
  const SumacSize before = kernel_bytes();
  OK(SumacOperatorCompile(op, SUMAC_DIAGONAL));
  SumacOperatorDestroy(&op);
  space_destroy(&space);
  return kernel_bytes() - before;
}

static void a_diagonals_code_grows_no_faster_than_the_components(void) {
  count_bytes_of_diagonal(1); /* This brings the kernel of a GPU's sums. */
  EXPECT(count_bytes_of_diagonal(15) <= 3 * count_bytes_of_diagonal(5));
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  for (int i = 0; i < COUNT(cases); i++) run_case(cases[i].name, term_matches_dense_matrix, &cases[i]);
  RUN(a_stored_tangent_gives_the_kronecker_product);
  if (kernels_run) RUN(false_declarations_are_found);
  RUN(a_diagonals_code_grows_no_faster_than_the_components);
  return harness_finish();
}
