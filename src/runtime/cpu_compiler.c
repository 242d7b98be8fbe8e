/* Compiles for the CPU by running the system's C compiler, $SUMAC_CC or cc, with no shell in between. */
#include "runtime/log.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

/* Below -O3 the loops inside a QFunction stay rolled, which keeps the loop over lanes around it scalar.
 * Without the two math options no loop with a square root is vectorized. Neither changes a result. */
static const char *const options[] = {"-O3",
                                      "-ffp-contract=fast",
                                      "-fno-math-errno",
                                      "-fno-trapping-math",
                                      "-fno-strict-aliasing",
                                      "-fno-stack-protector",
                                      "-Wall",
                                      "-Wno-comment",
                                      "-Wno-missing-braces",
                                      "-Wno-unknown-pragmas",
                                      "-Wno-unused",
                                      "-Wunused-value",
                                      "-fPIC",
                                      "-shared",
                                      "-Wl,--no-undefined,-Bsymbolic,--gc-sections",
                                      NULL};

/* Kernels need no library of C++, so the C compiler's driver serves for that too. */
static const char *const as_c[] = {"-std=gnu11", "-Werror=implicit-function-declaration", NULL};
static const char *const as_cxx[] = {
    "-xc++", "-std=gnu++2a", "-fno-exceptions", "-fno-rtti", "-fno-threadsafe-statics", "-Wno-narrowing", NULL};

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

static SumacStatus cpu_identify(SumacDevice device, const SumacTarget *target, SumacHash *identity) {
  (void)target;
  char path[PATH_MAX];
  struct stat status;
  SUMAC_TRY(find_compiler(device, path, &status));
  const int64_t facts[] = {status.st_size, status.st_mtime};
  *identity = sumac_hash(sumac_hash_string(SUMAC_HASH_SEED, strrchr(path, '/')), facts, sizeof facts);
  return SUMAC_SUCCESS;
}

/* Returns 0 or an errno. The compiler waits for programs of its own, so it must not inherit an ignored SIGCHLD.
 * Nor must it inherit this thread's blocked signals, or it would outlive an interrupted run. */
static int spawn(const char *const *command, const posix_spawn_file_actions_t *actions, char *const *variables,
                 pid_t *child) {
  posix_spawnattr_t attributes;
  sigset_t defaults, blocked;
  sigemptyset(&blocked);
  sigemptyset(&defaults);
  sigaddset(&defaults, SIGCHLD);
  int error = posix_spawnattr_init(&attributes);
  if (error) return error;
  error = posix_spawnattr_setsigdefault(&attributes, &defaults);
  if (!error) error = posix_spawnattr_setsigmask(&attributes, &blocked);
  if (!error) error = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  if (!error) error = posix_spawn(child, command[0], actions, &attributes, (char *const *)command, variables);
  posix_spawnattr_destroy(&attributes);
  return error;
}

/* The process's environment, but for the language of messages: the log is read by its English words. */
static SumacStatus list_variables(SumacDevice device, char ***variables) {
  static char untranslated[] = "LANGUAGE=C";
  int count = 0;
  while (environ && environ[count]) count++;
  SUMAC_NEW(device, count + 2, *variables);
  char **next = *variables;
  for (int i = 0; i < count; i++)
    if (strncmp(environ[i], untranslated, strlen("LANGUAGE=")) != 0) *next++ = environ[i];
  *next = untranslated;
  return SUMAC_SUCCESS;
}

/* Runs a program with all its output going to the file `log`. Where the process ignores SIGCHLD, or reaps all children
 * in a handler, the program's end can be waited for but its outcome is lost. That is given as a success. */
static SumacStatus run(SumacDevice device, const char *const *command, const char *log, int *outcome) {
  SUMAC_SCOPED char **variables = NULL;
  posix_spawn_file_actions_t actions;
  pid_t child = 0;
  SUMAC_TRY(list_variables(device, &variables));
  int error = posix_spawn_file_actions_init(&actions);
  if (!error) {
    error = posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    if (!error) error = spawn(command, &actions, variables, &child);
    posix_spawn_file_actions_destroy(&actions);
  }
  SUMAC_CHECK(!error, device, SUMAC_ERROR_COMPILE, "cannot run the C compiler %s: %s", command[0], strerror(error));
  *outcome = 0;
  while (waitpid(child, outcome, 0) < 0 && errno == EINTR) continue;
  return SUMAC_SUCCESS;
}

