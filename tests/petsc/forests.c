/* DMForests, which PETSc has if it was built with p4est. They also give hanging nodes in three dimensions. */
#include "pointwise.h"
#include "solving.h"

#if PetscDefined(HAVE_P4EST)
#include <petscdmforest.h>
#include <petscts.h>

/* The whole boundary is wall 1. On some partitions, such as four ranks in 2D, PETSc fails to insert its values. */
static PetscErrorCode CreateRoots(int dim, int side, DM *forest) {
  char options[256];
  DMLabel walls;
  DM base;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(options, sizeof options,
                          "-dm_plex_simplex 0 -dm_plex_dim %d -dm_plex_box_faces %d,%d,%d -dm_distribute 0", dim, side,
                          side, side));
  PetscCall(CreateMeshFromOptions(options, &base));
  PetscCall(DMCreateLabel(base, "wall"));
  PetscCall(DMGetLabel(base, "wall", &walls));
  PetscCall(DMPlexMarkBoundaryFaces(base, 1, walls));
  PetscCall(DMConvert(base, dim == 2 ? DMP4EST : DMP8EST, forest));
  PetscCall(DMDestroy(&base));
  PetscCall(DMSetUp(*forest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefineAtOrigin(PetscReal reach, DM *forest) {
  PetscInt dim, start, end;
  DMLabel marks;
  DM plex, refined;

  PetscFunctionBeginUser;
  PetscCall(DMConvert(*forest, DMPLEX, &plex));
  PetscCall(DMGetDimension(plex, &dim));
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "adapt", &marks));
  PetscCall(DMLabelSetDefaultValue(marks, DM_ADAPT_KEEP));
  PetscCall(DMPlexGetHeightStratum(plex, 0, &start, &end));
  for (PetscInt cell = start; cell < end; cell++) {
    PetscReal volume, centre[3] = {0};

    PetscCall(DMPlexComputeCellGeometryFVM(plex, cell, &volume, centre, NULL));
    if (fmax(centre[0], fmax(centre[1], centre[2])) < reach) PetscCall(DMLabelSetValue(marks, cell, DM_ADAPT_REFINE));
  }
  PetscCall(DMAdaptLabel(*forest, marks, &refined));
  PetscCall(DMForestSetAdaptivityForest(refined, NULL));
  PetscCall(DMLabelDestroy(&marks));
  PetscCall(DMDestroy(&plex));
  PetscCall(DMDestroy(forest));
  *forest = refined;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The unit box, whose corner at the origin is halved `levels` times. */
static PetscErrorCode CreateForest(int dim, int side, int levels, DM *forest) {
  PetscFunctionBeginUser;
  PetscCall(CreateRoots(dim, side, forest));
  for (int level = 1; level <= levels; level++) PetscCall(RefineAtOrigin(ldexp(1, -level), forest));
  PetscCall(SetVecType(*forest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddLagrange(DM forest, PetscInt num_components, PetscInt degree, PetscInt order) {
  PetscInt dim;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(forest, &dim));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, num_components, PETSC_FALSE, degree, order, &fe));
  PetscCall(DMAddField(forest, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(forest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakePlex(DM *dm) {
  DM plex;

  PetscFunctionBeginUser;
  PetscCall(DMConvert(*dm, DMPLEX, &plex));
  PetscCall(SetVecType(plex));
  PetscCall(DMDestroy(dm));
  *dm = plex;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TermsOnForests(void) {
  DM dm;

  PetscFunctionBeginUser;
  for (int dim = 2; dim <= 3; dim++) {
    PetscCall(CreateForest(dim, 2, 2, &dm));
    PetscCall(AddLagrange(dm, dim, 5 - dim, PETSC_DETERMINE));
    PetscCall(Prescribe(dm, 0, 1));
    ExpectError("DMConvert()", AddTransport(dm, "a"));
    PetscCall(TakePlex(&dm));
    PetscCall(ExpectPetscsOnConstraints(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CornerOfCube(void) {
  PetscReal errors[2];
  PetscInt iterations[2];
  DM dm;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(CreateForest(3, 2 << i, 2, &dm));
    PetscCall(TakePlex(&dm));
    PetscCall(AddLagrange(dm, 1, 2, 3));
    PetscCall(SolveForBowl(&dm, false, &errors[i]));
    PetscCall(CreateForest(3, 4, 4 * i, &dm));
    PetscCall(AddLagrange(dm, 1, 3, PETSC_DETERMINE));
    PetscCall(TakePlex(&dm));
    PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
    PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
    PetscCall(CountCycles(&dm, "a", &iterations[i]));
  }
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "The order is %.2f, with %d iterations against %d\n",
                        log2(errors[0] / errors[1]), (int)iterations[1], (int)iterations[0]));
  Expect(log2(errors[0] / errors[1]) > 2.7 && iterations[1] <= 2 * iterations[0]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Sink(RESIDUAL) { f[0] = (u_t ? u_t[0] : 0) + u[0] * u[0] * u[0] - x[1]; }

static void Flux(RESIDUAL) {
  for (PetscInt d = 0; d < dim; d++) f[d] = (2 + a[0]) * u_x[d];
}

static void SinkByValue(JACOBIAN) { g[0] = (u_t ? shift : 0) + 3 * u[0] * u[0]; }

static void FluxByGradient(JACOBIAN) {
  for (PetscInt d = 0; d < dim; d++) g[d * dim + d] = 2 + a[0];
}

/* Its coefficient is an auxiliary field on a clone of the forest, and so is the application's own DM. */
static PetscErrorCode CreateApplication(int dim, MatType type, DM *dm) {
  DM forest;
  PetscDS ds;
  Vec coefficient;

  PetscFunctionBeginUser;
  PetscCall(CreateForest(dim, 2, 2, &forest));
  PetscCall(DMClone(forest, dm));
  PetscCall(DMSetMatType(*dm, type));
  PetscCall(AddLagrange(*dm, 1, 2, 2));
  PetscCall(Prescribe(*dm, 0, -1));
  PetscCall(AddLagrange(forest, 1, 1, 2));
  PetscCall(DMCreateLocalVector(forest, &coefficient));
  PetscCall(DMProjectFunctionLocal(forest, 0, (Function *[]){Wave}, NULL, INSERT_ALL_VALUES, coefficient));
  PetscCall(DMSetAuxiliaryVec(*dm, NULL, 0, 0, coefficient));
  PetscCall(VecDestroy(&coefficient));
  PetscCall(DMDestroy(&forest));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, Sink, Flux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, SinkByValue, NULL, NULL, FluxByGradient));
  PetscCall(DMTSSetBoundaryLocal(*dm, DMPlexTSComputeBoundary, NULL));
  PetscCall(DMTSSetIFunctionLocal(*dm, DMPlexTSComputeIFunctionFEM, NULL));
  PetscCall(DMTSSetIJacobianLocal(*dm, DMPlexTSComputeIJacobianFEM, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunApplication(int dim, MatType type, Vec *u, Mat *A) {
  SNES snes;
  KSP ksp;
  TS ts;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateApplication(dim, type, &dm));
  PetscCall(DMCreateGlobalVector(dm, u));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, dm));
  PetscCall(TSSetType(ts, TSBEULER));
  PetscCall(TSSetMaxSteps(ts, 2));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_STEPOVER));
  PetscCall(TSGetSNES(ts, &snes));
  PetscCall(SNESSetTolerances(snes, 1e-14, 1e-14, 1e-12, 20, 1000));
  PetscCall(SNESGetKSP(snes, &ksp));
  PetscCall(KSPSetTolerances(ksp, 1e-10, 0, PETSC_DEFAULT, 1000));
  PetscCall(TSSolve(ts, *u));
  PetscCall(SNESGetJacobian(snes, A, NULL, NULL, NULL));
  PetscCall(PetscObjectReference((PetscObject)*A));
  PetscCall(TSDestroy(&ts));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplicationOnForests(void) {
  Vec u[2];
  Mat A[2];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-mat_sumac_check"));
  for (int dim = 2; dim <= 3; dim++) {
    for (int i = 0; i < 2; i++) PetscCall(RunApplication(dim, i == 0 ? MATSUMAC : MATAIJ, &u[i], &A[i]));
    PetscCall(ExpectType(A[0], MATSUMAC));
    PetscCall(ExpectSameVectors("solution", u[0], u[1]));
    PetscCall(ExpectSameMatrices(A[0], A[1]));
    for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&u[i]));
    for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&A[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif

const Test forest_tests[] = {
#if PetscDefined(HAVE_P4EST)
    {"forest_matches_petsc", TermsOnForests},
    {"forest_keeps_the_order_and_the_iterations", CornerOfCube},
    {"forest_is_taken_over", ApplicationOnForests},
#endif
    {0}};
