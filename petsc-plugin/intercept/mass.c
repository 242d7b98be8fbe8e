/* Puts Sumac in front of a DMPlex's routines for the mass matrix of its own fields. */
#include "ds/ds.h"
#include "intercept/intercept.h"
#include "sys/choice.h"

#include <petsc/private/dmimpl.h>

static struct _DMOps petscs;

static PetscErrorCode LeaveToPetsc(DM dm, const PluginFailure *failure) {
  PetscFunctionBegin;
  PetscCall(TakeoverRaiseLackOfMemory(dm, failure));
  PetscCall(PluginAnnounce(PetscObjectComm((PetscObject)dm), false, "PETSc integrates the mass matrix on the host",
                           failure->message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateMassMatrix(DM source, DM target, Mat *mass) {
  const PluginOptions *options = NULL;
  PluginFailure failure;

  PetscFunctionBegin;
  if (source == target) PetscCall(PluginGetChoice(source, &options));
  if (options) {
    PluginTry(&failure, MassCreateMatrix(source, options, mass));
    if (!failure.code) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(LeaveToPetsc(source, &failure));
  }
  PetscCall(petscs.createmassmatrix(source, target, mass));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateLumpedMass(DM dm, COMPAT_LUMPED_RESULTS(local, global)) {
  const PluginOptions *options = NULL;
  PluginFailure failure;

  PetscFunctionBegin;
  PetscCall(PluginGetChoice(dm, &options));
  if (options) {
    PluginTry(&failure, MassCreateLumped(dm, options, CompatLumpedLocal(local), global));
    if (!failure.code) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(LeaveToPetsc(dm, &failure));
  }
  PetscCall(CompatCreateLumped(petscs.createmassmatrixlumped, dm, local, global));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void InterceptLearnMass(DM model) { petscs = *model->ops; }

void InterceptMass(DM dm) {
  if (dm->ops->createmassmatrix == petscs.createmassmatrix) dm->ops->createmassmatrix = CreateMassMatrix;
  if (dm->ops->createmassmatrixlumped == petscs.createmassmatrixlumped)
    dm->ops->createmassmatrixlumped = CreateLumpedMass;
}
