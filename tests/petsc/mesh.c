/* The tests' meshes. Two squares are cut into triangles, each triangle into three quadrilaterals, and in 3D those are
 * extruded. So vertices have three to six edges in a plane. Those are halved to triangles or prisms, and prisms are
 * cut into three tetrahedra. */
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_CELLS = 216, MAX_VERTICES = 128, UNITS = 12 };

typedef struct {
  MeshSpec spec;
  int pass; /* PETSc 3.18 refines only cells that are sorted by type. */
  int num_cells, num_vertices;
  int places[MAX_VERTICES][3]; /* In twelfths. */
  PetscInt sizes[MAX_CELLS + MAX_VERTICES], length, cells[8 * MAX_CELLS];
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

static int Scramble(int seed, int number) {
  unsigned short state[3] = {(unsigned short)number, (unsigned short)seed, 1};

  (void)nrand48(state);
  return (int)(nrand48(state) >> 8);
}

/* Which of its rotations the next cell gets. */
static int NextTurn(const CellList *list) {
  return list->spec.seed ? Scramble(list->spec.seed, list->num_cells) : list->num_cells;
}

static int FindVertex(CellList *list, const int place[3]) {
  for (int v = 0; v < list->num_vertices; v++)
    if (memcmp(list->places[v], place, sizeof list->places[v]) == 0) return v;
  memcpy(list->places[list->num_vertices], place, sizeof list->places[0]);
  return list->num_vertices++;
}

static void AddCell(CellList *list, int size, const int vertices[], const int order[]) {
  for (int i = 0; i < size; i++) list->cells[list->length++] = vertices[order[i]];
  list->sizes[list->num_cells++] = size;
}

/* The prism's first three vertices turn about the z axis, and the others are above them. Each side is cut from its
 * lowest vertex by position, so that neighbours agree. */
static void AddTetrahedra(CellList *list, const int prism[6]) {
  static const int turns[12][4] = {{0, 1, 2, 3}, {1, 2, 0, 3}, {2, 0, 1, 3}, {0, 2, 3, 1}, {0, 3, 1, 2}, {1, 0, 3, 2},
                                   {1, 3, 2, 0}, {2, 1, 3, 0}, {2, 3, 0, 1}, {3, 0, 2, 1}, {3, 1, 0, 2}, {3, 2, 1, 0}};
  int front[3] = {prism[0], prism[1], prism[2]}, ranks[3];

  for (int k = 0; k < 3; k++) ranks[k] = list->places[prism[k]][0] * (UNITS + 1) + list->places[prism[k]][1];
  for (int step = 0; step < 3; step++) {
    const int k = ranks[0] < PetscMin(ranks[1], ranks[2]) ? 0 : ranks[1] < ranks[2] ? 1 : 2;

    AddCell(list, 4, (int[]){front[0], front[2], front[1], prism[3 + k]}, turns[NextTurn(list) % 12]);
    front[k] = prism[3 + k];
    ranks[k] = UNITS * UNITS * UNITS;
  }
}

static void AddHalf(CellList *list, const int prism[6], bool is_cut) {
  const int a = NextTurn(list) % 3, b = (a + 1) % 3, c = (a + 2) % 3;

  if (list->spec.dim == 2) {
    AddCell(list, 3, prism, (int[]){a, b, c});
  } else if (is_cut) {
    AddTetrahedra(list, prism);
  } else {
    AddCell(list, 6, prism,
            list->num_cells % 2 ? (int[]){a, c, b, 3 + a, 3 + b, 3 + c} : (int[]){3 + a, 3 + b, 3 + c, a, c, b});
  }
}

static void AddBox(CellList *list, int corners[8][3], bool is_whole, bool is_cut) {
  const int dim = list->spec.dim;
  int v[8] = {0}, order[8];

  if (list->spec.max_cells > 0 && list->num_cells >= list->spec.max_cells) return;
  if (list->spec.refinements > 0 && is_whole != (list->pass == 1)) return;
  for (int i = 0; i < 1 << dim; i++) {
    order[i] = Rotate(dim, NextTurn(list), corner_bits[dim - 1][i]);
    v[order[i]] = FindVertex(list, corners[order[i]]);
  }
  if (is_whole) {
    AddCell(list, 1 << dim, v, order);
    return;
  }
  AddHalf(list, (int[]){v[0], v[1], v[3], v[4], v[5], v[7]}, is_cut);
  AddHalf(list, (int[]){v[0], v[3], v[2], v[4], v[7], v[6]}, is_cut);
}

static void SplitTriangle(CellList *list, const int triangle[3][2], int bottom, int top) {
  const Cells cells = list->spec.cells;

  for (int k = 0; k < 3; k++) {
    const int *a = triangle[k], *b = triangle[(k + 1) % 3], *c = triangle[(k + 2) % 3];
    int corners[8][3];

    for (int i = 0; i < 8; i++) {
      const int to_b = i & 1, to_c = i >> 1 & 1;

      for (int d = 0; d < 2; d++) corners[i][d] = (a[d] + to_b * b[d] + to_c * c[d]) / (1 + to_b + to_c);
      corners[i][2] = i < 4 ? bottom : top;
    }
    AddBox(list, corners, cells == BOXES || (cells == MIXED && k == 0), cells == SIMPLICES);
  }
}

static void ListCells(CellList *list) {
  static const int triangles[4][3][2] = {
      {{0, 0}, {6, 0}, {0, 12}}, {{6, 0}, {6, 12}, {0, 12}}, {{6, 0}, {12, 0}, {12, 12}}, {{6, 0}, {12, 12}, {6, 12}}};
  const int dim = list->spec.dim;

  for (int x = 0; dim == 1 && x < UNITS; x += 2) AddBox(list, (int[8][3]){{x}, {x + 2}}, true, false);
  for (int z = 0; dim > 1 && z < (dim == 3 ? UNITS : 1); z += 4)
    for (int t = 0; t < 4; t++) SplitTriangle(list, triangles[t], z, z + 4);
  if (!list->spec.inverted) return;
  /* The last quadrilateral becomes a bow tie, and the last triangle has a vertex pushed across its opposite side. */
  PetscInt *end = &list->cells[list->length];
  const PetscInt last = end[-1];
  if (list->spec.cells == BOXES) {
    end[-1] = end[-2];
    end[-2] = last;
  } else {
    memcpy(list->places[FindVertex(list, (int[3]){9, 12})], (int[3]){4, 13}, sizeof list->places[0]);
  }
}

static void PlaceVertices(const CellList *list, PetscReal coordinates[]) {
  const int dim = list->spec.dim;

  for (int v = 0; v < list->num_vertices; v++) {
    bool on_wall = false;

    for (int d = 0; d < dim; d++) on_wall = on_wall || list->places[v][d] % UNITS == 0;
    const double reach = on_wall && list->spec.flat_walls ? 0 : 0.2;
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

/* PETSc would take six vertices for one of its tensor cells. */
static PetscErrorCode CreateFromList(const CellList *list, DM *dm) {
  static const PetscInt orientations[8 * MAX_CELLS];
  const int dim = list->spec.dim;
  PetscReal coordinates[3 * MAX_VERTICES];
  DM bare;

  PetscFunctionBeginUser;
  PlaceVertices(list, coordinates);
  if (list->spec.cells == BOXES || list->spec.cells == SIMPLICES) {
    PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, dim, list->num_cells, list->num_vertices,
                                            list->spec.cells == BOXES ? 1 << dim : dim + 1, PETSC_TRUE, list->cells,
                                            dim, coordinates, dm));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscInt cones[8 * MAX_CELLS];
  for (int i = 0; i < list->length; i++) cones[i] = list->num_cells + list->cells[i];
  PetscCall(DMPlexCreate(PETSC_COMM_WORLD, &bare));
  PetscCall(DMSetDimension(bare, dim));
  PetscCall(DMPlexCreateFromDAG(bare, 1, (PetscInt[]){list->num_vertices, list->num_cells}, list->sizes, cones,
                                orientations, coordinates));
  DMLabel types;
  PetscCall(DMPlexGetCellTypeLabel(bare, &types));
  for (int cell = 0; cell < list->num_cells; cell++) {
    if (list->sizes[cell] != 6) continue;
    PetscCall(DMLabelClearValue(types, cell, DM_POLYTOPE_TRI_PRISM_TENSOR));
    PetscCall(DMPlexSetCellType(bare, cell, DM_POLYTOPE_TRI_PRISM));
  }
  PetscCall(DMPlexInterpolate(bare, dm));
  PetscCall(DMDestroy(&bare));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DealCells(const CellList *list, PetscPartitioner partitioner) {
  PetscInt sizes[16] = {0}, cells[MAX_CELLS], count = 0;
  PetscMPIInt num_ranks;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &num_ranks));
  Expect(num_ranks <= (int)PETSC_STATIC_ARRAY_LENGTH(sizes) && list->spec.refinements == 0);
  for (int rank = 0; rank < num_ranks; rank++) {
    for (int cell = 0; cell < list->num_cells; cell++) {
      if (Scramble(list->spec.seed + 1, cell) % num_ranks != rank) continue;
      cells[count++] = cell;
      sizes[rank]++;
    }
  }
  PetscCall(PetscPartitionerSetType(partitioner, PETSCPARTITIONERSHELL));
  PetscCall(PetscPartitionerShellSetPartition(partitioner, num_ranks, sizes, cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateMesh(MeshSpec spec, DM *dm) {
  CellList list = {.spec = spec};
  PetscPartitioner partitioner;
  PetscMPIInt rank;
  DMLabel walls;
  DM parts;

  PetscFunctionBeginUser;
  Expect(spec.dim >= 1 && spec.dim <= 3);
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  for (; rank == 0 && list.pass <= (spec.refinements > 0); list.pass++) ListCells(&list);
  PetscCall(CreateFromList(&list, dm));
  PetscCall(DMCreateLabel(*dm, "wall"));
  PetscCall(DMCreateLabel(*dm, "region"));
  if (rank == 0) PetscCall(LabelWalls(&list, *dm));
  for (int cell = 0; cell < PetscMin(list.num_cells, 5); cell++) PetscCall(DMSetLabelValue(*dm, "region", cell, 1));
  for (int i = 0; i < spec.refinements; i++) {
    PetscCall(DMPlexSetRefinementUniform(*dm, PETSC_TRUE));
    PetscCall(DMRefine(*dm, PETSC_COMM_WORLD, &parts));
    PetscCall(DMDestroy(dm));
    *dm = parts;
  }
  PetscCall(DMGetLabel(*dm, "wall", &walls));
  PetscCall(DMPlexLabelComplete(*dm, walls));
  PetscCall(DMPlexGetPartitioner(*dm, &partitioner));
  PetscCall(spec.seed ? DealCells(&list, partitioner) : PetscPartitionerSetType(partitioner, PETSCPARTITIONERSIMPLE));
  PetscCall(DMPlexDistribute(*dm, spec.overlap, NULL, &parts));
  if (parts) {
    PetscCall(DMDestroy(dm));
    *dm = parts;
  }
  PetscCall(SetVecType(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateMeshFromOptions(const char options[], DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(PushOptions(options));
  PetscCall(PetscOptionsSetValue(NULL, "-petscpartitioner_type", PETSCPARTITIONERSIMPLE));
  PetscCall(DMPlexCreate(PETSC_COMM_WORLD, dm));
  const PetscErrorCode code = DMSetFromOptions(*dm);
  PetscCall(PopOptions());
  PetscCall(code);
  PetscCall(SetVecType(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
