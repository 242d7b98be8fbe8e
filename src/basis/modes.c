#include "basis/modes.h"

#include "basis/basis.h"

#include <math.h>

/* Newton's factors on even steps are binomial coefficients, and a function's coefficients are then its differences. */
static void set_factors(SumacModes *modes, int direction, const SumacSamples *nodes) {
  const bool is_newtons = direction < modes->simplex_dim;
  SumacReal *roots = modes->roots[direction];
  for (int i = 0; i < modes->size; i++)
    roots[i] = is_newtons ? -1 + 2.0 * i / SUMAC_MAX(modes->size - 1, 1) : nodes->at[i];
  for (int i = 0; i < modes->size; i++) {
    SumacReal product = 1;
    for (int j = 0; j < (is_newtons ? i : modes->size); j++) product *= j == i ? 1 : roots[i] - roots[j];
    modes->scales[direction][i] = 1 / product;
  }
}

SumacModes sumac_modes(int dim, const SumacSamples *nodes, const SumacTabulation *tabulation) {
  SumacModes modes = {.dim = dim};
  SumacSamples lobatto = {0}, weights;
  if (tabulation) {
    lobatto.count = tabulation->degree + 1;
    if (tabulation->degree > 0 && tabulation->simplex_dim < dim)
      sumac_quadrature(SUMAC_GAUSS_LOBATTO, tabulation->degree + 1, &lobatto, &weights);
    nodes = &lobatto;
    modes.simplex_dim = tabulation->simplex_dim;
    modes.matrix = tabulation->in_modes;
  }
  modes.size = nodes->count;
  modes.count = sumac_power(modes.size, dim);
  for (int d = 0; d < dim; d++) set_factors(&modes, d, nodes);
  return modes;
}

/* Each factor's value and derivative. */
static void evaluate_factors(const SumacModes *modes, int direction, SumacReal x, SumacReal factors[][2]) {
  const SumacReal *roots = modes->roots[direction];
  SumacReal value = 1, slope = 0;
  for (int i = 0; i < modes->size; i++) {
    factors[i][0] = modes->scales[direction][i] * value;
    factors[i][1] = modes->scales[direction][i] * slope;
    slope = slope * (x - roots[i]) + value;
    value *= x - roots[i];
  }
  value = 1, slope = 0;
  for (int i = modes->size - 1; i >= 0 && direction >= modes->simplex_dim; i--) {
    factors[i][1] = factors[i][1] * value + factors[i][0] * slope;
    factors[i][0] *= value;
    slope = slope * (x - roots[i]) + value;
    value *= x - roots[i];
  }
}

void sumac_modes_evaluate(const SumacModes *modes, const SumacReal *point, int count, const SumacReal *coefficients,
                          SumacReal (*jets)[4]) {
  SumacReal f[3][SUMAC_MAX_NODES][2] = {0};
  const int rows = modes->dim > 1 ? modes->size : 1, planes = modes->dim > 2 ? modes->size : 1;
  for (int d = 0; d < 3; d++) {
    f[d][0][0] = 1;
    if (d < modes->dim) evaluate_factors(modes, d, point[d], f[d]);
  }
  for (int c = 0; c < count; c++) {
    SumacReal sums[4] = {0};
    for (int k = 0; k < planes; k++) {
      for (int j = 0; j < rows; j++, coefficients += modes->size) {
        SumacReal value = 0, slope = 0;
        for (int i = 0; i < modes->size; i++) {
          value += coefficients[i] * f[0][i][0];
          slope += coefficients[i] * f[0][i][1];
        }
        sums[0] += value * f[1][j][0] * f[2][k][0];
        sums[1] += slope * f[1][j][0] * f[2][k][0];
        sums[2] += value * f[1][j][1] * f[2][k][0];
        sums[3] += value * f[1][j][0] * f[2][k][1];
      }
    }
    memcpy(jets[c], sums, sizeof sums);
  }
}

SumacReal sumac_modes_overshoot(const SumacModes *modes, const SumacReal *point) {
  SumacReal across = -2, most = -1;
  for (int d = 0; d < modes->dim; d++) {
    most = SUMAC_MAX(most, fabs(point[d]) - 1);
    if (d < modes->simplex_dim) across += point[d] + 1;
  }
  return SUMAC_MAX(most, across);
}

static int place_on(const SumacModes *modes, int mode, int direction) {
  return mode / sumac_power(modes->size, direction) % modes->size;
}

static bool is_used(const SumacModes *modes, int mode) {
  int degree = 0;
  for (int d = 0; d < modes->simplex_dim; d++) degree += place_on(modes, mode, d);
  return degree < modes->size;
}

/* From a function's values where the modes have their roots to its coefficients. */
static void take_differences(const SumacModes *modes, SumacReal *values) {
  for (int d = 0; d < modes->simplex_dim; d++)
    for (int order = 1; order < modes->size; order++)
      for (int m = modes->count - 1; m > 0; m--)
        if (place_on(modes, m, d) >= order && is_used(modes, m)) values[m] -= values[m - sumac_power(modes->size, d)];
}

