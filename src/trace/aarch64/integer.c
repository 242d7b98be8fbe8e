/* The instructions of AArch64 that compute with integers, in integer registers or in the lanes of vectors. */
#include "trace/aarch64/aarch64.h"

/* A variant is an operation and some of these. */
enum { OPERATION = 31, SIGNED = 32, INVERTS = 64, ADDS = 128, SUBTRACTS = 256, LARGEST = 512 };

static Word apply(Tracer *t, const Arm *a, IntegerOperation operation, Word first, Word second) {
  return trace_integer(t, operation, arm_size(a), first, second);
}

static Word combine(Tracer *t, const Arm *a, Word first, Word second) {
  const IntegerOperation operation = a->variant & OPERATION;
  if (operation != INT_LESS && operation != INT_BELOW) return apply(t, a, operation, first, second);
  const Condition is_less = trace_holds(t, operation, arm_size(a), first, second);
  return a->variant & LARGEST ? trace_select(t, is_less, second, first) : trace_select(t, is_less, first, second);
}

/* What it adds to or subtracts from is a fourth operand, or else the destination. */
ARM_LANEWISE(operate) {
  const Word first = arm_get_narrow(t, a, 1, lane, a->variant & SIGNED);
  const bool is_narrow = a->operands[2].place != IMMEDIATE && !a->operands[2].extended_size;
  Word second = trace_known(0);
  if (a->count > 2) second = is_narrow ? arm_get_narrow(t, a, 2, lane, a->variant & SIGNED) : arm_get(t, a, 2, lane);
  const Word result = combine(t, a, first, second);
  if (!(a->variant & (ADDS | SUBTRACTS))) return result;
  return apply(t, a, a->variant & ADDS ? INT_ADD : INT_SUBTRACT, arm_get(t, a, a->count == 4 ? 3 : 0, lane), result);
}

ARM_LANEWISE(negate_product) { return apply(t, a, INT_SUBTRACT, trace_known(0), operate_lane(t, a, lane)); }
ARM_LANEWISE(negate) { return apply(t, a, INT_SUBTRACT, trace_known(0), arm_get(t, a, 1, lane)); }
ARM_LANEWISE(take_magnitude) { return trace_magnitude(t, arm_size(a), arm_get(t, a, 1, lane)); }

ARM_LANEWISE(shift) {
  const Word count = trace_integer(t, INT_AND, 1, arm_get(t, a, 2, lane), trace_known(8 * arm_size(a) - 1));
  return apply(t, a, a->variant, arm_get(t, a, 1, lane), count);
}

/* A negative count shifts to the right. */
ARM_LANEWISE(shift_either_way) {
  const Word word = arm_get(t, a, 1, lane), count = trace_cut(arm_get(t, a, 2, lane), 1), zero = trace_known(0);
  const Word right = apply(t, a, a->variant, word, trace_integer(t, INT_SUBTRACT, 1, zero, count));
  const Word left = apply(t, a, INT_SHIFT_LEFT, word, count);
  return trace_select(t, trace_holds(t, INT_LESS, 1, count, zero), right, left);
}

ARM_LANEWISE(narrow) {
  return trace_integer(t, INT_SHIFT_RIGHT, 2 * arm_size(a), arm_get(t, a, 1, lane), trace_known(a->operands[2].value));
}

/* Bits are combined a word at a time, since the bytes that an instruction names may be those of reals. */
static void operate_on_bits(Tracer *t, const Arm *a) {
  Arm words = *a;
  Vector result = {{0}};
  const bool has_immediate = a->operands[0].place == IN_VECTOR && a->operands[1].place == IMMEDIATE;
  const int total = arm_size(a) * a->operands[0].num_lanes, size = SUMAC_MIN(total, 8);
  for (int i = 0; i < a->count; i++)
    if (words.operands[i].place == IN_VECTOR) words.operands[i].element = 8;
  for (int lane = 0; lane < total / size; lane++) {
    Word second = arm_get(t, &words, a->count - 1, lane);
    for (int i = arm_size(a); has_immediate && i < 8; i++) second.at[i] = second.at[i - arm_size(a)];
    if (a->variant & INVERTS) second = trace_invert(t, size, second);
    const Word first = a->count == 3 || has_immediate ? arm_get(t, &words, a->count - 2, lane) : trace_known(0);
    const bool cancels =
        a->variant == INT_XOR && a->operands[0].place == IN_VECTOR && a->operands[1].number == a->operands[2].number;
    if (!cancels) result.words[lane] = trace_integer(t, a->variant & OPERATION, size, first, second);
  }
  arm_put_vector(t, &a->operands[0], &result);
}

