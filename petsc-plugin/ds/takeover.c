/* Computes a Jacobian or a residual in the place of PETSc, and falls back to PETSc where Sumac cannot. */
#include "ds/ds.h"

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
  if (s->is_explicit) return DMPlexTSComputeRHSFunctionFEM(s->dm, s->time, s->u, F, context);
  return s->rate ? DMPlexTSComputeIFunctionFEM(s->dm, s->time, s->u, s->rate, F, context)
                 : DMPlexSNESComputeResidualFEM(s->dm, s->u, F, context);
}

/* Chooses, as PETSc does, which matrix gets the Jacobian and which its preconditioner. Either may be none. A PetscDS
 * that has only preconditioner forms gets a derived Jacobian where there is a matrix for it. */
static PetscErrorCode ChooseMatrices(DM dm, Mat A, Mat B, Mat targets[2]) {
  PetscBool has_jacobian, has_preconditioner, is_differenced;
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(CompatGetRegion(dm, 0, NULL, NULL, &ds));
  PetscCall(PetscDSHasJacobian(ds, &has_jacobian));
  PetscCall(PetscDSHasJacobianPreconditioner(ds, &has_preconditioner));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATMFFD, &is_differenced));
  if (has_jacobian && A == B) has_preconditioner = PETSC_FALSE;
  targets[0] = !has_preconditioner ? B : A != B && !is_differenced ? A : NULL;
  targets[1] = has_preconditioner ? B : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One evaluation of both matrices. */
typedef struct {
  Mat targets[2];
  DsWanted wanted[2];
  Integrals integrals[2];
} Matrices;

static void MatricesDestroy(Matrices *m) {
  for (int i = 0; i < 2; i++) (void)IntegralsDestroy(&m->integrals[i]);
}

static DsWanted ChooseForms(const PluginOptions *options, bool has_two_matrices, int which) {
  const bool has_both = CompatHasBoundaryPreconditioners();
  DsWanted wanted = {.part = DS_JACOBIAN + which, .derives = options->derives};

  wanted.boundary_parts[DS_JACOBIAN] = !has_two_matrices || which == (has_both ? 0 : 1);
  wanted.boundary_parts[DS_PRECONDITIONER] = has_both && (!has_two_matrices || which == 1);
  return wanted;
}

