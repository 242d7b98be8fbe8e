/* The expression graph: its rules, derivatives, identities, cuts and QFunctions. */
#include "harness.h"

#include <sumac/private/graph.h>

static SumacGraph graph;

#define NODES(...) ((SumacNodes){COUNT(((SumacNode[]){__VA_ARGS__})), (SumacNode[]){__VA_ARGS__}})
#define NUMBER(value) SumacGraphConstant(graph, value)
#define UNARY(operation, a) SumacGraphApply(graph, SUMAC_OP_##operation, a, SUMAC_NO_NODE, SUMAC_NO_NODE)
#define BINARY(operation, a, b) SumacGraphApply(graph, SUMAC_OP_##operation, a, b, SUMAC_NO_NODE)
#define SELECT(a, b, c) SumacGraphApply(graph, SUMAC_OP_SELECT, a, b, c)
#define PLUS(a, b) BINARY(ADD, a, b)
#define MINUS(a, b) BINARY(SUBTRACT, a, b)
#define TIMES(a, b) BINARY(MULTIPLY, a, b)
#define OVER(a, b) BINARY(DIVIDE, a, b)

static SumacNode x, y, z, p;

static void begin(void) {
  SumacGraphDestroy(&graph);
  graph = SumacGraphCreate();
  x = SumacGraphVariable(graph);
  y = SumacGraphVariable(graph);
  z = SumacGraphVariable(graph);
  p = SumacGraphParameter(graph, 1.5);
}

static double value_at(SumacNode node, const double at[3]) {
  for (int i = 0; i < 3; i++) SumacGraphSetValue(graph, x + i, at[i]);
  SumacGraphEvaluate(graph, false);
  return SumacGraphGetNode(graph, node).value;
}

static int count_operands(SumacOperation operation) {
  return 1 + (operation >= SUMAC_OP_ADD) + (operation >= SUMAC_OP_FMA);
}

static SumacNode apply_to(SumacOperation operation, const SumacNode operands[3]) {
  const int count = count_operands(operation);
  return SumacGraphApply(graph, operation, operands[0], count > 1 ? operands[1] : SUMAC_NO_NODE,
                         count > 2 ? operands[2] : SUMAC_NO_NODE);
}

static bool are_same(double a, double b) { return (isnan(a) && isnan(b)) || same_bits(1, &a, &b); }

static bool are_identical(SumacNode a, SumacNode b) {
  int64_t fingerprints[2];
  SumacGraphFingerprint(graph, NODES(a, b), fingerprints);
  return fingerprints[0] == fingerprints[1];
}

static const double specials[] = {0.0, -0.0, 1, -1, 2, 0.25, -3, INFINITY, -INFINITY, NAN};

/* Variables hide their values from the rules, and so give the operation's plain result. */
static void rules_keep_every_result(void) {
  static const SumacOperation operations[] = {SUMAC_OP_NEGATE,   SUMAC_OP_FABS,   SUMAC_OP_ADD,   SUMAC_OP_SUBTRACT,
                                              SUMAC_OP_MULTIPLY, SUMAC_OP_DIVIDE, SUMAC_OP_LESS,  SUMAC_OP_UNORDERED,
                                              SUMAC_OP_POW,      SUMAC_OP_FMA,    SUMAC_OP_SELECT};
  for (int i = 0; i < COUNT(operations) * power(COUNT(specials), 2); i++) {
    const double a = specials[i % COUNT(specials)], b = specials[i / COUNT(specials) % COUNT(specials)];
    const SumacOperation operation = operations[i / power(COUNT(specials), 2)];
    begin();
    const SumacNode plain = apply_to(operation, (SumacNode[]){x, y, z});
    const SumacNode forms[] = {x, y, UNARY(NEGATE, x), UNARY(NEGATE, y), NUMBER(a), NUMBER(b)};
    const double values[] = {a, b, -a, -b, a, b};
    for (int j = 0; j < power(COUNT(forms), 2); j++) {
      const int first = j % COUNT(forms), second = j / COUNT(forms);
      const SumacNode simplified = apply_to(operation, (SumacNode[]){forms[first], forms[second], y});
      const double wanted = value_at(plain, (double[]){values[first], values[second], b});
      EXPECT(are_same(value_at(simplified, (double[]){a, b, 0}), wanted));
    }
  }
}

