/* What the tests of the tracer share. They need only the graph and the tracer, and so also build for another machine.
 */
#ifndef SUMAC_TESTS_TRACE_SUPPORT_H
#define SUMAC_TESTS_TRACE_SUPPORT_H

#include <sumac/private/trace.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

_Noreturn void fail_at(const char *file, int line, const char *what);
#define EXPECT(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, #condition))

/* A subject is a function that a test traces. Most read `x` and write `y`, which starts as zeros. */
enum { LENGTH = 32, SLACK = 4 };
typedef void Subject(const double *x, double *y);

/* Opens a library whose calls are bound lazily. */
void *open_library(const char *path);
void *find_symbol(void *library, const char *name);
Subject *find_subject(void *library, const char *name);

typedef struct {
  SumacGraph graph;
  SumacTrace trace;
  SumacNode x[LENGTH], y[LENGTH];
  SumacTraceResult result; /* Of the last call. */
} Bench;

Bench open_bench(void);
void close_bench(Bench *bench);
SumacStatus trace_subject(Bench *bench, Subject *subject, bool returns_error);
double value_of(const Bench *bench, SumacNode node);

/* Gives the graph's results at `x`, and returns false if they escape. */
bool evaluate(Bench *bench, const double *x, double *y);

/* Uniform in [0, 1), and the same sequence on every machine. */
double random_fraction(void);

/* By turns these are ordinary numbers, small whole ones that meet equalities, ones of many magnitudes, and such among
 * which are zeros of both signs, infinities and NaN. */
void fill_sample(int sample, int count, double *x);

/* With a tolerance of zero the bits must be equal, except that any NaN is as good as another. */
bool agree(double got, double wanted, double tolerance);

/* Compares the last trace with a native function wherever it does not escape, and prints the first difference. Returns
 * the number of samples that were compared, or -1. */
int compare_with_native(Bench *bench, Subject *native, int num_samples, double tolerance);

#endif
