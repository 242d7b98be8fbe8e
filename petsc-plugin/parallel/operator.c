/* A core operator with its ghost exchanges. */
#include "parallel/parallel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

PetscErrorCode ParallelOperatorCreate(MPI_Comm comm, const PluginOptions *options, VecType type,
                                      ParallelOperator **op) {
  PluginDevice *device;

  PetscFunctionBegin;
  PetscCall(PluginDeviceGet(comm, options, type, &device));
  PetscCall(PetscNew(op));
  (*op)->references = 1;
  (*op)->device = device;
  (*op)->gpu_vectors = PluginIsGpuVecType(type);
  (*op)->deterministic = options->deterministic;
  PetscCall(PetscCommDuplicate(comm, &(*op)->comm, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParallelOperatorDestroy(ParallelOperator **handle) {
  ParallelOperator *op = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!op || --op->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginDeviceFollowStream(op->device));
  SumacOperatorDestroy(&op->core);
  for (int i = 0; i < op->num_arrays; i++) SumacDeviceFree(op->device->core, &op->arrays[i]);
  PetscCall(PetscFree(op->arrays));
  SumacDeviceFree(op->device->core, &op->x.staging);
  SumacDeviceFree(op->device->core, &op->y.staging);
  if (op->x.exchange != op->y.exchange) PetscCall(ExchangeDestroy(&op->x.exchange));
  PetscCall(ExchangeDestroy(&op->y.exchange));
  PetscCall(PetscCommDestroy(&op->comm));
  PetscCall(PetscFree(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SumacSize CountGhosts(const ParallelSide *side) { return side->exchange ? side->exchange->num_ghosts : 0; }

PetscErrorCode ParallelOperatorCreateCore(ParallelOperator *op) {
  const SumacSize x_ghosts = CountGhosts(&op->x), y_ghosts = CountGhosts(&op->y);
  PluginDevice *device = op->device;

  PetscFunctionBegin;
  PluginCallCore(device,
                 SumacOperatorCreate(device->core, op->x.length + x_ghosts, op->y.length + y_ghosts, &op->core));
  PluginCallCore(device, SumacOperatorSetGhosts(op->core, x_ghosts, y_ghosts));
  PluginCallCore(device, SumacOperatorSetDeterministic(op->core, op->deterministic));
  if (device->is_gpu && !op->gpu_vectors) {
    PluginCallCore(device, SumacDeviceAllocate(device->core, PetscMax(op->x.length, 1), &op->x.staging));
    PluginCallCore(device, SumacDeviceAllocate(device->core, PetscMax(op->y.length, 1), &op->y.staging));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParallelOperatorAllocate(ParallelOperator *op, SumacSize length, SumacReal **array) {
  PetscFunctionBegin;
  PetscCall(PetscRealloc((size_t)(op->num_arrays + 1) * sizeof *op->arrays, &op->arrays));
  PluginCallCore(op->device, SumacDeviceAllocate(op->device->core, PetscMax(length, 1), array));
  op->arrays[op->num_arrays++] = *array;
  op->array_bytes += length * (SumacSize)sizeof(SumacReal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Ranks can need different kernels, as their cells differ. Each round the lowest rank that lacks one compiles. */
static PetscErrorCode Compile(ParallelOperator *op, SumacAction action) {
  SumacDevice core = op->device->core;
  PetscMPIInt rank, compiler = -1;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(op->comm, &rank));
  while (true) {
    bool compiled = false;

    PluginCallAgreed(op->comm, PluginRaiseStatus(core, SumacOperatorIsCompiled(op->core, action, &compiled)));
    PetscCall(PluginFindRank(op->comm, !compiled && rank > compiler, &compiler));
    if (compiler < 0) PetscFunctionReturn(PETSC_SUCCESS);
    PluginCallAgreed(op->comm, rank == compiler ? PluginRaiseStatus(core, SumacOperatorCompile(op->core, action))
                                                : PETSC_SUCCESS);
    PetscCall(PluginDeviceShareKernels(op->comm, op->device, compiler));
  }
}

static PetscErrorCode SetUpCore(ParallelOperator *op, SumacAction action) {
  PetscFunctionBegin;
  PluginCallCore(op->device, SumacOperatorSetUp(op->core, action));
  PluginCallCore(op->device, SumacOperatorGetCost(op->core, &op->flops, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParallelOperatorSetUp(ParallelOperator *op, SumacAction action) {
  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(op->device));
  if (op->ready[action]) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallLogged(SUMAC_Compile, Compile(op, action));
  PluginCallAgreed(op->comm, SetUpCore(op, action));
  op->ready[action] = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One application, whichever way it runs. */
typedef struct {
  SumacAction action;
  SumacMode mode;
  Exchange *fetch, *sum;
  Access in, out;
} Application;

static PetscErrorCode RunPhase(ParallelOperator *op, const Application *run, SumacPhase phase) {
  PetscFunctionBegin;
  if (op->device->is_petscs) PetscCall(CompatLogGpuTimeBegin());
  PluginCallCore(op->device, SumacOperatorApplyPhase(op->core, run->action, phase, run->mode, run->in.array,
                                                     run->fetch ? run->fetch->in_ghosts : NULL, run->out.array,
                                                     run->sum ? run->sum->out_ghosts : NULL));
  if (op->device->is_petscs) PetscCall(CompatLogGpuTimeEnd());
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Apply(ParallelOperator *op, SumacAction action, SumacMode mode, Vec in, Vec out) {
  ParallelSide *from = action == SUMAC_TRANSPOSE ? &op->y : &op->x, *to = action == SUMAC_TRANSPOSE ? &op->x : &op->y;
  Application run = {.action = action, .mode = mode, .fetch = in ? from->exchange : NULL, .sum = to->exchange};

  PetscFunctionBegin;
  PetscCall(AccessBegin(op->device, in, ACCESS_READ, &from->staging, &run.in));
  PetscCall(AccessBegin(op->device, out, mode == SUMAC_ADD ? ACCESS_UPDATE : ACCESS_WRITE, &to->staging, &run.out));
  PetscCall(ExchangeFetchBegin(run.fetch, &run.in));
  PetscCall(RunPhase(op, &run, SUMAC_PHASE_BEFORE_GHOSTS));
  PetscCall(ExchangeFetchEnd(run.fetch, &run.in));
  PetscCall(RunPhase(op, &run, SUMAC_PHASE_GHOSTS));
  PetscCall(ExchangeSumBegin(run.sum, &run.out));
  PetscCall(RunPhase(op, &run, SUMAC_PHASE_AFTER_GHOSTS));
  PetscCall(ExchangeSumEnd(run.sum, &run.out));
  PetscCall(AccessEnd(op->device, &run.out));
  PetscCall(AccessEnd(op->device, &run.in));
  if (action != SUMAC_DIAGONAL) PetscCall(CompatLogFlops(op->device->is_gpu, op->flops));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParallelOperatorApply(ParallelOperator *op, SumacAction action, SumacMode mode, Vec in, Vec out) {
  PetscFunctionBegin;
  if (action == SUMAC_TRANSPOSE && op->symmetric) action = SUMAC_PRODUCT;
  PetscCall(ParallelOperatorSetUp(op, action));
  PluginCallLogged(SUMAC_Apply, Apply(op, action, mode, in, out));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const ParallelOperator *op;
  Mat A;
  PetscInt capacity, *indices;
  PetscErrorCode code;
} Assembly;

static PetscErrorCode AddElementMatrix(Assembly *assembly, int num_rows, const SumacIndex *rows, int num_columns,
                                       const SumacIndex *columns, const SumacReal *values) {
  PetscFunctionBegin;
  if (assembly->capacity < num_rows + num_columns) {
    assembly->capacity = num_rows + num_columns;
    PetscCall(PetscRealloc((size_t)assembly->capacity * sizeof *assembly->indices, &assembly->indices));
  }
  PetscInt *global_rows = assembly->indices, *global_columns = assembly->indices + num_rows;
  for (int i = 0; i < num_rows; i++) global_rows[i] = ExchangeGlobalIndex(assembly->op->y.exchange, rows[i]);
  for (int j = 0; j < num_columns; j++) global_columns[j] = ExchangeGlobalIndex(assembly->op->x.exchange, columns[j]);
  PetscCall(MatSetValues(assembly->A, num_rows, global_rows, num_columns, global_columns, values, ADD_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int ReceiveElementMatrix(void *context, int num_rows, const SumacIndex *rows, int num_columns,
                                const SumacIndex *columns, const SumacReal *values) {
  Assembly *assembly = context;

  assembly->code = AddElementMatrix(assembly, num_rows, rows, num_columns, columns, values);
  return assembly->code != PETSC_SUCCESS;
}

static PetscErrorCode AddElementMatrices(ParallelOperator *op, Mat A) {
  Assembly assembly = {.op = op, .A = A};

  PetscFunctionBegin;
  const SumacStatus status = SumacOperatorAssemble(op->core, ReceiveElementMatrix, &assembly);
  PetscCall(PetscFree(assembly.indices));
  PetscCall(assembly.code);
  PluginCallCore(op->device, status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ParallelOperatorAssemble(ParallelOperator *op, Mat A) {
  PetscFunctionBegin;
  PetscCall(ParallelOperatorSetUp(op, SUMAC_ASSEMBLY));
  PetscCall(MatZeroEntries(A));
  PluginCallAgreed(op->comm, AddElementMatrices(op, A));
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const char *ParallelOperatorGetBackend(ParallelOperator *op) {
  const char *copies = "";

  if (op->x.staging || op->y.staging) copies = ", copying vectors from and to the host at each product";
  if (!op->device->is_gpu && op->gpu_vectors) copies = ", copying vectors from and to the GPU at each product";
  (void)snprintf(op->backend, sizeof op->backend, "%s%s", SumacDeviceGetName(op->device->core), copies);
  return op->backend;
}

static PetscErrorCode CountBytes(const ParallelOperator *op, double *total) {
  const Exchange *exchange = op->y.exchange;
  SumacSize bytes, values = 0;

  PetscFunctionBegin;
  PluginCallCore(op->device, SumacOperatorGetCost(op->core, NULL, &bytes));
  if (op->x.staging) values += op->x.length;
  if (op->y.staging) values += op->y.length;
  if (exchange) values += 2 * (SumacSize)exchange->num_ghosts + exchange->num_received;
  *total = (double)(bytes + op->array_bytes) + (double)values * sizeof(SumacReal);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrintTerms(ParallelOperator *op, PetscViewer viewer) {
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

PetscErrorCode ParallelOperatorView(ParallelOperator *op, PetscViewer viewer) {
  enum { BYTES, ROWS, COUNT };
  double sums[COUNT] = {[ROWS] = (double)op->y.length}, most_flops;
  PetscMPIInt rank, size, busiest;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(op->comm, &rank));
  PetscCallMPI(MPI_Comm_size(op->comm, &size));
  PluginCallAgreed(op->comm, CountBytes(op, &sums[BYTES]));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sums, COUNT, MPI_DOUBLE, MPI_SUM, op->comm));
  PetscCallMPI(MPI_Allreduce(&op->flops, &most_flops, 1, MPI_DOUBLE, MPI_MAX, op->comm));
  PetscCall(PluginFindRank(op->comm, op->flops == most_flops, &busiest));

  PetscCall(PetscViewerASCIIPrintf(viewer, "back end: %s\n", ParallelOperatorGetBackend(op)));
  PetscCall(PetscViewerASCIIPrintf(viewer, "sums: %s\n", op->deterministic ? "deterministic" : "in any order"));
  PetscCall(PetscViewerASCIIPrintf(viewer, "memory: %.3f MB, %.1f bytes a row\n", sums[BYTES] / 1e6,
                                   sums[BYTES] / PetscMax(sums[ROWS], 1)));
  if (size > 1) PetscCall(ExchangeView(op->y.exchange, op->comm, viewer));
  PetscCall(PetscViewerASCIIPrintf(viewer, "terms on rank %d%s:\n", busiest, size > 1 ? ", the busiest" : ""));
  PetscCall(PetscViewerASCIIPushSynchronized(viewer));
  PluginCallAgreed(op->comm, rank == busiest ? PrintTerms(op, viewer) : PETSC_SUCCESS);
  PetscCall(PetscViewerFlush(viewer));
  PetscCall(PetscViewerASCIIPopSynchronized(viewer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
