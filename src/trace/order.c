/* The order in which paths run: a weak topological order of the instructions, as Bourdoncle defined it.
 *
 * An instruction ranks behind all that lead to it, and the body of a loop has consecutive ranks. A path that returns to
 * the head of a loop ranks behind the body. So if the earliest path always runs, the others wait for it where their
 * ways join, wherever the compiler has put the blocks. Code is only ordered once there is a second path. */
#include "trace/machine.h"

enum { BEING_RANKED = 1, MAX_LOOP_DEPTH = 64, MAX_ENTRIES = 8 };

static bool link_to(Tracer *t, Instruction *from, Instruction *to) {
  for (const Edge *edge = from->edges; edge; edge = edge->next)
    if (edge->to == to) return false;
  Edge *edge = trace_allocate(t, sizeof *edge);
  *edge = (Edge){to, from->edges};
  from->edges = edge;
  to->num_predecessors++;
  return true;
}

void trace_add_edge(Tracer *t, Instruction *from, Instruction *to) {
  if (!link_to(t, from, to) || !from->rank) return;
  trace_spend(t, t->num_instructions / 16);
  for (Instruction *each = t->newest; each; each = each->older) each->rank = each->search.number = 0;
}

static void add_direct_edges(Tracer *t, Instruction *from) {
  const Flow flow = from->flow;
  if ((flow == FLOW_JUMP || flow == FLOW_BRANCH) && from->target) link_to(t, from, trace_fetch(t, from->target));
  /* What follows a call of abort() is some other block, and would seem to close a loop. */
  const bool returns = flow == FLOW_CALL && (!from->target || trace_fetch(t, from->target)->flow != FLOW_STOP);
  if (flow == FLOW_NEXT || flow == FLOW_BRANCH || returns)
    link_to(t, from, trace_fetch(t, from->address + from->length));
}

/* Adds the edges of all that can be reached from an instruction. */
static void explore(Tracer *t, Instruction *root) {
  if (root->is_explored) return;
  root->is_explored = true;
  root->next_to_visit = NULL;
  for (Instruction *list = root, *at; (at = list);) {
    list = at->next_to_visit;
    add_direct_edges(t, at);
    for (const Edge *edge = at->edges; edge; edge = edge->next) {
      if (edge->to->is_explored) continue;
      edge->to->is_explored = true;
      edge->to->next_to_visit = list;
      list = edge->to;
    }
  }
}

/* Tells whether a member of a component lies on a cycle without `cut`. All else that it leads to has a rank. */
static bool is_on_cycle(Tracer *t, Instruction *member, const Instruction *cut) {
  const int64_t visit = t->steps;
  member->next_to_visit = NULL;
  for (Instruction *list = member == cut ? NULL : member, *at; (at = list);) {
    list = at->next_to_visit;
    trace_spend(t, 1);
    for (const Edge *edge = at->edges; edge; edge = edge->next) {
      if (edge->to == member) return true;
      if (edge->to == cut || edge->to->rank || edge->to->last_visit == visit) continue;
      edge->to->last_visit = visit;
      edge->to->next_to_visit = list;
      list = edge->to;
    }
  }
  return false;
}

/* The head of a loop is where its paths wait for each other. Optimizers make loops with several entries, and then the
 * head is the first instruction that every pass goes through, or else one that most do. */
static Instruction *choose_head(Tracer *t, Instruction *root, Instruction *top) {
  Instruction *const end = root->search.below, *entries[MAX_ENTRIES] = {root}, *head = root;
  int num_entries = 1, fewest = MAX_ENTRIES;
  for (Instruction *member = top; member != end; member = member->search.below) member->search.inner_edges = 0;
  for (Instruction *member = top; member != end; member = member->search.below)
    for (const Edge *edge = member->edges; edge; edge = edge->next) edge->to->search.inner_edges += !edge->to->rank;
  for (Instruction *member = top; member != root && num_entries < MAX_ENTRIES; member = member->search.below)
    if (member->search.inner_edges < member->num_predecessors) entries[num_entries++] = member;
  for (Instruction *member = top; num_entries > 1 && member != end; member = member->search.below) {
    if (member->num_predecessors < 2 || t->steps > MAX_STEPS / 2) continue;
    int count = 0;
    for (int i = 0; i < num_entries && count <= fewest; i++) count += is_on_cycle(t, entries[i], member);
    if (count > fewest) continue;
    fewest = count;
    head = member;
  }
  return head;
}

