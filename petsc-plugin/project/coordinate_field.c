/* PETSc projects by the DM's coordinate field, which keeps the vectors that it was made of even when the DM gets
 * others. Sumac has the DM's coordinates, so it makes sure that the two agree. */
#include "project/host_mesh.h"

#include <petsc/private/dmimpl.h>
#include <petscdmfield.h>

static const char note_key[] = "SumacCoordinateField";
static const char other_field[] = "the DM's coordinate field is not that of its coordinates";

/* The cells that are compared at once. For a field of known source, one such sample of the mesh finds the rounding. */
enum { CHUNK = 32 };

typedef struct {
  uint64_t source;  /* The vectors that it was made of, or 0 if they are not known. */
  uint64_t checked; /* The coordinates that it was last found to agree with. */
  Rounding rounding;
} Note;

static PetscErrorCode GetNote(DMField field, Note **note) {
  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)field, note_key, (void **)note));
  if (*note) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(1, note));
  PetscCall(PluginAttach((PetscObject)field, note_key, *note, PluginFreeContents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HashSource(DM dm, uint64_t *hash) {
  PetscFunctionBegin;
  *hash = 1;
  for (int i = 0; i < 2; i++) PetscCall(PluginMixIdentity(hash, dm->coordinates[i].xl));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoordinateFieldNoteSource(DM dm, DMField field) {
  Note *note;

  PetscFunctionBegin;
  PetscCall(GetNote(field, &note));
  PetscCall(HashSource(dm, &note->source));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoordinateFieldPrepare(DM dm) {
  unsigned own_types = 0;
  DMField field;

  PetscFunctionBegin;
  PetscCall(PlexGetSectionTypes(dm, &own_types));
  if (own_types) {
    PetscCall(DMGetCoordinatesLocalSetUp(dm));
    PetscCall(DMGetCellCoordinatesLocalSetUp(dm));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(DMGetCoordinateField(dm, &field));
  PluginCheck(field, PETSC_ERR_ARG_WRONGSTATE, "the DM has no coordinates.");
  for (int i = 0; i < 2; i++)
    PluginCheck(dm->coordinates[i].xl || !dm->coordinates[i].x, PETSC_ERR_SUP, "%s.", other_field);
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  DMField field;
  PetscQuadrature points;
  Placer placer;
  PetscReal *positions; /* The field's, in one chunk. */
  int64_t misses[2];    /* The numbers that are not the field's to the bit, with plain and with fused sums. */
} Comparison;

static PetscErrorCode DestroyComparison(Comparison *comparison) {
  PetscFunctionBegin;
  PetscCall(PetscQuadratureDestroy(&comparison->points));
  PetscCall(PlacerDestroy(&comparison->placer));
  PetscCall(PetscFree(comparison->positions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareCells(Comparison *comparison, PetscInt count, PetscInt first, PetscInt step) {
  Placer *placer = &comparison->placer;
  const int size = placer->count * placer->coordinates->element.num_components;
  PLUGIN_SCOPED_OBJECT IS cells = NULL;

  PetscFunctionBegin;
  PetscCall(ISCreateStride(PETSC_COMM_SELF, count, first, step, &cells));
  PetscCall(
      DMFieldEvaluateFE(comparison->field, cells, comparison->points, PETSC_REAL, comparison->positions, NULL, NULL));
  for (PetscInt i = 0; i < 2 * count; i++) {
    const PetscReal *theirs = &comparison->positions[i / 2 * size];
    double largest = 0, difference = 0;

    placer->rounding.is_fused = i % 2;
    PlacerVisit(placer, first + i / 2 * step);
    for (int k = 0; k < size; k++) {
      largest = fmax(largest, fabs(theirs[k]));
      difference = fmax(difference, fabs(theirs[k] - placer->positions[k]));
      comparison->misses[i % 2] += theirs[k] != placer->positions[k];
    }
    PluginCheck(difference <= 1e-13 * largest, PETSC_ERR_SUP, "%s.", other_field);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two polynomials are the same if they agree at degree + 1 points in each direction, in the cell or beyond it. */
static PetscErrorCode CompareWithField(HostMesh *host, DMField field, PetscInt degree, bool everywhere,
                                       bool *is_fused) {
  PLUGIN_SCOPED_BY(DestroyComparison) Comparison comparison = {.field = field};
  const PetscInt num_cells = host->cells.num_cells, sample = PetscMin(num_cells, CHUNK);
  const PlexField *coordinates;
  const PetscReal *points;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(HostMeshGetCoordinates(host, 0, &coordinates));
  PetscCall(PetscDTGaussTensorQuadrature(host->cells.dim, 1, PetscMax(degree, coordinates->element.degree) + 1, -1, 1,
                                         &comparison.points));
  PetscCall(PetscQuadratureGetData(comparison.points, NULL, NULL, &count, &points, NULL));
  PetscCall(PlacerCreate(coordinates, host->mesh->coordinates.values, (Rounding){0}, (int)count, points, false,
                         &comparison.placer));
  PetscCall(PetscMalloc1(CHUNK * count * host->cells.space_dim, &comparison.positions));
  PetscCall(CompareCells(&comparison, sample, 0, num_cells / sample));
  for (PetscInt first = 0; everywhere && first < num_cells; first += CHUNK)
    PetscCall(CompareCells(&comparison, PetscMin(CHUNK, num_cells - first), first, 1));
  *is_fused = comparison.misses[1] < comparison.misses[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindRounding(HostMesh *host, DMField field, bool is_known, Rounding *rounding) {
  PLUGIN_SCOPED_OBJECT PetscQuadrature quadrature = NULL;
  PLUGIN_SCOPED_OBJECT IS cell = NULL;
  PetscInt degrees[2], width;
  PetscBool is_polynomial;
  const PetscReal *points;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)field, DMFIELDDS, &is_polynomial));
  PetscCall(DMFieldGetNumComponents(field, &width));
  PluginCheck(is_polynomial && width == host->cells.space_dim, PETSC_ERR_SUP, "%s.", other_field);
  PetscCall(ISCreateStride(PETSC_COMM_SELF, 1, 0, 1, &cell));
  PetscCall(DMFieldGetDegree(field, cell, &degrees[0], &degrees[1]));
  *rounding = (Rounding){.is_affine = degrees[1] <= 1};
  if (rounding->is_affine) PetscCall(DMFieldCreateDefaultQuadrature(field, cell, &quadrature));
  if (quadrature) {
    PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &points, NULL));
    PetscCall(PetscArraycpy(rounding->origin, points, host->cells.dim));
  }
  PetscCall(CompareWithField(host, field, degrees[0], !is_known, &rounding->is_fused));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoordinateFieldMatch(HostMesh *host) {
  uint64_t source = 0;
  DMField field;
  Note *note;

  PetscFunctionBegin;
  if (host->has_own_section || host->cells.num_cells == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCoordinateField(host->dm, &field));
  PetscCall(GetNote(field, &note));
  PetscCall(HashSource(host->dm, &source));
  if (note->checked != host->mesh->key) {
    note->checked = 0;
    PetscCall(FindRounding(host, field, note->source == source, &note->rounding));
    note->checked = host->mesh->key;
  }
  host->rounding = note->rounding;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoordinateFieldCheck(DM dm, const PluginOptions *options) {
  PLUGIN_SCOPED_BY(HostMeshDestroy) HostMesh host = {0};

  PetscFunctionBegin;
  PetscCall(HostMeshCreate(dm, options, &host));
  PetscCall(CoordinateFieldMatch(&host));
  PetscFunctionReturn(PETSC_SUCCESS);
}
