/* Integer operations whose result can be told without knowing their operands: identities, masks, and what compilers do
 * to the bits of reals in order to change their signs or to classify them. */
#include "trace/machine.h"

#include <math.h>

/* Two equal cells are equal bytes unless they are undefined. */
static bool are_equal(const Tracer *t, Word a, Word b) {
  return trace_same(a, b) && !(trace_contents(t, a) & HAS_UNDEFINED);
}

static bool isolate_sign(Tracer *t, Cell cell, Cell mask, Cell *result) {
  const TermKey *key = cell < 256 ? NULL : &trace_term_of(t, cell)->key;
  if (!key || key->kind != TERM_SIGN || mask >= 256 || mask % (1U << key->a.at[0])) return false;
  *result = trace_select(t, key->detail, trace_known(mask & 1U << key->a.at[0]), trace_known(0)).at[0];
  return true;
}

bool trace_combine_bytes(Tracer *t, IntegerOperation operation, Cell a, Cell b, Cell *result) {
  const Cell neutral = operation == INT_AND ? 255 : 0;
  if (operation == INT_AND && (isolate_sign(t, a, b, result) || isolate_sign(t, b, a, result))) return true;
  if (a < 256 && b < 256)
    *result = operation == INT_AND ? a & b : operation == INT_OR ? a | b : a ^ b;
  else if (a == neutral || b == neutral)
    *result = a == neutral ? b : a;
  else if (operation == INT_XOR) {
    *result = 0;
    return are_equal(t, (Word){{a}}, (Word){{b}});
  } else if (a == 255 - neutral || b == 255 - neutral)
    *result = 255 - neutral;
  else {
    *result = a;
    return a == b;
  }
  return true;
}

/* A word of memory counts as a double, since a guard can still fix the bits of that if it was an integer. */
static bool is_real(const Tracer *t, Word word, int size) {
  const int contents = trace_contents(t, word);
  if (size == 4) return contents & HAS_FLOAT && !(contents & HAS_DOUBLE);
  if (size != 8 || contents & (HAS_FLOAT | HAS_OTHER)) return false;
  return contents & HAS_DOUBLE || trace_whole_term(t, word, 8, TERM_MEMORY);
}

static bool change_sign(Tracer *t, IntegerOperation operation, int size, Word word, Word mask, Word *result) {
  const uint64_t sign = trace_sign_bit(size);
  const bool clears = operation == INT_AND && trace_is(mask, sign - 1);
  if (!(clears || trace_is(mask, sign)) || !is_real(t, word, size)) return false;
  SumacNode node = trace_real(t, word, size);
  if (operation == INT_AND && !clears) {
    *result = trace_select(t, trace_is_negative(t, node), mask, trace_known(0));
    return true;
  }
  if (operation != INT_XOR) node = trace_unary(t, SUMAC_OP_FABS, node);
  *result = trace_from_exact(t, clears ? node : trace_unary(t, SUMAC_OP_NEGATE, node), size);
  return true;
}

static bool has_several_terms(Word word) {
  Cell last = 0;
  for (int i = 0; i < 8; i++) {
    if (word.at[i] < 256) continue;
    if (last && last / 8 != word.at[i] / 8) return true;
    last = word.at[i];
  }
  return false;
}

static bool combine(Tracer *t, IntegerOperation operation, int size, Word a, Word b, Word *result) {
  int count = 0;
  *result = trace_known(0);
  while (count < size && trace_combine_bytes(t, operation, a.at[count], b.at[count], &result->at[count])) count++;
  if (count == size || change_sign(t, operation, size, a, b, result) || change_sign(t, operation, size, b, a, result))
    return true;
  const int contents = trace_contents(t, a) | trace_contents(t, b);
  /* A word of 16 conditions has 65536 cases, and each of its bytes only 256. */
  if (!contents && size > 1 && (has_several_terms(a) || has_several_terms(b))) {
    for (int i = count; i < size; i++)
      result->at[i] = trace_integer(t, operation, 1, (Word){{a.at[i]}}, (Word){{b.at[i]}}).at[0];
    return true;
  }
  if (size < 8 || !(contents & HAS_FLOAT)) return false;
  if (contents & HAS_DOUBLE && trace_find_selection(t, a, b)) return false;
  *result = trace_integer(t, operation, 4, a, b);
  const Word upper = trace_integer(t, operation, 4, trace_word(a.at + 4, 4), trace_word(b.at + 4, 4));
  trace_copy(result->at + 4, upper.at, 4);
  return true;
}

