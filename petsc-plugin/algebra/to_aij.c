/* From Sumac's sparse matrices to PETSc's AIJ, on the host. MatSetValues() would add other ranks' rows in the order in
 * which they arrive, so those go through the COO interface. */
#include "algebra/algebra.h"

static PetscErrorCode CreateHostAij(MPI_Comm comm, PetscInt length, PetscInt block_size, Mat *A) {
  PetscFunctionBegin;
  PetscCall(MatCreate(comm, A));
  PetscCall(MatSetSizes(*A, length, length, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetBlockSize(*A, block_size));
  PetscCall(MatSetType(*A, MATAIJ));
  PetscCall(MatSumacHide(*A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DownloadShare(const LinearMap *map, SumacEntries *entries) {
  const SumacSize count = SumacSparseCount(map->sparse);

  PetscFunctionBegin;
  PluginCheck((PetscInt)count == count, PETSC_ERR_SUP,
              "the matrix has %lld entries, which only a PETSc with 64-bit indices can assemble on one rank. Use more "
              "ranks, or -pc_sumac_type pmg.",
              (long long)count);
  PluginCallCore(map->exchanges[SIDE_X]->device, SumacSparseGetEntries(map->sparse, true, entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `work` has room for two numbers for each entry and ghost. */
static PetscErrorCode InsertOwnRows(const SumacEntries *entries, const Exchange *exchange, PetscInt work[], Mat A) {
  const int size = entries->rows.size;
  PetscInt *own = work, *others = work + exchange->num_owned, *rows = others + exchange->num_ghosts;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < exchange->num_owned; i++)
    for (SumacSize k = entries->starts[i / size]; k < entries->starts[i / size + 1]; k++)
      (entries->indices[k] < entries->columns.owned ? own : others)[i] += size;
  PetscCall(MatSeqAIJSetPreallocation(A, 0, own));
  PetscCall(MatMPIAIJSetPreallocation(A, 0, own, 0, others));
  for (SumacIndex row = 0; row < entries->rows.owned; row++) {
    for (int r = 0; r < size; r++) rows[r] = exchange->first + row * size + r;
    PetscCall(MatSetValues(A, size, rows, ExchangeListColumns(exchange, entries, row, work), work,
                           entries->values + entries->starts[row] * size * size, INSERT_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddGhostRows(MPI_Comm comm, const SumacEntries *entries, const Exchange *exchange, Mat A) {
  const int size = entries->rows.size;
  const SumacSize first = entries->starts[entries->rows.owned] * size * size;
  const SumacSize count = entries->starts[entries->rows.count] * size * size - first;
  PLUGIN_SCOPED PetscInt *rows = NULL;
  PLUGIN_SCOPED_OBJECT Mat others = NULL;

  PetscFunctionBegin;
  PetscCall(PluginCallocAgreed(comm, 2 * count + 1, &rows));
  PetscInt *columns = rows + count;
  for (PetscInt g = 0, at = 0; g < exchange->num_ghosts; g++)
    for (PetscInt left =
             ExchangeListColumns(exchange, entries, (SumacIndex)((exchange->num_owned + g) / size), columns + at);
         left > 0; left--)
      rows[at++] = exchange->ghosts[g];
  PetscCall(MatSumacCreateLike(A, MATAIJ, &others));
  PetscCall(MatSetPreallocationCOO(others, count, rows, columns));
  PetscCall(MatSetValuesCOO(others, entries->values + first, INSERT_VALUES));
  PetscCall(MatAXPY(A, 1, others, DIFFERENT_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SparseCreateAij(Queue *queue, const LinearMap *map, PetscInt block_size, Mat *A) {
  const Exchange *exchange = map->exchanges[SIDE_X];
  PLUGIN_SCOPED_BY(SumacEntriesFree) SumacEntries entries = {0};
  PLUGIN_SCOPED PetscInt *work = NULL;

  PetscFunctionBegin;
  PluginCallAgreed(queue->comm, DownloadShare(map, &entries));
  PetscCall(PluginCallocAgreed(queue->comm, 2 * ((SumacSize)exchange->num_owned + exchange->num_ghosts) + 1, &work));
  PetscCall(CreateHostAij(queue->comm, exchange->num_owned, block_size, A));
  PetscCall(InsertOwnRows(&entries, exchange, work, *A));
  if (exchange->owners) PetscCall(AddGhostRows(queue->comm, &entries, exchange, *A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
