/* The rules by which a new node becomes a simpler one. A rule returns SUMAC_NO_NODE where it does not apply. */
#include "graph/graph.h"

typedef SumacNode Builder(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b, SumacNode c);

static bool is_op(SumacGraph graph, SumacNode node, SumacOperation operation) {
  return graph->nodes[node].operation == operation;
}

static bool has_bits(SumacGraph graph, SumacNode node, double value) {
  return is_op(graph, node, SUMAC_OP_CONSTANT) && sumac_bits_of(graph->nodes[node].value) == sumac_bits_of(value);
}

static bool is_zero(SumacGraph graph, SumacNode node) { return node == SUMAC_ZERO || has_bits(graph, node, -0.0); }

static SumacNode operand(SumacGraph graph, SumacNode node, int i) { return graph->nodes[node].operands[i]; }

static bool are_opposite(SumacGraph graph, SumacNode a, SumacNode b) {
  return (is_op(graph, a, SUMAC_OP_NOT) && operand(graph, a, 0) == b) ||
         (is_op(graph, b, SUMAC_OP_NOT) && operand(graph, b, 0) == a);
}

static SumacNode unary(SumacGraph graph, SumacOperation operation, SumacNode a) {
  return SumacGraphApply(graph, operation, a, SUMAC_NO_NODE, SUMAC_NO_NODE);
}

static SumacNode binary(Builder *build, SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b) {
  return build(graph, operation, a, b, SUMAC_NO_NODE);
}

/* Signs move outward, where a sum absorbs them. So -a b and a (-b) are one node. */
static SumacNode simplify_product(Builder *build, SumacGraph graph, SumacOperation operation, SumacNode a,
                                  SumacNode b) {
  int exponent;
  if (b == SUMAC_ONE) return a;
  if (has_bits(graph, b, -1)) return unary(graph, SUMAC_OP_NEGATE, a);
  if (operation == SUMAC_OP_MULTIPLY && a == SUMAC_ONE) return b;
  if (operation == SUMAC_OP_MULTIPLY && has_bits(graph, a, -1)) return unary(graph, SUMAC_OP_NEGATE, b);
  if (is_op(graph, a, SUMAC_OP_NEGATE))
    return unary(graph, SUMAC_OP_NEGATE, binary(build, graph, operation, operand(graph, a, 0), b));
  if (is_op(graph, b, SUMAC_OP_NEGATE))
    return unary(graph, SUMAC_OP_NEGATE, binary(build, graph, operation, a, operand(graph, b, 0)));
  const double divisor = graph->nodes[b].value;
  if (operation == SUMAC_OP_DIVIDE && is_op(graph, b, SUMAC_OP_CONSTANT) && fabs(frexp(divisor, &exponent)) == 0.5 &&
      abs(exponent) < 100)
    return binary(build, graph, SUMAC_OP_MULTIPLY, a, SumacGraphConstant(graph, 1 / divisor));
  return SUMAC_NO_NODE;
}

static SumacNode simplify_sum(Builder *build, SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b) {
  const bool adds = operation == SUMAC_OP_ADD;
  if (has_bits(graph, b, adds ? -0.0 : 0.0)) return a;
  if (has_bits(graph, a, -0.0)) return adds ? b : unary(graph, SUMAC_OP_NEGATE, b);
  if (is_op(graph, b, SUMAC_OP_NEGATE))
    return binary(build, graph, adds ? SUMAC_OP_SUBTRACT : SUMAC_OP_ADD, a, operand(graph, b, 0));
  if (adds && is_op(graph, a, SUMAC_OP_NEGATE)) return binary(build, graph, SUMAC_OP_SUBTRACT, b, operand(graph, a, 0));
  return SUMAC_NO_NODE;
}

static SumacNode simplify_logic(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b) {
  const SumacNode neutral = operation == SUMAC_OP_AND ? SUMAC_ONE : SUMAC_ZERO, decided = SUMAC_ONE - neutral;
  if (a == b || b == neutral) return a;
  if (a == neutral) return b;
  return a == decided || b == decided || are_opposite(graph, a, b) ? decided : SUMAC_NO_NODE;
}

