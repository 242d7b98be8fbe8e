/* Jacobians, parameters and guards of traced functions, against PETSc's own calls of them. */
#include "traced.h"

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
  Vec residual;
  Mat kept[2];
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(StartReaction(Growth, Growth0, &app));
  PetscCall(DMGetDS(app.dm, &ds));
  PetscCall(VecZeroEntries(app.u));
  PetscCall(ExpectAsPetsc(&app, false));
  PetscCall(VecDuplicate(app.u, &residual));
  PetscCall(EvaluateResidual(&app, residual));
  PetscCall(VecDestroy(&residual));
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

const Test trace_tests[] = {
    {"traced_jacobian_keeps_the_least_state", LeastState}, {"traced_residual_gives_the_exact_jacobian", Derived},
    {"traced_parameters_rebuild_nothing", Parameters},     {"traced_guards_are_followed", Guards},
    {"traced_state_stays_on_the_device", StaysOnDevice},   {NULL, NULL}};
