/* Every registered type of PC, KSP, SNES and TS that runs on AIJ runs on a sumac matrix, and solves the same system.
 *
 * `-only <type>` runs one. */
#include "support.h"

#include <petscts.h>
#include <string.h>

#if PETSC_VERSION_LT(3, 25, 0)
#define SetDMInactive(ksp) KSPSetDMActive(ksp, PETSC_FALSE)
#else
#define SetDMInactive(ksp) KSPSetDMActive(ksp, KSP_DMACTIVE_ALL, PETSC_FALSE)
#endif

enum { MOST_SOLVES = 4 };

typedef struct {
  PetscReal residuals[MOST_SOLVES]; /* The true ones, or for TS the norm of the solution. */
  PetscInt iterations[MOST_SOLVES];
  int reasons[MOST_SOLVES];
} Outcome;

typedef PetscErrorCode SolveFn(MatType type, Outcome *outcome);

/* A type with more options. */
typedef struct {
  const char *type, *options;
} Case;

static PetscErrorCode CreateProblem(bool in_time, MatType type, DM *dm, Vec *u) {
  PetscBool has_levels;
  DM coarse;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsHasName(NULL, NULL, "-with_levels", &has_levels));
  PetscCall(CreateSpecies((Species){.degree = 2, .diffusivity = 0.1, .prescribed = true, .in_time = in_time}, &coarse));
  PetscCall(DMSetMatType(coarse, type));
  *dm = coarse;
  if (has_levels) {
    PetscCall(DMRefine(coarse, PETSC_COMM_WORLD, dm));
    PetscCall(DMSetCoarseDM(*dm, coarse));
    PetscCall(DMPlexSetRegularRefinement(*dm, PETSC_TRUE));
    PetscCall(SetVecType(*dm));
    /* An inherited callback has its context in the coarse DM, where DMCoarsen() frees it. */
    PetscCall(DMSNESSetFunctionLocal(*dm, DMPlexSNESComputeResidualFEM, NULL));
    PetscCall(DMSNESSetJacobianLocal(*dm, DMPlexSNESComputeJacobianFEM, NULL));
    PetscCall(DMDestroy(&coarse));
  }
  PetscCall(Interpolate(*dm, Wave, 0, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrix is refilled under a reused preconditioner, changed under it, and then refilled for a new one. */
static PetscErrorCode SolveLinear(MatType type, Outcome *outcome) {
  KSPConvergedReason reason;
  Vec u, b, x, r;
  Mat A, other;
  KSP ksp;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(false, type, &dm, &u));
  PetscCall(CreateMatrix(dm, type, NULL, &A));
  PetscCall(FillJacobian(dm, u, A));
  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &other));
  PetscCall(Interpolate(dm, Wave, 1, &b));
  PetscCall(MatCreateVecs(A, &x, &r));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetDM(ksp, dm));
  PetscCall(SetDMInactive(ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetTolerances(ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, 40));
  PetscCall(KSPSetFromOptions(ksp));
  for (int solve = 0; solve < MOST_SOLVES; solve++) {
    PetscCall(KSPSetReusePreconditioner(ksp, (PetscBool)(solve == 1 || solve == 2)));
    if (solve % 2) PetscCall(VecScale(u, 1.05));
    if (solve % 2) PetscCall(FillJacobian(dm, u, A));
    if (solve >= 2) PetscCall(MatAXPY(A, 0.1, other, SAME_NONZERO_PATTERN));
    PetscCall(KSPSolve(ksp, b, x));
    PetscCall(KSPGetConvergedReason(ksp, &reason));
    PetscCall(KSPGetIterationNumber(ksp, &outcome->iterations[solve]));
    PetscCall(MatResidual(A, b, x, r));
    PetscCall(VecNorm(r, NORM_2, &outcome->residuals[solve]));
    outcome->reasons[solve] = reason;
  }
  PetscCall(ExpectType(A, type));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&other));
  for (int i = 0; i < 4; i++) PetscCall(VecDestroy((Vec *[]){&u, &b, &x, &r}[i]));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolveNonlinear(MatType type, Outcome *outcome) {
  SNESConvergedReason reason;
  Vec u, F;
  SNES snes;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(false, type, &dm, &u));
  PetscCall(VecDuplicate(u, &F));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(SNESSetTolerances(snes, PETSC_DEFAULT, 1e-7, PETSC_DEFAULT, 6, PETSC_DEFAULT));
  PetscCall(SNESSetFromOptions(snes));
  PetscCall(SNESSolve(snes, NULL, u));
  PetscCall(SNESGetConvergedReason(snes, &reason));
  PetscCall(SNESGetIterationNumber(snes, outcome->iterations));
  PetscCall(SNESComputeFunction(snes, u, F));
  PetscCall(VecNorm(F, NORM_2, outcome->residuals));
  outcome->reasons[0] = reason;
  PetscCall(SNESDestroy(&snes));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&F));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Integrate(MatType type, Outcome *outcome) {
  TSConvergedReason reason;
  Vec u;
  DM dm;
  TS ts;

  PetscFunctionBeginUser;
  PetscCall(CreateProblem(true, type, &dm, &u));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, dm));
  PetscCall(TSSetTimeStep(ts, 0.01));
  PetscCall(TSSetMaxSteps(ts, 2));
  PetscCall(TSSetMaxTime(ts, 1));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_STEPOVER));
  PetscCall(TSSetErrorIfStepFails(ts, PETSC_FALSE));
  PetscCall(TSSetFromOptions(ts));
  PetscCall(TSSolve(ts, u));
  PetscCall(TSGetConvergedReason(ts, &reason));
  PetscCall(TSGetSNESIterations(ts, outcome->iterations));
  PetscCall(VecNorm(u, NORM_2, outcome->residuals));
  outcome->reasons[0] = reason;
  PetscCall(TSDestroy(&ts));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rounding may move the last iteration or an aggregate, and it decides where one that does not converge ends. */
