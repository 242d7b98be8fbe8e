/* A form as the residual of SNES. The callbacks find it through the solver's present DM, so they serve each level. */
#include "evaluate/evaluate.h"

static PetscErrorCode GetResidualForm(SNES snes, Form **form) {
  DM dm;

  PetscFunctionBegin;
  PetscCall(SNESGetDM(snes, &dm));
  PetscCall(FormGetByRole(dm, ROLE_RESIDUAL, form));
  PetscCheck(*form, PetscObjectComm((PetscObject)snes), PETSC_ERR_ARG_WRONGSTATE,
             "sumac: the solver's DM has no residual. Call DMSumacSetSNESForm(), and DMCopyDisc() for each coarse DM.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SnesFormResidual(SNES snes, Vec U, Vec F, void *unused) {
  Form *form;

  PetscFunctionBegin;
  (void)unused;
  PetscCall(GetResidualForm(snes, &form));
  PetscCall(DMSumacComputeResidual(form->dm, form->name, 0, U, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A solver's last residual need not have been at U, so what that stores for the Jacobian is stored again. */
static PetscErrorCode FillByHand(Form *residual, const Form *jacobian, Vec U, Mat A) {
  PLUGIN_SCOPED_OBJECT Vec F = NULL;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(U, &F));
  PetscCall(DMSumacComputeResidual(residual->dm, residual->name, 0, U, F));
  PetscCall(DMSumacComputeMatrix(jacobian->dm, jacobian->name, 0, A));
  PetscCall(EvaluateCheckJacobian(residual, 0, U, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SnesFormJacobian(SNES snes, Vec U, Mat A, Mat B, void *unused) {
  Form *residual, *by_hand;
  Mat matrices[2];
  int count;

  PetscFunctionBegin;
  (void)unused;
  PetscCall(GetResidualForm(snes, &residual));
  PetscCall(FormGetByRole(residual->dm, ROLE_JACOBIAN, &by_hand));
  PetscCall(EvaluateChooseMatrices(A, B, matrices, &count));
  for (int i = 0; i < count; i++)
    PetscCall(by_hand ? FillByHand(residual, by_hand, U, matrices[i])
                      : DMSumacComputeJacobian(residual->dm, residual->name, 0, U, matrices[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Grid sequencing does not tell a refined mesh where it came from. PETSc would then interpolate by searching for cells,
 * which fails by default. */
static PetscErrorCode NoteCoarseMesh(DM coarse, DM fine, void *unused) {
  PetscBool is_regular;
  DM noted;

  PetscFunctionBegin;
  PetscCall(DMPlexGetRegularRefinement(fine, &is_regular));
  PetscCall(DMGetCoarseDM(fine, &noted));
  if (is_regular && !noted) PetscCall(DMSetCoarseDM(fine, coarse));
  PetscCall(DMRefineHookAdd(fine, NoteCoarseMesh, NULL, unused));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacSetSNESForm(DM dm, const char residual[], const char jacobian[]) {
  Form *form;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, residual, &form));
  if (jacobian) PetscCall(FormGet(dm, jacobian, &form));
  PetscCall(FormSetRole(dm, ROLE_RESIDUAL, residual));
  PetscCall(FormSetRole(dm, ROLE_JACOBIAN, jacobian));
  PetscCall(DMRefineHookAdd(dm, NoteCoarseMesh, NULL, NULL));
  PetscCall(DMSNESSetFunction(dm, SnesFormResidual, NULL));
  PetscCall(DMSNESSetJacobian(dm, SnesFormJacobian, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
