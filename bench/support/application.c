#include "application.h"

#include "../../examples/hyperelasticity.h"

#include <petscds.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define STATE                                                                                                          \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[],    \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[],                \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t
#define CONSTANTS PetscInt num_constants, const PetscScalar k[]

enum { LAMBDA, MU, PRESSURE, NUM_CONSTANTS };
const Material solid_material = {.lambda = 0.6, .mu = 0.4};

/* Gives G = F⁻ᵀ, and returns det F. */
static PetscScalar Invert(const PetscScalar u_x[], PetscScalar G[3][3]) {
  const PetscScalar(*gradient)[3] = (const PetscScalar(*)[3])u_x;
  PetscScalar det = 0;

  for (int j = 0; j < 3; j++) det += Deformation(gradient, 0, j) * Cofactor(gradient, 0, j);
  for (int i = 0; i < 9; i++) G[i / 3][i % 3] = Cofactor(gradient, i / 3, i % 3) / det;
  return det;
}

static void Stress(STATE, const PetscReal x[], CONSTANTS, PetscScalar f1[]) {
  PetscScalar G[3][3];
  const PetscScalar factor = k[LAMBDA] * log(Invert(u_x, G)) - k[MU];

  for (int i = 0; i < 9; i++) f1[i] = k[MU] * (u_x[i] + (i % 4 == 0)) + factor * G[i / 3][i % 3];
}

static void Tangent(STATE, PetscReal shift, const PetscReal x[], CONSTANTS, PetscScalar g3[]) {
  PetscScalar G[3][3];
  const PetscScalar factor = k[LAMBDA] * log(Invert(u_x, G)) - k[MU];

  for (int i = 0; i < 3; i++)
    for (int m = 0; m < 3; m++)
      for (int j = 0; j < 3; j++)
        for (int l = 0; l < 3; l++)
          *g3++ = k[MU] * (i == m && j == l) + k[LAMBDA] * G[i][j] * G[m][l] - factor * G[i][l] * G[m][j];
}

static void Pressure(STATE, const PetscReal x[], const PetscReal n[], CONSTANTS, PetscScalar f0[]) {
  PetscScalar G[3][3];
  const PetscScalar scale = k[PRESSURE] * Invert(u_x, G);

  for (int i = 0; i < 9; i++) f0[i / 3] += scale * G[i / 3][i % 3] * n[i % 3];
}

static void PressureTangent(STATE, PetscReal shift, const PetscReal x[], const PetscReal n[], CONSTANTS,
                            PetscScalar g1[]) {
  PetscScalar G[3][3];
  const PetscScalar scale = k[PRESSURE] * Invert(u_x, G);

  for (int i = 0; i < 3; i++)
    for (int m = 0; m < 3; m++)
      for (int l = 0; l < 3; l++)
        for (int j = 0; j < 3; j++) g1[(i * 3 + m) * 3 + l] += scale * (G[i][j] * G[m][l] - G[i][l] * G[m][j]) * n[j];
}

static PetscErrorCode Zero(PetscInt dim, PetscReal t, const PetscReal x[], PetscInt count, PetscScalar u[], void *ctx) {
  for (PetscInt c = 0; c < count; c++) u[c] = 0;
  return 0;
}

static void Source(STATE, const PetscReal x[], CONSTANTS, PetscScalar f0[]) { f0[0] = -1; }

static void Flux(STATE, const PetscReal x[], CONSTANTS, PetscScalar f1[]) {
  for (int d = 0; d < 3; d++) f1[d] = u_x[d];
}

static void Conductivity(STATE, PetscReal shift, const PetscReal x[], CONSTANTS, PetscScalar g3[]) {
  g3[0] = g3[4] = g3[8] = 1;
}

