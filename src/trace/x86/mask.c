/* The instructions of AVX-512 on its mask registers, which have a cell for each bit. */
#include "trace/x86/x86.h"

static Vector *mask_of(const Tracer *t, const X86 *x, int i) {
  return &trace_registers(t)->masks[x->operands[i].number];
}
static Condition bit_of(Tracer *t, const X86 *x, int i, int bit) {
  return trace_condition(t, mask_of(t, x, i)->at[bit]);
}

static void move(Tracer *t, const X86 *x) {
  const int count = 8 * x->element;
  Vector bits = {{0}};
  if (x->operands[1].place == IN_MASK)
    trace_copy(bits.at, mask_of(t, x, 1)->at, count);
  else {
    const Word word = x86_get(t, x, 1);
    for (int i = 0; i < count; i++) {
      const Word bit = trace_integer(t, INT_AND, 1, (Word){{word.at[i / 8]}}, trace_known(1 << i % 8));
      bits.at[i] = trace_cell_of_condition(t, trace_condition(t, bit.at[0]));
    }
  }
  if (x->operands[0].place == IN_MASK)
    *mask_of(t, x, 0) = bits;
  else
    x86_put(t, x, 0, x86_pack_bits(t, count, bits.at));
}

/* Bit 2 a + b of the variant is the result for the bits a and b. With one source, that is both. */
static void combine(Tracer *t, const X86 *x) {
  const Condition table = (Condition)x->variant;
  Vector bits = {{0}};
  for (int i = 0; i < 8 * x->element; i++) {
    const Condition a = bit_of(t, x, 1, i), b = x->count == 2 || x86_has_equal_sources(x) ? a : bit_of(t, x, 2, i);
    const Condition if_set = trace_choose(t, b, table >> 3, table >> 2 & 1);
    bits.at[i] = trace_cell_of_condition(t, trace_choose(t, a, if_set, trace_choose(t, b, table >> 1 & 1, table & 1)));
  }
  *mask_of(t, x, 0) = bits;
}

/* The variant is the direction in which the source's bits lie. */
static void shift(Tracer *t, const X86 *x) {
  Vector bits = {{0}};
  for (int i = 0; i < 8 * x->element; i++) {
    const int from = i + x->variant * x->immediate;
    if (from >= 0 && from < 8 * x->element) bits.at[i] = mask_of(t, x, 1)->at[from];
  }
  *mask_of(t, x, 0) = bits;
}

static void join(Tracer *t, const X86 *x) {
  const int count = 8 * x->element;
  Vector bits = {{0}};
  trace_copy(bits.at, mask_of(t, x, 2)->at, count);
  trace_copy(bits.at + count, mask_of(t, x, 1)->at, count);
  *mask_of(t, x, 0) = bits;
}

static void test(Tracer *t, const X86 *x) {
  Condition zero = ALWAYS, carry = ALWAYS;
  for (int i = 0; i < 8 * x->element; i++) {
    const Condition a = bit_of(t, x, 0, i), b = bit_of(t, x, 1, i);
    zero = trace_choose(t, x->variant == INT_OR ? trace_or(t, a, b) : trace_and(t, a, b), NEVER, zero);
    carry = trace_and(t, carry, trace_or(t, a, x->variant == INT_OR ? b : trace_not(t, b)));
  }
  trace_registers(t)->flags = (Word){{[FLAG_ZERO] = trace_cell_of_condition(t, zero)}};
  trace_registers(t)->flags.at[FLAG_CARRY] = trace_cell_of_condition(t, carry);
}

static void move_to_vector(Tracer *t, const X86 *x) {
  Vector result = {{0}};
  for (int lane = 0; lane < x86_count_lanes(x); lane++)
    trace_set_lane(&result, x->element, lane, trace_mask(t, bit_of(t, x, 1, lane)));
  x86_put_unmasked(t, x, &result);
}

const Meaning x86_mask_meanings[] = {{"kmov#", move},
                                     {"kand#", combine, 8},
                                     {"kandn#", combine, 2},
                                     {"kor#", combine, 14},
                                     {"kxor#", combine, 6},
                                     {"kxnor#", combine, 9},
                                     {"knot#", combine, 1},
                                     {"kshiftl#", shift, -1},
                                     {"kshiftr#", shift, 1},
                                     {"kunpckbw", join, 0, 1},
                                     {"kunpckwd", join, 0, 2},
                                     {"kunpckdq", join, 0, 4},
                                     {"kortest#", test, INT_OR},
                                     {"ktest#", test, INT_AND},
                                     {"pmovm2#", move_to_vector},
                                     {0}};
