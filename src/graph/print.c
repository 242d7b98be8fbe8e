/* From nodes to the source of a QFunction. Nodes that it does not need have no effect on the text. */
#include "graph/graph.h"

#define NAME(operation, name) [SUMAC_OP_##operation] = #name,
static const char *const functions[SUMAC_NUM_OPERATIONS] = {[SUMAC_OP_FMA] = "fma",
                                                            SUMAC_UNARY_FUNCTIONS(NAME) SUMAC_BINARY_FUNCTIONS(NAME)};

/* $0 to $2 stand for the operands, and $f for the suffix of single precision. */
static const char *const patterns[SUMAC_NUM_OPERATIONS] = {[SUMAC_OP_NEGATE] = "-$0",
                                                           [SUMAC_OP_TO_SINGLE] = "(float)$0",
                                                           [SUMAC_OP_ZERO_IF_INFINITE] =
                                                               "fabs$f($0) == (float)INFINITY ? 0 : $0",
                                                           [SUMAC_OP_SIGN_BIT] = "copysign$f(1.0$f, $0) < 0",
                                                           [SUMAC_OP_NOT] = "!$0",
                                                           [SUMAC_OP_ADD] = "$0 + $1",
                                                           [SUMAC_OP_SUBTRACT] = "$0 - $1",
                                                           [SUMAC_OP_MULTIPLY] = "$0 * $1",
                                                           [SUMAC_OP_DIVIDE] = "$0 / $1",
                                                           [SUMAC_OP_LESS] = "$0 < $1",
                                                           [SUMAC_OP_LESS_EQUAL] = "$0 <= $1",
                                                           [SUMAC_OP_EQUAL] = "$0 == $1",
                                                           [SUMAC_OP_UNORDERED] = "($0 != $0) | ($1 != $1)",
                                                           [SUMAC_OP_AND] = "($0 != 0) & ($1 != 0)",
                                                           [SUMAC_OP_OR] = "($0 != 0) | ($1 != 0)",
                                                           [SUMAC_OP_SELECT] = "$0 ? $1 : $2"};

typedef struct {
  int array, place; /* Of a node that is given. The parameters are array -1. */
  int name;         /* From 1, once it has been printed. */
} Symbol;

typedef struct {
  SumacGraph graph;
  FILE *source;
  const char *type, *suffix;
  int num_names;
  bool *is_given;
  Symbol *symbols;
  SumacNode *stack;
} Printer;

static void print_pattern(const Printer *printer, const char *pattern, const SumacNodeData *node) {
  for (const char *c = pattern; *c; c++) {
    if (*c != '$') {
      fputc(*c, printer->source);
    } else if (*++c == 'f') {
      fputs(printer->suffix, printer->source);
    } else {
      fprintf(printer->source, "v%d", printer->symbols[node->operands[*c - '0']].name);
    }
  }
}

static void print_value(const Printer *printer, SumacNode n) {
  static const char *const operands[] = {"$f($0)", "$f($0, $1)", "$f($0, $1, $2)"};
  const SumacNodeData *node = &printer->graph->nodes[n];
  const Symbol *symbol = &printer->symbols[n];
  if (printer->is_given[n] && symbol->array < 0) {
    fprintf(printer->source, "parameters->at[%d]", symbol->place);
  } else if (printer->is_given[n]) {
    fprintf(printer->source, "a%d[%d]", symbol->array, symbol->place);
  } else if (node->operation == SUMAC_OP_CONSTANT) {
    sumac_write_number(node->value, printer->source);
  } else if (functions[node->operation]) {
    fprintf(printer->source, "%s%s", sumac_is_slow_function(node->operation) ? "lanewise_" : "",
            functions[node->operation]);
    print_pattern(printer, operands[sumac_count_operands(node->operation) - 1], node);
  } else {
    print_pattern(printer, patterns[node->operation] ? patterns[node->operation] : "an_input_that_is_not_given", node);
  }
}

