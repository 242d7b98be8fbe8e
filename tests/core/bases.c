#include "box.h"

enum { ITEMS = 2 };

/* B as [part][point][node], where the parts are the value alone or the derivatives. */
static double *dense_matrix(int dim, const Rule *nodes, const Rule *points, bool gradient) {
  const int p = nodes->count, q = points->count, columns = power(p, dim), rows = power(q, dim);
  double *line = zeros(2 * q * p), *matrix = zeros((gradient ? dim : 1) * rows * columns), *entry = matrix;
  for (int k = 0; k < 2 * q * p; k++) line[k] = lagrange(nodes, k % p, points->at[k / p % q], k >= q * p);
  for (int part = 0; part < (gradient ? dim : 1); part++) {
    for (int k = 0; k < rows * columns; k++, entry++) {
      *entry = 1;
      for (int d = 0, row = k / columns, column = k % columns; d < dim; d++, row /= q, column /= p)
        *entry *= line[((gradient && d == part) * q + row % q) * p + column % p];
    }
  }
  return matrix;
}

static void expect_matrix(SumacBasis basis, SumacEvaluation evaluation, bool transposed, int rows, int columns,
                          const double *matrix) {
  const int in = transposed ? rows : columns, out = transposed ? columns : rows;
  const double *x = randoms(ITEMS * in), *on_device = to_device(ITEMS * in, x);
  double *wanted = zeros(ITEMS * out), *y = poisoned(ITEMS * out);
  for (SumacMode mode = SUMAC_OVERWRITE; mode <= SUMAC_ADD; mode++) {
    for (int item = 0; item < ITEMS; item++)
      for (int i = 0; i < out; i++)
        for (int j = 0; j < in; j++)
          wanted[item * out + i] += matrix[transposed ? j * columns + i : i * columns + j] * x[item * in + j];
    OK((transposed ? SumacBasisApplyTranspose : SumacBasisApply)(basis, evaluation, mode, ITEMS, on_device, y));
    CLOSE(ITEMS * out, to_host(ITEMS * out, y), wanted);
  }
}

static void expect_weights(SumacBasis basis, int dim, const Rule *points) {
  const int length = ITEMS * power(points->count, dim);
  double *wanted = zeros(length), *got = poisoned(length);
  for (SumacMode mode = SUMAC_OVERWRITE; mode <= SUMAC_ADD; mode++) {
    for (int i = 0; i < length; i++) {
      double weight = 1;
      for (int d = 0, at = i; d < dim; d++, at /= points->count) weight *= points->weights[at % points->count];
      wanted[i] += weight;
    }
    OK(SumacBasisApplyWeights(basis, mode, ITEMS, got));
    CLOSE(length, to_host(length, got), wanted);
  }
}

/* The nodes are neither symmetric nor in order. */
static void check_basis(int dim, int degree, int num_points) {
  const Rule rising = lopsided(chebyshev_nodes(degree + 1)), points = lopsided(gauss_rule(num_points));
  Rule nodes = rising;
  for (int i = 0; i <= degree; i++) nodes.at[i] = rising.at[(19 * i + 1) % (degree + 1)];
  SumacBasis basis = make_basis(dim, &nodes, &points);
  const int rows = power(num_points, dim), columns = power(degree + 1, dim);
  for (SumacEvaluation e = SUMAC_VALUE; e <= (degree > 0 ? SUMAC_GRADIENT : SUMAC_VALUE); e++) {
    const double *matrix = dense_matrix(dim, &nodes, &points, e == SUMAC_GRADIENT);
    expect_matrix(basis, e, false, e == SUMAC_GRADIENT ? dim * rows : rows, columns, matrix);
    expect_matrix(basis, e, true, e == SUMAC_GRADIENT ? dim * rows : rows, columns, matrix);
  }
  expect_weights(basis, dim, &points);
  SumacBasisDestroy(&basis);
  EXPECT(!basis);
}

static void more_points_than_nodes(void) {
  for (int degree = 0; degree <= 16; degree++)
    for (int dim = 1; dim <= (degree <= 5 ? 3 : 2); dim++) check_basis(dim, degree, degree + 2);
  check_basis(1, 16, 64);
  check_basis(2, 2, 64);
}

static void fewer_points_than_nodes(void) {
  for (int degree = 1; degree <= 16; degree++)
    for (int dim = 1; dim <= 3; dim++) check_basis(dim, degree, dim == 3 ? 1 + (degree - 1) % 3 : degree);
}

/* The points are where a basis of degree 1 takes the function x. */
static Rule rule_of(SumacQuadrature quadrature, int count) {
  SumacBasis basis;
  Rule rule = {.count = count};
  double *values = poisoned(count);
  OK(SumacBasisCreateLagrange(device, 1, 1, quadrature, count, &basis));
  OK(SumacBasisApply(basis, SUMAC_VALUE, SUMAC_OVERWRITE, 1, to_device(2, (double[]){-1, 1}), values));
  OK(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, count, values, rule.at));
  OK(SumacBasisApplyWeights(basis, SUMAC_OVERWRITE, 1, values));
  OK(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, count, values, rule.weights));
  SumacBasisDestroy(&basis);
  return rule;
}

