/* The L2 norm of a vector less functions, by the fields' quadrature. As in PETSc, each rank counts its overlap too. */
#include "project/host_mesh.h"
#include "sys/choice.h"
#include "sys/log.h"

#include <petsc/private/sectionimpl.h>

/* Takes a field from a cell's nodes to its points: one axis at a time where element and rule are tensor products, and
 * otherwise as though all nodes lay on one axis. */
typedef struct {
  PlexField field;
  int num_axes, num_nodes, num_points; /* The last two are those of one axis. */
  PetscReal *table;                    /* [point][node] */
} Interpolator;

typedef struct {
  HostMesh host;
  PlexPoints points[PLEX_MAX_SHAPES];
  Placer placers[PLEX_MAX_SHAPES];
  Interpolator *interpolators; /* By SpaceNumberField(). */
  PetscScalar *work[2], *results;
  PetscReal *weights, *squares; /* Of a cell's points, with det J. Of each field. */
} Integrator;

static PetscErrorCode DestroyIntegrator(Integrator *integrator) {
  PetscFunctionBegin;
  for (int f = 0; integrator->interpolators && f < integrator->host.space->num_fields; f++) {
    PetscCall(PlexFieldDestroy(&integrator->interpolators[f].field));
    PetscCall(PetscFree(integrator->interpolators[f].table));
  }
  for (int shape = 0; shape < PLEX_MAX_SHAPES; shape++) {
    PetscCall(PlexPointsDestroy(&integrator->points[shape]));
    PetscCall(PlacerDestroy(&integrator->placers[shape]));
  }
  PetscCall(PetscFree(integrator->interpolators));
  PetscCall(PetscFree5(integrator->work[0], integrator->work[1], integrator->results, integrator->weights,
                       integrator->squares));
  PetscCall(HostMeshDestroy(&integrator->host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's versions differ in whether they read closures in a permuted order here, and in how they measure a surface. */
static PetscErrorCode CheckMeasure(const HostMesh *host) {
  PetscSection coordinates;

  PetscFunctionBegin;
  PluginCheck(host->cells.dim == host->cells.space_dim, PETSC_ERR_SUP,
              "the mesh has a lower dimension than its space.");
  PetscCall(DMGetCoordinateSection(host->dm, &coordinates));
  PluginCheck(host->has_own_section || (!host->section->clHash && !coordinates->clHash), PETSC_ERR_SUP,
              "the DM or its coordinates have a closure permutation.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateInterpolator(HostMesh *host, PetscInt number, int shape, const PlexRule *rule,
                                         const PlexPoints *points, Interpolator *interpolator) {
  PlexRule own;
  bool agree;

  PetscFunctionBegin;
  PetscCall(PlexRuleFromField(&host->cells, host->dm, number, shape, &own));
  PetscCall(PlexRulesAgree(rule, &own, &agree));
  PluginCheck(agree, PETSC_ERR_SUP, "the fields have unlike quadratures.");
  PetscCall(HostMeshCopyField(host, number, shape, &interpolator->field));
  PlexElement axis = interpolator->field.element;
  PluginCheck(axis.mapping == SUMAC_MAPPING_IDENTITY && axis.width == 1, PETSC_ERR_SUP,
              "the element of field %d is not one scalar element in each component.", (int)number);
  const bool is_tensor = axis.line_size > 0 && rule->size > 0;
  interpolator->num_axes = is_tensor ? axis.shape->dim : 1;
  interpolator->num_points = is_tensor ? rule->size : points->count;
  interpolator->num_nodes = axis.num_nodes = is_tensor ? axis.line_size : axis.num_nodes;
  if (is_tensor) axis.shape = PlexGetBox(1);
  PetscCall(PlexElementTabulate(&axis, interpolator->num_points, is_tensor ? rule->points : points->places,
                                &interpolator->table, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareShape(Integrator *integrator, int shape) {
  HostMesh *host = &integrator->host;
  PlexPoints *points = &integrator->points[shape];
  const PlexField *coordinates;
  PlexRule rule;

  PetscFunctionBegin;
  PetscCall(PlexRuleFromField(&host->cells, host->dm, 0, shape, &rule));
  PetscCall(PlexPointsCreate(&rule, -1, points));
  for (PetscInt f = 0; f < host->num_fields; f++)
    PetscCall(CreateInterpolator(host, f, shape, &rule, points,
                                 &integrator->interpolators[SpaceNumberField(host->cells.num_shapes, f, shape)]));
  PetscCall(HostMeshGetCoordinates(host, shape, &coordinates));
  PetscCall(PlacerCreate(coordinates, host->mesh->coordinates.values, (Rounding){0}, points->count, points->places,
                         true, &integrator->placers[shape]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareIntegrator(DM dm, const PluginOptions *options, Integrator *integrator) {
  HostMesh *host = &integrator->host;
  PetscInt most = 1;

  PetscFunctionBegin;
  PetscCall(HostMeshCheckDM(dm));
  PetscCall(HostMeshCreate(dm, options, host));
  PetscCall(CheckMeasure(host));
  PetscCall(PluginCallocSmall(host->space->num_fields, &integrator->interpolators));
  for (int shape = 0; host->cells.num_cells > 0 && shape < host->cells.num_shapes; shape++)
    PetscCall(PrepareShape(integrator, shape));
  for (int f = 0; f < host->space->num_fields; f++) {
    const Interpolator *own = &integrator->interpolators[f];
    const PetscInt size = PetscPowInt(PetscMax(own->num_nodes, own->num_points), own->num_axes);

    most = PetscMax(most, size * own->field.element.num_components);
  }
  PetscCall(PetscCalloc5(most, &integrator->work[0], most, &integrator->work[1], most + FUNCTION_SLACK,
                         &integrator->results, most, &integrator->weights, host->num_fields, &integrator->squares));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode PrepareOnAllRanks(DM dm, const PluginOptions *options, Integrator *integrator) {
  PetscFunctionBegin;
  PluginCallAgreed(PetscObjectComm((PetscObject)dm), PrepareIntegrator(dm, options, integrator));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes [outer][node][inner] to [outer][point][inner]. */
static void ContractAxis(const Interpolator *interpolator, int outer, int inner, const PetscScalar in[],
                         PetscScalar out[]) {
  const int num_nodes = interpolator->num_nodes;

  for (int o = 0; o < outer; o++, in += num_nodes * inner) {
    for (int q = 0; q < interpolator->num_points; q++) {
      const PetscReal *row = &interpolator->table[(size_t)q * (size_t)num_nodes];

      for (int i = 0; i < inner; i++) {
        PetscScalar sum = 0;

        for (int n = 0; n < num_nodes; n++) sum += row[n] * in[n * inner + i];
        *out++ = sum;
      }
    }
  }
}

/* Returns the values as [component][point], in one of the arrays `work`. */
static const PetscScalar *Interpolate(const Interpolator *interpolator, const SumacIndex offsets[],
                                      const PetscScalar local[], PetscScalar *const work[2]) {
  int outer = (int)PlexFieldCellSize(&interpolator->field), inner = 1;

  for (int i = 0; i < outer; i++) work[0][i] = local[offsets[i]];
  for (int axis = 0; axis < interpolator->num_axes; axis++, inner *= interpolator->num_points) {
    outer /= interpolator->num_nodes;
    ContractAxis(interpolator, outer, inner, work[axis % 2], work[1 - axis % 2]);
  }
  return work[interpolator->num_axes % 2];
}

static PetscErrorCode IntegrateCell(const Integrator *integrator, const Functions *functions, const PetscScalar local[],
                                    PetscInt cell) {
  const HostMesh *host = &integrator->host;
  const int shape = host->cells.cell_shapes[cell], dim = host->cells.dim;
  const Placer *placer = &integrator->placers[shape];
  PetscScalar *results = integrator->results;

  PetscFunctionBeginHot;
  PlacerVisit(placer, cell);
  for (int q = 0; q < placer->count; q++) {
    const PetscReal determinant = PlacerGetDeterminant(placer, q);

    PluginCheck(determinant > 0, PETSC_ERR_ARG_OUTOFRANGE,
                "cell %" PetscInt_FMT " is inverted (det J = %g). Check the mesh's vertex order.", cell, determinant);
    integrator->weights[q] = integrator->points[shape].weights[q] * determinant;
  }
  for (PetscInt f = 0; f < host->num_fields; f++) {
    const Interpolator *own = &integrator->interpolators[SpaceNumberField(host->cells.num_shapes, f, shape)];
    const SumacIndex *offsets = &own->field.offsets[cell * PlexFieldCellSize(&own->field)];
    void *context = functions->contexts ? functions->contexts[f] : NULL;
    const int size = own->field.element.num_components;
    PetscReal sum = 0;

    if (offsets[0] == SUMAC_NO_OFFSET) continue;
    const PetscScalar *values = Interpolate(own, offsets, local, integrator->work);
    PetscCall(PetscArrayzero(results, placer->count * size));
    for (int q = 0; q < placer->count; q++) {
      PetscCall(functions->at[f](dim, functions->time, &placer->positions[q * dim], size, &results[q * size], context));
      for (int c = 0; c < size; c++)
        sum += PetscSqr(values[c * placer->count + q] - results[q * size + c]) * integrator->weights[q];
    }
    integrator->squares[f] += sum;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IntegrateCells(const Integrator *integrator, const Functions *functions, Vec local) {
  PetscErrorCode code = PETSC_SUCCESS;
  const PetscScalar *values;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(local, &values));
  for (PetscInt cell = 0; cell < integrator->host.cells.num_cells && !code; cell++)
    code = IntegrateCell(integrator, functions, values, cell);
  PetscCall(VecRestoreArrayRead(local, &values));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes the essential values from the conditions for the whole norm, and from the functions for a field's.
 * Collective. */
static PetscErrorCode IntegrateVector(const Integrator *integrator, const Functions *functions, Vec u, bool by_field,
                                      Vec local) {
  DM dm = integrator->host.dm;
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);

  PetscFunctionBegin;
  if (by_field) PetscCall(VecZeroEntries(local));
  if (!by_field)
    PluginCallAgreed(comm, DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, functions->time, NULL, NULL, NULL));
  PetscCall(DMGlobalToLocal(dm, u, INSERT_VALUES, local));
  if (by_field)
    PluginCallAgreed(
        comm, DMProjectFunctionLocal(dm, functions->time, functions->at, functions->contexts, INSERT_BC_VALUES, local));
  PluginCallAgreed(comm, IntegrateCells(integrator, functions, local));
  PetscCallMPI(
      MPI_Allreduce(MPI_IN_PLACE, integrator->squares, (int)integrator->host.num_fields, MPIU_REAL, MPI_SUM, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IntegrateOrFallBack(DM dm, const PluginOptions *options, const Functions *functions, Vec u,
                                          bool by_field, PetscReal norms[], bool *is_done) {
  PLUGIN_SCOPED_BY(DestroyIntegrator) Integrator integrator = {0};
  PluginFailure failure;
  PetscReal total = 0;
  Vec local;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(dm));
  PluginTry(&failure, PrepareOnAllRanks(dm, options, &integrator));
  if (failure.code) {
    PetscCall(HostMeshFallBack(dm, "PETSc computes L2 differences in its own way", &failure));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  for (PetscInt f = 0; f < integrator.host.num_fields; f++)
    PluginCheck(functions->at && functions->at[f], PETSC_ERR_ARG_NULL,
                "an L2 difference needs a function for each field, but field %d has none.", (int)f);
  PetscCall(DMGetLocalVector(dm, &local));
  const PetscErrorCode code = IntegrateVector(&integrator, functions, u, by_field, local);
  PetscCall(DMRestoreLocalVector(dm, &local));
  PetscCall(code);
  for (PetscInt f = 0; f < integrator.host.num_fields; f++) {
    total += integrator.squares[f];
    if (by_field) norms[f] = sqrt(integrator.squares[f]);
  }
  if (!by_field) *norms = sqrt(total);
  *is_done = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DifferenceCompute(DM dm, const Functions *functions, Vec u, bool by_field, PetscReal norms[],
                                 bool *is_done) {
  const PluginOptions *options;

  PetscFunctionBegin;
  PetscCall(PluginGetChoice(dm, &options));
  if (options)
    PluginCallLogged(SUMAC_Difference, IntegrateOrFallBack(dm, options, functions, u, by_field, norms, is_done));
  PetscFunctionReturn(PETSC_SUCCESS);
}
