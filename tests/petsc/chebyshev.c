/* sumacchebyshev against PETSc's chebyshev. */
#include "support.h"

typedef PetscErrorCode ConfigureFn(KSP ksp);

static PetscErrorCode SetInterval(KSP ksp) { return KSPChebyshevSetEigenvalues(ksp, 3, 0.2); }

/* From the right-hand side and by CG, both find the same eigenvalues. */
static PetscErrorCode SetEstimate(KSP ksp) {
  KSP estimator;

  PetscFunctionBeginUser;
  PetscCall(KSPChebyshevEstEigSet(ksp, 0.5, 0.2, PETSC_DECIDE, 1.3));
  PetscCall(KSPChebyshevEstEigSetUseNoisy(ksp, PETSC_FALSE));
  PetscCall(KSPChebyshevEstEigGetKSP(ksp, &estimator));
  PetscCall(KSPSetType(estimator, KSPCG));
  PetscCall(KSPSetTolerances(estimator, 0, 0, PETSC_DEFAULT, 3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if PETSC_VERSION_GE(3, 19, 0)
static PetscErrorCode SetKind(KSP ksp, KSPChebyshevKind kind) {
  KSPChebyshevKind found;

  PetscFunctionBeginUser;
  PetscCall(SetInterval(ksp));
  PetscCall(KSPChebyshevSetKind(ksp, kind));
  PetscCall(KSPChebyshevGetKind(ksp, &found));
  Expect(found == kind);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetFourthKind(KSP ksp) { return SetKind(ksp, KSP_CHEBYSHEV_FOURTH); }

static PetscErrorCode SetOptimizedKind(KSP ksp) { return SetKind(ksp, KSP_CHEBYSHEV_OPT_FOURTH); }
#endif

static PetscErrorCode Compare(Mat A, Vec b, PCType type, PetscBool has_guess, ConfigureFn *configure) {
  Vec x[2];
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, A, A));
    PetscCall(KSPSetType(ksp, i ? KSPCHEBYSHEV : KSPSUMACCHEBYSHEV));
    PetscCall(KSPGetPC(ksp, &pc));
    PetscCall(PCSetType(pc, type));
    PetscCall(KSPSetNormType(ksp, KSP_NORM_NONE));
    PetscCall(KSPSetTolerances(ksp, 0, 0, PETSC_DEFAULT, 4));
    PetscCall(KSPSetInitialGuessNonzero(ksp, has_guess));
    PetscCall(configure(ksp));
    PetscCall(VecDuplicate(b, &x[i]));
    PetscCall(VecCopy(b, x[i]));
    PetscCall(KSPSolve(ksp, b, x[i]));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(ExpectSameVectors("smoothed solution", x[0], x[1]));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&x[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Settings(void) {
  ConfigureFn *const settings[] = {
    KSPSetFromOptions,
    SetInterval,
    SetEstimate,
#if PETSC_VERSION_GE(3, 19, 0)
    SetFourthKind,
    SetOptimizedKind
#endif
  };
  Vec b;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-ksp_chebyshev_eigenvalues", "0.3,2.5"));
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 3, true, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(CreateRandom(A, &b));
  for (size_t s = 0; s < PETSC_STATIC_ARRAY_LENGTH(settings); s++)
    for (int c = 0; c < 4; c++)
      PetscCall(Compare(A, b, c / 2 ? PCPBJACOBI : PCJACOBI, (PetscBool)(c % 2), settings[s]));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test chebyshev_tests[] = {{"sumacchebyshev_follows_chebyshev", Settings}, {NULL, NULL}};
