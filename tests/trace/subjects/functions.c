/* Functions in the styles that applications use. compare.c says what their names mean. */
#define _GNU_SOURCE
#include <assert.h>
#include <complex.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SUBJECT(name) void name(const double *x, double *y)
#define APART __attribute__((noinline))

/* The compiler cannot know these, since another file may change them. */
int dim = 3, length = 29, power = 5, order[8] = {5, 2, 7, 0, 3, 6, 1, 4};
long num_steps = 12;
struct {
  double mu, lambda;
  float density;
  short cycle;
  unsigned seed;
  bool is_plastic;
  char model[16];
} material = {1.5, -0.25, 2.5F, -3, 4000000000U, true, "neo-hookean"};
_Thread_local double of_thread = 0.75;

SUBJECT(exact_arithmetic) {
  y[0] = x[0] + x[1] * x[2] - x[3] / x[4];
  y[1] = -x[0] * x[1] - x[2];
  y[2] = 0 * x[0];
  y[3] = x[1] - x[1]; // NOLINT(misc-redundant-expression): it is NaN for infinity.
  y[4] += sqrt(x[5]);
  y[5] = x[6];
}

static double determinant(const double *a) {
  return a[0] * (a[4] * a[8] - a[5] * a[7]) - a[1] * (a[3] * a[8] - a[5] * a[6]) + a[2] * (a[3] * a[7] - a[4] * a[6]);
}

SUBJECT(exact_neo_hookean) {
  double f[9] = {0}, b[dim][dim];
  for (int i = 0; i < dim; i++)
    for (int j = 0; j < dim; j++) f[i * dim + j] = x[i * dim + j] + (i == j);
  const double log_j = log(determinant(f));
  for (int i = 0; i < dim; i++)
    for (int j = 0; j < dim; j++) {
      b[i][j] = 0;
      for (int k = 0; k < dim; k++) b[i][j] += f[i * dim + k] * f[j * dim + k];
      y[i * dim + j] = material.mu * (b[i][j] - (i == j)) + (i == j ? material.lambda * log_j : 0);
    }
}

SUBJECT(exact_long_loops) {
  for (int i = 0; i < length; i++) y[i] = 2 * x[i] - x[length - 1 - i] * i;
  for (int i = 0; i < length / 3; i++) y[i] += x[3 * i] * x[3 * i + 2];
  for (int i = 0; i < length; i++) y[31] += x[i] * x[i];
}

SUBJECT(exact_gather) {
  double *restrict out = y;
  for (int i = 0; i < 8; i++) out[i] = 3 * x[order[i]];
  for (int i = 0; i < 8; i++) out[16 + order[i]] = x[i] + 1;
}

SUBJECT(exact_selections_in_loops) {
  for (int i = 0; i < length; i++) y[i] = x[i] > 0.5 ? x[i] : x[i + 1] <= -1 ? 2.0 : x[i + 2];
  for (int i = 0; i < length; i++)
    if (x[i] < -1.5) y[i] = -x[i];
}

SUBJECT(exact_all_comparisons) {
  const double a = x[0], b = x[1];
  const bool results[] = {a<b, a <= b, a> b,   a >= b,           a == b, a != b, !(a < b), !(a >= b),
                          islessgreater(a, b), isunordered(a, b)};
  for (int i = 0; i < 10; i++) y[i] = results[i] ? x[2] : x[3];
  y[10] = a == b ? sin(a) : cos(b);
  y[11] = (a < b && x[2] > 0) || x[3] == 1 ? exp(a) : b;
  y[12] = (a < 0) != (b < 0);
}

SUBJECT(exact_signs) {
  y[0] = fabs(x[0]);
  y[1] = -fabs(x[1]);
  y[2] = copysign(x[2], x[3]);
  y[3] = x[4] * copysign(1, x[5]);
  y[4] = (x[6] > 0) - (x[6] < 0);
  y[5] = signbit(x[7]) ? 2 : 3;
  y[6] = copysign(2.5, x[8]) + fabs(material.lambda) - material.mu;
  y[7] = -material.mu;
  for (int i = 8; i < 24; i++) y[i] = copysign(x[i], x[i + 1]);
}

SUBJECT(exact_extremes) {
  y[0] = x[0] < x[1] ? x[0] : x[1];
  y[1] = x[2] > x[3] ? x[2] : x[3];
  y[2] = fmax(x[4], 0.25) + fmin(x[5], 0.75);
  for (int i = 0; i < length; i++)
    if (fabs(x[i]) > y[3]) y[3] = fabs(x[i]);
}

