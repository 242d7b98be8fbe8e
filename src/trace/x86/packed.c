/* The instructions of x86-64 on vectors of integers, and on the bits of vectors of any kind. */
#include "trace/x86/x86.h"

enum { AND_NOT = INT_REVERSE_BITS + 1 };

/* Compilers use the forms for floats on doubles too, so the bits are combined a word at a time. */
static void combine(Tracer *t, const X86 *x) {
  const Vector a = x86_get_vector(t, x, -2), b = x86_get_vector(t, x, -1);
  const bool cancels = (x->variant == INT_XOR || x->variant == AND_NOT) && x86_has_equal_sources(x);
  const IntegerOperation operation = x->variant == AND_NOT ? INT_AND : x->variant;
  Vector result = {{0}};
  for (int i = 0; i < x->width / 8 && !cancels; i++) {
    Word first = a.words[i], second = b.words[i];
    if (x->variant == AND_NOT) first = trace_invert(t, 8, first);
    if (x->element == 4) {
      first = trace_expect_floats(t, first, second);
      second = trace_expect_floats(t, second, first);
    }
    result.words[i] = trace_integer(t, operation, 8, first, second);
  }
  x86_put_vector(t, x, &result);
}

static void combine_three(Tracer *t, const X86 *x) {
  const Vector sources[3] = {x86_get_vector(t, x, 0), x86_get_vector(t, x, 1), x86_get_vector(t, x, 2)};
  Vector result = {{0}};
  for (int i = 0; i < x->width / 8; i++)
    result.words[i] =
        trace_combine_three(t, x->immediate, sources[0].words[i], sources[1].words[i], sources[2].words[i]);
  x86_put_vector(t, x, &result);
}

static void operate(Tracer *t, const X86 *x) {
  const Vector a = x86_get_vector(t, x, -2), b = x86_get_vector(t, x, -1);
  const int size = x->element;
  Vector result = {{0}};
  for (int lane = 0; lane < x86_count_lanes(x) && !(x->variant == INT_SUBTRACT && x86_has_equal_sources(x)); lane++)
    trace_set_lane(&result, size, lane,
                   trace_integer(t, x->variant, size, trace_lane(&a, size, lane), trace_lane(&b, size, lane)));
  x86_put_vector(t, x, &result);
}

static void operate_on_pairs(Tracer *t, const X86 *x) {
  const Vector sources[2] = {x86_get_vector(t, x, -2), x86_get_vector(t, x, -1)};
  const int size = x->element, in_block = 16 / size;
  Vector result = {{0}};
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    const int place = lane % in_block, from = lane - place + 2 * place % in_block;
    const Vector *source = &sources[2 * place / in_block];
    const Word a = trace_lane(source, size, from), b = trace_lane(source, size, from + 1);
    trace_set_lane(&result, size, lane, trace_integer(t, x->variant, size, a, b));
  }
  x86_put_vector(t, x, &result);
}

/* All lanes have one count, which is an immediate or a whole word. */
static void shift(Tracer *t, const X86 *x) {
  const uint64_t count = x->has_immediate ? (uint64_t)x->immediate : trace_fix(t, x86_get(t, x, x->count - 1));
  const int size = x->element;
  Vector result = x86_get_vector(t, x, x->has_immediate ? -1 : -2);
  for (int lane = 0; lane < x86_count_lanes(x); lane++)
    trace_set_lane(
        &result, size, lane,
        trace_integer(t, x->variant, size, trace_lane(&result, size, lane), trace_known(SUMAC_MIN(count, 64))));
  x86_put_vector(t, x, &result);
}

static void multiply_halves(Tracer *t, const X86 *x) {
  const Vector a = x86_get_vector(t, x, -2), b = x86_get_vector(t, x, -1);
  Vector result = {{0}};
  for (int i = 0; i < x86_count_lanes(x); i++) {
    result.words[i] = trace_integer(t, INT_MULTIPLY, 4, a.words[i], b.words[i]);
    trace_copy(result.words[i].at + 4, trace_integer(t, x->variant, 4, a.words[i], b.words[i]).at, 4);
  }
  x86_put_vector(t, x, &result);
}

enum { LARGEST = 64 };
static void choose_extreme(Tracer *t, const X86 *x) {
  const Vector first = x86_get_vector(t, x, -2), second = x86_get_vector(t, x, -1);
  Vector result = {{0}};
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    const Word a = trace_lane(&first, x->element, lane), b = trace_lane(&second, x->element, lane);
    const Condition is_less = trace_holds(t, x->variant % LARGEST, x->element, a, b);
    trace_set_lane(&result, x->element, lane,
                   x->variant & LARGEST ? trace_select(t, is_less, b, a) : trace_select(t, is_less, a, b));
  }
  x86_put_vector(t, x, &result);
}

static void take_magnitude(Tracer *t, const X86 *x) {
  Vector result = x86_get_vector(t, x, -1);
  for (int lane = 0; lane < x86_count_lanes(x); lane++)
    trace_set_lane(&result, x->element, lane, trace_magnitude(t, x->element, trace_lane(&result, x->element, lane)));
  x86_put_vector(t, x, &result);
}

