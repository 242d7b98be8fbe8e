/* Scalings, shifts and zeroed rows. None touches an operator, and each is made on a current assembled copy too. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

static const char lacks_diagonal[] = "a matrix with unlike rows and columns gets a diagonal";

static PetscErrorCode HasDiagonal(Mat A, bool *has) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  const Pattern *pattern = sumac->pattern;
  PetscBool congruent;

  PetscFunctionBegin;
  PetscCall(MatHasCongruentLayouts(A, &congruent));
  /* A block that was taken from entries has no operator, whose elements would bring the diagonal. */
  *has = congruent && (pattern ? pattern->has_diagonal : sumac->num_summands > 0 || !sumac->assembled);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacAddDiagonal(Mat A, PetscScalar factor, Vec values) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  if (!sumac->diagonal) {
    PetscCall(MatCreateVecs(A, &sumac->diagonal, NULL));
    PetscCall(VecZeroEntries(sumac->diagonal));
  }
  PetscCall(VecAXPY(sumac->diagonal, factor, values));
  if (sumac->exact_diagonal) PetscCall(VecAXPY(sumac->exact_diagonal, factor, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatScale_Sumac(Mat A, PetscScalar factor) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  /* MatAYPX() may begin so, and must then let go of the summands. */
  if (factor == 0) PetscFunctionReturn(MatZeroEntries(A));
  PetscCall(MatSumacGetFilled(A, &sumac));
  for (int k = 0; k < sumac->num_summands; k++) sumac->summands[k].scale *= factor;
  if (sumac->assembled) PetscCall(MatScale(sumac->assembled, factor));
  if (sumac->diagonal) PetscCall(VecScale(sumac->diagonal, factor));
  if (sumac->exact_diagonal) PetscCall(VecScale(sumac->exact_diagonal, factor));
  MatSumacMirror(A, copy, MatScale(copy, factor));
  PetscCall(MatSumacEndChange(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product adds the difference from the diagonal that the other parts have. If that is much larger than the new one,
 * its rounding would show, and `done` is false. */
static PetscErrorCode InsertDiagonal(Mat A, Vec values, bool *done) {
  const double most_cancellation = 1e3;
  Mat_Sumac *sumac = MatSumacGetData(A);
  PLUGIN_SCOPED_OBJECT Vec others = NULL;
  PLUGIN_SCOPED_OBJECT Vec excess = NULL;
  PLUGIN_SCOPED_OBJECT Vec exact = NULL;
  Vec parts[] = {sumac->diagonal, sumac->exact_diagonal};
  PetscReal most;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, &others, NULL));
  sumac->diagonal = sumac->exact_diagonal = NULL;
  const PetscErrorCode code = MatGetDiagonal(A, others);
  sumac->diagonal = parts[0];
  sumac->exact_diagonal = parts[1];
  PetscCall(code);
  PetscCall(MatSumacInject(A, SIDE_Y, NULL, others, &excess));
  PetscCall(MatSumacInject(A, SIDE_Y, NULL, values, &exact));
  PetscCall(VecAbs(excess));
  PetscCall(VecAbs(exact));
  PetscCall(VecAXPY(excess, -most_cancellation, exact));
  PetscCall(VecMax(excess, NULL, &most));
  *done = most <= 0;
  if (!*done) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecCopy(values, exact));
  PetscCall(VecAYPX(others, -1, exact));
  sumac->diagonal = others;
  sumac->exact_diagonal = exact;
  others = parts[0];
  exact = parts[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows that were dropped get their diagonal back. */
static PetscErrorCode EndDiagonalChange(Mat A, Vec values, InsertMode mode, bool assembles) {
  Vec kept = MatSumacGetData(A)->kept_rows, floor;
  PetscReal least = ROW_KEPT;

  PetscFunctionBegin;
  if (kept) PetscCall(VecMin(kept, NULL, &least));
  if (least == ROW_DROPPED) {
    PetscCall(MatSumacGetWork(A, SIDE_Y, 1, &floor));
    PetscCall(VecSet(floor, ROW_ONLY_DIAGONAL));
    PetscCall(VecPointwiseMax(kept, kept, floor));
    MatSumacChangePattern(A);
  }
  MatSumacMirror(A, copy, MatDiagonalSet(copy, values, mode));
  PetscCall(MatSumacEndChange(A));
  if (assembles || least == ROW_DROPPED) PetscCall(MatSumacAssemble(A, MatSumacIsInferredSymmetric(A)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDiagonalSet_Sumac(Mat A, Vec values, InsertMode mode) {
  bool has_diagonal = false, done = false;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  PetscCall(HasDiagonal(A, &has_diagonal));
  if (has_diagonal && mode == INSERT_VALUES) PetscCall(InsertDiagonal(A, values, &done));
  if (has_diagonal && mode != INSERT_VALUES) PetscCall(MatSumacAddDiagonal(A, 1, values));
  if (has_diagonal && (done || mode != INSERT_VALUES)) PetscFunctionReturn(EndDiagonalChange(A, values, mode, false));
  PetscCall(MatSumacFallBack(A, has_diagonal ? "a much smaller diagonal is inserted" : lacks_diagonal));
  PetscCall(MatDiagonalSet(A, values, mode));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatShift_Sumac(Mat A, PetscScalar shift) {
  bool has_diagonal = false;
  Mat_Sumac *sumac;
  PetscMPIInt size;
  Vec shifts;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  PetscCall(HasDiagonal(A, &has_diagonal));
  if (!has_diagonal) {
    PetscCall(MatSumacFallBack(A, lacks_diagonal));
    PetscFunctionReturn(MatShift(A, shift));
  }
  PetscCall(MatSumacGetWork(A, SIDE_Y, 0, &shifts));
  PetscCall(VecSet(shifts, shift));
  PetscCall(MatSumacAddDiagonal(A, 1, shifts));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &size));
  PetscCall(EndDiagonalChange(A, shifts, ADD_VALUES, CompatShiftAssembles(size)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Multiplies two scalings, of which NULL stands for ones. */
static PetscErrorCode MultiplyScaling(Mat A, Side side, Vec factor, Vec *scaling) {
  if (factor && *scaling) return VecPointwiseMult(*scaling, *scaling, factor);
  return factor ? MatSumacInject(A, side, NULL, factor, scaling) : PETSC_SUCCESS;
}

static PetscErrorCode ScaleParts(Mat A, Vec left, Vec right) {
  Mat_Sumac *sumac = MatSumacGetData(A);
  Vec diagonals[] = {sumac->diagonal, sumac->exact_diagonal};

  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++) {
    PetscCall(MultiplyScaling(A, SIDE_Y, left, &sumac->summands[k].left));
    PetscCall(MultiplyScaling(A, SIDE_X, right, &sumac->summands[k].right));
  }
  if (sumac->assembled) PetscCall(MatDiagonalScale(sumac->assembled, left, right));
  for (int i = 0; i < 2; i++) {
    if (diagonals[i]) PetscCall(MultiplyScaling(A, SIDE_Y, left, &diagonals[i]));
    if (diagonals[i]) PetscCall(MultiplyScaling(A, SIDE_X, right, &diagonals[i]));
  }
  if (left != right) PetscCall(MatSumacInferSymmetry(A, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatDiagonalScale_Sumac(Mat A, Vec left, Vec right) {
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  PetscCall(ScaleParts(A, left, right));
  MatSumacMirror(A, copy, MatDiagonalScale(copy, left, right));
  PetscCall(MatSumacEndChange(A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRows(Mat A, PetscInt count, const PetscInt rows[]) {
  PetscFunctionBegin;
  for (PetscInt i = 0; i < count; i++)
    PluginCheck(rows[i] < A->rmap->N, PETSC_ERR_ARG_OUTOFRANGE,
                "there is no row %" PetscInt_FMT " to zero: the matrix has %" PetscInt_FMT ".", rows[i], A->rmap->N);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Creates a vector of ones, with zeros in `rows`, which any rank may name. Negative ones are skipped. */
static PetscErrorCode CreateMask(Mat A, PetscInt count, const PetscInt rows[], Vec *mask) {
  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, NULL, mask));
  PetscCall(VecSet(*mask, 1));
  for (PetscInt i = 0; i < count; i++)
    if (rows[i] >= 0) PetscCall(VecSetValue(*mask, rows[i], 0, INSERT_VALUES));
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
static PetscErrorCode EliminateColumns(Mat A, Vec mask, Vec x, Vec b) {
  PLUGIN_SCOPED_OBJECT Vec known = NULL;

  PetscFunctionBegin;
  PetscCall(VecDuplicate(x, &known));
  PetscCall(VecZeroEntries(known));
  PetscCall(SetMasked(mask, -1, x, known));
  PetscCall(MatMultAdd(A, known, b, b));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes the masked rows out of the pattern, but for a diagonal that is not zero. */
static PetscErrorCode DropRows(Mat A, Vec mask, PetscScalar diagonal) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  if (!sumac->kept_rows) {
    PetscCall(VecDuplicate(mask, &sumac->kept_rows));
    PetscCall(VecSet(sumac->kept_rows, ROW_KEPT));
  }
  PetscCall(SetMasked(mask, diagonal != 0 ? ROW_ONLY_DIAGONAL : ROW_DROPPED, NULL, sumac->kept_rows));
  if (sumac->assembled) PetscCall(AijDropRows(sumac->assembled, mask, 0, 0));
  MatSumacMirror(A, copy, AijDropRows(copy, mask, 0, diagonal));
  MatSumacChangePatternWithCopy(A);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroCopy(Mat copy, Vec mask, bool columns, Vec diagonal) {
  PetscFunctionBegin;
  PetscCall(MatDiagonalScale(copy, mask, columns ? mask : NULL));
  if (diagonal) PetscCall(MatDiagonalSet(copy, diagonal, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroRowsOrColumns(Mat A, bool columns, PetscInt count, const PetscInt rows[], PetscScalar value,
                                        Vec x, Vec b) {
  PLUGIN_SCOPED_OBJECT Vec diagonal = NULL;
  PLUGIN_SCOPED_OBJECT Vec mask = NULL;
  PetscMPIInt size;
  bool has_diagonal = false;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  PluginCallAgreed(PetscObjectComm((PetscObject)A), CheckRows(A, count, rows));
  PetscCall(HasDiagonal(A, &has_diagonal));
  if (!has_diagonal && (columns || value != 0 || (x && b))) {
    PetscCall(MatSumacFallBack(A, lacks_diagonal));
    PetscFunctionReturn((columns ? MatZeroRowsColumns : MatZeroRows)(A, count, rows, value, x, b));
  }
  PetscCall(CreateMask(A, count, rows, &mask));
  if (x && b && columns) PetscCall(EliminateColumns(A, mask, x, b));
  if (x && b) PetscCall(SetMasked(mask, value, x, b));
  PetscCall(ScaleParts(A, mask, columns ? mask : NULL));
  if (value != 0) {
    PetscCall(VecDuplicate(mask, &diagonal));
    PetscCall(VecZeroEntries(diagonal));
    PetscCall(SetMasked(mask, value, NULL, diagonal));
    PetscCall(MatSumacAddDiagonal(A, 1, diagonal));
  }
  if (!columns && !LogGetOption(&sumac->log, MAT_KEEP_NONZERO_PATTERN)) {
    PetscCall(DropRows(A, mask, value));
  } else if (sumac->kept_rows) {
    MatSumacChangePattern(A);
  } else {
    MatSumacMirror(A, copy, ZeroCopy(copy, mask, columns, diagonal));
  }
  PetscCall(MatSumacEndChange(A));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &size));
  if (size > 1 && !columns) PetscCall(MatSumacAssemble(A, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatZeroRows_Sumac(Mat A, PetscInt count, const PetscInt rows[], PetscScalar value, Vec x, Vec b) {
  return ZeroRowsOrColumns(A, false, count, rows, value, x, b);
}

static PetscErrorCode MatZeroRowsColumns_Sumac(Mat A, PetscInt count, const PetscInt rows[], PetscScalar value, Vec x,
                                               Vec b) {
  return ZeroRowsOrColumns(A, true, count, rows, value, x, b);
}

static PetscErrorCode KeepRealMatrix(Mat A) {
  (void)A;
  return PETSC_SUCCESS;
}

PetscErrorCode MatSumacSetChangeOperations(Mat A) {
  A->ops->scale = MatScale_Sumac;
  A->ops->shift = MatShift_Sumac;
  A->ops->diagonalset = MatDiagonalSet_Sumac;
  A->ops->diagonalscale = MatDiagonalScale_Sumac;
  A->ops->zerorows = MatZeroRows_Sumac;
  A->ops->zerorowscolumns = MatZeroRowsColumns_Sumac;
  A->ops->conjugate = A->ops->realpart = KeepRealMatrix;
  return PETSC_SUCCESS;
}
