/* Conditions, as reduced and ordered decision diagrams.
 *
 * Each decision compares two nodes and has four outcomes, so the diagrams know that a < b excludes a == b, and that
 * both may be false. The newest test is outermost, which makes it cheap to add one to the condition of a path. */
#include "trace/machine.h"

#include <math.h>

enum { NUM_OUTCOMES = 4 };

static uint32_t test_of(const Tracer *t, Condition condition) {
  return condition <= ALWAYS ? 0 : t->terms[condition].key.detail;
}

static Condition after(const Tracer *t, Condition condition, uint32_t test, int outcome) {
  return test_of(t, condition) == test ? t->terms[condition].key.a.at[outcome] : condition;
}

static Condition make_decision(Tracer *t, uint32_t test, Word cases) {
  if (cases.at[0] == cases.at[1] && cases.at[0] == cases.at[2] && cases.at[0] == cases.at[3]) return cases.at[0];
  return trace_number_of(t, trace_term(t, (TermKey){.kind = TERM_DECISION, .detail = test, .a = cases}));
}

static uint32_t remember(Term *memo, uint32_t result) {
  memo->has_result = true;
  return memo->result.at[0] = result;
}

Condition trace_choose(Tracer *t, Condition condition, Condition a, Condition b) {
  if (condition <= ALWAYS || a == b) return condition == NEVER ? b : a;
  if (a == ALWAYS && b == NEVER) return condition;
  Term *memo = trace_term(t, (TermKey){.kind = TERM_CHOOSE, .a = {{condition, a, b}}});
  if (memo->has_result) return memo->result.at[0];
  const uint32_t test = SUMAC_MAX(test_of(t, condition), SUMAC_MAX(test_of(t, a), test_of(t, b)));
  Word cases = {{0}};
  for (int i = 0; i < NUM_OUTCOMES; i++)
    cases.at[i] = trace_choose(t, after(t, condition, test, i), after(t, a, test, i), after(t, b, test, i));
  return remember(memo, make_decision(t, test, cases));
}

static Condition make_test(Tracer *t, SumacNode a, SumacNode b, int outcomes) {
  Term *test = trace_term(t, (TermKey){.kind = TERM_TEST, .a = {{(Cell)a, (Cell)b}}});
  if (!test->has_result && ++t->num_tests > MAX_TESTS) trace_refuse(t, "it makes more than %d comparisons", MAX_TESTS);
  test->has_result = true;
  Word cases = {{0}};
  for (int i = 0; i < NUM_OUTCOMES; i++) cases.at[i] = outcomes >> i & 1;
  return make_decision(t, trace_number_of(t, test), cases);
}

static int compare_values(double a, double b) {
  return isunordered(a, b) ? IS_UNORDERED : a < b ? IS_LESS : a > b ? IS_GREATER : IS_EQUAL;
}

Condition trace_compare(Tracer *t, SumacNode a, SumacNode b, int outcomes) {
  const int unequal = IS_LESS | IS_GREATER;
  if (a < b)
    return trace_compare(t, b, a, (outcomes & ~unequal) | (outcomes & IS_LESS) << 2 | (outcomes & IS_GREATER) >> 2);
  const SumacNodeData first = SumacGraphGetNode(t->graph, a), second = SumacGraphGetNode(t->graph, b);
  if (first.operation == SUMAC_OP_CONSTANT && second.operation == SUMAC_OP_CONSTANT)
    return (outcomes & compare_values(first.value, second.value)) != 0;
  if (a == b) outcomes = (outcomes & ~unequal) | (outcomes & IS_EQUAL ? unequal : 0);
  return make_test(t, a, b, outcomes);
}

Condition trace_is_negative(Tracer *t, SumacNode a) {
  const SumacNodeData node = SumacGraphGetNode(t->graph, a);
  if (node.operation == SUMAC_OP_CONSTANT) return signbit(node.value) != 0;
  if (node.operation == SUMAC_OP_NEGATE) return trace_not(t, trace_is_negative(t, node.operands[0]));
  return node.operation == SUMAC_OP_FABS ? NEVER : make_test(t, a, SUMAC_NO_NODE, IS_LESS);
}

/* The operator of Coudert and Madre: an outcome that cannot happen is given the case of one that can. */
Condition trace_restrict(Tracer *t, Condition condition, Condition care) {
  if (condition <= ALWAYS || care <= ALWAYS) return condition;
  if (condition == care) return ALWAYS;
  Term *memo = trace_term(t, (TermKey){.kind = TERM_RESTRICT, .a = {{condition, care}}});
  if (memo->has_result) return memo->result.at[0];
  const uint32_t test = SUMAC_MAX(test_of(t, condition), test_of(t, care));
  if (test != test_of(t, condition)) {
    Condition any = NEVER;
    for (int i = 0; i < NUM_OUTCOMES; i++) any = trace_or(t, any, after(t, care, test, i));
    return remember(memo, trace_restrict(t, condition, any));
  }
  Word cases = {{0}};
  int possible = -1;
  for (int i = 0; i < NUM_OUTCOMES; i++) {
    if (after(t, care, test, i) == NEVER) continue;
    /* Outcomes that share a case share what matters of it, so that they still do afterwards. */
    Condition any = NEVER;
    for (int j = 0; j < NUM_OUTCOMES; j++)
      if (after(t, condition, test, j) == after(t, condition, test, i)) any = trace_or(t, any, after(t, care, test, j));
    cases.at[i] = trace_restrict(t, after(t, condition, test, i), any);
    if (possible < 0 || 1 << i == IS_EQUAL) possible = i;
  }
  for (int i = 0; i < NUM_OUTCOMES && possible >= 0; i++)
    if (after(t, care, test, i) == NEVER) cases.at[i] = cases.at[possible];
  return remember(memo, make_decision(t, test, cases));
}

