/* A form's Jacobian at a state. */
#include "evaluate/evaluate.h"

#include <float.h>

typedef struct {
  Linearization *linearization;
  const LocalState *state;
  const PluginOptions *options;
} Fill;

static Argument *FindStored(Term *term) {
  for (Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++)
    if (a->kind >= ARGUMENT_STORED_OUTPUT && !a->vec) return a;
  return NULL;
}

/* The storing terms write straight into the matrix's own values. They come in the order of those that read them. */
static PetscErrorCode StoreState(Operator *matrix, SumacAction action, void *context) {
  const Fill *fill = context;
  Linearization *linearization = fill->linearization;
  Form *storing = linearization->storing.form;
  bool has_input = false;

  PetscFunctionBegin;
  if (!storing) PetscFunctionReturn(PETSC_SUCCESS);
  Term *writer = storing->terms;
  for (Term *reader = linearization->product.form->terms; reader; reader = reader->next) {
    if (!FindStored(reader)) continue;
    FindStored(writer)->lent = FrozenFormFindArray(matrix->form, FindStored(reader));
    has_input |= TermHasArgument(writer, ARGUMENT_INPUT);
    writer = writer->next;
  }
  FormBindRates(storing, fill->state->rate);
  PetscCall(
      OperatorUpdateBeside(storing, fill->options, fill->state->time, matrix, action, &linearization->storing_op));
  PetscCall(OperatorApply(linearization->storing_op, SUMAC_PRODUCT, SUMAC_OVERWRITE, has_input ? fill->state->u : NULL,
                          NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EvaluateLinearization(const Form *form, Linearization *linearization, const LocalState *state, Mat A) {
  Fill fill = {.linearization = linearization, .state = state};

  PetscFunctionBegin;
  PluginCheckObject(A, MAT_CLASSID, "the matrix");
  if (!linearization->product.form) PetscFunctionReturn(MatZeroEntries(A));
  PetscCall(FormGetOptions(form, &fill.options));
  if (MatIsSumac(A)) fill.options = &MatSumacGetData(A)->options;
  PluginCallLogged(SUMAC_Fill, MatSumacFill(linearization->product.form, fill.options, state->time,
                                            &(OperatorStep){StoreState, &fill}, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EvaluateJacobian(const Form *form, const LocalState *state, PetscReal shift, Mat A) {
  Linearization *linearization;

  PetscFunctionBegin;
  PetscCall(DerivativesGetLinearization(form, false, state->time, shift, &linearization));
  PetscCall(EvaluateLinearization(form, linearization, state, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EvaluateChooseMatrices(Mat A, Mat B, Mat chosen[2], int *count) {
  PetscBool has_no_entries;

  PetscFunctionBegin;
  *count = 0;
  for (int i = 0; i < (A == B ? 1 : 2); i++) {
    Mat M = i == 0 ? A : B;

    PetscCall(PetscObjectTypeCompareAny((PetscObject)M, &has_no_entries, MATMFFD, MATSHELL, ""));
    if (!has_no_entries) chosen[(*count)++] = M;
    if (has_no_entries) PetscCall(MatAssemblyBegin(M, MAT_FINAL_ASSEMBLY));
    if (has_no_entries) PetscCall(MatAssemblyEnd(M, MAT_FINAL_ASSEMBLY));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeResidualAlong(Form *form, PetscReal time, Vec U, PetscReal step, Vec direction, Vec F) {
  PLUGIN_SCOPED_OBJECT Vec moved = NULL;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(direction, &moved));
  PetscCall(U ? VecCopy(U, moved) : VecZeroEntries(moved));
  PetscCall(VecAXPY(moved, step, direction));
  PetscCall(DMSumacComputeResidual(form->dm, form->name, time, moved, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* No one step suits all problems, so the best of several counts. The last residual is at U, for its stored outputs. */
PetscErrorCode EvaluateCheckJacobian(Form *form, PetscReal time, Vec U, Mat A) {
  PLUGIN_SCOPED_OBJECT Vec direction = NULL;
  PLUGIN_SCOPED_OBJECT Vec product = NULL;
  PLUGIN_SCOPED_OBJECT Vec ahead = NULL;
  PLUGIN_SCOPED_OBJECT Vec behind = NULL;
  PetscReal scale = 0, largest, error, least = INFINITY;
  const PluginOptions *options;

  PetscFunctionBegin;
  PetscCall(FormGetOptions(form, &options));
  if (!(MatIsSumac(A) ? MatSumacGetData(A)->options.check : options->check)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatCreateVecs(A, &direction, &product));
  PetscCall(MatCreateVecs(A, &ahead, &behind));
  PetscCall(AccessSetNoise(direction, 1));
  PetscCall(MatMult(A, direction, product));
  PetscCall(VecNorm(product, NORM_INFINITY, &largest));
  if (U) PetscCall(VecNorm(U, NORM_INFINITY, &scale));
  for (int digits = 4; digits <= 8; digits += 2) {
    const PetscReal step = pow(10, -digits) * (scale > 0 ? scale : 1);

    PetscCall(ComputeResidualAlong(form, time, U, step, direction, ahead));
    PetscCall(ComputeResidualAlong(form, time, U, -step, direction, behind));
    PetscCall(VecAXPY(ahead, -1, behind));
    PetscCall(VecAXPBY(ahead, -1, 0.5 / step, product));
    PetscCall(VecNorm(ahead, NORM_INFINITY, &error));
    least = fmin(least, error / fmax(largest, DBL_MIN));
  }
  PetscCall(ComputeResidualAlong(form, time, U, 0, direction, ahead));
  PetscCall(PetscPrintf(PetscObjectComm((PetscObject)A),
                        "sumac check: the Jacobian of the form \"%s\" is within %.1e of differences of its residual\n",
                        form->name, least));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacComputeJacobian(DM dm, const char form[], PetscReal time, Vec U, Mat A) {
  LOCAL_STATE(state);
  Form *found;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, form, &found));
  PetscCall(LocalStateCreateSteady(found, time, U, &state));
  PetscCall(EvaluateJacobian(found, &state, 0, A));
  PetscCall(EvaluateCheckJacobian(found, time, U, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
