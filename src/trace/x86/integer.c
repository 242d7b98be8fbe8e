/* The instructions of x86-64 on integers, and its jumps and calls. */
#include "trace/x86/x86.h"

static Word *integers(const Tracer *t) { return trace_registers(t)->integers; }
static Word *flags(const Tracer *t) { return &trace_registers(t)->flags; }

static Condition condition_of_code(Tracer *t, int code) {
  static const Flag tested[] = {FLAG_OVERFLOW, FLAG_CARRY,  FLAG_ZERO, FLAG_CARRY,
                                FLAG_SIGN,     FLAG_PARITY, FLAG_LESS, FLAG_LESS};
  Condition holds = trace_flag(t, tested[code / 2]);
  if (code / 2 % 4 == 3) holds = trace_or(t, holds, trace_flag(t, FLAG_ZERO));
  return code % 2 ? trace_not(t, holds) : holds;
}

static void do_nothing(Tracer *t, const X86 *x) { (void)t, (void)x; }

static void zero_upper(Tracer *t, const X86 *x) {
  for (int r = 0; r < 16; r++)
    for (int i = x->variant; i < 8; i++) trace_registers(t)->vectors[r].words[i] = trace_known(0);
}

static void push_word(Tracer *t, Word word) {
  const uint64_t pointer = trace_fix(t, integers(t)[RSP]) - 8;
  trace_store(t, pointer, 8, word.at);
  integers(t)[RSP] = trace_known(pointer);
}

static void need_size(Tracer *t, const X86 *x, int least) {
  if (x->size < least) trace_escape(t, "it has the instruction %s with operands of %d bytes", x->mnemonic, x->size);
}

static void push(Tracer *t, const X86 *x) {
  need_size(t, x, 8);
  push_word(t, x86_get(t, x, 0));
}

/* The variant is the register that points at the word, which for leave is the frame's. */
static void pop(Tracer *t, const X86 *x) {
  if (x->size < 8 || x->operands[0].place != IN_INTEGER) trace_escape(t, "it has an unusual form of %s", x->mnemonic);
  const uint64_t pointer = trace_fix(t, integers(t)[x->variant]);
  const Word word = trace_load_word(t, pointer, 8);
  integers(t)[RSP] = trace_known(pointer + 8);
  integers(t)[x->count ? x->operands[0].number : RBP] = word;
}

static void jump(Tracer *t, const X86 *x) { trace_jump(t, trace_fix(t, x86_get(t, x, 0))); }
static void branch(Tracer *t, const X86 *x) { trace_branch(t, condition_of_code(t, x->variant)); }

static void call(Tracer *t, const X86 *x) {
  const uint64_t target = trace_fix(t, x86_get(t, x, 0));
  push_word(t, trace_known(x->common.address + x->common.length));
  trace_call(t, target);
}

static void leave_function(Tracer *t, const X86 *x) {
  const uint64_t pointer = trace_fix(t, integers(t)[RSP]), target = trace_fix(t, trace_load_word(t, pointer, 8));
  integers(t)[RSP] = trace_known(pointer + 8 + (x->count ? x->operands[0].value : 0));
  trace_return(t, target);
}

static void set_if(Tracer *t, const X86 *x) {
  x86_put(t, x, 0, (Word){{trace_cell_of_condition(t, condition_of_code(t, x->variant))}});
}

static void move_if(Tracer *t, const X86 *x) {
  const Word source = x86_get(t, x, 1);
  x86_put(t, x, 0, trace_select(t, trace_decide(t, condition_of_code(t, x->variant)), source, x86_get(t, x, 0)));
}

static void move(Tracer *t, const X86 *x) { x86_put(t, x, 0, x86_get(t, x, 1)); }
static void move_signed(Tracer *t, const X86 *x) {
  x86_put(t, x, 0, trace_extend(t, x86_get(t, x, 1), x->operands[1].size));
}
static void load_address(Tracer *t, const X86 *x) {
  x86_put(t, x, 0, x86_effective_address(t, &x->operands[1], x->size));
}

static void exchange(Tracer *t, const X86 *x) {
  const int first = x->operands[1].place == IN_MEMORY;
  const Word a = x86_get(t, x, first), b = x86_get(t, x, !first);
  x86_put(t, x, first, b);
  x86_put(t, x, !first, a);
}