static void equal_expressions_are_one_node(void) {
  begin();
  const SumacNode product = TIMES(x, y);
  EXPECT(TIMES(y, x) == product && TIMES(UNARY(NEGATE, x), UNARY(NEGATE, y)) == product);
  EXPECT(PLUS(NUMBER(2), NUMBER(3)) == NUMBER(5));
  EXPECT(TIMES(x, SUMAC_ZERO) != SUMAC_ZERO);
  EXPECT(SumacGraphApplyAlgebra(graph, SUMAC_OP_MULTIPLY, x, SUMAC_ZERO, SUMAC_NO_NODE) == SUMAC_ZERO);
  EXPECT(SumacGraphApplyAlgebra(graph, SUMAC_OP_DIVIDE, x, y, SUMAC_NO_NODE) == TIMES(x, OVER(SUMAC_ONE, y)));
  EXPECT(SumacGraphGetNode(graph, UNARY(SIN, p)).is_uniform && !SumacGraphGetNode(graph, TIMES(p, x)).is_uniform);
}

static void a_graph_past_its_limit_says_so(void) {
  begin();
  SumacNode sum = x;
  for (int i = 0; i < SUMAC_GRAPH_MAX_NODES; i++) sum = PLUS(sum, y);
  EXPECT(SumacGraphGetStatus(graph) == SUMAC_ERROR_UNSUPPORTED && sum == SUMAC_ZERO);
}

static void both_derivatives_match_differences(void) {
  for (SumacOperation operation = SUMAC_OP_NEGATE; operation < SUMAC_NUM_OPERATIONS; operation++) {
    const double at[3] = {operation == SUMAC_OP_ACOSH ? 1.7 : 0.7, 0.3, -1.2}, step = 1e-6;
    SumacNode forward, reverse[3];
    if (operation == SUMAC_OP_TGAMMA || operation == SUMAC_OP_TO_SINGLE) continue;
    begin();
    const SumacNode first = operation == SUMAC_OP_SELECT ? BINARY(LESS, y, x) : x;
    const SumacNode root = TIMES(apply_to(operation, (SumacNode[]){first, y, z}), x);
    SumacGraphDeriveReverse(graph, NODES(x, y, z), NODES(root), &p, reverse);
    for (int i = 0; i < 3; i++) {
      double ahead[3] = {at[0], at[1], at[2]}, behind[3] = {at[0], at[1], at[2]};
      ahead[i] += step, behind[i] -= step;
      const double wanted = 1.5 * (value_at(root, ahead) - value_at(root, behind)) / (2 * step);
      SumacGraphDeriveForward(graph, NODES(x + i), &p, NODES(root), &forward);
      EXPECT(fabs(value_at(forward, at) - wanted) < 1e-7 && fabs(value_at(reverse[i], at) - wanted) < 1e-7);
    }
    EXPECT(SumacGraphGetStatus(graph) == SUMAC_SUCCESS);
  }
}

static void derivatives_are_finite_where_the_function_is_smooth(void) {
  begin();
  const SumacNode square = PLUS(TIMES(x, x), TIMES(y, y)), one = SUMAC_ONE;
  const SumacNode roots[] = {SELECT(BINARY(LESS, SUMAC_ZERO, x), TIMES(x, UNARY(LOG, x)), SUMAC_ZERO),
                             TIMES(UNARY(SQRT, square), x), TIMES(BINARY(POW, square, OVER(p, NUMBER(3))), x)};
  for (int i = 0; i < COUNT(roots); i++) {
    SumacNode forward, reverse;
    SumacGraphDeriveForward(graph, NODES(x), &one, NODES(roots[i]), &forward);
    SumacGraphDeriveReverse(graph, NODES(x), NODES(roots[i]), &one, &reverse);
    EXPECT(value_at(forward, (double[3]){0}) == 0 && value_at(reverse, (double[3]){0}) == 0);
  }
}

