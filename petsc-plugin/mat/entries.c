/* The assembled copy of a sumac matrix, and the operations that need its entries. */
#include "mat/mat.h"

#include <petscdmplex.h>

PetscErrorCode MatSumacSetAssembledType(Mat A, VecType type) { return MatSetType(A, PluginAijTypeFor(type)); }

PetscErrorCode MatSumacCreateLike(Mat A, MatType type, Mat *B) {
  PetscInt sizes[4], blocks[2];
  VecType vec_type;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(A, &sizes[0], &sizes[1]));
  PetscCall(MatGetSize(A, &sizes[2], &sizes[3]));
  PetscCall(MatGetBlockSizes(A, &blocks[0], &blocks[1]));
  PetscCall(MatGetVecType(A, &vec_type));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), B));
  PetscCall(MatSetSizes(*B, sizes[0], sizes[1], sizes[2], sizes[3]));
  PetscCall(MatSetBlockSizes(*B, blocks[0], blocks[1]));
  PetscCall(type ? MatSetType(*B, type) : MatSumacSetAssembledType(*B, vec_type));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacPreallocate(DM dm, Mat A) {
  PLUGIN_SCOPED PetscInt *counts = NULL;
  PetscInt rows, block;

  PetscFunctionBegin;
  PetscCall(MatGetLocalSize(A, &rows, NULL));
  PetscCall(MatGetBlockSize(A, &block));
  rows /= block;
  const size_t n = (size_t)rows;
  PetscCall(PluginCallocAgreed(PetscObjectComm((PetscObject)A), 4 * n + 1, &counts));
  PetscCall(DMPlexPreallocateOperator(dm, block, counts, counts + n, counts + 2 * n, counts + 3 * n, A, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacAssembleSummand(Mat A, const Summand *summand, Mat *B) {
  bool prefers_coo = false;
  PetscCount count;

  PetscFunctionBegin;
  if (summand->op && !*B) {
    PetscCall(ParallelOperatorCountEntries(summand->op, &count));
    PetscCall(MatSumacCreateLike(A, NULL, B));
    PetscCall(ParallelPrefersCOO(*B, &prefers_coo));
    if (summand->dm && !prefers_coo) PetscCall(MatSumacPreallocate(summand->dm, *B));
  }
  if (summand->op) {
    PetscCall(ParallelOperatorAssemble(summand->op, summand->dm != NULL, *B));
  } else {
    PetscCall(MatConvert(summand->other, MATAIJ, MAT_INITIAL_MATRIX, B));
  }
  if (summand->left || summand->right) PetscCall(MatDiagonalScale(*B, summand->left, summand->right));
  PetscCall(MatScale(*B, summand->scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The usual matrix has the pattern of its first operator, and then a refill keeps the copy and its pattern. */
static PetscErrorCode Assemble(Mat A, int64_t *old_pattern, Mat *B) {
  PetscObjectId pattern = 0;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  bool has_one_pattern = sumac->num_summands > 0 && sumac->summands->op;
  for (int k = 1; k < sumac->num_summands; k++) has_one_pattern &= sumac->summands[k].is_subset;
  if (has_one_pattern) pattern = -sumac->summands->op->id;
  if (has_one_pattern && sumac->summands->dm) {
    PetscSection section;

    PetscCall(DMGetGlobalSection(sumac->summands->dm, &section));
    PetscCall(PetscObjectGetId((PetscObject)section, &pattern));
  }
  if (pattern == 0 || pattern != *old_pattern) PetscCall(MatDestroy(B));
  *old_pattern = pattern;
  if (sumac->num_summands > 0) {
    PetscCall(MatSumacAssembleSummand(A, sumac->summands, B));
  } else {
    PetscCall(MatSumacCreateLike(A, NULL, B));
    PetscCall(MatSetUp(*B));
    PetscCall(MatAssemblyBegin(*B, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*B, MAT_FINAL_ASSEMBLY));
  }
  PetscCall(MatSetOption(*B, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  for (int k = 1; k < sumac->num_summands; k++) {
    PLUGIN_SCOPED_OBJECT Mat next = NULL;

    PetscCall(MatSumacAssembleSummand(A, &sumac->summands[k], &next));
    PetscCall(MatAXPY(*B, 1, next, has_one_pattern ? SUBSET_NONZERO_PATTERN : DIFFERENT_NONZERO_PATTERN));
  }
  if (sumac->diagonal) PetscCall(MatDiagonalSet(*B, sumac->diagonal, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What a preconditioner asks of a matrix besides its entries. */
static PetscErrorCode CopyProperties(Mat A, Mat B) {
  MatNullSpace null_space;
  const PetscInt *sizes;
  PetscInt num_blocks;

  PetscFunctionBegin;
  PetscCall(MatGetVariableBlockSizes(A, &num_blocks, &sizes));
  if (sizes) PetscCall(MatSetVariableBlockSizes(B, num_blocks, (PetscInt *)sizes));
  PetscCall(MatGetNullSpace(A, &null_space));
  PetscCall(MatSetNullSpace(B, null_space));
  PetscCall(MatGetTransposeNullSpace(A, &null_space));
  PetscCall(MatSetTransposeNullSpace(B, null_space));
  PetscCall(MatGetNearNullSpace(A, &null_space));
  PetscCall(MatSetNearNullSpace(B, null_space));
  PetscCall(MatPropagateSymmetryOptions(A, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode IsCurrent(Mat A, const Mat_Sumac *sumac, bool *current) {
  PetscObjectState state;

  PetscFunctionBegin;
  PetscCall(PluginGetState((PetscObject)A, &state));
  *current = sumac->entries && sumac->entries_state == state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Element matrices overlap, so their entries bound the matrix's. The COO interface keeps up to two counts for each. */
static PetscErrorCode AnnounceCopy(Mat A, Mat flat, const char why[]) {
  Mat_Sumac *sumac;
  char what[128];
  double bytes = 0;
  VecType type;

  PetscFunctionBegin;
  PetscCall(MatGetVecType(flat, &type));
  PetscCall(MatShellGetContext(flat, &sumac));
  for (const Summand *summand = sumac->summands; summand < sumac->summands + sumac->num_summands; summand++) {
    const bool has_maps = summand->op && (!summand->dm || !PluginIsPlainVecType(type));
    PetscCount count = 0;
    MatInfo info = {0};

    PetscCall(summand->op ? ParallelOperatorCountEntries(summand->op, &count)
                          : MatGetInfo(summand->other, MAT_LOCAL, &info));
    bytes += ((double)count + info.nz_used) *
             (double)(sizeof(PetscScalar) + sizeof(PetscInt) + (has_maps ? 2 * sizeof count : 0));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)A)));
  PetscCall(
      PetscSNPrintf(what, sizeof what, "an assembled copy of the matrix is made, in up to %.0f MB", ceil(bytes / 1e6)));
  PetscCall(MatSumacAnnounce(A, what, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Renew(Mat A, Mat flat, const char why[], Mat_Sumac *sumac) {
  PetscFunctionBegin;
  if (why && !sumac->entries) PetscCall(AnnounceCopy(A, flat, why));
  PetscCall(Assemble(flat, &sumac->entries_pattern, &sumac->entries));
  PetscCall(PluginGetState((PetscObject)A, &sumac->entries_state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetEntries(Mat A, const char why[], Mat *entries) {
  bool current = false;
  Mat_Sumac *sumac;
  Mat flat;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCall(MatSumacCatchUp(A));
  PetscCall(IsCurrent(A, sumac, &current));
  if (!current) {
    PetscCall(MatSumacFlatten(A, &flat));
    const PetscErrorCode code = Renew(A, flat, why, sumac);
    PetscCall(MatDestroy(&flat));
    if (code) PetscCall(MatDestroy(&sumac->entries));
    PetscCall(code);
  }
  PetscCall(CopyProperties(A, sumac->entries));
  *entries = sumac->entries;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For an operation that is not collective, and so cannot assemble across ranks. */
static PetscErrorCode GetEntriesAlone(Mat A, const char why[], Mat *entries) {
  bool current = false;
  Mat_Sumac *sumac;
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCall(MatShellGetContext(A, &sumac));
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)A), &size));
  if (size == 1) PetscCall(MatSumacCatchUp(A));
  PetscCall(IsCurrent(A, sumac, &current));
  PluginCheck(current || size == 1, PETSC_ERR_SUP, "%s, which one rank cannot assemble. Use MatConvert(), or aij.",
              why);
  *entries = sumac->entries;
  if (!current) PetscCall(MatSumacGetEntries(A, why, entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Defines an operation that hands its arguments on to the same one of the copy, B. */
#define Forward(get, name, parameters, arguments)                                                                      \
  static PetscErrorCode name##_Sumac parameters {                                                                      \
    Mat B;                                                                                                             \
                                                                                                                       \
    PetscFunctionBegin;                                                                                                \
    PetscCall(get(A, #name "() needs entries", &B));                                                                   \
    PetscCall(name arguments);                                                                                         \
    PetscFunctionReturn(PETSC_SUCCESS);                                                                                \
  }

// clang-format off
Forward(MatSumacGetEntries, MatNorm, (Mat A, NormType type, PetscReal *norm), (B, type, norm))
Forward(MatSumacGetEntries, MatGetRowMaxAbs, (Mat A, Vec maxima, PetscInt places[]), (B, maxima, places))
Forward(MatSumacGetEntries, MatIsSymmetric, (Mat A, PetscReal tolerance, PetscBool *flag), (B, tolerance, flag))
Forward(MatSumacGetEntries, MatSOR,
        (Mat A, Vec b, PetscReal omega, MatSORType type, PetscReal shift, PetscInt its, PetscInt local_its, Vec x),
        (B, b, omega, type, shift, its, local_its, x))
/* PETSc's loops over a matrix's rows begin with this, on all ranks. */
Forward(MatSumacGetEntries, MatGetRowUpperTriangular, (Mat A), (B))
Forward(GetEntriesAlone, MatGetDiagonalBlock, (Mat A, Mat *block), (B, block))
Forward(GetEntriesAlone, MatGetRow, (Mat A, PetscInt row, PetscInt *n, const PetscInt **columns, const PetscScalar **values),
        (B, row, n, columns, values))
Forward(GetEntriesAlone, MatRestoreRow,
        (Mat A, PetscInt row, PetscInt *n, const PetscInt **columns, const PetscScalar **values),
        (B, row, n, columns, values))
Forward(GetEntriesAlone, MatGetValues,
        (Mat A, PetscInt m, const PetscInt rows[], PetscInt n, const PetscInt columns[], PetscScalar values[]),
        (B, m, rows, n, columns, values))

static PetscErrorCode MatConvert_Sumac(Mat A, MatType type, MatReuse reuse, Mat *result) {
  // clang-format on
  Mat_Sumac *sumac;
  Mat entries;

  PetscFunctionBegin;
  if (reuse == MAT_INPLACE_MATRIX) {
    PetscCall(MatSumacBecomeAssembled(A, NULL));
    PetscCall(MatConvert(A, type, reuse, result));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(MatShellGetContext(A, &sumac));
  const bool had_copy = sumac->entries;
  PetscCall(MatSumacGetEntries(A, NULL, &entries));
  PetscCall(MatConvert(entries, type, reuse, result));
  PetscCall(CopyProperties(A, *result));
  if (!had_copy) PetscCall(MatDestroy(&sumac->entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacSetEntryOperations(Mat A) {
  PetscFunctionBegin;
  PetscCall(MatSetOperation(A, MATOP_NORM, CompatMatOperation(MatNorm_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_GET_ROW_MAX_ABS, CompatMatOperation(MatGetRowMaxAbs_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_IS_SYMMETRIC, CompatMatOperation(MatIsSymmetric_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_SOR, CompatMatOperation(MatSOR_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_GET_ROW_UPPER_TRIANGULAR, CompatMatOperation(MatGetRowUpperTriangular_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_GET_DIAGONAL_BLOCK, CompatMatOperation(MatGetDiagonalBlock_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_GET_ROW, CompatMatOperation(MatGetRow_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_RESTORE_ROW, CompatMatOperation(MatRestoreRow_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_GET_VALUES, CompatMatOperation(MatGetValues_Sumac)));
  PetscCall(MatSetOperation(A, MATOP_CONVERT, CompatMatOperation(MatConvert_Sumac)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
