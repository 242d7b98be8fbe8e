/* QFunctions of libCEED's form against PETSc's own assembly. */
#include "libceed_physics.h"
#include "support.h"

#include <string.h>

static PetscErrorCode AddWithGeometry(DM dm, const char form[], const char place[], SumacLinearity linearity,
                                      DMSumacTerm *term) {
  PetscInt dim;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinateDim(dm, &dim));
  PetscCall(DMSumacAddTerm(dm, form, place, strrchr(place, ':') + 1, linearity, term));
  PetscCall(DMSumacTermSetParameters(*term, sizeof(CeedInt), &(CeedInt){(CeedInt)dim}));
  PetscCall(DMSumacTermAddBuiltin(*term, SUMAC_JACOBIAN));
  PetscCall(DMSumacTermAddBuiltin(*term, SUMAC_WEIGHT));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One term stores the geometry, and another applies it. */
static PetscErrorCode AddStoredTransport(DM dm) {
  DMSumacTerm term;
  Vec qdata, F;

  PetscFunctionBeginUser;
  PetscCall(AddWithGeometry(dm, "set up", SetUp_loc, SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermCreateStoredVector(term, 10, &qdata));
  PetscCall(DMSumacTermAddStoredOutput(term, qdata));
  PetscCall(DMCreateGlobalVector(dm, &F));
  PetscCall(DMSumacComputeResidual(dm, "set up", 0, NULL, F));

  PetscCall(DMSumacAddTerm(dm, "a", Apply_loc, "Apply", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermAddStoredInput(term, qdata));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_POSITION));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(VecDestroy(&qdata));
  PetscCall(VecDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StoredGeometry(void) {
  const MeshSpec specs[] = {{.dim = 3, .max_cells = 26}, {.dim = 2, .cells = SIMPLICES}};
  DM dm;

  PetscFunctionBeginUser;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(specs); i++) {
    PetscCall(CreateMesh(specs[i], &dm));
    PetscCall(AddField(dm, COMPONENTS, 2 - (specs[i].dim == 3), 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(Prescribe(dm, 0, 1));
    PetscCall(SetReferenceTransport(dm));
    PetscCall(AddStoredTransport(dm));
    PetscCall(ExpectPetscsMatrix(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddBeltrami(DM dm, const char form[], bool with_unused_data) {
  DMSumacTerm term;
  Vec stored = NULL;

  PetscFunctionBeginUser;
  PetscCall(AddWithGeometry(dm, form, Beltrami_loc, SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  if (with_unused_data) PetscCall(DMSumacTermCreateStoredVector(term, 1, &stored));
  if (with_unused_data) PetscCall(DMSumacTermAddStoredInput(term, stored));
  PetscCall(VecDestroy(&stored));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Expects two forms to give the same residual, and destroys the DM. */
static PetscErrorCode ExpectSameResiduals(DM *dm, const char actual[], const char expected[]) {
  Vec u, ours, theirs;

  PetscFunctionBeginUser;
  PetscCall(DMCreateGlobalVector(*dm, &u));
  PetscCall(VecSetRandom(u, NULL));
  PetscCall(VecDuplicate(u, &ours));
  PetscCall(VecDuplicate(u, &theirs));
  PetscCall(DMSumacComputeResidual(*dm, actual, 0, u, ours));
  PetscCall(DMSumacComputeResidual(*dm, expected, 0, u, theirs));
  PetscCall(ExpectSameVectors("residual", ours, theirs));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&ours));
  PetscCall(VecDestroy(&theirs));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc is no reference on surfaces and on warped faces, where other tests hold Sumac's own form to closed forms. */
static PetscErrorCode SurfacesAndFaces(void) {
  const PetscInt walls[] = {1, 2};
  DMSumacTerm terms[2];
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateMeshFromOptions("-dm_plex_shape sphere -dm_plex_simplex 0 -dm_refine 1", &dm));
  PetscCall(AddField(dm, 1, 2, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(AddBeltrami(dm, "libceed", false));
  PetscCall(AddGalleryTerm(dm, "native", "diffusion", 0, NULL));
  PetscCall(ExpectSameResiduals(&dm, "libceed", "native"));
  for (int i = 0; i < 4; i++) {
    const int dim = 2 + i % 2;

    PetscCall(CreateMesh((MeshSpec){.dim = dim, .cells = i < 2 ? BOXES : SIMPLICES}, &dm));
    PetscCall(AddField(dm, dim, 1, 0));
    PetscCall(DMCreateDS(dm));
    PetscCall(AddWithGeometry(dm, "libceed", Robin_loc, SUMAC_NONLINEAR, &terms[0]));
    PetscCall(AddPhysics(dm, "native", "robin", SUMAC_NONLINEAR, &terms[1]));
    PetscCall(DMSumacTermAddBuiltin(terms[1], SUMAC_NORMAL));
    for (int t = 0; t < 2; t++) {
      PetscCall(DMSumacTermAddInput(terms[t], 0, SUMAC_VALUE));
      PetscCall(DMSumacTermAddOutput(terms[t], 0, SUMAC_VALUE));
      PetscCall(DMSumacTermSetFaces(terms[t], "wall", 2, walls));
    }
    PetscCall(ExpectSameResiduals(&dm, "libceed", "native"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(KSP ksp, DM dm, const char form[], PetscInt *iterations) {
  Vec x, b;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(dm, MATSUMAC, form, &A));
  PetscCall(MatCreateVecs(A, &x, &b));
  PetscCall(VecSet(b, 1));
  PetscCall(KSPReset(ksp));
  PetscCall(KSPSetOperators(ksp, A, A));
  PetscCall(KSPSetFromOptions(ksp));
  const PetscErrorCode code = KSPSolve(ksp, b, x);
  PetscCall(VecDestroy(&x));
  PetscCall(VecDestroy(&b));
  PetscCall(MatDestroy(&A));
  PetscCall(code);
  PetscCall(KSPGetIterationNumber(ksp, iterations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Preconditioners(void) {
  static const char *const types[] = {"pmg", "lor"};
  PetscInt ours, theirs;
  KSP ksp;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 3, true, &dm));
  PetscCall(AddBeltrami(dm, "libceed", false));
  PetscCall(AddGalleryTerm(dm, "native", "diffusion", 0, NULL));
  PetscCall(AddBeltrami(dm, "stored", true));
  PetscCall(PetscOptionsInsertString(NULL, "-ksp_type cg -ksp_error_if_not_converged -pc_type sumac"));
  for (int i = 0; i < 2; i++) {
    PetscCall(PetscOptionsSetValue(NULL, "-pc_sumac_type", types[i]));
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
    PetscCall(Solve(ksp, dm, "libceed", &ours));
    PetscCall(Solve(ksp, dm, "native", &theirs));
    Expect(theirs > 0 && PetscAbsInt(ours - theirs) <= 1);
    if (i == 1) ExpectError("lor cannot carry the passive data", Solve(ksp, dm, "stored", &ours));
    PetscCall(KSPDestroy(&ksp));
  }
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test libceed_tests[] = {{"libceed_form_matches_petsc", StoredGeometry},
                              {"libceed_form_has_surfaces_and_faces", SurfacesAndFaces},
                              {"libceed_form_is_preconditioned", Preconditioners},
                              {NULL, NULL}};
