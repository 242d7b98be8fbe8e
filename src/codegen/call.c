#include "codegen/call.h"

#include "runtime/constants.h"

SumacStatus sumac_call_add(SumacDevice device, SumacCall *call, SumacArgument argument) {
  SUMAC_CHECK(call->num_arguments < SUMAC_MAX_FIELDS, device, SUMAC_ERROR_UNSUPPORTED,
              "the QFunction %s is past the limit of %d fields", call->name, SUMAC_MAX_FIELDS);
  SUMAC_CHECK(argument.size <= SUMAC_MAX_VALUES - sumac_call_values_before(call, SUMAC_NUM_ROLES), device,
              SUMAC_ERROR_UNSUPPORTED, "the fields of the QFunction %s are past the limit of %d values at a point",
              call->name, SUMAC_MAX_VALUES);
  call->arguments[call->num_arguments++] = argument;
  return SUMAC_SUCCESS;
}

int sumac_call_values_before(const SumacCall *call, SumacRole role) {
  int count = 0;
  for (int i = 0; i < call->num_arguments; i++)
    if (call->arguments[i].role < role) count += call->arguments[i].size;
  return count;
}

int sumac_call_count_values(const SumacCall *call, SumacRole role) {
  return sumac_call_values_before(call, role + 1) - sumac_call_values_before(call, role);
}

int sumac_call_first_value(const SumacCall *call, int argument) {
  const SumacRole role = call->arguments[argument].role;
  int first = sumac_call_values_before(call, role);
  for (int i = 0; i < argument; i++)
    if (call->arguments[i].role == role) first += call->arguments[i].size;
  return first;
}

static bool is_result(SumacRole role) { return role == SUMAC_ROLE_OUTPUT || role == SUMAC_ROLE_STORED_OUTPUT; }

void sumac_write_call_declaration(const SumacCall *call, FILE *out) {
  SUMAC_WRITE_CONSTANTS(out, SUMAC_CALL_CONSTANTS, .DIM = call->dim, .PARAMETER_BYTES = call->parameter_bytes,
                        .NUM_INPUTS = sumac_call_count_values(call, SUMAC_ROLE_INPUT),
                        .NUM_OUTPUTS = sumac_call_count_values(call, SUMAC_ROLE_OUTPUT),
                        .NUM_STORED_OUTPUTS = sumac_call_count_values(call, SUMAC_ROLE_STORED_OUTPUT),
                        .NUM_VALUES = sumac_call_values_before(call, SUMAC_NUM_ROLES),
                        .IN_REFERENCE_SPACE = call->is_libceeds);
  fputs("SUMAC_INLINE void sumac_call_qfunction(const void *sumac_parameters, SumacStored *sumac_values);\n", out);
}

/* The declarations are followed by spare ones, so that too few fail the check of their number, not the preprocessor. */
static void write_checks(const SumacCall *call, FILE *out) {
  const bool has_parameters = call->parameter_bytes > 0;
  fprintf(out, "#define SUMAC_CHECKS(%s", has_parameters ? "sumac_parameters, " : "");
  for (int i = 0; i < call->num_arguments; i++) fprintf(out, "sumac_%d, ", i);
  fputs("...)", out);
  if (has_parameters) fprintf(out, " \\\n  SUMAC_CHECK_PARAMETERS(sumac_parameters, %d)", call->parameter_bytes);
  for (int i = 0; i < call->num_arguments; i++) {
    const SumacArgument *argument = &call->arguments[i];
    fprintf(out, " \\\n  SUMAC_CHECK_FIELD(sumac_%d, %sSumacReal, %d, \"%s\")", i,
            is_result(argument->role) ? "" : "const ", argument->size, argument->what);
  }

  fprintf(out, "\n#define SUMAC_WANTED_%s ~, SUMAC_CHECKED_QFUNCTION\n", call->name);
  fprintf(out,
          "#define SUMAC_CHECKED_QFUNCTION(...) \\\n"
          "  typedef int sumac_needs_SUMAC_QFUNCTION_%s; \\\n"
          "  static inline void SUMAC_EXPANDED(SUMAC_JOIN, sumac_check_, __COUNTER__)(void) { \\\n"
          "    SUMAC_REQUIRE(SUMAC_COUNT(__VA_ARGS__) == %d, \\\n"
          "                  \"%s must take %s%d arrays, one for each field%s\"); \\\n"
          "    SUMAC_CHECKS(__VA_ARGS__",
          call->name, has_parameters + call->num_arguments, call->name, has_parameters ? "its parameters and " : "",
          call->num_arguments, has_parameters ? "" : ", and no parameters, since the caller set none");
  for (int i = 0; i <= call->num_arguments; i++) fputs(", int missing", out);
  fprintf(out, ") \\\n  } \\\n  static inline void %s(__VA_ARGS__)\n", call->name);
}

