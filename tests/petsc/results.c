/* Integrals, reactions, projections and gradients of attached terms. */
#include "nonlinear_terms.h"

static PetscErrorCode ExpectIntegrals(MeshSpec spec) {
  PetscScalar values[3], again[3];
  DMSumacTerm term;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  spec.flat_walls = true;
  PetscCall(CreateScalarSpace(spec, 2, false, &dm));
  PetscCall(AddNonlinear(dm, "cells", "moments", SUMAC_NONLINEAR, "xu3", NULL));
  PetscCall(AddNonlinear(dm, "side", "moments", SUMAC_NONLINEAR, "xu3", &term));
  PetscCall(DMSumacTermSetFaces(term, "wall", 1, (PetscInt[]){1}));
  for (PetscInt wall = 1; wall <= 2; wall++) {
    PetscCall(AddNonlinear(dm, "flux", "outflow", SUMAC_NONLINEAR, "xn1", &term));
    PetscCall(DMSumacTermSetFaces(term, "wall", 1, &wall));
  }
  PetscCall(InterpolateLinear(dm, &u));
  PetscCall(DMSumacComputeIntegrals(dm, "cells", 0, u, 3, values));
  PetscCall(ExpectSameNumbers("volume", values[0], 1));
  PetscCall(ExpectSameNumbers("moment", values[1], 0.25));
  PetscCall(ExpectSameNumbers("mean", values[2], spec.dim == 2 ? 1.5 : 3));
  PetscCall(DMSumacComputeIntegrals(dm, "cells", 0, u, 3, again));
  for (int k = 0; k < 3; k++) Expect(values[k] == again[k]);
  PetscCall(DMSumacComputeIntegrals(dm, "side", 0, u, 3, values));
  PetscCall(ExpectSameNumbers("area", values[0], 1));
  PetscCall(ExpectSameNumbers("mean on a side", values[2], spec.dim == 2 ? 1 : 2.5));
  PetscCall(DMSumacComputeIntegrals(dm, "flux", 0, NULL, 1, values));
  PetscCall(ExpectSameNumbers("flux", values[0], spec.dim));
  ExpectError("moments has 3 values, but 2", DMSumacComputeIntegrals(dm, "cells", 0, u, 2, values));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Integrals(void) {
  PetscFunctionBeginUser;
  PetscCall(ExpectIntegrals((MeshSpec){.dim = 2, .overlap = 1}));
  PetscCall(ExpectIntegrals((MeshSpec){.dim = 2, .cells = MIXED}));
  PetscCall(ExpectIntegrals((MeshSpec){.dim = 3, .cells = SIMPLICES}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the integrals of the size and of the metric. */
static PetscErrorCode MeasureCells(DM *dm, PetscScalar values[5]) {
  PetscFunctionBeginUser;
  PetscCall(AddField(*dm, 1, 1, 0));
  PetscCall(DMCreateDS(*dm));
  PetscCall(AddNonlinear(*dm, "cells", "cell_measures", SUMAC_NONLINEAR, "hG5", NULL));
  PetscCall(DMSumacComputeIntegrals(*dm, "cells", 0, NULL, 5, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Builtins(void) {
  const PetscReal corners[] = {0, 0, 3, 0, 1.5, 1.5 * sqrt(3)}, area = 2.25 * sqrt(3);
  PetscScalar values[5];
  PetscMPIInt rank;
  Mat A, B;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_simplex 0 -dm_plex_box_faces 2,8", &dm));
  PetscCall(MeasureCells(&dm, values));
  PetscCall(ExpectSameNumbers("size", values[0], 0.25));
  PetscCall(ExpectSameNumbers("metric along x", values[1], 16));
  PetscCall(ExpectSameNumbers("metric along y", values[4], 256));
  Expect(fabs(values[2]) + fabs(values[3]) < 1e-12);
  PetscCall(AddNonlinear(dm, "a", "scaled_by_size", SUMAC_SYMMETRIC, "hgf", NULL));
  PetscCall(AddGalleryTerm(dm, "b", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(CreateMatrix(dm, MATAIJ, "b", &B));
  PetscCall(MatScale(B, 0.25));
  PetscCall(ExpectSameMatrices(A, B));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&dm));

  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, 2, rank == 0, 3 * (rank == 0), 3, PETSC_TRUE,
                                          (PetscInt[]){1, 2, 0}, 2, corners, &dm));
  PetscCall(SetVecType(dm));
  PetscCall(MeasureCells(&dm, values));
  PetscCall(ExpectSameNumbers("size of a triangle", values[0], area * sqrt(2 * area)));
  PetscCall(ExpectSameNumbers("metric of a regular triangle", values[1], area * 4 / 9));
  PetscCall(ExpectSameNumbers("the same along y", values[4], area * 4 / 9));
  Expect(fabs(values[2]) + fabs(values[3]) < 1e-12);
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(DM dm, SNES *snes, Vec u) {
  KSP ksp;

  PetscFunctionBeginUser;
  if (!*snes) {
    PetscCall(DMSetMatType(dm, MATSUMAC));
    PetscCall(DMSumacSetSNESForm(dm, "a", NULL));
    PetscCall(SNESCreate(PETSC_COMM_WORLD, snes));
    PetscCall(SNESSetDM(*snes, dm));
    PetscCall(SNESSetTolerances(*snes, 1e-13, 1e-13, 1e-14, 20, PETSC_DEFAULT));
    PetscCall(SNESSetErrorIfNotConverged(*snes, PETSC_TRUE));
    PetscCall(SNESGetKSP(*snes, &ksp));
    PetscCall(KSPSetTolerances(ksp, 1e-12, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(SNESSetFromOptions(*snes));
  }
  PetscCall(SNESSolve(*snes, NULL, u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A wall carries all the weight of the unit square. */
static PetscErrorCode Reactions(void) {
  PetscScalar force[2];
  SNES snes = NULL;
  Vec u;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .flat_walls = true, .seed = 5}, &dm));
  PetscCall(AddField(dm, 2, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, -1));
  PetscCall(AddGalleryTerm(dm, "a", "elasticity", 0, NULL));
  PetscCall(AddNonlinear(dm, "a", "weight", SUMAC_NONLINEAR, "v", NULL));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(Solve(dm, &snes, u));
  PetscCall(DMSumacComputeReaction(dm, "a", 0, u, "wall", 2, force));
  Expect(fabs(force[0] - 1) < 1e-9 && fabs(force[1] - 2) < 1e-9);
  ExpectError("no essential condition \"floor\"", DMSumacComputeReaction(dm, "a", 0, u, "floor", 2, force));
  ExpectError("has 2 components", DMSumacComputeReaction(dm, "a", 0, u, "wall", 1, force));
  PetscCall(SNESDestroy(&snes));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Slopes(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                             void *context) {
  (void)dim, (void)time, (void)n, (void)context;
  u[0] = 2 * x[0] + 3 * x[1];
  u[1] = 3 * x[0];
  return PETSC_SUCCESS;
}

static PetscErrorCode Quadratic(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                void *context) {
  (void)dim, (void)time, (void)n, (void)context;
  u[0] = x[0] * x[0] + 3 * x[0] * x[1];
  return PETSC_SUCCESS;
}

static PetscErrorCode Projection(void) {
  Vec local, projected, expected;
  DMSumacTerm term;
  DM dm, output;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .cells = SIMPLICES}, 2, false, &dm));
  PetscCall(DMCreateLocalVector(dm, &local));
  PetscCall(DMProjectFunctionLocal(dm, 0, (Function *[]){Quadratic}, NULL, INSERT_ALL_VALUES, local));
  PetscCall(DMClone(dm, &output));
  PetscCall(SetVecType(output));
  PetscCall(AddField(output, 2, 1, 0));
  PetscCall(DMCreateDS(output));
  PetscCall(AddNonlinear(output, "slopes", "identity", SUMAC_NONLINEAR, "", &term));
  PetscCall(DMSumacTermAddPassiveInput(term, local, 0, SUMAC_GRADIENT));
  PetscCall(AddArrays(term, "v"));
  PetscCall(Interpolate(output, Slopes, 0, &expected));
  PetscCall(VecDuplicate(expected, &projected));
  PetscCall(DMSumacComputeProjection(output, "slopes", 0, projected));
  PetscCall(ExpectSameVectors("the projected gradient", projected, expected));
  for (int i = 0; i < 3; i++) PetscCall(VecDestroy((Vec *[]){&local, &projected, &expected}[i]));
  PetscCall(DMDestroy(&output));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What is left of the change of the objective, after its linear part, falls with the square of the step. */
static PetscErrorCode TaylorTest(void) {
  Vec passive, u, gradient, direction, change;
  PetscScalar cost, moved, slope, remainders[3];
  SNES snes = NULL;
  DMSumacTerm term;
  DM dm, design;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, true, &dm));
  PetscCall(CreatePassive(dm, 1, &passive));
  PetscCall(AddDesigned(dm, passive));
  PetscCall(AddNonlinear(dm, "cost", "misfit", SUMAC_NONLINEAR, "u", &term));
  PetscCall(DMSumacTermAddPassiveInput(term, passive, 0, SUMAC_GRADIENT));
  PetscCall(AddArrays(term, "1"));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(Solve(dm, &snes, u));
  PetscCall(DMSumacComputeIntegrals(dm, "cost", 0, u, 1, &cost));
  PetscCall(VecGetDM(passive, &design));
  PetscCall(Interpolate(design, Wave, 2, &direction));
  PetscCall(VecDuplicate(direction, &gradient));
  ExpectError("has that vector as a passive input", SNESSumacComputeGradient(snes, "cost", u, direction, gradient));
  ExpectError("designed has no integral", SNESSumacComputeGradient(snes, "a", u, passive, gradient));
  PetscCall(SNESSumacComputeGradient(snes, "cost", u, passive, gradient));
  PetscCall(VecDot(gradient, direction, &slope));
  PetscCall(VecDuplicate(passive, &change));
  PetscCall(DMGlobalToLocal(design, direction, INSERT_VALUES, change));
  for (int k = 0; k < 3; k++) {
    const PetscReal step = 1e-3 / (1 << k);

    PetscCall(VecAXPY(passive, step, change));
    PetscCall(Solve(dm, &snes, u));
    PetscCall(DMSumacComputeIntegrals(dm, "cost", 0, u, 1, &moved));
    PetscCall(VecAXPY(passive, -step, change));
    remainders[k] = moved - cost - step * slope;
    Expect(k == 0 || fabs(log2(remainders[k - 1] / remainders[k]) - 2) < 0.01);
  }
  for (int i = 0; i < 5; i++) PetscCall(VecDestroy((Vec *[]){&passive, &u, &gradient, &direction, &change}[i]));
  PetscCall(SNESDestroy(&snes));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test result_tests[] = {
    {"integrals_have_their_closed_forms", Integrals}, {"integrals_show_the_size_and_the_metric_of_cells", Builtins},
    {"reaction_balances_the_load", Reactions},        {"projection_of_a_form_recovers_a_gradient", Projection},
    {"gradient_passes_the_taylor_test", TaylorTest},  {0}};
