/* The tests' physics for PetscDS, so that PETSc's own integration is the reference. */
#include "physics.h"
#include "pointwise.h"
#include "support.h"

static void TransportValue(RESIDUAL) {
  SumacReal flux[9];

  Transport((int)dim, (int)uOff[1], x, u, u_x, f, flux);
}

static void TransportFlux(RESIDUAL) {
  SumacReal value[3];

  Transport((int)dim, (int)uOff[1], x, u, u_x, value, f);
}

/* g[test component][trial component][test direction][trial direction], where a value has one direction. */
static void TransportBlock(int dim, int n, const PetscReal x[], bool test_gradient, bool trial_gradient,
                           PetscScalar g[]) {
  const int rows = test_gradient ? dim : 1, columns = trial_gradient ? dim : 1;

  for (int j = 0; j < n * columns; j++) {
    SumacReal u[3] = {0}, grad_u[9] = {0}, value[3] = {0}, flux[9] = {0};

    (trial_gradient ? grad_u : u)[j] = 1;
    Transport(dim, n, x, u, grad_u, value, flux);
    for (int i = 0; i < n * rows; i++)
      g[((i / rows * n + j / columns) * rows + i % rows) * columns + j % columns] = (test_gradient ? flux : value)[i];
  }
}

static void Transport0(JACOBIAN) { TransportBlock((int)dim, (int)uOff[1], x, false, false, g); }
static void Transport1(JACOBIAN) { TransportBlock((int)dim, (int)uOff[1], x, false, true, g); }
static void Transport2(JACOBIAN) { TransportBlock((int)dim, (int)uOff[1], x, true, false, g); }
static void Transport3(JACOBIAN) { TransportBlock((int)dim, (int)uOff[1], x, true, true, g); }

PetscErrorCode SetReferenceTransport(DM dm) {
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, TransportValue, TransportFlux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, Transport0, Transport1, Transport2, Transport3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Laplacian(JACOBIAN) {
  const PetscInt n = uOff[1];

  for (PetscInt c = 0; c < n; c++)
    for (PetscInt d = 0; d < dim; d++) g[((c * n + c) * dim + d) * dim + d] = 1;
}

PetscErrorCode SetReferenceLaplacian(DM dm) {
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Laplacian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void PressureGradient(JACOBIAN) {
  for (PetscInt d = 0; d < dim; d++) g[d * dim + d] = -1;
}

static void Incompressibility(JACOBIAN) {
  for (PetscInt d = 0; d < dim; d++) g[d * dim + d] = 2;
}

PetscErrorCode SetReferenceStokes(DM dm) {
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(SetReferenceLaplacian(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 1, NULL, NULL, PressureGradient, NULL));
  PetscCall(PetscDSSetJacobian(ds, 1, 0, NULL, Incompressibility, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Robin(FACE_JACOBIAN) {
  for (PetscInt c = 0; c < dim; c++) g[c * dim + (c + 1) % dim] = 2 + n[c];
}

PetscErrorCode AddNaturalBoundary(DM dm, DMLabel label, PetscInt value, PetscWeakForm *form) {
  PetscInt boundary;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "load", label, 1, &value, 0, 0, NULL, NULL, NULL, NULL, &boundary));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetBoundary(ds, boundary, form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SetReferenceRobin(DM dm, PetscInt wall) {
  PetscWeakForm form;
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(AddNaturalBoundary(dm, label, wall, &form));
  PetscCall(PetscWeakFormSetIndexBdJacobian(form, label, wall, 0, 0, 0, 0, Robin, 0, NULL, 0, NULL, 0, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void HeatFlux(RESIDUAL) {
  for (PetscInt d = 0; d < dim; d++) f[d] = (k[0] + u[0] * u[0]) * u_x[d];
}

static void Heat2(JACOBIAN) {
  for (PetscInt d = 0; d < dim; d++) g[d] = 2 * u[0] * u_x[d];
}

static void Heat3(JACOBIAN) {
  for (PetscInt d = 0; d < dim; d++) g[d * dim + d] = k[0] + u[0] * u[0];
}

PetscErrorCode SetReferenceHeat(DM dm) {
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, NULL, HeatFlux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, Heat2, Heat3));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ComputeReference(DM dm, PetscReal time, Vec U, Mat *J, Vec *F) {
  Vec state, residual;
  PetscDS ds;

  PetscFunctionBeginUser;
  /* The SNES routines have no time, so it reaches the pointwise functions as a constant. */
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetConstants(ds, 1, &time));
  PetscCall(DMCreateLocalVector(dm, &state));
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, state, time, NULL, NULL, NULL));
  /* As in SNES, the scatter comes last, since it applies constraints to the essential values too. */
  if (U) PetscCall(DMGlobalToLocal(dm, U, INSERT_VALUES, state));
  if (J) {
    PetscCall(CreateMatrix(dm, MATAIJ, NULL, J));
    PetscCall(DMPlexSNESComputeJacobianFEM(dm, state, *J, *J, NULL));
  }
  if (F) {
    PetscCall(DMCreateLocalVector(dm, &residual));
    PetscCall(DMPlexSNESComputeResidualFEM(dm, state, residual, NULL));
    PetscCall(DMCreateGlobalVector(dm, F));
    PetscCall(DMLocalToGlobal(dm, residual, ADD_VALUES, *F));
    PetscCall(VecDestroy(&residual));
  }
  PetscCall(VecDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectPetscsMatrix(DM *dm) {
  Mat reference, matrix_free, assembled;

  PetscFunctionBeginUser;
  PetscCall(ComputeReference(*dm, 0, NULL, &reference, NULL));
  PetscCall(CreateMatrix(*dm, MATSUMAC, "a", &matrix_free));
  PetscCall(CreateMatrix(*dm, MATAIJ, "a", &assembled));
  PetscCall(DMDestroy(dm));
  PetscCall(ExpectSameMatrices(matrix_free, reference));
  PetscCall(ExpectSameMatrices(assembled, reference));
  PetscCall(MatDestroy(&reference));
  PetscCall(MatDestroy(&matrix_free));
  PetscCall(MatDestroy(&assembled));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectPetscsTransportResidual(DM dm) {
  Vec u, actual, expected;

  PetscFunctionBeginUser;
  PetscCall(SetReferenceTransport(dm));
  PetscCall(AddTransport(dm, "a"));
  PetscCall(Interpolate(dm, Wave, 1, &u));
  PetscCall(VecDuplicate(u, &actual));
  PetscCall(DMSumacComputeResidual(dm, "a", 0.25, u, actual));
  PetscCall(ComputeReference(dm, 0.25, u, NULL, &expected));
  PetscCall(ExpectSameVectors("residual", actual, expected));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&actual));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ExpectPetscsTransport(DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(ExpectPetscsTransportResidual(*dm));
  PetscCall(ExpectPetscsMatrix(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
