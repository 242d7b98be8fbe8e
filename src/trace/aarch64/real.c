/* The instructions of AArch64 that compute with doubles and floats. */
#include "trace/aarch64/aarch64.h"

#include <math.h>

/* A variant is an operation or a set of outcomes, and some of these. */
enum { OPERATION = 255, NEGATES = 256, NEGATES_ADDEND = 512, OF_MAGNITUDE = 1024, KEEPS_NAN = 2048, UNSIGNED = 4096 };

static SumacNode node_at(Tracer *t, const Arm *a, int i, int lane) {
  return trace_real(t, arm_get(t, a, i, lane), a->operands[i].element);
}

static SumacNode combine(Tracer *t, const Arm *a, SumacNode first, SumacNode second) {
  const SumacNode result = trace_binary(t, a->variant & OPERATION, first, second);
  if (a->variant & KEEPS_NAN) {
    const SumacNode has_nan = trace_binary(t, SUMAC_OP_UNORDERED, first, second);
    return trace_ternary(t, SUMAC_OP_SELECT, has_nan, trace_constant(t, NAN), result);
  }
  if (a->variant & NEGATES) return trace_unary(t, SUMAC_OP_NEGATE, result);
  return a->variant & OF_MAGNITUDE ? trace_unary(t, SUMAC_OP_FABS, result) : result;
}

ARM_LANEWISE(operate) {
  const SumacNode first = node_at(t, a, 1, lane);
  return trace_from_real(t, combine(t, a, first, node_at(t, a, 2, lane)), arm_size(a));
}

ARM_LANEWISE(operate_on_one) {
  const SumacNode result = trace_unary(t, a->variant, node_at(t, a, 1, lane));
  return (a->variant == SUMAC_OP_SQRT ? trace_from_real : trace_from_exact)(t, result, arm_size(a));
}

ARM_LANEWISE(operate_on_pairs) {
  const int count = a->operands[1].num_lanes, source = 1 + 2 * lane / count;
  const SumacNode first = node_at(t, a, source, 2 * lane % count);
  return trace_from_real(t, combine(t, a, first, node_at(t, a, source, 2 * lane % count + 1)), arm_size(a));
}

ARM_LANEWISE(reduce) {
  SumacNode result = node_at(t, a, 1, lane);
  for (int i = 1; i < a->operands[1].num_lanes; i++) result = combine(t, a, result, node_at(t, a, 1, i));
  return trace_from_exact(t, result, arm_size(a));
}

ARM_LANEWISE(fuse) {
  SumacNode factor = node_at(t, a, 1, lane), other = node_at(t, a, 2, lane),
            addend = node_at(t, a, a->count == 4 ? 3 : 0, lane);
  if (a->variant & NEGATES) factor = trace_unary(t, SUMAC_OP_NEGATE, factor);
  if (a->variant & NEGATES_ADDEND) addend = trace_unary(t, SUMAC_OP_NEGATE, addend);
  return trace_from_real(t, trace_ternary(t, SUMAC_OP_FMA, factor, other, addend), arm_size(a));
}

ARM_LANEWISE(move) {
  return a->operands[1].is_real ? trace_from_exact(t, node_at(t, a, 1, lane), arm_size(a)) : arm_get(t, a, 1, lane);
}

ARM_LANEWISE(compare) {
  SumacNode nodes[2];
  for (int i = 0; i < 2; i++) {
    nodes[i] = node_at(t, a, 1 + i, lane);
    if (a->variant & OF_MAGNITUDE) nodes[i] = trace_unary(t, SUMAC_OP_FABS, nodes[i]);
  }
  return trace_mask(t, trace_compare(t, nodes[0], nodes[1], a->variant & ANY_OUTCOME));
}

static void compare_to_flags(Tracer *t, const Arm *a) {
  static const int outcomes[NUM_FLAGS] = {[FLAG_ZERO] = IS_EQUAL,
                                          [FLAG_CARRY] = IS_LESS,
                                          [FLAG_SIGN] = IS_LESS,
                                          [FLAG_OVERFLOW] = IS_UNORDERED,
                                          [FLAG_LESS] = IS_LESS | IS_UNORDERED};
  const SumacNode first = node_at(t, a, 0, 0), second = node_at(t, a, 1, 0);
  Word flags = {{0}};
  for (int i = 0; i < NUM_FLAGS; i++)
    flags.at[i] = trace_cell_of_condition(t, trace_compare(t, first, second, outcomes[i]));
  if (a->count == 4)
    arm_put_flags_if(t, a, flags);
  else
    trace_registers(t)->flags = flags;
}

ARM_LANEWISE(resize) {
  const int from = a->operands[1].element;
  if (a->is_upper && from == 4) lane += 2;
  return trace_from_real(t, node_at(t, a, 1, lane), arm_size(a));
}

/* In the next two a third operand says that the integer has so many bits behind its point. */
static SumacNode scale(Tracer *t, const Arm *a, SumacNode node, int direction) {
  return trace_binary(t, SUMAC_OP_MULTIPLY, node, trace_constant(t, ldexp(1, direction * (int)a->operands[2].value)));
}

static Format format_of(const Arm *a, int i) {
  return (a->variant & UNSIGNED ? FORMAT_UNSIGNED : FORMAT_SIGNED) + a->operands[i].element;
}