/* The highest bit of a word, if its highest byte is that of a real or comes from memory. */
static bool find_sign(Tracer *t, Word word, int size, Condition *negative) {
  const Cell top = word.at[size - 1];
  if (top < 256) {
    *negative = top >= 128;
    return true;
  }
  Term *term = trace_term_of(t, top);
  if ((term->key.kind == TERM_DOUBLE && top % 8 == 7) || (term->key.kind == TERM_FLOAT && top % 8 == 3))
    *negative = trace_is_negative(t, (SumacNode)term->key.detail);
  else if (term->key.kind == TERM_MEMORY) {
    term->guarded |= UINT64_C(128) << 8 * (top % 8);
    *negative = term->result.at[top % 8] >= 128;
  } else
    return false;
  return true;
}

/* Compilers move the sign of a real to the bit where they need it, and then mask the others. */
static bool shift_sign(Tracer *t, int size, Word word, uint64_t count, Word *result) {
  Condition negative;
  if (trace_can_fix(t, word.at[size - 1]) || !find_sign(t, word, size, &negative)) return false;
  const Cell place = (Cell)(8 * (uint64_t)size - 1 - count);
  *result = trace_undefined(BITS_OF_REAL, (int)place / 8);
  result->at[place / 8] =
      trace_bytes_of(t, trace_term(t, (TermKey){.kind = TERM_SIGN, .detail = negative, .a = {{place % 8}}}), 1).at[0];
  return true;
}

static Word shift_each_byte(Tracer *t, int size, Word word, uint64_t count) {
  Word result = {{0}};
  for (int i = 0, from = (int)count / 8; from < size; i++, from++) {
    const Word low = trace_integer(t, INT_SHIFT_RIGHT, 1, (Word){{word.at[from]}}, trace_known(count % 8));
    const Word next = {{from + 1 < size ? word.at[from + 1] : 0}};
    result.at[i] =
        trace_integer(t, INT_OR, 1, low, trace_integer(t, INT_SHIFT_LEFT, 1, next, trace_known(8 - count % 8))).at[0];
  }
  return result;
}

static bool shift(Tracer *t, IntegerOperation operation, int size, Word word, uint64_t count, Word *result) {
  Condition negative;
  if (operation != INT_SHIFT_LEFT && count == 8 * (uint64_t)size - 1 && find_sign(t, word, size, &negative)) {
    const uint64_t set = operation == INT_SHIFT_RIGHT ? 1 : trace_low_bits(UINT64_MAX, size);
    *result = trace_select(t, negative, trace_known(set), trace_known(0));
    return true;
  }
  if (count >= 8 * (uint64_t)size || (count % 8 && operation != INT_SHIFT_RIGHT)) return false;
  if (count % 8) {
    if (trace_contents(t, word) || !has_several_terms(word)) return shift_sign(t, size, word, count, result);
    *result = shift_each_byte(t, size, word, count);
    return true;
  }
  const int bytes = (int)count / 8;
  *result = trace_known(0);
  if (operation == INT_SHIFT_LEFT)
    trace_copy(result->at + bytes, word.at, size - bytes);
  else
    trace_copy(result->at, word.at + bytes, size - bytes);
  if (operation == INT_SHIFT_SIGNED) *result = trace_cut(trace_extend(t, *result, size - bytes), size);
  return true;
}

/* Each of the next two gives the conditions that a word is less than a known value, and that it is equal to it. */

