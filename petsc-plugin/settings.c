/* The functions that set a matrix's options. */
#include "ds/ds.h"
#include "mat/mat.h"
#include "sys/choice.h"

static PetscErrorCode SetOption(Mat A, size_t offset, const void *value, size_t size) {
  PluginOptions *chosen = NULL;
  DM dm;

  PetscFunctionBegin;
  PluginCheckObject(A, MAT_CLASSID, "the matrix");
  if (!MatIsSumac(A)) PetscFunctionReturn(PETSC_SUCCESS);
  memcpy((char *)&MatSumacGetData(A)->options + offset, value, size);
  PetscCall(MatGetDM(A, &dm));
  if (dm) PetscCall(PluginFindChoice(dm, &chosen));
  if (!chosen) PetscFunctionReturn(PETSC_SUCCESS);
  memcpy((char *)chosen + offset, value, size);
  PetscCall(TakeoverBegin(dm, chosen, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SET_OPTION(A, member, value) SetOption(A, offsetof(PluginOptions, member), &(value), sizeof(value))

PetscErrorCode MatSumacSetBackend(Mat A, MatSumacBackend backend) {
  PetscFunctionBegin;
  PluginCheckEnum(backend, MAT_SUMAC_BACKEND_HIP, "MatSumacBackend");
  PetscCall(SET_OPTION(A, backend, backend));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetAssembly(Mat A, MatSumacAssembly assembly) {
  PetscFunctionBegin;
  PluginCheckEnum(assembly, MAT_SUMAC_ASSEMBLY_FULL, "MatSumacAssembly");
  PetscCall(SET_OPTION(A, assembly, assembly));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetJacobian(Mat A, MatSumacJacobian jacobian) {
  const PetscBool derives = jacobian == MAT_SUMAC_JACOBIAN_DERIVED ? PETSC_TRUE : PETSC_FALSE;

  PetscFunctionBegin;
  PluginCheckEnum(jacobian, MAT_SUMAC_JACOBIAN_DERIVED, "MatSumacJacobian");
  PetscCall(SET_OPTION(A, derives, derives));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetPrecompile(Mat A, const char targets[]) {
  PluginOptions given = {0};

  PetscFunctionBegin;
  PluginCheckPointer(targets, "the targets");
  PluginCheck(strlen(targets) < sizeof given.targets, PETSC_ERR_ARG_SIZ,
              "the list of targets is past the limit of %zu characters.", sizeof given.targets - 1);
  memcpy(given.targets, targets, strlen(targets));
  PetscCall(SET_OPTION(A, targets, given.targets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetGPUEntries(Mat A, PetscBool on) { return SET_OPTION(A, gpu_entries, on); }
PetscErrorCode MatSumacSetDeterministic(Mat A, PetscBool on) { return SET_OPTION(A, deterministic, on); }
PetscErrorCode MatSumacSetStrict(Mat A, PetscBool on) { return SET_OPTION(A, strict, on); }
PetscErrorCode MatSumacSetResidual(Mat A, PetscBool on) { return SET_OPTION(A, residual, on); }
PetscErrorCode MatSumacSetTrace(Mat A, PetscBool on) { return SET_OPTION(A, trace, on); }
PetscErrorCode MatSumacSetCheck(Mat A, PetscBool on) { return SET_OPTION(A, check, on); }
