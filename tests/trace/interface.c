/* The tracer's interface: parameters and guards, arguments, faults, refusals and limits.
 *
 *   interface <a library of subjects/behaviours.c> */
#include "subjects/behaviours.h"
#include "support.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <pthread.h>
#include <sys/mman.h>

static void *library;
static Settings *settings;
static Bench bench;

static Subject *subject(const char *name) { return find_subject(library, name); }

static void expect_traced(const char *name) {
  if (trace_subject(&bench, subject(name), false)) fail_at(__FILE__, __LINE__, bench.result.reason);
  EXPECT(bench.result.escape == SUMAC_ZERO && !*bench.result.reason);
}

/* The trace still holds, and equals the function as the settings now are. */
static void expect_current(const char *name) {
  EXPECT(SumacTraceRefresh(bench.trace));
  EXPECT(compare_with_native(&bench, subject(name), 8, 0) == 8);
}

static void expect_refusal(Subject *function, const char *words) {
  const SumacNode count = SumacGraphCountNodes(bench.graph);
  const SumacStatus status = trace_subject(&bench, function, false);
  if (!strstr(bench.result.reason, words)) printf("wanted '%s', and got '%s'\n", words, bench.result.reason);
  EXPECT(status == SUMAC_ERROR_UNSUPPORTED && strstr(bench.result.reason, words));
  EXPECT(SumacGraphCountNodes(bench.graph) == count && bench.y[0] == SUMAC_ZERO);
}

static int count_parameters(void) {
  int count = 0;
  for (SumacNode n = 0; n < SumacGraphCountNodes(bench.graph); n++)
    count += SumacGraphGetNode(bench.graph, n).operation == SUMAC_OP_PARAMETER;
  return count;
}

static void writable_doubles_are_shared_parameters(void) {
  expect_traced("scales");
  EXPECT(count_parameters() == 1);
  settings->factor = -7;
  expect_current("scales");
  expect_traced("scales_again");
  EXPECT(count_parameters() == 2);
  *settings = (Settings){.factor = NAN, .limit = -3};
  expect_current("scales_again");
}

static void converted_integers_are_parameters(void) {
  expect_traced("counts_steps");
  *settings = (Settings){.step = -5, .long_step = 1L << 40, .single = -0.1F};
  expect_current("counts_steps");
}

static void branches_on_parameters_are_selections(void) {
  expect_traced("branches_on_parameter");
  for (int i = 0; i < 8; i++) {
    *settings = (Settings){.factor = i / 2.0, .limit = i % 2 - 0.5};
    expect_current("branches_on_parameter");
  }
}

static void counts_are_guards(void) {
  settings->count = 3;
  expect_traced("loops_to_count");
  settings->step = 9; /* It shares a word with the count. */
  expect_current("loops_to_count");
  settings->count = 4;
  EXPECT(!SumacTraceRefresh(bench.trace));
  settings->count = 3;
  EXPECT(SumacTraceRefresh(bench.trace));
}

static void expect_guard_on_limit(const char *name) {
  settings->limit = 2.25;
  expect_traced(name);
  settings->limit = 2.75;
  expect_current(name);
  settings->limit = 3.25;
  EXPECT(!SumacTraceRefresh(bench.trace));
  settings->limit = 1.25;
  EXPECT(!SumacTraceRefresh(bench.trace));
}

static void a_parameter_that_ends_a_loop_is_guarded(void) { expect_guard_on_limit("loops_to_parameter"); }
static void a_parameter_that_is_an_index_is_guarded(void) { expect_guard_on_limit("indexes_by_parameter"); }

static void a_loop_that_the_parameters_skip_need_not_end(void) {
  expect_traced("steps_by_parameter");
  settings->factor = -1;
  expect_current("steps_by_parameter");
  settings->factor = 0.25;
  EXPECT(!SumacTraceRefresh(bench.trace));
}

static void the_callers_parameters_are_guarded(void) {
  bench.x[31] = SumacGraphParameter(bench.graph, 4);
  bench.x[30] = SumacGraphParameter(bench.graph, 0.5);
  expect_traced("indexes_by_input");
  EXPECT(bench.y[0] == SumacGraphApply(bench.graph, SUMAC_OP_MULTIPLY, bench.x[4], bench.x[30], SUMAC_NO_NODE));
  SumacGraphSetValue(bench.graph, bench.x[30], 2);
  EXPECT(SumacTraceRefresh(bench.trace));
  SumacGraphSetValue(bench.graph, bench.x[31], 5);
  EXPECT(!SumacTraceRefresh(bench.trace));
}

