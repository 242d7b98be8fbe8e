/* Residuals, passive and stored values, and what a fill keeps and renews. */
#include "support.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

static const MeshSpec unit_square = {.dim = 2, .flat_walls = true};

static PetscErrorCode AddHeat(DM dm, Vec state) {
  DMSumacTerm term;
  Vec slope;

  PetscFunctionBeginUser;
  PetscCall(AddPhysics(dm, "residual", "heat", SUMAC_NONLINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_TIME));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermCreateStoredVector(term, 2, &slope));
  PetscCall(DMSumacTermAddStoredOutput(term, slope));

  PetscCall(AddPhysics(dm, "jacobian", "heat_jacobian", SUMAC_LINEAR, &term));
  PetscCall(DMSumacTermAddBuiltin(term, SUMAC_TIME));
  PetscCall(DMSumacTermAddPassiveInput(term, state, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddStoredInput(term, slope));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_GRADIENT));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_GRADIENT));
  PetscCall(VecDestroy(&slope));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Nonlinear(void) {
  Vec state, u, actual, expected;
  Mat J, reference;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, true, &dm));
  PetscCall(SetReferenceHeat(dm));
  PetscCall(DMCreateLocalVector(dm, &state));
  PetscCall(AddHeat(dm, state));
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &J));
  PetscCall(DMCreateGlobalVector(dm, &actual));
  for (int step = 1; step <= 2; step++) {
    const PetscReal time = 0.5 * step;

    PetscCall(Interpolate(dm, Wave, 3 * time, &u));
    PetscCall(ComputeReference(dm, time, u, &reference, &expected));
    PetscCall(DMSumacComputeResidual(dm, "residual", time, u, actual));
    PetscCall(ExpectSameVectors("residual", actual, expected));
    PetscCall(DMGlobalToLocal(dm, u, INSERT_VALUES, state));
    PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, state, time, NULL, NULL, NULL));
    PetscCall(DMSumacComputeMatrix(dm, "jacobian", time, J));

    /* As a line search does, which must not change the Jacobian. */
    PetscCall(DMSumacComputeResidual(dm, "residual", 7, NULL, actual));
    PetscCall(VecSet(state, 7));
    PetscCall(ExpectSameMatrices(J, reference));
    PetscCall(MatDestroy(&reference));
    PetscCall(VecDestroy(&expected));
    PetscCall(VecDestroy(&u));
  }
  PetscCall(MatDestroy(&J));
  PetscCall(VecDestroy(&actual));
  PetscCall(DMDestroy(&dm));
  /* The DM has gone, although it and the vector referred to each other. */
  PetscCall(VecGetDM(state, &dm));
  Expect(!dm);
  PetscCall(VecDestroy(&state));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Density(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                              void *context) {
  (void)dim, (void)time, (void)n, (void)context;
  u[0] = 1 + x[0];
  return PETSC_SUCCESS;
}

