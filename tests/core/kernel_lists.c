/* Compiling several kernels at once, and compiling no more than is needed. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_setaffinity() */
#include "box.h"

#include <sched.h>
#include <sys/stat.h>

enum { MANY = 3 };

static const SumacArray in_and_out[] = {{SUMAC_ARRAY_INPUT, 1, NULL}, {SUMAC_ARRAY_OUTPUT, 1, NULL}};

static void start_cold(void) {
  set_variable("SUMAC_CACHE_DIR", temporary_folder());
  set_variable("SUMAC_COMPILE_THREADS", NULL);
  renew_device();
}

/* The script runs in a folder of its own. The compiler's second argument is the folder of the source. */
static void use_compiler(const char *script) {
  const char *folder = temporary_folder();
  const char *path = write_file(folder, "cc", printed("#!/bin/sh\ncd '%s'\n%s\n", folder, script));
  EXPECT(chmod(path, 0700) == 0);
  set_variable("SUMAC_CC", path);
}

static SumacQFunction scaling(const char *factor) {
  return from_string(printed("SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) { *v = %s * *u; }", factor),
                     "f");
}

static void add_scaling(SumacKernelList list, const char *factor) {
  SumacQFunction q = scaling(factor);
  OK(SumacKernelListAddQFunction(list, q, 1, 2, in_and_out));
  SumacQFunctionDestroy(&q);
}

static SumacKernelList list_scalings(void) {
  SumacKernelList list;
  OK(SumacKernelListCreate(device, &list));
  for (int i = 0; i < MANY; i++) add_scaling(list, printed("%d", 2 + i));
  return list;
}

/* Expects the device to have them all, and each to be the right one. */
static void expect_scalings(void) {
  SumacKernelList list = list_scalings();
  EXPECT(SumacKernelListGet(list, 0, NULL) == 0);
  SumacKernelListDestroy(&list);
  for (int i = 0; i < MANY; i++) {
    SumacQFunction q = scaling(printed("%d", 2 + i));
    EXPECT(*call(q, 1, 1, 1, (double[]){1}, 1) == 2 + i);
    SumacQFunctionDestroy(&q);
  }
}

static void compile_scalings(const SumacCompileOptions *options) {
  SumacKernelList list = list_scalings();
  EXPECT(SumacKernelListGet(list, 0, NULL) == MANY);
  OK(SumacKernelListCompile(list, options, NULL, NULL));
  SumacKernelListDestroy(&list);
  expect_scalings();
}

/* No compiler goes on until all have started. */
static void compilers_run_side_by_side(void) {
  start_cold();
  use_compiler(printed("touch started.$$\nfor try in $(seq 3000); do\n"
                       "  [ $(ls started.* | wc -l) -ge %d ] && exec cc \"$@\"\n  sleep 0.1\ndone\nexit 1",
                       MANY));
  compile_scalings(&(SumacCompileOptions){.threads = MANY});
}

#define FAILS_BESIDE_ANOTHER "mkdir busy && cc \"$@\" && rmdir busy"

static void one_core_runs_one_compiler_at_a_time(void) {
  cpu_set_t usual, one;
  start_cold();
  use_compiler(FAILS_BESIDE_ANOTHER);
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  EXPECT(sched_getaffinity(0, sizeof usual, &usual) == 0 && sched_setaffinity(0, sizeof one, &one) == 0);
  compile_scalings(NULL);
  EXPECT(sched_setaffinity(0, sizeof usual, &usual) == 0);
}

static void the_environment_bounds_the_compilers(void) {
  start_cold();
  use_compiler(FAILS_BESIDE_ANOTHER);
  set_variable("SUMAC_COMPILE_THREADS", "many");
  SumacKernelList list = list_scalings();
  FAILS(SumacKernelListCompile(list, NULL, NULL, NULL), SUMAC_ERROR_ARGUMENT, "SUMAC_COMPILE_THREADS is 'many'");
  SumacKernelListDestroy(&list);
  set_variable("SUMAC_COMPILE_THREADS", "1");
  compile_scalings(&(SumacCompileOptions){.threads = MANY});
}

