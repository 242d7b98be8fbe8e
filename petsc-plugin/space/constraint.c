#include "space/constraint.h"

#include "sys/queue.h"

const PlexRowTerm *ConstraintGetTerms(const Constraint *constraint, SumacIndex entry, PlexRowTerm *own,
                                      const PlexRowTerm **first) {
  const PetscInt row = constraint ? entry - constraint->exchange->num_owned - constraint->exchange->num_ghosts : -1;

  *own = (PlexRowTerm){entry, 1};
  *first = row < 0 ? own : PlexRowBegin(&constraint->rows, row);
  return row < 0 ? own + (entry >= 0) : PlexRowBegin(&constraint->rows, row + 1);
}

/* Gives the block columns of `size` rows, rising. */
static PetscErrorCode ListBlocks(const Constraint *constraint, PetscInt row, int size, PetscInt *count,
                                 PetscInt blocks[]) {
  const PlexRowTerm *term;
  PlexRowTerm own;

  PetscFunctionBeginHot;
  *count = 0;
  for (int r = 0; r < size; r++)
    for (const PlexRowTerm *end = ConstraintGetTerms(constraint, (SumacIndex)row + r, &own, &term); term < end; term++)
      blocks[(*count)++] = term->column / size;
  PetscCall(PetscSortRemoveDupsInt(count, blocks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FillBlockRow(const Constraint *constraint, PetscInt row, int size, PetscInt count,
                                   const PetscInt blocks[], SumacReal values[]) {
  const PlexRowTerm *term;
  PlexRowTerm own;
  PetscInt at;

  PetscFunctionBeginHot;
  for (int r = 0; r < size; r++) {
    for (const PlexRowTerm *end = ConstraintGetTerms(constraint, (SumacIndex)row + r, &own, &term); term < end;
         term++) {
      PetscCall(PetscFindInt(term->column / size, count, blocks, &at));
      values[(r * count + at) * size + term->column % size] += term->weight;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintCreateSparse(const Exchange *exchange, const Constraint *constraint, PetscInt first, int size,
                                      SumacSparse *matrix) {
  const PetscInt independent = exchange->num_owned + exchange->num_ghosts,
                 dependent = constraint ? constraint->rows.count : 0;
  const SumacIndex num_rows = (SumacIndex)((independent + dependent - first) / size);
  const SumacSize room = independent - first + (dependent > 0 ? constraint->rows.starts[dependent] : 0) + 1;
  PLUGIN_SCOPED SumacSize *starts = NULL;
  PLUGIN_SCOPED SumacIndex *indices = NULL;
  PLUGIN_SCOPED SumacReal *values = NULL;
  PLUGIN_SCOPED PetscInt *blocks = NULL;
  PluginDevice *device = exchange->device;
  PetscInt count = 0;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(num_rows + 1, &starts));
  PetscCall(PetscMalloc1(room, &indices));
  PetscCall(PetscMalloc1(room, &blocks));
  for (SumacIndex row = 0; row < num_rows; row++) {
    PetscCall(ListBlocks(constraint, first + row * size, size, &count, blocks + starts[row]));
    starts[row + 1] = starts[row] + count;
  }
  PetscCall(PetscCalloc1(starts[num_rows] * size * size + 1, &values));
  for (SumacSize k = 0; k < starts[num_rows]; k++) indices[k] = (SumacIndex)blocks[k];
  for (SumacIndex row = 0; row < num_rows; row++)
    PetscCall(FillBlockRow(constraint, first + row * size, size, (PetscInt)(starts[row + 1] - starts[row]),
                           blocks + starts[row], values + starts[row] * size * size));
  const SumacBlocks columns = {(SumacIndex)(independent / size), (SumacIndex)(exchange->num_owned / size), size};
  PluginCallCore(device, SumacSparseCreate(device->core,
                                           &(SumacEntries){{num_rows, num_rows, size}, columns, starts, indices, NULL},
                                           matrix));
  PluginCallCore(device, SumacSparseSetValues(*matrix, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode UploadConstraint(Constraint *constraint) {
  const Exchange *exchange = constraint->exchange;
  const SumacSize length = (SumacSize)exchange->num_ghosts + constraint->rows.count + 1;
  PluginDevice *device = exchange->device;

  PetscFunctionBegin;
  PluginCallCore(device, SumacDeviceAllocate(device->core, length, &constraint->in));
  PluginCallCore(device, SumacDeviceAllocate(device->core, length, &constraint->out));
  PetscCall(ConstraintCreateSparse(exchange, constraint, exchange->num_owned, 1, &constraint->expand));
  PluginCallCore(device, SumacSparseTranspose(constraint->expand, &constraint->reduce));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintCreate(MPI_Comm comm, Exchange *exchange, PlexRows *rows, Constraint **constraint) {
  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, constraint));
  **constraint = (Constraint){.references = 1, .exchange = ExchangeRetain(exchange), .rows = *rows};
  *rows = (PlexRows){0};
  PetscCall(PluginCompileAlgebra(comm, exchange->device));
  PluginCallAgreed(comm, UploadConstraint(*constraint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintDestroy(Constraint **handle) {
  Constraint *constraint = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!constraint || --constraint->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  SumacDeviceFree(constraint->exchange->device->core, &constraint->in);
  SumacDeviceFree(constraint->exchange->device->core, &constraint->out);
  SumacSparseDestroy(&constraint->expand);
  SumacSparseDestroy(&constraint->reduce);
  PetscCall(PlexRowsDestroy(&constraint->rows));
  PetscCall(ExchangeDestroy(&constraint->exchange));
  PetscCall(PetscFree(constraint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ConstraintExpand(const Constraint *constraint, const SumacReal *x) {
  const Exchange *exchange = constraint->exchange;

  return PluginRaiseStatus(exchange->device->core, SumacSparseApply(constraint->expand, SUMAC_OVERWRITE, x,
                                                                    exchange->in_ghosts, constraint->in, NULL));
}

PetscErrorCode ConstraintReduce(const Constraint *constraint, SumacReal *y) {
  const Exchange *exchange = constraint->exchange;

  return PluginRaiseStatus(exchange->device->core, SumacSparseApply(constraint->reduce, SUMAC_ADD, constraint->out,
                                                                    NULL, y, exchange->out_ghosts));
}
