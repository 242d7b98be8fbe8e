#include "ksp/steps.h"

/* Each takes the last few rows, the present one last. */
// clang-format off
static const char source[] = TEXT(
  enum { ZR, ZZ, RR, PW, ROW };
  typedef struct { SumacReal zr, zz, rr, low, high; } Test;

  /* Zero where the solve is over, for any of the reasons for which the host will end it. */
  static inline SumacReal step_length(const Test *test, const SumacReal *before, const SumacReal *row) {
    const SumacReal norm = sqrt(fabs(test->zr * row[ZR] + test->zz * row[ZZ] + test->rr * row[RR]));
    const SumacReal length = row[ZR] / row[PW];
    const bool is_definite = !(row[ZR] * before[ZR] < 0) & !(row[PW] * before[PW] < 0);
    return (norm > test->low) & (norm < test->high) & is_definite & (fabs(length) < INFINITY) ? length : 0;
  }

  static inline void take_residual(SumacReal z, SumacReal r, SumacReal *sums) {
    sums[ZR] = z * r;
    sums[ZZ] = z * z;
    sums[RR] = r * r;
  }

  SUMAC_QFUNCTION(start)(const Test *test, const SumacReal rows[1][ROW], const SumacReal r[1],
                         const SumacReal inverse[1], SumacReal z[1], SumacReal sums[3]) {
    z[0] = inverse[0] * r[0];
    take_residual(z[0], z[0] / inverse[0], sums);
  }

  SUMAC_QFUNCTION(turn)(const Test *test, const SumacReal rows[3][ROW], const SumacReal z[1], const SumacReal old_p[1],
                        SumacReal p[1], const SumacReal old_x[1], SumacReal x[1]) {
    const SumacReal length = step_length(test, rows[0], rows[1]);
    const SumacReal kept = length != 0 ? old_p[0] : 0, ratio = length != 0 ? rows[2][ZR] / rows[1][ZR] : 0;
    x[0] = old_x[0] + length * kept;
    p[0] = z[0] + ratio * kept;
  }

  SUMAC_QFUNCTION(dot)(const Test *test, const SumacReal rows[1][ROW], const SumacReal p[1], const SumacReal w[1],
                       SumacReal sum[1]) {
    sum[0] = p[0] * w[0];
  }

  /* A solve that is over gets rows of zeros, which keep it so. */
  SUMAC_QFUNCTION(descend)(const Test *test, const SumacReal rows[2][ROW], const SumacReal w[1],
                           const SumacReal inverse[1], const SumacReal old_z[1], SumacReal z[1], SumacReal sums[3]) {
    const SumacReal length = step_length(test, rows[0], rows[1]);
    z[0] = length != 0 ? old_z[0] - length * inverse[0] * w[0] : 0;
    take_residual(z[0], z[0] / inverse[0], sums);
  }
);
// clang-format on

enum { ROW_SIZE = sizeof(CgRow) / sizeof(SumacReal), ROWS_KEPT = 2, NUM_OPERANDS = 3 };

static const struct {
  const char *name;
  int num_rows, num_operands;
  AccessIntent intents[NUM_OPERANDS];
  int num_sums, sums_at; /* From the start of the present row. */
} layouts[CG_NUM_STEPS] = {[CG_START] = {"start", 1, 3, {ACCESS_READ, ACCESS_READ, ACCESS_WRITE}, 3, ROW_SIZE},
                           [CG_TURN] = {"turn", 3, 3, {ACCESS_READ, ACCESS_UPDATE, ACCESS_UPDATE}, 0, 0},
                           [CG_DOT] = {"dot", 1, 2, {ACCESS_READ, ACCESS_READ}, 1, ROW_SIZE - 1},
                           [CG_DESCEND] = {"descend", 2, 3, {ACCESS_READ, ACCESS_READ, ACCESS_UPDATE}, 3, ROW_SIZE}};

static SumacReal *DeviceRow(const CgSteps *steps, int row) {
  return steps->device_rows + (ptrdiff_t)(ROWS_KEPT + row) * ROW_SIZE;
}

