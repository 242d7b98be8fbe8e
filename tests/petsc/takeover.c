/* Applications that know only PetscDS, whose Jacobians and residuals Sumac takes over, against PETSc's own. */
#include "application.h"

#include <petscdmfield.h>
#include <string.h>
#include <unistd.h>

static PetscErrorCode FourBlocks(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 3}, &dm));
  PetscCall(AddField(dm, 2, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, 1));
  PetscCall(SetReferenceTransport(dm));
  PetscCall(ExpectSteadyAsPetsc(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Simplices(void) {
  const PetscInt wall = 2;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 3, .cells = SIMPLICES, .flat_walls = true}, &dm));
  PetscCall(AddField(dm, 3, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(Prescribe(dm, 0, 1));
  PetscCall(SetReferenceTransport(dm));
  PetscCall(SetReferenceRobin(dm, wall));
  PetscCall(ExpectSteadyAsPetsc(dm));

  for (Cells cells = BOXES; cells <= SIMPLICES; cells++) {
    PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = cells}, &dm));
    PetscCall(AddFieldFromOptions(
        dm, 2, cells == BOXES ? raviart_thomas_on_squares : "-petscspace_degree 2 -petscdualspace_type bdm"));
    PetscCall(DMCreateDS(dm));
    PetscCall(SetReferenceTransport(dm));
    PetscCall(ExpectSteadyAsPetsc(dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* At u = 0 the coefficient is constant and one block is zero. Then only the very last value changes. */
static PetscErrorCode Growth(void) {
  Application app;
  PetscInt size;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateHeat((MeshSpec){.dim = 2}, 0.7, &dm));
  PetscCall(Start(dm, false, false, &app));
  PetscCall(VecZeroEntries(app.u));
  PetscCall(ExpectAsPetsc(&app, false));
  PetscCall(VecGetSize(app.u, &size));
  PetscCall(VecSetValue(app.u, size - 1, 1e-5, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(app.u));
  PetscCall(VecAssemblyEnd(app.u));
  PetscCall(ExpectAsPetsc(&app, true));
  PetscCall(VecSet(app.u, 1e200)); /* The coefficients overflow. */
  PetscCall(EvaluateJacobian(&app, app.ours));
  PetscCall(VecCopy(app.rate, app.u));
  PetscCall(ExpectAsPetsc(&app, true));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* By the first constant: 0 gives constant coefficients, 1 a scalar, 2 a symmetric tensor and 3 a general one. */
static void Anisotropy(JACOBIAN) {
  const int kind = (int)k[0];

  for (int i = 0; i < dim; i++) {
    for (int j = 0; j < dim; j++) {
      const PetscScalar values[] = {2 * (i == j), (1 + x[0]) * (i == j), (i == j) + x[i] * 0.1 * x[j], x[i] + 2 * x[j]};

      g[i * dim + j] = values[kind];
    }
  }
}

static void Zero(JACOBIAN) {}

/* Of the functions that are called on the host. */
static PetscErrorCode Storage(void) {
  static const int stored[] = {0, 1, 6, 9};
  double megabytes[4];
  PetscInt num_cells;
  Application app;
  char view[4096];
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_trace", "0"));
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 3}, 3, false, &dm));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, Zero, Zero, NULL, Anisotropy));
  PetscCall(Start(dm, false, false, &app));
  for (int kind = 0; kind < 4; kind++) {
    PetscCall(PetscDSSetConstants(ds, 1, &(PetscScalar){kind}));
    PetscCall(ExpectAsPetsc(&app, false));
    PetscCall(ViewToString((PetscObject)app.ours[0], view, sizeof view));
    megabytes[kind] = strtod(strstr(view, "memory: ") + strlen("memory: "), NULL);
    Expect(round(1e6 * (megabytes[kind] - megabytes[0]) / (8.0 * 64 * (double)num_cells)) == stored[kind]);
  }
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Two fields and two auxiliary ones, which together use every argument. */
static void RateValue(RESIDUAL) { f[0] = (1 + a[aOff[1]]) * u_t[0] * u_t[uOff[1] + 1] + t * x[1] + k[1]; }

