/* Compiling as a step of its own, and the kernel cache. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for dl_iterate_phdr() */
#include "box.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *use_new_cache(void) {
  const char *cache = printed("%s/a cache/é", temporary_folder());
  set_variable("SUMAC_CACHE_DIR", cache);
  return cache;
}

/* Gives the number of files in a folder, and the path of the first. */
static int list(const char *folder, const char **first) {
  glob_t found;
  const int count = glob(printed("%s/*", folder), 0, NULL, &found) == 0 ? (int)found.gl_pathc : 0;
  if (count > 0 && first) *first = printed("%s", found.gl_pathv[0]);
  globfree(&found);
  return count;
}

/* On a new device, as in a new run. Its QFunction multiplies by the FACTOR that `definition` gives. */
static SumacOperator new_operator(const char *definition) {
  renew_device();
  Space space = space_create(box_create(1, 1, STRAIGHT, 1), 1, 2, 1);
  SumacQFunction q = from_string(
      printed("%s\nSUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) { v[0] = FACTOR * u[0]; }", definition),
      "f");
  SumacOperator op = operator_of(space_term(&space, q, SUMAC_NONLINEAR, SUMAC_VALUE, SUMAC_VALUE), 2, 2);
  SumacQFunctionDestroy(&q);
  space_destroy(&space);
  return op;
}

#define TWICE "#define FACTOR 2"

static bool is_compiled(SumacOperator op) {
  bool compiled;
  OK(SumacOperatorIsCompiled(op, SUMAC_PRODUCT, &compiled));
  return compiled;
}

/* Checks the product and the cache's trouble, if any, and destroys the operator. */
static void finish(SumacOperator op, double factor, const char *trouble) {
  char *text;
  CLOSE(2, apply(op, 2, (double[]){1, 1}, 2), ((double[]){factor / 2, factor / 2}));
  OK(SumacOperatorDescribe(op, &text));
  EXPECT(trouble ? strstr(text, trouble) != NULL : !strstr(text, "trouble"));
  free(text);
  SumacOperatorDestroy(&op);
}

static void run(const char *definition, bool compiled, double factor, const char *trouble) {
  SumacOperator op = new_operator(definition);
  EXPECT(is_compiled(op) == compiled);
  finish(op, factor, trouble);
}

static void exported_kernels_need_no_compiler_and_no_cache(void) {
  SumacSize size;
  void *bytes;
  use_new_cache();
  SumacOperator op = new_operator(TWICE);
  EXPECT(!is_compiled(op) && kernel_bytes() == 0);
  OK(SumacOperatorCompile(op, SUMAC_PRODUCT));
  EXPECT(is_compiled(op));
  OK(SumacDeviceExportKernels(device, &size, &bytes));
  SumacOperatorDestroy(&op);

  use_new_cache();
  set_variable("SUMAC_CC", "no such compiler");
  op = new_operator(TWICE);
  if (backend == SUMAC_BACKEND_CPU)
    FAILS(SumacOperatorCompile(op, SUMAC_PRODUCT), SUMAC_ERROR_COMPILE, "no C compiler 'no such compiler'");
  FAILS(SumacDeviceImportKernels(device, 100, bytes), SUMAC_ERROR_ARGUMENT, "damaged");
  ((char *)bytes)[100] ^= 1;
  FAILS(SumacDeviceImportKernels(device, size, bytes), SUMAC_ERROR_ARGUMENT, "damaged");
  ((char *)bytes)[100] ^= 1;
  EXPECT(!is_compiled(op));
  OK(SumacDeviceImportKernels(device, size, bytes));
  free(bytes);
  EXPECT(is_compiled(op));
  finish(op, 2, NULL);
}

static void a_second_run_compiles_nothing_unless_an_include_changes(void) {
  use_new_cache();
  work_in(temporary_folder());
  write_file(".", "factor.h", TWICE);
  run("#include \"factor.h\"", false, 2, NULL);
  run("#include \"factor.h\"", true, 2, NULL);
  write_file(".", "factor.h", "#define FACTOR 3");
  run("#include \"factor.h\"", false, 3, NULL);
}

