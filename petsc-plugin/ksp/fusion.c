#include "ksp/ksp.h"

#include <petsc/private/kspimpl.h>

PetscErrorCode KspFindObstacle(KSP ksp, PcOnArrays *on_arrays, const char **obstacle) {
  PetscErrorCode (*get_on_arrays)(PC, PcOnArrays *);
  PetscBool is_sumac, is_diagonal;
  MatNullSpace null_space;
  Mat A;
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCGetOperators(pc, &A, NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSUMAC, &is_sumac));
  PetscCall(PetscObjectTypeCompareAny((PetscObject)pc, &is_diagonal, PCJACOBI, PCNONE, ""));
  PetscCall(ksp->transpose_solve ? MatGetTransposeNullSpace(A, &null_space) : MatGetNullSpace(A, &null_space));
  if (null_space) *obstacle = "the matrix has a null space";
  PetscCall(PetscObjectQueryFunction((PetscObject)pc, PC_ON_ARRAYS_KEY, &get_on_arrays));
  if (on_arrays && get_on_arrays) PetscCall(get_on_arrays(pc, on_arrays));
  if (!is_diagonal && !on_arrays) *obstacle = "the preconditioner is neither jacobi nor none";
  if (!is_diagonal && on_arrays && !on_arrays->queue)
    *obstacle = "the preconditioner is neither jacobi nor none, nor Sumac's own cycle";
  if (!is_sumac) *obstacle = "the matrix is no sumac matrix";
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KspViewFusion(const char obstacle[], const PluginDevice *device, PetscViewer viewer) {
  if (obstacle) return PetscViewerASCIIPrintf(viewer, "  unfused, since %s\n", obstacle);
  return device ? PetscViewerASCIIPrintf(viewer, "  fused, on %s\n", SumacDeviceGetName(device->core)) : PETSC_SUCCESS;
}
