/* Keeps the parameters and guards of a trace, and rereads them with one system call. */
#include "trace/watch.h"

SumacTrace SumacTraceCreate(SumacGraph graph) {
  SumacTrace trace = calloc(1, sizeof *trace);
  if (trace) trace->graph = graph;
  return trace;
}

static void free_lists(SumacTrace trace) {
  free(trace->watched.parameters);
  free(trace->watched.words);
  free(trace->watched.nodes);
  free(trace->ranges);
  free(trace->bytes);
  free(trace->offsets);
}

void SumacTraceDestroy(SumacTrace *trace) {
  if (!*trace) return;
  free_lists(*trace);
  free(*trace);
  *trace = NULL;
}

static int compare_numbers(uint64_t a, uint64_t b) { return (a > b) - (a < b); }

static int compare_parameters(const void *first, const void *second) {
  const Parameter *a = first, *b = second;
  return a->address != b->address ? compare_numbers(a->address, b->address) : compare_numbers(a->format, b->format);
}

static int compare_words(const void *first, const void *second) {
  const WordGuard *a = first, *b = second;
  return a->address != b->address ? compare_numbers(a->address, b->address) : memcmp(a, b, sizeof *a);
}

static uint64_t bits_of(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static int compare_nodes(const void *first, const void *second) {
  const NodeGuard *a = first, *b = second;
  return a->node != b->node ? a->node - b->node : compare_numbers(bits_of(a->value), bits_of(b->value));
}

SumacNode trace_find_watched(SumacTrace trace, uint64_t address, Format format) {
  const Watched *watched = &trace->watched;
  const Parameter key = {.address = address, .format = format}, *found = NULL;
  if (watched->parameters)
    found = bsearch(&key, watched->parameters, watched->num_parameters, sizeof key, compare_parameters);
  return found ? found->node : SUMAC_NO_NODE;
}

/* Returns the sorted union of two lists, and changes `count` from the length of the first to its own. */
static void *unite(const void *old, int *count, const void *added, int num_added, size_t size,
                   int (*compare)(const void *, const void *)) {
  const size_t total = (size_t)*count + num_added;
  char *all = malloc((total + 1) * size);
  if (!all) return NULL;
  if (*count) memcpy(all, old, *count * size);
  if (num_added) memcpy(all + *count * size, added, num_added * size);
  qsort(all, total, size, compare);
  size_t kept = 0;
  for (size_t i = 0; i < total; i++)
    if (kept == 0 || compare(all + (kept - 1) * size, all + i * size) != 0)
      memmove(all + kept++ * size, all + i * size, size);
  *count = (int)kept;
  return all;
}

/* Extends the ranges to some bytes that start no earlier than any before them, and returns their offset in the copy.
 * A range costs more than the bytes of a page, so it spans the gaps within one. */
static size_t cover(SumacTrace trace, uint64_t address, uint64_t size, uint64_t *end, size_t *total) {
  for (uint64_t at = SUMAC_MAX(address, *end); at < address + size; at = *end) {
    if (trace->num_ranges == 0 || at / TRACE_PAGE != (*end - 1) / TRACE_PAGE) {
      trace->ranges[trace->num_ranges++] = (struct iovec){trace_pointer(at), 0};
      *end = at;
    }
    const uint64_t count = SUMAC_MIN(address + size, (at / TRACE_PAGE + 1) * TRACE_PAGE) - *end;
    trace->ranges[trace->num_ranges - 1].iov_len += count;
    *total += count;
    *end += count;
  }
  return *total - (*end - address);
}

static bool plan_reading(SumacTrace trace) {
  const Watched *watched = &trace->watched;
  const size_t count = (size_t)watched->num_parameters + watched->num_words;
  trace->ranges = calloc(2 * count + 1, sizeof *trace->ranges);
  trace->offsets = calloc(count + 1, sizeof *trace->offsets);
  if (!trace->ranges || !trace->offsets) return false;
  size_t total = 0;
  uint64_t end = 0;
  for (int p = 0, w = 0; p < watched->num_parameters || w < watched->num_words;) {
    const Parameter *parameter = p < watched->num_parameters ? &watched->parameters[p] : NULL;
    if (parameter && (w == watched->num_words || parameter->address < watched->words[w].address))
      trace->offsets[p++] = cover(trace, parameter->address, parameter->format & FORMAT_SIZE, &end, &total);
    else {
      trace->offsets[watched->num_parameters + w] = cover(trace, watched->words[w].address, 8, &end, &total);
      w++;
    }
  }
  trace->bytes = calloc(total + 8, 1);
  return trace->bytes;
}

bool trace_watch(SumacTrace trace, const Watched *added) {
  struct SumacTraceData next = {
      .graph = trace->graph, .watched = trace->watched, .has_two_threads = trace->has_two_threads};
  Watched *all = &next.watched;
  all->parameters = unite(all->parameters, &all->num_parameters, added->parameters, added->num_parameters,
                          sizeof(Parameter), compare_parameters);
  all->words = unite(all->words, &all->num_words, added->words, added->num_words, sizeof(WordGuard), compare_words);
  all->nodes = unite(all->nodes, &all->num_nodes, added->nodes, added->num_nodes, sizeof(NodeGuard), compare_nodes);
  if (!all->thread_pointer) all->thread_pointer = added->thread_pointer;
  next.has_two_threads |= added->thread_pointer && added->thread_pointer != all->thread_pointer;
  const bool is_whole = all->parameters && all->words && all->nodes && plan_reading(&next);
  free_lists(is_whole ? trace : &next);
  if (is_whole) *trace = next;
  return is_whole;
}

static uint64_t word_at(SumacTrace trace, int entry) {
  uint64_t bits;
  memcpy(&bits, trace->bytes + trace->offsets[entry], sizeof bits);
  return bits;
}

bool SumacTraceRefresh(SumacTrace trace) {
  const Watched *watched = &trace->watched;
  if (trace->has_two_threads || !trace_read_ranges(trace->num_ranges, trace->ranges, trace->bytes)) return false;
  if (watched->thread_pointer && watched->thread_pointer != (uintptr_t)__builtin_thread_pointer()) return false;
  for (int i = 0; i < watched->num_words; i++) {
    const WordGuard *guard = &watched->words[i];
    const uint64_t bits = word_at(trace, watched->num_parameters + i) & guard->mask;
    if (bits != guard->values[0] && bits != guard->values[1]) return false;
  }
  for (int i = 0; i < watched->num_parameters; i++) {
    const Parameter *parameter = &watched->parameters[i];
    SumacGraphSetValue(trace->graph, parameter->node, trace_decode_number(word_at(trace, i), parameter->format));
  }
  SumacGraphEvaluate(trace->graph, true);
  for (int i = 0; i < watched->num_nodes; i++) {
    const NodeGuard *guard = &watched->nodes[i];
    if (bits_of(SumacGraphGetNode(trace->graph, guard->node).value) != bits_of(guard->value)) return false;
  }
  return true;
}
