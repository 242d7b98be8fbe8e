static const char help[] =
    "Times the residual, the Jacobian and the product of a neo-Hookean solid: from PetscDS, traced or called on\n"
    "the host, and as attached terms, derived by hand or from the energy. -pressure adds a follower load.\n"
    "  takeover -degree 2 -dofs 1e6 -dm_vec_type cuda\n\n";

#include "support/application.h"
#include "support/tangent.h"

static PetscErrorCode OwnResidual(void *context) {
  const Application *s = context;

  return DMSumacComputeResidual(s->dm, "residual", 0, s->u, s->F);
}

static PetscErrorCode OwnJacobian(void *context) {
  const Application *s = context;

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
    PetscCall(DMSumacTermSetParameters(terms[i], sizeof solid_material, &solid_material));
    PetscCall(DMSumacTermAddInput(terms[i], 0, SUMAC_GRADIENT));
    PetscCall(DMSumacTermAddOutput(terms[i], 0, SUMAC_GRADIENT));
  }
  PetscCall(DMSumacTermCreateStoredVector(terms[0], STATE_SIZE, &state));
  PetscCall(DMSumacTermAddStoredOutput(terms[0], state));
  PetscCall(DMSumacTermAddStoredInput(terms[1], state));
  PetscCall(VecDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DerivedJacobian(void *context) {
  const Application *s = context;

  return DMSumacComputeJacobian(s->dm, "residual", 0, s->u, s->A);
}

static PetscErrorCode AddEnergy(DM dm) {
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(
      DMSumacAddTerm(dm, "residual", SUMAC_QFUNCTION_FILE(strain_energy), "strain_energy", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof solid_material, &solid_material));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddIntegral(term, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `norm` is that of a product, by which the contenders are compared. */
static PetscErrorCode Run(const char name[], Application *s, Work *residual, Work *jacobian, PetscReal *norm) {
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
  Setting problem = {.is_solid = true, .degree = 3, .dofs = 1e5};
  PetscReal norms[4];
  Application solid;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &problem.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &problem.dofs, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-pressure", &problem.pressure, NULL));
  const int count = problem.pressure == 0 ? 4 : 2;
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "contender,dofs,residual_ms,jacobian_ms,product_ms\n"));
  for (int i = 0; i < count; i++) {
    PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_trace", i == 1 ? "0" : "1"));
    PetscCall(CreateApplication(&problem, MATSUMAC, &solid));
    if (i < 2) PetscCall(Run(i == 0 ? "traced" : "host", &solid, ComputeResidual, ComputeJacobian, &norms[i]));
    if (i == 2) PetscCall(AddOwnTerms(solid.dm));
    if (i == 2) PetscCall(Run("hand-written", &solid, OwnResidual, OwnJacobian, &norms[i]));
    if (i == 3) PetscCall(AddEnergy(solid.dm));
    if (i == 3) PetscCall(Run("energy", &solid, OwnResidual, DerivedJacobian, &norms[i]));
    PetscCall(DestroyApplication(&solid));
    PetscCheck(fabs(norms[i] - norms[0]) <= 1e-12 * norms[0], PETSC_COMM_WORLD, PETSC_ERR_PLIB, "the products differ");
  }
  PetscCall(PetscFinalize());
  return 0;
}