static void another_compiler_compiles_anew_and_none_takes_what_there_is(void) {
  const char *wrapper = write_file(temporary_folder(), "my cc", "#!/bin/sh\nexec cc \"$@\"\n");
  EXPECT(chmod(wrapper, 0700) == 0);
  use_new_cache();
  run(TWICE, false, 2, NULL);
  set_variable("SUMAC_CC", wrapper);
  run(TWICE, backend != SUMAC_BACKEND_CPU, 2, NULL);
  set_variable("SUMAC_CC", "no such compiler");
  run(TWICE, true, 2, NULL);
}

static void use_compiler(const char *script) {
  const char *path = write_file(temporary_folder(), "cc", printed("#!/bin/sh\n%s\n", script));
  EXPECT(chmod(path, 0700) == 0);
  set_variable("SUMAC_CC", path);
}

/* The compiler's third and fourth arguments name its output. */
static const char *const broken_compilers[] = {"echo \"cc: cannot execute 'cc1'\"; exit 1", "kill -KILL $$", "exit 0",
                                               "head -c 2000 /bin/sh >\"$4\""};

static void a_compiler_that_cannot_compile_hides_no_entry(void) {
  use_new_cache();
  run(TWICE, false, 2, NULL);
  for (int i = 0; i < COUNT(broken_compilers); i++) {
    const char *scratch = temporary_folder();
    use_compiler(broken_compilers[i]);
    set_variable("TMPDIR", scratch);
    finish(new_operator(TWICE), 2, NULL);
    EXPECT(list(scratch, NULL) == 0);
    SumacOperator op = new_operator("#define FACTOR 3");
    FAILS(SumacOperatorCompile(op, SUMAC_PRODUCT), SUMAC_ERROR_COMPILE, getenv("SUMAC_CC"));
    SumacOperatorDestroy(&op);
  }
}

static void reap_all(int signal) {
  (void)signal;
  const int error = errno;
  while (waitpid(-1, NULL, WNOHANG) > 0) continue;
  errno = error;
}

static void a_process_may_ignore_or_reap_its_children(void) {
  const struct sigaction actions[] = {{.sa_handler = SIG_IGN}, {.sa_handler = reap_all}};
  struct sigaction usual;
  set_variable("TMPDIR", temporary_folder());
  for (int i = 0; i < COUNT(actions); i++) {
    use_new_cache();
    EXPECT(sigaction(SIGCHLD, &actions[i], &usual) == 0);
    run(TWICE, false, 2, NULL);
    run(TWICE, true, 2, NULL);
    SumacOperator op = new_operator("#define FACTOR kappa");
    FAILS(SumacOperatorCompile(op, SUMAC_PRODUCT), SUMAC_ERROR_COMPILE, "kappa");
    SumacOperatorDestroy(&op);
    EXPECT(sigaction(SIGCHLD, &usual, NULL) == 0);
  }
}

static int find_kernel(struct dl_phdr_info *library, size_t size, void *path) {
  (void)size;
  *(const char **)path = library->dlpi_name;
  return strncmp(library->dlpi_name, "/proc/", strlen("/proc/")) == 0;
}

/* A debugger opens each library by the loader's name for it, in a process with other descriptors. */
static void another_process_can_read_a_loaded_kernel(void) {
  const char *path = NULL;
  SumacOperator op = new_operator(TWICE);
  OK(SumacOperatorSetUp(op, SUMAC_PRODUCT));
  EXPECT(dl_iterate_phdr(find_kernel, &path) == 1);
  int outcome = 0;
  const pid_t child = fork();
  if (child == 0) {
    char start[SELFMAG];
    close((int)strtol(strrchr(path, '/') + 1, NULL, 10));
    _exit(read(open(path, O_RDONLY), start, SELFMAG) != SELFMAG || memcmp(start, ELFMAG, SELFMAG) != 0);
  }
  EXPECT(child > 0 && waitpid(child, &outcome, 0) == child && outcome == 0);
  finish(op, 2, NULL);
}

