/* The values of an essential condition's function at its nodes.
 *
 * The first come from the function itself. It is then traced, and the trace is compared with those. From there on the
 * trace tells when the values change, and on a GPU a kernel that is printed from it computes the new ones. */
#include "project/essential.h"
#include "sys/access.h"
#include "sys/log.h"

#include <stdlib.h>

/* The nodes at which a trace is compared, and the parameters that a QFunction can take. */
enum { MOST_COMPARED = 1024, MOST_PARAMETERS = 256 };

static PetscErrorCode ForgetTrace(Formula *formula) {
  PetscFunctionBegin;
  SumacQFunctionDestroy(&formula->qfunction);
  PetscCall(TracedDestroy(&formula->traced));
  free(formula->uniform);
  PetscCall(PetscFree(formula->parameters));
  *formula = (Formula){.function = formula->function, .context = formula->context, .values = formula->values};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormulaDestroy(Formula *formula) {
  PetscFunctionBegin;
  PetscCall(ForgetTrace(formula));
  PetscCall(VecDestroy(&formula->values));
  *formula = (Formula){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnnounceHostCalls(const Formula *formula, MPI_Comm comm, const char when[], const char lack[],
                                        const char reason[]) {
  char name[128], what[128], why[512];

  PetscFunctionBegin;
  SumacTraceGetName((void (*)(void))formula->function, sizeof name, name);
  PetscCall(PetscSNPrintf(what, sizeof what, "essential values are computed on the host %s", when));
  PetscCall(PetscSNPrintf(why, sizeof why, "the function %s %s: %s", name, lack, reason));
  PetscCall(PluginAnnounce(comm, false, what, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CallAtNodes(const Formula *formula, const Occasion *occasion, const PetscScalar positions[],
                                  PetscScalar values[]) {
  const Nodes *nodes = occasion->nodes;
  PLUGIN_SCOPED PetscScalar *u = NULL;
  PetscReal x[3 + FUNCTION_SLACK] = {0};

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(nodes->num_components + FUNCTION_SLACK, &u));
  for (PetscInt n = 0; n < nodes->count; n++) {
    for (int d = 0; d < nodes->dim; d++) x[d] = positions[d * nodes->count + n];
    for (int c = 0; c < nodes->num_components; c++) u[c] = 0;
    PetscCall(DMPlexSetActivePoint(occasion->dm, nodes->cells[n]));
    PetscCall(formula->function(nodes->dim, occasion->time, x, nodes->num_components, u, formula->context));
    for (int c = 0; c < nodes->num_components; c++) values[c * nodes->count + n] = u[c];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeOnHost(const Formula *formula, const Occasion *occasion) {
  const PetscScalar *positions;
  PetscScalar *values;

  PetscFunctionBegin;
  PetscCall(AccessAwaitUpload(formula->values));
  PetscCall(VecGetArrayRead(occasion->nodes->positions, &positions));
  PetscCall(VecGetArrayWrite(formula->values, &values));
  const PetscErrorCode code = CallAtNodes(formula, occasion, positions, values);
  PetscCall(VecRestoreArrayWrite(formula->values, &values));
  PetscCall(VecRestoreArrayRead(occasion->nodes->positions, &positions));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns whether any has changed since the last call. */
static bool ReadParameters(Formula *formula) {
  bool has_changed = false;

  for (int i = 0; i < formula->num_uniform; i++) {
    const double value = SumacGraphGetNode(formula->traced.graph, formula->uniform[i]).value;
    uint64_t bits[2];

    memcpy(&bits[0], &value, sizeof value);
    memcpy(&bits[1], &formula->parameters[i], sizeof value);
    has_changed |= bits[0] != bits[1];
    formula->parameters[i] = value;
  }
  return has_changed;
}

static PetscErrorCode ListParameters(Formula *formula, const Nodes *nodes) {
  int count = 0;

  PetscFunctionBegin;
  formula->uniform =
      SumacGraphListInputs(formula->traced.graph, (SumacNodes){nodes->num_components, formula->traced.results},
                           (SumacNodes){nodes->dim, formula->traced.position}, true, &count);
  PluginCheck(SumacGraphGetStatus(formula->traced.graph) == SUMAC_SUCCESS && (formula->uniform || count == 0),
              PETSC_ERR_MEM, "there is no memory for its graph");
  for (int i = 0; i < count; i++)
    if (SumacGraphGetNode(formula->traced.graph, formula->uniform[i]).is_uniform)
      formula->uniform[formula->num_uniform++] = formula->uniform[i];
  PetscCall(PetscCalloc1(formula->num_uniform + 1, &formula->parameters));
  PluginCheck(SumacTraceRefresh(formula->traced.trace), PETSC_ERR_SUP, "what it reads changes by itself");
  (void)ReadParameters(formula);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cell at hand differs from node to node, but to a trace it is a number in memory like any other. */
static PetscErrorCode CheckIgnoresCell(Formula *formula, DM dm) {
  PetscInt cell;

  PetscFunctionBegin;
  PetscCall(DMPlexGetActivePoint(dm, &cell));
  PetscCall(DMPlexSetActivePoint(dm, cell + 1));
  const bool ignores = SumacTraceRefresh(formula->traced.trace) && !ReadParameters(formula);
  PetscCall(DMPlexSetActivePoint(dm, cell));
  PluginCheck(ignores, PETSC_ERR_SUP, "it asks for the DM's active point");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TraceFunction(Formula *formula, const Occasion *occasion) {
  const Nodes *nodes = occasion->nodes;

  PetscFunctionBegin;
  PluginCheck(occasion->options->trace, PETSC_ERR_SUP, "-mat_sumac_trace is off");
  PetscCall(TracedCreate((TracedCall){formula->function, formula->context, occasion->time, nodes->dim,
                                      nodes->num_components, FUNCTION_SLACK},
                         &formula->traced));
  PetscCall(ListParameters(formula, nodes));
  PetscCall(CheckIgnoresCell(formula, occasion->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The tolerance allows for a compiler's choice between equivalent functions of libm, such as sin and sincos. */
static bool MatchesValues(const Formula *formula, const Nodes *nodes, const PetscScalar positions[],
                          const PetscScalar values[]) {
  for (int c = 0; c < nodes->num_components; c++) {
    double largest = 0, difference = 0;

    for (PetscInt n = 0; n < nodes->count; n += 1 + nodes->count / MOST_COMPARED) {
      for (int d = 0; d < nodes->dim; d++)
        SumacGraphSetValue(formula->traced.graph, formula->traced.position[d], positions[d * nodes->count + n]);
      SumacGraphEvaluate(formula->traced.graph, false);
      const double traced = SumacGraphGetNode(formula->traced.graph, formula->traced.results[c]).value;
      const double native = values[c * nodes->count + n];

      if (!isfinite(native) || !isfinite(traced)) {
        if (traced != native && !(isnan(traced) && isnan(native))) return false;
        continue;
      }
      largest = fmax(largest, fabs(native));
      difference = fmax(difference, fabs(traced - native));
    }
    if (difference > 1e-14 * largest) return false;
  }
  return true;
}

static PetscErrorCode CompareTrace(const Formula *formula, const Nodes *nodes, bool *matches) {
  const PetscScalar *positions, *values;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(nodes->positions, &positions));
  PetscCall(VecGetArrayRead(formula->values, &values));
  *matches = MatchesValues(formula, nodes, positions, values);
  PetscCall(VecRestoreArrayRead(formula->values, &values));
  PetscCall(VecRestoreArrayRead(nodes->positions, &positions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rank with no nodes traces too, since the first speaks for all. Only a comparison has to be named where it fails. */
static PetscErrorCode TraceOrStayNative(Formula *formula, const Occasion *occasion) {
  PluginFailure failure;
  bool matches = false;

  PetscFunctionBegin;
  PluginTry(&failure, TraceFunction(formula, occasion));
  if (!failure.code) PetscCall(CompareTrace(formula, occasion->nodes, &matches));
  formula->is_current = matches;
  if (matches) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ForgetTrace(formula));
  formula->is_native = true;
  PetscCall(AnnounceHostCalls(formula, failure.code ? PetscObjectComm((PetscObject)occasion->dm) : PETSC_COMM_SELF,
                              "at every insertion", "is not traced",
                              failure.code ? failure.message : "its trace gives other values than a call"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateQFunction(Formula *formula, const Occasion *occasion) {
  const SumacGraphArray arrays[] = {{{occasion->nodes->dim, formula->traced.position}, false},
                                    {{occasion->nodes->num_components, formula->traced.results}, true}};
  PluginDevice *device = occasion->device;
  SumacStatus status = SUMAC_SUCCESS;
  char *source = NULL;
  size_t size;

  PetscFunctionBegin;
  PluginCheck(formula->num_uniform <= MOST_PARAMETERS, PETSC_ERR_SUP, "it has more than %d parameters",
              MOST_PARAMETERS);
  FILE *stream = open_memstream(&source, &size);
  PluginCheck(stream, PETSC_ERR_MEM, "there is no memory for its source");
  SumacGraphPrint(formula->traced.graph, "essential_values", false,
                  (SumacNodes){formula->num_uniform, formula->uniform}, 2, arrays, stream);
  const bool is_printed =
      (ferror(stream) | fclose(stream)) == 0 && SumacGraphGetStatus(formula->traced.graph) == SUMAC_SUCCESS;
  if (is_printed)
    status = SumacQFunctionCreateFromString(device->core, source, "essential_values", &formula->qfunction);
  free(source);
  PluginCheck(is_printed, PETSC_ERR_MEM, "there is no memory for its source");
  PluginCallCore(device, status);
  SumacQFunctionTrustLinearity(formula->qfunction);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LaunchQFunction(Formula *formula, const Occasion *occasion, const Access accesses[2]) {
  const Nodes *nodes = occasion->nodes;
  const SumacArray arrays[] = {{SUMAC_ARRAY_INPUT, nodes->dim, accesses[0].array},
                               {SUMAC_ARRAY_OUTPUT, nodes->num_components, accesses[1].array}};
  const size_t size = (size_t)formula->num_uniform * sizeof *formula->parameters;

  PetscFunctionBegin;
  if (!formula->qfunction) PetscCall(CreateQFunction(formula, occasion));
  PluginCallCore(occasion->device, SumacQFunctionSetParameters(formula->qfunction, size, formula->parameters));
  PluginCallCore(occasion->device, SumacQFunctionApply(formula->qfunction, nodes->dim, nodes->count, 2, arrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank compiles for itself, since it cannot count on the others being here. */
static PetscErrorCode ComputeOnDevice(Formula *formula, const Occasion *occasion) {
  PluginDevice *device = occasion->device;
  SumacReal *staging[2] = {NULL, NULL};
  PluginFailure failure = {0};
  Access accesses[2];

  PetscFunctionBegin;
  PetscCall(AccessBeginDeferring(device, occasion->nodes->positions, ACCESS_READ, &staging[0], &failure, &accesses[0]));
  PetscCall(AccessBeginDeferring(device, formula->values, ACCESS_WRITE, &staging[1], &failure, &accesses[1]));
  PluginDefer(&failure, LaunchQFunction(formula, occasion, accesses));
  for (int i = 1; i >= 0; i--) {
    PetscCall(AccessEnd(device, &accesses[i]));
    SumacDeviceFree(device->core, &staging[i]);
  }
  if (!failure.code) PetscFunctionReturn(PETSC_SUCCESS);
  formula->lacks_kernel = true;
  PetscCall(AnnounceHostCalls(formula, PETSC_COMM_SELF, "whenever they change", "has no kernel", failure.message));
  PetscCall(ComputeOnHost(formula, occasion));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeValues(Formula *formula, const Occasion *occasion) {
  const bool has_kernel = formula->traced.trace && occasion->device->is_gpu && !formula->lacks_kernel;

  PetscFunctionBegin;
  if (occasion->nodes->count > 0)
    PetscCall(has_kernel ? ComputeOnDevice(formula, occasion) : ComputeOnHost(formula, occasion));
  formula->is_current = formula->traced.trace != NULL;
  if (!formula->traced.trace && !formula->is_native) PetscCall(TraceOrStayNative(formula, occasion));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormulaUpdate(Formula *formula, PlexFunctionFn *function, void *context, const Occasion *occasion) {
  PetscFunctionBegin;
  if (!formula->values) PetscCall(NodesCreateValues(occasion->nodes, &formula->values));
  if (!function) PetscFunctionReturn(PETSC_SUCCESS);
  bool is_stale = function != formula->function || context != formula->context;
  if (formula->traced.trace && !is_stale) {
    SumacGraphSetValue(formula->traced.graph, formula->traced.time, occasion->time);
    is_stale = !occasion->options->trace || !SumacTraceRefresh(formula->traced.trace);
    if (ReadParameters(formula)) formula->is_current = false;
  }
  if (is_stale) PetscCall(ForgetTrace(formula));
  formula->function = function;
  formula->context = context;
  if (!formula->is_current) PluginCallLogged(SUMAC_Essential, ComputeValues(formula, occasion));
  PetscFunctionReturn(PETSC_SUCCESS);
}
