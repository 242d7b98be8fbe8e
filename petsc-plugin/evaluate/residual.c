/* A form's residual: its outputs, and the derivatives of its integrals. */
#include "evaluate/evaluate.h"

PetscErrorCode EvaluateGetOperator(Form *form, FormUse use, const char key[], const LocalState *state, Operator **op) {
  const PluginOptions *options;
  Operator **kept;

  PetscFunctionBegin;
  PetscCall(FormGetOptions(form, &options));
  PetscCall(OperatorGetAttached((PetscObject)form->dm, key, &kept));
  FormBindRates(form, state->rate);
  const PetscErrorCode code = OperatorUpdate(form, use, options, state->time, SUMAC_PRODUCT, kept);
  FormBindRates(form, NULL);
  PetscCall(code);
  *op = *kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `owner` is the user's form that this one is, or was written from. */
static PetscErrorCode ApplyToState(const Form *owner, Form *form, FormUse use, const LocalState *state, SumacMode mode,
                                   Vec F) {
  PluginFailure failure = {0};
  bool has_input = false;
  Operator *op;
  char key[64];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(key, sizeof key, "Sumac%s%lld_%d", form == owner ? "Residual" : "Energies",
                          (long long)owner->id, (int)use));
  PetscCall(EvaluateGetOperator(form, use, key, state, &op));
  for (const Term *term = form->terms; term; term = term->next) has_input |= TermHasArgument(term, ARGUMENT_INPUT);
  PetscCall(OperatorApply(op, SUMAC_PRODUCT, mode, has_input ? state->u : NULL, F));
  PluginDefer(&failure, FrozenFormWriteStored(op->form));
  PetscCall(PluginRaiseDeferred(op->comm, op->device->may_fault, &failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyAllTerms(Form *form, FormUse use, const LocalState *state, SumacMode mode, Vec F) {
  bool has_outputs = false;
  Form *energies;

  PetscFunctionBegin;
  for (const Term *term = form->terms; term; term = term->next)
    has_outputs |= !TermHasArgument(term, ARGUMENT_INTEGRAL);
  PetscCall(DerivativesGetEnergies(form, state->time, &energies));
  if (!energies && !has_outputs && mode == SUMAC_OVERWRITE) PetscCall(VecZeroEntries(F));
  if (energies) PetscCall(ApplyToState(form, energies, use, state, mode, F));
  if (has_outputs) PetscCall(ApplyToState(form, form, use, state, energies ? SUMAC_ADD : mode, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EvaluateResidual(Form *form, FormUse use, const LocalState *state, SumacMode mode, Vec F) {
  PetscFunctionBegin;
  PluginCallLogged(SUMAC_Residual, ApplyAllTerms(form, use, state, mode, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacComputeResidual(DM dm, const char form[], PetscReal time, Vec U, Vec F) {
  LOCAL_STATE(state);
  Form *found;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, form, &found));
  PetscCall(FormCheckVector(found, F, "the residual"));
  PetscCall(LocalStateCreateSteady(found, time, U, &state));
  PetscCall(EvaluateResidual(found, FORM_RESIDUAL, &state, SUMAC_OVERWRITE, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}