static void pointers_are_guards(void) {
  double first[2] = {1, 2}, second[2] = {3, 4};
  *settings = (Settings){.count = 1, .table = first, .function = cos};
  expect_traced("calls_pointer");
  expect_current("calls_pointer");
  expect_traced("follows_pointer");
  first[1] = 5;
  expect_current("follows_pointer");
  settings->table = second;
  EXPECT(!SumacTraceRefresh(bench.trace));
  *settings = (Settings){.count = 1, .table = first, .function = sin};
  EXPECT(!SumacTraceRefresh(bench.trace));
}

static void freed_and_unmapped_memory_is_safe(void) {
  enum { SIZE = 1 << 16 };
  double *mapped = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  double *allocated = calloc(2, sizeof *allocated);
  EXPECT(mapped != MAP_FAILED && allocated);
  settings->table = allocated;
  expect_traced("follows_pointer");
  free(allocated);
  EXPECT(SumacTraceRefresh(bench.trace));
  close_bench(&bench);
  bench = open_bench();
  settings->table = mapped;
  expect_traced("follows_pointer");
  EXPECT(SumacTraceRefresh(bench.trace) && mprotect(mapped, SIZE, PROT_NONE) == 0 && !SumacTraceRefresh(bench.trace));
  EXPECT(munmap(mapped, SIZE) == 0 && !SumacTraceRefresh(bench.trace));
}

static void parameters_may_lie_on_many_pages(void) {
  enum { STRIDE = 515, COUNT = 5000 };
  double *table = calloc(STRIDE * COUNT + 1, sizeof *table);
  EXPECT(table);
  *settings = (Settings){.count = 1500, .step = STRIDE, .table = table};
  expect_traced("sums_table");
  for (int i = 0; i < settings->count; i++) table[STRIDE * i] = i;
  expect_current("sums_table");
  settings->count = COUNT;
  expect_refusal(subject("sums_table"), "more than 4096 pages");
  free(table);
}

static void *refresh_elsewhere(void *holds) {
  *(bool *)holds = SumacTraceRefresh(bench.trace);
  return NULL;
}

static void thread_locals_belong_to_their_thread(void) {
  double *of_thread = find_symbol(library, "of_thread");
  expect_traced("reads_thread_local");
  *of_thread = 3;
  expect_current("reads_thread_local");
  pthread_t thread;
  bool holds = true;
  EXPECT(pthread_create(&thread, NULL, refresh_elsewhere, &holds) == 0 && pthread_join(thread, NULL) == 0 && !holds);
}

static void addresses_do_not_change_the_graph(void) {
  static double tables[2048];
  Bench benches[2];
  for (int i = 0; i < 2; i++) { /* One table runs upward within a page, and the other downward across several. */
    *settings = (Settings){.count = 6, .step = i ? -300 : 2, .table = tables + 2000 * i};
    benches[i] = open_bench();
    EXPECT(!trace_subject(&benches[i], subject("sums_table"), false));
  }
  EXPECT(SumacGraphCountNodes(benches[0].graph) == SumacGraphCountNodes(benches[1].graph));
  for (SumacNode n = 0; n < SumacGraphCountNodes(benches[0].graph); n++) {
    const SumacNodeData a = SumacGraphGetNode(benches[0].graph, n), b = SumacGraphGetNode(benches[1].graph, n);
    EXPECT(a.operation == b.operation && memcmp(a.operands, b.operands, sizeof a.operands) == 0);
  }
  for (int i = 0; i < 2; i++) close_bench(&benches[i]);
}

static void a_refusal_leaves_no_guards(void) {
  expect_refusal(subject("writes_global"), "side effect");
  settings->count++;
  EXPECT(SumacTraceRefresh(bench.trace) && settings->factor == 0);
}