static void reverse_bytes(Tracer *t, const X86 *x) {
  const Word word = x86_get(t, x, x->count - 1);
  Word reversed = {{0}};
  for (int i = 0; i < x->size; i++) reversed.at[i] = word.at[x->size - 1 - i];
  x86_put(t, x, 0, reversed);
}

static void widen(Tracer *t, const X86 *x) {
  const Word sign = trace_known(8 * x->size - 1);
  if (x->variant == RAX)
    x86_set_register(t, RAX, x->size, trace_extend(t, integers(t)[RAX], x->size / 2));
  else
    x86_set_register(t, RDX, x->size, trace_integer(t, INT_SHIFT_SIGNED, x->size, integers(t)[RAX], sign));
}

static void finish(Tracer *t, const X86 *x, IntegerOperation operation, Word a, Word b) {
  x86_put(t, x, 0, trace_integer(t, operation, x->size, a, b));
  *flags(t) = trace_flags(t, operation, x->size, a, b);
}

static void operate(Tracer *t, const X86 *x) {
  if ((x->variant == INT_XOR || x->variant == INT_SUBTRACT) && x86_has_equal_sources(x))
    finish(t, x, x->variant, trace_known(0), trace_known(0));
  else {
    const Word a = x86_get(t, x, 0);
    finish(t, x, x->variant, a, x86_get(t, x, 1));
  }
}

static void compare(Tracer *t, const X86 *x) {
  const Word a = x86_get(t, x, 0);
  *flags(t) = trace_flags(t, x->variant, x->size, a, x86_get(t, x, 1));
}

static void step_by_one(Tracer *t, const X86 *x) {
  const Cell carry = flags(t)->at[FLAG_CARRY];
  finish(t, x, x->variant, x86_get(t, x, 0), trace_known(1));
  flags(t)->at[FLAG_CARRY] = carry;
}

static void negate(Tracer *t, const X86 *x) { finish(t, x, INT_SUBTRACT, trace_known(0), x86_get(t, x, 0)); }
static void invert(Tracer *t, const X86 *x) { x86_put(t, x, 0, trace_invert(t, x->size, x86_get(t, x, 0))); }

static void and_not(Tracer *t, const X86 *x) {
  const Word a = trace_invert(t, x->size, x86_get(t, x, 1));
  finish(t, x, INT_AND, a, x86_get(t, x, 2));
  flags(t)->at[FLAG_PARITY] = trace_undefined(UNINITIALIZED, 1).at[0];
}

/* Of the two steps at most one carries, and two overflows cancel. */
static void operate_with_carry(Tracer *t, const X86 *x) {
  const IntegerOperation operation = x->variant;
  const bool cancels = operation == INT_SUBTRACT && x86_has_equal_sources(x);
  const Word a = cancels ? trace_known(0) : x86_get(t, x, 0), b = cancels ? a : x86_get(t, x, 1);
  const Word carry = {{trace_cell_of_condition(t, trace_flag(t, FLAG_CARRY))}};
  const Word partial = trace_integer(t, operation, x->size, a, b), first = trace_flags(t, operation, x->size, a, b);
  finish(t, x, operation, partial, carry);
  const Condition carried = trace_condition(t, first.at[FLAG_CARRY]),
                  overflowed = trace_condition(t, first.at[FLAG_OVERFLOW]);
  const Condition overflow = trace_differ(t, overflowed, trace_flag(t, FLAG_OVERFLOW));
  flags(t)->at[FLAG_CARRY] = trace_cell_of_condition(t, trace_or(t, carried, trace_flag(t, FLAG_CARRY)));
  flags(t)->at[FLAG_LESS] = trace_cell_of_condition(t, trace_differ(t, overflow, trace_flag(t, FLAG_SIGN)));
  flags(t)->at[FLAG_OVERFLOW] = trace_cell_of_condition(t, overflow);
}

static Word count_of(Tracer *t, const X86 *x, int i) {
  return trace_integer(t, INT_AND, 1, x86_get(t, x, i), trace_known(x->size == 8 ? 63 : 31));
}

