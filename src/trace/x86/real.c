/* The instructions of x86-64 that compute with doubles and floats. */
#include "trace/x86/x86.h"

#include <math.h>

static SumacNode node_at(Tracer *t, const X86 *x, const Vector *vector, int lane) {
  return trace_real(t, trace_lane(vector, x->element, lane), x->element);
}

static void set_node(Tracer *t, const X86 *x, Vector *vector, int lane, SumacNode node) {
  trace_set_lane(vector, x->element, lane, trace_from_real(t, node, x->element));
}

enum { ADD_OR_SUBTRACT = SUMAC_NUM_OPERATIONS, ROUND_BY_IMMEDIATE };

static SumacOperation choose_operation(Tracer *t, const X86 *x, int lane) {
  static const SumacOperation roundings[] = {SUMAC_OP_RINT, SUMAC_OP_FLOOR, SUMAC_OP_CEIL, SUMAC_OP_TRUNC};
  if (x->variant == ADD_OR_SUBTRACT) return lane % 2 ? SUMAC_OP_ADD : SUMAC_OP_SUBTRACT;
  if (x->variant != ROUND_BY_IMMEDIATE) return x->variant;
  if (x->immediate >= 16) trace_escape(t, "it has the instruction %s with a scale", x->mnemonic);
  return roundings[x->immediate & 4 ? 0 : x->immediate % 4];
}

static void operate(Tracer *t, const X86 *x) {
  const Vector last = x86_get_vector(t, x, -1);
  Vector result = x86_get_vector(t, x, -2);
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    const SumacOperation operation = choose_operation(t, x, lane);
    const SumacNode a = operation >= SUMAC_OP_ADD ? node_at(t, x, &result, lane) : SUMAC_NO_NODE;
    const SumacNode b = node_at(t, x, &last, lane);
    set_node(t, x, &result, lane, a == SUMAC_NO_NODE ? trace_unary(t, operation, b) : trace_binary(t, operation, a, b));
  }
  x86_put_vector(t, x, &result);
}

/* The second source is the result unless the comparison has the variant for its outcome, so also for NaN. */
static void choose_extreme(Tracer *t, const X86 *x) {
  const Vector last = x86_get_vector(t, x, -1);
  Vector result = x86_get_vector(t, x, -2);
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    const SumacNode a = node_at(t, x, &result, lane), b = node_at(t, x, &last, lane);
    const SumacNode is_first =
        x->variant == IS_LESS ? trace_binary(t, SUMAC_OP_LESS, a, b) : trace_binary(t, SUMAC_OP_LESS, b, a);
    trace_set_lane(&result, x->element, lane,
                   trace_from_exact(t, trace_ternary(t, SUMAC_OP_SELECT, is_first, a, b), x->element));
  }
  x86_put_vector(t, x, &result);
}

static void operate_on_pairs(Tracer *t, const X86 *x) {
  const Vector sources[2] = {x86_get_vector(t, x, -2), x86_get_vector(t, x, -1)};
  const int in_block = 16 / x->element;
  Vector result = {{0}};
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    const int place = lane % in_block, from = lane - place + 2 * place % in_block;
    const Vector *source = &sources[2 * place / in_block];
    const SumacNode a = node_at(t, x, source, from), b = node_at(t, x, source, from + 1);
    set_node(t, x, &result, lane, trace_binary(t, x->variant, a, b));
  }
  x86_put_vector(t, x, &result);
}

/* The digits of the mnemonic, counted from 1, name the two factors and the addend. */
enum { NEGATES_PRODUCT = 1, SUBTRACTS_IN_EVEN = 2, SUBTRACTS_IN_ODD = 4, SUBTRACTS = 6 };
static void fuse(Tracer *t, const X86 *x) {
  const Vector sources[3] = {x86_get_vector(t, x, 0), x86_get_vector(t, x, 1), x86_get_vector(t, x, 2)};
  const char *digits = strpbrk(x->mnemonic, "123");
  Vector result = sources[0];
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    SumacNode nodes[3];
    for (int i = 0; i < 3; i++) nodes[i] = node_at(t, x, &sources[digits[i] - '1'], lane);
    if (x->variant & NEGATES_PRODUCT) nodes[0] = trace_unary(t, SUMAC_OP_NEGATE, nodes[0]);
    if (x->variant & SUBTRACTS_IN_EVEN << lane % 2) nodes[2] = trace_unary(t, SUMAC_OP_NEGATE, nodes[2]);
    set_node(t, x, &result, lane, trace_ternary(t, SUMAC_OP_FMA, nodes[0], nodes[1], nodes[2]));
  }
  x86_put_vector(t, x, &result);
}

