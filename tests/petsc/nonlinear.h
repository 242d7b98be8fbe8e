/* The QFunctions of the tests of derivatives, solvers and integrals. */
#include <math.h>
#include <sumac/qfunction.h>

typedef struct {
  SumacReal offset;
  int power;
} Law;

/* With the power 2, and the time as the offset, these three are the reference's heat equation. */
SUMAC_QFUNCTION(conduction)
(const Law *law, const SumacReal u[1], const SumacReal grad_u[SUMAC_DIM], SumacReal flux[SUMAC_DIM]) {
  SumacReal power = 1;

  for (int i = 0; i < law->power; i++) power *= u[0];
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = (law->offset + power) * grad_u[d];
}

SUMAC_QFUNCTION(conduction_in_time)
(const SumacReal t[1], const SumacReal u[1], const SumacReal grad_u[SUMAC_DIM], SumacReal flux[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = (t[0] + u[0] * u[0]) * grad_u[d];
}

/* The conductivity is a cube root, by a loop whose length depends on u. */
SUMAC_QFUNCTION(conduction_by_iteration)
(const Law *law, const SumacReal u[SUMAC_SIZE(0)], SumacReal flux[SUMAC_SIZE(1)],
 const SumacReal grad_u[SUMAC_SIZE(2)]) {
  const SumacReal cube = pow(law->offset + u[0] * u[0], 3);
  SumacReal root = cube + 1, last = INFINITY;

  while (root < last) last = root, root = (2 * root + cube / (root * root)) / 3;
  for (int d = 0; d < SUMAC_SIZE(1); d++) flux[d] = root * grad_u[d];
}

SUMAC_QFUNCTION(energy_by_iteration)(const SumacReal u[1], SumacReal energy[1]) {
  for (energy[0] = 1 + u[0] * u[0]; energy[0] > 1.5;) energy[0] = sqrt(energy[0]);
}

SUMAC_QFUNCTION(radiation)(const SumacReal x[SUMAC_DIM], const SumacReal u[1], SumacReal v[1]) {
  v[0] = (1 + x[1]) * u[0] * u[0] * u[0] * u[0];
}

SUMAC_QFUNCTION(identity)(const SumacReal in[SUMAC_SIZE(0)], SumacReal out[SUMAC_SIZE(1)]) {
  for (int k = 0; k < SUMAC_SIZE(0); k++) out[k] = in[k];
}

SUMAC_QFUNCTION(square)(const SumacReal u[1], SumacReal v[1]) { v[0] = u[0] * u[0]; }
SUMAC_QFUNCTION(two_squares)(const SumacReal u[1], SumacReal v[1], SumacReal w[1]) { v[0] = w[0] = u[0] * u[0]; }
SUMAC_QFUNCTION(shear)(const SumacReal grad_u[2], SumacReal flux[2]) { flux[0] = grad_u[1]; }

typedef struct {
  SumacReal lambda, mu_1, mu_2;
} Rubber;

/* The first Piola-Kirchhoff stress of the gallery's mooney_rivlin. */
SUMAC_QFUNCTION(rubber_stress)(const Rubber *k, const SumacReal grad_u[3][3], SumacReal p[3][3]) {
  SumacReal f[3][3], cofactor[3][3], det = 0, squares = 0;

  for (int n = 0; n < 9; n++) f[n / 3][n % 3] = (n % 4 == 0) + grad_u[n / 3][n % 3];
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      cofactor[i][j] = f[(i + 1) % 3][(j + 1) % 3] * f[(i + 2) % 3][(j + 2) % 3] -
                       f[(i + 1) % 3][(j + 2) % 3] * f[(i + 2) % 3][(j + 1) % 3];
  for (int j = 0; j < 3; j++) det += f[0][j] * cofactor[0][j];
  for (int n = 0; n < 9; n++) squares += f[n / 3][n % 3] * f[n / 3][n % 3];
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 3; j++) {
      p[i][j] = (k->mu_1 + k->mu_2 * squares) * f[i][j] +
                (k->lambda * log(det) - k->mu_1 - 2 * k->mu_2) * cofactor[i][j] / det;
      for (int n = 0; n < 9; n++) p[i][j] -= k->mu_2 * f[i][n / 3] * f[n % 3][n / 3] * f[n % 3][j];
    }
  }
}

/* u = cos 2t + x, which every space holds, solves (1 + x) u_t - div((1 + u²) grad u) / 100 + u³ + source = 0. */
static inline SumacReal Cooling(SumacReal t, SumacReal x) { return cos(2 * t) + x; }

SUMAC_QFUNCTION(heat_capacity)(const SumacReal x[SUMAC_DIM], const SumacReal u_t[1], SumacReal v[1]) {
  v[0] = (1 + x[0]) * u_t[0];
}

SUMAC_QFUNCTION(slow_conduction)(const SumacReal u[1], const SumacReal grad_u[SUMAC_DIM], SumacReal flux[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = (1 + u[0] * u[0]) * grad_u[d] / 100;
}

SUMAC_QFUNCTION(reaction)(const SumacReal t[1], const SumacReal x[SUMAC_DIM], const SumacReal u[1], SumacReal v[1]) {
  const SumacReal exact = Cooling(t[0], x[0]);

  v[0] = u[0] * u[0] * u[0] - exact * exact * exact + 2 * (1 + x[0]) * sin(2 * t[0]) + 2 * exact / 100;
}

SUMAC_QFUNCTION(moments)(const SumacReal x[SUMAC_DIM], const SumacReal u[1], SumacReal integrands[3]) {
  integrands[0] = 1;
  integrands[1] = x[0] * x[1];
  integrands[2] = u[0];
}

SUMAC_QFUNCTION(outflow)(const SumacReal x[SUMAC_DIM], const SumacReal n[SUMAC_DIM], SumacReal flux[1]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[0] += x[d] * n[d];
}

SUMAC_QFUNCTION(cell_measures)
(const SumacReal h[1], const SumacReal metric[SUMAC_DIM * SUMAC_DIM], SumacReal all[1 + SUMAC_DIM * SUMAC_DIM]) {
  all[0] = h[0];
  for (int k = 0; k < SUMAC_DIM * SUMAC_DIM; k++) all[1 + k] = metric[k];
}

SUMAC_QFUNCTION(scaled_by_size)(const SumacReal h[1], const SumacReal grad_u[SUMAC_DIM], SumacReal flux[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = h[0] * grad_u[d];
}

SUMAC_QFUNCTION(weight)(SumacReal v[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) v[d] = 1 + d;
}

/* A material field m, in the equation and in the objective. */
SUMAC_QFUNCTION(designed)
(const SumacReal m[1], const SumacReal u[1], const SumacReal grad_u[SUMAC_DIM], SumacReal v[1],
 SumacReal flux[SUMAC_DIM]) {
  v[0] = u[0] * u[0] * u[0] + grad_u[0] - 5 * m[0];
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = exp(m[0]) * grad_u[d];
}

SUMAC_QFUNCTION(misfit)(const SumacReal u[1], const SumacReal grad_m[SUMAC_DIM], SumacReal cost[1]) {
  cost[0] = (u[0] - 1) * (u[0] - 1) + grad_m[0] * grad_m[0] / 100;
}
