/* Terms on the faces between cells. */
#include "interior.h"
#include "nonlinear_terms.h"
#include "solving.h"

#include <petscsf.h>
#include <petscts.h>

static PetscErrorCode AddBrokenField(DM dm, PetscInt num_components, int degree, int num_points) {
  char options[256];

  PetscFunctionBeginUser;
  PetscCall(
      PetscSNPrintf(options, sizeof options,
                    "-petscspace_degree %d -petscfe_default_quadrature_order %d -petscdualspace_lagrange_continuity 0",
                    degree, num_points - 1));
  PetscCall(AddFieldFromOptions(dm, num_components, options));
  PetscCall(DMCreateDS(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddInterior(DM dm, const char form[], const char name[], SumacLinearity linearity,
                                  const char arrays[], DMSumacTerm *term) {
  PetscFunctionBeginUser;
  PetscCall(DMSumacAddTerm(dm, form, SUMAC_QFUNCTION_FILE(coupling), name, linearity, term));
  PetscCall(DMSumacTermSetInteriorFaces(*term, NULL, 0, NULL));
  PetscCall(AddArrays(*term, arrays));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A number that differs from cell to cell, and is the same on every rank. */
static PetscErrorCode NameCell(DM dm, PetscInt cell, PetscReal *name) {
  PetscReal centre[3] = {0};

  PetscFunctionBeginUser;
  PetscCall(DMPlexReferenceToCoordinates(dm, cell, 1, (PetscReal[]){-0.5, -0.5, -0.5}, centre));
  *name = 1.5 + sin(40 * centre[0] + 70 * centre[1] + 90 * centre[2]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A vector of quadratics in x, which the elements hold exactly. */
static void Quadratics(int dim, PetscReal name, const PetscReal x[], PetscReal u[], PetscReal grad_u[]) {
  for (int i = 0; i < dim; i++) {
    PetscReal a = name, b = 1 - i;

    for (int d = 0; d < dim; d++) a += (i + d + 1) * x[d], b += cos(name + d) * x[d];
    u[i] = a * b;
    for (int d = 0; d < dim; d++) grad_u[i * dim + d] = (i + d + 1) * b + a * cos(name + d);
  }
}

/* With a power of 0, it has the cells' names themselves. */
static PetscErrorCode SetPiecewise(DM dm, int power, Vec local) {
  PetscInt dim, num_cells, size;
  PetscReal name, x[3], u[3], grad_u[9];
  PetscScalar *values, *own;
  PetscQuadrature node;
  const PetscReal *point;
  PetscDualSpace space;
  PetscObject fe;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(PetscFEGetDualSpace((PetscFE)fe, &space));
  PetscCall(PetscDualSpaceGetDimension(space, &size));
  PetscCall(VecGetArray(local, &values));
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscCall(NameCell(dm, cell, &name));
    PetscCall(DMPlexPointLocalRef(dm, cell, values, &own));
    for (PetscInt i = 0; i < size; i++) {
      PetscCall(PetscDualSpaceGetFunctional(space, i, &node));
      PetscCall(PetscQuadratureGetData(node, NULL, NULL, NULL, &point, NULL));
      PetscCall(DMPlexReferenceToCoordinates(dm, cell, 1, point, x));
      Quadratics((int)dim, pow(name, power), x, u, grad_u);
      own[i] = power == 0 ? name : u[i % dim];
    }
  }
  PetscCall(VecRestoreArray(local, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePiecewise(DM dm, int power, Vec *global) {
  Vec local;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLocalVector(dm, &local));
  PetscCall(SetPiecewise(dm, power, local));
  PetscCall(DMCreateGlobalVector(dm, global));
  PetscCall(DMLocalToGlobal(dm, local, INSERT_VALUES, *global));
  PetscCall(VecDestroy(&local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateNames(DM dm, Vec *local) {
  DM clone;

  PetscFunctionBeginUser;
  PetscCall(DMClone(dm, &clone));
  PetscCall(SetVecType(clone));
  PetscCall(AddBrokenField(clone, 1, 0, 1));
  PetscCall(DMCreateLocalVector(clone, local));
  PetscCall(SetPiecewise(clone, 0, *local));
  PetscCall(DMDestroy(&clone));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The integrand of `coupling` between the two piecewise functions, written out. */
static PetscReal Integrand(int dim, const PetscReal names[2], const PetscReal x[], const PetscReal n[]) {
  PetscReal u[2][3], v[2][3], grad_u[2][9], grad_v[2][9], sum = 0;

  for (int s = 0; s < 2; s++) {
    Quadratics(dim, names[s], x, u[s], grad_u[s]);
    Quadratics(dim, names[s] * names[s], x, v[s], grad_v[s]);
  }
  for (int i = 0; i < dim; i++) {
    const PetscReal jump_u = u[0][i] - u[1][i], jump_v = v[0][i] - v[1][i];

    sum += (1 + x[0]) * jump_u * jump_v;
    for (int k = 0; k < 2 * dim; k++) {
      const int s = k % 2, j = k / 2;

      sum += jump_v * (n[i] * grad_u[s][j * dim + j] - names[s] * grad_u[s][i * dim + j] * n[j]);
      sum += names[s] * jump_u * n[j] * grad_v[s][i * dim + j];
    }
  }
  return sum;
}

/* Gives a point of a face from its vertices, and the normal times the measure. A triangle is a collapsed square. */
static void MapFace(int dim, int count, const PetscScalar corners[], const PetscReal at[2], PetscReal x[],
                    PetscReal n[]) {
  const PetscReal s = (1 + at[0]) / 2, t = dim == 3 ? (1 + at[1]) / 2 : 0;
  PetscReal a[3] = {0}, b[3] = {0, 0, 1};

  for (int d = 0; d < dim; d++) {
    const PetscReal p = corners[d], q = corners[dim + d];
    const PetscReal r = dim == 3 ? corners[2 * dim + d] : q, w = dim == 3 ? corners[(count - 1) * dim + d] : p;

    x[d] = (1 - t) * (p + s * (q - p)) + t * (w + s * (r - w));
    a[d] = ((1 - t) * (q - p) + t * (r - w)) / 2;
    if (dim == 3) b[d] = (w + s * (r - w) - p - s * (q - p)) / 4;
  }
  for (int d = 0; d < dim; d++) n[d] = a[(d + 1) % 3] * b[(d + 2) % 3] - a[(d + 2) % 3] * b[(d + 1) % 3];
  for (int d = 0; d < dim && dim == 2; d++) n[d] /= 2; /* For the rule's second direction. */
  for (int d = 0; d < dim && dim == 3; d++) n[d] *= 2;
}

static PetscErrorCode IntegrateFace(DM dm, PetscInt face, const PetscInt cells[2], PetscReal *sum) {
  PetscReal names[2], points[4], weights[4], x[3], n[3], centres[2][3];
  PetscScalar *corners = NULL;
  PetscInt dim, size;
  Vec coordinates;
  DM of_coordinates;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(PetscDTGaussQuadrature(4, -1, 1, points, weights));
  for (int s = 0; s < 2; s++) {
    PetscCall(NameCell(dm, cells[s], &names[s]));
    PetscCall(DMPlexComputeCellGeometryFVM(dm, cells[s], NULL, centres[s], NULL));
  }
  PetscCall(DMGetCoordinateDM(dm, &of_coordinates));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(DMPlexVecGetClosure(of_coordinates, NULL, coordinates, face, &size, &corners));
  for (int q = 0; q < 16; q++) {
    PetscReal measure = 0, outward = 0;

    MapFace((int)dim, (int)(size / dim), corners, (PetscReal[]){points[q % 4], points[q / 4]}, x, n);
    for (int d = 0; d < dim; d++) measure += n[d] * n[d], outward += n[d] * (centres[1][d] - centres[0][d]);
    for (int d = 0; d < dim; d++) n[d] /= copysign(sqrt(measure), outward);
    *sum += weights[q % 4] * weights[q / 4] * sqrt(measure) * Integrand((int)dim, names, x, n);
  }
  PetscCall(DMPlexVecRestoreClosure(of_coordinates, NULL, coordinates, face, &size, &corners));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With overlap, the rank that owns a face has both its cells. */
static PetscErrorCode IntegratePlainly(MeshSpec spec, PetscReal *sum) {
  PetscInt start, end, count, num_roots, num_leaves;
  const PetscInt *cells, *leaves;
  PetscSF sf;
  DM dm;

  PetscFunctionBeginUser;
  spec.overlap = 1;
  PetscCall(CreateMesh(spec, &dm));
  PetscCall(DMGetCoordinatesLocalSetUp(dm));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &num_roots, &num_leaves, &leaves, NULL));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  *sum = 0;
  for (PetscInt face = start; face < end; face++) {
    bool is_owned = true;

    for (PetscInt i = 0; i < num_leaves; i++) is_owned &= (leaves ? leaves[i] : i) != face;
    PetscCall(DMPlexGetSupportSize(dm, face, &count));
    PetscCall(DMPlexGetSupport(dm, face, &cells));
    if (is_owned && count == 2) PetscCall(IntegrateFace(dm, face, cells, sum));
  }
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPIU_REAL, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectPlainReference(MeshSpec spec) {
  PetscScalar actual, expected = 0;
  Vec names, u, v, product, residual;
  DMSumacTerm term;
  Mat A, B;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh(spec, &dm));
  PetscCall(AddBrokenField(dm, spec.dim, 2, 4));
  PetscCall(CreateNames(dm, &names));
  PetscCall(AddInterior(dm, "a", "coupling", SUMAC_LINEAR, "xn", &term));
  PetscCall(DMSumacTermAddPassiveInput(term, names, 0, SUMAC_VALUE));
  PetscCall(AddArrays(term, "ug"));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_DIVERGENCE));
  PetscCall(AddArrays(term, "vf"));
  PetscCall(CreatePiecewise(dm, 1, &u));
  PetscCall(CreatePiecewise(dm, 2, &v));
  PetscCall(VecDuplicate(u, &product));
  PetscCall(VecDuplicate(u, &residual));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(MatMult(A, u, product));
  PetscCall(VecDot(product, v, &actual));
  PetscCall(IntegratePlainly(spec, &expected));
  PetscCall(ExpectSameNumbers("the form of two functions", actual, expected));
  PetscCall(DMSumacComputeResidual(dm, "a", 0, u, residual));
  PetscCall(ExpectSameVectors("the residual", residual, product));
  PetscCall(CreateMatrix(dm, MATAIJ, "a", &B));
  PetscCall(ExpectSameParts(A, B));
  for (int i = 0; i < 5; i++) PetscCall(VecDestroy((Vec *[]){&names, &u, &v, &product, &residual}[i]));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InTwoDimensions(void) {
  PetscFunctionBeginUser;
  PetscCall(ExpectPlainReference((MeshSpec){.dim = 2, .seed = 3, .overlap = 1}));
  PetscCall(ExpectPlainReference((MeshSpec){.dim = 2, .cells = SIMPLICES, .seed = 4}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InThreeDimensions(void) {
  PetscFunctionBeginUser;
  for (int seed = 0; seed < 3; seed++) PetscCall(ExpectPlainReference((MeshSpec){.dim = 3, .seed = seed}));
  PetscCall(ExpectPlainReference((MeshSpec){.dim = 3, .cells = SIMPLICES, .seed = 5}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SolvePeriodic(int dim, int cells, int degree, PetscReal *error) {
  PetscBool is_symmetric;
  DMSumacTerm term;
  char options[256];
  Vec u, b;
  KSP ksp;
  Mat A, B;
  DM dm;

  PetscFunctionBeginUser;
  const char *const seams[] = {"periodic", "periodic,periodic", "periodic,periodic,periodic"};
  PetscCall(PetscSNPrintf(options, sizeof options,
                          "-dm_plex_dim %d -dm_plex_simplex 0 -dm_plex_box_faces %d,%d,%d -dm_plex_box_bd %s", dim,
                          cells, cells, cells, seams[dim - 1]));
  PetscCall(CreateMeshFromOptions(options, &dm));
  PetscCall(AddBrokenField(dm, 1, degree, degree + 2));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(AddInterior(dm, "a", "penalty", SUMAC_SYMMETRIC, "nHugvf", &term));
  PetscCall(DMSumacAddTerm(dm, "a", SUMAC_QFUNCTION_FILE(coupling), "periodic_source", SUMAC_NONLINEAR, &term));
  PetscCall(AddArrays(term, "xv"));
  PetscCall(DMSumacAddTerm(dm, "error", SUMAC_QFUNCTION_FILE(coupling), "periodic_error", SUMAC_NONLINEAR, &term));
  PetscCall(AddArrays(term, "xu1"));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(CreateMatrix(dm, MATAIJ, "a", &B));
  PetscCall(MatIsTranspose(B, B, 1e-11, &is_symmetric));
  Expect(is_symmetric);
  PetscCall(MatCreateVecs(A, &u, &b));
  PetscCall(DMSumacComputeResidual(dm, "a", 0, NULL, b));
  PetscCall(VecScale(b, -1));
  PetscCall(CreateSolver(A, PMG, &ksp));
  PetscCall(ExpectSolved(ksp, 20));
  PetscCall(ExpectInSolversView(ksp, ", discontinuous", true));
  PetscCall(KSPSolve(ksp, b, u));
  PetscCall(DMSumacComputeIntegrals(dm, "error", 0, u, 1, error));
  *error = sqrt(*error);
  PetscCall(KSPDestroy(&ksp));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&b));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PeriodicBox(void) {
  PetscReal errors[2];

  PetscFunctionBeginUser;
  for (int dim = 1; dim <= 3; dim++) {
    const int degree = dim == 2 ? 3 : 2;

    for (int i = 0; i < 2; i++) PetscCall(SolvePeriodic(dim, 4 << i, degree, &errors[i]));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "In %dD the order is %.2f\n", dim, log2(errors[0] / errors[1])));
    Expect(log2(errors[0] / errors[1]) > degree + 0.7);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Derived(void) {
  PetscBool is_known, is_symmetric;
  DMSumacTerm term;
  Vec names, u;
  Mat A;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .seed = 1}, &dm));
  PetscCall(AddBrokenField(dm, 1, 2, 3));
  PetscCall(CreateNames(dm, &names));
  PetscCall(AddInterior(dm, "a", "jump_energy", SUMAC_NONLINEAR, "", &term));
  PetscCall(DMSumacTermAddPassiveInput(term, names, 0, SUMAC_VALUE));
  PetscCall(AddArrays(term, "u1"));
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  PetscCall(CreateRandom(A, &u));
  for (int round = 0; round < 2; round++) {
    PetscCall(VecScale(u, 0.5));
    PetscCall(VecShift(names, 1));
    PetscCall(DMSumacComputeJacobian(dm, "a", 0, u, A));
    PetscCall(ExpectDerivative(dm, "a", u, A));
  }
  PetscCall(MatIsSymmetricKnown(A, &is_known, &is_symmetric));
  Expect(is_known && is_symmetric);
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&names));
  PetscCall(VecDestroy(&u));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Continuous(void) {
  DMSumacTerm term;
  Mat A, B;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .seed = 2}, 2, true, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "diffusion", 0, NULL));
  PetscCall(AddInterior(dm, "a", "kink", SUMAC_SYMMETRIC, "gf", &term));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(CreateMatrix(dm, MATAIJ, "a", &B));
  PetscCall(ExpectMethod(A, PMG, 40));
  PetscCall(ExpectSameParts(A, B));
  PetscCall(MatDestroy(&A));
  PetscCall(MatDestroy(&B));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The label "cut" has the faces at x = 1/2, and "left" the cells before them. */
static PetscErrorCode CreateCutBox(DM *dm) {
  PetscInt start, end;
  PetscReal centre[3];

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_simplex 0 -dm_plex_box_faces 4,2", dm));
  PetscCall(DMGetCoordinatesLocalSetUp(*dm));
  for (int height = 0; height < 2; height++) {
    PetscCall(DMCreateLabel(*dm, height ? "cut" : "left"));
    PetscCall(DMPlexGetHeightStratum(*dm, height, &start, &end));
    for (PetscInt point = start; point < end; point++) {
      PetscCall(DMPlexComputeCellGeometryFVM(*dm, point, NULL, centre, NULL));
      if (height ? fabs(centre[0] - 0.5) < 1e-10 : centre[0] < 0.5)
        PetscCall(DMSetLabelValue(*dm, height ? "cut" : "left", point, 1));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Labels(void) {
  PetscScalar measures[2];
  PetscObject element;
  DMSumacTerm term;
  DMLabel left;
  DM dm, half;

  PetscFunctionBeginUser;
  PetscCall(CreateCutBox(&dm));
  PetscCall(AddBrokenField(dm, 1, 1, 2));
  PetscCall(AddInterior(dm, "sizes", "face_measures", SUMAC_NONLINEAR, "H2", &term));
  PetscCall(DMSumacComputeIntegrals(dm, "sizes", 0, NULL, 2, measures));
  PetscCall(ExpectSameNumbers("the length of all faces", measures[0], 4));
  PetscCall(ExpectSameNumbers("the integral of their sizes", measures[1], 3 * 0.25 + 0.5));
  PetscCall(DMSumacTermSetInteriorFaces(term, "cut", 1, (PetscInt[]){1}));
  PetscCall(DMSumacComputeIntegrals(dm, "sizes", 0, NULL, 2, measures));
  PetscCall(ExpectSameNumbers("the length of the cut", measures[0], 1));
  PetscCall(DMSumacTermSetInteriorFaces(term, "marker", 1, (PetscInt[]){1}));
  ExpectError("is on the boundary, so it has no second side",
              DMSumacComputeIntegrals(dm, "sizes", 0, NULL, 2, measures));
  PetscCall(AddInterior(dm, "cell", "face_measures", SUMAC_NONLINEAR, "h2", &term));
  ExpectError("Take SUMAC_FACE_SIZE", DMSumacComputeIntegrals(dm, "cell", 0, NULL, 2, measures));

  PetscCall(DMClone(dm, &half));
  PetscCall(DMGetLabel(half, "left", &left));
  PetscCall(DMGetField(dm, 0, NULL, &element));
  PetscCall(DMAddField(half, left, element));
  PetscCall(DMCreateDS(half));
  PetscCall(AddInterior(half, "a", "kink", SUMAC_SYMMETRIC, "gf", &term));
  PetscCall(DMSumacTermSetInteriorFaces(term, "cut", 1, (PetscInt[]){1}));
  PetscCall(ExpectRefusal(half, "a", "but one side lacks it"));
  PetscCall(DMDestroy(&half));
  PetscCall(DMDestroy(&dm));
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .cells = MIXED}, 1, false, &dm));
  PetscCall(AddInterior(dm, "a", "kink", SUMAC_SYMMETRIC, "gf", &term));
  PetscCall(ExpectRefusal(dm, "a", "one type of cell"));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One step of Euler's method halves u. */
static PetscErrorCode ExpectHalving(Cells cells, PetscReal slope, bool solves) {
  int before, after;
  DMSumacTerm term;
  Vec u, half;
  TS ts;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = cells}, &dm));
  PetscCall(AddBrokenField(dm, 1, 3, cells == BOXES && !solves ? 4 : 5));
  PetscCall(DMSumacAddTerm(dm, "a", SUMAC_QFUNCTION_FILE(coupling), "decay", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof slope, &slope));
  PetscCall(AddArrays(term, "xruv"));
  PetscCall(DMSumacSetTSForm(dm, "a", NULL));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(VecSetRandom(u, NULL));
  PetscCall(VecDuplicate(u, &half));
  PetscCall(VecAXPBY(half, 0.5, 0, u));
  PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
  PetscCall(TSSetDM(ts, dm));
  PetscCall(TSSetType(ts, TSEULER));
  PetscCall(TSSetTimeStep(ts, 0.5));
  PetscCall(TSSetMaxSteps(ts, 1));
  PetscCall(TSSetExactFinalTime(ts, TS_EXACTFINALTIME_STEPOVER));
  PetscCall(GetLogged("KSPSolve", &before, NULL));
  PetscCall(TSSolve(ts, u));
  PetscCall(GetLogged("KSPSolve", &after, NULL));
  Expect((after > before) == solves);
  PetscCall(ExpectSameVectors("the step", u, half));
  PetscCall(TSDestroy(&ts));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&half));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InverseMass(void) {
  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(KSPInitializePackage());
  PetscCall(ExpectHalving(BOXES, 0, false));
  PetscCall(ExpectHalving(SIMPLICES, 0, false));
  PetscCall(ExpectHalving(BOXES, 2, true));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test interior_tests[] = {{"interior_faces_match_a_plain_reference_in_2d", InTwoDimensions},
                               {"interior_faces_match_a_plain_reference_in_3d", InThreeDimensions},
                               {"interior_penalty_converges_on_a_periodic_box", PeriodicBox},
                               {"interior_faces_have_derived_jacobians", Derived},
                               {"interior_faces_take_continuous_fields", Continuous},
                               {"interior_faces_have_labels_and_sizes", Labels},
                               {"discontinuous_mass_needs_no_solve", InverseMass},
                               {0}};
