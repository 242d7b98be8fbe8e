/* The vector work of solvers and sparse matrices, against dense loops. */
#include "box.h"

#include <sumac/private/sparse.h>

typedef struct {
  SumacBlocks rows, columns;
  int height, width;
  double *dense;
  SumacSparse sparse;
} Matrix;

/* Each seventh row is empty, but for the diagonal of a square matrix. */
static Matrix random_matrix(SumacBlocks rows, SumacBlocks columns, double density) {
  Matrix m = {rows, columns, rows.count * rows.size, columns.count * columns.size};
  const double *dice = randoms(rows.count * columns.count), *values = randoms(m.height * m.width);
  SumacEntries e = {rows, columns, host_array(rows.count + 1, sizeof *e.starts),
                    host_array(rows.count * columns.count, sizeof *e.indices)};
  m.dense = zeros(m.height * m.width);
  for (int i = 0, count = 0; i < rows.count; e.starts[++i] = count)
    for (int j = 0; j < columns.count; j++)
      if ((i % 7 != 3 && fabs(dice[i * columns.count + j]) < density) || (i == j && m.height == m.width))
        e.indices[count++] = j;
  for (int i = 0, at = 0; i < m.height; i++)
    for (SumacSize k = e.starts[i / rows.size]; k < e.starts[i / rows.size + 1]; k++)
      for (int c = 0; c < columns.size; c++) m.dense[i * m.width + e.indices[k] * columns.size + c] = values[at++];
  OK(SumacSparseCreate(device, &e, &m.sparse));
  OK(SumacSparseSetValues(m.sparse, values));
  return m;
}

static double *multiply(int height, int inner, int width, const double *a, const double *b) {
  double *c = zeros(height * width);
  for (int i = 0; i < height * width; i++)
    for (int k = 0; k < inner; k++) c[i] += a[i / width * inner + k] * b[k * width + i % width];
  return c;
}

static void expect_entries(SumacSparse sparse, int height, int width, const double *wanted) {
  SumacEntries e = {0};
  double *dense = zeros(height * width);
  OK(SumacSparseGetEntries(sparse, true, &e));
  const double *value = e.values;
  for (int i = 0; i < height && kernels_run; i++) {
    for (SumacSize k = e.starts[i / e.rows.size]; k < e.starts[i / e.rows.size + 1]; k++) {
      EXPECT(k == e.starts[i / e.rows.size] || e.indices[k] > e.indices[k - 1]);
      for (int c = 0; c < e.columns.size; c++) dense[i * width + e.indices[k] * e.columns.size + c] = *value++;
    }
  }
  SumacEntriesFree(&e);
  CLOSE(height * width, dense, wanted);
}

static const int sizes[][2] = {{1, 1}, {3, 3}, {3, 6}, {6, 3}, {2, 5}};

/* The last has so many rows that a GPU takes three at once. */
static void products_with_vectors_have_ghosts(void) {
  for (int s = 0; s <= 3 * COUNT(sizes); s++) {
    const int blocks = s < 3 * COUNT(sizes) ? 50 : 3000, *size = sizes[blocks == 50 ? s / 3 : 3],
              owned[] = {blocks * size[0], 140 * size[1]};
    Matrix m = random_matrix((SumacBlocks){blocks + 11, blocks, size[0]}, (SumacBlocks){150, 140, size[1]},
                             pow(0.1, (s + 1) % 3));
    const double *x = randoms(m.width), *in = to_device(owned[1], x),
                 *in_ghosts = to_device(10 * size[1], x + owned[1]);
    double *wanted = multiply(m.height, m.width, 1, m.dense, x), *out = poisoned(owned[0]),
           *ghosts = poisoned(11 * size[0]);
    OK(SumacSparseApply(m.sparse, SUMAC_OVERWRITE, in, in_ghosts, out, NULL));
    OK(SumacSparseApply(m.sparse, SUMAC_ADD, in, in_ghosts, out, ghosts));
    for (int i = 0; i < owned[0]; i++) wanted[i] *= 2;
    CLOSE(owned[0], to_host(owned[0], out), wanted);
    CLOSE(11 * size[0], to_host(11 * size[0], ghosts), wanted + owned[0]);

    SumacSparse rounded = NULL;
    OK(SumacSparseRound(m.sparse, 0x1p40, &rounded));
    OK(SumacSparseApply(rounded, SUMAC_OVERWRITE, in, in_ghosts, out, NULL));
    for (int i = 0; i < m.height * m.width; i++) m.dense[i] = (float)m.dense[i];
    CLOSE(owned[0], to_host(owned[0], out), multiply(m.height, m.width, 1, m.dense, x));
    SumacSparseDestroy(&rounded);
    SumacSparseDestroy(&m.sparse);
  }
}

