/* The assembled copies of a sumac matrix. Each is made when entries are first needed, and renewed at the next need
 * after a change. It stays one object, with one pattern, for as long as the matrix's nonzero state does. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

PetscErrorCode MatSumacCreateLike(Mat A, MatType type, Mat *B) {
  PetscInt blocks[2];

  PetscFunctionBegin;
  PetscCall(MatGetBlockSizes(A, &blocks[0], &blocks[1]));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)A), B));
  PetscCall(MatSetSizes(*B, A->rmap->n, A->cmap->n, A->rmap->N, A->cmap->N));
  PetscCall(MatSetBlockSizes(*B, blocks[0], blocks[1]));
  PetscCall(MatSetType(*B, type));
  PetscCall(MatSumacHide(*B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

MatType MatSumacGetEntriesType(Mat A, EntriesUse use) {
  return use == FOR_ANY_USE && !MatSumacGetData(A)->options.gpu_entries ? MATAIJ : PluginAijTypeFor(A->defaultvectype);
}

MatType MatSumacGetFallbackType(Mat A) {
  return MatSumacGetEntriesType(A, PluginMixesWithAij(A->defaultvectype) ? FOR_ANY_USE : FOR_GPU);
}

Entries *MatSumacGetCopy(Mat A, EntriesUse use) {
  const bool is_alike = strcmp(MatSumacGetEntriesType(A, use), MatSumacGetEntriesType(A, FOR_ANY_USE)) == 0;

  return &MatSumacGetData(A)->copies[is_alike ? FOR_ANY_USE : use];
}

static MatType GetTypeOfCopy(Mat A, const Entries *entries) {
  return MatSumacGetEntriesType(A, (EntriesUse)(entries - MatSumacGetData(A)->copies));
}

void MatSumacOutdateEntries(Mat A) {
  for (int use = 0; use < NUM_USES; use++) MatSumacGetData(A)->copies[use].is_current = false;
}

void MatSumacChangePattern(Mat A) {
  A->nonzerostate++;
  MatSumacOutdateEntries(A);
}

void MatSumacChangePatternWithCopy(Mat A) {
  Entries *entries = MatSumacGetCopy(A, FOR_ANY_USE);

  A->nonzerostate++;
  if (entries->is_current) entries->nonzero_state = A->nonzerostate;
}

PetscErrorCode EntriesDrop(Entries *entries) {
  entries->is_current = entries->block_is_lent = false;
  return MatDestroy(&entries->matrix);
}

/* A dropped row keeps the place of its diagonal only with a value that is not zero. So that is 1, and is then scaled.
 */