/* Each node comes just before its first use, which keeps few values alive. */
static void print_nodes(Printer *printer, SumacNode root) {
  int depth = 0;
  if (!printer->symbols[root].name) printer->stack[depth++] = root;
  while (depth > 0) {
    const SumacNode n = printer->stack[depth - 1];
    const SumacNodeData *node = &printer->graph->nodes[n];
    const int count = printer->is_given[n] ? 0 : sumac_count_operands(node->operation);
    int i = 0;
    while (i < count && printer->symbols[node->operands[i]].name) i++;
    if (i < count) {
      printer->stack[depth++] = node->operands[i];
      continue;
    }
    depth--;
    printer->symbols[n].name = ++printer->num_names;
    fprintf(printer->source, "  const %s v%d = ", printer->type, printer->num_names);
    print_value(printer, n);
    fputs(";\n", printer->source);
  }
}

static void give(Printer *printer, int array, SumacNodes nodes) {
  for (int i = 0; i < nodes.count; i++) {
    if (nodes.at[i] == SUMAC_NO_NODE) continue;
    printer->is_given[nodes.at[i]] = true;
    printer->symbols[nodes.at[i]] = (Symbol){.array = array, .place = i};
  }
}

/* A plain call of a function of math.h would keep a CPU from running the QFunction in its SIMD lanes. */
static void print_functions(const Printer *printer, int num_arrays, const SumacGraphArray *arrays) {
  SumacGraph graph = printer->graph;
  bool is_called[SUMAC_NUM_OPERATIONS] = {false};
  for (const SumacGraphArray *array = arrays; array < arrays + num_arrays; array++) {
    SUMAC_SCOPED bool *needed =
        array->is_output ? sumac_graph_mark_needed(graph, array->nodes, printer->is_given) : NULL;
    for (SumacNode n = 0; needed && n < graph->count; n++)
      is_called[graph->nodes[n].operation] |= needed[n] && !printer->is_given[n];
  }
  for (SumacOperation operation = 0; operation < SUMAC_NUM_OPERATIONS; operation++)
    if (is_called[operation] && sumac_is_slow_function(operation))
      fprintf(printer->source, "SUMAC_LANEWISE_%d(%s, %s%s)\n", sumac_count_operands(operation), printer->type,
              functions[operation], printer->suffix);
}

void SumacGraphPrint(SumacGraph graph, const char *name, bool in_single, SumacNodes parameters, int num_arrays,
                     const SumacGraphArray *arrays, FILE *source) {
  SUMAC_SCOPED bool *is_given = sumac_graph_mark(graph, parameters);
  SUMAC_SCOPED Symbol *symbols = sumac_graph_allocate(graph, graph->count, sizeof *symbols);
  SUMAC_SCOPED SumacNode *stack = sumac_graph_allocate(graph, graph->count, sizeof *stack);
  Printer printer = {graph, source, in_single ? "float" : "double", in_single ? "f" : "", 0, is_given, symbols, stack};
  if (!is_given || !symbols || !stack) return;
  give(&printer, -1, parameters);
  for (int a = 0; a < num_arrays; a++)
    if (!arrays[a].is_output) give(&printer, a, arrays[a].nodes);
  print_functions(&printer, num_arrays, arrays);
  if (parameters.count > 0) fprintf(source, "typedef struct { SumacReal at[%d]; } Parameters;\n", parameters.count);
  fprintf(source, "SUMAC_QFUNCTION(%s)(%s", name, parameters.count > 0 ? "const Parameters *parameters, " : "");
  for (int a = 0; a < num_arrays; a++)
    fprintf(source, "%s%sSumacReal a%d[%d]", a > 0 ? ", " : "", arrays[a].is_output ? "" : "const ", a,
            arrays[a].nodes.count);
  fputs(") {\n", source);
  for (int a = 0; a < num_arrays; a++) {
    for (int i = 0; arrays[a].is_output && i < arrays[a].nodes.count; i++) {
      const SumacNode root = arrays[a].nodes.at[i];
      print_nodes(&printer, root);
      fprintf(source, "  a%d[%d] = v%d;\n", a, i, symbols[root].name);
    }
  }
  fputs("}\n", source);
}
