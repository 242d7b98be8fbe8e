/* Two forms as the equation F(t, u, u̇) + G(t, u) = 0 of a TS. What PETSc takes its callbacks for depends on the
 * stepper:
 *
 *   stepper    implicit function   right-hand side
 *   implicit   F + G               0
 *   split      F                   -M⁻¹ G
 *   explicit                       -M⁻¹ (F + G), at u̇ = 0
 *
 * M is the derivative of F by u̇. */
#include "evaluate/evaluate.h"

#include <petsc/private/tsimpl.h>

static const char addend_key[] = "SumacExplicitJacobian";
static TS in_explicit_stage;

TS TsMarkExplicitStage(TS ts) {
  TS last = in_explicit_stage;

  in_explicit_stage = ts;
  return last;
}

typedef struct {
  Form *implicit, *explicit; /* The second may be NULL. */
  bool is_split;
} Equation;

static PetscErrorCode GetEquation(TS ts, Equation *equation) {
  PetscBool is_arkimex, is_fully_implicit = PETSC_TRUE;
  DM dm;

  PetscFunctionBegin;
  PetscCall(TSGetDM(ts, &dm));
  PetscCall(FormGetByRole(dm, ROLE_IMPLICIT, &equation->implicit));
  PetscCheck(equation->implicit, PetscObjectComm((PetscObject)ts), PETSC_ERR_ARG_WRONGSTATE,
             "sumac: the stepper's DM has no form. Call DMSumacSetTSForm(), and DMCopyDisc() for each coarse DM.");
  PetscCall(FormGetByRole(dm, ROLE_EXPLICIT, &equation->explicit));
  const Term *term = equation->explicit ? FormFindRate(equation->explicit) : NULL;
  PetscCheck(!term, PetscObjectComm((PetscObject)ts), PETSC_ERR_ARG_WRONG,
             "sumac: QFunction %s takes a rate, so it belongs in the implicit form.", term->name);
  PetscCall(PetscObjectTypeCompare((PetscObject)ts, TSARKIMEX, &is_arkimex));
  if (is_arkimex) PetscCall(TSARKIMEXGetFullyImplicit(ts, &is_fully_implicit));
  equation->is_split = equation->explicit && !is_fully_implicit;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TsIsSplit(TS ts, bool *is_split) {
  Equation equation;

  PetscFunctionBegin;
  PetscCall(GetEquation(ts, &equation));
  *is_split = equation.is_split;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateStateInTime(TS ts, const Equation *equation, PetscReal time, Vec U, Vec U_t,
                                        bool has_essential_rates, LocalState *state) {
  PetscFunctionBegin;
  PetscCall(LocalStateCreate(equation->implicit->dm, time, U, state));
  if (FormFindRate(equation->implicit))
    PetscCall(LocalStateSetRate(state, U_t, has_essential_rates ? ts->time_step : 0));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TsFormResidual(TS ts, PetscReal time, Vec U, Vec U_t, Vec F, void *unused) {
  LOCAL_STATE(state);
  Equation equation;

  PetscFunctionBegin;
  (void)unused;
  PetscCall(GetEquation(ts, &equation));
  PetscCall(CreateStateInTime(ts, &equation, time, U, U_t, true, &state));
  PetscCall(EvaluateResidual(equation.implicit, FORM_RESIDUAL, &state, SUMAC_OVERWRITE, F));
  if (equation.explicit && !equation.is_split)
    PetscCall(EvaluateResidual(equation.explicit, FORM_RESIDUAL, &state, SUMAC_ADD, F));
  if (equation.is_split && ts == in_explicit_stage)
    PetscCall(ExplicitSolveMass(ts, equation.implicit, &state, false, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A lumped mass couples no entry to an essential one. */
static PetscErrorCode TsFormRightHandSide(TS ts, PetscReal time, Vec U, Vec F, void *unused) {
  const bool is_explicit = !ts->usessnes;
  bool is_lumped = false;
  LOCAL_STATE(state);
  Equation equation;

  PetscFunctionBegin;
  (void)unused;
  PetscCall(GetEquation(ts, &equation));
  if (!is_explicit && !equation.is_split) PetscFunctionReturn(VecZeroEntries(F));
  if (is_explicit) PetscCall(ExplicitWantsLumping(ts, &is_lumped));
  PetscCall(CreateStateInTime(ts, &equation, time, U, NULL, is_explicit && !is_lumped, &state));
  if (is_explicit) PetscCall(EvaluateResidual(equation.implicit, FORM_RESIDUAL, &state, SUMAC_OVERWRITE, F));
  if (equation.explicit)
    PetscCall(EvaluateResidual(equation.explicit, FORM_RESIDUAL, &state, is_explicit ? SUMAC_ADD : SUMAC_OVERWRITE, F));
  PetscCall(ExplicitSolveMass(ts, equation.implicit, &state, is_lumped, F));
  PetscCall(VecScale(F, -1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddExplicitJacobian(const Form *form, const LocalState *state, Mat A) {
  Mat addend;

  PetscFunctionBegin;
  PetscCall(PetscObjectQuery((PetscObject)A, addend_key, (PetscObject *)&addend));
  if (!addend) {
    PetscCall(MatDuplicate(A, MAT_DO_NOT_COPY_VALUES, &addend));
    PetscCall(PetscObjectCompose((PetscObject)A, addend_key, (PetscObject)addend));
    PetscCall(PetscObjectDereference((PetscObject)addend));
  }
  PetscCall(EvaluateJacobian(form, state, 0, addend));
  PetscCall(MatAXPY(A, 1, addend, UNKNOWN_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TsFormJacobian(TS ts, PetscReal time, Vec U, Vec U_t, PetscReal shift, Mat A, Mat B,
                                     void *unused) {
  LOCAL_STATE(state);
  Equation equation;
  Mat matrices[2];
  int count;

  PetscFunctionBegin;
  (void)unused;
  PetscCall(GetEquation(ts, &equation));
  PetscCall(CreateStateInTime(ts, &equation, time, U, U_t, true, &state));
  PetscCall(EvaluateChooseMatrices(A, B, matrices, &count));
  for (int i = 0; i < count; i++) {
    PetscCall(EvaluateJacobian(equation.implicit, &state, shift, matrices[i]));
    if (equation.explicit && !equation.is_split) PetscCall(AddExplicitJacobian(equation.explicit, &state, matrices[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TsHasForm(TS ts, bool *has) {
  PetscErrorCode (*function)(TS, PetscReal, Vec, Vec, void *);
  DM dm;

  PetscFunctionBegin;
  PetscCall(TSGetDM(ts, &dm));
  PetscCall(DMTSGetRHSFunction(dm, &function, NULL));
  *has = function == TsFormRightHandSide;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacSetTSForm(DM dm, const char form[], const char explicit_form[]) {
  Form *found;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, form, &found));
  if (explicit_form) PetscCall(FormGet(dm, explicit_form, &found));
  PetscCall(FormSetRole(dm, ROLE_IMPLICIT, form));
  PetscCall(FormSetRole(dm, ROLE_EXPLICIT, explicit_form));
  PetscCall(DMTSSetIFunction(dm, TsFormResidual, NULL));
  PetscCall(DMTSSetIJacobian(dm, TsFormJacobian, NULL));
  PetscCall(DMTSSetRHSFunction(dm, TsFormRightHandSide, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
