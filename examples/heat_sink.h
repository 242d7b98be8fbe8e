/* The physics of heat_sink.c at one point. The unknown is the temperature above that of the air. */
#include <sumac/qfunction.h>

SUMAC_QFUNCTION(conduction)(const SumacReal *conductivity, const SumacReal grad_t[3], SumacReal flux[3]) {
  for (int d = 0; d < 3; d++) flux[d] = *conductivity * grad_t[d];
}

SUMAC_QFUNCTION(convection)(const SumacReal *transfer, const SumacReal t[1], SumacReal loss[1]) {
  loss[0] = *transfer * t[0];
}

SUMAC_QFUNCTION(heating)(const SumacReal *flux, SumacReal minus_gain[1]) { minus_gain[0] = -*flux; }
