/* The functions that interface.c traces: with parameters and guards, with faults, and past the limits. */
// NOLINTBEGIN(clang-analyzer-*): many are wrong on purpose.
#include "behaviours.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define SUBJECT(name) void name(const double *x, double *y)
#define APART __attribute__((noinline))

Settings settings;
const double constant_factor = 2.5;
_Thread_local double of_thread = 1;

SUBJECT(scales) { y[0] = settings.factor * x[0] + *(const volatile double *)&constant_factor; }
SUBJECT(squares) { y[0] = x[0] * x[0]; }
SUBJECT(scales_again) { y[1] = -settings.factor + fabs(settings.limit) * x[1]; }
SUBJECT(counts_steps) { y[0] = x[0] * settings.step + (double)settings.long_step + fabsf(settings.single); }
SUBJECT(branches_on_parameter) {
  for (int i = 0; i < 3; i++) y[i] = settings.factor > 1 ? sin(x[i]) : settings.limit < 0 ? x[i + 1] : 2;
  y[3] = *(settings.factor > 2 ? x + 4 : x + 9);
}
SUBJECT(loops_to_count) {
  for (int i = 0; i < settings.count; i++) y[i] = x[i] * x[i];
}
SUBJECT(loops_to_parameter) {
  for (double s = 0; s < settings.limit; s += 1) y[0] += sin(x[0] + s);
}
SUBJECT(steps_by_parameter) {
  y[0] = x[1];
  if (x[0] > 0 && settings.factor > 0)
    for (double s = 0; s < 1; s += settings.factor) y[0] += sin(x[0] + s);
}
SUBJECT(indexes_by_parameter) { y[0] = x[(int)settings.limit]; }
SUBJECT(indexes_by_input) { y[0] = x[(int)x[31]] * x[30]; }
SUBJECT(follows_pointer) { y[0] = settings.table[0] * x[0] + settings.table[settings.count]; }
SUBJECT(calls_pointer) { y[0] = settings.function(x[0]); }
SUBJECT(reads_thread_local) { y[0] = of_thread * x[0]; }
SUBJECT(sums_table) {
  for (int i = 0; i < settings.count; i++) y[i % 8] += settings.table[(long)i * settings.step] * x[0];
}

int fails_for_negative(const double *x, double *y) {
  if (x[0] < 0) return 63;
  y[0] = sqrt(x[0]);
  return 0;
}
int always_fails(const double *x, double *y) { return y[0] = x[0], 1; }

void takes_many(int a, double b, const int *c, long d, long e, long f, long g, double h, double i, double j, double k,
                double l, double m, double n, int o, double p, const double *none, long q, double *y) {
  y[0] += a + b * c[1] + (double)(d + 2 * e + 3 * f + 4 * g) + h - i + j - k + l - m + n * o + p * (double)q + !none;
}

static double add_one(double x) { return x + 1; }
static double add_two(double x) { return x + 2; }
__attribute__((used)) static double (*choose_addition(void))(double) { return settings.count == 2 ? add_two : add_one; }
double indirect(double x) __attribute__((ifunc("choose_addition")));
SUBJECT(calls_indirect_function) { y[0] = indirect(x[0]); }

double missing(double x);
SUBJECT(calls_missing_function) { y[0] = missing(x[0]); }

static APART double pass(const volatile double *value) { return *value; }
SUBJECT(writes_into_slack) {
  for (int i = 30; i < 35; i++) y[i] += x[1];
}
SUBJECT(reads_past_input_in_vain) {
  volatile double unused = sqrt(pass(x + 33)), never_set;
  unused = pass(&never_set) * unused;
  y[0] = x[0];
}
SUBJECT(is_sometimes_uninitialized) {
  volatile double value;
  if (x[0] > 0) value = x[1];
  y[0] = pass(&value);
}

