/* sumaccg against PETSc's cg. */
#include "support.h"

#include <string.h>

enum { MOST_ITERATIONS = 400 };

typedef struct {
  const char *options; /* Of both solvers. */
  const char *view;    /* What sumaccg must say of itself. */
  bool converges;
} Case;

typedef struct {
  KSPConvergedReason reason;
  PetscInt iterations, length;
  PetscReal history[MOST_ITERATIONS], watched;
  char view[8192];
  Vec x;
} Outcome;

static PetscErrorCode Watch(KSP ksp, PetscInt iteration, PetscReal norm, void *outcome) {
  Vec residual;

  PetscFunctionBeginUser;
  if (iteration != 3) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPBuildResidual(ksp, NULL, NULL, &residual));
  PetscCall(VecNorm(residual, NORM_2, &norm));
  PetscCall(VecDestroy(&residual));
  ((Outcome *)outcome)->watched = norm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Mat A, Vec b, KSPType type, const char options[], Outcome *outcome) {
  PetscOptions database;
  PetscBool watch;
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsCreate(&database));
  PetscCall(PetscOptionsInsertString(database, "-pc_type jacobi -ksp_rtol 1e-9 -ksp_max_it 399"));
  PetscCall(PetscOptionsInsertString(database, options));
  PetscCall(PetscOptionsHasName(database, NULL, "-watch", &watch));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(PetscObjectSetOptions((PetscObject)ksp, database));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, type));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(KSPSetResidualHistory(ksp, outcome->history, MOST_ITERATIONS, PETSC_TRUE));
  if (watch) PetscCall(KSPMonitorSet(ksp, Watch, outcome, NULL));
  PetscCall(VecDuplicate(b, &outcome->x));
  for (int round = 0; round < 2; round++) {
    PetscCall(VecSet(outcome->x, 0.5));
    PetscCall(KSPSolve(ksp, b, outcome->x));
  }
  PetscCall(KSPGetConvergedReason(ksp, &outcome->reason));
  PetscCall(KSPGetIterationNumber(ksp, &outcome->iterations));
  PetscCall(KSPGetResidualHistory(ksp, NULL, &outcome->length));
  PetscCall(ViewToString((PetscObject)ksp, outcome->view, sizeof outcome->view));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(PetscOptionsDestroy(&database));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* CG amplifies rounding as it goes, so only the first norms agree closely, and a long solve may end a step apart. */
