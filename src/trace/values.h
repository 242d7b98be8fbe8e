/* What the tracer's registers and memory hold.
 *
 * A cell is one byte. It is known, or else it is a byte of a term: a double of the graph, a word of the program's
 * writable memory, a selection between two words, and so on. Instructions that move data only copy cells, so what a
 * word means is decided by the first instruction that computes with it. */
#ifndef SUMAC_TRACE_VALUES_H
#define SUMAC_TRACE_VALUES_H

#include "runtime/support.h"

#include <sumac/private/trace.h>

#define TRACE_COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct Tracer Tracer;

/* A known byte if below 256, and otherwise 8 times the number of a term plus the byte's place in it. */
typedef uint32_t Cell;

/* A value of up to 8 bytes, with the lowest first and zeros behind the last. */
typedef struct {
  Cell at[8];
} Word;

/* A decision diagram: NEVER, ALWAYS or the number of a term. Equivalent conditions have the same number. */
typedef uint32_t Condition;
enum { NEVER, ALWAYS };

/* The outcomes of comparing two reals, as members of a set. */
enum { IS_LESS = 1, IS_EQUAL = 2, IS_GREATER = 4, IS_UNORDERED = 8, ANY_OUTCOME = 15 };

/* Why a value is undefined. Such a value is harmless until it reaches a result or an address. */
typedef enum { UNINITIALIZED, OF_CALLER, PAST_ARGUMENT, BITS_OF_REAL, COMPUTED_INTEGER, TOO_DEEP, NUM_CAUSES } Cause;

typedef enum {
  /* Terms that cells refer to. */
  TERM_UNDEFINED, /* `detail` is the Cause. */
  TERM_DOUBLE,    /* `detail` is the node, as for the next two. */
  TERM_FLOAT,
  TERM_WHOLE,     /* An integer in the Format a.at[0], whose value a node has. */
  TERM_MEMORY,    /* The aligned word at the address `a`. `result` has its bytes, and `guarded` the bits relied on. */
  TERM_EXTENSION, /* Copies of the highest bit of a.at[0]. */
  TERM_SIGN, /* A byte of a shifted real: bit a.at[0] is the condition `detail`, with zeros above and anything below. */
  TERM_SELECTION, /* `a` if the condition `detail` holds, and otherwise `b`. */
  TERM_FLAGS,     /* One byte for each flag of an operation on `a` and `b`, computed when it is read. */
  /* Conditions. */
  TERM_TEST,     /* Compares the nodes a.at[0] and a.at[1], or tests the sign bit of the first if there is no second. */
  TERM_DECISION, /* The test `detail`, with a condition for each outcome in `a`. */
  /* Where the inputs of the tracer's graph come from. */
  TERM_IMPORT,    /* The caller's node `detail`. */
  TERM_PARAMETER, /* The number at the address `a`, in the Format `detail`. */
  TERM_ORIGIN,    /* For the node `detail`, result.at[0] is a term of one of these two kinds or an undefined one. */
  /* Results that are remembered. */
  TERM_CHOOSE,
  TERM_RESTRICT,
  TERM_UNIFORM_PART,
  TERM_NODE_OF_CONDITION,
  TERM_CONDITION_OF_CELL,
  TERM_CONDITION_OF_NODE,
  TERM_NODE_OF_WORD,
  TERM_HAS_CASE,
  TERM_OPERATION,
  TERM_PAGE,
  TERM_INSTRUCTION
} TermKind;

enum { HAS_UNDEFINED = 1, HAS_MEMORY = 2, HAS_DOUBLE = 4, HAS_FLOAT = 8, HAS_OTHER = 16, FIRST_TERM = 32 };

typedef struct {
  uint32_t kind, detail;
  Word a, b;
} TermKey;

typedef struct {
  TermKey key;
  union {
    Word result;
    void *pointer;
  };
  uint64_t guarded;
  bool has_result;
  uint8_t contents; /* What kinds of terms this one is made of, looking through selections. */
  uint16_t depth;   /* Of nested selections. */
} Term;

/* How a number lies in memory: its size in bytes, plus one of these. */
typedef uint32_t Format;
enum { FORMAT_SIZE = 15, FORMAT_REAL = 16, FORMAT_SIGNED = 32, FORMAT_UNSIGNED = 64 };

static inline uint64_t trace_low_bits(uint64_t value, int size) {
  return size >= 8 ? value : value & ((UINT64_C(1) << 8 * size) - 1);
}

static inline uint64_t trace_sign_bit(int size) { return trace_low_bits(UINT64_MAX, size) / 2 + 1; }

static inline int64_t trace_signed(uint64_t value, int size) {
  return (int64_t)((trace_low_bits(value, size) ^ trace_sign_bit(size)) - trace_sign_bit(size));
}

