/* The instructions of x86-64 that move elements between vectors, memory and integer registers. */
#include "trace/x86/x86.h"

/* The elements that a mask leaves out are not read, and may be unmapped. */
static Vector get_source(Tracer *t, const X86 *x) {
  const Operand *source = x86_last(x);
  if (!x->mask || source->place != IN_MEMORY) return x86_get_vector(t, x, -1);
  Vector vector = {{0}};
  for (int lane = 0; lane < x86_count_lanes(x); lane++)
    if (x86_is_enabled(t, x, lane) != NEVER)
      trace_load(t, x86_address(t, source) + x->element * lane, x->element, vector.at + x->element * lane);
  return vector;
}

static void move_whole(Tracer *t, const X86 *x) {
  const Vector vector = get_source(t, x);
  x86_put_vector(t, x, &vector);
}

/* With the variant 1 a move between registers keeps the other elements of the first source. */
static void move_first(Tracer *t, const X86 *x) {
  const bool keeps = x->variant && x->operands[0].place == IN_VECTOR && x86_last(x)->place == IN_VECTOR;
  const Vector source = get_source(t, x);
  Vector result = keeps ? x86_get_vector(t, x, -2) : (Vector){{0}};
  trace_copy(result.at, source.at, x->element);
  x86_put_vector(t, x, &result);
}

enum { TO_HIGH = 1, FROM_HIGH = 2 };
static void move_half(Tracer *t, const X86 *x) {
  const Vector source = x86_get_vector(t, x, -1);
  if (x->operands[0].place == IN_MEMORY) {
    x86_put(t, x, 0, source.words[x->variant & TO_HIGH]);
    return;
  }
  Vector result = x86_get_vector(t, x, -2);
  result.words[x->variant & TO_HIGH] = source.words[x->variant == FROM_HIGH];
  x86_put_unmasked(t, x, &result);
}

/* Here and in the next two the variant is the size of the piece, if that is not an element. */
static void broadcast(Tracer *t, const X86 *x) {
  const int size = x->variant ? x->variant : x->element;
  Vector vector = x86_get_vector(t, x, -1);
  for (int i = size; i < x->width; i++) vector.at[i] = vector.at[i - size];
  x86_put_vector(t, x, &vector);
}

static void insert(Tracer *t, const X86 *x) {
  const int size = x->variant ? x->variant : x->element;
  const Vector piece = x86_get_vector(t, x, -1);
  Vector result = x86_get_vector(t, x, -2);
  trace_copy(result.at + x->immediate * size % x->width, piece.at, size);
  x86_put_vector(t, x, &result);
}

static void extract(Tracer *t, const X86 *x) {
  const int size = x->variant ? x->variant : x->element;
  const Vector source = x86_get_vector(t, x, -1);
  Vector result = {{0}};
  trace_copy(result.at, source.at + x->immediate * size % x->width, size);
  x86_put_vector(t, x, &result);
}

static void insert_float(Tracer *t, const X86 *x) {
  const Vector source = x86_get_vector(t, x, -1);
  Vector result = x86_get_vector(t, x, -2);
  const int from = x86_last(x)->place == IN_MEMORY ? 0 : x->immediate >> 6;
  trace_set_lane(&result, 4, x->immediate >> 4 & 3, trace_lane(&source, 4, from));
  for (int lane = 0; lane < 4; lane++)
    if (x->immediate >> lane & 1) trace_set_lane(&result, 4, lane, trace_known(0));
  x86_put_unmasked(t, x, &result);
}

/* The moves of AVX whose mask is a vector. */
static void move_masked(Tracer *t, const X86 *x) {
  const int element = x->element;
  const bool stores = x->operands[0].place == IN_MEMORY;
  const uint64_t address = x86_address(t, &x->operands[stores ? 0 : 2]);
  const Vector mask = x86_get_vector(t, x, 1);
  Vector vector = stores ? x86_get_vector(t, x, 2) : (Vector){{0}};
  for (int lane = 0; lane < x86_count_lanes(x); lane++) {
    const Condition is_enabled = x86_is_negative(t, &mask, element, lane);
    if (is_enabled == NEVER) continue;
    if (stores)
      trace_store_if(t, is_enabled, address + element * lane, element, trace_lane(&vector, element, lane));
    else {
      const Word word = trace_load_word(t, address + element * lane, element);
      trace_set_lane(&vector, element, lane, trace_select(t, is_enabled, word, trace_known(0)));
    }
  }
  if (!stores) x86_put_unmasked(t, x, &vector);
}

/* For gathers and scatters the variant is the size of an index. */
static int count_indices(const X86 *x) { return x->width / SUMAC_MAX(x->element, x->variant); }

static uint64_t address_of_lane(Tracer *t, const X86 *x, const Operand *memory, int lane) {
  Operand base = *memory;
  base.index = NO_REGISTER;
  const uint64_t index = trace_fix(t, trace_lane(&trace_registers(t)->vectors[memory->index], x->variant, lane));
  return x86_address(t, &base) + memory->scale * (uint64_t)trace_signed(index, x->variant);
}

