/* Hanging nodes, basis transforms and isoperiodic meshes. */
#include "nonlinear_terms.h"
#include "solving.h"

#include <petsc/private/dmimpl.h>

static PetscErrorCode AddLaplacian(DM dm) {
  PetscFunctionBeginUser;
  PetscCall(AddGalleryTerm(dm, "laplacian", "diffusion", 0, NULL));
  PetscCall(AddGalleryTerm(dm, "laplacian", "mass", 0, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectAllForms(DM dm, Mat reference) {
  Mat A;

  PetscFunctionBeginUser;
  for (int form = 0; form < 3; form++) {
    PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_assembly", form == 1 ? "full" : "none"));
    PetscCall(CreateMatrix(dm, form < 2 ? MATSUMAC : MATAIJ, "a", &A));
    PetscCall(form < 2 ? ExpectSameParts(A, reference) : ExpectSameMatrices(A, reference));
    PetscCall(MatDestroy(&A));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectPetscsResidual(DM dm, Vec u) {
  Vec actual, expected;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(u, &actual));
  PetscCall(ComputeReference(dm, 0, u, NULL, &expected));
  PetscCall(DMSumacComputeResidual(dm, "a", 0, u, actual));
  PetscCall(ExpectSameVectors("residual", actual, expected));
  PetscCall(VecDestroy(&actual));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectPetscsOnConstraints(DM *dm) {
  Mat reference, A;
  Vec u;

  PetscFunctionBeginUser;
  PetscCall(SetReferenceTransport(*dm));
  PetscCall(AddTransport(*dm, "a"));
  PetscCall(ComputeReference(*dm, 0, NULL, &reference, NULL));
  PetscCall(CreateRandom(reference, &u));
  PetscCall(ExpectPetscsResidual(*dm, u));
  PetscCall(CreateMatrix(*dm, MATSUMAC, NULL, &A));
  PetscCall(DMSumacComputeJacobian(*dm, "a", 0, u, A));
  PetscCall(ExpectSameMatrices(A, reference));
  PetscCall(MatDestroy(&A));

  PetscCall(DMSNESSetJacobianLocal(*dm, DMPlexSNESComputeJacobianFEM, NULL));
  PetscCall(CreateMatrix(*dm, MATSUMAC, NULL, &A));
  PetscCall(FillJacobian(*dm, u, A));
  PetscCall(ExpectType(A, MATSUMAC));
  PetscCall(ExpectSameMatrices(A, reference));
  PetscCall(ExpectAllForms(*dm, reference));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&reference));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSpaceTo(DM dm, PetscInt num_components, PetscInt degree) {
  PetscFunctionBeginUser;
  PetscCall(AddField(dm, num_components, degree, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(ShareElementsWithTree(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HangingNodes(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateRefinedCell(SIMPLICES, 8, &dm));
  PetscCall(AddSpaceTo(dm, 2, 2));
  PetscCall(ExpectPetscsOnConstraints(&dm));
  PetscCall(CreateRefinedCell(BOXES, 0, &dm));
  PetscCall(AddSpaceTo(dm, 2, 3));
  PetscCall(ExpectPetscsOnConstraints(&dm));
  PetscCall(CreateQuadtree(2, 3, &dm));
  PetscCall(AddSpaceTo(dm, 2, 3));
  PetscCall(Prescribe(dm, 0, 1));
  PetscCall(ExpectPetscsOnConstraints(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CountCycles(DM *dm, const char form[], PetscInt *iterations) {
  KSP ksp;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(*dm, MATSUMAC, form, &A));
  PetscCall(CreateSolver(A, PMG, &ksp));
  PetscCall(ExpectSolved(ksp, 100));
  PetscCall(ExpectInSolversView(ksp, "level 0: degree 1", true));
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CornerConverges(void) {
  PetscReal errors[2];
  PetscInt iterations[2];
  DM dm;

  PetscFunctionBeginUser;
  for (int degree = 2; degree <= 5; degree += 3) {
    for (int i = 0; i < 2; i++) {
      PetscCall(CreateQuadtree(degree == 2 ? 4 << i : 2 << i, 3, &dm));
      PetscCall(AddField(dm, 1, degree, 0));
      PetscCall(SolveForBowl(&dm, false, &errors[i]));
      PetscCall(CreateQuadtree(8, 6 * i, &dm));
      PetscCall(AddSpaceTo(dm, 1, degree));
      PetscCall(AddLaplacian(dm));
      PetscCall(CountCycles(&dm, "laplacian", &iterations[i]));
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "Degree %d: the order is %.2f, with %d iterations against %d\n", degree,
                          log2(errors[0] / errors[1]), (int)iterations[1], (int)iterations[0]));
    Expect(log2(errors[0] / errors[1]) > degree + 0.7 && iterations[1] <= 2 * iterations[0]);
  }
  PetscCall(CreateRefinedCell(SIMPLICES, 0, &dm));
  PetscCall(AddSpaceTo(dm, 1, 4));
  PetscCall(AddLaplacian(dm));
  PetscCall(CountCycles(&dm, "laplacian", iterations));
  Expect(iterations[0] <= 25);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the weight of the unit square on it, the wall carries that, and no share is left at a hanging node. */
static PetscErrorCode Reaction(void) {
  PetscScalar force[2];
  Vec u, b;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateQuadtree(2, 3, &dm));
  PetscCall(AddSpaceTo(dm, 2, 2));
  PetscCall(Prescribe(dm, 0, -1));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(AddNonlinear(dm, "a", "weight", SUMAC_NONLINEAR, "v", NULL));
  PetscCall(CreateMatrix(dm, MATAIJ, "a", &A));
  PetscCall(DMCreateGlobalVector(dm, &b));
  PetscCall(DMSumacComputeResidual(dm, "a", 0, NULL, b));
  PetscCall(VecScale(b, -1));
  PetscCall(SolveDirectly(A, b, &u));
  PetscCall(DMSumacComputeReaction(dm, "a", 0, u, "wall", 2, force));
  Expect(fabs(force[0] - 1) < 1e-9 && fabs(force[1] - 2) < 1e-9);
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&b));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateTurned(MeshSpec spec, PetscInt degree, PetscReal angle, PetscInt prescribed, DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(CreateMesh(spec, dm));
  PetscCall(AddSpaceTo(*dm, spec.dim, degree));
  PetscCall(Prescribe(*dm, 0, prescribed));
  if (angle != 0) PetscCall(DMPlexCreateBasisRotation(*dm, angle, 0.2, 0.7));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BasisTransform(void) {
  PetscInt iterations[2];
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateTurned((MeshSpec){.dim = 2}, 2, 0.3, 1, &dm));
  PetscCall(ExpectPetscsOnConstraints(&dm));
  PetscCall(CreateTurned((MeshSpec){.dim = 3, .cells = SIMPLICES}, 2, 0.3, 0, &dm));
  PetscCall(ExpectPetscsOnConstraints(&dm));
  for (int prescribed = -1; prescribed <= 0; prescribed++) {
    for (int is_turned = 0; is_turned < 2; is_turned++) {
      PetscCall(CreateTurned((MeshSpec){.dim = 2, .refinements = 3}, 2, is_turned * 0.6, prescribed, &dm));
      PetscCall(AddGalleryTerm(dm, "a", "elasticity", 0, NULL));
      PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
      PetscCall(CountCycles(&dm, "a", &iterations[is_turned]));
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%d iterations against %d\n", (int)iterations[1], (int)iterations[0]));
    Expect(iterations[1] <= iterations[0] + iterations[0] / 2);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc 3.22 cannot preallocate the matrix that these compare with. */
#if PETSC_VERSION_GE(3, 23, 0)
/* On three ranks, PETSc gives some other boxes vertices that are in no cell, and so a singular matrix. */
static PetscErrorCode Isoperiodic(void) {
  static const char box[] = "-dm_plex_shape zbox -dm_plex_simplex 0 -dm_plex_dim 3 -dm_plex_box_faces 3,3,3 "
                            "-dm_plex_box_bd periodic,none,periodic -dm_distribute 0";
  PetscInt iterations;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions(box, &dm));
  PetscCall(AddSpaceTo(dm, 3, 2));
  PetscCall(ExpectPetscsOnConstraints(&dm));
  PetscCall(CreateMeshFromOptions(box, &dm));
  PetscCall(AddSpaceTo(dm, 1, 4));
  PetscCall(AddLaplacian(dm));
  PetscCall(CountCycles(&dm, "laplacian", &iterations));
  Expect(iterations <= 15);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A sector of an annulus, whose two straight sides are identified. PETSc's face transform takes no rotation, so the
 * unknowns are polar components. Its public call gives all vertices one basis, which is then overwritten. */
static PetscErrorCode CreateSector(DM *dm) {
  PetscScalar *x, *bases;
  PetscInt count;
  Vec coordinates;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_shape zbox -dm_plex_simplex 0 -dm_plex_dim 2 -dm_plex_box_faces 4,4 "
                                  "-dm_plex_box_bd none,periodic -dm_distribute 0",
                                  dm));
  PetscCall(AddSpaceTo(*dm, 2, 1));
  PetscCall(DMPlexCreateBasisRotation(*dm, 0, 0, 0));
  PetscCall(DMGetCoordinatesLocal(*dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &count));
  PetscCall(VecGetArray(coordinates, &x));
  PetscCall(VecGetArray((*dm)->transform, &bases));
  for (PetscInt i = 0; i < count; i += 2) {
    const PetscReal radius = 1 + x[i], c = cos(0.9 * x[i + 1]), s = sin(0.9 * x[i + 1]);

    x[i] = radius * c;
    x[i + 1] = radius * s;
    PetscCall(PetscArraycpy(bases + 2 * i, ((PetscScalar[]){c, s, -s, c}), 4));
  }
  PetscCall(VecRestoreArray((*dm)->transform, &bases));
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Of the rigid motions, only the turn about the axis is periodic. Its tangential component is the radius. */
static PetscErrorCode Sector(void) {
  PetscInt first, end;
  PetscReal norms[2];
  Vec u, local, force;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateSector(&dm));
  PetscCall(ExpectPetscsOnConstraints(&dm));
  PetscCall(CreateSector(&dm));
  PetscCall(AddGalleryTerm(dm, "a", "elasticity", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(MatCreateVecs(A, &u, &force));
  PetscCall(DMCreateLocalVector(dm, &local));
  PetscCall(VecGetOwnershipRange(local, &first, &end));
  for (int is_turn = 0; is_turn < 2; is_turn++) {
    const PetscScalar *x;
    Vec coordinates;

    PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
    PetscCall(VecGetArrayRead(coordinates, &x));
    for (PetscInt i = first; i < end; i++)
      PetscCall(VecSetValue(local, i, !is_turn ? x[i] : i % 2 ? x[i - 1] : -x[i + 1], INSERT_VALUES));
    PetscCall(VecRestoreArrayRead(coordinates, &x));
    PetscCall(DMLocalToGlobal(dm, local, INSERT_VALUES, u));
    PetscCall(MatMult(A, u, force));
    PetscCall(VecNorm(force, NORM_2, &norms[is_turn]));
  }
  Expect(norms[0] > 0.1 && norms[1] < 1e-12 * norms[0]);
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&local));
  PetscCall(VecDestroy(&force));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
#endif

const Test constraint_tests[] = {{"hanging_nodes_match_petsc", HangingNodes},
                                 {"hanging_nodes_keep_the_order_and_the_iterations", CornerConverges},
                                 {"hanging_nodes_pass_on_their_reactions", Reaction},
                                 {"basis_transform_matches_petsc", BasisTransform},
#if PETSC_VERSION_GE(3, 23, 0)
                                 {"isoperiodic_mesh_matches_petsc", Isoperiodic},
                                 {"isoperiodic_sector_turns_its_vectors", Sector},
#endif
                                 {0}};
