/* Identities between functions, by evaluating them modulo a prime at scattered points.
 *
 * Two rational functions of degree d that differ agree at a share of at most d / 2^61 of those points (Schwartz and
 * Zippel). Any other operation is a hash of its operands, so what is found equal is equal whatever that operation
 * means. Conditions take all combinations of true and false. Where they are too many for that, they take any numbers,
 * and a selection is c a + (1 - c) b: an identity that holds then holds for 0 and 1 too. */
#include "graph/graph.h"

typedef uint64_t Residue;
static const Residue prime = ((Residue)1 << 61) - 1;

enum { TRIALS_OF_A_BRANCH = 32, MOST_WORK = 1 << 23 };

static Residue add(Residue a, Residue b) { return a + b >= prime ? a + b - prime : a + b; }
static Residue negate(Residue a) { return a ? prime - a : 0; }
static Residue subtract(Residue a, Residue b) { return add(a, negate(b)); }

static Residue multiply(Residue a, Residue b) {
  const SumacHash product = (SumacHash)a * b;
  return add((Residue)product & prime, (Residue)(product >> 61));
}

/* By Fermat's little theorem. */
static Residue invert(Residue a) {
  Residue inverse = 1;
  for (Residue exponent = prime - 2; exponent > 0; exponent /= 2, a = multiply(a, a))
    if (exponent % 2) inverse = multiply(inverse, a);
  return inverse;
}

static Residue hash(uint64_t seed, uint64_t a, uint64_t b) {
  return sumac_scramble(sumac_scramble(sumac_scramble(1, seed), a), b) % prime;
}

/* A constant such as 2.0 / 3 stands for the fraction that it was rounded from, which a continued fraction finds. */
static Residue convert_magnitude(double value) {
  double numerators[2] = {0, 1}, denominators[2] = {1, 0}, rest = value;
  while (rest < 1e6) {
    const double whole = floor(rest), p = whole * numerators[1] + numerators[0],
                 q = whole * denominators[1] + denominators[0];
    if (p > 1e9 || q > 1e6) break;
    if (fabs(p / q - value) <= (q > 1 ? 0x1p-51 * value : 0)) return multiply((Residue)p, invert((Residue)q));
    numerators[0] = numerators[1], numerators[1] = p, denominators[0] = denominators[1], denominators[1] = q;
    if (rest == whole) break;
    rest = 1 / (rest - whole);
  }
  int exponent;
  const Residue mantissa = (Residue)ldexp(frexp(value, &exponent), 53);
  return multiply(mantissa, (Residue)1 << ((exponent - 53) % 61 + 61) % 61);
}

static Residue convert(double value) {
  if (!isfinite(value)) return hash(0, sumac_bits_of(value), 0);
  return value < 0 ? negate(convert_magnitude(-value)) : convert_magnitude(fabs(value));
}

static bool is_comparison(SumacOperation operation) {
  return operation == SUMAC_OP_SIGN_BIT || (operation >= SUMAC_OP_LESS && operation <= SUMAC_OP_UNORDERED);
}

static Residue compute(SumacOperation operation, uint64_t seed, Residue a, Residue b, Residue c) {
  switch (operation) {
  case SUMAC_OP_NEGATE: return negate(a);
  case SUMAC_OP_ZERO_IF_INFINITE: return a;
  case SUMAC_OP_NOT: return subtract(1, a);
  case SUMAC_OP_ADD: return add(a, b);
  case SUMAC_OP_SUBTRACT: return subtract(a, b);
  case SUMAC_OP_AND:
  case SUMAC_OP_MULTIPLY: return multiply(a, b);
  case SUMAC_OP_DIVIDE: return b ? multiply(a, invert(b)) : hash(seed, a, 0);
  case SUMAC_OP_OR: return subtract(add(a, b), multiply(a, b));
  case SUMAC_OP_FMA: return add(multiply(a, b), c);
  case SUMAC_OP_SELECT: return add(c, multiply(a, subtract(b, c)));
  case SUMAC_OP_EQUAL:
  case SUMAC_OP_UNORDERED: return hash(seed, SUMAC_MIN(a, b), SUMAC_MAX(a, b));
  default: return hash(seed, a, b);
  }
}

static void run_trial(SumacGraph graph, const bool *needed, uint64_t trial, bool has_bits, Residue *values) {
  for (SumacNode n = 0; n < graph->count; n++) {
    const SumacNodeData *node = &graph->nodes[n];
    const uint64_t seed = trial * SUMAC_NUM_OPERATIONS + node->operation;
    Residue operands[3] = {0};
    if (!needed[n] || node->operation == SUMAC_OP_CONSTANT) continue;
    for (int i = 0; i < sumac_count_operands(node->operation); i++) operands[i] = values[node->operands[i]];
    if (sumac_count_operands(node->operation) == 0) operands[0] = (Residue)n;
    values[n] = compute(node->operation, seed, operands[0], operands[1], operands[2]);
    if (has_bits && is_comparison(node->operation)) values[n] %= 2;
  }
}