/* The compiler here takes nothing but -O0, and the cache must not serve its kernels to a run that optimizes. */
static void the_environment_turns_the_optimizer_off(void) {
  SumacDevice other;
  start_cold();
  use_compiler("for last; do :; done; [ \"$last\" = -O0 ] && exec cc \"$@\"");
  set_variable("SUMAC_OPTIMIZE", "0");
  renew_device();
  EXPECT(strstr(SumacDeviceGetName(device), "slow kernels"));
  compile_scalings(NULL);
  set_variable("SUMAC_OPTIMIZE", "1");
  renew_device();
  SumacKernelList list = list_scalings();
  EXPECT(!strstr(SumacDeviceGetName(device), "slow") && SumacKernelListGet(list, 0, NULL) == MANY);
  SumacKernelListDestroy(&list);
  set_variable("SUMAC_OPTIMIZE", "no");
  EXPECT(SumacDeviceCreate(backend, 0, &other) == SUMAC_ERROR_ARGUMENT &&
         strstr(SumacDeviceGetError(other), "is 'no'"));
  SumacDeviceDestroy(&other);
}

/* Each device stands for a process with a cache of its own. */
static void processes_share_out_a_list(void) {
  SumacListedKernel kernels[2][MANY];
  SumacSize sizes[2];
  void *bytes[2];
  for (int process = 0; process < 2; process++) {
    const bool chosen[MANY] = {process == 0, process == 1, process == 0};
    start_cold();
    SumacKernelList list = list_scalings();
    EXPECT(SumacKernelListGet(list, MANY, kernels[process]) == MANY);
    OK(SumacKernelListCompile(list, &(SumacCompileOptions){.threads = MANY, .chosen = chosen}, &sizes[process],
                              &bytes[process]));
    SumacKernelListDestroy(&list);
    list = list_scalings();
    EXPECT(SumacKernelListGet(list, 0, NULL) == 1 + process);
    SumacKernelListDestroy(&list);
  }
  for (int i = 0; i < MANY; i++)
    EXPECT(kernels[0][i].id == kernels[1][i].id && kernels[0][i].id != kernels[0][(i + 1) % MANY].id &&
           kernels[0][i].has_compiler);
  start_cold();
  for (int process = 0; process < 2; process++) {
    OK(SumacDeviceImportKernels(device, sizes[process], bytes[process]));
    free(bytes[process]);
  }
  expect_scalings();
}

static void a_mistake_in_one_kernel_is_named_and_empties_the_list(void) {
  start_cold();
  set_variable("TMPDIR", temporary_folder());
  SumacKernelList list = list_scalings();
  add_scaling(list, "kappa");
  FAILS(SumacKernelListCompile(list, &(SumacCompileOptions){.threads = 2}, NULL, NULL), SUMAC_ERROR_COMPILE, "kappa");
  EXPECT(SumacKernelListGet(list, 0, NULL) == 0);
  SumacKernelListDestroy(&list);
}

static void count_call(void *count) { ++*(int *)count; }

static void a_delay_is_reported_once_or_not_at_all(void) {
  const double delays[] = {1e-9, INFINITY};
  for (int i = 0; i < COUNT(delays); i++) {
    int count = 0;
    start_cold();
    compile_scalings(&(SumacCompileOptions){.report_delay = count_call, .context = &count, .delay = delays[i]});
    EXPECT(count == (i == 0));
  }
}

static SumacOperator mass_of(SumacQFunction q, int degree) {
  Space space = space_create(box_create(2, 1, STRAIGHT, 1), degree, 3, 1);
  SumacOperator op =
      operator_of(space_term(&space, q, SUMAC_SYMMETRIC, SUMAC_VALUE, SUMAC_VALUE), space.length, space.length);
  SumacQFunctionDestroy(&q);
  space_destroy(&space);
  return op;
}

/* Returns by how many kernels the list grows, and destroys the operator. */
static int add_operator(SumacKernelList list, SumacOperator op, SumacAction action) {
  const int before = SumacKernelListGet(list, 0, NULL);
  OK(SumacKernelListAddOperator(list, op, action));
  SumacOperatorDestroy(&op);
  return SumacKernelListGet(list, 0, NULL) - before;
}

