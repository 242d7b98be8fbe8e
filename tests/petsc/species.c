/* An unchanged application: two species that diffuse, drift and react. */
#include "pointwise.h"
#include "support.h"

#include <petscts.h>

enum { NUM_SPECIES = 2 };

static void Reaction(RESIDUAL) {
  for (PetscInt c = 0; c < NUM_SPECIES; c++)
    f[c] = (u_t ? u_t[c] : 0) + u[c] + u[c] * u[c] * u[c] + 0.3 * u[1 - c] + k[0] * u_x[c * dim] - 1 - x[c];
}

static void Flux(RESIDUAL) {
  for (PetscInt i = 0; i < NUM_SPECIES * dim; i++) f[i] = k[1] * u_x[i];
}

static void ReactionByValue(JACOBIAN) {
  for (PetscInt c = 0; c < NUM_SPECIES; c++) {
    g[c * NUM_SPECIES + c] = (u_t ? shift : 0) + 1 + 3 * u[c] * u[c];
    g[c * NUM_SPECIES + 1 - c] = 0.3;
  }
}

static void ReactionByGradient(JACOBIAN) {
  for (PetscInt c = 0; c < NUM_SPECIES; c++) g[(c * NUM_SPECIES + c) * dim] = k[0];
}

static void FluxByGradient(JACOBIAN) {
  for (PetscInt c = 0; c < NUM_SPECIES; c++)
    for (PetscInt d = 0; d < dim; d++) g[((c * NUM_SPECIES + c) * dim + d) * dim + d] = k[1];
}

/* SNES has no time to give it. */
static PetscErrorCode Wall(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                           void *context) {
  return Wave(dim, 0, x, n, u, context);
}

PetscErrorCode CreateSpecies(Species species, DM *dm) {
  const PetscInt wall = 1;
  DMLabel label;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .refinements = species.refinements}, dm));
  PetscCall(AddField(*dm, NUM_SPECIES, species.degree, 0));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMGetLabel(*dm, "wall", &label));
  if (species.prescribed)
    PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "wall", label, 1, &wall, 0, 0, NULL, (void (*)(void))Wall, NULL, NULL,
                            NULL));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetConstants(ds, 2, (PetscScalar[]){species.drift, species.diffusivity}));
  PetscCall(PetscDSSetResidual(ds, 0, Reaction, Flux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, ReactionByValue, ReactionByGradient, NULL, FluxByGradient));
  if (species.in_time) {
    PetscCall(DMTSSetBoundaryLocal(*dm, DMPlexTSComputeBoundary, NULL));
    PetscCall(DMTSSetIFunctionLocal(*dm, DMPlexTSComputeIFunctionFEM, NULL));
    PetscCall(DMTSSetIJacobianLocal(*dm, DMPlexTSComputeIJacobianFEM, NULL));
  } else {
    PetscCall(DMSNESSetBoundaryLocal(*dm, DMPlexSNESComputeBoundaryFEM, NULL));
    PetscCall(DMSNESSetFunctionLocal(*dm, DMPlexSNESComputeResidualFEM, NULL));
    PetscCall(DMSNESSetJacobianLocal(*dm, DMPlexSNESComputeJacobianFEM, NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FillJacobian(DM dm, Vec u, Mat A) {
  SNES snes;

  PetscFunctionBeginUser;
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, dm));
  PetscCall(SNESComputeJacobian(snes, u, A, A));
  PetscCall(SNESDestroy(&snes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