static bool leads_on(const Instruction *instruction) {
  for (const Edge *edge = instruction->edges; edge; edge = edge->next)
    if (edge->to->can_return || edge->to->rank == BEING_RANKED) return true;
  return instruction->flow == FLOW_RETURN || (instruction->flow == FLOW_JUMP && !instruction->target);
}

static void rank_from(Tracer *t, Instruction *root, Instruction *loop, int depth);

/* Ranks a strongly connected component, which lies on the stack from `top` down to `root`. Ranks are given from the
 * last to the first. */
static void rank_component(Tracer *t, Instruction *root, Instruction *top, Instruction *loop, int depth) {
  bool is_loop = top != root;
  Instruction *head = is_loop ? choose_head(t, root, top) : root;
  for (const Edge *edge = head->edges; edge; edge = edge->next) is_loop |= edge->to == head;
  head->loop_end = 0;
  if (is_loop) {
    if (depth == MAX_LOOP_DEPTH) trace_refuse(t, "its loops nest more than %d deep", MAX_LOOP_DEPTH);
    for (Instruction *member = top; member != root->search.below; member = member->search.below)
      member->search.number = 0;
    head->loop_end = --t->lowest_rank;
    head->rank = BEING_RANKED;
    for (const Edge *edge = head->edges; edge; edge = edge->next) rank_from(t, edge->to, head, depth + 1);
  }
  head->loop = is_loop ? head : loop;
  head->can_return = is_loop || leads_on(head);
  head->rank = --t->lowest_rank;
}

/* Tarjan's search for strongly connected components, without recursion along the instructions. */
static void rank_from(Tracer *t, Instruction *root, Instruction *loop, int depth) {
  Instruction *at = NULL, *top = NULL, *next = root->rank ? NULL : root;
  for (int count = 0; next || at;) {
    if (next) {
      trace_spend(t, 1);
      explore(t, next);
      next->search.number = next->search.lowest = ++count;
      next->search.edge = next->edges;
      next->search.parent = at;
      next->search.below = top;
      at = top = next;
      next = NULL;
    } else if (at->search.edge) {
      Instruction *to = at->search.edge->to;
      at->search.edge = at->search.edge->next;
      if (to->rank) continue;
      if (to->search.number)
        at->search.lowest = SUMAC_MIN(at->search.lowest, to->search.number);
      else
        next = to;
    } else {
      Instruction *done = at;
      at = done->search.parent;
      if (at) at->search.lowest = SUMAC_MIN(at->search.lowest, done->search.lowest);
      if (done->search.lowest != done->search.number) continue;
      Instruction *below = done->search.below;
      rank_component(t, done, top, loop, depth);
      top = below;
    }
  }
}

static bool is_within(const Instruction *instruction, const Instruction *loop) {
  return instruction->rank >= loop->rank && instruction->rank < loop->loop_end;
}

static int rank_of(Tracer *t, const Frame *frame) {
  if (!frame->at->rank) {
    rank_from(t, frame->entry, NULL, 0);
    rank_from(t, frame->at, NULL, 0);
  }
  const bool repeats = frame->at->loop_end && frame->from && is_within(frame->from, frame->at);
  return repeats ? frame->at->loop_end : frame->at->rank;
}

int trace_compare_paths(Tracer *t, const Path *a, const Path *b) {
  const int depth = SUMAC_MIN(a->depth, b->depth);
  trace_spend(t, depth / 8);
  for (int i = 0; i <= depth; i++) {
    const int first = rank_of(t, &a->frames[i]), second = rank_of(t, &b->frames[i]);
    if (first != second) return first < second ? -1 : 1;
  }
  return a->depth - b->depth;
}

bool trace_controls_loop(Tracer *t) {
  const Frame *frame = &t->path->frames[t->path->depth];
  rank_of(t, frame);
  const Instruction *loop = frame->at->loop;
  for (const Edge *edge = frame->at->edges; loop && edge; edge = edge->next)
    if (!is_within(edge->to, loop) && edge->to->can_return) return true;
  return false;
}
