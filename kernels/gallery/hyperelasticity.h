/* Energy densities of compressible solids, with F = 1 + grad u. In fewer than three dimensions the strain is plane. */
typedef struct {
  SumacReal squares, cofactor_squares; /* |F|² - 3 and |cof F|² - 3, the first two invariants of FᵀF. */
  SumacReal log_det;
} Invariants;

static inline Invariants find_invariants(const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM]) {
  Invariants found = {-3, -3, 0};
  SumacReal f[3][3], det = 0;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      f[i][j] = (i == j) + (i < SUMAC_DIM && j < SUMAC_DIM ? grad_u[i % SUMAC_DIM][j % SUMAC_DIM] : 0);
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 3; j++) {
      const SumacReal cofactor = f[(i + 1) % 3][(j + 1) % 3] * f[(i + 2) % 3][(j + 2) % 3] -
                                 f[(i + 1) % 3][(j + 2) % 3] * f[(i + 2) % 3][(j + 1) % 3];
      found.squares += f[i][j] * f[i][j];
      found.cofactor_squares += cofactor * cofactor;
      if (i == 0) det += f[i][j] * cofactor;
    }
  }
  found.log_det = log(det);
  return found;
}

typedef struct {
  SumacReal lambda, mu;
} NeoHookean;

SUMAC_QFUNCTION(neo_hookean)
(const NeoHookean *solid, const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM], SumacReal energy[1]) {
  const Invariants i = find_invariants(grad_u);
  energy[0] = solid->mu / 2 * i.squares + (solid->lambda / 2 * i.log_det - solid->mu) * i.log_det;
}

typedef struct {
  SumacReal lambda, mu_1, mu_2;
} MooneyRivlin;

SUMAC_QFUNCTION(mooney_rivlin)
(const MooneyRivlin *solid, const SumacReal grad_u[SUMAC_DIM][SUMAC_DIM], SumacReal energy[1]) {
  const Invariants i = find_invariants(grad_u);
  energy[0] = solid->mu_1 / 2 * i.squares + solid->mu_2 / 2 * i.cofactor_squares +
              (solid->lambda / 2 * i.log_det - solid->mu_1 - 2 * solid->mu_2) * i.log_det;
}
