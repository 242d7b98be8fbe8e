/* The plugin's own walk through a cell's closure, which is compiled into this program too, against PETSc's. */
#include "space/plex/plex.h"
#include "support.h"

#include <string.h>

static PetscErrorCode ExpectPetscsClosures(DM *dm) {
  PetscInt depth, num_cells;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetDepth(*dm, &depth));
  PetscCall(DMPlexGetHeightStratum(*dm, 0, NULL, &num_cells));
  Expect(num_cells > 0);
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscInt count, *points = NULL;
    PlexClosure closure = {0};
    DMPolytopeType type;

    PetscCall(DMPlexGetCellType(*dm, cell, &type));
    PetscCall(PlexGetClosure(*dm, PlexGetShape(type), depth, cell, &closure));
    PetscCall(DMPlexGetTransitiveClosure(*dm, cell, PETSC_TRUE, &count, &points));
    Expect(closure.count == count && memcmp(closure.points, points, 2 * (size_t)count * sizeof *points) == 0);
    PetscCall(DMPlexRestoreTransitiveClosure(*dm, cell, PETSC_TRUE, &count, &points));
  }
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Closures(void) {
  DM dm, bare;

  PetscFunctionBeginUser;
  for (int dim = 2; dim <= 3; dim++) {
    PetscCall(CreateMesh((MeshSpec){.dim = dim, .cells = SIMPLICES}, &dm));
    PetscCall(ExpectPetscsClosures(&dm));
    PetscCall(CreateMesh((MeshSpec){.dim = dim, .cells = MIXED}, &dm));
    PetscCall(ExpectPetscsClosures(&dm));
  }
  for (int dim = 1; dim <= 3; dim++) {
    PetscCall(CreateMesh((MeshSpec){.dim = dim}, &dm));
    PetscCall(DMPlexUninterpolate(dm, &bare));
    PetscCall(ExpectPetscsClosures(&dm));
    PetscCall(ExpectPetscsClosures(&bare));
  }
  PetscCall(CreateMeshFromOptions("-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_box_faces 2,3,2 "
                                  "-dm_plex_box_bd periodic,periodic,none",
                                  &dm));
  PetscCall(ExpectPetscsClosures(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test closure_tests[] = {{"closures_match_petsc", Closures}, {NULL, NULL}};
