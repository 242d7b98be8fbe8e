static const char help[] =
    "Times the solver of an application that is written for PetscDS, with Sumac, with AIJ and GAMG, and with\n"
    "libCEED's p-multigrid.\n"
    "The set-up is the first residual, Jacobian and preconditioner. A Newton step is a later one of each, and a "
    "solve.\n"
    "  solve -degree 2 -dofs 1.1e6 [-aij 0] [-libceed 0] [-dm_vec_type cuda]\n"
    "  solve -solid 0 -degree 7 -dofs 6e5 -kershaw 0.3\n\n";

#include "support/application.h"

#if defined(SUMAC_BENCH_HAS_LIBCEED)
#include "support/libceed.h"
#endif

typedef enum { SUMAC, AIJ, LIBCEED, NUM_CONTENDERS } Kind;

typedef struct {
  Application app;
  KSP ksp;
  Vec b, x;
  struct PeerMultigrid *peer; /* For libCEED, which computes no residual. */
  double set_up, solve, step;
} Solver;

static PetscErrorCode SetUp(Solver *s) {
  PetscFunctionBeginUser;
#if defined(SUMAC_BENCH_HAS_LIBCEED)
  if (s->peer) PetscCall(PeerMultigridFill(s->peer, s->app.u));
#endif
  if (!s->peer) PetscCall(ComputeResidual(&s->app));
  if (!s->peer) PetscCall(ComputeJacobian(&s->app));
  PetscCall(KSPSetUp(s->ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(void *context) {
  const Solver *s = context;

  return KSPSolve(s->ksp, s->b, s->x);
}

static PetscErrorCode TakeNewtonStep(void *context) {
  PetscFunctionBeginUser;
  PetscCall(SetUp(context));
  PetscCall(Solve(context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateKsp(const Setting *problem, Kind kind, Solver *s) {
  MatNullSpace modes = NULL;
  PC pc;

  PetscFunctionBeginUser;
  if (problem->is_solid && kind == AIJ) PetscCall(DMPlexCreateRigidBody(s->app.dm, 0, &modes));
  PetscCall(MatSetNearNullSpace(s->app.A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(MatCreateVecs(s->app.A, &s->x, &s->b));
  PetscCall(VecSet(s->b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &s->ksp));
  PetscCall(KSPSetOperators(s->ksp, s->app.A, s->app.A));
  PetscCall(KSPSetType(s->ksp, kind == SUMAC ? KSPSUMACCG : KSPCG));
  PetscCall(KSPSetTolerances(s->ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetErrorIfNotConverged(s->ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(s->ksp, &pc));
  PetscCall(PCSetType(pc, kind == SUMAC ? PCSUMAC : PCGAMG));
  PetscCall(PCGAMGSetReuseInterpolation(pc, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `device` is opened by the first call, which is for Sumac. */
static PetscErrorCode CreateSolverOf(const Setting *problem, Kind kind, SumacDevice *device, Solver *s) {
  char vectors[16] = "";

  PetscFunctionBeginUser;
  *s = (Solver){0};
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", vectors, sizeof vectors, NULL));
  MatType aij = strstr(vectors, "cuda") ? MATAIJCUSPARSE : strstr(vectors, "hip") ? MATAIJHIPSPARSE : MATAIJ;
  PetscCall(CreateApplication(problem, kind == AIJ ? aij : MATSUMAC, &s->app));
  PetscCall(CreateKsp(problem, kind, s));
  const double start = MPI_Wtime();
#if defined(SUMAC_BENCH_HAS_LIBCEED)
  const char *backend = strstr(vectors, "cuda")  ? "/gpu/cuda/gen"
                        : strstr(vectors, "hip") ? "/gpu/hip/gen"
                                                 : "/cpu/self";
  if (kind == LIBCEED) PetscCall(PeerMultigridCreate(problem, &s->app, backend, aij, s->ksp, &s->peer));
#endif
  PetscCall(KSPSetFromOptions(s->ksp));
  PetscCall(SetUp(s));
  if (!*device) PetscCall(OpenDeviceOf(s->app.A, device));
  CallCore(*device, SumacDeviceSynchronize(*device));
  s->set_up = MPI_Wtime() - start;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroySolver(Solver *s) {
  PetscFunctionBeginUser;
  PetscCall(KSPDestroy(&s->ksp));
#if defined(SUMAC_BENCH_HAS_LIBCEED)
  PetscCall(PeerMultigridDestroy(&s->peer));
#endif
  PetscCall(VecDestroy(&s->b));
  PetscCall(VecDestroy(&s->x));
  PetscCall(DestroyApplication(&s->app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `expected` is the norm of Sumac's solution. */
static PetscErrorCode Report(const char name[], SumacDevice device, PetscReal expected, Solver *s) {
  PetscInt size, iterations;
  PetscReal norm;
  double busy;

  PetscFunctionBeginUser;
  PetscCall(VecNorm(s->x, NORM_2, &norm));
  PetscCheck(fabs(norm - expected) <= 1e-5 * expected, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "the solution of %s differs",
             name);
  PetscCall(TimeActivity(device, TakeNewtonStep, s, &busy));
  PetscCall(KSPGetIterationNumber(s->ksp, &iterations));
  PetscCall(VecGetSize(s->x, &size));
  const double millions = 1e-6 * (double)size;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%" PetscInt_FMT ",%" PetscInt_FMT ",%.3g,%.3g,%.3g,%.3g,%.3g,%.3g,", name,
                        size, iterations, s->set_up, s->solve, s->step, millions / s->set_up, millions / s->solve,
                        millions / s->step));
  if (!isnan(busy)) PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%.2f", busy / s->step));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  static const char *const names[] = {"sumac", "aij", "libceed"};
  Setting problem = {.degree = 2, .dofs = 1e5};
  PetscBool is_solid = PETSC_TRUE, runs[] = {PETSC_TRUE, PETSC_TRUE, PETSC_FALSE};
  Solver solvers[NUM_CONTENDERS];
  SumacDevice device = NULL;
  PetscReal norm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-solid", &is_solid, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-aij", &runs[AIJ], NULL));
#if defined(SUMAC_BENCH_HAS_LIBCEED)
  runs[LIBCEED] = PETSC_TRUE;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-libceed", &runs[LIBCEED], NULL));
#endif
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &problem.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &problem.dofs, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-kershaw", &problem.kershaw, NULL));
  problem.is_solid = is_solid;
  PetscCall(CreateSolverOf(&problem, SUMAC, &device, solvers)); /* It fills the kernel cache. */
  PetscCall(DestroySolver(solvers));
  for (Kind kind = SUMAC; kind < NUM_CONTENDERS; kind++) {
    if (!runs[kind]) continue;
    PetscCall(CreateSolverOf(&problem, kind, &device, &solvers[kind]));
    PetscCall(Time(device, Solve, &solvers[kind], &solvers[kind].solve));
    PetscCall(Time(device, TakeNewtonStep, &solvers[kind], &solvers[kind].step));
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "contender,dofs,iterations,set_up_seconds,solve_seconds,newton_step_seconds,"
                                          "set_up_mdofs,solve_mdofs,newton_step_mdofs,gpu_busy_share\n"));
  PetscCall(VecNorm(solvers[SUMAC].x, NORM_2, &norm));
  for (Kind kind = SUMAC; kind < NUM_CONTENDERS; kind++) {
    if (runs[kind]) PetscCall(Report(names[kind], device, norm, &solvers[kind]));
    if (runs[kind]) PetscCall(DestroySolver(&solvers[kind]));
  }
  SumacDeviceDestroy(&device);
  PetscCall(PetscFinalize());
  return 0;
}
