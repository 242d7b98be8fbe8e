static const char help[] =
    "Times the residual, the Jacobian and the product of a neo-Hookean solid that is written for PetscDS: traced, "
    "called\n"
    "on the host, and as the hand-written terms of the hyperelasticity example. -pressure adds a follower load.\n"
    "  takeover -degree 2 -dofs 1e6 -dm_vec_type cuda\n\n";

#include "../examples/hyperelasticity.h"
#include "support/bench.h"

#include <petscds.h>
#include <petscsnes.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define STATE                                                                                                          \
  PetscInt dim, PetscInt Nf, PetscInt NfAux, const PetscInt uOff[], const PetscInt uOff_x[], const PetscScalar u[],    \
      const PetscScalar u_t[], const PetscScalar u_x[], const PetscInt aOff[], const PetscInt aOff_x[],                \
      const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal t
#define CONSTANTS PetscInt num_constants, const PetscScalar k[]

enum { LAMBDA, MU, PRESSURE, NUM_CONSTANTS };
static const Material material = {.lambda = 0.6, .mu = 0.4};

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

typedef struct {
  PetscInt degree;
  PetscReal dofs, pressure;
} Setting;

typedef struct {
  DM dm;
  SNES snes;
  Mat A;
  Vec u, F;
} Solid;

static PetscErrorCode SetForms(const Setting *problem, DM dm) {
  const PetscInt clamped = 6, loaded = 5;
  PetscWeakForm form;
  PetscInt boundary;
  DMLabel label;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, NULL, Stress));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Tangent));
  PetscCall(PetscDSSetConstants(ds, NUM_CONSTANTS, (PetscScalar[]){material.lambda, material.mu, problem->pressure}));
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

static PetscErrorCode CreateSolid(const Setting *problem, Solid *s) {
  const int side = (int)PetscMax(round((cbrt(problem->dofs / 3) - 1) / (double)problem->degree), 1);
  char options[128];
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(options, sizeof options, "-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_box_faces %d,%d,%d",
                          side, side, side));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(DMCreate(PETSC_COMM_WORLD, &s->dm));
  PetscCall(DMSetType(s->dm, DMPLEX));
  PetscCall(DMSetMatType(s->dm, MATSUMAC));
  PetscCall(DMSetFromOptions(s->dm));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 3, 3, PETSC_FALSE, problem->degree, PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(s->dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(s->dm));
  PetscCall(SetForms(problem, s->dm));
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

static PetscErrorCode DestroySolid(Solid *s) {
  PetscFunctionBeginUser;
  PetscCall(VecDestroy(&s->u));
  PetscCall(VecDestroy(&s->F));
  PetscCall(MatDestroy(&s->A));
  PetscCall(SNESDestroy(&s->snes));
  PetscCall(DMDestroy(&s->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Residual(void *context) {
  const Solid *s = context;

  return SNESComputeFunction(s->snes, s->u, s->F);
}

static PetscErrorCode Jacobian(void *context) {
  const Solid *s = context;

  return SNESComputeJacobian(s->snes, s->u, s->A, s->A);
}

static PetscErrorCode OwnResidual(void *context) {
  const Solid *s = context;

  return DMSumacComputeResidual(s->dm, "residual", 0, s->u, s->F);
}

static PetscErrorCode OwnJacobian(void *context) {
  const Solid *s = context;

  PetscFunctionBeginUser;
  PetscCall(OwnResidual(context));
  PetscCall(DMSumacComputeMatrix(s->dm, "jacobian", 0, s->A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddOwnTerms(DM dm) {
  DMSumacTerm terms[2];
  Vec state;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, "residual", SUMAC_QFUNCTION_FILE(stress), "stress", SUMAC_NONLINEAR, &terms[0]));
  PetscCall(DMSumacAddTerm(dm, "jacobian", SUMAC_QFUNCTION_FILE(tangent), "tangent", SUMAC_SYMMETRIC, &terms[1]));
  for (int i = 0; i < 2; i++) {
    PetscCall(DMSumacTermSetParameters(terms[i], sizeof material, &material));
    PetscCall(DMSumacTermAddInput(terms[i], 0, SUMAC_GRADIENT));
    PetscCall(DMSumacTermAddOutput(terms[i], 0, SUMAC_GRADIENT));
  }
  PetscCall(DMSumacTermCreateStoredVector(terms[0], STATE_SIZE, &state));
  PetscCall(DMSumacTermAddStoredOutput(terms[0], state));
  PetscCall(DMSumacTermAddStoredInput(terms[1], state));
  PetscCall(VecDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `norm` is that of a product, by which the contenders are compared. */
static PetscErrorCode Run(const char name[], Solid *s, Work *residual, Work *jacobian, PetscReal *norm) {
  double seconds[3];
  SumacDevice device;
  PetscInt size;

  PetscFunctionBeginUser;
  for (int i = 0; i < 4; i++) {
    PetscCall(residual(s));
    PetscCall(jacobian(s));
  }
  PetscCall(OpenDeviceOf(s->A, &device));
  PetscCall(Time(device, residual, s, &seconds[0]));
  PetscCall(Time(device, jacobian, s, &seconds[1]));
  PetscCall(TimeProduct(device, s->A, s->u, &seconds[2]));
  SumacDeviceDestroy(&device);
  PetscCall(MatMult(s->A, s->u, s->F));
  PetscCall(VecNorm(s->F, NORM_2, norm));
  PetscCall(VecGetSize(s->u, &size));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%" PetscInt_FMT ",%.3g,%.3g,%.3g\n", name, size, 1e3 * seconds[0],
                        1e3 * seconds[1], 1e3 * seconds[2]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Setting problem = {.degree = 3, .dofs = 1e5};
  PetscReal norms[3];
  Solid solid;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &problem.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &problem.dofs, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-pressure", &problem.pressure, NULL));
  const int count = problem.pressure == 0 ? 3 : 2;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "contender,dofs,residual_ms,jacobian_ms,product_ms\n"));
  for (int i = 0; i < count; i++) {
    PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_trace", i == 1 ? "0" : "1"));
    PetscCall(CreateSolid(&problem, &solid));
    if (i < 2) PetscCall(Run(i == 0 ? "traced" : "host", &solid, Residual, Jacobian, &norms[i]));
    if (i == 2) PetscCall(AddOwnTerms(solid.dm));
    if (i == 2) PetscCall(Run("hand-written", &solid, OwnResidual, OwnJacobian, &norms[i]));
    PetscCall(DestroySolid(&solid));
    PetscCheck(fabs(norms[i] - norms[0]) <= 1e-12 * norms[0], PETSC_COMM_WORLD, PETSC_ERR_PLIB, "the products differ");
  }
  PetscCall(PetscFinalize());
  return 0;
}