static PetscErrorCode SetPoisson(DM dm) {
  DMLabel label;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, Source, Flux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Conductivity));
  PetscCall(DMGetLabel(dm, "marker", &label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", label, 1, (PetscInt[]){1}, 0, 0, NULL, (void (*)(void))Zero,
                          NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kershaw's mesh. The middle of y and of z moves to one side or the other, and goes to and fro in six layers of x. The
 * thinnest cells keep `ratio` of their width. */
static PetscErrorCode MakeKershaw(PetscReal ratio, DM dm) {
  static const PetscReal sides[] = {-1, -1, 1, 0, -1, 1, 1};
  Vec coordinates;
  PetscInt length;
  PetscScalar *x;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &length));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt i = 0; i < length; i += 3) {
    const int layer = (int)fmin(6 * x[i], 5);
    const PetscReal side = sides[layer] + (6 * x[i] - layer) * (sides[layer + 1] - sides[layer]);

    for (int d = 1; d < 3; d++) x[i + d] += side * (1 - ratio) * fmin(x[i + d], 1 - x[i + d]);
  }
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscCall(DMSetCoordinatesLocal(dm, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetSolid(const Setting *problem, DM dm) {
  const PetscInt clamped = 6, loaded = 5;
  PetscWeakForm form;
  PetscInt boundary;
  DMLabel label;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, NULL, Stress));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Tangent));
  PetscCall(PetscDSSetConstants(ds, NUM_CONSTANTS,
                                (PetscScalar[]){solid_material.lambda, solid_material.mu, problem->pressure}));
  PetscCall(DMGetLabel(dm, "Face Sets", &label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", label, 1, &clamped, 0, 0, NULL, (void (*)(void))Zero, NULL, NULL,
                          NULL));
  if (problem->pressure == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "tip", label, 1, &loaded, 0, 0, NULL, NULL, NULL, NULL, &boundary));
  PetscCall(PetscDSGetBoundary(ds, boundary, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  PetscCall(PetscWeakFormSetIndexBdResidual(form, label, loaded, 0, 0, 0, Pressure, 0, NULL));
  PetscCall(
      PetscWeakFormSetIndexBdJacobian(form, label, loaded, 0, 0, 0, 0, NULL, 0, PressureTangent, 0, NULL, 0, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Discretize(const Setting *problem, PetscInt degree, DM dm) {
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(
      PetscFECreateLagrange(PETSC_COMM_SELF, 3, problem->is_solid ? 3 : 1, PETSC_FALSE, degree, PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(problem->is_solid ? SetSolid(problem, dm) : SetPoisson(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateApplication(const Setting *problem, MatType type, Application *s) {
  const int components = problem->is_solid ? 3 : 1;
  const int side = (int)PetscMax(round((cbrt(problem->dofs / components) - 1) / (double)problem->degree), 1);
  char options[128];

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(options, sizeof options, "-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_box_faces %d,%d,%d",
                          side, side, side));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(DMCreate(PETSC_COMM_WORLD, &s->dm));
  PetscCall(DMSetType(s->dm, DMPLEX));
  PetscCall(DMSetMatType(s->dm, type));
  PetscCall(DMSetFromOptions(s->dm));
  if (problem->kershaw > 0) PetscCall(MakeKershaw(problem->kershaw, s->dm));
  PetscCall(Discretize(problem, problem->degree, s->dm));
  PetscCall(DMSNESSetBoundaryLocal(s->dm, DMPlexSNESComputeBoundaryFEM, NULL));
  PetscCall(DMSNESSetFunctionLocal(s->dm, DMPlexSNESComputeResidualFEM, NULL));
  PetscCall(DMSNESSetJacobianLocal(s->dm, DMPlexSNESComputeJacobianFEM, NULL));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &s->snes));
  PetscCall(SNESSetDM(s->snes, s->dm));
  PetscCall(DMCreateMatrix(s->dm, &s->A));
  PetscCall(MatCreateVecs(s->A, &s->u, &s->F));
  PetscCall(VecSetRandom(s->u, NULL));
  PetscCall(VecScale(s->u, 1e-2 / side / (double)(problem->degree * problem->degree)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DestroyApplication(Application *s) {
  PetscFunctionBeginUser;
  PetscCall(VecDestroy(&s->u));
  PetscCall(VecDestroy(&s->F));
  PetscCall(MatDestroy(&s->A));
  PetscCall(SNESDestroy(&s->snes));
  PetscCall(DMDestroy(&s->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ComputeResidual(void *context) {
  const Application *s = context;

  return SNESComputeFunction(s->snes, s->u, s->F);
}

PetscErrorCode ComputeJacobian(void *context) {
  const Application *s = context;

  return SNESComputeJacobian(s->snes, s->u, s->A, s->A);
}
