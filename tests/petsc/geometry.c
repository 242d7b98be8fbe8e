/* Curved, periodic and embedded meshes. */
#include "support.h"

static void Bend(PetscInt dim, PetscScalar x[]) {
  const PetscScalar first = x[0];

  for (PetscInt d = 0; d < dim; d++) x[d] += 0.05 * sin(3 * (d + 1 < dim ? x[d + 1] : first));
}

static PetscErrorCode Curved(void) {
  const MeshSpec specs[] = {{.dim = 2}, {.dim = 3, .cells = SIMPLICES, .max_cells = 48}};
  DM dm;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(CreateMesh(specs[i], &dm));
    PetscCall(SetCoordinates(dm, 3, Bend));
    PetscCall(AddField(dm, 1, 3 - i, 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(ExpectPetscsTransport(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each rank's tetrahedra fill several of a GPU's blocks. */
static PetscErrorCode QuadraticSimplices(void) {
  const MeshSpec specs[] = {{.dim = 2, .cells = SIMPLICES}, {.dim = 3, .cells = SIMPLICES, .refinements = 1}};
  char text[4096] = "";
  PetscMPIInt rank;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  for (int i = 0; i < 2; i++) {
    PetscCall(CreateMesh(specs[i], &dm));
    PetscCall(SetCoordinates(dm, 2, Bend));
    PetscCall(AddField(dm, 1, 3 - i, 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(ExpectPetscsTransportResidual(dm));
    PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
    PetscCall(ViewToString((PetscObject)A, text, sizeof text));
    Expect(rank > 0 || strstr(text, "quadratic, recomputed"));
    PetscCall(MatDestroy(&A));
    PetscCall(ExpectPetscsMatrix(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Smooth, and takes the sides of the unit square to the unit circle. */
static void MakeRound(PetscInt dim, PetscScalar x[]) {
  const PetscScalar a = 2 * x[0] - 1, b = 2 * x[1] - 1;

  (void)dim;
  x[0] = a * sqrt(1 - b * b / 2);
  x[1] = b * sqrt(1 - a * a / 2);
}

static PetscErrorCode CurvedBoundary(void) {
  const PetscInt degree = 3;
  PetscReal errors[2];
  DM dm;

  PetscFunctionBeginUser;
  for (Cells cells = BOXES; cells <= SIMPLICES; cells++) {
    for (int i = 0; i < 2; i++) {
      PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = cells, .flat_walls = true, .refinements = 2 + i}, &dm));
      PetscCall(SetCoordinates(dm, degree, MakeRound));
      PetscCall(AddField(dm, 1, degree, degree + 2));
      PetscCall(SolveForBowl(&dm, true, &errors[i]));
    }
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "errors of %.2e and %.2e\n", errors[0], errors[1]));
    Expect(log2(errors[0] / errors[1]) > degree + 0.85);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Periodic(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_simplex 0 -dm_plex_box_faces 4,3 -dm_plex_box_bd periodic,none", &dm));
  PetscCall(AddField(dm, 1, 3, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(SetReferenceTransport(dm));
  PetscCall(AddTransport(dm, "a"));
  PetscCall(ExpectPetscsMatrix(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the mass matrix and the Laplacian. */
static PetscErrorCode CreatePair(DM dm, PetscInt degree, Mat *M, Mat *K) {
  DMSumacTerm term;

  PetscFunctionBeginUser;
  PetscCall(AddField(dm, 1, degree, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(AddGalleryTerm(dm, "mass", "mass", 0, &term));
  PetscCall(AddGalleryTerm(dm, "stiffness", "diffusion", 0, &term));
  PetscCall(CreateMatrix(dm, MATSUMAC, "mass", M));
  PetscCall(CreateMatrix(dm, MATSUMAC, "stiffness", K));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Pair(Vec u, Mat A, Vec v, PetscScalar *number) {
  Vec product;

  PetscFunctionBeginUser;
  PetscCall(VecDuplicate(v, &product));
  PetscCall(MatMult(A, v, product));
  PetscCall(VecDot(u, product, number));
  PetscCall(VecDestroy(&product));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectClosed(const char options[], PetscReal volume) {
  PetscScalar uv, vu, uu;
  Vec u, v;
  Mat M, K;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions(options, &dm));
  PetscCall(CreatePair(dm, 2, &M, &K));
  PetscCall(ExpectTotal(M, volume));
  PetscCall(CreateRandom(K, &u));
  PetscCall(CreateRandom(K, &v));
  PetscCall(Pair(u, K, v, &uv));
  PetscCall(Pair(v, K, u, &vu));
  PetscCall(Pair(u, K, u, &uu));
  Expect(uu > 0 && fabs(uv - vu) < 1e-13 * uu);
  PetscCall(VecSet(v, 1));
  PetscCall(Pair(u, K, v, &uv));
  Expect(fabs(uv) < 1e-13 * uu);
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&v));
  PetscCall(MatDestroy(&M));
  PetscCall(MatDestroy(&K));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define BOX                                                                                                            \
  "-dm_plex_dim 3 -dm_plex_simplex 0 -dm_plex_box_faces 4,3,3 -dm_plex_box_upper 2,1,3 "                               \
  "-dm_plex_box_bd periodic,periodic,periodic"

static PetscErrorCode PeriodicBox(void) {
  PetscFunctionBeginUser;
  PetscCall(ExpectClosed(BOX " -dm_sparse_localize 1", 6));
  PetscCall(ExpectClosed(BOX " -dm_sparse_localize 0", 6));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Normalize(PetscInt dim, PetscScalar x[]) {
  PetscScalar squared = 0;

  for (PetscInt d = 0; d < dim; d++) squared += x[d] * x[d];
  for (PetscInt d = 0; d < dim; d++) x[d] /= sqrt(squared);
}

/* On the unit sphere in `dim` dimensions, the linear functions are harmonics with the eigenvalue dim - 1. */
static PetscErrorCode ExpectSphere(const char options[]) {
  PetscScalar area, mass, energy;
  PetscInt dim;
  Mat M, K;
  DM dm;
  Vec u;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions(options, &dm));
  PetscCall(DMGetCoordinateDim(dm, &dim));
  PetscCall(SetCoordinates(dm, 4, Normalize));
  PetscCall(CreatePair(dm, 4, &M, &K));
  PetscCall(InterpolateLinear(dm, &u));
  PetscCall(Pair(u, M, u, &mass));
  PetscCall(Pair(u, K, u, &energy));
  PetscCall(VecSet(u, 1));
  PetscCall(Pair(u, M, u, &area));
  const PetscScalar exact = dim == 2 ? 2 * PETSC_PI : 4 * PETSC_PI, squared = dim == 2 ? 5 : 14;
  const PetscScalar errors[] = {area / exact - 1, mass / (exact * squared / dim) - 1, energy / mass / (dim - 1) - 1};
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "errors of %.0e, %.0e and %.0e\n", errors[0], errors[1], errors[2]));
  for (int i = 0; i < 3; i++) Expect(fabs(errors[i]) < 1e-7);
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&M));
  PetscCall(MatDestroy(&K));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sphere(void) {
  PetscFunctionBeginUser;
  PetscCall(ExpectSphere("-dm_plex_shape sphere -dm_plex_simplex 0 -dm_refine_pre 3"));
  PetscCall(ExpectSphere("-dm_plex_shape sphere -dm_plex_simplex 1 -dm_refine_pre 3"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test geometry_tests[] = {{"quadratic_simplices_are_recomputed", QuadraticSimplices},
                               {"curved_cells_match_petsc", Curved},
                               {"curved_boundary_converges_at_order_p_plus_1", CurvedBoundary},
                               {"periodic_mesh_matches_petsc", Periodic},
                               {"periodic_box_has_no_boundary", PeriodicBox},
                               {"sphere_has_its_area_and_harmonics", Sphere},
                               {NULL, NULL}};
