#include "support.h"

#include <dlfcn.h>

void fail_at(const char *file, int line, const char *what) {
  fflush(stdout);
  fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
  _Exit(1);
}

void *open_library(const char *path) {
  void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
  if (!library) fail_at(__FILE__, __LINE__, dlerror());
  return library;
}

void *find_symbol(void *library, const char *name) {
  void *symbol = dlsym(library, name);
  if (!symbol) fail_at(__FILE__, __LINE__, name);
  return symbol;
}

Subject *find_subject(void *library, const char *name) {
  Subject *subject;
  *(void **)&subject = find_symbol(library, name);
  return subject;
}

Bench open_bench(void) {
  Bench bench = {.graph = SumacGraphCreate()};
  EXPECT(bench.graph);
  bench.trace = SumacTraceCreate(bench.graph);
  EXPECT(bench.trace);
  for (int i = 0; i < LENGTH; i++) bench.x[i] = SumacGraphVariable(bench.graph);
  return bench;
}

void close_bench(Bench *bench) {
  SumacTraceDestroy(&bench->trace);
  SumacGraphDestroy(&bench->graph);
}

SumacStatus trace_subject(Bench *bench, Subject *subject, bool returns_error) {
  for (int i = 0; i < LENGTH; i++) bench->y[i] = SUMAC_ZERO;
  const SumacTraceArgument arguments[] = {
      {.kind = SUMAC_TRACE_INPUT, .nodes = bench->x, .count = LENGTH},
      {.kind = SUMAC_TRACE_OUTPUT, .nodes = bench->y, .count = LENGTH, .slack = SLACK}};
  return SumacTraceCall(bench->trace, (void (*)(void))subject, returns_error, COUNT(arguments), arguments,
                        &bench->result);
}

double value_of(const Bench *bench, SumacNode node) { return SumacGraphGetNode(bench->graph, node).value; }

bool evaluate(Bench *bench, const double *x, double *y) {
  for (int i = 0; i < LENGTH; i++) SumacGraphSetValue(bench->graph, bench->x[i], x[i]);
  SumacGraphEvaluate(bench->graph, false);
  for (int i = 0; i < LENGTH; i++) y[i] = value_of(bench, bench->y[i]);
  return value_of(bench, bench->result.escape) == 0;
}

double random_fraction(void) {
  static unsigned short state[3] = {1, 2, 3};
  return erand48(state);
}

void fill_sample(int sample, int count, double *x) {
  static const double special[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 1, -1, 0.5, -2.5, 1e300, 1e-310, 3e9};
  for (int i = 0; i < count; i++) {
    x[i] = 4 * random_fraction() - 2;
    if (sample % 4 == 1) x[i] = floor(x[i] + 0.5);
    if (sample % 4 == 2) x[i] *= pow(10, 8 * random_fraction() - 5);
    if (sample % 4 == 3 && random_fraction() < 0.3) x[i] = special[(int)(COUNT(special) * random_fraction())];
  }
}

bool agree(double got, double wanted, double tolerance) {
  if (isnan(got) || isnan(wanted)) return isnan(got) && isnan(wanted);
  if (got == wanted) return tolerance > 0 || !signbit(got) == !signbit(wanted);
  return isfinite(wanted) && tolerance > 0 && fabs(got - wanted) <= tolerance * fmax(fabs(wanted), 1e-30);
}

int compare_with_native(Bench *bench, Subject *native, int num_samples, double tolerance) {
  int num_compared = 0;
  for (int sample = 0; sample < num_samples; sample++) {
    double x[LENGTH + SLACK] = {0}, got[LENGTH], wanted[LENGTH + SLACK] = {0};
    fill_sample(sample, LENGTH, x);
    if (!evaluate(bench, x, got)) continue;
    native(x, wanted);
    num_compared++;
    for (int i = 0; i < LENGTH; i++) {
      if (agree(got[i], wanted[i], tolerance)) continue;
      printf("y[%d] is %a, but %a natively, for x =", i, got[i], wanted[i]);
      for (int j = 0; j < LENGTH; j++) printf(" %.17g", x[j]);
      printf("\n");
      return -1;
    }
  }
  return num_compared;
}