static void shift(Tracer *t, const X86 *x) {
  const Word count = count_of(t, x, 1), old = *flags(t);
  finish(t, x, x->variant, x86_get(t, x, 0), count);
  *flags(t) = trace_select(t, trace_condition(t, count.at[0]), *flags(t), old);
}

static void shift_without_flags(Tracer *t, const X86 *x) {
  const Word count = count_of(t, x, 2);
  x86_put(t, x, 0, trace_integer(t, x->variant, x->size, x86_get(t, x, 1), count));
}

static void shift_double(Tracer *t, const X86 *x) {
  need_size(t, x, 4);
  const Word count = count_of(t, x, 2), rest = trace_integer(t, INT_SUBTRACT, 1, trace_known(8 * x->size), count);
  const Word kept = trace_integer(t, x->variant, x->size, x86_get(t, x, 0), count);
  const IntegerOperation opposite = x->variant == INT_SHIFT_LEFT ? INT_SHIFT_RIGHT : INT_SHIFT_LEFT;
  x86_put(t, x, 0,
          trace_integer(t, INT_OR, x->size, kept, trace_integer(t, opposite, x->size, x86_get(t, x, 1), rest)));
  *flags(t) = trace_undefined(UNINITIALIZED, 8);
}

static void rotate(Tracer *t, const X86 *x) {
  Word count = count_of(t, x, 1);
  if (x->variant == INT_SHIFT_LEFT) count = trace_integer(t, INT_SUBTRACT, 1, trace_known(64), count);
  x86_put(t, x, 0, trace_integer(t, INT_ROTATE_RIGHT, x->size, x86_get(t, x, 0), count));
  flags(t)->at[FLAG_CARRY] = flags(t)->at[FLAG_OVERFLOW] = flags(t)->at[FLAG_LESS] =
      trace_undefined(UNINITIALIZED, 1).at[0];
}

/* The variant of bt is INT_EQUAL. The carry is computed only if it is read, since btc and btr mostly change a sign. */
static void test_bit(Tracer *t, const X86 *x) {
  if (x->operands[0].place == IN_MEMORY && x->operands[1].place != IMMEDIATE)
    trace_escape(t, "it indexes a string of bits");
  const Word word = x86_get(t, x, 0),
             place = trace_integer(t, INT_AND, 1, x86_get(t, x, 1), trace_known(8 * x->size - 1));
  Word bit = trace_integer(t, INT_SHIFT_LEFT, x->size, trace_known(1), place);
  const Word is_clear = trace_flags(t, INT_AND, x->size, word, bit);
  if (x->variant == INT_AND) bit = trace_invert(t, x->size, bit);
  if (x->variant != INT_EQUAL) x86_put(t, x, 0, trace_integer(t, x->variant, x->size, word, bit));
  const Cell zero = flags(t)->at[FLAG_ZERO];
  *flags(t) = trace_undefined(UNINITIALIZED, 8);
  flags(t)->at[FLAG_ZERO] = zero;
  if (x->variant == INT_EQUAL || trace_is_known(is_clear))
    flags(t)->at[FLAG_CARRY] = trace_cell_of_condition(t, trace_not(t, trace_condition(t, is_clear.at[FLAG_ZERO])));
}

/* Of the flags of these instructions only the one for zero is kept, since compilers read no other. */
static void keep_zero_flag(Tracer *t, const X86 *x, Word word) {
  const Cell zero = trace_flags(t, INT_AND, x->size, word, word).at[FLAG_ZERO];
  *flags(t) = trace_undefined(UNINITIALIZED, 8);
  flags(t)->at[FLAG_ZERO] = zero;
}

static void count_bits(Tracer *t, const X86 *x) {
  const Word count = trace_integer(t, x->variant, x->size, x86_get(t, x, 1), trace_known(0));
  x86_put(t, x, 0, count);
  keep_zero_flag(t, x, count);
}

