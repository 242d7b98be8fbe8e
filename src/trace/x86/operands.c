/* Reads and writes the operands of x86-64. */
#include "trace/x86/x86.h"

Word x86_effective_address(Tracer *t, const Operand *operand, int size) {
  const Word *integers = trace_registers(t)->integers;
  Word sum = trace_known(operand->value);
  if (operand->index != NO_REGISTER) {
    const Word scaled = trace_integer(t, INT_MULTIPLY, size, integers[operand->index], trace_known(operand->scale));
    sum = trace_integer(t, INT_ADD, size, sum, scaled);
  }
  return operand->base == NO_REGISTER ? sum : trace_integer(t, INT_ADD, size, sum, integers[operand->base]);
}

uint64_t x86_address(Tracer *t, const Operand *operand) {
  const Word *integers = trace_registers(t)->integers;
  uint64_t address = operand->value + (operand->is_thread_local ? trace_thread_pointer(t) : 0);
  if (operand->base != NO_REGISTER) address += trace_fix(t, integers[operand->base]);
  if (operand->index != NO_REGISTER) address += operand->scale * trace_fix(t, integers[operand->index]);
  return address;
}

Word x86_get(Tracer *t, const X86 *x, int i) {
  const Operand *operand = &x->operands[i];
  const Registers *registers = trace_registers(t);
  switch (operand->place) {
  case IN_INTEGER: return trace_word(registers->integers[operand->number].at + operand->offset, operand->size);
  case IN_MEMORY: return trace_load_word(t, x86_address(t, operand), SUMAC_MIN(operand->size, 8));
  case IN_VECTOR: return registers->vectors[operand->number].words[0];
  default: return trace_known(operand->value);
  }
}

void x86_set_register(Tracer *t, int number, int size, Word word) {
  trace_copy(trace_registers(t)->integers[number].at, trace_cut(word, size).at, size == 4 ? 8 : size);
}

void x86_put(Tracer *t, const X86 *x, int i, Word word) {
  const Operand *operand = &x->operands[i];
  if (operand->place == IN_MEMORY)
    trace_store(t, x86_address(t, operand), operand->size, word.at);
  else if (operand->offset)
    trace_registers(t)->integers[operand->number].at[1] = word.at[0];
  else
    x86_set_register(t, operand->number, operand->size, word);
}

Vector x86_get_vector(Tracer *t, const X86 *x, int i) {
  if (i < 0) i = SUMAC_MAX(x->count + i, 0);
  const Operand *operand = &x->operands[i];
  Vector vector = {{0}};
  if (operand->place == IN_VECTOR)
    trace_copy(vector.at, trace_registers(t)->vectors[operand->number].at, operand->size);
  else if (operand->place == IN_MEMORY) {
    trace_load(t, x86_address(t, operand), operand->size, vector.at);
    for (int at = operand->size; x->broadcasts && at < x->width; at++) vector.at[at] = vector.at[at - operand->size];
  } else
    vector.words[0] = x86_get(t, x, i);
  return vector;
}

Condition x86_is_enabled(Tracer *t, const X86 *x, int lane) {
  return x->mask ? trace_condition(t, trace_registers(t)->masks[x->mask].at[lane]) : ALWAYS;
}

Condition x86_is_negative(Tracer *t, const Vector *vector, int element, int lane) {
  return trace_holds(t, INT_LESS, element, trace_lane(vector, element, lane), trace_known(0));
}

void x86_put_unmasked(Tracer *t, const X86 *x, const Vector *vector) {
  const Operand *operand = &x->operands[0];
  if (operand->place == IN_MEMORY)
    trace_store(t, x86_address(t, operand), operand->size, vector->at);
  else if (operand->place == IN_VECTOR) {
    Vector *to = &trace_registers(t)->vectors[operand->number];
    if (!x->is_legacy) *to = (Vector){{0}};
    trace_copy(to->at, vector->at, operand->size);
  } else
    x86_put(t, x, 0, vector->words[0]);
}

void x86_put_lanes(Tracer *t, const X86 *x, int count, const Vector *vector) {
  const Operand *operand = &x->operands[0];
  const int element = x->element;
  Vector result = *vector;
  for (int lane = 0; x->mask && lane < count; lane++) {
    const Condition is_enabled = x86_is_enabled(t, x, lane);
    const Word word = trace_lane(vector, element, lane);
    if (operand->place == IN_VECTOR) {
      const Word old = trace_lane(&trace_registers(t)->vectors[operand->number], element, lane);
      trace_set_lane(&result, element, lane, trace_select(t, is_enabled, word, x->zeroes ? trace_known(0) : old));
    } else if (is_enabled != NEVER) {
      const uint64_t address = x86_address(t, operand) + element * lane;
      trace_store_if(t, is_enabled, address, element, word);
    }
  }
  if (!x->mask || operand->place == IN_VECTOR) x86_put_unmasked(t, x, &result);
}

void x86_put_vector(Tracer *t, const X86 *x, const Vector *vector) {
  x86_put_lanes(t, x, x->is_scalar ? 1 : x->operands[0].size / x->element, vector);
}

void x86_put_conditions(Tracer *t, const X86 *x, Vector *rest, const Condition *conditions) {
  const bool to_mask = x->operands[0].place == IN_MASK;
  Vector bits = {{0}};
  for (int lane = 0; lane < x86_count_lanes(x); lane++)
    if (to_mask)
      bits.at[lane] = trace_cell_of_condition(t, trace_and(t, x86_is_enabled(t, x, lane), conditions[lane]));
    else
      trace_set_lane(rest, x->element, lane, trace_mask(t, conditions[lane]));
  if (to_mask)
    trace_registers(t)->masks[x->operands[0].number] = bits;
  else
    x86_put_unmasked(t, x, rest);
}

Word x86_pack_bits(Tracer *t, int count, const Cell *bits) {
  Word word = {{0}};
  for (int i = 0; i < count; i++) {
    const Word bit = trace_select(t, trace_condition(t, bits[i]), trace_known(1 << i % 8), trace_known(0));
    word.at[i / 8] = trace_integer(t, INT_OR, 1, (Word){{word.at[i / 8]}}, bit).at[0];
  }
  return word;
}
