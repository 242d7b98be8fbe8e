/* From a term's QFunction to a graph of its residual. */
#include "derive/derive.h"

bool TermTakesState(const Term *term) { return TermHasArgument(term, ARGUMENT_INPUT) || TermHasRate(term); }

static bool IsWritten(const Argument *argument) {
  return argument->kind == ARGUMENT_OUTPUT || argument->kind == ARGUMENT_INTEGRAL ||
         argument->kind == ARGUMENT_STORED_OUTPUT;
}

static PetscErrorCode CountValues(const Term *term, int dim, const Argument *argument, int *size) {
  PetscInt cell_dim, num_components;
  PetscFE fe;

  PetscFunctionBegin;
  *size = argument->size;
  PetscCall(DMGetDimension(term->form->dm, &cell_dim));
  if (argument->kind == ARGUMENT_BUILTIN)
    *size = TermCountBuiltin(argument->builtin, (int)cell_dim - term->selection.faces, dim);
  if (!argument->dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexGetFE(argument->dm, argument->field, &fe));
  PetscCall(PetscFEGetNumComponents(fe, &num_components));
  *size = PlexElementCountValues(&(PlexElement){.num_components = (int)num_components, .width = 1},
                                 argument->evaluation, dim);
  *size *= 1 + term->selection.are_interior;
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Jet *TermGraphFindJet(const TermGraph *graph, const Argument *argument) {
  for (const Jet *jet = graph->jets; jet < graph->jets + graph->num_jets; jet++)
    if (jet->field == argument->field && jet->evaluation == argument->evaluation) return jet;
  return NULL;
}

static PetscErrorCode LayOutValues(TermGraph *graph) {
  const Term *term = graph->term;
  PetscInt dim;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(term->form->dm, &dim));
  graph->dim = (int)dim;
  for (int is_written = 0; is_written < 2; is_written++) {
    for (int i = 0; i < term->num_arguments; i++) {
      const Argument *argument = &term->arguments[i];
      SumacArray *array = &graph->arrays[i];

      if (IsWritten(argument) != is_written) continue;
      array->use = is_written ? SUMAC_ARRAY_OUTPUT : SUMAC_ARRAY_INPUT;
      PetscCall(CountValues(term, graph->dim, argument, &array->size));
      graph->starts[i] = graph->num_values;
      graph->num_values += array->size;
      if (!(ArgumentIsActive(argument) || argument->is_rate) || TermGraphFindJet(graph, argument)) continue;
      graph->jets[graph->num_jets++] = (Jet){argument->field, argument->evaluation, graph->jet_size, array->size};
      graph->jet_size += array->size;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckDerivable(const Term *term) {
  int num_outputs = 0, integral_size = 0;

  PetscFunctionBegin;
  PluginCheck(!term->swarm && !SumacQFunctionUsesReferenceSpace(term->qfunction), PETSC_ERR_SUP,
              "QFunction %s %s, so Sumac cannot derive it. Give its linearization as a form of its own.", term->name,
              term->swarm ? "is at particles" : "has libCEED's form");
  for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++) {
    num_outputs += a->kind == ARGUMENT_OUTPUT;
    if (a->kind == ARGUMENT_INTEGRAL) integral_size = a->size;
  }
  PluginCheck(
      integral_size == 0 || integral_size + num_outputs == 1, PETSC_ERR_ARG_WRONG,
      "QFunction %s is taken as an energy, which is one value, but it has %d outputs. An energy has an integral "
      "of size 1, and no other output.",
      term->name, integral_size + num_outputs);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermGraphList(const Term *term, PluginDevice *portable, SumacKernelList list, TermGraph *graph) {
  PetscFunctionBegin;
  if (!graph->term) {
    PetscCall(CheckDerivable(term));
    graph->term = term;
    PetscCall(LayOutValues(graph));
    PluginCallCore(portable, SumacQFunctionCreateCopy(portable->core, term->qfunction, &graph->qfunction));
    if (term->parameter_size > 0)
      PluginCallCore(portable, SumacQFunctionSetParameters(graph->qfunction, term->parameter_size, term->parameters));
  }
  PluginCallCore(portable,
                 SumacKernelListAddScalar(list, graph->qfunction, graph->dim, term->num_arguments, graph->arrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermGraphCheck(const TermGraph *graph) {
  const SumacStatus status = graph->trace ? SumacGraphGetStatus(graph->graph) : SUMAC_ERROR_MEMORY;

  PetscFunctionBegin;
  PluginCheck(status != SUMAC_ERROR_MEMORY, PETSC_ERR_MEM, "there is no memory left to derive QFunction %s.",
              graph->term->name);
  PluginCheck(status == SUMAC_SUCCESS, PETSC_ERR_SUP,
              "the derivative of QFunction %s has over %d operations, or needs that of tgamma.", graph->term->name,
              SUMAC_GRAPH_MAX_NODES);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermGraphRequireTrace(const TermGraph *graph, const char what[]) {
  PetscFunctionBegin;
  PluginCheck(!*graph->refusal, PETSC_ERR_SUP, "QFunction %s has no %s. It cannot be traced, since %s.",
              graph->term->name, what, graph->refusal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateValues(TermGraph *graph) {
  const Term *term = graph->term;

  PetscFunctionBegin;
  graph->graph = SumacGraphCreate();
  if (graph->graph) graph->trace = SumacTraceCreate(graph->graph);
  PetscCall(TermGraphCheck(graph));
  graph->time = SumacGraphParameter(graph->graph, 0);
  graph->shift = SumacGraphParameter(graph->graph, 0);
  PetscCall(PetscCalloc1(graph->num_values, &graph->values));
  PetscCall(PetscCalloc1(graph->jet_size, &graph->residual));
  for (int i = 0; i < term->num_arguments; i++) {
    const Argument *argument = &term->arguments[i];
    const bool is_time = argument->kind == ARGUMENT_BUILTIN && argument->builtin == SUMAC_TIME;

    for (int k = 0; !IsWritten(argument) && k < graph->arrays[i].size; k++)
      graph->values[graph->starts[i] + k] = is_time ? graph->time : SumacGraphVariable(graph->graph);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A path that the graph lacks would have no derivative, so a trace with one is refused as a whole. */
static PetscErrorCode TraceQFunction(TermGraph *graph) {
  SumacTraceResult result = {0};
  SumacScalarFn *function;
  PluginDevice *portable;
  const void *present;

  PetscFunctionBegin;
  PetscCall(PluginDeviceGetPortable(&portable));
  PluginCallCore(portable, SumacQFunctionLoadScalar(graph->qfunction, graph->dim, graph->term->num_arguments,
                                                    graph->arrays, &function));
  const size_t size = SumacQFunctionGetParameters(graph->qfunction, &present);
  PetscCall(PetscMalloc(size + 1, &graph->parameters));
  PetscCall(PetscMemcpy(graph->parameters, present, size));
  const SumacTraceArgument arguments[] = {{SUMAC_TRACE_INTEGER, .integer = (intptr_t)graph->parameters},
                                          {SUMAC_TRACE_OUTPUT, .nodes = graph->values, .count = graph->num_values}};
  const SumacStatus status = SumacTraceCall(graph->trace, (void (*)(void))function, false, 2, arguments, &result);
  PluginCheck(status != SUMAC_ERROR_MEMORY, PETSC_ERR_MEM, "there is no memory left to trace QFunction %s.",
              graph->term->name);
  if (status != SUMAC_SUCCESS || result.escape != SUMAC_ZERO)
    PetscCall(PetscStrncpy(graph->refusal, result.reason, sizeof graph->refusal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists the values of the outputs, or of the arrays that depend on u. Returns their number. */
static int ListValues(const TermGraph *graph, bool of_outputs, SumacNode *places[]) {
  int count = 0;

  for (int i = 0; i < graph->term->num_arguments; i++) {
    const Argument *argument = &graph->term->arguments[i];

    if (of_outputs ? argument->kind != ARGUMENT_OUTPUT : !ArgumentTakesState(argument)) continue;
    for (int k = 0; k < graph->arrays[i].size; k++) places[count++] = &graph->values[graph->starts[i] + k];
  }
  return count;
}

static PetscErrorCode StandInBySlopes(TermGraph *graph) {
  PLUGIN_SCOPED SumacNode **columns = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(graph->num_values, &columns));
  const int num_columns = ListValues(graph, false, columns);
  SumacNode **rows = columns + num_columns;
  const int num_rows = ListValues(graph, true, rows);
  graph->slopes.at = malloc((size_t)(num_rows * num_columns + 1) * sizeof(SumacNode));
  PluginCheck(graph->slopes.at, PETSC_ERR_MEM, "there is no memory left to derive QFunction %s.", graph->term->name);
  for (int r = 0; r < num_rows; r++) *rows[r] = SUMAC_ZERO;
  for (int k = 0; k < num_rows * num_columns; k++) {
    const SumacNode slope = graph->slopes.at[graph->slopes.count++] = SumacGraphVariable(graph->graph);

    *rows[k % num_rows] =
        SumacGraphApplyAlgebra(graph->graph, SUMAC_OP_FMA, slope, *columns[k / num_rows], *rows[k % num_rows]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void AddToResidual(TermGraph *graph, const Argument *argument, const SumacNode nodes[]) {
  const Jet *jet = TermGraphFindJet(graph, argument);

  for (SumacNode *sum = graph->residual + jet->start; sum < graph->residual + jet->start + jet->size; sum++)
    *sum = SumacGraphApplyAlgebra(graph->graph, SUMAC_OP_ADD, *sum, *nodes++, SUMAC_NO_NODE);
}

static PetscErrorCode FindResidual(TermGraph *graph) {
  const Term *term = graph->term;
  PLUGIN_SCOPED SumacNode *slopes = NULL;
  const SumacNode weight = SUMAC_ONE;
  SumacNode energy = SUMAC_NO_NODE;
  int num_read = 0;

  PetscFunctionBegin;
  for (int i = 0; i < term->num_arguments; i++) {
    const SumacNode *nodes = graph->values + graph->starts[i];

    if (!IsWritten(&term->arguments[i])) num_read += graph->arrays[i].size;
    if (term->arguments[i].kind == ARGUMENT_OUTPUT) AddToResidual(graph, &term->arguments[i], nodes);
    if (term->arguments[i].kind == ARGUMENT_INTEGRAL) energy = *nodes;
  }
  if (energy != SUMAC_NO_NODE) {
    PetscCall(TermGraphRequireTrace(graph, "residual as an energy"));
    PetscCall(PetscMalloc1(num_read, &slopes));
    SumacGraphSubstitute(graph->graph, false, (SumacNodes){0}, NULL, (SumacNodes){1, &energy}, &energy);
    SumacGraphDeriveReverse(graph->graph, (SumacNodes){num_read, graph->values}, (SumacNodes){1, &energy}, &weight,
                            slopes);
    for (int i = 0; i < term->num_arguments; i++)
      if (term->arguments[i].kind == ARGUMENT_INPUT)
        AddToResidual(graph, &term->arguments[i], slopes + graph->starts[i]);
  }
  SumacGraphSubstitute(graph->graph, false, (SumacNodes){0}, NULL, (SumacNodes){graph->jet_size, graph->residual},
                       graph->residual);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProveLinearity(const TermGraph *graph) {
  const Term *term = graph->term;
  PLUGIN_SCOPED SumacNode **places = NULL;
  PLUGIN_SCOPED SumacNode *nodes = NULL;

  PetscFunctionBegin;
  if (term->linearity == SUMAC_NONLINEAR || *graph->refusal || !TermTakesState(term))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(graph->num_values, &places));
  PetscCall(PetscMalloc1(3 * graph->num_values, &nodes));
  const int num_inputs = ListValues(graph, false, places), num_outputs = ListValues(graph, true, places + num_inputs);
  for (int k = 0; k < num_inputs + num_outputs; k++) nodes[k] = *places[k];
  SumacNode *outputs = nodes + num_inputs;
  PluginCheck(SumacGraphIsLinear(graph->graph, (SumacNodes){num_outputs, outputs}, (SumacNodes){num_inputs, nodes}),
              PETSC_ERR_ARG_WRONG,
              "QFunction %s is declared linear, but its formulas are not. Declare it SUMAC_NONLINEAR.", term->name);
  PluginCheck(term->linearity != SUMAC_SYMMETRIC || num_inputs != num_outputs ||
                  GraphIsSymmetric(graph->graph, num_inputs, nodes, outputs, outputs + num_outputs),
              PETSC_ERR_ARG_WRONG,
              "QFunction %s is declared symmetric, but its formulas are not. Declare it SUMAC_LINEAR.", term->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermGraphTrace(TermGraph *graph) {
  PetscFunctionBegin;
  PetscCall(CreateValues(graph));
  PetscCall(TraceQFunction(graph));
  if (*graph->refusal) PetscCall(StandInBySlopes(graph));
  PetscCall(FindResidual(graph));
  PetscCall(ProveLinearity(graph));
  PetscCall(TermGraphCheck(graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool TermGraphRefresh(TermGraph *graph, PetscReal time, PetscReal shift) {
  if (graph->term->parameter_size > 0) memcpy(graph->parameters, graph->term->parameters, graph->term->parameter_size);
  SumacGraphSetValue(graph->graph, graph->time, time);
  SumacGraphSetValue(graph->graph, graph->shift, shift);
  return SumacTraceRefresh(graph->trace);
}

PetscErrorCode TermGraphDestroy(TermGraph *graph) {
  PetscFunctionBegin;
  SumacTraceDestroy(&graph->trace);
  SumacGraphDestroy(&graph->graph);
  SumacQFunctionDestroy(&graph->qfunction);
  PetscCall(PetscFree(graph->parameters));
  PetscCall(PetscFree(graph->values));
  PetscCall(PetscFree(graph->residual));
  free(graph->slopes.at);
  *graph = (TermGraph){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
