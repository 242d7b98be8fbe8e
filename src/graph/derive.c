/* Derivatives, as further nodes of the same graph. */
#include "graph/graph.h"

static SumacNode unary(SumacGraph graph, SumacOperation operation, SumacNode a) {
  return SumacGraphApplyAlgebra(graph, operation, a, SUMAC_NO_NODE, SUMAC_NO_NODE);
}

static SumacNode binary(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b) {
  return SumacGraphApplyAlgebra(graph, operation, a, b, SUMAC_NO_NODE);
}

#define NUMBER(value) SumacGraphConstant(graph, value)
#define CALL(operation, a) unary(graph, SUMAC_OP_##operation, a)
#define PLUS(a, b) binary(graph, SUMAC_OP_ADD, a, b)
#define MINUS(a, b) binary(graph, SUMAC_OP_SUBTRACT, a, b)
#define TIMES(a, b) binary(graph, SUMAC_OP_MULTIPLY, a, b)
#define INVERSE(a) binary(graph, SUMAC_OP_DIVIDE, SUMAC_ONE, a)
#define FINITE(a) CALL(ZERO_IF_INFINITE, a)
#define SIGN(a) binary(graph, SUMAC_OP_COPYSIGN, SUMAC_ONE, a)
#define SELECT(condition, a, b) SumacGraphApplyAlgebra(graph, SUMAC_OP_SELECT, condition, a, b)

/* Of y = f(a). */
static SumacNode derive_unary(SumacGraph graph, SumacOperation operation, SumacNode y, SumacNode a) {
  switch (operation) {
  case SUMAC_OP_NEGATE: return NUMBER(-1);
  case SUMAC_OP_TO_SINGLE:
  case SUMAC_OP_ZERO_IF_INFINITE: return SUMAC_ONE;
  case SUMAC_OP_FABS: return SIGN(a);
  case SUMAC_OP_SQRT: return TIMES(FINITE(INVERSE(y)), NUMBER(0.5));
  case SUMAC_OP_CBRT: return TIMES(FINITE(INVERSE(TIMES(y, y))), NUMBER(1.0 / 3));
  case SUMAC_OP_EXP: return y;
  case SUMAC_OP_EXP2: return TIMES(y, NUMBER(M_LN2));
  case SUMAC_OP_EXPM1: return CALL(EXP, a);
  case SUMAC_OP_LOG: return INVERSE(a);
  case SUMAC_OP_LOG2: return TIMES(INVERSE(a), NUMBER(M_LOG2E));
  case SUMAC_OP_LOG10: return TIMES(INVERSE(a), NUMBER(M_LOG10E));
  case SUMAC_OP_LOG1P: return INVERSE(PLUS(SUMAC_ONE, a));
  case SUMAC_OP_SIN: return CALL(COS, a);
  case SUMAC_OP_COS: return CALL(NEGATE, CALL(SIN, a));
  case SUMAC_OP_TAN: return PLUS(SUMAC_ONE, TIMES(y, y));
  case SUMAC_OP_ASIN: return INVERSE(CALL(SQRT, MINUS(SUMAC_ONE, TIMES(a, a))));
  case SUMAC_OP_ACOS: return CALL(NEGATE, INVERSE(CALL(SQRT, MINUS(SUMAC_ONE, TIMES(a, a)))));
  case SUMAC_OP_ATAN: return INVERSE(PLUS(SUMAC_ONE, TIMES(a, a)));
  case SUMAC_OP_SINH: return CALL(COSH, a);
  case SUMAC_OP_COSH: return CALL(SINH, a);
  case SUMAC_OP_TANH: return MINUS(SUMAC_ONE, TIMES(y, y));
  case SUMAC_OP_ASINH: return INVERSE(CALL(SQRT, PLUS(TIMES(a, a), SUMAC_ONE)));
  case SUMAC_OP_ACOSH: return INVERSE(CALL(SQRT, MINUS(TIMES(a, a), SUMAC_ONE)));
  case SUMAC_OP_ATANH: return INVERSE(MINUS(SUMAC_ONE, TIMES(a, a)));
  case SUMAC_OP_ERF:
  case SUMAC_OP_ERFC: {
    const SumacNode bell = CALL(EXP, CALL(NEGATE, TIMES(a, a)));
    return TIMES(bell, NUMBER(operation == SUMAC_OP_ERF ? M_2_SQRTPI : -M_2_SQRTPI));
  }
  case SUMAC_OP_TGAMMA: graph->status = graph->status ? graph->status : SUMAC_ERROR_UNSUPPORTED; return SUMAC_ZERO;
  default: return SUMAC_ZERO; /* A step function or a condition. */
  }
}