static void scan_bits(Tracer *t, const X86 *x) {
  const Word word = x86_get(t, x, 1), zero = trace_known(0);
  Word place = trace_integer(t, x->variant, x->size, word, zero);
  if (x->variant == INT_LEADING_ZEROS)
    place = trace_integer(t, INT_SUBTRACT, x->size, trace_known(8 * x->size - 1), place);
  const Word old = integers(t)[x->operands[0].number];
  x86_put(t, x, 0, place);
  Word *result = &integers(t)[x->operands[0].number];
  *result = trace_select(t, trace_holds(t, INT_EQUAL, x->size, word, zero), old, *result);
  keep_zero_flag(t, x, word);
}

/* blsr and blsmsk combine a word with itself less one, and blsi with its negative. */
static void lowest_bit(Tracer *t, const X86 *x) {
  const Word word = x86_get(t, x, 1);
  Word other = trace_integer(t, INT_SUBTRACT, x->size, word, trace_known(1));
  if (x->variant == INT_SUBTRACT) other = trace_invert(t, x->size, other);
  const Word result = trace_integer(t, x->variant == INT_XOR ? INT_XOR : INT_AND, x->size, word, other);
  x86_put(t, x, 0, result);
  keep_zero_flag(t, x, result);
}

static void clear_high_bits(Tracer *t, const X86 *x) {
  const Word high = trace_integer(t, INT_SHIFT_LEFT, x->size, trace_known(UINT64_MAX), trace_cut(x86_get(t, x, 2), 1));
  const Word result = trace_integer(t, INT_AND, x->size, x86_get(t, x, 1), trace_invert(t, x->size, high));
  x86_put(t, x, 0, result);
  keep_zero_flag(t, x, result);
}

static void put_pair(Tracer *t, int size, Word low, Word high) {
  x86_set_register(t, RAX, size, low);
  if (size == 1)
    integers(t)[RAX].at[1] = high.at[0];
  else
    x86_set_register(t, RDX, size, high);
}

static void multiply(Tracer *t, const X86 *x) {
  const Word a = x->count == 1 ? integers(t)[RAX] : x86_get(t, x, x->count - 2), b = x86_get(t, x, x->count - 1);
  const Word low = trace_integer(t, INT_MULTIPLY, x->size, a, b);
  Cell overflow = trace_flags(t, INT_MULTIPLY, x->size, a, b).at[FLAG_OVERFLOW];
  if (x->count == 1) {
    const Word high = trace_integer(t, x->variant, x->size, a, b);
    if (x->variant == INT_HIGH_UNSIGNED) overflow = trace_integer(t, INT_BELOW, x->size, trace_known(0), high).at[0];
    put_pair(t, x->size, low, high);
  } else
    x86_put(t, x, 0, low);
  *flags(t) = trace_undefined(UNINITIALIZED, 8);
  flags(t)->at[FLAG_CARRY] = flags(t)->at[FLAG_OVERFLOW] = overflow;
}

static void multiply_without_flags(Tracer *t, const X86 *x) {
  const Word a = integers(t)[RDX], b = x86_get(t, x, 2);
  x86_put(t, x, 1, trace_integer(t, INT_MULTIPLY, x->size, a, b));
  x86_put(t, x, 0, trace_integer(t, INT_HIGH_UNSIGNED, x->size, a, b));
}

static void divide(Tracer *t, const X86 *x) {
  const int size = x->size;
  const bool is_signed = x->variant == INT_DIVIDE_SIGNED;
  const uint64_t a = trace_fix(t, trace_cut(integers(t)[RAX], size)), b = trace_fix(t, x86_get(t, x, 0));
  const uint64_t high = trace_fix(t, size == 1 ? (Word){{integers(t)[RAX].at[1]}} : trace_cut(integers(t)[RDX], size));
  if (b == 0 || (is_signed && a == trace_sign_bit(size) && trace_signed(b, size) == -1))
    trace_escape(t, "it divides an integer by zero, or overflows in a division");
  if (trace_signed(high, size) != (is_signed && trace_signed(a, size) < 0 ? -1 : 0))
    trace_escape(t, "it divides an integer of two words");
  const Word quotient = trace_integer(t, x->variant, size, trace_known(a), trace_known(b));
  put_pair(t, size, quotient, trace_known(a - trace_bits(quotient) * b));
  *flags(t) = trace_undefined(UNINITIALIZED, 8);
}

