/* An operator's entries in Sumac's own sparse format, for assembled products and for PETSc's COO interface. */
#include "operator/operator.h"

bool OperatorTakesEntries(const Operator *op) {
  return op->x.space->exchange && op->y.space->exchange && !op->form->has_particles;
}

PetscErrorCode OperatorPredictTimes(Operator *op) {
  OperatorEntries *entries = &op->entries;
  PetscInt size = 1;

  PetscFunctionBegin;
  if (entries->is_predicted) PetscFunctionReturn(PETSC_SUCCESS);
  if (op->x.space == op->y.space) PetscCall(SpaceFindBlockSize(op->x.space, &size));
  entries->block_size = (int)size;
  PluginCallAgreed(
      op->comm, PluginRaiseStatus(op->device->core, SumacOperatorPredictTimes(op->core, (int)size, &entries->times)));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &entries->times, 2, MPI_DOUBLE, MPI_MAX, op->comm));
  entries->is_predicted = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeEntries(Operator *op) {
  OperatorEntries *entries = &op->entries;
  SUMAC_HOLD_TRAPS(op->form->is_traced);

  PetscFunctionBegin;
  PetscCall(entries->plan
                ? PluginRaiseStatus(op->device->core, SumacSparseUnshare(&entries->latest))
                : OperatorsPlanAssembly(op, 1, &op->core, entries->block_size, true, &entries->plan, &entries->latest));
  PluginCallCore(op->device, SumacAssemblyRun(entries->plan, 0, 1, SUMAC_OVERWRITE, entries->latest));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ListKernelsOfEntries(SumacKernelList list, void *op) {
  PetscFunctionBegin;
  PluginCallCore(((Operator *)op)->device, SumacKernelListAddAlgebra(list));
  PetscCall(OperatorListKernels(op, SUMAC_ASSEMBLY, list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewOperatorEntries(Operator *op, FormValues *values) {
  PetscFunctionBegin;
  PetscCall(FormValuesLoad(values));
  PetscCall(OperatorPredictTimes(op));
  if (!op->entries.plan) PetscCall(PluginCompile(op->comm, op->device, ListKernelsOfEntries, op));
  if (!op->entries.plan) PetscCall(PluginCompileAlgebra(op->comm, op->device));
  PetscCall(OperatorSetUp(op, SUMAC_ASSEMBLY));
  PluginCallAgreed(op->comm, ComputeEntries(op));
  op->entries.fill = values ? values->fill : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RenewEntriesOrDrop(Operator *op, FormValues *values) {
  PetscFunctionBegin;
  const PetscErrorCode code = RenewOperatorEntries(op, values);
  if (code) OperatorDropEntries(op);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorGetEntries(Operator *op, FormValues *values, SumacSparse *entries) {
  PetscFunctionBegin;
  if (!values || op->entries.fill != values->fill) PluginCallLogged(SUMAC_Assemble, RenewEntriesOrDrop(op, values));
  *entries = SumacSparseRetain(op->entries.latest);
  PetscFunctionReturn(PETSC_SUCCESS);
}

void OperatorDropEntries(Operator *op) {
  SumacAssemblyDestroy(&op->entries.plan);
  SumacSparseDestroy(&op->entries.latest);
  op->entries.fill = 0;
}
