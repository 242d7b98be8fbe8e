/* Forms with terms at particles. */
#include "particles.h"

/* Puts a particle at each of the mesh's own quadrature points, with the weight that it has there. */
static PetscErrorCode CreateQuadratureSwarm(DM dm, DM *swarm) {
  PetscReal x[2 * 16], jacobians[4 * 16], inverses[4 * 16], dets[16];
  PetscInt num_cells, each;
  const PetscReal *weights;
  PetscQuadrature rule;
  Particles particles;
  PetscObject fe;

  PetscFunctionBeginUser;
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(PetscFEGetQuadrature((PetscFE)fe, &rule));
  PetscCall(PetscQuadratureGetData(rule, NULL, NULL, &each, NULL, &weights));
  Expect(each <= 16);
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(CreateEmptySwarm(dm, num_cells * each, swarm));
  PetscCall(GetParticles(*swarm, &particles));
  for (PetscInt cell = 0, p = 0; cell < num_cells; cell++) {
    PetscCall(DMPlexComputeCellGeometryFEM(dm, cell, rule, x, jacobians, inverses, dets));
    for (PetscInt q = 0; q < each; q++, p++) {
      particles.cells[p] = cell;
      particles.weights[p] = weights[q] * dets[q];
      for (int d = 0; d < 2; d++) particles.x[2 * p + d] = x[2 * q + d];
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The element has vectors for functions, a Piola map and signs. */
static PetscErrorCode QuadraturePoints(void) {
  Mat actual, expected;
  DM dm, swarm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = SIMPLICES}, &dm));
  PetscCall(AddFieldFromOptions(dm, 2, "-petscspace_degree 1 -petscdualspace_type bdm"));
  PetscCall(DMCreateDS(dm));
  PetscCall(CreateQuadratureSwarm(dm, &swarm));
  PetscCall(AddParticleMass(dm, "particles", swarm, "weight", NULL));
  PetscCall(AddGalleryTerm(dm, "cells", "mass", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "particles", &actual));
  PetscCall(CreateMatrix(dm, MATSUMAC, "cells", &expected));
  PetscCall(ExpectSameMatrices(actual, expected));
  PetscCall(MatDestroy(&actual));
  PetscCall(MatDestroy(&expected));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A least-squares fit of a constant with a penalty on the gradient has that constant for its solution. */
static PetscErrorCode Fit(void) {
  static const char *const solvers[] = {"-ksp_type sumaccg -pc_type jacobi", "-ksp_type cg -pc_type sumac"};
  Vec weights, load, u, ones;
  DM dm, swarm;
  Mat A, B;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .overlap = 1}, 2, false, &dm));
  PetscCall(CreateSwarm(dm, 12, 0, &swarm));
  PetscCall(AddParticleMass(dm, "fit", swarm, "weight", NULL));
  PetscCall(AddGalleryTerm(dm, "fit", "diffusion", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "fit", &A));
  PetscCall(DMSumacCreateSwarmInterpolation(dm, 0, SUMAC_VALUE, swarm, &B));
  PetscCall(CreateWeights(swarm, B, &weights));
  PetscCall(MatCreateVecs(A, &u, &load));
  PetscCall(MatMultTranspose(B, weights, load));
  PetscCall(VecDuplicate(u, &ones));
  PetscCall(VecSet(ones, 1));
  for (int i = 0; i < 3; i++) {
    KSP ksp;

    PetscCall(PushOptions(i < 2 ? solvers[i] : "-pc_type sumac -pc_sumac_type lor"));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(KSPSetOperators(ksp, A, A));
    PetscCall(KSPSetTolerances(ksp, 1e-15, 0, PETSC_DEFAULT, 200));
    PetscCall(KSPSetFromOptions(ksp));
    if (i < 2) PetscCall(KSPSolve(ksp, load, u));
    if (i < 2) PetscCall(ExpectSameVectors(solvers[i], u, ones));
    if (i == 2) ExpectError("lor cannot refine a term at particles", KSPSetUp(ksp));
    PetscCall(KSPDestroy(&ksp));
    PetscCall(PopOptions());
  }
  for (Vec *v = (Vec[]){weights, load, u, ones, NULL}; *v; v++) PetscCall(VecDestroy(v));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each residual deposits the first of a particle's pair, and moves the pair on, but only in the labelled cells. */
static PetscErrorCode CarriedFields(void) {
  static const char source[] =
      TEXT(SUMAC_QFUNCTION(carry)(const SumacReal x[2], const SumacReal before[2], SumacReal v[1], SumacReal after[2]) {
        v[0] = before[0];
        after[0] = before[1];
        after[1] = x[1];
      });
  Particles particles;
  PetscReal *expected;
  DMSumacTerm term;
  DM dm, swarm;
  Vec F;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 1, false, &dm));
  PetscCall(CreateSwarm(dm, 12, 0, &swarm));
  PetscCall(DMSumacAddTermFromString(dm, "carry", source, "carry", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetSwarm(term, swarm, "weight"));
  PetscCall(DMSumacTermSetCells(term, "region", 1, (PetscInt[]){1}));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddSwarmInput(term, "pair"));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddSwarmOutput(term, "pair"));
  PetscCall(DMCreateGlobalVector(dm, &F));
  PetscCall(GetParticles(swarm, &particles));
  PetscCall(PetscMalloc1(2 * particles.count + 1, &expected));
  for (int step = 0; step < 3; step++) {
    PetscScalar total = 0, deposited;

    for (PetscInt p = 0, region; p < particles.count; p++) {
      PetscCall(DMGetLabelValue(dm, "region", particles.cells[p], &region));
      if (step == 2) particles.weights[p] *= 3;
      if (region == 1) total += particles.weights[p] * particles.pairs[2 * p];
      expected[2 * p] = particles.pairs[2 * p + (region == 1)];
      expected[2 * p + 1] = region == 1 ? particles.x[2 * p + 1] : particles.pairs[2 * p + 1];
    }
    PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPIU_SCALAR, MPI_SUM, PETSC_COMM_WORLD));
    PetscCall(DMSumacComputeResidual(dm, "carry", 0, NULL, F));
    PetscCall(VecSum(F, &deposited));
    PetscCall(ExpectSameNumbers("the deposit", deposited, total));
    for (PetscInt i = 0; i < 2 * particles.count; i++) Expect(fabs(particles.pairs[i] - expected[i]) < 1e-13);
  }
  PetscCall(PetscFree(expected));
  PetscCall(VecDestroy(&F));
  PetscCall(DMDestroy(&swarm));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test swarm_term_tests[] = {{"quadrature_points_give_the_ordinary_matrix_in_hdiv", QuadraturePoints},
                                 {"fit_is_solved_by_jacobi_and_pmg", Fit},
                                 {"residual_reads_and_writes_fields_of_the_swarm", CarriedFields},
                                 {NULL, NULL}};
