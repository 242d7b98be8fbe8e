/* What the symmetric interior penalty method adds to poisson.h, at one point of a face. */
#include "poisson.h"

/* The normal points from side 0 to side 1. */
SUMAC_QFUNCTION(interior_penalty)
(const SumacReal *penalty, const SumacReal n[SUMAC_DIM], const SumacReal h[1], const SumacReal u[2],
 const SumacReal grad_u[2][SUMAC_DIM], SumacReal v[2], SumacReal flux[2][SUMAC_DIM]) {
  const SumacReal jump = u[0] - u[1];

  v[0] = *penalty / h[0] * jump;
  for (int d = 0; d < SUMAC_DIM; d++) {
    v[0] -= n[d] * (grad_u[0][d] + grad_u[1][d]) / 2;
    flux[0][d] = flux[1][d] = -n[d] * jump / 2;
  }
  v[1] = -v[0];
}

/* On the boundary, the jump is u less its known value. These are the two parts of that. */
SUMAC_QFUNCTION(boundary_penalty)
(const SumacReal *penalty, const SumacReal n[SUMAC_DIM], const SumacReal h[1], const SumacReal u[1],
 const SumacReal grad_u[SUMAC_DIM], SumacReal v[1], SumacReal flux[SUMAC_DIM]) {
  v[0] = 2 * *penalty / h[0] * u[0];
  for (int d = 0; d < SUMAC_DIM; d++) {
    v[0] -= n[d] * grad_u[d];
    flux[d] = -n[d] * u[0];
  }
}

SUMAC_QFUNCTION(boundary_values)
(const SumacReal *penalty, const SumacReal n[SUMAC_DIM], const SumacReal h[1], const SumacReal x[SUMAC_DIM],
 SumacReal v[1], SumacReal flux[SUMAC_DIM]) {
  v[0] = -2 * *penalty / h[0] * Exact(SUMAC_DIM, x);
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = n[d] * Exact(SUMAC_DIM, x);
}