static bool AreAlike(const Outcome *ours, const Outcome *petscs, int solve, double tolerance) {
  const double residual = petscs->residuals[solve], difference = fabs(ours->residuals[solve] - residual);

  if (!isfinite(residual)) return true;
  if (tolerance > 0) return ours->reasons[solve] == petscs->reasons[solve] && difference <= tolerance * residual;
  if (petscs->reasons[solve] <= 0) return ours->reasons[solve] <= 0 || ours->residuals[solve] < 1e-5;
  return ours->reasons[solve] > 0 && ours->iterations[solve] <= petscs->iterations[solve] * 9 / 8 + 2 &&
         ours->residuals[solve] <= fmax(10 * residual, 1e-6);
}

static PetscErrorCode Compare(SolveFn *solve, const char options[]) {
  Outcome outcomes[2] = {0};
  char vec_options[128] = "", vec_type[64] = VECSTANDARD;

  PetscFunctionBeginUser;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s\n", options));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", vec_type, sizeof vec_type, NULL));
  PetscCall(PetscSNPrintf(vec_options, sizeof vec_options, "-dm_vec_type %s", vec_type));
  for (int i = 0; i < 2; i++) {
    PetscCall(PushOptions(options));
    if (i == 1) PetscCall(PetscOptionsInsertString(NULL, vec_options));
    PetscCall(solve(i == 0 ? MATAIJ : MATSUMAC, &outcomes[i]));
    PetscCall(PopOptions());
  }
  for (int s = 0; s < (solve == SolveLinear ? MOST_SOLVES : 1); s++)
    PetscCheck(AreAlike(&outcomes[1], &outcomes[0], s, solve == Integrate ? 1e-7 : 0), PETSC_COMM_SELF, PETSC_ERR_PLIB,
               "solve %d has the reason %d after %d iterations, with %g, but on AIJ %d after %d, with %g", s,
               outcomes[1].reasons[s], (int)outcomes[1].iterations[s], outcomes[1].residuals[s], outcomes[0].reasons[s],
               (int)outcomes[0].iterations[s], outcomes[0].residuals[s]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsListed(const char list[], const char type[]) {
  char word[80];

  (void)snprintf(word, sizeof word, " %s ", type);
  return strstr(list, word);
}

/* These two mix standard vectors with the matrix's, which crashes on `aijkokkos` too. */
static const char fail_with_kokkos[] = " redistribute vinewtonrsls ";

/* The types that fail on AIJ too, for lack of callbacks, data or a grid. They stand between spaces: for any number of
 * ranks, for one, and for several. */
typedef struct {
  const char *always, *on_one_rank, *on_several;
} Exceptions;

/* Runs each type of the list with each of the `settings`, which end with NULL: in all of its cases, or else plainly. */
static PetscErrorCode Walk(PetscFunctionList list, const char option[], SolveFn *solve, const char *const settings[],
                           const Case cases[], Exceptions exceptions) {
  char only[64] = "", vec_type[64] = "", options[1024];
  const char **types;
  PetscMPIInt size;
  int count, num_run = 0;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-only", only, sizeof only, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", vec_type, sizeof vec_type, NULL));
  PetscCall(PetscFunctionListGet(list, &types, &count));
  for (int t = 0; t < count && types[t]; t++) {
    if ((*only ? strcmp(only, types[t]) != 0 : IsListed(exceptions.always, types[t])) ||
        IsListed(size == 1 ? exceptions.on_one_rank : exceptions.on_several, types[t]) ||
        (strstr(vec_type, "kokkos") && IsListed(fail_with_kokkos, types[t])))
      continue;
    for (const char *const *setting = settings; *setting; setting++) {
      const int before = num_run;

      for (const Case *c = cases; c == cases || c[-1].type; c++) {
        if (c->type ? strcmp(c->type, types[t]) != 0 : num_run > before) continue;
        PetscCall(PetscSNPrintf(options, sizeof options, "%s %s %s %s", *setting, option, types[t],
                                c->type ? c->options : ""));
        PetscCall(Compare(solve, options));
        num_run++;
      }
    }
  }
  PetscCall(PetscFree(types));
  Expect(num_run >= (*only ? 1 : 10));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SPLIT                                                                                                          \
  "-pc_fieldsplit_block_size 2 -pc_fieldsplit_0_fields 0 -pc_fieldsplit_1_fields 1 -pc_fieldsplit_dm_splits 0 "