static void compare(Tracer *t, const X86 *x) {
  static const int predicates[] = {IS_EQUAL, IS_LESS, IS_LESS | IS_EQUAL, IS_UNORDERED};
  const int code = x->is_legacy ? x->immediate % 8 : x->immediate;
  const int outcomes = predicates[code % 4] ^ (code & 4 ? ANY_OUTCOME : 0) ^ (code & 8 ? IS_UNORDERED : 0);
  const Vector last = x86_get_vector(t, x, -1);
  Vector first = x86_get_vector(t, x, -2);
  Condition conditions[16];
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    const SumacNode a = node_at(t, x, &first, lane);
    conditions[lane] = trace_compare(t, a, node_at(t, x, &last, lane), outcomes);
  }
  x86_put_conditions(t, x, &first, conditions);
}

static void compare_to_flags(Tracer *t, const X86 *x) {
  static const int outcomes[NUM_FLAGS] = {
      [FLAG_ZERO] = IS_EQUAL | IS_UNORDERED, [FLAG_CARRY] = IS_LESS | IS_UNORDERED, [FLAG_PARITY] = IS_UNORDERED};
  const SumacNode a = trace_real(t, x86_get(t, x, 0), x->element), b = trace_real(t, x86_get(t, x, 1), x->element);
  for (int i = 0; i < NUM_FLAGS; i++)
    trace_registers(t)->flags.at[i] = trace_cell_of_condition(t, trace_compare(t, a, b, outcomes[i]));
}

/* A quiet NaN cannot be told from a signalling one, and arithmetic only makes the first kind. */
static Condition is_in_classes(Tracer *t, SumacNode node, int size, int classes) {
  const SumacNode magnitude = trace_unary(t, SUMAC_OP_FABS, node), infinity = trace_constant(t, INFINITY);
  const SumacNode smallest = trace_constant(t, size == 8 ? 0x1p-1022 : 0x1p-126);
  const Condition negative = trace_is_negative(t, node), zero = trace_compare(t, node, SUMAC_ZERO, IS_EQUAL);
  const Condition infinite = trace_compare(t, magnitude, infinity, IS_EQUAL);
  const Condition small = trace_compare(t, magnitude, smallest, IS_LESS);
  const Condition below_zero = trace_compare(t, node, SUMAC_ZERO, IS_LESS);
  Condition any = classes & 1 ? trace_compare(t, magnitude, infinity, IS_UNORDERED) : NEVER;
  any = trace_or(t, any, trace_and(t, zero, trace_choose(t, negative, classes >> 2 & 1, classes >> 1 & 1)));
  any = trace_or(t, any, trace_and(t, infinite, trace_choose(t, negative, classes >> 4 & 1, classes >> 3 & 1)));
  if (classes & 32) any = trace_or(t, any, trace_choose(t, zero, NEVER, small));
  return classes & 64 ? trace_or(t, any, trace_choose(t, infinite, NEVER, below_zero)) : any;
}

static void classify(Tracer *t, const X86 *x) {
  if (x->immediate >> 7 != (x->immediate & 1)) trace_escape(t, "it tells kinds of NaN apart with %s", x->mnemonic);
  Vector source = x86_get_vector(t, x, -1);
  Condition conditions[16];
  for (int lane = 0; lane < x86_count_lanes(x); lane++)
    conditions[lane] = is_in_classes(t, node_at(t, x, &source, lane), x->element, x->immediate);
  x86_put_conditions(t, x, &source, conditions);
}

/* A real that is out of range gives the least signed integer, or the largest unsigned one. */
static Word to_integer(Tracer *t, SumacNode node, SumacOperation rounding, Format format) {
  const bool is_signed = format & FORMAT_SIGNED;
  const double limit = ldexp(1, 8 * (int)(format & FORMAT_SIZE) - is_signed);
  const SumacNode whole = trace_unary(t, rounding, node), least = trace_constant(t, is_signed ? -limit : 0);
  const SumacNode is_low_enough = trace_binary(t, SUMAC_OP_LESS, whole, trace_constant(t, limit));
  const SumacNode fits =
      trace_binary(t, SUMAC_OP_AND, is_low_enough, trace_binary(t, SUMAC_OP_LESS_EQUAL, least, whole));
  return trace_from_whole(
      t, trace_ternary(t, SUMAC_OP_SELECT, fits, whole, is_signed ? least : trace_constant(t, limit - 1)), format);
}

