/* Copies what a call has computed from the tracer's graph to the caller's. Dead code and its parameters stay behind. */
#include "trace/watch.h"

static const Term *origin_of(Tracer *t, SumacNode input) {
  return &t->terms[trace_term(t, (TermKey){.kind = TERM_ORIGIN, .detail = (uint32_t)input})->result.at[0]];
}

static bool *mark_needed(Tracer *t, int num_roots, const SumacNode *roots) {
  const SumacNode count = SumacGraphCountNodes(t->graph);
  bool *is_needed = trace_allocate(t, (size_t)count);
  for (int i = 0; i < num_roots; i++) is_needed[roots[i]] = true;
  for (SumacNode n = count - 1; n >= 0; n--) {
    const SumacNodeData node = SumacGraphGetNode(t->graph, n);
    for (int i = 0; is_needed[n] && i < 3 && node.operands[i] != SUMAC_NO_NODE; i++) is_needed[node.operands[i]] = true;
  }
  return is_needed;
}

/* The diagram of a node that is a condition. */
static Condition condition_of(Tracer *t, SumacNode n) {
  Term *memo = trace_term(t, (TermKey){.kind = TERM_CONDITION_OF_NODE, .detail = (uint32_t)n});
  if (memo->has_result) return memo->result.at[0];
  const SumacNodeData node = SumacGraphGetNode(t->graph, n);
  const SumacNode a = node.operands[0], b = node.operands[1];
  Condition result;
  switch (node.operation) {
  case SUMAC_OP_NOT: result = trace_not(t, condition_of(t, a)); break;
  case SUMAC_OP_AND:
  case SUMAC_OP_OR:
    result = condition_of(t, a);
    result = (node.operation == SUMAC_OP_AND ? trace_and : trace_or)(t, result, condition_of(t, b));
    break;
  case SUMAC_OP_SIGN_BIT: result = trace_is_negative(t, a); break;
  case SUMAC_OP_LESS: result = trace_compare(t, a, b, IS_LESS); break;
  case SUMAC_OP_LESS_EQUAL: result = trace_compare(t, a, b, IS_LESS | IS_EQUAL); break;
  case SUMAC_OP_EQUAL: result = trace_compare(t, a, b, IS_EQUAL); break;
  case SUMAC_OP_UNORDERED: result = trace_compare(t, a, b, IS_UNORDERED); break;
  default: result = node.value != 0;
  }
  memo->has_result = true;
  return memo->result.at[0] = result;
}

/* Where a node has an undefined value in it, given the same for its operands. */
static Condition find_spoiled(Tracer *t, SumacNodeData node, const Condition *spoiled) {
  Condition of[3] = {NEVER, NEVER, NEVER};
  for (int i = 0; i < 3 && node.operands[i] != SUMAC_NO_NODE; i++) of[i] = spoiled[node.operands[i]];
  if (!of[0] && !of[1] && !of[2]) return NEVER;
  if (node.operation == SUMAC_OP_SELECT)
    return trace_or(t, of[0], trace_choose(t, condition_of(t, node.operands[0]), of[1], of[2]));
  Condition any = trace_or(t, of[0], trace_or(t, of[1], of[2]));
  for (int i = 0; i < 2 && (node.operation == SUMAC_OP_AND || node.operation == SUMAC_OP_OR); i++) {
    /* An operand that is defined may decide the result alone. */
    const Condition holds = condition_of(t, node.operands[i]);
    any = trace_and(t, any, trace_or(t, of[i], node.operation == SUMAC_OP_AND ? holds : trace_not(t, holds)));
  }
  return any;
}

/* Adds to the escape all inputs for which a root has an undefined value in it. */
static void escape_where_undefined(Tracer *t, int num_roots, const SumacNode *roots) {
  const SumacNode count = SumacGraphCountNodes(t->graph);
  const bool *is_needed = mark_needed(t, num_roots, roots);
  Condition *spoiled = trace_allocate(t, (size_t)count * sizeof *spoiled);
  Cause *causes = trace_allocate(t, (size_t)count * sizeof *causes);
  for (SumacNode n = 0; n < count; n++) {
    if (!is_needed[n]) continue;
    const SumacNodeData node = SumacGraphGetNode(t->graph, n);
    if (node.operation == SUMAC_OP_VARIABLE && origin_of(t, n)->key.kind == TERM_UNDEFINED) {
      spoiled[n] = ALWAYS;
      causes[n] = origin_of(t, n)->key.detail;
      continue;
    }
    spoiled[n] = find_spoiled(t, node, spoiled);
    for (int i = 0; i < 3 && node.operands[i] != SUMAC_NO_NODE; i++)
      if (spoiled[node.operands[i]]) causes[n] = causes[node.operands[i]];
  }
  for (int i = 0; i < num_roots; i++) {
    const Condition escape = trace_or(t, t->escape, spoiled[roots[i]]);
    const char *reason = trace_describe_cause(causes[roots[i]]);
    if (trace_choose(t, escape, NEVER, t->finished->condition) == NEVER) trace_refuse(t, "%s", reason);
    if (escape != t->escape && !*t->reason) snprintf(t->reason, sizeof t->reason, "%s", reason);
    t->escape = escape;
  }
}