static inline Word trace_known(uint64_t value) {
  Word word;
  for (int i = 0; i < 8; i++) word.at[i] = value >> 8 * i & 255;
  return word;
}

static inline bool trace_is_known(Word word) {
  Cell all = 0;
  for (int i = 0; i < 8; i++) all |= word.at[i];
  return all < 256;
}

/* The value of a word that is known. */
static inline uint64_t trace_bits(Word word) {
  uint64_t value = 0;
  for (int i = 0; i < 8; i++) value |= (uint64_t)word.at[i] << 8 * i;
  return value;
}

static inline Word trace_word(const Cell *cells, int size) {
  Word word = {{0}};
  for (int i = 0; i < size; i++) word.at[i] = cells[i];
  return word;
}

static inline Word trace_cut(Word word, int size) { return trace_word(word.at, size); }
static inline bool trace_same(Word a, Word b) { return memcmp(&a, &b, sizeof a) == 0; }
static inline bool trace_is(Word word, uint64_t value) { return trace_same(word, trace_known(value)); }
static inline void trace_copy(Cell *to, const Cell *from, int size) { memmove(to, from, (size_t)size * sizeof *to); }

static inline Word trace_undefined(Cause cause, int size) {
  Word word = {{0}};
  for (int i = 0; i < size; i++) word.at[i] = 8 * (FIRST_TERM + cause);
  return word;
}

/* A vector register, of which an instruction set may use only the start. */
typedef union {
  Cell at[64];
  Word words[8];
} Vector;

static inline Word trace_lane(const Vector *vector, int size, int lane) {
  return trace_word(vector->at + size * lane, size);
}

static inline void trace_set_lane(Vector *vector, int size, int lane, Word word) {
  trace_copy(vector->at + size * lane, word.at, size);
}

/* terms.c */

void trace_begin_terms(Tracer *t);
void trace_end_terms(Tracer *t);

/* Finds the term with this key, or adds it. Terms never move, and are numbered in the order of their making. */
Term *trace_term(Tracer *t, TermKey key);

/* The first `size` bytes of a term. */
Word trace_bytes_of(const Tracer *t, const Term *term, int size);

/* Returns the term of this kind whose first `size` bytes are the word, or NULL. */
const Term *trace_whole_term(const Tracer *t, Word word, int size, TermKind kind);
int trace_contents(const Tracer *t, Word word);

Word trace_select(Tracer *t, Condition condition, Word a, Word b);

/* Returns the condition of the outermost selection in two words, or NEVER if they have none. */
Condition trace_find_selection(const Tracer *t, Word a, Word b);

/* The word where such a condition holds, or where it does not. */
Word trace_assume(const Tracer *t, Word word, Condition condition, bool holds);

/* Tells whether a cell that is no selection has the same value at all points, so that a guard can fix it. */
bool trace_can_fix(const Tracer *t, Cell cell);

/* Gives the value of a word, with guards for what it relies on. If it is a selection, the path forks and each side
 * starts the instruction again. So an instruction must not have changed anything that it reads before it calls this. */
uint64_t trace_fix(Tracer *t, Word word);

const char *trace_describe_cause(Cause cause);

/* conditions.c */

Condition trace_choose(Tracer *t, Condition condition, Condition a, Condition b);
static inline Condition trace_not(Tracer *t, Condition a) { return trace_choose(t, a, NEVER, ALWAYS); }
static inline Condition trace_and(Tracer *t, Condition a, Condition b) { return trace_choose(t, a, b, NEVER); }
static inline Condition trace_or(Tracer *t, Condition a, Condition b) { return trace_choose(t, a, ALWAYS, b); }

static inline Condition trace_differ(Tracer *t, Condition a, Condition b) {
  return trace_choose(t, a, trace_not(t, b), b);
}

/* The condition that comparing `a` with `b` has one of these outcomes. */
Condition trace_compare(Tracer *t, SumacNode a, SumacNode b, int outcomes);
Condition trace_is_negative(Tracer *t, SumacNode a); /* By its sign bit. */

/* A condition that is usually simpler, and is the same wherever `care` holds. */
Condition trace_restrict(Tracer *t, Condition condition, Condition care);

/* The condition on the parameters alone that some outcomes of the other tests meet this one. */
Condition trace_uniform_part(Tracer *t, Condition condition);

/* ALWAYS or NEVER if the present path decides the condition, and otherwise the condition. */
Condition trace_decide(Tracer *t, Condition condition);
SumacNode trace_node_of_condition(Tracer *t, Condition condition);

/* reals.c: a size is 4 for a float and 8 for a double. */

