/* The life of a tracer, and what it keeps until it ends. */
#include "trace/machine.h"

#include <stdarg.h>
#include <sys/auxv.h>

struct Block {
  Block *older;
  size_t used, size;
  max_align_t bytes[];
};

Tracer *trace_create(SumacGraph callers_graph) {
  Tracer *t = calloc(1, sizeof *t);
  if (!t) return NULL;
#if defined(SUMAC_TRACE_X86)
  t->front_end = &trace_x86;
#elif defined(SUMAC_TRACE_AARCH64)
  t->front_end = &trace_aarch64;
#endif
  t->callers_graph = callers_graph;
  t->graph = SumacGraphCreate();
  if (t->graph && trace_list_segments(&t->segments)) return t;
  trace_destroy(t);
  return NULL;
}

static void free_paths(Path *path) {
  for (Path *next; path; path = next) {
    next = path->next;
    trace_free_path(path);
  }
}

void trace_destroy(Tracer *t) {
  if (t->decoder) t->front_end->release(t);
  free_paths(t->path);
  free_paths(t->waiting);
  free_paths(t->finished);
  for (Block *older; t->blocks; t->blocks = older) {
    older = t->blocks->older;
    free(t->blocks);
  }
  SumacGraphDestroy(&t->graph);
  free(t->segments.at);
  trace_end_terms(t);
  free(t->node_guards);
  free(t->word_guards);
  free(t);
}

void trace_refuse(Tracer *t, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(t->reason, sizeof t->reason, format, arguments);
  va_end(arguments);
  if (!t->status) t->status = SUMAC_ERROR_UNSUPPORTED;
  longjmp(t->on_refusal, 1);
}

void *trace_need(Tracer *t, void *pointer) {
  if (pointer) return pointer;
  t->status = SUMAC_ERROR_MEMORY;
  trace_refuse(t, "there is no memory left");
}

void *trace_allocate(Tracer *t, size_t size) {
  const size_t count = size / sizeof(max_align_t) + 1;
  if (!t->blocks || t->blocks->used + count > t->blocks->size) {
    const size_t room = SUMAC_MAX(count, 2048);
    Block *block = trace_need(t, malloc(sizeof *block + room * sizeof(max_align_t)));
    *block = (Block){.older = t->blocks, .size = room};
    t->blocks = block;
  }
  t->blocks->used += count;
  return memset(t->blocks->bytes + t->blocks->used - count, 0, size);
}

void trace_spend(Tracer *t, int64_t steps) {
  t->steps += steps;
  if (t->steps > MAX_STEPS) trace_refuse(t, "it takes more than %d steps", MAX_STEPS);
}

/* The room of a list doubles whenever its length is a power of two. */
static void *make_room(Tracer *t, void *items, int count, size_t size) {
  return count & (count - 1) ? items : trace_need(t, realloc(items, SUMAC_MAX(2 * count, 1) * size));
}

void trace_guard_node(Tracer *t, SumacNode node) {
  t->node_guards = make_room(t, t->node_guards, t->num_node_guards, sizeof *t->node_guards);
  t->node_guards[t->num_node_guards++] = (NodeGuard){node, SumacGraphGetNode(t->graph, node).value};
}

void trace_guard_word(Tracer *t, WordGuard guard) {
  t->word_guards = make_room(t, t->word_guards, t->num_word_guards, sizeof *t->word_guards);
  t->word_guards[t->num_word_guards++] = guard;
}

static uint64_t run_resolver(Tracer *t, uint64_t resolver) {
  if (setjmp(t->on_refusal)) return 0;
  trace_run(t, resolver);
  t->path = t->finished;
  t->finished = NULL;
  if (setjmp(t->on_interruption)) return 0;
  return t->escape == NEVER ? trace_fix(t, trace_registers(t)->integers[t->front_end->result]) : 0;
}

/* Its guards are dropped, since the loader also asks a resolver only once. */
uint64_t trace_resolve_indirect(Tracer *t, uint64_t resolver) {
  if (t->nesting > 0) return 0;
  const SumacTraceArgument capabilities = {.kind = SUMAC_TRACE_INTEGER, .integer = (int64_t)getauxval(AT_HWCAP)};
  Tracer *inner = trace_need(t, trace_create(t->callers_graph));
  inner->nesting = t->nesting + 1;
  inner->num_arguments = 1;
  inner->arguments = &capabilities;
  inner->steps = t->steps;
  const uint64_t target = run_resolver(inner, resolver);
  t->steps = inner->steps;
  trace_destroy(inner);
  return target;
}