static SumacNode copy_input(Tracer *t, SumacTrace trace, SumacNode n, Watched *added) {
  const TermKey *origin = &origin_of(t, n)->key;
  if (origin->kind == TERM_IMPORT) return (SumacNode)origin->detail;
  if (origin->kind == TERM_UNDEFINED) return SUMAC_ZERO;
  const double value = SumacGraphGetNode(t->graph, n).value;
  Parameter parameter = {trace_bits(origin->a), origin->detail, SUMAC_NO_NODE};
  parameter.node = trace_find_watched(trace, parameter.address, parameter.format);
  if (parameter.node == SUMAC_NO_NODE) {
    parameter.node = SumacGraphParameter(trace->graph, value);
    added->parameters[added->num_parameters++] = parameter;
  }
  SumacGraphSetValue(trace->graph, parameter.node, value);
  return parameter.node;
}

/* Replaces the roots by their copies. Nodes are copied in the order of their making, which no address affects. */
static void copy_nodes(Tracer *t, SumacTrace trace, int num_roots, SumacNode *roots, Watched *added) {
  const SumacNode count = SumacGraphCountNodes(t->graph);
  const bool *is_needed = mark_needed(t, num_roots, roots);
  SumacNode *copies = trace_allocate(t, (size_t)count * sizeof *copies);
  added->parameters = trace_allocate(t, (size_t)count * sizeof *added->parameters);
  for (SumacNode n = 0; n < count; n++) {
    if (!is_needed[n]) continue;
    SumacNodeData node = SumacGraphGetNode(t->graph, n);
    for (int i = 0; i < 3 && node.operands[i] != SUMAC_NO_NODE; i++) node.operands[i] = copies[node.operands[i]];
    if (node.operation == SUMAC_OP_CONSTANT)
      copies[n] = SumacGraphConstant(trace->graph, node.value);
    else if (node.operands[0] == SUMAC_NO_NODE)
      copies[n] = copy_input(t, trace, n, added);
    else
      copies[n] = SumacGraphApply(trace->graph, node.operation, node.operands[0], node.operands[1], node.operands[2]);
  }
  if (SumacGraphGetStatus(trace->graph) == SUMAC_ERROR_MEMORY) trace_need(t, NULL);
  if (SumacGraphGetStatus(trace->graph)) trace_refuse(t, "the graph has no room for it");
  for (int i = 0; i < num_roots; i++) roots[i] = copies[roots[i]];
}

static void guard_memory(Tracer *t) {
  for (const Term *term = t->terms + FIRST_TERM; term < t->terms + t->num_terms; term++) {
    if (term->key.kind != TERM_MEMORY || !term->guarded) continue;
    const uint64_t value = trace_bits(term->result) & term->guarded;
    trace_guard_word(t, (WordGuard){trace_bits(term->key.a), term->guarded, {value, value}});
  }
}

void trace_deliver(Tracer *t, SumacTrace trace, SumacNode *escape) {
  /* The roots are the escape, the outputs, and later the guarded nodes, of which reading the outputs may add some. */
  const int count = 1 + t->num_output_cells / 8;
  SumacNode *results = trace_allocate(t, (size_t)count * sizeof *results);
  for (int i = 1; i < count; i++) results[i] = trace_real(t, trace_word(t->finished->outputs + 8 * (i - 1), 8), 8);
  results[0] = trace_node_of_condition(t, t->escape);
  escape_where_undefined(t, count, results);
  results[0] = trace_node_of_condition(t, t->escape);

  SumacNode *roots = trace_allocate(t, ((size_t)count + t->num_node_guards) * sizeof *roots);
  memcpy(roots, results, (size_t)count * sizeof *roots);
  for (int i = 0; i < t->num_node_guards; i++) roots[count + i] = t->node_guards[i].node;
  guard_memory(t);
  Watched added = {.num_words = t->num_word_guards,
                   .words = t->word_guards,
                   .num_nodes = t->num_node_guards,
                   .nodes = t->node_guards,
                   .thread_pointer = t->thread_pointer};
  copy_nodes(t, trace, count + t->num_node_guards, roots, &added);
  for (int i = 0; i < t->num_node_guards; i++) t->node_guards[i].node = roots[count + i];
  if (!trace_watch(trace, &added)) trace_need(t, NULL);

  *escape = roots[0];
  for (int i = 0; i < t->num_arguments; i++)
    for (int j = 0; t->arguments[i].kind == SUMAC_TRACE_OUTPUT && j < t->arguments[i].count; j++)
      t->arguments[i].nodes[j] = roots[1 + t->output_starts[i] / 8 + j];
}