static void the_cache_is_filled_for_another_target(void) {
  const char *other = strstr(SumacDeviceGetName(device), "(x86-64)") ? "x86-64-v3" : "x86-64";
  if (backend == SUMAC_BACKEND_CUDA) other = strstr(SumacDeviceGetName(device), "sm_80") ? "sm_90" : "sm_80";
  if (backend == SUMAC_BACKEND_HIP) other = strstr(SumacDeviceGetName(device), "gfx908") ? "gfx90a" : "gfx908";
  use_new_cache();
  run(TWICE, false, 2, NULL);
  for (int round = 0; round < 2; round++) {
    SumacOperator op = new_operator(TWICE);
    OK(SumacDeviceAddTarget(device, other));
    EXPECT(is_compiled(op) == (round == 1));
    finish(op, 2, NULL);
  }
}

static void damaged_and_foreign_entries_are_rebuilt(void) {
  const char *cache = use_new_cache(), *entry = NULL;
  run(TWICE, false, 2, NULL);
  const int count = list(cache, &entry);
  EXPECT(entry);
  for (int damage = 0; damage < 4; damage++) {
    FILE *file = fopen(entry, "r+b");
    EXPECT(file && fseek(file, 200, SEEK_SET) == 0 && (damage > 0 || fputs("damage", file) > 0) && fclose(file) == 0);
    if (damage == 1 || damage == 2) EXPECT(truncate(entry, damage == 1 ? 300 : 0) == 0);
    if (damage == 3) EXPECT(chmod(entry, 0666) == 0);
    run(TWICE, false, 2, NULL);
    run(TWICE, true, 2, NULL);
  }
  EXPECT(list(cache, NULL) == count);
}

static void a_folder_that_others_can_write_is_not_used(void) {
  const char *cache = use_new_cache();
  run(TWICE, false, 2, NULL);
  EXPECT(chmod(cache, 0770) == 0);
  run(TWICE, false, 2, "other users can write to it");
}

static void a_cache_that_cannot_be_made_costs_only_time(void) {
  set_variable("SUMAC_CACHE_DIR", printed("%s/cache", write_file(temporary_folder(), "file", "")));
  run(TWICE, false, 2, "Not a directory");
}

/* A wrapper of the compiler limits the size of this process's files once the source is written. */
static void limit_files_after_compiling(void) { use_compiler("cc \"$@\" || exit\nprlimit --pid $PPID --fsize=1000:"); }

