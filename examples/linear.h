/* What the linear examples share: the solve, and the report on it. */
#ifndef LINEAR_H
#define LINEAR_H

#include "driver.h"

#include <petscds.h>
#include <sys/resource.h>

static PetscErrorCode PrintRate(Mat A, Vec x, Vec y) {
  PetscInt size, num_products = 20;
  PetscReal norm;

  PetscFunctionBeginUser;
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "The report", NULL);
  PetscCall(
      PetscOptionsInt("-products", "How many products to time; 0 for none", NULL, num_products, &num_products, NULL));
  PetscOptionsEnd();
  if (num_products <= 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecGetSize(x, &size));
  /* A norm waits for the GPU, and for all ranks. */
  PetscCall(MatMult(A, x, y));
  PetscCall(VecNorm(y, NORM_2, &norm));
  const double start = MPI_Wtime();
  for (PetscInt i = 0; i < num_products; i++) PetscCall(MatMult(A, x, y));
  PetscCall(VecNorm(y, NORM_2, &norm));
  const double rate = 1e-9 * (double)size * (double)num_products / (MPI_Wtime() - start);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "MatMult rate: %.4g GDoF/s\n", rate));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintCosts(double matrix, double preconditioner, double solve) {
  struct rusage usage;

  PetscFunctionBeginUser;
  PetscCheck(getrusage(RUSAGE_SELF, &usage) == 0, PETSC_COMM_SELF, PETSC_ERR_SYS, "getrusage() failed");
  double megabytes = 1024e-6 * (double)usage.ru_maxrss;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &megabytes, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD,
                        "Seconds: %.3f for the matrix, %.3f for the preconditioner, %.3f for the solve\n", matrix,
                        preconditioner, solve));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Peak memory of the host: %.0f MB\n", megabytes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* GAMG needs them for elasticity. The preconditioner `sumac` finds its own. */
static PetscErrorCode AttachRigidBodyModes(DM dm, PC pc, Mat A) {
  MatNullSpace modes;
  PetscBool is_gamg;
  PetscInt size;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetTotalComponents(ds, &size));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCGAMG, &is_gamg));
  if (!is_gamg || size == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMPlexCreateRigidBody(dm, 0, &modes));
  PetscCall(MatSetNearNullSpace(A, modes));
  PetscCall(MatNullSpaceDestroy(&modes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Solves F(u) = 0 for a linear form, and gives u as a local vector with its essential values. */
static PetscErrorCode Solve(DM dm, const char form[], const Options *options, Vec *local) {
  KSPConvergedReason reason;
  PetscInt size, iterations;
  const char *backend;
  MatType type;
  Vec u, b;
  KSP ksp;
  Mat A;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(VecDuplicate(u, &b));
  PetscCall(DMSumacComputeResidual(dm, form, 0, NULL, b));
  PetscCall(VecScale(b, -1));
  const double start = MPI_Wtime();
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(DMSumacComputeMatrix(dm, form, 0, A));
  const double filled = MPI_Wtime();

  PetscCall(MatGetType(A, &type));
  PetscCall(MatSumacGetBackend(A, &backend));
  PetscCall(VecGetSize(u, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Back end: %s%s\n", backend ? "" : "assembled, ", backend ? backend : type));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "DoFs: %" PetscInt_FMT "\n", size));

  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(AttachRigidBodyModes(dm, pc, A));
  PetscCall(KSPSetUp(ksp));
  PetscCall(KSPSetUpOnBlocks(ksp));
  const double ready = MPI_Wtime();
  PetscCall(KSPSolve(ksp, b, u));
  const double solved = MPI_Wtime();
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCheck(reason > 0, PETSC_COMM_WORLD, PETSC_ERR_NOT_CONVERGED,
             "The solve has not converged after %" PetscInt_FMT " iterations: %s", iterations,
             KSPConvergedReasons[reason]);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Iterations: %" PetscInt_FMT "\n", iterations));
  PetscCall(PrintCosts(filled - start, ready - filled, solved - ready));
  PetscCall(PrintRate(A, u, b));
  PetscCall(Finish(dm, options, u, local));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tests the QFunction squared_error(u, x, square) of `file` against each cell's constant, and sums over the cells.
 * The rule has one point more than the solution's, at whose points the error is unusually small. */
static inline PetscErrorCode PrintError(DM dm, Vec local, const char file[]) {
  PetscInt dim, degree;
  PetscDualSpace space;
  PetscScalar square;
  DMSumacTerm term;
  PetscObject field;
  Vec squares;
  DMPolytopeType type;
  PetscFE fe;
  DM reference, cells;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetField(dm, 0, NULL, &field));
  PetscCall(PetscFEGetDualSpace((PetscFE)field, &space));
  PetscCall(PetscDualSpaceGetOrder(space, &degree));
  PetscCall(DMClone(dm, &cells));
  PetscCall(PetscDualSpaceGetDM(space, &reference));
  PetscCall(DMPlexGetCellType(reference, 0, &type));
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, dim, 1, type, 0, degree + 1, &fe));
  PetscCall(DMAddField(cells, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(cells));

  PetscCall(DMSumacAddTerm(cells, "error", file, "squared_error", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddPassiveInput(term, local, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(DMCreateGlobalVector(cells, &squares));
  PetscCall(DMSumacComputeResidual(cells, "error", 0, NULL, squares));
  PetscCall(VecSum(squares, &square));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "L2 error: %.4e\n", PetscSqrtReal(square)));
  PetscCall(VecDestroy(&squares));
  PetscCall(DMDestroy(&cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
