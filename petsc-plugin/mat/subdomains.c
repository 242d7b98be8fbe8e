/* A sumac matrix as MATIS. Each rank is a subdomain, whose matrix is the sum of its own cells' matrices. That is the
 * Neumann problem that BDDC needs, and that no conversion from AIJ can recover. */
#include "mat/mat.h"

#include <petsc/private/matimpl.h>

bool MatSumacHasSubdomains(Mat A) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  bool has = sumac->num_summands > 0 && !MatSumacGetAssembled(sumac);

  for (const Summand *s = sumac->summands; s < sumac->summands + sumac->num_summands; s++)
    has &= s->values && OperatorTakesEntries(s->op) && s->op->x.space == sumac->summands->op->x.space &&
           s->op->y.space == s->op->x.space;
  return has;
}

static PetscErrorCode CreateLocalMatrix(const Operator *op, SumacSparse share, Mat *local) {
  PLUGIN_SCOPED_BY(SumacEntriesFree) SumacEntries entries = {0};
  PLUGIN_SCOPED PetscInt *starts = NULL;
  PLUGIN_SCOPED PetscInt *columns = NULL;

  PetscFunctionBegin;
  PluginCallCore(op->device, SumacSparseGetEntries(share, true, &entries));
  const PetscInt size = entries.rows.size, length = entries.rows.count * size;
  PetscCall(PetscCalloc1(length + 1, &starts));
  PetscCall(PetscMalloc1(SumacSparseCount(share), &columns));
  for (PetscInt row = 0, at = 0; row < length; starts[++row] = at)
    for (SumacSize k = entries.starts[row / size]; k < entries.starts[row / size + 1]; k++)
      for (PetscInt c = 0; c < size; c++) columns[at++] = entries.indices[k] * size + c;
  PetscCall(MatCreate(PETSC_COMM_SELF, local));
  PetscCall(MatSetSizes(*local, length, length, length, length));
  PetscCall(MatSetBlockSize(*local, size));
  PetscCall(MatSetType(*local, MATSEQAIJ));
  PetscCall(MatSumacHide(*local));
  PetscCall(MatSeqAIJSetPreallocationCSR(*local, starts, columns, entries.values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSubdomainMap(const Operator *op, ISLocalToGlobalMapping *map) {
  const PetscInt size = op->entries.block_size, count = (PetscInt)SpaceCountIndependent(op->x.space) / size;
  PetscInt *blocks;

  PetscFunctionBegin;
  PetscCall(PluginCallocAgreed(op->comm, count, &blocks));
  for (PetscInt i = 0; i < count; i++)
    blocks[i] = ExchangeGlobalIndex(op->x.space->exchange, (SumacIndex)(i * size)) / size;
  PetscCall(ISLocalToGlobalMappingCreate(op->comm, size, count, blocks, PETSC_OWN_POINTER, map));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ConvertSummand(Mat A, const Summand *summand, Mat *B) {
  PLUGIN_SCOPED_BY(ISLocalToGlobalMappingDestroy) ISLocalToGlobalMapping map = NULL;
  PLUGIN_SCOPED_BY(SumacSparseDestroy) SumacSparse share = SumacSparseRetain(summand->entries);
  PLUGIN_SCOPED_OBJECT Mat local = NULL;
  const bool had_entries = summand->op->entries.plan;
  Operator *op = summand->op;
  PetscCount count;

  PetscFunctionBegin;
  PetscCall(OperatorCountEntries(op, &count));
  if (!share) PetscCall(OperatorGetEntries(op, summand->values, &share));
  if (!had_entries) OperatorDropEntries(op);
  PluginCallAgreed(op->comm, CreateLocalMatrix(op, share, &local));
  PetscCall(CreateSubdomainMap(op, &map));
  PetscCall(MatCreateIS(op->comm, op->entries.block_size, A->rmap->n, A->cmap->n, A->rmap->N, A->cmap->N, map, map, B));
  PetscCall(MatSumacHide(*B));
  PetscCall(MatISSetLocalMat(*B, local));
  PetscCall(MatAssemblyBegin(*B, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*B, MAT_FINAL_ASSEMBLY));
  if (summand->left || summand->right) PetscCall(MatDiagonalScale(*B, summand->left, summand->right));
  PetscCall(MatScale(*B, summand->scale));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MatSumacConvertToSubdomains(Mat A, Mat *B) {
  PLUGIN_SCOPED_OBJECT Mat sum = NULL;
  Mat_Sumac *sumac;

  PetscFunctionBegin;
  PetscCall(MatSumacGetFilled(A, &sumac));
  PetscCall(ConvertSummand(A, sumac->summands, &sum));
  for (int k = 1; k < sumac->num_summands; k++) {
    PLUGIN_SCOPED_OBJECT Mat part = NULL;

    PetscCall(ConvertSummand(A, &sumac->summands[k], &part));
    PetscCall(MatAXPY(sum, 1, part, DIFFERENT_NONZERO_PATTERN));
  }
  if (sumac->diagonal) PetscCall(MatDiagonalSet(sum, sumac->diagonal, ADD_VALUES));
  PetscCall(MatSumacCopyProperties(A, sum));
  if (*B) PetscFunctionReturn(MatCopy(sum, *B, DIFFERENT_NONZERO_PATTERN));
  *B = sum;
  sum = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