static void identities_have_no_tolerance(void) {
  begin();
  const SumacNode sum = PLUS(x, y), square = TIMES(sum, sum), third = NUMBER(1.0 / 3);
  EXPECT(are_identical(square, PLUS(TIMES(x, PLUS(sum, y)), TIMES(y, y))));
  EXPECT(are_identical(UNARY(EXP, OVER(square, sum)), UNARY(EXP, sum)));
  EXPECT(are_identical(MINUS(x, TIMES(third, x)), TIMES(NUMBER(2.0 / 3), x)));
  EXPECT(!are_identical(square, PLUS(square, TIMES(NUMBER(1e-300), z))));
  EXPECT(!are_identical(x, TIMES(NUMBER(1 + 1e-13), x)));
  EXPECT(!are_identical(x, UNARY(FABS, x)) && !are_identical(TIMES(p, x), TIMES(NUMBER(1.5), x)));
  int64_t fingerprints[3];
  SumacGraphFingerprint(graph, NODES(MINUS(x, y), MINUS(y, x), MINUS(MINUS(sum, x), y)), fingerprints);
  EXPECT(fingerprints[0] != 0 && fingerprints[0] == -fingerprints[1] && fingerprints[2] == 0);
}

static void identities_hold_on_every_branch(void) {
  begin();
  const SumacNode is_less = BINARY(LESS, x, y), chosen = SELECT(is_less, x, z);
  EXPECT(are_identical(TIMES(chosen, chosen), SELECT(is_less, TIMES(x, x), TIMES(z, z))));
  SumacNode rare = y;
  for (int depth = 1; depth <= 40; depth++) {
    rare = SELECT(BINARY(LESS, NUMBER(1e6 * depth), x), rare, x);
    EXPECT(!are_identical(rare, x));
  }
}

static void dependence_and_linearity_are_exact(void) {
  begin();
  const SumacNode shifted = PLUS(x, SUMAC_ONE), affine = MINUS(TIMES(shifted, shifted), TIMES(x, x));
  EXPECT(SumacGraphDepends(graph, NODES(affine), NODES(x)) && !SumacGraphDepends(graph, NODES(affine), NODES(y)));
  EXPECT(!SumacGraphDepends(graph, NODES(MINUS(PLUS(x, y), x)), NODES(x)));
  EXPECT(!SumacGraphIsLinear(graph, NODES(affine), NODES(x)));
  EXPECT(SumacGraphIsLinear(graph, NODES(MINUS(affine, SUMAC_ONE), TIMES(UNARY(SIN, z), y)), NODES(x, y)));
  EXPECT(SumacGraphIsLinear(graph, NODES(SELECT(BINARY(LESS, z, p), x, y)), NODES(x, y)));
  EXPECT(!SumacGraphIsLinear(graph, NODES(SELECT(BINARY(LESS, x, NUMBER(1e300)), x, y)), NODES(x, y)));
  EXPECT(!SumacGraphIsLinear(graph, NODES(TIMES(x, y)), NODES(x, y)));
  EXPECT(SumacGraphSharesDivisors(graph, NODES(OVER(z, MINUS(x, y))), NODES(UNARY(LOG, MINUS(y, x)))));
  EXPECT(!SumacGraphSharesDivisors(graph, NODES(OVER(z, x)), NODES(OVER(x, y))));
}

static void expect_stored(SumacNodes roots, SumacNodes free_of_cost, SumacNodes wanted) {
  int count;
  int64_t cost;
  SumacNode *stored = SumacGraphChooseStored(graph, roots, NODES(z), free_of_cost, &count, &cost);
  EXPECT(count == wanted.count && cost > 0);
  for (int i = 0; i < count; i++) EXPECT(stored[i] == wanted.at[i]);
  free(stored);
}

