/* The parts of PETSc, other than preconditioners, that look at a matrix's type and take only AIJ. */
#include "intercept/intercept.h"
#include "mat/mat.h"

#include <petsc/private/matimpl.h>
#include <petsc/private/tsimpl.h>

static const char apply_key[] = "SumacColoringApply_C";

/* PETSc's own. */
static PetscFunctionList colorings, orderings;
static PetscErrorCode (*construct_irk)(TS), (*set_up_irk)(TS);

static PetscErrorCode ApplyColoring(MatColoring coloring, ISColoring *colors) {
  PetscErrorCode (*apply)(MatColoring, ISColoring *);
  MAT_SUMAC_EXPOSURE(exposure);

  PetscFunctionBegin;
  PetscCall(PetscObjectQueryFunction((PetscObject)coloring, apply_key, &apply));
  PetscCall(ExposureBegin(coloring->mat, "a coloring needs its pattern", false, &exposure));
  PetscCall(apply(coloring, colors));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateColoring(MatColoring coloring) {
  PetscErrorCode (*construct)(MatColoring);

  PetscFunctionBegin;
  PetscCall(PetscFunctionListFind(colorings, ((PetscObject)coloring)->type_name, &construct));
  PetscCall(construct(coloring));
  PetscCall(PetscObjectComposeFunction((PetscObject)coloring, apply_key, coloring->ops->apply));
  coloring->ops->apply = ApplyColoring;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatGetOrdering() takes another way for MPIAIJ, so it starts again. */
static PetscErrorCode GetOrdering(Mat A, MatOrderingType type, IS *rows, IS *columns) {
  PetscErrorCode (*order)(Mat, MatOrderingType, IS *, IS *) = MatGetOrdering;
  MAT_SUMAC_EXPOSURE(exposure);

  PetscFunctionBegin;
  if (!MatIsSumac(A)) PetscCall(PetscFunctionListFind(orderings, type, &order));
  PetscCall(ExposureBegin(A, "an ordering needs its pattern", false, &exposure));
  PetscCall(order(A, type, rows, columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its matrix is a Kronecker product, which works in the Jacobian's storage from now on. */
static PetscErrorCode SetUpIrk(TS ts) {
  Mat J;

  PetscFunctionBegin;
  PetscCall(TSGetIJacobian(ts, &J, NULL, NULL, NULL));
  PetscCall(MatSumacFallBack(J, "the time stepper irk takes only aij"));
  PetscCall(set_up_irk(ts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateIrk(TS ts) {
  PetscFunctionBegin;
  PetscCall(construct_irk(ts));
  set_up_irk = ts->ops->setup;
  ts->ops->setup = SetUpIrk;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Keeps the functions of `list` in `own`, and puts `function` in the place of each. */
static PetscErrorCode ReplaceAll(PetscFunctionList *list, PetscFunctionList *own, void (*function)(void)) {
  PLUGIN_SCOPED const char **names = NULL;
  int count;

  PetscFunctionBegin;
  PetscCall(PetscFunctionListDuplicate(*list, own));
  PetscCall(PetscFunctionListGet(*own, &names, &count));
  for (int i = 0; i < count && names[i]; i++) PetscCall(PetscFunctionListAdd(list, names[i], function));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ForgetAijUsers(void) {
  PetscFunctionBegin;
  PetscCall(PetscFunctionListDestroy(&colorings));
  PetscCall(PetscFunctionListDestroy(&orderings));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InterceptAijUsers(void) {
  PetscFunctionBegin;
  PetscCall(MatInitializePackage());
  PetscCall(ReplaceAll(&MatColoringList, &colorings, (void (*)(void))CreateColoring));
  PetscCall(ReplaceAll(&MatOrderingList, &orderings, (void (*)(void))GetOrdering));
  PetscCall(PetscRegisterFinalize(ForgetAijUsers));
  PetscCall(TSInitializePackage());
  PetscCall(PetscFunctionListFind(TSList, TSIRK, &construct_irk));
  PetscCall(TSRegister(TSIRK, CreateIrk));
  PetscFunctionReturn(PETSC_SUCCESS);
}
