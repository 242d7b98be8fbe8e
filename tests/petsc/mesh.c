/* The tests' meshes. Two squares are cut into triangles, each triangle into three quadrilaterals, and in 3D those are
 * extruded. So vertices have three to six edges in a plane. */
#include "support.h"

#include <string.h>

enum { MAX_CELLS = 36, MAX_VERTICES = 8 * MAX_CELLS, UNITS = 12 };

typedef struct {
  MeshRecipe recipe;
  int num_cells, num_vertices;
  int places[MAX_VERTICES][3]; /* In twelfths. */
  PetscInt cells[8 * MAX_CELLS];
} CellList;

/* PETSc's order of a cell's vertices. Bit d is set where reference coordinate d is 1. */
static const int corner_bits[3][8] = {{0, 1}, {0, 1, 3, 2}, {0, 2, 3, 1, 4, 5, 7, 6}};

/* Applies rotation number `turn` of the square or the cube to a corner: a permutation of the axes, and as many
 * reflections as keep the orientation. */
static int Rotate(int dim, int turn, int corner) {
  static const int axes[6][3] = {{0, 1, 2}, {1, 0, 2}, {1, 2, 0}, {0, 2, 1}, {2, 0, 1}, {2, 1, 0}};
  const int permutation = turn % (dim == 3 ? 6 : dim), flips = turn / (dim == 3 ? 6 : dim);
  int rotated = 0, parity = permutation % 2;

  for (int d = 0; d < dim; d++) {
    const int flip = d < dim - 1 ? flips >> d & 1 : parity;

    parity ^= flip;
    rotated |= ((corner >> d & 1) ^ flip) << axes[permutation][d];
  }
  return rotated;
}

static int FindVertex(CellList *list, const int place[3]) {
  for (int v = 0; v < list->num_vertices; v++)
    if (memcmp(list->places[v], place, sizeof list->places[v]) == 0) return v;
  memcpy(list->places[list->num_vertices], place, sizeof list->places[0]);
  return list->num_vertices++;
}

static void AddCell(CellList *list, int corners[8][3]) {
  const int dim = list->recipe.dim;

  if (list->recipe.max_cells > 0 && list->num_cells == list->recipe.max_cells) return;
  for (int i = 0; i < 1 << dim; i++)
    list->cells[(list->num_cells << dim) + i] =
        FindVertex(list, corners[Rotate(dim, list->num_cells, corner_bits[dim - 1][i])]);
  list->num_cells++;
}

static void SplitTriangle(CellList *list, const int triangle[3][2], int bottom, int top) {
  for (int k = 0; k < 3; k++) {
    const int *a = triangle[k], *b = triangle[(k + 1) % 3], *c = triangle[(k + 2) % 3];
    int corners[8][3];

    for (int i = 0; i < 8; i++) {
      const int to_b = i & 1, to_c = i >> 1 & 1;

      for (int d = 0; d < 2; d++) corners[i][d] = (a[d] + to_b * b[d] + to_c * c[d]) / (1 + to_b + to_c);
      corners[i][2] = i < 4 ? bottom : top;
    }
    AddCell(list, corners);
  }
}

static void ListCells(CellList *list) {
  static const int triangles[4][3][2] = {
      {{0, 0}, {6, 0}, {0, 12}}, {{6, 0}, {6, 12}, {0, 12}}, {{6, 0}, {12, 0}, {12, 12}}, {{6, 0}, {12, 12}, {6, 12}}};
  const int dim = list->recipe.dim;

  for (int x = 0; dim == 1 && x < UNITS; x += 2) AddCell(list, (int[8][3]){{x}, {x + 2}});
  for (int z = 0; dim > 1 && z < (dim == 3 ? UNITS : 1); z += 4)
    for (int t = 0; t < 4; t++) SplitTriangle(list, triangles[t], z, z + 4);
  if (!list->recipe.inverted) return;
  PetscInt *last = &list->cells[(list->num_cells - 1) << dim];
  for (int i = 0; i < 1 << (dim - 1); i++) {
    const int other = dim == 2 ? 3 - i : (1 << dim) - 1 - i;
    const PetscInt vertex = last[i];

    last[i] = last[other];
    last[other] = vertex;
  }
}

