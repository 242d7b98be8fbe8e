/* Essential values on a DM that has chosen Sumac, against PETSc's own on one that has not. */
#include "pairs.h"

#include <petscts.h>
#include <sumac/private/trace.h>

typedef struct {
  double size;
  int axis;
} Load;

TRACEABLE static PetscErrorCode Pull(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                     void *context) {
  const Load *load = context;

  for (int c = 0; c < n; c++) u[c] = load->size * sin(x[load->axis] + c * time) + (x[dim - 1] > 0.3 ? time : 0);
  return PETSC_SUCCESS;
}

TRACEABLE static PetscErrorCode Hold(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                     void *context) {
  (void)dim, (void)time, (void)context;
  u[n - 1] = 1 + x[0];
  return PETSC_SUCCESS;
}

static PetscErrorCode CountCalls(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                                 void *context) {
  ++*(int *)context;
  return Wave(dim, time, x, n, u, NULL);
}

static PetscErrorCode TellCell(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[],
                               void *context) {
  PetscInt cell;

  (void)dim, (void)x, (void)n;
  const PetscErrorCode code = DMPlexGetActivePoint(context, &cell);
  u[0] = (double)cell + time;
  return code;
}

TRACEABLE static PetscErrorCode FailLater(PetscInt dim, PetscReal time, const PetscReal x[], PetscInt n,
                                          PetscScalar u[], void *context) {
  (void)dim, (void)n, (void)context;
  u[0] = x[0];
  return time > 1 ? PETSC_ERR_USER : PETSC_SUCCESS;
}

typedef struct {
  Function *function, *rate;
  void *context; /* NULL for the DM. */
  PetscInt num_walls, walls[2], num_components, components[2];
  DMBoundaryConditionType type;
} Condition;

