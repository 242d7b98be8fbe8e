/* Which meshes Sumac takes, and which of their cells a rank integrates. */
#include "plex/plex.h"

#include <petscsf.h>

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

PetscErrorCode PlexCheckCells(DM dm) {
  static const DMPolytopeType boxes[] = {DM_POLYTOPE_SEGMENT, DM_POLYTOPE_QUADRILATERAL, DM_POLYTOPE_HEXAHEDRON};
  PetscInt dim, space_dim, start, end;
  bool is_isoperiodic = false;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &space_dim));
  PluginCheck(dim >= 1 && dim <= 3, PETSC_ERR_SUP, "the mesh has dimension %d, but only 1 to 3 are supported.",
              (int)dim);
  PluginCheck(space_dim == dim, PETSC_ERR_SUP,
              "the mesh has dimension %d in a space of dimension %d. Embedded meshes are not supported yet.", (int)dim,
              (int)space_dim);
  PetscCall(CompatIsIsoperiodic(dm, &is_isoperiodic));
  PluginCheck(!is_isoperiodic, PETSC_ERR_SUP, "the mesh is isoperiodic, which is not supported yet.");
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  PluginCheck(start == 0, PETSC_ERR_SUP, "the cells must be the mesh's first points, but start at %" PetscInt_FMT ".",
              start);
  PluginCheck((SumacIndex)end == end, PETSC_ERR_SUP, "%" PetscInt_FMT " cells are too many for one rank.", end);
  for (PetscInt cell = 0; cell < end; cell++) {
    DMPolytopeType type;

    PetscCall(DMPlexGetCellType(dm, cell, &type));
    PluginCheck(type == boxes[dim - 1], PETSC_ERR_SUP,
                "cell %" PetscInt_FMT " is a %s, which is not supported yet. Use a mesh of only the type %s.", cell,
                DMPolytopeTypes[type], DMPolytopeTypes[boxes[dim - 1]]);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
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
  for (PetscInt i = 0; !mesh->with_overlap && num_roots >= 0 && i < num_leaves; i++) {
    const PetscInt point = leaves ? leaves[i] : i;
    if (point < mesh->num_cells) mesh->owned[point] = false;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexMeshCheckLayout(const PlexMesh *mesh, DM dm) {
  PetscInt start, end, mesh_start, mesh_end, num_cells, num_anchored = 0;
  PetscBool is_plex, transformed;
  PetscSection anchors;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &is_plex));
  PluginCheck(is_plex, PETSC_ERR_SUP, "a passive vector must belong to a DMPlex.");
  PetscCall(DMPlexGetChart(dm, &start, &end));
  PetscCall(DMPlexGetChart(mesh->dm, &mesh_start, &mesh_end));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PluginCheck(start == mesh_start && end == mesh_end && num_cells == mesh->num_cells, PETSC_ERR_ARG_INCOMP,
              "a passive vector is on another mesh than its term. Make its DM by DMClone().");
  PetscCall(DMHasBasisTransform(dm, &transformed));
  PluginCheck(!transformed, PETSC_ERR_SUP, "the DM has a basis transform, which is not supported yet.");
  PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
  if (anchors) PetscCall(PetscSectionGetStorageSize(anchors, &num_anchored));
  PluginCheck(num_anchored == 0, PETSC_ERR_SUP, "the mesh has hanging nodes or anchors, which are not supported yet.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Describe(PlexMesh *mesh) {
  PetscInt dim, num_cells;

  PetscFunctionBegin;
  PetscCall(PlexCheckCells(mesh->dm));
  PetscCall(DMGetDimension(mesh->dm, &dim));
  PetscCall(DMPlexGetHeightStratum(mesh->dm, 0, NULL, &num_cells));
  mesh->dim = (int)dim;
  mesh->num_cells = (SumacIndex)num_cells;
  PetscCall(PlexMeshCheckLayout(mesh, mesh->dm));
  PetscCall(FindOwnedCells(mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexMeshCreate(DM dm, PlexMesh *mesh) {
  PetscFunctionBegin;
  mesh->dm = dm;
  PluginCallAgreed(PetscObjectComm((PetscObject)dm), Describe(mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexMeshDestroy(PlexMesh *mesh) {
  PetscFunctionBegin;
  PetscCall(PetscFree(mesh->owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}
