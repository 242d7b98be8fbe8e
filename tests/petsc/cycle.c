/* Sumac's own cycle: its sparse levels, its smoothers and its upkeep. */
#include "solving.h"

static PetscErrorCode CreateOnBox(const char options[], PetscInt num_components, PetscInt degree, DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions(options, dm));
  PetscCall(AddField(*dm, num_components, degree, 0));
  PetscCall(DMCreateDS(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One level, whose inverse is exact only if every entry is assembled right. */
static PetscErrorCode Inverse(void) {
  Mat A, B;
  DM dm;

  PetscFunctionBeginUser;
  for (Cells cells = BOXES; cells <= SIMPLICES; cells++) {
    PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = cells}, &dm));
    PetscCall(AddField(dm, 2, 1, 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(Prescribe(dm, 0, cells == BOXES ? -1 : 0));
    PetscCall(AddGalleryTerm(dm, "a", "elasticity", 0, NULL));
    PetscCall(AddGalleryTerm(dm, "b", "mass", 0, NULL));
    PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
    PetscCall(CreateMatrix(dm, MATSUMAC, "b", &B));
    PetscCall(MatAXPY(A, 3, B, SUBSET_NONZERO_PATTERN));
    PetscCall(MatShift(A, 0.1));
    PetscCall(ExpectMethod(A, PMG, 1));
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&B));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectAdjoint(Mat A, int method, bool is_symmetric) {
  PetscScalar forms[3];
  Vec x, y, z;
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(CreateSolver(A, method, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(CreateRandom(A, &x));
  PetscCall(MatCreateVecs(A, &y, &z));
  PetscCall(VecPointwiseMult(y, x, x));
  for (int i = 0; i < 3; i++) {
    PetscCall((i == 1 ? PCApplyTranspose : PCApply)(pc, i == 0 ? x : y, z));
    PetscCall(VecDot(z, i == 0 ? y : x, &forms[i]));
  }
  Expect(fabs(forms[0] - forms[1]) < 1e-10 * fabs(forms[0]));
  Expect((fabs(forms[0] - forms[2]) < 1e-10 * fabs(forms[0])) == is_symmetric);
  PetscCall(ExpectInSolversView(ksp, "solved directly", true));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&z));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Transposes(void) {
  Vec u;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  for (int drifts = 0; drifts < 2; drifts++) {
    PetscCall(CreateSpecies(
        (Species){.degree = 2, .refinements = 2, .diffusivity = 1, .drift = 5 * drifts, .prescribed = true}, &dm));
    PetscCall(Interpolate(dm, Wave, 0, &u));
    PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
    PetscCall(FillJacobian(dm, u, A));
    PetscCall(ExpectAdjoint(A, PMG, !drifts));
    PetscCall(ExpectAdjoint(A, ASSEMBLED, !drifts));
    PetscCall(MatDestroy(&A));
    PetscCall(VecDestroy(&u));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountIterations(Mat A, PetscInt *count) {
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(CreateSolver(A, PMG, &ksp));
  PetscCall(ExpectSolved(ksp, 199));
  PetscCall(KSPGetIterationNumber(ksp, count));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Units(void) {
  const PetscReal factors[] = {1, 1e-40, -1e80};
  PetscInt counts[3];
  Mat A;

  PetscFunctionBeginUser;
  for (int k = 0; k < 4; k++) {
    PetscCall(PetscOptionsSetValue(NULL, "-pc_sumac_smoother", k % 2 ? "schwarz" : "jacobi"));
    PetscCall(PetscOptionsSetValue(NULL, "-pc_sumac_precision", k / 2 ? "single" : "double"));
    PetscCall(CreateLaplacian((MeshSpec){.dim = 2, .refinements = 2}, 4, true, &A));
    for (int i = 0; i < 3; i++) {
      PetscCall(MatScale(A, factors[i]));
      PetscCall(CountIterations(A, &counts[i]));
      Expect(PetscAbsInt(counts[i] - counts[0]) <= 1);
    }
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The mass term makes the matrix definite, or outweighs the rest. */
static PetscErrorCode Stretched(void) {
  const struct {
    const char *mesh;
    PetscInt components, degree;
    PetscReal mass;
    bool is_distorted;
  } cases[] = {
      {"-dm_plex_simplex 0 -dm_plex_box_faces 8,8", 1, 4, 1, false},
      {"-dm_plex_simplex 0 -dm_plex_box_faces 8,8 -dm_plex_box_upper 1,0.1", 1, 4, 10, true},
      {"-dm_plex_simplex 0 -dm_plex_box_faces 8,8 -dm_plex_box_upper 1,0.1", 1, 4, 1e9, true},
      {"-dm_plex_simplex 0 -dm_plex_dim 3 -dm_plex_box_faces 3,3,3 -dm_plex_box_upper 1,0.1,1", 3, 3, 10, true}};
  PetscInt chosen, with_jacobi;
  Mat A, M;
  KSP ksp;
  DM dm;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
    PetscCall(CreateOnBox(cases[i].mesh, cases[i].components, cases[i].degree, &dm));
    PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
    PetscCall(AddGalleryTerm(dm, "m", "mass", 0, NULL));
    PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
    PetscCall(CreateMatrix(dm, MATSUMAC, "m", &M));
    PetscCall(MatAXPY(A, cases[i].mass, M, SAME_NONZERO_PATTERN));
    PetscCall(PetscOptionsSetValue(NULL, "-pc_sumac_smoother", "jacobi"));
    PetscCall(CountIterations(A, &with_jacobi));
    PetscCall(PetscOptionsClearValue(NULL, "-pc_sumac_smoother"));
    PetscCall(CreateSolver(A, PMG, &ksp));
    PetscCall(ExpectSolved(ksp, 20));
    PetscCall(KSPGetIterationNumber(ksp, &chosen));
    PetscCall(ExpectInSolversView(ksp, "with Schwarz", cases[i].is_distorted));
    Expect(cases[i].is_distorted && cases[i].mass < 1e9 ? 2 * chosen <= with_jacobi : chosen <= with_jacobi);
    /* A shift is in no cell. */
    PetscCall(MatShift(A, 1e-3));
    PetscCall(ExpectSolved(ksp, 100));
    PetscCall(ExpectInSolversView(ksp, "with Schwarz", false));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&M));
    PetscCall(DMDestroy(&dm));
  }
  PetscCall(CreateLaplacian((MeshSpec){.dim = 2, .cells = SIMPLICES}, 2, true, &A));
  PetscCall(PetscOptionsSetValue(NULL, "-pc_sumac_smoother", "schwarz"));
  PetscCall(CreateSolver(A, PMG, &ksp));
  ExpectError("on quadrilaterals or hexahedra", KSPSetUp(ksp));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refill(DMSumacTerm term, DM dm, PetscReal along_y, KSP ksp, int aggregations,
                             PetscInt *iterations) {
  int count;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(DMSumacTermSetParameters(term, sizeof along_y, &along_y));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(ExpectSolved(ksp, 199));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(GetLogged("SumacAggregate", &count, NULL));
  Expect(count == aggregations);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Aggregates that were chosen for an isotropic medium do not suit an anisotropic one. */
static PetscErrorCode Upkeep(void) {
  PetscInt stale, renewed;
  DMSumacTerm term;
  KSP ksp;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CreateOnBox("-dm_plex_simplex 0 -dm_plex_box_faces 48,48", 1, 1, &dm));
  PetscCall(AddPhysics(dm, "a", "orthotropic", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  PetscCall(CreateSolver(A, PMG, &ksp));
  for (int i = 0; i < 3; i++) PetscCall(Refill(term, dm, 1 + 0.2 * i, ksp, 1, &stale));
  /* Below this, bilinear elements couple all neighbours strongly. */
  PetscCall(PetscOptionsSetValue(NULL, "-sumac_mg_coarse_pc_gamg_threshold", "0.4"));
  PetscCall(Refill(term, dm, 300, ksp, 1, &stale));
  for (int i = 0; i < 3; i++) PetscCall(Refill(term, dm, 300 + i, ksp, 2, &renewed));
  Expect(4 * renewed < 3 * stale);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Options(void) {
  const struct {
    const char *options, *view;
    bool is_sumacs;
  } cases[] = {{"-sumac_mg_levels_ksp_max_it 7", "7 steps", true},
               {"-sumac_mg_levels_ksp_chebyshev_eigenvalues 0.25,3.5", "from 0.25 to 3.5", true},
               {"-sumac_mg_coarse_mg_levels_ksp_chebyshev_kind fourth", "fourth kind", true},
               {"-sumac_pc_mg_cycle_type w", "cycles=w", false},
               {"-sumac_mg_coarse_pc_type redundant", "since the option -sumac_mg_coarse_pc_type is given", false},
               {"-sumac_mg_coarse_mg_levels_pc_type sor", "type: sor", false}};
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateLaplacian((MeshSpec){.dim = 2, .refinements = 2}, 2, true, &A));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) {
    PetscCall(PushOptions(cases[i].options));
    PetscCall(CreateSolver(A, PMG, &ksp));
    PetscCall(ExpectSolved(ksp, 20));
    PetscCall(ExpectInSolversView(ksp, cases[i].view, true));
    PetscCall(ExpectInSolversView(ksp, "Sumac's cycle", cases[i].is_sumacs));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(PopOptions());
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each run takes the first so many ranks for its world. */
static PetscErrorCode Ranks(void) {
  MPI_Comm world = PETSC_COMM_WORLD;
  PetscInt counts[2][4] = {{0}};
  PetscMPIInt rank;
  Mat A;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(world, &rank));
  for (int size = 1; size <= 4; size++) {
    PetscCallMPI(MPI_Comm_split(world, rank < size, rank, &PETSC_COMM_WORLD));
    for (int i = 0; i < 2 && rank < size; i++) {
      PetscCall(CreateLaplacian((MeshSpec){.dim = 2, .refinements = 3}, 1 + 3 * i, true, &A));
      PetscCall(CountIterations(A, &counts[i][size - 1]));
      PetscCall(MatDestroy(&A));
      Expect(rank > 0 || PetscAbsInt(counts[i][size - 1] - counts[i][0]) <= 2);
    }
    PetscCallMPI(MPI_Comm_free(&PETSC_COMM_WORLD));
    PETSC_COMM_WORLD = world;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With over two ranks, the order in which messages arrive could show. */
static PetscErrorCode Repeats(void) {
  enum { RUNS = 3 };
  Vec b, x[RUNS];
  PetscBool same;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  for (int c = 0; c < 4; c++) {
    for (int i = 0; i < RUNS; i++) {
      PetscCall(CreateLaplacian((MeshSpec){.dim = 2, .refinements = 3}, c < 3 ? 2 : 1, true, &A));
      if (i == 0) PetscCall(CreateRandom(A, &b));
      PetscCall(VecDuplicate(b, &x[i]));
      PetscCall(CreateSolver(A, c % 3, &ksp));
      PetscCall(KSPSolve(ksp, b, x[i]));
      PetscCall(KSPDestroy(&ksp));
      PetscCall(MatDestroy(&A));
      PetscCall(VecEqual(x[0], x[i], &same));
      Expect(same);
    }
    for (int i = 0; i < RUNS; i++) PetscCall(VecDestroy(&x[i]));
    PetscCall(VecDestroy(&b));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the cycle's result for a right side of that size, over that size. */
static PetscErrorCode RunCycle(KSP ksp, PetscReal size, Vec *x) {
  Vec b;
  Mat A;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatCreateVecs(A, x, &b));
  PetscCall(VecSet(b, size));
  PetscCall(PCApply(pc, b, *x));
  PetscCall(VecScale(*x, 1 / size));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Destroys the second. */
static PetscErrorCode ExpectDistance(Vec x, Vec *y, PetscReal least, PetscReal most) {
  PetscReal size, distance;

  PetscFunctionBeginUser;
  PetscCall(VecAXPY(*y, -1, x));
  PetscCall(VecNorm(*y, NORM_2, &distance));
  PetscCall(VecNorm(x, NORM_2, &size));
  Expect(distance >= least * size && distance <= most * size);
  PetscCall(VecDestroy(y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Single(void) {
  PetscInt counts[2];
  Vec exact, x;
  KSP ksp;
  Mat A;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_assembly", "none"));
  PetscCall(CreateLaplacian((MeshSpec){.dim = 2, .refinements = 3}, 4, true, &A));
  for (int method = PMG; method <= LOR; method++) {
    PetscCall(CreateSolver(A, method, &ksp));
    PetscCall(KSPGetPC(ksp, &pc));
    for (int is_single = 0; is_single < 2; is_single++) {
      PetscCall(PCSumacSetPrecision(pc, is_single ? PC_SUMAC_PRECISION_SINGLE : PC_SUMAC_PRECISION_DOUBLE));
      PetscCall(ExpectSolved(ksp, 40));
      PetscCall(KSPGetIterationNumber(ksp, &counts[is_single]));
      PetscCall(ExpectInSolversView(ksp, "matrix-free, smoothed in single", is_single && method == PMG));
      PetscCall(ExpectInSolversView(ksp, "a row, smoothed in single", is_single));
      if (!is_single) PetscCall(RunCycle(ksp, 1, &exact));
    }
    Expect(counts[1] <= counts[0] + 1);
    for (int exponent = -100; exponent <= 100; exponent += 100) {
      PetscCall(RunCycle(ksp, pow(10, exponent), &x));
      PetscCall(ExpectDistance(exact, &x, 1e-12, 1e-3));
    }
    PetscCall(VecDestroy(&exact));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Floats cannot hold the determinants of the first mesh. The second matrix is too small for them. */
static PetscErrorCode TooMuchForSingle(void) {
  const char *const meshes[] = {"-dm_plex_box_upper 1e-24,1e-24", "-dm_plex_box_upper 1,1"};
  char options[256];
  Mat A, mass;
  KSP ksp;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-mat_sumac_assembly none -pc_sumac_precision single"));
  for (int i = 0; i < 2; i++) {
    PetscCall(PetscSNPrintf(options, sizeof options, "-dm_plex_dim 2 -dm_plex_simplex 0 -dm_plex_box_faces 6,6 %s",
                            meshes[i]));
    PetscCall(CreateOnBox(options, 1, 4, &dm));
    PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
    PetscCall(AddGalleryTerm(dm, "b", "mass", 0, NULL));
    PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
    PetscCall(CreateMatrix(dm, MATSUMAC, "b", &mass));
    if (i == 1) PetscCall(MatScale(A, 1e-60));
    PetscCall(MatAXPY(A, i == 0 ? 1e48 : 1e-60, mass, SUBSET_NONZERO_PATTERN));
    PetscCall(CreateSolver(A, PMG, &ksp));
    PetscCall(ExpectSolved(ksp, 12));
    PetscCall(ExpectInSolversView(ksp, "matrix-free, smoothed in single", false));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(MatDestroy(&A));
    PetscCall(MatDestroy(&mass));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The third cycle after a set-up is the first that CUDA replays. A reused preconditioner sees a new matrix too. */
static PetscErrorCode Replays(void) {
  const char *backend;
  Vec first, x;
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateLaplacian((MeshSpec){.dim = 2, .refinements = 2}, 4, true, &A));
  PetscCall(MatSumacGetBackend(A, &backend));
  const bool replays = strncmp(backend, "cuda", 4) == 0;
  PetscCall(CreateSolver(A, PMG, &ksp));
  for (int round = 0; round < 2; round++) {
    PetscCall(RunCycle(ksp, 1, &first));
    for (int k = 1; k < 5; k++) {
      PetscCall(RunCycle(ksp, 1 << k, &x));
      PetscCall(ExpectDistance(first, &x, 0, 0));
    }
    PetscCall(ExpectInSolversView(ksp, "replayed as a graph", replays));
    PetscCall(VecDestroy(&first));
    PetscCall(KSPSetReusePreconditioner(ksp, PETSC_TRUE));
    PetscCall(MatScale(A, 1.5));
  }
  PetscCall(ExpectSolved(ksp, 30));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test cycle_tests[] = {{"cycle_inverts_a_small_matrix", Inverse},
                            {"cycle_has_a_transpose", Transposes},
                            {"cycle_ignores_units", Units},
                            {"cycle_in_single_precision_loses_only_digits", Single},
                            {"cycle_stays_double_where_floats_fail", TooMuchForSingle},
                            {"cycle_repeats_when_it_is_replayed", Replays},
                            {"cycle_takes_schwarz_on_distorted_cells", Stretched},
                            {"cycle_is_rebuilt_only_when_it_slows", Upkeep},
                            {"cycle_leaves_other_options_to_petsc", Options},
                            {"cycle_takes_as_many_iterations_on_any_ranks", Ranks},
                            {"pc_repeats_bit_for_bit", Repeats},
                            {NULL, NULL}};
