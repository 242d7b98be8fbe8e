/* From a DM's coordinates to the core's geometry. */
#include "space/plex/plex.h"

#include <petscfe.h>

/* Gives NULL where the DM is NULL or has no PetscFE. */
static PetscErrorCode FindFE(DM dm, PetscFE *fe) {
  PetscObject discretization = NULL;
  PetscClassId class_id = 0;
  PetscInt num_fields = 0;

  PetscFunctionBegin;
  if (dm) PetscCall(DMGetNumFields(dm, &num_fields));
  if (num_fields > 0) PetscCall(DMGetField(dm, 0, NULL, &discretization));
  if (discretization) PetscCall(PetscObjectGetClassId(discretization, &class_id));
  *fe = class_id == PETSCFE_CLASSID ? (PetscFE)discretization : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A mesh that was given no space for its coordinates has them at its vertices. PETSc gives it one for a single type of
 * cell, and not always for a type that it has. */
static PetscErrorCode FindCoordinateElement(const PlexMesh *mesh, DM coordinate_dm, const PlexShape *shape,
                                            PlexElement *element) {
  DMPolytopeType type = DM_POLYTOPE_UNKNOWN;
  PLUGIN_SCOPED_OBJECT PetscFE made = NULL;
  PetscFE fe = NULL;
  PetscInt degree = 1;
  PetscSpace space;

  PetscFunctionBegin;
  if (mesh->num_cells > 0) PetscCall(FindFE(coordinate_dm, &fe));
  if (fe) {
    PetscCall(PlexGetCellTypeOfFE(fe, &type));
    PetscCall(PetscFEGetBasisSpace(fe, &space));
    PetscCall(PetscSpaceGetDegree(space, &degree, NULL));
  }
  if (type != shape->type && degree > 1) {
    PetscCall(PlexContinueFE(fe, "the coordinates", shape->type, &fe));
  } else if (type != shape->type) {
    PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, mesh->dim, mesh->space_dim, shape->type, 1, 0, &made));
  }
  PetscCall(PlexElementCreate(made ? made : fe, "the coordinates", element));
  PluginCheck(element->num_components == mesh->space_dim && element->degree > 0, PETSC_ERR_SUP,
              "the element of the coordinates must be a scalar one of degree 1 or more in each of the %d components.",
              mesh->space_dim);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A cell across a periodic boundary has its own copy of its coordinates, in the order of its closure. */
