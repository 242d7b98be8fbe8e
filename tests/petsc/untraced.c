/* Functions that cannot be traced, that leave their trace, or that give no number. */
#include "traced.h"

#include <sys/mman.h>

static struct {
  long count;
  bool is_on;
  double table[8];
} record = {.table = {1, 2, 3, 5, 8, 13, 21, 34}};

static void Counted(RESIDUAL) {
  if (record.is_on) record.count++;
  f[0] = u[0];
}

static void Iterated(RESIDUAL) {
  for (f[0] = 1; fabs(f[0] * f[0] - 2 - u[0]) > 1e-14;) f[0] = (f[0] + (2 + u[0]) / f[0]) / 2;
}

static void LookedUp0(JACOBIAN) { g[0] = record.table[(int)(7.31 * x[0]) & 7] + u[0]; }
static void Position0(JACOBIAN) { g[0] = 1 + x[0] * u[0]; }

static PetscErrorCode Refusals(void) {
  PetscMPIInt rank, size;
  Application app;

  PetscFunctionBeginUser;
  PetscCall(StartReaction(Iterated, LookedUp0, &app));
  for (int i = 0; i < 2; i++) PetscCall(Compare(&app));
  PetscCall(ExpectInView(&app, "called on the host, since", true));
  PetscCall(ExpectInView(&app, "): traced", true));
  PetscCall(ExpectInView(&app, "term petscds_sampled", true));
  PetscCall(End(&app));

  /* One rank's side effect sends the function to the host on all. */
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  record.is_on = rank == size - 1;
  PetscCall(StartReaction(Counted, Position0, &app));
  PetscCall(EvaluateResidual(&app, app.rate));
  const long count = record.count;
  PetscCall(PetscsResidual(&app, app.rate));
  Expect(record.count == 2 * count && (count > 0) == record.is_on);
  PetscCall(Compare(&app));
  PetscCall(ExpectInView(&app, "called on the host, since", true));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Guarded(RESIDUAL) {
  if (u[0] > 100) record.count++;
  f[0] = u[0] * u[0];
}

static void Guarded0(JACOBIAN) {
  if (u[0] > 100) record.count++;
  g[0] = 2;
}

static PetscErrorCode SetLastEntry(Vec u, PetscScalar value) {
  PetscInt size;

  PetscFunctionBeginUser;
  PetscCall(VecGetSize(u, &size));
  PetscCall(VecSetValue(u, size - 1, value, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(u));
  PetscCall(VecAssemblyEnd(u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectCounted(bool is_wanted) {
  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &record.count, 1, MPI_LONG, MPI_SUM, PETSC_COMM_WORLD));
  Expect((record.count > 0) == is_wanted);
  record.count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A path that the graph lacks is taken by the function itself, even if only one point goes there. */
static PetscErrorCode Escapes(void) {
  Application app;

  PetscFunctionBeginUser;
  PetscCall(StartReaction(Guarded, Guarded0, &app));
  for (int i = 0; i < 4; i++) PetscCall(Compare(&app));
  PetscCall(ExpectAllTraced(&app));
  PetscCall(ExpectCounted(false));
  PetscCall(SetLastEntry(app.u, 1e4));
  PetscCall(EvaluateResidual(&app, app.rate));
  PetscCall(ExpectCounted(true));
  PetscCall(EvaluateJacobian(&app, app.ours));
  PetscCall(ExpectCounted(true));
  PetscCall(Compare(&app));
  PetscCall(ExpectInView(&app, "called on the host, since at some point", true));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Root(RESIDUAL) { f[0] = 0 * sqrt(u[0] + 50) + (u[0] > 50 ? log(u[0] - 50) : 0); }

/* The root is NaN in one cell, and the logarithm would be so in all others. */
static PetscErrorCode NotANumber(void) {
  PetscInt length, counts[2] = {0, 0};
  const PetscScalar *values[2];
  Application app;
  Vec F[2];

  PetscFunctionBeginUser;
  PetscCall(StartReaction(Root, NULL, &app));
  PetscCall(Compare(&app));
  PetscCall(SetLastEntry(app.u, -1e4));
  for (int i = 0; i < 2; i++) {
    PetscCall(VecDuplicate(app.u, &F[i]));
    PetscCall((i ? PetscsResidual : EvaluateResidual)(&app, F[i]));
    PetscCall(VecGetArrayRead(F[i], &values[i]));
  }
  PetscCall(VecGetLocalSize(app.u, &length));
  for (PetscInt i = 0; i < length; i++) {
    Expect(!isnan(values[0][i]) == !isnan(values[1][i]));
    counts[!isnan(values[0][i])]++;
  }
  Expect(counts[0] > 0 && counts[1] > 0);
  for (int i = 0; i < 2; i++) {
    PetscCall(VecRestoreArrayRead(F[i], &values[i]));
    PetscCall(VecDestroy(&F[i]));
  }
  PetscCall(ExpectAllTraced(&app));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Cutoff(RESIDUAL) { f[0] = (u[0] > 0.5 ? log(u[0] - 0.5) : 0) + (k[0] > 2 ? sqrt(k[0] - 2) : 0); }
static void Cutoff0(JACOBIAN) { g[0] = u[0] > 0.5 ? 1 / (u[0] - 0.5) : k[0] > 2 ? sqrt(k[0] - 2) * log(x[0] - 2) : 0; }

static PetscErrorCode Traps(void) {
  Application app;

  PetscFunctionBeginUser;
  PetscCall(StartReaction(Cutoff, Cutoff0, &app));
  PetscCall(PetscFPTrapPush(PETSC_FP_TRAP_ON));
  PetscCall(Compare(&app));
  PetscCall(PetscFPTrapPop());
  PetscCall(ExpectAllTraced(&app));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { LARGEST_PAGE = 1 << 16 };
static const double read_only[3 * LARGEST_PAGE / sizeof(double)] = {1};
static double *protected_number;

static void Protected(RESIDUAL) { f[0] = *protected_number * u[0]; }

/* A number in the program's read-only memory is traced as a constant, so changing it makes the trace wrong. */
static PetscErrorCode Verification(void) {
  Application app;

  PetscFunctionBeginUser;
  protected_number = (double *)read_only + (LARGEST_PAGE - (uintptr_t)read_only % LARGEST_PAGE) / sizeof(double);
  PetscCall(StartReaction(Protected, NULL, &app));
  PetscCall(Compare(&app));
  PetscCall(ExpectInView(&app, "f0 of field 0 (Protected): traced", true));
  Expect(mprotect(protected_number, sizeof(double), PROT_READ | PROT_WRITE) == 0);
  *protected_number = 3;
  PetscCall(Compare(&app));
  PetscCall(ExpectInView(&app, "(Protected): called on the host, since its trace gave other results", true));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test untraced_tests[] = {{"traced_functions_mix_with_those_on_the_host", Refusals},
                               {"traced_function_takes_its_own_rare_paths", Escapes},
                               {"traced_residual_has_nan_where_petsc_has", NotANumber},
                               {"traced_branches_that_are_not_taken_do_not_trap", Traps},
                               {"traced_function_is_compared_with_itself", Verification},
                               {NULL, NULL}};
