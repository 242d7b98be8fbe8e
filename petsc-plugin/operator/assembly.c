/* From an operator's element matrices to the entries of a PETSc matrix.
 *
 * The COO interface keeps two more indices for each entry, and Sumac a copy. So it serves where it pays: on a GPU,
 * whose values then never reach the host, and where there is no pattern yet. It gets each entry once, summed and in the
 * order of the rows, which on one rank spares it a sort. */
#include "operator/operator.h"

static const char pattern_key[] = "SumacPattern";

/* What the COO pattern of a matrix was made for. */
typedef struct {
  int64_t op;
  PetscObjectState nonzero_state;
} Pattern;

typedef struct {
  const Operator *op;
  Mat A;
  const PetscInt *blocks;
  PetscInt capacity, *indices; /* The global ones of an element's rows, and then of its columns. */
} Insertion;

static PetscErrorCode CountElement(const ElementMatrix *element, void *count) {
  *(PetscCount *)count += (PetscCount)element->num_rows * element->num_columns;
  return PETSC_SUCCESS;
}

static PetscErrorCode InsertElement(const ElementMatrix *element, void *context) {
  const int num_rows = element->num_rows, num_columns = element->num_columns;
  const SumacReal *values = element->values;
  Insertion *in = context;

  PetscFunctionBegin;
  if (in->capacity < num_rows + num_columns) {
    in->capacity = num_rows + num_columns;
    PetscCall(PetscRealloc((size_t)in->capacity * sizeof *in->indices, &in->indices));
  }
  PetscInt *rows = in->indices, *columns = rows + num_rows;
  for (int i = 0; i < num_rows; i++) rows[i] = ExchangeGlobalIndex(in->op->y.space->exchange, element->rows[i]);
  for (int j = 0; j < num_columns; j++)
    columns[j] = ExchangeGlobalIndex(in->op->x.space->exchange, element->columns[j]);
  if (!in->blocks) PetscFunctionReturn(MatSetValues(in->A, num_rows, rows, num_columns, columns, values, ADD_VALUES));
  for (int i = 0; i < num_rows; i++, values += num_columns)
    for (int j = 0; j < num_columns && rows[i] >= 0; j++)
      if (columns[j] >= 0 && in->blocks[element->rows[i]] == in->blocks[element->columns[j]])
        PetscCall(MatSetValues(in->A, 1, &rows[i], 1, &columns[j], &values[j], ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A square matrix gets its whole diagonal, which shifts and factorizations need. */
static PetscInt CountDiagonal(const Operator *op) { return op->x.space == op->y.space ? op->y.space->length : 0; }

static PetscErrorCode CountElementEntries(Operator *op, PetscCount *count) {
  PetscFunctionBegin;
  *count = CountDiagonal(op);
  PetscCall(OperatorVisitElements(op, false, CountElement, count));
  PluginCheck(
      (PetscInt)*count == *count, PETSC_ERR_SUP,
      "the element matrices have %lld entries, which only a PETSc with 64-bit indices can assemble on one rank. "
      "Use more ranks, or a preconditioner that needs no entries, such as sumac.",
      (long long)*count);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCountEntries(Operator *op, PetscCount *count) {
  PetscFunctionBegin;
  PluginCallAgreed(op->comm, CountElementEntries(op, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the rows of the share's values, and behind them their columns. */
static PetscErrorCode ListIndices(const Operator *op, SumacSparse share, PetscInt **indices) {
  PLUGIN_SCOPED_BY(SumacEntriesFree) SumacEntries entries = {0};
  const int size = op->entries.block_size;

  PetscFunctionBegin;
  PluginCallCore(op->device, SumacSparseGetEntries(share, false, &entries));
  PetscCall(PetscMalloc1(2 * SumacSparseCount(share) + 1, indices));
  PetscInt *rows = *indices, *columns = rows + SumacSparseCount(share);
  for (SumacIndex i = 0; i < entries.rows.count * size; i++) {
    const PetscInt row = ExchangeGlobalIndex(op->y.space->exchange, i);

    for (PetscInt left = ExchangeListColumns(op->x.space->exchange, &entries, i / size, columns); left > 0;
         left--, columns++)
      *rows++ = row;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whoever adds entries to the matrix spoils its pattern for the COO interface. Its `op` is then 0. */
static PetscErrorCode GetPattern(const Operator *op, Mat A, Pattern **pattern) {
  PetscObjectState state;
  PetscMPIInt stale;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)A, pattern_key, (void **)pattern));
  if (!*pattern) {
    PetscCall(PluginCallocSmall(1, pattern));
    PetscCall(PluginAttach((PetscObject)A, pattern_key, *pattern, PluginFreeContents));
  }
  PetscCall(MatGetNonzeroState(A, &state));
  PetscCall(PluginFindRank(op->comm, (*pattern)->op != op->id || (*pattern)->nonzero_state != state, &stale));
  if (stale >= 0) (*pattern)->op = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PreallocateByCOO(const Operator *op, SumacSparse share, Mat A) {
  const PetscCount count = SumacSparseCount(share);
  PLUGIN_SCOPED PetscInt *indices = NULL;

  PetscFunctionBegin;
  PluginCallAgreed(op->comm, ListIndices(op, share, &indices));
  PetscCall(MatSetPreallocationCOO(A, count, indices, indices + count));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `on_host` gets a copy of the values unless the matrix can take them where they are. */
static PetscErrorCode AwaitShare(PluginDevice *device, SumacSparse share, bool for_gpu, SumacReal **on_host) {
  const SumacSize count = SumacSparseCount(share);

  PetscFunctionBegin;
  PluginCallCore(device, SumacDeviceSynchronize(device->core));
  if (count > 0 && (!device->is_gpu || (for_gpu && device->is_petscs))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(count + 1, on_host));
  PluginCallCore(device,
                 SumacDeviceCopy(device->core, SUMAC_DEVICE_TO_HOST, count, SumacSparseGetValues(share), *on_host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The operator's assembled products, if it has them, use the same share. */
static PetscErrorCode FillByCOO(Operator *op, FormValues *values, bool for_gpu, Mat A) {
  PLUGIN_SCOPED_BY(SumacSparseDestroy) SumacSparse share = NULL;
  PLUGIN_SCOPED SumacReal *on_host = NULL;
  Pattern *pattern;

  PetscFunctionBegin;
  PetscCall(GetPattern(op, A, &pattern));
  if (!pattern->op) PetscCall(OperatorCountEntries(op, &(PetscCount){0}));
  PetscCall(OperatorGetEntries(op, values, &share));
  if (!pattern->op) PetscCall(PreallocateByCOO(op, share, A));
  PluginCallAgreed(op->comm, AwaitShare(op->device, share, for_gpu, &on_host));
  PetscCall(MatSetValuesCOO(A, on_host ? on_host : SumacSparseGetValues(share), INSERT_VALUES));
  PetscCall(MatGetNonzeroState(A, &pattern->nonzero_state));
  pattern->op = op->id;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsertOnAllRanks(Insertion *insertion) {
  PetscFunctionBegin;
  PluginCallAgreed(insertion->op->comm, OperatorVisitElements(insertion->op, true, InsertElement, insertion));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix with values that wait for assembly would refuse the next fill. */
static PetscErrorCode FillInPlace(Operator *op, const PetscInt blocks[], Mat A) {
  Insertion insertion = {.op = op, .A = A, .blocks = blocks};

  PetscFunctionBegin;
  PetscCall(MatZeroEntries(A));
  const PetscErrorCode code = InsertOnAllRanks(&insertion);
  PetscCall(PetscFree(insertion.indices));
  PetscCall(MatAssemblyBegin(A, code ? MAT_FLUSH_ASSEMBLY : MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, code ? MAT_FLUSH_ASSEMBLY : MAT_FINAL_ASSEMBLY));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAssemble(Operator *op, FormValues *values, bool has_pattern, Mat A) {
  MatType type;

  PetscFunctionBegin;
  PetscCall(FormValuesLoad(values));
  PetscCall(OperatorSetUp(op, SUMAC_ASSEMBLY));
  PetscCall(MatGetType(A, &type));
  const bool on_gpu = PluginIsGpuMatType(type);
  PetscCall(has_pattern && !on_gpu && !op->has_sides ? FillInPlace(op, NULL, A) : FillByCOO(op, values, on_gpu, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAssembleBlocks(Operator *op, const PetscInt blocks[], Mat A) {
  PetscFunctionBegin;
  PetscCall(OperatorSetUp(op, SUMAC_ASSEMBLY));
  PetscCall(FillInPlace(op, blocks, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