SUBJECT(reads_past_input) { y[0] = x[32]; }
SUBJECT(branches_past_input) { y[0] = x[-1] > 0 ? sin(x[0]) : 1; }
SUBJECT(reads_slack) { y[0] = x[0] + pass(y + 33); }
SUBJECT(writes_past_slack) { y[36] = x[0]; }
SUBJECT(is_uninitialized) {
  volatile double value;
  y[0] = x[0] + pass(&value);
}
static APART void leave_behind(const double *x, volatile double **place) {
  volatile double value = x[0];
  *place = &value;
}
SUBJECT(reads_old_frame) {
  volatile double *place;
  leave_behind(x, &place);
  y[0] = *place;
}
SUBJECT(reads_saved_pointer) {
  const volatile union {
    const double *pointer;
    double real;
  } saved = {x};
  y[0] = x[0] * saved.real;
}
SUBJECT(writes_global) { settings.factor = y[0] = x[settings.count]; }
SUBJECT(writes_input) { *(double *)x = y[0]; }
SUBJECT(allocates) { y[0] = x[0] + (double)(uintptr_t)malloc(8); }
SUBJECT(prints) { printf("%g\n", x[0] + y[0]); }
SUBJECT(aborts_either_way) {
  if (x[0] > y[0]) abort();
  exit(1);
}
SUBJECT(divides_by_zero) { y[0] = x[7 / settings.count]; }
SUBJECT(hashes_bits) {
  const union {
    double real;
    uint64_t bits;
  } number = {x[0]};
  y[0] = (double)(number.bits * 31 >> 40);
}
SUBJECT(takes_exponent) {
  const union {
    double real;
    uint64_t bits;
  } number = {x[0]};
  y[0] = (double)(number.bits >> 60 & 12);
}
SUBJECT(has_unknown_instruction) {
#ifdef __x86_64__
  __asm__ volatile("rdtsc" ::: "rax", "rdx");
#else
  __asm__ volatile("clrex");
#endif
  y[0] = x[0];
}

SUBJECT(spoils_register) {
  y[0] = x[0];
#ifdef __x86_64__
  __asm__ volatile("xor %r15d, %r15d");
#else
  __asm__ volatile("mov x28, 0");
#endif
}

SUBJECT(iterates_to_convergence) {
  double root = 1;
  while (fabs(root * root - x[0]) > 1e-12) root = (root + x[0] / root) / 2;
  y[0] = root;
}
SUBJECT(never_ends) {
  for (volatile unsigned i = 0;; i++) y[0] = x[i % 4];
}
SUBJECT(has_many_operations) {
  for (int i = 0; i < 90000; i++) y[0] = sin(cos(y[0])) * x[0] + x[1];
}
SUBJECT(has_many_comparisons) {
  for (int i = 0; i < 5000; i++)
    if (x[i % 32] > i) y[i % 32] = sin(y[i % 32] + 1);
}
SUBJECT(has_many_cases) {
  unsigned bits = 0;
  for (int i = 0; i < 32; i++) bits = 3 * bits + (x[i] > 0);
  y[0] = bits;
}
/* Each jump leaves a path that waits at a label of its own. */
// clang-format off
#define TEN(DO, n) DO(n##0) DO(n##1) DO(n##2) DO(n##3) DO(n##4) DO(n##5) DO(n##6) DO(n##7) DO(n##8) DO(n##9)
#define NINETY(DO, n) TEN(DO, n##0) TEN(DO, n##1) TEN(DO, n##2) TEN(DO, n##3) TEN(DO, n##4) TEN(DO, n##5) TEN(DO, n##6) \
  TEN(DO, n##7) TEN(DO, n##8)
#define JUMP(n) if (x[(n) % 32] > (n)) goto label_##n;
#define LABEL(n) label_##n: *(volatile double *)y = (n);
SUBJECT(has_many_paths) { NINETY(JUMP, 1) NINETY(JUMP, 2) NINETY(JUMP, 3) NINETY(LABEL, 1) NINETY(LABEL, 2) NINETY(LABEL, 3) }
// clang-format on
static APART double descend(double s) { return s < 1 ? s : sin(descend(s / 2)); }
SUBJECT(recurses_without_end) { y[0] = descend(x[0]); }
SUBJECT(has_large_stack) {
  volatile double large[200000];
  large[settings.count] = x[0];
  y[0] = large[settings.step];
}
// NOLINTEND(clang-analyzer-*)
