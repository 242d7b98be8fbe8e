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

/* Anchors and basis transforms act in DMGlobalToLocal(), on the essential values too. So those then come first. */
static PetscErrorCode FillLocal(const LocalState *state, Vec global,
                                PetscErrorCode (*insert)(const LocalState *, PetscReal), PetscReal time_step,
                                Vec *local) {
  PLUGIN_SCOPED_OBJECT Vec zeros = NULL;
  MPI_Comm comm = PetscObjectComm((PetscObject)state->dm);
  bool is_constrained = false;

  PetscFunctionBegin;
  PetscCall(PlexIsConstrained(state->dm, &is_constrained));
  if (!*local) PetscCall(DMGetLocalVector(state->dm, local));
  PetscCall(VecZeroEntries(*local));
  if (insert && is_constrained) PluginCallAgreed(comm, insert(state, time_step));
  if (!global && is_constrained) PetscCall(DMCreateGlobalVector(state->dm, &zeros));
  if (global || zeros) PetscCall(DMGlobalToLocal(state->dm, global ? global : zeros, INSERT_VALUES, *local));
  if (insert && !is_constrained) PluginCallAgreed(comm, insert(state, time_step));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsertEssentialValues(const LocalState *state, PetscReal time_step) {
  (void)time_step;
  return EssentialInsertForTerms(state->dm, state->time, state->u);
}

static PetscErrorCode InsertEssentialRates(const LocalState *state, PetscReal time_step) {
  return EssentialInsertRatesForTerms(state->dm, state->time, time_step, state->rate);
}

PetscErrorCode LocalStateCreate(DM dm, PetscReal time, Vec U, LocalState *state) {
  PetscFunctionBegin;
  *state = (LocalState){.dm = dm, .time = time};
  PetscCall(PlexPrepare(dm));
  PetscCall(FillLocal(state, U, InsertEssentialValues, 0, &state->u));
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
  return FillLocal(state, U_t, time_step != 0 ? InsertEssentialRates : NULL, time_step, &state->rate);
}

PetscErrorCode LocalStateDestroy(LocalState *state) {
  PetscFunctionBegin;
  if (state->u) PetscCall(DMRestoreLocalVector(state->dm, &state->u));
  if (state->rate) PetscCall(DMRestoreLocalVector(state->dm, &state->rate));
  PetscFunctionReturn(PETSC_SUCCESS);
}
