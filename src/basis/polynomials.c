#include "basis/polynomials.h"

#include <math.h>

#define ROUNDING 4e-15

/* The Legendre polynomials of degrees n and n - 1. */
static void legendre(int n, long double x, long double *last, long double *before) {
  *last = 1;
  *before = 0;
  for (int k = 1; k <= n; k++) {
    const long double next = ((2 * k - 1) * x * *last - (k - 1) * *before) / k;
    *before = *last;
    *last = next;
  }
}

/* Newton's method from the Chebyshev points. Gauss points are the roots of P_n. Gauss-Lobatto points are those of
 * x P_n - P_{n-1}, one degree lower, whose derivative is (n + 1) P_n. */
void sumac_quadrature(SumacQuadrature rule, int count, SumacSamples *points, SumacSamples *weights) {
  const bool gauss = rule == SUMAC_GAUSS;
  const int n = gauss ? count : count - 1;
  points->count = weights->count = count;
  for (int i = 0; i < (count + 1) / 2; i++) {
    long double x = 2 * i + 1 == count ? 0 : -cos(gauss ? M_PI * (i + 0.75) / (n + 0.5) : M_PI * i / n), p, before;
    for (int step = 0; step < 12; step++) {
      legendre(n, x, &p, &before);
      x -= gauss ? p * (x * x - 1) / (n * (x * p - before)) : (x * p - before) / ((n + 1) * p);
    }
    legendre(n, x, &p, &before);
    const long double weight = gauss ? 2 * (1 - x * x) / (n * before * n * before) : 2 / (n * (n + 1) * p * p);
    points->at[count - 1 - i] = (SumacReal)-x;
    points->at[i] = (SumacReal)x;
    weights->at[i] = weights->at[count - 1 - i] = (SumacReal)weight;
  }
}

bool sumac_numbers_equal(int count, const SumacReal *a, const SumacReal *b) {
  for (int i = 0; i < count; i++)
    if (fabs(a[i] - b[i]) > ROUNDING) return false;
  return true;
}

bool sumac_samples_equal(const SumacSamples *a, const SumacSamples *b) {
  return a->count == b->count && sumac_numbers_equal(a->count, a->at, b->at);
}

bool sumac_samples_symmetric(const SumacSamples *samples) {
  for (int i = 0; i < samples->count; i++)
    if (fabs(samples->at[i] + samples->at[samples->count - 1 - i]) > ROUNDING) return false;
  return true;
}

SumacReal sumac_lagrange_at(const SumacSamples *nodes, int node, SumacReal point, bool derivative) {
  long double value = 1, slope = 0;
  for (int m = 0; m < nodes->count; m++) {
    if (m == node) continue;
    const long double gap = (long double)nodes->at[node] - nodes->at[m];
    const long double factor = ((long double)point - nodes->at[m]) / gap;
    slope = slope * factor + value / gap;
    value *= factor;
  }
  return (SumacReal)(derivative ? slope : value);
}

void sumac_lagrange(const SumacSamples *nodes, const SumacSamples *points, bool derivative, SumacLineTable *table) {
  table->rows = points->count;
  table->columns = nodes->count;
  for (int q = 0; q < points->count; q++)
    for (int n = 0; n < nodes->count; n++)
      table->at[q * nodes->count + n] = sumac_lagrange_at(nodes, n, points->at[q], derivative);
}

static inline void contract(const SumacLineTable *table, int rows, int columns, int outer, int inner,
                            const SumacReal *from, SumacReal *to) {
  for (int o = 0; o < outer; o++, from += (ptrdiff_t)columns * inner) {
    for (int r = 0; r < rows; r++) {
      for (int i = 0; i < inner; i++) {
        SumacReal sum = 0;
        for (int c = 0; c < columns; c++) sum += table->at[r * columns + c] * from[c * inner + i];
        *to++ = sum;
      }
    }
  }
}

void sumac_tensor_apply(int dim, const SumacLineTable *const tables[3], const SumacReal *from, SumacReal *to,
                        SumacReal *work) {
  int inner = 1;
  for (int d = 0; d < dim; d++) {
    int outer = 1;
    for (int e = d + 1; e < dim; e++) outer *= tables[e]->columns;
    SumacReal *result = (dim - d) % 2 == 1 ? to : work;
    if (tables[d]->rows == 2 && tables[d]->columns == 2) /* Of every multilinear cell, and unrolled by the compiler. */
      contract(tables[d], 2, 2, outer, inner, from, result);
    else
      contract(tables[d], tables[d]->rows, tables[d]->columns, outer, inner, from, result);
    inner *= tables[d]->rows;
    from = result;
  }
}
