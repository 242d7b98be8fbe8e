/* Traces functions of a library, and compares each with its native results.
 *
 *   compare <library to trace> <library to run> <names>
 *
 * The second library may be the first, or the same source built for a processor that this machine has. The start of a
 * name says what is expected:
 *
 *   exact_     the same bits at all inputs
 *   single_    the same to the precision of a float
 *   escapes_   the same bits wherever it does not escape, which it does at some inputs and not at others */
#include "support.h"

enum { NUM_SAMPLES = 200 };

static bool starts_with(const char *name, const char *start) { return strncmp(name, start, strlen(start)) == 0; }

static bool check(Bench *bench, const char *name, void *native) {
  const int count =
      compare_with_native(bench, find_subject(native, name), NUM_SAMPLES, starts_with(name, "single_") ? 1e-6 : 0);
  if (count < 0) return false;
  if (starts_with(name, "escapes_") ? count > 0 && count < NUM_SAMPLES && *bench->result.reason
                                    : count == NUM_SAMPLES) {
    if (SumacTraceRefresh(bench->trace)) return true;
    printf("a guard has changed\n");
  } else
    printf("%d of %d samples escape: %s\n", NUM_SAMPLES - count, NUM_SAMPLES, bench->result.reason);
  return false;
}

int main(int argc, char **argv) {
  EXPECT(argc > 3);
  void *traced = open_library(argv[1]), *native = open_library(argv[2]);
  const int count = argc - 3;
  char **names = argv + 3;
  Bench *benches = calloc(count, sizeof *benches);
  SumacStatus *statuses = calloc(count, sizeof *statuses);
  EXPECT(benches && statuses);
  /* All are traced before any has run, while no call of the library is bound. */
  for (int i = 0; i < count; i++) {
    benches[i] = open_bench();
    statuses[i] = trace_subject(&benches[i], find_subject(traced, names[i]), false);
  }
  int num_failed = 0;
  for (int i = 0; i < count; i++) {
    if (statuses[i]) printf("refused, since %s\n", benches[i].result.reason);
    if (statuses[i] || !check(&benches[i], names[i], native)) {
      printf("FAILED %s\n", names[i]);
      num_failed++;
    }
    close_bench(&benches[i]);
  }
  printf("%d of %d functions equal their native results\n", count - num_failed, count);
  free(benches);
  free(statuses);
  return num_failed > 0;
}