static SumacStatus fit(SumacBasis basis, const SumacModes *modes, SumacBasisFn *evaluate, void *context,
                       SumacReal *matrix) {
  const SumacSize functions = (SumacSize)basis->tabulation->num_nodes * basis->tabulation->width;
  SUMAC_SCOPED SumacReal *points = NULL;
  SUMAC_SCOPED SumacReal *values = NULL;
  SUMAC_NEW(basis->device, modes->count * modes->dim, points);
  SUMAC_NEW(basis->device, modes->count * functions, values);
  int count = 0;
  for (int m = 0; m < modes->count; count += is_used(modes, m), m++)
    for (int d = 0; d < modes->dim; d++) points[count * modes->dim + d] = modes->roots[d][place_on(modes, m, d)];
  const int result = evaluate(context, count, points, values);
  SUMAC_CHECK_ARGUMENT(result == 0, basis->device, "the function that evaluates a basis failed with %d", result);
  const SumacReal *value = values;
  for (int m = 0; m < modes->count; m++)
    for (SumacSize f = 0; f < functions && is_used(modes, m); f++) matrix[f * modes->count + m] = *value++;
  for (SumacSize f = 0; f < functions; f++) take_differences(modes, matrix + f * modes->count);
  return SUMAC_SUCCESS;
}

/* A few of the table's points tell a wrong degree, cell or function. */
static SumacStatus compare_with_table(SumacBasis basis, const SumacModes *modes, const SumacReal *matrix) {
  enum { FEW = 16 };
  const SumacTabulation *t = basis->tabulation;
  const SumacSheet *sheet = sumac_sheet(t, SUMAC_NONE);
  for (int q = 0; q < sheet->num_points; q += 1 + sheet->num_points / FEW) {
    for (int f = 0; f < t->num_nodes * t->width; f++) {
      SumacReal jets[1][4];
      sumac_modes_evaluate(modes, sheet->points + (SumacSize)q * t->dim, 1, matrix + (SumacSize)f * modes->count, jets);
      for (int jet = 0; jet <= t->dim; jet++) {
        const SumacReal wanted = sumac_sheet_row(t, SUMAC_NONE, q, f % t->width, jet)[f / t->width];
        SUMAC_CHECK_ARGUMENT(fabs(jets[0][jet] - wanted) <= 1e-8 * (1 + fabs(wanted)), basis->device,
                             "function %d of a basis is no polynomial of degree %d on that cell: at point %d its table "
                             "has the %s %g, and the polynomial %g",
                             f / t->width, modes->size - 1, q, jet == 0 ? "value" : "derivative", wanted, jets[0][jet]);
      }
    }
  }
  return SUMAC_SUCCESS;
}

SumacStatus SumacBasisSetPolynomials(SumacBasis basis, SumacCell cell, int degree, SumacBasisFn *evaluate,
                                     void *context) {
  enum { MOST_NUMBERS = 1 << 25 };
  SumacDevice device = basis->device;
  SumacTabulation *t = basis->tabulation;
  SUMAC_CHECK_ARGUMENT(t && !t->in_modes, device, "the basis has its polynomials already");
  SUMAC_CHECK_ARGUMENT(cell == SUMAC_CELL_BOX || cell == SUMAC_CELL_SIMPLEX ||
                           (cell == SUMAC_CELL_PRISM && t->dim == 3),
                       device, "%d is not a cell of %d dimensions", (int)cell, t->dim);
  SUMAC_CHECK_ARGUMENT(degree >= 0 && evaluate, device, "polynomials need a degree from 0 on, and a function");
  const SumacSize functions = (SumacSize)t->num_nodes * t->width;
  SUMAC_CHECK(degree < SUMAC_MAX_NODES && functions * sumac_power(degree + 1, t->dim) <= MOST_NUMBERS, device,
              SUMAC_ERROR_UNSUPPORTED, "%d polynomials of degree %d are past the limit of degree %d or of %d numbers",
              t->num_nodes, degree, SUMAC_MAX_NODES - 1, MOST_NUMBERS);
  SumacTabulation tried = *t;
  tried.degree = degree;
  tried.simplex_dim = cell == SUMAC_CELL_BOX || t->dim == 1 ? 0 : cell == SUMAC_CELL_PRISM ? 2 : t->dim;
  const SumacModes modes = sumac_modes(t->dim, NULL, &tried);
  SUMAC_SCOPED SumacReal *matrix = NULL;
  SUMAC_NEW(device, functions * modes.count, matrix);
  SUMAC_TRY(fit(basis, &modes, evaluate, context, matrix));
  SUMAC_TRY(compare_with_table(basis, &modes, matrix));
  t->degree = degree;
  t->simplex_dim = tried.simplex_dim;
  t->in_modes = matrix;
  matrix = NULL;
  return SUMAC_SUCCESS;
}
