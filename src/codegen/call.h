/* Generates the call of a QFunction, with the check of its arguments. */
#ifndef SUMAC_CODEGEN_CALL_H
#define SUMAC_CODEGEN_CALL_H

#include "kernels/arguments.h"
#include "runtime/source.h"
#include "runtime/target.h"

enum { SUMAC_NAME_SIZE = 128, SUMAC_MAX_VALUES = 1024 };

/* A kernel holds all of a QFunction's values in one array, in this order of roles. */
typedef enum {
  SUMAC_ROLE_INPUT,
  SUMAC_ROLE_OUTPUT,
  SUMAC_ROLE_STORED_OUTPUT,
  SUMAC_ROLE_PASSIVE,
  SUMAC_NUM_ROLES
} SumacRole;

typedef struct {
  SumacRole role;
  int size;
  const char *what; /* A literal that ends "..., since it is". */
} SumacArgument;

typedef struct {
  const char *name;
  bool is_libceeds; /* It has libCEED's form, and works in reference space. */
  bool is_trusted;  /* Its text is Sumac's own, so that its indices need no check. */
  int file;         /* The number of the user's file that has it, or includes it. */
  int parameter_bytes, dim, num_arguments;
  SumacArgument arguments[SUMAC_MAX_FIELDS];
} SumacCall;

SumacStatus sumac_call_add(SumacDevice device, SumacCall *call, SumacArgument argument);

/* How many values the roles before `role` have. */
int sumac_call_values_before(const SumacCall *call, SumacRole role);
int sumac_call_count_values(const SumacCall *call, SumacRole role);
int sumac_call_first_value(const SumacCall *call, int argument);

/* The declaration goes before the kernel and the definition after it, so that no macro of the user's can reach it. */
void sumac_write_call_declaration(const SumacCall *call, FILE *out);
void sumac_write_call_definition(const SumacCall *call, FILE *out);

/* The generator of a QFunction applied alone. Its subject is a SumacCall, whose stored outputs are the sums and whose
 * passive arguments are the uniform ones. */
void sumac_write_pointwise(const void *call, const SumacTarget *target, FILE *out);

/* The same for a SumacScalarFn. */
void sumac_write_scalar(const void *call, const SumacTarget *target, FILE *out);

#endif
