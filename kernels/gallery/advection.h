typedef struct {
  SumacReal velocity[3];
} Wind;

SUMAC_QFUNCTION(advection)
(const Wind *wind, const SumacReal grad_u[SUMAC_SIZE(1)][SUMAC_DIM], SumacReal v[SUMAC_SIZE(1)]) {
  for (int c = 0; c < SUMAC_SIZE(1); c++)
    for (int d = 0; d < SUMAC_DIM; d++) v[c] += wind->velocity[d] * grad_u[c][d];
}
