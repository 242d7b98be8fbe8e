/* Which meshes Sumac takes, and which of their cells a rank integrates. */
#include "space/plex/plex.h"

#include <petscdmforest.h>
#include <petscsf.h>

/* PETSc's callbacks of SNES and TS keep theirs under this name, and so share it. */
PetscErrorCode PlexFromForest(DM *dm) {
  static const char key[] = "dm_plex";
  PLUGIN_SCOPED_OBJECT DM converted = NULL;
  PetscBool is_forest = PETSC_FALSE;
  DM forest = *dm;

  PetscFunctionBegin;
  if (forest) PetscCall(DMIsForest(forest, &is_forest));
  if (!is_forest) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectQuery((PetscObject)forest, key, (PetscObject *)dm));
  if (!*dm) {
    PetscCall(DMConvert(forest, DMPLEX, &converted));
    PetscCall(PetscObjectCompose((PetscObject)forest, key, (PetscObject)converted));
    *dm = converted;
  }
  PetscCall(DMCopyAuxiliaryVec(forest, *dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCombineAcrossRanks(DM dm, MPI_Datatype type, MPI_Op op, void *values, void *work) {
  PetscInt num_points;
  PetscMPIInt size;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &num_points, NULL, NULL, NULL));
  if (num_points < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexGetChart(dm, NULL, &num_points));
  PetscCallMPI(MPI_Type_size(type, &size));
  PetscCall(PetscMemcpy(work, values, (size_t)num_points * (size_t)size));
  PetscCall(PetscSFReduceBegin(sf, type, work, values, op));
  PetscCall(PetscSFReduceEnd(sf, type, work, values, op));
  PetscCall(PetscMemcpy(work, values, (size_t)num_points * (size_t)size));
  PetscCall(PetscSFBcastBegin(sf, type, work, values, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(sf, type, work, values, MPI_REPLACE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexPrepare(DM dm) {
  PetscSection section;
  DMLabel cell_types;
  DM coordinate_dm;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(DMGetSectionSF(dm, &sf));
  PetscCall(DMPlexGetCellTypeLabel(dm, &cell_types));
  PetscCall(DMGetCoordinateDM(dm, &coordinate_dm));
  PetscCall(DMGetLocalSection(coordinate_dm, &section));
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMGetCellCoordinatesLocalSetUp(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSizes(PlexMesh *mesh) {
  PetscInt dim, space_dim, start, end;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(mesh->dm, &dim));
  PetscCall(DMGetCoordinateDim(mesh->dm, &space_dim));
  PluginCheck(dim >= 1 && dim <= space_dim && space_dim <= 3, PETSC_ERR_SUP,
              "the mesh has dimension %d in a space of dimension %d, but only 1 to 3 are supported.", (int)dim,
              (int)space_dim);
  PetscCall(DMPlexGetHeightStratum(mesh->dm, 0, &start, &end));
  PluginCheck(start == 0, PETSC_ERR_SUP, "the cells must be the mesh's first points, but start at %" PetscInt_FMT ".",
              start);
  PluginCheck((SumacIndex)end == end, PETSC_ERR_SUP, "%" PetscInt_FMT " cells are too many for one rank.", end);
  mesh->dim = (int)dim;
  mesh->space_dim = (int)space_dim;
  mesh->num_cells = (SumacIndex)end;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Until the shapes are numbered, each cell has its type in their place. */
static PetscErrorCode FindTypes(PlexMesh *mesh, unsigned *types) {
  PetscFunctionBegin;
  PetscCall(PetscMalloc1(mesh->num_cells, &mesh->cell_shapes));
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) {
    DMPolytopeType type;

    PetscCall(DMPlexGetCellType(mesh->dm, cell, &type));
    PluginCheck(
        PlexGetShape(type) && PlexGetShape(type)->dim == mesh->dim, PETSC_ERR_SUP,
        "cell %d is a %s, which is not supported. Use segments, triangles, quadrilaterals, tetrahedra, hexahedra "
        "or triangular prisms, and none of PETSc's tensor cells, which -dm_plex_gmsh_hybrid 0 keeps out of a Gmsh "
        "mesh.",
        (int)cell, DMPolytopeTypes[type]);
    mesh->cell_shapes[cell] = (unsigned char)type;
    *types |= 1U << type;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void NumberShapes(PlexMesh *mesh, unsigned types) {
  unsigned char numbers[DM_NUM_POLYTOPES] = {0};

  for (DMPolytopeType type = 0; type < DM_NUM_POLYTOPES; type++) {
    if (!(types >> type & 1)) continue;
    numbers[type] = (unsigned char)mesh->num_shapes;
    mesh->shapes[mesh->num_shapes++] = PlexGetShape(type);
  }
  if (types == 0) mesh->shapes[mesh->num_shapes++] = PlexGetBox(mesh->dim);
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) mesh->cell_shapes[cell] = numbers[mesh->cell_shapes[cell]];
}

static PetscErrorCode FindOwnedCells(PlexMesh *mesh) {
  PetscInt num_roots, num_leaves;
  const PetscInt *leaves;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(mesh->num_cells, &mesh->owned));
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) mesh->owned[cell] = true;
  PetscCall(DMGetPointSF(mesh->dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &num_roots, &num_leaves, &leaves, NULL));
  for (PetscInt i = 0; num_roots >= 0 && i < num_leaves; i++) {
    const PetscInt point = leaves ? leaves[i] : i;
    if (point < mesh->num_cells) mesh->owned[point] = false;
    mesh->has_overlap |= point < mesh->num_cells;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexMeshCheckLayout(const PlexMesh *mesh, DM dm) {
  PetscInt start, end, mesh_start, mesh_end, num_cells;
  PetscBool is_plex;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &is_plex));
  PluginCheck(is_plex, PETSC_ERR_SUP, "a passive vector must belong to a DMPlex.");
  PetscCall(DMPlexGetChart(dm, &start, &end));
  PetscCall(DMPlexGetChart(mesh->dm, &mesh_start, &mesh_end));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PluginCheck(start == mesh_start && end == mesh_end && num_cells == mesh->num_cells, PETSC_ERR_ARG_INCOMP,
              "a passive vector is on another mesh than its term. Make its DM by DMClone().");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListCells(PlexMesh *mesh, unsigned *types) {
  PetscFunctionBegin;
  PetscCall(CheckSizes(mesh));
  PetscCall(FindTypes(mesh, types));
  PetscCall(PlexMeshCheckLayout(mesh, mesh->dm));
  PetscCall(FindOwnedCells(mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexMeshCreate(DM dm, PlexMesh *mesh) {
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  unsigned types = 0;

  PetscFunctionBegin;
  mesh->dm = dm;
  PluginCallAgreed(comm, ListCells(mesh, &types));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &types, 1, MPI_UNSIGNED, MPI_BOR, comm));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &mesh->has_overlap, 1, MPI_C_BOOL, MPI_LOR, comm));
  NumberShapes(mesh, types);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexMeshCreateAlone(DM dm, PlexMesh *mesh) {
  unsigned types = 0;

  PetscFunctionBegin;
  mesh->dm = dm;
  PetscCall(PlexGetSectionTypes(dm, &types));
  PetscCall(ListCells(mesh, &types));
  NumberShapes(mesh, types);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexMeshDestroy(PlexMesh *mesh) {
  PetscFunctionBegin;
  PetscCall(PetscFree(mesh->owned));
  PetscCall(PetscFree(mesh->cell_shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
