typedef struct {
  SumacReal lambda, mu;
} Lame;

SUMAC_QFUNCTION(elasticity)
(const Lame *lame, const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM], SumacReal stress[SUMAC_DIM][SUMAC_DIM]) {
  SumacReal div_u = grad_u[0][0];
  for (int d = 1; d < SUMAC_DIM; d++) div_u += grad_u[d][d];
  for (int i = 0; i < SUMAC_DIM; i++) {
    for (int j = 0; j < SUMAC_DIM; j++) stress[i][j] = lame->mu * (grad_u[i][j] + grad_u[j][i]);
    stress[i][i] += lame->lambda * div_u;
  }
}
