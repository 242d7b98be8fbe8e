/* Traces an integral's functions, and keeps the trace true to them. */
#include "ds/physics.h"

PetscErrorCode PhysicsCheckGraph(const Physics *physics, bool *has_failed) {
  const SumacStatus status = physics->trace ? SumacGraphGetStatus(physics->graph) : SUMAC_ERROR_MEMORY;

  PetscFunctionBegin;
  PluginCheck(status != SUMAC_ERROR_MEMORY, PETSC_ERR_MEM, "there is no memory left for an expression graph.");
  if (has_failed) *has_failed = status != SUMAC_SUCCESS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateInputs(const Integral *integral, Physics *physics) {
  const int size = FacesGetLayout(integral).end;

  PetscFunctionBegin;
  SumacGraph graph = physics->graph = SumacGraphCreate();
  if (graph) physics->trace = SumacTraceCreate(graph);
  PetscCall(PhysicsCheckGraph(physics, NULL));
  PetscCall(PetscCalloc1(size, &physics->point));
  PetscCall(PetscCalloc1(integral->num_constants + 3, &physics->constants));
  PetscCall(PetscCalloc1(integral->num_results + 1, &physics->results));
  PetscCall(PetscCalloc1(integral->num_calls + 1, &physics->traces));
  for (int i = 0; i < size; i++) physics->point[i] = SumacGraphVariable(graph);
  physics->time = SumacGraphParameter(graph, integral->state->time);
  physics->shift = SumacGraphParameter(graph, integral->state->shift);
  for (PetscInt i = 0; i < integral->num_constants; i++)
    physics->constants[i] = SumacGraphParameter(graph, integral->constants[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SumacTraceArgument Integer(int64_t value) {
  return (SumacTraceArgument){.kind = SUMAC_TRACE_INTEGER, .integer = value};
}

static SumacTraceArgument Real(SumacNode *node) {
  return (SumacTraceArgument){.kind = SUMAC_TRACE_REAL, .nodes = node};
}

static SumacTraceArgument Offsets(const PetscInt offsets[], PetscInt num_fields) {
  if (!offsets) return Integer(0);
  return (SumacTraceArgument){SUMAC_TRACE_BYTES, .bytes = offsets, .count = (int)((num_fields + 1) * sizeof *offsets)};
}

static SumacTraceArgument Input(bool exists, SumacNode nodes[], int first, int end) {
  return exists ? (SumacTraceArgument){SUMAC_TRACE_INPUT, .nodes = nodes + first, .count = end - first} : Integer(0);
}

static SumacStatus TraceCall(Physics *physics, const Integral *i, const Call *call, SumacTraceResult *result) {
  enum { SHARED = 14, MOST = SHARED + 6 };
  const PointLayout *at = &i->layout;
  SumacNode *point = physics->point, *hidden = physics->constants + i->num_constants;
  SumacGraph graph = physics->graph;
  SumacTraceArgument arguments[MOST] = {Integer(i->dim),
                                        Integer(i->num_fields),
                                        Integer(i->num_aux_fields),
                                        Offsets(i->offsets, i->num_fields),
                                        Offsets(i->gradient_offsets, i->num_fields),
                                        Input(true, point, 0, at->gradient),
                                        Input(i->state->rate, point, at->rate, at->aux),
                                        Input(true, point, at->gradient, at->rate),
                                        Offsets(i->aux_offsets, i->num_aux_fields),
                                        Offsets(i->aux_gradient_offsets, i->num_aux_fields),
                                        Input(i->aux, point, at->aux, at->aux_gradient),
                                        Integer(0),
                                        Input(i->aux, point, at->aux_gradient, at->position),
                                        Real(&physics->time)};
  int count = SHARED;

  hidden[0] = SumacGraphConstant(graph, call->test);
  hidden[1] = SumacGraphConstant(graph, call->trial);
  hidden[2] = SumacGraphApply(graph, SUMAC_OP_MULTIPLY, point[at->determinant],
                              SumacGraphConstant(graph, 1 << i->cell_dim), SUMAC_NO_NODE);
  if (call->part != DS_RESIDUAL) arguments[count++] = Real(&physics->shift);
  arguments[count++] = Input(true, point, at->position, at->determinant);
  if (IntegralIsOnFaces(i)) arguments[count++] = Input(true, point, at->normal, at->end);
  arguments[count++] = Integer(i->num_constants);
  arguments[count++] = Input(i->constants, physics->constants, 0, (int)i->num_constants + COMPAT_HIDDEN_CONSTANTS);
  arguments[count++] = (SumacTraceArgument){SUMAC_TRACE_OUTPUT, .nodes = physics->results + call->at,
                                            .count = call->end - call->at, .slack = IntegralCountSlack(i)};
  return SumacTraceCall(physics->trace, call->function, false, count, arguments, result);
}

PetscErrorCode PhysicsCreate(const Integrals *integrals, const Integral *integral, Refusals *refusals,
                             Physics *physics) {
  PetscFunctionBegin;
  PetscCall(CreateInputs(integral, physics));
  for (int c = 0; c < integral->num_calls; c++)
    physics->is_traced |= CallIsNeeded(integral, &integral->calls[c]) && !integral->calls[c].on_host;
  for (int c = 0; c < integral->num_calls && physics->is_traced; c++) {
    const Call *call = &integral->calls[c];
    const bool is_needed = CallIsNeeded(integral, call);

    if (call->on_host || (!is_needed && call->part != DS_RESIDUAL)) continue;
    const SumacStatus status = TraceCall(physics, integral, call, &physics->traces[c]);
    PluginCheck(status != SUMAC_ERROR_MEMORY, PETSC_ERR_MEM, "there is no memory left to trace a function.");
    if (status && is_needed) PetscCall(RefusalsAdd(refusals, integrals, integral, call, physics->traces[c].reason));
  }
  PetscCall(PhysicsCheckGraph(physics, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PhysicsDestroy(Physics *physics) {
  PetscFunctionBegin;
  SumacTraceDestroy(&physics->trace);
  SumacGraphDestroy(&physics->graph);
  PetscCall(PetscFree(physics->point));
  PetscCall(PetscFree(physics->constants));
  PetscCall(PetscFree(physics->results));
  PetscCall(PetscFree(physics->traces));
  PetscCall(PetscFree(physics->outputs));
  PetscCall(PetscFree(physics->directions));
  free(physics->stored.at);
  free(physics->main.parameters.at);
  free(physics->storing.parameters.at);
  if (physics->face_data) PetscCall(PluginDeviceFollowStream(physics->device));
  if (physics->face_data) SumacDeviceFree(physics->device->core, &physics->face_data);
  PetscCall(VecDestroy(&physics->escapes));
  *physics = (Physics){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool PhysicsRefresh(Physics *physics, const Integral *integral) {
  SumacGraphSetValue(physics->graph, physics->time, integral->state->time);
  SumacGraphSetValue(physics->graph, physics->shift, integral->state->shift);
  for (PetscInt i = 0; i < integral->num_constants; i++)
    SumacGraphSetValue(physics->graph, physics->constants[i], integral->constants[i]);
  return SumacTraceRefresh(physics->trace);
}

/* The graph repeats the function's own operations, so the two differ by no more than some roundings of the largest. */
static bool AgreesWithResults(const Physics *physics, const Integral *integral, const Call *block) {
  SUMAC_HOLD_TRAPS(true);
  const SumacReal *native = integral->results;
  double largest = 0;
  bool agrees = true;

  for (int k = block->at; k < block->end; k++)
    if (isfinite(native[k])) largest = fmax(largest, fabs(native[k]));
  for (int k = block->at; k < block->end; k++) {
    const double traced = SumacGraphGetNode(physics->graph, physics->results[k]).value;

    agrees &= traced == native[k] || (isnan(traced) && isnan(native[k])) || fabs(traced - native[k]) <= 1e-13 * largest;
  }
  return agrees;
}

/* A function is not called where it would leave its trace. The evaluation itself finds such points. */
static PetscErrorCode CompareAtPoint(Physics *physics, const Integrals *integrals, const Integral *integral,
                                     const SumacReal point[], Refusals *refusals) {
  const Call *calls = integral->calls;

  PetscFunctionBegin;
  for (int i = 0; i < integral->layout.end; i++) SumacGraphSetValue(physics->graph, physics->point[i], point[i]);
  SumacGraphEvaluate(physics->graph, false);
  for (int first = 0, end = 0; first < integral->num_calls; first = end) {
    bool is_compared = CallIsNeeded(integral, &calls[first]) && !calls[first].on_host;

    for (; end < integral->num_calls && calls[end].at == calls[first].at; end++)
      is_compared &= SumacGraphGetNode(physics->graph, physics->traces[end].escape).value == 0;
    if (!is_compared) continue;
    PetscCall(PetscArrayzero(integral->results + calls[first].at, calls[first].end - calls[first].at));
    for (int c = first; c < end; c++) IntegralCall(integral, &calls[c], point);
    if (!AgreesWithResults(physics, integral, &calls[first]))
      PetscCall(RefusalsAdd(refusals, integrals, integral, &calls[first], "its trace gave other results than it did"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PhysicsVerify(Physics *physics, const Integrals *integrals, const Integral *integral, int round,
                             Refusals *refusals) {
  enum { NUM_SAMPLES = 6 };
  PLUGIN_SCOPED_BY(SitesDestroy) Sites sites = {0};
  PLUGIN_SCOPED_OBJECT IS items = NULL;
  PLUGIN_SCOPED_OBJECT IS chosen = NULL;
  PLUGIN_SCOPED SumacReal *point = NULL;
  PetscInt samples[NUM_SAMPLES], count;
  const PetscInt *numbers;
  Site site;

  PetscFunctionBegin;
  PetscCall(IntegralGetItems(integral, &items));
  PetscCall(ISGetLocalSize(items, &count));
  const PetscInt num_samples = PetscMin(count, NUM_SAMPLES);
  PetscCall(ISGetIndices(items, &numbers));
  for (PetscInt i = 0; i < num_samples; i++) {
    const PetscInt share = count / num_samples;

    samples[i] = numbers[i * share + (PetscInt)(fmod((round * NUM_SAMPLES + i + 1) * 0.618034, 1) * share)];
  }
  PetscCall(ISRestoreIndices(items, &numbers));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, num_samples, samples, PETSC_COPY_VALUES, &chosen));
  PetscCall(SitesCreate(integral, chosen, &sites));
  PetscCall(PetscMalloc1(integral->layout.end, &point));
  for (PetscInt i = 0; i < num_samples; i++) {
    PetscCall(SitesGet(&sites, integral, i, (round + 7 * i) % sites.num_points, &site));
    PetscCall(SiteEvaluate(&site, integral, physics->device, point));
    PetscCall(CompareAtPoint(physics, integrals, integral, point, refusals));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
