/* Pointwise functions that are traced, and those that are not, against PETSc's own calls of them. */
#include "application.h"

#include <string.h>
#include <sys/mman.h>

/* Expects rank 0's view of the Jacobian to have these words, or not to. */
static PetscErrorCode ExpectInView(const Application *app, const char words[], bool has) {
  char view[8192];
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(ViewToString((PetscObject)app->ours[0], view, sizeof view));
  PetscCheck(rank > 0 || (strstr(view, words) != NULL) == has, PETSC_COMM_SELF, PETSC_ERR_PLIB,
             "the view should %shave \"%s\":\n%s", has ? "" : "not ", words, view);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectAllTraced(const Application *app) {
  PetscFunctionBeginUser;
  PetscCall(ExpectInView(app, "): traced", true));
  PetscCall(ExpectInView(app, "called on the host", false));
  PetscCall(ExpectInView(app, "by PETSc", false));
  PetscCall(ExpectInView(app, "plus an assembled", false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The residual comes first, so that the Jacobian's view knows of it. */
static PetscErrorCode Compare(Application *app) {
  PetscFunctionBeginUser;
  PetscCall(ExpectPetscsResidual(app));
  PetscCall(ExpectAsPetsc(app, false));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef void ResidualFn(RESIDUAL);
typedef void JacobianFn(JACOBIAN);

static void Gradient(RESIDUAL) {
  for (int d = 0; d < dim; d++) f[d] = u_x[d];
}

static void Identity3(JACOBIAN) {
  for (int d = 0; d < dim; d++) g[d * dim + d] = 1;
}

/* A Laplacian in 2D with a reaction. */
static PetscErrorCode StartReaction(ResidualFn *f0, JacobianFn *g0, Application *app) {
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, f0, Gradient));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, g0, NULL, NULL, Identity3));
  PetscCall(PetscDSSetConstants(ds, 1, &(PetscScalar){1}));
  PetscCall(Start(dm, false, false, app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the cofactors of 1 + grad u, and returns its determinant. */
static PetscScalar FindCofactors(const PetscScalar u_x[], PetscScalar C[3][3]) {
  PetscScalar F[3][3];

  for (int i = 0; i < 9; i++) F[i / 3][i % 3] = u_x[i] + (i % 4 == 0);
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      C[i][j] = F[(i + 1) % 3][(j + 1) % 3] * F[(i + 2) % 3][(j + 2) % 3] -
                F[(i + 1) % 3][(j + 2) % 3] * F[(i + 2) % 3][(j + 1) % 3];
  return F[0][0] * C[0][0] + F[0][1] * C[0][1] + F[0][2] * C[0][2];
}

static void Stress(RESIDUAL) {
  PetscScalar C[3][3];
  const PetscScalar det = FindCofactors(u_x, C), factor = k[0] * log(det) - k[1];

  for (int i = 0; i < 9; i++) f[i] = k[1] * (u_x[i] + (i % 4 == 0)) + factor * C[i / 3][i % 3] / det;
}

static void Tangent(JACOBIAN) {
  PetscScalar C[3][3];
  const PetscScalar det = FindCofactors(u_x, C), factor = k[0] * log(det) - k[1];

  for (int n = 0; n < 81; n++) {
    const int i = n / 27, m = n / 9 % 3, j = n / 3 % 3, l = n % 3;

    g[n] = k[1] * (i == m && j == l) + (k[0] * C[i][j] * C[m][l] - factor * C[i][l] * C[m][j]) / det / det;
  }
}

/* It is off only where the strain is large, which no state here is. */
static void NearTangent(JACOBIAN) {
  Tangent(dim, Nf, NfAux, uOff, uOff_x, u, u_t, u_x, aOff, aOff_x, a, a_t, a_x, t, shift, x, Nk, k, g);
  for (int n = 0; n < 81; n++) g[n] *= u_x[0] > 1e3 ? 2 : 1;
}

static void SmallStrain(JACOBIAN) {
  Tangent(dim, Nf, NfAux, uOff, uOff_x, u, u_t, (PetscScalar[9]){0}, aOff, aOff_x, a, a_t, a_x, t, shift, x, Nk, k, g);
}

static void Follower(FACE_RESIDUAL) {
  PetscScalar C[3][3];

  FindCofactors(u_x, C);
  for (int i = 0; i < 9; i++) f[i / 3] += C[i / 3][i % 3] * n[i % 3];
}

static void Follower1(FACE_JACOBIAN) {
  PetscScalar C[3][3];
  const PetscScalar det = FindCofactors(u_x, C);

  for (int e = 0; e < 81; e++) {
    const int i = e / 27, m = e / 9 % 3, l = e / 3 % 3, j = e % 3;

    g[e / 3] += (C[i][j] * C[m][l] - C[i][l] * C[m][j]) * n[j] / det;
  }
}

static PetscErrorCode AddNaturalBoundary(DM dm, DMLabel label, PetscInt value, PetscWeakForm *form) {
  PetscInt boundary;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "load", label, 1, &value, 0, 0, NULL, NULL, NULL, NULL, &boundary));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetBoundary(ds, boundary, form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With no tangent, the follower load has no Jacobian either. */
static PetscErrorCode StartSolid(JacobianFn *tangent, Application *app) {
  PetscWeakForm form;
  DMLabel label;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 3}, &dm));
  PetscCall(AddField(dm, 3, 1, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, NULL, Stress));
  PetscCall(PetscDSSetConstants(ds, 2, (PetscScalar[]){0.6, 0.4}));
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(AddNaturalBoundary(dm, label, 2, &form));
  PetscCall(PetscWeakFormSetIndexBdResidual(form, label, 2, 0, 0, 0, Follower, 0, NULL));
  if (tangent) {
    PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, tangent));
    PetscCall(PetscWeakFormSetIndexBdJacobian(form, label, 2, 0, 0, 0, 0, NULL, 0, Follower1, 0, NULL, 0, NULL));
  }
  PetscCall(Start(dm, false, false, app));
  PetscCall(VecScale(app->u, 0.005));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LeastState(void) {
  JacobianFn *const tangents[] = {Tangent, NearTangent, SmallStrain};
  const char *const words[] = {"region 0: the application's, applied as the residual's derivative, with 10 stored",
                               "region 0: the application's, with", "region 0: the application's, with 0 stored"};
  PetscBool is_known, is_symmetric;
  Application app;

  PetscFunctionBeginUser;
  for (int i = 0; i < 3; i++) {
    PetscCall(StartSolid(tangents[i], &app));
    PetscCall(Compare(&app));
    PetscCall(ExpectAllTraced(&app));
    PetscCall(ExpectInView(&app, words[i], true));
    PetscCall(End(&app));
  }
  PetscCall(StartReaction(NULL, NULL, &app));
  PetscCall(Compare(&app));
  PetscCall(ExpectInView(&app, "term petscds: symmetric", true));
  PetscCall(MatIsSymmetricKnown(app.ours[0], &is_known, &is_symmetric));
  Expect(!is_known);
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Expects the derived Jacobian of `app` to be the one that PETSc assembles for `exact`, and ends both. */
static PetscErrorCode ExpectDerived(Application *app, Application *exact) {
  PetscFunctionBeginUser;
  PetscCall(VecCopy(exact->u, app->u));
  PetscCall(VecCopy(exact->rate, app->rate));
  PetscCall(EvaluateJacobian(app, app->ours));
  PetscCall(EvaluateJacobian(exact, exact->petscs));
  PetscCall(ExpectSameMatrices(app->ours[0], exact->petscs[0]));
  PetscCall(ExpectInView(app, "region 0: derived from the residual", true));
  PetscCall(End(app));
  PetscCall(End(exact));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Inertia(RESIDUAL) { f[0] = exp(u[0]) * u_t[0] * u_t[0]; }
static void Inertia0(JACOBIAN) { g[0] = exp(u[0]) * u_t[0] * (u_t[0] + 2 * shift); }

static PetscErrorCode Derived(void) {
  Application apps[2];
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) PetscCall(StartSolid(i ? Tangent : NULL, &apps[i]));
  PetscCall(ExpectDerived(&apps[0], &apps[1]));
  for (int i = 0; i < 2; i++) {
    PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, true, &dm));
    PetscCall(DMGetDS(dm, &ds));
    PetscCall(PetscDSSetResidual(ds, 0, Inertia, Gradient));
    if (i) PetscCall(PetscDSSetJacobian(ds, 0, 0, Inertia0, NULL, NULL, Identity3));
    PetscCall(Start(dm, true, false, &apps[i]));
    apps[i].shift = 3;
  }
  PetscCall(ExpectDerived(&apps[0], &apps[1]));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_jacobian", "derived"));
  for (int i = 0; i < 2; i++) PetscCall(StartSolid(i ? Tangent : SmallStrain, &apps[i]));
  PetscCall(ExpectDerived(&apps[0], &apps[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static struct {
  double rate, threshold;
  int power;
} material = {2, 0.5, 2};

static PetscScalar Power(PetscScalar base, int exponent) {
  PetscScalar result = 1;

  for (int i = 0; i < exponent; i++) result *= base;
  return result;
}

static void Growth(RESIDUAL) {
  f[0] = u[0] > material.threshold && k[0] > 0 ? material.rate * Power(u[0], material.power) : k[0] * u[0];
}

static void Growth0(JACOBIAN) {
  g[0] =
      u[0] > material.threshold && k[0] > 0 ? material.rate * material.power * Power(u[0], material.power - 1) : k[0];
}

static PetscErrorCode Parameters(void) {
  int set_ups[2];
  Application app;
  Mat kept[2];
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(StartReaction(Growth, Growth0, &app));
  PetscCall(DMGetDS(app.dm, &ds));
  PetscCall(VecZeroEntries(app.u));
  PetscCall(ExpectAsPetsc(&app, false));
  PetscCall(EvaluateResidual(&app, app.u));
  PetscCall(GetLogged("SumacSetUp", &set_ups[0], NULL));
  PetscCall(VecCopy(app.rate, app.u));
  for (int step = 0; step < 6; step++) {
    material.rate = step;
    material.threshold = 0.1 * step;
    PetscCall(PetscDSSetConstants(ds, 1, &(PetscScalar){step % 3 - 1}));
    PetscCall(Compare(&app));
  }
  PetscCall(GetLogged("SumacSetUp", &set_ups[1], NULL));
  Expect(set_ups[0] > 0 && set_ups[1] == set_ups[0]);
  PetscCall(ExpectAllTraced(&app));

  /* A matrix keeps the values of its fill. */
  material.rate = -7;
  PetscCall(ExpectPetscsResidual(&app));
  PetscCall(ExpectSameMatrices(app.ours[0], app.petscs[0]));
  PetscCall(MatDuplicate(app.ours[0], MAT_COPY_VALUES, &kept[0]));
  PetscCall(MatDuplicate(app.petscs[0], MAT_COPY_VALUES, &kept[1]));
  PetscCall(VecScale(app.u, 2));
  PetscCall(Compare(&app));
  PetscCall(ExpectSameMatrices(kept[0], kept[1]));
  for (int i = 0; i < 2; i++) PetscCall(MatDestroy(&kept[i]));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the last rank's count changes, and it goes back and forth. */
static PetscErrorCode Guards(void) {
  PetscMPIInt rank, size;
  Application app;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(StartReaction(Growth, Growth0, &app));
  for (int step = 0; step < 12; step++) {
    if (rank == size - 1) material.power = 2 + step % 2;
    PetscCall(Compare(&app));
    if (step == 5) PetscCall(ExpectAllTraced(&app));
  }
  PetscCall(ExpectInView(&app, "called on the host, since an integer or a pointer that it reads keeps changing", true));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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

/* These use all that a face has, with no symmetry that could hide a wrong point. */
static PetscScalar Weight(PetscInt dim, PetscInt NfAux, const PetscScalar a[], const PetscScalar a_x[],
                          const PetscReal x[], const PetscReal n[]) {
  return 2 + x[0] * n[dim - 1] + x[dim - 1] * x[0] + (NfAux > 0 ? a[1] + a_x[2 * dim] : 0);
}

static void Wall0(FACE_RESIDUAL) { f[0] = Weight(dim, NfAux, a, a_x, x, n) * u[0] * u_x[0]; }
static void Wall1(FACE_RESIDUAL) { f[dim - 1] = Weight(dim, NfAux, a, a_x, x, n) * u[0] + u_x[0]; }
static void Wall00(FACE_JACOBIAN) { g[0] = Weight(dim, NfAux, a, a_x, x, n) * u_x[0]; }
static void Wall01(FACE_JACOBIAN) { g[0] = Weight(dim, NfAux, a, a_x, x, n) * u[0]; }
static void Wall10(FACE_JACOBIAN) { g[dim - 1] = Weight(dim, NfAux, a, a_x, x, n); }
static void Wall11(FACE_JACOBIAN) { g[(dim - 1) * dim] = 1; }

static PetscErrorCode ExpectFacesAsPetsc(DM dm, const char name[], PetscInt value) {
  PetscWeakForm form;
  Application app;
  DMLabel label;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, NULL, Gradient));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Identity3));
  PetscCall(DMGetLabel(dm, name, &label));
  PetscCall(AddNaturalBoundary(dm, label, value, &form));
  PetscCall(PetscWeakFormSetIndexBdResidual(form, label, value, 0, 0, 0, Wall0, 0, Wall1));
  PetscCall(PetscWeakFormSetIndexBdJacobian(form, label, value, 0, 0, 0, 0, Wall00, 0, Wall01, 0, Wall10, 0, Wall11));
  PetscCall(Start(dm, false, false, &app));
  PetscCall(Compare(&app));
  PetscCall(ExpectAllTraced(&app));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Bend(PetscInt dim, PetscScalar x[]) { x[0] += 0.1 * x[1] * x[1]; }

static PetscErrorCode Faces(void) {
  static const MeshSpec specs[] = {
      {.dim = 1}, {.dim = 2}, {.dim = 3}, {.dim = 2, .cells = SIMPLICES}, {.dim = 3, .cells = SIMPLICES}};
  PetscMPIInt size;
  PetscInt first, end;
  DM dm;

  PetscFunctionBeginUser;
  /* Older versions of PETSc fail on the ends of segments. */
  for (size_t i = PETSC_VERSION_LT(3, 26, 0); i < PETSC_STATIC_ARRAY_LENGTH(specs); i++) {
    PetscCall(CreateScalarSpace(specs[i], 2, false, &dm));
    PetscCall(ExpectFacesAsPetsc(dm, "wall", 2));
  }
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(SetCoordinates(dm, 2, Bend));
  PetscCall(AddField(dm, 1, 2, 3));
  PetscCall(DMCreateDS(dm));
  PetscCall(SetAux(dm, 0));
  PetscCall(ExpectFacesAsPetsc(dm, "wall", 2));

  /* All faces, also those between two cells. */
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  if (size > 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &first, &end));
  PetscCall(DMCreateLabel(dm, "all"));
  for (PetscInt face = first; face < end; face++) PetscCall(DMSetLabelValue(dm, "all", face, 1));
  PetscCall(ExpectFacesAsPetsc(dm, "all", 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void LookedUpOnWall(FACE_RESIDUAL) { f[0] = record.table[(int)(7.31 * x[0]) & 7] * u[0]; }
static void LookedUpOnWall0(FACE_JACOBIAN) { g[0] = record.table[(int)(7.31 * x[0]) & 7]; }

/* One boundary is left to PETSc, and the other is traced. */
static PetscErrorCode LeftBoundary(void) {
  PetscWeakForm forms[2];
  Application app;
  DMLabel label;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateHeat((MeshSpec){.dim = 2}, 1, &dm));
  PetscCall(DMGetLabel(dm, "wall", &label));
  for (int i = 0; i < 2; i++) {
    PetscCall(AddNaturalBoundary(dm, label, 2, &forms[i]));
    PetscCall(PetscWeakFormSetIndexBdResidual(forms[i], label, 2, 0, 0, 0, i ? Wall0 : LookedUpOnWall, 0, NULL));
    PetscCall(PetscWeakFormSetIndexBdJacobian(forms[i], label, 2, 0, 0, 0, 0, i ? Wall00 : LookedUpOnWall0, 0, NULL, 0,
                                              NULL, 0, NULL));
  }
  PetscCall(Start(dm, false, false, &app));
  for (int i = 0; i < 2; i++) PetscCall(Compare(&app));
  PetscCall(ExpectInView(&app, "plus an assembled", true));
  PetscCall(ExpectInView(&app, "Jacobian of boundary 2", true));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Advection(RESIDUAL) { f[0] = (x[1] - 0.5) * u_x[0] - cos(t) * u_x[1]; }
static void Inflow(FACE_RESIDUAL) { f[0] = u[0] * n[0] + t; }

/* Those of whole vectors, between the host and a GPU. */
static double CountCopiedBytes(void) {
#if defined(PETSC_HAVE_DEVICE) && defined(PETSC_USE_LOG)
  return petsc_ctog_sz + petsc_gtoc_sz;
#else
  return 0;
#endif
}

/* Gives the bytes that the last steps copied. */
static PetscErrorCode StepExplicitly(MatType type, bool is_lumped, Vec *u, double *bytes) {
  PetscWeakForm form;
  DMLabel label;
  PetscDS ds;
  TS ts;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(DMSetMatType(dm, type));
  PetscCall(AddField(dm, 1, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, -1));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetRHSResidual(ds, 0, Advection, NULL));
  PetscCall(PetscDSSetResidual(ds, 0, Counted, NULL));
  PetscCall(PetscDSSetImplicit(ds, 0, PETSC_FALSE));
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(AddNaturalBoundary(dm, label, 2, &form));
  PetscCall(PetscWeakFormSetIndexBdResidual(form, label, 2, 0, 0, 0, Inflow, 0, NULL));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, dm));
  PetscCall(DMTSSetBoundaryLocal(dm, DMPlexTSComputeBoundary, NULL));
  PetscCall(DMTSSetRHSFunctionLocal(dm, DMPlexTSComputeRHSFunctionFEM, NULL));
  PetscCall(is_lumped ? DMTSCreateRHSMassMatrixLumped(dm) : DMTSCreateRHSMassMatrix(dm));
  PetscCall(TSSetType(ts, TSEULER));
  PetscCall(TSSetTimeStep(ts, 1e-3));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_STEPOVER));
  PetscCall(Interpolate(dm, Wave, 0, u));
  for (int steps = 4; steps <= 8; steps += 4) {
    *bytes = -CountCopiedBytes();
    PetscCall(TSSetMaxSteps(ts, steps));
    PetscCall(TSSolve(ts, *u));
    *bytes += CountCopiedBytes();
  }
  PetscCall(DMTSDestroyRHSMassMatrix(dm));
  PetscCall(TSDestroy(&ts));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Explicit(void) {
  double bytes[3];
  PetscBool same;
  PetscMPIInt size;
  int counts[2];
  Vec u[3];

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(PetscLogDefaultBegin());
  PetscCall(
      PetscOptionsInsertString(NULL, "-mat_sumac_strict -mass_ksp_type cg -mass_pc_type jacobi -mass_ksp_rtol 1e-14"));
  for (int is_lumped = 0; is_lumped < 2; is_lumped++) {
    for (int i = 0; i < 3; i++) PetscCall(StepExplicitly(i ? MATSUMAC : MATAIJ, is_lumped, &u[i], &bytes[i]));
    PetscCall(ExpectSameVectors("state", u[1], u[0]));
    PetscCall(VecEqual(u[1], u[2], &same));
    Expect(same && (!is_lumped || size > 1 || bytes[1] == 0));
    for (int i = 0; i < 3; i++) PetscCall(VecDestroy(&u[i]));
  }
  PetscCall(GetLogged("SumacResidual", &counts[0], NULL));
  PetscCall(GetLogged("SumacFill", &counts[1], NULL));
  Expect(counts[0] == 4 * 8 && counts[1] == 2);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StaysOnDevice(void) {
  Application app;
  double bytes = 0;

  PetscFunctionBeginUser;
  PetscCall(StartSolid(Tangent, &app));
  PetscCall(VecNorm(app.u, NORM_2, &bytes));
  for (int i = 0; i < 5; i++) {
    bytes = CountCopiedBytes();
    PetscCall(EvaluateResidual(&app, app.rate));
    PetscCall(EvaluateJacobian(&app, app.ours));
    Expect(i == 0 || CountCopiedBytes() == bytes);
  }
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test trace_tests[] = {{"traced_jacobian_keeps_the_least_state", LeastState},
                            {"traced_residual_gives_the_exact_jacobian", Derived},
                            {"traced_parameters_rebuild_nothing", Parameters},
                            {"traced_guards_are_followed", Guards},
                            {"traced_functions_mix_with_those_on_the_host", Refusals},
                            {"traced_function_takes_its_own_rare_paths", Escapes},
                            {"traced_residual_has_nan_where_petsc_has", NotANumber},
                            {"traced_branches_that_are_not_taken_do_not_trap", Traps},
                            {"traced_function_is_compared_with_itself", Verification},
                            {"traced_faces_match_petsc", Faces},
                            {"traced_boundary_mixes_with_petscs", LeftBoundary},
                            {"traced_explicit_steps_match_petsc", Explicit},
                            {"traced_state_stays_on_the_device", StaysOnDevice},
                            {NULL, NULL}};
