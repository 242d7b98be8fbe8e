/* Euler's equations in 2D at one point. A state is the density, the two momenta and the energy. */
#include <math.h>
#include <sumac/qfunction.h>

#define HEAT_RATIO 1.4
#define BOX_SIZE 20.0

/* A vortex that the wind (1, 0) carries through the periodic box, and that keeps its shape. */
static inline void Vortex(SumacReal t, const SumacReal *x, SumacReal u[4]) {
  const SumacReal pi = 3.14159265358979323846, dx = x[0] - t - BOX_SIZE * floor((x[0] - t) / BOX_SIZE) - BOX_SIZE / 2;
  const SumacReal dy = x[1] - BOX_SIZE / 2, swirl = 5 / (2 * pi) * exp((1 - dx * dx - dy * dy) / 2);
  const SumacReal temperature = 1 - (HEAT_RATIO - 1) / (2 * HEAT_RATIO) * swirl * swirl;

  u[0] = pow(temperature, 1 / (HEAT_RATIO - 1));
  u[1] = u[0] * (1 - swirl * dy);
  u[2] = u[0] * swirl * dx;
  u[3] = u[0] * temperature / (HEAT_RATIO - 1) + (u[1] * u[1] + u[2] * u[2]) / (2 * u[0]);
}

/* Gives the flux along n, and returns the speed of the fastest wave. */
static inline SumacReal Flux(const SumacReal u[4], SumacReal n0, SumacReal n1, SumacReal flux[4]) {
  const SumacReal speed = (u[1] * n0 + u[2] * n1) / u[0];
  const SumacReal pressure = (HEAT_RATIO - 1) * (u[3] - (u[1] * u[1] + u[2] * u[2]) / (2 * u[0]));

  flux[0] = u[0] * speed;
  flux[1] = u[1] * speed + pressure * n0;
  flux[2] = u[2] * speed + pressure * n1;
  flux[3] = (u[3] + pressure) * speed;
  return fabs(speed) + sqrt(HEAT_RATIO * pressure / u[0]);
}

SUMAC_QFUNCTION(euler)(const SumacReal u_t[4], const SumacReal u[4], SumacReal v[4], SumacReal minus_flux[4][2]) {
  SumacReal flux[2][4];

  for (int d = 0; d < 2; d++) Flux(u, d == 0, d == 1, flux[d]);
  for (int c = 0; c < 4; c++) {
    v[c] = u_t[c];
    for (int d = 0; d < 2; d++) minus_flux[c][d] = -flux[d][c];
  }
}

SUMAC_QFUNCTION(lax_friedrichs)(const SumacReal n[2], const SumacReal u[2][4], SumacReal v[2][4]) {
  SumacReal flux[2][4];
  const SumacReal first = Flux(u[0], n[0], n[1], flux[0]), second = Flux(u[1], n[0], n[1], flux[1]);

  for (int c = 0; c < 4; c++) {
    v[0][c] = (flux[0][c] + flux[1][c] + (first > second ? first : second) * (u[0][c] - u[1][c])) / 2;
    v[1][c] = -v[0][c];
  }
}

SUMAC_QFUNCTION(mass_and_error)
(const SumacReal t[1], const SumacReal x[2], const SumacReal u[4], SumacReal integrands[2]) {
  SumacReal exact[4];

  Vortex(t[0], x, exact);
  integrands[0] = u[0];
  integrands[1] = (u[0] - exact[0]) * (u[0] - exact[0]);
}
