#include "harness.h"

#include <dlfcn.h>
#include <ftw.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SKIPPED = 77, MOST_HELD = 1 << 14 };

/* As EXPECT(), but for the harness's own needs, which are not checks of the test. */
#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s", #condition))

SumacBackend backend;
SumacDevice device;
bool also_compile_for_cuda, kernels_run = true;

static const char *prefix = "", *current = "";
static long part = 1, num_parts = 1, num_dealt, num_run;
static bool has_checked;

/* A VARIABLE is its name and then its old value, if it had one. WORKING is the folder to go back to. */
typedef enum { HOST, DEVICE, FOLDER, VARIABLE, WORKING } Holding;
static struct {
  Holding kind;
  void *pointer;
} held[MOST_HELD];
static int num_held;

static void *hold(Holding kind, void *pointer) {
  REQUIRE(pointer && num_held < MOST_HELD);
  held[num_held].kind = kind;
  return held[num_held++].pointer = pointer;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
  (void)status, (void)type, (void)walk;
  return remove(path);
}

static void put_variable(const char *name, const char *value) {
  REQUIRE((value ? setenv(name, value, 1) : unsetenv(name)) == 0);
}

static void release_all(void) {
  while (num_held > 0) {
    SumacReal *pointer = held[--num_held].pointer;
    const char *const *variable = held[num_held].pointer;
    if (held[num_held].kind == FOLDER) nftw(held[num_held].pointer, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    if (held[num_held].kind == VARIABLE) put_variable(variable[0], variable[1]);
    if (held[num_held].kind == WORKING) REQUIRE(chdir(held[num_held].pointer) == 0);
    if (held[num_held].kind == DEVICE)
      SumacDeviceFree(device, &pointer);
    else
      free(pointer);
  }
}

void renew_device(void) {
  SumacDevice old = device;
  OK(SumacDeviceCreate(backend, 0, &device));
  SumacDeviceDestroy(&old);
  if (also_compile_for_cuda) OK(SumacDeviceAddTarget(device, "sm_90"));
}

void skip(const char *reason) {
  printf("skipped: %s\n", reason);
  exit(SKIPPED);
}

/* Skips where the compiler is absent, or too old for the architecture. Any other failure is the tests' to report. */
static void need_compiler(void) {
  static const char *const excuses[] = {"no NVRTC", "no hipRTC", "cannot compile for"};
  SumacOperator op;
  const char *folder = getenv("SUMAC_CACHE_DIR");
  char *cache = folder ? strdup(folder) : NULL;
  put_variable("SUMAC_CACHE_DIR", "/dev/null"); /* What is in a cache needs no compiler. */
  renew_device();
  OK(SumacOperatorCreate(device, 0, 0, &op));
  const bool failed = SumacOperatorCompile(op, SUMAC_PRODUCT) != SUMAC_SUCCESS;
  SumacOperatorDestroy(&op);
  put_variable("SUMAC_CACHE_DIR", cache);
  free(cache);
  for (int i = 0; failed && i < COUNT(excuses); i++)
    if (strstr(SumacDeviceGetError(device), excuses[i])) skip(SumacDeviceGetError(device));
  SumacDeviceDestroy(&device);
}

/* Once tests/hip/dry.c is loaded, Sumac takes it for HIP's runtime. */
static void use_dry_device(const char *architecture) {
  const char *library = getenv("SUMAC_TEST_DRY_DEVICE");
  if (!library || !*library) skip("HIP's headers were not found when the tests were built");
  put_variable("SUMAC_TEST_ARCHITECTURE", architecture);
  REQUIRE(dlopen(library, RTLD_NOW | RTLD_LOCAL));
  backend = SUMAC_BACKEND_HIP;
  kernels_run = false;
}

static void choose_tests(const char *choice) {
  char *end;
  const long number = strtol(choice, &end, 10);
  if (end == choice || *end != '/') {
    prefix = choice;
    return;
  }
  part = number;
  num_parts = strtol(end + 1, &end, 10);
  REQUIRE(!*end && part >= 1 && part <= num_parts);
}

void harness_start(int argc, char **argv) {
  const char *where = argc > 1 ? argv[1] : "cpu";
  if (argc > 2) choose_tests(argv[2]);
  if (strcmp(where, "cuda") == 0) backend = SUMAC_BACKEND_CUDA;
  if (strcmp(where, "hip") == 0) backend = SUMAC_BACKEND_HIP;
  if (strncmp(where, "gfx", 3) == 0) use_dry_device(where);
  also_compile_for_cuda = strcmp(where, "nvrtc") == 0;
  if (kernels_run && SumacBackendCountDevices(backend) == 0) skip("this machine has no such GPU");
  if (also_compile_for_cuda || !kernels_run) need_compiler();
}

void count_check(void) { has_checked = true; }

static void report_pass(const char *name) {
  if (!kernels_run)
    printf("compiled %s: no kernel ran, so no results were compared\n", name);
  else if (!has_checked)
    printf("ran %s: no call failed, and nothing was compared\n", name);
  else if (also_compile_for_cuda)
    printf("compiled %s: for CUDA, with results compared only on the CPU\n", name);
  else
    printf("ok %s\n", name);
  fflush(stdout);
}

void run_case(const char *name, void (*test)(const void *data), const void *data) {
  if (strncmp(name, prefix, strlen(prefix)) != 0 || num_dealt++ % num_parts + 1 != part) return;
  current = name;
  has_checked = false;
  renew_device();
  test(data);
  OK(SumacDeviceSynchronize(device));
  release_all();
  SumacDeviceDestroy(&device);
  report_pass(name);
  num_run++;
}

static void call_plain(const void *test) { (*(void (*const *)(void))test)(); }

void run_plain(const char *name, void (*test)(void)) { run_case(name, call_plain, &test); }

int harness_finish(void) { return num_run > 0 ? EXIT_SUCCESS : EXIT_FAILURE; }

void fail_at(const char *file, int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  printf("FAILED %s, at %s:%d: ", current, file, line);
  vprintf(format, arguments);
  va_end(arguments);
  printf("\n");
  exit(EXIT_FAILURE);
}

void expect_failure(const char *file, int line, SumacStatus got, SumacStatus wanted, const char *words) {
  if (got != wanted || !strstr(SumacDeviceGetError(device), words))
    fail_at(file, line, "wanted status %d with '%s', got %d with '%s'", wanted, words, got,
            SumacDeviceGetError(device));
  count_check();
}

void expect_close(const char *file, int line, SumacSize length, const double *got, const double *wanted,
                  double tolerance) {
  if (!kernels_run) return;
  double largest = 0;
  for (SumacSize i = 0; i < length; i++) largest = fmax(largest, fabs(wanted[i]));
  if (largest == 0) fail_at(file, line, "all the wanted values are zero");
  for (SumacSize i = 0; i < length; i++)
    if (!(fabs(got[i] - wanted[i]) <= tolerance * largest))
      fail_at(file, line, "entry %ld is %.16g, not %.16g (the largest is %g)", (long)i, got[i], wanted[i], largest);
  count_check();
}

void *host_array(SumacSize count, size_t size) { return hold(HOST, calloc((size_t)count + 1, size)); }

double *zeros(SumacSize length) { return host_array(length, sizeof(double)); }

double *randoms(SumacSize length) {
  static unsigned short state[3] = {1, 2, 3};
  double *values = zeros(length);
  for (SumacSize i = 0; i < length; i++) values[i] = 2 * erand48(state) - 1;
  return values;
}

double *to_device(SumacSize length, const double *values) {
  SumacReal *array;
  OK(SumacDeviceAllocate(device, length, &array));
  OK(SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, length, values, array));
  return hold(DEVICE, array);
}

