/* Compiles for the CPU by running the system's C compiler, $SUMAC_CC or cc, with no shell in between. */
#include "runtime/complaint.h"
#include "runtime/runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

/* Below -O3 the loops inside a QFunction stay rolled, which keeps the loop over lanes around it scalar.
 * Without the two math options no loop with a square root is vectorized. Neither changes a result. */
static const char *const options[] = {"-std=gnu11",
                                      "-O3",
                                      "-ffp-contract=fast",
                                      "-fno-math-errno",
                                      "-fno-trapping-math",
                                      "-fno-strict-aliasing",
                                      "-fno-stack-protector",
                                      "-Werror=implicit-function-declaration",
                                      "-fPIC",
                                      "-shared",
                                      "-Wl,--no-undefined,-Bsymbolic",
                                      NULL};

static bool is_program(const char *path, struct stat *status) {
  return stat(path, status) == 0 && S_ISREG(status->st_mode) && access(path, X_OK) == 0;
}

static SumacStatus find_compiler(SumacDevice device, char path[PATH_MAX], struct stat *status) {
  const char *name = getenv("SUMAC_CC");
  if (!name || !*name) name = "cc";
  snprintf(path, PATH_MAX, "%s", name);
  if (strchr(name, '/') && is_program(path, status)) return SUMAC_SUCCESS;
  for (const char *folder = strchr(name, '/') ? NULL : getenv("PATH"); folder && *folder;) {
    const int length = (int)strcspn(folder, ":");
    snprintf(path, PATH_MAX, "%.*s/%s", length, folder, name);
    if (is_program(path, status)) return SUMAC_SUCCESS;
    folder += length + (folder[length] == ':');
  }
  return SUMAC_ERROR(device, SUMAC_ERROR_COMPILE,
                     "a kernel is not in the cache, and there is no C compiler '%s' to make it. Set SUMAC_CC to gcc or "
                     "clang, or fill the cache on a machine that has one",
                     name);
}

static SumacStatus cpu_identify(SumacDevice device, SumacHash *identity) {
  char path[PATH_MAX];
  struct stat status;
  SUMAC_TRY(find_compiler(device, path, &status));
  const int64_t facts[] = {status.st_size, status.st_mtime};
  *identity = sumac_hash(sumac_hash_string(SUMAC_HASH_SEED, strrchr(path, '/')), facts, sizeof facts);
  return SUMAC_SUCCESS;
}

/* Runs a program with all its output going to the file `log`. */
static SumacStatus run(SumacDevice device, const char *const *command, const char *log, int *outcome) {
  posix_spawn_file_actions_t actions;
  pid_t child = 0;
  int error = posix_spawn_file_actions_init(&actions);
  if (!error) {
    error = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT, 0600);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    if (!error) error = posix_spawn(&child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
  }
  SUMAC_CHECK(!error, device, SUMAC_ERROR_COMPILE, "cannot run the C compiler %s: %s", command[0], strerror(error));
  while (waitpid(child, outcome, 0) < 0)
    SUMAC_CHECK(errno == EINTR, device, SUMAC_ERROR_COMPILE, "lost the C compiler %s: %s", command[0], strerror(errno));
  return SUMAC_SUCCESS;
}

static SumacStatus compile_folder(SumacDevice device, const SumacTarget *target, const char *folder, SumacText *code,
                                  bool *rejected) {
  enum { SIZE = SUMAC_PATH_SIZE + 16, MOST_BYTES = 1 << 30 };
  char compiler[PATH_MAX], input[SIZE], output[SIZE], log[SIZE];
  struct stat status;
  SUMAC_TRY(find_compiler(device, compiler, &status));
  snprintf(input, SIZE, "%s/" SUMAC_MAIN_FILE, folder);
  snprintf(output, SIZE, "%s/kernel.so", folder);
  snprintf(log, SIZE, "%s/log", folder);

  const char *command[sizeof options / sizeof *options + sizeof target->options / sizeof *target->options + 8] = {
      compiler, "-I", folder, "-o", output, input, "-lm"};
  int count = 7, outcome = 0;
  for (int i = 0; options[i]; i++) command[count++] = options[i];
  for (int i = 0; target->options[i]; i++) command[count++] = target->options[i];
  SUMAC_TRY(run(device, command, log, &outcome));
  SUMAC_CHECK(!WIFSIGNALED(outcome), device, SUMAC_ERROR_COMPILE, "the C compiler %s was ended by signal %d", compiler,
              WTERMSIG(outcome));

  *rejected = WEXITSTATUS(outcome) != 0;
  const char *result = *rejected ? log : output;
  SUMAC_TRY(sumac_read_file(device, open(result, O_RDONLY | O_CLOEXEC), result, MOST_BYTES, code));
  return *rejected ? sumac_complain(device, code->bytes, folder) : SUMAC_SUCCESS;
}

static SumacStatus cpu_compile(SumacDevice device, const SumacTarget *target, const SumacSource *source,
                               SumacText *code) {
  char folder[SUMAC_PATH_SIZE];
  bool rejected = false;
  SUMAC_TRY(sumac_source_write(device, source, folder));
  const SumacStatus status = compile_folder(device, target, folder, code, &rejected);
  if (!rejected) sumac_source_remove(folder);
  return status;
}

const SumacCompiler sumac_cpu_compiler = {.options = options, .identify = cpu_identify, .compile = cpu_compile};
