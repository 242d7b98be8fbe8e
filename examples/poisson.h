/* The physics of poisson.c at one point. Sumac compiles this file at run time, and the program includes it too. */
#include "wave.h"

static inline SumacReal Exact(int dim, const SumacReal *x) { return sin(Phase(dim, x)); }

SUMAC_QFUNCTION(laplacian)(const SumacReal grad_u[SUMAC_DIM], SumacReal flux[SUMAC_DIM]) {
  for (int d = 0; d < SUMAC_DIM; d++) flux[d] = grad_u[d];
}

/* A residual has the source with a minus sign. */
SUMAC_QFUNCTION(source)(const SumacReal x[SUMAC_DIM], SumacReal minus_f[1]) {
  for (int d = 0; d < SUMAC_DIM; d++) minus_f[0] -= WaveNumber(d) * WaveNumber(d) * Exact(SUMAC_DIM, x);
}

SUMAC_QFUNCTION(squared_error)(const SumacReal u[1], const SumacReal x[SUMAC_DIM], SumacReal square[1]) {
  const SumacReal error = u[0] - Exact(SUMAC_DIM, x);

  square[0] = error * error;
}