static PetscErrorCode OtherDM(void) {
  Function *functions[] = {Wave, Density};
  DMSumacTerm term;
  DM dm, other;
  Vec density;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(unit_square, 2, false, &dm));
  PetscCall(DMClone(dm, &other));
  PetscCall(AddField(other, 2, 3, 4));
  PetscCall(AddField(other, 1, 1, 4));
  PetscCall(DMCreateDS(other));
  PetscCall(DMCreateLocalVector(other, &density));
  PetscCall(DMProjectFunctionLocal(other, 0, functions, NULL, INSERT_ALL_VALUES, density));
  PetscCall(AddPhysics(dm, "a", "weighted_mass", SUMAC_SYMMETRIC, &term));
  PetscCall(DMSumacTermAddPassiveInput(term, density, 1, SUMAC_VALUE));
  PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
  PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  PetscCall(VecDestroy(&density));
  PetscCall(DMDestroy(&other));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(ExpectTotal(A, 1.5));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetEvent(const char name[], PetscEventPerfInfo *info) {
  PetscLogEvent event;

  PetscFunctionBeginUser;
  PetscCall(PetscLogEventGetId(name, &event));
  PetscCall(PetscLogEventGetPerfInfo(0, event, info));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refill(void) {
  const SumacReal densities[] = {2, 3, 5};
  PetscEventPerfInfo info;
  DMSumacTerm term;
  Mat A, duplicate;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CreateScalarSpace(unit_square, 2, false, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, &term));
  PetscCall(DMSumacTermSetParameters(term, sizeof densities[0], &densities[0]));
  PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
  PetscCall(DMSumacTermSetParameters(term, sizeof densities[1], &densities[1]));
  PetscCall(ExpectTotal(A, 2));
  PetscCall(MatScale(A, 10));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(ExpectTotal(A, 3));
  PetscCall(GetEvent("SumacSetUp", &info));
  Expect(info.count == 1);
  PetscCall(GetEvent("SumacApply", &info));
  Expect(info.count == 2 && info.flops > 0);

  PetscCall(MatDuplicate(A, MAT_COPY_VALUES, &duplicate));
  PetscCall(DMSumacTermSetParameters(term, sizeof densities[2], &densities[2]));
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(ExpectTotal(A, 5));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscCall(ExpectTotal(duplicate, 3));
  PetscCall(MatDestroy(&duplicate));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefillAndExpect(DM dm, Mat A, PetscScalar total) {
  PetscScalar sum;
  Vec ones, F;

  PetscFunctionBeginUser;
  PetscCall(DMSumacComputeMatrix(dm, "a", 0, A));
  PetscCall(ExpectTotal(A, total));
  PetscCall(MatCreateVecs(A, &ones, &F));
  PetscCall(VecSet(ones, 1));
  PetscCall(DMSumacComputeResidual(dm, "a", 0, ones, F));
  PetscCall(VecSum(F, &sum));
  PetscCall(ExpectSameNumbers("sum of the residual", sum, total));
  PetscCall(VecDestroy(&ones));
  PetscCall(VecDestroy(&F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Changes(void) {
  const PetscInt wall = 1;
  DMSumacTerm term;
  Vec coordinates;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(unit_square, 2, false, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  PetscCall(RefillAndExpect(dm, A, 1));
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecScale(coordinates, 3));
  PetscCall(RefillAndExpect(dm, A, 9));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, &term));
  PetscCall(DMSumacTermSetFaces(term, "wall", 1, &wall));
  PetscCall(RefillAndExpect(dm, A, 9 + 3));
  PetscCall(DMClearLabelStratum(dm, "wall", wall));
  PetscCall(RefillAndExpect(dm, A, 9));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteFile(const char path[], const char text[]) {
  FILE *file = fopen(path, "w");

  PetscFunctionBeginUser;
  Expect(file);
  Expect(fputs(text, file) >= 0 && fclose(file) == 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

#define SCALED_MASS(factor)                                                                                            \
  "#include \"density.h\"\n"                                                                                           \
  "SUMAC_QFUNCTION(scaled)(const SumacReal u[1], SumacReal v[1]) { v[0] = " factor " * DENSITY * u[0]; }\n"

/* The files change before the first fill, and are gone before the mesh moves. Each rank has a folder of its own. */
static PetscErrorCode EditedFiles(void) {
  char folder[] = "edited-XXXXXX";
  DMSumacTerm terms[2];
  Vec coordinates;
  DM dm;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace(unit_square, 2, false, &dm));
  Expect(mkdtemp(folder) && chdir(folder) == 0);
  PetscCall(WriteFile("density.h", "#define DENSITY 2\n"));
  PetscCall(WriteFile("scaled.h", SCALED_MASS("3")));
  PetscCall(DMSumacAddTerm(dm, "a", "scaled.h", "scaled", SUMAC_SYMMETRIC, &terms[0]));
  PetscCall(DMSumacAddTermFromString(dm, "a", SCALED_MASS("5"), "scaled", SUMAC_SYMMETRIC, &terms[1]));
  for (int t = 0; t < 2; t++) {
    PetscCall(DMSumacTermAddInput(terms[t], 0, SUMAC_VALUE));
    PetscCall(DMSumacTermAddOutput(terms[t], 0, SUMAC_VALUE));
  }
  PetscCall(WriteFile("density.h", "#define DENSITY 7\n"));
  PetscCall(WriteFile("scaled.h", SCALED_MASS("11")));
  PetscCall(CreateMatrix(dm, MATSUMAC, NULL, &A));
  PetscCall(RefillAndExpect(dm, A, 2 * (3 + 5)));
  Expect(unlink("density.h") == 0 && unlink("scaled.h") == 0 && chdir("..") == 0 && rmdir(folder) == 0);
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecScale(coordinates, 3));
  PetscCall(RefillAndExpect(dm, A, 9 * 2 * (3 + 5)));
  PetscCall(MatDestroy(&A));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each of `count` DMs has a passive vector of the next, and the last one of the first. They are destroyed from number
 * `first` on, and those that are left still work. A DM is freed when it has let go of `witness`. */
static PetscErrorCode ExpectRingIsFreed(int count, int first) {
  PetscInt references;
  Vec vecs[3], witness;
  DMSumacTerm term;
  DM dms[3];
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(VecCreate(PETSC_COMM_SELF, &witness));
  for (int i = 0; i < count; i++) {
    PetscCall(CreateScalarSpace(unit_square, 2, false, &dms[i]));
    PetscCall(PetscObjectCompose((PetscObject)dms[i], "witness", (PetscObject)witness));
    PetscCall(DMCreateLocalVector(dms[i], &vecs[i]));
  }
  for (int i = 0; i < count; i++) {
    PetscCall(AddPhysics(dms[i], "a", "weighted_mass", SUMAC_SYMMETRIC, &term));
    PetscCall(DMSumacTermAddPassiveInput(term, vecs[(i + 1) % count], 0, SUMAC_VALUE));
    PetscCall(DMSumacTermAddInput(term, 0, SUMAC_VALUE));
    PetscCall(DMSumacTermAddOutput(term, 0, SUMAC_VALUE));
  }
  for (int gone = 0; gone < count; gone++) {
    for (int i = 0; i < count; i++) {
      if (!dms[i]) continue;
      PetscCall(VecSet(vecs[(i + 1) % count], 2 + i + gone));
      PetscCall(CreateMatrix(dms[i], MATSUMAC, "a", &A));
      PetscCall(ExpectTotal(A, 2 + i + gone));
      PetscCall(MatDestroy(&A));
    }
    PetscCall(DMDestroy(&dms[(first + gone) % count]));
  }
  for (int i = 0; i < count; i++) PetscCall(VecDestroy(&vecs[i]));
  PetscCall(PetscObjectGetReference((PetscObject)witness, &references));
  Expect(references == 1);
  PetscCall(VecDestroy(&witness));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Rings(void) {
  PetscFunctionBeginUser;
  for (int count = 1; count <= 3; count++)
    for (int first = 0; first < count; first++) PetscCall(ExpectRingIsFreed(count, first));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the process's peak memory after a fill with `count` terms on cells and as many on faces, in turn. */
static PetscErrorCode FillManyTerms(DM dm, int count, long *kilobytes) {
  PetscInt num_cells;
  struct rusage usage;
  DMSumacTerm term;
  char name[32];
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(PetscSNPrintf(name, sizeof name, "%d materials", count));
  PetscCall(DMCreateLabel(dm, name));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  for (PetscInt cell = 0; cell < num_cells; cell++) PetscCall(DMSetLabelValue(dm, name, cell, cell % count));
  for (PetscInt value = 0; value < count; value++) {
    PetscCall(AddGalleryTerm(dm, name, "mass", 0, &term));
    PetscCall(DMSumacTermSetCells(term, name, 1, &value));
    PetscCall(AddGalleryTerm(dm, name, "mass", 0, &term));
    PetscCall(DMSumacTermSetFaces(term, "wall", 1, (PetscInt[]){1}));
  }
  PetscCall(CreateMatrix(dm, MATSUMAC, name, &A));
  PetscCall(ExpectTotal(A, 1 + count));
  PetscCall(MatDestroy(&A));
  Expect(getrusage(RUSAGE_SELF, &usage) == 0);
  *kilobytes = usage.ru_maxrss;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A term's own description takes about 100 kB, and a copy of this mesh's geometry ten times that. */
static PetscErrorCode ManyTerms(void) {
  long few, many;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(
      CreateScalarSpace((MeshSpec){.dim = 2, .cells = SIMPLICES, .flat_walls = true, .refinements = 6}, 1, false, &dm));
  PetscCall(FillManyTerms(dm, 1, &few));
  PetscCall(FillManyTerms(dm, 30, &many));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "58 more terms raised the peak by %ld kB\n", many - few));
  /* A sanitizer, whose heap is not seen, holds on to what is freed. */
  if (mallinfo2().uordblks > 0) Expect(many - few < 58L * 250);
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A closure permutation must neither confuse Sumac nor be replaced by it. */
static PetscErrorCode UsersClosure(void) {
  PetscInt count, *indices, before[16];
  PetscSection section;
  Mat A, reference;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 3, true, &dm));
  PetscCall(SetReferenceTransport(dm));
  PetscCall(ComputeReference(dm, 0, NULL, &reference, NULL));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(AddTransport(dm, "a"));
  for (int permuted = 0; permuted < 2; permuted++) {
    if (permuted) PetscCall(DMPlexSetClosurePermutationTensor(dm, PETSC_DETERMINE, NULL));
    PetscCall(DMPlexGetClosureIndices(dm, section, section, 0, PETSC_TRUE, &count, &indices, NULL, NULL));
    Expect(count == 16);
    PetscCall(PetscArraycpy(before, indices, count));
    PetscCall(DMPlexRestoreClosureIndices(dm, section, section, 0, PETSC_TRUE, &count, &indices, NULL, NULL));
    PetscCall(CreateMatrix(dm, MATSUMAC, "a", &A));
    PetscCall(ExpectSameMatrices(A, reference));
    PetscCall(MatDestroy(&A));
    PetscCall(DMPlexGetClosureIndices(dm, section, section, 0, PETSC_TRUE, &count, &indices, NULL, NULL));
    for (PetscInt i = 0; i < count; i++) Expect(indices[i] == before[i]);
    PetscCall(DMPlexRestoreClosureIndices(dm, section, section, 0, PETSC_TRUE, &count, &indices, NULL, NULL));
  }
  PetscCall(MatDestroy(&reference));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectGraphs(DM dm, MatType dm_type, MatType expected_type, int num_graphs) {
  PetscEventPerfInfo info;
  PetscBool matches;
  Mat A;

  PetscFunctionBeginUser;
  PetscCall(CreateMatrix(dm, dm_type, "a", &A));
  PetscCall(PetscObjectTypeCompare((PetscObject)A, expected_type, &matches));
  Expect(matches);
  PetscCall(ExpectTotal(A, 1));
  PetscCall(MatDestroy(&A));
  PetscCall(GetEvent("DMPlexPrealloc", &info));
  Expect(info.count == num_graphs);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NoGraph(void) {
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CreateScalarSpace(unit_square, 2, false, &dm));
  PetscCall(AddGalleryTerm(dm, "a", "mass", 0, NULL));
  PetscCall(ExpectGraphs(dm, MATSUMAC, MATSUMAC, 0));
  PetscCall(ExpectGraphs(dm, MATMPIAIJ, MATMPIAIJ, 1));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_type", MATSUMAC));
  PetscCall(ExpectGraphs(dm, MATAIJ, MATSUMAC, 1));
  PetscCall(ExpectGraphs(dm, MATSHELL, MATSUMAC, 1));
  PetscCall(PetscOptionsSetValue(NULL, "-mat_type", MATMPIAIJ));
  PetscCall(ExpectGraphs(dm, MATSUMAC, MATMPIAIJ, 2));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test form_tests[] = {{"nonlinear_residual_and_jacobian_match_petsc", Nonlinear},
                           {"passive_field_comes_from_another_dm", OtherDM},
                           {"refill_renews_values_and_spares_duplicates", Refill},
                           {"refill_follows_mesh_terms_and_labels", Changes},
                           {"text_is_fixed_when_a_term_is_added", EditedFiles},
                           {"dms_with_each_others_passive_vectors_are_freed", Rings},
                           {"terms_on_labels_share_the_geometry", ManyTerms},
                           {"closures_of_the_dm_are_kept", UsersClosure},
                           {"only_assembled_types_get_a_graph", NoGraph},
                           {NULL, NULL}};
