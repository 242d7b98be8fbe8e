/* Bad input gives every rank the same error, which names the cause, and the program can go on. */
#include "support.h"

#include <stdio.h>
#include <string.h>

static PetscErrorCode AddValues(DMSumacTerm term, PetscInt field) {
  PetscFunctionBeginUser;
  PetscCall(DMSumacTermAddInput(term, field, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, field, SUMAC_VALUE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadQFunctions(void) {
  const char source[] = "SUMAC_QFUNCTION(typo)(const SumacReal u[1], SumacReal v[1]) {\n  v[0] = kappa * u[0];\n}\n";
  SumacReal weight = 0;
  DMSumacTerm term;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .flat_walls = true}, 2, false, &dm));
  PetscCall(DMSumacAddTermFromString(dm, "typo", source, "typo", SUMAC_LINEAR, &term));
  PetscCall(AddValues(term, 0));
  PetscCall(ExpectRefusal(dm, "typo", "kappa"));
  ExpectError("no such file.h", DMSumacAddTerm(dm, "missing", "no such file.h", "missing", SUMAC_LINEAR, &term));
  PetscCall(ExpectRefusal(dm, "missing", "no form \"missing\""));
  PetscCall(AddPhysics(dm, "sizes", "incompressibility", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(ExpectRefusal(dm, "sizes", "div_u"));

  PetscCall(AddPhysics(dm, "quadratic", "quadratic", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof weight, &weight));
  PetscCall(AddValues(term, 0));
  PetscCall(CreateMatrix(dm, MATSUMAC, "quadratic", &A));
  weight = 1;
  PetscCall(DMSumacTermSetParameters(term, sizeof weight, &weight));
  ExpectError("linear", DMSumacComputeMatrix(dm, "quadratic", 0, A));
  ExpectError("since a fill or a sum failed", MatScale(A, 2));
  weight = 0;
  PetscCall(DMSumacTermSetParameters(term, sizeof weight, &weight));
  PetscCall(DMSumacComputeMatrix(dm, "quadratic", 0, A));
  PetscCall(ExpectTotal(A, 1));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LabelAllFaces(DM dm) {
  PetscInt start, end;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(dm, "faces"));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) PetscCall(DMSetLabelValue(dm, "faces", face, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadTerms(void) {
  const PetscInt one = 1;
  DMSumacTerm term;
  Vec stored, F;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  /* On two ranks each has one cell, so only together can they see that a face is inside. */
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .max_cells = 2}, 2, false, &dm));
  PetscCall(AddGalleryTerm(dm, "field", "mass", 3, NULL));
  PetscCall(ExpectRefusal(dm, "field", "no field 3"));
  PetscCall(ExpectRefusal(dm, "nameless", "no form \"nameless\""));
  PetscCall(AddGalleryTerm(dm, "label", "mass", 0, &term));
  PetscCall(DMSumacTermSetCells(term, "regoin", 1, &one));
  PetscCall(ExpectRefusal(dm, "label", "no label \"regoin\""));
  PetscCall(LabelAllFaces(dm));
  PetscCall(DMSumacTermSetFaces(term, "faces", 1, &one));
  PetscCall(ExpectRefusal(dm, "label", "between two cells"));
  PetscCall(AddPhysics(dm, "nonlinear", "incompressibility", SUMAC_NONLINEAR, &term));
  PetscCall(AddValues(term, 0));
  PetscCall(ExpectRefusal(dm, "nonlinear", "is nonlinear"));

  PetscCall(AddPhysics(dm, "stored", "weighted_mass", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermCreateStoredVector(term, 1, &stored));
  PetscCall(DMSumacTermAddStoredInput(term, stored));
  PetscCall(AddValues(term, 0));
  ExpectError("the residual has the local size", DMSumacComputeResidual(dm, "stored", 0, NULL, stored));
  PetscCall(DMSumacTermSetFaces(term, "wall", 1, &one));
  PetscCall(ExpectRefusal(dm, "stored", "another domain"));
  PetscCall(DMCreateGlobalVector(dm, &F));
  ExpectError("DMSumacTermCreateStoredVector", DMSumacTermAddStoredInput(term, F));

  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  ExpectError("another domain", DMSumacComputeMatrix(dm, "stored", 0, A));
  ExpectError("not been filled", MatShift(A, 1));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&stored));
  PetscCall(VecDestroy(&F));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The label "scattered" has the value 10 + rank on a cell of each rank, and 3 on a vertex of the last. */
static PetscErrorCode MissingValues(void) {
  PetscMPIInt rank, size;
  DMSumacTerm term;
  PetscInt vertex;
  DMLabel label;
  Vec F;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  Expect(size == 3);
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .flat_walls = true}, 2, false, &dm));
  PetscCall(DMCreateLabel(dm, "scattered"));
  PetscCall(DMGetLabel(dm, "scattered", &label));
  PetscCall(DMLabelSetValue(label, 0, 12 - rank));
  PetscCall(DMPlexGetDepthStratum(dm, 0, &vertex, NULL));
  if (rank == 2) PetscCall(DMLabelSetValue(label, vertex, 3));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, &term));

  PetscCall(DMSumacTermSetFaces(term, "wall", 2, (PetscInt[]){1, 7}));
  PetscCall(ExpectRefusal(dm, "a",
                          "no face on any rank has the value 7 in the label \"wall\". Its values on faces are: 1, 2."));
  PetscCall(DMCreateGlobalVector(dm, &F));
  ExpectError("has the value 7", DMSumacComputeResidual(dm, "a", 0, NULL, F));
  PetscCall(VecDestroy(&F));
  ExpectError("has the value 7", DMSumacTermCreateStoredVector(term, 1, &F));
  PetscCall(DMSumacTermSetFaces(term, "scattered", 1, (PetscInt[]){10}));
  PetscCall(ExpectRefusal(dm, "a", "on faces are: none. That value marks only other points"));
  PetscCall(DMSumacTermSetCells(term, "scattered", 1, (PetscInt[]){3}));
  PetscCall(ExpectRefusal(dm, "a", "on cells are: 10, 11, 12. That value marks only other points"));
  PetscCall(DMSumacTermSetCells(term, "scattered", 1, (PetscInt[]){4}));
  for (PetscInt value = 100; value < 400; value++) PetscCall(DMLabelSetValue(label, 0, value));
  PetscCall(ExpectRefusal(dm, "a", " and more. If the domain is meant to be empty, call DMLabelAddStratum()"));
  if (rank == 1) PetscCall(DMLabelAddStratum(label, 4));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(ExpectTotal(A, 1));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A refill finds a source that one entry of a passive vector has brought in, on one rank. The residual is still right,
 * and equals that of the same term declared nonlinear. */
