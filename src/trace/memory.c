/* The machine's memory. Each path has its own stack and outputs, and all else is only read. */
#include "trace/machine.h"

/* A region is 2^32 bytes with its array in the middle, so that an index a little out of range still finds it. */
static uint64_t region_of(uint64_t address) { return (address >> 32) - (TRACE_REGION(0) >> 32); }
static int64_t offset_of(uint64_t address) { return (int64_t)(address - TRACE_REGION(region_of(address))); }

static void fill_undefined(Cell *cells, int count, Cause cause) {
  for (int i = 0; i < count; i++) cells[i] = trace_undefined(cause, 1).at[0];
}

void trace_grow_stack(Tracer *t, Path *path, int size) {
  size = (size + 7) / 8 * 8;
  if (size > path->stack_room || !path->stack) {
    const int room = size + size / 2 + 256;
    Cell *stack = trace_need(t, malloc((size_t)room * sizeof *stack));
    const int used = path->stack_size;
    if (path->stack) trace_copy(stack + room - used, path->stack + path->stack_room - used, used);
    free(path->stack);
    path->stack = stack;
    path->stack_room = room;
  }
  if (size <= path->stack_size) return;
  trace_spend(t, (size - path->stack_size) / 128);
  fill_undefined(path->stack + path->stack_room - size, size - path->stack_size, UNINITIALIZED);
  path->stack_size = size;
}

void trace_trim_stack(Tracer *t) {
  const Word pointer = trace_registers(t)->integers[t->front_end->stack_pointer];
  const uint64_t size = TRACE_STACK_TOP - trace_bits(pointer);
  if (trace_is_known(pointer) && size < (uint64_t)t->path->stack_size) t->path->stack_size = (int)(size + 7) / 8 * 8;
}

int trace_read(Tracer *t, uint64_t address, int size, uint8_t *bytes) {
  int done = 0;
  while (done < size) {
    const uint64_t offset = (address + done) % TRACE_PAGE, start = address + done - offset;
    Term *page = trace_term(t, (TermKey){.kind = TERM_PAGE, .a = trace_known(start)});
    if (!page->has_result) {
      if (++t->num_pages > MAX_PAGES) trace_refuse(t, "it reads more than %d pages of memory", MAX_PAGES);
      void *copy = trace_allocate(t, TRACE_PAGE);
      page->pointer = trace_read_ranges(1, &(struct iovec){trace_pointer(start), TRACE_PAGE}, copy) ? copy : NULL;
      page->has_result = true;
    }
    if (!page->pointer) break;
    const int count = SUMAC_MIN(size - done, (int)(TRACE_PAGE - offset));
    memcpy(bytes + done, (const uint8_t *)page->pointer + offset, (size_t)count);
    done += count;
  }
  return done;
}

static Word load_from_program(Tracer *t, uint64_t aligned) {
  Term *term = trace_term(t, (TermKey){.kind = TERM_MEMORY, .a = trace_known(aligned)});
  if (!term->has_result) {
    uint64_t bits;
    if (trace_read(t, aligned, 8, (uint8_t *)&bits) < 8)
      trace_escape(t, "it reads through %s", aligned < TRACE_PAGE ? "a null pointer" : "a pointer to unmapped memory");
    const Segment *segment = trace_find_segment(&t->segments, aligned);
    term->result = trace_known(bits);
    term->has_result = true;
    if (segment && segment->is_constant) term->contents = 0;
  }
  return term->contents ? trace_bytes_of(t, term, 8) : term->result;
}

static Word load_aligned(Tracer *t, uint64_t address) {
  const uint64_t region = region_of(address);
  const int64_t offset = offset_of(address);
  const Path *path = t->path;
  if (region == MAX_ARGUMENTS) {
    if (offset >= 0 || -offset > path->stack_size) return trace_undefined(UNINITIALIZED, 8);
    return trace_word(path->stack + path->stack_room + offset, 8);
  }
  if (region >= (uint64_t)t->num_arguments) return load_from_program(t, address);
  const SumacTraceArgument *argument = &t->arguments[region];
  Word word = trace_undefined(PAST_ARGUMENT, 8);
  if (offset < 0) return word;
  if (argument->kind == SUMAC_TRACE_BYTES)
    for (int i = 0; i < 8 && offset + i < argument->count; i++)
      word.at[i] = ((const uint8_t *)argument->bytes)[offset + i];
  if (argument->kind == SUMAC_TRACE_INPUT && offset / 8 < argument->count)
    return trace_import(t, argument->nodes[offset / 8]);
  if (argument->kind == SUMAC_TRACE_OUTPUT && offset / 8 < argument->count)
    return trace_word(path->outputs + t->output_starts[region] + offset, 8);
  return word;
}