static PetscErrorCode PointToOwnCoordinates(const PlexMesh *mesh, PetscInt shift, PlexField *field) {
  const SumacSize size = PlexFieldCellSize(field);
  PetscSection section;
  PetscInt start, end;

  PetscFunctionBegin;
  PetscCall(DMGetCellCoordinateSection(mesh->dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  for (PetscInt cell = PetscMax(start, 0); cell < PetscMin(end, field->num_cells); cell++) {
    PetscInt count, first;

    PetscCall(PetscSectionGetDof(section, cell, &count));
    if (count == 0 || mesh->shapes[mesh->cell_shapes[cell]] != field->element.shape) continue;
    PluginCheck(
        count == size, PETSC_ERR_SUP,
        "cell %d has %d periodic coordinates of its own, but the mesh's coordinate space has %d. Give the mesh that "
        "space before DMLocalizeCoordinates().",
        (int)cell, (int)count, (int)size);
    PetscCall(PetscSectionGetOffset(section, cell, &first));
    if (field->is_absent) field->is_absent[cell] = false;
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

/* Counts how often a tetrahedron has a vertex elsewhere than an earlier one has it, if vertex v of its closure is at
 * its corner `order[v]`. */
static PetscErrorCode CountGaps(const PlexMesh *mesh, const PetscScalar corners[], const int order[4], PetscInt *gaps) {
  PetscInt start, end, depth;
  const PetscScalar **seen;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(mesh->dm, &depth));
  PetscCall(DMPlexGetDepthStratum(mesh->dm, 0, &start, &end));
  PetscCall(PetscCalloc1(end - start, &seen));
  *gaps = 0;
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++, corners += 12) {
    PlexClosure closure;

    PetscCall(PlexGetClosure(mesh->dm, mesh->shapes[0], depth, cell, &closure));
    const double size = fabs(corners[0] - corners[1]) + fabs(corners[4] - corners[5]) + fabs(corners[8] - corners[9]);
    for (int v = 0; v < 4 && closure.points[closure.count - 4][0] >= start; v++) {
      const PetscScalar *x = corners + order[v], **first = &seen[closure.points[closure.count - 4 + v][0] - start];

      if (!*first) *first = x;
      *gaps += fabs(x[0] - (*first)[0]) + fabs(x[4] - (*first)[4]) + fabs(x[8] - (*first)[8]) > 1e-6 * size;
    }
  }
  PetscCall(PetscFree(seen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc 3.18 gives each of Gmsh's curved tetrahedra its own coordinates, in Gmsh's order of the vertices and not in
 * that of its closure. A periodic mesh has gaps too, but no fewer in Gmsh's order. */
static PetscErrorCode CheckOrderOfCorners(const PlexMesh *mesh, DM coordinate_dm, const PlexCoordinates *coordinates) {
  PetscInt start, end, own_values = 0, gaps[2];
  PlexElement linear = {0};
  PetscSection section;
  PetscScalar *corners;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(coordinate_dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  if (mesh->num_cells > 0 && start == 0 && end > 0) PetscCall(PetscSectionGetDof(section, 0, &own_values));
  if (mesh->num_shapes > 1 || mesh->shapes[0]->type != DM_POLYTOPE_TETRAHEDRON ||
      own_values != PlexFieldCellSize(coordinates->fields))
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexElementCreateLagrange(mesh->shapes[0], 1, 1, &linear));
  PetscCall(PlexCoordinatesLocate(coordinates, &linear, &corners));
  PetscCall(CountGaps(mesh, corners, (int[]){0, 1, 2, 3}, &gaps[0]));
  PetscCall(CountGaps(mesh, corners, (int[]){2, 0, 1, 3}, &gaps[1]));
  PetscCall(PetscFree(corners));
  PetscCall(PlexElementDestroy(&linear));
  PluginCheck(gaps[0] <= gaps[1], PETSC_ERR_ARG_WRONG,
              "this PETSc has read Gmsh's curved tetrahedra turned, so that they do not meet and any result is wrong. "
              "Use a newer one, or turn them back as examples/gmsh.h does.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCoordinatesCreate(const PlexMesh *mesh, PlexCoordinates *coordinates) {
  PetscInt num_shared = 0, num_own = 0;
  Vec shared, own;
  DM coordinate_dm;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDM(mesh->dm, &coordinate_dm));
  PetscCall(DMGetCoordinatesLocalNoncollective(mesh->dm, &shared));
  PetscCall(DMGetCellCoordinatesLocalNoncollective(mesh->dm, &own));
  if (shared) PetscCall(VecGetLocalSize(shared, &num_shared));
  if (own) PetscCall(VecGetLocalSize(own, &num_own));
  for (int shape = 0; shape < mesh->num_shapes; shape++) {
    PlexField *field = &coordinates->fields[shape];

    PetscCall(FindCoordinateElement(mesh, coordinate_dm, mesh->shapes[shape], &field->element));
    PetscCall(PlexFieldFindOffsets(mesh, coordinate_dm, 0, true, field));
    if (num_own > 0) PetscCall(PointToOwnCoordinates(mesh, num_shared, field));
    field->length = (SumacSize)num_shared + num_own;
  }
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++)
    PluginCheck(num_shared > 0 && PlexFieldCoversCell(&coordinates->fields[mesh->cell_shapes[cell]], cell),
                PETSC_ERR_ARG_WRONGSTATE, "cell %d has no coordinates, or not those of its coordinate space.",
                (int)cell);
  PetscCall(PetscMalloc1(coordinates->fields->length + 1, &coordinates->values));
  PetscCall(CopyValues(shared, num_shared, coordinates->values));
  PetscCall(CopyValues(own, num_own, coordinates->values + num_shared));
  PetscCall(CheckOrderOfCorners(mesh, coordinate_dm, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCoordinatesDestroy(PlexCoordinates *coordinates) {
  PetscFunctionBegin;
  PetscCall(PetscFree(coordinates->values));
  PetscCall(PetscFree(coordinates->mirrored));
  for (int shape = 0; shape < PLEX_MAX_SHAPES; shape++) PetscCall(PlexFieldDestroy(&coordinates->fields[shape]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MixValues(uint64_t *hash, Vec vec) {
  PetscObjectState state = 0;

  PetscFunctionBegin;
  PetscCall(PluginMixIdentity(hash, vec));
  if (vec) PetscCall(PluginGetState((PetscObject)vec, &state));
  PluginMix(hash, state);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexMixCoordinates(uint64_t *hash, DM dm) {
  Vec coordinates;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinatesLocalNoncollective(dm, &coordinates));
  PetscCall(MixValues(hash, coordinates));
  PetscCall(DMGetCellCoordinatesLocalNoncollective(dm, &coordinates));
  PetscCall(MixValues(hash, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const PlexField *PlexCoordinatesGetField(const PlexCoordinates *coordinates, const PlexShape *shape) {
  const PlexField *field = coordinates->fields;

  while (field->element.shape != shape) field++;
  return field;
}

PetscErrorCode PlexCoordinatesLocate(const PlexCoordinates *coordinates, const PlexElement *element,
                                     PetscScalar **positions) {
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField field = {0};
  PLUGIN_SCOPED PetscReal *nodes = NULL;
  PLUGIN_SCOPED PetscReal *weights = NULL;

  PetscFunctionBegin;
  PetscCall(PlexFieldCopy(PlexCoordinatesGetField(coordinates, element->shape), &field));
  const SumacSize rows = (SumacSize)field.num_cells * field.element.num_components, size = field.element.num_nodes;
  PetscCall(PlexElementGetNodes(element, &nodes));
  PetscCall(PlexElementTabulate(&field.element, element->num_nodes, nodes, &weights, NULL));
  PetscCall(PetscCalloc1(rows * element->num_nodes + 1, positions));
  for (SumacSize row = 0; row < rows; row++)
    for (int node = 0; field.offsets[row * size] != SUMAC_NO_OFFSET && node < element->num_nodes; node++)
      for (int n = 0; n < size; n++)
        (*positions)[row * element->num_nodes + node] +=
            weights[node * size + n] * coordinates->values[field.offsets[row * size + n]];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells whether the derivatives of one coordinate are the same at all nodes of a cell. */
static bool IsAffine(const PlexElement *element, const PetscReal gradients[], const SumacIndex offsets[],
                     const PetscScalar values[]) {
  const SumacSize dim = element->shape->dim, num_nodes = element->num_nodes;
  double size = 0, deviation = 0;

  for (SumacSize i = 0; i < num_nodes * dim; i++) {
    double difference = 0;

    for (SumacSize n = 0; n < num_nodes; n++)
      difference += (gradients[(i / dim * num_nodes + n) * dim + i % dim] - gradients[n * dim + i % dim]) *
                    (values[offsets[n]] - values[offsets[0]]);
    deviation = fmax(deviation, fabs(difference));
    size = fmax(size, fabs(values[offsets[i / dim]] - values[offsets[0]]));
  }
  return deviation <= 1e-10 * size + 1e-14 * fabs(values[offsets[0]]);
}

PetscErrorCode PlexCoordinatesFindCurvedCell(const PlexCoordinates *coordinates, const PlexDomain *domain,
                                             SumacIndex *cell) {
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField field = {0};
  const PlexElement *element = &field.element;
  PLUGIN_SCOPED PetscReal *nodes = NULL;
  PLUGIN_SCOPED PetscReal *values = NULL;
  PLUGIN_SCOPED PetscReal *gradients = NULL;

  PetscFunctionBegin;
  PetscCall(PlexFieldCopy(&coordinates->fields[domain->shape], &field));
  PetscCall(PlexElementGetNodes(element, &nodes));
  PetscCall(PlexElementTabulate(element, element->num_nodes, nodes, &values, &gradients));
  *cell = -1;
  for (SumacIndex i = 0; i < domain->count && *cell < 0; i++)
    for (SumacSize c = 0; c < element->num_components; c++)
      if (!IsAffine(element, gradients,
                    &field.offsets[domain->cells[i] * PlexFieldCellSize(&field) + c * element->num_nodes],
                    coordinates->values))
        *cell = domain->cells[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The geometries of one device share the field's restriction, and another device gets one of its own. */
PetscErrorCode PlexGeometryCreate(PlexCoordinates *coordinates, const PlexRule *rule, PlexBasisKind kind,
                                  bool signed_measure, PluginDevice *device, SumacGeometry *geometry) {
  PlexField *field = (PlexField *)PlexCoordinatesGetField(coordinates, rule->shape);
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField copy = {0};
  PLUGIN_SCOPED_BY(SumacBasisDestroy) SumacBasis basis = NULL;

  PetscFunctionBegin;
  if (field->restriction && field->device != device) {
    PetscCall(PlexFieldCopy(field, &copy));
    field = &copy;
  }
  PetscCall(PlexFieldSeal(field, device));
  PetscCall(PlexElementCreateBasis(&field->element, rule, kind, device, &basis));
  PluginCallCore(device, SumacGeometryCreateMirrored(field->restriction, basis, coordinates->values,
                                                     coordinates->mirrored, signed_measure, geometry));
  PetscFunctionReturn(PETSC_SUCCESS);
}