ARM_LANEWISE(move) { return a->variant ? trace_invert(t, 8, arm_get(t, a, 1, lane)) : arm_get(t, a, 1, lane); }
ARM_LANEWISE(move_signed) {
  return trace_extend(t, arm_get(t, a, 1, lane), a->variant ? a->variant : a->operands[1].element);
}
ARM_LANEWISE(move_unsigned) { return trace_cut(arm_get(t, a, 1, lane), a->variant); }

ARM_LANEWISE(move_part) {
  Word word = arm_get(t, a, 0, lane);
  trace_copy(word.at + a->operands[1].amount / 8, trace_known(a->operands[1].value).at, 2);
  return word;
}

/* A field is taken from a place in the source, or with PLACES from its start, and put to that place. */
enum { PLACES = 1, KEEPS = 2 };
ARM_LANEWISE(move_field) {
  const uint64_t place = a->operands[2].value, width = a->operands[3].value, spare = 8 * (uint64_t)arm_size(a) - width;
  const Word mask = trace_known(width < 64 ? (UINT64_C(1) << width) - 1 : UINT64_MAX);
  const Word to = trace_known(a->variant & PLACES ? place : 0);
  Word field = apply(t, a, INT_SHIFT_RIGHT, arm_get(t, a, 1, lane), trace_known(a->variant & PLACES ? 0 : place));
  if (a->variant & SIGNED)
    field = apply(t, a, INT_SHIFT_SIGNED, apply(t, a, INT_SHIFT_LEFT, field, trace_known(spare)), trace_known(spare));
  else
    field = apply(t, a, INT_AND, field, mask);
  field = apply(t, a, INT_SHIFT_LEFT, field, to);
  if (!(a->variant & KEEPS)) return field;
  const Word others = trace_invert(t, 8, apply(t, a, INT_SHIFT_LEFT, mask, to));
  return apply(t, a, INT_OR, field, apply(t, a, INT_AND, arm_get(t, a, 0, lane), others));
}

ARM_LANEWISE(extract) {
  const uint64_t place = a->operands[3].value;
  const Word high = apply(t, a, INT_SHIFT_LEFT, arm_get(t, a, 1, lane), trace_known(8 * (uint64_t)arm_size(a) - place));
  return apply(t, a, INT_OR, high, apply(t, a, INT_SHIFT_RIGHT, arm_get(t, a, 2, lane), trace_known(place)));
}

/* The variant has the outcomes for which the result holds. Without any, it holds if the two have a bit in common. */
ARM_LANEWISE(compare) {
  Word first = arm_get(t, a, 1, lane), second = arm_get(t, a, 2, lane);
  if (!a->variant) {
    first = apply(t, a, INT_AND, first, second);
    second = trace_known(0);
  }
  const int outcomes = a->variant ? a->variant & 7 : IS_LESS | IS_GREATER;
  return trace_mask(t, trace_compare_integers(t, a->variant & SIGNED, arm_size(a), first, second, outcomes));
}

ARM_LANEWISE(operate_on_pairs) {
  const int count = a->operands[1].num_lanes, source = 1 + 2 * lane / count;
  return combine(t, a, arm_get(t, a, source, 2 * lane % count), arm_get(t, a, source, 2 * lane % count + 1));
}

ARM_LANEWISE(reduce) {
  Word result = arm_get_narrow(t, a, 1, lane, a->variant & SIGNED);
  for (int i = 1; i < a->operands[1].num_lanes; i++)
    result = combine(t, a, result, arm_get_narrow(t, a, 1, i, a->variant & SIGNED));
  return result;
}

