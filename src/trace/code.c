/* Finds what is at an address: an instruction, a stub that leads to another library, or a function that is known. */
#include "trace/machine.h"

#include <stdarg.h>

enum { STEPS_TO_DECODE = 16, STEPS_TO_LOOK_UP = 200 };

typedef struct {
  Instruction common;
  char reason[sizeof((Tracer *)NULL)->reason];
} Stop;

typedef struct {
  Instruction common;
  WordGuard guard;
  bool is_guarded;
} Stub;

static void execute_stop(Tracer *t, const Instruction *instruction) {
  trace_escape(t, "%s", ((const Stop *)instruction)->reason);
}

Instruction *trace_stop(Tracer *t, const char *format, ...) {
  Stop *stop = trace_allocate(t, sizeof *stop);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(stop->reason, sizeof stop->reason, format, arguments);
  va_end(arguments);
  stop->common = (Instruction){.flow = FLOW_STOP, .execute = execute_stop};
  return &stop->common;
}

static void execute_stub(Tracer *t, const Instruction *instruction) {
  Stub *stub = (Stub *)instruction;
  if (!stub->is_guarded) trace_guard_word(t, stub->guard);
  stub->is_guarded = true;
  trace_jump(t, instruction->target);
}

static Instruction *follow_slot(Tracer *t, uint64_t slot, Binding binding) {
  Instruction *known = trace_find_library_function(t, binding.target, binding.name);
  if (known) return known;
  if (binding.is_resolver) binding.target = trace_resolve_indirect(t, binding.target);
  if (!binding.target) return trace_stop(t, "it calls %s, whose definition cannot be told", binding.name);
  /* Should the loader later bind the slot to another definition, the guard fails. */
  Stub *stub = trace_allocate(t, sizeof *stub);
  stub->common = (Instruction){.flow = FLOW_JUMP, .target = binding.target, .execute = execute_stub};
  stub->guard = (WordGuard){slot, UINT64_MAX, {binding.content, binding.target}};
  return &stub->common;
}

/* A library may be unloaded, and another loaded in its place. The first bytes of each have its sizes and build ID. */
static void guard_library(Tracer *t, Segment *segment) {
  uint64_t words[128];
  if (segment->is_guarded || segment->is_system || !*segment->file) return;
  segment->is_guarded = true;
  if (!trace_read_ranges(1, &(struct iovec){trace_pointer(segment->base), sizeof words}, words)) return;
  for (int i = 0; i < TRACE_COUNT(words); i++)
    trace_guard_word(t, (WordGuard){segment->base + i * sizeof *words, UINT64_MAX, {words[i], words[i]}});
}

/* Code that no file has mapped may change at any time, and a bad pointer may lead to any data. */
static Instruction *decode(Tracer *t, uint64_t address) {
  const Segment *segment = trace_find_segment(&t->segments, address);
  if (!segment || !segment->is_code) return trace_stop(t, "it calls an address that is not in the program's code");
  if (segment->is_system) trace_spend(t, STEPS_TO_LOOK_UP);
  Instruction *instruction = trace_find_library_function(t, address, NULL);
  if (instruction) return instruction;
  guard_library(t, t->segments.at + (segment - t->segments.at));
  uint8_t bytes[24];
  const int size = trace_read(t, address, sizeof bytes, bytes);
  const uint64_t slot = t->front_end->find_slot(t, address, bytes, size);
  Binding binding;
  if (slot) trace_spend(t, STEPS_TO_LOOK_UP);
  if (slot && trace_bind(&t->segments, slot, &binding)) return follow_slot(t, slot, binding);
  instruction = t->front_end->decode(t, address, bytes, size);
  return instruction ? instruction : trace_stop(t, "it has bytes that the decoder does not know as an instruction");
}

Instruction *trace_fetch(Tracer *t, uint64_t address) {
  Term *term = trace_term(t, (TermKey){.kind = TERM_INSTRUCTION, .a = trace_known(address)});
  if (term->has_result) return term->pointer;
  t->num_instructions++;
  trace_spend(t, STEPS_TO_DECODE);
  Instruction *instruction = decode(t, address);
  instruction->address = address;
  instruction->older = t->newest;
  term->has_result = true;
  return term->pointer = t->newest = instruction;
}
