/* A benchmark of HIP's table against CUDA's on one NVIDIA GPU, both with CUDA's kernels and launch shapes. It prints
 * the microseconds of a product through each, and their ratio.
 *
 *   hip-speed [case, such as bp3_of_degree_4, or the start of several]
 *
 * Several may run at once: they set up side by side, and take turns to time. */
#include "../products.h"

#include <fcntl.h>
#include <sys/file.h>
#include <time.h>

enum { SAMPLES = 7 };

typedef struct {
  SumacDevice device;
  SumacOperator op;
  SumacSize length;
  SumacReal *x, *y;
  double seconds[SAMPLES];
} Runner;

static int lock;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* The harness works on `device`, so each function of a runner first sets that. */
static Runner runner_create(SumacDevice on, Product product) {
  Runner runner = {.device = device = on};
  runner.op = product_create(product, &runner.length);
  double *x = zeros(runner.length);
  for (SumacSize i = 0; i < runner.length; i++) x[i] = sin((double)i);
  OK(SumacDeviceAllocate(device, runner.length, &runner.x));
  OK(SumacDeviceAllocate(device, runner.length, &runner.y));
  OK(SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, runner.length, x, runner.x));
  OK(SumacOperatorApply(runner.op, SUMAC_OVERWRITE, runner.x, runner.y));
  OK(SumacDeviceSynchronize(device));
  return runner;
}

/* Returns its product. */
static double *runner_destroy(Runner *runner) {
  device = runner->device;
  double *y = to_host(runner->length, runner->y);
  SumacOperatorDestroy(&runner->op);
  SumacDeviceFree(device, &runner->x);
  SumacDeviceFree(device, &runner->y);
  return y;
}

static double time_products(const Runner *runner, int count) {
  device = runner->device;
  const double start = now();
  for (int i = 0; i < count; i++) OK(SumacOperatorApply(runner->op, SUMAC_OVERWRITE, runner->x, runner->y));
  OK(SumacDeviceSynchronize(device));
  return (now() - start) / count;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double samples[SAMPLES]) {
  qsort(samples, SAMPLES, sizeof *samples, compare);
  return samples[SAMPLES / 2];
}

static void race(Runner pair[2]) {
  time_products(&pair[1], 10);
  const int count = (int)ceil(0.004 / time_products(&pair[0], 10));
  for (int k = 0; k < 2 * SAMPLES; k++) pair[k % 2].seconds[k / 2] = time_products(&pair[k % 2], count);
  const double cuda = median(pair[0].seconds), hip = median(pair[1].seconds);
  printf("%8ld DoFs: cuda %6.1f, hip %6.1f, ratio %.3f\n", (long)pair[0].length, 1e6 * cuda, 1e6 * hip, hip / cuda);
}

static SumacDevice open_hip(SumacDevice cuda) {
  char *architecture = printed("%s", strstr(SumacDeviceGetName(cuda), "sm_"));
  *strchr(architecture, ')') = '\0';
  set_variable("SUMAC_TEST_ARCHITECTURE", architecture);
  set_variable("ROCM_PATH", ROCM_ON_NVIDIA);
  OK(SumacDeviceCreate(SUMAC_BACKEND_HIP, 0, &device));
  return device;
}

/* The small mesh shows the cost of a launch, and the large one that of the kernels. */
static void compare_tables(const void *data) {
  const Product *large = data;
  Product sizes[] = {*large, *large};
  Runner runners[2][2];
  sizes[0].cells_a_side = 2;
  EXPECT(flock(lock, LOCK_SH) == 0);
  SumacDevice cuda = device, hip = open_hip(cuda);
  for (int k = 0; k < 4; k++) runners[k / 2][k % 2] = runner_create(k % 2 ? hip : cuda, sizes[k / 2]);
  EXPECT(flock(lock, LOCK_EX) == 0);
  for (int s = 0; s < 2; s++) race(runners[s]);
  for (int s = 0; s < 2; s++) {
    const double *got = runner_destroy(&runners[s][1]), *wanted = runner_destroy(&runners[s][0]);
    CLOSE(runners[s][0].length, got, wanted);
  }
  SumacDeviceDestroy(&hip);
  EXPECT(flock(lock, LOCK_UN) == 0);
}

int main(int argc, char **argv) {
  harness_start(3, (char *[]){argv[0], "cuda", argc > 1 ? argv[1] : ""});
  lock = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  for (int k = 0; k < 3 * 8; k++) {
    const int number = 1 + k / 8 * 2, degree = 1 + k % 8;
    const Product product = bake_off_problem(number, degree, degree < 3 ? 64 : 160 / degree, DISTORTED);
    char name[32];
    snprintf(name, sizeof name, "bp%d_of_degree_%d", number, degree);
    run_case(name, compare_tables, &product);
  }
  return harness_finish();
}
