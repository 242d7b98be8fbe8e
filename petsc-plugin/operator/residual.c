/* A form's residual. */
#include "operator/operator.h"
#include "project/project.h"

static PetscErrorCode CheckFormVector(const Form *form, Vec vec, const char name[]) {
  PetscInt length;

  PetscFunctionBegin;
  PluginCheckObject(vec, VEC_CLASSID, name);
  PetscCall(VecGetLocalSize(vec, &length));
  PetscCall(FormCheckLength(form, name, length));
  PetscCall(PluginCheckSameRanks(vec, form->dm, "the vectors and the DM"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckVectors(const Form *form, Vec U, Vec F) {
  PetscFunctionBegin;
  PetscCall(CheckFormVector(form, F, "the residual"));
  if (U) PetscCall(CheckFormVector(form, U, "the state"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToState(const Form *form, Operator *op, PetscReal time, Vec U, Vec local, Vec F) {
  PluginFailure failure = {0};

  PetscFunctionBegin;
  if (local) {
    PetscCall(VecZeroEntries(local));
    if (U) PetscCall(DMGlobalToLocal(form->dm, U, INSERT_VALUES, local));
    PluginCallAgreed(op->comm, EssentialInsertForTerms(form->dm, time, local));
  }
  PetscCall(OperatorApply(op, SUMAC_PRODUCT, SUMAC_OVERWRITE, local, F));
  PluginDefer(&failure, FrozenFormWriteStored(op->form));
  PetscCall(PluginRaiseDeferred(op->comm, op->device->may_fault, &failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeResidual(Form *form, PetscReal time, Vec U, Vec F) {
  const PluginOptions *options;
  Vec local = NULL;
  Operator **op;
  char key[64];

  PetscFunctionBegin;
  PetscCall(PlexPrepare(form->dm));
  PluginCallAgreed(PetscObjectComm((PetscObject)form->dm), CheckVectors(form, U, F));
  PetscCall(FormGetOptions(form, &options));
  PetscCall(PetscSNPrintf(key, sizeof key, "SumacResidual%lld", (long long)form->id));
  PetscCall(OperatorGetAttached((PetscObject)form->dm, key, &op));
  PetscCall(OperatorUpdate(form, FORM_RESIDUAL, options, time, SUMAC_PRODUCT, op));
  for (const Term *term = form->terms; term && !local; term = term->next)
    if (TermHasArgument(term, ARGUMENT_INPUT)) PetscCall(DMGetLocalVector(form->dm, &local));
  const PetscErrorCode code = ApplyToState(form, *op, time, U, local, F);
  if (local) PetscCall(DMRestoreLocalVector(form->dm, &local));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacComputeResidual(DM dm, const char form[], PetscReal time, Vec U, Vec F) {
  Form *found;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, form, &found));
  PluginCallLogged(SUMAC_Residual, ComputeResidual(found, time, U, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}
