/* Bad input gives every rank the same error, which names the cause, and the program can go on. */
#include "support.h"

#include <stdio.h>
#include <string.h>

static PetscErrorCode ExpectRefusal(DM dm, const char form[], const char words[]) {
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  ExpectError(words, DMSumacComputeMatrix(dm, form, 0, A));
  PetscCall(MatDestroy(&A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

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
  PetscCall(CreateScalarSpace((MeshRecipe){.dim = 2, .flat_walls = true}, 2, false, &dm));
  PetscCall(DMSumacAddTermFromString(dm, "typo", source, "typo", SUMAC_LINEAR, &term));
  PetscCall(AddValues(term, 0));
  PetscCall(ExpectRefusal(dm, "typo", "kappa"));
  PetscCall(DMSumacAddTerm(dm, "missing", "no such file.h", "missing", SUMAC_LINEAR, &term));
  PetscCall(AddValues(term, 0));
  PetscCall(ExpectRefusal(dm, "missing", "no such file.h"));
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
  ExpectError("last fill failed", MatScale(A, 2));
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
  PetscCall(CreateScalarSpace((MeshRecipe){.dim = 2, .max_cells = 2}, 2, false, &dm));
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
  ExpectError("not been filled", MatShift(A, 1));
  PetscCall(MatDestroy(&A));
  PetscCall(VecDestroy(&stored));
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
  PetscCall(CreateScalarSpace((MeshRecipe){.dim = 2, .inverted = true}, 2, false, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCallMPI(MPI_Bcast(&num_cells, 1, MPIU_INT, size - 1, PETSC_COMM_WORLD));
  PetscCall(PetscSNPrintf(words, sizeof words, "rank %d: cell %d is inverted", size - 1, (int)num_cells - 1));
  PetscCall(ExpectRefusal(dm, "a", words));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Expects a mass matrix with the element of `options` to be refused, and destroys the DM. */
static PetscErrorCode ExpectRefusedSpace(DM *dm, PetscBool simplex, PetscInt num_components, const char prefix[],
                                         const char words[]) {
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(PetscFECreateDefault(PETSC_COMM_SELF, 2, num_components, simplex, prefix, 2, &fe));
  PetscCall(DMAddField(*dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(AddGalleryTerm(*dm, "a", "mass", 0, NULL));
  PetscCall(ExpectRefusal(*dm, "a", words));
  PetscCall(DMDestroy(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Unsupported(void) {
  const PetscReal corners[] = {0, 0, 0, 1, 0, 0, 1, 1, 1, 0, 1, 1};
  const PetscInt vertices[] = {0, 1, 2, 3};
  PetscMPIInt rank;
  DM dm;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  const PetscInt has_cell = rank == 0;
  PetscCall(PetscOptionsInsertString(NULL, "-q1_petscspace_degree 1 -p1_petscspace_degree 1 "
                                           "-p1_petscspace_poly_tensor 0 -p1_petscdualspace_lagrange_tensor 0 "
                                           "-p1_petscdualspace_lagrange_continuity 0 -div_petscspace_degree 1 "
                                           "-div_petscdualspace_form_degree -1"));
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, 2, has_cell, 3 * has_cell, 3, PETSC_TRUE, vertices, 2,
                                          (PetscReal[]){0, 0, 1, 0, 0, 1}, &dm));
  PetscCall(ExpectRefusedSpace(&dm, PETSC_TRUE, 1, "q1_", "is a triangle"));
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, 2, has_cell, 4 * has_cell, 4, PETSC_TRUE, vertices, 3,
                                          corners, &dm));
  PetscCall(ExpectRefusedSpace(&dm, PETSC_FALSE, 1, "q1_", "Embedded"));
  PetscCall(CreateMesh((MeshRecipe){.dim = 2}, &dm));
  PetscCall(ExpectRefusedSpace(&dm, PETSC_FALSE, 1, "p1_", "no tensor-product Lagrange"));
  PetscCall(CreateMesh((MeshRecipe){.dim = 2}, &dm));
  PetscCall(ExpectRefusedSpace(&dm, PETSC_FALSE, 2, "div_", "H(div)"));
  PetscCall(CreateMesh((MeshRecipe){.dim = 2}, &dm));
  PetscCall(AddField(dm, 2, 1, 0));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMPlexCreateBasisRotation(dm, 0.3, 0, 0));
  PetscCall(ExpectRefusedSpace(&dm, PETSC_FALSE, 2, "q1_", "basis transform"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AbsentBackend(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshRecipe){.dim = 2}, 2, false, &dm));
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
                            {"inverted_cell_is_named_on_all_ranks", InvertedCell},
                            {"unsupported_elements_are_refused_by_name", Unsupported},
                            {"absent_backend_is_named", AbsentBackend},
                            {NULL, NULL}};
