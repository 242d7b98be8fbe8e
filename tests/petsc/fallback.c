/* What needs entries gets them: from a matrix that has become aij, or from an assembled copy. */
#include "support.h"

#include <petscdmda.h>

static PetscErrorCode CreateTransport(Mat mats[2]) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, true, &dm));
  PetscCall(SetReferenceTransport(dm));
  PetscCall(AddTransport(dm, "a"));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &mats[0]));
  PetscCall(ComputeReference(dm, 0, NULL, &mats[1], NULL));
  PetscCall(MatSetOption(mats[1], MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectBecame(Mat mats[2]) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(MatAssemblyBegin(mats[i], MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(mats[i], MAT_FINAL_ASSEMBLY));
  }
  PetscCall(ExpectType(mats[0], MATAIJ));
  PetscCall(ExpectSameMatrices(mats[0], mats[1]));
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&mats[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only rank 0 sets values, some of them in other ranks' rows. */
static PetscErrorCode SetCorners(Mat A, InsertMode mode) {
  PetscMPIInt rank;
  PetscInt size;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(MatGetSize(A, &size, NULL));
  const PetscInt ends[] = {0, -1, size - 1};
  for (int round = 0; round < 2 && rank == 0; round++)
    PetscCall(MatSetValues(A, 3, ends, 3, ends, (PetscScalar[]){1, 2, 3, 4, 5, 6, 7, 8, 9 + round}, mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateBare(MatType type, Mat *A) {
  PetscFunctionBeginUser;
  PetscCall(MatCreate(PETSC_COMM_WORLD, A));
  PetscCall(MatSetSizes(*A, PETSC_DECIDE, PETSC_DECIDE, 11, 11));
  PetscCall(MatSetType(*A, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetValues(void) {
  const MatType types[] = {MATSUMAC, MATAIJ};
  Mat mats[2];
  DM grid;

  PetscFunctionBeginUser;
  for (InsertMode mode = INSERT_VALUES; mode <= ADD_VALUES; mode++) {
    PetscCall(CreateTransport(mats));
    for (int i = 0; i < 2; i++) PetscCall(MatShift(mats[i], 2));
    for (int i = 0; i < 2; i++) PetscCall(SetCorners(mats[i], mode));
    PetscCall(ExpectBecame(mats));
  }
  for (int preallocated = 0; preallocated < 2; preallocated++) {
    for (int i = 0; i < 2; i++) {
      PetscCall(CreateBare(types[i], &mats[i]));
      if (preallocated) PetscCall(MatSeqAIJSetPreallocation(mats[i], 2, NULL));
      PetscCall(preallocated ? MatMPIAIJSetPreallocation(mats[i], 2, NULL, 2, NULL) : MatSetUp(mats[i]));
      PetscCall(MatSetOption(mats[i], MAT_ROW_ORIENTED, PETSC_FALSE));
      PetscCall(SetCorners(mats[i], ADD_VALUES));
    }
    PetscCall(ExpectBecame(mats));
  }
  PetscCall(DMDACreate1d(PETSC_COMM_WORLD, DM_BOUNDARY_PERIODIC, 9, 1, 1, NULL, &grid));
  PetscCall(DMSetUp(grid));
  for (int i = 0; i < 2; i++) {
    PetscCall(DMSetMatType(grid, types[i]));
    PetscCall(DMCreateMatrix(grid, &mats[i]));
    PetscCall(SetCorners(mats[i], ADD_VALUES));
  }
  PetscCall(ExpectBecame(mats));
  PetscCall(DMDestroy(&grid));

  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
  PetscCall(CreateBare(MATSUMAC, &mats[0]));
  PetscCall(MatSetUp(mats[0]));
  PetscCall(SetCorners(mats[0], ADD_VALUES));
  ExpectError("entry by entry", MatAssemblyBegin(mats[0], MAT_FINAL_ASSEMBLY));
  PetscCall(MatDestroy(&mats[0]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OwnLocalJacobian(DM dm, Vec u, Mat A, Mat B, void *context) {
  PetscFunctionBeginUser;
  PetscCall(DMPlexSNESComputeJacobianFEM(dm, u, A, B, context));
  PetscCall(MatShift(B, 5));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OwnJacobian(SNES snes, Vec u, Mat A, Mat B, void *context) {
  PetscFunctionBeginUser;
  (void)snes, (void)u, (void)A, (void)context;
  PetscCall(SetCorners(B, INSERT_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OwnRoutines(void) {
  Mat mats[2];
  SNES snes;
  Vec u, F;
  DM dm;

  PetscFunctionBeginUser;
  for (int global = 0; global < 2; global++) {
    PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, true, &dm));
    PetscCall(SetReferenceTransport(dm));
    PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
    PetscCall(SNESSetDM(snes, dm));
    PetscCall(DMSNESSetFunctionLocal(dm, DMPlexSNESComputeResidualFEM, NULL));
    PetscCall(DMSNESSetJacobianLocal(dm, global ? DMPlexSNESComputeJacobianFEM : OwnLocalJacobian, NULL));
    if (global) PetscCall(DMSNESSetJacobian(dm, OwnJacobian, NULL));
    PetscCall(Interpolate(dm, Wave, 0, &u));
    PetscCall(VecDuplicate(u, &F));
    for (int i = 0; i < 2; i++) {
      PetscCall(CreateMatrix(dm, i == 0 ? MATSUMAC : MATAIJ, NULL, &mats[i]));
      PetscCall(MatSetOption(mats[i], MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
      PetscCall(SNESComputeFunction(snes, u, F));
      PetscCall(SNESComputeJacobian(snes, u, mats[i], mats[i]));
    }
    PetscCall(ExpectBecame(mats));
    PetscCall(VecDestroy(&u));
    PetscCall(VecDestroy(&F));
    PetscCall(SNESDestroy(&snes));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrices change between two applications, with no word to the preconditioners. */
static PetscErrorCode ComparePreconditioners(PCType type) {
  Vec x, y[2];
  Mat mats[2];
  PC pcs[2];

  PetscFunctionBeginUser;
  PetscCall(CreateTransport(mats));
  PetscCall(CreateRandom(mats[0], &x));
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDuplicate(x, &y[i]));
    PetscCall(PCCreate(PETSC_COMM_WORLD, &pcs[i]));
    PetscCall(PCSetOperators(pcs[i], mats[i], mats[i]));
    if (type) PetscCall(PCSetType(pcs[i], type));
    PetscCall(PCSetFromOptions(pcs[i]));
  }
  for (int round = 0; round < 2; round++) {
    for (int i = 0; i < 2; i++) {
      PetscCall(MatShift(mats[i], 30));
      PetscCall(PCApply(pcs[i], x, y[i]));
    }
    PetscCall(ExpectSameVectors(type ? type : "default preconditioner", y[0], y[1]));
  }
  PetscCall(ExpectType(mats[0], MATSUMAC));
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDestroy(&y[i]));
    PetscCall(PCDestroy(&pcs[i]));
    PetscCall(MatDestroy(&mats[i]));
  }
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preconditioners(void) {
  const PCType types[] = {NULL, PCBJACOBI, PCASM, PCSOR, PCPBJACOBI, PCREDUNDANT};
  Mat mats[2];
  PC pc;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++) PetscCall(ComparePreconditioners(types[i]));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
  PetscCall(CreateTransport(mats));
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetOperators(pc, mats[0], mats[0]));
  PetscCall(PCSetType(pc, PCGAMG));
  ExpectError("the preconditioner gamg needs entries", PCSetUp(pc));
  PetscCall(PCDestroy(&pc));
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&mats[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Conversion(void) {
  Mat mats[2], blocks[2], converted;
  PetscInt start, end;
  PetscReal norms[2];
  Vec scaling;
  IS every_other;

  PetscFunctionBeginUser;
  PetscCall(CreateTransport(mats));
  PetscCall(CreateRandom(mats[0], &scaling));
  PetscCall(MatGetOwnershipRange(mats[0], &start, &end));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, (end - start) / 2, start, 2, &every_other));
  for (int i = 0; i < 2; i++) {
    PetscCall(MatDiagonalScale(mats[i], scaling, NULL));
    PetscCall(MatShift(mats[i], 0.3));
    PetscCall(MatAXPY(mats[i], 0.5, mats[1], DIFFERENT_NONZERO_PATTERN));
    if (i == 0) PetscCall(MatAXPY(mats[0], -0.5, mats[1], DIFFERENT_NONZERO_PATTERN));
    PetscCall(MatScale(mats[i], i == 0 ? 1.5 : 1));
    PetscCall(MatNorm(mats[i], NORM_FROBENIUS, &norms[i]));
    PetscCall(MatCreateSubMatrix(mats[i], every_other, every_other, MAT_INITIAL_MATRIX, &blocks[i]));
  }
  PetscCall(ExpectSameNumbers("norm", norms[0], norms[1]));
  PetscCall(ExpectSameMatrices(blocks[0], blocks[1]));
  PetscCall(MatConvert(blocks[0], MATAIJ, MAT_INITIAL_MATRIX, &converted));
  PetscCall(MatDestroy(&blocks[0]));
  blocks[0] = converted;
  PetscCall(ExpectBecame(blocks));
  PetscCall(MatConvert(mats[0], MATAIJ, MAT_INPLACE_MATRIX, &mats[0]));
  PetscCall(ExpectBecame(mats));
  PetscCall(ISDestroy(&every_other));
  PetscCall(VecDestroy(&scaling));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PlaceOfEntries(void) {
  Mat mats[2], block;
  MatType block_type;
  VecType type;

  PetscFunctionBeginUser;
  for (int asked = 0; asked < 2; asked++) {
    PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_gpu_entries", asked ? "true" : "false"));
    PetscCall(CreateTransport(mats));
    PetscCall(MatGetVecType(mats[0], &type));
    const bool is_plain = !(asked && (strstr(type, "cuda") || strstr(type, "hip") || strstr(type, "kokkos")));
    PetscCall(MatGetDiagonalBlock(mats[0], &block));
    PetscCall(MatGetType(block, &block_type));
    Expect((strcmp(block_type, MATSEQAIJ) == 0) == is_plain);
    for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&mats[i]));
    PetscCall(ComparePreconditioners(PCBJACOBI));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The addends have two patterns, and with Kokkos vectors they have its type. */
static PetscErrorCode RowsOfSums(void) {
  Mat mats[2], addends[2];
  PetscReal norms[2];
  VecType type;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_gpu_entries", "true"));
  PetscCall(CreateTransport(mats));
  PetscCall(MatGetVecType(mats[0], &type));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatDuplicate(mats[1], MAT_COPY_VALUES, &addends[k]));
    PetscCall(MatSetOption(addends[k], MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
    PetscCall(k ? SetCorners(addends[k], ADD_VALUES) : MatScale(addends[k], 2));
    PetscCall(MatAssemblyBegin(addends[k], MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(addends[k], MAT_FINAL_ASSEMBLY));
  }
  PetscCall(MatScale(mats[1], 4));
  PetscCall(SetCorners(mats[1], ADD_VALUES));
  PetscCall(MatAssemblyBegin(mats[1], MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(mats[1], MAT_FINAL_ASSEMBLY));
  for (int k = 0; k < 2; k++) {
    if (strstr(type, "kokkos")) PetscCall(MatConvert(addends[k], MATAIJKOKKOS, MAT_INPLACE_MATRIX, &addends[k]));
    PetscCall(MatAXPY(mats[0], 1, addends[k], DIFFERENT_NONZERO_PATTERN));
    PetscCall(MatDestroy(&addends[k]));
  }
  for (int i = 0; i < 2; i++) PetscCall(MatSetOption(mats[i], MAT_KEEP_NONZERO_PATTERN, PETSC_FALSE));
  for (PetscInt row = 1; row < 3; row++) {
    for (int i = 0; i < 2; i++) PetscCall(MatZeroRows(mats[i], 1, &row, 7, NULL, NULL));
    for (int i = 0; i < 2; i++) PetscCall(MatNorm(mats[i], NORM_FROBENIUS, &norms[i]));
    PetscCall(ExpectSameNumbers("norm", norms[0], norms[1]));
    PetscCall(ExpectSameMatrices(mats[0], mats[1]));
  }
  PetscCall(ExpectType(mats[0], MATSUMAC));
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&mats[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Shifts and scalings may run on a GPU, while norms and stored values are the host's. */
static PetscErrorCode ChangeAfterFallback(void) {
  PetscReal norms[2];
  Mat mats[2];

  PetscFunctionBeginUser;
  for (int asked = 0; asked < 2; asked++) {
    PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_gpu_entries", asked ? "true" : "false"));
    PetscCall(CreateTransport(mats));
    for (int i = 0; i < 2; i++) {
      PetscCall(MatSetOption(mats[i], MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
      PetscCall(MatStoreValues(mats[i]));
      PetscCall(MatShift(mats[i], 5));
      PetscCall(MatNorm(mats[i], NORM_FROBENIUS, &norms[i]));
    }
    PetscCall(ExpectSameNumbers("norm", norms[0], norms[1]));
    for (int i = 0; i < 2; i++) {
      PetscCall(MatScale(mats[i], 2));
      PetscCall(MatStoreValues(mats[i]));
      PetscCall(MatScale(mats[i], 3));
      PetscCall(MatRetrieveValues(mats[i]));
    }
    PetscCall(ExpectBecame(mats));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each factor is applied both ways, before and after the matrix changes. */
static PetscErrorCode FactorsAfterFallback(void) {
  const PCType types[] = {PCCHOLESKY, PCICC, PCLU};
  Vec x, y[2];
  Mat mats[2];
  PC pcs[2];

  PetscFunctionBeginUser;
  for (size_t t = 0; t < PETSC_STATIC_ARRAY_LENGTH(types); t++) {
    PetscCall(CreateTransport(mats));
    PetscCall(CreateRandom(mats[0], &x));
    for (int i = 0; i < 2; i++) {
      PetscCall(MatSetOption(mats[i], MAT_NEW_NONZERO_LOCATIONS, PETSC_FALSE));
      PetscCall(MatStoreValues(mats[i]));
      PetscCall(VecDuplicate(x, &y[i]));
      PetscCall(PCCreate(PETSC_COMM_WORLD, &pcs[i]));
      PetscCall(PCSetOperators(pcs[i], mats[i], mats[i]));
      PetscCall(PCSetType(pcs[i], types[t]));
    }
    for (int round = 0; round < 4; round++) {
      for (int i = 0; i < 2; i++) {
        if (round % 2 == 0) PetscCall(MatShift(mats[i], 30));
        PetscCall((round % 2 ? PCApplyTranspose : PCApply)(pcs[i], x, y[i]));
      }
      PetscCall(ExpectSameVectors(types[t], y[0], y[1]));
    }
    for (int i = 0; i < 2; i++) PetscCall(PCDestroy(&pcs[i]));
    for (int i = 0; i < 3; i++) PetscCall(VecDestroy(i < 2 ? &y[i] : &x));
    PetscCall(ExpectBecame(mats));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test fallback_tests[] = {{"factors_follow_a_matrix_that_fell_back", FactorsAfterFallback},
                               {"change_after_a_fallback_is_kept", ChangeAfterFallback},
                               {"sums_with_new_patterns_drop_rows", RowsOfSums},
                               {"entries_are_on_the_host_unless_asked", PlaceOfEntries},
                               {"set_values_are_never_dropped", SetValues},
                               {"own_jacobian_routines_get_aij", OwnRoutines},
                               {"preconditioners_get_an_assembled_copy", Preconditioners},
                               {"conversion_carries_all_changes", Conversion},
                               {NULL, NULL}};
