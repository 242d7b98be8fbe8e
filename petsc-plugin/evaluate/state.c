/* From global vectors to the local ones that terms read. */
#include "evaluate/evaluate.h"
#include "project/project.h"

static PetscErrorCode CheckVectorOnRank(const Form *form, Vec vec, const char name[]) {
  PetscInt length;

  PetscFunctionBegin;
  PluginCheckObject(vec, VEC_CLASSID, name);
  PetscCall(VecGetLocalSize(vec, &length));
  PetscCall(FormCheckLength(form, name, length));
  PetscCall(PluginCheckSameRanks(vec, form->dm, "the vectors and the DM"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCheckVector(const Form *form, Vec vec, const char name[]) {
  PetscFunctionBegin;
  PetscCall(PlexPrepare(form->dm));
  PluginCallAgreed(PetscObjectComm((PetscObject)form->dm), CheckVectorOnRank(form, vec, name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ScatterToLocal(DM dm, Vec global, Vec *local) {
  PetscFunctionBegin;
  if (!*local) PetscCall(DMGetLocalVector(dm, local));
  PetscCall(VecZeroEntries(*local));
  if (global) PetscCall(DMGlobalToLocal(dm, global, INSERT_VALUES, *local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalStateCreate(DM dm, PetscReal time, Vec U, LocalState *state) {
  PetscFunctionBegin;
  *state = (LocalState){.dm = dm, .time = time};
  PetscCall(PlexPrepare(dm));
  PetscCall(ScatterToLocal(dm, U, &state->u));
  PluginCallAgreed(PetscObjectComm((PetscObject)dm), EssentialInsertForTerms(dm, time, state->u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormCheckSteady(const Form *form) {
  const Term *term = FormFindRate(form);

  PetscFunctionBegin;
  PetscCheck(!term, PetscObjectComm((PetscObject)form->dm), PETSC_ERR_ARG_WRONG,
             "sumac: QFunction %s takes a rate, which only a TS has. Give its form to DMSumacSetTSForm().", term->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalStateCreateSteady(const Form *form, PetscReal time, Vec U, LocalState *state) {
  PetscFunctionBegin;
  PetscCall(FormCheckSteady(form));
  if (U) PetscCall(FormCheckVector(form, U, "the state"));
  *state = (LocalState){.dm = form->dm, .time = time};
  for (const Term *term = form->terms; term && !state->u; term = term->next)
    if (TermHasArgument(term, ARGUMENT_INPUT)) PetscCall(LocalStateCreate(form->dm, time, U, state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalStateSetRate(LocalState *state, Vec U_t, PetscReal time_step) {
  PetscFunctionBegin;
  PetscCall(ScatterToLocal(state->dm, U_t, &state->rate));
  if (time_step != 0)
    PluginCallAgreed(PetscObjectComm((PetscObject)state->dm),
                     EssentialInsertRatesForTerms(state->dm, state->time, time_step, state->rate));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocalStateDestroy(LocalState *state) {
  PetscFunctionBegin;
  if (state->u) PetscCall(DMRestoreLocalVector(state->dm, &state->u));
  if (state->rate) PetscCall(DMRestoreLocalVector(state->dm, &state->rate));
  PetscFunctionReturn(PETSC_SUCCESS);
}
