/* A neo-Hookean solid at one point, by its energy alone. Sumac derives the stress and the tangent. */
#include "material.h"

/* F = 1 + grad u, and beyond the dimension the identity. */
static inline SumacReal Deformation(const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM], int i, int j) {
  return (i % 3 == j % 3) + (i % 3 < SUMAC_DIM && j % 3 < SUMAC_DIM ? grad_u[i % 3][j % 3] : 0);
}

static inline SumacReal Cofactor(const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM], int i, int j) {
  return Deformation(grad_u, i + 1, j + 1) * Deformation(grad_u, i + 2, j + 2) -
         Deformation(grad_u, i + 1, j + 2) * Deformation(grad_u, i + 2, j + 1);
}

SUMAC_QFUNCTION(strain_energy)
(const Material *material, const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM], SumacReal energy[1]) {
  SumacReal det = 0, squares = -3;

  for (int j = 0; j < 3; j++) det += Deformation(grad_u, 0, j) * Cofactor(grad_u, 0, j);
  for (int k = 0; k < 9; k++) squares += Deformation(grad_u, k / 3, k) * Deformation(grad_u, k / 3, k);
  energy[0] = material->mu / 2 * squares - material->mu * log(det) + material->lambda / 2 * log(det) * log(det);
}

typedef struct {
  SumacReal traction[3];
} Load;

SUMAC_QFUNCTION(dead_load)(const Load *load, const SumacReal u[SUMAC_DIM], SumacReal energy[1]) {
  for (int i = 0; i < SUMAC_DIM; i++) energy[0] -= load->traction[i] * u[i];
}
