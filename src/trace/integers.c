/* Integer operations and their flags. An operation on a selection is a selection between its results. */
#include "trace/machine.h"

__extension__ typedef __int128 Wide;
__extension__ typedef unsigned __int128 UnsignedWide;

/* An operation, and which of its flags is wanted, or NUM_FLAGS for its result. */
typedef struct {
  IntegerOperation operation;
  int size;
  Flag flag;
} Request;

static uint64_t reverse_bits(uint64_t a, int bits) {
  uint64_t reversed = 0;
  for (int i = 0; i < bits; i++) reversed = reversed << 1 | (a >> i & 1);
  return reversed;
}

static uint64_t compute(IntegerOperation operation, int size, uint64_t a, uint64_t b) {
  const unsigned bits = 8 * size;
  const int64_t signed_a = trace_signed(a, size), signed_b = trace_signed(b, size);
  switch (operation) {
  case INT_ADD: return a + b;
  case INT_SUBTRACT: return a - b;
  case INT_MULTIPLY: return a * b;
  case INT_HIGH_SIGNED: return (uint64_t)((Wide)signed_a * signed_b >> bits);
  case INT_HIGH_UNSIGNED: return (uint64_t)((UnsignedWide)a * b >> bits);
  case INT_DIVIDE_SIGNED: return signed_b ? (uint64_t)((Wide)signed_a / signed_b) : 0;
  case INT_DIVIDE_UNSIGNED: return b ? a / b : 0;
  case INT_AND: return a & b;
  case INT_OR: return a | b;
  case INT_XOR: return a ^ b;
  case INT_SHIFT_LEFT: return b < bits ? a << b : 0;
  case INT_SHIFT_RIGHT: return b < bits ? a >> b : 0;
  case INT_SHIFT_SIGNED: return (uint64_t)(signed_a >> SUMAC_MIN(b, 63));
  case INT_ROTATE_RIGHT: return b % bits ? a >> b % bits | a << (bits - b % bits) : a;
  case INT_EQUAL: return a == b;
  case INT_BELOW: return a < b;
  case INT_LESS: return signed_a < signed_b;
  case INT_COUNT_ONES: return __builtin_popcountll(a);
  case INT_LEADING_ZEROS: return a ? __builtin_clzll(a) - (64 - bits) : bits;
  case INT_TRAILING_ZEROS: return a ? (unsigned)__builtin_ctzll(a) : bits;
  case INT_REVERSE_BITS: return reverse_bits(a, (int)bits);
  }
  return 0;
}

/* The flags are those of x86-64. Where it leaves one undefined, or only defines it for a shift by one, so does this. */
static Word compute_flags(IntegerOperation operation, int size, uint64_t a, uint64_t b) {
  const uint64_t result = trace_low_bits(compute(operation, size, a, b), size), sign = trace_sign_bit(size);
  const Cell undefined = trace_undefined(UNINITIALIZED, 1).at[0];
  Cell carry = 0, overflow = 0;
  if (operation == INT_ADD) {
    carry = result < a;
    overflow = ((a ^ result) & (b ^ result) & sign) != 0;
  } else if (operation == INT_SUBTRACT) {
    carry = a < b;
    overflow = ((a ^ b) & (a ^ result) & sign) != 0;
  } else if (operation == INT_MULTIPLY) {
    carry = overflow = (Wide)trace_signed(a, size) * trace_signed(b, size) != trace_signed(result, size);
  } else if (operation >= INT_SHIFT_LEFT && operation <= INT_SHIFT_SIGNED) {
    const uint64_t last = compute(operation, size, a, b - 1) & (operation == INT_SHIFT_LEFT ? sign : 1);
    carry = b < 8 * (uint64_t)size ? last != 0 : undefined;
    overflow = undefined;
  }
  const Cell negative = (result & sign) != 0;
  return (Word){{[FLAG_ZERO] = result == 0,
                 [FLAG_CARRY] = carry,
                 [FLAG_SIGN] = negative,
                 [FLAG_OVERFLOW] = overflow,
                 [FLAG_PARITY] = !__builtin_parity(result & 255),
                 [FLAG_LESS] = overflow == undefined ? undefined : negative != overflow}};
}

static Word compute_request(Request request, uint64_t a, uint64_t b) {
  if (request.flag < NUM_FLAGS) return (Word){{compute_flags(request.operation, request.size, a, b).at[request.flag]}};
  return trace_known(trace_low_bits(compute(request.operation, request.size, a, b), request.size));
}

