/* Finds the application's DMForests. One makes its matrices by a DMPlex of its own, but has the callbacks itself. */
#include "intercept/intercept.h"
#include "mat/mat.h"

#include <petsc/private/dmimpl.h>

static const char operations_key[] = "SumacForestOperations";

static PetscErrorCode (*construct_p4est)(DM), (*construct_p8est)(DM);

static PetscErrorCode InterceptForest(DM dm);

static PetscErrorCode CreateForestMatrix(DM dm, Mat *A) {
  DMOps petscs;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, operations_key, (void **)&petscs));
  PetscCall(petscs->creatematrix(dm, A));
  if (MatIsSumac(*A)) PetscCall(InterceptCallbacksForMatrix(dm, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CloneForest(DM dm, DM *copy) {
  DMOps petscs;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, operations_key, (void **)&petscs));
  PetscCall(petscs->clone(dm, copy));
  PetscCall(InterceptForest(*copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InterceptForest(DM dm) {
  DMOps petscs;

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, &petscs));
  *petscs = *dm->ops;
  PetscCall(PluginAttach((PetscObject)dm, operations_key, petscs, PluginFreeContents));
  dm->ops->creatematrix = CreateForestMatrix;
  dm->ops->clone = CloneForest;
  PetscCall(InterceptCallbacks(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateForest(PetscErrorCode (*construct)(DM), DM dm) {
  PetscFunctionBegin;
  PetscCall(construct(dm));
  PetscCall(InterceptForest(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateP4est(DM dm) { return CreateForest(construct_p4est, dm); }
static PetscErrorCode CreateP8est(DM dm) { return CreateForest(construct_p8est, dm); }

PetscErrorCode InterceptNewForests(void) {
  PetscFunctionBegin;
  PetscCall(DMInitializePackage());
  PetscCall(PetscFunctionListFind(DMList, DMP4EST, &construct_p4est));
  PetscCall(PetscFunctionListFind(DMList, DMP8EST, &construct_p8est));
  if (construct_p4est) PetscCall(DMRegister(DMP4EST, CreateP4est));
  if (construct_p8est) PetscCall(DMRegister(DMP8EST, CreateP8est));
  PetscFunctionReturn(PETSC_SUCCESS);
}