static PetscErrorCode LocalSource(void) {
  const char source[] = "SUMAC_QFUNCTION(flux)(const SumacReal a[1], const SumacReal grad_u[2], SumacReal flux[2]) {\n"
                        "  flux[0] = grad_u[0] + a[0], flux[1] = grad_u[1];\n}\n";
  Vec passive, u, F[2];
  PetscMPIInt rank;
  DMSumacTerm term;
  PetscInt length;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .refinements = 2}, 1, false, &dm));
  PetscCall(DMCreateLocalVector(dm, &passive));
  for (int i = 0; i < 2; i++) {
    PetscCall(
        DMSumacAddTermFromString(dm, i ? "b" : "a", source, "flux", i ? SUMAC_NONLINEAR : SUMAC_SYMMETRIC, &term));
    PetscCall(DMSumacTermAddPassiveInput(term, passive, 0, SUMAC_VALUE));
    PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
    PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
    PetscCall(DMCreateGlobalVector(dm, &F[i]));
  }
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(CreateRandom(A, &u));
  PetscCall(DMSumacComputeResidual(dm, "a", 0, u, F[0]));
  PetscCall(VecGetLocalSize(passive, &length));
  if (rank == 1) PetscCall(VecSetValue(passive, length / 3, 1, INSERT_VALUES));
  PetscCall(VecAssemblyBegin(passive));
  PetscCall(VecAssemblyEnd(passive));
  ExpectError("its array 2 has a source", DMSumacComputeMatrix(dm, "a", 0, A));
  for (int i = 0; i < 2; i++) PetscCall(DMSumacComputeResidual(dm, i ? "b" : "a", 0, u, F[i]));
  PetscCall(ExpectSameVectors("residual", F[0], F[1]));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&F[i]));
  PetscCall(VecDestroy(&passive));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The kernel of a linear term with no passive field would scale this source wrongly. */
