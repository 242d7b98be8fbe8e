/* The QFunctions of the tests of interior faces. Each gives the same for both orders of the sides. */
#include <math.h>
#include <sumac/qfunction.h>

/* It is unsymmetric, and couples the components of a vector. */
SUMAC_QFUNCTION(coupling)
(const SumacReal x[SUMAC_DIM], const SumacReal n[SUMAC_DIM], const SumacReal k[2], const SumacReal u[2][SUMAC_DIM],
 const SumacReal grad_u[2][SUMAC_DIM][SUMAC_DIM], const SumacReal div_u[2], SumacReal v[2][SUMAC_DIM],
 SumacReal flux[2][SUMAC_DIM][SUMAC_DIM]) {
  for (int i = 0; i < SUMAC_DIM; i++) {
    v[0][i] = (1 + x[0]) * (u[0][i] - u[1][i]) + n[i] * (div_u[0] + div_u[1]);
    for (int j = 0; j < SUMAC_DIM; j++) {
      v[0][i] -= (k[0] * grad_u[0][i][j] + k[1] * grad_u[1][i][j]) * n[j];
      for (int side = 0; side < 2; side++) flux[side][i][j] = k[side] * (u[0][i] - u[1][i]) * n[j];
    }
    v[1][i] = -v[0][i];
  }
}

SUMAC_QFUNCTION(penalty)
(const SumacReal n[SUMAC_DIM], const SumacReal h[1], const SumacReal u[2], const SumacReal grad_u[2][SUMAC_DIM],
 SumacReal v[2], SumacReal flux[2][SUMAC_DIM]) {
  v[0] = 20 / h[0] * (u[0] - u[1]);
  for (int d = 0; d < SUMAC_DIM; d++) {
    v[0] -= n[d] * (grad_u[0][d] + grad_u[1][d]) / 2;
    flux[0][d] = flux[1][d] = -n[d] * (u[0] - u[1]) / 2;
  }
  v[1] = -v[0];
}

SUMAC_QFUNCTION(kink)(const SumacReal grad_u[2][SUMAC_DIM], SumacReal flux[2][SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[0][d] = -(flux[1][d] = grad_u[1][d] - grad_u[0][d]);
}

SUMAC_QFUNCTION(jump_energy)(const SumacReal k[2], const SumacReal u[2], SumacReal energy[1]) {
  energy[0] = k[0] * k[1] * exp((u[0] - u[1]) * (u[0] - u[1]) + u[0] + u[1]);
}

SUMAC_QFUNCTION(face_measures)(const SumacReal h[1], SumacReal integrands[2]) {
  integrands[0] = 1;
  integrands[1] = h[0];
}

/* The solution of u - div grad u = source on the periodic unit box. */
static inline SumacReal Periodic(int dim, const SumacReal x[]) {
  SumacReal phase = 0.3;

  for (int d = 0; d < dim; d++) phase += 2 * 3.14159265358979323846 * x[d];
  return sin(phase);
}

SUMAC_QFUNCTION(periodic_source)(const SumacReal x[SUMAC_DIM], SumacReal v[1]) {
  v[0] = -(1 + 4 * 9.86960440108935861883 * SUMAC_DIM) * Periodic(SUMAC_DIM, x);
}

SUMAC_QFUNCTION(periodic_error)(const SumacReal x[SUMAC_DIM], const SumacReal u[1], SumacReal square[1]) {
  square[0] = (u[0] - Periodic(SUMAC_DIM, x)) * (u[0] - Periodic(SUMAC_DIM, x));
}

/* (1 + slope x) u_t = -(1 + slope x) u, so that u decays alike everywhere. */
SUMAC_QFUNCTION(decay)
(const SumacReal *slope, const SumacReal x[SUMAC_DIM], const SumacReal u_t[1], const SumacReal u[1], SumacReal v[1]) {
  v[0] = (3 + *slope * x[0]) * (u_t[0] + u[0]);
}
