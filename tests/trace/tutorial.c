/* Traces the pointwise functions of PETSc's tutorials, and compares each with its native results in two and three
 * dimensions. tutorials.py builds a library with a table of them from each tutorial, and counts the lines of this.
 *
 *   tutorial <library to trace> <library to run> ... */
#include "support.h"

#include <time.h>

enum { NUM_FIELDS = 5, SIZE = 64, NUM_OUTPUTS = 400, NUM_SAMPLES = 24 };
enum { U, U_T, U_X, A, A_T, A_X, TIMES, X, NORMAL, CONSTANTS, NUM_ARRAYS };

typedef struct {
  void (*function)(void);
  const char *name;
  int is_boundary, size_of_index;
} Entry;

/* Both calling conventions give an integer a whole word, and pass doubles apart from all else. So these types also
 * serve for either size of PetscInt, and for functions without a shift. */
typedef const double *In;
#define HEAD int64_t, int64_t, int64_t, void *, void *, In, In, In, void *, void *, In, In, In, double, double, In
typedef void InCell(HEAD, int64_t, In, double *);
typedef void OnBoundary(HEAD, In, int64_t, In, double *);

/* Each field has as many components as there are dimensions. */
typedef struct {
  int dim;
  char offsets[2][8 * (NUM_FIELDS + 1)];
  SumacNode nodes[NUM_ARRAYS][SIZE], outputs[NUM_OUTPUTS];
  double values[NUM_ARRAYS][SIZE];
} Site;

static SumacTraceArgument integer(int64_t value) {
  return (SumacTraceArgument){.kind = SUMAC_TRACE_INTEGER, .integer = value};
}
static SumacTraceArgument real(SumacNode *node) {
  return (SumacTraceArgument){.kind = SUMAC_TRACE_REAL, .nodes = node};
}
static SumacTraceArgument input(SumacNode *nodes) {
  return (SumacTraceArgument){.kind = SUMAC_TRACE_INPUT, .nodes = nodes, .count = SIZE};
}

static SumacStatus trace_entry(Bench *bench, const Entry *entry, Site *site) {
  for (int64_t f = 0; f <= NUM_FIELDS; f++) {
    const int64_t offsets[2] = {f * site->dim, f * site->dim * site->dim};
    for (int k = 0; k < 2; k++) memcpy(site->offsets[k] + f * entry->size_of_index, &offsets[k], entry->size_of_index);
  }
  for (int i = 0; i < SIZE; i++) {
    for (int k = 0; k < CONSTANTS; k++) site->nodes[k][i] = SumacGraphVariable(bench->graph);
    site->nodes[CONSTANTS][i] = SumacGraphParameter(bench->graph, site->values[CONSTANTS][i] = 1 + random_fraction());
  }
  const SumacTraceArgument values = {
      .kind = SUMAC_TRACE_BYTES, .bytes = site->offsets[0], .count = sizeof site->offsets[0]};
  const SumacTraceArgument gradients = {.kind = SUMAC_TRACE_BYTES, .bytes = site->offsets[1], .count = values.count};
  SumacNode(*nodes)[SIZE] = site->nodes;
  SumacTraceArgument arguments[20] = {integer(site->dim),
                                      integer(NUM_FIELDS),
                                      integer(NUM_FIELDS),
                                      values,
                                      gradients,
                                      input(nodes[U]),
                                      input(nodes[U_T]),
                                      input(nodes[U_X]),
                                      values,
                                      gradients,
                                      input(nodes[A]),
                                      input(nodes[A_T]),
                                      input(nodes[A_X]),
                                      real(nodes[TIMES]),
                                      real(nodes[TIMES] + 1),
                                      input(nodes[X]),
                                      input(nodes[NORMAL])};
  int count = 16 + entry->is_boundary;
  arguments[count++] = integer(SIZE / 2);
  arguments[count++] = input(nodes[CONSTANTS]);
  arguments[count++] = (SumacTraceArgument){.kind = SUMAC_TRACE_OUTPUT, .nodes = site->outputs, .count = NUM_OUTPUTS};
  return SumacTraceCall(bench->trace, entry->function, false, count, arguments, &bench->result);
}

static void call_native(const Entry *entry, Site *site, double *outputs) {
  double(*v)[SIZE] = site->values;
#define GIVEN                                                                                                          \
  site->dim, NUM_FIELDS, NUM_FIELDS, site->offsets[0], site->offsets[1], v[U], v[U_T], v[U_X], site->offsets[0],       \
      site->offsets[1], v[A], v[A_T], v[A_X], v[TIMES][0], v[TIMES][1], v[X]
  if (entry->is_boundary)
    ((OnBoundary *)entry->function)(GIVEN, v[NORMAL], SIZE / 2, v[CONSTANTS], outputs);
  else
    ((InCell *)entry->function)(GIVEN, SIZE / 2, v[CONSTANTS], outputs);
}

/* Returns the number of samples that did not escape, or -1 if one differs. */
static int compare(Bench *bench, const Entry *native, Site *site) {
  int count = 0;
  for (int sample = 0; sample < NUM_SAMPLES; sample++) {
    double wanted[NUM_OUTPUTS] = {0};
    for (int k = 0; k < CONSTANTS; k++) {
      fill_sample(sample, SIZE, site->values[k]);
      for (int i = 0; i < SIZE; i++) SumacGraphSetValue(bench->graph, site->nodes[k][i], site->values[k][i]);
    }
    SumacGraphEvaluate(bench->graph, false);
    if (value_of(bench, bench->result.escape) != 0) continue;
    call_native(native, site, wanted);
    for (int i = 0; i < NUM_OUTPUTS; i++)
      if (!agree(value_of(bench, site->outputs[i]), wanted[i], 0)) return -1;
    count++;
  }
  return count;
}

/* A function that overruns a local array may be harmless in one build, and crash in the other. */
static bool is_safe_to_run(const Entry *native, int dim, SumacTraceResult *result) {
  Bench bench = open_bench();
  const bool is_safe = !trace_entry(&bench, native, &(Site){.dim = dim});
  if (!is_safe) *result = bench.result;
  close_bench(&bench);
  return is_safe;
}

static void report(const Entry *entry, const Entry *native, int dim) {
  Bench bench = open_bench();
  Site site = {.dim = dim};
  const clock_t start = clock();
  const SumacStatus status = trace_entry(&bench, entry, &site);
  const double microseconds = 1e6 * (double)(clock() - start) / CLOCKS_PER_SEC;
  const int count =
      status || (native != entry && !is_safe_to_run(native, dim, &bench.result)) ? 0 : compare(&bench, native, &site);
  const char *verdict = count > 0 ? "equal" : count < 0 ? "differs" : "refused";
  printf("%s %s %d %.0f %s\n", verdict, entry->name, dim, microseconds, bench.result.reason);
  close_bench(&bench);
}

int main(int argc, char **argv) {
  for (int i = 1; i + 1 < argc; i += 2) {
    const Entry *entries = find_symbol(open_library(argv[i]), "entries");
    const Entry *natives = find_symbol(open_library(argv[i + 1]), "entries");
    for (int j = 0; entries[j].function; j++)
      for (int dim = 2; dim <= 3; dim++) report(&entries[j], &natives[j], dim);
  }
  return 0;
}