static void RateFlux(RESIDUAL) {
  for (int i = 0; i < dim * dim; i++) f[i] = a[1] * u_x[uOff_x[1] + i] + u[0] * a_x[aOff_x[1] + i % dim];
}

static void Rate0(JACOBIAN) { g[0] = shift * (1 + a[aOff[1]]) * u_t[uOff[1] + 1] + t; }
static void Dynamic0(JACOBIAN) { g[1] = u_t[0] + k[1]; }

static void Coupling2(JACOBIAN) {
  for (int i = 0; i < dim * dim; i++) g[i] = a_x[aOff_x[1] + i % dim];
}

static void Vector3(JACOBIAN) {
  for (int i = 0; i < dim * dim; i++) g[(i / dim * dim + i / dim) * dim * dim + i % dim * (dim + 1)] = a[1];
}

static PetscErrorCode InTime(void) {
  Application app;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 1, 1, 3));
  PetscCall(AddField(dm, 2, 2, 3));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, RateValue, NULL));
  PetscCall(PetscDSSetResidual(ds, 1, NULL, RateFlux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, Rate0, NULL, NULL, NULL));
  PetscCall(PetscDSSetDynamicJacobian(ds, 0, 1, Dynamic0, NULL, NULL, NULL));
  PetscCall(PetscDSSetJacobian(ds, 1, 0, NULL, NULL, Coupling2, NULL));
  PetscCall(PetscDSSetJacobian(ds, 1, 1, NULL, NULL, NULL, Vector3));
  PetscCall(Start(dm, true, false, &app));
  for (int step = 0; step < 3; step++) {
    app.time = 0.3 * step;
    app.shift = 7 * step;
    PetscCall(SetAux(dm, app.time));
    PetscCall(PetscDSSetConstants(ds, 2, (PetscScalar[]){1, 2 + step}));
    PetscCall(ExpectAsPetsc(&app, true));
  }
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Radiation(FACE_RESIDUAL) { f[0] = u[0] * u[0] + n[1] * u_x[1]; }
static void Radiation0(FACE_JACOBIAN) { g[0] = 2 * u[0] + x[0]; }
static void Radiation1(FACE_JACOBIAN) { g[1] = n[1]; }
static void Mass(JACOBIAN) { g[0] = 3 + x[0]; }

