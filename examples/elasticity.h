/* The physics of elasticity.c at one point. Sumac compiles this file at run time, and the program includes it too. */
#include "material.h"
#include "wave.h"

static inline SumacReal Amplitude(int i) { return i == 0 ? 0.5 : i == 1 ? -1 : 0.75; }

static inline SumacReal Exact(int dim, const SumacReal *x, int i) { return Amplitude(i) * sin(Phase(dim, x)); }

/* Row i of the known solution's stress times `direction`, without the factor cos(phase). */
static inline SumacReal WaveStress(const Material *material, int i, const SumacReal direction[SUMAC_DIM]) {
  SumacReal sum = 0;

  for (int j = 0; j < SUMAC_DIM; j++) {
    sum += material->lambda * Amplitude(j) * WaveNumber(j) * direction[i];
    sum += material->mu * (Amplitude(i) * WaveNumber(j) + Amplitude(j) * WaveNumber(i)) * direction[j];
  }
  return sum;
}

SUMAC_QFUNCTION(hooke)
(const Material *material, const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM], SumacReal stress[SUMAC_DIM][SUMAC_DIM]) {
  SumacReal trace = 0;

  for (int i = 0; i < SUMAC_DIM; i++) trace += grad_u[i][i];
  for (int i = 0; i < SUMAC_DIM; i++) {
    for (int j = 0; j < SUMAC_DIM; j++) stress[i][j] = material->mu * (grad_u[i][j] + grad_u[j][i]);
    stress[i][i] += material->lambda * trace;
  }
}

/* A residual has its loads with a minus sign. */
SUMAC_QFUNCTION(body_force)(const Material *material, const SumacReal x[SUMAC_DIM], SumacReal minus_f[SUMAC_DIM]) {
  SumacReal k[SUMAC_DIM];

  for (int d = 0; d < SUMAC_DIM; d++) k[d] = WaveNumber(d);
  for (int i = 0; i < SUMAC_DIM; i++) minus_f[i] = -sin(Phase(SUMAC_DIM, x)) * WaveStress(material, i, k);
}

SUMAC_QFUNCTION(traction)
(const Material *material, const SumacReal x[SUMAC_DIM], const SumacReal n[SUMAC_DIM], SumacReal minus_t[SUMAC_DIM]) {
  for (int i = 0; i < SUMAC_DIM; i++) minus_t[i] = -cos(Phase(SUMAC_DIM, x)) * WaveStress(material, i, n);
}

SUMAC_QFUNCTION(squared_error)(const SumacReal u[SUMAC_DIM], const SumacReal x[SUMAC_DIM], SumacReal square[1]) {
  for (int i = 0; i < SUMAC_DIM; i++) {
    const SumacReal error = u[i] - Exact(SUMAC_DIM, x, i);

    square[0] += error * error;
  }
}
