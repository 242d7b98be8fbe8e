/* Runs the paths of a call. A path forks at a condition that it does not decide, and two paths merge as soon as they
 * are at the same place. Any order of running gives the right results, and order.c finds one in which paths meet. */
#include "trace/machine.h"

#include <stdarg.h>

enum { ESCAPED = 1, EXCLUDED, FORKED, CELLS_IN_A_STEP = 128 };

static Frame *frame_of(Path *path) { return &path->frames[path->depth]; }

void trace_free_path(Path *path) {
  free(path->stack);
  free(path->outputs);
  free(path);
}

static void spend_on_state(Tracer *t, const Path *path) {
  trace_spend(t,
              ((int64_t)(sizeof(Registers) / sizeof(Cell)) + path->stack_size + t->num_output_cells) / CELLS_IN_A_STEP);
}

static Cell *stack_of(const Path *path, int size) { return path->stack + path->stack_room - size; }

/* Returns a copy of the present path, which is first among those that wait. */
static Path *copy_path(Tracer *t) {
  if (++t->num_paths > MAX_PATHS) trace_refuse(t, "it has more than %d paths that do not merge", MAX_PATHS);
  const Path *path = t->path;
  spend_on_state(t, path);
  Path *copy = trace_need(t, malloc(sizeof *copy));
  *copy = *path;
  copy->stack = copy->outputs = NULL;
  copy->stack_size = copy->stack_room = 0;
  copy->next = t->waiting;
  t->waiting = copy;
  copy->outputs = trace_need(t, malloc(((size_t)t->num_output_cells + 1) * sizeof(Cell)));
  trace_copy(copy->outputs, path->outputs, t->num_output_cells);
  trace_grow_stack(t, copy, path->stack_size);
  trace_copy(stack_of(copy, path->stack_size), stack_of(path, path->stack_size), path->stack_size);
  return copy;
}

static void merge_cells(Tracer *t, Condition condition, Cell *cells, const Cell *others, int count) {
  for (int i = 0; i < count; i += 8) {
    if (memcmp(cells + i, others + i, sizeof(Word)) == 0) continue;
    trace_spend(t, 1);
    trace_copy(cells + i, trace_select(t, condition, trace_word(cells + i, 8), trace_word(others + i, 8)).at, 8);
  }
}

/* Merges the first path of a list into another path. */
static void absorb(Tracer *t, Path *path, Path **list) {
  Path *other = *list;
  const Condition either = trace_or(t, path->condition, other->condition);
  const Condition condition = trace_restrict(t, path->condition, either);
  const int size = SUMAC_MAX(path->stack_size, other->stack_size);
  trace_grow_stack(t, path, size);
  trace_grow_stack(t, other, size);
  spend_on_state(t, path);
  merge_cells(t, condition, (Cell *)&path->registers, (Cell *)&other->registers, sizeof(Registers) / sizeof(Cell));
  merge_cells(t, condition, stack_of(path, size), stack_of(other, size), size);
  merge_cells(t, condition, path->outputs, other->outputs, t->num_output_cells);
  path->condition = either;
  path->num_loop_tests = SUMAC_MAX(path->num_loop_tests, other->num_loop_tests);
  *list = other->next;
  trace_free_path(other);
  t->num_paths--;
}

/* Of two paths at the same place. */
static bool can_merge(const Tracer *t, const Path *a, const Path *b) {
  const int sp = t->front_end->stack_pointer;
  return !a->is_restarting && !b->is_restarting && trace_same(a->registers.integers[sp], b->registers.integers[sp]);
}

/* Moves the first waiting path to its place in the order, or merges it with one that waits there. */
static void sort_first(Tracer *t) {
  Path *path = t->waiting, *before = path;
  for (int order, count = 0; before->next && (order = trace_compare_paths(t, before->next, path)) <= 0;
       before = before->next) {
    trace_spend(t, ++count % 4 == 0);
    if (order < 0 || !can_merge(t, path, before->next)) continue;
    absorb(t, before->next, &t->waiting);
    return;
  }
  if (before == path) return;
  t->waiting = path->next;
  path->next = before->next;
  before->next = path;
}

static void take_first(Tracer *t) {
  t->path = t->waiting;
  t->waiting = t->path->next;
  t->path->next = NULL;
}

/* Makes the earliest path the present one, merged with all that are at its place. */
static void schedule(Tracer *t) {
  if (!t->path) take_first(t);
  while (t->waiting && !t->path->is_restarting) {
    const int order = trace_compare_paths(t, t->path, t->waiting);
    if (order < 0) return;
    if (order > 0 || t->waiting->is_restarting) {
      Path *later = t->path;
      take_first(t);
      later->next = t->waiting;
      t->waiting = later;
      sort_first(t);
    } else if (can_merge(t, t->path, t->waiting))
      absorb(t, t->path, &t->waiting);
    else
      return;
  }
}

static void move_to(Tracer *t, Path *path, uint64_t address) {
  Frame *frame = frame_of(path);
  Instruction *from = frame->at;
  if (!from->following || from->following->address != address) from->following = trace_fetch(t, address);
  frame->from = from;
  frame->at = from->following;
  path->is_restarting = false;
}

/* Returns a new path for where the condition holds, and leaves the present one the rest. */
static Path *split(Tracer *t, Condition condition) {
  Path *copy = copy_path(t);
  copy->condition = trace_and(t, t->path->condition, condition);
  t->path->condition = trace_choose(t, condition, NEVER, t->path->condition);
  return copy;
}

