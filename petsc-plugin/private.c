/* What PETSc's public headers cannot do. Only this file and the solvers use its private ones. */
#include "plugin.h"

#include <petsc/private/dmimpl.h>
#include <string.h>

static const char original_key[] = "SumacOriginalCreateMatrix_C";

/* DMPlex decides on the graph before the Mat knows its DM, and the switch that stops it has no getter. So the type is
 * found here as DMPlex will find it: the DM's, unless -mat_type, which it reads with no prefix, says otherwise. */
static PetscErrorCode CreateMatrix(DM dm, Mat *A) {
  PetscErrorCode (*original)(DM, Mat *);
  const PetscBool skip = dm->prealloc_skip;
  PetscBool has_option;
  char option[256];

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)dm, original_key, &original));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-mat_type", option, sizeof option, &has_option));
  const bool is_sumac = strcmp(has_option ? option : dm->mattype, MATSUMAC) == 0;
  if (is_sumac) dm->prealloc_skip = PETSC_TRUE;
  const PetscErrorCode code = original(dm, A);
  dm->prealloc_skip = skip;
  PetscCall(code);
  if (is_sumac && PluginIsGpuVecType(dm->vectype)) PetscCall(MatSetVecType(*A, dm->vectype));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginSkipPreallocation(DM dm) {
  PetscFunctionBegin;
  if (dm->ops->creatematrix == CreateMatrix) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscObjectComposeFunction((PetscObject)dm, original_key, dm->ops->creatematrix));
  dm->ops->creatematrix = CreateMatrix;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PluginGetState(PetscObject object, PetscObjectState *state) {
  return PetscObjectStateGet(object, state);
}

PetscErrorCode PluginIncreaseState(PetscObject object) { return PetscObjectStateIncrease(object); }