static void expect_exact_to(const Rule *rule, int degree) {
  for (int i = 1; i < rule->count; i++) EXPECT(rule->at[i] > rule->at[i - 1]);
  for (int k = 0; k <= degree; k++) {
    double sum = 0;
    for (int i = 0; i < rule->count; i++) sum += rule->weights[i] * cos(k * acos(fmax(-1, fmin(1, rule->at[i]))));
    EXPECT(fabs(sum - (k % 2 ? 0 : 2.0 / (1 - k * k))) < 1e-13); /* The integral of a Chebyshev polynomial. */
  }
}

static void rules_have_their_degree_of_exactness(void) {
  for (int count = 1; count <= 64; count++) {
    const Rule gauss = rule_of(SUMAC_GAUSS, count);
    expect_exact_to(&gauss, 2 * count - 1);
    if (count == 1) continue;
    const Rule lobatto = rule_of(SUMAC_GAUSS_LOBATTO, count);
    expect_exact_to(&lobatto, 2 * count - 3);
    EXPECT(lobatto.at[0] == -1 && lobatto.at[count - 1] == 1);
  }
}

/* f = (x y + z)^degree + x, or its derivative in `direction`, on the tensor product of a rule. */
static void sample(const Rule *rule, int degree, int direction, double *values) {
  for (int i = 0, n = rule->count; i < n * n * n; i++) {
    const double x = rule->at[i % n], y = rule->at[i / n % n], z = rule->at[i / n / n], inner[3] = {y, x, 1};
    values[i] = direction < 0 ? pow(x * y + z, degree) + x
                              : degree * pow(x * y + z, degree - 1) * inner[direction] + (direction == 0);
  }
}

static void lagrange_bases_differentiate_polynomials(void) {
  for (int degree = 1; degree <= 16; degree++) {
    const Rule nodes = rule_of(SUMAC_GAUSS_LOBATTO, degree + 1), points = gauss_rule(degree + 2);
    const int num_nodes = power(degree + 1, 3), num_points = power(degree + 2, 3);
    double *f = zeros(num_nodes), *wanted = zeros(4 * num_points), *got = poisoned(4 * num_points);
    sample(&nodes, degree, -1, f);
    for (int d = -1; d < 3; d++) sample(&points, degree, d, wanted + (d + 1) * num_points);
    SumacBasis basis;
    OK(SumacBasisCreateLagrange(device, 3, degree, SUMAC_GAUSS, degree + 2, &basis));
    OK(SumacBasisApply(basis, SUMAC_VALUE, SUMAC_OVERWRITE, 1, to_device(num_nodes, f), got));
    OK(SumacBasisApply(basis, SUMAC_GRADIENT, SUMAC_OVERWRITE, 1, to_device(num_nodes, f), got + num_points));
    CLOSE(4 * num_points, to_host(4 * num_points, got), wanted);
    SumacBasisDestroy(&basis);
  }
}

/* These many values are done in several rounds. Each function is a constant of its own. */
static void any_number_of_functions(void) {
  enum { FUNCTIONS = 1100, POINTS = 64 * 64 };
  SumacBasis basis;
  OK(SumacBasisCreateLagrange(device, 2, 1, SUMAC_GAUSS, 64, &basis));
  OK(SumacBasisApply(basis, SUMAC_GRADIENT, SUMAC_OVERWRITE, 0, NULL, NULL));
  OK(SumacBasisApplyWeights(basis, SUMAC_OVERWRITE, 0, NULL));
  double *f = zeros(4 * FUNCTIONS), *at_points = poisoned(FUNCTIONS * POINTS), *back = poisoned(4 * FUNCTIONS);
  for (int i = 0; i < 4 * FUNCTIONS; i++) f[i] = 1 + (i >> 2);
  OK(SumacBasisApply(basis, SUMAC_VALUE, SUMAC_OVERWRITE, FUNCTIONS, to_device(4 * FUNCTIONS, f), at_points));
  OK(SumacBasisApplyTranspose(basis, SUMAC_VALUE, SUMAC_OVERWRITE, FUNCTIONS, at_points, back));
  for (int i = 0; i < 4 * FUNCTIONS; i++) f[i] *= POINTS / 4.0;
  CLOSE(4 * FUNCTIONS, to_host(4 * FUNCTIONS, back), f);
  SumacBasisDestroy(&basis);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(more_points_than_nodes);
  RUN(fewer_points_than_nodes);
  RUN(rules_have_their_degree_of_exactness);
  RUN(lagrange_bases_differentiate_polynomials);
  RUN(any_number_of_functions);
  return harness_finish();
}
