/* Meshes with hanging nodes. */
#include "support.h"

enum { MOST_CELLS = 1024, FINEST = 1 << 20 };

typedef struct {
  PetscInt num_cells, num_vertices, cells[4 * MOST_CELLS];
  int places[2 * MOST_CELLS][2]; /* Of the vertices, out of FINEST. */
} Quadtree;

static PetscInt FindVertex(Quadtree *tree, int x, int y, bool adds) {
  for (PetscInt v = 0; v < tree->num_vertices; v++)
    if (tree->places[v][0] == x && tree->places[v][1] == y) return v;
  if (!adds) return -1;
  tree->places[tree->num_vertices][0] = x;
  tree->places[tree->num_vertices][1] = y;
  return tree->num_vertices++;
}

/* Each level has the same grid as the last, on that one's lower left quarter. */
static void ListLeaves(int side, int levels, Quadtree *tree) {
  for (int level = 0; level <= levels; level++) {
    const int size = FINEST / side >> level;

    for (int k = 0; k < side * side; k++) {
      const int i = k % side, j = k / side;

      if (level < levels && 2 * i < side && 2 * j < side) continue;
      for (int v = 0; v < 4; v++) {
        const int corner = (v + k) % 4;

        tree->cells[4 * tree->num_cells + v] =
            FindVertex(tree, (i + (corner % 3 > 0)) * size, (j + corner / 2) * size, true);
      }
      tree->num_cells++;
    }
  }
}

/* An edge of the reference tree has the children: the half at its start, the half at its end, and the middle. `turns`
 * tells whether each half runs against it. */
