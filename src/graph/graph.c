/* The store of nodes, and their values. */
#include "graph/graph.h"

// clang-format off
#define UNARY(operation, name) case SUMAC_OP_##operation: return name(a);
#define BINARY(operation, name) case SUMAC_OP_##operation: return name(a, b);
// clang-format on

static double compute(SumacOperation operation, double a, double b, double c) {
  switch (operation) {
    SUMAC_UNARY_FUNCTIONS(UNARY)
    SUMAC_BINARY_FUNCTIONS(BINARY)
  case SUMAC_OP_NEGATE: return -a;
  case SUMAC_OP_TO_SINGLE: return (float)a;
  case SUMAC_OP_ZERO_IF_INFINITE: return isinf(a) ? 0 : a;
  case SUMAC_OP_SIGN_BIT: return signbit(a) != 0;
  case SUMAC_OP_NOT: return a == 0;
  case SUMAC_OP_ADD: return a + b;
  case SUMAC_OP_SUBTRACT: return a - b;
  case SUMAC_OP_MULTIPLY: return a * b;
  case SUMAC_OP_DIVIDE: return a / b;
  case SUMAC_OP_LESS: return isless(a, b);
  case SUMAC_OP_LESS_EQUAL: return islessequal(a, b);
  case SUMAC_OP_EQUAL: return a == b;
  case SUMAC_OP_UNORDERED: return isunordered(a, b);
  case SUMAC_OP_AND: return a != 0 && b != 0;
  case SUMAC_OP_OR: return a != 0 || b != 0;
  case SUMAC_OP_FMA: return fma(a, b, c);
  case SUMAC_OP_SELECT: return a != 0 ? b : c;
  default: return NAN;
  }
}

static double compute_node(SumacGraph graph, const SumacNodeData *node) {
  double values[3] = {0};
  for (int i = 0; i < sumac_count_operands(node->operation); i++) values[i] = graph->nodes[node->operands[i]].value;
  return compute(node->operation, values[0], values[1], values[2]);
}

static bool is_input(const SumacNodeData *node) {
  return node->operation == SUMAC_OP_PARAMETER || node->operation == SUMAC_OP_VARIABLE;
}

/* Returns the place of a node like `wanted`, or the empty one where it belongs. */
static SumacNode *find_place(SumacGraph graph, const SumacNodeData *wanted) {
  const bool is_constant = wanted->operation == SUMAC_OP_CONSTANT;
  uint64_t hash = is_constant ? sumac_bits_of(wanted->value) : wanted->operation;
  for (int i = 0; i < 3; i++) hash = sumac_scramble(hash, (uint64_t)wanted->operands[i]);
  for (;; hash++) {
    SumacNode *place = &graph->table[hash % (2 * (uint64_t)graph->room)];
    if (*place == SUMAC_NO_NODE) return place;
    const SumacNodeData *node = &graph->nodes[*place];
    if (node->operation == wanted->operation && memcmp(node->operands, wanted->operands, sizeof node->operands) == 0 &&
        (!is_constant || sumac_bits_of(node->value) == sumac_bits_of(wanted->value)))
      return place;
  }
}

void *sumac_graph_allocate(SumacGraph graph, SumacSize count, size_t size) {
  void *items = graph->status ? NULL : calloc((size_t)SUMAC_MAX(count, 1), size);
  if (!items && !graph->status) graph->status = SUMAC_ERROR_MEMORY;
  return items;
}

static bool make_room(SumacGraph graph) {
  if (graph->status || graph->count < graph->room) return !graph->status;
  if (graph->room == SUMAC_GRAPH_MAX_NODES) graph->status = SUMAC_ERROR_UNSUPPORTED;
  const SumacNode room = SUMAC_MAX(2 * graph->room, 256);
  SumacNodeData *nodes = sumac_graph_allocate(graph, room, sizeof *nodes);
  SumacNode *table = sumac_graph_allocate(graph, 2 * room, sizeof *table);
  if (!nodes || !table) {
    free(nodes);
    free(table);
    return false;
  }
  if (graph->nodes) memcpy(nodes, graph->nodes, (size_t)graph->count * sizeof *nodes);
  free(graph->nodes);
  free(graph->table);
  *graph = (struct SumacGraphData){.count = graph->count, .room = room, .nodes = nodes, .table = table};
  for (SumacNode i = 0; i < 2 * room; i++) table[i] = SUMAC_NO_NODE;
  for (SumacNode n = 0; n < graph->count; n++)
    if (!is_input(&nodes[n])) *find_place(graph, &nodes[n]) = n;
  return true;
}

