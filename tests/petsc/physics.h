/* The QFunctions of the plugin's tests. */
#include <math.h>
#include <sumac/qfunction.h>

/* Linear, unsymmetric, dependent on the position, and with every component coupled to another. */
static inline void Transport(int dim, int n, const SumacReal *x, const SumacReal *u, const SumacReal *grad_u,
                             SumacReal *f0, SumacReal *f1) {
  for (int c = 0; c < n; c++) {
    const int next = (c + 1) % n;

    f0[c] = (1 + x[0]) * u[next];
    for (int d = 0; d < dim; d++) {
      f0[c] += (0.5 + d) * grad_u[c * dim + d];
      f1[c * dim + d] = (2 + x[dim - 1]) * grad_u[c * dim + d] + 0.3 * grad_u[next * dim + (d + 1) % dim];
      f1[c * dim + d] += 0.2 * (d + 1) * u[c];
    }
  }
}

SUMAC_QFUNCTION(transport)
(const SumacReal x[SUMAC_DIM], const SumacReal u[SUMAC_SIZE(1)], const SumacReal grad_u[SUMAC_SIZE(2)],
 SumacReal f0[SUMAC_SIZE(3)], SumacReal f1[SUMAC_SIZE(4)]) {
  Transport(SUMAC_DIM, SUMAC_SIZE(1), x, u, grad_u, f0, f1);
}

/* The two blocks of Stokes's equations off the diagonal, scaled unlike so that a transpose shows. */
SUMAC_QFUNCTION(pressure_gradient)(const SumacReal p[1], SumacReal div_v[1]) { div_v[0] = -p[0]; }

SUMAC_QFUNCTION(incompressibility)(const SumacReal div_u[1], SumacReal q[1]) { q[0] = 2 * div_u[0]; }

SUMAC_QFUNCTION(robin)(const SumacReal n[SUMAC_DIM], const SumacReal u[SUMAC_DIM], SumacReal f[SUMAC_DIM]) {
  for (int c = 0; c < SUMAC_DIM; c++) f[c] = (2 + n[c]) * u[(c + 1) % SUMAC_DIM];
}

SUMAC_QFUNCTION(normal_flux)(const SumacReal n[SUMAC_DIM], const SumacReal grad_u[SUMAC_DIM], SumacReal flux[1]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[0] += n[d] * grad_u[d];
}

/* The load of -div grad u = f, for u = 1 - |x|^2 + sin(|x|^2 - 1)^2, which is zero on the unit circle. */
static inline SumacReal Bowl(const SumacReal x[2]) {
  const SumacReal s = x[0] * x[0] + x[1] * x[1] - 1;

  return sin(s) * sin(s) - s;
}

SUMAC_QFUNCTION(bowl_load)(const SumacReal x[SUMAC_DIM], SumacReal f[1]) {
  const SumacReal s = x[0] * x[0] + x[1] * x[1] - 1;

  f[0] = 4 * (sin(2 * s) - 1) + 8 * (s + 1) * cos(2 * s);
}

SUMAC_QFUNCTION(bowl_error)(const SumacReal x[SUMAC_DIM], const SumacReal u[1], SumacReal squared[1]) {
  squared[0] = (u[0] - Bowl(x)) * (u[0] - Bowl(x));
}

/* The function x + 2y + 3z, and its gradient. */
SUMAC_QFUNCTION(linear_load)(const SumacReal x[SUMAC_DIM], SumacReal f[1]) {
  for (int d = 0; d < SUMAC_DIM; d++) f[0] += (1 + d) * x[d];
}

SUMAC_QFUNCTION(wind)(SumacReal flux[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = 1 + d;
}

/* A nonlinear residual that stores its conductivity's derivative, and its Jacobian at the state w. */
SUMAC_QFUNCTION(heat)
(const SumacReal t[1], const SumacReal u[1], const SumacReal grad_u[SUMAC_DIM], SumacReal flux[SUMAC_DIM],
 SumacReal slope[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) {
    flux[d] = (t[0] + u[0] * u[0]) * grad_u[d];
    slope[d] = 2 * u[0] * grad_u[d];
  }
}

SUMAC_QFUNCTION(heat_jacobian)
(const SumacReal t[1], const SumacReal w[1], const SumacReal slope[SUMAC_DIM], const SumacReal u[1],
 const SumacReal grad_u[SUMAC_DIM], SumacReal flux[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = (t[0] + w[0] * w[0]) * grad_u[d] + slope[d] * u[0];
}

SUMAC_QFUNCTION(weighted_mass)(const SumacReal density[1], const SumacReal u[1], SumacReal v[1]) {
  v[0] = density[0] * u[0];
}

SUMAC_QFUNCTION(quadratic)(const SumacReal *weight, const SumacReal u[1], SumacReal v[1]) {
  v[0] = u[0] + weight[0] * u[0] * u[0];
}

/* Stokes's equations in one term, with a viscosity as the parameter. */
SUMAC_QFUNCTION(stokes)
(const SumacReal *viscosity, const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM], const SumacReal p[1],
 SumacReal stress[SUMAC_DIM][SUMAC_DIM], SumacReal q[1]) {
  for (int i = 0; i < SUMAC_DIM; i++) {
    for (int j = 0; j < SUMAC_DIM; j++) stress[i][j] = *viscosity * (grad_u[i][j] + grad_u[j][i]) - (i == j) * p[0];
    q[0] -= grad_u[i][i];
  }
}

/* A coefficient that spans orders of magnitude in each of the time, a passive field and stored values. */
SUMAC_QFUNCTION(store_exponent)(const SumacReal x[SUMAC_DIM], SumacReal exponent[1]) { exponent[0] = 8 * x[0]; }

SUMAC_QFUNCTION(layered)
(const SumacReal t[1], const SumacReal w[1], const SumacReal exponent[1], const SumacReal grad_u[SUMAC_DIM],
 SumacReal flux[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = exp(t[0] + w[0] + exponent[0]) * grad_u[d];
}

SUMAC_QFUNCTION(orthotropic)(const SumacReal *along_y, const SumacReal grad_u[SUMAC_DIM], SumacReal flux[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = (d == 1 ? *along_y : 1) * grad_u[d];
}
