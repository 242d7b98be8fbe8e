/* Lets the callbacks of DMSumacSetTSForm() serve every kind of time stepper, whichever the options choose later.
 *
 * An explicit stepper refuses a DM that has an implicit function. ARKIMEX takes the mass matrix of its explicit stages
 * for the identity, and calls the same function for those as for Newton's method. */
#include "evaluate/evaluate.h"
#include "intercept/intercept.h"

#include <petsc/private/tsimpl.h>

static const char *const types[] = {TSEULER, TSRK, TSSSP, TSARKIMEX};
static const char data_key[] = "SumacStepper";
static PetscFunctionList constructors;

/* Gives PETSc's own routines. */
static PetscErrorCode GetOwnRoutines(TS ts, struct _TSOps **own) {
  return PluginGetAttached((PetscObject)ts, data_key, (void **)own);
}

static PetscErrorCode SetUpExplicit(TS ts) {
  struct _TSOps *own;
  bool has_form;
  DMTS callbacks;

  PetscFunctionBegin;
  PetscCall(GetOwnRoutines(ts, &own));
  PetscCall(TsHasForm(ts, &has_form));
  PetscCall(DMGetDMTS(ts->dm, &callbacks));
  const __typeof__(callbacks->ops->ifunction) implicit = callbacks->ops->ifunction;
  if (has_form) callbacks->ops->ifunction = NULL;
  const PetscErrorCode code = own->setup(ts);
  callbacks->ops->ifunction = implicit;
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpArkimex(TS ts) {
  bool has_form, is_split = true;
  struct _TSOps *own;

  PetscFunctionBegin;
  PetscCall(GetOwnRoutines(ts, &own));
  PetscCall(TsHasForm(ts, &has_form));
  if (has_form) PetscCall(TsIsSplit(ts, &is_split));
  if (!is_split && ts->equation_type == TS_EQ_UNSPECIFIED) ts->equation_type = TS_EQ_IMPLICIT;
  PetscCall(own->setup(ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StepArkimex(TS ts) {
  struct _TSOps *own;

  PetscFunctionBegin;
  PetscCall(GetOwnRoutines(ts, &own));
  TS last = TsMarkExplicitStage(ts);
  const PetscErrorCode code = own->step(ts);
  TsMarkExplicitStage(last);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeNewtonResidual(SNES snes, Vec U, Vec F, TS ts) {
  struct _TSOps *own;

  PetscFunctionBegin;
  PetscCall(GetOwnRoutines(ts, &own));
  TS last = TsMarkExplicitStage(NULL);
  const PetscErrorCode code = own->snesfunction(snes, U, F, ts);
  TsMarkExplicitStage(last);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateStepper(TS ts) {
  const bool is_arkimex = strcmp(((PetscObject)ts)->type_name, TSARKIMEX) == 0;
  PetscErrorCode (*construct)(TS);
  struct _TSOps *own;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(constructors, ((PetscObject)ts)->type_name, &construct));
  PetscCall(construct(ts));
  PetscCall(PluginCallocSmall(1, &own));
  PetscCall(PluginAttach((PetscObject)ts, data_key, own, PluginFreeContents));
  *own = *ts->ops;
  ts->ops->setup = is_arkimex ? SetUpArkimex : SetUpExplicit;
  if (is_arkimex) ts->ops->step = StepArkimex;
  if (is_arkimex) ts->ops->snesfunction = ComputeNewtonResidual;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForgetSteppers(void) { return PetscFunctionListDestroy(&constructors); }

PetscErrorCode InterceptSteppers(void) {
  PetscErrorCode (*construct)(TS);

  PetscFunctionBegin;
  PetscCall(TSInitializePackage());
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(types); i++) {
    PetscCall(PetscFunctionListFind(TSList, types[i], &construct));
    PetscCall(PetscFunctionListAdd(&constructors, types[i], construct));
    PetscCall(TSRegister(types[i], CreateStepper));
  }
  PetscCall(PetscRegisterFinalize(ForgetSteppers));
  PetscFunctionReturn(PETSC_SUCCESS);
}