static SumacNode add_node(SumacGraph graph, SumacNodeData node) {
  if (!make_room(graph)) return SUMAC_ZERO;
  SumacNode *place = is_input(&node) ? NULL : find_place(graph, &node);
  if (place && *place != SUMAC_NO_NODE) return *place;
  if (place) *place = graph->count;
  graph->nodes[graph->count] = node;
  return graph->count++;
}

static SumacNode add_leaf(SumacGraph graph, SumacOperation operation, double value) {
  return add_node(graph, (SumacNodeData){.operation = operation,
                                         .operands = {SUMAC_NO_NODE, SUMAC_NO_NODE, SUMAC_NO_NODE},
                                         .is_uniform = operation != SUMAC_OP_VARIABLE,
                                         .value = value});
}

SumacNode SumacGraphConstant(SumacGraph graph, double value) { return add_leaf(graph, SUMAC_OP_CONSTANT, value); }
SumacNode SumacGraphParameter(SumacGraph graph, double value) { return add_leaf(graph, SUMAC_OP_PARAMETER, value); }
SumacNode SumacGraphVariable(SumacGraph graph) { return add_leaf(graph, SUMAC_OP_VARIABLE, 0); }

SumacNode sumac_graph_intern(SumacGraph graph, SumacOperation operation, SumacNode a, SumacNode b, SumacNode c) {
  SumacNodeData node = {.operation = operation, .operands = {a, b, c}, .is_uniform = true};
  bool is_constant = true;
  for (int i = 0; i < sumac_count_operands(operation); i++) {
    node.is_uniform &= graph->nodes[node.operands[i]].is_uniform;
    is_constant &= graph->nodes[node.operands[i]].operation == SUMAC_OP_CONSTANT;
  }
  /* Others have their values at the next evaluation. */
  if (node.is_uniform) {
    SUMAC_HOLD_TRAPS(true);
    node.value = compute_node(graph, &node);
  }
  return is_constant ? SumacGraphConstant(graph, node.value) : add_node(graph, node);
}

SumacGraph SumacGraphCreate(void) {
  SumacGraph graph = calloc(1, sizeof *graph);
  if (!graph) return NULL;
  SumacGraphConstant(graph, 0);
  SumacGraphConstant(graph, 1);
  if (graph->status) SumacGraphDestroy(&graph);
  return graph;
}

void SumacGraphDestroy(SumacGraph *graph) {
  if (!*graph) return;
  free((*graph)->nodes);
  free((*graph)->table);
  free(*graph);
  *graph = NULL;
}

SumacStatus SumacGraphGetStatus(SumacGraph graph) { return graph->status; }
SumacNode SumacGraphCountNodes(SumacGraph graph) { return graph->count; }
SumacNodeData SumacGraphGetNode(SumacGraph graph, SumacNode node) { return graph->nodes[node]; }

void SumacGraphSetValue(SumacGraph graph, SumacNode input, double value) {
  if (is_input(&graph->nodes[input])) graph->nodes[input].value = value;
}

void SumacGraphEvaluate(SumacGraph graph, bool only_uniform) {
  SUMAC_HOLD_TRAPS(true);
  for (SumacNodeData *node = graph->nodes; node < graph->nodes + graph->count; node++)
    if (sumac_count_operands(node->operation) > 0 && (node->is_uniform || !only_uniform))
      node->value = compute_node(graph, node);
}

bool *sumac_graph_mark(SumacGraph graph, SumacNodes nodes) {
  bool *marks = sumac_graph_allocate(graph, graph->count, sizeof *marks);
  for (int i = 0; marks && i < nodes.count; i++)
    if (nodes.at[i] != SUMAC_NO_NODE) marks[nodes.at[i]] = true;
  return marks;
}

bool *sumac_graph_mark_needed(SumacGraph graph, SumacNodes roots, const bool *given) {
  bool *needed = sumac_graph_mark(graph, roots);
  for (SumacNode n = graph->count - 1; needed && n >= 0; n--) {
    if (!needed[n] || (given && given[n])) continue;
    for (int i = 0; i < sumac_count_operands(graph->nodes[n].operation); i++)
      needed[graph->nodes[n].operands[i]] = true;
  }
  return needed;
}
