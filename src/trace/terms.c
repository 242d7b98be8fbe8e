/* The table of terms, selections between words, and the fixing of a word at its present value. */
#include "trace/machine.h"

#include <math.h>
#include <sys/mman.h>

static uint32_t *find_bucket(const Tracer *t, const TermKey *key) {
  uint64_t parts[sizeof *key / 8], hash = 0;
  memcpy(parts, key, sizeof parts);
  for (int i = 0; i < TRACE_COUNT(parts); i++) hash = (hash ^ hash >> 29 ^ parts[i]) * 0x9e3779b97f4a7c15U;
  for (hash >>= 32;; hash++) {
    uint32_t *bucket = &t->buckets[hash & (t->num_buckets - 1)];
    if (!*bucket || memcmp(&t->terms[*bucket].key, key, sizeof *key) == 0) return bucket;
  }
}

static void grow_buckets(Tracer *t) {
  const uint32_t count = SUMAC_MAX(4 * t->num_buckets, 2048);
  uint32_t *buckets = trace_need(t, calloc(count, sizeof *buckets));
  free(t->buckets);
  t->buckets = buckets;
  t->num_buckets = count;
  for (uint32_t i = FIRST_TERM; i < t->num_terms; i++) *find_bucket(t, &t->terms[i].key) = i;
}

Term *trace_term(Tracer *t, TermKey key) {
  if (2 * t->num_terms >= t->num_buckets) grow_buckets(t);
  uint32_t *bucket = find_bucket(t, &key);
  if (*bucket) return &t->terms[*bucket];
  if (t->num_terms == MAX_TERMS) trace_refuse(t, "it has too many values and cases to keep apart (over %d)", MAX_TERMS);
  static const uint8_t contents[] = {HAS_UNDEFINED, HAS_DOUBLE, HAS_FLOAT, HAS_OTHER, HAS_MEMORY};
  *bucket = t->num_terms++;
  t->terms[*bucket] = (Term){.key = key, .contents = key.kind <= TERM_MEMORY ? contents[key.kind] : HAS_OTHER};
  return &t->terms[*bucket];
}

