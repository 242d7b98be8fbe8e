/* Compares what the tracer makes of single instructions with what the processor does. instructions.py writes a function
 * for each, which loads registers from an array, runs the instruction and stores them again.
 *
 *   instruction <library> <run or trace>
 *
 * With `trace`, for a processor that lacks the instructions, it only checks that none is refused. */
#include "support.h"

/* The array starts with integer registers and masks. Then come vectors and memory, and last the tested conditions. */
enum { NUM_INTEGERS = 8, NUM_INPUTS = 56, NUM_WORDS = 72, NUM_SAMPLES = 16, NUM_SYMBOLIC_SAMPLES = 200 };

typedef union {
  _Alignas(64) uint64_t bits[NUM_WORDS];
  double doubles[NUM_WORDS];
  float floats[2 * NUM_WORDS];
} State;

/* Its inputs are any bits (b), doubles (d) or floats (f). */
typedef struct {
  void (*function)(State *states, int64_t count);
  const char *text;
  int64_t inputs;
} Case;

static uint64_t random_bits(void) {
  static const uint64_t edges[] = {0,    1,    2,    7,      31,         63,         64,
                                   0x7f, 0x80, 0xff, 0x8000, 0x7fffffff, 0x80000000, 0xffffffff};
  const uint64_t edge = edges[(int)(COUNT(edges) * random_fraction())], high = (uint64_t)(0x1p32 * random_fraction());
  switch ((int)(8 * random_fraction())) {
  case 0:
  case 1: return edge;
  case 2: return -edge;
  case 3: return edge << 32;
  case 4: return edge << 32 | edges[high % COUNT(edges)];
  default: return high << 32 | (uint64_t)(0x1p32 * random_fraction());
  }
}

static State make_state(const Case *c, int sample) {
  State state = {{0}};
  double reals[2 * NUM_INPUTS];
  if (c->inputs != 'b') fill_sample(sample, COUNT(reals), reals);
  for (int i = 0; i < NUM_INPUTS; i++) state.bits[i] = random_bits();
  if (sample % 5 == 4) state.bits[1] = state.bits[0];
  for (int i = NUM_INTEGERS; c->inputs == 'd' && i < NUM_INPUTS; i++) state.doubles[i] = reals[i];
  for (int i = 2 * NUM_INTEGERS; c->inputs == 'f' && i < 2 * NUM_INPUTS; i++) state.floats[i] = (float)reals[i];
  return state;
}

static bool has_same_word(const Case *c, const State *a, const State *b, int i) {
  if (a->bits[i] == b->bits[i] || c->inputs == 'b') return a->bits[i] == b->bits[i];
  if (isnan(a->doubles[i]) && isnan(b->doubles[i])) return true;
  for (int j = 2 * i; j < 2 * i + 2; j++)
    if ((a->bits[i] ^ b->bits[i]) >> j % 2 * 32 & UINT32_MAX && !(isnan(a->floats[j]) && isnan(b->floats[j])))
      return false;
  return true;
}

static bool check(const Case *c, SumacGraph graph, const SumacNode *nodes, const State *given) {
  State state = *given;
  State traced;
  for (int i = 0; i < NUM_WORDS; i++) traced.doubles[i] = SumacGraphGetNode(graph, nodes[i]).value;
  c->function(&state, 1);
  for (int i = 0; i < NUM_WORDS; i++) {
    if (has_same_word(c, &traced, &state, i)) continue;
    printf("%s: word %d goes from %#llx to %#llx, but natively to %#llx\n", c->text, i,
           (unsigned long long)given->bits[i], (unsigned long long)traced.bits[i], (unsigned long long)state.bits[i]);
    return false;
  }
  return true;
}

static bool trace_case(Bench *bench, const Case *c, int num_states, SumacNode *nodes) {
  const SumacTraceArgument arguments[] = {{.kind = SUMAC_TRACE_OUTPUT, .nodes = nodes, .count = num_states * NUM_WORDS},
                                          {.kind = SUMAC_TRACE_INTEGER, .integer = num_states}};
  const SumacStatus status =
      SumacTraceCall(bench->trace, (void (*)(void))c->function, false, 2, arguments, &bench->result);
  if (!status && bench->result.escape == SUMAC_ZERO) return true;
  printf("%s: refused, since %s\n", c->text, bench->result.reason);
  return false;
}

/* The bits of a constant reach the machine as known bytes. */
static bool try_known_inputs(Bench *bench, const Case *c, bool runs) {
  const int count = runs ? NUM_SAMPLES : 1;
  State states[NUM_SAMPLES];
  SumacNode nodes[NUM_SAMPLES * NUM_WORDS];
  for (int i = 0; i < count; i++) {
    states[i] = make_state(c, i);
    for (int j = 0; j < NUM_WORDS; j++)
      nodes[i * NUM_WORDS + j] = SumacGraphConstant(bench->graph, states[i].doubles[j]);
  }
  bool is_right = trace_case(bench, c, count, nodes);
  for (int i = 0; is_right && runs && i < count; i++)
    is_right = check(c, bench->graph, nodes + i * NUM_WORDS, &states[i]);
  return is_right;
}

static bool try_variables(Bench *bench, const Case *c, bool runs) {
  State state = make_state(c, 0);
  SumacNode inputs[NUM_WORDS], nodes[NUM_WORDS];
  for (int i = 0; i < NUM_WORDS; i++) {
    const bool varies = i >= NUM_INTEGERS && i < NUM_INPUTS;
    nodes[i] = inputs[i] =
        varies ? SumacGraphVariable(bench->graph) : SumacGraphConstant(bench->graph, state.doubles[i]);
  }
  bool is_right = trace_case(bench, c, 1, nodes);
  for (int sample = 0; is_right && runs && sample < NUM_SYMBOLIC_SAMPLES; sample++) {
    fill_sample(sample, NUM_INPUTS - NUM_INTEGERS, state.doubles + NUM_INTEGERS);
    for (int i = NUM_INTEGERS; i < NUM_INPUTS; i++) SumacGraphSetValue(bench->graph, inputs[i], state.doubles[i]);
    SumacGraphEvaluate(bench->graph, false);
    is_right = check(c, bench->graph, nodes, &state);
  }
  return is_right;
}

int main(int argc, char **argv) {
  EXPECT(argc == 3);
  const bool runs = strcmp(argv[2], "run") == 0;
  int count = 0, num_failed = 0;
  for (const Case *c = find_symbol(open_library(argv[1]), "cases"); c->function; c++, count++) {
    Bench bench = open_bench();
    num_failed += (c->inputs == 'd' && !try_variables(&bench, c, runs)) || !try_known_inputs(&bench, c, runs);
    close_bench(&bench);
  }
  printf("%d of %d instructions %s\n", count - num_failed, count, runs ? "do what the processor does" : "are traced");
  return count == 0 || num_failed > 0;
}
