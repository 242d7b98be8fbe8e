/* The instructions of AArch64 that rearrange or blend elements. */
#include "trace/aarch64/aarch64.h"

typedef enum { ZIP, UNZIP, TRANSPOSE, EXTRACT } Pattern;

ARM_LANEWISE(rearrange) {
  const int count = a->operands[0].num_lanes, second = a->is_upper, side = lane % 2 * count;
  int from = lane + (int)a->operands[3].value; /* Among the elements of the first source and then of the second. */
  if (a->variant == ZIP) from = side + (second * count + lane) / 2;
  if (a->variant == UNZIP) from = 2 * lane + second;
  if (a->variant == TRANSPOSE) from = side + lane - lane % 2 + second;
  return arm_get(t, a, 1 + from / count, from % count);
}

/* Reverses the elements within pieces whose size is the variant. Those of an integer register are its bytes. */
static void reverse(Tracer *t, const Arm *a) {
  const int element = a->operands[0].place == IN_VECTOR ? arm_size(a) : 1;
  const int piece = a->variant ? a->variant : arm_size(a);
  const Vector source = arm_get_vector(t, &a->operands[1]);
  Vector result = {{0}};
  for (int i = 0; i < 16; i++) result.at[i] = source.at[i ^ (piece - element)];
  arm_put_vector(t, &a->operands[0], &result);
}

/* An index out of range gives zero, or with the variant 1 keeps the destination. */
ARM_LANEWISE(look_up) {
  const Operand *table = &a->operands[1];
  const Word word = arm_get(t, a, 2, lane);
  if (trace_contents(t, word) & HAS_UNDEFINED) return trace_undefined(COMPUTED_INTEGER, 1);
  const int index = (int)trace_fix(t, word);
  if (index >= 16 * table->num_registers) return a->variant ? arm_get(t, a, 0, lane) : trace_known(0);
  return trace_lane(&trace_registers(t)->vectors[(table->number + index / 16) % 32], 1, index % 16);
}

/* The variant is the table of trace_combine_three(), with the destination as the first operand. */
static void blend(Tracer *t, const Arm *a) {
  Vector vectors[3];
  for (int i = 0; i < 3; i++) vectors[i] = arm_get_vector(t, &a->operands[i]);
  for (int i = 0; i < a->operands[0].num_lanes / 8; i++)
    vectors[0].words[i] =
        trace_combine_three(t, a->variant, vectors[0].words[i], vectors[1].words[i], vectors[2].words[i]);
  arm_put_vector(t, &a->operands[0], &vectors[0]);
}

const Meaning arm_shuffle_meanings[] = {{"zip1 zip2", rearrange, ZIP},
                                        {"uzp1 uzp2", rearrange, UNZIP},
                                        {"trn1 trn2", rearrange, TRANSPOSE},
                                        {"ext", rearrange, EXTRACT},
                                        {"rev", reverse},
                                        {"rev16", reverse, 2},
                                        {"rev32", reverse, 4},
                                        {"rev64", reverse, 8},
                                        {"tbl", look_up},
                                        {"tbx", look_up, 1},
                                        {"bsl", blend, 0xca},
                                        {"bit", blend, 0xd8},
                                        {"bif", blend, 0xe4},
                                        {0}};
