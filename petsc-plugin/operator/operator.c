/* A core operator with its ghost exchanges. */
#include "operator/operator.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static PetscErrorCode CreateCoreOperator(Operator *op) {
  const Space *x = op->x.space, *y = op->y.space;
  const SumacSize x_size = SpaceCountWithGhosts(x), y_size = SpaceCountWithGhosts(y);
  PluginDevice *device = op->device;

  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(device));
  PluginCallCore(device, SumacOperatorCreate(device->core, x_size, y_size, &op->core));
  PluginCallCore(device, SumacOperatorSetGhosts(op->core, x_size - x->length, y_size - y->length));
  PluginCallCore(device, SumacOperatorSetDeterministic(op->core, op->form->deterministic));
  if (device->is_gpu && !op->form->gpu_vectors) {
    PluginCallCore(device, SumacDeviceAllocate(device->core, PetscMax(x->length, 1), &op->x.staging));
    PluginCallCore(device, SumacDeviceAllocate(device->core, PetscMax(y->length, 1), &op->y.staging));
  }
  PetscCall(SpaceSeal(op->x.space));
  PetscCall(SpaceSeal(op->y.space));
  PetscCall(OperatorAddTerms(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCreate(FrozenForm *form, Space *x, Space *y, Operator **op) {
  static int64_t ids;
  PetscMPIInt unsymmetric;

  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, op));
  **op = (Operator){.references = 1,
                    .id = ++ids,
                    .comm = form->comm,
                    .form = form,
                    .device = form->device,
                    .x.space = SpaceRetain(x),
                    .y.space = SpaceRetain(y)};
  form->references++;
  PluginCallAgreed(form->comm, CreateCoreOperator(*op));
  PetscCall(PluginFindRank(form->comm, !(*op)->symmetric, &unsymmetric));
  (*op)->symmetric = unsymmetric < 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorDestroy(Operator **handle) {
  Operator *op = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!op || --op->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginDeviceFollowStream(op->device));
  OperatorDropEntries(op);
  SumacOperatorDestroy(&op->core);
  SumacDeviceFree(op->device->core, &op->x.staging);
  SumacDeviceFree(op->device->core, &op->y.staging);
  PetscCall(SpaceDestroy(&op->x.space));
  PetscCall(SpaceDestroy(&op->y.space));
  PetscCall(FrozenFormDestroy(&op->form));
  PetscCall(PetscFree(op->has_term));
  PetscCall(PetscFree(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool DiagonalNeedsElements(const Operator *op, SumacAction action) {
  return action == SUMAC_DIAGONAL && (op->sides_share_entries || op->x.space->constraint);
}

static bool HasKernel(const Operator *op, SumacAction action) {
  return action != SUMAC_DIAGONAL || !op->sides_share_entries;
}

PetscErrorCode OperatorListKernels(Operator *op, SumacAction action, SumacKernelList list) {
  PetscFunctionBegin;
  if (HasKernel(op, action)) PluginCallCore(op->device, SumacKernelListAddOperator(list, op->core, action));
  if (DiagonalNeedsElements(op, action))
    PluginCallCore(op->device, SumacKernelListAddOperator(list, op->core, SUMAC_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Operator *op;
  SumacAction action;
} OperatorAction;

static PetscErrorCode ListKernelsOfAction(SumacKernelList list, void *context) {
  const OperatorAction *wanted = context;

  return OperatorListKernels(wanted->op, wanted->action, list);
}

static PetscErrorCode SetUpCore(Operator *op, SumacAction action) {
  PetscFunctionBegin;
  if (HasKernel(op, action)) PluginCallCore(op->device, SumacOperatorSetUp(op->core, action));
  if (DiagonalNeedsElements(op, action)) PluginCallCore(op->device, SumacOperatorSetUp(op->core, SUMAC_ASSEMBLY));
  PluginCallCore(op->device, SumacOperatorGetCost(op->core, &op->flops, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorSetUp(Operator *op, SumacAction action) {
  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(op->device));
  PetscCall(OperatorBindValues(op));
  if (op->ready[action]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCompile(op->comm, op->device, ListKernelsOfAction, &(OperatorAction){op, action}));
  PluginCallAgreed(op->comm, SetUpCore(op, action));
  op->ready[action] = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One application, whichever way it runs. */
typedef struct {
  SumacAction action;
  SumacMode mode;
  SumacSparse entries; /* Of an assembled product, or NULL. */
  Exchange *fetch, *sum;
  const Constraint *of_in, *of_out;
  Access in, out;
  SumacOpenSum *open; /* Unless it is NULL, gets the last sum. */
} Application;

static PetscErrorCode RunPhase(Operator *op, const Application *run, SumacPhase phase) {
  const SumacReal *in_ghosts = run->of_in ? run->of_in->in : run->fetch ? run->fetch->in_ghosts : NULL;
  SumacReal *out_ghosts = run->of_out ? run->of_out->out : run->sum ? run->sum->out_ghosts : NULL;
  SUMAC_HOLD_TRAPS(op->form->is_traced && !op->device->is_gpu);

  PetscFunctionBegin;
  if ((run->entries && phase != SUMAC_PHASE_GHOSTS) || !HasKernel(op, run->action)) PetscFunctionReturn(PETSC_SUCCESS);
  if (op->device->is_petscs) PetscCall(CompatLogGpuTimeBegin());
  PluginCallCore(op->device,
                 run->entries
                     ? SumacSparseApply(run->entries, run->mode, run->in.array, in_ghosts, run->out.array, out_ghosts)
                     : SumacOperatorApplyPhase(op->core, run->action, phase, run->mode, run->in.array, in_ghosts,
                                               run->out.array, out_ghosts));
  if (op->device->is_petscs) PetscCall(CompatLogGpuTimeEnd());
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rest of such a diagonal is added on the host. */
static PetscErrorCode FinishDiagonal(Operator *op, const Application *run) {
  const SumacSize owned = run->sum->num_owned, ghosts = run->sum->num_ghosts;
  const bool has_part = HasKernel(op, SUMAC_DIAGONAL);
  PLUGIN_SCOPED SumacReal *sums = NULL;
  SumacDevice core = op->device->core;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(owned + ghosts + 1, &sums));
  if (has_part || run->mode == SUMAC_ADD)
    PluginCallCore(op->device, SumacDeviceCopy(core, SUMAC_DEVICE_TO_HOST, owned, run->out.array, sums));
  if (run->of_out)
    PluginCallCore(op->device, SumacDeviceCopy(core, SUMAC_DEVICE_TO_HOST, ghosts, run->of_out->out, sums + owned));
  PetscCall(OperatorCompleteDiagonal(op, sums));
  PluginCallCore(op->device, SumacDeviceCopy(core, SUMAC_HOST_TO_DEVICE, owned, sums, run->out.array));
  PluginCallCore(op->device, SumacDeviceCopy(core, SUMAC_HOST_TO_DEVICE, ghosts, sums + owned, run->sum->out_ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Dependent entries add to owned ones, which the last phase may overwrite. So it cannot hide the messages. Collective.
 */
static PetscErrorCode FinishBeforeSum(Operator *op, const Application *run) {
  PluginFailure *deferred = run->out.failure;

  PetscFunctionBegin;
  PluginDefer(deferred, RunPhase(op, run, SUMAC_PHASE_AFTER_GHOSTS));
  if (run->action == SUMAC_DIAGONAL)
    PluginCallAgreed(op->comm, FinishDiagonal(op, run));
  else
    PluginDefer(deferred, ConstraintReduce(run->of_out, run->out.array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ghosts and dependent entries add to the owned ones after their sum. */
static bool SpaceIsWhole(const Space *space) {
  return !space->constraint && !(space->exchange && space->exchange->owners);
}

static PetscErrorCode RunOpen(Operator *op, const Application *run) {
  PetscFunctionBegin;
  if (op->device->is_petscs) PetscCall(CompatLogGpuTimeBegin());
  PluginDefer(run->out.failure,
              PluginRaiseStatus(op->device->core, SumacOperatorApplyOpen(op->core, run->action, run->mode,
                                                                         run->in.array, run->out.array, run->open)));
  if (op->device->is_petscs) PetscCall(CompatLogGpuTimeEnd());
  PetscCall(CompatLogFlops(true, op->flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A rank whose device fails still sends and receives, or its neighbours would wait for ever. */
static PetscErrorCode RunPhases(Operator *op, bool has_input, Application *run) {
  const bool is_transposed = run->action == SUMAC_TRANSPOSE;
  const Space *from = (is_transposed ? op->y : op->x).space, *to = (is_transposed ? op->x : op->y).space;
  PluginFailure *deferred = run->out.failure;

  PetscFunctionBegin;
  run->fetch = has_input ? from->exchange : NULL;
  if (run->open && op->device->is_gpu && SpaceIsWhole(from) && SpaceIsWhole(to)) PetscFunctionReturn(RunOpen(op, run));
  run->sum = to->exchange;
  run->of_in = has_input && !run->entries ? from->constraint : NULL;
  run->of_out = run->entries ? NULL : to->constraint;
  const bool overlaps = !run->of_out && !DiagonalNeedsElements(op, run->action);
  PetscCall(ExchangeFetchBegin(run->fetch, &run->in));
  PluginDefer(deferred, RunPhase(op, run, SUMAC_PHASE_BEFORE_GHOSTS));
  PetscCall(ExchangeFetchEnd(run->fetch, &run->in));
  if (run->of_in) PluginDefer(deferred, ConstraintExpand(run->of_in, run->in.array));
  PluginDefer(deferred, RunPhase(op, run, SUMAC_PHASE_GHOSTS));
  if (!overlaps) PetscCall(FinishBeforeSum(op, run));
  PetscCall(ExchangeSumBegin(run->sum, &run->out));
  if (overlaps) PluginDefer(deferred, RunPhase(op, run, SUMAC_PHASE_AFTER_GHOSTS));
  PetscCall(ExchangeSumEnd(run->sum, &run->out));
  if (run->action != SUMAC_DIAGONAL)
    PetscCall(
        CompatLogFlops(op->device->is_gpu, run->entries ? 2 * (double)SumacSparseCount(run->entries) : op->flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A matrix's product cannot afford a reduction to tell all ranks of a failure, as a diagonal or a residual can. */
static PetscErrorCode RunOnVectors(Operator *op, Application run, Vec in, Vec out) {
  const bool is_transposed = run.action == SUMAC_TRANSPOSE;
  OperatorSide *from = is_transposed ? &op->y : &op->x, *to = is_transposed ? &op->x : &op->y;
  PluginFailure failure = {0}, *deferred = op->device->may_fault ? &failure : NULL;

  PetscFunctionBegin;
  PetscCall(AccessBeginDeferring(op->device, in, ACCESS_READ, &from->staging, deferred, &run.in));
  PetscCall(AccessBeginDeferring(op->device, out, run.mode == SUMAC_ADD ? ACCESS_UPDATE : ACCESS_WRITE, &to->staging,
                                 deferred, &run.out));
  PetscCall(RunPhases(op, in != NULL, &run));
  PetscCall(AccessEnd(op->device, &run.out));
  PetscCall(AccessEnd(op->device, &run.in));
  if (deferred)
    PetscCall(run.fetch ? AccessSpreadFailure(deferred, out) : PluginRaiseDeferred(op->comm, true, deferred));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareAction(Operator *op, Application *run) {
  if (run->action == SUMAC_TRANSPOSE && op->symmetric) run->action = SUMAC_PRODUCT;
  return OperatorSetUp(op, run->action);
}

static PetscErrorCode ApplyToVectors(Operator *op, Application run, Vec in, Vec out) {
  PetscFunctionBegin;
  PetscCall(PrepareAction(op, &run));
  PluginCallLogged(SUMAC_Apply, RunOnVectors(op, run, in, out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ApplyToArrays(Queue *queue, Operator *op, Application run, const SumacReal *in, SumacReal *out) {
  PetscFunctionBegin;
  run.in = QueueAccess(queue, in);
  run.out = QueueAccess(queue, out);
  PetscCall(PrepareAction(op, &run));
  PluginCallLogged(SUMAC_Apply, RunPhases(op, in != NULL, &run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorApply(Operator *op, SumacAction action, SumacMode mode, Vec in, Vec out) {
  return ApplyToVectors(op, (Application){.action = action, .mode = mode}, in, out);
}

PetscErrorCode OperatorApplyOpenToVectors(Operator *op, Vec in, Vec out, SumacOpenSum *open) {
  return ApplyToVectors(op, (Application){.action = SUMAC_PRODUCT, .mode = SUMAC_OVERWRITE, .open = open}, in, out);
}

PetscErrorCode OperatorApplyQueued(Queue *queue, Operator *op, SumacAction action, SumacMode mode, const SumacReal *in,
                                   SumacReal *out) {
  return ApplyToArrays(queue, op, (Application){.action = action, .mode = mode}, in, out);
}

PetscErrorCode OperatorApplyOpen(Queue *queue, Operator *op, SumacAction action, SumacMode mode, const SumacReal *in,
                                 SumacReal *out) {
  return ApplyToArrays(queue, op, (Application){.action = action, .mode = mode, .open = &queue->open}, in, out);
}

PetscErrorCode OperatorMultiply(Operator *op, SumacSparse entries, SumacMode mode, Vec in, Vec out) {
  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(op->device));
  PluginCallLogged(SUMAC_Apply, RunOnVectors(op, (Application){.mode = mode, .entries = entries}, in, out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorMultiplyQueued(Queue *queue, Operator *op, SumacSparse entries, SumacMode mode,
                                      const SumacReal *in, SumacReal *out) {
  Application run = {.mode = mode, .entries = entries, .in = QueueAccess(queue, in), .out = QueueAccess(queue, out)};

  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(op->device));
  PluginCallLogged(SUMAC_Apply, RunPhases(op, true, &run));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char *OperatorGetBackend(Operator *op) {
  const char *copies = "";

  if (op->x.staging || op->y.staging) copies = ", copying vectors from and to the host at each product";
  if (!op->device->is_gpu && op->form->gpu_vectors) copies = ", copying vectors from and to the GPU at each product";
  (void)snprintf(op->backend, sizeof op->backend, "%s%s", SumacDeviceGetName(op->device->core), copies);
  return op->backend;
}

static PetscErrorCode CountBytes(const Operator *op, double *total) {
  const Exchange *exchange = op->y.space->exchange;
  SumacSize bytes, values = 0;

  PetscFunctionBegin;
  PluginCallCore(op->device, SumacOperatorGetCost(op->core, NULL, &bytes));
  if (op->entries.latest) bytes += SumacSparseCountBytes(op->entries.latest);
  if (op->x.staging) values += op->x.space->length;
  if (op->y.staging) values += op->y.space->length;
  if (exchange) values += 2 * (SumacSize)exchange->num_ghosts + exchange->num_received;
  *total = (double)(bytes + op->form->array_bytes) + (double)values * sizeof(SumacReal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintTerms(Operator *op, PetscViewer viewer) {
  PetscErrorCode code = PETSC_SUCCESS;
  char *text, *rest;

  PetscFunctionBegin;
  PluginCallCore(op->device, SumacOperatorDescribe(op->core, &text));
  for (char *line = strtok_r(text, "\n", &rest); line && !code; line = strtok_r(NULL, "\n", &rest))
    code = PetscViewerASCIISynchronizedPrintf(viewer, "  %s\n", line);
  free(text);
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorView(Operator *op, PetscViewer viewer) {
  enum { BYTES, ROWS, COUNT };
  double sums[COUNT] = {[ROWS] = (double)op->y.space->length}, most_flops;
  PetscMPIInt rank, size, busiest;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(op->comm, &rank));
  PetscCallMPI(MPI_Comm_size(op->comm, &size));
  PluginCallAgreed(op->comm, CountBytes(op, &sums[BYTES]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, COUNT, MPI_DOUBLE, MPI_SUM, op->comm));
  PetscCallMPI(MPI_Allreduce(&op->flops, &most_flops, 1, MPI_DOUBLE, MPI_MAX, op->comm));
  PetscCall(PluginFindRank(op->comm, op->flops == most_flops, &busiest));

  PetscCall(PetscViewerASCIIPrintf(viewer, "back end: %s\n", OperatorGetBackend(op)));
  PetscCall(PetscViewerASCIIPrintf(viewer, "sums: %s\n", op->form->deterministic ? "deterministic" : "in any order"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "memory: %.3f MB, %.1f bytes a row\n", sums[BYTES] / 1e6,
                                   sums[BYTES] / PetscMax(sums[ROWS], 1)));
  if (DiagonalNeedsElements(op, SUMAC_DIAGONAL))
    PetscCall(PetscViewerASCIIPrintf(viewer, "slower diagonal: the host takes %s from element matrices\n",
                                     op->sides_share_entries ? "that of continuous fields on interior faces"
                                                             : "the part of constrained nodes"));
  if (size > 1) PetscCall(ExchangeView(op->y.space->exchange, op->comm, viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "terms on rank %d%s:\n", busiest, size > 1 ? ", the busiest" : ""));
  PetscCall(PetscViewerASCIIPushSynchronized(viewer));
  PluginCallAgreed(op->comm, rank == busiest ? PrintTerms(op, viewer) : PETSC_SUCCESS);
  PetscCall(PetscViewerFlush(viewer));
  PetscCall(PetscViewerASCIIPopSynchronized(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
