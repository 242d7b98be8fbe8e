/* The faces between cells.
 *
 * Each of a face's two cells is turned, or mirrored, so that the face becomes its face 0 and has its vertices in the
 * face's own order. That only permutes the cell's nodes. Both cells then see the same points of the face, whatever
 * their orientations, and with no word between their ranks. */
#include "space/plex/grid.h"
#include "space/plex/plex.h"

#include <petscsf.h>

enum { CORNER_BITS = 3, NUM_TURNS = 1 << 3 * CORNER_BITS };

/* Gives the edges that leave the first vertex of the turned cell, by its reference coordinates. */
static void FindEdges(const PlexShape *shape, int turn, PetscReal edges[3][3]) {
  const int dim = shape->dim, normal = shape->is_box ? 0 : dim - 1, mask = (1 << CORNER_BITS) - 1;
  const PetscReal *origin = shape->vertices[turn & mask];
  int others = shape->num_vertices * (shape->num_vertices - 1) / 2 - (turn & mask);

  memset(edges, 0, 3 * sizeof *edges);
  for (int k = 1; k < dim; k++) {
    const int vertex = turn >> k * CORNER_BITS & mask;

    others -= vertex;
    for (int d = 0; d < dim; d++) edges[k - !shape->is_box][d] = shape->vertices[vertex][d] - origin[d];
  }
  for (int d = 0; d < dim; d++) {
    if (!shape->is_box)
      edges[normal][d] = shape->vertices[others][d] - origin[d];
    else if (edges[1][d] == 0 && edges[2][d] == 0)
      edges[normal][d] = -2 * origin[d];
  }
}

bool PlexSideIsMirrored(const PlexShape *shape, PlexSide side) {
  PetscReal edges[3][3];

  FindEdges(shape, side.turn, edges);
  return PlexDeterminant(shape->dim, edges) < 0;
}

/* Returns -1 if the element has no node there. */
static int FindNodeAt(const PlexElement *element, const PetscReal point[]) {
  const int dim = element->shape->dim;

  if (element->line_size > 0) return GridFind(dim, element->line_size, element->line, point);
  for (int node = 0; element->nodes && node < element->num_nodes; node++) {
    double distance = 0;

    for (int d = 0; d < dim; d++) distance += fabs(element->nodes[node * dim + d] - point[d]);
    if (distance < 1e-10) return node;
  }
  return -1;
}

/* For each node of the turned cell, the cell's own, by the turn. */
typedef struct {
  int *at[NUM_TURNS];
} Permutations;

static void PermutationsDestroy(Permutations *permutations) {
  for (int turn = 0; turn < NUM_TURNS; turn++) (void)PetscFree(permutations->at[turn]);
}

