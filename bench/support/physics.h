/* The benchmark's QFunctions, as a user would write them. */
#include <math.h>

SUMAC_QFUNCTION(mass)(const SumacReal u[SUMAC_SIZE(0)], SumacReal v[SUMAC_SIZE(0)]) {
  for (int i = 0; i < SUMAC_SIZE(0); i++) v[i] = u[i];
}

SUMAC_QFUNCTION(diffusion)(const SumacReal grad_u[SUMAC_SIZE(0)], SumacReal flux[SUMAC_SIZE(0)]) {
  for (int i = 0; i < SUMAC_SIZE(0); i++) flux[i] = grad_u[i];
}

SUMAC_QFUNCTION(hooke)(const SumacReal du[3][3], SumacReal stress[3][3]) {
  const SumacReal lambda = 2, mu = 1.5, swelling = lambda * (du[0][0] + du[1][1] + du[2][2]);

  for (int k = 0; k < 9; k++)
    stress[k / 3][k % 3] = mu * (du[k / 3][k % 3] + du[k % 3][k / 3]) + (k % 4 ? 0 : swelling);
}

/* The change of the stress P = μ (F - G) + λ log(det F) G, where F = 1 + ∇u and G is the transpose of its inverse. */
SUMAC_QFUNCTION(neo_hooke)(const SumacReal df[3][3], SumacReal dp[3][3], const SumacReal grad_u[3][3]) {
  const SumacReal lambda = 2, mu = 1;
  SumacReal f[3][3], g[3][3], turn[3][3] = {{0}};

  for (int k = 0; k < 9; k++) f[k / 3][k % 3] = grad_u[k / 3][k % 3] + (k / 3 == k % 3);
  for (int k = 0; k < 9; k++) {
    const int i = (k / 3 + 1) % 3, j = (k + 1) % 3, m = (k / 3 + 2) % 3, n = (k + 2) % 3;
    g[k / 3][k % 3] = f[i][j] * f[m][n] - f[i][n] * f[m][j];
  }
  const SumacReal det = f[0][0] * g[0][0] + f[0][1] * g[0][1] + f[0][2] * g[0][2], inverse = 1 / det;
  for (int k = 0; k < 9; k++) g[k / 3][k % 3] *= inverse;
  for (int k = 0; k < 9; k++)
    for (int m = 0; m < 3; m++) turn[k / 3][k % 3] += g[k / 3][m] * df[k % 3][m];
  const SumacReal swelling = lambda * (turn[0][0] + turn[1][1] + turn[2][2]), softened = mu - lambda * log(det);
  for (int k = 0; k < 9; k++) {
    const int i = k / 3, j = k % 3;
    dp[i][j] = mu * df[i][j] + swelling * g[i][j] +
               softened * (turn[i][0] * g[0][j] + turn[i][1] * g[1][j] + turn[i][2] * g[2][j]);
  }
}
