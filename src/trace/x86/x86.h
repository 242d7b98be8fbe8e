/* The front end for x86-64: its decoded instructions, and the tables that give their meanings. */
#ifndef SUMAC_TRACE_X86_X86_H
#define SUMAC_TRACE_X86_X86_H

#include "trace/machine.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, NO_REGISTER = -1 };

typedef enum { IN_INTEGER, IN_VECTOR, IN_MASK, IN_MEMORY, IMMEDIATE } Place;

typedef struct {
  Place place;
  int size;           /* In bytes. That of a vector register is its whole width. */
  int number, offset; /* Of a register. AH has the offset 1. */
  int base, index, scale;
  bool is_thread_local;
  uint64_t value; /* An immediate, or a displacement. */
} Operand;

typedef struct X86 X86;

/* A row of a table has mnemonics with spaces between them, and without the v of AVX. In a mnemonic
 *   % is ps, pd, ss or sd, # is b, w, d or q, and either gives the size of an element;
 *   ? is the code of a condition, and gives the variant. */
typedef struct {
  const char *mnemonics;
  void (*execute)(Tracer *t, const X86 *x);
  int variant, element;
} Meaning;

struct X86 {
  Instruction common;
  const Meaning *meaning;
  const char *mnemonic;
  int variant, element;
  bool is_scalar;

  /* Without the mask of AVX-512, and without the immediate of an instruction on vectors or masks. So a destination
   * is first and the sources are last, both in the forms of SSE and in those of AVX. */
  int count;
  Operand operands[4];
  bool has_immediate;
  int immediate;

  int size, width; /* Of integer operands, and of vectors. */
  int mask;        /* Or 0 for none. */
  bool is_legacy, zeroes, broadcasts, repeats;
};

/* Each ends with a row of zeros. */
extern const Meaning x86_integer_meanings[], x86_move_meanings[], x86_shuffle_meanings[], x86_real_meanings[],
    x86_packed_meanings[], x86_mask_meanings[];

/* operands.c */

uint64_t x86_address(Tracer *t, const Operand *operand);
Word x86_effective_address(Tracer *t, const Operand *operand, int size);

/* An operand of up to 8 bytes, or the first 8 of a vector. */
Word x86_get(Tracer *t, const X86 *x, int i);
void x86_put(Tracer *t, const X86 *x, int i, Word word);
void x86_set_register(Tracer *t, int number, int size, Word word);

/* Any operand but a mask, with zeros behind it. A negative `i` counts from the end. */
Vector x86_get_vector(Tracer *t, const X86 *x, int i);

/* Writes the destination. A mask selects among its elements, or only applies to the first if the instruction is scalar.
 */
void x86_put_vector(Tracer *t, const X86 *x, const Vector *vector);
void x86_put_lanes(Tracer *t, const X86 *x, int count, const Vector *vector); /* If it has only so many. */
void x86_put_unmasked(Tracer *t, const X86 *x, const Vector *vector);

/* Writes conditions to the destination: as elements of all ones or zeros, or as the bits of a mask. */
void x86_put_conditions(Tracer *t, const X86 *x, Vector *rest, const Condition *conditions);
Condition x86_is_enabled(Tracer *t, const X86 *x, int lane);
Condition x86_is_negative(Tracer *t, const Vector *vector, int element, int lane);
Word x86_pack_bits(Tracer *t, int count, const Cell *bits);

static inline int x86_count_lanes(const X86 *x) { return x->is_scalar ? 1 : x->width / x->element; }
static inline const Operand *x86_last(const X86 *x) { return &x->operands[x->count - 1]; }

/* Tells whether both sources are one register, whose value then may not matter. */
static inline bool x86_has_equal_sources(const X86 *x) {
  if (x->count < 2) return false;
  const Operand *b = x86_last(x), *a = b - 1;
  return a->place == b->place && a->place <= IN_MASK && a->number == b->number && a->offset == b->offset;
}

#endif