static PetscErrorCode CreatePermutation(const PlexElement *element, const char name[], int turn, int **permutation) {
  const int dim = element->shape->dim;
  const PetscReal *origin = element->shape->vertices[turn % (1 << CORNER_BITS)];
  PLUGIN_SCOPED PetscReal *nodes = NULL;
  PetscReal edges[3][3];

  PetscFunctionBegin;
  PetscCall(PlexElementGetNodes(element, &nodes));
  PetscCall(PetscMalloc1(element->num_nodes, permutation));
  FindEdges(element->shape, turn, edges);
  for (int node = 0; node < element->num_nodes; node++) {
    PetscReal point[3] = {origin[0], origin[1], origin[2]};

    for (int k = 0; k < dim * dim; k++)
      point[k % dim] += (nodes[node * dim + k / dim] + 1) / 2 * edges[k / dim][k % dim];
    (*permutation)[node] = FindNodeAt(element, point);
    PluginCheck(
        (*permutation)[node] >= 0, PETSC_ERR_SUP,
        "the element of %s is not the same from each vertex of its cell, as interior faces need. Use a Lagrange "
        "element, with a tensor product on quadrilaterals and hexahedra.",
        name);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Writes a turned cell's offsets, whose components are `stride` apart. */
static PetscErrorCode TurnOffsets(const PlexField *field, const char name[], PlexSide side, Permutations *permutations,
                                  SumacSize stride, SumacIndex to[]) {
  const SumacIndex *from = &field->offsets[side.cell * PlexFieldCellSize(field)];
  const SumacSize nodes = field->element.num_nodes;
  int **permutation = &permutations->at[side.turn];

  PetscFunctionBeginHot;
  if (!*permutation) PetscCall(CreatePermutation(&field->element, name, side.turn, permutation));
  for (SumacSize c = 0; c < field->element.num_components; c++)
    for (SumacSize n = 0; n < nodes; n++) to[c * stride + n] = from[c * nodes + (*permutation)[n]];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexInteriorTakeSides(const PlexInterior *interior, const PlexField *field, const char name[],
                                     SumacSize first_remote, PlexField *sides, SumacIndex **lent) {
  const SumacSize size = PlexFieldCellSize(field), nodes = field->element.num_nodes;
  PLUGIN_SCOPED_BY(PermutationsDestroy) Permutations permutations = {0};

  PetscFunctionBegin;
  PetscCall(PlexElementCopy(&field->element, &sides->element));
  sides->element.num_components *= 2;
  PetscCall(PlexFieldAllocate(interior->count, first_remote + interior->num_remote * size, sides));
  PetscCall(PetscCalloc1(interior->count + 1, &sides->is_absent));
  PetscCall(PetscMalloc1(interior->num_lent * size + 1, lent));
  for (SumacSize i = 0; i < 2 * (SumacSize)interior->count; i++) {
    const PlexSide side = interior->sides[i];
    SumacIndex *to = &sides->offsets[i / 2 * 2 * size + i % 2 * nodes];

    if (side.cell >= 0) PetscCall(TurnOffsets(field, name, side, &permutations, 2 * nodes, to));
    if (side.cell >= 0) sides->is_absent[i / 2] |= !PlexFieldCoversCell(field, side.cell);
    for (SumacSize k = 0; side.cell < 0 && k < size; k++)
      to[k + k / nodes * nodes] = (SumacIndex)(first_remote + PlexSideGetRemote(side) * size + k);
  }
  for (SumacSize i = 0; i < interior->num_lent; i++)
    PetscCall(TurnOffsets(field, name, interior->lent[i], &permutations, nodes, *lent + i * size));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexInteriorFetch(const PlexInterior *interior, SumacSize size, const PetscReal lent[],
                                 PetscReal remote[]) {
  MPI_Datatype unit;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Type_contiguous((int)size, MPIU_REAL, &unit));
  PetscCallMPI(MPI_Type_commit(&unit));
  PetscCall(PetscSFBcastBegin(interior->sf, unit, lent, remote, MPI_REPLACE));
  PetscCall(PetscSFBcastEnd(interior->sf, unit, lent, remote, MPI_REPLACE));
  PetscCallMPI(MPI_Type_free(&unit));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A turn names the cell's vertices that are the face's first, second and last. */
static PetscErrorCode FindSide(const PlexMesh *mesh, PetscInt cell, PetscInt face, PlexSide *side) {
  const PlexShape *shape = mesh->shapes[0];
  const int dim = shape->dim, count = shape->is_box ? 1 << (dim - 1) : dim;
  PetscInt room[2 * PLEX_MAX_CLOSURE], *points = room, size = PLEX_MAX_CLOSURE;
  PlexClosure closure;

  PetscFunctionBeginHot;
  PetscCall(PlexGetClosure(mesh->dm, shape, dim, cell, &closure));
  PluginCheck(
      closure.count == 1 + shape->num_vertices + shape->num_edges + (dim == 3) * shape->num_faces, PETSC_ERR_SUP,
      "cell %d is its own periodic neighbour, which interior faces do not allow. Use two cells or more along each "
      "periodic direction.",
      (int)cell);
  PetscCall(DMPlexGetTransitiveClosure(mesh->dm, face, PETSC_TRUE, &size, &points));
  *side = (PlexSide){(SumacIndex)cell, 0};
  for (int k = 0; k < dim; k++)
    for (int v = 0; v < shape->num_vertices; v++)
      if (closure.points[closure.count - shape->num_vertices + v][0] ==
          points[2 * (k < 2 ? size - count + k : size - 1)])
        side->turn |= v << k * CORNER_BITS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What the rank's own cells say of each point that is a face. */
typedef struct {
  PetscInt num_points;
  int *counts;
  SumacIndex *last_cells;
  /* A face with one cell has the key (rank + 1) 2³² + its place among those lent. These are minus the least key of any
   * rank, and behind them the largest. */
  PetscReal *keys, *work;
} Survey;

static void SurveyDestroy(Survey *survey) {
  (void)PetscFree4(survey->counts, survey->last_cells, survey->keys, survey->work);
}

static PetscErrorCode CheckMeshForInterior(const PlexMesh *mesh) {
  bool is_constrained = false, is_isoperiodic = false;
  PetscInt depth;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(mesh->dm, &depth));
  PluginCheck(depth == mesh->dim || mesh->num_cells == 0, PETSC_ERR_ARG_WRONG,
              "the mesh has no faces to integrate over. Call DMPlexInterpolate().");
  PluginCheck(mesh->num_shapes == 1 && mesh->shapes[0]->type != DM_POLYTOPE_TRI_PRISM, PETSC_ERR_SUP,
              "interior faces need a mesh with one type of cell, and no prisms.");
  PetscCall(PlexIsConstrained(mesh->dm, &is_constrained));
  PetscCall(CompatIsIsoperiodic(mesh->dm, &is_isoperiodic));
  PluginCheck(!is_constrained && !is_isoperiodic, PETSC_ERR_SUP,
              "interior faces are not supported with hanging nodes, a basis transform or an isoperiodic mesh.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SurveyFaces(const PlexMesh *mesh, PetscMPIInt rank, Survey *survey, PlexInterior *interior) {
  const PetscInt *cone;
  SumacSize num_sides = 0;

  PetscFunctionBegin;
  PetscCall(CheckMeshForInterior(mesh));
  PetscCall(DMPlexGetChart(mesh->dm, NULL, &survey->num_points));
  const PetscInt n = survey->num_points;
  PetscCall(
      PetscCalloc4(n + 1, &survey->counts, n + 1, &survey->last_cells, 2 * n + 1, &survey->keys, n + 1, &survey->work));
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) {
    PetscCall(DMPlexGetCone(mesh->dm, cell, &cone));
    for (int i = 0; mesh->owned[cell] && i < interior->shape->num_faces; i++, num_sides++) {
      PluginCheck(++survey->counts[cone[i]] <= 2, PETSC_ERR_SUP, "face %" PetscInt_FMT " has more than two cells.",
                  cone[i]);
      survey->last_cells[cone[i]] = cell;
    }
  }
  SumacSize num_open = 0;
  for (PetscInt face = 0; face < n; face++) num_open += survey->counts[face] == 1;
  PetscCall(PetscMalloc1(num_open + 1, &interior->lent));
  PetscCall(PetscMalloc1(num_sides + num_open + 1, &interior->sides));
  PetscCall(PetscMalloc1((num_sides + num_open) / 2 + 1, &interior->points));
  for (PetscInt face = 0; face < n; face++) {
    survey->keys[face] = -INFINITY;
    if (survey->counts[face] != 1) continue;
    survey->keys[n + face] = ldexp(rank + 1, 32) + interior->num_lent;
    survey->keys[face] = -survey->keys[n + face];
    PetscCall(FindSide(mesh, survey->last_cells[face], face, &interior->lent[interior->num_lent++]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The lower of two ranks takes their face. Faces come in the order of their first cells. */
static PetscErrorCode ListFaces(const PlexMesh *mesh, PetscMPIInt rank, const Survey *survey, PlexInterior *interior,
                                PetscSFNode **remotes) {
  const PetscInt *cone;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(interior->num_lent + 1, remotes));
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) {
    PetscCall(DMPlexGetCone(mesh->dm, cell, &cone));
    for (int i = 0; mesh->owned[cell] && i < interior->shape->num_faces; i++) {
      const PetscInt face = cone[i];
      const int64_t key = (int64_t)survey->keys[survey->num_points + face];
      const bool is_shared = survey->counts[face] == 1 && (key >> 32) > rank + 1;
      PlexSide *sides = &interior->sides[2 * (SumacSize)interior->count];

      PluginCheck(!is_shared || (int64_t)-survey->keys[face] >> 32 == rank + 1, PETSC_ERR_SUP,
                  "face %" PetscInt_FMT " has more than two cells.", face);
      if (!is_shared && survey->last_cells[face] == cell) continue;
      interior->points[interior->count++] = face;
      PetscCall(FindSide(mesh, cell, face, sides));
      if (!is_shared) PetscCall(FindSide(mesh, survey->last_cells[face], face, sides + 1));
      if (!is_shared) continue;
      (*remotes)[interior->num_remote] = (PetscSFNode){(PetscMPIInt)(key >> 32) - 1, (PetscInt)(key & UINT32_MAX)};
      sides[1] = (PlexSide){-1 - interior->num_remote++, 0};
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexInteriorCreate(const PlexMesh *mesh, PlexInterior **interior) {
  MPI_Comm comm = PetscObjectComm((PetscObject)mesh->dm);
  PLUGIN_SCOPED_BY(SurveyDestroy) Survey survey = {0};
  PLUGIN_SCOPED PetscSFNode *remotes = NULL;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(PluginCallocSmall(1, interior));
  PlexInterior *own = *interior;
  *own = (PlexInterior){.references = 1, .shape = mesh->shapes[0]};
  PluginCallAgreed(comm, SurveyFaces(mesh, rank, &survey, own));
  for (int half = 0; half < 2; half++)
    PetscCall(
        PlexCombineAcrossRanks(mesh->dm, MPIU_REAL, MPI_MAX, survey.keys + half * survey.num_points, survey.work));
  PluginCallAgreed(comm, ListFaces(mesh, rank, &survey, own, &remotes));
  PetscCall(PetscSFCreate(comm, &own->sf));
  PetscCall(
      PetscSFSetGraph(own->sf, own->num_lent, own->num_remote, NULL, PETSC_COPY_VALUES, remotes, PETSC_COPY_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexInteriorDestroy(PlexInterior **handle) {
  PlexInterior *interior = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!interior || --interior->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFDestroy(&interior->sf));
  PetscCall(PetscFree(interior->points));
  PetscCall(PetscFree(interior->sides));
  PetscCall(PetscFree(interior->lent));
  PetscCall(PetscFree(interior));
  PetscFunctionReturn(PETSC_SUCCESS);
}
