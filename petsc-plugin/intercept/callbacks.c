/* Puts Sumac in the place of PETSc's own local callbacks of SNES and TS.
 *
 * PETSc scatters to a local vector before it looks up the callback, so a hook on that scatter catches even the first.
 */
#include "ds/ds.h"
#include "intercept/intercept.h"
#include "sys/choice.h"

#include <petsc/private/dmimpl.h>
#include <petscdmshell.h>
#include <petscts.h>

static PetscErrorCode ComputeJacobian(State state, Mat A, Mat B, void *context) {
  PetscFunctionBegin;
  PetscCall(PlexFromForest(&state.dm));
  PetscCall(TakeoverComputeJacobian(&state, A, B, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeResidual(State state, Vec F, void *context) {
  PetscFunctionBegin;
  PetscCall(PlexFromForest(&state.dm));
  PetscCall(TakeoverComputeResidual(&state, F, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SnesJacobian(DM dm, Vec u, Mat A, Mat B, void *context) {
  return ComputeJacobian((State){.dm = dm, .u = u}, A, B, context);
}

static PetscErrorCode SnesResidual(DM dm, Vec u, Vec F, void *context) {
  return ComputeResidual((State){.dm = dm, .u = u}, F, context);
}

static PetscErrorCode TsJacobian(DM dm, PetscReal time, Vec u, Vec rate, PetscReal shift, Mat A, Mat B, void *context) {
  return ComputeJacobian((State){dm, u, rate, time, shift, false}, A, B, context);
}

static PetscErrorCode TsResidual(DM dm, PetscReal time, Vec u, Vec rate, Vec F, void *context) {
  return ComputeResidual((State){dm, u, rate, time, 0, false}, F, context);
}

static PetscErrorCode TsRightHandSide(DM dm, PetscReal time, Vec u, Vec F, void *context) {
  return ComputeResidual((State){dm, u, NULL, time, 0, true}, F, context);
}

/* Setting a local callback also sets the global one that calls it. So a local callback is replaced only if that global
 * one is there already, which a DM that is made for the purpose shows. */
#define Replace(Kind, Global, petscs, ours)                                                                            \
  do {                                                                                                                 \
    __typeof__(&(ours)) local;                                                                                         \
    void (*global)(void), (*usual)(void);                                                                              \
    void *context;                                                                                                     \
    DM probe;                                                                                                          \
                                                                                                                       \
    PetscCall(DM##Kind##Get##Global##Local(dm, &local, &context));                                                     \
    if (local != (petscs)) break;                                                                                      \
    PetscCall(DMShellCreate(PETSC_COMM_SELF, &probe));                                                                 \
    PetscCall(DM##Kind##Set##Global##Local(probe, local, NULL));                                                       \
    PetscCall(DM##Kind##Get##Global(probe, (void *)&usual, NULL));                                                     \
    PetscCall(DMDestroy(&probe));                                                                                      \
    PetscCall(DM##Kind##Get##Global(dm, (void *)&global, NULL));                                                       \
    if (global == usual) PetscCall(DM##Kind##Set##Global##Local(dm, ours, context));                                   \
  } while (0)

/* Asking PETSc for a callback would give the DM empty ones, and it would then not inherit those of a solver's last DM.
 */
static PetscErrorCode ReplaceCallbacks(DM dm, Vec global_vector, InsertMode mode, Vec local_vector, void *unused) {
  const PluginOptions *options = NULL;

  PetscFunctionBegin;
  (void)global_vector, (void)mode, (void)local_vector, (void)unused;
  if (dm->dmsnes || dm->dmts) PetscCall(PluginGetChoice(dm, &options));
  if (!options) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TakeoverBegin(dm, options, false));
  if (dm->dmsnes) Replace(SNES, Jacobian, DMPlexSNESComputeJacobianFEM, SnesJacobian);
  if (dm->dmsnes) Replace(SNES, Function, DMPlexSNESComputeResidualFEM, SnesResidual);
  if (dm->dmts) Replace(TS, IJacobian, DMPlexTSComputeIJacobianFEM, TsJacobian);
  if (dm->dmts) Replace(TS, IFunction, DMPlexTSComputeIFunctionFEM, TsResidual);
  if (dm->dmts) Replace(TS, RHSFunction, DMPlexTSComputeRHSFunctionFEM, TsRightHandSide);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InterceptCallbacks(DM dm) { return DMGlobalToLocalHookAdd(dm, ReplaceCallbacks, NULL, NULL); }

PetscErrorCode InterceptCallbacksForMatrix(DM dm, Mat A) {
  const PluginOptions *options = &MatSumacGetData(A)->options;
  bool is_first = false;

  PetscFunctionBegin;
  PetscCall(PluginChooseByMatrix(dm, options, &is_first));
  if (!is_first) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TakeoverBegin(dm, options, true));
  /* Callbacks that were inherited from another DM are still looked up in that one, where the hook comes too late. */
  PetscCall(ReplaceCallbacks(dm, NULL, INSERT_VALUES, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