/* Reads a type in a mnemonic such as cvttpd2dq. That of si and usi has the size of their operand. */
static Format parse_format(const char *name, const Operand *operand) {
  const Format kind = *name == 'u' ? FORMAT_UNSIGNED : FORMAT_SIGNED;
  name += *name == 'u';
  if (name[1] == 'i') return kind + operand->size;
  return name[1] == 'q' ? kind + (*name == 'd' ? 4 : 8) : FORMAT_REAL + (name[1] == 'd' ? 8 : 4);
}

static void convert(Tracer *t, const X86 *x) {
  const char *name = strchr(x->mnemonic, 't') + 1;
  const bool truncates = *name == 't';
  const char *to_name = strchr(name, '2') + 1;
  const Format from = parse_format(name + truncates, x86_last(x)), to = parse_format(to_name, &x->operands[0]);
  const int from_size = (int)(from & FORMAT_SIZE);
  X86 typed = *x;
  typed.element = (int)(to & FORMAT_SIZE);
  typed.is_scalar = to_name[*to_name == 'u'] == 's';
  const int count = typed.is_scalar ? 1 : x->width / SUMAC_MAX(from_size, typed.element);
  const Vector source = x86_get_vector(t, x, -1);
  Vector result = typed.is_scalar && to & FORMAT_REAL ? x86_get_vector(t, x, -2) : (Vector){{0}};
  for (int lane = 0; lane < count; lane++) {
    Word word = trace_lane(&source, from_size, lane);
    if (!(from & FORMAT_REAL))
      word = trace_convert_integer(t, word, from, typed.element);
    else if (to & FORMAT_REAL)
      word = trace_from_real(t, trace_real(t, word, from_size), typed.element);
    else
      word = to_integer(t, trace_real(t, word, from_size), truncates ? SUMAC_OP_TRUNC : SUMAC_OP_RINT, to);
    trace_set_lane(&result, typed.element, lane, word);
  }
  x86_put_lanes(t, &typed, count, &result);
}

const Meaning x86_real_meanings[] = {
    {"add%", operate, SUMAC_OP_ADD},
    {"sub%", operate, SUMAC_OP_SUBTRACT},
    {"mul%", operate, SUMAC_OP_MULTIPLY},
    {"div%", operate, SUMAC_OP_DIVIDE},
    {"sqrt%", operate, SUMAC_OP_SQRT},
    {"addsub%", operate, ADD_OR_SUBTRACT},
    {"round% rndscale%", operate, ROUND_BY_IMMEDIATE},
    {"min%", choose_extreme, IS_LESS},
    {"max%", choose_extreme, IS_GREATER},
    {"hadd%", operate_on_pairs, SUMAC_OP_ADD},
    {"hsub%", operate_on_pairs, SUMAC_OP_SUBTRACT},
    {"fmadd132% fmadd213% fmadd231%", fuse},
    {"fmsub132% fmsub213% fmsub231%", fuse, SUBTRACTS},
    {"fnmadd132% fnmadd213% fnmadd231%", fuse, NEGATES_PRODUCT},
    {"fnmsub132% fnmsub213% fnmsub231%", fuse, NEGATES_PRODUCT | SUBTRACTS},
    {"fmaddsub132% fmaddsub213% fmaddsub231%", fuse, SUBTRACTS_IN_EVEN},
    {"fmsubadd132% fmsubadd213% fmsubadd231%", fuse, SUBTRACTS_IN_ODD},
    {"cmp%", compare},
    {"comi% ucomi%", compare_to_flags},
    {"fpclass%", classify},
    {"cvtss2sd cvtsd2ss cvtps2pd cvtpd2ps", convert},
    {"cvtsi2% cvtusi2% cvtdq2% cvtudq2% cvtqq2% cvtuqq2%", convert},
    {"cvtsd2si cvtss2si cvtpd2dq cvtps2dq cvtpd2qq cvttsd2si cvttss2si cvttsd2usi cvttss2usi", convert},
    {"cvttpd2dq cvttps2dq cvttpd2udq cvttps2udq cvttpd2qq cvttps2qq cvttpd2uqq cvttps2uqq", convert},
    {0}};
