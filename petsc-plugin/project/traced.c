#include "project/traced.h"

PetscErrorCode TracedCreate(TracedCall call, Traced *traced) {
  SumacTraceResult result = {0};

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(call.num_components, &traced->results));
  traced->graph = SumacGraphCreate();
  traced->trace = traced->graph ? SumacTraceCreate(traced->graph) : NULL;
  PluginCheck(traced->trace, PETSC_ERR_MEM, "there is no memory for its graph");
  traced->time = SumacGraphParameter(traced->graph, call.time);
  for (int d = 0; d < call.dim; d++) traced->position[d] = SumacGraphVariable(traced->graph);
  for (int c = 0; c < call.num_components; c++) traced->results[c] = SUMAC_ZERO;
  const SumacTraceArgument arguments[] = {
      {.kind = SUMAC_TRACE_INTEGER, .integer = call.dim},
      {.kind = SUMAC_TRACE_REAL, .nodes = &traced->time},
      {.kind = SUMAC_TRACE_INPUT, .nodes = traced->position, .count = call.dim},
      {.kind = SUMAC_TRACE_INTEGER, .integer = call.num_components},
      {.kind = SUMAC_TRACE_OUTPUT, .nodes = traced->results, .count = call.num_components, .slack = call.slack},
      {.kind = SUMAC_TRACE_INTEGER, .integer = (intptr_t)call.context}};
  const SumacStatus status = SumacTraceCall(traced->trace, (void (*)(void))call.function, true,
                                            (int)PETSC_STATIC_ARRAY_LENGTH(arguments), arguments, &result);
  PluginCheck(status != SUMAC_ERROR_MEMORY, PETSC_ERR_MEM, "there is no memory for its graph");
  PluginCheck(status == SUMAC_SUCCESS && result.escape == SUMAC_ZERO, PETSC_ERR_SUP, "%s", result.reason);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TracedDestroy(Traced *traced) {
  PetscFunctionBegin;
  SumacTraceDestroy(&traced->trace);
  SumacGraphDestroy(&traced->graph);
  PetscCall(PetscFree(traced->results));
  PetscFunctionReturn(PETSC_SUCCESS);
}
