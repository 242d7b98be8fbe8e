SUMAC_QFUNCTION(mass)(const SumacReal *density, const SumacReal u[SUMAC_SIZE(0)], SumacReal v[SUMAC_SIZE(0)]) {
  for (int c = 0; c < SUMAC_SIZE(0); c++) v[c] = *density * u[c];
}