Condition trace_uniform_part(Tracer *t, Condition condition) {
  if (condition <= ALWAYS) return condition;
  Term *memo = trace_term(t, (TermKey){.kind = TERM_UNIFORM_PART, .detail = condition});
  if (memo->has_result) return memo->result.at[0];
  const uint32_t test = test_of(t, condition);
  const SumacNode a = (SumacNode)t->terms[test].key.a.at[0], b = (SumacNode)t->terms[test].key.a.at[1];
  const bool is_uniform =
      SumacGraphGetNode(t->graph, a).is_uniform && (b == SUMAC_NO_NODE || SumacGraphGetNode(t->graph, b).is_uniform);
  Word cases = {{0}};
  Condition any = NEVER;
  for (int i = 0; i < NUM_OUTCOMES; i++) {
    cases.at[i] = trace_uniform_part(t, after(t, condition, test, i));
    if (!is_uniform) any = trace_or(t, any, cases.at[i]);
  }
  return remember(memo, is_uniform ? make_decision(t, test, cases) : any);
}

Condition trace_decide(Tracer *t, Condition condition) {
  if (condition <= ALWAYS) return condition;
  const Condition both = trace_and(t, t->path->condition, condition);
  return both == NEVER ? NEVER : both == t->path->condition ? ALWAYS : condition;
}

static SumacNode node_of_outcomes(Tracer *t, uint32_t test, int outcomes) {
  const SumacNode a = (SumacNode)t->terms[test].key.a.at[0], b = (SumacNode)t->terms[test].key.a.at[1];
  if (outcomes == IS_UNORDERED) return trace_binary(t, SUMAC_OP_UNORDERED, a, b);
  if (outcomes == ANY_OUTCOME - IS_UNORDERED || outcomes & IS_UNORDERED)
    return trace_unary(t, SUMAC_OP_NOT, node_of_outcomes(t, test, ANY_OUTCOME - outcomes));
  if (b == SUMAC_NO_NODE) return trace_unary(t, SUMAC_OP_SIGN_BIT, a);
  if (outcomes == IS_EQUAL) return trace_binary(t, SUMAC_OP_EQUAL, a, b);
  if (outcomes == (IS_LESS | IS_GREATER)) {
    const SumacNode less = node_of_outcomes(t, test, IS_LESS);
    return trace_binary(t, SUMAC_OP_OR, less, node_of_outcomes(t, test, IS_GREATER));
  }
  const SumacOperation operation = outcomes & IS_EQUAL ? SUMAC_OP_LESS_EQUAL : SUMAC_OP_LESS;
  return outcomes & IS_LESS ? trace_binary(t, operation, a, b) : trace_binary(t, operation, b, a);
}

SumacNode trace_node_of_condition(Tracer *t, Condition condition) {
  if (condition <= ALWAYS) return condition == ALWAYS ? SUMAC_ONE : SUMAC_ZERO;
  Term *memo = trace_term(t, (TermKey){.kind = TERM_NODE_OF_CONDITION, .detail = condition});
  if (memo->has_result) return (SumacNode)memo->result.at[0];
  const TermKey *key = &t->terms[condition].key;
  int outcomes[NUM_OUTCOMES] = {0}, certain = 0, done = 0;
  for (int i = 0; i < NUM_OUTCOMES; i++) {
    for (int j = 0; j < NUM_OUTCOMES; j++) outcomes[i] |= (key->a.at[i] == key->a.at[j]) << j;
    if (key->a.at[i] == ALWAYS) certain = outcomes[i];
  }
  SumacNode node = SUMAC_ZERO;
  for (int i = 0; i < NUM_OUTCOMES; i++) {
    if (done & outcomes[i] || key->a.at[i] == NEVER) continue;
    done |= outcomes[i];
    SumacNode part = trace_node_of_condition(t, key->a.at[i]);
    /* a or (not a and b) is a or b. */
    if ((outcomes[i] | certain) != ANY_OUTCOME)
      part = trace_binary(t, SUMAC_OP_AND, part, node_of_outcomes(t, key->detail, outcomes[i]));
    node = trace_binary(t, SUMAC_OP_OR, node, part);
  }
  return (SumacNode)remember(memo, (uint32_t)node);
}
