/* From an operator's element matrices to the entries of a PETSc matrix.
 *
 * The COO interface keeps two more indices for each entry, and Sumac a copy. So it serves where it pays: on a GPU,
 * whose values then never reach the host, and where there is no pattern yet. It gets each entry once, summed and in the
 * order of the rows, which on one rank spares it a sort. */
#include "operator/operator.h"

static const char pattern_key[] = "SumacPattern";

/* What the COO pattern of a matrix was made for, and the rank's share of its values. */
typedef struct {
  int64_t op;
  PetscObjectState nonzero_state;
  SumacAssembly plan;
  SumacSparse share;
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

static void EmptyPattern(Pattern *pattern) {
  SumacAssemblyDestroy(&pattern->plan);
  SumacSparseDestroy(&pattern->share);
  pattern->op = 0;
}

static PetscErrorCode DestroyPattern(CompatContents contents) {
  EmptyPattern(CompatContentsPointer(contents));
  return PluginFreeContents(contents);
}

/* Gives the rows of the share's values, and behind them their columns. */
static PetscErrorCode PlanShare(Operator *op, int size, Pattern *pattern, PetscInt **indices) {
  PLUGIN_SCOPED_BY(SumacEntriesFree) SumacEntries entries = {0};

  PetscFunctionBegin;
  PetscCall(OperatorsPlanAssembly(op, 1, &op->core, size, &pattern->plan, &pattern->share));
  PluginCallCore(op->device, SumacSparseGetEntries(pattern->share, false, &entries));
  PetscCall(PetscMalloc1(2 * SumacSparseCount(pattern->share) + 1, indices));
  PetscInt *rows = *indices, *columns = rows + SumacSparseCount(pattern->share);
  for (SumacIndex i = 0; i < entries.rows.count * size; i++) {
    const PetscInt row = ExchangeGlobalIndex(op->y.space->exchange, i);

    for (PetscInt left = ExchangeListColumns(op->x.space->exchange, &entries, i / size, columns); left > 0;
         left--, columns++)
      *rows++ = row;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whoever adds entries to the matrix spoils its pattern for the COO interface. */
static PetscErrorCode GetPattern(Operator *op, Mat A, Pattern **pattern) {
  PLUGIN_SCOPED PetscInt *indices = NULL;
  PetscObjectState state;
  PetscMPIInt stale;
  PetscInt size = 1;
  PetscCount count;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)A, pattern_key, (void **)pattern));
  if (!*pattern) {
    PetscCall(PluginCallocSmall(1, pattern));
    PetscCall(PluginAttach((PetscObject)A, pattern_key, *pattern, DestroyPattern));
  }
  PetscCall(MatGetNonzeroState(A, &state));
  PetscCall(PluginFindRank(op->comm, (*pattern)->op != op->id || (*pattern)->nonzero_state != state, &stale));
  if (stale < 0) PetscFunctionReturn(PETSC_SUCCESS);
  EmptyPattern(*pattern);
  PetscCall(PluginCompileAlgebra(op->comm, op->device));
  PetscCall(OperatorCountEntries(op, &count));
  if (op->x.space == op->y.space) PetscCall(SpaceFindBlockSize(op->x.space, &size));
  PluginCallAgreed(op->comm, PlanShare(op, (int)size, *pattern, &indices));
  count = SumacSparseCount((*pattern)->share);
  PetscCall(MatSetPreallocationCOO(A, count, indices, indices + count));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `on_host` gets a copy of the values unless the matrix can take them where they are. */
static PetscErrorCode ComputeShare(Operator *op, const Pattern *pattern, bool for_gpu, SumacReal **on_host) {
  const SumacSize count = SumacSparseCount(pattern->share);
  SUMAC_HOLD_TRAPS(op->form->is_traced);
  PluginDevice *device = op->device;

  PetscFunctionBegin;
  PluginCallCore(device, SumacAssemblyRun(pattern->plan, 0, 1, SUMAC_OVERWRITE, pattern->share));
  PluginCallCore(device, SumacDeviceSynchronize(device->core));
  if (count > 0 && (!device->is_gpu || (for_gpu && device->is_petscs))) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(count + 1, on_host));
  PluginCallCore(device, SumacDeviceCopy(device->core, SUMAC_DEVICE_TO_HOST, count,
                                         SumacSparseGetValues(pattern->share), *on_host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillByCOO(Operator *op, bool for_gpu, Mat A) {
  PLUGIN_SCOPED SumacReal *on_host = NULL;
  Pattern *pattern;

  PetscFunctionBegin;
  PetscCall(GetPattern(op, A, &pattern));
  PluginCallAgreed(op->comm, ComputeShare(op, pattern, for_gpu, &on_host));
  PetscCall(MatSetValuesCOO(A, on_host ? on_host : SumacSparseGetValues(pattern->share), INSERT_VALUES));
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

PetscErrorCode OperatorAssemble(Operator *op, bool has_pattern, Mat A) {
  MatType type;

  PetscFunctionBegin;
  PetscCall(OperatorSetUp(op, SUMAC_ASSEMBLY));
  PetscCall(MatGetType(A, &type));
  const bool on_gpu = PluginIsGpuMatType(type);
  PetscCall(has_pattern && !on_gpu && !op->has_sides ? FillInPlace(op, NULL, A) : FillByCOO(op, on_gpu, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAssembleBlocks(Operator *op, const PetscInt blocks[], Mat A) {
  PetscFunctionBegin;
  PetscCall(OperatorSetUp(op, SUMAC_ASSEMBLY));
  PetscCall(FillInPlace(op, blocks, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