static PetscErrorCode FillMatrices(Takeover *takeover, const State *state, bool is_one_matrix, Matrices *m) {
  PetscFunctionBegin;
  PluginCallAgreed(PetscObjectComm((PetscObject)state->dm), CheckPreconditionerForms(state->dm, is_one_matrix));
  for (int i = 0; i < 2; i++) {
    m->wanted[i] = ChooseForms(&takeover->options, m->targets[1] != NULL, i);
    if (m->targets[i])
      PluginCallLogged(SUMAC_Fill, JacobianFill(takeover, state, &m->wanted[i], &m->integrals[i], m->targets[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FinishMatrices(const Takeover *takeover, const State *state, const Matrices *m, void *context) {
  Mat compared = m->targets[0];

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++)
    if (m->targets[i]) PetscCall(BoundariesAddJacobian(&m->integrals[i], m->targets[1] ? 2 : 1, i, m->targets[i]));
  if (!takeover->options.check) PetscFunctionReturn(PETSC_SUCCESS);
  for (int i = 0; i < m->integrals[0].num_regions; i++)
    if (m->integrals[0].at[i].derives) compared = NULL;
  if (compared != m->targets[0]) PetscCall(CheckDerivedJacobian(state, m->targets[0], context));
  if (compared || m->targets[1]) PetscCall(CheckJacobian(state, compared, m->targets[1], context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TakeoverRaiseLackOfMemory(DM dm, const PluginFailure *failure) {
  PetscFunctionBegin;
  /* PETSc reports a GPU that is out of memory by these codes. */
  const bool is_the_gpus = failure->code == PETSC_ERR_GPU || failure->code == PETSC_ERR_GPU_RESOURCE;
  PetscCheck(failure->code != PETSC_ERR_MEM && !is_the_gpus, PetscObjectComm((PetscObject)dm), failure->code,
             "sumac: %s", failure->message);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ClearAndFallBack(Mat A, const char why[]) {
  PetscFunctionBegin;
  if (MatIsSumac(A)) PetscCall(MatSumacReset(A));
  PetscCall(MatSumacFallBack(A, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TakeoverComputeJacobian(const State *state, Mat A, Mat B, void *context) {
  PLUGIN_SCOPED_BY(MatricesDestroy) Matrices matrices = {0};
  PluginFailure failure;
  Takeover *takeover;

  PetscFunctionBegin;
  PetscCall(GetTakeover(state->dm, &takeover));
  if (takeover && (MatIsSumac(A) || MatIsSumac(B))) {
    PetscCall(ChooseMatrices(state->dm, A, B, matrices.targets));
    PluginTry(&failure, FillMatrices(takeover, state, A == B, &matrices));
    if (!failure.code) PetscFunctionReturn(FinishMatrices(takeover, state, &matrices, context));
    PetscCall(TakeoverRaiseLackOfMemory(state->dm, &failure));
    PetscCall(ClearAndFallBack(A, failure.message));
    PetscCall(ClearAndFallBack(B, failure.message));
  }
  PetscCall(TakeoverCallPetscJacobian(state, A, B, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddLogged(Takeover *takeover, const State *state, Integrals *integrals, Vec F) {
  PetscFunctionBegin;
  PluginCallLogged(SUMAC_Residual, ResidualAdd(takeover, state, integrals, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TakeoverComputeResidual(const State *state, Vec F, void *context) {
  PLUGIN_SCOPED_BY(IntegralsDestroy) Integrals integrals = {0};
  PluginFailure failure;
  Takeover *takeover;

  PetscFunctionBegin;
  PetscCall(GetTakeover(state->dm, &takeover));
  if (takeover && takeover->options.residual) {
    PluginTry(&failure, AddLogged(takeover, state, &integrals, F));
    if (!failure.code) PetscCall(BoundariesAddResidual(&integrals, F));
    if (!failure.code && takeover->options.check) PetscCall(CheckResidual(takeover, state, F, context));
    if (!failure.code) PetscFunctionReturn(GhostSumApply(&takeover->ghost_sum, state->dm, &takeover->options, F));
    PetscCall(TakeoverRaiseLackOfMemory(state->dm, &failure));
    PetscCall(PluginAnnounce(PetscObjectComm((PetscObject)state->dm), takeover->options.strict,
                             "PETSc integrates and assembles in its own way", failure.message));
    takeover->options.residual = PETSC_FALSE;
  }
  PetscCall(TakeoverCallPetscResidual(state, F, context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyTakeover(CompatContents contents) {
  Takeover *takeover = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(SamplerDestroy(&takeover->sampler));
  for (int i = 0; i < 2; i++) PetscCall(PlanDestroy(&takeover->residuals[i]));
  PetscCall(GhostSumDestroy(&takeover->ghost_sum));
  PetscCall(VecDestroy(&takeover->work));
  PetscCall(PetscFree(takeover->refusals.at));
  PetscCall(PetscFree(takeover));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TakeoverBegin(DM dm, const PluginOptions *options, bool replace_options) {
  Takeover *takeover;

  PetscFunctionBegin;
  PetscCall(PlexFromForest(&dm));
  PetscCall(GetTakeover(dm, &takeover));
  if (takeover && replace_options) takeover->options = *options;
  if (takeover) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(1, &takeover));
  takeover->options = *options;
  PetscCall(PluginAttach((PetscObject)dm, takeover_key, takeover, DestroyTakeover));
  PetscFunctionReturn(PETSC_SUCCESS);
}
