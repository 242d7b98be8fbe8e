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

typedef struct Walk {
  const Operator *op;
  PetscErrorCode (*visit)(struct Walk *walk, int num_rows, int num_columns, const SumacReal *values);
  PetscErrorCode code;
  const SumacIndex *rows, *columns;
  PetscInt capacity, *indices; /* The global ones of the rows, and then of the columns. */

  Mat A;
  const PetscInt *blocks;
  PetscCount count;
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

static PetscErrorCode CountElement(Walk *walk, int num_rows, int num_columns, const SumacReal *values) {
  (void)values;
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
  Walk walk = {.op = op, .visit = CountElement};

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
  PluginCallCore(op->device,
                 SumacAssemblyCreate(1, &op->core, size, op->x.space == op->y.space, &pattern->plan, &pattern->share));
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
  MatType type;

  PetscFunctionBegin;
  PetscCall(OperatorSetUp(op, SUMAC_ASSEMBLY));
  PetscCall(MatGetType(A, &type));
  const bool on_gpu = PluginIsGpuMatType(type);
  PetscCall(has_pattern && !on_gpu ? FillInPlace(op, NULL, A) : FillByCOO(op, on_gpu, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAssembleBlocks(Operator *op, const PetscInt blocks[], Mat A) {
  PetscFunctionBegin;
  PetscCall(OperatorSetUp(op, SUMAC_ASSEMBLY));
  PetscCall(FillInPlace(op, blocks, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
