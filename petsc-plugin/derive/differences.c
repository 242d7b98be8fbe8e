/* The slopes of a QFunction that cannot be traced, by central differences at each point. A generated QFunction calls
 * the user's, and stores them. */
#include "derive/derive.h"

/* Each column is a value that depends on u: its place, and the start and the end of its array. */
static int WriteColumns(const TermGraph *graph, FILE *source) {
  int count = 0;

  fputs("  const short sumac_columns[][3] = {", source);
  for (int i = 0; i < graph->term->num_arguments; i++) {
    const int start = graph->starts[i], end = start + graph->arrays[i].size;

    for (int at = start; ArgumentTakesState(&graph->term->arguments[i]) && at < end; at++, count++)
      fprintf(source, "{%d, %d, %d}, ", at, start, end);
  }
  fputs("};\n", source);
  return count;
}

static void WriteSignature(const Term *term, const TermGraph *graph, size_t parameter_size, FILE *source) {
  for (int i = 0; i < graph->term->num_arguments; i++)
    fprintf(source, "#undef SUMAC_SIZE_%d\n#define SUMAC_SIZE_%d %d\n", i, i, graph->arrays[i].size);
  fputs(SUMAC_INCLUDE_WRAPPED, source);
  if (parameter_size > 0) fprintf(source, "typedef struct { char bytes[%zu]; } SumacOpaque;\n", parameter_size);
  fprintf(source, "SUMAC_QFUNCTION(%s)(%sSumacReal sumac_slopes[%d]", term->name,
          parameter_size > 0 ? "const SumacOpaque *sumac_given, " : "", graph->slopes.count);
  for (int i = 0; i < graph->term->num_arguments; i++)
    if (graph->arrays[i].use == SUMAC_ARRAY_INPUT)
      fprintf(source, ", const SumacReal sumac_array_%d[%d]", i, graph->arrays[i].size);
  fputs(") {\n", source);
}

/* The step is about the cube root of the rounding, relative to the array's largest value. Its floor serves an array of
 * zeros. A linear QFunction needs no small step, and gives its slopes exactly from zero. */
static void WriteDifferences(const Term *term, const void *context, FILE *source) {
  const TermGraph *graph = context;
  const Term *origin = graph->term;
  const bool is_linear = origin->linearity != SUMAC_NONLINEAR;
  const void *parameters;
  const size_t parameter_size =
      PetscMax(origin->parameter_size, SumacQFunctionGetParameters(origin->qfunction, &parameters));

  WriteSignature(term, graph, parameter_size, source);
  const int num_columns = WriteColumns(graph, source);
  fprintf(source, "  SUMAC_ROLLED (sumac_call, %d) {\n    SumacReal sumac_values[%d] = {0}, sumac_step = 0;\n",
          2 * num_columns, graph->num_values);
  for (int i = 0; i < origin->num_arguments; i++)
    if (graph->arrays[i].use == SUMAC_ARRAY_INPUT && !(is_linear && ArgumentTakesState(&origin->arguments[i])))
      fprintf(source, "    for (int k = 0; k < %d; k++) sumac_values[%d + k] = sumac_array_%d[k];\n",
              graph->arrays[i].size, graph->starts[i], i);
  fprintf(source,
          "    const short *sumac_column = sumac_columns[sumac_call / 2];\n"
          "    for (int k = sumac_column[1]; k < sumac_column[2]; k++) sumac_step = fmax(sumac_step, "
          "fabs(sumac_values[k]));\n"
          "    sumac_step = (sumac_call %% 2 ? -1 : 1) * fmax(0x1p-17 * sumac_step, %s);\n"
          "    sumac_values[sumac_column[0]] += sumac_step;\n"
          "    %s(%s",
          is_linear ? "1.0" : "0x1p-30", origin->name, parameter_size > 0 ? "SUMAC_PASS(sumac_given), " : "");
  for (int i = 0; i < origin->num_arguments; i++)
    fprintf(source, "%sSUMAC_PASS(sumac_values + %d)", i > 0 ? ", " : "", graph->starts[i]);
  fprintf(source, ");\n    SumacReal *sumac_slope = sumac_slopes + sumac_call / 2 * %d;\n",
          graph->slopes.count / PetscMax(num_columns, 1));
  for (int i = 0; i < origin->num_arguments; i++)
    if (origin->arguments[i].kind == ARGUMENT_OUTPUT)
      fprintf(source, "    for (int k = 0; k < %d; k++) *sumac_slope++ += sumac_values[%d + k] / (2 * sumac_step);\n",
              graph->arrays[i].size, graph->starts[i]);
  fputs("  }\n}\n", source);
}

PetscErrorCode DifferencesAddTerm(WrittenForm *storing, const TermGraph *graph) {
  const Term *origin = graph->term;
  Term *term;

  PetscFunctionBegin;
  PetscCall(WrittenFormAddTerm(storing, origin->form->dm, graph, "differences", SUMAC_NONLINEAR, &term));
  storing->terms[storing->count - 1].is_wrapper = true;
  PetscCall(TermAddArgument(term, (Argument){.kind = ARGUMENT_STORED_OUTPUT, .size = graph->slopes.count}));
  for (int i = 0; i < origin->num_arguments; i++)
    if (graph->arrays[i].use == SUMAC_ARRAY_INPUT) PetscCall(TermAddArgument(term, origin->arguments[i]));
  PetscCall(TermWriteSource(term, WriteDifferences, graph));
  PluginCheck(SumacQFunctionCreateWrapper(origin->qfunction, term->source, term->name, &term->qfunction) ==
                  SUMAC_SUCCESS,
              PETSC_ERR_MEM, "there is no memory left to derive QFunction %s.", origin->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}