static void gather(Tracer *t, const X86 *x) {
  Registers *registers = trace_registers(t);
  Vector *mask = x->mask ? &registers->masks[x->mask] : &registers->vectors[x->operands[2].number], result = {{0}};
  for (int lane = 0; lane < count_indices(x); lane++) {
    const Condition is_enabled = x->mask ? x86_is_enabled(t, x, lane) : x86_is_negative(t, mask, x->element, lane);
    Word word = trace_lane(&registers->vectors[x->operands[0].number], x->element, lane);
    if (is_enabled != NEVER)
      word = trace_select(t, is_enabled, trace_load_word(t, address_of_lane(t, x, &x->operands[1], lane), x->element),
                          word);
    trace_set_lane(&result, x->element, lane, word);
  }
  x86_put_unmasked(t, x, &result);
  *mask = (Vector){{0}};
}

static void scatter(Tracer *t, const X86 *x) {
  const Vector source = x86_get_vector(t, x, 1);
  for (int lane = 0; lane < count_indices(x); lane++) {
    const Condition is_enabled = x86_is_enabled(t, x, lane);
    if (is_enabled == NEVER) continue;
    const uint64_t address = address_of_lane(t, x, &x->operands[0], lane);
    trace_store_if(t, is_enabled, address, x->element, trace_lane(&source, x->element, lane));
  }
  trace_registers(t)->masks[x->mask] = (Vector){{0}};
}

/* The variant is the size of a source's element, and negative if its sign is extended. */
static void resize(Tracer *t, const X86 *x) {
  const int from = abs(x->variant);
  const Vector source = x86_get_vector(t, x, -1);
  Vector result = {{0}};
  const int count = x->width / SUMAC_MAX(from, x->element);
  for (int lane = 0; lane < count; lane++) {
    const Word word = trace_lane(&source, from, lane);
    trace_set_lane(&result, x->element, lane, x->variant < 0 ? trace_extend(t, word, from) : word);
  }
  x86_put_lanes(t, x, count, &result);
}

static void move_signs(Tracer *t, const X86 *x) {
  const Vector source = x86_get_vector(t, x, 1);
  Vector bits = {{0}};
  for (int lane = 0; lane < x86_count_lanes(x); lane++)
    bits.at[lane] = trace_cell_of_condition(t, x86_is_negative(t, &source, x->element, lane));
  if (x->operands[0].place == IN_MASK)
    trace_registers(t)->masks[x->operands[0].number] = bits;
  else
    x86_put(t, x, 0, x86_pack_bits(t, x86_count_lanes(x), bits.at));
}

const Meaning x86_move_meanings[] = {{"mov%", move_first, 1},
                                     {"mova% movu% movnt%", move_whole},
                                     {"movdqa movdqu movdqa64 movdqu64 lddqu movntdq movntdqa", move_whole, 0, 8},
                                     {"movdqa32 movdqu32", move_whole, 0, 4},
                                     {"movdqu16", move_whole, 0, 2},
                                     {"movdqu8", move_whole, 0, 1},
                                     {"movd", move_first, 0, 4},
                                     {"movq", move_first, 0, 8},
                                     {"movhlps", move_half, FROM_HIGH},
                                     {"movlhps movh%", move_half, TO_HIGH},
                                     {"movl%", move_half},
                                     {"pbroadcast#", broadcast},
                                     {"broadcastss", broadcast, 0, 4},
                                     {"broadcastsd", broadcast, 0, 8},
                                     {"broadcastf32x2 broadcasti32x2", broadcast, 8, 4},
                                     {"broadcastf128 broadcasti128 broadcastf64x2 broadcasti64x2", broadcast, 16, 8},
                                     {"broadcastf32x4 broadcasti32x4", broadcast, 16, 4},
                                     {"broadcastf64x4 broadcasti64x4", broadcast, 32, 8},
                                     {"broadcastf32x8 broadcasti32x8", broadcast, 32, 4},
                                     {"pinsr#", insert},
                                     {"insertps", insert_float},
                                     {"insertf128 inserti128 insertf64x2 inserti64x2", insert, 16, 8},
                                     {"insertf32x4 inserti32x4", insert, 16, 4},
                                     {"insertf64x4 inserti64x4", insert, 32, 8},
                                     {"insertf32x8 inserti32x8", insert, 32, 4},
                                     {"pextr# extractps", extract, 0, 4},
                                     {"extractf128 extracti128 extractf64x2 extracti64x2", extract, 16, 8},
                                     {"extractf32x4 extracti32x4", extract, 16, 4},
                                     {"extractf64x4 extracti64x4", extract, 32, 8},
                                     {"extractf32x8 extracti32x8", extract, 32, 4},
                                     {"maskmov% pmaskmov#", move_masked},
                                     {"gatherd% pgatherd#", gather, 4},
                                     {"gatherq% pgatherq#", gather, 8},
                                     {"scatterd% pscatterd#", scatter, 4},
                                     {"scatterq% pscatterq#", scatter, 8},
                                     {"pmovsxb#", resize, -1},
                                     {"pmovsxw#", resize, -2},
                                     {"pmovsxd#", resize, -4},
                                     {"pmovzxb#", resize, 1},
                                     {"pmovzxw# pmovw#", resize, 2},
                                     {"pmovzxd# pmovd#", resize, 4},
                                     {"pmovq#", resize, 8},
                                     {"movmsk% pmovmskb pmov#2m", move_signs, 0, 1},
                                     {0}};