static PetscErrorCode LateSource(void) {
  const char source[] = "SUMAC_QFUNCTION(flux)(const SumacReal *a, const SumacReal grad_u[2], SumacReal flux[2]) {\n"
                        "  flux[0] = grad_u[0] + *a, flux[1] = grad_u[1];\n}\n";
  DMSumacTerm term;
  Vec F;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 1, false, &dm));
  PetscCall(DMSumacAddTermFromString(dm, "a", source, "flux", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof(SumacReal), &(SumacReal){0}));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMCreateGlobalVector(dm, &F));
  PetscCall(DMSumacComputeResidual(dm, "a", 0, NULL, F));
  PetscCall(DMSumacTermSetParameters(term, sizeof(SumacReal), &(SumacReal){1}));
  ExpectError("has a source", DMSumacComputeResidual(dm, "a", 0, NULL, F));
  PetscCall(VecDestroy(&F));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InvertedCell(void) {
  PetscInt num_cells;
  PetscMPIInt size;
  char words[64];
  DM dm;

  PetscFunctionBeginUser;
  for (Cells cells = BOXES; cells <= SIMPLICES; cells++) {
    PetscCall(CreateScalarSpace((MeshSpec){.dim = 2, .cells = cells, .inverted = true}, 2, false, &dm));
    PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
    PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
    PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
    PetscCallMPI(MPI_Bcast(&num_cells, 1, MPIU_INT, size - 1, PETSC_COMM_WORLD));
    PetscCall(PetscSNPrintf(words, sizeof words, "rank %d: cell %d is inverted", size - 1, (int)num_cells - 1));
    PetscCall(ExpectRefusal(dm, "a", words));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Expects a mass matrix with the element of `options` to be refused, and destroys the DM. */
static PetscErrorCode ExpectRefusedSpace(DM *dm, DMPolytopeType type, PetscInt num_components, const char options[],
                                         const char words[]) {
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(PushOptions(options));
  PetscCall(PetscFECreateByCell(PETSC_COMM_SELF, DMPolytopeTypeGetDim(type), num_components, type, NULL, 2, &fe));
  PetscCall(PopOptions());
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(AddGalleryTerm(*dm, "a", "mass", 0, NULL));
  PetscCall(ExpectRefusal(*dm, "a", words));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One cell, on the first rank. */
static PetscErrorCode CreateCell(int dim, int size, int space_dim, const PetscReal corners[], DM *dm) {
  PetscMPIInt rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, dim, rank == 0, rank == 0 ? size : 0, size, PETSC_TRUE,
                                          (PetscInt[]){0, 1, 2, 3, 4, 5}, space_dim, corners, dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unsupported(void) {
  const char linear[] = "-petscspace_degree 1", bdm[] = "-petscspace_degree 1 -petscdualspace_type bdm";
  const PetscReal wedge[] = {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 1, 0, 1, 1};
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateCell(3, 5, 3, (PetscReal[]){0, 0, 0, 0, 1, 0, 1, 1, 0, 1, 0, 0, 0, 0, 1}, &dm));
  PetscCall(ExpectRefusedSpace(&dm, DM_POLYTOPE_TETRAHEDRON, 1, linear, "is a pyramid"));
  PetscCall(CreateCell(3, 6, 3, wedge, &dm));
  PetscCall(ExpectRefusedSpace(&dm, DM_POLYTOPE_TETRAHEDRON, 1, linear, "-dm_plex_gmsh_hybrid 0"));
  PetscCall(CreateCell(2, 3, 2, (PetscReal[]){0, 0, 1, 1, 2, 2}, &dm));
  PetscCall(ExpectRefusedSpace(&dm, DM_POLYTOPE_TRIANGLE, 1, linear, "cell 0 is flat"));
  PetscCall(CreateCell(2, 3, 2, (PetscReal[]){0, 0, 1, 0, 0, 1}, &dm));
  PetscCall(ExpectRefusedSpace(&dm, DM_POLYTOPE_QUADRILATERAL, 1, linear, "is for a quadrilateral"));
  PetscCall(CreateCell(2, 3, 3, wedge, &dm));
  PetscCall(ExpectRefusedSpace(&dm, DM_POLYTOPE_TRIANGLE, 2, bdm, "embedded"));
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = MIXED}, &dm));
  PetscCall(ExpectRefusedSpace(&dm, DM_POLYTOPE_TRIANGLE, 2, bdm, "several types of cell"));
  PetscCall(CreateMesh((MeshSpec){.dim = 2, .cells = MIXED}, &dm));
  PetscCall(ExpectRefusedSpace(&dm, DM_POLYTOPE_TRIANGLE, 1, "-petscspace_degree 2", "DMSumacSetUpSection"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AbsentBackend(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, false, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_backend", "hip"));
  if (SumacBackendCountDevices(SUMAC_BACKEND_HIP) == 0) PetscCall(ExpectRefusal(dm, "a", "hip back end"));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_sumac_backend", "cuda"));
  if (SumacBackendCountDevices(SUMAC_BACKEND_CUDA) == 0) PetscCall(ExpectRefusal(dm, "a", "cuda back end"));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test error_tests[] = {{"bad_qfunctions_fail_on_all_ranks", BadQFunctions},
                            {"bad_terms_fail_on_all_ranks", BadTerms},
                            {"missing_label_value_lists_the_others", MissingValues},
                            {"source_in_one_cell_is_refused", LocalSource},
                            {"source_that_appears_in_a_residual_is_refused", LateSource},
                            {"inverted_cell_is_named_on_all_ranks", InvertedCell},
                            {"unsupported_elements_are_refused_by_name", Unsupported},
                            {"absent_backend_is_named", AbsentBackend},
                            {NULL, NULL}};