void trace_begin_terms(Tracer *t) {
  /* Only the pages that are used take memory or time, which malloc() does not promise. */
  void *terms = mmap(NULL, MAX_TERMS * sizeof *t->terms, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  t->terms = trace_need(t, terms == MAP_FAILED ? NULL : terms);
  t->num_terms = FIRST_TERM;
  for (uint32_t cause = 0; cause < NUM_CAUSES; cause++)
    trace_term(t, (TermKey){.kind = TERM_UNDEFINED, .detail = cause});
}

void trace_end_terms(Tracer *t) {
  if (t->terms) munmap(t->terms, MAX_TERMS * sizeof *t->terms);
  free(t->buckets);
}

const char *trace_describe_cause(Cause cause) {
  static const char *const texts[NUM_CAUSES] = {[UNINITIALIZED] = "it uses a value that it has not initialized",
                                                [OF_CALLER] = "it uses a value that belongs to its caller",
                                                [PAST_ARGUMENT] = "it uses a value from past the end of an argument",
                                                [BITS_OF_REAL] = "it computes with the bits of a real number",
                                                [COMPUTED_INTEGER] =
                                                    "it computes an index or another integer from its inputs",
                                                [TOO_DEEP] = "a value depends on too many branches"};
  return texts[cause];
}

Word trace_bytes_of(const Tracer *t, const Term *term, int size) {
  Word word = {{0}};
  for (int i = 0; i < size; i++) word.at[i] = 8 * trace_number_of(t, term) + i;
  return word;
}

const Term *trace_whole_term(const Tracer *t, Word word, int size, TermKind kind) {
  if (word.at[0] < 256) return NULL;
  const Term *term = trace_term_of(t, word.at[0]);
  return term->key.kind == kind && trace_same(word, trace_bytes_of(t, term, size)) ? term : NULL;
}

int trace_contents(const Tracer *t, Word word) {
  int contents = 0;
  for (int i = 0; i < 8; i++)
    if (word.at[i] >= 256) contents |= trace_term_of(t, word.at[i])->contents;
  return contents;
}

static int depth_of(const Tracer *t, Word word) {
  int depth = 0;
  for (int i = 0; i < 8; i++)
    if (word.at[i] >= 256) depth = SUMAC_MAX(depth, trace_term_of(t, word.at[i])->depth);
  return depth;
}

/* Of a condition and its opposite, exactly one holds when all operands are NaN. */
static bool holds_for_nan(const Tracer *t, Condition condition) {
  while (condition > ALWAYS) condition = t->terms[condition].key.a.at[3];
  return condition;
}

Word trace_select(Tracer *t, Condition condition, Word a, Word b) {
  if (condition <= ALWAYS || trace_same(a, b)) return condition == NEVER ? b : a;
  if (holds_for_nan(t, condition)) return trace_select(t, trace_not(t, condition), b, a);
  TermKey key = {TERM_SELECTION, condition, trace_assume(t, a, condition, true), trace_assume(t, b, condition, false)};
  Word word = key.a;
  bool differs[8];
  for (int i = 0; i < 8; i++) {
    differs[i] = key.a.at[i] != key.b.at[i];
    if (!differs[i]) key.a.at[i] = key.b.at[i] = 0;
  }
  const int depth = 1 + SUMAC_MAX(depth_of(t, key.a), depth_of(t, key.b));
  if (depth > MAX_SELECTION_DEPTH) return trace_undefined(TOO_DEEP, 8);
  Term *term = trace_term(t, key);
  term->depth = depth;
  term->contents = trace_contents(t, key.a) | trace_contents(t, key.b);
  for (int i = 0; i < 8; i++)
    if (differs[i]) word.at[i] = 8 * trace_number_of(t, term) + i;
  return word;
}

/* A selection between known values comes first. It is often a mask, and then the other word need not be taken apart.
 * Among such, the newest test comes first, so that sums of them nest in one order and share their parts. Among others
 * the newest term does, which is not a part of any of the rest. */
Condition trace_find_selection(const Tracer *t, Word a, Word b) {
  Condition found = NEVER;
  uint64_t best = 0;
  for (int i = 0; i < 16; i++) {
    const Cell cell = i < 8 ? a.at[i] : b.at[i - 8];
    if (cell < 256) continue;
    const Term *term = trace_term_of(t, cell);
    if (term->key.kind != TERM_SELECTION) continue;
    const uint64_t score =
        cell / 8 + (term->contents ? 0 : (uint64_t)MAX_TERMS * t->terms[term->key.detail].key.detail);
    if (score <= best) continue;
    best = score;
    found = term->key.detail;
  }
  return found;
}

Word trace_assume(const Tracer *t, Word word, Condition condition, bool holds) {
  for (int i = 0; i < 8; i++) {
    if (word.at[i] < 256) continue;
    const TermKey *key = &trace_term_of(t, word.at[i])->key;
    if (key->kind == TERM_SELECTION && key->detail == condition)
      word.at[i] = (holds ? &key->a : &key->b)->at[word.at[i] % 8];
  }
  return word;
}

/* One of the values that a word has on the present path. */
static Word find_case(Tracer *t, Word word) {
  Condition where = t->path->condition;
  for (Condition condition; (condition = trace_find_selection(t, word, trace_known(0)));) {
    const Condition both = trace_and(t, where, condition);
    trace_spend(t, 1);
    word = trace_assume(t, word, condition, both != NEVER);
    if (both != NEVER) where = both;
  }
  return word;
}

/* The condition under which a word has this value. */
static Condition has_case(Tracer *t, Word word, Word value) {
  const Condition condition = trace_find_selection(t, word, trace_known(0));
  if (!condition) return trace_same(word, value);
  Term *memo = trace_term(t, (TermKey){.kind = TERM_HAS_CASE, .a = word, .b = value});
  if (!memo->has_result) {
    const Condition yes = has_case(t, trace_assume(t, word, condition, true), value);
    const Condition no = has_case(t, trace_assume(t, word, condition, false), value);
    memo->result.at[0] = trace_choose(t, condition, yes, no);
    memo->has_result = true;
  }
  return memo->result.at[0];
}

bool trace_can_fix(const Tracer *t, Cell cell) {
  if (cell < 256) return true;
  const TermKey *key = &trace_term_of(t, cell)->key;
  if (key->kind == TERM_EXTENSION) return trace_can_fix(t, key->a.at[0]);
  if (key->kind != TERM_DOUBLE && key->kind != TERM_WHOLE) return key->kind == TERM_MEMORY;
  /* The graph does not keep the bits of a NaN. */
  const SumacNodeData node = SumacGraphGetNode(t->graph, (SumacNode)key->detail);
  return node.is_uniform && !isnan(node.value);
}

static uint64_t fix_cell(Tracer *t, Cell cell) {
  if (cell < 256) return cell;
  Term *term = trace_term_of(t, cell);
  const TermKey *key = &term->key;
  const int shift = 8 * (int)(cell % 8);
  if (key->kind == TERM_EXTENSION) return fix_cell(t, key->a.at[0]) < 128 ? 0 : 255;
  if (key->kind == TERM_MEMORY) {
    term->guarded |= UINT64_C(255) << shift;
    return term->result.at[cell % 8];
  }
  if (key->kind == TERM_UNDEFINED) trace_escape(t, "%s", trace_describe_cause(key->detail));
  if (!trace_can_fix(t, cell))
    trace_escape(t, "%s", trace_describe_cause(key->kind == TERM_WHOLE ? COMPUTED_INTEGER : BITS_OF_REAL));
  if (!term->guarded) trace_guard_node(t, (SumacNode)key->detail);
  term->guarded = UINT64_MAX;
  const double value = SumacGraphGetNode(t->graph, (SumacNode)key->detail).value;
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return (key->kind == TERM_WHOLE ? trace_encode_whole(value, key->a.at[0]) : bits) >> shift & 255;
}

uint64_t trace_fix(Tracer *t, Word word) {
  if (trace_is_known(word)) return trace_bits(word);
  /* There is a path for each value, however many ways lead to it. */
  const Word chosen = find_case(t, word);
  const Condition condition = trace_decide(t, has_case(t, word, chosen));
  if (condition != ALWAYS) trace_fork(t, condition);
  uint64_t value = 0;
  for (int i = 0; i < 8; i++) value |= fix_cell(t, chosen.at[i]) << 8 * i;
  return value;
}
