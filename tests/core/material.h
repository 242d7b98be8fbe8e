/* QFunctions that qfunctions.c both includes and has Sumac compile. */
#include <math.h>
#include <stdint.h>
#include <sumac.h>

#ifndef SUMAC_JIT
#include <stdio.h>
#endif

/* With padding, on which host and kernel have to agree. */
typedef struct { // NOLINT(clang-analyzer-optin.performance.Padding)
  bool softens;
  SumacReal stiffness;
  int32_t exponent;
  SumacReal direction[3];
  int16_t sign;
} Material;

SUMAC_QFUNCTION(response)(const Material *material, const SumacReal strain[SUMAC_DIM], SumacReal stress[1]) {
  for (int d = 0; d < SUMAC_DIM; d++) stress[0] += material->direction[d] * strain[d];
  stress[0] = material->sign * material->stiffness * pow(stress[0], material->exponent);
  if (material->softens) stress[0] = tanh(stress[0]);
}

SUMAC_QFUNCTION(reversed)(const SumacReal u[SUMAC_SIZE(0)], SumacReal v[SUMAC_SIZE(0)]) {
  for (int c = 0; c < SUMAC_SIZE(0); c++) v[c] = u[SUMAC_SIZE(0) - 1 - c];
}

SUMAC_QFUNCTION(with_more_fields)
(const SumacReal u[SUMAC_SIZE(0)], const SumacReal w[SUMAC_SIZE(1)], SumacReal v[SUMAC_SIZE(2)]) { v[0] = u[0] * w[0]; }
