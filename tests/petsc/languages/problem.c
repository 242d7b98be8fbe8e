/* -div((1 + u²) grad u) + u = 1 + x by PetscDS, for programs in languages from which PETSc takes no pointwise
 * functions. */
#include "../pointwise.h"

#include <petscdmplex.h>
#include <petscds.h>
#include <petscsnes.h>

static void Reaction(RESIDUAL) { f[0] = u[0] - 1 - x[0]; }

static void Flux(RESIDUAL) {
  for (PetscInt d = 0; d < dim; d++) f[d] = (1 + u[0] * u[0]) * u_x[d];
}

static void ReactionByValue(JACOBIAN) { g[0] = 1; }

static void FluxByValue(JACOBIAN) {
  for (PetscInt d = 0; d < dim; d++) g[d] = 2 * u[0] * u_x[d];
}

static void FluxByGradient(JACOBIAN) {
  for (PetscInt d = 0; d < dim; d++) g[d * dim + d] = 1 + u[0] * u[0];
}

__attribute__((visibility("default"))) PetscErrorCode set_problem(DM dm) {
  PetscInt dim;
  PetscFE fe;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, 1, PETSC_FALSE, 2, PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, Reaction, Flux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, ReactionByValue, NULL, FluxByValue, FluxByGradient));
  PetscCall(DMSNESSetFunctionLocal(dm, DMPlexSNESComputeResidualFEM, NULL));
  PetscCall(DMSNESSetJacobianLocal(dm, DMPlexSNESComputeJacobianFEM, NULL));
  PetscFunctionReturn(0);
}