static void cheap_values_are_recomputed_and_dear_ones_stored(void) {
  begin();
  const SumacNode sum = PLUS(x, y), wave = UNARY(SIN, sum), scale = UNARY(EXP, p);
  const SumacNodes none = {0}, cheap = NODES(TIMES(sum, z), TIMES(TIMES(x, y), z), TIMES(MINUS(x, y), z));
  expect_stored(NODES(TIMES(sum, z)), none, NODES(sum));
  expect_stored(cheap, none, NODES(x, y));
  expect_stored(cheap, NODES(x, y), none);
  expect_stored(NODES(TIMES(wave, z)), NODES(x, y), NODES(wave));
  expect_stored(NODES(TIMES(scale, z)), none, none);
  for (int hoists = 0; hoists < 2; hoists++) {
    int count;
    SumacNode *inputs = SumacGraphListInputs(graph, NODES(TIMES(scale, wave)), NODES(sum, z), hoists, &count);
    EXPECT(count == 2 && inputs[0] == (hoists ? sum : p) && inputs[1] == (hoists ? scale : sum));
    free(inputs);
  }
}

static void printed_qfunction_gives_the_graphs_values(const void *in_single) {
  enum { NUM_POINTS = 37, NUM_ROOTS = SUMAC_NUM_OPERATIONS - SUMAC_OP_NEGATE + 2 };
  SumacNode roots[NUM_ROOTS];
  double *inputs = randoms(3 * NUM_POINTS);
  char *source;
  size_t size;
  begin();
  for (int q = 0; q < COUNT(specials); q++) inputs[q] = inputs[NUM_POINTS + 2 * q] = specials[q];
  for (SumacOperation operation = SUMAC_OP_NEGATE; operation < SUMAC_NUM_OPERATIONS; operation++)
    roots[operation - SUMAC_OP_NEGATE] = apply_to(operation, (SumacNode[]){x, y, TIMES(p, z)});
  roots[NUM_ROOTS - 2] = BINARY(FMIN, TIMES(x, NUMBER(-0.1)), NUMBER(INFINITY));
  roots[NUM_ROOTS - 1] = NUMBER(NAN);
  const SumacGraphArray arrays[] = {{NODES(x, y, z), false}, {{NUM_ROOTS, roots}, true}};
  FILE *stream = open_memstream(&source, &size);
  SumacGraphPrint(graph, "all", in_single != NULL, NODES(p), 2, arrays, stream);
  EXPECT(fclose(stream) == 0);
  SumacQFunction qfunction = from_string(source, "all");
  free(source);
  OK(SumacQFunctionSetParameters(qfunction, sizeof(double), &(double){1.5}));
  const double *got = call(qfunction, 3, NUM_POINTS, 3, inputs, NUM_ROOTS);
  bool has_lost_digits = false;
  for (int i = 0; i < NUM_ROOTS * NUM_POINTS; i++) {
    const double *at = inputs + i % NUM_POINTS;
    const double wanted = value_at(roots[i / NUM_POINTS], (double[]){at[0], at[NUM_POINTS], at[2 * NUM_POINTS]});
    const double error = got[i] == wanted || are_same(got[i], wanted) ? 0 : fabs(got[i] - wanted) / (1 + fabs(wanted));
    EXPECT_RESULT(error < (in_single ? 1e-4 : 1e-14));
    has_lost_digits |= error > 1e-10;
  }
  EXPECT_RESULT(has_lost_digits == (in_single != NULL));
  SumacQFunctionDestroy(&qfunction);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(rules_keep_every_result);
  RUN(equal_expressions_are_one_node);
  RUN(a_graph_past_its_limit_says_so);
  RUN(both_derivatives_match_differences);
  RUN(derivatives_are_finite_where_the_function_is_smooth);
  RUN(identities_have_no_tolerance);
  RUN(identities_hold_on_every_branch);
  RUN(dependence_and_linearity_are_exact);
  RUN(cheap_values_are_recomputed_and_dear_ones_stored);
  run_case("printed_in_double", printed_qfunction_gives_the_graphs_values, NULL);
  run_case("printed_in_single", printed_qfunction_gives_the_graphs_values, "single");
  SumacGraphDestroy(&graph);
  return harness_finish();
}