static void an_error_code_escapes(void) {
  double x[LENGTH] = {4}, y[LENGTH];
  EXPECT(!trace_subject(&bench, subject("fails_for_negative"), true) &&
         strstr(bench.result.reason, "returns an error"));
  EXPECT(evaluate(&bench, x, y) && y[0] == 2);
  x[0] = NAN;
  EXPECT(evaluate(&bench, x, y) && isnan(y[0]));
  x[0] = -1;
  EXPECT(!evaluate(&bench, x, y));
  EXPECT(trace_subject(&bench, subject("always_fails"), true) == SUMAC_ERROR_UNSUPPORTED);
}

static void arguments_spill_to_the_stack(void) {
  const char *kinds = "irbiiiirrrrrrrir0io";
  const int bytes[] = {0, 10};
  SumacTraceArgument arguments[65] = {0};
  SumacNode y = bench.x[31];
  int count = 0;
  for (const char *kind = kinds; *kind; kind++, count++) {
    const SumacTraceKind kinds_of[] = {['r'] = SUMAC_TRACE_REAL, ['b'] = SUMAC_TRACE_BYTES, ['o'] = SUMAC_TRACE_OUTPUT};
    arguments[count] = (SumacTraceArgument){kinds_of[(int)*kind],
                                            *kind == '0' ? 0 : -count,
                                            bytes,
                                            *kind == 'o' ? &y : &bench.x[count],
                                            *kind == 'o' ? 1 : (int)sizeof bytes,
                                            0};
  }
  void (*function)(void) = (void (*)(void))subject("takes_many");
  EXPECT(!SumacTraceCall(bench.trace, function, false, count, arguments, &bench.result));
  for (int i = 0; i < LENGTH; i++) SumacGraphSetValue(bench.graph, bench.x[i], i * i);
  SumacGraphEvaluate(bench.graph, false);
  EXPECT(value_of(&bench, y) ==
         961 + 10 - (3 + 8 + 15 + 24) + 49 - 64 + 81 - 100 + 121 - 144 - 169 * 14 - 225 * 17 + 1);
  EXPECT(SumacTraceCall(bench.trace, function, false, 65, arguments, &bench.result) == SUMAC_ERROR_UNSUPPORTED);
}

static void an_unbound_resolver_is_interpreted(void) {
  double x[LENGTH] = {5}, y[LENGTH];
  settings->count = 2;
  expect_traced("calls_indirect_function");
  EXPECT(evaluate(&bench, x, y) && y[0] == 7 && SumacTraceRefresh(bench.trace));
  /* Had the tracer bound the slot, the loader would not now choose the other function. */
  settings->count = 1;
  subject("calls_indirect_function")(x, y);
  EXPECT(y[0] == 6 && !SumacTraceRefresh(bench.trace));
}

static void harmless_overruns_are_traced(void) {
  expect_traced("writes_into_slack");
  expect_current("writes_into_slack");
  expect_traced("reads_past_input_in_vain");
  EXPECT(bench.y[0] == bench.x[0]);
}

static void an_undefined_result_escapes(void) {
  double x[LENGTH] = {1, 8}, y[LENGTH];
  EXPECT(!trace_subject(&bench, subject("is_sometimes_uninitialized"), false));
  EXPECT(strstr(bench.result.reason, "not initialized") && evaluate(&bench, x, y) && y[0] == 8);
  x[0] = -1;
  EXPECT(!evaluate(&bench, x, y));
}

static void bad_pointers_are_refused(void) {
  static const uintptr_t addresses[] = {0, 8, 0x7ff0dead0000, 0xdeadbeefdeadbeef, UINTPTR_MAX - 3};
  for (int i = 0; i < COUNT(addresses); i++) {
    Subject *bad;
    memcpy(&bad, &addresses[i], sizeof bad);
    memcpy(&settings->table, &addresses[i], sizeof settings->table);
    memcpy(&settings->function, &addresses[i], sizeof settings->function);
    expect_refusal(subject("follows_pointer"), i < 2 ? "null pointer" : "unmapped memory");
    expect_refusal(subject("calls_pointer"), "not in the program's code");
    expect_refusal(bad, "not in the program's code");
  }
  memcpy(&settings->function, &settings, sizeof settings->function);
  expect_refusal(subject("calls_pointer"), "not in the program's code");
}

