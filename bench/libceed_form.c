static const char help[] = "Times MatMult with a QFunction of Sumac's form, and with the same physics in libCEED's.\n"
                           "  libceed_form -problem bp3 -degree 4 -dofs 1e6 [-dm_vec_type cuda]\n\n";

#include "support/bench.h"

#include <string.h>

/* Calls the two functions that would store the geometry and apply it, so that nothing is stored. */
static const char fused[] =
    "#include \"%s\"\n"
    "CEED_QFUNCTION(Fused)(void *c, CeedInt n, const CeedScalar *const *in, CeedScalar *const *out) {\n"
    "  CeedScalar qdata[6], *const made[] = {qdata};\n"
    "  const CeedScalar *const taken[] = {in[2], qdata};\n"
    "  return %s(c, 1, in, made) || %s(c, 1, taken, out);\n"
    "}\n";

static PetscErrorCode AddGeometry(DMSumacTerm term) {
  PetscFunctionBeginUser;
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_JACOBIAN));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_WEIGHT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFields(DMSumacTerm term, SumacEvaluation evaluation) {
  PetscFunctionBeginUser;
  PetscCall(DMSumacTermAddInput(term, 0, evaluation));
  PetscCall(DMSumacTermAddOutput(term, 0, evaluation));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the forms "recomputed" and "stored", from the file that libCEED itself runs in bps. */
static PetscErrorCode AddForms(const Problem *problem, DM dm) {
  const bool is_mass = problem->evaluation == SUMAC_VALUE;
  const char *const set_up = is_mass ? "Measure" : "Metric";
  char apply[32], source[sizeof fused + sizeof LIBCEED_PHYSICS + 64];
  DMSumacTerm term;
  Vec qdata, F;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(apply, sizeof apply, "%s%d", is_mass ? "Mass" : "Diffusion", problem->components));
  PetscCall(PetscSNPrintf(source, sizeof source, fused, LIBCEED_PHYSICS, set_up, apply));
  PetscCall(DMSumacAddTermFromString(dm, "recomputed", source, "Fused", SUMAC_SYMMETRIC, &term));
  PetscCall(AddGeometry(term));
  PetscCall(AddFields(term, problem->evaluation));

  PetscCall(DMSumacAddTerm(dm, "set up", LIBCEED_PHYSICS, set_up, SUMAC_NONLINEAR, &term));
  PetscCall(AddGeometry(term));
  PetscCall(DMSumacTermCreateStoredVector(term, is_mass ? 1 : 6, &qdata));
  PetscCall(DMSumacTermAddStoredOutput(term, qdata));
  PetscCall(DMCreateGlobalVector(dm, &F));
  PetscCall(DMSumacComputeResidual(dm, "set up", 0, NULL, F));
  PetscCall(DMSumacAddTerm(dm, "stored", LIBCEED_PHYSICS, apply, SUMAC_SYMMETRIC, &term));
  PetscCall(AddFields(term, problem->evaluation));
  PetscCall(DMSumacTermAddStoredInput(term, qdata));
  PetscCall(VecDestroy(&qdata));
  PetscCall(VecDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Compare(DM dm) {
  static const char *const forms[] = {"a", "recomputed", "stored"};
  double seconds[3];
  SumacDevice device;
  const char *backend;
  PetscReal size, error;
  PetscInt length;
  Vec x, y[3];
  Mat A[3];

  PetscFunctionBeginUser;
  PetscCall(DMSetMatType(dm, MATSUMAC));
  PetscCall(DMCreateGlobalVector(dm, &x));
  PetscCall(VecSetRandom(x, NULL));
  PetscCall(VecGetSize(x, &length));
  for (int i = 0; i < 3; i++) {
    PetscCall(DMCreateMatrix(dm, &A[i]));
    PetscCall(DMSumacComputeMatrix(dm, forms[i], 0, A[i]));
    PetscCall(VecDuplicate(x, &y[i]));
    PetscCall(MatMult(A[i], x, y[i]));
  }
  PetscCall(VecNorm(y[0], NORM_2, &size));
  PetscCall(MatSumacGetBackend(A[0], &backend));
  PetscCall(OpenDeviceOf(A[0], &device));
  PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "# %s, %" PetscInt_FMT " DoFs\nform,geometry,gdofs,of_native\n", backend, length));
  for (int i = 0; i < 3; i++) {
    PetscCall(TimeProduct(device, A[i], x, &seconds[i]));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%s,%.3g,%.2f\n", i ? "libceed" : "native", forms[i ? i : 1],
                          (double)length / seconds[i] / 1e9, seconds[0] / seconds[i]));
    if (i == 0) continue;
    PetscCall(VecAXPY(y[i], -1, y[0]));
    PetscCall(VecNorm(y[i], NORM_2, &error));
    PetscCheck(error <= 1e-12 * size, PETSC_COMM_WORLD, PETSC_ERR_PLIB, "the products differ by %g", error / size);
  }
  for (int i = 0; i < 3; i++) {
    PetscCall(MatDestroy(&A[i]));
    PetscCall(VecDestroy(&y[i]));
  }
  PetscCall(VecDestroy(&x));
  SumacDeviceDestroy(&device);
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Case c = {.degree = 4, .dofs = 1e6};
  char name[32] = "bp3";
  double seconds;
  Vec state;
  DM dm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-problem", name, sizeof name, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &c.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &c.dofs, NULL));
  PetscCheck(strncmp(name, "bp", 2) == 0, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-problem goes from bp1 to bp6");
  PetscCall(FindProblem(name, &c.problem));
  PetscCall(FindMeshKind("distorted", &c.mesh));
  PetscCall(CreateSpace(&c, &dm, &seconds));
  PetscCall(AddForm(&c, dm, &state));
  PetscCall(AddForms(c.problem, dm));
  PetscCall(Compare(dm));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
