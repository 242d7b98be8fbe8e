/* Projections and L2 differences on a DM that has chosen Sumac, against PETSc's own on one that has not. */
#include "pairs.h"

/* Its values tell the order of all calls, and the cell of each. */
typedef struct {
  DM dm;
  int num_calls;
} Counter;

static PetscErrorCode CountCalls(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                 void *context) {
  Counter *counter = context;
  PetscInt cell;

  PetscFunctionBeginUser;
  (void)dim, (void)time, (void)x;
  PetscCall(DMPlexGetActivePoint(counter->dm, &cell));
  u[n - 1] += ++counter->num_calls + 1e6 * (double)cell;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePrescribedPair(PairSpec spec, Pair *pair) {
  PetscFunctionBeginUser;
  PetscCall(CreatePair(spec, pair));
  for (int i = 0; i < 2; i++) {
    PetscCall(Prescribe(pair->dms[i], 0, 0));
    if (!spec.element) PetscCall(Prescribe(pair->dms[i], 0, 2));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With a label, its values 2 and 1 in that order, and the first component where the mode lets it choose. */
static PetscErrorCode CompareProjections(Pair *pair, Function *functions[], InsertMode mode, const char label_name[],
                                         PetscReal tolerance) {
  PetscFunctionBeginUser;
  PetscCall(ResetPair(pair));
  for (int i = 0; i < 2; i++) {
    Counter counter = {.dm = pair->dms[i]};
    void *contexts[] = {&counter, &counter, &counter};
    DMLabel label;

    if (label_name) {
      PetscCall(DMGetLabel(counter.dm, label_name, &label));
      PetscCall(DMProjectFunctionLabelLocal(counter.dm, 0.3, label, 2, (PetscInt[]){2, 1}, 1, (PetscInt[]){0},
                                            functions, contexts, mode, pair->locals[i]));
    } else {
      PetscCall(DMProjectFunctionLocal(counter.dm, 0.3, functions, contexts, mode, pair->locals[i]));
    }
  }
  PetscCall(ExpectSameLocals(pair, tolerance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ExpectCount(const char event[], int expected) {
  int count;

  PetscFunctionBeginUser;
  PetscCall(GetLogged(event, &count, NULL));
  PetscCheck(count == expected, PETSC_COMM_SELF, PETSC_ERR_PLIB, "%s ran %d times, not %d", event, count, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectionMatchesPetsc(void) {
  static const InsertMode modes[] = {INSERT_VALUES, INSERT_ALL_VALUES, INSERT_BC_VALUES, ADD_VALUES, ADD_ALL_VALUES};
  int count = 0;
  DMLabel label;
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CatchLines());
  for (const PairSpec *spec = pair_specs; spec->degree > 0; spec++, count += 13) {
    PetscCall(CreatePrescribedPair(*spec, &pair));
    PetscCall(CompareProjections(&pair, (Function *[]){Position, Position, Position}, INSERT_ALL_VALUES, NULL,
                                 GetPositionTolerance(*spec)));
    PetscCall(CompareProjections(&pair, (Function *[]){NULL, CountCalls, CountCalls}, INSERT_VALUES, NULL, 0));
    PetscCall(CompareProjections(&pair, (Function *[]){Wave, Wave, NULL}, INSERT_VALUES, "region", 1e-13));
    for (int i = 0; i < 2; i++) {
      PetscCall(DMGetLabel(pair.dms[i], "wall", &label));
      PetscCall(DMPlexLabelAddCells(pair.dms[i], label));
    }
    for (size_t m = 0; m < PETSC_STATIC_ARRAY_LENGTH(modes); m++) {
      PetscCall(CompareProjections(&pair, (Function *[]){Wave, NULL, Wave}, modes[m], NULL, 1e-13));
      PetscCall(CompareProjections(&pair, (Function *[]){CountCalls, CountCalls, NULL}, modes[m], "wall", 0));
    }
    PetscCall(DestroyPair(&pair));
  }
  PetscCall(ExpectLine(NULL));
  PetscCall(ExpectCount("SumacProject", count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* These meshes are large enough for a function with no side effect to be called once at each node. */
static PetscErrorCode LargeProjectionMatchesPetsc(void) {
  static const PairSpec specs[] = {
      {.options = "-dm_plex_simplex 0 -dm_plex_box_faces 64,64 -dm_plex_box_bd periodic,none", .degree = 4},
      {.mesh = {.dim = 2, .cells = SIMPLICES, .refinements = 5}, .degree = 4}};
  PetscInt num_cells;
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(CatchLines());
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(specs); i++) {
    const PetscReal tolerance = GetPositionTolerance(specs[i]);

    PetscCall(CreatePrescribedPair(specs[i], &pair));
    PetscCall(DMPlexGetHeightStratum(pair.dms[OURS], 0, NULL, &num_cells));
    Expect(num_cells * (specs[i].options ? 25 : 15) > 100000);
    PetscCall(CompareProjections(&pair, (Function *[]){Position, Position, Position}, INSERT_VALUES, NULL, tolerance));
    PetscCall(CompareProjections(&pair, (Function *[]){Position, NULL, NULL}, INSERT_BC_VALUES, NULL, tolerance));
    PetscCall(CompareProjections(&pair, (Function *[]){CountCalls, NULL, Position}, INSERT_VALUES, NULL, tolerance));
    PetscCall(DestroyPair(&pair));
  }
  PetscCall(ExpectLine(NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareDifferences(Pair *pair, int num_fields) {
  Function *functions[] = {Wave, Position, Wave};
  PetscReal norms[2][4];
  Vec u;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(DMCreateGlobalVector(pair->dms[i], &u));
    PetscCall(DMProjectFunction(pair->dms[i], 0.1, (Function *[]){Wave, Wave, Wave}, NULL, INSERT_VALUES, u));
    PetscCall(DMComputeL2Diff(pair->dms[i], 0.4, functions, NULL, u, &norms[i][0]));
    PetscCall(DMComputeL2FieldDiff(pair->dms[i], 0.5, functions, NULL, u, &norms[i][1]));
    PetscCall(VecDestroy(&u));
  }
  for (int k = 0; k <= num_fields; k++) {
    Expect(norms[PETSCS][k] > 0);
    PetscCall(ExpectSameNumbers("L2 difference", norms[OURS][k], norms[PETSCS][k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The conditions' line about tracing is not what is tested here. */
static PetscErrorCode InsertOnce(Pair *pair) {
  PetscFunctionBeginUser;
  PetscCall(ResetPair(pair));
  PetscCall(DMPlexInsertBoundaryValues(pair->dms[OURS], PETSC_TRUE, pair->locals[OURS], 0, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode L2DifferenceMatchesPetsc(void) {
  int count = 0;
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  for (const PairSpec *spec = pair_specs; spec->degree > 0; spec++, count += 2) {
    PetscCall(CreatePrescribedPair(*spec, &pair));
    PetscCall(InsertOnce(&pair));
    PetscCall(CatchLines());
    PetscCall(CompareDifferences(&pair, 3));
    PetscCall(ExpectLine(NULL));
    PetscCall(DestroyPair(&pair));
  }
  PetscCall(ExpectCount("SumacL2Diff", count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareWaves(Pair *pair, const char line[]) {
  PetscFunctionBeginUser;
  PetscCall(CatchLines());
  PetscCall(CompareProjections(pair, (Function *[]){Wave, Wave, Wave}, INSERT_ALL_VALUES, NULL, 1e-13));
  PetscCall(ExpectLine(line));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc follows coordinates that are changed in place, but keeps the old ones when the DM gets a new vector. */
static PetscErrorCode MoveMeshes(Pair *pair, bool in_place, PetscScalar factor) {
  Vec old, moved;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(DMGetCoordinatesLocal(pair->dms[i], &old));
    PetscCall(VecDuplicate(old, &moved));
    PetscCall(VecCopy(old, moved));
    PetscCall(VecScale(in_place ? old : moved, factor));
    if (!in_place) PetscCall(DMSetCoordinatesLocal(pair->dms[i], moved));
    PetscCall(VecDestroy(&moved));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectionLeavesTheRestToPetsc(void) {
  PetscObject fe;
  DMLabel label;
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(CreatePair((PairSpec){.mesh = {.dim = 2}, .element = raviart_thomas_on_squares}, &pair));
  PetscCall(CompareWaves(&pair, "field 0 are not values at points"));
  PetscCall(CatchLines());
  PetscCall(CompareDifferences(&pair, 1));
  PetscCall(ExpectLine("PETSc computes L2 differences"));
  PetscCall(DestroyPair(&pair));

  PetscCall(CreatePair((PairSpec){.mesh = {.dim = 2}, .degree = 2}, &pair));
  PetscCall(CompareWaves(&pair, NULL));
  PetscCall(MoveMeshes(&pair, true, 2));
  PetscCall(CompareWaves(&pair, NULL));
  PetscCall(MoveMeshes(&pair, false, 1));
  PetscCall(CompareWaves(&pair, NULL));
  PetscCall(MoveMeshes(&pair, false, 2));
  PetscCall(CompareWaves(&pair, "coordinate field is not that of its coordinates"));
  PetscCall(DestroyPair(&pair));

  PetscCall(CreatePair((PairSpec){.mesh = {.dim = 2}, .element = "-petscspace_degree 2"}, &pair));
  for (int i = 0; i < 2; i++) {
    PetscCall(DMGetLabel(pair.dms[i], "region", &label));
    PetscCall(DMPlexLabelComplete(pair.dms[i], label));
    PetscCall(DMGetField(pair.dms[i], 0, NULL, &fe));
    PetscCall(DMAddField(pair.dms[i], label, fe));
    PetscCall(DMCreateDS(pair.dms[i]));
  }
  PetscCall(ResetPair(&pair));
  PetscCall(CatchLines());
  for (int i = 0; i < 2; i++) {
    PetscCall(DMGetLabel(pair.dms[i], "region", &label));
    PetscCall(DMProjectFunctionLabelLocal(pair.dms[i], 0, label, 1, (PetscInt[]){1}, 0, NULL,
                                          (Function *[]){Wave, Position}, NULL, INSERT_VALUES, pair.locals[i]));
  }
  PetscCall(ExpectLine("the DM has regions"));
  PetscCall(ExpectSameLocals(&pair, 0));
  PetscCall(DestroyPair(&pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Refuse(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                             void *context) {
  PetscFunctionBeginUser;
  (void)dim, (void)time, (void)x, (void)n, (void)u;
  PetscCheck(!*(bool *)context, PETSC_COMM_SELF, PETSC_ERR_USER, "no value here");
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectionPassesOnErrorsAndNeedsNoOtherRank(void) {
  Function *functions[] = {Refuse, Refuse, Refuse};
  bool refuses = true;
  void *contexts[] = {&refuses, &refuses, &refuses};
  PetscMPIInt rank, size;
  PetscReal norms[3];
  DMField field;
  Pair pair;
  Vec u;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscCall(CreatePrescribedPair((PairSpec){.mesh = {.dim = 2}, .degree = 2}, &pair));
  PetscCall(ResetPair(&pair));
  for (int i = 0; i < 2; i++) {
    PetscCall(DMGetCoordinateField(pair.dms[i], &field));
    if (rank < size - 1) continue;
    PetscCall(
        DMProjectFunctionLocal(pair.dms[i], 0, (Function *[]){Wave, Wave, Wave}, NULL, INSERT_VALUES, pair.locals[i]));
    PetscCall(DMPlexInsertBoundaryValues(pair.dms[i], PETSC_TRUE, pair.locals[i], 1, NULL, NULL, NULL));
  }
  PetscCall(ExpectSameLocals(&pair, 1e-13));

  DM dm = pair.dms[OURS];
  Vec local = pair.locals[OURS];
  PetscCall(DMCreateGlobalVector(dm, &u));
  ExpectError("no value here", DMProjectFunctionLocal(dm, 0, functions, contexts, INSERT_VALUES, local));
  ExpectError("insert mode", DMProjectFunctionLocal(dm, 0, functions, contexts, MAX_VALUES, local));
  refuses = rank == size - 1;
  ExpectError("no value here", DMComputeL2Diff(dm, 0, functions, contexts, u, norms));
  ExpectError("no value here", DMComputeL2FieldDiff(dm, 0, functions, contexts, u, norms));
  ExpectError("field 1 has none", DMComputeL2Diff(dm, 0, (Function *[]){Wave, NULL, Wave}, NULL, u, norms));
  PetscCall(CompareDifferences(&pair, 3));
  PetscCall(VecDestroy(&u));
  PetscCall(DestroyPair(&pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A projection has made the mesh on each rank alone, and the term goes on from there. */
static PetscErrorCode ProjectionServesMixedMeshes(void) {
  Function *functions[] = {Position};
  PetscScalar integrals[2];
  PetscReal norms[2];
  Vec u, product;
  Mat M;
  DM dm;

  PetscFunctionBeginUser;
  for (int dim = 2; dim <= 3; dim++) {
    PetscCall(CreateScalarSpace((MeshSpec){.dim = dim, .cells = MIXED, .flat_walls = true}, 2, false, &dm));
    PetscCall(DMSetMatType(dm, MATSUMAC));
    PetscCall(Interpolate(dm, Position, 0, &u));
    PetscCall(VecDuplicate(u, &product));
    PetscCall(DMComputeL2Diff(dm, 0, functions, NULL, u, &norms[0]));
    PetscCall(VecZeroEntries(product));
    PetscCall(DMComputeL2FieldDiff(dm, 0, functions, NULL, product, &norms[1]));
    PetscCall(AddGalleryTerm(dm, "m", "mass", 0, NULL));
    PetscCall(CreateMatrix(dm, MATSUMAC, "m", &M));
    PetscCall(MatMult(M, u, product));
    PetscCall(VecSum(product, &integrals[0]));
    PetscCall(VecDot(product, u, &integrals[1]));
    Expect(norms[0] < 1e-14);
    PetscCall(ExpectSameNumbers("integral of x", integrals[0], 0.5));
    PetscCall(ExpectSameNumbers("square of the norm of x", norms[1] * norms[1], integrals[1]));
    PetscCall(MatDestroy(&M));
    PetscCall(VecDestroy(&product));
    PetscCall(VecDestroy(&u));
    PetscCall(DMDestroy(&dm));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test projection_tests[] = {
    {"projection_matches_petsc", ProjectionMatchesPetsc},
    {"large_projection_matches_petsc", LargeProjectionMatchesPetsc},
    {"l2_difference_matches_petsc", L2DifferenceMatchesPetsc},
    {"projection_leaves_the_rest_to_petsc", ProjectionLeavesTheRestToPetsc},
    {"projection_passes_on_errors_and_needs_no_other_rank", ProjectionPassesOnErrorsAndNeedsNoOtherRank},
    {"projection_serves_mixed_meshes", ProjectionServesMixedMeshes},
    {0}};