SUBJECT(exact_classes) {
  for (int i = 0; i < 4; i++) {
    y[i] = isnan(x[i]) ? 7 : x[i];
    y[4 + i] = isinf(x[i]) ? 1 : 2;
    y[8 + i] = isfinite(x[i]) ? x[i] : 0;
    y[12 + i] = isnormal(x[i]) != 0;
    y[16 + i] = fpclassify(x[i]);
    y[20 + i] = (isnan)(x[i]) || (isinf)(x[i + 1]);
  }
}

static uint64_t bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

SUBJECT(exact_bits_in_integers) {
  const uint64_t sign = UINT64_C(1) << 63;
  const uint64_t bits[] = {bits_of(x[0]),
                           bits_of(x[1]) ^ sign,
                           bits_of(x[2]) & ~sign,
                           bits_of(x[3]) | sign,
                           x[4] > 0 ? bits_of(x[5]) : bits_of(x[6]),
                           bits_of(x[7]) & -(uint64_t)(x[8] < 1)};
  memcpy(y, bits, sizeof bits);
  y[6] = (bits_of(x[9]) & ~sign) > UINT64_C(0x7ff0000000000000);
  y[7] = (double)(bits_of(x[10]) >> 63);
}

SUBJECT(exact_libm) {
  double (*const unary[])(double) = {cbrt, floor, ceil,  trunc, rint,  round, exp,  exp2,  expm1,
                                     log,  log2,  log10, log1p, tan,   asin,  acos, atan,  sinh,
                                     cosh, tanh,  asinh, acosh, atanh, erf,   erfc, tgamma};
  for (int i = 0; i < 26; i++) y[i] = unary[i](x[i]);
  y[26] = pow(x[0], x[1]) + atan2(x[2], x[3]);
  y[27] = hypot(x[4], x[5]) + fmod(x[6], x[7]);
  y[28] = sin(x[8]) * cos(x[8]);
  sincos(x[9], &y[29], &y[30]);
  y[31] = fma(x[0], x[1], x[2]);
}

SUBJECT(exact_rounding) {
  y[0] = floor(x[0]) + ceil(x[1]);
  y[1] = trunc(x[2]) - nearbyint(x[3]);
  y[2] = round(x[4]);
  y[3] = modf(x[5], &y[4]);
  y[5] = fdim(x[6], x[7]);
  y[6] = ldexp(x[8], power);
  if (fabs(x[9]) < 1e9) y[7] = x[9] - (int)x[9];
  if (fabs(x[10]) < 1e9) y[8] = (double)lround(x[10]);
  if (fabs(x[11]) < 1e9) y[9] = (int)x[11] == 1 ? x[0] : (int)x[11] > -2 ? x[1] : x[2];
}

static double integer_power(double base, int exponent) {
  double result = 1;
  if (exponent < 0) {
    exponent = -exponent;
    base = 1 / base;
  }
  for (; exponent; exponent >>= 1) {
    if (exponent & 1) result *= base;
    base *= base;
  }
  return result;
}

SUBJECT(exact_integer_powers) {
  y[0] = integer_power(x[0], power) + integer_power(x[1], -dim);
  y[1] = __builtin_powi(x[2], power);
}

SUBJECT(exact_floats) {
  float a[16];
  for (int i = 0; i < 16; i++) a[i] = (float)x[i];
  for (int i = 0; i < 12; i++) y[i] = a[i] > 0 ? a[i] / a[i + 1] : -a[i + 2] + fabsf(a[i + 3]);
  y[12] = sqrtf(a[0]) * material.density;
  y[13] = copysignf(a[1], a[2]) - fabsf(material.density);
  y[14] = floorf(a[3]);
}

SUBJECT(single_libm) {
  y[0] = sinf((float)x[0]);
  y[1] = expf((float)x[1]);
  y[2] = powf((float)x[2], (float)x[3]);
  y[3] = logf((float)x[4]);
  y[4] = fmaf((float)x[5], (float)x[6], (float)x[7]);
}

#if defined(__x86_64__) && !defined(__clang__)
/* A loop over this calls glibc's libmvec. */
double vector_cosine(double x) __asm__("cos") __attribute__((simd("notinbranch"), const));
SUBJECT(single_vector_libm) {
  for (int i = 0; i < length; i++) y[i] = vector_cosine(x[i]);
}
#endif

SUBJECT(exact_complex) {
  double complex factors[2];
  memcpy(factors, x, sizeof factors);
  const double complex product = factors[0] * factors[1];
  y[0] = creal(product) * creal(product);
  y[1] = fabs(cimag(product));
}

SUBJECT(exact_memory_functions) {
  double a[length], b[100];
  memcpy(a, x, sizeof a);
  memmove(a + 1, a, (length - 1) * sizeof *a);
  memmove(a, a + 2, (length - 2) * sizeof *a);
  memset(b, 0, sizeof b);
  b[order[0]] = x[3];
  memcpy(y, a, sizeof a);
  memset(y + 4, 0, dim * sizeof *y);
  for (int i = 0; i < length; i++) y[30] += b[i];
  y[31] = strcmp(material.model, "linear") == 0 ? 1 : (double)strlen(material.model);
}

