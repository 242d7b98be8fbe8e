static const char help[] =
    "Times the product of the symmetric interior penalty method, beside that of its cells alone.\n"
    "  interior_penalty -mesh distorted -degree 4 -dofs 1e7 -dm_vec_type cuda\n\n";

#include "../examples/dg.h"
#include "support/bench.h"

static PetscErrorCode CreateBrokenSpace(const Case *c, DM *dm) {
  DMPolytopeType type = c->mesh->has_tetrahedra ? DM_POLYTOPE_TETRAHEDRON : DM_POLYTOPE_HEXAHEDRON;
  char options[128];
  double seconds;
  DM continuous;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(CreateSpace(c, &continuous, &seconds));
  PetscCall(DMClone(continuous, dm));
  PetscCall(DMDestroy(&continuous));
  PetscCall(PetscSNPrintf(options, sizeof options, "-dg_petscspace_degree %d -dg_petscdualspace_lagrange_continuity 0",
                          (int)c->degree));
  PetscCall(PetscOptionsInsertString(NULL, options));
  PetscCall(PetscFECreateByCell(PETSC_COMM_SELF, 3, 1, type, "dg_", PETSC_DETERMINE, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(PetscStrncpy(options, VECSTANDARD, sizeof options));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", options, sizeof options, NULL));
  PetscCall(DMSetVecType(*dm, options));
  PetscCall(DMSetMatType(*dm, MATSUMAC));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddCells(DM dm) {
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, "a", SUMAC_QFUNCTION_FILE(laplacian), "laplacian", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddFaces(DM dm, PetscReal penalty) {
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(
      DMSumacAddTerm(dm, "a", SUMAC_QFUNCTION_FILE(interior_penalty), "interior_penalty", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermSetInteriorFaces(term, NULL, 0, NULL));
  PetscCall(DMSumacTermSetParameters(term, sizeof penalty, &penalty));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_NORMAL));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_FACE_SIZE));
  for (int i = 0; i < 4; i++)
    PetscCall((i < 2 ? DMSumacTermAddInput : DMSumacTermAddOutput)(term, 0, i % 2 ? SUMAC_GRADIENT : SUMAC_VALUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Measure(const char name[], DM dm) {
  SumacDevice device;
  double seconds;
  PetscInt size;
  Mat A;
  Vec x;

  PetscFunctionBeginUser;
  PetscCall(DMCreateMatrix(dm, &A));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(DMCreateGlobalVector(dm, &x));
  PetscCall(VecSetRandom(x, NULL));
  PetscCall(VecGetSize(x, &size));
  PetscCall(OpenDeviceOf(A, &device));
  PetscCall(TimeProduct(device, A, x, &seconds));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%s,%" PetscInt_FMT ",%.3g,%.3g\n", name, size, 1e3 * seconds,
                        1e-9 * (double)size / seconds));
  SumacDeviceDestroy(&device);
  PetscCall(VecDestroy(&x));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Case c = {.degree = 4, .dofs = 1e5};
  char mesh[32] = "distorted";
  DM dm;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mesh", mesh, sizeof mesh, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &c.degree, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-dofs", &c.dofs, NULL));
  PetscCall(FindProblem("bp3", &c.problem));
  PetscCall(FindMeshKind(mesh, &c.mesh));
  PetscCall(CreateBrokenSpace(&c, &dm));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "terms,dofs,product_ms,gdof_per_s\n"));
  PetscCall(AddCells(dm));
  PetscCall(Measure("cells", dm));
  PetscCall(AddFaces(dm, (PetscReal)PetscSqr(c.degree + 1)));
  PetscCall(Measure("cells_and_faces", dm));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}
