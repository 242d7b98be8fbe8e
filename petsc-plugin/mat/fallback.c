/* A sumac matrix that is filled entry by entry, or cannot be matrix-free, becomes an AIJ matrix in place.
 *
 * MatSetValues() is not collective and a change of type is, so values wait in a log until the assembly begins. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

static const char becomes_aij[] = "a matrix is assembled as aij";

static PetscErrorCode CopyRows(Mat from, Mat to) {
  const PetscScalar *values;
  const PetscInt *columns;
  PetscInt count;

  PetscFunctionBegin;
  for (PetscInt row = from->rmap->rstart; row < from->rmap->rend; row++) {
    PetscCall(MatGetRow(from, row, &count, &columns, &values));
    PetscCall(MatSetValues(to, 1, &row, count, columns, values, ADD_VALUES));
    PetscCall(MatRestoreRow(from, row, &count, &columns, &values));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a matrix with these entries and with room for the logged values, which is not assembled yet. */
static PetscErrorCode MakeRoom(Mat A, Mat entries, Mat *roomy) {
  PLUGIN_SCOPED_OBJECT Mat trial = NULL;

  PetscFunctionBegin;
  PetscCall(MatSumacCreateLike(A, MATPREALLOCATOR, &trial));
  PetscCall(MatSetBlockSizes(trial, 1, 1));
  PetscCall(MatSetUp(trial));
  PetscCall(CopyRows(entries, trial));
  PetscCall(LogReplayPattern(&MatSumacGetData(A)->log, trial));
  PetscCall(MatAssemblyBegin(trial, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(trial, MAT_FINAL_ASSEMBLY));
  PetscCall(MatSumacCreateLike(A, MatSumacGetFallbackType(A), roomy));
  PetscCall(MatPreallocatorPreallocate(trial, PETSC_FALSE, *roomy));
  PetscCall(MatSetOption(*roomy, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(CopyRows(entries, *roomy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves the logged values to be assembled. */
static PetscErrorCode BecomeAij(Mat A, const char why[], bool has_values) {
  PLUGIN_SCOPED_OBJECT Mat entries = NULL;
  PLUGIN_SCOPED_OBJECT Mat roomy = NULL;

  PetscFunctionBegin;
  if (why) PetscCall(MatSumacAnnounce(A, becomes_aij, why));
  PetscCall(MatSumacTakeEntries(A, &entries));
  if (has_values && !MatSumacGetData(A)->pattern) PetscCall(MakeRoom(A, entries, &roomy));
  PetscCall(MatSumacTurnInto(A, roomy ? &roomy : &entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasValues(Mat A, bool *has) {
  PetscMPIInt first;

  PetscFunctionBegin;
  PetscCall(PluginFindRank(PetscObjectComm((PetscObject)A), MatSumacGetData(A)->log.has_values, &first));
  *has = first >= 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacFallBack(Mat A, const char why[]) {
  bool has_values = false;

  PetscFunctionBegin;
  if (!MatIsSumac(A)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HasValues(A, &has_values));
  PetscCall(BecomeAij(A, why, has_values));
  if (has_values) PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  if (has_values) PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacFallBackEmpty(Mat A, const char why[], Log *options) {
  PLUGIN_SCOPED_OBJECT Mat empty = NULL;

  PetscFunctionBegin;
  PetscCall(MatSumacAnnounce(A, becomes_aij, why));
  PetscCall(LogCopyOptions(&MatSumacGetData(A)->log, options));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), &empty));
  PetscCall(MatSetType(empty, MatSumacGetFallbackType(A)));
  PetscCall(MatSumacTurnInto(A, &empty));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatAssemblyBegin_Sumac(Mat A, MatAssemblyType type) {
  bool has_values = false;

  PetscFunctionBegin;
  PetscCall(HasValues(A, &has_values));
  if (!has_values) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(BecomeAij(A, "it is filled entry by entry", true));
  PetscCall(MatAssemblyBegin(A, type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MatSetValues_Sumac(Mat A, PetscInt num_rows, const PetscInt rows[], PetscInt num_columns,
                                         const PetscInt columns[], const PetscScalar values[], InsertMode mode) {
  return LogAddValues(&MatSumacGetData(A)->log, num_rows, rows, num_columns, columns, values, mode);
}

static PetscErrorCode MatSetValuesRow_Sumac(Mat A, PetscInt row, const PetscScalar values[]) {
  Mat_Sumac *sumac = MatSumacGetData(A);
  const PetscInt *columns;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(MatSumacUpdateEntries(A, FOR_ANY_USE, "MatSetValuesRow() needs entries", true));
  PetscCall(MatGetRow(sumac->copies[FOR_ANY_USE].matrix, row, &count, &columns, NULL));
  PetscCall(LogAddValues(&sumac->log, 1, &row, count, columns, values, INSERT_VALUES));
  PetscCall(MatRestoreRow(sumac->copies[FOR_ANY_USE].matrix, row, &count, &columns, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* MatSetOption() has already put the flags of symmetry in the header, which stays. */
static PetscErrorCode MatSetOption_Sumac(Mat A, MatOption option, PetscBool value) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  switch (option) {
  case MAT_SYMMETRIC:
  case MAT_HERMITIAN:
  case MAT_SPD:
  case MAT_SYMMETRY_ETERNAL:
  case MAT_SPD_ETERNAL: sumac->infers_symmetry &= value && option != MAT_SYMMETRY_ETERNAL; return PETSC_SUCCESS;
  case MAT_STRUCTURALLY_SYMMETRIC:
  case MAT_STRUCTURAL_SYMMETRY_ETERNAL: return PETSC_SUCCESS;
  default: return LogAddOption(&sumac->log, option, value);
  }
}

PetscErrorCode MatSumacSetInsertionOperations(Mat A) {
  A->ops->setvalues = MatSetValues_Sumac;
  A->ops->setvaluesrow = MatSetValuesRow_Sumac;
  A->ops->setoption = MatSetOption_Sumac;
  A->ops->assemblybegin = MatAssemblyBegin_Sumac;
  return PETSC_SUCCESS;
}
