/* From a DM's coordinates to the core's geometry. */
#include "plex/plex.h"

#include <petscfe.h>

/* A mesh that was given no space for its coordinates has them at its vertices. */
static PetscErrorCode FindElement(const PlexMesh *mesh, DM coordinate_dm, PlexElement *element) {
  PetscObject discretization = NULL;
  PetscFE multilinear = NULL;
  PetscClassId class_id = 0;
  PetscInt num_fields;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(coordinate_dm, &num_fields));
  if (num_fields > 0 && mesh->num_cells > 0) PetscCall(DMGetField(coordinate_dm, 0, NULL, &discretization));
  if (discretization) PetscCall(PetscObjectGetClassId(discretization, &class_id));
  if (!discretization || class_id != PETSCFE_CLASSID) {
    PetscCall(
        PetscFECreateLagrange(PETSC_COMM_SELF, mesh->dim, mesh->dim, PETSC_FALSE, 1, PETSC_DETERMINE, &multilinear));
    discretization = (PetscObject)multilinear;
  }
  PetscCall(PlexElementCreate((PetscFE)discretization, mesh->dim, "the coordinates", element));
  PetscCall(PetscFEDestroy(&multilinear));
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

PetscErrorCode PlexCoordinatesCreate(const PlexMesh *mesh, PlexCoordinates *coordinates) {
  PetscInt num_shared = 0, num_own = 0;
  PlexField *field = &coordinates->field;
  Vec shared, own;
  DM coordinate_dm;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDM(mesh->dm, &coordinate_dm));
  PetscCall(FindElement(mesh, coordinate_dm, &field->element));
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

PetscErrorCode PlexCoordinatesDestroy(PlexCoordinates *coordinates) {
  PetscFunctionBegin;
  PetscCall(PetscFree(coordinates->values));
  PetscCall(PlexFieldDestroy(&coordinates->field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCoordinatesLocate(const PlexCoordinates *coordinates, const PlexElement *element,
                                     PetscScalar **positions) {
  const PlexField *field = &coordinates->field;
  const SumacSize rows = (SumacSize)field->num_cells * element->dim, size = field->element.num_nodes;
  double *weights;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(element->num_nodes * size, &weights));
  for (int node = 0; node < element->num_nodes; node++) {
    PetscReal point[3] = {0};

    for (int d = 0, rest = node; d < element->dim; d++, rest /= element->line_size)
      point[d] = element->line[rest % element->line_size];
    for (int n = 0; n < size; n++) weights[node * size + n] = PlexElementEvaluate(&field->element, n, point);
  }
  PetscCall(PetscCalloc1(rows * element->num_nodes + 1, positions));
  for (SumacSize row = 0; row < rows; row++)
    for (int node = 0; node < element->num_nodes; node++)
      for (int n = 0; n < size; n++)
        (*positions)[row * element->num_nodes + node] +=
            weights[node * size + n] * coordinates->values[field->offsets[row * size + n]];
  PetscCall(PetscFree(weights));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGeometryCreate(const PlexCoordinates *coordinates, const PlexRule *rule, PluginDevice *device,
                                  SumacGeometry *geometry) {
  SumacRestriction restriction = NULL;
  SumacBasis basis = NULL;

  PetscFunctionBegin;
  PetscErrorCode code = PlexFieldCreateRestriction(&coordinates->field, device, &restriction);
  if (!code) code = PlexElementCreateBasis(&coordinates->field.element, rule, device, &basis);
  if (!code)
    code = PluginRaiseStatus(device->core, SumacGeometryCreate(restriction, basis, coordinates->values, geometry));
  SumacRestrictionDestroy(&restriction);
  SumacBasisDestroy(&basis);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