SUBJECT(exact_globals) {
  y[0] = x[0] * (double)num_steps + material.cycle + material.seed;
  y[1] = material.is_plastic ? x[1] * of_thread : 0;
  y[2] = material.mu > 1 ? sin(x[2]) : cos(x[2]);
  y[3] = x[power % dim] + x[length / 7] + abs(material.cycle);
}

SUBJECT(exact_thirty_branches) {
  double sum = 0;
#define BRANCH(i)                                                                                                      \
  if (__builtin_expect(x[i] > 0.1 * (i)-1, (i) % 2)) sum = sin(sum + x[i]);
#define FIVE(i) BRANCH(i) BRANCH((i) + 1) BRANCH((i) + 2) BRANCH((i) + 3) BRANCH((i) + 4)
  FIVE(0) FIVE(5) FIVE(10) FIVE(15) FIVE(20) FIVE(25) y[0] = sum;
}

static APART double limiter(double r) {
  if (r <= 0) return 0;
  if (r < 1) return tanh(r);
  return 1 + log(r);
}

SUBJECT(exact_branches_in_calls_and_loops) {
  int count = 0;
  for (int i = 0; i < length; i++) {
    if (x[i] < -1) continue;
    y[0] += limiter(x[i]);
    count += x[i] > 1;
  }
  y[1] = count;
}

SUBJECT(exact_search) {
  static const double knots[] = {-1.5, -0.5, 0, 0.25, 1, 1.75}, values[] = {3, 1, 4, 1, 5, 9};
  int i = 0, largest = 0;
  while (i < 4 && x[0] > knots[i + 1]) i++;
  y[0] = values[i] + (values[i + 1] - values[i]) * (x[0] - knots[i]);
  for (int j = 1; j < 6; j++)
    if (x[j] > x[largest]) largest = j;
  y[1 + largest] = x[largest + 8];
}

SUBJECT(exact_index_from_a_count) {
  int count = 0;
  for (int i = 0; i < 20; i++) count += x[i] > 0;
  y[0] = x[count + count % dim];
}

SUBJECT(exact_bounded_iteration) {
  double root = 1;
  for (int i = 0; i < 25; i++) {
    const double residual = root * root * root + root - x[0];
    if (fabs(residual) < 1e-10) break;
    root -= residual / (3 * root * root + 1);
  }
  y[0] = root;
}

SUBJECT(exact_switch) {
  for (int i = 0; i < 8; i++) switch (x[i] > 1 ? 1 : x[i] < -1 ? 4 : order[i]) {
    case 0: y[i] = sin(x[i]); break;
    case 1: y[i] = x[i] * x[i + 1]; break;
    case 2: y[i] = exp(x[i]); break;
    case 3: y[i] = x[i + 1] > 0 ? cos(x[i]) : 1; break;
    case 4: y[i + 8] = 1 / x[i]; break;
    case 5: y[i] = -x[i]; break;
    default: y[i] = 5;
    }
}

typedef struct {
  double a, b;
} Pair;
typedef struct {
  double entries[20];
} Large;
static APART Pair rotate(Pair pair) { return (Pair){-pair.b, pair.a}; }
static APART Large twice(Large large) {
  for (int i = 0; i < 20; i++) large.entries[i] *= 2;
  return large;
}
static APART double recurse(const double *x, int n) {
  return n < 2 ? x[n] : recurse(x, n - 1) - 0.5 * recurse(x, n - 2);
}
double (*hook)(double) = limiter;

SUBJECT(exact_calls) {
  const Pair pair = rotate((Pair){x[0], x[1]});
  Large large;
  memcpy(&large, x, sizeof large);
  large = twice(large);
  y[0] = pair.a + pair.b * large.entries[order[2]];
  y[1] = recurse(x, power) + hook(x[2]);
  y[2] = (x[3] > 0 ? hook : atan)(x[4]);
}

SUBJECT(escapes_by_assertion) {
  for (int i = 0; i < dim; i++) {
    assert(x[i] > -1.5);
    y[i] = log(x[i] + 1.5);
  }
}

SUBJECT(escapes_by_printing_and_exiting) {
  if (x[0] > 1) printf("%g is large\n", x[0]);
  if (x[1] > 1) exit(1);
  if (x[2] > 1) abort();
  if (x[3] > 1.5) __builtin_trap();
  y[0] = x[0] + x[1];
}

int num_yielded;
SUBJECT(escapes_by_side_effect) {
  if (x[0] > 1) num_yielded++;
  y[0] = x[0] < 0 ? x[1] : x[2];
}