static void a_full_disk_costs_only_time_and_leaves_no_entry(void) {
  const char *cache = use_new_cache();
  struct rlimit limit;
  EXPECT(getrlimit(RLIMIT_FSIZE, &limit) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
  limit_files_after_compiling();
  SumacOperator op = new_operator(TWICE);
  char *text;
  const SumacStatus status = SumacOperatorCompile(op, SUMAC_PRODUCT);
  EXPECT(setrlimit(RLIMIT_FSIZE, &limit) == 0 && status == SUMAC_SUCCESS && is_compiled(op) && list(cache, NULL) == 0);
  OK(SumacOperatorDescribe(op, &text));
  EXPECT(strstr(text, "File too large"));
  free(text);
  SumacOperatorDestroy(&op);
}

static void kill_self(int signal) {
  (void)signal;
  raise(SIGKILL);
}

static void multiply_by(int factor) {
  renew_device();
  SumacQFunction q =
      from_string(printed("SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) { *v = %d * *u; }", factor), "f");
  EXPECT(*call(q, 1, 1, 1, (double[]){1}, 1) == factor);
  SumacQFunctionDestroy(&q);
}

static int wait_for(pid_t child) {
  int outcome = 0;
  EXPECT(child > 0 && waitpid(child, &outcome, 0) == child);
  return outcome;
}

/* The limit on files kills the child 1,000 bytes into its entry. A run with no compiler looks at any file of the key.
 */
static void a_run_that_is_killed_while_it_writes_spoils_nothing(void) {
  const char *cache = use_new_cache(), *half = NULL;
  struct stat status;
  limit_files_after_compiling();
  const pid_t child = fork();
  if (child == 0) {
    signal(SIGXFSZ, kill_self);
    multiply_by(2);
    _exit(EXIT_SUCCESS);
  }
  const int outcome = wait_for(child);
  EXPECT(WIFSIGNALED(outcome) && WTERMSIG(outcome) == SIGKILL);
  EXPECT(list(cache, &half) == 1 && stat(half, &status) == 0 && status.st_size == 1000);
  set_variable("SUMAC_CC", NULL);
  multiply_by(2);
  set_variable("SUMAC_CC", "no such compiler");
  multiply_by(2);
  set_variable("SUMAC_CC", NULL);
  set_variable("SUMAC_CACHE_MEGABYTES", "0");
  multiply_by(3);
  EXPECT(list(cache, NULL) == 0);
}

/* All start at once, on a cache that is not there yet. In the first heat one of them keeps emptying it. */
static void runs_race_on_one_cache(void) {
  enum { RUNNERS = 4, FACTORS = 3 };
  for (int heat = 0; heat < 2; heat++) {
    const char *cache = use_new_cache();
    pid_t children[RUNNERS];
    for (int r = 0; r < RUNNERS; r++) {
      if ((children[r] = fork()) != 0) continue;
      if (heat == 0 && r == 0) set_variable("SUMAC_CACHE_MEGABYTES", "0");
      for (int i = 0; i < 2 * FACTORS; i++) multiply_by(2 + (i + r / 2) % FACTORS);
      _exit(EXIT_SUCCESS);
    }
    for (int r = 0; r < RUNNERS; r++) EXPECT(wait_for(children[r]) == 0);
    EXPECT(heat == 0 || list(cache, NULL) == FACTORS);
  }
  set_variable("SUMAC_CC", "no such compiler");
  for (int i = 0; i < FACTORS; i++) multiply_by(2 + i);
}

static void the_oldest_entries_go_first_and_other_files_stay(void) {
  const char *cache = use_new_cache();
  set_variable("SUMAC_CACHE_MEGABYTES", "1");
  run(TWICE, false, 2, NULL);
  const char *stale = write_file(cache, printed("%032d-%016d.sumac", 0, 0), ""),
             *other = write_file(cache, "notes", "");
  EXPECT(truncate(stale, 1 << 20) == 0 && truncate(other, 1 << 21) == 0);
  run(TWICE, true, 2, NULL);
  run("#define FACTOR 3", false, 3, NULL);
  EXPECT(access(stale, F_OK) != 0 && access(other, F_OK) == 0);
}

static void the_cache_has_its_usual_places(void) {
  const char *home = temporary_folder(), *shared = temporary_folder();
  set_variable("SUMAC_CACHE_DIR", NULL);
  set_variable("XDG_CACHE_HOME", shared);
  set_variable("HOME", home);
  run(TWICE, false, 2, NULL);
  EXPECT(list(printed("%s/sumac", shared), NULL) > 0 && list(printed("%s/.cache/sumac", home), NULL) == 0);
  set_variable("XDG_CACHE_HOME", NULL);
  run(TWICE, false, 2, NULL);
  EXPECT(list(printed("%s/.cache/sumac", home), NULL) > 0);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(exported_kernels_need_no_compiler_and_no_cache);
  RUN(a_second_run_compiles_nothing_unless_an_include_changes);
  RUN(another_compiler_compiles_anew_and_none_takes_what_there_is);
  if (backend == SUMAC_BACKEND_CPU) RUN(a_compiler_that_cannot_compile_hides_no_entry);
  if (backend == SUMAC_BACKEND_CPU) RUN(a_process_may_ignore_or_reap_its_children);
  if (backend == SUMAC_BACKEND_CPU) RUN(another_process_can_read_a_loaded_kernel);
  RUN(the_cache_is_filled_for_another_target);
  RUN(damaged_and_foreign_entries_are_rebuilt);
  RUN(a_folder_that_others_can_write_is_not_used);
  RUN(a_cache_that_cannot_be_made_costs_only_time);
  if (backend == SUMAC_BACKEND_CPU) RUN(a_full_disk_costs_only_time_and_leaves_no_entry);
  if (backend == SUMAC_BACKEND_CPU) RUN(a_run_that_is_killed_while_it_writes_spoils_nothing);
  if (backend == SUMAC_BACKEND_CPU) RUN(runs_race_on_one_cache);
  RUN(the_oldest_entries_go_first_and_other_files_stay);
  RUN(the_cache_has_its_usual_places);
  return harness_finish();
}