/* The variant is the register that gives or points at what is stored. The direction is upward, as at any call. */
static void store_string(Tracer *t, const X86 *x) {
  const bool copies = x->variant == RSI;
  const uint64_t count = x->repeats ? trace_fix(t, integers(t)[RCX]) : 1, to = trace_fix(t, integers(t)[RDI]);
  const uint64_t from = copies ? trace_fix(t, integers(t)[RSI]) : 0;
  for (uint64_t i = 0; i < count; i++) {
    const Word word = copies ? trace_load_word(t, from + i * x->element, x->element) : integers(t)[RAX];
    trace_spend(t, 1);
    trace_store(t, to + i * x->element, x->element, word.at);
  }
  integers(t)[RDI] = trace_known(to + count * x->element);
  if (copies) integers(t)[RSI] = trace_known(from + count * x->element);
  if (x->repeats) integers(t)[RCX] = trace_known(0);
}

const Meaning x86_integer_meanings[] = {
    {"mov movzx", move},
    {"movsx movsxd", move_signed},
    {"lea", load_address},
    {"push", push},
    {"pop", pop, RSP},
    {"leave", pop, RBP},
    {"jmp", jump},
    {"j?", branch},
    {"call", call},
    {"ret", leave_function},
    {"set?", set_if},
    {"cmov?", move_if},
    {"add", operate, INT_ADD},
    {"sub", operate, INT_SUBTRACT},
    {"and", operate, INT_AND},
    {"or", operate, INT_OR},
    {"xor", operate, INT_XOR},
    {"cmp", compare, INT_SUBTRACT},
    {"test", compare, INT_AND},
    {"inc", step_by_one, INT_ADD},
    {"dec", step_by_one, INT_SUBTRACT},
    {"adc", operate_with_carry, INT_ADD},
    {"sbb", operate_with_carry, INT_SUBTRACT},
    {"neg", negate},
    {"not", invert},
    {"andn", and_not},
    {"shl", shift, INT_SHIFT_LEFT},
    {"shr", shift, INT_SHIFT_RIGHT},
    {"sar", shift, INT_SHIFT_SIGNED},
    {"shlx", shift_without_flags, INT_SHIFT_LEFT},
    {"shrx", shift_without_flags, INT_SHIFT_RIGHT},
    {"sarx", shift_without_flags, INT_SHIFT_SIGNED},
    {"rorx", shift_without_flags, INT_ROTATE_RIGHT},
    {"shld", shift_double, INT_SHIFT_LEFT},
    {"shrd", shift_double, INT_SHIFT_RIGHT},
    {"rol", rotate, INT_SHIFT_LEFT},
    {"ror", rotate, INT_SHIFT_RIGHT},
    {"bt", test_bit, INT_EQUAL},
    {"btr", test_bit, INT_AND},
    {"bts", test_bit, INT_OR},
    {"btc", test_bit, INT_XOR},
    {"popcnt", count_bits, INT_COUNT_ONES},
    {"lzcnt", count_bits, INT_LEADING_ZEROS},
    {"tzcnt", count_bits, INT_TRAILING_ZEROS},
    {"bsr", scan_bits, INT_LEADING_ZEROS},
    {"bsf", scan_bits, INT_TRAILING_ZEROS},
    {"blsr", lowest_bit, INT_AND},
    {"blsmsk", lowest_bit, INT_XOR},
    {"blsi", lowest_bit, INT_SUBTRACT},
    {"bzhi", clear_high_bits},
    {"imul", multiply, INT_HIGH_SIGNED},
    {"mul", multiply, INT_HIGH_UNSIGNED},
    {"mulx", multiply_without_flags},
    {"idiv", divide, INT_DIVIDE_SIGNED},
    {"div", divide, INT_DIVIDE_UNSIGNED},
    {"cbw cwde cdqe", widen, RAX},
    {"cwd cdq cqo", widen, RDX},
    {"xchg", exchange},
    {"bswap movbe", reverse_bytes},
    {"stos#", store_string, RAX},
    {"movs#", store_string, RSI},
    {"zeroupper", zero_upper, 2},
    {"zeroall", zero_upper, 0},
    {"nop endbr64 prefetcht0 prefetcht1 prefetcht2 prefetchnta prefetchw", do_nothing},
    {0}};
