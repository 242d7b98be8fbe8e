/* A cell that has turned over is named, whichever way its neighbours turn and on whichever ranks they are. */
#include "meshes.h"

enum { SIDE = 4, NUM_CELLS = 2 * SIDE * SIDE, NUM_VERTICES = (SIDE + 1) * (SIDE + 1) };

/* The lower triangle of the square at (1, 1), whose vertex (2, 1) is pushed across the diagonal. */
enum { CULPRIT = 2 * (SIDE + 1), PUSHED = SIDE + 3 };

/* Squares that are cut into two triangles, which are dealt to the ranks in turn. The label "culprit" has the value 1 on
 * that cell, and 0 on the others. */
static PetscErrorCode CreateTangledMesh(int clockwise_columns, PetscBool has_faces, PetscInt overlap, DM *dm) {
  PetscInt cells[NUM_CELLS][3], sizes[NUM_CELLS] = {0}, order[NUM_CELLS], count = 0;
  const PetscInt num_cells = PetscGlobalRank == 0 ? NUM_CELLS : 0;
  PetscReal x[NUM_VERTICES][2];
  PetscPartitioner partitioner;
  DM parts;

  PetscFunctionBeginUser;
  for (int v = 0; v < NUM_VERTICES; v++) {
    const int column = v % (SIDE + 1), row = v / (SIDE + 1);

    x[v][0] = v == PUSHED ? 1.4 : column;
    x[v][1] = v == PUSHED ? 1.6 : row;
  }
  for (int cell = 0; cell < NUM_CELLS; cell++) {
    const int column = cell / 2 % SIDE, first = cell / 2 / SIDE * (SIDE + 1) + column;
    const int is_swapped = cell % 2 != (column < clockwise_columns);

    cells[cell][0] = first;
    cells[cell][1 + is_swapped] = first + (cell % 2 ? SIDE + 1 : 1);
    cells[cell][2 - is_swapped] = first + SIDE + 2;
  }
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, 2, num_cells, num_cells > 0 ? NUM_VERTICES : 0, 3,
                                          has_faces, cells[0], 2, x[0], dm));
  PetscCall(DMCreateLabel(*dm, "culprit"));
  for (PetscInt cell = 0; cell < num_cells; cell++) PetscCall(DMSetLabelValue(*dm, "culprit", cell, cell == CULPRIT));
  for (int rank = 0; rank < PetscGlobalSize; rank++)
    for (PetscInt cell = rank; cell < num_cells; cell += PetscGlobalSize, sizes[rank]++) order[count++] = cell;
  PetscCall(DMPlexGetPartitioner(*dm, &partitioner));
  PetscCall(PetscPartitionerSetType(partitioner, PETSCPARTITIONERSHELL));
  PetscCall(PetscPartitionerShellSetPartition(partitioner, PetscGlobalSize, sizes, order));
  PetscCall(DMPlexDistribute(*dm, overlap, NULL, &parts));
  if (parts) {
    PetscCall(DMDestroy(dm));
    *dm = parts;
  }
  PetscCall(SetVecType(*dm));
  PetscCall(AddField(*dm, 1, 1, 0));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the words that name the culprit, by its owner's number for it. */
static PetscErrorCode NameCulprit(DM dm, char words[64]) {
  const int owner = CULPRIT % PetscGlobalSize;
  PetscInt cell = -1;
  char rank[32] = "";
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(dm, "culprit", &label));
  if (PetscGlobalRank == owner) PetscCall(DMLabelGetStratumBounds(label, 1, &cell, NULL));
  PetscCallMPI(MPI_Bcast(&cell, 1, MPIU_INT, owner, PETSC_COMM_WORLD));
  if (PetscGlobalSize > 1) PetscCall(PetscSNPrintf(rank, sizeof rank, "rank %d: ", owner));
  PetscCall(PetscSNPrintf(words, 64, "%scell %d is inverted", rank, (int)cell));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The other cells have the area of the grid and that of the culprit, 0.1, where they overlap. */
static PetscErrorCode Named(void) {
  DMSumacTerm term;
  char words[64];
  Mat M;
  DM dm;

  PetscFunctionBeginUser;
  for (int k = 0; k < 9; k++) {
    PetscCall(CreateTangledMesh(2 * (k % 3), k / 3 != 1, k / 3 == 2, &dm));
    PetscCall(AddGalleryTerm(dm, "all", "mass", 0, NULL));
    PetscCall(NameCulprit(dm, words));
    PetscCall(ExpectRefusal(dm, "all", words));
    PetscCall(AddGalleryTerm(dm, "others", "mass", 0, &term));
    PetscCall(DMSumacTermSetCells(term, "culprit", 1, (PetscInt[]){0}));
    PetscCall(CreateMatrix(dm, MATSUMAC, "others", &M));
    PetscCall(ExpectTotal(M, SIDE * SIDE + 0.1));
    PetscCall(MatDestroy(&M));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With its vertices in the other order the culprit has a positive det J, and is as tangled as before. */
static PetscErrorCode Disguised(void) {
  PetscInt start, end;
  char words[64];
  DMLabel label;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTangledMesh(0, PETSC_TRUE, 0, &dm));
  PetscCall(DMGetLabel(dm, "culprit", &label));
  if (PetscGlobalRank == CULPRIT % PetscGlobalSize) {
    PetscCall(DMLabelGetStratumBounds(label, 1, &start, &end));
    PetscCall(DMPlexOrientPoint(dm, start, -1));
  }
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(NameCulprit(dm, words));
  PetscCall(ExpectRefusal(dm, "a", words));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LeftToPetsc(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTangledMesh(SIDE, PETSC_TRUE, 0, &dm));
  PetscCall(ExpectUnchanged(&dm, MATAIJ));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The vertices at x = 1/2 move past the next ones, which turns a layer of cells over. */
static void Fold(PetscInt dim, PetscScalar x[]) {
  (void)dim;
  if (fabs(x[0] - 0.5) < 1e-9) x[0] = 0.8;
}

static PetscErrorCode Layers(void) {
  const char *const options[] = {"-dm_plex_dim 1 -dm_plex_box_faces 4", "-dm_plex_simplex 0 -dm_plex_box_faces 4,3",
                                 "-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_box_faces 4,2,2"};
  DM dm;

  PetscFunctionBeginUser;
  for (int k = 0; k < 6; k++) {
    PetscCall(CreateMeshFromOptions(options[k / 2], &dm));
    PetscCall(MirrorCells(dm, k % 2));
    PetscCall(SetCoordinates(dm, 1, Fold));
    PetscCall(AddField(dm, 1, 1, 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
    PetscCall(ExpectRefusal(dm, "a", PetscGlobalSize == 1 ? "cell 2 is inverted" : "is inverted"));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test tangled_tests[] = {{"tangled_cell_is_named_by_terms_that_have_it", Named},
                              {"tangled_cell_is_named_in_either_order", Disguised},
                              {"tangled_cell_leaves_an_unchanged_application_to_petsc", LeftToPetsc},
                              {"tangled_layer_is_named_in_every_dimension", Layers},
                              {NULL, NULL}};