/* The variant has the outcomes for which the result holds, or none if an immediate names them. */
enum { UNSIGNED = 16, OF_COMMON_BITS = 32 };
static void compare(Tracer *t, const X86 *x) {
  static const int predicates[] = {IS_EQUAL, IS_LESS, IS_LESS | IS_EQUAL, 0};
  const int outcomes = x->has_immediate ? predicates[x->immediate % 4] ^ (x->immediate & 4 ? 7 : 0) : x->variant & 7;
  const Vector second = x86_get_vector(t, x, -1);
  Vector first = x86_get_vector(t, x, -2);
  Condition conditions[64];
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    Word a = trace_lane(&first, x->element, lane), b = trace_lane(&second, x->element, lane);
    if (x->variant & OF_COMMON_BITS) {
      a = trace_integer(t, INT_AND, x->element, a, b);
      b = trace_known(0);
    } else if (x86_has_equal_sources(x))
      a = b = trace_known(0);
    conditions[lane] = trace_compare_integers(t, !(x->variant & UNSIGNED), x->element, a, b, outcomes);
  }
  x86_put_conditions(t, x, &first, conditions);
}

/* ptest looks at all bits, and vtestps and vtestpd, whose variant is 1, only at signs. */
static void test(Tracer *t, const X86 *x) {
  const Vector a = x86_get_vector(t, x, 0), b = x86_get_vector(t, x, 1);
  const int size = x->element;
  Word flags = {{0}};
  for (int flag = FLAG_ZERO; flag <= FLAG_CARRY; flag++) {
    Condition none = ALWAYS;
    for (int lane = 0; lane < x86_count_lanes(x); lane++) {
      Word first = trace_lane(&a, size, lane), second = trace_lane(&b, size, lane);
      if (x->variant) first = trace_mask(t, x86_is_negative(t, &a, size, lane));
      if (x->variant) second = trace_mask(t, x86_is_negative(t, &b, size, lane));
      const Word both =
          trace_integer(t, INT_AND, size, flag == FLAG_ZERO ? first : trace_invert(t, size, first), second);
      none = trace_and(t, none, trace_holds(t, INT_EQUAL, size, both, trace_known(0)));
    }
    flags.at[flag] = trace_cell_of_condition(t, none);
  }
  trace_registers(t)->flags = flags;
}

/* Halves the size of elements, and clamps them to a signed range, or to an unsigned one if the variant says so. */
static void pack(Tracer *t, const X86 *x) {
  const Vector sources[2] = {x86_get_vector(t, x, -2), x86_get_vector(t, x, -1)};
  const int size = x->element, half = 8 / size;
  const uint64_t sign = trace_sign_bit(size);
  const Word least = trace_known(x->variant ? 0 : -sign), most = trace_known(x->variant ? 2 * sign - 1 : sign - 1);
  Vector result = {{0}};
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    Word word = trace_lane(&sources[lane / half % 2], 2 * size, lane / (2 * half) * half + lane % half);
    word = trace_select(t, trace_holds(t, INT_LESS, 2 * size, word, least), least, word);
    trace_set_lane(&result, size, lane, trace_select(t, trace_holds(t, INT_LESS, 2 * size, most, word), most, word));
  }
  x86_put_vector(t, x, &result);
}

const Meaning x86_packed_meanings[] = {{"and% pand pand#", combine, INT_AND, 8},
                                       {"andn% pandn pandn#", combine, AND_NOT, 8},
                                       {"or% por por#", combine, INT_OR, 8},
                                       {"xor% pxor pxor#", combine, INT_XOR, 8},
                                       {"pternlog#", combine_three},
                                       {"padd#", operate, INT_ADD},
                                       {"psub#", operate, INT_SUBTRACT},
                                       {"phadd#", operate_on_pairs, INT_ADD},
                                       {"phsub#", operate_on_pairs, INT_SUBTRACT},
                                       {"pmull#", operate, INT_MULTIPLY},
                                       {"psllv#", operate, INT_SHIFT_LEFT},
                                       {"psrlv#", operate, INT_SHIFT_RIGHT},
                                       {"psrav#", operate, INT_SHIFT_SIGNED},
                                       {"psll#", shift, INT_SHIFT_LEFT},
                                       {"psrl#", shift, INT_SHIFT_RIGHT},
                                       {"psra#", shift, INT_SHIFT_SIGNED},
                                       {"pmuldq", multiply_halves, INT_HIGH_SIGNED, 8},
                                       {"pmuludq", multiply_halves, INT_HIGH_UNSIGNED, 8},
                                       {"pmins#", choose_extreme, INT_LESS},
                                       {"pminu#", choose_extreme, INT_BELOW},
                                       {"pmaxs#", choose_extreme, INT_LESS + LARGEST},
                                       {"pmaxu#", choose_extreme, INT_BELOW + LARGEST},
                                       {"pabs#", take_magnitude},
                                       {"pcmpeq#", compare, IS_EQUAL},
                                       {"pcmpgt#", compare, IS_GREATER},
                                       {"pcmp#", compare},
                                       {"pcmpu#", compare, UNSIGNED},
                                       {"ptestm#", compare, OF_COMMON_BITS | IS_LESS | IS_GREATER},
                                       {"ptestnm#", compare, OF_COMMON_BITS | IS_EQUAL},
                                       {"ptest", test, 0, 8},
                                       {"test%", test, 1},
                                       {"packssdw", pack, 0, 2},
                                       {"packusdw", pack, UNSIGNED, 2},
                                       {"packsswb", pack, 0, 1},
                                       {"packuswb", pack, UNSIGNED, 1},
                                       {0}};
