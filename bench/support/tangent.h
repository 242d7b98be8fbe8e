/* The example's neo-Hookean solid, derived by hand. With F = 1 + grad u, G = F⁻ᵀ and J = det F, its stress is
 * P = mu F + (lambda log J - mu) G. The residual stores G and that factor, and they are all that the Jacobian needs. */
#include "../../examples/hyperelasticity.h"

enum { FACTOR = SUMAC_DIM * SUMAC_DIM, STATE_SIZE };

SUMAC_QFUNCTION(stress)
(const Material *material, const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM], SumacReal p[SUMAC_DIM][SUMAC_DIM],
 SumacReal state[STATE_SIZE]) {
  SumacReal det = 0;

  for (int j = 0; j < SUMAC_DIM; j++) det += Deformation(grad_u, 0, j) * Cofactor(grad_u, 0, j);
  state[FACTOR] = material->lambda * log(det) - material->mu;
  for (int i = 0; i < SUMAC_DIM; i++) {
    for (int j = 0; j < SUMAC_DIM; j++) {
      state[i * SUMAC_DIM + j] = Cofactor(grad_u, i, j) / det;
      p[i][j] = material->mu * Deformation(grad_u, i, j) + state[FACTOR] * state[i * SUMAC_DIM + j];
    }
  }
}

/* dP = mu dF + lambda (G : dF) G - factor G dFᵀ G */
SUMAC_QFUNCTION(tangent)
(const Material *material, const SumacReal df[SUMAC_DIM][SUMAC_DIM], SumacReal dp[SUMAC_DIM][SUMAC_DIM],
 const SumacReal state[STATE_SIZE]) {
  SumacReal turn[SUMAC_DIM][SUMAC_DIM] = {{0}}, swelling = 0;

  for (int i = 0; i < SUMAC_DIM; i++) {
    for (int j = 0; j < SUMAC_DIM; j++)
      for (int k = 0; k < SUMAC_DIM; k++) turn[i][j] += state[i * SUMAC_DIM + k] * df[j][k];
    swelling += turn[i][i];
  }
  for (int i = 0; i < SUMAC_DIM; i++) {
    for (int j = 0; j < SUMAC_DIM; j++) {
      dp[i][j] = material->mu * df[i][j] + material->lambda * swelling * state[i * SUMAC_DIM + j];
      for (int k = 0; k < SUMAC_DIM; k++) dp[i][j] -= state[FACTOR] * turn[i][k] * state[k * SUMAC_DIM + j];
    }
  }
}