static bool order_whole(Tracer *t, bool is_signed, int size, Word word, uint64_t value, Condition order[2]) {
  const Term *term = word.at[0] < 256 ? NULL : trace_term_of(t, word.at[0]);
  if (!term || term->key.kind != TERM_WHOLE || trace_can_fix(t, word.at[0])) return false;
  const int64_t bound = trace_signed(value, size);
  const int own_size = (int)(term->key.a.at[0] & FORMAT_SIZE);
  const Word own = trace_extend(t, trace_bytes_of(t, term, own_size), own_size);
  if (!(term->key.a.at[0] & FORMAT_SIGNED) || own_size > size || !trace_same(word, trace_cut(own, size)) ||
      fabs((double)bound) >= 0x1p53)
    return false;
  const SumacNode node = (SumacNode)term->key.detail, constant = trace_constant(t, (double)bound);
  order[0] = trace_compare(t, node, constant, IS_LESS);
  order[1] = trace_compare(t, node, constant, IS_EQUAL);
  if (is_signed) return true;
  const Condition positive = trace_compare(t, node, SUMAC_ZERO, ANY_OUTCOME - IS_LESS);
  order[0] = bound < 0 ? trace_or(t, positive, order[0]) : trace_and(t, positive, order[0]);
  return true;
}

/* The bits of reals of one sign are in the order of their magnitudes, with NaN behind infinity. */
static bool order_real(Tracer *t, bool is_signed, int size, Word word, uint64_t value, Condition order[2]) {
  const Term *term = trace_whole_term(t, word, size, size == 8 ? TERM_DOUBLE : TERM_FLOAT);
  const uint64_t sign = trace_sign_bit(size);
  const double bound = trace_decode_number(value & (sign - 1), FORMAT_REAL + size);
  if (!term || size < 4 || isnan(bound)) return false;
  const SumacNode magnitude = trace_unary(t, SUMAC_OP_FABS, (SumacNode)term->key.detail);
  const SumacNode constant = trace_constant(t, bound);
  const Condition negative = trace_is_negative(t, (SumacNode)term->key.detail);
  const Condition differs = value & sign ? trace_not(t, negative) : negative;
  const Condition smaller = bound == 0 ? NEVER : trace_compare(t, magnitude, constant, IS_LESS);
  order[0] = trace_choose(t, differs, is_signed == !(value & sign), smaller);
  order[1] = trace_choose(t, differs, NEVER, trace_compare(t, magnitude, constant, IS_EQUAL));
  return true;
}

static bool compare(Tracer *t, IntegerOperation operation, int size, Word a, Word b, Word *result) {
  const bool is_reversed = trace_is_known(a), is_signed = operation != INT_BELOW;
  const Word word = is_reversed ? b : a, other = is_reversed ? a : b;
  Condition holds, order[2];
  if (are_equal(t, a, b))
    holds = operation == INT_EQUAL;
  else if (operation != INT_LESS || !trace_is(b, 0) || !find_sign(t, a, size, &holds)) {
    if (!trace_is_known(other) || !(order_whole(t, is_signed, size, word, trace_bits(other), order) ||
                                    order_real(t, is_signed, size, word, trace_bits(other), order)))
      return false;
    holds = operation == INT_EQUAL ? order[1] : is_reversed ? trace_not(t, trace_or(t, order[0], order[1])) : order[0];
  }
  *result = (Word){{trace_cell_of_condition(t, holds)}};
  return true;
}

/* A sum keeps an integer that comes from an input comparable, as in the test for a range. It wraps as the machine's
 * does. */
static bool add_to_whole(Tracer *t, int size, Word word, Word addend, bool subtracts, Word *result) {
  const Term *term = size == 4 && trace_is_known(addend) ? trace_whole_term(t, word, 4, TERM_WHOLE) : NULL;
  if (!term || term->key.a.at[0] != FORMAT_SIGNED + 4 || trace_can_fix(t, word.at[0])) return false;
  const double step = (double)trace_signed(subtracts ? -trace_bits(addend) : trace_bits(addend), 4);
  const SumacNode sum = trace_binary(t, SUMAC_OP_ADD, (SumacNode)term->key.detail, trace_constant(t, step));
  const SumacNode limit = trace_constant(t, step > 0 ? 0x1p31 : -0x1p31),
                  span = trace_constant(t, copysign(0x1p32, step));
  const SumacNode wraps =
      step > 0 ? trace_binary(t, SUMAC_OP_LESS_EQUAL, limit, sum) : trace_binary(t, SUMAC_OP_LESS, sum, limit);
  const SumacNode wrapped = trace_binary(t, SUMAC_OP_SUBTRACT, sum, span);
  *result = trace_from_whole(t, trace_ternary(t, SUMAC_OP_SELECT, wraps, wrapped, sum), FORMAT_SIGNED + 4);
  return true;
}