SumacNode trace_unary(Tracer *t, SumacOperation operation, SumacNode a);
SumacNode trace_binary(Tracer *t, SumacOperation operation, SumacNode a, SumacNode b);
SumacNode trace_ternary(Tracer *t, SumacOperation operation, SumacNode a, SumacNode b, SumacNode c);
SumacNode trace_constant(Tracer *t, double value);
SumacNode trace_undefined_node(Tracer *t, Cause cause);

/* The double that stands for a node of the caller's graph. */
Word trace_import(Tracer *t, SumacNode node);
double trace_decode_number(uint64_t bits, Format format);

/* The number that a word is in this format, as a double. */
SumacNode trace_number(Tracer *t, Word word, Format format);
static inline SumacNode trace_real(Tracer *t, Word word, int size) { return trace_number(t, word, FORMAT_REAL + size); }

/* A node as a double, or rounded to a float. */
Word trace_from_real(Tracer *t, SumacNode node, int size);

/* The same for a node that needs no rounding. */
Word trace_from_exact(Tracer *t, SumacNode node, int size);

/* An integer of this format. The node is a whole number in its range, or 2^63 or 2^64 for the largest. */
Word trace_from_whole(Tracer *t, SumacNode node, Format format);
uint64_t trace_encode_whole(double value, Format format);

/* Converts an integer to a real of this size. */
Word trace_convert_integer(Tracer *t, Word word, Format format, int size);

/* integers.c */

typedef enum {
  INT_ADD,
  INT_SUBTRACT,
  INT_MULTIPLY,
  INT_HIGH_SIGNED, /* The upper half of a product. */
  INT_HIGH_UNSIGNED,
  INT_DIVIDE_SIGNED, /* A quotient by zero is zero. */
  INT_DIVIDE_UNSIGNED,
  INT_AND,
  INT_OR,
  INT_XOR,
  INT_SHIFT_LEFT, /* A count may exceed the number of bits. */
  INT_SHIFT_RIGHT,
  INT_SHIFT_SIGNED,
  INT_ROTATE_RIGHT,
  INT_EQUAL, /* These three give 0 or 1. */
  INT_BELOW,
  INT_LESS,
  INT_COUNT_ONES, /* These ignore their second operand. */
  INT_LEADING_ZEROS,
  INT_TRAILING_ZEROS,
  INT_REVERSE_BITS
} IntegerOperation;

/* The bytes of the register of flags. CARRY is the borrow after a subtraction, and LESS is SIGN != OVERFLOW. */
typedef enum { FLAG_ZERO, FLAG_CARRY, FLAG_SIGN, FLAG_OVERFLOW, FLAG_PARITY, FLAG_LESS, NUM_FLAGS } Flag;

Word trace_integer(Tracer *t, IntegerOperation operation, int size, Word a, Word b);
Word trace_flags(Tracer *t, IntegerOperation operation, int size, Word a, Word b);

/* The condition that a cell is not zero. */
Condition trace_condition(Tracer *t, Cell cell);
Cell trace_cell_of_condition(Tracer *t, Condition condition);

/* The condition of INT_EQUAL, INT_BELOW or INT_LESS. */
Condition trace_holds(Tracer *t, IntegerOperation comparison, int size, Word a, Word b);

/* The same for any set of outcomes. */
Condition trace_compare_integers(Tracer *t, bool is_signed, int size, Word a, Word b, int outcomes);
Word trace_magnitude(Tracer *t, int size, Word word);

/* Extends the sign of the first `size` bytes to all 8. */
Word trace_extend(Tracer *t, Word word, int size);

/* All ones where the condition holds, and otherwise zeros. */
static inline Word trace_mask(Tracer *t, Condition condition) {
  return trace_select(t, condition, trace_known(UINT64_MAX), trace_known(0));
}

static inline Word trace_invert(Tracer *t, int size, Word word) {
  return trace_integer(t, INT_XOR, size, word, trace_known(UINT64_MAX));
}

/* idioms.c */

/* Gives the result of an operation whose operands are not both known, if that needs no guard and no case for each side
 * of a selection. */
bool trace_apply_idiom(Tracer *t, IntegerOperation operation, int size, Word a, Word b, Word *result);

/* The byte that a bit operation gives whatever an unknown operand is, if there is such a byte. */
bool trace_combine_bytes(Tracer *t, IntegerOperation operation, Cell a, Cell b, Cell *result);

/* Takes the halves of a word of memory for floats, if `mask` is one for the sign of such. */
Word trace_expect_floats(Tracer *t, Word word, Word mask);

/* Any function of three bits: for the bits a, b and c it is bit 4 a + 2 b + c of `table`. */
Word trace_combine_three(Tracer *t, int table, Word a, Word b, Word c);

#endif
