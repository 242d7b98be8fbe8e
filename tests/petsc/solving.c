#include "solving.h"

static const char *const methods[] = {"pmg", "lor", "assembled"};

PetscErrorCode CreateSolver(Mat A, int method, KSP *ksp) {
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-pc_sumac_type", methods[method]));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetType(*ksp, KSPCG));
  PetscCall(KSPSetTolerances(*ksp, 1e-8, PETSC_DEFAULT, PETSC_DEFAULT, 200));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, PCSUMAC));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char undetermined_key[] = "Undetermined";

PetscErrorCode ExpectSolved(KSP ksp, PetscInt most) {
  MatNullSpace null_space;
  PetscReal size, error;
  PetscInt iterations;
  Vec known, b, x;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(KSPGetOperators(ksp, &A, NULL));
  PetscCall(CreateRandom(A, &known));
  PetscCall(MatGetNullSpace(A, &null_space));
  if (!null_space) PetscCall(PetscObjectQuery((PetscObject)A, undetermined_key, (PetscObject *)&null_space));
  if (null_space) PetscCall(MatNullSpaceRemove(null_space, known));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(MatMult(A, known, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  PetscCall(VecAXPY(x, -1, known));
  PetscCall(VecNorm(x, NORM_2, &error));
  PetscCall(VecNorm(known, NORM_2, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d iterations of at most %d, and an error of %.0e\n", (int)iterations,
                        (int)most, error / size));
  Expect(iterations <= most && error < 1e-5 * size);
  PetscCall(VecDestroy(&known));
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectMethod(Mat A, int method, PetscInt most) {
  KSP ksp;

  PetscFunctionBeginUser;
  PetscCall(CreateSolver(A, method, &ksp));
  PetscCall(ExpectSolved(ksp, most));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateLaplacian(MeshSpec spec, PetscInt degree, bool prescribed, Mat *A) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(spec, degree, prescribed, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectInSolversView(KSP ksp, const char words[], bool has) {
  static char view[1 << 16];
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(ViewToString((PetscObject)ksp, view, sizeof view));
  PetscCheck(rank > 0 || !strstr(view, words) == !has, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "'%s' is %s this view:\n%.1500s", words, has ? "not in" : "in", view);
  PetscFunctionReturn(PETSC_SUCCESS);
}
