/* The products of a sumac matrix with vectors, and its diagonal. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

static PetscErrorCode ApplyUnscaled(Mat A, Summand *summand, SumacAction action, SumacMode mode, Vec x, Vec y) {
  SumacSparse entries;

  PetscFunctionBegin;
  PetscCall(SummandGetEntries(A, summand, action, &entries));
  PetscCall(FormValuesLoad(summand->values));
  PetscCall(entries ? OperatorMultiply(summand->op, entries, mode, x, y)
                    : OperatorApply(summand->op, action, mode, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplySummand(Mat A, Summand *summand, SumacAction action, SumacMode mode, Vec x, Vec y) {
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
  if (summand->scale == 1 && !before && !after) {
    PetscCall(ApplyUnscaled(A, summand, action, mode, x, y));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (mode == SUMAC_ADD) PetscCall(MatSumacGetWork(A, action == SUMAC_TRANSPOSE ? SIDE_X : SIDE_Y, 1, &result));
  PetscCall(ApplyUnscaled(A, summand, action, SUMAC_OVERWRITE, x, result));
  if (before) PetscCall(VecPointwiseMult(result, result, before));
  if (after) PetscCall(VecPointwiseMult(result, result, after));
  PetscCall(mode == SUMAC_ADD ? VecAXPY(y, summand->scale, result) : VecScale(y, summand->scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddAssembled(Mat A, Mat assembled, SumacAction action, Vec x, Vec y) {
  Vec term;

  PetscFunctionBegin;
  PetscCall(MatSumacGetWork(A, action == SUMAC_TRANSPOSE ? SIDE_X : SIDE_Y, 1, &term));
  PetscCall(AccessAwaitUpload(term));
  PetscCall(action == SUMAC_DIAGONAL    ? MatGetDiagonal(assembled, term)
            : action == SUMAC_TRANSPOSE ? MatMultTranspose(assembled, x, term)
                                        : MatMult(assembled, x, term));
  PetscCall(VecAXPY(y, 1, term));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyCopy(Mat copy, SumacAction action, SumacMode mode, Vec x, Vec y) {
  if (mode == SUMAC_ADD)
    return (action == SUMAC_TRANSPOSE ? copy->ops->multtransposeadd : copy->ops->multadd)(copy, x, y, y);
  return (action == SUMAC_TRANSPOSE ? copy->ops->multtranspose : copy->ops->mult)(copy, x, y);
}

/* For the diagonal, x is NULL. */
static PetscErrorCode ApplyMatrix(Mat A, SumacAction action, SumacMode mode, Vec x, Vec y) {
  Mat_Sumac *sumac;
  Mat copy;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  PetscCall(MatSumacGetMultipliedCopy(A, action, &copy));
  if (copy) PetscFunctionReturn(ApplyCopy(copy, action, mode, x, y));
  if (sumac->num_summands == 0 && mode == SUMAC_OVERWRITE) PetscCall(VecZeroEntries(y));
  for (int k = 0; k < sumac->num_summands; k++)
    PetscCall(ApplySummand(A, &sumac->summands[k], action, k == 0 ? mode : SUMAC_ADD, x, y));
  if (MatSumacGetAssembled(sumac)) PetscCall(AddAssembled(A, sumac->assembled, action, x, y));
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
  PetscCall(ApplyMatrix(A, action, SUMAC_ADD, x, y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatMult_Sumac(Mat A, Vec x, Vec y) {
  return ApplyMatrix(A, SUMAC_PRODUCT, SUMAC_OVERWRITE, x, y);
}

static PetscErrorCode MatMultTranspose_Sumac(Mat A, Vec x, Vec y) {
  return ApplyMatrix(A, SUMAC_TRANSPOSE, SUMAC_OVERWRITE, x, y);
}

static PetscErrorCode MatMultAdd_Sumac(Mat A, Vec x, Vec addend, Vec y) {
  return ApplyAdd(A, SUMAC_PRODUCT, x, addend, y);
}

static PetscErrorCode MatMultTransposeAdd_Sumac(Mat A, Vec x, Vec addend, Vec y) {
  return ApplyAdd(A, SUMAC_TRANSPOSE, x, addend, y);
}

bool MatSumacHasDiagonalKernel(Mat A) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  bool has = A->rmap->N == A->cmap->N;

  for (int k = 0; k < sumac->num_summands; k++) has &= sumac->summands[k].op->x.space == sumac->summands[k].op->y.space;
  return has;
}

static PetscErrorCode MatGetDiagonal_Sumac(Mat A, Vec diagonal) {
  MAT_SUMAC_EXPOSURE(exposure);
  Mat_Sumac *sumac;
  PetscInt length;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  if (!MatSumacHasDiagonalKernel(A)) {
    PetscCall(ExposureBegin(A, "the diagonal is taken of a matrix with unlike rows and columns", false, &exposure));
    PetscUseTypeMethod(A, getdiagonal, diagonal);
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(VecGetLocalSize(diagonal, &length));
  PluginCheck(length == A->rmap->n, PETSC_ERR_ARG_SIZ,
              "the vector has %" PetscInt_FMT " local entries, but the diagonal has %" PetscInt_FMT ".", length,
              A->rmap->n);
  PetscCall(sumac->exact_diagonal ? VecCopy(sumac->exact_diagonal, diagonal)
                                  : ApplyMatrix(A, SUMAC_DIAGONAL, SUMAC_OVERWRITE, NULL, diagonal));
  PetscFunctionReturn(PETSC_SUCCESS);
}

bool MatHasOnlyOperators(Mat A, const PluginDevice *device) {
  const Mat_Sumac *sumac = MatIsSumac(A) ? MatSumacGetData(A) : NULL;
  bool has = sumac && !sumac->is_spoiled && sumac->num_summands > 0 && !MatSumacGetAssembled(sumac);

  for (int k = 0; has && k < sumac->num_summands; k++)
    has = sumac->summands[k].op->device == device && !sumac->summands[k].left && !sumac->summands[k].right;
  return has;
}

/* Gives the summand whose kernels are the whole product, if they run on that device. */
static PetscErrorCode FindLoneSummand(Mat A, const PluginDevice *device, Summand **lone) {
  SumacSparse entries = NULL;
  Mat_Sumac *sumac;
  Mat copy;

  PetscFunctionBegin;
  *lone = NULL;
  if (!device->is_gpu || A->ops->mult != MatMult_Sumac) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSumacGetFilled(A, &sumac));
  if (!MatHasOnlyOperators(A, device) || sumac->num_summands > 1 || sumac->summands->scale != 1 || sumac->diagonal)
    PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSumacGetMultipliedCopy(A, SUMAC_PRODUCT, &copy));
  if (!copy) PetscCall(SummandGetEntries(A, sumac->summands, SUMAC_PRODUCT, &entries));
  if (!copy && !entries) *lone = sumac->summands;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacMultOpen(Mat A, const PluginDevice *device, Vec x, Vec y, SumacOpenSum *open) {
  Summand *lone = NULL;
  VecType type;

  PetscFunctionBegin;
  *open = NULL;
  PetscCall(VecGetType(y, &type));
  if (PluginDeviceReaches(device, type)) PetscCall(FindLoneSummand(A, device, &lone));
  if (!lone) PetscFunctionReturn(MatMult(A, x, y));
  PetscCall(FormValuesLoad(lone->values));
  PluginCallLogged(MAT_Mult, OperatorApplyOpenToVectors(lone->op, x, y, open));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetProductOperations(Mat A) {
  A->ops->mult = MatMult_Sumac;
  A->ops->multadd = MatMultAdd_Sumac;
  A->ops->multtranspose = MatMultTranspose_Sumac;
  A->ops->multtransposeadd = MatMultTransposeAdd_Sumac;
  A->ops->getdiagonal = MatGetDiagonal_Sumac;
  return PETSC_SUCCESS;
}
