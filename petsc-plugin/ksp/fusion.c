#include "ksp/ksp.h"

PetscErrorCode KspFindObstacle(KSP ksp, bool transposed, const char **obstacle) {
  PetscBool is_sumac, is_diagonal;
  MatNullSpace null_space;
  Mat A;
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetOperators(pc, &A, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSUMAC, &is_sumac));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &is_diagonal, PCJACOBI, PCNONE, ""));
  PetscCall(transposed ? MatGetTransposeNullSpace(A, &null_space) : MatGetNullSpace(A, &null_space));
  if (null_space) *obstacle = "the matrix has a null space";
  if (!is_diagonal) *obstacle = "the preconditioner is neither jacobi nor none";
  if (!is_sumac) *obstacle = "the matrix is no sumac matrix";
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KspViewFusion(const char obstacle[], const PluginDevice *device, PetscViewer viewer) {
  if (obstacle) return PetscViewerASCIIPrintf(viewer, "  unfused, since %s\n", obstacle);
  return device ? PetscViewerASCIIPrintf(viewer, "  fused, on %s\n", SumacDeviceGetName(device->core)) : PETSC_SUCCESS;
}