/* The second round has the patterns of the first. */
static void galerkin_products_match_dense_ones(void) {
  for (int s = 0; s < COUNT(sizes); s++) {
    const SumacBlocks fine = {40, 33, sizes[s][0]}, coarse = {23, 20, sizes[s][1]};
    Matrix a = random_matrix(fine, fine, 0.1), p = random_matrix(fine, coarse, 0.1);
    SumacSparse r = NULL, ap = NULL, rap = NULL;
    double *transpose = zeros(p.height * p.width);
    for (int i = 0; i < p.height * p.width; i++) transpose[i % p.width * p.height + i / p.width] = p.dense[i];
    OK(SumacSparseTranspose(p.sparse, &r));
    expect_entries(r, p.width, p.height, transpose);
    for (int round = 0; round < 2; round++) {
      const double *shifts = randoms(a.height);
      OK(SumacSparseShift(a.sparse, to_device(a.height, shifts)));
      for (int i = 0; i < fine.owned * fine.size; i++) a.dense[i * a.width + i] += shifts[i];
      OK(SumacSparseMultiply(a.sparse, p.sparse, &ap));
      OK(SumacSparseMultiply(r, ap, &rap));
      expect_entries(
          rap, p.width, p.width,
          multiply(p.width, p.height, p.width, transpose, multiply(a.height, a.width, p.width, a.dense, p.dense)));
    }
    double *diagonal = poisoned(a.height), *wanted = zeros(a.height);
    OK(SumacSparseGetDiagonal(a.sparse, diagonal, diagonal + fine.owned * fine.size));
    for (int i = 0; i < a.height; i++) wanted[i] = a.dense[i * a.width + i];
    CLOSE(a.height, to_host(a.height, diagonal), wanted);
    SumacSparse *all[] = {&a.sparse, &p.sparse, &r, &ap, &rap};
    for (int i = 0; i < COUNT(all); i++) SumacSparseDestroy(all[i]);
  }
}

static void smoothing_steps_follow_their_formula(void) {
  enum { N = 3 * 37 };
  Matrix m = random_matrix((SumacBlocks){37, 37, 3}, (SumacBlocks){37, 37, 3}, 0.3);
  const double *b = randoms(N), *inverse = randoms(N);
  double *d = zeros(N), *x = zeros(N), *defect = zeros(N), *first = poisoned(N), *second = poisoned(N);
  SumacRelaxation step = {.take = 0.7,
                          .starts = true,
                          .b = to_device(N, b),
                          .inverse = to_device(N, inverse),
                          .d = first,
                          .defect = poisoned(N),
                          .next_d = first,
                          .x = poisoned(N)};
  OK(SumacVectorRelax(device, N, &step));
  for (int i = 0; i < N; i++) x[i] = d[i] = 0.7 * inverse[i] * b[i], defect[i] = -b[i];
  step.keep = 0.4, step.starts = false, step.b = NULL;
  for (int fused = 0; fused < 2; fused++) {
    const double *product = multiply(N, N, 1, m.dense, d);
    step.adds_d = fused;
    step.next_d = fused ? second : first;
    if (!fused) OK(SumacSparseApply(m.sparse, SUMAC_ADD, step.d, NULL, step.defect, NULL));
    OK(fused ? SumacSparseRelax(m.sparse, &step) : SumacVectorRelax(device, N, &step));
    for (int i = 0; i < N; i++) {
      defect[i] += product[i];
      x[i] += fused * d[i];
      x[i] += d[i] = 0.4 * d[i] - 0.7 * inverse[i] * defect[i];
    }
    CLOSE(N, to_host(N, step.x), x);
    CLOSE(N, to_host(N, step.next_d), d);
  }
  SumacSparseDestroy(&m.sparse);
}

