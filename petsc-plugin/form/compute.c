/* A form's residual and its matrix. */
#include "form/form.h"
#include "mat/mat.h"

static const char operator_key[] = "SumacFormOperator";

static PetscErrorCode CheckLength(DM dm, const char what[], PetscInt length) {
  PetscSection section;
  PetscInt expected;

  PetscFunctionBegin;
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(PetscSectionGetConstrainedStorageSize(section, &expected));
  PluginCheck(length == expected, PETSC_ERR_ARG_SIZ,
              "%s has the local size %" PetscInt_FMT ", but the DM's global vectors have %" PetscInt_FMT ".", what,
              length, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckVectors(DM dm, Vec U, Vec F) {
  PetscInt length;

  PetscFunctionBegin;
  PluginCheck(F, PETSC_ERR_ARG_NULL, "the residual must not be NULL.");
  PetscCall(VecGetLocalSize(F, &length));
  PetscCall(CheckLength(dm, "the residual", length));
  if (U) PetscCall(VecGetLocalSize(U, &length));
  PetscCall(CheckLength(dm, "the state", length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc inserts essential values on the host. Conditions with no function have none, unless the user has replaced its
 * routine, which the coordinates' DM still has. */
static PetscErrorCode HasEssentialValues(DM dm, bool *has) {
  PetscErrorCode (*routines[2])(void);
  PlexBoundary boundary;
  PetscInt count;
  DM coordinate_dm;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDM(dm, &coordinate_dm));
  PetscCall(PetscObjectQueryFunction((PetscObject)dm, "DMPlexInsertBoundaryValues_C", &routines[0]));
  PetscCall(PetscObjectQueryFunction((PetscObject)coordinate_dm, "DMPlexInsertBoundaryValues_C", &routines[1]));
  *has = routines[0] != routines[1];
  PetscCall(PlexCountBoundaries(dm, &count));
  for (PetscInt b = 0; b < count; b++) {
    PetscCall(PlexGetBoundary(dm, b, &boundary));
    *has |= (boundary.type & DM_BC_ESSENTIAL) && boundary.function;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToState(Form *form, PetscReal time, Vec U, Vec local, Vec F) {
  ParallelOperator *op = form->residual.parallel;
  PluginFailure failure = {0};
  bool has_values = false;

  PetscFunctionBegin;
  if (local) {
    PetscCall(VecZeroEntries(local));
    if (U) PetscCall(DMGlobalToLocal(form->dm, U, INSERT_VALUES, local));
    PetscCall(HasEssentialValues(form->dm, &has_values));
    if (has_values) PetscCall(DMPlexInsertBoundaryValues(form->dm, PETSC_TRUE, local, time, NULL, NULL, NULL));
  }
  PetscCall(ParallelOperatorApply(op, SUMAC_PRODUCT, SUMAC_OVERWRITE, local, F));
  PluginDefer(&failure, FormOperatorWriteStored(&form->residual));
  PetscCall(PluginRaiseDeferred(op->comm, op->device->may_fault, &failure));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeResidual(Form *form, PetscReal time, Vec U, Vec F) {
  const PluginOptions *options;
  Vec local = NULL;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(form->dm));
  PluginCallAgreed(PetscObjectComm((PetscObject)form->dm), CheckVectors(form->dm, U, F));
  PetscCall(FormGetOptions(form, &options));
  PetscCall(FormOperatorUpdate(form, FORM_RESIDUAL, options, time, SUMAC_PRODUCT, &form->residual));
  for (DMSumacTerm term = form->terms; term && !local; term = term->next)
    if (TermHasArgument(term, ARGUMENT_INPUT)) PetscCall(DMGetLocalVector(form->dm, &local));
  const PetscErrorCode code = ApplyToState(form, time, U, local, F);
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

static PetscErrorCode DestroyOperator(CompatContents contents) {
  FormOperator *op = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(FormOperatorReset(op));
  PetscCall(PetscFree(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A Mat of any type keeps the operator of its last fill, for the next one. */
static PetscErrorCode GetOperator(Mat A, FormOperator **op) {
  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)A, operator_key, (void **)op));
  if (*op) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)A), 1, op));
  PetscCall(PluginAttach((PetscObject)A, operator_key, *op, DestroyOperator));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckMatrix(DM dm, Mat A) {
  PetscInt num_rows, num_columns;

  PetscFunctionBegin;
  PluginCheck(A, PETSC_ERR_ARG_NULL, "the matrix must not be NULL.");
  PetscCall(MatGetLocalSize(A, &num_rows, &num_columns));
  PetscCall(CheckLength(dm, "a column of the matrix", num_rows));
  PetscCall(CheckLength(dm, "a row of the matrix", num_columns));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormComputeMatrix(Form *form, const PluginOptions *options, PetscReal time, Mat A) {
  PetscBool is_sumac;
  FormOperator *op;
  VecType type;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(form->dm));
  PluginCallAgreed(PetscObjectComm((PetscObject)form->dm), CheckMatrix(form->dm, A));
  PetscCall(GetOperator(A, &op));
  PetscCall(SwarmFollow(
      A, FormMatrixHasSwarm(form, NULL) ? &(SwarmOrigin){.dm = form->dm, .form = form->name, .time = time} : NULL));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSUMAC, &is_sumac));
  if (is_sumac) {
    PetscCall(DMGetVecType(form->dm, &type));
    if (!PluginIsPlainVecType(type)) PetscCall(MatSetVecType(A, type));
    options = &MatSumacGetData(A)->options;
    PetscCall(MatSumacBeginFill(A));
    PetscCall(FormOperatorUpdate(form, FORM_MATRIX, options, time, SUMAC_PRODUCT, op));
    PetscCall(MatSumacEndFill(A, op->parallel, form->dm));
  } else {
    if (!options) PetscCall(FormGetOptions(form, &options));
    PetscCall(FormOperatorUpdate(form, FORM_MATRIX, options, time, SUMAC_ASSEMBLY, op));
    PetscCall(ParallelOperatorAssemble(op->parallel, true, A));
  }
  /* Otherwise MatZeroRows() would leave the next fill no room. PETSc leaves that to the application. */
  if (!form->like_petsc || !is_sumac) PetscCall(MatSetOption(A, MAT_KEEP_NONZERO_PATTERN, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacComputeMatrix(DM dm, const char form[], PetscReal time, Mat A) {
  Form *found;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, form, &found));
  PluginCallLogged(SUMAC_Fill, FormComputeMatrix(found, NULL, time, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
