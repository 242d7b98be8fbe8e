/* The operations that change a sumac matrix's value. None touches an operator, so duplicates can share them. */
#include "mat/mat.h"

PetscErrorCode MatSumacClear(Mat_Sumac *sumac) {
  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++) {
    PetscCall(ParallelOperatorDestroy(&sumac->summands[k].op));
    PetscCall(DMDestroy(&sumac->summands[k].dm));
    PetscCall(MatDestroy(&sumac->summands[k].other));
    PetscCall(MatDestroy(&sumac->summands[k].whole));
    PetscCall(VecDestroy(&sumac->summands[k].left));
    PetscCall(VecDestroy(&sumac->summands[k].right));
  }
  sumac->num_summands = 0;
  PetscCall(PetscFree(sumac->summands));
  PetscCall(VecDestroy(&sumac->diagonal));
  PetscCall(MatSumacClearLog(&sumac->log));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacAppend(Mat A, Summand summand) {
  PetscObject shared[] = {(PetscObject)summand.dm, (PetscObject)summand.other, (PetscObject)summand.whole};
  PLUGIN_SCOPED_OBJECT Vec left = summand.left;
  PLUGIN_SCOPED_OBJECT Vec right = summand.right;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  const bool filled = sumac->filled;
  sumac->filled = false; /* If this fails, the matrix lacks a part. */
  PluginCallAgreed(PetscObjectComm((PetscObject)A),
                   PetscRealloc((size_t)(sumac->num_summands + 1) * sizeof summand, &sumac->summands));
  sumac->filled = filled;
  if (summand.op) summand.op->references++;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(shared); i++) PetscCall(PetscObjectReference(shared[i]));
  sumac->summands[sumac->num_summands++] = summand;
  left = right = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsKnownSymmetric(Mat A, bool *symmetric) {
  PetscBool known, flag;

  PetscFunctionBegin;
  PetscCall(MatIsSymmetricKnown(A, &known, &flag));
  *symmetric = known && flag;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WithdrawSymmetry(Mat A) {
  bool symmetric = false;

  PetscFunctionBegin;
  PetscCall(IsKnownSymmetric(A, &symmetric));
  if (symmetric) PetscCall(MatSetOption(A, MAT_SYMMETRIC, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetDiagonalPart(Mat A, Vec *diagonal) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  if (!sumac->diagonal) {
    PetscCall(MatCreateVecs(A, &sumac->diagonal, NULL));
    PetscCall(VecZeroEntries(sumac->diagonal));
  }
  *diagonal = sumac->diagonal;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multiplies two scalings, of which NULL stands for ones. */
static PetscErrorCode MultiplyScaling(Mat A, Side side, Vec factor, Vec *scaling) {
  PetscFunctionBegin;
  if (factor && *scaling) {
    PetscCall(VecPointwiseMult(*scaling, *scaling, factor));
  } else if (factor) {
    PetscCall(MatSumacInject(A, side, NULL, factor, scaling));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacAppendCopy(Mat A, Summand summand) {
  PetscFunctionBegin;
  PetscCall(MatSumacInject(A, SIDE_Y, NULL, summand.left, &summand.left));
  PetscCall(MatSumacInject(A, SIDE_X, NULL, summand.right, &summand.right));
  PetscCall(MatSumacAppend(A, summand));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacZero(Mat A) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCall(MatSumacClear(sumac));
  sumac->filled = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatScale_Sumac(Mat A, PetscScalar factor) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  for (int k = 0; k < sumac->num_summands; k++) sumac->summands[k].scale *= factor;
  if (sumac->diagonal) PetscCall(VecScale(sumac->diagonal, factor));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatShift_Sumac(Mat A, PetscScalar shift) {
  Vec diagonal;

  PetscFunctionBegin;
  PetscCall(GetDiagonalPart(A, &diagonal));
  PetscCall(VecShift(diagonal, shift));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDiagonalSet_Sumac(Mat A, Vec values, InsertMode mode) {
  Vec diagonal, present;

  PetscFunctionBegin;
  PetscCall(GetDiagonalPart(A, &diagonal));
  if (mode == INSERT_VALUES) {
    PetscCall(VecZeroEntries(diagonal));
    PetscCall(MatSumacGetWork(A, SIDE_X, 0, &present));
    PetscCall(MatGetDiagonal(A, present));
    PetscCall(VecAXPY(diagonal, -1, present));
  }
  PetscCall(VecAXPY(diagonal, 1, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDiagonalScale_Sumac(Mat A, Vec left, Vec right) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  for (int k = 0; k < sumac->num_summands; k++) {
    PetscCall(MultiplyScaling(A, SIDE_Y, left, &sumac->summands[k].left));
    PetscCall(MultiplyScaling(A, SIDE_X, right, &sumac->summands[k].right));
  }
  if (sumac->diagonal) PetscCall(MultiplyScaling(A, SIDE_Y, left, &sumac->diagonal));
  if (sumac->diagonal) PetscCall(MultiplyScaling(A, SIDE_X, right, &sumac->diagonal));
  if (left != right) PetscCall(WithdrawSymmetry(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSummand(Mat Y, Mat_Sumac *sumac, PetscScalar factor, const Summand *summand) {
  Summand copy = *summand;

  PetscFunctionBegin;
  copy.scale *= factor;
  copy.is_subset = false;
  /* Adding the same matrix again and again must not make each product dearer. */
  for (int k = 0; k < sumac->num_summands && !summand->left && !summand->right; k++) {
    Summand *same = &sumac->summands[k];

    if (same->op != copy.op || same->other != copy.other || same->left || same->right) continue;
    same->scale += copy.scale;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatSumacAppendCopy(Y, copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAXPY_Sumac(Mat Y, PetscScalar factor, Mat X, MatStructure structure) {
  Mat_Sumac *sumac, *addend;
  PetscBool is_sumac;
  bool symmetric = false;
  Vec diagonal;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(Y, &sumac));
  PetscCall(PetscObjectTypeCompare((PetscObject)X, MATSUMAC, &is_sumac));
  if (is_sumac) {
    PetscCall(MatSumacGetFilled(X, &addend));
    for (int k = 0; k < addend->num_summands; k++) PetscCall(AddSummand(Y, sumac, factor, &addend->summands[k]));
    if (addend->diagonal) PetscCall(GetDiagonalPart(Y, &diagonal));
    if (addend->diagonal) PetscCall(VecAXPY(sumac->diagonal, factor, addend->diagonal));
  } else {
    PLUGIN_SCOPED_OBJECT Mat copy = NULL;

    PetscCall(MatDuplicate(X, MAT_COPY_VALUES, &copy));
    PetscCall(
        MatSumacAppend(Y, (Summand){.other = copy, .scale = factor, .is_subset = structure == SUBSET_NONZERO_PATTERN}));
  }
  PetscCall(IsKnownSymmetric(X, &symmetric));
  if (!symmetric) PetscCall(WithdrawSymmetry(Y));
  /* MatAXPY() leaves this to the type, and without it a preconditioner would not be set up anew. */
  PetscCall(PluginIncreaseState((PetscObject)Y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatCopy_Sumac(Mat A, Mat B, MatStructure structure) {
  PetscBool is_sumac;
  bool symmetric = false;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)B, MATSUMAC, &is_sumac));
  if (!is_sumac) {
    PetscCall(MatSumacGetEntries(A, NULL, &A));
    PetscCall(MatCopy(A, B, DIFFERENT_NONZERO_PATTERN));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatSumacZero(B));
  PetscCall(MatAXPY_Sumac(B, 1, A, structure));
  PetscCall(IsKnownSymmetric(A, &symmetric));
  if (symmetric) PetscCall(MatSetOption(B, MAT_SYMMETRIC, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDuplicate_Sumac(Mat A, MatDuplicateOption option, Mat *B) {
  Mat_Sumac *sumac, *duplicate;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCall(MatSumacCreateZero(A, B));
  PetscCall(MatShellGetContext(*B, &duplicate));
  duplicate->dm = sumac->dm;
  PetscCall(PetscObjectReference((PetscObject)sumac->dm));
  duplicate->filled = sumac->filled || option != MAT_COPY_VALUES;
  if (sumac->filled && option == MAT_COPY_VALUES) PetscCall(MatCopy_Sumac(A, *B, SAME_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRows(Mat A, PetscInt count, const PetscInt rows[]) {
  PetscInt size;

  PetscFunctionBegin;
  PetscCall(MatGetSize(A, &size, NULL));
  for (PetscInt i = 0; i < count; i++)
    PluginCheck(rows[i] >= 0 && rows[i] < size, PETSC_ERR_ARG_OUTOFRANGE,
                "there is no row %" PetscInt_FMT " to zero: the matrix has %" PetscInt_FMT ".", rows[i], size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Creates a vector of ones, with zeros in `rows`, which any rank may name. */
static PetscErrorCode CreateMask(Mat A, PetscInt count, const PetscInt rows[], Vec *mask) {
  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, NULL, mask));
  PetscCall(VecSet(*mask, 1));
  for (PetscInt i = 0; i < count; i++) PetscCall(VecSetValue(*mask, rows[i], 0, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(*mask));
  PetscCall(VecAssemblyEnd(*mask));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where the mask is zero, y = factor x, or with no x just the factor. No other entry of x is read. */
static PetscErrorCode SetMasked(Vec mask, PetscScalar factor, Vec x, Vec y) {
  const PetscScalar *keep, *from = NULL;
  PetscScalar *to;
  PetscInt length;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(mask, &length));
  PetscCall(VecGetArrayRead(mask, &keep));
  if (x) PetscCall(VecGetArrayRead(x, &from));
  PetscCall(AccessAwaitUpload(y));
  PetscCall(VecGetArray(y, &to));
  for (PetscInt i = 0; i < length; i++)
    if (keep[i] == 0) to[i] = from ? factor * from[i] : factor;
  PetscCall(VecRestoreArray(y, &to));
  if (x) PetscCall(VecRestoreArrayRead(x, &from));
  PetscCall(VecRestoreArrayRead(mask, &keep));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Moves the columns of the known values to the right-hand side. */
static PetscErrorCode Eliminate(Mat A, Vec mask, Vec x, Vec b) {
  Vec known;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(x, &known));
  PetscCall(VecZeroEntries(known));
  PetscCall(SetMasked(mask, -1, x, known));
  PetscCall(MatMultAdd(A, known, b, b));
  PetscCall(VecDestroy(&known));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Zero(Mat A, bool columns, PetscInt count, const PetscInt rows[], PetscScalar value, Vec x,
                           Vec b) {
  Vec mask, diagonal;

  PetscFunctionBegin;
  PluginCallAgreed(PetscObjectComm((PetscObject)A), CheckRows(A, count, rows));
  PetscCall(GetDiagonalPart(A, &diagonal));
  PetscCall(CreateMask(A, count, rows, &mask));
  if (x && b && columns) PetscCall(Eliminate(A, mask, x, b));
  if (x && b) PetscCall(SetMasked(mask, value, x, b));
  PetscCall(MatDiagonalScale_Sumac(A, mask, columns ? mask : NULL));
  PetscCall(SetMasked(mask, value, NULL, diagonal));
  PetscCall(VecDestroy(&mask));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatZeroRows_Sumac(Mat A, PetscInt count, const PetscInt rows[], PetscScalar value, Vec x, Vec b) {
  return Zero(A, false, count, rows, value, x, b);
}

static PetscErrorCode MatZeroRowsColumns_Sumac(Mat A, PetscInt count, const PetscInt rows[], PetscScalar value, Vec x,
                                               Vec b) {
  return Zero(A, true, count, rows, value, x, b);
}

PetscErrorCode MatSumacSetAlgebra(Mat A) {
  PetscFunctionBegin;
  PetscCall(MatShellSetOperation(A, MATOP_ZERO_ENTRIES, CompatMatOperation(MatSumacZero)));
  PetscCall(MatShellSetOperation(A, MATOP_SCALE, CompatMatOperation(MatScale_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_SHIFT, CompatMatOperation(MatShift_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_DIAGONAL_SET, CompatMatOperation(MatDiagonalSet_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_DIAGONAL_SCALE, CompatMatOperation(MatDiagonalScale_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_AXPY, CompatMatOperation(MatAXPY_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_DUPLICATE, CompatMatOperation(MatDuplicate_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_ZERO_ROWS, CompatMatOperation(MatZeroRows_Sumac)));
  PetscCall(MatShellSetOperation(A, MATOP_ZERO_ROWS_COLUMNS, CompatMatOperation(MatZeroRowsColumns_Sumac)));
  /* Set through the shell, this one would run only after the shell had overwritten the target's operations. */
  PetscCall(MatSetOperation(A, MATOP_COPY, CompatMatOperation(MatCopy_Sumac)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