enum { MOST_ARRAYS = 2 + 2 * NUM_OPERANDS };

/* Returns their number. */
static int ListStepArrays(const CgSteps *steps, CgStep step, int row, const Access operands[],
                          SumacArray arrays[MOST_ARRAYS]) {
  const int num_rows = layouts[step].num_rows;
  int count = 1;

  arrays[0] = (SumacArray){SUMAC_ARRAY_UNIFORM, num_rows * ROW_SIZE, DeviceRow(steps, row + 1 - num_rows)};
  for (int i = 0; i < layouts[step].num_operands; i++) {
    const AccessIntent intent = layouts[step].intents[i];

    if (intent != ACCESS_WRITE) arrays[count++] = (SumacArray){SUMAC_ARRAY_INPUT, 1, operands[i].array};
    if (intent != ACCESS_READ) arrays[count++] = (SumacArray){SUMAC_ARRAY_OUTPUT, 1, operands[i].array};
  }
  if (layouts[step].num_sums > 0)
    arrays[count++] =
        (SumacArray){SUMAC_ARRAY_SUM, layouts[step].num_sums, DeviceRow(steps, row) + layouts[step].sums_at};
  return count;
}

static PetscErrorCode LaunchStep(CgSteps *steps, CgStep step, int row, const Access operands[]) {
  SumacArray arrays[MOST_ARRAYS];
  const int count = ListStepArrays(steps, step, row, operands, arrays);

  PetscFunctionBegin;
  PluginCallCore(steps->device, SumacQFunctionApplyClosing(steps->qfunctions[step], 1, operands[0].length, count,
                                                           arrays, step == CG_DOT ? steps->open : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyScalars(CgSteps *steps, SumacDirection direction, int count, const void *from, void *to) {
  SumacDevice core = steps->device->core;

  PetscFunctionBegin;
  PluginDefer(&steps->failure, PluginRaiseStatus(core, SumacDeviceCopy(core, direction, count, from, to)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SumOverRanks(CgSteps *steps, int count, SumacReal *sums) {
  SumacReal all[ROW_SIZE] = {0};
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(steps->comm, &size));
  if (size == 1 || count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CopyScalars(steps, SUMAC_DEVICE_TO_HOST, count, sums, all));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, all, count, MPI_DOUBLE, MPI_SUM, steps->comm));
  PetscCall(CopyScalars(steps, SUMAC_HOST_TO_DEVICE, count, all, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RunStep(CgSteps *steps, CgStep step, int row, const Vec vecs[NUM_OPERANDS]) {
  Access operands[NUM_OPERANDS] = {0};

  PetscFunctionBegin;
  for (int i = 0; i < NUM_OPERANDS && vecs[i]; i++)
    PetscCall(AccessBeginDeferring(steps->device, vecs[i], layouts[step].intents[i], &steps->staging[i],
                                   &steps->failure, &operands[i]));
  PluginDefer(&steps->failure, LaunchStep(steps, step, row, operands));
  for (int i = 0; i < NUM_OPERANDS && vecs[i]; i++) PetscCall(AccessEnd(steps->device, &operands[i]));
  PetscCall(SumOverRanks(steps, layouts[step].num_sums, DeviceRow(steps, row) + layouts[step].sums_at));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateAndListSteps(SumacKernelList list, void *context) {
  const Access empty[NUM_OPERANDS] = {0};
  CgSteps *steps = context;
  PluginDevice *device = steps->device;

  PetscFunctionBegin;
  PluginCallCore(device, SumacDeviceAllocate(device->core, PETSC_STATIC_ARRAY_LENGTH(steps->rows) * ROW_SIZE,
                                             &steps->device_rows));
  for (CgStep step = 0; step < CG_NUM_STEPS; step++)
    PluginCallCore(device,
                   SumacQFunctionCreateFromString(device->core, source, layouts[step].name, &steps->qfunctions[step]));
  PetscCall(CgStepsSetTest(steps, (CgTest){0}));
  for (CgStep step = 0; step < CG_NUM_STEPS; step++) {
    SumacArray arrays[MOST_ARRAYS];
    const int count = ListStepArrays(steps, step, 0, empty, arrays);

    PluginCallCore(device, SumacKernelListAddQFunction(list, steps->qfunctions[step], 1, count, arrays));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A launch on no entries loads a kernel, which could otherwise fail on one rank in the middle of a solve. */
static PetscErrorCode LoadSteps(CgSteps *steps) {
  const Access empty[NUM_OPERANDS] = {0};

  PetscFunctionBegin;
  for (CgStep step = 0; step < CG_NUM_STEPS; step++) PetscCall(LaunchStep(steps, step, 0, empty));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CgStepsCreate(MPI_Comm comm, VecType type, CgSteps *steps) {
  const PluginOptions options = PluginOptionsDefault();

  PetscFunctionBegin;
  steps->comm = comm;
  PetscCall(PluginDeviceGet(comm, &options, type, &steps->device));
  PetscCall(PluginCompile(comm, steps->device, CreateAndListSteps, steps));
  PluginCallAgreed(comm, LoadSteps(steps));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CgStepsDestroy(CgSteps *steps) {
  PetscFunctionBegin;
  if (!steps->device) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginDeviceFollowStream(steps->device));
  for (CgStep step = 0; step < CG_NUM_STEPS; step++) SumacQFunctionDestroy(&steps->qfunctions[step]);
  for (int i = 0; i < NUM_OPERANDS; i++) SumacDeviceFree(steps->device->core, &steps->staging[i]);
  SumacDeviceFree(steps->device->core, &steps->device_rows);
  *steps = (CgSteps){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CgStepsSetTest(CgSteps *steps, CgTest test) {
  PetscFunctionBegin;
  for (CgStep step = 0; step < CG_NUM_STEPS; step++)
    PluginCallCore(steps->device, SumacQFunctionSetParameters(steps->qfunctions[step], sizeof test, &test));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CgStepsStart(CgSteps *steps) {
  const SumacReal zeros[(ROWS_KEPT + 1) * ROW_SIZE] = {0};

  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(steps->device));
  steps->failure.code = 0;
  steps->open = NULL;
  PetscCall(CopyScalars(steps, SUMAC_HOST_TO_DEVICE, PETSC_STATIC_ARRAY_LENGTH(zeros), zeros, steps->device_rows));
  PetscCall(RunStep(steps, CG_START, -1, (Vec[]){steps->w, steps->inverse_diagonal, steps->z}));
  PetscCall(VecCopy(steps->z, steps->p));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CgStepsFinishIteration(CgSteps *steps, int row) {
  enum { FLOPS_AN_ENTRY = 16 };
  PetscInt length;

  PetscFunctionBegin;
  PetscCall(RunStep(steps, CG_DOT, row, (Vec[]){steps->p, steps->w, NULL}));
  steps->open = NULL;
  PetscCall(RunStep(steps, CG_DESCEND, row, (Vec[]){steps->w, steps->inverse_diagonal, steps->z}));
  PetscCall(RunStep(steps, CG_TURN, row + 1, (Vec[]){steps->z, steps->p, steps->x}));
  PetscCall(VecGetLocalSize(steps->x, &length));
  PetscCall(CompatLogFlops(steps->device->is_gpu, FLOPS_AN_ENTRY * (double)length));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CgStepsGetRows(CgSteps *steps, int last, const CgRow **rows) {
  PetscFunctionBegin;
  PetscCall(
      CopyScalars(steps, SUMAC_DEVICE_TO_HOST, (ROWS_KEPT + last + 1) * ROW_SIZE, steps->device_rows, steps->rows));
  PetscCall(PluginRaiseDeferred(steps->comm, steps->device->may_fault, &steps->failure));
  *rows = steps->rows + ROWS_KEPT;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CgStepsRewind(CgSteps *steps, int last) {
  PetscFunctionBegin;
  PetscCall(
      CopyScalars(steps, SUMAC_HOST_TO_DEVICE, (ROWS_KEPT + 1) * ROW_SIZE, &steps->rows[last], steps->device_rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
