/* What a sumac matrix does with its entries, beyond the random operations of twins.c. */
#include "twins.h"

#include <petsc/private/matimpl.h>
#include <string.h>

static PetscErrorCode CreateTwins(DM *dm, Vec *u, Twins *twins) {
  PetscFunctionBeginUser;
  *twins = (Twins){.size = 100};
  PetscCall(CreateSpecies((Species){.degree = 2, .diffusivity = 0.1, .drift = 0.2, .prescribed = true}, dm));
  PetscCall(Interpolate(*dm, Wave, 0, u));
  for (int i = 0; i < 2; i++) PetscCall(CreateMatrix(*dm, i == OURS ? MATSUMAC : MATAIJ, NULL, &twins->of[i]));
  OnTwins(twins, FillJacobian(*dm, *u, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyTwins(DM *dm, Vec *u, Twins *twins) {
  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&twins->of[i]));
  PetscCall(VecDestroy(u));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SLOT(name) offsetof(struct _MatOps, name)

/* A sumac matrix can do without these. PETSc has a general way, or calls them only on a factor, on the result of a
 * product, or on a matrix that has become AIJ. */
static bool IsNeedless(size_t slot) {
  // clang-format off
  static const size_t slots[] = {
    SLOT(setup), SLOT(assemblyend), SLOT(bindtocpu), SLOT(coloringpatch), SLOT(multdiagonalblock),
    SLOT(destroysubmatrices), SLOT(matsolve), SLOT(productsetfromoptions), SLOT(matmultnumeric), SLOT(matmatmultnumeric),
    SLOT(ptapnumeric), SLOT(rartnumeric), SLOT(mattransposemultnumeric), SLOT(transposematmultnumeric),
    SLOT(transcoloringapplysptoden), SLOT(transcoloringapplydentosp), SLOT(fdcoloringapply), SLOT(fdcoloringsetup),
#if PETSC_VERSION_GE(3, 23, 0)
    SLOT(copyhashtoxaij),
#endif
#if PETSC_VERSION_GE(3, 24, 0)
    SLOT(getcurrentmemtype),
#endif
#if PETSC_VERSION_GE(3, 26, 0)
    SLOT(getordering),
#endif
  };
  // clang-format on

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(slots); i++)
    if (slots[i] == slot) return true;
  return false;
}

static PetscErrorCode Operations(void) {
  int count = 0, missing = 0;
  Twins twins;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&dm, &u, &twins));
  for (size_t slot = 0; slot < sizeof(struct _MatOps); slot += sizeof(void (*)(void))) {
    void (*functions[2])(void);

    for (int i = 0; i < 2; i++) memcpy(&functions[i], (const char *)twins.of[i]->ops + slot, sizeof *functions);
    if (!functions[PETSCS] || IsNeedless(slot)) continue;
    count++;
    missing += !functions[OURS];
    if (!functions[OURS])
      PetscCall(
          PetscPrintf(PETSC_COMM_WORLD, "AIJ has operation %d of struct _MatOps.\n", (int)(slot / sizeof *functions)));
  }
  Expect(missing == 0 && count > 50);
  PetscCall(DestroyTwins(&dm, &u, &twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountLines(Mat A, PetscViewerFormat format, int *count) {
  char *text = NULL;
  size_t size;
  FILE *file = open_memstream(&text, &size);
  PetscViewer viewer;

  PetscFunctionBeginUser;
  PetscCall(PetscViewerASCIIOpenWithFILE(PETSC_COMM_WORLD, file, &viewer));
  PetscCall(PetscViewerPushFormat(viewer, format));
  PetscCall(MatView(A, viewer));
  PetscCall(PetscViewerPopFormat(viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  Expect(fclose(file) == 0);
  *count = 0;
  for (size_t i = 0; i < size; i++) *count += text[i] == '\n';
  free(text);
  PetscCallMPI(MPI_Bcast(count, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SaveAndLoad(Mat A, Mat *loaded) {
  char path[] = "/tmp/sumac-matrix-XXXXXX";
  PetscViewer viewer;
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  if (rank == 0) Expect(fclose(fdopen(mkstemp(path), "w")) == 0);
  PetscCallMPI(MPI_Bcast(path, sizeof path, MPI_CHAR, 0, PETSC_COMM_WORLD));
  PetscCall(PetscOptionsSetValue(NULL, "-viewer_binary_skip_info", NULL));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_WRITE, &viewer));
  PetscCall(MatView(A, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  PetscCall(PetscViewerBinaryOpen(PETSC_COMM_WORLD, path, FILE_MODE_READ, &viewer));
  PetscCall(MatDuplicate(A, MAT_DO_NOT_COPY_VALUES, loaded));
  PetscCall(MatLoad(*loaded, viewer));
  PetscCall(PetscViewerDestroy(&viewer));
  if (rank == 0) Expect(remove(path) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Viewers(void) {
  const PetscViewerFormat formats[] = {PETSC_VIEWER_DEFAULT, PETSC_VIEWER_ASCII_MATLAB, PETSC_VIEWER_ASCII_DENSE};
  char text[4096];
  int counts[2];
  Twins twins;
  Mat loaded;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&dm, &u, &twins));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
  PetscCall(ViewToString((PetscObject)twins.of[OURS], text, sizeof text));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_sumac_strict"));
  for (size_t f = 0; f < PETSC_STATIC_ARRAY_LENGTH(formats); f++) {
    OnTwins(&twins, CountLines(A, formats[f], &counts[i]));
    Expect(counts[OURS] == counts[PETSCS] && counts[OURS] > twins.of[OURS]->rmap->N);
  }
  PetscCall(SaveAndLoad(twins.of[OURS], &loaded));
  PetscCall(ExpectSameRows(&(Twins){{loaded, twins.of[PETSCS]}, twins.size, false}));
  PetscCall(ExpectType(twins.of[OURS], MATSUMAC));
  PetscCall(MatDestroy(&loaded));
  PetscCall(DestroyTwins(&dm, &u, &twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectSolution(Mat A, Vec b, Vec x) {
  PetscReal size, error;
  Vec r;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &r));
  PetscCall(MatResidual(A, b, x, r));
  PetscCall(VecNorm(r, NORM_2, &error));
  PetscCall(VecNorm(b, NORM_2, &size));
  Expect(error < 1e-11 * size);
  PetscCall(VecDestroy(&r));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The factor is asked for before the set-up, as by a program that sets MUMPS's options. Then it is made by hand. */
static PetscErrorCode Factors(void) {
  MatSolverType package = MATSOLVERPETSC;
  PetscBool has_mumps, same;
  IS rows = NULL, columns = NULL;
  MatFactorInfo info;
  Mat F, used;
  Twins twins;
  Vec u, x;
  KSP ksp;
  PC pc;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&dm, &u, &twins));
  Mat A = twins.of[OURS];
  PetscCall(MatGetFactorAvailable(twins.of[PETSCS], MATSOLVERMUMPS, MAT_FACTOR_LU, &has_mumps));
  PetscCall(MatGetFactorAvailable(A, MATSOLVERMUMPS, MAT_FACTOR_LU, &same));
  Expect(same == has_mumps);
  if (has_mumps) package = MATSOLVERMUMPS;
  PetscCall(VecDuplicate(u, &x));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPPREONLY));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCLU));
  PetscCall(PCFactorSetMatSolverType(pc, package));
  PetscCall(PCFactorSetUpMatSolverType(pc));
  PetscCall(PCFactorGetMatrix(pc, &F));
  for (int round = 0; round < 2; round++) {
    PetscCall(MatShift(A, 1));
    PetscCall(KSPSolve(ksp, u, x));
    PetscCall(ExpectSolution(A, u, x));
    PetscCall(PCFactorGetMatrix(pc, &used));
    Expect(used == F);
  }
  PetscCall(KSPDestroy(&ksp));

  PetscCall(MatFactorInfoInitialize(&info));
  info.fill = 5;
  PetscCall(MatGetFactor(A, package, MAT_FACTOR_LU, &F));
  PetscCall(MatGetOrdering(A, MATORDERINGRCM, &rows, &columns));
  PetscCall(MatLUFactorSymbolic(F, A, has_mumps ? NULL : rows, has_mumps ? NULL : columns, &info));
  PetscCall(FillJacobian(dm, u, A));
  PetscCall(MatLUFactorNumeric(F, A, &info));
  PetscCall(MatSolve(F, u, x));
  PetscCall(ExpectSolution(twins.of[PETSCS], u, x));
  PetscCall(ExpectType(A, MATSUMAC));
  PetscCall(ISDestroy(&rows));
  PetscCall(ISDestroy(&columns));
  PetscCall(MatDestroy(&F));
  PetscCall(VecDestroy(&x));
  PetscCall(DestroyTwins(&dm, &u, &twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Color(Mat A, MatColoringType type, ISColoring *colors) {
  MatColoring coloring;

  PetscFunctionBeginUser;
  PetscCall(MatColoringCreate(A, &coloring));
  PetscCall(MatColoringSetType(coloring, type));
  PetscCall(MatColoringSetWeightType(coloring, MAT_COLORING_WEIGHT_LEXICAL));
  PetscCall(MatColoringApply(coloring, colors));
  PetscCall(MatColoringDestroy(&coloring));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix that was never filled has the DM's pattern too. */
static PetscErrorCode Colorings(void) {
  const MatColoringType types[] = {MATCOLORINGSL, MATCOLORINGGREEDY, MATCOLORINGJP};
  const ISColoringValue *values[2];
  PetscInt length, counts[2];
  ISColoring colors[2];
  Twins twins;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&dm, &u, &twins));
  for (size_t t = 0; t < PETSC_STATIC_ARRAY_LENGTH(types); t++) {
    OnTwins(&twins, Color(A, types[t], &colors[i]));
    for (int i = 0; i < 2; i++) PetscCall(ISColoringGetColors(colors[i], &length, &counts[i], &values[i]));
    Expect(counts[OURS] >= 18 && counts[OURS] == counts[PETSCS]);
    Expect(memcmp(values[OURS], values[PETSCS], (size_t)length * sizeof **values) == 0);
    for (int i = 0; i < 2; i++) PetscCall(ISColoringDestroy(&colors[i]));
    PetscCall(MatDestroy(&twins.of[OURS]));
    PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &twins.of[OURS]));
  }
  PetscCall(DestroyTwins(&dm, &u, &twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The work of a product is its flops, and the memory is what PETSc has allocated. */
static PetscErrorCode MeasureProduct(Mat A, Vec x, PetscLogDouble *flops, PetscLogDouble *memory) {
  PetscLogDouble before;
  Vec y;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(x, &y));
  PetscCall(PetscGetFlops(&before));
  PetscCall(MatMult(A, x, y));
  PetscCall(PetscGetFlops(flops));
  *flops -= before;
  PetscCall(VecDestroy(&y));
  PetscCall(PetscMallocGetCurrentUsage(memory));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One sum takes the same matrix again and again, and the other each of its refills. */
static PetscErrorCode Sums(void) {
  enum { EARLY = 12, LATE = 60 };
  PetscLogDouble flops[2], memory[2];
  Twins twins, sums;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTwins(&dm, &u, &twins));
  for (int refills = 0; refills < 2; refills++) {
    sums = (Twins){.size = 1e4};
    OnTwins(&twins, MatDuplicate(A, MAT_COPY_VALUES, &sums.of[i]));
    for (int step = 0; step <= LATE; step++) {
      if (refills) PetscCall(VecScale(u, 0.99));
      if (refills) OnTwins(&twins, FillJacobian(dm, u, A));
      OnTwins(&sums, MatAXPY(A, 0.1, twins.of[i], SAME_NONZERO_PATTERN));
      OnTwins(&sums, MatShift(A, 0.1));
      if (step <= EARLY || step == LATE)
        PetscCall(MeasureProduct(sums.of[OURS], u, &flops[step == LATE], &memory[step == LATE]));
    }
    Expect(flops[0] > 0 && flops[1] == flops[0] && memory[1] <= memory[0] + 1000);
    PetscCall(ExpectType(sums.of[OURS], refills ? MATAIJ : MATSUMAC));
    PetscCall(ExpectSameRows(&sums));
    for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&sums.of[i]));
  }
  PetscCall(DestroyTwins(&dm, &u, &twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rank 0 asks alone and gives up. When all ask, they get the rows. */
static PetscErrorCode LoneRank(void) {
  PetscErrorCode code = PETSC_SUCCESS;
  PetscMPIInt rank;
  PetscInt count;
  Twins twins;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(CreateTwins(&dm, &u, &twins));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_patience", "0.1"));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  if (rank == 0) code = MatGetRow(twins.of[OURS], 0, &count, NULL, NULL);
  PetscCall(PetscPopErrorHandler());
  Expect(code == (rank == 0 ? PETSC_ERR_SUP : PETSC_SUCCESS));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_sumac_patience"));
  PetscCall(ExpectSameRows(&twins));
  PetscCall(DestroyTwins(&dm, &u, &twins));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test value_tests[] = {{"matrix_has_every_operation_of_aij", Operations},
                            {"matrix_is_viewed_as_aij", Viewers},
                            {"matrix_is_factored", Factors},
                            {"matrix_is_colored_as_aij", Colorings},
                            {"matrix_sums_do_not_grow", Sums},
                            {"matrix_refuses_entries_to_a_lone_rank", LoneRank},
                            {NULL, NULL}};
