enum { COMPONENTS = SUMAC_SIZE(0) / SUMAC_DIM };

SUMAC_QFUNCTION(diffusion)
(const SumacReal *conductivity, const SumacReal grad_u[COMPONENTS][SUMAC_DIM], SumacReal flux[COMPONENTS][SUMAC_DIM]) {
  for (int c = 0; c < COMPONENTS; c++)
    for (int d = 0; d < SUMAC_DIM; d++) flux[c][d] = *conductivity * grad_u[c][d];
}