static SumacNode simplify_selection(SumacGraph graph, SumacNode condition, SumacNode b, SumacNode c) {
  if (is_op(graph, condition, SUMAC_OP_CONSTANT)) return graph->nodes[condition].value != 0 ? b : c;
  if (b == c) return b;
  if (is_op(graph, condition, SUMAC_OP_NOT))
    return SumacGraphApply(graph, SUMAC_OP_SELECT, operand(graph, condition, 0), c, b);
  if (is_op(graph, b, SUMAC_OP_SELECT) && operand(graph, b, 0) == condition)
    return SumacGraphApply(graph, SUMAC_OP_SELECT, condition, operand(graph, b, 1), c);
  if (is_op(graph, c, SUMAC_OP_SELECT) && operand(graph, c, 0) == condition)
    return SumacGraphApply(graph, SUMAC_OP_SELECT, condition, b, operand(graph, c, 2));
  return SUMAC_NO_NODE;
}

static bool is_number(SumacGraph graph, SumacNode node) {
  return is_op(graph, node, SUMAC_OP_CONSTANT) && !isnan(graph->nodes[node].value);
}

static SumacNode simplify_exactly(Builder *build, SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b,
                                  SumacNode c) {
  switch (operation) {
  case SUMAC_OP_NEGATE:
  case SUMAC_OP_NOT: return is_op(graph, a, operation) ? operand(graph, a, 0) : SUMAC_NO_NODE;
  case SUMAC_OP_FABS:
    return is_op(graph, a, SUMAC_OP_NEGATE) || is_op(graph, a, operation)
               ? unary(graph, operation, operand(graph, a, 0))
               : SUMAC_NO_NODE;
  case SUMAC_OP_TO_SINGLE: return is_op(graph, a, operation) ? a : SUMAC_NO_NODE;
  case SUMAC_OP_ADD:
  case SUMAC_OP_SUBTRACT: return simplify_sum(build, graph, operation, a, b);
  case SUMAC_OP_MULTIPLY:
  case SUMAC_OP_DIVIDE: return simplify_product(build, graph, operation, a, b);
  case SUMAC_OP_LESS: return a == b ? SUMAC_ZERO : SUMAC_NO_NODE;
  case SUMAC_OP_UNORDERED:
    if (a == b) return SUMAC_NO_NODE;
    if (is_number(graph, a)) return binary(build, graph, operation, b, b);
    return is_number(graph, b) ? binary(build, graph, operation, a, a) : SUMAC_NO_NODE;
  case SUMAC_OP_AND:
  case SUMAC_OP_OR: return simplify_logic(graph, operation, a, b);
  case SUMAC_OP_POW:
    if (has_bits(graph, b, 2)) return binary(build, graph, SUMAC_OP_MULTIPLY, a, a);
    return b == SUMAC_ONE ? a : is_zero(graph, b) ? SUMAC_ONE : SUMAC_NO_NODE;
  case SUMAC_OP_FMA:
    return a == SUMAC_ONE || b == SUMAC_ONE ? binary(build, graph, SUMAC_OP_ADD, a == SUMAC_ONE ? b : a, c)
                                            : SUMAC_NO_NODE;
  case SUMAC_OP_SELECT: return simplify_selection(graph, a, b, c);
  default: return SUMAC_NO_NODE;
  }
}

static SumacNode build_exactly(Builder *build, SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b,
                               SumacNode c) {
  const bool commutes = operation == SUMAC_OP_ADD || operation == SUMAC_OP_MULTIPLY || operation == SUMAC_OP_FMA ||
                        (operation >= SUMAC_OP_EQUAL && operation <= SUMAC_OP_OR);
  if (graph->status) return SUMAC_ZERO;
  const SumacNode simpler = simplify_exactly(build, graph, operation, a, b, c);
  if (simpler != SUMAC_NO_NODE) return simpler;
  return commutes && a > b ? sumac_graph_intern(graph, operation, b, a, c)
                           : sumac_graph_intern(graph, operation, a, b, c);
}