const Meaning arm_integer_meanings[] = {{"mov movz movi dup ins umov adr adrp", move},
                                        {"movn mvni", move, INVERTS},
                                        {"movk", move_part},
                                        {"smov", move_signed},
                                        {"sxtb", move_signed, 1},
                                        {"sxth", move_signed, 2},
                                        {"sxtw", move_signed, 4},
                                        {"uxtb", move_unsigned, 1},
                                        {"uxth", move_unsigned, 2},
                                        {"add uaddl uaddl2 uaddw uaddw2", operate, INT_ADD},
                                        {"saddl saddl2 saddw saddw2", operate, INT_ADD | SIGNED},
                                        {"sub usubl usubl2 usubw usubw2", operate, INT_SUBTRACT},
                                        {"ssubl ssubl2 ssubw ssubw2", operate, INT_SUBTRACT | SIGNED},
                                        {"mul umull umull2", operate, INT_MULTIPLY},
                                        {"smull smull2", operate, INT_MULTIPLY | SIGNED},
                                        {"madd mla umaddl umlal umlal2", operate, INT_MULTIPLY | ADDS},
                                        {"smaddl smlal smlal2", operate, INT_MULTIPLY | ADDS | SIGNED},
                                        {"msub mls umsubl umlsl umlsl2", operate, INT_MULTIPLY | SUBTRACTS},
                                        {"smsubl smlsl smlsl2", operate, INT_MULTIPLY | SUBTRACTS | SIGNED},
                                        {"mneg umnegl", negate_product, INT_MULTIPLY},
                                        {"smnegl", negate_product, INT_MULTIPLY | SIGNED},
                                        {"smulh", operate, INT_HIGH_SIGNED},
                                        {"umulh", operate, INT_HIGH_UNSIGNED},
                                        {"sdiv", operate, INT_DIVIDE_SIGNED},
                                        {"udiv", operate, INT_DIVIDE_UNSIGNED},
                                        {"neg", negate},
                                        {"abs", take_magnitude},
                                        {"and", operate_on_bits, INT_AND},
                                        {"orr", operate_on_bits, INT_OR},
                                        {"eor", operate_on_bits, INT_XOR},
                                        {"bic", operate_on_bits, INT_AND | INVERTS},
                                        {"orn mvn not", operate_on_bits, INT_OR | INVERTS},
                                        {"eon", operate_on_bits, INT_XOR | INVERTS},
                                        {"lsl", shift, INT_SHIFT_LEFT},
                                        {"lsr", shift, INT_SHIFT_RIGHT},
                                        {"asr", shift, INT_SHIFT_SIGNED},
                                        {"ror", shift, INT_ROTATE_RIGHT},
                                        {"shl ushll ushll2 uxtl uxtl2 shll shll2", operate, INT_SHIFT_LEFT},
                                        {"sshll sshll2 sxtl sxtl2", operate, INT_SHIFT_LEFT | SIGNED},
                                        {"ushr", operate, INT_SHIFT_RIGHT},
                                        {"sshr", operate, INT_SHIFT_SIGNED},
                                        {"usra", operate, INT_SHIFT_RIGHT | ADDS},
                                        {"ssra", operate, INT_SHIFT_SIGNED | ADDS},
                                        {"ushl", shift_either_way, INT_SHIFT_RIGHT},
                                        {"sshl", shift_either_way, INT_SHIFT_SIGNED},
                                        {"xtn xtn2 shrn shrn2", narrow},
                                        {"ubfx", move_field},
                                        {"sbfx", move_field, SIGNED},
                                        {"ubfiz", move_field, PLACES},
                                        {"sbfiz", move_field, PLACES | SIGNED},
                                        {"bfxil", move_field, KEEPS},
                                        {"bfi", move_field, PLACES | KEEPS},
                                        {"extr", extract},
                                        {"clz", operate, INT_LEADING_ZEROS},
                                        {"cnt", operate, INT_COUNT_ONES},
                                        {"rbit", operate, INT_REVERSE_BITS},
                                        {"smin", operate, INT_LESS},
                                        {"umin", operate, INT_BELOW},
                                        {"smax", operate, INT_LESS | LARGEST},
                                        {"umax", operate, INT_BELOW | LARGEST},
                                        {"addp", operate_on_pairs, INT_ADD},
                                        {"sminp", operate_on_pairs, INT_LESS},
                                        {"uminp", operate_on_pairs, INT_BELOW},
                                        {"smaxp", operate_on_pairs, INT_LESS | LARGEST},
                                        {"umaxp", operate_on_pairs, INT_BELOW | LARGEST},
                                        {"addv uaddlv", reduce, INT_ADD},
                                        {"saddlv", reduce, INT_ADD | SIGNED},
                                        {"sminv", reduce, INT_LESS},
                                        {"uminv", reduce, INT_BELOW},
                                        {"smaxv", reduce, INT_LESS | LARGEST},
                                        {"umaxv", reduce, INT_BELOW | LARGEST},
                                        {"cmeq", compare, IS_EQUAL},
                                        {"cmgt", compare, IS_GREATER | SIGNED},
                                        {"cmge", compare, IS_GREATER | IS_EQUAL | SIGNED},
                                        {"cmlt", compare, IS_LESS | SIGNED},
                                        {"cmle", compare, IS_LESS | IS_EQUAL | SIGNED},
                                        {"cmhi", compare, IS_GREATER},
                                        {"cmhs", compare, IS_GREATER | IS_EQUAL},
                                        {"cmtst", compare},
                                        {0}};
