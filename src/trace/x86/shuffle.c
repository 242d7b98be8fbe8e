/* The instructions of x86-64 that rearrange or blend elements. Most act within each block of 16 bytes. */
#include "trace/x86/x86.h"

enum { NO_ELEMENT = -1 };

typedef enum {
  UNPACK_LOW,
  UNPACK_HIGH,
  DUPLICATE_EVEN,
  DUPLICATE_ODD,
  SHUFFLE,
  SHUFFLE_ONE,
  SHUFFLE_LOW_WORDS,
  SHUFFLE_HIGH_WORDS,
  PERMUTE_FOUR,
  PERMUTE_TWO_BLOCKS,
  SHUFFLE_BLOCKS,
  ALIGN,
  ALIGN_IN_BLOCKS,
  SHIFT_BYTES_RIGHT,
  SHIFT_BYTES_LEFT,
  BLEND
} Pattern;

/* Which element goes to a lane. Those of the last source come first, and then those of the source before it. */
static int choose_element(const X86 *x, int lane) {
  const int count = x86_count_lanes(x), in_block = 16 / x->element, bits = x->immediate;
  const int place = lane % in_block, block = lane / in_block, start = lane - place;
  const int shuffled = start + (x->element == 8 ? bits >> lane & 1 : bits >> 2 * (place % 4) & 3);
  switch ((Pattern)x->variant) {
  case UNPACK_LOW: return (lane % 2 ? 0 : count) + start + place / 2;
  case UNPACK_HIGH: return (lane % 2 ? 0 : count) + start + (in_block + place) / 2;
  case DUPLICATE_EVEN: return lane & ~1;
  case DUPLICATE_ODD: return lane | 1;
  case SHUFFLE: return (place < in_block / 2 ? count : 0) + shuffled;
  case SHUFFLE_ONE: return shuffled;
  case SHUFFLE_LOW_WORDS: return place < 4 ? shuffled : lane;
  case SHUFFLE_HIGH_WORDS: return place < 4 ? lane : shuffled + 4;
  case PERMUTE_FOUR: return lane - lane % 4 + (bits >> 2 * (lane % 4) & 3);
  case PERMUTE_TWO_BLOCKS: return bits >> 4 * block & 8 ? NO_ELEMENT : ((bits >> 4 * block & 3) ^ 2) * in_block + place;
  case SHUFFLE_BLOCKS:
    return (lane < count / 2 ? count : 0) + (x->width == 32 ? bits >> block & 1 : bits >> 2 * block & 3) * in_block +
           place;
  case ALIGN: return lane + bits % count;
  case ALIGN_IN_BLOCKS:
    return place + bits < 16 ? lane + bits : place + bits < 32 ? count + lane + bits - 16 : NO_ELEMENT;
  case SHIFT_BYTES_RIGHT: return place + bits < 16 ? lane + bits : NO_ELEMENT;
  case SHIFT_BYTES_LEFT: return place >= bits ? lane - bits : NO_ELEMENT;
  case BLEND: return bits >> lane % 8 & 1 ? lane : count + lane;
  }
  return NO_ELEMENT;
}

static void rearrange(Tracer *t, const X86 *x) {
  const Vector sources[2] = {x86_get_vector(t, x, -1), x86_get_vector(t, x, -2)};
  const int count = x86_count_lanes(x);
  Vector result = {{0}};
  for (int lane = 0; lane < count; lane++) {
    const int from = choose_element(x, lane);
    if (from != NO_ELEMENT)
      trace_set_lane(&result, x->element, lane, trace_lane(&sources[from / count], x->element, from % count));
  }
  x86_put_vector(t, x, &result);
}

/* The index of a lane that is of no use may be undefined, and then so is the lane. */
static bool get_index(Tracer *t, const X86 *x, const Vector *indices, int lane, Vector *result, int *index) {
  const Word low = {{indices->at[x->element * lane]}};
  const bool is_defined = !(trace_contents(t, low) & HAS_UNDEFINED);
  if (is_defined) *index = (int)trace_fix(t, low);
  trace_set_lane(result, x->element, lane, trace_undefined(COMPUTED_INTEGER, x->element));
  return is_defined;
}

static void permute_in_blocks(Tracer *t, const X86 *x) {
  if (x->has_immediate) {
    rearrange(t, x);
    return;
  }
  const Vector indices = x86_get_vector(t, x, -1), source = x86_get_vector(t, x, -2);
  const int in_block = 16 / x->element;
  Vector result = {{0}};
  for (int lane = 0, index; lane < x86_count_lanes(x); lane++) {
    if (!get_index(t, x, &indices, lane, &result, &index)) continue;
    const Word word =
        trace_lane(&source, x->element, lane - lane % in_block + (x->element == 8 ? index / 2 : index) % in_block);
    trace_set_lane(&result, x->element, lane, x->element == 1 && index >= 128 ? trace_known(0) : word);
  }
  x86_put_vector(t, x, &result);
}

