/* Writes what varies between the kernels of lattices: the velocity set, the list of arrays and the QFunction's call.
 * The sizes of the box are not among them, so all ranks share one kernel. */
#include "lattice/kernel.h"

static void write_set(SumacLattice lattice, FILE *out) {
  const SumacVelocities *set = &lattice->set;
  fprintf(out, "typedef %s SumacPopulation;\n", sumac_lattice_type_name(lattice->description.type));
  fprintf(out, "#define SUMAC_DIM %d\n#define SUMAC_Q %d\n#define SUMAC_REACH %d\n#define SUMAC_SECOND_MOMENT ",
          set->dim, set->count, set->reach);
  sumac_write_number(sumac_velocities_sound_speed_squared(set), out);
  fputs("\nSUMAC_CONSTANT int sumac_velocities[SUMAC_Q][3] = {", out);
  for (int i = 0; i < set->count; i++)
    fprintf(out, "{%d, %d, %d}, ", set->velocities[i][0], set->velocities[i][1], set->velocities[i][2]);
  fputs("};\nSUMAC_CONSTANT int sumac_opposites[SUMAC_Q] = {", out);
  for (int i = 0; i < set->count; i++) fprintf(out, "%d, ", set->opposites[i]);
  fputs("};\nSUMAC_CONSTANT double sumac_weights[SUMAC_Q] = {", out);
  for (int i = 0; i < set->count; i++) sumac_write_list_entry(set->weights[i], out);
  fputs("};\n", out);
}

static const struct {
  const char *list, *qualifier, *what;
} uses[] = {[SUMAC_LATTICE_INPUT] = {"INPUTS", "const ", "an input"},
            [SUMAC_LATTICE_OUTPUT] = {"OUTPUTS", "", "an output"},
            [SUMAC_LATTICE_SUM] = {"SUMS", "", "a sum"},
            [SUMAC_LATTICE_POSITION] = {"POSITIONS", "const ", "a position"}};

static void write_lists(const SumacLatticeSignature *signature, FILE *out) {
  for (size_t use = 0; use < sizeof uses / sizeof *uses; use++) {
    fprintf(out, "#define SUMAC_%s(X)", uses[use].list);
    for (int n = 0; n < signature->count; n++) {
      const SumacLatticeArray *array = &signature->arrays[n];
      const bool is_interlaced = array->layout == SUMAC_LATTICE_ARRAY_OF_STRUCTURES;
      if (array->use != use) continue;
      fprintf(out, " X(%d, %s, %d, %d, %s)", n, sumac_lattice_type_name(array->type), array->size,
              is_interlaced ? array->size : 1, is_interlaced ? "1" : "a->storage.num_cells");
    }
    fputc('\n', out);
  }
}

/* Has SUMAC_QFUNCTION check the arguments, as kernels/signature.h describes. */
static void write_checks(SumacLatticeKernel kernel, const SumacLatticeSignature *signature, FILE *out) {
  const char *name = kernel->qfunction->name;
  const int bytes = (int)kernel->qfunction->parameter_bytes, count = (bytes > 0) + 1 + signature->count;
  const bool is_operator = kernel->kind == SUMAC_LATTICE_OPERATOR;
  fprintf(out, "#define SUMAC_CHECKS(%ssumac_f, ", bytes > 0 ? "sumac_parameters, " : "");
  for (int n = 0; n < signature->count; n++) fprintf(out, "sumac_%d, ", n);
  fprintf(out, "...) SUMAC_CHECK_ARRAY(sumac_f, %sSumacPopulation, %d, \"the populations of %s\")",
          is_operator ? "" : "const ", kernel->lattice->set.count, is_operator ? "an operator" : "a functor");
  if (bytes > 0) fprintf(out, " SUMAC_CHECK_PARAMETERS(sumac_parameters, %d)", bytes);
  for (int n = 0; n < signature->count; n++) {
    const SumacLatticeArray *array = &signature->arrays[n];
    fprintf(out, " SUMAC_CHECK_ARRAY(sumac_%d, %s%s, %d, \"%s\")", n, uses[array->use].qualifier,
            sumac_lattice_type_name(array->type), array->size, uses[array->use].what);
  }

  fprintf(out, "\n#define SUMAC_WANTED_%s ~, SUMAC_CHECKED_QFUNCTION\n#define SUMAC_CHECKED_QFUNCTION(...) ", name);
  fprintf(out, "typedef int sumac_needs_SUMAC_QFUNCTION_%s; ", name);
  fputs("static inline void SUMAC_EXPANDED(SUMAC_JOIN, sumac_check_, __COUNTER__)(void) { ", out);
  fprintf(out, "SUMAC_REQUIRE(SUMAC_COUNT(__VA_ARGS__) == %d, \"%s must take %sthe populations and %d arrays%s\"); ",
          count, name, bytes > 0 ? "its parameters, " : "", signature->count,
          bytes > 0 ? "" : ", and no parameters, since the caller set none");
  fputs("SUMAC_CHECKS(__VA_ARGS__", out);
  for (int spare = 0; spare < count; spare++) fputs(", int missing", out);
  fprintf(out, ") } static inline void %s(__VA_ARGS__)\n", name);
}

static void write_call(SumacQFunction qfunction, int num_arrays, FILE *out) {
  fprintf(out, "#include \"" SUMAC_USER_FILE_FORMAT "\"\ntypedef sumac_needs_SUMAC_QFUNCTION_%s SumacFound;\n", 0,
          qfunction->name);
  fputs("SUMAC_INLINE void sumac_call_on_cell(const void *sumac_parameters, SumacCell *sumac_cell) {\n", out);
  fprintf(out, "  %s(%ssumac_cell->sumac_f", qfunction->name,
          qfunction->parameter_bytes > 0 ? "SUMAC_PASS(sumac_parameters), " : "");
  for (int n = 0; n < num_arrays; n++) fprintf(out, ", SUMAC_PASS(sumac_cell->sumac_%d)", n);
  fputs(");\n}\nSUMAC_CHECK_BOUNDS(SumacPopulation sumac_f[SUMAC_Q]; SUMAC_ALL_ARRAYS(SUMAC_DECLARE),\n", out);
  fprintf(out, "  %s(%ssumac_f", qfunction->name,
          qfunction->parameter_bytes > 0 ? "SUMAC_PASS(sumac_parameters), " : "");
  for (int n = 0; n < num_arrays; n++) fprintf(out, ", SUMAC_PASS(sumac_%d)", n);
  fputs("))\n", out);
}

void sumac_write_lattice_kernel(const void *subject, const SumacTarget *target, FILE *out) {
  SumacLatticeKernel kernel = ((const SumacLatticeSubject *)subject)->kernel;
  const SumacLatticeSignature *signature = ((const SumacLatticeSubject *)subject)->signature;
  (void)target;
  write_set(kernel->lattice, out);
  fprintf(out, "#define SUMAC_IS_OPERATOR %d\n#define SUMAC_PARAMETER_BYTES %zu\n#define SUMAC_NUM_SUMS %d\n",
          kernel->kind == SUMAC_LATTICE_OPERATOR, kernel->qfunction->parameter_bytes, signature->num_sums);
  write_lists(signature, out);
  fputs("#include \"lattice/kernel.h\"\n#include \"signature.h\"\n", out);
  write_checks(kernel, signature, out);
  write_call(kernel->qfunction, signature->count, out);
}
