static const char help[] =
    "Times the solver of an application that is written for PetscDS, with Sumac and with AIJ and GAMG.\n"
    "The set-up is the first residual, Jacobian and preconditioner. A Newton step is a later one of each, and a "
    "solve.\n"
    "  solve -degree 2 -dofs 1.1e6 [-aij 0] [-dm_vec_type cuda]\n"
    "  solve -solid 0 -degree 7 -dofs 6e5 -kershaw 0.3\n\n";

#include "support/application.h"

typedef struct {
  Application app;
  KSP ksp;
  Vec b, x;
} Solver;

static PetscErrorCode SetUp(Solver *s) {
  PetscFunctionBeginUser;
  PetscCall(ComputeResidual(&s->app));
  PetscCall(ComputeJacobian(&s->app));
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

static PetscErrorCode CreateKsp(const Setting *problem, bool is_sumac, Solver *s) {
  MatNullSpace modes = NULL;
  PC pc;

  PetscFunctionBeginUser;
  if (problem->is_solid && !is_sumac) PetscCall(DMPlexCreateRigidBody(s->app.dm, 0, &modes));
  PetscCall(MatSetNearNullSpace(s->app.A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscCall(MatCreateVecs(s->app.A, &s->x, &s->b));
  PetscCall(VecSet(s->b, 1));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &s->ksp));
  PetscCall(KSPSetOperators(s->ksp, s->app.A, s->app.A));
  PetscCall(KSPSetType(s->ksp, is_sumac ? KSPSUMACCG : KSPCG));
  PetscCall(KSPSetTolerances(s->ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetErrorIfNotConverged(s->ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(s->ksp, &pc));
  PetscCall(PCSetType(pc, is_sumac ? PCSUMAC : PCGAMG));
  PetscCall(PCGAMGSetReuseInterpolation(pc, PETSC_TRUE));
  PetscCall(KSPSetFromOptions(s->ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Report(const char name[], SumacDevice device, double set_up, Solver *s) {
  PetscInt size, iterations;
  double solve, step;

  PetscFunctionBeginUser;
  PetscCall(Time(device, Solve, s, &solve));
  PetscCall(Time(device, TakeNewtonStep, s, &step));
  PetscCall(KSPGetIterationNumber(s->ksp, &iterations));
  PetscCall(VecGetSize(s->x, &size));
  const double millions = 1e-6 * (double)size;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%" PetscInt_FMT ",%" PetscInt_FMT ",%.3g,%.3g,%.3g,%.3g,%.3g,%.3g\n",
                        name, size, iterations, set_up, solve, step, millions / set_up, millions / solve,
                        millions / step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A run with no `name` only compiles, and opens the device. `norm` is that of the solution. */
static PetscErrorCode Run(const Setting *problem, MatType type, const char name[], SumacDevice *device,
                          PetscReal *norm) {
  Solver s;

  PetscFunctionBeginUser;
  PetscCall(CreateApplication(problem, type, &s.app));
  PetscCall(CreateKsp(problem, strcmp(type, MATSUMAC) == 0, &s));
  const double start = MPI_Wtime();
  PetscCall(SetUp(&s));
  if (!name) PetscCall(OpenDeviceOf(s.app.A, device));
  CallCore(*device, SumacDeviceSynchronize(*device));
  if (name) PetscCall(Report(name, *device, MPI_Wtime() - start, &s));
  if (name) PetscCall(VecNorm(s.x, NORM_2, norm));
  PetscCall(KSPDestroy(&s.ksp));
  PetscCall(VecDestroy(&s.b));
  PetscCall(VecDestroy(&s.x));
  PetscCall(DestroyApplication(&s.app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Setting problem = {.degree = 2, .dofs = 1e5};
  PetscBool is_solid = PETSC_TRUE, with_aij = PETSC_TRUE;
  char vectors[16] = "";
  SumacDevice device;
  PetscReal norms[2];

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-solid", &is_solid, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-aij", &with_aij, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &problem.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &problem.dofs, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-kershaw", &problem.kershaw, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", vectors, sizeof vectors, NULL));
  problem.is_solid = is_solid;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "contender,dofs,iterations,set_up_seconds,solve_seconds,newton_step_seconds,"
                                          "set_up_mdofs,solve_mdofs,newton_step_mdofs\n"));
  PetscCall(Run(&problem, MATSUMAC, NULL, &device, NULL));
  PetscCall(Run(&problem, MATSUMAC, "sumac", &device, &norms[0]));
  if (with_aij) {
    MatType type = strstr(vectors, "cuda") ? MATAIJCUSPARSE : strstr(vectors, "hip") ? MATAIJHIPSPARSE : MATAIJ;

    PetscCall(Run(&problem, type, "aij", &device, &norms[1]));
    PetscCheck(fabs(norms[1] - norms[0]) <= 1e-3 * norms[0], PETSC_COMM_WORLD, PETSC_ERR_PLIB, "the solutions differ");
  }
  SumacDeviceDestroy(&device);
  PetscCall(PetscFinalize());
  return 0;
}