static void refusals_give_their_reasons(void) {
  static const char *const cases[][2] = {
      {"indexes_by_input", "computes an index"},
      {"reads_past_input", "past the end"},
      {"branches_past_input", "past the end"},
      {"reads_slack", "past the end"},
      {"writes_past_slack", "outside its output"},
      {"is_uninitialized", "not initialized"},
      {"reads_old_frame", "not initialized"},
      {"reads_saved_pointer", "belongs to its caller"},
      {"writes_input", "writes to an input"},
      {"allocates", "calls malloc"},
      {"prints", "calls printf"},
      {"aborts_either_way", "it calls"},
      {"hashes_bits", "bits of a real"},
      {"takes_exponent", "bits of a real"},
      {"calls_missing_function", "calls missing"},
      {"spoils_register", "keep for its caller"},
#ifdef __x86_64__
      {"has_unknown_instruction", "instruction rdtsc"},
      {"divides_by_zero", "by zero"},
#else
      {"has_unknown_instruction", "instruction clrex"},
#endif
  };
  for (int i = 0; i < COUNT(cases); i++) expect_refusal(subject(cases[i][0]), cases[i][1]);
}

static void limits_are_kept(void) {
  static const char *const cases[][2] = {{"iterates_to_convergence", "not reached in 500 passes"},
                                         {"never_ends", "1000000 steps"},
                                         {"has_many_operations", "100000 operations"},
                                         {"has_many_comparisons", "4000 comparisons"},
                                         {"has_many_cases", "too many values and cases"},
                                         {"has_many_paths", "256 paths"},
                                         {"recurses_without_end", "100 deep"},
                                         {"has_large_stack", "1048576 bytes of stack"}};
  for (int i = 0; i < COUNT(cases); i++) expect_refusal(subject(cases[i][0]), cases[i][1]);
}

static void a_trace_ends_with_its_own_library(void) {
  expect_traced("squares");
  EXPECT(dlclose(open_library(LIBANL_SO)) == 0);
  expect_current("squares");
  EXPECT(dlclose(library) == 0 && !SumacTraceRefresh(bench.trace));
}

static void names_come_from_symbols(void) {
  char name[64];
  SumacTraceGetName((void (*)(void))subject("scales"), sizeof name, name);
  EXPECT(strcmp(name, "scales") == 0);
  SumacTraceGetName(names_come_from_symbols, sizeof name, name);
  EXPECT(strcmp(name, "names_come_from_symbols") == 0);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): no symbol has this address.
  SumacTraceGetName((void (*)(void))((uintptr_t)names_come_from_symbols + 1), sizeof name, name);
  EXPECT(strstr(name, "interface") && strstr(name, "+0x"));
  SumacTraceGetName((void (*)(void))subject("scales"), 4, name);
  EXPECT(strcmp(name, "sca") == 0);
}

static void run(const char *name, void (*test)(void)) {
  *settings = (Settings){0};
  bench = open_bench();
  test();
  close_bench(&bench);
  printf("ok %s\n", name);
}
#define RUN(test) run(#test, test)

int main(int argc, char **argv) {
  EXPECT(argc == 2);
  library = open_library(argv[1]);
  settings = find_symbol(library, "settings");
  RUN(writable_doubles_are_shared_parameters);
  RUN(converted_integers_are_parameters);
  RUN(branches_on_parameters_are_selections);
  RUN(counts_are_guards);
  RUN(a_parameter_that_ends_a_loop_is_guarded);
  RUN(a_parameter_that_is_an_index_is_guarded);
  RUN(a_loop_that_the_parameters_skip_need_not_end);
  RUN(the_callers_parameters_are_guarded);
  RUN(pointers_are_guards);
  RUN(freed_and_unmapped_memory_is_safe);
  RUN(parameters_may_lie_on_many_pages);
  RUN(thread_locals_belong_to_their_thread);
  RUN(addresses_do_not_change_the_graph);
  RUN(a_refusal_leaves_no_guards);
  RUN(an_error_code_escapes);
  RUN(arguments_spill_to_the_stack);
  RUN(an_unbound_resolver_is_interpreted);
  RUN(harmless_overruns_are_traced);
  RUN(an_undefined_result_escapes);
  RUN(bad_pointers_are_refused);
  RUN(refusals_give_their_reasons);
  RUN(limits_are_kept);
  RUN(names_come_from_symbols);
  RUN(a_trace_ends_with_its_own_library); /* It unloads the library. */
  return 0;
}