static void write_pointers(const SumacCall *call, bool of_results, FILE *out) {
  fprintf(out, "#define SUMAC_%s_POINTERS ", of_results ? "OUTPUT" : "INPUT");
  for (int i = 0; i < call->num_arguments; i++)
    if (is_result(call->arguments[i].role) == of_results)
      fprintf(out, "sumac_values + %d, ", sumac_call_first_value(call, i));
  fputs("NULL\n", out);
}

static void write_libceed_call(const SumacCall *call, FILE *out) {
  write_pointers(call, false, out);
  write_pointers(call, true, out);
  fprintf(out, "#define SUMAC_WANTED %s\n#include \"libceed.h\"\n", call->name);
  fprintf(out, "#include \"" SUMAC_USER_FILE_FORMAT "\"\n", call->file);
}

static void write_own_pointers(const SumacCall *call, bool of_results, FILE *out) {
  fprintf(out, "%s[SUMAC_MAX_FIELDS + 1] = {",
          of_results ? "CeedScalar *const sumac_out" : "const CeedScalar *const sumac_in");
  for (int i = 0; i < call->num_arguments; i++)
    if (is_result(call->arguments[i].role) == of_results) fprintf(out, "sumac_argument_%d, ", i);
  fputs("NULL}; ", out);
}

/* See kernels/signature.h. */
static void write_check_of_bounds(const SumacCall *call, FILE *out) {
  const bool has_parameters = call->parameter_bytes > 0;
  fputs("SUMAC_CHECK_BOUNDS(", out);
  for (int i = 0; i < call->num_arguments; i++)
    fprintf(out, "SumacReal sumac_argument_%d[%d]; ", i, call->arguments[i].size);
  fputs(",\n  ", out);
  if (call->is_libceeds) {
    write_own_pointers(call, false, out);
    write_own_pointers(call, true, out);
    fprintf(out, "%s(sumac_parameters, 1, sumac_in, sumac_out", call->name);
  } else {
    fprintf(out, "%s(%s", call->name, has_parameters ? "SUMAC_PASS(sumac_parameters)" : "");
    for (int i = 0; i < call->num_arguments; i++)
      fprintf(out, "%sSUMAC_PASS(sumac_argument_%d)", i > 0 || has_parameters ? ", " : "", i);
  }
  fputs("))\n", out);
}

static void write_native_call(const SumacCall *call, FILE *out) {
  write_checks(call, out);
  fprintf(out, "#include \"" SUMAC_USER_FILE_FORMAT "\"\n", call->file);
  fprintf(out, "typedef sumac_needs_SUMAC_QFUNCTION_%s SumacFound;\n", call->name);
  fputs("SUMAC_INLINE void sumac_call_qfunction(const void *sumac_parameters, SumacReal *sumac_values) {\n", out);
  fprintf(out, "  %s(%s", call->name, call->parameter_bytes > 0 ? "SUMAC_PASS(sumac_parameters), " : "");
  for (int i = 0; i < call->num_arguments; i++)
    fprintf(out, "%sSUMAC_PASS(sumac_values + %d)", i > 0 ? ", " : "", sumac_call_first_value(call, i));
  fputs(");\n}\n", out);
}

void sumac_write_call_definition(const SumacCall *call, FILE *out) {
  fputs("#include \"signature.h\"\n", out);
  /* Other QFunctions in the same file may have more fields, and must compile too. */
  for (int i = 0; i < SUMAC_MAX_FIELDS; i++)
    fprintf(out, "#define SUMAC_SIZE_%d %d\n", i, i < call->num_arguments ? call->arguments[i].size : 3);
  (call->is_libceeds ? write_libceed_call : write_native_call)(call, out);
  if (!call->is_trusted) write_check_of_bounds(call, out);
}

void sumac_write_pointwise(const void *call, const SumacTarget *target, FILE *out) {
  static const char *const lists[SUMAC_NUM_ROLES] = {"INPUTS", "OUTPUTS", "SUMS", "UNIFORMS"};
  (void)target;
  const SumacCall *c = call;
  sumac_write_call_declaration(c, out);
  for (SumacRole role = SUMAC_ROLE_INPUT; role < SUMAC_NUM_ROLES; role++) {
    fprintf(out, "#define SUMAC_POINTWISE_%s(X)", lists[role]);
    for (int i = 0; i < c->num_arguments; i++)
      if (c->arguments[i].role == role)
        fprintf(out, " X(%d, %d, %d)", i, sumac_call_first_value(c, i), c->arguments[i].size);
    fputc('\n', out);
  }
  fputs("#include \"pointwise.h\"\n", out);
  sumac_write_call_definition(c, out);
}

void sumac_write_scalar(const void *call, const SumacTarget *target, FILE *out) {
  (void)target;
  sumac_write_call_declaration(call, out);
  fputs("#include \"scalar.h\"\n", out);
  sumac_write_call_definition(call, out);
}
