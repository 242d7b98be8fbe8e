/* Traced boundary forms, in steady problems and in explicit time steps, against PETSc's own. */
#include "traced.h"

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

static double table[8] = {1, 2, 3, 5, 8, 13, 21, 34};

static void LookedUpOnWall(FACE_RESIDUAL) { f[0] = table[(int)(7.31 * x[0]) & 7] * u[0]; }
static void LookedUpOnWall0(FACE_JACOBIAN) { g[0] = table[(int)(7.31 * x[0]) & 7]; }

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
static void Unused(RESIDUAL) { f[0] = u[0]; }
static void Inflow(FACE_RESIDUAL) { f[0] = u[0] * n[0] + t; }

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
  PetscCall(PetscDSSetResidual(ds, 0, Unused, NULL));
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
  PetscBool same, is_on_host;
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
    Expect(same);
    PetscCall(PetscObjectTypeCompare((PetscObject)u[1], VECSEQ, &is_on_host));
    Expect(!is_lumped || size > 1 || is_on_host || bytes[1] == 0);
    for (int i = 0; i < 3; i++) PetscCall(VecDestroy(&u[i]));
  }
  PetscCall(GetLogged("SumacResidual", &counts[0], NULL));
  PetscCall(GetLogged("SumacFill", &counts[1], NULL));
  Expect(counts[0] == 4 * 8 && counts[1] == 2);
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test traced_face_tests[] = {{"traced_faces_match_petsc", Faces},
                                  {"traced_boundary_mixes_with_petscs", LeftBoundary},
                                  {"traced_explicit_steps_match_petsc", Explicit},
                                  {NULL, NULL}};
