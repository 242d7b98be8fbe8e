/* From an operator's element matrices to the entries of a PETSc matrix.
 *
 * The COO interface keeps two indices for each entry of each element matrix, which is more than the matrix itself. So
 * it serves where it pays: on a GPU, whose values then never reach the host, and where there is no pattern yet. */
#include "operator/operator.h"

static const char pattern_key[] = "SumacPattern";

/* What the COO pattern of a matrix was made for. */
typedef struct {
  int64_t op;
  PetscObjectState nonzero_state;
  PetscCount count;
} Pattern;

typedef struct Walk {
  const Operator *op;
  PetscErrorCode (*visit)(struct Walk *walk, int num_rows, int num_columns, const SumacReal *values);
  PetscErrorCode code;
  const SumacIndex *rows, *columns;
  PetscInt capacity, *indices; /* The global ones of the rows, and then of the columns. */

  Mat A;
  const PetscInt *blocks;
  PetscCount count;
  PetscInt *all_rows, *all_columns;
} Walk;

static PetscErrorCode VisitElement(Walk *walk, int num_rows, int num_columns, const SumacReal *values) {
  PetscFunctionBegin;
  if (walk->capacity < num_rows + num_columns) {
    walk->capacity = num_rows + num_columns;
    PetscCall(PetscRealloc((size_t)walk->capacity * sizeof *walk->indices, &walk->indices));
  }
  for (int i = 0; i < num_rows; i++) walk->indices[i] = ExchangeGlobalIndex(walk->op->y.space->exchange, walk->rows[i]);
  for (int j = 0; j < num_columns; j++)
    walk->indices[num_rows + j] = ExchangeGlobalIndex(walk->op->x.space->exchange, walk->columns[j]);
  PetscCall(walk->visit(walk, num_rows, num_columns, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int ReceiveElement(void *context, int num_rows, const SumacIndex *rows, int num_columns,
                          const SumacIndex *columns, const SumacReal *values) {
  Walk *walk = context;

  walk->rows = rows;
  walk->columns = columns;
  walk->code = VisitElement(walk, num_rows, num_columns, values);
  return walk->code != PETSC_SUCCESS;
}

/* The values are computed only for a matrix to take them. */
static PetscErrorCode WalkElements(Walk *walk) {
  SUMAC_HOLD_TRAPS(walk->op->form->is_traced);

  PetscFunctionBegin;
  const SumacStatus status =
      (walk->A ? SumacOperatorAssemble : SumacOperatorListElements)(walk->op->core, ReceiveElement, walk);
  PetscCall(PetscFree(walk->indices));
  PetscCall(walk->code);
  PluginCallCore(walk->op->device, status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListElement(Walk *walk, int num_rows, int num_columns, const SumacReal *values) {
  (void)values;
  for (PetscCount i = 0, at = walk->count; walk->all_rows && i < num_rows; i++) {
    for (int j = 0; j < num_columns; j++, at++) {
      walk->all_rows[at] = walk->indices[i];
      walk->all_columns[at] = walk->indices[num_rows + j];
    }
  }
  walk->count += (PetscCount)num_rows * num_columns;
  return PETSC_SUCCESS;
}

static PetscErrorCode InsertElement(Walk *walk, int num_rows, int num_columns, const SumacReal *values) {
  return MatSetValues(walk->A, num_rows, walk->indices, num_columns, walk->indices + num_rows, values, ADD_VALUES);
}

static PetscErrorCode InsertInBlocks(Walk *walk, int num_rows, int num_columns, const SumacReal *values) {
  PetscFunctionBegin;
  for (int i = 0; i < num_rows; i++, values += num_columns)
    for (int j = 0; j < num_columns && walk->rows[i] >= 0; j++)
      if (walk->columns[j] >= 0 && walk->blocks[walk->rows[i]] == walk->blocks[walk->columns[j]])
        PetscCall(MatSetValues(walk->A, 1, &walk->indices[i], 1, &walk->indices[num_rows + j], &values[j], ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A square matrix gets its whole diagonal, which shifts and factorizations need. */
static PetscInt CountDiagonal(const Operator *op) { return op->x.space == op->y.space ? op->y.space->length : 0; }

static PetscErrorCode CountElementEntries(Operator *op, PetscCount *count) {
  Walk walk = {.op = op, .visit = ListElement};

  PetscFunctionBegin;
  PetscCall(WalkElements(&walk));
  *count = walk.count + CountDiagonal(op);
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

static PetscErrorCode ListEntries(Walk *walk, PetscCount count) {
  const Operator *op = walk->op;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count + 1, &walk->all_rows));
  PetscCall(PetscMalloc1(count + 1, &walk->all_columns));
  PetscCall(WalkElements(walk));
  for (PetscInt i = 0; i < CountDiagonal(op); i++)
    walk->all_rows[walk->count + i] = walk->all_columns[walk->count + i] = op->y.space->exchange->first + i;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PreallocateEntries(Walk *walk, PetscCount count, Mat A) {
  PetscFunctionBegin;
  PluginCallAgreed(walk->op->comm, ListEntries(walk, count));
  PetscCall(MatSetPreallocationCOO(A, count, walk->all_rows, walk->all_columns));
  PetscCall(MatSetOption(A, MAT_NEW_NONZERO_LOCATIONS, PETSC_TRUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Whoever adds entries to the matrix spoils its pattern for the COO interface. */
static PetscErrorCode GetPattern(Operator *op, Mat A, Pattern **pattern) {
  Walk walk = {.op = op, .visit = ListElement};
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
  if (stale < 0) PetscFunctionReturn(PETSC_SUCCESS);
  (*pattern)->op = 0;
  PetscCall(OperatorCountEntries(op, &(*pattern)->count));
  const PetscErrorCode code = PreallocateEntries(&walk, (*pattern)->count, A);
  PetscCall(PetscFree(walk.all_rows));
  PetscCall(PetscFree(walk.all_columns));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  SumacReal *on_device, *on_host;
} Values;

static PetscErrorCode ComputeElementMatrices(Operator *op, PetscCount count, bool for_gpu, Values *values) {
  SUMAC_HOLD_TRAPS(op->form->is_traced);
  PluginDevice *device = op->device;

  PetscFunctionBegin;
  PluginCallCore(device, SumacDeviceAllocate(device->core, count + 1, &values->on_device));
  PluginCallCore(device, SumacOperatorGetElementMatrices(op->core, values->on_device));
  PluginCallCore(device, SumacDeviceSynchronize(device->core));
  if (!device->is_gpu || (for_gpu && device->is_petscs)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc1(count + 1, &values->on_host));
  PluginCallCore(device,
                 SumacDeviceCopy(device->core, SUMAC_DEVICE_TO_HOST, count, values->on_device, values->on_host));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillByCOO(Operator *op, bool for_gpu, Values *values, Mat A) {
  Pattern *pattern;

  PetscFunctionBegin;
  PetscCall(GetPattern(op, A, &pattern));
  PluginCallAgreed(op->comm, ComputeElementMatrices(op, pattern->count, for_gpu, values));
  PetscCall(MatSetValuesCOO(A, values->on_host ? values->on_host : values->on_device, INSERT_VALUES));
  PetscCall(MatGetNonzeroState(A, &pattern->nonzero_state));
  pattern->op = op->id;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunOnAllRanks(Walk *walk) {
  PetscFunctionBegin;
  PluginCallAgreed(walk->op->comm, WalkElements(walk));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix with values that wait for assembly would refuse the next fill. */
static PetscErrorCode FillInPlace(Operator *op, const PetscInt blocks[], Mat A) {
  Walk walk = {.op = op, .visit = blocks ? InsertInBlocks : InsertElement, .A = A, .blocks = blocks};

  PetscFunctionBegin;
  PetscCall(MatZeroEntries(A));
  const PetscErrorCode code = RunOnAllRanks(&walk);
  PetscCall(MatAssemblyBegin(A, code ? MAT_FLUSH_ASSEMBLY : MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, code ? MAT_FLUSH_ASSEMBLY : MAT_FINAL_ASSEMBLY));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAssemble(Operator *op, bool has_pattern, Mat A) {
  Values values = {0};
  MatType type;

  PetscFunctionBegin;
  PetscCall(OperatorSetUp(op, SUMAC_ASSEMBLY));
  PetscCall(MatGetType(A, &type));
  const bool on_gpu = PluginIsGpuMatType(type);
  const PetscErrorCode code = has_pattern && !on_gpu ? FillInPlace(op, NULL, A) : FillByCOO(op, on_gpu, &values, A);
  SumacDeviceFree(op->device->core, &values.on_device);
  PetscCall(PetscFree(values.on_host));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAssembleBlocks(Operator *op, const PetscInt blocks[], Mat A) {
  PetscFunctionBegin;
  PetscCall(OperatorSetUp(op, SUMAC_ASSEMBLY));
  PetscCall(FillInPlace(op, blocks, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