static PetscErrorCode Boundaries(void) {
  const PetscInt wall = 2;
  PetscWeakForm form;
  Application app;
  DMLabel label;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateHeat((MeshSpec){.dim = 2}, 1, &dm));
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(AddNaturalBoundary(dm, label, wall, &form));
  PetscCall(PetscWeakFormSetIndexBdResidual(form, label, wall, 0, 0, 0, Radiation, 0, NULL));
  PetscCall(
      PetscWeakFormSetIndexBdJacobian(form, label, wall, 0, 0, 0, 0, Radiation0, 0, Radiation1, 0, NULL, 0, NULL));
  PetscCall(ExpectSteadyAsPetsc(dm));

  PetscCall(CreateHeat((MeshSpec){.dim = 2}, 1, &dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetJacobianPreconditioner(ds, 0, 0, Mass, NULL, NULL, NULL));
  PetscCall(Start(dm, false, true, &app));
  PetscCall(ExpectAsPetsc(&app, true));
  PetscCall(MatDestroy(&app.ours[1]));
  PetscCall(CreateMatrix(dm, MATAIJ, NULL, &app.ours[1]));
  PetscCall(EvaluateJacobian(&app, app.ours));
  for (int i = 0; i < 2; i++) PetscCall(ExpectSameMatrices(app.ours[i], app.petscs[i]));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Overlap(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateHeat((MeshSpec){.dim = 2, .overlap = 1}, 1, &dm));
  PetscCall(ExpectSteadyAsPetsc(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc keeps the geometry of a mesh that moves, so the reference is one that was moved before its first use. */
static PetscErrorCode Meshes(void) {
  Application apps[2];
  Vec coordinates;
  DM dm;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(CreateHeat((MeshSpec){.dim = 2, .max_cells = 2}, 1, &dm));
    PetscCall(Start(dm, false, false, &apps[i]));
    if (i == 0) PetscCall(ExpectAsPetsc(&apps[0], true));
    PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
    PetscCall(VecStrideScale(coordinates, 0, 3));
    PetscCall(DMSetCoordinatesLocal(dm, coordinates));
  }
  PetscCall(VecCopy(apps[1].u, apps[0].u));
  PetscCall(EvaluateJacobian(&apps[0], apps[0].ours));
  PetscCall(ExpectAsPetsc(&apps[1], true));
  PetscCall(ExpectSameMatrices(apps[0].ours[0], apps[1].petscs[0]));
  for (int i = 0; i < 2; i++) PetscCall(End(&apps[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entry (i, j) of a coupling of two unknowns, whose diagonal entries are the two constants. */
static PetscScalar Coefficient(int i, int j, const PetscReal x[], const PetscScalar k[]) {
  return i == j ? k[i] : i == 0 ? 1 + x[0] : 2 + x[1];
}

static void Field00(JACOBIAN) { g[0] = Coefficient(0, 0, x, k); }
static void Field01(JACOBIAN) { g[0] = Coefficient(0, 1, x, k); }
static void Field10(JACOBIAN) { g[0] = Coefficient(1, 0, x, k); }
static void Field11(JACOBIAN) { g[0] = Coefficient(1, 1, x, k); }

static void Components(JACOBIAN) {
  for (int i = 0; i < 4; i++) g[i] = Coefficient(i / 2, i % 2, x, k);
}

/* Zeroes every second entry, from `first` on. */
static PetscErrorCode ZeroAlternately(Vec v, PetscInt first) {
  PetscScalar *values;
  PetscInt length;

  PetscFunctionBeginUser;
  PetscCall(VecGetLocalSize(v, &length));
  PetscCall(VecGetArray(v, &values));
  for (PetscInt i = first; i < length; i += 2) values[i] = 0;
  PetscCall(VecRestoreArray(v, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares each of the four blocks by its own size. */
static PetscErrorCode ExpectBlocksAsPetsc(DM dm, PetscScalar first, PetscScalar second) {
  Application app;
  Vec x, y[2];
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetConstants(ds, 2, (PetscScalar[]){first, second}));
  PetscCall(Start(dm, false, false, &app));
  PetscCall(ExpectAsPetsc(&app, false));
  for (int block = 0; block < 4; block++) {
    PetscCall(CreateRandom(app.ours[0], &x));
    PetscCall(ZeroAlternately(x, block % 2));
    for (int i = 0; i < 2; i++) {
      PetscCall(VecDuplicate(x, &y[i]));
      PetscCall(MatMult(i == 0 ? app.ours[0] : app.petscs[0], x, y[i]));
      PetscCall(ZeroAlternately(y[i], block / 2));
    }
    PetscCall(ExpectSameVectors("block", y[0], y[1]));
    for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&y[i]));
    PetscCall(VecDestroy(&x));
  }
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Scales(void) {
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  for (int both = 0; both < 2; both++) {
    PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
    for (int f = 0; f < 2; f++) PetscCall(AddField(dm, 1, 1, 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(DMGetDS(dm, &ds));
    PetscCall(PetscDSSetJacobian(ds, 0, 0, Field00, NULL, NULL, NULL));
    PetscCall(PetscDSSetJacobian(ds, 0, 1, Field01, NULL, NULL, NULL));
    PetscCall(PetscDSSetJacobian(ds, 1, 0, Field10, NULL, NULL, NULL));
    PetscCall(PetscDSSetJacobian(ds, 1, 1, Field11, NULL, NULL, NULL));
    PetscCall(ExpectBlocksAsPetsc(dm, 1e30, both ? 1e20 : 1));
  }
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 2, 1, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, Components, NULL, NULL, NULL));
  PetscCall(ExpectBlocksAsPetsc(dm, 1e30, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each writes as if its scalar field had several components, and stays within PETSc's arrays. */
static void LongValue(RESIDUAL) {
  for (int c = 0; c < 4; c++) f[c] = u[0] + c;
}

static void LongFlux(RESIDUAL) {
  for (int d = 0; d < dim; d++) f[d] += u_x[d];
  for (int i = (int)dim; i < 8; i++) f[i] = 0;
}

static void Long0(JACOBIAN) {
  for (int i = 0; i < 16; i++) g[i] = 1 + i + x[0];
}

static void Long3(JACOBIAN) {
  for (int i = 0; i < 16; i++) g[i * (dim + 1)] = 2 + i;
}

static PetscErrorCode Overruns(void) {
  Application app;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSSetResidual(ds, 0, LongValue, LongFlux));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, Long0, NULL, NULL, Long3));
  PetscCall(PetscDSSetDynamicJacobian(ds, 0, 0, Long0, Zero, NULL, NULL));
  PetscCall(Start(dm, true, false, &app));
  for (int shift = 0; shift < 2; shift++) {
    app.shift = 3 * shift;
    PetscCall(ExpectAsPetsc(&app, true));
  }
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A field of other values is left to PETSc, and one of the same values is not. */
static PetscErrorCode CoordinateFields(void) {
  Vec coordinates, copy;
  DM dm, coordinate_dm;
  DMField field;

  PetscFunctionBeginUser;
  for (int moved = 0; moved < 2; moved++) {
    PetscCall(CreateHeat((MeshSpec){.dim = 2}, 1, &dm));
    PetscCall(DMGetCoordinateDM(dm, &coordinate_dm));
    PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
    PetscCall(VecDuplicate(coordinates, &copy));
    PetscCall(VecCopy(coordinates, copy));
    PetscCall(VecScale(copy, 1 + 1e-9 * moved));
    PetscCall(DMFieldCreateDS(coordinate_dm, 0, copy, &field));
    PetscCall(DMSetCoordinateField(dm, field));
    PetscCall(DMFieldDestroy(&field));
    PetscCall(VecDestroy(&copy));
    PetscCall(moved ? ExpectFallback(dm, false) : ExpectSteadyAsPetsc(dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Level 1 prints the residual, and level 2 the element matrices too. */
static PetscErrorCode Printing(void) {
  const int usual = dup(STDOUT_FILENO);
  Application app;
  DM dm;

  PetscFunctionBeginUser;
  for (int level = 1; level <= 2; level++) {
    char options[128], text[1 << 14] = "";

    PetscCall(PetscSNPrintf(options, sizeof options, "-dm_plex_simplex 0 -dm_plex_box_faces 1,1 -dm_plex_print_fem %d",
                            level));
    PetscCall(CreateMeshFromOptions(options, &dm));
    PetscCall(AddField(dm, 1, 1, 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(SetReferenceTransport(dm));
    PetscCall(StartLeniently(dm, false, false, &app));
    FILE *file = tmpfile();
    Expect(file && fflush(stdout) == 0 && dup2(fileno(file), STDOUT_FILENO) >= 0);
    PetscCall(SNESComputeFunction(app.snes, app.u, app.rate));
    PetscCall(EvaluateJacobian(&app, app.ours));
    Expect(fflush(stdout) == 0 && dup2(usual, STDOUT_FILENO) >= 0);
    Expect(pread(fileno(file), text, sizeof text - 1, 0) > 0 && fclose(file) == 0);
    Expect(strstr(text, "Residual") && !strstr(text, "Element Jacobian") == (level == 1));
    PetscCall(ExpectType(app.ours[0], level == 1 ? MATSUMAC : MATAIJ));
    PetscCall(End(&app));
  }
  Expect(close(usual) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test takeover_tests[] = {{"takeover_has_simplices_and_piola_maps", Simplices},
                               {"takeover_has_all_four_blocks_and_partial_constraints", FourBlocks},
                               {"takeover_follows_a_structure_that_grows", Growth},
                               {"takeover_stores_only_what_varies", Storage},
                               {"takeover_has_time_shift_and_auxiliary_fields", InTime},
                               {"takeover_has_boundary_and_preconditioner_forms", Boundaries},
                               {"takeover_integrates_overlap_as_petsc", Overlap},
                               {"takeover_follows_moved_and_empty_meshes", Meshes},
                               {"takeover_sees_small_blocks_beside_huge_ones", Scales},
                               {"takeover_survives_writes_past_results", Overruns},
                               {"takeover_leaves_other_coordinate_fields_to_petsc", CoordinateFields},
                               {"takeover_leaves_printing_to_petsc", Printing},
                               {NULL, NULL}};
