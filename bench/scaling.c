static const char help[] = "Times a fill, a product and p-multigrid on a mesh, and on one with ten times the DoFs.\n"
                           "  scaling -degree 4 -dofs 3e5 [-dm_vec_type cuda]\n\n";

#include "support/bench.h"

enum { DOFS, FILL, PRODUCT, PRECONDITIONER, SOLVE, ITERATIONS, NUM_FIGURES };

static PetscErrorCode TimeSolver(Mat A, Vec b, double figures[NUM_FIGURES]) {
  PetscInt iterations;
  KSP ksp;
  Vec x;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &x));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCSUMAC));
  const double start = MPI_Wtime();
  PetscCall(KSPSetUp(ksp));
  figures[PRECONDITIONER] = MPI_Wtime() - start;
  PetscCall(KSPSolve(ksp, b, x));
  figures[SOLVE] = MPI_Wtime() - start - figures[PRECONDITIONER];
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  figures[ITERATIONS] = (double)iterations;
  PetscCall(KSPDestroy(&ksp));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measure(const Case *c, double figures[NUM_FIGURES]) {
  SumacDevice device;
  double seconds;
  PetscInt size;
  Vec state, b;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(c, &dm, &seconds));
  PetscCall(AddForm(c, dm, &state));
  PetscCall(DMSetMatType(dm, MATSUMAC));
  PetscCall(DMCreateMatrix(dm, &A));
  figures[FILL] = -MPI_Wtime();
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  figures[FILL] += MPI_Wtime();
  PetscCall(MatCreateVecs(A, &b, NULL));
  PetscCall(VecSet(b, 1));
  PetscCall(VecGetSize(b, &size));
  figures[DOFS] = (double)size;
  PetscCall(OpenDeviceOf(A, &device));
  PetscCall(TimeProduct(device, A, b, &figures[PRODUCT]));
  PetscCall(TimeSolver(A, b, figures));
  SumacDeviceDestroy(&device);
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  static const char *const names[] = {"dofs",          "fill_seconds", "product_seconds", "pmg_setup_seconds",
                                      "solve_seconds", "iterations"};
  double small[NUM_FIGURES], large[NUM_FIGURES];
  Case c = {.degree = 4, .dofs = 3e5};

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &c.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &c.dofs, NULL));
  PetscCall(FindProblem("bp3", &c.problem));
  PetscCall(FindMeshKind("distorted", &c.mesh));
  for (int i = 0; i < 2; i++) PetscCall(Measure(&c, small)); /* The first compiles. */
  c.dofs = 10 * small[DOFS];
  PetscCall(Measure(&c, large));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "figure,small,large,ratio\n"));
  for (int i = 0; i < NUM_FIGURES; i++)
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%.3g,%.3g,%.1f\n", names[i], small[i], large[i], large[i] / small[i]));
  PetscCall(PetscFinalize());
  return 0;
}
