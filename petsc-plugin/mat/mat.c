/* The type's life cycle, its products and its view. */
#include "mat/mat.h"

PetscErrorCode MatSumacGetFilled(Mat A, Mat_Sumac **sumac) {
  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, sumac));
  PetscCheck((*sumac)->filled, PetscObjectComm((PetscObject)A), PETSC_ERR_ARG_WRONGSTATE,
             "sumac: the matrix has not been filled, or its last fill failed. Call DMSumacComputeMatrix().");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetOptions(Mat A, const PluginOptions **options) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  *options = &sumac->options;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetWork(Mat A, Side side, int which, Vec *work) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  Vec *kept = &sumac->work[side][which];
  if (!*kept) PetscCall(MatCreateVecs(A, side == SIDE_X ? kept : NULL, side == SIDE_Y ? kept : NULL));
  *work = *kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacCreateBeside(Mat A, const PetscInt lengths[2], const PetscInt block_sizes[2], Mat *B) {
  Mat_Sumac *sumac, *created;
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCall(MatGetVecType(A, &type));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), B));
  PetscCall(MatSetSizes(*B, lengths[SIDE_Y], lengths[SIDE_X], PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSizes(*B, block_sizes[SIDE_Y], block_sizes[SIDE_X]));
  PetscCall(MatSetType(*B, MATSUMAC));
  PetscCall(MatSetVecType(*B, type));
  PetscCall(MatSetUp(*B));
  PetscCall(MatShellGetContext(*B, &created));
  created->options = sumac->options;
  /* PETSc forgets what is known of symmetry at each assembly but the first, so the first must not be a refill. */
  PetscCall(MatAssemblyBegin(*B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*B, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacCreateZero(Mat A, Mat *B) {
  PetscInt lengths[2], block_sizes[2];

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(A, &lengths[SIDE_Y], &lengths[SIDE_X]));
  PetscCall(MatGetBlockSizes(A, &block_sizes[SIDE_Y], &block_sizes[SIDE_X]));
  PetscCall(MatSumacCreateBeside(A, lengths, block_sizes, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetOperator(Mat A, ParallelOperator *op, DM dm) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCall(MatSumacClear(sumac));
  sumac->filled = op != NULL;
  if (!op) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSumacAppend(A, (Summand){.op = op, .dm = dm, .scale = 1}));
  PetscCall(MatSetUp(A));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  if (op->symmetric) PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetOrigin(Mat A, DM dm, bool waits_for_form) {
  Mat_Sumac *sumac;
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCall(PetscObjectReference((PetscObject)dm));
  sumac->dm = dm;
  sumac->filled = !waits_for_form;
  PetscCall(DMGetVecType(dm, &type));
  if (!PluginIsPlainVecType(type)) PetscCall(MatSetVecType(A, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* y = M x, Mᵀ x or the diagonal of M. */
static PetscErrorCode ApplyBare(const Summand *summand, SumacAction action, Vec x, Vec y) {
  if (summand->op) return ParallelOperatorApply(summand->op, action, SUMAC_OVERWRITE, x, y);
  if (action == SUMAC_DIAGONAL) return MatGetDiagonal(summand->other, y);
  return action == SUMAC_TRANSPOSE ? MatMultTranspose(summand->other, x, y) : MatMult(summand->other, x, y);
}

static PetscErrorCode ApplySummand(Mat A, const Summand *summand, SumacAction action, SumacMode mode, Vec x, Vec y) {
  Vec before = action == SUMAC_TRANSPOSE ? summand->left : summand->right;
  Vec after = action == SUMAC_TRANSPOSE ? summand->right : summand->left, result = y;

  PetscFunctionBegin;
  if (before && x) {
    Vec scaled;

    PetscCall(MatSumacGetWork(A, action == SUMAC_TRANSPOSE ? SIDE_Y : SIDE_X, 0, &scaled));
    PetscCall(VecPointwiseMult(scaled, before, x));
    x = scaled;
    before = NULL;
  }
  if (summand->op && summand->scale == 1 && !before && !after) {
    PetscCall(ParallelOperatorApply(summand->op, action, mode, x, y));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (mode == SUMAC_ADD) PetscCall(MatSumacGetWork(A, action == SUMAC_TRANSPOSE ? SIDE_X : SIDE_Y, 1, &result));
  if (!summand->op && !summand->whole) PetscCall(AccessAwaitUpload(result));
  PetscCall(ApplyBare(summand, action, x, result));
  if (before) PetscCall(VecPointwiseMult(result, result, before));
  if (after) PetscCall(VecPointwiseMult(result, result, after));
  PetscCall(mode == SUMAC_ADD ? VecAXPY(y, summand->scale, result) : VecScale(y, summand->scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For the diagonal, x is NULL. */
static PetscErrorCode Apply(Mat A, SumacAction action, SumacMode mode, Vec x, Vec y) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  PetscCall(MatSumacCatchUp(A));
  if (sumac->num_summands == 0 && mode == SUMAC_OVERWRITE) PetscCall(VecZeroEntries(y));
  for (int k = 0; k < sumac->num_summands; k++)
    PetscCall(ApplySummand(A, &sumac->summands[k], action, k == 0 ? mode : SUMAC_ADD, x, y));
  if (sumac->diagonal) {
    Vec term = sumac->diagonal;

    if (x) PetscCall(MatSumacGetWork(A, SIDE_Y, 1, &term));
    if (x) PetscCall(VecPointwiseMult(term, sumac->diagonal, x));
    PetscCall(VecAXPY(y, 1, term));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyAdd(Mat A, SumacAction action, Vec x, Vec addend, Vec y) {
  PetscFunctionBegin;
  if (addend != y) PetscCall(VecCopy(addend, y));
  PetscCall(Apply(A, action, SUMAC_ADD, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Sumac(Mat A, Vec x, Vec y) { return Apply(A, SUMAC_PRODUCT, SUMAC_OVERWRITE, x, y); }

static PetscErrorCode MatMultTranspose_Sumac(Mat A, Vec x, Vec y) {
  return Apply(A, SUMAC_TRANSPOSE, SUMAC_OVERWRITE, x, y);
}

static PetscErrorCode MatMultAdd_Sumac(Mat A, Vec x, Vec addend, Vec y) {
  return ApplyAdd(A, SUMAC_PRODUCT, x, addend, y);
}

static PetscErrorCode MatMultTransposeAdd_Sumac(Mat A, Vec x, Vec addend, Vec y) {
  return ApplyAdd(A, SUMAC_TRANSPOSE, x, addend, y);
}

static PetscErrorCode MatGetDiagonal_Sumac(Mat A, Vec diagonal) {
  PetscInt num_rows, length;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(A, &num_rows, NULL));
  PetscCall(VecGetLocalSize(diagonal, &length));
  PluginCheck(length == num_rows, PETSC_ERR_ARG_SIZ,
              "the vector has %" PetscInt_FMT " local entries, but the diagonal has %" PetscInt_FMT ".", length,
              num_rows);
  PetscCall(Apply(A, SUMAC_DIAGONAL, SUMAC_OVERWRITE, NULL, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ViewSummand(const Summand *summand, PetscViewer viewer) {
  MatType type;

  PetscFunctionBegin;
  if (summand->op) {
    PetscCall(ParallelOperatorView(summand->op, viewer));
  } else if (summand->whole) {
    PetscCall(PetscViewerASCIIPrintf(viewer, "a block of a larger matrix:\n"));
    PetscCall(MatView(summand->other, viewer));
  } else {
    PetscCall(MatGetType(summand->other, &type));
    PetscCall(PetscViewerASCIIPrintf(viewer, "an assembled %s matrix\n", type));
  }
  if (summand->scale != 1) PetscCall(PetscViewerASCIIPrintf(viewer, "scaled by %g\n", summand->scale));
  if (summand->left) PetscCall(PetscViewerASCIIPrintf(viewer, "with scaled or zeroed rows\n"));
  if (summand->right) PetscCall(PetscViewerASCIIPrintf(viewer, "with scaled or zeroed columns\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatView_Sumac(Mat A, PetscViewer viewer) {
  PetscBool is_ascii, is_binary;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERASCII, &is_ascii));
  PetscCall(PetscObjectTypeCompare((PetscObject)viewer, PETSCVIEWERBINARY, &is_binary));
  if (is_binary) {
    PetscCall(MatSumacGetEntries(A, "it is written to a file", &A));
    PetscCall(MatView(A, viewer));
  }
  if (!is_ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatShellGetContext(A, &sumac));
  if (sumac->num_summands == 0) PetscCall(PetscViewerASCIIPrintf(viewer, sumac->filled ? "zero\n" : "not filled\n"));
  for (int k = 0; k < sumac->num_summands; k++) {
    if (k > 0) PetscCall(PetscViewerASCIIPrintf(viewer, "plus\n"));
    PetscCall(ViewSummand(&sumac->summands[k], viewer));
  }
  if (sumac->diagonal) PetscCall(PetscViewerASCIIPrintf(viewer, "plus a diagonal\n"));
  if (sumac->entries) PetscCall(PetscViewerASCIIPrintf(viewer, "with an assembled copy\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetBackend(Mat A, const char *backend[]) {
  PetscBool is_sumac;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PluginCheck(A && backend, PETSC_ERR_ARG_NULL, "the matrix and the result must not be NULL.");
  *backend = NULL;
  PetscCall(PetscObjectTypeCompare((PetscObject)A, MATSUMAC, &is_sumac));
  if (!is_sumac) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatShellGetContext(A, &sumac));
  for (int k = 0; k < sumac->num_summands && !*backend; k++) {
    if (sumac->summands[k].op) *backend = ParallelOperatorGetBackend(sumac->summands[k].op);
    if (sumac->summands[k].whole) PetscCall(MatSumacGetBackend(sumac->summands[k].other, backend));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetFromOptions_Sumac(Mat A, CompatOptionItems PetscOptionsObject) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscOptionsHeadBegin(PetscOptionsObject, "Sumac options");
  PetscCall(PluginOptionsRead(PetscOptionsObject, &sumac->options));
  PetscOptionsHeadEnd();
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDestroy_Sumac(Mat A) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCall(MatSumacClear(sumac));
  for (int i = 0; i < 4; i++) PetscCall(VecDestroy(&sumac->work[i / 2][i % 2]));
  PetscCall(MatDestroy(&sumac->entries));
  PetscCall(DMDestroy(&sumac->dm));
  PetscCall(MatSumacComposePreallocations(A, false));
  PetscCall(PetscFree(sumac));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatCreate_Sumac(Mat A) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  /* A matrix that was a shell still has that name, and MatSetType() would then do nothing. */
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, MATSUMAC));
  PetscCall(MatSetType(A, MATSHELL));
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)A), 1, &sumac));
  sumac->options = PluginOptionsDefault();
  sumac->filled = true;
  PetscCall(MatShellSetContext(A, sumac));
  PetscCall(MatShellSetManageScalingShifts(A));
  PetscCall(MatShellSetOperation(A, MATOP_DESTROY, CompatMatOperation(MatDestroy_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_SET_FROM_OPTIONS, CompatMatOperation(MatSetFromOptions_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_VIEW, CompatMatOperation(MatView_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_CREATE_SUBMATRIX, CompatMatOperation(MatCreateSubMatrix_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_MULT, CompatMatOperation(MatMult_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_MULT_ADD, CompatMatOperation(MatMultAdd_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_MULT_TRANSPOSE, CompatMatOperation(MatMultTranspose_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_MULT_TRANSPOSE_ADD, CompatMatOperation(MatMultTransposeAdd_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_MULT_HERMITIAN_TRANS_ADD, CompatMatOperation(MatMultTransposeAdd_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_GET_DIAGONAL, CompatMatOperation(MatGetDiagonal_Sumac)));
  PetscCall(MatSumacSetAlgebra(A));
  PetscCall(MatSumacSetEntryOperations(A));
  PetscCall(MatSumacSetPointBlockOperations(A));
  PetscCall(MatSumacSetFallback(A));
  PetscCall(PetscObjectChangeTypeName((PetscObject)A, MATSUMAC));
  PetscFunctionReturn(PETSC_SUCCESS);
}