bool trace_apply_idiom(Tracer *t, IntegerOperation operation, int size, Word a, Word b, Word *result) {
  switch (operation) {
  case INT_ADD:
    *result = trace_is(a, 0) ? b : a;
    return trace_is(a, 0) || trace_is(b, 0) || add_to_whole(t, size, a, b, false, result) ||
           add_to_whole(t, size, b, a, false, result);
  case INT_SUBTRACT:
    *result = trace_is(b, 0) ? a : trace_known(0);
    return trace_is(b, 0) || are_equal(t, a, b) || add_to_whole(t, size, a, b, true, result);
  case INT_AND:
  case INT_OR:
  case INT_XOR: return combine(t, operation, size, a, b, result);
  case INT_SHIFT_LEFT:
  case INT_SHIFT_RIGHT:
  case INT_SHIFT_SIGNED: return trace_is_known(b) && shift(t, operation, size, a, trace_bits(b), result);
  case INT_EQUAL:
  case INT_BELOW:
  case INT_LESS: return compare(t, operation, size, a, b, result);
  default: return false;
  }
}

Word trace_expect_floats(Tracer *t, Word word, Word mask) {
  const Word low = trace_cut(mask, 4);
  if (!trace_is(low, trace_sign_bit(4)) && !trace_is(low, trace_sign_bit(4) - 1)) return word;
  for (int at = 0; at < 8; at += 4) {
    const Word half = trace_word(word.at + at, 4);
    if (trace_contents(t, half) == HAS_MEMORY)
      trace_copy(word.at + at, trace_from_exact(t, trace_real(t, half, 4), 4).at, 4);
  }
  return word;
}

/* The bits of `a` where the mask has ones, and of `b` elsewhere. */
static Word merge_bits(Tracer *t, Word mask, Word a, Word b) {
  const Word ones = trace_known(UINT64_MAX);
  if (trace_same(a, b)) return a;
  if (trace_is_known(a) && trace_is_known(b))
    return trace_integer(t, INT_XOR, 8, b, trace_integer(t, INT_AND, 8, mask, trace_integer(t, INT_XOR, 8, a, b)));
  if (trace_same(a, ones)) return trace_integer(t, INT_OR, 8, mask, b);
  const Word kept = trace_integer(t, INT_AND, 8, mask, a);
  if (trace_is(b, 0)) return kept;
  return trace_integer(t, INT_OR, 8, kept, trace_integer(t, INT_AND, 8, trace_invert(t, 8, mask), b));
}

/* Expands the function by one operand after the other. `order` has the bit of each in an index of the table. */
static Word expand(Tracer *t, int table, const Word words[3], const int order[3], int level, int index) {
  if (level == 3) return trace_known(table >> index & 1 ? UINT64_MAX : 0);
  const Word set = expand(t, table, words, order, level + 1, index | 4 >> order[level]);
  return merge_bits(t, words[order[level]], set, expand(t, table, words, order, level + 1, index));
}

/* A known word or a mask goes first, since the others may be reals that only it can take apart. But two known words go
 * last, where they become one. */
Word trace_combine_three(Tracer *t, int table, Word a, Word b, Word c) {
  const Word words[3] = {a, b, c};
  int order[3], count = 0;
  const bool has_two_known = trace_is_known(a) + trace_is_known(b) + trace_is_known(c) == 2;
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; i < 3; i++)
      if ((has_two_known ? trace_is_known(words[i]) : trace_contents(t, words[i]) != 0) == pass) order[count++] = i;

  /* a ^ (b & c) gives a the sign of b as well. Its expansion would need a ^ b, which is no real. */
  for (int i = 0; i < 3; i++) {
    static const int columns[] = {0xf0, 0xcc, 0xaa};
    const int j = (i + 1) % 3, k = (i + 2) % 3;
    if (table == (columns[i] ^ (columns[j] & columns[k])))
      return trace_integer(t, INT_XOR, 8, words[i], trace_integer(t, INT_AND, 8, words[j], words[k]));
  }
  return expand(t, table, words, order, 0, 0);
}
