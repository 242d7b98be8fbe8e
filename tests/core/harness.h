/* Runs a program's named tests on the back end that its first argument names. A second one picks tests by prefix,
 * or is such as 2/3, for the second of three parts to which the tests are dealt in turn.
 *
 *   cpu, cuda, hip   run there
 *   nvrtc            runs on the CPU, and compiles every kernel for CUDA too
 *   gfx90a, ...      compiles for that AMD architecture, and hands every launch to tests/hip/dry.c, which refuses one
 *                    that would not fit. No kernel runs, so results are not compared.
 *
 * The line of a test that passes starts with "ok" only if its kernels ran and it checked something. */
#ifndef SUMAC_TESTS_HARNESS_H
#define SUMAC_TESTS_HARNESS_H

#include <sumac.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

extern SumacBackend backend;
extern SumacDevice device; /* A new one for each test. */
extern bool also_compile_for_cuda, kernels_run;

/* main() is harness_start(), then RUN() or run_case() for each test, then `return harness_finish()`. */
void harness_start(int argc, char **argv);
void run_case(const char *name, void (*test)(const void *data), const void *data);
void run_plain(const char *name, void (*test)(void));
#define RUN(test) run_plain(#test, test)
int harness_finish(void);
_Noreturn void skip(const char *reason);

/* Replaces `device` by a new one, which holds no kernels. */
void renew_device(void);

_Noreturn void fail_at(const char *file, int line, const char *format, ...) __attribute__((format(printf, 3, 4)));
void count_check(void);
#define EXPECT(condition) ((condition) ? count_check() : fail_at(__FILE__, __LINE__, "%s", #condition))
#define EXPECT_RESULT(condition) EXPECT(!kernels_run || (condition)) /* Of numbers that a kernel gave. */
#define OK(call) ((call) == SUMAC_SUCCESS ? (void)0 : fail_at(__FILE__, __LINE__, "%s", SumacDeviceGetError(device)))

void expect_failure(const char *file, int line, SumacStatus got, SumacStatus wanted, const char *words);
#define FAILS(call, status, words) expect_failure(__FILE__, __LINE__, call, status, words)
#define EXPECT_MESSAGE(words) expect_failure(__FILE__, __LINE__, SUMAC_SUCCESS, SUMAC_SUCCESS, words)

/* Relative to the largest wanted value, which must not be zero. `got` is on the host. */
void expect_close(const char *file, int line, SumacSize length, const double *got, const double *wanted,
                  double tolerance);
#define CLOSE(length, got, wanted) expect_close(__FILE__, __LINE__, length, got, wanted, 1e-12)
#define NEAR(got, wanted) CLOSE(1, &(double){got}, &(double){wanted})

/* These last until the test ends. */
void *host_array(SumacSize count, size_t size);
double *zeros(SumacSize length);
double *randoms(SumacSize length);
double *to_device(SumacSize length, const double *values);
double *poisoned(SumacSize length); /* NaN in the device's memory. */
double *to_host(SumacSize length, const double *values);
char *printed(const char *format, ...) __attribute__((format(printf, 1, 2)));
const char *temporary_folder(void);
const char *subfolder(const char *folder, const char *name);
const char *write_file(const char *folder, const char *name, const char *text);
void set_variable(const char *name, const char *value); /* NULL takes it out of the environment. */
void work_in(const char *folder);

SumacQFunction from_string(const char *source, const char *name);
SumacQFunction from_file(const char *path, const char *name);
SumacQFunction from_gallery(const char *name);

/* Applies a QFunction with one input and one output to values on the host. */
double *call(SumacQFunction qfunction, int dim, int num_points, int input_size, const double *input, int output_size);

/* The size of all the device's kernels, which grows with each that it compiles or fetches. */
SumacSize kernel_bytes(void);

bool same_bits(SumacSize length, const double *a, const double *b);

int power(int base, int exponent);
double dot(SumacSize length, const double *a, const double *b);

#endif