#define SCHUR SPLIT "-pc_fieldsplit_type schur -fieldsplit_ksp_type preonly "

/* PETSc has no QR of its own, and no LU across ranks. */
#if defined(PETSC_HAVE_SUITESPARSE)
#define LACKS_QR ""
#else
#define LACKS_QR " qr "
#endif
#if defined(PETSC_HAVE_MUMPS) || defined(PETSC_HAVE_SUPERLU_DIST)
#define LACKS_LU ""
#else
#define LACKS_LU "deflation "
#endif

/* PETSc 3.22 cannot gather the coarsest level of `hmg` from several ranks. */
#if PETSC_VERSION_MINOR == 22
#define LACKS_HMG "hmg "
#else
#define LACKS_HMG ""
#endif

/* The explicit Schur complement is made AIJ, since `redundant` does not renew its copy of a dense matrix on a GPU. */
static PetscErrorCode Preconditioners(void) {
  const char *const settings[] = {"-ksp_type fgmres", "-ksp_type richardson", NULL};
  const Case cases[] = {
    {"bjacobi", ""},
    {"bjacobi", "-sub_ksp_type gmres -sub_ksp_rtol 1e-12"},
    {"bjacobi", "-pc_bjacobi_local_blocks 2"},
    {"bjacobi", "-sub_pc_type gamg"},
    {"composite", "-pc_composite_type multiplicative -pc_composite_pcs gamg,asm"},
    {"fieldsplit", SPLIT},
    {"fieldsplit", SCHUR "-pc_fieldsplit_schur_precondition selfp"},
    {"fieldsplit", SCHUR "-pc_fieldsplit_schur_precondition selfp -fieldsplit_pc_type gamg"},
/* PETSc 3.22 fails here on AIJ too. With Kokkos on a GPU, PETSc gives the dense matrix vectors of another type. */
#if PETSC_VERSION_MINOR != 22 && (!PetscDefined(HAVE_KOKKOS) || PetscDefined(HAVE_KOKKOS_WITHOUT_GPU))
    {"fieldsplit", SCHUR "-pc_fieldsplit_schur_precondition full -fieldsplit_pc_type redundant "
                         "-fieldsplit_1_explicit_operator_mat_type aij"},
#endif
    {"fieldsplit", SCHUR "-pc_fieldsplit_schur_precondition self -fieldsplit_1_pc_type lsc"},
    {"gamg", ""},
    {"gamg", "-mg_levels_pc_type bjacobi -mg_levels_ksp_type richardson"},
#if !PetscDefined(USE_DEBUG) /* There PETSc fails to create a second one. */
    {"gamg", "-pc_gamg_type classical"},
#endif
    {"jacobi", ""},
    {"jacobi", "-pc_jacobi_type rowmax"},
    {"mg", "-with_levels -pc_mg_levels 2 -pc_mg_galerkin"},
    {"mg", "-with_levels -pc_mg_levels 2 -pc_mg_galerkin -mg_levels_pc_type asm"},
    {"telescope", "-pc_telescope_ignore_dm -ksp_type fgmres"},
    {NULL, NULL}
  };
  /* tfs leaks at each set-up but its last, on AIJ too. So it has a run of its own, with no check for leaks. */
  const Exceptions exceptions = {" sumac bddc bjkokkos exotic galerkin lsc mpi nn pfmg shell smg syspfmg tfs ",
                                 LACKS_QR, " cholesky cp icc ilu lu qr " LACKS_LU LACKS_HMG};

  PetscFunctionBeginUser;
  PetscCall(PCInitializePackage());
  PetscCall(Walk(PCList, "-pc_type", SolveLinear, settings, cases, exceptions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode KrylovMethods(void) {
  const char *const settings[] = {"-pc_type bjacobi", NULL};
  const Case cases[] = {{"pipelcg", "-ksp_rtol 1e-4"},
                        {"qcg", "-pc_type jacobi -ksp_qcg_trustregionradius 1e3"},
                        {"tsirm", "-pc_type ksp -ksp_ksp_type gmres -ksp_ksp_max_it 30 -ksp_rtol 1e-4"},
                        {NULL, NULL}};
  PetscBool on_gpu;

  PetscFunctionBeginUser;
  /* fbcgsr and ibcgs keep the host's arrays of their vectors all through a solve. */
  PetscCall(PetscOptionsHasName(NULL, NULL, "-dm_vec_type", &on_gpu));
  const Exceptions exceptions = {" eksm fetidp ", on_gpu ? " fbcgsr ibcgs " : "", on_gpu ? " fbcgsr ibcgs " : ""};
  PetscCall(KSPInitializePackage());
  PetscCall(Walk(KSPList, "-ksp_type", SolveLinear, settings, cases, exceptions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NonlinearMethods(void) {
  const char *const settings[] = {
      "-ksp_rtol 1e-10", "-ksp_rtol 1e-10 -snes_lag_preconditioner 3 -ksp_type richardson -pc_type gamg", NULL};
  const Case cases[] = {{"newtonls", ""},
                        {"newtonls", "-snes_lag_jacobian 2"},
                        {"newtonls", "-snes_fd"},
                        {"newtonls", "-snes_fd_color"},
                        {"newtonls", "-snes_fd_color -mat_coloring_type greedy"},
                        {"newtonls", "-snes_mf_operator"},
                        {"newtonls", "-ksp_diagonal_scale -ksp_diagonal_scale_fix"},
                        {"composite", "-snes_composite_sneses newtonls,ngs"},
                        {"fas", "-with_levels -snes_fas_levels 2"},
                        {"qn", "-snes_qn_scale_type jacobian"},
                        {NULL, NULL}};
  const Exceptions exceptions = {" aspin nasm newtonal patch shell ", PETSC_VERSION_LT(3, 19, 0) ? " fas " : "", ""};

  PetscFunctionBeginUser;
  PetscCall(SNESInitializePackage());
  PetscCall(Walk(SNESList, "-snes_type", SolveNonlinear, settings, cases, exceptions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeSteppers(void) {
  const char *const settings[] = {"-ksp_rtol 1e-12 -snes_rtol 1e-10 -ts_adapt_type none",
                                  "-ksp_rtol 1e-12 -snes_rtol 1e-10 -ts_adapt_type none -snes_lag_preconditioner 3 "
                                  "-snes_lag_preconditioner_persists",
                                  NULL};
  const Case cases[] = {{NULL, NULL}};
  /* irk takes only one component, so tutorials.sh has it. */
  const Exceptions exceptions = {" alpha2 basicsymplectic discgrad euler irk mprk rk ssp ", "", ""};

  PetscFunctionBeginUser;
  PetscCall(TSInitializePackage());
  PetscCall(Walk(TSList, "-ts_type", Integrate, settings, cases, exceptions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test solver_type_tests[] = {{"every_pc_runs_as_on_aij", Preconditioners},
                                  {"every_ksp_runs_as_on_aij", KrylovMethods},
                                  {"every_snes_runs_as_on_aij", NonlinearMethods},
                                  {"every_ts_runs_as_on_aij", TimeSteppers},
                                  {NULL, NULL}};