static PetscErrorCode FindChildren(DM reference, PetscInt children[3], bool turns[2]) {
  PetscInt edge, start, count = 0;
  const PetscInt *all, *ends, *own;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetDepthStratum(reference, 1, &start, NULL));
  for (edge = start - 1; count == 0;) PetscCall(DMPlexGetTreeChildren(reference, ++edge, &count, &all));
  PetscCall(DMPlexGetCone(reference, edge, &ends));
  for (PetscInt k = 0; k < 3; k++) {
    PetscCall(DMPlexGetConeSize(reference, all[k], &count));
    PetscCall(DMPlexGetCone(reference, all[k], &own));
    const int half = count == 0 ? 2 : own[0] != ends[0] && own[1] != ends[0];
    children[half] = all[k];
    if (half < 2) turns[half] = own[half] != ends[half];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Notes the children of an edge that has a vertex in its middle, and labels one on the boundary. */
static PetscErrorCode ExamineEdge(DM dm, Quadtree *tree, PetscInt edge, PetscInt (*families)[2]) {
  const PetscInt *ends, *joined, *own;
  PetscInt children[3] = {0}, count;
  bool turns[2];
  DM reference;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetReferenceTree(dm, &reference));
  PetscCall(FindChildren(reference, children, turns));
  PetscCall(DMPlexGetCone(dm, edge, &ends));
  const int *a = tree->places[ends[0] - tree->num_cells], *b = tree->places[ends[1] - tree->num_cells];
  for (int d = 0; d < 2; d++)
    if (a[d] == b[d] && a[d] % FINEST == 0) PetscCall(DMSetLabelValue(dm, "wall", edge, d == 0 && a[d] == 0 ? 1 : 2));
  const PetscInt middle = FindVertex(tree, (a[0] + b[0]) / 2, (a[1] + b[1]) / 2, false) + tree->num_cells;
  for (int k = 0; middle >= tree->num_cells && k < 3; k++) {
    PetscInt child = middle;

    if (k < 2) {
      PetscCall(DMPlexGetJoin(dm, 2, (PetscInt[]){ends[k], middle}, &count, &joined));
      child = joined[0];
      PetscCall(DMPlexRestoreJoin(dm, 2, (PetscInt[]){ends[k], middle}, &count, &joined));
      PetscCall(DMPlexGetCone(dm, child, &own));
      if ((own[k] != ends[k]) != turns[k]) PetscCall(DMPlexOrientPoint(dm, child, -1));
    }
    families[child][0] = edge;
    families[child][1] = children[k];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetFamilies(DM dm, Quadtree *tree) {
  static PetscInt families[6 * MOST_CELLS][2], parents[MOST_CELLS], children[MOST_CELLS];
  PetscInt start, end, num_points, count = 0;
  PetscSection section;

  PetscFunctionBeginUser;
  memset(families, 0, sizeof families);
  PetscCall(DMPlexGetChart(dm, NULL, &num_points));
  PetscCall(DMPlexGetDepthStratum(dm, 1, &start, &end));
  for (PetscInt edge = start; edge < end; edge++) PetscCall(ExamineEdge(dm, tree, edge, families));
  PetscCall(PetscSectionCreate(PETSC_COMM_WORLD, &section));
  PetscCall(PetscSectionSetChart(section, 0, num_points));
  for (PetscInt point = 0; point < num_points; point++) {
    if (families[point][0] == 0) continue;
    PetscCall(PetscSectionSetDof(section, point, 1));
    parents[count] = families[point][0];
    children[count++] = families[point][1];
  }
  PetscCall(PetscSectionSetUp(section));
  PetscCall(DMPlexSetTree(dm, section, parents, children));
  PetscCall(PetscSectionDestroy(&section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetDefaultTree(DM dm, PetscBool simplex) {
  DM reference;

  PetscFunctionBeginUser;
  PetscCall(DMPlexCreateDefaultReferenceTree(PETSC_COMM_WORLD, 2, simplex, &reference));
  PetscCall(DMPlexSetReferenceTree(dm, reference));
  PetscCall(DMDestroy(&reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DistributeTree(DM *dm) {
  PetscPartitioner partitioner;
  DMLabel walls;
  DM parts;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(*dm, "wall", &walls));
  if (walls) PetscCall(DMPlexLabelComplete(*dm, walls));
  PetscCall(DMPlexGetPartitioner(*dm, &partitioner));
  PetscCall(PetscPartitionerSetType(partitioner, PETSCPARTITIONERSIMPLE));
  PetscCall(DMPlexDistribute(*dm, 0, NULL, &parts));
  if (parts) PetscCall(DMDestroy(dm));
  if (parts) *dm = parts;
  PetscCall(SetVecType(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateQuadtree(int side, int levels, DM *dm) {
  static PetscReal coordinates[4 * MOST_CELLS];
  static Quadtree tree;
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  Expect(side * side * (levels + 1) <= MOST_CELLS);
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  tree.num_cells = tree.num_vertices = 0;
  if (rank == 0) ListLeaves(side, levels, &tree);
  for (PetscInt v = 0; v < tree.num_vertices; v++)
    for (int d = 0; d < 2; d++) coordinates[2 * v + d] = (PetscReal)tree.places[v][d] / FINEST;
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, 2, tree.num_cells, tree.num_vertices, 4, PETSC_TRUE,
                                          tree.cells, 2, coordinates, dm));
  PetscCall(DMCreateLabel(*dm, "wall"));
  PetscCall(SetDefaultTree(*dm, PETSC_FALSE));
  PetscCall(SetFamilies(*dm, &tree));
  PetscCall(DistributeTree(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateRefinedCell(Cells cells, PetscInt cell, DM *dm) {
  const bool simplex = cells == SIMPLICES;
  PetscInt vertices[6 * 9], count = 0;
  PetscReal coordinates[2 * 16];
  PetscMPIInt rank;
  DM plain;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  for (int i = 0; i < 2 * 16; i++) coordinates[i] = (i % 2 ? i / 8 : i / 2 % 4) / 3.0;
  for (int k = 0; rank == 0 && k < 9; k++)
    for (int v = 0; v < (simplex ? 6 : 4); v++)
      vertices[count++] = k + k / 3 + (simplex ? (int[]){0, 1, 5, 0, 5, 4} : (int[]){0, 1, 5, 4})[v];
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, 2, count / (4 - simplex), rank == 0 ? 16 : 0, 4 - simplex,
                                          PETSC_TRUE, vertices, 2, coordinates, &plain));
  PetscCall(SetDefaultTree(plain, (PetscBool)simplex));
  PetscCall(DMPlexTreeRefineCell(plain, cell, dm));
  PetscCall(DMDestroy(&plain));
  PetscCall(DistributeTree(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ShareElementsWithTree(DM dm) {
  DM reference;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetReferenceTree(dm, &reference));
  if (reference) PetscCall(DMCopyDisc(dm, reference));
  PetscFunctionReturn(PETSC_SUCCESS);
}
