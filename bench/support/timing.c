#include "bench.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>

PetscErrorCode TakeTurn(Turn turn) {
  static const int locks[] = {[TURN_NONE] = LOCK_UN, [TURN_SET_UP] = LOCK_SH, [TURN_TIME] = LOCK_EX};
  static int file = -1;
  char path[PETSC_MAX_PATH_LEN];
  PetscMPIInt rank;
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-lock", path, sizeof path, &given));
  if (given && rank == 0) {
    if (file < 0) file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    PetscCheck(flock(file, locks[turn]) == 0, PETSC_COMM_SELF, PETSC_ERR_FILE_OPEN, "cannot lock %s", path);
  }
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeCalls(SumacDevice device, Work *work, void *context, int calls, double *seconds) {
  PetscFunctionBeginUser;
  CallCore(device, SumacDeviceSynchronize(device));
  PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
  const double start = MPI_Wtime();
  for (int i = 0; i < calls; i++) PetscCall(work(context));
  CallCore(device, SumacDeviceSynchronize(device));
  *seconds = (MPI_Wtime() - start) / calls;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, seconds, 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Time(SumacDevice device, Work *work, void *context, double *seconds) {
  enum { MOST_SAMPLES = 99 };
  const double least_seconds = 0.005;
  PetscReal samples[MOST_SAMPLES];
  PetscInt count = 3;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-samples", &count, NULL));
  PetscCheck(count > 0 && count <= MOST_SAMPLES, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "-samples goes from 1 to %d",
             MOST_SAMPLES);
  PetscCall(TimeCalls(device, work, context, 1, seconds));
  const int calls = (int)ceil(least_seconds / PetscMax(*seconds, 1e-6));
  for (PetscInt i = 0; i < count; i++) PetscCall(TimeCalls(device, work, context, calls, &samples[i]));
  PetscCall(PetscSortReal(count, samples));
  *seconds = samples[count / 2];
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  Mat A;
  KSP ksp;
  Vec x, y;
} Operands;

static PetscErrorCode Multiply(void *context) {
  const Operands *o = context;

  return MatMult(o->A, o->x, o->y);
}

static PetscErrorCode Solve(void *context) {
  const Operands *o = context;

  return KSPSolve(o->ksp, o->y, o->x);
}

PetscErrorCode OpenDeviceOf(Mat A, SumacDevice *device) {
  const char *name;

  PetscFunctionBeginUser;
  PetscCall(MatSumacGetBackend(A, &name));
  const SumacBackend backend = strncmp(name, "cuda", 4) == 0  ? SUMAC_BACKEND_CUDA
                               : strncmp(name, "hip", 3) == 0 ? SUMAC_BACKEND_HIP
                                                              : SUMAC_BACKEND_CPU;
  CallCore(*device, SumacDeviceCreate(backend, 0, device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TimeProduct(SumacDevice device, Mat A, Vec x, double *seconds) {
  Operands o = {.A = A, .x = x};

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(x, &o.y));
  PetscCall(Time(device, Multiply, &o, seconds));
  PetscCall(VecDestroy(&o.y));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateSolver(Mat A, KSPType type, Vec b, KSP *ksp) {
  PetscInt iterations = 50;
  Vec x;
  PC pc;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-iterations", &iterations, NULL));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, ksp));
  PetscCall(KSPSetOperators(*ksp, A, A));
  PetscCall(KSPSetType(*ksp, type));
  PetscCall(KSPSetNormType(*ksp, KSP_NORM_NATURAL));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSetTolerances(*ksp, 1e-40, 0, PETSC_DEFAULT, 1));
  PetscCall(VecDuplicate(b, &x));
  PetscCall(KSPSolve(*ksp, b, x));
  PetscCall(VecDestroy(&x));
  PetscCall(KSPSetTolerances(*ksp, 1e-40, 0, PETSC_DEFAULT, iterations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TimeIteration(SumacDevice device, KSP ksp, Vec b, double *seconds) {
  Operands o = {.ksp = ksp, .y = b};
  PetscInt iterations;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(b, &o.x));
  PetscCall(Time(device, Solve, &o, seconds));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  *seconds /= (double)iterations;
  PetscCall(VecDestroy(&o.x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  SumacDevice device;
  SumacQFunction qfunction;
  SumacSize length;
  SumacArray arrays[2];
} Pass;

static PetscErrorCode RunPass(void *context) {
  const Pass *pass = context;

  PetscFunctionBeginUser;
  CallCore(pass->device, SumacQFunctionApply(pass->qfunction, 1, pass->length, 2, pass->arrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the entries a second at which a QFunction updates an array in place. */
static PetscErrorCode TimePass(SumacDevice device, const char source[], SumacSize length, double *rate) {
  Pass pass = {device, NULL, length, {{SUMAC_ARRAY_INPUT, 1, NULL}, {SUMAC_ARRAY_OUTPUT, 1, NULL}}};
  PetscMPIInt size;
  double seconds;

  PetscFunctionBeginUser;
  CallCore(device, SumacQFunctionCreateFromString(device, source, "f", &pass.qfunction));
  CallCore(device, SumacDeviceAllocate(device, length, &pass.arrays[0].values));
  pass.arrays[1].values = pass.arrays[0].values;
  PetscCall(RunPass(&pass));
  PetscCall(Time(device, RunPass, &pass, &seconds));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  *rate = size * (double)length / seconds;
  SumacDeviceFree(device, &pass.arrays[0].values);
  SumacQFunctionDestroy(&pass.qfunction);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeasureRoofs(SumacDevice device, bool is_gpu, double *bytes, double *flops) {
  static const char stream[] = "SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) { v[0] = u[0] + 0.3; }";
  static const char chains[] = "#define X10(x) x x x x x x x x x x\n"
                               "#define STEP(x) x = x * 0.37 + 0.7;\n"
                               "SUMAC_QFUNCTION(f)(const SumacReal u[1], SumacReal v[1]) {\n"
                               "  SumacReal a = *u, b = a + 1, c = a + 2, d = a + 3, e = a + 4, g = a + 5;\n"
                               "  SumacReal h = a + 6, i = a + 7, j = a + 8, k = a + 9;\n"
                               "  X10(X10(STEP(a) STEP(b) STEP(c) STEP(d) STEP(e) STEP(g) STEP(h) STEP(i) STEP(j) "
                               "STEP(k)))\n"
                               "  v[0] = a + b + c + d + e + g + h + i + j + k;\n"
                               "}";

  PetscFunctionBeginUser;
  PetscCall(TimePass(device, stream, is_gpu ? 1 << 26 : 1 << 25, bytes));
  PetscCall(TimePass(device, chains, is_gpu ? 1 << 24 : 1 << 14, flops));
  *bytes *= 2 * sizeof(SumacReal);
  *flops *= 2 * (1000 + 18); /* An addition takes the turn of a multiplication with an addition. */
  PetscFunctionReturn(PETSC_SUCCESS);
}
