/* Blocks, point blocks and assembled copies of a sumac matrix, against those of AIJ. */
#include "support.h"

static const MatType types[2] = {MATSUMAC, MATAIJ};

static PetscErrorCode Fill(DM dm, Mat mats[2]) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) PetscCall(DMSumacComputeMatrix(dm, "a", 0, mats[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyBoth(Mat mats[2]) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&mats[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Unsymmetric, with two coupled components, of which one is prescribed or none. */
static PetscErrorCode CreateTransport(PetscInt degree, bool prescribed, DM *dm, Mat mats[2]) {
  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, dm));
  PetscCall(AddField(*dm, 2, degree, 0));
  PetscCall(DMCreateDS(*dm));
  if (prescribed) PetscCall(Prescribe(*dm, 0, 1));
  PetscCall(SetReferenceTransport(*dm));
  PetscCall(AddTransport(*dm, "a"));
  PetscCall(CreateMatrix(*dm, MATSUMAC, "a", &mats[0]));
  PetscCall(ComputeReference(*dm, 0, NULL, &mats[1], NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes both matrices a scaled operator, plus an assembled matrix, plus a diagonal. */
static PetscErrorCode Change(Mat mats[2]) {
  Vec scalings[2];
  Mat addend;

  PetscFunctionBeginUser;
  PetscCall(MatDuplicate(mats[1], MAT_COPY_VALUES, &addend));
  for (int i = 0; i < 2; i++) PetscCall(CreateRandom(mats[0], &scalings[i]));
  for (int i = 0; i < 2; i++) {
    PetscCall(MatDiagonalScale(mats[i], scalings[0], scalings[1]));
    PetscCall(MatAXPY(mats[i], 0.5, addend, SUBSET_NONZERO_PATTERN));
    PetscCall(MatScale(mats[i], 1.5));
    PetscCall(MatShift(mats[i], 30));
  }
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&scalings[i]));
  PetscCall(MatDestroy(&addend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For matrices of any shape. The addend is never zero, though a block may be. */
static PetscErrorCode ExpectSameProducts(Mat actual, Mat expected) {
  Vec x, y, results[2][2];

  PetscFunctionBeginUser;
  PetscCall(CreateRandom(actual, &x));
  PetscCall(MatCreateVecs(actual, NULL, &y));
  PetscCall(VecSet(y, 0.25));
  for (int i = 0; i < 2; i++) {
    PetscCall(MatCreateVecs(actual, &results[i][0], &results[i][1]));
    PetscCall(VecCopy(x, results[i][0]));
    PetscCall(MatMultAdd(i ? expected : actual, x, y, results[i][1]));
    PetscCall(MatMultTransposeAdd(i ? expected : actual, results[i][1], results[i][0], results[i][0]));
  }
  PetscCall(ExpectSameVectors("product", results[0][1], results[1][1]));
  PetscCall(ExpectSameVectors("transpose", results[0][0], results[1][0]));
  for (int i = 0; i < 4; i++) PetscCall(VecDestroy(&results[i / 2][i % 2]));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeBlocks(Mat mats[2], IS rows, IS columns, MatReuse reuse, Mat blocks[2]) {
  Mat converted;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) PetscCall(MatCreateSubMatrix(mats[i], rows, columns, reuse, &blocks[i]));
  PetscCall(ExpectType(blocks[0], MATSUMAC));
  for (int i = 0; i < 2; i++) PetscCall(MatScale(blocks[i], -2));
  PetscCall(rows == columns ? ExpectSameMatrices(blocks[0], blocks[1]) : ExpectSameProducts(blocks[0], blocks[1]));
  PetscCall(MatConvert(blocks[0], MATAIJ, MAT_INITIAL_MATRIX, &converted));
  PetscCall(ExpectSameProducts(blocks[0], converted));
  PetscCall(MatDestroy(&converted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountFlops(Mat A, double *flops) {
  double before;
  Vec x, y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(GetLogged("SumacApply", NULL, &before));
  PetscCall(MatMult(A, x, y));
  PetscCall(GetLogged("SumacApply", NULL, flops));
  *flops -= before;
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FieldBlocks(void) {
  Mat mats[2], blocks[4][2];
  double whole, pressure;
  int built, rebuilt;
  DMSumacTerm term;
  IS *fields;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 2, 2, 3));
  PetscCall(AddField(dm, 1, 1, 3));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, 1));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 1, NULL));
  PetscCall(AddPhysics(dm, "a", "stokes", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof(double), &(double){1}));
  for (int f = 0; f < 2; f++) PetscCall(DMSumacTermAddInput(term, f, f ? SUMAC_VALUE : SUMAC_GRADIENT));
  for (int f = 0; f < 2; f++) PetscCall(DMSumacTermAddOutput(term, f, f ? SUMAC_VALUE : SUMAC_GRADIENT));
  for (int i = 0; i < 2; i++) PetscCall(CreateMatrix(dm, types[i], "a", &mats[i]));
  PetscCall(DMCreateFieldIS(dm, NULL, NULL, &fields));
  for (int b = 0; b < 4; b++) PetscCall(TakeBlocks(mats, fields[b / 2], fields[b % 2], MAT_INITIAL_MATRIX, blocks[b]));
  PetscCall(CountFlops(mats[0], &whole));
  PetscCall(CountFlops(blocks[3][0], &pressure));
  Expect(pressure > 0 && pressure < whole / 2);

  /* The first block keeps its value until it is taken again, which builds nothing. */
  PetscCall(GetLogged("SumacSetUp", &built, NULL));
  PetscCall(DMSumacTermSetParameters(term, sizeof(double), &(double){7}));
  PetscCall(Fill(dm, mats));
  for (int i = 0; i < 2; i++) PetscCall(MatShift(mats[i], 3));
  PetscCall(ExpectSameMatrices(blocks[0][0], blocks[0][1]));
  for (int b = 0; b < 4; b++) PetscCall(TakeBlocks(mats, fields[b / 2], fields[b % 2], MAT_REUSE_MATRIX, blocks[b]));
  PetscCall(GetLogged("SumacSetUp", &rebuilt, NULL));
  Expect(rebuilt == built);

  PetscCall(DestroyBoth(mats));
  for (int b = 0; b < 4; b++) PetscCall(ExpectSameProducts(blocks[b][0], blocks[b][1]));
  for (int b = 0; b < 4; b++) PetscCall(DestroyBoth(blocks[b]));
  for (int f = 0; f < 2; f++) PetscCall(ISDestroy(&fields[f]));
  PetscCall(PetscFree(fields));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateStride(Mat A, PetscInt offset, PetscInt step, IS *is) {
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(MatGetOwnershipRange(A, &start, &end));
  PetscCall(
      ISCreateStride(PETSC_COMM_WORLD, (end - start) / PetscAbs(step), step > 0 ? start + offset : end - 1, step, is));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnyBlock(void) {
  enum { EVEN, ODD, THIRD, FIRST_ROWS, INNER, COUNT };
  const int pairs[][2] = {{EVEN, ODD}, {THIRD, THIRD}, {EVEN, THIRD}, {FIRST_ROWS, FIRST_ROWS}, {EVEN, EVEN}};
  Mat mats[2], blocks[2] = {NULL, NULL}, nested[2];
  PetscMPIInt rank, size;
  IS sets[COUNT];
  DM dm;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(CreateTransport(2, true, &dm, mats));
  PetscCall(CreateStride(mats[0], 0, 2, &sets[EVEN]));
  PetscCall(CreateStride(mats[0], 1, 2, &sets[ODD]));
  /* In parallel, AIJ takes only rising columns. */
  PetscCall(CreateStride(mats[0], 0, size == 1 ? -3 : 3, &sets[THIRD]));
  PetscCall(ISCreateStride(PETSC_COMM_WORLD, 5, 5 * rank, 1, &sets[FIRST_ROWS]));
  PetscCall(Change(mats));
  for (size_t p = 0; p < PETSC_STATIC_ARRAY_LENGTH(pairs); p++) {
    PetscCall(DestroyBoth(blocks));
    PetscCall(TakeBlocks(mats, sets[pairs[p][0]], sets[pairs[p][1]], MAT_INITIAL_MATRIX, blocks));
  }
  PetscCall(CreateStride(blocks[0], 1, 2, &sets[INNER]));
  PetscCall(TakeBlocks(blocks, sets[INNER], sets[INNER], MAT_INITIAL_MATRIX, nested));
  PetscCall(MatScale(mats[0], 3));
  PetscCall(ExpectSameMatrices(nested[0], nested[1]));
  PetscCall(MatConvert(mats[0], MATAIJ, MAT_INPLACE_MATRIX, &mats[0]));
  PetscCall(MatScale(mats[0], 2));
  PetscCall(ExpectSameMatrices(nested[0], nested[1]));
  for (int i = 0; i < COUNT; i++) PetscCall(ISDestroy(&sets[i]));
  PetscCall(DestroyBoth(nested));
  PetscCall(DestroyBoth(blocks));
  PetscCall(DestroyBoth(mats));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Blocks of `size`, but for the last. */
static PetscErrorCode SetVariableBlocks(Mat A, PetscInt size) {
  PetscInt length, *sizes, count = 0;

  PetscFunctionBeginUser;
  PetscCall(MatGetLocalSize(A, &length, NULL));
  PetscCall(PetscMalloc1(length, &sizes));
  for (; length > 0; length -= size) sizes[count++] = PetscMin(size, length);
  PetscCall(MatSetVariableBlockSizes(A, count, sizes));
  PetscCall(PetscFree(sizes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PointBlocks(void) {
  /* The first two have one node in a block, and the last has parts of several. */
  const struct {
    PCType type;
    PetscInt size;
  } cases[] = {{PCPBJACOBI, 2}, {PCVPBJACOBI, 2}, {PCVPBJACOBI, 5}};
  PetscInt block_size;
  Vec x, y[2];
  Mat mats[2], fresh;
  PC pcs[2];
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
  for (size_t c = 0; c < PETSC_STATIC_ARRAY_LENGTH(cases); c++) {
    PetscCall(CreateTransport(2, cases[c].size > 2, &dm, mats));
    PetscCall(MatGetBlockSize(mats[0], &block_size));
    Expect(cases[c].size > 2 || block_size == 2);
    PetscCall(CreateRandom(mats[0], &x));
    for (int i = 0; i < 2; i++) {
      PetscCall(SetVariableBlocks(mats[i], cases[c].size));
      PetscCall(VecDuplicate(x, &y[i]));
      PetscCall(PCCreate(PETSC_COMM_WORLD, &pcs[i]));
      PetscCall(PCSetOperators(pcs[i], mats[i], mats[i]));
      PetscCall(PCSetType(pcs[i], cases[c].type));
    }
    for (int round = 0; round < 3; round++) {
      if (round == 1) PetscCall(Change(mats));
      for (int i = 0; i < 2 && round == 2; i++) PetscCall(MatShift(mats[i], 2));
      /* In PETSc 3.25, AIJ keeps the inverses of its first blocks. */
      PetscCall(MatDuplicate(mats[1], MAT_COPY_VALUES, &fresh));
      PetscCall(SetVariableBlocks(fresh, cases[c].size));
      PetscCall(PCSetOperators(pcs[1], fresh, fresh));
      PetscCall(MatDestroy(&fresh));
      for (int i = 0; i < 2; i++) PetscCall(PCApply(pcs[i], x, y[i]));
      PetscCall(ExpectSameVectors(cases[c].type, y[0], y[1]));
    }
    for (int i = 0; i < 2; i++) PetscCall(PCDestroy(&pcs[i]));
    for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&y[i]));
    PetscCall(VecDestroy(&x));
    PetscCall(DestroyBoth(mats));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Conversion(void) {
  MatNullSpace given, carried[2];
  Mat mats[2], converted;
  PetscInt block_size;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTransport(2, false, &dm, mats));
  PetscCall(Change(mats));
  for (int i = 0; i < 2; i++) PetscCall(MatZeroRowsColumns(mats[i], 2, (PetscInt[]){3, 40}, 7, NULL, NULL));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &given));
  PetscCall(MatSetNullSpace(mats[0], given));
  PetscCall(MatSetNearNullSpace(mats[0], given));
  PetscCall(MatConvert(mats[0], MATAIJ, MAT_INITIAL_MATRIX, &converted));
  PetscCall(ExpectSameProducts(mats[0], converted));
  PetscCall(ExpectSameMatrices(mats[0], mats[1]));
  PetscCall(MatGetBlockSize(converted, &block_size));
  PetscCall(MatGetNullSpace(converted, &carried[0]));
  PetscCall(MatGetNearNullSpace(converted, &carried[1]));
  Expect(block_size == 2 && carried[0] == given && carried[1] == given);
  PetscCall(MatNullSpaceDestroy(&given));
  PetscCall(MatDestroy(&converted));
  PetscCall(DestroyBoth(mats));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A block's terms reach all of its pattern, so its copy is filled through the COO interface. */
static PetscErrorCode Refill(void) {
  PetscReal norms[2];
  Mat mats[2], blocks[2];
  int before[2], patterns, fills;
  IS even;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CreateTransport(2, true, &dm, mats));
  PetscCall(CreateStride(mats[0], 0, 2, &even));
  PetscCall(Fill(dm, mats));
  /* PETSc's elements use that interface too. */
  PetscCall(GetLogged("MatSetPreallCOO", &before[0], NULL));
  PetscCall(GetLogged("MatSetValuesCOO", &before[1], NULL));
  for (int round = 0; round < 3; round++) {
    PetscCall(Fill(dm, mats));
    for (int i = 0; i < 2; i++) {
      PetscCall(MatShift(mats[i], round));
      PetscCall(MatCreateSubMatrix(mats[i], even, even, round ? MAT_REUSE_MATRIX : MAT_INITIAL_MATRIX, &blocks[i]));
      PetscCall(MatNorm(blocks[i], NORM_FROBENIUS, &norms[i]));
    }
    PetscCall(ExpectSameNumbers("norm", norms[0], norms[1]));
  }
  PetscCall(GetLogged("MatSetPreallCOO", &patterns, NULL));
  PetscCall(GetLogged("MatSetValuesCOO", &fills, NULL));
  Expect(patterns == before[0] + 1 && fills == before[1] + 3);
  PetscCall(ISDestroy(&even));
  PetscCall(DestroyBoth(blocks));
  PetscCall(DestroyBoth(mats));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TooManyEntries(void) {
  PetscInt num_cells;
  Mat A, converted;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .refinements = 4}, &dm));
  PetscCall(AddField(dm, 8, 4, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  for (int64_t entries = 0; entries <= INT32_MAX; entries += (int64_t)num_cells * 200 * 200)
    PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  ExpectError("64-bit indices", MatConvert(A, MATAIJ, MAT_INITIAL_MATRIX, &converted));
  PetscCall(ExpectType(A, MATSUMAC));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test block_tests[] = {{"field_blocks_match_aij_and_cost_less", FieldBlocks},
                            {"any_block_matches_aij", AnyBlock},
                            {"point_blocks_match_aij", PointBlocks},
                            {"conversion_carries_blocks_and_null_spaces", Conversion},
                            {"refill_keeps_the_coo_pattern", Refill},
                            {"too_many_entries_are_refused", TooManyEntries},
                            {NULL, NULL}};
