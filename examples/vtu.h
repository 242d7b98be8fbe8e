/* Output for ParaView. PETSc's writer takes the first coordinates of a mesh for those of its vertices, which on a
 * curved mesh they are not. */
#ifndef VTU_H
#define VTU_H

#include "gmsh.h"

/* It also serves a rank with no cells. */
static PetscErrorCode HasSimplices(DM dm, PetscBool *has) {
  PetscMPIInt simplex = 0;
  DMPolytopeType type;
  PetscInt num_cells;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  if (num_cells > 0) PetscCall(DMPlexGetCellType(dm, 0, &type));
  if (num_cells > 0) simplex = type == DM_POLYTOPE_TRIANGLE || type == DM_POLYTOPE_TETRAHEDRON;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &simplex, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  *has = (PetscBool)simplex;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Position(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt count, PetscScalar u[],
                               void *context) {
  (void)dim, (void)time, (void)context;
  for (PetscInt d = 0; d < count; d++) u[d] = x[d];
  return PETSC_SUCCESS;
}

/* Leaves the mesh only the coordinates of its vertices. */
static PetscErrorCode Straighten(DM dm) {
  PetscInt dim, space_dim, length, start, end;
  PetscBool simplex;
  Vec coordinates;
  PetscFE fe;
  DM vertices;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDim(dm, &space_dim));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &length));
  PetscCall(DMPlexGetDepthStratum(dm, 0, &start, &end));
  PetscMPIInt is_curved = length != space_dim * (end - start);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &is_curved, 1, MPI_INT, MPI_MAX, PETSC_COMM_WORLD));
  if (!is_curved) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HasSimplices(dm, &simplex));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, space_dim, simplex, 1, PETSC_DETERMINE, &fe));
  PetscCall(DMClone(dm, &vertices));
  PetscCall(DMAddField(vertices, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(vertices));
  PetscCall(DMCreateLocalVector(vertices, &coordinates));
  PetscCall(
      DMProjectFunctionLocal(vertices, 0, &(__typeof__(&Position)){Position}, NULL, INSERT_ALL_VALUES, coordinates));
  PetscCall(DMSetCoordinateField(dm, NULL));
  PetscCall(DMSetCoordinateDM(dm, vertices));
  PetscCall(DMSetCoordinatesLocal(dm, coordinates));
  PetscCall(VecDestroy(&coordinates));
  PetscCall(DMDestroy(&vertices));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteVtu(Vec local, const char path[]) {
  PetscViewer viewer;
  PetscSection section;
  PetscInt num_fields;
  DM dm, straight;
  Vec copy;

  PetscFunctionBeginUser;
  PetscCall(VecGetDM(local, &dm));
  PetscCall(DMClone(dm, &straight));
  PetscCall(Straighten(straight));
  PetscCall(DMGetNumFields(dm, &num_fields));
  for (PetscInt f = 0; f < num_fields; f++) {
    PetscObject element;

    PetscCall(DMGetField(dm, f, NULL, &element));
    PetscCall(DMAddField(straight, NULL, element));
  }
  PetscCall(DMCreateDS(straight));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(DMSetLocalSection(straight, section));
  PetscCall(DMCreateLocalVector(straight, &copy));
  PetscCall(PetscObjectSetName((PetscObject)copy, "solution"));
  PetscCall(VecCopy(local, copy));
  PetscCall(PetscViewerVTKOpen(PETSC_COMM_WORLD, path, FILE_MODE_WRITE, &viewer));
  PetscCall(VecView(copy, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(VecDestroy(&copy));
  PetscCall(DMDestroy(&straight));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
