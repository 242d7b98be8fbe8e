/* The closure of a cell, level by level. Knowing its shape, this takes a fraction of the time of
 * DMPlexGetTransitiveClosure(), which would be most of the set-up. */
#include "space/plex/plex.h"

/* The points of one dimension in a closure. */
typedef struct {
  DMPolytopeType type;
  int begin, full; /* A cell that meets itself across a periodic boundary does not reach `full`. */
} Level;

static void AddPointIfNew(Level level, PetscInt point, PetscInt orientation, PlexClosure *closure) {
  bool is_new = closure->count < level.full;

  for (int k = level.begin; k < closure->count; k++) is_new &= closure->points[k][0] != point;
  if (!is_new) return;
  closure->points[closure->count][0] = point;
  closure->points[closure->count++][1] = orientation;
}

/* Adds the cone of a face or an edge, in the order in which the cell sees it. */
static PetscErrorCode AddCone(DM dm, const PetscInt parent[2], DMPolytopeType type, Level level, PlexClosure *closure) {
  const PetscInt *order = CompatGetArrangement(type, parent[1]), *cone, *orientations;

  PetscFunctionBeginHot;
  PetscCall(CompatGetCone(dm, parent[0], &cone, &orientations));
  for (PetscInt i = 0; i < DMPolytopeTypeGetConeSize(type); i++, order += 2)
    AddPointIfNew(level, cone[order[0]], DMPolytopeTypeComposeOrientation(level.type, order[1], orientations[order[0]]),
                  closure);
  PetscCall(CompatRestoreCone(dm, parent[0], &cone, &orientations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexGetClosure(DM dm, const PlexShape *shape, PetscInt depth, PetscInt cell, PlexClosure *closure) {
  const PetscInt *cone, *orientations;
  PetscInt size;

  PetscFunctionBeginHot;
  PetscCall(DMPlexGetConeSize(dm, cell, &size));
  PluginCheck(size == (depth == 1 ? shape->num_vertices : shape->num_faces), PETSC_ERR_ARG_WRONGSTATE,
              "cell %" PetscInt_FMT " has a cone of %d points, which its type does not allow.", cell, (int)size);
  closure->points[0][0] = cell;
  closure->points[0][1] = 0;
  closure->count = 1;
  Level level = {PlexShapeGetFaceType(shape, 0), 1, 1 + (int)size};
  PetscCall(CompatGetCone(dm, cell, &cone, &orientations));
  for (PetscInt i = 0; i < size; i++) AddPointIfNew(level, cone[i], orientations[i], closure);
  PetscCall(CompatRestoreCone(dm, cell, &cone, &orientations));
  for (PetscInt left = PetscMin(depth, shape->dim) - 1; left > 0; left--) {
    const Level parents = level;
    const int end = closure->count;

    level = left == 1 ? (Level){DM_POLYTOPE_POINT, end, end + shape->num_vertices}
                      : (Level){DM_POLYTOPE_SEGMENT, end, end + shape->num_edges};
    for (int p = parents.begin; p < end && closure->count < level.full; p++) {
      DMPolytopeType type = parents.type;

      if (shape->type == DM_POLYTOPE_TRI_PRISM) PetscCall(DMPlexGetCellType(dm, closure->points[p][0], &type));
      PetscCall(AddCone(dm, closure->points[p], type, level, closure));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
