/* Between words and the nodes of the tracer's graph. */
#include "trace/machine.h"

#include <math.h>

static SumacNode checked(Tracer *t, SumacNode node) {
  if (SumacGraphGetStatus(t->graph)) trace_need(t, NULL);
  if (node > MAX_NODES) trace_refuse(t, "it has more than %d operations", MAX_NODES);
  return node;
}

SumacNode trace_ternary(Tracer *t, SumacOperation operation, SumacNode a, SumacNode b, SumacNode c) {
  return checked(t, SumacGraphApply(t->graph, operation, a, b, c));
}

SumacNode trace_binary(Tracer *t, SumacOperation operation, SumacNode a, SumacNode b) {
  return trace_ternary(t, operation, a, b, SUMAC_NO_NODE);
}

SumacNode trace_unary(Tracer *t, SumacOperation operation, SumacNode a) {
  return trace_ternary(t, operation, a, SUMAC_NO_NODE, SUMAC_NO_NODE);
}

SumacNode trace_constant(Tracer *t, double value) { return checked(t, SumacGraphConstant(t->graph, value)); }

static SumacNode add_input(Tracer *t, const Term *origin, bool is_uniform, double value) {
  const SumacNode node = checked(t, is_uniform ? SumacGraphParameter(t->graph, value) : SumacGraphVariable(t->graph));
  trace_term(t, (TermKey){.kind = TERM_ORIGIN, .detail = (uint32_t)node})->result.at[0] = trace_number_of(t, origin);
  return node;
}

static SumacNode find_input(Tracer *t, TermKey key, bool is_uniform, double value) {
  Term *term = trace_term(t, key);
  if (!term->has_result) term->result.at[0] = (Cell)add_input(t, term, is_uniform, value);
  term->has_result = true;
  return (SumacNode)term->result.at[0];
}

/* Each is a new variable, since two undefined values need not be equal. */
SumacNode trace_undefined_node(Tracer *t, Cause cause) { return add_input(t, &t->terms[FIRST_TERM + cause], false, 0); }

Word trace_import(Tracer *t, SumacNode node) {
  if (node == SUMAC_NO_NODE) return trace_undefined(UNINITIALIZED, 8);
  const SumacNodeData data = SumacGraphGetNode(t->callers_graph, node);
  if (data.operation == SUMAC_OP_CONSTANT) return trace_from_exact(t, trace_constant(t, data.value), 8);
  const TermKey key = {.kind = TERM_IMPORT, .detail = (uint32_t)node};
  return trace_from_exact(t, find_input(t, key, data.is_uniform, data.value), 8);
}

double trace_decode_number(uint64_t bits, Format format) {
  const int size = (int)(format & FORMAT_SIZE);
  if (format & FORMAT_SIGNED) return (double)trace_signed(bits, size);
  if (format & FORMAT_UNSIGNED) return (double)trace_low_bits(bits, size);
  const union {
    uint64_t bits;
    double as_double;
    float as_float;
  } number = {bits};
  return size == 8 ? number.as_double : number.as_float;
}

/* Returns SUMAC_NO_NODE unless the word is consecutive bytes of writable memory. */
static SumacNode find_parameter(Tracer *t, Word word, Format format) {
  uint64_t start = 0, bits = 0;
  for (uint32_t i = 0; i < (format & FORMAT_SIZE); i++) {
    if (word.at[i] < 256) return SUMAC_NO_NODE;
    const Term *term = trace_term_of(t, word.at[i]);
    if (term->key.kind != TERM_MEMORY) return SUMAC_NO_NODE;
    const uint64_t address = trace_bits(term->key.a) + word.at[i] % 8;
    if (i == 0) start = address;
    if (address != start + i) return SUMAC_NO_NODE;
    bits |= (uint64_t)term->result.at[word.at[i] % 8] << 8 * i;
  }
  const TermKey key = {.kind = TERM_PARAMETER, .detail = format, .a = trace_known(start)};
  return find_input(t, key, true, trace_decode_number(bits, format));
}

/* The format of an integer without the bytes that only extend it. */
static Format narrow(const Tracer *t, Word word, Format format) {
  int size = (int)(format & FORMAT_SIZE);
  const Cell top = word.at[size - 1];
  const bool extends = top >= 256 && format & FORMAT_SIGNED && trace_term_of(t, top)->key.kind == TERM_EXTENSION;
  if (top != 0 && !extends) return format;
  while (size > 1 && word.at[size - 1] == top) size--;
  if (!extends) return FORMAT_UNSIGNED + size;
  return trace_term_of(t, top)->key.a.at[0] == word.at[size - 1] ? narrow(t, word, FORMAT_SIGNED + size) : format;
}

