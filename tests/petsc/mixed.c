/* Meshes with several types of cell. PETSc cannot assemble on them, so these tests have closed forms. */
#include "support.h"

static PetscErrorCode Converges(void) {
  PetscReal errors[2];
  DM dm;

  PetscFunctionBeginUser;
  for (PetscInt degree = 1; degree <= 4; degree += 3) {
    for (int i = 0; i < 2; i++) {
      PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = MIXED, .refinements = 2 + i}, &dm));
      PetscCall(AddField(dm, 1, degree, degree + 2));
      PetscCall(SolveForBowl(&dm, false, &errors[i]));
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "errors of %.2e and %.2e\n", errors[0], errors[1]));
    Expect(log2(errors[0] / errors[1]) > degree + 0.85);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One term stores x + 2y, and another takes that as a density, on the cells of both types in a region. */
static PetscErrorCode RegionsAndStored(void) {
  const PetscInt region = 1;
  PetscReal expected = 0;
  DMSumacTerm terms[2];
  PetscInt num_cells;
  Vec stored, F;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .cells = MIXED}, 2, false, &dm));
  PetscCall(AddPhysics(dm, "store", "linear_load", SUMAC_NONLINEAR, &terms[0]));
  PetscCall(AddPhysics(dm, "a", "weighted_mass", SUMAC_SYMMETRIC, &terms[1]));
  for (int i = 0; i < 2; i++) PetscCall(DMSumacTermSetCells(terms[i], "region", 1, &region));
  PetscCall(DMSumacTermCreateStoredVector(terms[0], 1, &stored));
  PetscCall(DMSumacTermAddBuiltin(terms[0], SUMAC_POSITION));
  PetscCall(DMSumacTermAddStoredOutput(terms[0], stored));
  PetscCall(DMSumacTermAddStoredInput(terms[1], stored));
  PetscCall(DMSumacTermAddInput(terms[1], 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(terms[1], 0, SUMAC_VALUE));
  PetscCall(DMCreateGlobalVector(dm, &F));
  PetscCall(DMSumacComputeResidual(dm, "store", 0, NULL, F));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));

  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscScalar *x = NULL;
    PetscInt value, size;
    Vec coordinates;
    DM layout;

    PetscCall(DMGetLabelValue(dm, "region", cell, &value));
    PetscCall(DMGetCoordinateDM(dm, &layout));
    PetscCall(DMGetCoordinatesLocalNoncollective(dm, &coordinates));
    PetscCall(DMPlexVecGetClosure(layout, NULL, coordinates, cell, &size, &x));
    for (const PetscScalar *a = x + 2, *b = x + 4; value == region && b < x + size; a += 2, b += 2)
      expected += ((a[0] - x[0]) * (b[1] - x[1]) - (a[1] - x[1]) * (b[0] - x[0])) / 2 *
                  (x[0] + a[0] + b[0] + 2 * (x[1] + a[1] + b[1])) / 3;
    PetscCall(DMPlexVecRestoreClosure(layout, NULL, coordinates, cell, &size, &x));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &expected, 1, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(ExpectTotal(A, expected));
  PetscCall(VecDestroy(&stored));
  PetscCall(VecDestroy(&F));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssemblesAndRepeats(void) {
  Mat matrix_free, assembled;
  PetscBool same;
  Vec x, y[2];
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 3, .cells = MIXED}, 3, true, &dm));
  PetscCall(AddTransport(dm, "a"));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &matrix_free));
  PetscCall(CreateMatrix(dm, MATAIJ, "a", &assembled));
  PetscCall(ExpectSameMatrices(matrix_free, assembled));
  PetscCall(CreateRandom(matrix_free, &x));
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDuplicate(x, &y[i]));
    PetscCall(MatMult(matrix_free, x, y[i]));
  }
  PetscCall(VecEqual(y[0], y[1], &same));
  Expect(same);
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&y[i]));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&matrix_free));
  PetscCall(MatDestroy(&assembled));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test mixed_tests[] = {{"mixed_mesh_converges_at_order_p_plus_1", Converges},
                            {"mixed_mesh_has_regions_and_stored_values", RegionsAndStored},
                            {"mixed_mesh_assembles_and_repeats", AssemblesAndRepeats},
                            {NULL, NULL}};
