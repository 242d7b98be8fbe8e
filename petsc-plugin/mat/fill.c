/* Fills a matrix of any type from a form. */
#include "mat/mat.h"

static PetscErrorCode CheckMatrix(const Form *form, Mat A) {
  PetscInt num_rows, num_columns;

  PetscFunctionBegin;
  PluginCheckObject(A, MAT_CLASSID, "the matrix");
  PetscCall(PluginCheckSameRanks(A, form->dm, "the matrix and the DM"));
  PetscCall(MatGetLocalSize(A, &num_rows, &num_columns));
  PetscCall(FormCheckLength(form, "a column of the matrix", num_rows));
  PetscCall(FormCheckLength(form, "a row of the matrix", num_columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacFill(Form *form, const PluginOptions *options, PetscReal time, const OperatorStep *step, Mat A) {
  PetscBool is_sumac;
  Operator **op;
  VecType type;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(form->dm));
  PluginCallAgreed(PetscObjectComm((PetscObject)form->dm), CheckMatrix(form, A));
  /* A matrix of any type keeps the operator of its last fill, for the next one. */
  PetscCall(OperatorGetAttached((PetscObject)A, "SumacOperator", &op));
  PetscCall(MatSumacFollowSwarm(
      A, FormMatrixHasSwarm(form, NULL) ? &(SwarmOrigin){.dm = form->dm, .form = form->name, .time = time} : NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSUMAC, &is_sumac));
  if (is_sumac) {
    PetscCall(DMGetVecType(form->dm, &type));
    if (!PluginIsPlainVecType(type)) PetscCall(MatSetVecType(A, type));
    options = &MatSumacGetData(A)->options;
    PetscCall(MatSumacBeginFill(A));
    PetscCall(OperatorUpdateWithStep(form, FORM_MATRIX, options, time, SUMAC_PRODUCT, step, op));
    PetscCall(MatSumacEndFill(A, *op, form->dm));
  } else {
    if (!options) PetscCall(FormGetOptions(form, &options));
    PetscCall(OperatorUpdateWithStep(form, FORM_MATRIX, options, time, SUMAC_ASSEMBLY, step, op));
    PetscCall(OperatorAssemble(*op, NULL, true, A));
  }
  /* Otherwise MatZeroRows() would leave the next fill no room. PETSc leaves that to the application. */
  if (!form->like_petsc || !is_sumac) PetscCall(MatSetOption(A, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacComputeMatrix(DM dm, const char form[], PetscReal time, Mat A) {
  Form *found;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, form, &found));
  PluginCallLogged(SUMAC_Fill, MatSumacFill(found, NULL, time, NULL, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
