/* Projects functions into a local vector. They are called just as by PETSc, at every node of one cell after another. So
 * the last cell wins, and a function that draws random numbers gives the same vector. */
#include "project/host_mesh.h"
#include "sys/access.h"
#include "sys/choice.h"
#include "sys/log.h"

typedef struct {
  HostMesh host;
  const Functions *functions;
  const Target *target;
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
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void WriteCell(const Projection *projection, const HostField *field, PetscInt cell) {
  const bool adds = projection->target->mode == ADD_VALUES || projection->target->mode == ADD_ALL_VALUES;
  const SumacSize size = PlexFieldCellSize(&field->field);
  const SumacIndex *offsets = &field->field.offsets[cell * size];
  const PetscScalar *results = projection->results;
  const bool *is_wanted = projection->is_wanted;
  PetscScalar *array = projection->array;
  const int *sources = field->sources;

  for (SumacSize i = 0; !adds && i < size; i++)
    if (is_wanted[offsets[i]]) array[offsets[i]] = results[sources[i]];
  for (SumacSize i = 0; adds && i < size; i++)
    if (is_wanted[offsets[i]]) array[offsets[i]] += results[sources[i]];
}

static PetscErrorCode ProjectInCell(const Projection *projection, PetscInt cell) {
  const Functions *functions = projection->functions;
  const HostMesh *host = &projection->host;
  const int dim = host->cells.space_dim;

  PetscFunctionBeginHot;
  PetscCall(DMPlexSetActivePoint(host->dm, cell));
  for (PetscInt f = 0; f < host->num_fields; f++) {
    const HostField *field = functions->at[f] ? HostMeshGetField(host, f, cell) : NULL;
    void *context = functions->contexts ? functions->contexts[f] : NULL;

    if (!field) continue;
    const int count = field->placer.count, size = field->num_components;
    PlacerVisit(&field->placer, cell);
    PetscCall(PetscArrayzero(projection->results, count * size));
    for (int q = 0; q < count; q++)
      PetscCall(functions->at[f](dim, functions->time, &field->placer.positions[q * dim], size,
                                 &projection->results[q * size], context));
    WriteCell(projection, field, cell);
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
  const Target *target = projection->target;

  PetscFunctionBegin;
  if (target->label) {
    for (PetscInt v = 0; v < target->num_values; v++) PetscCall(ProjectOnStratum(projection, target->values[v]));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(EntriesMarkAll(&projection->host, target, projection->is_wanted));
  for (PetscInt cell = 0; cell < projection->host.cells.num_cells; cell++) PetscCall(ProjectInCell(projection, cell));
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
