/* Which DMs the loops of this folder take, and the mesh and the fields as they read them. */
#include "project/host_mesh.h"

#include <petsc/private/dmpleximpl.h>

static PetscErrorCode CheckFields(DM dm) {
  PetscInt num_regions, counts[3];
  PetscSection section;
  DMLabel label = NULL;
  PetscDS ds = NULL;

  PetscFunctionBegin;
  PetscCall(DMGetNumDS(dm, &num_regions));
  PluginCheck(num_regions > 0, PETSC_ERR_SUP, "the DM has no PetscDS.");
  PetscCall(CompatGetRegion(dm, 0, &label, NULL, &ds));
  PluginCheck(num_regions == 1 && !label, PETSC_ERR_SUP, "the DM has regions with their own fields.");
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(DMGetNumFields(dm, &counts[0]));
  PetscCall(PetscDSGetNumFields(ds, &counts[1]));
  PetscCall(PetscSectionGetNumFields(section, &counts[2]));
  PluginCheck(counts[0] > 0 && counts[0] == counts[1] && counts[0] == counts[2], PETSC_ERR_SUP,
              "the DM has %d fields, its PetscDS %d and its section %d.", (int)counts[0], (int)counts[1],
              (int)counts[2]);
  for (PetscInt f = 0; f < counts[0]; f++) {
    PetscObject element;
    PetscFE fe;

    PetscCall(PlexGetFE(dm, f, &fe));
    PetscCall(PetscDSGetDiscretization(ds, f, &element));
    PluginCheck(element == (PetscObject)fe, PETSC_ERR_SUP, "the PetscDS has other elements than its DM.");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The line that names a refusal comes from the first rank, so these are causes that all ranks see. */
PetscErrorCode HostMeshCheckDM(DM dm) {
  const DM_Plex *plex = dm->data;
  PetscInt cell_height, projection_height;
  PetscBool is_transformed;
  bool is_isoperiodic = false;
  PetscSection anchors;
  unsigned own_types = 0;

  PetscFunctionBegin;
  PetscCall(DMHasBasisTransform(dm, &is_transformed));
  PluginCheck(!is_transformed, PETSC_ERR_SUP, "the DM has a basis transform.");
  PetscCall(CompatIsIsoperiodic(dm, &is_isoperiodic));
  PluginCheck(!is_isoperiodic, PETSC_ERR_SUP, "the mesh is isoperiodic.");
  PetscCall(PlexGetSectionTypes(dm, &own_types));
  if (own_types) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
  PluginCheck(!anchors, PETSC_ERR_SUP, "the mesh has anchors.");
  PetscCall(DMPlexGetVTKCellHeight(dm, &cell_height));
  PetscCall(DMPlexGetMaxProjectionHeight(dm, &projection_height));
  PluginCheck(cell_height == 0 && projection_height == 0, PETSC_ERR_SUP,
              "the DM projects on faces, not only on cells.");
  PluginCheck(plex->printL2 == 0 && CompatGetProjectionPrinting(plex) == 0, PETSC_ERR_SUP,
              "-dm_plex_print_l2 or -dm_plex_print_project asks for PETSc's own output.");
  PetscCall(CheckFields(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostMeshGetDevice(DM dm, const PluginOptions *options, PluginDevice **device) {
  PluginOptions choice = *options;
  VecType type;

  PetscFunctionBegin;
  if (choice.backend != MAT_SUMAC_BACKEND_CPU) choice.backend = MAT_SUMAC_BACKEND_AUTO;
  PetscCall(DMGetVecType(dm, &type));
  PetscCall(PluginDeviceGet(PETSC_COMM_SELF, &choice, type, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostMeshCreate(DM dm, const PluginOptions *options, HostMesh *host) {
  unsigned own_types = 0;
  PluginDevice *device;

  PetscFunctionBegin;
  host->dm = dm;
  PetscCall(PlexGetSectionTypes(dm, &own_types));
  host->has_own_section = own_types != 0;
  PetscCall(DMGetLocalSection(dm, &host->section));
  PetscCall(DMGetNumFields(dm, &host->num_fields));
  PetscCall(MeshGetAlone(dm, &host->mesh));
  host->cells = host->mesh->cells;
  host->cells.with_overlap = true;
  PluginCheck(host->cells.num_shapes == 1 || host->has_own_section, PETSC_ERR_SUP,
              "the mesh has several types of cell, and its section is not that of DMSumacSetUpSection().");
  PetscCall(HostMeshGetDevice(dm, options, &device));
  PetscCall(SpaceGetLocal(&host->cells, dm, device, &host->space));
  PetscCall(PluginCallocSmall(host->space->num_fields, &host->fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostMeshDestroy(HostMesh *host) {
  PetscFunctionBegin;
  for (int f = 0; host->fields && f < host->space->num_fields; f++) {
    PetscCall(PlexFieldDestroy(&host->fields[f].field));
    PetscCall(PlacerDestroy(&host->fields[f].placer));
    PetscCall(PetscFree2(host->fields[f].sources, host->fields[f].targets));
  }
  PetscCall(PetscFree(host->fields));
  for (int shape = 0; shape < PLEX_MAX_SHAPES; shape++) PetscCall(PlexFieldDestroy(&host->coordinates[shape]));
  PetscCall(SpaceDestroy(&host->space));
  PetscCall(MeshDestroy(&host->mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostMeshGetCoordinates(HostMesh *host, int shape, const PlexField **coordinates) {
  PlexField *copy = &host->coordinates[shape];

  PetscFunctionBegin;
  *coordinates = copy;
  if (!PlexFieldExists(copy)) PetscCall(PlexFieldCopy(&host->mesh->coordinates.fields[shape], copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostMeshCopyField(HostMesh *host, PetscInt number, int shape, PlexField *field) {
  const PlexField *sealed;

  PetscFunctionBegin;
  PetscCall(SpaceGetLocalField(host->space, &host->cells, host->dm, number, shape, &sealed));
  PluginCheck(!sealed->is_absent || host->has_own_section, PETSC_ERR_SUP,
              "the section does not give each cell the values of the element of field %d.", (int)number);
  PetscCall(PlexFieldCopy(sealed, field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A row of `functionals` makes one degree of freedom of the function's results. It must pick one of them. */
static PetscErrorCode FindSources(const PlexElement *element, PetscInt number, Mat functionals, int sources[]) {
  bool is_nodal = element->mapping == SUMAC_MAPPING_IDENTITY;

  PetscFunctionBegin;
  for (int i = 0; is_nodal && i < element->num_components * element->num_nodes; i++) {
    PetscInt size, num_picked = 0;
    const PetscScalar *weights;
    const PetscInt *columns;

    PetscCall(MatGetRow(functionals, i, &size, &columns, &weights));
    for (PetscInt k = 0; k < size; k++) {
      if (weights[k] == 0) continue;
      is_nodal &= fabs(weights[k] - 1) <= 1e-14;
      sources[element->slots[i]] = (int)columns[k];
      num_picked++;
    }
    PetscCall(MatRestoreRow(functionals, i, &size, &columns, &weights));
    is_nodal &= num_picked == 1;
  }
  PluginCheck(is_nodal, PETSC_ERR_SUP, "the degrees of freedom of field %d are not values at points.", (int)number);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFieldOnShape(HostMesh *host, PetscInt number, int shape, HostField *field) {
  PLUGIN_SCOPED_BY(PlexElementDestroy) PlexElement element = {0};
  const PlexField *coordinates;
  PetscQuadrature quadrature;
  const PetscReal *points;
  PetscDualSpace space;
  Mat functionals;
  PetscInt count;
  char name[32];
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, "field %d", (int)number));
  PetscCall(PlexMeshGetFE(&host->cells, host->dm, number, shape, &fe));
  PetscCall(PlexElementCreate(fe, name, &element));
  PetscCall(PetscFEGetDualSpace(fe, &space));
  PetscCall(PetscDualSpaceGetAllData(space, &quadrature, &functionals));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &count, &points, NULL));
  field->num_components = element.num_components * element.width;
  const int size = element.num_components * element.num_nodes, num_results = (int)count * field->num_components;
  PetscCall(PetscMalloc2(size, &field->sources, num_results, &field->targets));
  PetscCall(FindSources(&element, number, functionals, field->sources));
  for (int i = 0; i < num_results; i++) field->targets[i] = -1;
  for (int i = 0; i < size; i++) field->targets[field->sources[i]] = i;
  PetscCall(HostMeshCopyField(host, number, shape, &field->field));
  PetscCall(HostMeshGetCoordinates(host, shape, &coordinates));
  PetscCall(PlacerCreate(coordinates, host->mesh->coordinates.values, host->rounding, (int)count, points, false,
                         &field->placer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostMeshAddField(HostMesh *host, PetscInt number) {
  PetscFunctionBegin;
  for (int shape = 0; host->cells.num_cells > 0 && shape < host->cells.num_shapes; shape++) {
    HostField *field = &host->fields[SpaceNumberField(host->cells.num_shapes, number, shape)];

    if (!field->sources) PetscCall(AddFieldOnShape(host, number, shape, field));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const HostField *HostMeshGetField(const HostMesh *host, PetscInt number, PetscInt cell) {
  const HostField *own = &host->fields[SpaceNumberField(host->cells.num_shapes, number, host->cells.cell_shapes[cell])];

  return own->field.offsets[cell * PlexFieldCellSize(&own->field)] == SUMAC_NO_OFFSET ? NULL : own;
}

PetscErrorCode HostMeshCheckVector(PetscInt length, Vec local) {
  PetscInt given;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(local, &given));
  PluginCheck(given >= length, PETSC_ERR_ARG_SIZ,
              "the vector has %" PetscInt_FMT " entries, but a local vector of the DM has %" PetscInt_FMT ".", given,
              length);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HostMeshFallBack(DM dm, const char what[], const PluginFailure *failure) {
  unsigned own_types = 0;

  PetscFunctionBegin;
  PetscCall(PlexGetSectionTypes(dm, &own_types));
  const bool needs_sumac = (own_types & (own_types - 1)) || own_types == 1U << DM_POLYTOPE_TRI_PRISM;
  PluginCheck(!needs_sumac, (PetscErrorCode)failure->code, "%s", failure->message);
  PetscCall(PluginAnnounce(PetscObjectComm((PetscObject)dm), false, what, failure->message));
  PetscFunctionReturn(PETSC_SUCCESS);
}
