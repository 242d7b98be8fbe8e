/* The sparse copy of a matrix. Operators on one space are assembled by their device. Anything else goes through the
 * matrix's entries on the host. */
#include "algebra/algebra.h"

#include "sys/log.h"

static bool AssemblesOnDevice(Mat A, const PluginDevice *device) {
  if (!MatHasOnlyOperators(A, device) || !MatSumacHasDiagonalKernel(A)) return false;
  const Mat_Sumac *sumac = MatSumacGetData(A);
  bool does = true;

  for (int k = 1; k < sumac->num_summands; k++) does &= sumac->summands[k].op->x.space == sumac->summands->op->x.space;
  return does;
}

static PetscErrorCode PlanAssembly(Queue *queue, Mat A, Assembly *assembly, LinearMap *map) {
  const Mat_Sumac *sumac = MatSumacGetData(A);
  const Space *space = sumac->summands->op->x.space;
  SumacOperator cores[MAT_SUMAC_MOST_SUMMANDS];
  PetscInt size;

  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++) {
    assembly->ops[k] = sumac->summands[k].op;
    assembly->ops[k]->references++;
    cores[k] = assembly->ops[k]->core;
  }
  PetscCall(SpaceFindBlockSize(space, &size));
  assembly->block_size = (int)size;
  PluginCallAgreed(queue->comm, OperatorsPlanAssembly(assembly->ops[0], sumac->num_summands, cores, (int)size, false,
                                                      &assembly->plan, &map->sparse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddShifts(Queue *queue, Vec diagonal, LinearMap *map) {
  PLUGIN_SCOPED_BY(ArraysDestroy) Arrays shifts = {0};

  PetscFunctionBegin;
  PetscCall(ArraysCreate(queue, 1, map->exchanges[SIDE_Y]->num_owned, &shifts));
  PluginDefer(QueueGetFailure(queue), AccessCopy(queue->device, diagonal, ACCESS_READ, shifts.first));
  QueueCall(queue, SumacSparseShift(map->sparse, shifts.first));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AssembleOperators(Queue *queue, Mat A, const Assembly *assembly, LinearMap *map) {
  const Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  for (int k = 0; k < sumac->num_summands; k++) {
    const Summand *summand = &sumac->summands[k];
    SUMAC_HOLD_TRAPS(summand->op->form->is_traced);

    PetscCall(FormValuesLoad(summand->values));
    PetscCall(OperatorSetUp(summand->op, SUMAC_ASSEMBLY));
    QueueCall(queue,
              SumacAssemblyRun(assembly->plan, k, summand->scale, k == 0 ? SUMAC_OVERWRITE : SUMAC_ADD, map->sparse));
  }
  if (sumac->diagonal) PetscCall(AddShifts(queue, sumac->diagonal, map));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StartAnew(Assembly *assembly, LinearMap *map) {
  PetscFunctionBegin;
  PetscCall(AssemblyReset(assembly));
  PetscCall(LinearMapReset(map));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyEntries(Queue *queue, Mat A, Assembly *assembly, LinearMap *map, bool *is_new) {
  bool fits = false;
  PetscInt size;

  PetscFunctionBegin;
  if (MatIsSumac(A)) PetscCall(MatSumacGetEntries(A, FOR_ANY_USE, NULL, &A));
  PetscCall(MatGetBlockSize(A, &size));
  if (map->sparse && !assembly->signature && size == assembly->block_size)
    PetscCall(SparseRefillFromAij(queue, A, map, &fits));
  *is_new = !fits;
  if (fits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(StartAnew(assembly, map));
  assembly->block_size = (int)size;
  PetscCall(SparseCreateFromAij(queue, A, map));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the entries of the matrix's own products, if they are all of it. The map first lets go of the last ones, which
 * can then be overwritten. */
static PetscErrorCode BorrowEntries(Mat A, const Assembly *assembly, LinearMap *map, SumacSparse *entries) {
  Mat_Sumac *sumac = MatSumacGetData(A);

  PetscFunctionBegin;
  *entries = NULL;
  if (assembly->signature && !assembly->plan) {
    SumacSparseDestroy(&map->rounded);
    SumacSparseDestroy(&map->sparse);
  }
  if (sumac->num_summands == 1 && sumac->summands->scale == 1 && !sumac->diagonal)
    PetscCall(SummandGetEntries(A, sumac->summands, SUMAC_PRODUCT, entries));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyRun(Queue *queue, Mat A, Assembly *assembly, LinearMap *map, bool *is_new) {
  SumacSparse borrowed;

  PetscFunctionBegin;
  map->has_current_transpose = false;
  if (!AssemblesOnDevice(A, queue->device)) PetscFunctionReturn(CopyEntries(queue, A, assembly, map, is_new));
  PetscCall(BorrowEntries(A, assembly, map, &borrowed));
  *is_new = assembly->signature != MatSumacHashOperators(A) || !borrowed == !assembly->plan;
  if (*is_new) {
    PetscCall(StartAnew(assembly, map));
    for (Side side = SIDE_X; side <= SIDE_Y; side++)
      map->exchanges[side] = ExchangeRetain(MatSumacGetData(A)->summands->op->x.space->exchange);
    if (!borrowed) PluginCallLogged(SUMAC_SetUp, PlanAssembly(queue, A, assembly, map));
    assembly->signature = MatSumacHashOperators(A);
  }
  if (borrowed) map->sparse = SumacSparseRetain(borrowed);
  if (borrowed) assembly->block_size = MatSumacGetData(A)->summands->op->entries.block_size;
  if (!borrowed) PluginCallLogged(SUMAC_Assemble, AssembleOperators(queue, A, assembly, map));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AssemblyReset(Assembly *assembly) {
  PetscFunctionBegin;
  SumacAssemblyDestroy(&assembly->plan);
  for (int k = 0; k < MAT_SUMAC_MOST_SUMMANDS; k++) PetscCall(OperatorDestroy(&assembly->ops[k]));
  *assembly = (Assembly){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