/* The longest has more entries than a GPU's dot product has threads. */
static void vectors_of_any_length_are_combined(void) {
  const int lengths[] = {1, 70, 600001};
  for (int k = 0; k < COUNT(lengths); k++) {
    const int n = lengths[k];
    double *u = randoms(n), *v = randoms(n), *wanted = zeros(n), *out = poisoned(n);
    const double *du = to_device(n, u), *dv = to_device(n, v);
    SumacDots dots;
    OK(SumacVectorDot(device, n, du, dv, NULL, &dots));
    CLOSE(3, ((double[]){dots.uv, dots.uu, dots.vv}), ((double[]){dot(n, u, v), dot(n, u, u), dot(n, v, v)}));
    OK(SumacVectorCombine(device, n, 2, du, NULL, dv, 0, out));
    OK(SumacVectorCombine(device, n, 3, du, NULL, NULL, -1, out));
    for (int i = 0; i < n; i++) wanted[i] = 3 * u[i] - 2 * u[i] * v[i];
    CLOSE(n, to_host(n, out), wanted);
  }
}

static void zeros_have_an_inverse_and_no_noise(void) {
  const double entries[] = {4, 0, -0.25};
  double *diagonal = to_device(3, entries), *out = poisoned(3), *last = poisoned(1);
  OK(SumacVectorSign(device, 3, diagonal, out));
  CLOSE(3, to_host(3, out), ((double[]){1, 0, -1}));
  OK(SumacVectorRootOfRatio(device, 3, to_device(3, (double[]){1, 1, 1}), diagonal, out));
  CLOSE(3, to_host(3, out), ((double[]){0.5, 0, 2}));
  OK(SumacVectorInvert(device, 3, 10, diagonal, out));
  CLOSE(3, to_host(3, diagonal), ((double[]){0.25, 1, -4}));
  OK(SumacVectorInvert(device, 1, 12, to_device(1, (double[]){1}), last));
  const double *noise = to_host(3, out);
  EXPECT_RESULT(noise[0] != 0 && fabs(noise[0]) < 2 && noise[1] == 0 && 2 * noise[2] == *to_host(1, last));
}

/* The CPU takes these elements in several runs. */
static void assembled_sum_has_the_operators_product(void) {
  static const char *const names[] = {"diffusion", "mass"};
  for (int components = 1; components <= 3; components += 2) {
    Space space = space_create(box_create(2, 24, DISTORTED, 1), 2, 3, components);
    const double *x = randoms(space.length);
    double *wanted = zeros(space.length), *y = poisoned(space.length);
    SumacAssembly assembly = NULL;
    SumacSparse sparse = NULL;
    SumacOperator ops[2];
    for (int k = 0; k < 2; k++) {
      SumacQFunction qfunction = from_gallery(names[k]);
      const SumacEvaluation evaluation = k == 0 ? SUMAC_GRADIENT : SUMAC_VALUE;
      ops[k] = operator_of(space_term(&space, qfunction, SUMAC_SYMMETRIC, evaluation, evaluation), space.length,
                           space.length);
      SumacQFunctionDestroy(&qfunction);
      const double *product = apply(ops[k], space.length, x, space.length);
      for (SumacSize i = 0; i < space.length; i++) wanted[i] += (1 + 99 * k) * product[i];
    }
    OK(SumacAssemblyCreate(2, ops, components, true, true, &assembly, &sparse));
    for (int k = 0; k < 4; k++)
      OK(SumacAssemblyRun(assembly, k % 2, 1 + 99 * (k % 2), k % 2 ? SUMAC_ADD : SUMAC_OVERWRITE, sparse));
    OK(SumacSparseApply(sparse, SUMAC_OVERWRITE, to_device(space.length, x), NULL, y, NULL));
    CLOSE(space.length, to_host(space.length, y), wanted);
    EXPECT(SumacSparseCount(sparse) == (SumacSize)power(components * (8 * 24 + 1), 2));
    SumacAssemblyDestroy(&assembly);
    SumacSparseDestroy(&sparse);
    FAILS(SumacAssemblyCreate(2, ops, 7, true, false, &assembly, &sparse), SUMAC_ERROR_ARGUMENT, "are not blocks of 7");
    SumacAssemblyDestroy(&assembly);
    for (int k = 0; k < 2; k++) SumacOperatorDestroy(&ops[k]);
    space_destroy(&space);
  }
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(products_with_vectors_have_ghosts);
  RUN(galerkin_products_match_dense_ones);
  RUN(smoothing_steps_follow_their_formula);
  RUN(vectors_of_any_length_are_combined);
  RUN(zeros_have_an_inverse_and_no_noise);
  RUN(assembled_sum_has_the_operators_product);
  return harness_finish();
}
