/* Which nodes a kernel is given, and which it computes. */
#include "graph/graph.h"

static SumacNode *list_marked(SumacGraph graph, const bool *marks, int *count) {
  SumacNode *list = sumac_graph_allocate(graph, graph->count, sizeof *list);
  for (SumacNode n = 0; list && n < graph->count; n++)
    if (marks[n]) list[(*count)++] = n;
  return list;
}

SumacNode *SumacGraphListInputs(SumacGraph graph, SumacNodes roots, SumacNodes given, bool hoists, int *count) {
  SUMAC_SCOPED bool *is_input = sumac_graph_mark(graph, given);
  *count = 0;
  if (!is_input) return NULL;
  for (SumacNode n = 0; n < graph->count; n++) {
    const SumacNodeData *node = &graph->nodes[n];
    is_input[n] |= node->operation == SUMAC_OP_VARIABLE || node->operation == SUMAC_OP_PARAMETER ||
                   (hoists && node->is_uniform && node->operation != SUMAC_OP_CONSTANT);
  }
  SUMAC_SCOPED bool *needed = sumac_graph_mark_needed(graph, roots, is_input);
  if (!needed) return NULL;
  for (SumacNode n = 0; n < graph->count; n++) is_input[n] &= needed[n];
  return list_marked(graph, is_input, count);
}

/* In multiplications. Loading a double from memory takes a GPU or a core as long as some tens of them. */
enum { COST_OF_STORING = 24, COST_OF_DIVISION = 12, COST_OF_FUNCTION = 60, UNLIMITED = 1 << 30 };

static int cost_of(SumacOperation operation) {
  switch (operation) {
  case SUMAC_OP_NEGATE:
  case SUMAC_OP_FABS: return 0;
  case SUMAC_OP_DIVIDE:
  case SUMAC_OP_SQRT: return COST_OF_DIVISION;
  default: return sumac_is_slow_function(operation) ? COST_OF_FUNCTION : 1;
  }
}

/* The choice is a minimum cut. Each node has two vertices, which are on the source's side if the second part needs the
 * node and if it computes the node. Cutting between the two pays for storing it, and cutting the second from the sink
 * pays for computing it. Unlimited edges say that a computed node needs its operands. */
enum { SOURCE, SINK };
static int needs(SumacNode node) { return 2 + 2 * node; }
static int computes(SumacNode node) { return 3 + 2 * node; }

typedef struct {
  int to, next, capacity; /* Edge e ^ 1 is the reverse of edge e. Edges count from 2, and 0 ends a list. */
} Edge;

typedef struct {
  int num_vertices, num_edges;
  Edge *edges;
  int *first, *current, *level, *queue; /* Of each vertex. A level of 0 is out of reach. */
} Network;

static void connect(Network *network, int from, int to, int capacity) {
  network->edges[network->num_edges] = (Edge){to, network->first[from], capacity};
  network->first[from] = network->num_edges++;
  network->edges[network->num_edges] = (Edge){from, network->first[to], 0};
  network->first[to] = network->num_edges++;
}

static bool find_levels(Network *network) {
  int count = 1;
  memset(network->level, 0, (size_t)network->num_vertices * sizeof *network->level);
  network->level[network->queue[0] = SOURCE] = 1;
  for (int i = 0; i < count; i++) {
    const int from = network->queue[i];
    for (int e = network->current[from] = network->first[from]; e; e = network->edges[e].next) {
      const Edge *edge = &network->edges[e];
      if (edge->capacity == 0 || network->level[edge->to]) continue;
      network->level[edge->to] = network->level[from] + 1;
      network->queue[count++] = edge->to;
    }
  }
  return network->level[SINK] > 0;
}

/* Fills one path that rises by a level at each step, as in Dinic's method. Returns its flow, or 0 if there is none. */
static int fill_path(Network *network) {
  Edge *edges = network->edges;
  int *path = network->queue, length = 0, flow = UNLIMITED;
  for (int at = SOURCE; at != SINK; at = length > 0 ? edges[path[length - 1]].to : SOURCE) {
    int *e = &network->current[at];
    while (*e && (edges[*e].capacity == 0 || network->level[edges[*e].to] != network->level[at] + 1))
      *e = edges[*e].next;
    if (*e) {
      path[length++] = *e;
    } else {
      network->level[at] = 0;
      if (length-- == 0) return 0;
    }
  }
  for (int i = 0; i < length; i++) flow = SUMAC_MIN(flow, edges[path[i]].capacity);
  for (int i = 0; i < length; i++) {
    edges[path[i]].capacity -= flow;
    edges[path[i] ^ 1].capacity += flow;
  }
  return flow;
}

/* Returns the cost of the nodes that are active, and so computed in any case. */
static int64_t build_network(SumacGraph graph, const bool *needed, bool *is_active, const bool *is_free,
                             Network *network) {
  int64_t cost = 0;
  for (SumacNode n = 0; n < graph->count; n++) {
    const SumacNodeData *node = &graph->nodes[n];
    const int num_operands = sumac_count_operands(node->operation);
    if (!needed[n] || node->is_uniform || is_free[n]) continue;
    for (int i = 0; i < num_operands; i++) is_active[n] |= is_active[node->operands[i]];
    for (int i = 0; i < num_operands; i++)
      connect(network, is_active[n] ? SOURCE : computes(n), needs(node->operands[i]), UNLIMITED);
    if (is_active[n]) {
      cost += cost_of(node->operation);
    } else {
      connect(network, needs(n), computes(n), COST_OF_STORING);
      connect(network, computes(n), SINK, num_operands > 0 ? cost_of(node->operation) : UNLIMITED);
    }
  }
  return cost;
}

SumacNode *SumacGraphChooseStored(SumacGraph graph, SumacNodes roots, SumacNodes active, SumacNodes free_of_cost,
                                  int *count, int64_t *cost) {
  const int num_vertices = needs(graph->count);
  SUMAC_SCOPED bool *needed = sumac_graph_mark_needed(graph, roots, NULL);
  SUMAC_SCOPED bool *is_active = sumac_graph_mark(graph, active);
  SUMAC_SCOPED bool *is_free = sumac_graph_mark(graph, free_of_cost);
  SUMAC_SCOPED Edge *edges = sumac_graph_allocate(graph, 2 * (1 + 5 * graph->count + roots.count), sizeof *edges);
  SUMAC_SCOPED int *lists = sumac_graph_allocate(graph, 4 * num_vertices, sizeof *lists);
  *count = 0;
  *cost = 0;
  if (!needed || !is_active || !is_free || !edges || !lists) return NULL;
  Network network = {
      num_vertices, 2, edges, lists, lists + num_vertices, lists + 2 * num_vertices, lists + 3 * num_vertices};
  *cost = build_network(graph, needed, is_active, is_free, &network);
  for (int i = 0; i < roots.count; i++) connect(&network, SOURCE, needs(roots.at[i]), UNLIMITED);
  while (find_levels(&network))
    for (int flow = fill_path(&network); flow > 0; flow = fill_path(&network)) *cost += flow;
  for (SumacNode n = 0; n < graph->count; n++)
    needed[n] = network.first[computes(n)] && network.level[needs(n)] && !network.level[computes(n)];
  return list_marked(graph, needed, count);
}