/* A linker puts the table of sections last, so a file that reaches its end is whole. */
static bool is_library(const SumacText *file) {
  ElfW(Ehdr) header;
  if (!file->bytes || file->size < sizeof header) return false;
  memcpy(&header, file->bytes, sizeof header);
  return memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_DYN && header.e_shoff <= file->size &&
         (size_t)header.e_shnum * header.e_shentsize <= file->size - header.e_shoff;
}

static SumacStatus read_result(SumacDevice device, const char *path, SumacText *text) {
  return sumac_read_file(device, open(path, O_RDONLY | O_CLOEXEC), path, (size_t)1 << 30, text);
}

static SumacStatus compile_as(SumacDevice device, const SumacTarget *target, const char *compiler,
                              const char *const *language, const char *folder, SumacText *log, SumacText *code) {
  enum {
    SIZE = SUMAC_PATH_SIZE + 16,
    MOST_WORDS = (sizeof options + sizeof as_cxx + sizeof target->options) / sizeof(char *) + 8
  };
  char input[SIZE], output[SIZE], log_path[SIZE];
  snprintf(input, SIZE, "%s/" SUMAC_MAIN_FILE, folder);
  snprintf(output, SIZE, "%s/kernel.so", folder);
  snprintf(log_path, SIZE, "%s/log", folder);

  const char *command[MOST_WORDS] = {compiler, "-I", folder, "-o", output};
  int count = 5, outcome = 0;
  for (int i = 0; language[i]; i++) command[count++] = language[i];
  command[count++] = input;
  command[count++] = "-lm";
  for (int i = 0; options[i]; i++) command[count++] = options[i];
  for (int i = 0; target->options[i]; i++) command[count++] = target->options[i];
  if (target->is_unoptimized) command[count++] = "-O0";
  SUMAC_TRY(run(device, command, log_path, &outcome));
  SUMAC_CHECK(!WIFSIGNALED(outcome), device, SUMAC_ERROR_COMPILE, "the C compiler %s was ended by signal %d", compiler,
              WTERMSIG(outcome));

  SUMAC_TRY(read_result(device, log_path, log));
  return WEXITSTATUS(outcome) == 0 && access(output, F_OK) == 0 ? read_result(device, output, code) : SUMAC_SUCCESS;
}

/* A user's source that is no C may be C++. If it is neither, the language with fewer errors is likely the one meant. */
static SumacStatus compile_folder(SumacDevice device, const SumacTarget *target, const SumacSource *source,
                                  SumacCompilation *result, bool *rejected) {
  char compiler[PATH_MAX];
  struct stat status;
  SUMAC_TRY(find_compiler(device, compiler, &status));
  SUMAC_TRY(compile_as(device, target, compiler, as_c, result->folder, &result->log, &result->code));
  const int errors = is_library(&result->code) ? 0 : sumac_log_count_errors(result->log.bytes);
  if (errors > 0 && source->user.count > 0) {
    SUMAC_SCOPED_TEXT log = {0};
    SUMAC_TRY(compile_as(device, target, compiler, as_cxx, result->folder, &log, &result->code));
    const int cxx_errors = sumac_log_count_errors(log.bytes);
    if (is_library(&result->code) || (cxx_errors > 0 && cxx_errors < errors)) {
      const SumacText c_log = result->log;
      result->log = log;
      log = c_log;
    }
  }
  *rejected = !is_library(&result->code);
  return *rejected ? sumac_log_report_errors(device, compiler, target, result) : SUMAC_SUCCESS;
}

static SumacStatus cpu_compile(SumacDevice device, const SumacTarget *target, const SumacSource *source,
                               SumacCompilation *result) {
  bool rejected = false;
  SUMAC_TRY(sumac_source_write(device, source, result->folder));
  const SumacStatus status = compile_folder(device, target, source, result, &rejected);
  if (rejected) return status;
  sumac_source_remove(result->folder);
  *result->folder = '\0';
  return status;
}

const SumacCompiler sumac_cpu_compiler = {.options = options, .identify = cpu_identify, .compile = cpu_compile};