SumacNode SumacGraphApply(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b, SumacNode c) {
  return build_exactly(SumacGraphApply, graph, operation, a, b, c);
}

/* Small whole powers become products, so that identities see through them. */
static SumacNode expand_power(SumacGraph graph, SumacNode base, SumacNode exponent) {
  const double n = graph->nodes[exponent].value;
  if (!is_op(graph, exponent, SUMAC_OP_CONSTANT) || n != floor(n) || n < 3 || n > 8) return SUMAC_NO_NODE;
  SumacNode power = base;
  for (int i = 1; i < n; i++) power = binary(SumacGraphApply, graph, SUMAC_OP_MULTIPLY, power, base);
  return power;
}

static SumacNode simplify_by_algebra(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b,
                                     SumacNode c) {
  Builder *build = SumacGraphApplyAlgebra;
  switch (operation) {
  case SUMAC_OP_ADD: return is_zero(graph, a) ? b : is_zero(graph, b) ? a : SUMAC_NO_NODE;
  case SUMAC_OP_SUBTRACT:
    if (a == b) return SUMAC_ZERO;
    return is_zero(graph, b) ? a : is_zero(graph, a) ? unary(graph, SUMAC_OP_NEGATE, b) : SUMAC_NO_NODE;
  case SUMAC_OP_MULTIPLY: return is_zero(graph, a) || is_zero(graph, b) ? SUMAC_ZERO : SUMAC_NO_NODE;
  case SUMAC_OP_DIVIDE:
    if (a == SUMAC_ONE || is_op(graph, b, SUMAC_OP_CONSTANT)) return is_zero(graph, a) ? SUMAC_ZERO : SUMAC_NO_NODE;
    return binary(build, graph, SUMAC_OP_MULTIPLY, a, binary(build, graph, operation, SUMAC_ONE, b));
  case SUMAC_OP_POW: return expand_power(graph, a, b);
  case SUMAC_OP_FMA: return binary(build, graph, SUMAC_OP_ADD, binary(build, graph, SUMAC_OP_MULTIPLY, a, b), c);
  default: return SUMAC_NO_NODE;
  }
}

SumacNode SumacGraphApplyAlgebra(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b, SumacNode c) {
  SumacNode node = simplify_by_algebra(graph, operation, a, b, c);
  if (node == SUMAC_NO_NODE) node = build_exactly(SumacGraphApplyAlgebra, graph, operation, a, b, c);
  return is_zero(graph, node) ? SUMAC_ZERO : node;
}

void SumacGraphSubstitute(SumacGraph graph, bool exactly, SumacNodes from, const SumacNode *to, SumacNodes roots,
                          SumacNode *results) {
  const SumacNode count = graph->count;
  SUMAC_SCOPED bool *needed = sumac_graph_mark_needed(graph, roots, NULL);
  SUMAC_SCOPED SumacNode *images = sumac_graph_allocate(graph, count, sizeof *images);
  const bool has_room = needed && images;
  for (SumacNode n = 0; has_room && n < count; n++) images[n] = n;
  for (int i = 0; has_room && i < from.count; i++) images[from.at[i]] = to[i];
  for (SumacNode n = 0; has_room && n < count; n++) {
    SumacNodeData node = graph->nodes[n];
    const int num_operands = sumac_count_operands(node.operation);
    if (!needed[n] || num_operands == 0) continue;
    for (int i = 0; i < num_operands; i++) node.operands[i] = images[node.operands[i]];
    images[n] = (exactly ? SumacGraphApply : SumacGraphApplyAlgebra)(graph, node.operation, node.operands[0],
                                                                     node.operands[1], node.operands[2]);
  }
  for (int i = 0; i < roots.count; i++) results[i] = has_room ? images[roots.at[i]] : SUMAC_ZERO;
}
