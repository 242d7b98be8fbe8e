/* The matrix type: its algebra against AIJ's, its solves, and that it repeats bit for bit. */
#include "support.h"

#include <petsc/private/petscimpl.h> /* PetscObjectStateGet() */
#include <string.h>

/* A sumac matrix, and PETSc's own assembly of the same. */
typedef struct {
  Mat mats[2];
} Pair;

static PetscErrorCode CreatePair(bool symmetric, Pair *pair) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 3, true, &dm));
  PetscCall(symmetric ? SetReferenceLaplacian(dm) : SetReferenceTransport(dm));
  PetscCall(symmetric ? AddGalleryTerm(dm, "a", "diffusion", 0, NULL) : AddTransport(dm, "a"));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &pair->mats[0]));
  PetscCall(ComputeReference(dm, 0, NULL, &pair->mats[1], NULL));
  PetscCall(MatSetOption(pair->mats[1], MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyPair(Pair *pair) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&pair->mats[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectAlike(const Pair *pair) {
  PetscFunctionBeginUser;
  PetscCall(ExpectSameMatrices(pair->mats[0], pair->mats[1]));
  PetscCall(MatAssemblyBegin(pair->mats[0], MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(pair->mats[0], MAT_FINAL_ASSEMBLY));
  PetscCall(ExpectSameMatrices(pair->mats[0], pair->mats[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes a call on A, number i of the pair, for both, and compares them. */
#define OnBoth(pair, ...)                                                                                              \
  do {                                                                                                                 \
    for (int i = 0; i < 2; i++) {                                                                                      \
      Mat A = (pair).mats[i];                                                                                          \
      PetscCall(__VA_ARGS__);                                                                                          \
    }                                                                                                                  \
    PetscCall(ExpectAlike(&(pair)));                                                                                   \
  } while (0)

static PetscErrorCode Scalings(void) {
  Vec left, right;
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(CreatePair(false, &pair));
  PetscCall(CreateRandom(pair.mats[0], &left));
  PetscCall(CreateRandom(pair.mats[0], &right));
  OnBoth(pair, MatScale(A, -1.5));
  OnBoth(pair, MatShift(A, 0.7));
  OnBoth(pair, MatDiagonalScale(A, NULL, right));
  OnBoth(pair, MatDiagonalSet(A, left, ADD_VALUES));
  OnBoth(pair, MatDiagonalScale(A, left, right));
  OnBoth(pair, MatScale(A, 3));
  OnBoth(pair, MatDiagonalSet(A, right, INSERT_VALUES));
  for (int i = 0; i < 2; i++) PetscCall(MatZeroEntries(pair.mats[i]));
  OnBoth(pair, MatShift(A, 2));
  PetscCall(VecDestroy(&left));
  PetscCall(VecDestroy(&right));
  PetscCall(DestroyPair(&pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sums(void) {
  PetscObjectState before, after;
  Pair pair, other, copy;
  Vec left;

  PetscFunctionBeginUser;
  PetscCall(CreatePair(true, &pair));
  PetscCall(CreatePair(false, &other));
  PetscCall(CreateRandom(pair.mats[0], &left));
  OnBoth(pair, MatAXPY(A, 0.5, other.mats[i], SAME_NONZERO_PATTERN));
  OnBoth(pair, MatAXPY(A, -2, other.mats[i], SAME_NONZERO_PATTERN));
  OnBoth(other, MatDiagonalScale(A, left, NULL));
  OnBoth(other, MatShift(A, 1));
  OnBoth(pair, MatAYPX(A, 3, other.mats[i], SAME_NONZERO_PATTERN));
  OnBoth(pair, MatAXPY(A, 2, other.mats[1], SAME_NONZERO_PATTERN));
  OnBoth(other, MatScale(A, 4));
  PetscCall(ExpectAlike(&pair));

  for (int i = 0; i < 2; i++) PetscCall(MatDuplicate(pair.mats[i], MAT_COPY_VALUES, &copy.mats[i]));
  OnBoth(pair, MatDiagonalScale(A, left, left));
  PetscCall(ExpectAlike(&copy));
  OnBoth(copy, MatCopy(other.mats[i], A, SAME_NONZERO_PATTERN));
  PetscCall(DestroyPair(&copy));
  for (int i = 0; i < 2; i++) PetscCall(MatDuplicate(pair.mats[i], MAT_DO_NOT_COPY_VALUES, &copy.mats[i]));
  OnBoth(copy, MatAXPY(A, 2, pair.mats[i], SAME_NONZERO_PATTERN));

  /* A preconditioner knows by the state that the matrix has changed. */
  PetscCall(PetscObjectStateGet((PetscObject)pair.mats[0], &before));
  PetscCall(MatAXPY(pair.mats[0], 1, other.mats[0], SAME_NONZERO_PATTERN));
  PetscCall(PetscObjectStateGet((PetscObject)pair.mats[0], &after));
  Expect(after > before);
  PetscCall(VecDestroy(&left));
  PetscCall(DestroyPair(&pair));
  PetscCall(DestroyPair(&other));
  PetscCall(DestroyPair(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectKnownSymmetric(Mat A, bool expected) {
  PetscBool known, symmetric;

  PetscFunctionBeginUser;
  PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
  Expect((known && symmetric) == expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroedRows(void) {
  PetscMPIInt rank;
  PetscInt size;
  Vec x, b[2];
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(CreatePair(false, &pair));
  PetscCall(ExpectKnownSymmetric(pair.mats[0], false));
  PetscCall(CreateRandom(pair.mats[0], &x));
  PetscCall(CreateRandom(pair.mats[0], &b[0]));
  PetscCall(VecDuplicate(b[0], &b[1]));
  PetscCall(VecCopy(b[0], b[1]));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(VecGetSize(x, &size));
  /* Rows of other ranks, some named twice, and a rank that names none. */
  const PetscInt count = rank == 1 ? 0 : 3, rows[] = {size - 1 - rank, 5, 17 + rank, size / 2, 5, 30 + rank};
  OnBoth(pair, MatShift(A, 1));
  OnBoth(pair, MatZeroRowsColumns(A, count, rows, 2.5, x, b[i]));
  PetscCall(ExpectSameVectors("right-hand side", b[0], b[1]));
  OnBoth(pair, MatZeroRows(A, count, rows + 3, -3, x, b[i]));
  PetscCall(ExpectSameVectors("right-hand side", b[0], b[1]));
  OnBoth(pair, MatScale(A, 2));
  OnBoth(pair, MatZeroRows(A, count, rows + 1, 0, NULL, NULL));
  PetscCall(DestroyPair(&pair));

  PetscCall(CreatePair(true, &pair));
  PetscCall(MatZeroRowsColumns(pair.mats[0], count, rows, 1, NULL, NULL));
  PetscCall(ExpectKnownSymmetric(pair.mats[0], true));
  PetscCall(MatZeroRows(pair.mats[0], count, rows + 3, 1, NULL, NULL));
  PetscCall(ExpectKnownSymmetric(pair.mats[0], false));
  PetscCall(DestroyPair(&pair));
  PetscCall(VecDestroy(&x));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&b[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { MAX_ITERATIONS = 500 };

typedef struct {
  PetscInt length;
  PetscReal norms[MAX_ITERATIONS + 1];
} History;

static PetscErrorCode Solve(Mat A, Vec b, Vec x, History *history) {
  KSPConvergedReason reason;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSetTolerances(ksp, 1e-11, PETSC_DEFAULT, PETSC_DEFAULT, MAX_ITERATIONS));
  PetscCall(KSPSetResidualHistory(ksp, history->norms, MAX_ITERATIONS + 1, PETSC_TRUE));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetResidualHistory(ksp, NULL, &history->length));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  Expect(reason > 0);
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NullSpace(void) {
  MatNullSpace constants;
  Vec expected, b, x;
  PetscReal error;
  History history;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 3, false, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(A, constants));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(CreateRandom(A, &expected));
  PetscCall(MatNullSpaceRemove(constants, expected));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(MatMult(A, expected, b));
  PetscCall(Solve(A, b, x, &history));
  PetscCall(VecAXPY(x, -1, expected));
  PetscCall(VecNorm(x, NORM_2, &error));
  Expect(error < 1e-7);
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(VecDestroy(&expected));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two matrices that share nothing but the DM, on enough cells for a GPU to run many blocks at once. */
static PetscErrorCode CreateTwins(Pair *twins) {
  DM dm, fine;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 3}, &dm));
  PetscCall(DMPlexSetRefinementUniform(dm, PETSC_TRUE));
  PetscCall(DMRefine(dm, PETSC_COMM_WORLD, &fine));
  PetscCall(DMDestroy(&dm));
  PetscCall(SetVecType(fine));
  PetscCall(AddField(fine, 1, 3, 0));
  PetscCall(DMCreateDS(fine));
  PetscCall(Prescribe(fine, 0, -1));
  PetscCall(AddGalleryTerm(fine, "a", "diffusion", 0, NULL));
  for (int i = 0; i < 2; i++) PetscCall(CreateMatrix(fine, MATSUMAC, "a", &twins->mats[i]));
  PetscCall(DMDestroy(&fine));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSameBits(Vec x, Vec y) {
  PetscBool same;

  PetscFunctionBeginUser;
  PetscCall(VecEqual(x, y, &same));
  Expect(same);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RepeatedProducts(void) {
  Vec x, first, again;
  PetscReal norm;
  Pair twins;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&twins));
  PetscCall(CreateRandom(twins.mats[0], &x));
  PetscCall(MatCreateVecs(twins.mats[0], &first, &again));
  PetscCall(MatMult(twins.mats[0], x, first));
  PetscCall(VecNorm(first, NORM_2, &norm));
  Expect(norm > 0);
  for (int i = 0; i < 100; i++) {
    PetscCall(VecSet(again, i));
    PetscCall(MatMult(twins.mats[i % 2], x, again));
    PetscCall(ExpectSameBits(first, again));
  }
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&first));
  PetscCall(VecDestroy(&again));
  PetscCall(DestroyPair(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RepeatedSolves(void) {
  History histories[2];
  Vec b, x[2];
  Pair twins;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&twins));
  PetscCall(CreateRandom(twins.mats[0], &b));
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDuplicate(b, &x[i]));
    PetscCall(Solve(twins.mats[i], b, x[i], &histories[i]));
  }
  Expect(histories[0].length > 20 && histories[0].length == histories[1].length);
  for (PetscInt i = 0; i < histories[0].length; i++) Expect(histories[0].norms[i] == histories[1].norms[i]);
  PetscCall(ExpectSameBits(x[0], x[1]));
  PetscCall(VecDestroy(&b));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&x[i]));
  PetscCall(DestroyPair(&twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnyOrder(void) {
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_deterministic", "false"));
  PetscCall(CreatePair(false, &pair));
  PetscCall(ExpectAlike(&pair));
  PetscCall(DestroyPair(&pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The run's options must have reached the matrix, or the tests of a GPU would pass on the CPU. */
static PetscErrorCode Backend(void) {
  char choice[16] = "", vec_type[16] = "";
  const char *backend;
  VecType type;
  Pair pair;
  Vec x;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_sumac_backend", choice, sizeof choice, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", vec_type, sizeof vec_type, NULL));
  const bool gpu_vectors = *vec_type && (PetscDefined(HAVE_CUDA) || PetscDefined(HAVE_HIP));
  const bool gpu = gpu_vectors || *choice;
  /* Where there is a device for HIP, CUDA's vectors are those of HIP on an NVIDIA GPU. */
  const char *wanted = *choice ? choice : SumacBackendCountDevices(SUMAC_BACKEND_HIP) > 0 ? "hip" : "cuda";
  PetscCall(CreatePair(true, &pair));
  PetscCall(ExpectAlike(&pair));
  PetscCall(MatSumacGetBackend(pair.mats[0], &backend));
  Expect(strstr(backend, gpu ? wanted : "cpu") == backend);
  Expect((strstr(backend, "copying") != NULL) == (gpu && !gpu_vectors));
  PetscCall(MatCreateVecs(pair.mats[0], &x, NULL));
  PetscCall(VecGetType(x, &type));
  Expect(*vec_type ? strstr(type, vec_type) != NULL : strcmp(type, VECSEQ) == 0 || strcmp(type, VECMPI) == 0);
  PetscCall(VecDestroy(&x));
  PetscCall(DestroyPair(&pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test matrix_tests[] = {{"shifts_and_scalings_act_as_on_aij", Scalings},
                             {"sums_and_copies_act_as_on_aij", Sums},
                             {"zeroed_rows_act_as_on_aij", ZeroedRows},
                             {"null_space_is_removed", NullSpace},
                             {"products_repeat_bit_for_bit", RepeatedProducts},
                             {"cg_histories_repeat_bit_for_bit", RepeatedSolves},
                             {"sums_in_any_order_match_petsc", AnyOrder},
                             {"backend_follows_the_options", Backend},
                             {NULL, NULL}};
