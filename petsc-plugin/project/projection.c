/* Projects functions into a local vector. They are called just as by PETSc, at every node of one cell after another. So
 * the last cell wins, and a function that draws random numbers gives the same vector.
 *
 * Where traces show that no call has any effect but its results, those whose results would be overwritten are left out:
 * the cells are visited backward, and each entry is written once. */
#include "project/host_mesh.h"
#include "project/traced.h"
#include "sys/access.h"
#include "sys/choice.h"
#include "sys/log.h"

/* With fewer calls than this, tracing may take longer than it saves. */
enum { FEWEST_CALLS_TO_TRACE = 100000 };

typedef struct {
  HostMesh host;
  const Functions *functions;
  const Target *target;
  bool writes_once;
  bool *is_wanted;      /* Of each entry of the local vector. */
  PetscScalar *results; /* Of one function in one cell. */
  PetscScalar *array;   /* The vector's. */
} Projection;

static PetscErrorCode DestroyProjection(Projection *projection) {
  PetscFunctionBegin;
  PetscCall(PetscFree2(projection->is_wanted, projection->results));
  PetscCall(HostMeshDestroy(&projection->host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool Adds(const Target *target) { return target->mode == ADD_VALUES || target->mode == ADD_ALL_VALUES; }

/* A refusal can take a second, so the last few are remembered. It changes only the speed. */
static PetscErrorCode CheckIsPure(TracedCall call, bool *is_pure) {
  static PlexFunctionFn *refused[16];
  static size_t count;
  PLUGIN_SCOPED_BY(TracedDestroy) Traced traced = {0};
  PluginFailure failure;

  PetscFunctionBegin;
  *is_pure = false;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(refused); i++)
    if (refused[i] == call.function) PetscFunctionReturn(PETSC_SUCCESS);
  PluginTry(&failure, TracedCreate(call, &traced));
  *is_pure = !failure.code;
  if (!*is_pure) refused[count++ % PETSC_STATIC_ARRAY_LENGTH(refused)] = call.function;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseOrder(const PluginOptions *options, Projection *projection) {
  const Functions *functions = projection->functions;
  const HostMesh *host = &projection->host;
  int64_t num_calls = 0;

  PetscFunctionBegin;
  for (int f = 0; f < host->space->num_fields; f++)
    num_calls += (int64_t)host->cells.num_cells * host->fields[f].placer.count;
  projection->writes_once =
      options->trace && !Adds(projection->target) && !projection->target->label && num_calls >= FEWEST_CALLS_TO_TRACE;
  for (PetscInt f = 0; projection->writes_once && f < host->num_fields; f++) {
    const TracedCall call = {.function = functions->at[f],
                             .context = functions->contexts ? functions->contexts[f] : NULL,
                             .time = functions->time,
                             .dim = host->cells.space_dim,
                             .num_components =
                                 host->fields[SpaceNumberField(host->cells.num_shapes, f, 0)].num_components};

    if (call.function) PetscCall(CheckIsPure(call, &projection->writes_once));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareProjection(DM dm, const PluginOptions *options, Projection *projection) {
  HostMesh *host = &projection->host;
  int most = 0;

  PetscFunctionBegin;
  PetscCall(HostMeshCheckDM(dm));
  PetscCall(CoordinateFieldPrepare(dm));
  PetscCall(HostMeshCreate(dm, options, host));
  PetscCall(CoordinateFieldMatch(host));
  for (PetscInt f = 0; f < host->num_fields; f++) {
    if (!projection->functions->at[f]) continue;
    PetscCall(EntriesCheckTarget(host, projection->target, f));
    PetscCall(HostMeshAddField(host, f));
  }
  for (int f = 0; f < host->space->num_fields; f++)
    most = PetscMax(most, host->fields[f].placer.count * host->fields[f].num_components);
  PetscCall(PetscCalloc2(host->space->length + 1, &projection->is_wanted, most + FUNCTION_SLACK, &projection->results));
  PetscCall(ChooseOrder(options, projection));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CallAtAllPoints(const Projection *projection, PetscInt number, const HostField *field,
                                      PetscInt cell) {
  const Functions *functions = projection->functions;
  const int dim = projection->host.cells.space_dim, count = field->placer.count, width = field->num_components;
  void *context = functions->contexts ? functions->contexts[number] : NULL;
  const SumacSize size = PlexFieldCellSize(&field->field);
  const SumacIndex *offsets = &field->field.offsets[cell * size];
  PetscScalar *results = projection->results, *array = projection->array;
  const bool adds = Adds(projection->target);

  PetscFunctionBeginHot;
  PlacerVisit(&field->placer, cell);
  PetscCall(PetscArrayzero(results, count * width));
  for (int q = 0; q < count; q++)
    PetscCall(functions->at[number](dim, functions->time, &field->placer.positions[q * dim], width, &results[q * width],
                                    context));
  for (SumacSize i = 0; i < size; i++)
    if (projection->is_wanted[offsets[i]])
      array[offsets[i]] = adds ? array[offsets[i]] + results[field->sources[i]] : results[field->sources[i]];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CallAtNewPoints(const Projection *projection, PetscInt number, const HostField *field,
                                      PetscInt cell) {
  const Functions *functions = projection->functions;
  const int dim = projection->host.cells.space_dim, count = field->placer.count, width = field->num_components;
  void *context = functions->contexts ? functions->contexts[number] : NULL;
  const SumacIndex *offsets = &field->field.offsets[cell * PlexFieldCellSize(&field->field)];
  PetscScalar *results = projection->results;
  bool *is_wanted = projection->is_wanted;
  const int *targets = field->targets;

  PetscFunctionBeginHot;
  PlacerEnter(&field->placer, cell);
  PetscCall(PetscArrayzero(results, count * width));
  for (int q = 0; q < count; q++, targets += width, results += width) {
    bool is_new = false;

    for (int c = 0; c < width; c++) is_new |= targets[c] >= 0 && is_wanted[offsets[targets[c]]];
    if (!is_new) continue;
    PetscCall(functions->at[number](dim, functions->time, PlacerPlace(&field->placer, q), width, results, context));
    for (int c = 0; c < width; c++) {
      if (targets[c] < 0 || !is_wanted[offsets[targets[c]]]) continue;
      is_wanted[offsets[targets[c]]] = false;
      projection->array[offsets[targets[c]]] = results[c];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectInCell(const Projection *projection, PetscInt cell) {
  const HostMesh *host = &projection->host;

  PetscFunctionBeginHot;
  PetscCall(DMPlexSetActivePoint(host->dm, cell));
  for (PetscInt f = 0; f < host->num_fields; f++) {
    const HostField *field = projection->functions->at[f] ? HostMeshGetField(host, f, cell) : NULL;

    if (field) PetscCall((projection->writes_once ? CallAtNewPoints : CallAtAllPoints)(projection, f, field, cell));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cells that have the value are visited, and write only to points that have it too. */
static PetscErrorCode ProjectOnStratum(const Projection *projection, PetscInt value) {
  const HostMesh *host = &projection->host;
  PLUGIN_SCOPED_OBJECT IS points = NULL;
  PLUGIN_SCOPED PetscInt *cells = NULL;
  PetscInt count, num_cells = 0;
  const PetscInt *list;

  PetscFunctionBegin;
  PetscCall(DMLabelGetStratumIS(projection->target->label, value, &points));
  if (!points) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArrayzero(projection->is_wanted, host->space->length));
  for (PetscInt f = 0; f < host->num_fields; f++)
    if (projection->functions->at[f])
      PetscCall(EntriesMarkPoints(host, projection->target, f, points, projection->is_wanted));
  PetscCall(ISGetLocalSize(points, &count));
  PetscCall(PetscMalloc1(count + 1, &cells));
  PetscCall(ISGetIndices(points, &list));
  for (PetscInt i = 0; i < count; i++)
    if (list[i] >= 0 && list[i] < host->cells.num_cells) cells[num_cells++] = list[i];
  PetscCall(ISRestoreIndices(points, &list));
  PetscCall(PetscSortRemoveDupsInt(&num_cells, cells));
  for (PetscInt i = 0; i < num_cells; i++) PetscCall(ProjectInCell(projection, cells[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectInCells(const Projection *projection) {
  const PetscInt num_cells = projection->host.cells.num_cells;
  const Target *target = projection->target;

  PetscFunctionBegin;
  if (target->label) {
    for (PetscInt v = 0; v < target->num_values; v++) PetscCall(ProjectOnStratum(projection, target->values[v]));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(EntriesMarkAll(&projection->host, target, projection->is_wanted));
  for (PetscInt i = 0; i < num_cells; i++)
    PetscCall(ProjectInCell(projection, projection->writes_once ? num_cells - 1 - i : i));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectOrFallBack(DM dm, const PluginOptions *options, const Functions *functions,
                                        const Target *target, Vec local, bool *is_done) {
  PLUGIN_SCOPED_BY(DestroyProjection) Projection projection = {.functions = functions, .target = target};
  PluginFailure failure;

  PetscFunctionBegin;
  PluginTry(&failure, PrepareProjection(dm, options, &projection));
  if (failure.code) {
    PetscCall(HostMeshFallBack(dm, "PETSc projects functions in its own way", &failure));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(HostMeshCheckVector(projection.host.space->length, local));
  PetscCall(AccessAwaitUpload(local));
  PetscCall(VecGetArray(local, &projection.array));
  const PetscErrorCode code = ProjectInCells(&projection);
  PetscCall(VecRestoreArray(local, &projection.array));
  PetscCall(code);
  *is_done = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ProjectFunctions(DM dm, const Functions *functions, const Target *target, Vec local, bool *is_done) {
  const InsertMode mode = target->mode;
  const PluginOptions *options;

  PetscFunctionBegin;
  PetscCall(PluginGetChoice(dm, &options));
  if (!options) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCheckPointer(functions->at, "the array of functions");
  PluginCheck(mode == INSERT_VALUES || mode == INSERT_ALL_VALUES || mode == INSERT_BC_VALUES || mode == ADD_VALUES ||
                  mode == ADD_ALL_VALUES,
              PETSC_ERR_ARG_OUTOFRANGE, "a projection cannot have the insert mode %d.", (int)mode);
  PluginCallLogged(SUMAC_Project, ProjectOrFallBack(dm, options, functions, target, local, is_done));
  PetscFunctionReturn(PETSC_SUCCESS);
}
