/* The front end for AArch64: its decoded instructions, and the tables that give their meanings. */
#ifndef SUMAC_TRACE_AARCH64_AARCH64_H
#define SUMAC_TRACE_AARCH64_AARCH64_H

#include "trace/machine.h"

enum { LINK = 30, SP = 31, ZERO_REGISTER = 32, ALL_LANES = -1, IGNORES_OPERANDS = -100 };

typedef enum { IN_INTEGER, IN_VECTOR, IMMEDIATE, CONDITION_CODE, THREAD_POINTER } Place;

/* An integer register or a scalar such as d0 counts as a vector of one element, so one meaning serves all forms. */
typedef struct {
  Place place;
  int number, num_registers; /* A list has several, with consecutive numbers. */
  int element, num_lanes;
  int lane; /* The one that is named, as in v0.d[1], or ALL_LANES. */
  uint64_t value;
  bool is_real; /* The value has the bits of a double. */

  /* What is done to it before it is used. */
  int extended_size; /* Or 0. It is negative if the sign is extended. */
  IntegerOperation shift;
  int amount;
} Operand;

typedef struct Arm Arm;

/* A row of a table has mnemonics with spaces between them. */
typedef struct {
  const char *mnemonics;
  void (*execute)(Tracer *t, const Arm *a);
  int variant;
} Meaning;

struct Arm {
  Instruction common;
  const Meaning *meaning;
  char mnemonic[16];
  int variant;
  bool is_upper; /* Its narrow operands are the upper halves of their registers, as in fcvtl2. */

  /* The parts of an address are operands too: `num_in_address` of them, from `first_in_address` on. */
  int count, first_in_address, num_in_address;
  Operand operands[6];
  bool writes_back;
};

/* Each ends with a row of zeros. */
extern const Meaning arm_integer_meanings[], arm_control_meanings[], arm_memory_meanings[], arm_real_meanings[],
    arm_shuffle_meanings[];

/* parse.c */

/* Reads operands in the syntax of the assembler. Returns false if they have anything that it does not know. */
bool arm_parse(const char *text, Arm *a);
int arm_parse_condition(const char *name); /* Or -1. */

/* operands.c */

/* An element of an operand. An immediate, an integer or a named element is the same in all lanes. */
Word arm_get(Tracer *t, const Arm *a, int i, int lane);

/* The same for a lane of the narrow operand of an instruction that widens. */
Word arm_get_narrow(Tracer *t, const Arm *a, int i, int lane, bool is_signed);
Vector arm_get_vector(Tracer *t, const Operand *operand);

/* Writes an operand, and zeros behind it. If it names one element, that is the vector's first and the rest is kept. */
void arm_put_vector(Tracer *t, const Operand *operand, const Vector *vector);
void arm_put(Tracer *t, const Operand *operand, Word word);

/* Writes the destination with a function's result for each lane. In an instruction such as xtn2 that is a half. */
void arm_put_each(Tracer *t, const Arm *a, Word (*compute)(Tracer *t, const Arm *a, int lane));
Condition arm_condition(Tracer *t, uint64_t code);

/* Sets the flags if the last operand holds, and otherwise to the immediate before that. */
void arm_put_flags_if(Tracer *t, const Arm *a, Word flags);

static inline int arm_size(const Arm *a) { return a->operands[0].element; }

/* Defines the meaning `name` by the body of a function that gives one lane. */
#define ARM_LANEWISE(name)                                                                                             \
  static Word name##_lane(Tracer *t, const Arm *a, int lane);                                                          \
  static void name(Tracer *t, const Arm *a) { arm_put_each(t, a, name##_lane); }                                       \
  static Word name##_lane(Tracer *t, const Arm *a, int lane)

#endif