static SumacNode number_of_plain_word(Tracer *t, Word word, Format format) {
  if (!(format & FORMAT_REAL)) format = narrow(t, word, format);
  const int size = (int)(format & FORMAT_SIZE);
  word = trace_cut(word, size);
  const Term *term = trace_whole_term(t, word, size,
                                      !(format & FORMAT_REAL) ? TERM_WHOLE
                                      : size == 8             ? TERM_DOUBLE
                                                              : TERM_FLOAT);
  if (term && (format & FORMAT_REAL || term->key.a.at[0] == format)) return (SumacNode)term->key.detail;
  const SumacNode parameter = find_parameter(t, word, format);
  if (parameter != SUMAC_NO_NODE) return parameter;
  for (int i = 0; i < size; i++) {
    if (trace_can_fix(t, word.at[i])) continue;
    const TermKey *key = &trace_term_of(t, word.at[i])->key;
    if (key->kind == TERM_UNDEFINED) return trace_undefined_node(t, key->detail);
    return trace_undefined_node(t, key->kind == TERM_WHOLE ? COMPUTED_INTEGER : BITS_OF_REAL);
  }
  return trace_constant(t, trace_decode_number(trace_fix(t, word), format));
}

static SumacNode number_of_word(Tracer *t, Word word, Format format) {
  if (trace_is_known(word) && trace_bits(word) >> 40 == TRACE_REGION(0) >> 40)
    return trace_undefined_node(t, OF_CALLER);
  if (trace_is_known(word)) return trace_constant(t, trace_decode_number(trace_bits(word), format));
  const Condition condition = trace_find_selection(t, word, trace_known(0));
  if (!condition) return number_of_plain_word(t, word, format);
  Term *memo = trace_term(t, (TermKey){.kind = TERM_NODE_OF_WORD, .detail = format, .a = word});
  if (!memo->has_result) {
    const SumacNode a = number_of_word(t, trace_assume(t, word, condition, true), format);
    const SumacNode b = number_of_word(t, trace_assume(t, word, condition, false), format);
    memo->result.at[0] = (Cell)trace_ternary(t, SUMAC_OP_SELECT, trace_node_of_condition(t, condition), a, b);
    memo->has_result = true;
  }
  return (SumacNode)memo->result.at[0];
}

SumacNode trace_number(Tracer *t, Word word, Format format) {
  return number_of_word(t, trace_cut(word, (int)(format & FORMAT_SIZE)), format);
}

Word trace_from_exact(Tracer *t, SumacNode node, int size) {
  const SumacNodeData data = SumacGraphGetNode(t->graph, node);
  if (data.operation != SUMAC_OP_CONSTANT) {
    const TermKey key = {.kind = size == 8 ? TERM_DOUBLE : TERM_FLOAT, .detail = (uint32_t)node};
    return trace_bytes_of(t, trace_term(t, key), size);
  }
  const float single = (float)data.value;
  uint64_t bits = 0;
  memcpy(&bits, size == 8 ? (const void *)&data.value : &single, size == 8 ? 8 : 4);
  return trace_known(bits);
}

Word trace_from_real(Tracer *t, SumacNode node, int size) {
  return trace_from_exact(t, size == 8 ? node : trace_unary(t, SUMAC_OP_TO_SINGLE, node), size);
}

uint64_t trace_encode_whole(double value, Format format) {
  if (format & FORMAT_UNSIGNED) return value >= 0x1p64 ? UINT64_MAX : (uint64_t)value;
  return (uint64_t)(value >= 0x1p63 ? INT64_MAX : (int64_t)value);
}

Word trace_from_whole(Tracer *t, SumacNode node, Format format) {
  const int size = (int)(format & FORMAT_SIZE);
  node = trace_binary(t, SUMAC_OP_ADD, node, SUMAC_ZERO); /* No integer is -0. */
  const SumacNodeData data = SumacGraphGetNode(t->graph, node);
  if (data.operation == SUMAC_OP_CONSTANT) return trace_cut(trace_known(trace_encode_whole(data.value, format)), size);
  return trace_bytes_of(t, trace_term(t, (TermKey){.kind = TERM_WHOLE, .detail = (uint32_t)node, .a = {{format}}}),
                        size);
}

Word trace_convert_integer(Tracer *t, Word word, Format format, int size) {
  if (size == 4 && (format & FORMAT_SIZE) == 8 && trace_is_known(word)) { /* By way of a double it would round twice. */
    const float value = format & FORMAT_SIGNED ? (float)(int64_t)trace_bits(word) : (float)trace_bits(word);
    return trace_from_exact(t, trace_constant(t, value), size);
  }
  return trace_from_real(t, trace_number(t, word, format), size);
}