static void PlaceVertices(const CellList *list, PetscReal coordinates[]) {
  const int dim = list->recipe.dim;

  for (int v = 0; v < list->num_vertices; v++) {
    bool on_wall = false;

    for (int d = 0; d < dim; d++) on_wall = on_wall || list->places[v][d] % UNITS == 0;
    const double reach = on_wall && list->recipe.flat_walls ? 0 : 0.2;
    for (int d = 0; d < dim; d++)
      coordinates[v * dim + d] = (list->places[v][d] + reach * sin(1 + 7.0 * v + 2.0 * d * v)) / UNITS;
  }
}

static PetscErrorCode LabelWalls(const CellList *list, DM dm) {
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) {
    PetscInt num_cells, count, *closure = NULL, wall = 1;

    PetscCall(DMPlexGetSupportSize(dm, face, &num_cells));
    if (num_cells != 1) continue;
    PetscCall(DMPlexGetTransitiveClosure(dm, face, PETSC_TRUE, &count, &closure));
    for (PetscInt i = 0; i < count; i++) {
      const PetscInt vertex = closure[2 * i] - list->num_cells;
      if (vertex >= 0 && vertex < list->num_vertices && list->places[vertex][0] != 0) wall = 2;
    }
    PetscCall(DMPlexRestoreTransitiveClosure(dm, face, PETSC_TRUE, &count, &closure));
    PetscCall(DMSetLabelValue(dm, "wall", face, wall));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SetVecType(DM dm) {
  char type[64] = VECSTANDARD;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof type, NULL));
  PetscCall(DMSetVecType(dm, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateMesh(MeshRecipe recipe, DM *dm) {
  PetscReal coordinates[3 * MAX_VERTICES];
  CellList list = {.recipe = recipe};
  PetscPartitioner partitioner;
  PetscMPIInt rank;
  DMLabel walls;
  DM parts;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  if (rank == 0) ListCells(&list);
  PlaceVertices(&list, coordinates);
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, recipe.dim, list.num_cells, list.num_vertices,
                                          1 << recipe.dim, PETSC_TRUE, list.cells, recipe.dim, coordinates, dm));
  PetscCall(DMCreateLabel(*dm, "wall"));
  PetscCall(DMCreateLabel(*dm, "region"));
  if (rank == 0) PetscCall(LabelWalls(&list, *dm));
  for (int cell = 0; cell < PetscMin(list.num_cells, 5); cell++) PetscCall(DMSetLabelValue(*dm, "region", cell, 1));
  for (int i = 0; i < recipe.refinements; i++) {
    PetscCall(DMPlexSetRefinementUniform(*dm, PETSC_TRUE));
    PetscCall(DMRefine(*dm, PETSC_COMM_WORLD, &parts));
    PetscCall(DMDestroy(dm));
    *dm = parts;
  }
  PetscCall(DMGetLabel(*dm, "wall", &walls));
  PetscCall(DMPlexLabelComplete(*dm, walls));
  PetscCall(DMPlexGetPartitioner(*dm, &partitioner));
  PetscCall(PetscPartitionerSetType(partitioner, PETSCPARTITIONERSIMPLE));
  PetscCall(DMPlexDistribute(*dm, recipe.overlap, NULL, &parts));
  if (parts) {
    PetscCall(DMDestroy(dm));
    *dm = parts;
  }
  PetscCall(SetVecType(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddField(DM dm, PetscInt num_components, PetscInt degree, PetscInt num_points) {
  PetscInt dim;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, num_components, PETSC_FALSE, degree, num_points - 1, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Prescribe(DM dm, PetscInt field, PetscInt component) {
  const PetscInt wall = 1;
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", label, 1, &wall, field, component < 0 ? 0 : 1, &component,
                          (void (*)(void))Wave, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateScalarSpace(MeshRecipe recipe, PetscInt degree, bool prescribed, DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(CreateMesh(recipe, dm));
  PetscCall(AddField(*dm, 1, degree, 0));
  PetscCall(DMCreateDS(*dm));
  if (prescribed) PetscCall(Prescribe(*dm, 0, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}
