/* Applications that know only PetscDS, whose Jacobians and residuals Sumac takes over, against PETSc's own. */
#include "application.h"

#include <malloc.h>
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
  PetscInt boundary;
  Application app;
  DMLabel label;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateHeat((MeshSpec){.dim = 2}, 1, &dm));
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(DMAddBoundary(dm, DM_BC_NATURAL, "hot", label, 1, &wall, 0, 0, NULL, NULL, NULL, NULL, &boundary));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscDSGetBoundary(ds, boundary, &form, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL));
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

static void Product(RESIDUAL) { f[0] = u[0] * u[Nf - 1] + (PetscScalar)Nf; }
static void Last(JACOBIAN) { g[0] = u[Nf - 1] + (PetscScalar)Nf; }

/* The second field lives only in the region. */
static PetscErrorCode Regions(void) {
  DMLabel region, label;
  PetscObject field;
  PetscInt count;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2}, &dm));
  PetscCall(AddField(dm, 1, 2, 3));
  PetscCall(AddField(dm, 1, 0, 3));
  PetscCall(DMCreateLabel(dm, "region"));
  PetscCall(DMGetLabel(dm, "region", &region));
  PetscCall(DMGetField(dm, 1, NULL, &field));
  PetscCall(PetscObjectReference(field));
  PetscCall(DMSetField(dm, 1, region, field));
  PetscCall(PetscObjectDereference(field));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMGetNumDS(dm, &count));
  Expect(count == 2);
  for (PetscInt r = 0; r < count; r++) {
    PetscWeakForm form;
    PetscInt num_fields;

#if PETSC_VERSION_LT(3, 19, 0)
    PetscCall(DMGetRegionNumDS(dm, r, &label, NULL, &ds));
#else
    PetscCall(DMGetRegionNumDS(dm, r, &label, NULL, &ds, NULL));
#endif
    PetscCall(PetscDSGetNumFields(ds, &num_fields));
    PetscCall(PetscDSGetWeakForm(ds, &form));
    for (PetscInt f = 0; f < num_fields; f++) {
      PetscCall(PetscWeakFormSetIndexResidual(form, label, 1, f, 0, 0, Product, 0, NULL));
      for (PetscInt g = 0; g <= f; g++)
        PetscCall(PetscWeakFormSetIndexJacobian(form, label, 1, f, g, 0, 0, Last, 0, NULL, 0, NULL, 0, NULL));
    }
  }
  PetscCall(ExpectSteadyAsPetsc(dm));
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

/* Expects PETSc's own results, with a preconditioner matrix that has become AIJ, and destroys the DM. */
static PetscErrorCode ExpectFallback(DM dm, bool two_matrices) {
  Application app;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsClearValue(NULL, "-mat_sumac_strict"));
  PetscCall(StartLeniently(dm, false, two_matrices, &app));
  PetscCall(ExpectPetscsResidual(&app));
  PetscCall(EvaluateJacobian(&app, app.ours));
  PetscCall(EvaluateJacobian(&app, app.petscs));
  PetscCall(ExpectType(app.ours[1], MATAIJ));
  PetscCall(ExpectSameMatrices(app.ours[1], app.petscs[1]));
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

static void Reaction(RESIDUAL) { f[0] = (NfAux > 0 ? a[0] : 1) * u[0] + (u_t ? u_t[0] : 0); }
static void Reaction0(JACOBIAN) { g[0] = (NfAux > 0 ? a[0] : 1) + shift; }

