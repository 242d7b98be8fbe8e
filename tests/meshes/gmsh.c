/* A file of Gmsh's own, with a clockwise surface beside a counterclockwise one and a node that is in no cell. */
#include "meshes.h"

/* PETSc leaves the loose node behind when it distributes a mesh. */
static PetscErrorCode CreateSpace(DM *dm) {
  char options[PETSC_MAX_PATH_LEN + 64];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(options, sizeof options, "-dm_plex_filename \"%s\"", REGIONS_MESH));
  PetscCall(CreateMeshFromOptions(options, dm));
  PetscCall(AddField(*dm, 1, 2, 0));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectEmptyRows(Mat A, PetscInt expected) {
  const PetscScalar *values;
  PetscInt length, count = 0;
  Vec diagonal;

  PetscFunctionBeginUser;
  PetscCall(CreateRandom(A, &diagonal));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(VecGetLocalSize(diagonal, &length));
  PetscCall(VecGetArrayRead(diagonal, &values));
  for (PetscInt i = 0; i < length; i++) count += !(values[i] > 0);
  PetscCall(VecRestoreArrayRead(diagonal, &values));
  PetscCall(VecDestroy(&diagonal));
  Expect(count == expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On PETSc's section and on Sumac's. */
static PetscErrorCode Attached(void) {
  DMSumacTerm term;
  Mat M[2], left;
  DM dm;

  PetscFunctionBeginUser;
  for (int is_sumacs = 0; is_sumacs < 2; is_sumacs++) {
    PetscCall(CreateSpace(&dm));
    if (is_sumacs) PetscCall(DMSumacSetUpSection(dm));
    PetscCall(AddGalleryTerm(dm, "all", "mass", 0, NULL));
    PetscCall(AddGalleryTerm(dm, "left", "mass", 0, &term));
    PetscCall(DMSumacTermSetCells(term, "Cell Sets", 1, (PetscInt[]){1}));
    PetscCall(CreateMatrix(dm, MATSUMAC, "left", &left));
    PetscCall(ExpectTotal(left, 0.7));
    for (int i = 0; i < 2; i++) {
      PetscCall(CreateMatrix(dm, i ? MATAIJ : MATSUMAC, "all", &M[i]));
      PetscCall(ExpectTotal(M[i], 1));
      PetscCall(ExpectEmptyRows(M[i], PetscGlobalSize == 1));
    }
    PetscCall(ExpectSameMatrices(M[0], M[1]));
    for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&M[i]));
    PetscCall(MatDestroy(&left));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unchanged(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(&dm));
  PetscCall(ExpectUnchanged(&dm, MATSUMAC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test gmsh_tests[] = {{"gmsh_file_takes_attached_terms", Attached},
                           {"gmsh_file_takes_an_unchanged_application", Unchanged},
                           {NULL, NULL}};
