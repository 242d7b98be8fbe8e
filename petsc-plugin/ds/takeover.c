/* Puts Sumac in the place of PETSc's own local callbacks of SNES and TS, and gives way where it cannot serve.
 *
 * PETSc scatters to a local vector before it looks up the callback, so a hook on that scatter catches even the first.
 */
#include "ds/ds.h"
#include "mat/mat.h"

#include <petscdmshell.h>
#include <petscts.h>

static const char takeover_key[] = "SumacTakeover";

static PetscErrorCode GetTakeover(DM dm, Takeover **takeover) {
  return PluginGetAttached((PetscObject)dm, takeover_key, (void **)takeover);
}

PetscErrorCode TakeoverCallPetscJacobian(const State *s, Mat A, Mat B, void *context) {
  return s->rate ? DMPlexTSComputeIJacobianFEM(s->dm, s->time, s->u, s->rate, s->shift, A, B, context)
                 : DMPlexSNESComputeJacobianFEM(s->dm, s->u, A, B, context);
}

PetscErrorCode TakeoverCallPetscResidual(const State *s, Vec F, void *context) {
  return s->rate ? DMPlexTSComputeIFunctionFEM(s->dm, s->time, s->u, s->rate, F, context)
                 : DMPlexSNESComputeResidualFEM(s->dm, s->u, F, context);
}

/* Chooses, as PETSc does, which matrix gets the Jacobian and which its preconditioner. Either may be none. */
static PetscErrorCode ChooseMatrices(DM dm, Mat A, Mat B, Mat targets[2]) {
  PetscBool has_jacobian, has_preconditioner, is_differenced;
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(CompatGetRegion(dm, 0, NULL, NULL, &ds));
  PetscCall(PetscDSHasJacobian(ds, &has_jacobian));
  PetscCall(PetscDSHasJacobianPreconditioner(ds, &has_preconditioner));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATMFFD, &is_differenced));
  if (has_jacobian && A == B) has_preconditioner = PETSC_FALSE;
  targets[0] = !has_preconditioner ? B : has_jacobian && !is_differenced ? A : NULL;
  targets[1] = has_preconditioner ? B : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillMatrices(Takeover *takeover, const State *state, bool is_one_matrix, Mat targets[2]) {
  PetscFunctionBegin;
  PluginCallAgreed(PetscObjectComm((PetscObject)state->dm), CheckPreconditionerForms(state->dm, is_one_matrix));
  for (int i = 0; i < 2; i++)
    if (targets[i]) PluginCallLogged(SUMAC_Fill, JacobianFill(takeover, state, DS_JACOBIAN + i, targets[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FallBack(Mat A, const char why[]) {
  PetscFunctionBegin;
  if (MatIsSumac(A)) PetscCall(MatSumacReset(A));
  PetscCall(MatSumacFallBack(A, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeJacobian(const State *state, Mat A, Mat B, void *context) {
  PluginFailure failure;
  Takeover *takeover;
  Mat targets[2];

  PetscFunctionBegin;
  PetscCall(GetTakeover(state->dm, &takeover));
  if (takeover && (MatIsSumac(A) || MatIsSumac(B))) {
    PetscCall(ChooseMatrices(state->dm, A, B, targets));
    PluginTry(&failure, FillMatrices(takeover, state, A == B, targets));
    if (!failure.code) PetscCall(BoundariesAddJacobian(&takeover->sampler, state, targets));
    if (!failure.code && takeover->options.check) PetscCall(CheckJacobian(state, targets[0], targets[1], context));
    if (!failure.code) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(FallBack(A, failure.message));
    PetscCall(FallBack(B, failure.message));
  }
  PetscCall(TakeoverCallPetscJacobian(state, A, B, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddCells(Takeover *takeover, const State *state, Vec F) {
  PetscFunctionBegin;
  PluginCallLogged(SUMAC_Residual, ResidualAddCells(takeover, state, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeResidual(const State *state, Vec F, void *context) {
  PluginFailure failure;
  Takeover *takeover;

  PetscFunctionBegin;
  PetscCall(GetTakeover(state->dm, &takeover));
  if (takeover && takeover->options.residual) {
    PluginTry(&failure, AddCells(takeover, state, F));
    if (!failure.code) PetscCall(BoundariesAddResidual(&takeover->sampler, state, F));
    if (!failure.code && takeover->options.check) PetscCall(CheckResidual(takeover, state, F, context));
    if (!failure.code) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(PluginAnnounce(PetscObjectComm((PetscObject)state->dm), takeover->options.strict,
                             "PETSc integrates and assembles in its own way", failure.message));
    takeover->options.residual = PETSC_FALSE;
  }
  PetscCall(TakeoverCallPetscResidual(state, F, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SnesJacobian(DM dm, Vec u, Mat A, Mat B, void *context) {
  return ComputeJacobian(&(State){.dm = dm, .u = u}, A, B, context);
}

static PetscErrorCode SnesResidual(DM dm, Vec u, Vec F, void *context) {
  return ComputeResidual(&(State){.dm = dm, .u = u}, F, context);
}

static PetscErrorCode TsJacobian(DM dm, PetscReal time, Vec u, Vec rate, PetscReal shift, Mat A, Mat B, void *context) {
  return ComputeJacobian(&(State){dm, u, rate, time, shift}, A, B, context);
}

static PetscErrorCode TsResidual(DM dm, PetscReal time, Vec u, Vec rate, Vec F, void *context) {
  return ComputeResidual(&(State){dm, u, rate, time, 0}, F, context);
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

static PetscErrorCode ReplaceCallbacks(DM dm, Vec global_vector, InsertMode mode, Vec local_vector, void *unused) {
  PetscFunctionBegin;
  (void)global_vector, (void)mode, (void)local_vector, (void)unused;
  if (PluginHasSnesCallbacks(dm)) Replace(SNES, Jacobian, DMPlexSNESComputeJacobianFEM, SnesJacobian);
  if (PluginHasSnesCallbacks(dm)) Replace(SNES, Function, DMPlexSNESComputeResidualFEM, SnesResidual);
  if (PluginHasTsCallbacks(dm)) Replace(TS, IJacobian, DMPlexTSComputeIJacobianFEM, TsJacobian);
  if (PluginHasTsCallbacks(dm)) Replace(TS, IFunction, DMPlexTSComputeIFunctionFEM, TsResidual);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyTakeover(CompatContents contents) {
  Takeover *takeover = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(SamplerDestroy(&takeover->sampler));
  PetscCall(PetscFree(takeover));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TakeoverWatch(DM dm, Mat A) {
  Takeover *takeover;

  PetscFunctionBegin;
  PetscCall(GetTakeover(dm, &takeover));
  if (takeover) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscNew(&takeover));
  takeover->options = MatSumacGetData(A)->options;
  PetscCall(PluginAttach((PetscObject)dm, takeover_key, takeover, DestroyTakeover));
  PetscCall(DMGlobalToLocalHookAdd(dm, ReplaceCallbacks, NULL, NULL));
  /* Callbacks that were inherited from another DM are still looked up in that one, where the hook comes too late. */
  PetscCall(ReplaceCallbacks(dm, NULL, INSERT_VALUES, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
