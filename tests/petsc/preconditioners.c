/* The preconditioner `sumac`. A level that is wrong in any way shows as more iterations. */
#include "solving.h"

static const PetscInt usual_iterations[NUM_METHODS] = {16, 50};

/* Destroys the matrix. */
static PetscErrorCode ExpectAllMethods(Mat *A, PetscInt slack) {
  PetscFunctionBeginUser;
  for (int m = 0; m < NUM_METHODS; m++) PetscCall(ExpectMethod(*A, m, usual_iterations[m] + slack));
  PetscCall(MatDestroy(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The meshes have cells in every orientation. */
static PetscErrorCode Degrees(void) {
  const int cases[][2] = {{1, 3}, {2, 1}, {2, 2}, {2, 5}, {2, 7}, {2, 8}, {3, 5}};
  Mat A;

  PetscFunctionBeginUser;
  for (size_t c = 0; c < PETSC_STATIC_ARRAY_LENGTH(cases); c++) {
    PetscCall(CreateLaplacian((MeshSpec){.dim = cases[c][0], .refinements = cases[c][0] < 3}, cases[c][1], true, &A));
    PetscCall(ExpectAllMethods(&A, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Partitions(void) {
  const MeshSpec specs[] = {{.dim = 2, .max_cells = 2}, {.dim = 2, .refinements = 1, .overlap = 1}};
  Mat A;

  PetscFunctionBeginUser;
  for (size_t r = 0; r < PETSC_STATIC_ARRAY_LENGTH(specs); r++) {
    PetscCall(CreateLaplacian(specs[r], 4, true, &A));
    PetscCall(ExpectAllMethods(&A, 0));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Zeroes the rows and columns where `wall`, the mass matrix of a part of the boundary, has entries. */
static PetscErrorCode ZeroWall(Mat wall, Mat A) {
  const PetscInt *rows;
  PetscInt count;
  IS is;

  PetscFunctionBeginUser;
  PetscCall(MatFindNonzeroRows(wall, &is));
  PetscCall(ISGetLocalSize(is, &count));
  PetscCall(ISGetIndices(is, &rows));
  PetscCall(MatZeroRowsColumns(A, count, rows, 1, NULL, NULL));
  PetscCall(ISRestoreIndices(is, &rows));
  PetscCall(ISDestroy(&is));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The Laplacian is singular, and each change makes it definite in another way. */
static PetscErrorCode Changes(void) {
  enum { SHIFTED, ZEROED, PLUS_FACES, PLUS_AIJ, SCALED, COUNT };
  const PetscInt one = 1;
  Mat A, walls[2];
  DMSumacTerm term;
  Vec scaling;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .refinements = 1}, 4, false, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(AddGalleryTerm(dm, "wall", "mass", 0, &term));
  PetscCall(DMSumacTermSetFaces(term, "wall", 1, &one));
  PetscCall(CreateMatrix(dm, MATSUMAC, "wall", &walls[0]));
  PetscCall(CreateMatrix(dm, MATAIJ, "wall", &walls[1]));
  PetscCall(CreateRandom(walls[0], &scaling));
  PetscCall(VecShift(scaling, 1.1));
  for (int change = 0; change < COUNT; change++) {
    PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
    if (change == SHIFTED) PetscCall(MatShift(A, 0.05));
    if (change == ZEROED) PetscCall(ZeroWall(walls[1], A));
    if (change >= PLUS_FACES) PetscCall(MatAXPY(A, 20, walls[change == PLUS_AIJ], DIFFERENT_NONZERO_PATTERN));
    if (change == SCALED) PetscCall(MatDiagonalScale(A, scaling, scaling));
    if (change == SCALED) PetscCall(MatScale(A, 1e3));
    PetscCall(ExpectAllMethods(&A, change == SCALED ? 10 : 0));
  }
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&walls[i]));
  PetscCall(VecDestroy(&scaling));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Slope(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                            void *context) {
  (void)dim, (void)time, (void)n, (void)context;
  u[0] = 6 * x[1];
  return PETSC_SUCCESS;
}

static PetscErrorCode AddLayers(DM dm, Vec passive, Vec *stored) {
  DMSumacTerm term;
  Vec F;

  PetscFunctionBeginUser;
  PetscCall(DMProjectFunctionLocal(dm, 0, (Function *[]){Slope}, NULL, INSERT_ALL_VALUES, passive));
  PetscCall(AddPhysics(dm, "store", "store_exponent", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermCreateStoredVector(term, 1, stored));
  PetscCall(DMSumacTermAddStoredOutput(term, *stored));
  PetscCall(DMCreateGlobalVector(dm, &F));
  PetscCall(DMSumacComputeResidual(dm, "store", 0, NULL, F));
  PetscCall(VecDestroy(&F));
  PetscCall(AddPhysics(dm, "a", "layered", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_TIME));
  PetscCall(DMSumacTermAddPassiveInput(term, passive, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddStoredInput(term, *stored));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refresh(void) {
  const char *const events[] = {"SumacSetUp", "SumacAggregate"};
  int before[2], after;
  KSP ksps[NUM_METHODS];
  Vec passive, stored;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .refinements = 1}, 4, true, &dm));
  PetscCall(DMCreateLocalVector(dm, &passive));
  PetscCall(AddLayers(dm, passive, &stored));
  PetscCall(VecScale(stored, -1));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  for (int m = 0; m < NUM_METHODS; m++) PetscCall(CreateSolver(A, m, &ksps[m]));
  for (int m = 0; m < NUM_METHODS; m++) PetscCall(ExpectSolved(ksps[m], usual_iterations[m]));
  for (int e = 0; e < 2; e++) PetscCall(GetLogged(events[e], &before[e], NULL));
  PetscCall(VecScale(passive, -1));
  PetscCall(VecScale(stored, 0.3));
  PetscCall(DMSumacComputeMatrix(dm, "a", 5, A));
  for (int m = 0; m < NUM_METHODS; m++) PetscCall(ExpectSolved(ksps[m], usual_iterations[m]));
  for (int e = 0; e < 2; e++) {
    PetscCall(GetLogged(events[e], &after, NULL));
    Expect(after == before[e] && after > 0);
  }

  PetscCall(KSPSetReusePreconditioner(ksps[PMG], PETSC_TRUE));
  PetscCall(DMSumacComputeMatrix(dm, "a", 6, A));
  PetscCall(ExpectSolved(ksps[PMG], 2 * usual_iterations[PMG]));
  PetscCall(KSPSetReusePreconditioner(ksps[PMG], PETSC_FALSE));

  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  for (int m = 0; m < NUM_METHODS; m++) PetscCall(ExpectSolved(ksps[m], usual_iterations[m]));
  for (int m = 0; m < NUM_METHODS; m++) PetscCall(KSPDestroy(&ksps[m]));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&passive));
  PetscCall(VecDestroy(&stored));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NullSpaces(void) {
  MatNullSpace null_space;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  for (int refinements = 0; refinements <= 2; refinements += 2) {
    PetscCall(CreateLaplacian((MeshSpec){.dim = 2, .refinements = refinements}, 4, false, &A));
    PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &null_space));
    PetscCall(MatSetNullSpace(A, null_space));
    PetscCall(MatNullSpaceDestroy(&null_space));
    PetscCall(ExpectAllMethods(&A, 0));
  }
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .refinements = 2}, &dm));
  PetscCall(AddField(dm, 2, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(AddGalleryTerm(dm, "a", "elasticity", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(DMPlexCreateRigidBody(dm, 0, &null_space));
  PetscCall(MatSetNullSpace(A, null_space));
  PetscCall(MatNullSpaceDestroy(&null_space));
  PetscCall(ExpectAllMethods(&A, 8));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Elasticity of degree 2 that slides along the wall, and diffusion of degree 4. */
static PetscErrorCode CreateTwoFields(DM *dm, Mat *A) {
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .refinements = 1}, dm));
  PetscCall(AddField(*dm, 2, 2, 5));
  PetscCall(AddField(*dm, 1, 4, 5));
  PetscCall(DMCreateDS(*dm));
  PetscCall(Prescribe(*dm, 0, 0));
  PetscCall(Prescribe(*dm, 1, -1));
  PetscCall(AddGalleryTerm(*dm, "a", "elasticity", 0, NULL));
  PetscCall(AddGalleryTerm(*dm, "a", "mass", 0, &term));
  PetscCall(DMSumacTermSetCells(term, "region", 1, (PetscInt[]){1}));
  PetscCall(AddGalleryTerm(*dm, "a", "diffusion", 1, NULL));
  PetscCall(CreateMatrix(*dm, MATSUMAC, "a", A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Fields(void) {
  IS *fields;
  Mat A, block;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTwoFields(&dm, &A));
  PetscCall(ExpectMethod(A, PMG, 20));
  PetscCall(DMCreateFieldIS(dm, NULL, NULL, &fields));
  for (int f = 0; f < 2; f++) {
    PetscCall(MatCreateSubMatrix(A, fields[f], fields[f], MAT_INITIAL_MATRIX, &block));
    PetscCall(ExpectAllMethods(&block, f == 0 ? 4 : 0));
    PetscCall(ISDestroy(&fields[f]));
  }
  PetscCall(PetscFree(fields));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The second matrix is the first, then its assembled twin, and then that of simpler terms. */
static PetscErrorCode Assembled(void) {
  const char *const forms[] = {NULL, "a", "simpler"};
  Mat A, B;
  KSP ksp;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
  PetscCall(PetscOptionsSetValue(NULL, "-sumac_pc_type", PCREDUNDANT));
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 4, true, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(AddGalleryTerm(dm, "simpler", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  for (int f = 0; f < 3; f++) {
    B = NULL;
    if (forms[f]) PetscCall(CreateMatrix(dm, MATAIJ, forms[f], &B));
    PetscCall(CreateSolver(A, ASSEMBLED, &ksp));
    PetscCall(KSPSetOperators(ksp, A, B ? B : A));
    PetscCall(ExpectSolved(ksp, f < 2 ? 1 : 6));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&B));
  }
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectRefused(Mat A, int method, const char advice[]) {
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(CreateSolver(A, method, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  ExpectError(advice, PCSetUp(pc));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refusals(void) {
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTwoFields(&dm, &A));
  PetscCall(ExpectRefused(A, LOR, "field 1 is not one. Use -pc_sumac_type pmg"));
  PetscCall(PetscOptionsSetValue(NULL, "-sumac_pc_type", PCJACOBI));
  PetscCall(ExpectRefused(A, PMG, "Use -pc_sumac_type assembled or lor"));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The solve fails under -mat_sumac_strict with these words, and otherwise goes on. NULL expects no fallback. */
static PetscErrorCode ExpectSolvedByGmres(Mat A, int method, PetscInt most, const char words[]) {
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
  if (words) PetscCall(ExpectRefused(A, method, words));
  if (words) PetscCall(PetscOptionsClearValue(NULL, "-mat_sumac_strict"));
  PetscCall(CreateSolver(A, method, &ksp));
  PetscCall(KSPSetType(ksp, KSPGMRES));
  PetscCall(KSPGMRESSetRestart(ksp, 200));
  PetscCall(ExpectSolved(ksp, most));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(PetscOptionsClearValue(NULL, "-mat_sumac_strict"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Nonsymmetric(void) {
  const PetscReal drifts[] = {30, 330};
  Vec u;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  for (int strong = 0; strong < 2; strong++) {
    PetscCall(CreateSpecies(
        (Species){.degree = 4, .refinements = 1, .diffusivity = 1, .drift = drifts[strong], .prescribed = true}, &dm));
    PetscCall(Interpolate(dm, Wave, 0, &u));
    PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
    PetscCall(FillJacobian(dm, u, A));
    PetscCall(ExpectSolvedByGmres(A, PMG, strong ? 200 : 20, strong ? "too far from symmetric" : NULL));
    if (!strong) PetscCall(ExpectSolvedByGmres(A, ASSEMBLED, 50, NULL));
    PetscCall(MatDestroy(&A));
    PetscCall(VecDestroy(&u));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A node in no cell has an empty row and column. */
static PetscErrorCode Signs(void) {
  Mat A;

  PetscFunctionBeginUser;
  for (int c = 0; c < 4; c++) {
    const PetscInt row = 7;
    MatNullSpace null_space;
    Vec loose;

    PetscCall(CreateLaplacian((MeshSpec){.dim = 2, .refinements = 1}, c < 2 ? 1 : 4, true, &A));
    PetscCall(MatZeroRowsColumns(A, 1, &row, 0, NULL, NULL));
    PetscCall(MatScale(A, c % 2 ? -1 : 1));
    PetscCall(MatCreateVecs(A, &loose, NULL));
    PetscCall(VecZeroEntries(loose));
    PetscCall(VecSetValue(loose, row, 1, INSERT_VALUES));
    PetscCall(VecAssemblyBegin(loose));
    PetscCall(VecAssemblyEnd(loose));
    PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_FALSE, 1, &loose, &null_space));
    PetscCall(PetscObjectCompose((PetscObject)A, undetermined_key, (PetscObject)null_space));
    PetscCall(MatNullSpaceDestroy(&null_space));
    PetscCall(VecDestroy(&loose));
    PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_strict", NULL));
    PetscCall(ExpectMethod(A, PMG, 20));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GoesOn(void) {
  Vec signs;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateLaplacian((MeshSpec){.dim = 2}, 4, true, &A));
  PetscCall(CreateSolver(A, PMG, &ksp));
  PetscCall(ExpectSolved(ksp, usual_iterations[PMG]));
  PetscCall(MatSetValue(A, 0, 0, 1, ADD_VALUES));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(ExpectSolved(ksp, 60));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(ExpectSolvedByGmres(A, LOR, 60, "goes on as assembled, since its matrix is not of the type sumac"));
  PetscCall(MatDestroy(&A));

  PetscCall(CreateLaplacian((MeshSpec){.dim = 2}, 4, true, &A));
  PetscCall(CreateRandom(A, &signs));
  PetscCall(MatDiagonalScale(A, signs, NULL));
  PetscCall(ExpectSolvedByGmres(A, PMG, 100, "has both signs"));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&signs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EveryCell(void) {
  const struct {
    MeshSpec spec;
    PetscInt degree;
  } cases[] = {{{.dim = 2, .cells = SIMPLICES, .refinements = 1}, 6},
               {{.dim = 3, .cells = SIMPLICES}, 3},
               {{.dim = 2, .cells = MIXED, .refinements = 1}, 4},
               {{.dim = 3, .cells = MIXED}, 2}};
  Mat A;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
    PetscCall(CreateLaplacian(cases[i].spec, cases[i].degree, true, &A));
    PetscCall(ExpectMethod(A, PMG, 30));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test preconditioner_tests[] = {{"pc_converges_on_every_cell", EveryCell},
                                     {"pc_converges_on_nonsymmetric_matrices", Nonsymmetric},
                                     {"pc_takes_empty_rows_and_either_sign", Signs},
                                     {"pc_goes_on_as_assembled", GoesOn},
                                     {"pc_converges_at_every_degree", Degrees},
                                     {"pc_converges_on_any_partition", Partitions},
                                     {"pc_follows_changes_of_the_matrix", Changes},
                                     {"pc_refreshes_only_values", Refresh},
                                     {"pc_takes_null_spaces", NullSpaces},
                                     {"pc_takes_fields_and_their_blocks", Fields},
                                     {"pc_takes_an_assembled_matrix", Assembled},
                                     {"pc_says_what_to_use_instead", Refusals},
                                     {NULL, NULL}};