void SumacGraphFingerprint(SumacGraph graph, SumacNodes roots, int64_t *fingerprints) {
  SUMAC_SCOPED bool *needed = sumac_graph_mark_needed(graph, roots, NULL);
  SUMAC_SCOPED Residue *values = sumac_graph_allocate(graph, graph->count, sizeof *values);
  int64_t num_trials = TRIALS_OF_A_BRANCH, work = 0;
  memset(fingerprints, 0, (size_t)roots.count * sizeof *fingerprints);
  if (!needed || !values) return;
  for (SumacNode n = 0; n < graph->count; n++) {
    const SumacOperation operation = graph->nodes[n].operation;
    work += needed[n] && operation == SUMAC_OP_DIVIDE ? 64 : 1;
    if (needed[n] && operation == SUMAC_OP_CONSTANT) values[n] = convert(graph->nodes[n].value);
    if (needed[n] && is_comparison(operation) && num_trials < MOST_WORK) num_trials *= 2;
  }
  const bool has_bits = num_trials > TRIALS_OF_A_BRANCH && num_trials * work <= MOST_WORK;
  for (int64_t trial = 0; trial < (has_bits ? num_trials : 1); trial++) {
    const Residue weight = hash(0, 0, (uint64_t)trial);
    run_trial(graph, needed, (uint64_t)trial, has_bits, values);
    for (int i = 0; i < roots.count; i++)
      fingerprints[i] = (int64_t)add((Residue)fingerprints[i], multiply(weight, values[roots.at[i]]));
  }
  for (int i = 0; i < roots.count; i++)
    if ((Residue)fingerprints[i] > prime / 2) fingerprints[i] -= (int64_t)prime;
}

/* With no memory the answer is false, and the graph has the failure. */
static bool are_all_zero(SumacGraph graph, SumacNodes roots) {
  SUMAC_SCOPED int64_t *fingerprints = sumac_graph_allocate(graph, roots.count, sizeof *fingerprints);
  if (!fingerprints) return false;
  SumacGraphFingerprint(graph, roots, fingerprints);
  for (int i = 0; i < roots.count; i++)
    if (fingerprints[i] != 0) return false;
  return !graph->status;
}

static SumacNode combine(SumacGraph graph, SumacNode factor, SumacNode x, SumacNode y) {
  return SumacGraphApplyAlgebra(graph, SUMAC_OP_FMA, factor, x, y);
}

/* Tests f(s x + y) = s f(x) + f(y) for a new number s and new variables y, or without `scales` f(x) = f(y). */
static bool obeys(SumacGraph graph, SumacNodes roots, SumacNodes variables, bool scales) {
  SUMAC_SCOPED SumacNode *others = sumac_graph_allocate(graph, variables.count + 3 * roots.count, sizeof *others);
  if (!others) return false;
  SumacNode *at_x = others + variables.count, *at_y = at_x + roots.count, *at_sum = at_y + roots.count;
  const SumacNode minus_one = SumacGraphConstant(graph, -1), factor = scales ? SumacGraphVariable(graph) : minus_one;
  for (int i = 0; i < variables.count; i++) others[i] = SumacGraphVariable(graph);
  SumacGraphSubstitute(graph, false, (SumacNodes){0}, NULL, roots, at_x);
  SumacGraphSubstitute(graph, false, variables, others, roots, at_y);
  for (int i = 0; scales && i < variables.count; i++) others[i] = combine(graph, factor, variables.at[i], others[i]);
  if (scales) SumacGraphSubstitute(graph, false, variables, others, roots, at_sum);
  for (int i = 0; i < roots.count; i++)
    at_sum[i] = combine(graph, minus_one, at_sum[i], combine(graph, factor, at_x[i], at_y[i]));
  return are_all_zero(graph, (SumacNodes){roots.count, at_sum});
}

bool SumacGraphDepends(SumacGraph graph, SumacNodes roots, SumacNodes variables) {
  return !obeys(graph, roots, variables, false);
}

bool SumacGraphIsLinear(SumacGraph graph, SumacNodes roots, SumacNodes variables) {
  return obeys(graph, roots, variables, true);
}

/* Appends to `divisors`, and returns their new number. */
static int list_divisors(SumacGraph graph, SumacNodes roots, bool with_logarithms, int count, SumacNode *divisors) {
  SUMAC_SCOPED bool *needed = sumac_graph_mark_needed(graph, roots, NULL);
  for (SumacNode n = 0; needed && n < graph->count; n++) {
    const SumacNodeData *node = &graph->nodes[n];
    const bool is_logarithm = node->operation >= SUMAC_OP_LOG && node->operation <= SUMAC_OP_LOG10;
    if (needed[n] && (node->operation == SUMAC_OP_DIVIDE || (with_logarithms && is_logarithm)))
      divisors[count++] = node->operands[!is_logarithm];
  }
  return count;
}

bool SumacGraphSharesDivisors(SumacGraph graph, SumacNodes roots, SumacNodes others) {
  SUMAC_SCOPED SumacNode *divisors = sumac_graph_allocate(graph, 2 * graph->count, sizeof *divisors);
  if (!divisors) return false;
  const int num_own = list_divisors(graph, roots, false, 0, divisors);
  const int count = list_divisors(graph, others, true, num_own, divisors);
  SUMAC_SCOPED int64_t *fingerprints = sumac_graph_allocate(graph, count, sizeof *fingerprints);
  if (!fingerprints) return false;
  SumacGraphFingerprint(graph, (SumacNodes){count, divisors}, fingerprints);
  for (int i = 0; i < num_own; i++) {
    int j = num_own;
    while (j < count && llabs(fingerprints[j]) != llabs(fingerprints[i])) j++;
    if (j == count) return false;
  }
  return !graph->status;
}