/* Deals the cells of a scalar space out to `count` regions. Bit r of `preconditioned` gives region r such a form. */
static PetscErrorCode MakeRegions(DM dm, int count, unsigned preconditioned, DMLabel *first) {
  PetscSection section;
  PetscInt num_cells;
  PetscObject fe;
  IS fields;

  PetscFunctionBeginUser;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, 1, 0, 1, &fields));
  PetscCall(DMClearDS(dm));
  for (int r = 0; r < count; r++) {
    PetscWeakForm form;
    DMLabel label;
    PetscDS ds;

    PetscCall(DMLabelCreate(PETSC_COMM_SELF, "material", &label));
    for (PetscInt cell = r; cell < num_cells; cell += count) PetscCall(DMLabelSetValue(label, cell, 1));
    PetscCall(PetscDSCreate(PETSC_COMM_SELF, &ds));
    PetscCall(PetscDSSetCoordinateDimension(ds, 2));
    PetscCall(PetscDSSetDiscretization(ds, 0, fe));
    PetscCall(PetscDSGetWeakForm(ds, &form));
    PetscCall(PetscWeakFormSetIndexResidual(form, label, 1, 0, 0, 0, Reaction, 0, NULL));
    PetscCall(PetscWeakFormSetIndexJacobian(form, label, 1, 0, 0, 0, 0, Reaction0, 0, NULL, 0, NULL, 0, NULL));
    if (r < 2 && preconditioned >> r & 1)
      PetscCall(
          PetscWeakFormSetIndexJacobianPreconditioner(form, label, 1, 0, 0, 0, 0, Mass, 0, NULL, 0, NULL, 0, NULL));
#if PETSC_VERSION_LT(3, 19, 0)
    PetscCall(DMSetRegionDS(dm, label, fields, ds));
#else
    PetscCall(DMSetRegionDS(dm, label, fields, ds, NULL));
#endif
    if (r == 0 && first) *first = label;
    PetscCall(PetscDSDestroy(&ds));
    PetscCall(DMLabelDestroy(&label));
  }
  PetscCall(ISDestroy(&fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With one matrix PETSc ignores the forms, so only two matrices are left to it. */
static PetscErrorCode SomePreconditioners(void) {
  Application app;
  DM dm;

  PetscFunctionBeginUser;
  for (unsigned preconditioned = 1; preconditioned <= 3; preconditioned++) {
    for (int two_matrices = 0; two_matrices < 2; two_matrices++) {
      PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
      PetscCall(MakeRegions(dm, 2, preconditioned, NULL));
      if (two_matrices && preconditioned != 3) {
        PetscCall(ExpectFallback(dm, true));
        continue;
      }
      PetscCall(Start(dm, false, two_matrices, &app));
      PetscCall(ExpectAsPetsc(&app, true));
      PetscCall(End(&app));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode OtherCellsAndElements(void) {
  DMLabel label;
  PetscFE fe;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(MakeRegions(dm, 2, 0, &label));
  PetscCall(DMLabelSetValue(label, 1, 2));
  PetscCall(ExpectFallback(dm, false));

  PetscCall(CreateHeat((MeshSpec){.dim = 2}, 1, &dm));
  PetscCall(DMCreateLabel(dm, "dim"));
  PetscCall(DMSetLabelValue(dm, "dim", 1, 2));
  PetscCall(ExpectFallback(dm, false));

  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(MakeRegions(dm, 1, 0, NULL));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 2, 1, PETSC_FALSE, 2, 4, &fe));
  PetscCall(PetscDSSetDiscretization(ds, 0, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(ExpectFallback(dm, false));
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

/* Each DM has a vector of the other as its auxiliary field, and is freed when it has let go of `witness`. */
static PetscErrorCode Staggered(void) {
  Application apps[2];
  PetscInt references;
  Vec aux, witness;
  PetscDS ds;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(VecCreate(PETSC_COMM_SELF, &witness));
  for (int i = 0; i < 2; i++) {
    PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
    PetscCall(PetscObjectCompose((PetscObject)dm, "witness", (PetscObject)witness));
    PetscCall(DMGetDS(dm, &ds));
    PetscCall(PetscDSSetResidual(ds, 0, Reaction, NULL));
    PetscCall(PetscDSSetJacobian(ds, 0, 0, Reaction0, NULL, NULL, NULL));
    PetscCall(Start(dm, false, false, &apps[i]));
  }
  for (int step = 0; step < 4; step++) {
    Application *app = &apps[step % 2];

    PetscCall(DMCreateLocalVector(apps[1 - step % 2].dm, &aux));
    PetscCall(VecSet(aux, 2 + step));
    PetscCall(DMSetAuxiliaryVec(app->dm, NULL, 0, 0, aux));
    PetscCall(VecDestroy(&aux));
    PetscCall(ExpectAsPetsc(app, true));
    PetscCall(DMSetAuxiliaryVec(app->dm, NULL, 0, 0, NULL));
  }
  for (int i = 0; i < 2; i++) PetscCall(End(&apps[i]));
  PetscCall(PetscObjectGetReference((PetscObject)witness, &references));
  Expect(references == 1);
  PetscCall(VecDestroy(&witness));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the bytes that a residual and a Jacobian keep, over those of a vector. A sanitizer's heap is not seen. */
static PetscErrorCode MeasureRegions(int count, double *vectors) {
  Application app;
  PetscInt length;
  DMLabel first;
  Vec aux[2];
  DM dm, aux_dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_simplex 0 -dm_plex_box_faces 100,100", &dm));
  PetscCall(DMClone(dm, &aux_dm));
  for (int i = 0; i < 2; i++) {
    PetscCall(AddField(i ? aux_dm : dm, 1, 2, 0));
    PetscCall(DMCreateDS(i ? aux_dm : dm));
  }
  PetscCall(MakeRegions(dm, count, 0, &first));
  for (int i = 0; i < 2; i++) {
    PetscCall(DMCreateLocalVector(aux_dm, &aux[i]));
    PetscCall(VecSet(aux[i], 2 + i));
  }
  PetscCall(DMSetAuxiliaryVec(dm, NULL, 0, 0, aux[0]));
  PetscCall(Start(dm, true, false, &app));
  const struct mallinfo2 before = mallinfo2();
  PetscCall(EvaluateJacobian(&app, app.ours));
  const struct mallinfo2 after = mallinfo2();
  PetscCall(VecGetLocalSize(app.u, &length));
  *vectors =
      ((double)(after.uordblks + after.hblkhd) - (double)(before.uordblks + before.hblkhd)) / (8.0 * (double)length);
  PetscCall(ExpectTotal(app.ours[0], 2));

  /* One region stops sharing the others' vector. */
  PetscCall(DMSetAuxiliaryVec(dm, first, 1, 0, aux[1]));
  PetscCall(EvaluateJacobian(&app, app.ours));
  PetscCall(ExpectTotal(app.ours[0], 2 + 1.0 / count));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&aux[i]));
  PetscCall(DMDestroy(&aux_dm));
  PetscCall(End(&app));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A region's own description takes a fraction of a vector of this size. */
static PetscErrorCode ManyRegions(void) {
  double few, many;

  PetscFunctionBeginUser;
  PetscCall(MeasureRegions(2, &few));
  PetscCall(MeasureRegions(40, &many));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "2 regions take %.1f vectors, and 40 take %.1f\n", few, many));
  Expect(many <= few + 0.5 * 38);
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test takeover_tests[] = {{"takeover_has_simplices_and_piola_maps", Simplices},
                               {"takeover_has_all_four_blocks_and_partial_constraints", FourBlocks},
                               {"takeover_follows_a_structure_that_grows", Growth},
                               {"takeover_stores_only_what_varies", Storage},
                               {"takeover_has_time_shift_and_auxiliary_fields", InTime},
                               {"takeover_has_boundary_and_preconditioner_forms", Boundaries},
                               {"takeover_has_regions", Regions},
                               {"takeover_integrates_overlap_as_petsc", Overlap},
                               {"takeover_follows_moved_and_empty_meshes", Meshes},
                               {"takeover_sees_small_blocks_beside_huge_ones", Scales},
                               {"takeover_survives_writes_past_results", Overruns},
                               {"takeover_leaves_other_coordinate_fields_to_petsc", CoordinateFields},
                               {"takeover_leaves_partial_preconditioners_to_petsc", SomePreconditioners},
                               {"takeover_leaves_other_cells_and_elements_to_petsc", OtherCellsAndElements},
                               {"takeover_leaves_printing_to_petsc", Printing},
                               {"takeover_frees_dms_with_each_others_vectors", Staggered},
                               {"takeover_regions_share_their_vectors", ManyRegions},
                               {NULL, NULL}};