double *poisoned(SumacSize length) {
  double *values = zeros(length);
  for (SumacSize i = 0; i < length; i++) values[i] = NAN;
  return to_device(length, values);
}

double *to_host(SumacSize length, const double *values) {
  double *copy = zeros(length);
  OK(SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, length, values, copy));
  return copy;
}

char *printed(const char *format, ...) {
  enum { SIZE = 8192 };
  char *text = host_array(SIZE, 1);
  va_list arguments;
  va_start(arguments, format);
  const int length = vsnprintf(text, SIZE, format, arguments);
  va_end(arguments);
  REQUIRE(length < SIZE);
  return text;
}

const char *temporary_folder(void) {
  char *path = printed("%s/test-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
  REQUIRE(mkdtemp(path));
  return hold(FOLDER, realpath(path, NULL));
}

const char *subfolder(const char *folder, const char *name) {
  const char *path = printed("%s/%s", folder, name);
  REQUIRE(mkdir(path, 0700) == 0);
  return path;
}

const char *write_file(const char *folder, const char *name, const char *text) {
  const char *path = printed("%s/%s", folder, name);
  FILE *file = fopen(path, "wb");
  REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
  return path;
}

void set_variable(const char *name, const char *value) {
  const char *old = getenv(name), *copy = old ? printed("%s", old) : NULL;
  const char **variable = hold(VARIABLE, calloc(2, sizeof *variable));
  variable[0] = name;
  variable[1] = copy;
  put_variable(name, value);
}

void work_in(const char *folder) {
  hold(WORKING, realpath(".", NULL));
  REQUIRE(chdir(folder) == 0);
}

SumacQFunction from_string(const char *source, const char *name) {
  SumacQFunction qfunction;
  OK(SumacQFunctionCreateFromString(device, source, name, &qfunction));
  return qfunction;
}

SumacQFunction from_file(const char *path, const char *name) {
  SumacQFunction qfunction;
  OK(SumacQFunctionCreateFromFile(device, path, name, &qfunction));
  return qfunction;
}

SumacQFunction from_gallery(const char *name) {
  SumacQFunction qfunction;
  OK(SumacQFunctionCreateFromGallery(device, name, &qfunction));
  return qfunction;
}

double *call(SumacQFunction qfunction, int dim, int num_points, int input_size, const double *input, int output_size) {
  double *in = to_device(num_points * input_size, input), *out = poisoned(num_points * output_size);
  const SumacArray arrays[] = {{SUMAC_ARRAY_INPUT, input_size, in}, {SUMAC_ARRAY_OUTPUT, output_size, out}};
  OK(SumacQFunctionApply(qfunction, dim, num_points, 2, arrays));
  return to_host(num_points * output_size, out);
}

SumacSize kernel_bytes(void) {
  SumacSize size;
  void *bytes;
  OK(SumacDeviceExportKernels(device, &size, &bytes));
  free(bytes);
  return size;
}

bool same_bits(SumacSize length, const double *a, const double *b) {
  return memcmp((const void *)a, (const void *)b, (size_t)length * sizeof *a) == 0;
}

int power(int base, int exponent) { return (int)lround(pow(base, exponent)); }

double dot(SumacSize length, const double *a, const double *b) {
  double sum = 0;
  for (SumacSize i = 0; i < length; i++) sum += a[i] * b[i];
  return sum;
}