static PetscErrorCode KeepOnlyRows(Mat A, Vec kept) {
  PLUGIN_SCOPED_OBJECT Vec scaling = NULL;
  const PetscScalar *marks;
  PetscScalar *factors;

  PetscFunctionBegin;
  PetscCall(MatCreateVecs(A, NULL, &scaling));
  PetscCall(A->rmap->N == A->cmap->N ? MatGetDiagonal(A, scaling) : VecZeroEntries(scaling));
  PetscCall(VecGetArrayRead(kept, &marks));
  PetscCall(VecGetArray(scaling, &factors));
  for (PetscInt i = 0; i < A->rmap->n; i++)
    if (marks[i] == ROW_KEPT) factors[i] = 1;
  PetscCall(VecRestoreArray(scaling, &factors));
  PetscCall(VecRestoreArrayRead(kept, &marks));
  PetscCall(AijDropRows(A, kept, ROW_DROPPED, 0));
  PetscCall(AijDropRows(A, kept, ROW_ONLY_DIAGONAL, A->rmap->N == A->cmap->N));
  PetscCall(MatDiagonalScale(A, scaling, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A row that was dropped stays empty. */
static PetscErrorCode InsertDiagonalEntries(Mat A, Vec diagonal, Vec kept) {
  const PetscScalar *values, *marks;

  PetscFunctionBegin;
  if (!kept) PetscFunctionReturn(MatDiagonalSet(A, diagonal, INSERT_VALUES));
  PetscCall(VecGetArrayRead(diagonal, &values));
  PetscCall(VecGetArrayRead(kept, &marks));
  for (PetscInt i = 0, row = A->rmap->rstart; i < A->rmap->n; i++, row++)
    if (marks[i] != ROW_DROPPED) PetscCall(MatSetValue(A, row, row, values[i], INSERT_VALUES));
  PetscCall(VecRestoreArrayRead(kept, &marks));
  PetscCall(VecRestoreArrayRead(diagonal, &values));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces the entries of B by those of a summand. Unless it `has_pattern`, B gets that of the operator. */
static PetscErrorCode AssembleSummand(const Summand *summand, bool has_pattern, Mat B) {
  PetscFunctionBegin;
  PetscCall(OperatorAssemble(summand->op, summand->values, has_pattern, B));
  if (summand->left || summand->right) PetscCall(MatDiagonalScale(B, summand->left, summand->right));
  PetscCall(MatScale(B, summand->scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateEmpty(Mat A, MatType type, Mat *B) {
  PetscFunctionBegin;
  PetscCall(MatSumacCreateLike(A, type, B));
  PetscCall(MatSeqAIJSetPreallocation(*B, 1, NULL));
  PetscCall(MatMPIAIJSetPreallocation(*B, 1, NULL, 0, NULL));
  for (PetscInt row = A->rmap->rstart; MatSumacGetData(A)->diagonal && row < A->rmap->rend; row++)
    PetscCall(MatSetValue(*B, row, row, 0, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*B, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The first operator gives the pattern, by the COO interface, where that is the same one or there is no other. It does
 * so on a GPU too, unless the whole pattern is needed, so that values never pass through the host. */
static PetscErrorCode CreateCopy(Mat A, bool needs_whole_pattern, Entries *entries) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  const Summand *first = sumac->num_summands > 0 ? sumac->summands : NULL;
  const MatType type = GetTypeOfCopy(A, entries);
  const bool is_plain = !PluginIsGpuMatType(type);
  bool has_pattern = false;
  PetscInt blocks[2];
  PetscCount count;

  PetscFunctionBegin;
  for (int k = 0; k < MAT_SUMAC_MOST_SUMMANDS; k++)
    entries->ops[k] = k < sumac->num_summands ? sumac->summands[k].op->id : 0;
  for (int k = 0; k < sumac->num_summands; k++) PetscCall(OperatorCountEntries(sumac->summands[k].op, &count));
  PetscCall(PatternIsAvailable(sumac->pattern, &has_pattern));
  const bool spans = first && first->pattern == sumac->pattern && first->spans_pattern;
  const bool by_coo = first && (!has_pattern || spans || (!is_plain && !needs_whole_pattern));
  entries->coo_op = by_coo ? first->op->id : 0;
  entries->has_whole_pattern = has_pattern && (spans || !by_coo);
  if (by_coo) PetscFunctionReturn(MatSumacCreateLike(A, type, &entries->matrix));
  if (!has_pattern) PetscFunctionReturn(CreateEmpty(A, type, &entries->matrix));
  PetscCall(PatternCreateMatrix(sumac->pattern, type, &entries->matrix));
  PetscCall(MatGetBlockSizes(A, &blocks[0], &blocks[1]));
  PetscCall(MatSetBlockSizes(entries->matrix, blocks[0], blocks[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A new copy's pattern grows to take a part that lies outside of it, and after that the COO interface cannot fill it.
 */
static PetscErrorCode AddPart(Entries *entries, Mat part, bool may_grow) {
  PetscFunctionBegin;
  if (may_grow) entries->coo_op = 0;
  PetscCall(MatSetOption(entries->matrix, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(may_grow ? AijAddGrowing(part, DIFFERENT_NONZERO_PATTERN, &entries->matrix)
                     : MatAXPY(entries->matrix, 1, part, SUBSET_NONZERO_PATTERN));
  PetscCall(MatSetOption(entries->matrix, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembleSummands(Mat A, bool is_new, Entries *entries) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  const MatType type = GetTypeOfCopy(A, entries);
  const bool is_plain = !PluginIsGpuMatType(type);

  PetscFunctionBegin;
  if (!is_new) PetscCall(MatZeroEntries(entries->matrix));
  for (const Summand *summand = sumac->summands; summand < sumac->summands + sumac->num_summands; summand++) {
    const bool is_within = entries->has_whole_pattern && summand->pattern == sumac->pattern && !summand->op->has_sides;
    const bool by_coo = summand->op->id == entries->coo_op, in_place = is_within && is_plain;
    PLUGIN_SCOPED_OBJECT Mat part = NULL;

    if (summand == sumac->summands && (by_coo || in_place)) {
      PetscCall(AssembleSummand(summand, !by_coo, entries->matrix));
      continue;
    }
    PetscCall(in_place ? MatDuplicate(entries->matrix, MAT_DO_NOT_COPY_VALUES, &part)
                       : MatSumacCreateLike(A, type, &part));
    PetscCall(MatSumacHide(part));
    PetscCall(AssembleSummand(summand, in_place, part));
    PetscCall(AddPart(entries, part, is_new && !is_within && !by_coo));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewEntries(Mat A, bool needs_whole_pattern, Entries *entries) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  const bool is_new = !entries->matrix || entries->nonzero_state != A->nonzerostate;

  PetscFunctionBegin;
  if (is_new) PetscCall(MatDestroy(&entries->matrix));
  if (is_new) PetscCall(CreateCopy(A, needs_whole_pattern, entries));
  if (is_new) PetscCall(MatSumacDropRedundantEntries(A));
  PetscCall(AssembleSummands(A, is_new, entries));
  PetscCall(MatSetOption(entries->matrix, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  if (sumac->diagonal) PetscCall(MatDiagonalSet(entries->matrix, sumac->diagonal, ADD_VALUES));
  if (sumac->kept_rows) PetscCall(KeepOnlyRows(entries->matrix, sumac->kept_rows));
  if (sumac->assembled)
    PetscCall(AddPart(entries, sumac->assembled, is_new && (!sumac->assembled_is_within || sumac->kept_rows)));
  if (sumac->exact_diagonal) PetscCall(InsertDiagonalEntries(entries->matrix, sumac->exact_diagonal, sumac->kept_rows));
  entries->nonzero_state = A->nonzerostate;
  entries->is_current = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewOrDrop(Mat A, bool needs_whole_pattern, Entries *entries) {
  PetscFunctionBegin;
  const PetscErrorCode code = RenewEntries(A, needs_whole_pattern, entries);
  if (code) PetscCall(EntriesDrop(entries));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Element matrices overlap, so their entries bound the matrix's. The COO interface keeps two counts for each, and
 * takes them from a second copy. */
static PetscErrorCode AnnounceCopy(Mat A, EntriesUse use, const char why[]) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  const size_t entry = sizeof(PetscScalar) + sizeof(PetscInt);
  MatInfo info = {0};
  char what[128] = "an assembled copy of the matrix is made";

  PetscFunctionBegin;
  if (sumac->assembled) PetscCall(MatGetInfo(sumac->assembled, MAT_LOCAL, &info));
  double bytes = info.nz_used * (double)entry;
  for (const Summand *summand = sumac->summands; summand < sumac->summands + sumac->num_summands; summand++) {
    const bool has_maps =
        !summand->pattern || summand->spans_pattern || PluginIsGpuMatType(MatSumacGetEntriesType(A, use));
    PetscCount count = 0;

    PetscCall(OperatorCountEntries(summand->op, &count));
    bytes += (double)count * (double)(entry + (has_maps ? entry + 2 * sizeof count : 0));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)A)));
  if (sumac->num_summands > 0)
    PetscCall(PetscSNPrintf(what + strlen(what), sizeof what - strlen(what), ", in up to %.0f MB", ceil(bytes / 1e6)));
  PetscCall(MatSumacAnnounce(A, what, why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacUpdateEntries(Mat A, EntriesUse use, const char why[], bool is_alone) {
  Entries *entries = MatSumacGetCopy(A, use);
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  if (entries->is_current) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatSumacGetFilled(A, &sumac));
  PetscCall(MatSumacAwaitRanks(A, why, is_alone));
  if (why && !entries->matrix) PetscCall(AnnounceCopy(A, use, why));
  PetscCall(RenewOrDrop(A, false, entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacCopyProperties(Mat A, Mat B) {
  PetscFunctionBegin;
  if (A->bsizes) PetscCall(MatSetVariableBlockSizes(B, A->nblocks, A->bsizes));
  PetscCall(MatSetNullSpace(B, A->nullsp));
  PetscCall(MatSetTransposeNullSpace(B, A->transnullsp));
  PetscCall(MatSetNearNullSpace(B, A->nearnullsp));
  PetscCall(MatPropagateSymmetryOptions(A, B));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacGetEntries(Mat A, EntriesUse use, const char why[], Mat *entries) {
  PetscFunctionBegin;
  PetscCall(MatSumacUpdateEntries(A, use, why, false));
  *entries = MatSumacGetCopy(A, use)->matrix;
  PetscCall(MatSumacCopyProperties(A, *entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacTakeEntries(Mat A, Mat *taken) {
  PetscInt references;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  Entries *entries = MatSumacGetCopy(A, FOR_ANY_USE);
  if (entries->matrix && sumac->pattern && !entries->has_whole_pattern && !A->factortype) MatSumacChangePattern(A);
  if (!entries->is_current) PetscCall(RenewOrDrop(A, true, entries));
  PetscCall(PetscObjectGetReference((PetscObject)entries->matrix, &references));
  /* A copy drops the maps of the COO interface, in whose storage PETSc 3.18 cannot add an entry. */
  if (!A->factortype && (entries->coo_op || references > 1)) {
    PetscCall(MatDuplicate(entries->matrix, MAT_COPY_VALUES, taken));
  } else {
    *taken = entries->matrix;
    entries->matrix = NULL;
  }
  PetscCall(EntriesDrop(entries));
  if (!A->factortype && strcmp(MatSumacGetFallbackType(A), GetTypeOfCopy(A, entries)) != 0)
    PetscCall(MatConvert(*taken, MatSumacGetFallbackType(A), MAT_INPLACE_MATRIX, taken));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On several ranks, a block Jacobi preconditioner solves with the copy's diagonal block, and never asks again. */
static PetscErrorCode IsBlockLent(const Entries *entries, bool *is_lent) {
  MPI_Comm comm = PetscObjectComm((PetscObject)entries->matrix);
  PetscMPIInt borrower;
  Mat block;

  PetscFunctionBegin;
  PetscCall(MatGetDiagonalBlock(entries->matrix, &block));
  PetscCall(PluginFindRank(
      comm, block != entries->matrix && (entries->block_is_lent || ((PetscObject)block)->refct > 1), &borrower));
  *is_lent = borrower >= 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacEndChange(Mat A) {
  Entries *copies = MatSumacGetData(A)->copies;

  PetscFunctionBegin;
  PetscCall(PetscObjectStateIncrease((PetscObject)A));
  copies[FOR_GPU].is_current = false;
  for (Entries *entries = copies; entries < copies + NUM_USES; entries++) {
    bool is_lent = false;

    if (entries->matrix && !entries->is_current && entries->nonzero_state == A->nonzerostate)
      PetscCall(IsBlockLent(entries, &is_lent));
    if (is_lent) PetscCall(RenewOrDrop(A, false, entries));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
