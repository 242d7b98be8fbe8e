/* A build without a decoder refuses every function, and says why. */
#include "support.h"

static void copy(const double *x, double *y) { y[0] = x[0]; }

int main(void) {
  Bench bench = open_bench();
  EXPECT(trace_subject(&bench, copy, false) == SUMAC_ERROR_UNSUPPORTED && bench.y[0] == SUMAC_ZERO);
  EXPECT(strstr(bench.result.reason, "built without a decoder") && SumacTraceRefresh(bench.trace));
  close_bench(&bench);
  printf("ok\n");
  return 0;
}
