/* A DM's boundaries, and their essential values where PETSc's projection, which knows one type of cell, cannot serve.
 */
#include "space/plex/plex.h"

PetscErrorCode PlexCountBoundaries(DM dm, PetscInt *count) {
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetBoundary(DM dm, PetscInt number, PlexBoundary *b) {
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetBoundary(ds, number, &b->form, &b->type, NULL, &b->label, &b->num_values, &b->values, &b->field,
                               &b->num_components, &b->components, (void *)&b->function, NULL, (void *)&b->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexBoundaryHasPoint(const PlexBoundary *boundary, PetscInt point, bool *has) {
  PetscBool in_stratum = PETSC_FALSE;

  PetscFunctionBegin;
  for (PetscInt v = 0; v < boundary->num_values && !in_stratum; v++)
    PetscCall(DMLabelStratumHasPoint(boundary->label, boundary->values[v], point, &in_stratum));
  *has = in_stratum;
  PetscFunctionReturn(PETSC_SUCCESS);
}

uint64_t PlexBoundaryGetComponents(const PlexBoundary *boundary) {
  uint64_t bits = boundary->num_components > 0 ? 0 : UINT64_MAX;

  for (PetscInt i = 0; i < boundary->num_components; i++) bits |= (uint64_t)1 << boundary->components[i] % 64;
  return bits;
}

typedef struct {
  PlexMesh mesh;
  PlexCoordinates coordinates;
  PlexField field;
  PetscScalar *positions, *values;
  bool *is_wanted; /* Of each entry of the local vector. */
  PetscReal time;
} Insertion;

static PetscErrorCode MarkEntries(DM dm, const PlexBoundary *boundary, Insertion *insertion) {
  PetscSection section;
  PetscInt end;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, NULL, &end));
  for (PetscInt point = insertion->mesh.num_cells; point < end; point++) {
    PetscInt first, size;
    bool is_on;

    PetscCall(PlexBoundaryHasPoint(boundary, point, &is_on));
    PetscCall(PetscSectionGetFieldOffset(section, point, boundary->field, &first));
    PetscCall(PetscSectionGetFieldDof(section, point, boundary->field, &size));
    for (PetscInt i = 0; i < size; i++) insertion->is_wanted[first + i] = is_on;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsertOnShape(const PlexBoundary *boundary, int shape, Insertion *insertion) {
  const uint64_t components = PlexBoundaryGetComponents(boundary);
  const SumacSize dim = insertion->mesh.space_dim;
  PlexField *field = &insertion->field;

  PetscFunctionBegin;
  PetscCall(PlexFieldDestroy(field));
  PetscCall(PetscFree(insertion->positions));
  PetscCall(PlexFieldCreate(&insertion->mesh, insertion->mesh.dm, boundary->field, shape, field));
  PetscCall(PlexCoordinatesLocate(&insertion->coordinates, &field->element, &insertion->positions));
  const SumacSize nodes = field->element.num_nodes, size = field->element.num_components;
  for (SumacSize i = 0; i < field->num_cells * nodes; i++) {
    const SumacIndex *offsets = &field->offsets[i / nodes * size * nodes + i % nodes];
    PetscScalar u[64] = {0};
    PetscReal x[3] = {0};

    if (*offsets == SUMAC_NO_OFFSET || !insertion->is_wanted[*offsets]) continue;
    insertion->is_wanted[*offsets] = false;
    for (SumacSize d = 0; d < dim; d++) x[d] = insertion->positions[(i / nodes * dim + d) * nodes + i % nodes];
    PetscCall(boundary->function((PetscInt)dim, insertion->time, x, (PetscInt)size, u, boundary->context));
    for (SumacSize c = 0; c < size; c++)
      if (components >> c & 1) insertion->values[offsets[c * nodes]] = u[c];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsertEssential(DM dm, Insertion *insertion) {
  PlexBoundary boundary;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(PlexCountBoundaries(dm, &count));
  for (PetscInt b = 0; b < count; b++) {
    PetscCall(PlexGetBoundary(dm, b, &boundary));
    if (boundary.type != DM_BC_ESSENTIAL || !boundary.function) continue;
    if (!insertion->coordinates.values) PetscCall(PlexCoordinatesCreate(&insertion->mesh, &insertion->coordinates));
    PetscCall(MarkEntries(dm, &boundary, insertion));
    for (int shape = 0; shape < insertion->mesh.num_shapes; shape++)
      PetscCall(InsertOnShape(&boundary, shape, insertion));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsertValues(DM dm, PetscBool essential, Vec local, PetscReal time, Vec faces, Vec cells,
                                   Vec gradients) {
  Insertion insertion = {.mesh = {.with_overlap = true}, .time = time};
  PetscInt length;

  PetscFunctionBegin;
  (void)faces, (void)cells, (void)gradients;
  if (!essential) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMGetCellCoordinatesLocalSetUp(dm));
  PetscCall(VecGetLocalSize(local, &length));
  PetscCall(PetscCalloc1(length, &insertion.is_wanted));
  PetscCall(VecGetArray(local, &insertion.values));
  PetscErrorCode code = PlexMeshCreate(dm, &insertion.mesh);
  if (!code) code = InsertEssential(dm, &insertion);
  PetscCall(VecRestoreArray(local, &insertion.values));
  PetscCall(PetscFree(insertion.is_wanted));
  PetscCall(PetscFree(insertion.positions));
  PetscCall(PlexFieldDestroy(&insertion.field));
  PetscCall(PlexCoordinatesDestroy(&insertion.coordinates));
  PetscCall(PlexMeshDestroy(&insertion.mesh));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexTakeBoundaryValues(DM dm) {
  return PetscObjectComposeFunction((PetscObject)dm, "DMPlexInsertBoundaryValues_C", InsertValues);
}