void trace_load(Tracer *t, uint64_t address, int size, Cell *cells) {
  trace_spend(t, size / 16);
  for (int done = 0, count; done < size; done += count) {
    const int offset = (int)((address + done) % 8);
    count = SUMAC_MIN(size - done, 8 - offset);
    const Word word = load_aligned(t, address + done - offset);
    trace_copy(cells + done, word.at + offset, count);
  }
}

Word trace_load_word(Tracer *t, uint64_t address, int size) {
  Word word = {{0}};
  trace_load(t, address, size, word.at);
  return word;
}

void trace_store(Tracer *t, uint64_t address, int size, const Cell *cells) {
  const uint64_t region = region_of(address);
  const int64_t offset = offset_of(address);
  Path *path = t->path;
  if (region == MAX_ARGUMENTS) {
    if (offset + size > 0) trace_escape(t, "it writes to its caller's stack");
    if (-offset > MAX_STACK) trace_escape(t, "it needs more than %d bytes of stack", MAX_STACK);
    trace_grow_stack(t, path, (int)-offset);
    trace_copy(path->stack + path->stack_room + offset, cells, size);
    return;
  }
  if (region >= (uint64_t)t->num_arguments) trace_escape(t, "it has a side effect: it writes to global or heap memory");
  const SumacTraceArgument *argument = &t->arguments[region];
  if (argument->kind != SUMAC_TRACE_OUTPUT) trace_escape(t, "it has a side effect: it writes to an input");
  const int64_t length = 8 * (int64_t)argument->count;
  if (offset < 0 || offset + size > length + 8 * (int64_t)argument->slack)
    trace_escape(t, "it writes outside its output");
  if (offset < length)
    trace_copy(path->outputs + t->output_starts[region] + offset, cells, (int)SUMAC_MIN(size, length - offset));
}

void trace_store_if(Tracer *t, Condition condition, uint64_t address, int size, Word word) {
  if (condition != ALWAYS) word = trace_select(t, condition, word, trace_load_word(t, address, size));
  trace_store(t, address, size, word.at);
}

uint64_t trace_thread_pointer(Tracer *t) { return t->thread_pointer = (uintptr_t)__builtin_thread_pointer(); }

static void prepare_outputs(Tracer *t) {
  for (int i = 0; i < t->num_arguments; i++) {
    if (t->arguments[i].kind != SUMAC_TRACE_OUTPUT) continue;
    trace_spend(t, t->arguments[i].count);
    t->output_starts[i] = t->num_output_cells;
    t->num_output_cells += 8 * t->arguments[i].count;
  }
  t->path->outputs = trace_need(t, malloc(((size_t)t->num_output_cells + 1) * sizeof(Cell)));
  for (int i = 0; i < t->num_arguments; i++)
    for (int j = 0; t->arguments[i].kind == SUMAC_TRACE_OUTPUT && j < t->arguments[i].count; j++)
      trace_copy(t->path->outputs + t->output_starts[i] + 8 * j, trace_import(t, t->arguments[i].nodes[j]).at, 8);
}

void trace_pass_arguments(Tracer *t) {
  const FrontEnd *abi = t->front_end;
  Registers *registers = trace_registers(t);
  uint64_t pointer = TRACE_STACK_TOP - 8 * MAX_ARGUMENTS;
  prepare_outputs(t);
  fill_undefined((Cell *)registers, sizeof *registers / sizeof(Cell), UNINITIALIZED);
  for (int r = 0; r < 32; r++) {
    if (abi->saved_integers >> r & 1) registers->integers[r] = trace_undefined(OF_CALLER, 8);
    if (abi->saved_doubles >> r & 1) registers->vectors[r].words[0] = trace_undefined(OF_CALLER, 8);
  }
  trace_grow_stack(t, t->path, 8 * MAX_ARGUMENTS);
  for (int i = 0, num_integers = 0, num_reals = 0, num_pushed = 0; i < t->num_arguments; i++) {
    const SumacTraceArgument *argument = &t->arguments[i];
    const bool is_real = argument->kind == SUMAC_TRACE_REAL;
    const uint64_t integer = argument->kind == SUMAC_TRACE_INTEGER ? (uint64_t)argument->integer : TRACE_REGION(i);
    const Word word = is_real ? trace_import(t, argument->nodes[0]) : trace_known(integer);
    if (is_real && num_reals < 8)
      registers->vectors[num_reals++].words[0] = word;
    else if (!is_real && num_integers < abi->num_arguments)
      registers->integers[abi->arguments[num_integers++]] = word;
    else
      trace_store(t, pointer + 8 * (uint64_t)num_pushed++, 8, word.at);
  }
  const Word caller = trace_known(TRACE_CALLER);
  if (abi->link_register >= 0)
    registers->integers[abi->link_register] = caller;
  else
    trace_store(t, pointer -= 8, 8, caller.at);
  registers->integers[abi->stack_pointer] = trace_known(pointer);
}
