static const char help[] = "Products between other work on PETSc's GPU vectors, on streams that wait for no other.\n"
                           "  petsc-streams -dm_vec_type hip -root_device_context_stream_type nonblocking\n";

#include "sys/compat.h"

#include <sumac/petsc.h>

static const char mass[] = "SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) { v[0] = u[0]; }";

/* The vectors are so long that the GPU falls behind the host. */
static PetscErrorCode CreateMassMatrix(Mat *A) {
  DMSumacTerm term;
  PetscFE element;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsInsertString(NULL, "-dm_plex_simplex 0 -dm_plex_box_faces 250,250 -dm_mat_type sumac"));
  PetscCall(DMCreate(PETSC_COMM_WORLD, &dm));
  PetscCall(DMSetType(dm, DMPLEX));
  PetscCall(DMSetFromOptions(dm));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 7, PETSC_DETERMINE, &element));
  PetscCall(DMAddField(dm, NULL, (PetscObject)element));
  PetscCall(PetscFEDestroy(&element));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMSumacAddTermFromString(dm, "mass", mass, "f", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(DMCreateMatrix(dm, A));
  PetscCall(DMSumacComputeMatrix(dm, "mass", 0.0, *A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* x counts up, and the sum of its product is its integral over the unit square. A product that starts early, or a sum
 * that does, meets a smaller count. */
static PetscErrorCode ExpectOrder(Mat A, bool may_copy) {
  enum { ROUNDS = 4, STEPS = 200 };
  const char *backend;
  Vec ones, x, y;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &x, &y));
  PetscCall(VecDuplicate(x, &ones));
  PetscCall(VecSet(ones, 1));
  PetscCall(VecSet(x, 0));
  for (int round = 1; round <= ROUNDS; round++) {
    PetscScalar integral;

    for (int step = 0; step < STEPS; step++) PetscCall(VecAXPY(x, 1, ones));
    PetscCall(MatMult(A, x, y));
    PetscCall(VecDot(y, ones, &integral));
    PetscCheck(PetscAbsReal(integral / (round * STEPS) - 1) < 1e-10, PETSC_COMM_WORLD, PETSC_ERR_PLIB,
               "the integral of %d is %g", round * STEPS, integral);
  }
  PetscCall(MatSumacGetBackend(A, &backend));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "In order on %s\n", backend));
  PetscCheck(strncmp(backend, "cpu", 3) != 0 && (may_copy || !strstr(backend, "copying")), PETSC_COMM_WORLD,
             PETSC_ERR_PLIB, "the products did not run in place on a GPU");
  PetscCall(VecDestroy(&ones));
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kokkos stays on the first context's stream when the user makes another one current. */
static PetscErrorCode ExpectOrderInOwnContext(Mat A) {
  PetscDeviceContext root = NULL, own = NULL;
  VecType type;

  PetscFunctionBeginUser;
  PetscCall(MatGetVecType(A, &type));
  PetscCall(PetscDeviceContextGetCurrentContext(&root));
  PetscCall(PetscDeviceContextDuplicate(root, &own));
  PetscCall(PetscDeviceContextSetUp(own));
  PetscCall(PetscDeviceContextSynchronize(root));
  PetscCall(PetscDeviceContextSetCurrentContext(own));
  PetscCall(ExpectOrder(A, strstr(type, "kokkos") != NULL));
  PetscCall(PetscDeviceContextSynchronize(own));
  PetscCall(PetscDeviceContextSetCurrentContext(root));
  PetscCall(PetscDeviceContextDestroy(&own));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv) {
  Mat A;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(CreateMassMatrix(&A));
  PetscCall(ExpectOrder(A, false));
  PetscCall(ExpectOrderInOwnContext(A));
  PetscCall(MatDestroy(&A));
  PetscCall(PetscFinalize());
  return 0;
}