static PetscErrorCode AddCondition(Pair *pair, Condition c) {
  DMLabel label;

  PetscFunctionBeginUser;
  for (int i = 0; i < 2; i++) {
    PetscCall(DMGetLabel(pair->dms[i], "wall", &label));
    PetscCall(DMAddBoundary(pair->dms[i], c.type ? c.type : DM_BC_ESSENTIAL, "wall", label, c.num_walls, c.walls, 0,
                            c.num_components, c.components, (void (*)(void))c.function, (void (*)(void))c.rate,
                            c.context ? c.context : pair->dms[i], NULL));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSquares(Function *function, void *context, Pair *pair) {
  PetscFunctionBeginUser;
  PetscCall(CreatePair((PairSpec){.mesh = {.dim = 2}, .element = "-petscspace_degree 2"}, pair));
  PetscCall(AddCondition(pair, (Condition){.function = function, .context = context, .num_walls = 2, .walls = {1, 2}}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

enum { RATES = 1, CORRECTION = 2 };

static PetscErrorCode CompareInsertions(Pair *pair, PetscReal time, int flags, PetscReal tolerance) {
  PetscFunctionBeginUser;
  PetscCall(ResetPair(pair));
  for (int i = 0; i < 2; i++) {
    PetscObject mark = flags & CORRECTION ? (PetscObject)pair->dms[i] : NULL;

    PetscCall(PetscObjectCompose((PetscObject)pair->locals[i], "__Vec_bc_zero__", mark));
    PetscCall((flags & RATES ? DMPlexInsertTimeDerivativeBoundaryValues : DMPlexInsertBoundaryValues)(
        pair->dms[i], PETSC_TRUE, pair->locals[i], time, NULL, NULL, NULL));
  }
  PetscCall(ExpectSameLocals(pair, tolerance));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EssentialValuesMatchPetsc(void) {
  Load load = {2, 0};
  int count;
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  for (const PairSpec *spec = pair_specs; spec->degree > 0; spec++) {
    PetscCall(CreatePair(*spec, &pair));
    PetscCall(AddCondition(&pair, (Condition){Position, Pull, &load, 2, {2, 1}, 2, {0, 2}, DM_BC_ESSENTIAL}));
    PetscCall(AddCondition(&pair, (Condition){.num_walls = 1, .walls = {2}, .num_components = 1, .components = {1}}));
    PetscCall(AddCondition(&pair, (Condition){.function = TellCell, .num_walls = 1, .walls = {1}}));
    PetscCall(AddCondition(&pair, (Condition){Wave, Wave, NULL, 1, {1}, 0, {0}, DM_BC_NATURAL}));
    PetscCall(CompareInsertions(&pair, 0.5, 0, GetPositionTolerance(*spec)));
    PetscCall(CompareInsertions(&pair, 0.5, RATES, 1e-13));
    PetscCall(CompareInsertions(&pair, 0.5, CORRECTION, 0));
    PetscCall(CompareInsertions(&pair, 0.75, 0, GetPositionTolerance(*spec)));
    PetscCall(DestroyPair(&pair));
  }
  PetscCall(GetLogged("SumacEssential", &count, NULL));
  Expect(count > 0);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A build with no decoder for this machine traces nothing. */
static void DoNothing(void) {}
static bool CanTrace(void) {
  SumacGraph graph = SumacGraphCreate();
  SumacTrace trace = SumacTraceCreate(graph);
  SumacTraceResult result;
  const bool can = SumacTraceCall(trace, DoNothing, false, 0, NULL, &result) == SUMAC_SUCCESS;

  SumacTraceDestroy(&trace);
  SumacGraphDestroy(&graph);
  return can;
}

static PetscErrorCode ExpectEvaluations(Pair *pair, PetscReal time, int expected) {
  int counts[2];

  PetscFunctionBeginUser;
  PetscCall(GetLogged("SumacEssential", &counts[0], NULL));
  PetscCall(CompareInsertions(pair, time, 0, 1e-13));
  PetscCall(GetLogged("SumacEssential", &counts[1], NULL));
  Expect(counts[1] - counts[0] == (CanTrace() ? expected : 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the vectors of CUDA and HIP tell where their values are. */
static PetscErrorCode ExpectNoCopyToHost(DM dm, Vec local, PetscReal time) {
  PetscOffloadMask mask;
  PetscBool is_on_gpu;

  PetscFunctionBeginUser;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)local, &is_on_gpu, VECSEQCUDA, VECSEQHIP, ""));
  PetscCall(VecSet(local, 1));
#if defined(PETSC_HAVE_DEVICE) && defined(PETSC_USE_LOG)
  const PetscLogDouble copies = petsc_gtoc_ct + (CanTrace() ? petsc_ctog_ct : 0);
#endif
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, time, NULL, NULL, NULL));
#if defined(PETSC_HAVE_DEVICE) && defined(PETSC_USE_LOG)
  Expect(!is_on_gpu || copies == petsc_gtoc_ct + (CanTrace() ? petsc_ctog_ct : 0));
#endif
  PetscCall(VecGetOffloadMask(local, &mask));
  Expect(!is_on_gpu || mask == PETSC_OFFLOAD_GPU);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EssentialValuesAreComputedOnlyWhenTheyChange(void) {
  Load load = {2, 0};
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CatchLines());
  PetscCall(CreateSquares(Pull, &load, &pair));
  PetscCall(ExpectEvaluations(&pair, 1, 1));
  PetscCall(ExpectEvaluations(&pair, 1, 0));
  PetscCall(ExpectEvaluations(&pair, 2, 1));
  PetscCall(ExpectNoCopyToHost(pair.dms[OURS], pair.locals[OURS], 3));
  load.size = -1;
  PetscCall(ExpectEvaluations(&pair, 3, 1));
  load.axis = 1;
  PetscCall(ExpectEvaluations(&pair, 3, 1));
  PetscCall(ExpectEvaluations(&pair, 4, 1));
  PetscCall(ExpectEvaluations(&pair, 4, 0));
  PetscCall(DestroyPair(&pair));
  PetscCall(ExpectLine(CanTrace() ? NULL : "is not traced"));

  PetscCall(CreateSquares(Hold, NULL, &pair));
  PetscCall(ExpectEvaluations(&pair, 1, 1));
  PetscCall(ExpectEvaluations(&pair, 2, 0));
  PetscCall(DestroyPair(&pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef enum { MOVE, RELABEL, REPLACE_FUNCTION, ADD_CONDITION, RENEW_SECTION, NUM_CHANGES } Change;

static PetscErrorCode MakeChange(DM dm, Change change, Load *load) {
  PetscInt start, end;
  Vec coordinates;
  DMLabel label;
  PetscDS ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(DMGetDS(dm, &ds));
  PetscCall(DMPlexGetDepthStratum(dm, 0, &start, &end));
  if (change == MOVE) PetscCall(VecScale(coordinates, 1.5));
  for (PetscInt vertex = start; change == RELABEL && vertex < end; vertex++)
    PetscCall(DMLabelClearValue(label, vertex, 2));
  if (change == REPLACE_FUNCTION)
    PetscCall(PetscDSUpdateBoundary(ds, 0, DM_BC_ESSENTIAL, NULL, NULL, -1, NULL, 0, -1, NULL, (void (*)(void))Pull,
                                    NULL, load));
  if (change == ADD_CONDITION)
    PetscCall(PetscDSAddBoundary(ds, DM_BC_ESSENTIAL, "more", label, 1, (PetscInt[]){1}, 0, 1, (PetscInt[]){1},
                                 (void (*)(void))Position, NULL, NULL, NULL));
  if (change == RENEW_SECTION) {
    PetscCall(DMClearFields(dm));
    PetscCall(AddField(dm, 2, 3, 0));
    PetscCall(DMSetLocalSection(dm, NULL));
    PetscCall(DMCreateDS(dm));
    PetscCall(Prescribe(dm, 0, 1));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EssentialValuesFollowChanges(void) {
  Load load = {2, 1};
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(CreateSquares(Hold, NULL, &pair));
  PetscCall(CompareInsertions(&pair, 1, 0, 1e-13));
  for (Change change = 0; change < NUM_CHANGES; change++) {
    for (int i = 0; i < 2; i++) PetscCall(MakeChange(pair.dms[i], change, &load));
    PetscCall(CompareInsertions(&pair, 1, 0, 1e-13));
  }
  PetscCall(DestroyPair(&pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void DoubleState(PetscInt dim, PetscInt num_fields, PetscInt num_aux, const PetscInt u_offsets[],
                        const PetscInt u_x_offsets[], const PetscScalar u[], const PetscScalar u_t[],
                        const PetscScalar u_x[], const PetscInt a_offsets[], const PetscInt a_x_offsets[],
                        const PetscScalar a[], const PetscScalar a_t[], const PetscScalar a_x[], PetscReal time,
                        const PetscReal x[], PetscInt num_constants, const PetscScalar constants[], PetscScalar f[]) {
  (void)dim, (void)num_fields, (void)num_aux, (void)u_offsets, (void)u_x_offsets, (void)u_t, (void)u_x, (void)a_offsets;
  (void)a_x_offsets, (void)a, (void)a_t, (void)a_x, (void)time, (void)num_constants, (void)constants;
  for (int c = 0; c < 2; c++) f[c] = isnan(u[c]) ? x[c] : 2 * u[c];
}

static PetscErrorCode ExpectHostCalls(Pair *pair, const char line[]) {
  PetscFunctionBeginUser;
  PetscCall(CatchLines());
  for (int i = 0; i < 2; i++) PetscCall(CompareInsertions(pair, 0.5 * i, 0, 1e-13));
  PetscCall(ExpectLine(line));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EssentialValuesNameWhatStaysOnTheHost(void) {
  int num_calls = 0;
  Pair pair;

  PetscFunctionBeginUser;
  PetscCall(CreateSquares(CountCalls, &num_calls, &pair));
  PetscCall(ExpectHostCalls(&pair, "on the host at every insertion"));
  num_calls = 0;
  PetscCall(DMPlexInsertBoundaryValues(pair.dms[OURS], PETSC_TRUE, pair.locals[OURS], 0.5, NULL, NULL, NULL));
  Expect(num_calls > 0);
  PetscCall(DestroyPair(&pair));

  PetscCall(CreateSquares(FailLater, NULL, &pair));
  PetscCall(ExpectHostCalls(&pair, "is not traced"));
  PetscCall(PetscPushErrorHandler(PetscReturnErrorHandler, NULL));
  const PetscErrorCode code =
      DMPlexInsertBoundaryValues(pair.dms[OURS], PETSC_TRUE, pair.locals[OURS], 2, NULL, NULL, NULL);
  PetscCall(PetscPopErrorHandler());
  Expect(code == PETSC_ERR_USER);
  PetscCall(CompareInsertions(&pair, 1, 0, 0));
  PetscCall(DestroyPair(&pair));

  PetscCall(CreateSquares(Hold, NULL, &pair));
  PetscCall(PushOptions("-mat_sumac_trace 0"));
  PetscCall(ExpectHostCalls(&pair, "-mat_sumac_trace is off"));
  PetscCall(PopOptions());
  PetscCall(DestroyPair(&pair));

  PetscCall(CreateSquares(Hold, NULL, &pair));
  PetscCall(AddCondition(&pair, (Condition){.function = (Function *)(void (*)(void))DoubleState,
                                            .num_walls = 1,
                                            .walls = {1},
                                            .type = DM_BC_ESSENTIAL_FIELD}));
  PetscCall(ExpectHostCalls(&pair, "depends on the state"));
  PetscCall(DestroyPair(&pair));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsertOnes(DM dm, PetscBool essential, Vec local, PetscReal time, Vec faces, Vec cells,
                                 Vec gradients) {
  (void)dm, (void)essential, (void)time, (void)faces, (void)cells, (void)gradients;
  return VecSet(local, 1);
}

/* The DM has not chosen Sumac, so the reference takes PETSc's own values. */
static PetscErrorCode EssentialValuesServeTermsAndYieldToTheUser(void) {
  int counts[2];
  PetscReal norm;
  Vec F;
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  PetscCall(CreateScalarSpace((MeshSpec){.dim = 2}, 2, true, &dm));
  PetscCall(ExpectPetscsTransportResidual(dm));
  PetscCall(GetLogged("SumacEssential", &counts[0], NULL));
  PetscCall(AddGalleryTerm(dm, "b", "diffusion", 0, NULL));
  PetscCall(DMCreateGlobalVector(dm, &F));
  PetscCall(DMSumacComputeResidual(dm, "b", 7, NULL, F));
  PetscCall(VecNorm(F, NORM_2, &norm));
  PetscCall(GetLogged("SumacEssential", &counts[1], NULL));
  Expect(counts[0] > 0 && counts[1] == counts[0] + 1 && norm > 0.01);
  PetscCall(PetscObjectComposeFunction((PetscObject)dm, "DMPlexInsertBoundaryValues_C", InsertOnes));
  PetscCall(AddGalleryTerm(dm, "b", "diffusion", 0, NULL));
  PetscCall(DMSumacComputeResidual(dm, "b", 8, NULL, F));
  PetscCall(VecNorm(F, NORM_2, &norm));
  Expect(norm < 1e-12);
  PetscCall(VecDestroy(&F));
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DmWithNoMatrixIsTakenOver(void) {
  Vec u, rate, F[2];
  int count;
  DM dm;
  TS ts;

  PetscFunctionBeginUser;
  PetscCall(PetscLogDefaultBegin());
  for (int i = PETSCS; i >= OURS; i--) {
    PetscCall(CreateSpecies((Species){.degree = 2, .diffusivity = 1, .prescribed = true, .in_time = true}, &dm));
    if (i == OURS) PetscCall(DMSetMatType(dm, MATSUMAC));
    PetscCall(Interpolate(dm, Wave, 0, &u));
    PetscCall(Interpolate(dm, Wave, 1, &rate));
    PetscCall(VecDuplicate(u, &F[i]));
    PetscCall(TSCreate(PETSC_COMM_WORLD, &ts));
    PetscCall(TSSetDM(ts, dm));
    PetscCall(TSComputeIFunction(ts, 0.5, u, rate, F[i], PETSC_FALSE));
    PetscCall(GetLogged("SumacResidual", &count, NULL));
    Expect(count == (i == OURS));
    PetscCall(GetLogged("SumacEssential", &count, NULL));
    Expect(count == (i == OURS));
    PetscCall(TSDestroy(&ts));
    PetscCall(VecDestroy(&u));
    PetscCall(VecDestroy(&rate));
    PetscCall(DMDestroy(&dm));
  }
  PetscCall(ExpectSameVectors("residual", F[OURS], F[PETSCS]));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&F[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test essential_tests[] = {
    {"essential_values_match_petsc", EssentialValuesMatchPetsc},
    {"essential_values_are_computed_only_when_they_change", EssentialValuesAreComputedOnlyWhenTheyChange},
    {"essential_values_follow_changes", EssentialValuesFollowChanges},
    {"essential_values_name_what_stays_on_the_host", EssentialValuesNameWhatStaysOnTheHost},
    {"essential_values_serve_terms_and_yield_to_the_user", EssentialValuesServeTermsAndYieldToTheUser},
    {"dm_with_no_matrix_is_taken_over", DmWithNoMatrixIsTakenOver},
    {0}};