void trace_escape(Tracer *t, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (!*t->reason) vsnprintf(t->reason, sizeof t->reason, format, arguments);
  va_end(arguments);
  longjmp(t->on_interruption, ESCAPED);
}

void trace_fork(Tracer *t, Condition condition) {
  t->fork = condition;
  longjmp(t->on_interruption, FORKED);
}

void trace_jump(Tracer *t, uint64_t target) {
  Instruction *jump = frame_of(t->path)->at;
  if (jump->target != target) trace_add_edge(t, jump, trace_fetch(t, target));
  t->next_address = target;
}

/* The parameters' present values decide how often a loop runs. On a path that those values exclude, it may never end.
 * So such a path is dropped, for as long as they do. */
static Condition guard_loop(Tracer *t, SumacNode condition) {
  const SumacNode is_possible = trace_node_of_condition(t, trace_uniform_part(t, t->path->condition));
  const bool is_excluded = SumacGraphGetNode(t->graph, is_possible).value == 0;
  trace_guard_node(t, is_excluded ? is_possible : condition);
  if (is_excluded) longjmp(t->on_interruption, EXCLUDED);
  return SumacGraphGetNode(t->graph, condition).value != 0;
}

void trace_branch(Tracer *t, Condition condition) {
  const uint64_t target = frame_of(t->path)->at->target;
  condition = trace_decide(t, condition);
  if (condition > ALWAYS && trace_controls_loop(t)) {
    const SumacNode node = trace_node_of_condition(t, trace_restrict(t, condition, t->path->condition));
    if (SumacGraphGetNode(t->graph, node).is_uniform)
      condition = guard_loop(t, node);
    else if (++t->path->num_loop_tests > MAX_LOOP_TESTS)
      trace_refuse(t, "it has a loop whose end depends on its inputs, and is not reached in %d passes", MAX_LOOP_TESTS);
  }
  if (condition == ALWAYS) t->next_address = target;
  if (condition <= ALWAYS) return;
  move_to(t, split(t, condition), target);
  sort_first(t);
}

void trace_call(Tracer *t, uint64_t target) {
  if (t->path->depth + 1 == MAX_CALL_DEPTH) trace_refuse(t, "its calls nest more than %d deep", MAX_CALL_DEPTH);
  Instruction *entry = trace_fetch(t, target);
  t->path->frames[++t->path->depth] = (Frame){.entry = entry, .at = entry};
  t->path->is_restarting = false;
  t->has_moved = true;
}

/* A function that overruns a local array may spoil what it has saved for its caller. */
static void check_saved_registers(Tracer *t) {
  const Registers *registers = trace_registers(t);
  const Word given = trace_undefined(OF_CALLER, 8);
  for (int r = 0; r < 32; r++)
    if ((t->front_end->saved_integers >> r & 1 && !trace_same(registers->integers[r], given)) ||
        (t->front_end->saved_doubles >> r & 1 && !trace_same(registers->vectors[r].words[0], given)))
      trace_escape(t, "it overwrites a register that it must keep for its caller");
}

static void finish(Tracer *t) {
  check_saved_registers(t);
  if (t->returns_error) {
    const Word code = trace_registers(t)->integers[t->front_end->result];
    const Condition succeeds = trace_decide(t, trace_holds(t, INT_EQUAL, 4, code, trace_known(0)));
    if (succeeds == NEVER) trace_escape(t, "it returns an error");
    if (succeeds != ALWAYS && !*t->reason) snprintf(t->reason, sizeof t->reason, "it returns an error");
    t->escape = trace_or(t, t->escape, trace_choose(t, succeeds, NEVER, t->path->condition));
    t->path->condition = trace_and(t, t->path->condition, succeeds);
  }
  if (t->finished) absorb(t, t->path, &t->finished);
  t->finished = t->path;
  t->path = NULL;
  t->has_moved = true;
}

void trace_return(Tracer *t, uint64_t target) {
  const Instruction *call = t->path->depth > 0 ? t->path->frames[t->path->depth - 1].at : NULL;
  if (target != (call ? call->address + call->length : TRACE_CALLER))
    trace_escape(t, "it returns to another place than it was called from");
  trace_trim_stack(t);
  t->next_address = target;
  if (call)
    t->path->depth--;
  else
    finish(t);
}

static void step(Tracer *t) {
  const Instruction *instruction = frame_of(t->path)->at;
  trace_spend(t, 1);
  t->next_address = instruction->address + instruction->length;
  t->has_moved = false;
  instruction->execute(t, instruction);
  if (!t->has_moved) move_to(t, t->path, t->next_address);
}

static void start(Tracer *t, uint64_t function) {
  trace_begin_terms(t);
  t->path = trace_need(t, calloc(1, sizeof *t->path));
  t->num_paths = 1;
  t->path->condition = ALWAYS;
  trace_pass_arguments(t);
  t->path->frames[0].entry = t->path->frames[0].at = trace_fetch(t, function);
}

void trace_run(Tracer *t, uint64_t function) {
  start(t, function);
  switch (setjmp(t->on_interruption)) {
  case ESCAPED: t->escape = trace_or(t, t->escape, t->path->condition); /* Falls through. */
  case EXCLUDED:
    trace_free_path(t->path);
    t->path = NULL;
    t->num_paths--;
    break;
  case FORKED:
    t->path->is_restarting = true;
    split(t, t->fork);
    break;
  default: break;
  }
  while (t->path || t->waiting) {
    schedule(t);
    step(t);
  }
  if (t->finished) return;
  t->status = SUMAC_ERROR_UNSUPPORTED;
  longjmp(t->on_refusal, 1);
}