static PetscErrorCode Compare(Mat A, Vec b, Case test) {
  static Outcome ours, theirs;
  PetscReal size, error;
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  ours = theirs = (Outcome){0};
  PetscCall(Solve(A, b, KSPSUMACCG, test.options, &ours));
  PetscCall(Solve(A, b, KSPCG, test.options, &theirs));
  PetscCheck(ours.reason == theirs.reason && PetscAbsInt(ours.iterations - theirs.iterations) <= theirs.iterations / 25,
             PETSC_COMM_SELF, PETSC_ERR_PLIB, "with '%s', %s after %d iterations, not %s after %d", test.options,
             KSPConvergedReasons[ours.reason], (int)ours.iterations, KSPConvergedReasons[theirs.reason],
             (int)theirs.iterations);
  Expect((ours.reason > 0) == test.converges && ours.length - ours.iterations == theirs.length - theirs.iterations);
  for (PetscInt i = 0; i < PetscMin(ours.length, 10); i++)
    Expect(fabs(ours.history[i] - theirs.history[i]) <= 1e-10 * theirs.history[i] + 1e-13 * theirs.history[0]);
  Expect(fabs(ours.watched - theirs.watched) <= 1e-10 * theirs.watched);
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  Expect(rank > 0 || strstr(ours.view, test.view));
  PetscCall(VecNorm(theirs.x, NORM_2, &size));
  PetscCall(VecAXPY(ours.x, -1, theirs.x));
  PetscCall(VecNorm(ours.x, NORM_2, &error));
  Expect(!isfinite(size) || error <= 1e-7 * size);
  PetscCall(VecDestroy(&ours.x));
  PetscCall(VecDestroy(&theirs.x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSystem(MeshSpec spec, MatType type, bool prescribed, Mat *A, Vec *b) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(spec, 3, prescribed, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(dm, type, "a", A));
  PetscCall(CreateRandom(*A, b));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char fused[] = " fused, on ";

static PetscErrorCode Options(void) {
  static const Case cases[] = {{"", fused, true},
                               {"-watch", fused, true},
                               {"-pc_type none -ksp_norm_type natural", fused, true},
                               {"-ksp_norm_type unpreconditioned -ksp_initial_guess_nonzero", fused, true},
                               {"-ksp_norm_type none -ksp_convergence_test skip -ksp_max_it 9", fused, true},
                               {"-ksp_rtol 0.3", fused, true},
                               {"-ksp_atol 1e3", fused, true},
                               {"-ksp_max_it 7", fused, false},
                               {"-ksp_divtol 0.5", fused, false},
                               {"-pc_type mat -ksp_max_it 5", "unfused, since the preconditioner", false}};
  Mat A;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(CreateSystem((MeshSpec){.dim = 2}, MATSUMAC, true, &A, &b));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) PetscCall(Compare(A, b, cases[i]));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscCall(CreateSystem((MeshSpec){.dim = 2}, MATAIJ, true, &A, &b));
  PetscCall(Compare(A, b, (Case){"", "unfused, since the matrix is no sumac", true}));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WithCycle(void) {
#define SUMAC "-pc_type sumac "
  static const Case cases[] = {{SUMAC, fused, true},
                               {SUMAC "-watch", fused, true},
                               {SUMAC "-ksp_norm_type natural -ksp_initial_guess_nonzero", fused, true},
                               {SUMAC "-ksp_norm_type unpreconditioned -ksp_rtol 1e-6", fused, true},
                               {SUMAC "-ksp_norm_type none -ksp_convergence_test skip -ksp_max_it 3", fused, true},
                               {SUMAC "-ksp_atol 1e9", fused, true},
                               {SUMAC "-ksp_max_it 2", fused, false}};
  Mat A;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(CreateSystem((MeshSpec){.dim = 2, .refinements = 2}, MATSUMAC, true, &A, &b));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(cases); i++) PetscCall(Compare(A, b, cases[i]));
  PetscCall(MatScale(A, -2));
  PetscCall(Compare(A, b, cases[0]));
  PetscCall(MatShift(A, -1e-3));
  PetscCall(Compare(A, b, cases[0]));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Breakdowns(void) {
  MatNullSpace constants;
  Vec b, signs;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateSystem((MeshSpec){.dim = 2}, MATSUMAC, false, &A, &b));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatNullSpaceRemove(constants, b));
  PetscCall(MatSetNullSpace(A, constants));
  PetscCall(MatNullSpaceDestroy(&constants));
  PetscCall(Compare(A, b, (Case){"", "unfused, since the matrix has a null space", true}));
  PetscCall(MatSetNullSpace(A, NULL));

  PetscCall(MatShift(A, -0.3));
  PetscCall(Compare(A, b, (Case){"", fused, false}));
  PetscCall(CreateRandom(A, &signs));
  PetscCall(MatDiagonalSet(A, signs, INSERT_VALUES));
  PetscCall(Compare(A, b, (Case){"", fused, false}));
  PetscCall(MatZeroEntries(A));
  PetscCall(Compare(A, b, (Case){"", fused, false}));
  PetscCall(VecSet(b, INFINITY));
  PetscCall(Compare(A, b, (Case){"", "not finite", false}));
  PetscCall(VecSet(b, 0));
  PetscCall(Compare(A, b, (Case){"", fused, true}));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&signs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A monitor makes the host wait for each iteration, which must change no bit. */
static PetscErrorCode Repeats(void) {
  static Outcome first, second;
  PetscBool same;
  Mat A;
  Vec b;

  PetscFunctionBeginUser;
  PetscCall(CreateSystem((MeshSpec){.dim = 3, .max_cells = 3}, MATSUMAC, false, &A, &b));
  PetscCall(MatShift(A, 1e-3));
  PetscCall(Solve(A, b, KSPSUMACCG, "", &first));
  PetscCall(Solve(A, b, KSPSUMACCG, "-watch", &second));
  Expect(first.reason > 0 && first.iterations > 20 && first.iterations == second.iterations);
  for (PetscInt i = 0; i < first.length; i++) Expect(first.history[i] == second.history[i]);
  PetscCall(VecEqual(first.x, second.x, &same));
  Expect(same);
  PetscCall(VecDestroy(&first.x));
  PetscCall(VecDestroy(&second.x));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test solver_tests[] = {{"sumaccg_follows_cg", Options},
                             {"sumaccg_follows_cg_with_the_cycle", WithCycle},
                             {"sumaccg_breaks_down_as_cg", Breakdowns},
                             {"sumaccg_repeats_bit_for_bit", Repeats},
                             {NULL, NULL}};