/* The undefined byte that comes of computing with a cell that cannot be fixed. */
static Cell spoil(const Tracer *t, Cell cell) {
  const TermKey *key = &trace_term_of(t, cell)->key;
  if (key->kind == TERM_EXTENSION) return spoil(t, key->a.at[0]);
  if (key->kind == TERM_UNDEFINED) return cell;
  return trace_undefined(key->kind == TERM_WHOLE ? COMPUTED_INTEGER : BITS_OF_REAL, 1).at[0];
}

/* Compilers leave anything in the bytes that they do not use, so those must not spoil the bytes that they do. */
static Word apply_to_plain_words(Tracer *t, Request request, Word a, Word b) {
  const IntegerOperation operation = request.operation;
  const bool is_result = request.flag == NUM_FLAGS;
  Word result = {{0}};
  if (is_result && operation >= INT_AND && operation <= INT_XOR) {
    for (int i = 0; i < request.size; i++) {
      if (trace_combine_bytes(t, operation, a.at[i], b.at[i], &result.at[i])) continue;
      if (trace_can_fix(t, a.at[i]) && trace_can_fix(t, b.at[i])) {
        const uint64_t first = trace_fix(t, (Word){{a.at[i]}});
        result.at[i] = (Cell)compute(operation, 1, first, trace_fix(t, (Word){{b.at[i]}}));
      } else
        result.at[i] = spoil(t, trace_can_fix(t, a.at[i]) ? b.at[i] : a.at[i]);
    }
    return result;
  }
  int good = 0;
  while (good < request.size && trace_can_fix(t, a.at[good]) && trace_can_fix(t, b.at[good])) good++;
  const bool carries_upward = operation <= INT_MULTIPLY || (operation == INT_SHIFT_LEFT && trace_is_known(b));
  const int kept = good == request.size || (is_result && carries_upward) ? good : 0;
  if (kept > 0) {
    const uint64_t first = trace_fix(t, trace_cut(a, kept));
    result = compute_request(request, first, trace_fix(t, trace_is_known(b) ? b : trace_cut(b, kept)));
  }
  for (int i = kept; i < request.size; i++)
    result.at[i] = spoil(t, trace_can_fix(t, a.at[good]) ? b.at[good] : a.at[good]);
  return result;
}

static Word apply(Tracer *t, Request request, Word a, Word b) {
  Word result;
  if (trace_is_known(a) && trace_is_known(b)) return compute_request(request, trace_bits(a), trace_bits(b));
  trace_spend(t, 1);
  if (request.flag == NUM_FLAGS && trace_apply_idiom(t, request.operation, request.size, a, b, &result)) return result;
  const Condition condition = trace_find_selection(t, a, b);
  if (!condition) return apply_to_plain_words(t, request, a, b);
  const uint32_t detail = request.operation << 16 | request.size << 8 | request.flag;
  Term *memo = trace_term(t, (TermKey){TERM_OPERATION, detail, a, b});
  if (!memo->has_result) {
    const Word yes = apply(t, request, trace_assume(t, a, condition, true), trace_assume(t, b, condition, true));
    const Word no = apply(t, request, trace_assume(t, a, condition, false), trace_assume(t, b, condition, false));
    memo->result = trace_cut(trace_select(t, condition, yes, no), request.size);
    memo->has_result = true;
  }
  return memo->result;
}

Word trace_integer(Tracer *t, IntegerOperation operation, int size, Word a, Word b) {
  return apply(t, (Request){operation, size, NUM_FLAGS}, trace_cut(a, size), trace_cut(b, size));
}

Word trace_flags(Tracer *t, IntegerOperation operation, int size, Word a, Word b) {
  a = trace_cut(a, size);
  b = trace_cut(b, size);
  if (trace_is_known(a) && trace_is_known(b)) return compute_flags(operation, size, trace_bits(a), trace_bits(b));
  return trace_bytes_of(t, trace_term(t, (TermKey){TERM_FLAGS, operation << 8 | size, a, b}), NUM_FLAGS);
}

Condition trace_holds(Tracer *t, IntegerOperation comparison, int size, Word a, Word b) {
  return trace_condition(t, trace_integer(t, comparison, size, a, b).at[0]);
}