static SumacNode derive_atan2(SumacGraph graph, SumacNode a, SumacNode b, bool by_first) {
  const SumacNode square = TIMES(a, a), inverse = FINITE(INVERSE(PLUS(square, TIMES(b, b))));
  return TIMES(by_first ? b : CALL(NEGATE, a), inverse);
}

/* Of y = f(a, b). */
static SumacNode derive_binary(SumacGraph graph, SumacOperation operation, SumacNode y, SumacNode a, SumacNode b,
                               bool by_first) {
  switch (operation) {
  case SUMAC_OP_ADD: return SUMAC_ONE;
  case SUMAC_OP_SUBTRACT: return by_first ? SUMAC_ONE : NUMBER(-1);
  case SUMAC_OP_MULTIPLY: return by_first ? b : a;
  case SUMAC_OP_DIVIDE: return by_first ? INVERSE(b) : CALL(NEGATE, TIMES(y, INVERSE(b)));
  case SUMAC_OP_POW:
    return by_first ? TIMES(b, FINITE(binary(graph, SUMAC_OP_POW, a, MINUS(b, SUMAC_ONE))))
                    : TIMES(y, FINITE(CALL(LOG, a)));
  case SUMAC_OP_ATAN2: return derive_atan2(graph, a, b, by_first);
  case SUMAC_OP_HYPOT: return TIMES(by_first ? a : b, FINITE(INVERSE(y)));
  case SUMAC_OP_FMOD: return by_first ? SUMAC_ONE : CALL(RINT, binary(graph, SUMAC_OP_DIVIDE, MINUS(y, a), b));
  case SUMAC_OP_COPYSIGN: {
    const SumacNode sign = SIGN(a);
    return by_first ? TIMES(sign, SIGN(b)) : SUMAC_ZERO;
  }
  default: return SUMAC_ZERO;
  }
}

static SumacNode derive_by_operand(SumacGraph graph, SumacNode y, int i) {
  const SumacNodeData node = graph->nodes[y];
  if (node.operation == SUMAC_OP_FMA) return i == 2 ? SUMAC_ONE : node.operands[1 - i];
  if (sumac_count_operands(node.operation) == 1) return derive_unary(graph, node.operation, y, node.operands[0]);
  return derive_binary(graph, node.operation, y, node.operands[0], node.operands[1], i == 0);
}

/* A node that takes one of two operands. The other may be NaN, so it is never weighed by zero. */
typedef struct {
  SumacNode condition, taken, otherwise;
} Choice;

static bool is_choice(SumacGraph graph, SumacNode y, Choice *choice) {
  const SumacNodeData node = graph->nodes[y];
  const SumacNode *operands = node.operands;
  if (node.operation == SUMAC_OP_SELECT) {
    *choice = (Choice){operands[0], operands[1], operands[2]};
  } else if (node.operation == SUMAC_OP_FMIN || node.operation == SUMAC_OP_FMAX) {
    *choice = (Choice){binary(graph, SUMAC_OP_EQUAL, y, operands[0]), operands[0], operands[1]};
  } else {
    return false;
  }
  return true;
}

static SumacNode push_forward(SumacGraph graph, SumacNode y, const SumacNode *changes) {
  const SumacNodeData node = graph->nodes[y];
  const SumacNode *operands = node.operands;
  SumacNode sum = SUMAC_ZERO;
  Choice choice;
  if (is_choice(graph, y, &choice)) return SELECT(choice.condition, changes[choice.taken], changes[choice.otherwise]);
  /* This form needs no more of the state than the quotient and the divisor. */
  if (node.operation == SUMAC_OP_DIVIDE) {
    const SumacNode inverse = INVERSE(operands[1]);
    return TIMES(MINUS(changes[operands[0]], TIMES(y, changes[operands[1]])), inverse);
  }
  for (int i = 0; i < sumac_count_operands(node.operation); i++)
    if (changes[operands[i]] != SUMAC_ZERO)
      sum = PLUS(sum, TIMES(derive_by_operand(graph, y, i), changes[operands[i]]));
  return sum;
}

