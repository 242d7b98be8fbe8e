/* A step: stream, run the cells that have no link while messages travel, and then the rest. */
#include "lattice/lattice.h"

typedef struct {
  DMSumacLattice lattice;
  PetscInt count;
  const DMSumacLatticeKernel *operators;
  Access leaving, arriving;
  SumacStatus status; /* The first failure. The rank goes on with its messages, so that no other waits for ever. */
} Stepper;

#define StepperCall(stepper, ...)                                                                                      \
  do {                                                                                                                 \
    if ((stepper)->status == SUMAC_SUCCESS) (stepper)->status = __VA_ARGS__;                                           \
  } while (0)

PetscErrorCode LatticeSharesDestroy(DMSumacLattice lattice) {
  PetscFunctionBegin;
  for (PetscInt k = 0; k < lattice->num_shares; k++) {
    SumacLatticeCellsDestroy(&lattice->shares[k].inner);
    SumacLatticeCellsDestroy(&lattice->shares[k].border);
  }
  lattice->num_shares = 0;
  PetscCall(PetscFree(lattice->shares));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the operator that takes the cells that the others leave, or -1. */
static PetscErrorCode CheckOperators(const Stepper *stepper, PetscInt num_steps, PetscInt *rest) {
  PetscFunctionBegin;
  PluginCheck(num_steps >= 0, PETSC_ERR_ARG_OUTOFRANGE, "a lattice cannot take %" PetscInt_FMT " steps", num_steps);
  PluginCheck(stepper->count > 0 && stepper->operators, PETSC_ERR_ARG_WRONG, "a step needs an operator");
  *rest = -1;
  for (PetscInt k = 0; k < stepper->count; k++) {
    DMSumacLatticeKernel kernel = stepper->operators[k];

    PluginCheck(kernel && kernel->lattice == stepper->lattice, PETSC_ERR_ARG_WRONG,
                "operator %" PetscInt_FMT " of the step is not a kernel of this lattice", k);
    PluginCheck(kernel->kind == SUMAC_LATTICE_OPERATOR && kernel->num_sums == 0, PETSC_ERR_ARG_WRONG,
                "%s %s, so it cannot be part of a step. Apply it between steps", kernel->name,
                kernel->kind == SUMAC_LATTICE_OPERATOR ? "has a sum" : "is a functor");
    if (kernel->cells) continue;
    PluginCheck(*rest < 0, PETSC_ERR_ARG_WRONG, "%s and %s both take all cells, and a cell has one operator in a step",
                stepper->operators[*rest]->name, kernel->name);
    *rest = k;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char *NameCell(DMSumacLattice lattice, SumacIndex cell, char name[], size_t size) {
  const char *const formats[] = {"(%lld)", "(%lld, %lld)", "(%lld, %lld, %lld)"};
  PetscInt at[3];

  LatticeLocate(lattice, cell, at);
  (void)snprintf(name, size, formats[lattice->box->set.dim - 1], (long long)at[0], (long long)at[1], (long long)at[2]);
  return name;
}

static PetscErrorCode FindTakers(const Stepper *stepper, PetscInt rest, PetscInt takers[]) {
  DMSumacLattice lattice = stepper->lattice;
  char name[80];

  PetscFunctionBegin;
  for (SumacIndex cell = 0; cell < lattice->num_cells; cell++) takers[cell] = rest;
  for (PetscInt k = 0; k < stepper->count; k++) {
    for (SumacIndex i = 0; i < stepper->operators[k]->count; i++) {
      const SumacIndex cell = stepper->operators[k]->indices[i];

      PluginCheck(takers[cell] == rest, PETSC_ERR_ARG_WRONG,
                  "%s and %s share the cell %s, which has one operator in a step",
                  stepper->operators[takers[cell]]->name, stepper->operators[k]->name,
                  NameCell(lattice, cell, name, sizeof name));
      takers[cell] = k;
    }
  }
  for (SumacIndex cell = 0; cell < lattice->num_cells; cell++)
    PluginCheck(takers[cell] >= 0, PETSC_ERR_ARG_WRONG, "none of the step's operators has the cell %s",
                NameCell(lattice, cell, name, sizeof name));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateShares(const Stepper *stepper, const PetscInt takers[], SumacIndex list[]) {
  DMSumacLattice lattice = stepper->lattice;
  PetscBT has_link = lattice->links.has_link;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(stepper->count, &lattice->shares));
  lattice->num_shares = stepper->count;
  for (PetscInt k = 0; k < stepper->count; k++) {
    SumacIndex inner = 0, border = lattice->num_cells; /* They fill the list from its two ends. */

    for (SumacIndex cell = 0; cell < lattice->num_cells; cell++)
      if (takers[cell] == k) list[has_link && PetscBTLookup(has_link, cell) ? --border : inner++] = cell;
    lattice->shares[k].stamp = stepper->operators[k]->stamp;
    if (inner < lattice->num_cells)
      PluginCallCore(lattice->device, SumacLatticeCellsCreate(lattice->core, inner, list, &lattice->shares[k].inner));
    PluginCallCore(lattice->device, SumacLatticeCellsCreate(lattice->core, lattice->num_cells - border, list + border,
                                                            &lattice->shares[k].border));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DivideSteps(const Stepper *stepper, PetscInt num_steps) {
  DMSumacLattice lattice = stepper->lattice;
  PetscInt rest, *takers;
  SumacIndex *list;

  PetscFunctionBegin;
  PetscCall(CheckOperators(stepper, num_steps, &rest));
  bool is_same = stepper->count == lattice->num_shares;
  for (PetscInt k = 0; is_same && k < stepper->count; k++)
    is_same = lattice->shares[k].stamp == stepper->operators[k]->stamp;
  if (is_same) PetscFunctionReturn(PETSC_SUCCESS);

  PetscCall(LatticeSharesDestroy(lattice));
  PetscCall(PetscMalloc2(lattice->num_cells, &takers, lattice->num_cells, &list));
  PetscErrorCode code = FindTakers(stepper, rest, takers);
  if (!code) code = CreateShares(stepper, takers, list);
  PetscCall(PetscFree2(takers, list));
  if (code) PetscCall(LatticeSharesDestroy(lattice));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void RunOperators(Stepper *stepper, bool at_border) {
  for (PetscInt k = 0; k < stepper->count; k++) {
    const LatticeShare *share = &stepper->lattice->shares[k];
    DMSumacLatticeKernel kernel = stepper->operators[k];

    StepperCall(stepper, SumacLatticeKernelApply(kernel->core, at_border ? share->border : share->inner,
                                                 kernel->num_arrays, kernel->arrays));
  }
}

static PetscErrorCode StepAmongRanks(Stepper *stepper) {
  DMSumacLattice lattice = stepper->lattice;
  SumacDevice device = lattice->device->core;
  MPI_Datatype unit = lattice->box->type == SUMAC_LATTICE_FLOAT ? MPI_FLOAT : MPI_DOUBLE;
  const Access *out = &stepper->leaving, *in = &stepper->arriving;

  PetscFunctionBegin;
  StepperCall(stepper, SumacLatticeStreamBegin(lattice->core, out->array));
  if (out->staged)
    StepperCall(stepper, SumacDeviceCopy(device, SUMAC_DEVICE_TO_HOST, out->length, out->array, out->values));
  /* The last step may still be reading what arrived, and before 3.21.3 PETSc lets a GPU-aware MPI receive over that
   * before it waits for the stream. It waits before it sends in any case, so this costs nothing. */
  StepperCall(stepper, SumacDeviceSynchronize(device));
  AccessOrderMessages(lattice->device, lattice->links.sf);
  PetscCall(PetscSFBcastWithMemTypeBegin(lattice->links.sf, unit, out->memory, out->values, in->memory, in->values,
                                         MPI_REPLACE));
  RunOperators(stepper, false);
  PetscCall(PetscSFBcastEnd(lattice->links.sf, unit, out->values, in->values, MPI_REPLACE));
  if (in->staged)
    StepperCall(stepper, SumacDeviceCopy(device, SUMAC_HOST_TO_DEVICE, in->length, in->values, in->array));
  StepperCall(stepper, SumacLatticeStreamEnd(lattice->core, in->array));
  RunOperators(stepper, true);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BorrowStepArrays(Stepper *stepper) {
  PluginDevice *device = stepper->lattice->device;
  LatticeLinks *links = &stepper->lattice->links;
  Access access;

  PetscFunctionBegin;
  PetscCall(LatticeVectorsBorrow(stepper->count, stepper->operators, false));
  PetscCall(AccessBegin(device, links->leaving, ACCESS_WRITE, &links->leaving_staging, &access));
  stepper->leaving = access;
  PetscCall(AccessBegin(device, links->arriving, ACCESS_WRITE, &links->arriving_staging, &access));
  stepper->arriving = access;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeSteps(Stepper *stepper, PetscInt num_steps) {
  DMSumacLattice lattice = stepper->lattice;

  PetscFunctionBegin;
  PluginCallAgreed(lattice->comm, BorrowStepArrays(stepper));
  for (PetscInt step = 0; step < num_steps; step++) {
    if (lattice->links.sf) {
      PetscCall(StepAmongRanks(stepper));
    } else {
      StepperCall(stepper, SumacLatticeStream(lattice->core));
      RunOperators(stepper, false);
    }
    lattice->steps++;
  }
  /* So that a kernel's failure is this call's, and a clock around the call is right. */
  StepperCall(stepper, SumacDeviceSynchronize(lattice->device->core));
  PluginCallAgreed(lattice->comm, PluginRaiseStatus(lattice->device->core, stepper->status));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeStepsAndRestore(Stepper *stepper, PetscInt num_steps) {
  PetscFunctionBegin;
  const PetscErrorCode code = TakeSteps(stepper, num_steps);
  stepper->leaving.staged = stepper->arriving.staged = false; /* Nothing in them is needed again. */
  PetscCall(AccessEnd(stepper->lattice->device, &stepper->leaving));
  PetscCall(AccessEnd(stepper->lattice->device, &stepper->arriving));
  PetscCall(LatticeVectorsRestore(stepper->count, stepper->operators));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacLatticeStep(DMSumacLattice lattice, PetscInt num_steps, PetscInt num_operators,
                                  const DMSumacLatticeKernel operators[]) {
  Stepper stepper = {.lattice = lattice, .count = num_operators, .operators = operators};

  PetscFunctionBegin;
  PluginCheckPointer(lattice, "the lattice");
  PetscCall(PluginDeviceFollowStream(lattice->device));
  PluginCallAgreed(lattice->comm, DivideSteps(&stepper, num_steps));
  for (PetscInt k = 0; k < num_operators; k++) PetscCall(LatticeKernelCompile(operators[k]));
  PluginCallLogged(SUMAC_Apply, TakeStepsAndRestore(&stepper, num_steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}