static void look_up(Tracer *t, const X86 *x, int of_indices, int first_table, int second_table) {
  const Vector indices = x86_get_vector(t, x, of_indices);
  const Vector tables[2] = {x86_get_vector(t, x, first_table), x86_get_vector(t, x, second_table)};
  const int count = x86_count_lanes(x);
  Vector result = {{0}};
  for (int lane = 0, index; lane < count; lane++)
    if (get_index(t, x, &indices, lane, &result, &index))
      trace_set_lane(&result, x->element, lane, trace_lane(&tables[index / count % 2], x->element, index % count));
  x86_put_vector(t, x, &result);
}

static void permute(Tracer *t, const X86 *x) {
  if (x->has_immediate)
    rearrange(t, x);
  else
    look_up(t, x, 1, 2, 2);
}

/* The variant is the operand that has the indices. */
static void permute_two(Tracer *t, const X86 *x) { look_up(t, x, x->variant, !x->variant, 2); }

static void blend_by_vector(Tracer *t, const X86 *x) {
  const int first = x->is_legacy ? 0 : 1;
  const Vector mask = x->is_legacy ? trace_registers(t)->vectors[0] : x86_get_vector(t, x, 3);
  const Vector chosen = x86_get_vector(t, x, first + 1);
  Vector result = x86_get_vector(t, x, first);
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    const Word a = trace_lane(&chosen, x->element, lane), b = trace_lane(&result, x->element, lane);
    trace_set_lane(&result, x->element, lane, trace_select(t, x86_is_negative(t, &mask, x->element, lane), a, b));
  }
  x86_put_unmasked(t, x, &result);
}

static void blend_by_mask(Tracer *t, const X86 *x) {
  const Vector chosen = x86_get_vector(t, x, -1);
  Vector result = x->zeroes ? (Vector){{0}} : x86_get_vector(t, x, -2);
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    const Word a = trace_lane(&chosen, x->element, lane), b = trace_lane(&result, x->element, lane);
    trace_set_lane(&result, x->element, lane, trace_select(t, x86_is_enabled(t, x, lane), a, b));
  }
  x86_put_unmasked(t, x, &result);
}

static void expand(Tracer *t, const X86 *x) {
  const Vector source = x86_get_vector(t, x, -1);
  Vector result = {{0}};
  for (int lane = 0, next = 0; lane < x86_count_lanes(x); lane++)
    if (trace_fix(t, (Word){{trace_cell_of_condition(t, x86_is_enabled(t, x, lane))}}))
      trace_set_lane(&result, x->element, lane, trace_lane(&source, x->element, next++));
  x86_put_vector(t, x, &result);
}

const Meaning x86_shuffle_meanings[] = {{"unpckl% punpcklqdq", rearrange, UNPACK_LOW, 8},
                                        {"unpckh% punpckhqdq", rearrange, UNPACK_HIGH, 8},
                                        {"punpckldq", rearrange, UNPACK_LOW, 4},
                                        {"punpckhdq", rearrange, UNPACK_HIGH, 4},
                                        {"punpcklwd", rearrange, UNPACK_LOW, 2},
                                        {"punpckhwd", rearrange, UNPACK_HIGH, 2},
                                        {"punpcklbw", rearrange, UNPACK_LOW, 1},
                                        {"punpckhbw", rearrange, UNPACK_HIGH, 1},
                                        {"movddup", rearrange, DUPLICATE_EVEN, 8},
                                        {"movsldup", rearrange, DUPLICATE_EVEN, 4},
                                        {"movshdup", rearrange, DUPLICATE_ODD, 4},
                                        {"shuf%", rearrange, SHUFFLE},
                                        {"pshufd", rearrange, SHUFFLE_ONE, 4},
                                        {"pshuflw", rearrange, SHUFFLE_LOW_WORDS, 2},
                                        {"pshufhw", rearrange, SHUFFLE_HIGH_WORDS, 2},
                                        {"perm2f128 perm2i128", rearrange, PERMUTE_TWO_BLOCKS, 8},
                                        {"shuff64x2 shufi64x2", rearrange, SHUFFLE_BLOCKS, 8},
                                        {"shuff32x4 shufi32x4", rearrange, SHUFFLE_BLOCKS, 4},
                                        {"align#", rearrange, ALIGN},
                                        {"palignr", rearrange, ALIGN_IN_BLOCKS, 1},
                                        {"psrldq", rearrange, SHIFT_BYTES_RIGHT, 1},
                                        {"pslldq", rearrange, SHIFT_BYTES_LEFT, 1},
                                        {"blend% pblend#", rearrange, BLEND},
                                        {"permil% pshufb", permute_in_blocks, SHUFFLE_ONE, 1},
                                        {"perm% perm#", permute, PERMUTE_FOUR},
                                        {"permi2% permi2#", permute_two, 0},
                                        {"permt2% permt2#", permute_two, 1},
                                        {"blendv% pblendvb", blend_by_vector, 0, 1},
                                        {"blendm% pblendm#", blend_by_mask},
                                        {"expand% pexpand#", expand},
                                        {0}};
