/* Tells a mirrored cell, such as a triangle of a clockwise surface, from a tangled one.
 *
 * The sign of det J alone cannot. But the two cells of a face lie on opposite sides of it however their vertices are
 * ordered, unless the mesh folds there. */
#include "space/plex/plex.h"

#include <petscsf.h>

/* A face's sum over its cells counts those behind it and those in front. */
enum { BEHIND = 1, IN_FRONT = 1 << 15 };

typedef struct {
  const PlexMesh *mesh;
  DM dm; /* The mesh's cells, with faces. */
  bool *mirrored;
  bool mostly_mirrored;
  PetscInt num_points;
  PetscInt *sides, *suspicions, *work; /* By point. A face has the highest suspicion of its cells. */
} Folds;

/* By det J at the centre. Whether that keeps its sign is the core's to check. */
static PetscErrorCode FindSigns(const PlexField *field, PlexCoordinates *coordinates) {
  const PlexShape *shape = field->element.shape;
  const SumacSize dim = shape->dim, num_nodes = field->element.num_nodes;
  PLUGIN_SCOPED PetscReal *values = NULL;
  PLUGIN_SCOPED PetscReal *gradients = NULL;
  PetscReal centre[3] = {0};

  PetscFunctionBegin;
  for (int v = 0; !shape->is_box && v < shape->num_vertices; v++)
    for (int d = 0; d < dim; d++) centre[d] += shape->vertices[v][d] / shape->num_vertices;
  PetscCall(PlexElementTabulate(&field->element, 1, centre, &values, &gradients));
  for (SumacIndex cell = 0; cell < field->num_cells; cell++) {
    const SumacIndex *offsets = &field->offsets[cell * PlexFieldCellSize(field)];
    PetscReal jacobian[3][3] = {{0}};

    if (!PlexFieldCoversCell(field, cell)) continue;
    for (int i = 0; i < dim; i++, offsets += num_nodes)
      for (int n = 1; n < num_nodes; n++)
        for (int d = 0; d < dim; d++)
          jacobian[d][i] +=
              gradients[n * dim + d] * (coordinates->values[offsets[n]] - coordinates->values[offsets[0]]);
    coordinates->mirrored[cell] = PlexDeterminant(shape->dim, jacobian) < 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateWithSigns(const PlexMesh *mesh, PlexCoordinates *coordinates) {
  PetscFunctionBegin;
  if (!coordinates->values) PetscCall(PlexCoordinatesCreate(mesh, coordinates));
  PetscCall(PetscCalloc1(mesh->num_cells + 1, &coordinates->mirrored));
  for (int shape = 0; mesh->dim == mesh->space_dim && shape < mesh->num_shapes; shape++)
    PetscCall(FindSigns(&coordinates->fields[shape], coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int CountFaces(const Folds *folds, SumacIndex cell) {
  return folds->mesh->shapes[folds->mesh->cell_shapes[cell]]->num_faces;
}

/* A face of a cone points out of the reference cell, unless its orientation is negative. A cell of the overlap is
 * counted by its owner. Collective. */
static PetscErrorCode CountOrientedSides(const Folds *folds, PetscSF sf) {
  PetscInt num_roots, num_leaves, *is_foreign = folds->work;
  const PetscInt *leaves;

  PetscFunctionBegin;
  PetscCall(PetscSFGetGraph(sf, &num_roots, &num_leaves, &leaves, NULL));
  for (PetscInt i = 0; num_roots >= 0 && i < num_leaves; i++) is_foreign[leaves ? leaves[i] : i] = 1;
  for (SumacIndex cell = 0; cell < folds->mesh->num_cells; cell++) {
    const PetscInt *cone, *orientations;

    if (is_foreign[cell]) continue;
    PetscCall(CompatGetCone(folds->dm, cell, &cone, &orientations));
    for (int i = 0; i < CountFaces(folds, cell); i++) {
      const bool points_inward = folds->mesh->dim == 1 ? i == 0 : orientations[i] < 0;

      folds->sides[cone[i]] += points_inward == folds->mirrored[cell] ? BEHIND : IN_FRONT;
    }
    PetscCall(CompatRestoreCone(folds->dm, cell, &cone, &orientations));
  }
  PetscCall(PlexCombineAcrossRanks(folds->dm, MPIU_INT, MPI_SUM, folds->sides, folds->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsFold(PetscInt sides) { return sides % IN_FRONT > 1 || sides / IN_FRONT > 1; }

/* A cell that has turned over has folds all round, and its neighbours one each. Between equals, the rarer orientation
 * is the suspect. Collective. */
static PetscErrorCode FindSuspectCells(const Folds *folds) {
  PetscFunctionBegin;
  for (SumacIndex cell = 0; cell < folds->mesh->num_cells; cell++) {
    PetscInt suspicion = folds->mirrored[cell] != folds->mostly_mirrored;
    const PetscInt *cone;

    PetscCall(DMPlexGetCone(folds->dm, cell, &cone));
    for (int i = 0; i < CountFaces(folds, cell); i++)
      suspicion += IsFold(folds->sides[cone[i]]) ? 2 : folds->sides[cone[i]] == BEHIND + IN_FRONT ? -2 : 0;
    folds->suspicions[cell] = suspicion + 2 * PLEX_MAX_CLOSURE; /* Above the 0 that faces start with. */
    for (int i = 0; i < CountFaces(folds, cell); i++)
      folds->suspicions[cone[i]] = PetscMax(folds->suspicions[cone[i]], folds->suspicions[cell]);
  }
  PetscCall(PlexCombineAcrossRanks(folds->dm, MPIU_INT, MPI_MAX, folds->suspicions, folds->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Reverses what is expected of the likelier cell of each fold. Collective. */
static PetscErrorCode ReverseSuspectCells(Folds *folds) {
  PLUGIN_SCOPED PetscInt *arrays = NULL;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(folds->dm, NULL, &folds->num_points));
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)folds->dm), 3 * (size_t)folds->num_points + 1, &arrays));
  folds->sides = arrays;
  folds->suspicions = folds->sides + folds->num_points;
  folds->work = folds->suspicions + folds->num_points;
  PetscCall(DMGetPointSF(folds->dm, &sf));
  PetscCall(CountOrientedSides(folds, sf));
  PetscCall(FindSuspectCells(folds));
  for (SumacIndex cell = 0; cell < folds->mesh->num_cells; cell++) {
    const PetscInt *cone;
    bool is_tangled = false;

    PetscCall(DMPlexGetCone(folds->dm, cell, &cone));
    for (int i = 0; i < CountFaces(folds, cell); i++)
      is_tangled |= IsFold(folds->sides[cone[i]]) && folds->suspicions[cone[i]] == folds->suspicions[cell];
    folds->mirrored[cell] ^= is_tangled;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexCoordinatesCreateOriented(const PlexMesh *mesh, PlexCoordinates *coordinates) {
  MPI_Comm comm = PetscObjectComm((PetscObject)mesh->dm);
  enum { CELLS, MIRRORED, LACKS_FACES, HAS_SEAMS, NUM_COUNTS };
  PetscInt64 counts[NUM_COUNTS] = {[CELLS] = mesh->num_cells};
  PLUGIN_SCOPED_OBJECT DM with_faces = NULL;
  PetscInt depth;
  Vec across_seams;

  PetscFunctionBegin;
  PluginCallAgreed(comm, CreateWithSigns(mesh, coordinates));
  if (mesh->dim < mesh->space_dim) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetCellCoordinatesLocalNoncollective(mesh->dm, &across_seams));
  counts[HAS_SEAMS] = across_seams != NULL;
  PetscCall(DMPlexGetDepth(mesh->dm, &depth));
  counts[LACKS_FACES] = mesh->num_cells > 0 && depth < mesh->dim;
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) counts[MIRRORED] += coordinates->mirrored[cell];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, counts, NUM_COUNTS, MPIU_INT64, MPI_SUM, comm));
  /* Faces are costly to make, and a periodic seam may rightly reflect. There only a mirrored cell is cause to search.
   */
  if (counts[MIRRORED] == 0 && counts[LACKS_FACES] + counts[HAS_SEAMS] > 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (counts[LACKS_FACES] > 0) PetscCall(DMPlexInterpolate(mesh->dm, &with_faces));
  PetscCall(ReverseSuspectCells(&(Folds){.mesh = mesh,
                                         .dm = with_faces ? with_faces : mesh->dm,
                                         .mirrored = coordinates->mirrored,
                                         .mostly_mirrored = 2 * counts[MIRRORED] > counts[CELLS]}));
  PetscFunctionReturn(PETSC_SUCCESS);
}