ARM_LANEWISE(from_integer) {
  const Word real = trace_convert_integer(t, arm_get(t, a, 1, lane), format_of(a, 1), arm_size(a));
  return trace_from_exact(t, scale(t, a, trace_real(t, real, arm_size(a)), -1), arm_size(a));
}

/* A real that is out of range gives the nearest integer, and NaN gives zero. */
ARM_LANEWISE(to_integer) {
  const bool is_signed = !(a->variant & UNSIGNED);
  const double limit = ldexp(1, 8 * arm_size(a) - is_signed);
  const SumacNode whole = trace_unary(t, a->variant & OPERATION, scale(t, a, node_at(t, a, 1, lane), 1));
  SumacNode node = trace_binary(t, SUMAC_OP_FMIN, whole, trace_constant(t, limit - 1));
  node = trace_binary(t, SUMAC_OP_FMAX, node, trace_constant(t, is_signed ? -limit : 0));
  node = trace_ternary(t, SUMAC_OP_SELECT, trace_binary(t, SUMAC_OP_UNORDERED, whole, whole), SUMAC_ZERO, node);
  return trace_from_whole(t, node, format_of(a, 0));
}

const Meaning arm_real_meanings[] = {{"fmov", move},
                                     {"fadd", operate, SUMAC_OP_ADD},
                                     {"fsub", operate, SUMAC_OP_SUBTRACT},
                                     {"fmul", operate, SUMAC_OP_MULTIPLY},
                                     {"fdiv", operate, SUMAC_OP_DIVIDE},
                                     {"fnmul", operate, SUMAC_OP_MULTIPLY | NEGATES},
                                     {"fabd", operate, SUMAC_OP_SUBTRACT | OF_MAGNITUDE},
                                     {"fminnm", operate, SUMAC_OP_FMIN},
                                     {"fmaxnm", operate, SUMAC_OP_FMAX},
                                     {"fmin", operate, SUMAC_OP_FMIN | KEEPS_NAN},
                                     {"fmax", operate, SUMAC_OP_FMAX | KEEPS_NAN},
                                     {"faddp", operate_on_pairs, SUMAC_OP_ADD},
                                     {"fminnmp", operate_on_pairs, SUMAC_OP_FMIN},
                                     {"fmaxnmp", operate_on_pairs, SUMAC_OP_FMAX},
                                     {"fminp", operate_on_pairs, SUMAC_OP_FMIN | KEEPS_NAN},
                                     {"fmaxp", operate_on_pairs, SUMAC_OP_FMAX | KEEPS_NAN},
                                     {"fminnmv", reduce, SUMAC_OP_FMIN},
                                     {"fmaxnmv", reduce, SUMAC_OP_FMAX},
                                     {"fabs", operate_on_one, SUMAC_OP_FABS},
                                     {"fneg", operate_on_one, SUMAC_OP_NEGATE},
                                     {"fsqrt", operate_on_one, SUMAC_OP_SQRT},
                                     {"frintm", operate_on_one, SUMAC_OP_FLOOR},
                                     {"frintp", operate_on_one, SUMAC_OP_CEIL},
                                     {"frintz", operate_on_one, SUMAC_OP_TRUNC},
                                     {"frinta", operate_on_one, SUMAC_OP_ROUND},
                                     {"frintn frintx frinti", operate_on_one, SUMAC_OP_RINT},
                                     {"fmadd fmla", fuse},
                                     {"fmsub fmls", fuse, NEGATES},
                                     {"fnmadd", fuse, NEGATES | NEGATES_ADDEND},
                                     {"fnmsub", fuse, NEGATES_ADDEND},
                                     {"fcmp fcmpe fccmp fccmpe", compare_to_flags},
                                     {"fcmeq", compare, IS_EQUAL},
                                     {"fcmgt", compare, IS_GREATER},
                                     {"fcmge", compare, IS_GREATER | IS_EQUAL},
                                     {"fcmlt", compare, IS_LESS},
                                     {"fcmle", compare, IS_LESS | IS_EQUAL},
                                     {"facgt", compare, IS_GREATER | OF_MAGNITUDE},
                                     {"facge", compare, IS_GREATER | IS_EQUAL | OF_MAGNITUDE},
                                     {"fcvt fcvtl fcvtl2 fcvtn fcvtn2", resize},
                                     {"scvtf", from_integer},
                                     {"ucvtf", from_integer, UNSIGNED},
                                     {"fcvtzs", to_integer, SUMAC_OP_TRUNC},
                                     {"fcvtms", to_integer, SUMAC_OP_FLOOR},
                                     {"fcvtps", to_integer, SUMAC_OP_CEIL},
                                     {"fcvtas", to_integer, SUMAC_OP_ROUND},
                                     {"fcvtns", to_integer, SUMAC_OP_RINT},
                                     {"fcvtzu", to_integer, SUMAC_OP_TRUNC | UNSIGNED},
                                     {"fcvtmu", to_integer, SUMAC_OP_FLOOR | UNSIGNED},
                                     {"fcvtpu", to_integer, SUMAC_OP_CEIL | UNSIGNED},
                                     {"fcvtau", to_integer, SUMAC_OP_ROUND | UNSIGNED},
                                     {"fcvtnu", to_integer, SUMAC_OP_RINT | UNSIGNED},
                                     {0}};