static void only_a_users_qfunction_is_checked_and_once_for_all_degrees(void) {
  SumacKernelList list;
  start_cold();
  OK(SumacKernelListCreate(device, &list));
  EXPECT(add_operator(list, mass_of(from_gallery("mass"), 2), SUMAC_ASSEMBLY) == 1);
  EXPECT(add_operator(list, mass_of(from_gallery("mass"), 2), SUMAC_PRODUCT) == 1 + (backend != SUMAC_BACKEND_CPU));
  EXPECT(add_operator(list, mass_of(from_gallery("mass"), 2), SUMAC_TRANSPOSE) == 0);
  EXPECT(add_operator(list, mass_of(scaling("2"), 2), SUMAC_PRODUCT) == 2);
  EXPECT(add_operator(list, mass_of(scaling("2"), 1), SUMAC_PRODUCT) == 1);
  SumacQFunction trusted = scaling("3");
  SumacQFunctionTrustLinearity(trusted);
  EXPECT(add_operator(list, mass_of(trusted, 2), SUMAC_PRODUCT) == 1);
  SumacKernelListDestroy(&list);
}

/* The name of an entry covers the files that the compiler is given. This one fails unless it reads every one. */
static void an_entry_covers_only_the_headers_that_it_includes(void) {
  start_cold();
  use_compiler("read=$(cd \"$2\" && cc -MM -I . main.c | tr ' ' '\\n' | grep '[.]h$' | xargs realpath | sort -u)\n"
               "given=$(cd \"$2\" && find . -name '*.h' | xargs realpath | sort)\n"
               "[ \"$read\" = \"$given\" ] && exec cc \"$@\"");
  SumacOperator op = mass_of(scaling("2"), 1);
  CLOSE(4, apply(op, 4, (double[]){1, 1, 1, 1}, 4), ((double[]){0.5, 0.5, 0.5, 0.5}));
  OK(SumacOperatorCompile(op, SUMAC_DIAGONAL));
  SumacOperatorDestroy(&op);
  SumacQFunction q = scaling("2");
  EXPECT(*call(q, 1, 1, 1, (double[]){1}, 1) == 2);
  SumacQFunctionDestroy(&q);
}

static void bad_requests_are_refused(void) {
  SumacSize size;
  SumacOperator op = mass_of(scaling("2"), 1);
  SumacDevice other;
  SumacKernelList list;
  OK(SumacDeviceCreate(backend, 0, &other));
  OK(SumacKernelListCreate(other, &list));
  EXPECT(SumacKernelListAddOperator(list, op, SUMAC_PRODUCT) == SUMAC_ERROR_ARGUMENT);
  EXPECT(strstr(SumacDeviceGetError(other), "of its own device"));
  SumacKernelListDestroy(&list);
  SumacDeviceDestroy(&other);
  OK(SumacKernelListCreate(device, &list));
  FAILS(SumacKernelListAddOperator(list, op, (SumacAction)7), SUMAC_ERROR_ARGUMENT, "7 is not an action");
  FAILS(SumacKernelListAddQFunction(list, NULL, 1, 2, in_and_out), SUMAC_ERROR_ARGUMENT, "needs QFunctions");
  FAILS(SumacKernelListCompile(list, &(SumacCompileOptions){.threads = -1}, NULL, NULL), SUMAC_ERROR_ARGUMENT,
        "-1 threads");
  FAILS(SumacKernelListCompile(list, NULL, &size, NULL), SUMAC_ERROR_ARGUMENT, "both NULL, or neither");
  SumacKernelListDestroy(&list);
  SumacOperatorDestroy(&op);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  if (backend == SUMAC_BACKEND_CPU) RUN(compilers_run_side_by_side);
  if (backend == SUMAC_BACKEND_CPU) RUN(one_core_runs_one_compiler_at_a_time);
  if (backend == SUMAC_BACKEND_CPU) RUN(the_environment_bounds_the_compilers);
  if (backend == SUMAC_BACKEND_CPU) RUN(the_environment_turns_the_optimizer_off);
  RUN(processes_share_out_a_list);
  RUN(a_mistake_in_one_kernel_is_named_and_empties_the_list);
  RUN(a_delay_is_reported_once_or_not_at_all);
  RUN(only_a_users_qfunction_is_checked_and_once_for_all_degrees);
  if (backend == SUMAC_BACKEND_CPU) RUN(an_entry_covers_only_the_headers_that_it_includes);
  RUN(bad_requests_are_refused);
  return harness_finish();
}
