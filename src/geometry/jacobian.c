#include "geometry/jacobian.h"

#include <math.h>

static SumacReal cofactor(const SumacJacobian *j, int row, int column) {
  const int r = (row + 1) % j->dim, s = (row + 2) % 3, c = (column + 1) % j->dim, d = (column + 2) % 3;
  if (j->dim == 3) return j->at[r][c] * j->at[s][d] - j->at[r][d] * j->at[s][c];
  return j->dim == 1 ? 1 : row == column ? j->at[r][c] : -j->at[r][c];
}

static SumacReal length_of_row(const SumacJacobian *j, int row) {
  SumacReal square = 0;
  for (int i = 0; i < j->dim; i++) square += j->at[row][i] * j->at[row][i];
  return sqrt(square);
}

static void set_to_normal(SumacJacobian *j, int row, SumacReal length) {
  for (int i = 0; i < j->dim; i++) j->at[row][i] = cofactor(j, row, i);
  const SumacReal found = length_of_row(j, row);
  for (int i = 0; i < j->dim && found > 0; i++) j->at[row][i] *= length / found;
}

/* Makes an embedded cell's Jacobian square, by normals of the given length that leave its determinant positive. */
static void complete(SumacJacobian *j, SumacReal length) {
  if (j->dim - j->cell_dim == 2) {
    const int across = fabs(j->at[0][0]) < fabs(j->at[0][1]) ? 0 : 1;
    for (int i = 0; i < 3; i++) j->at[2][i] = i == across;
  }
  for (int row = j->cell_dim; row < j->dim; row++) set_to_normal(j, row, length);
}

static SumacReal square_determinant(const SumacJacobian *j) {
  SumacReal det = 0;
  for (int i = 0; i < j->dim; i++) det += j->at[0][i] * cofactor(j, 0, i);
  return det;
}

SumacReal sumac_determinant(SumacJacobian jacobian) {
  complete(&jacobian, 1);
  return square_determinant(&jacobian);
}

SumacReal sumac_jacobian_size(const SumacJacobian *jacobian) {
  SumacReal size = 1;
  for (int d = 0; d < jacobian->cell_dim; d++) {
    SumacReal edge = 0;
    for (int i = 0; i < jacobian->dim; i++) edge += fabs(jacobian->at[d][i]);
    size *= edge;
  }
  return size;
}

bool sumac_invert(SumacJacobian jacobian, int orientation, SumacJacobian *inverse) {
  if (!(orientation * sumac_determinant(jacobian) > 1e-8 * sumac_jacobian_size(&jacobian))) return false;
  if (jacobian.cell_dim < jacobian.dim) complete(&jacobian, length_of_row(&jacobian, 0));
  const SumacReal det = square_determinant(&jacobian);
  *inverse = jacobian;
  for (int d = 0; d < jacobian.dim; d++)
    for (int i = 0; i < jacobian.dim; i++) inverse->at[d][i] = cofactor(&jacobian, d, i) / det;
  return true;
}

SumacReal sumac_reference_length(const SumacJacobian *inverse, const SumacReal *vector, SumacSize stride) {
  SumacReal longest = 0;
  for (int d = 0; d < inverse->dim; d++) {
    SumacReal sum = 0;
    for (int i = 0; i < inverse->dim; i++) sum += inverse->at[d][i] * vector[i * stride];
    longest = SUMAC_MAX(longest, fabs(sum));
  }
  return longest;
}
