/* Reads and writes the operands of AArch64. */
#include "trace/aarch64/aarch64.h"

Word arm_get(Tracer *t, const Arm *a, int i, int lane) {
  const Operand *operand = &a->operands[i];
  const Registers *registers = trace_registers(t);
  if (operand->place == IN_VECTOR)
    return trace_lane(&registers->vectors[operand->number], operand->element,
                      operand->lane == ALL_LANES ? lane : operand->lane);
  Word word = trace_known(operand->value);
  if (operand->place == IN_INTEGER && operand->number != ZERO_REGISTER)
    word = trace_cut(registers->integers[operand->number], operand->element);
  const int from = abs(operand->extended_size);
  if (from) word = operand->extended_size < 0 ? trace_extend(t, word, from) : trace_cut(word, from);
  return operand->amount
             ? trace_integer(t, operand->shift, from ? 8 : operand->element, word, trace_known(operand->amount))
             : word;
}

Word arm_get_narrow(Tracer *t, const Arm *a, int i, int lane, bool is_signed) {
  const int size = a->operands[i].element;
  if (size == arm_size(a)) return arm_get(t, a, i, lane);
  const Word word = arm_get(t, a, i, lane + (a->is_upper ? 8 / size : 0));
  return is_signed ? trace_extend(t, word, size) : word;
}

Vector arm_get_vector(Tracer *t, const Operand *operand) {
  const Registers *registers = trace_registers(t);
  Vector vector = {{0}};
  if (operand->place == IN_VECTOR)
    trace_copy(vector.at, registers->vectors[operand->number].at, 16);
  else if (operand->number != ZERO_REGISTER)
    vector.words[0] = registers->integers[operand->number];
  return vector;
}

void arm_put_vector(Tracer *t, const Operand *operand, const Vector *vector) {
  Registers *registers = trace_registers(t);
  if (operand->place != IN_VECTOR) {
    if (operand->number != ZERO_REGISTER)
      registers->integers[operand->number] = trace_word(vector->at, operand->element);
    return;
  }
  Vector *to = &registers->vectors[operand->number];
  if (operand->lane == ALL_LANES) to->words[0] = to->words[1] = trace_known(0);
  trace_copy(to->at + SUMAC_MAX(operand->lane, 0) * operand->element, vector->at,
             operand->element * operand->num_lanes);
}

void arm_put(Tracer *t, const Operand *operand, Word word) { arm_put_vector(t, operand, &(Vector){.words = {word}}); }

void arm_put_each(Tracer *t, const Arm *a, Word (*compute)(Tracer *t, const Arm *a, int lane)) {
  const Operand *to = &a->operands[0];
  const int first = a->is_upper && to->element < a->operands[1].element ? to->num_lanes / 2 : 0;
  Vector result = arm_get_vector(t, to);
  for (int lane = first; lane < to->num_lanes; lane++)
    trace_set_lane(&result, to->element, lane, compute(t, a, lane - first));
  arm_put_vector(t, to, &result);
}

/* The machine's FLAG_CARRY is a borrow, and so the opposite of Arm's C. */
Condition arm_condition(Tracer *t, uint64_t code) {
  static const Flag tested[] = {FLAG_ZERO, FLAG_CARRY, FLAG_SIGN, FLAG_OVERFLOW, FLAG_CARRY, FLAG_LESS, FLAG_LESS};
  const uint64_t pair = code / 2;
  if (pair >= 7) return ALWAYS;
  Condition holds = trace_flag(t, tested[pair]);
  if (pair == 4 || pair == 6) holds = trace_or(t, holds, trace_flag(t, FLAG_ZERO));
  return (pair == 1 || pair >= 4) != code % 2 ? trace_not(t, holds) : holds;
}

void arm_put_flags_if(Tracer *t, const Arm *a, Word flags) {
  const Cell bits = (Cell)a->operands[2].value, negative = bits >> 3 & 1, overflow = bits & 1;
  const Word given = {{[FLAG_ZERO] = bits >> 2 & 1,
                       [FLAG_CARRY] = !(bits & 2),
                       [FLAG_SIGN] = negative,
                       [FLAG_OVERFLOW] = overflow,
                       [FLAG_LESS] = negative != overflow}};
  trace_registers(t)->flags = trace_select(t, trace_decide(t, arm_condition(t, a->operands[3].value)), flags, given);
}