Condition trace_compare_integers(Tracer *t, bool is_signed, int size, Word a, Word b, int outcomes) {
  const IntegerOperation less = is_signed ? INT_LESS : INT_BELOW;
  switch (outcomes) {
  case 0: return NEVER;
  case IS_LESS: return trace_holds(t, less, size, a, b);
  case IS_EQUAL: return trace_holds(t, INT_EQUAL, size, a, b);
  case IS_GREATER: return trace_holds(t, less, size, b, a);
  default: return trace_not(t, trace_compare_integers(t, is_signed, size, a, b, ANY_OUTCOME - IS_UNORDERED - outcomes));
  }
}

Word trace_magnitude(Tracer *t, int size, Word word) {
  const Condition is_negative = trace_holds(t, INT_LESS, size, word, trace_known(0));
  return trace_select(t, is_negative, trace_integer(t, INT_SUBTRACT, size, trace_known(0), word), word);
}

/* Where a flag is a comparison it is computed as one, since idioms.c knows those. */
static Condition evaluate_flag(Tracer *t, const TermKey *key, Flag flag) {
  const IntegerOperation operation = key->detail >> 8;
  const int size = (int)(key->detail & 255);
  const bool is_logic = operation >= INT_AND && operation <= INT_XOR;
  if (operation == INT_SUBTRACT && (flag == FLAG_ZERO || flag == FLAG_CARRY || flag == FLAG_LESS))
    return trace_holds(t,
                       flag == FLAG_ZERO    ? INT_EQUAL
                       : flag == FLAG_CARRY ? INT_BELOW
                                            : INT_LESS,
                       size, key->a, key->b);
  if (operation == INT_ADD && flag == FLAG_LESS && trace_is_known(key->b) && !trace_is(key->b, trace_sign_bit(size)))
    return trace_holds(t, INT_LESS, size, key->a, trace_known(-trace_bits(key->b)));
  if (is_logic && (flag == FLAG_CARRY || flag == FLAG_OVERFLOW)) return NEVER;
  if (flag == FLAG_ZERO || flag == FLAG_SIGN || (is_logic && flag == FLAG_LESS)) {
    const Word result = trace_integer(t, operation, size, key->a, key->b);
    return trace_holds(t, flag == FLAG_ZERO ? INT_EQUAL : INT_LESS, size, result, trace_known(0));
  }
  return trace_condition(t, apply(t, (Request){operation, size, flag}, key->a, key->b).at[0]);
}

Condition trace_condition(Tracer *t, Cell cell) {
  if (cell < 256) return cell != 0;
  const TermKey *key = &trace_term_of(t, cell)->key;
  if (key->kind != TERM_SELECTION && key->kind != TERM_FLAGS) {
    if (trace_can_fix(t, cell)) return trace_fix(t, (Word){{cell}}) != 0;
    return trace_is_negative(t, trace_undefined_node(t, trace_term_of(t, spoil(t, cell))->key.detail));
  }
  Term *memo = trace_term(t, (TermKey){.kind = TERM_CONDITION_OF_CELL, .detail = cell});
  if (memo->has_result) return memo->result.at[0];
  if (key->kind == TERM_FLAGS)
    memo->result.at[0] = evaluate_flag(t, key, cell % 8);
  else {
    const Condition yes = trace_condition(t, key->a.at[cell % 8]);
    memo->result.at[0] = trace_choose(t, key->detail, yes, trace_condition(t, key->b.at[cell % 8]));
  }
  memo->has_result = true;
  return memo->result.at[0];
}

Cell trace_cell_of_condition(Tracer *t, Condition condition) {
  return trace_select(t, condition, trace_known(1), trace_known(0)).at[0];
}

Word trace_extend(Tracer *t, Word word, int size) {
  if (size == 8) return word;
  Cell fill = word.at[size - 1];
  const TermKind kind = fill < 256 ? TERM_SELECTION : trace_term_of(t, fill)->key.kind;
  if (kind == TERM_MEMORY || kind == TERM_WHOLE)
    fill = trace_bytes_of(t, trace_term(t, (TermKey){.kind = TERM_EXTENSION, .a = {{fill}}}), 1).at[0];
  else if (kind != TERM_EXTENSION)
    fill = trace_integer(t, INT_SHIFT_SIGNED, size, word, trace_known(8 * size - 1)).at[0];
  for (int i = size; i < 8; i++) word.at[i] = fill;
  return word;
}
