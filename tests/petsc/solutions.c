/* Problems that are solved directly, on any mesh. */
#include "physics.h"
#include "support.h"

/* PETSc's interpolation knows one type of cell, so this projects in L2. */
PetscErrorCode InterpolateLinear(DM dm, Vec *u) {
  DMSumacTerm term;
  Vec load;
  Mat mass;

  PetscFunctionBeginUser;
  PetscCall(AddGalleryTerm(dm, "projection", "mass", 0, NULL));
  PetscCall(AddPhysics(dm, "load", "linear_load", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(CreateMatrix(dm, MATAIJ, "projection", &mass));
  PetscCall(DMCreateGlobalVector(dm, &load));
  PetscCall(DMSumacComputeResidual(dm, "load", 0, NULL, load));
  PetscCall(SolveDirectly(mass, load, u));
  PetscCall(VecDestroy(&load));
  PetscCall(MatDestroy(&mass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SolveDirectly(Mat A, Vec b, Vec *x) {
  KSP ksp;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, x));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetType(ksp, KSPRICHARDSON));
  PetscCall(KSPSetNormType(ksp, KSP_NORM_NONE));
  PetscCall(KSPSetTolerances(ksp, 0, 0, PETSC_DEFAULT, 2));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCREDUNDANT));
  PetscCall(KSPSolve(ksp, b, *x));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BowlValue(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                void *context) {
  (void)dim, (void)time, (void)n;
  u[0] = *(bool *)context ? 0 : Bowl(x);
  return PETSC_SUCCESS;
}

PetscErrorCode SolveForBowl(DM *dm, bool on_disk, PetscReal *error) {
  const PetscInt walls[] = {1, 2};
  DMLabel label;
  DMSumacTerm term;
  Vec b, u, local, squares;
  PetscObject fe;
  DM unbound, tree;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetLabel(*dm, "wall", &label));
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "wall", label, 2, walls, 0, 0, NULL, (void (*)(void))BowlValue, NULL,
                          &on_disk, NULL));
  PetscCall(DMPlexGetReferenceTree(*dm, &tree));
  PetscCall(tree ? ShareElementsWithTree(*dm) : DMSumacSetUpSection(*dm));
  PetscCall(AddGalleryTerm(*dm, "a", "diffusion", 0, NULL));
  PetscCall(AddPhysics(*dm, "a", "bowl_load", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(CreateMatrix(*dm, MATAIJ, "a", &A));
  PetscCall(DMCreateGlobalVector(*dm, &b));
  PetscCall(DMSumacComputeResidual(*dm, "a", 0, NULL, b));
  PetscCall(VecScale(b, -1));
  PetscCall(SolveDirectly(A, b, &u));
  PetscCall(DMCreateLocalVector(*dm, &local));
  PetscCall(DMPlexInsertBoundaryValues(*dm, PETSC_TRUE, local, 0, NULL, NULL, NULL));
  PetscCall(DMGlobalToLocal(*dm, u, INSERT_VALUES, local));

  /* With nothing prescribed, the test functions sum to 1. */
  PetscCall(DMClone(*dm, &unbound));
  PetscCall(DMGetField(*dm, 0, NULL, &fe));
  PetscCall(DMAddField(unbound, NULL, fe));
  PetscCall(DMCreateDS(unbound));
  if (!tree) PetscCall(DMSumacSetUpSection(unbound));
  PetscCall(AddPhysics(unbound, "error", "bowl_error", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddPassiveInput(term, local, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(DMCreateGlobalVector(unbound, &squares));
  PetscCall(DMSumacComputeResidual(unbound, "error", 0, NULL, squares));
  PetscCall(VecSum(squares, error));
  *error = sqrt(*error);
  PetscCall(VecDestroy(&b));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&local));
  PetscCall(VecDestroy(&squares));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&unbound));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
