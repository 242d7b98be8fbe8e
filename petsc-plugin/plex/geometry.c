/* From a DM's coordinates to the core's geometry. */
#include "plex/plex.h"

#include <petscfe.h>

typedef struct {
  PetscFE multilinear;
  PlexField field;
  PetscScalar *values; /* The continuous coordinates, and after them those that cells have of their own. */
  SumacRestriction restriction;
  SumacBasis basis;
} Coordinates;

/* A mesh that was given no space for its coordinates has them at its vertices. */
static PetscErrorCode FindElement(const PlexMesh *mesh, DM coordinate_dm, Coordinates *coordinates) {
  PetscObject discretization = NULL;
  PetscClassId class_id = 0;
  PetscInt num_fields;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(coordinate_dm, &num_fields));
  if (num_fields > 0 && mesh->num_cells > 0) PetscCall(DMGetField(coordinate_dm, 0, NULL, &discretization));
  if (discretization) PetscCall(PetscObjectGetClassId(discretization, &class_id));
  if (!discretization || class_id != PETSCFE_CLASSID) {
    PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, mesh->dim, mesh->dim, PETSC_FALSE, 1, PETSC_DETERMINE,
                                    &coordinates->multilinear));
    discretization = (PetscObject)coordinates->multilinear;
  }
  PetscCall(PlexElementCreate((PetscFE)discretization, mesh->dim, "the coordinates", &coordinates->field.element));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cell across a periodic boundary has its own copy of its vertices' coordinates, in the order of its closure. */
static PetscErrorCode PointToOwnCoordinates(DM dm, PetscInt shift, PlexField *field) {
  const SumacSize size = PlexFieldCellSize(field);
  PetscSection section;
  PetscInt start, end;

  PetscFunctionBegin;
  PetscCall(DMGetCellCoordinateSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  for (PetscInt cell = PetscMax(start, 0); cell < PetscMin(end, field->num_cells); cell++) {
    PetscInt count, first;

    PetscCall(PetscSectionGetDof(section, cell, &count));
    if (count == 0) continue;
    PluginCheck(count == size && field->element.line_size == 2, PETSC_ERR_SUP,
                "cell-wise (periodic) coordinates of a degree above 1 are not supported yet.");
    PetscCall(PetscSectionGetOffset(section, cell, &first));
    for (PetscInt i = 0; i < count; i++)
      field->offsets[cell * size + field->element.slots[i]] = (SumacIndex)(shift + first + i);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyValues(Vec vec, PetscInt length, PetscScalar to[]) {
  const PetscScalar *values;

  PetscFunctionBegin;
  if (length == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetArrayRead(vec, &values));
  PetscCall(PetscArraycpy(to, values, length));
  PetscCall(VecRestoreArrayRead(vec, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Gather(const PlexMesh *mesh, Coordinates *coordinates) {
  PetscInt num_shared = 0, num_own = 0;
  PlexField *field = &coordinates->field;
  Vec shared, own;
  DM coordinate_dm;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDM(mesh->dm, &coordinate_dm));
  PetscCall(FindElement(mesh, coordinate_dm, coordinates));
  PetscCall(PlexFieldFindOffsets(coordinate_dm, 0, mesh->num_cells, NULL, field));
  PetscCall(DMGetCoordinatesLocalNoncollective(mesh->dm, &shared));
  PetscCall(DMGetCellCoordinatesLocalNoncollective(mesh->dm, &own));
  if (shared) PetscCall(VecGetLocalSize(shared, &num_shared));
  if (own) PetscCall(VecGetLocalSize(own, &num_own));
  if (num_own > 0) PetscCall(PointToOwnCoordinates(mesh->dm, num_shared, field));
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++)
    PluginCheck(num_shared > 0 && PlexFieldCoversCell(field, cell), PETSC_ERR_ARG_WRONGSTATE,
                "cell %d has no coordinates, or not those of its coordinate space.", (int)cell);
  field->length = (SumacSize)num_shared + num_own;
  PetscCall(PetscMalloc1(field->length + 1, &coordinates->values));
  PetscCall(CopyValues(shared, num_shared, coordinates->values));
  PetscCall(CopyValues(own, num_own, coordinates->values + num_shared));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Create(const PlexMesh *mesh, const PlexRule *rule, PluginDevice *device, Coordinates *coordinates,
                             SumacGeometry *geometry) {
  PetscFunctionBegin;
  PetscCall(Gather(mesh, coordinates));
  PetscCall(PlexFieldCreateRestriction(&coordinates->field, device, &coordinates->restriction));
  PetscCall(PlexElementCreateBasis(&coordinates->field.element, rule, device, &coordinates->basis));
  PluginCallCore(device,
                 SumacGeometryCreate(coordinates->restriction, coordinates->basis, coordinates->values, geometry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGeometryCreate(const PlexMesh *mesh, const PlexRule *rule, PluginDevice *device,
                                  SumacGeometry *geometry) {
  Coordinates coordinates = {0};

  PetscFunctionBegin;
  const PetscErrorCode code = Create(mesh, rule, device, &coordinates, geometry);
  SumacRestrictionDestroy(&coordinates.restriction);
  SumacBasisDestroy(&coordinates.basis);
  PetscCall(PetscFree(coordinates.values));
  PetscCall(PlexFieldDestroy(&coordinates.field));
  PetscCall(PetscFEDestroy(&coordinates.multilinear));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