void SumacGraphDeriveForward(SumacGraph graph, SumacNodes variables, const SumacNode *directions, SumacNodes roots,
                             SumacNode *derivatives) {
  const SumacNode count = graph->count;
  SUMAC_SCOPED bool *needed = sumac_graph_mark_needed(graph, roots, NULL);
  SUMAC_SCOPED SumacNode *changes = sumac_graph_allocate(graph, count, sizeof *changes);
  const bool has_room = needed && changes;
  for (int i = 0; has_room && i < variables.count; i++) changes[variables.at[i]] = directions[i];
  for (SumacNode n = 0; has_room && n < count; n++) {
    bool changes_too = false;
    for (int i = 0; needed[n] && i < sumac_count_operands(graph->nodes[n].operation); i++)
      changes_too |= changes[graph->nodes[n].operands[i]] != SUMAC_ZERO;
    if (changes_too) changes[n] = push_forward(graph, n, changes);
  }
  for (int i = 0; i < roots.count; i++) derivatives[i] = has_room ? changes[roots.at[i]] : SUMAC_ZERO;
}

typedef struct {
  bool is_active;    /* It depends on a variable. */
  SumacNode weight;  /* The sum's derivative by the node. */
  SumacNode is_used; /* The condition under which a root has it. Elsewhere its own derivative may be NaN. */
} Adjoint;

static void add_weight(SumacGraph graph, Adjoint *to, SumacNode condition, SumacNode weight) {
  if (!to->is_active || weight == SUMAC_ZERO) return;
  to->weight = PLUS(to->weight, SELECT(condition, weight, SUMAC_ZERO));
  to->is_used = binary(graph, SUMAC_OP_OR, to->is_used, condition);
}

static void pull_back(SumacGraph graph, SumacNode y, Adjoint *adjoints) {
  const SumacNodeData node = graph->nodes[y];
  const Adjoint own = adjoints[y];
  Choice choice;
  if (is_choice(graph, y, &choice)) {
    add_weight(graph, &adjoints[choice.taken], binary(graph, SUMAC_OP_AND, own.is_used, choice.condition), own.weight);
    add_weight(graph, &adjoints[choice.otherwise],
               binary(graph, SUMAC_OP_AND, own.is_used, CALL(NOT, choice.condition)), own.weight);
    return;
  }
  for (int i = 0; i < sumac_count_operands(node.operation); i++)
    if (adjoints[node.operands[i]].is_active)
      add_weight(graph, &adjoints[node.operands[i]], own.is_used, TIMES(derive_by_operand(graph, y, i), own.weight));
}

void SumacGraphDeriveReverse(SumacGraph graph, SumacNodes variables, SumacNodes roots, const SumacNode *weights,
                             SumacNode *derivatives) {
  const SumacNode count = graph->count;
  SUMAC_SCOPED Adjoint *adjoints = sumac_graph_allocate(graph, count, sizeof *adjoints);
  for (int i = 0; adjoints && i < variables.count; i++) adjoints[variables.at[i]].is_active = true;
  for (SumacNode n = 0; adjoints && n < count; n++)
    for (int i = 0; i < sumac_count_operands(graph->nodes[n].operation); i++)
      adjoints[n].is_active |= adjoints[graph->nodes[n].operands[i]].is_active;
  for (int i = 0; adjoints && i < roots.count; i++) add_weight(graph, &adjoints[roots.at[i]], SUMAC_ONE, weights[i]);
  for (SumacNode n = count - 1; adjoints && n >= 0; n--)
    if (adjoints[n].weight != SUMAC_ZERO) pull_back(graph, n, adjoints);
  for (int i = 0; i < variables.count; i++) derivatives[i] = adjoints ? adjoints[variables.at[i]].weight : SUMAC_ZERO;
}
