/* Inserts a DM's essential values. It keeps each condition's nodes until the mesh, the section, the labels or the
 * conditions change, so that an insertion costs the host the same on any mesh. */
#include "project/essential.h"
#include "sys/access.h"
#include "sys/choice.h"

#include <petsc/private/dmimpl.h>

static const char essential_key[] = "SumacEssential";

typedef struct {
  Nodes nodes;
  Formula formulas[ESSENTIAL_NUM_KINDS];
  Vec differences[2]; /* The derived rates, and the first values that they come from. */
} Condition;

typedef struct {
  PluginOptions options; /* For as long as the DM has not chosen Sumac. */
  bool is_for_terms;     /* During an insertion for terms. */
  PetscReal time_step;   /* For derived rates. */
  uint64_t key;
  PetscInt length; /* Of a local vector. */
  PluginDevice *device;
  PetscInt count;
  Condition *conditions; /* By the DM's boundaries. Each gets its nodes when it first has something to insert. */
} Essential;

static PetscErrorCode DropConditions(Essential *essential) {
  PetscFunctionBegin;
  for (; essential->count > 0; essential->count--) {
    Condition *condition = &essential->conditions[essential->count - 1];

    for (int kind = 0; kind < ESSENTIAL_NUM_KINDS; kind++) PetscCall(FormulaDestroy(&condition->formulas[kind]));
    for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&condition->differences[i]));
    PetscCall(NodesDestroy(&condition->nodes));
  }
  PetscCall(PetscFree(essential->conditions));
  essential->key = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyEssential(CompatContents contents) {
  Essential *essential = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(DropConditions(essential));
  PetscCall(PetscFree(essential));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetEssential(DM dm, Essential **essential) {
  PluginOptions options;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)dm, essential_key, (void **)essential));
  if (*essential) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginReadOptionsOfDM(dm, &options));
  PetscCall(PluginCallocSmall(1, essential));
  (*essential)->options = options;
  PetscCall(PluginAttach((PetscObject)dm, essential_key, *essential, DestroyEssential));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PlexFunctionFn *ChooseFunction(const PlexBoundary *boundary, EssentialKind kind) {
  if (kind == ESSENTIAL_DERIVED_RATES) return boundary->rate ? boundary->rate : boundary->function;
  return kind == ESSENTIAL_VALUES ? boundary->function : kind == ESSENTIAL_RATES ? boundary->rate : NULL;
}

static bool InsertsValues(const PlexBoundary *boundary, EssentialKind kind) {
  return boundary->type == DM_BC_ESSENTIAL && (kind == ESSENTIAL_ZEROS || ChooseFunction(boundary, kind));
}

/* PETSc inserts nothing for DM_BC_ESSENTIAL_BD_FIELD. */
static PetscErrorCode FindWork(DM dm, EssentialKind kind, bool *has_work) {
  PlexBoundary boundary;
  PetscInt count;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexCountBoundaries(dm, &count));
  for (PetscInt b = 0; b < count; b++) {
    PetscCall(PlexGetBoundary(dm, b, &boundary));
    if (!(boundary.type & DM_BC_ESSENTIAL)) continue;
    PetscCall(PlexGetFE(dm, boundary.field, &fe));
    PluginCheck(boundary.type != DM_BC_ESSENTIAL_FIELD || !(boundary.function || boundary.rate), PETSC_ERR_SUP,
                "a condition of the type DM_BC_ESSENTIAL_FIELD depends on the state.");
    if (!InsertsValues(&boundary, kind)) continue;
    PluginCheck(boundary.label, PETSC_ERR_ARG_WRONGSTATE, "an essential condition has no label.");
    *has_work = true;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A label's state lags behind its changes, but a stratum that has changed gets a new index set. */
static PetscErrorCode MixCondition(uint64_t *hash, DM dm, const PlexBoundary *boundary) {
  PetscFunctionBegin;
  PluginMix(hash, boundary->type);
  if (boundary->type != DM_BC_ESSENTIAL || !boundary->label) PetscFunctionReturn(PETSC_SUCCESS);
  PluginMix(hash, boundary->field);
  PluginMix(hash, boundary->num_components);
  for (PetscInt i = 0; i < boundary->num_components; i++) PluginMix(hash, boundary->components[i]);
  for (PetscInt v = 0; v < boundary->num_values; v++) {
    PLUGIN_SCOPED_OBJECT IS points = NULL;
    DM aux_dm = NULL;
    Vec aux = NULL;

    PetscCall(DMLabelGetStratumIS(boundary->label, boundary->values[v], &points));
    PetscCall(PluginMixIdentity(hash, points));
    if (v == 0) PetscCall(DMGetAuxiliaryVec(dm, boundary->label, boundary->values[v], 0, &aux));
    if (aux) PetscCall(VecGetDM(aux, &aux_dm));
    PluginMix(hash, aux_dm ? aux_dm->dim : dm->dim);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropIfChanged(DM dm, const PluginOptions *options, Essential *essential) {
  PlexBoundary boundary;
  uint64_t key = 1;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(PlexMixCoordinates(&key, dm));
  PetscCall(PluginMixIdentity(&key, dm->coordinates[0].field));
  PetscCall(SpaceMixLayout(&key, dm, false));
  PluginMixString(&key, dm->vectype);
  PluginMix(&key, options->backend == MAT_SUMAC_BACKEND_CPU);
  PetscCall(PlexCountBoundaries(dm, &count));
  for (PetscInt b = 0; b < count; b++) {
    PetscCall(PlexGetBoundary(dm, b, &boundary));
    PetscCall(MixCondition(&key, dm, &boundary));
  }
  if (key == essential->key) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DropConditions(essential));
  PetscCall(PluginCallocSmall(count, &essential->conditions));
  essential->count = count;
  essential->key = key;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareConditions(DM dm, const PluginOptions *options, EssentialKind kind, Essential *essential,
                                        bool *has_work) {
  PLUGIN_SCOPED_BY(HostMeshDestroy) HostMesh host = {0};
  PlexBoundary boundary;

  PetscFunctionBegin;
  PetscCall(FindWork(dm, kind, has_work));
  if (!*has_work) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(HostMeshCheckDM(dm));
  PetscCall(CoordinateFieldPrepare(dm));
  PetscCall(DropIfChanged(dm, options, essential));
  for (PetscInt b = 0; b < essential->count; b++) {
    Condition *condition = &essential->conditions[b];

    PetscCall(PlexGetBoundary(dm, b, &boundary));
    if (!InsertsValues(&boundary, kind) || condition->nodes.sf) continue;
    if (!host.dm) {
      PetscCall(HostMeshCreate(dm, options, &host));
      PetscCall(CoordinateFieldMatch(&host));
      essential->length = host.space->length;
      essential->device = host.space->device;
    }
    PetscCall(NodesDestroy(&condition->nodes));
    PetscCall(NodesCreate(&host, &boundary, &condition->nodes));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Differences of second order at three later times. They are exactly zero for constant values, and do not see a jump at
 * the present time, as where a load is switched on. */
static PetscErrorCode DeriveRates(Condition *condition, const PlexBoundary *boundary, Occasion occasion,
                                  PetscReal time_step) {
  const PetscReal step = 1e-4 * time_step, now = occasion.time;
  Formula *formula = &condition->formulas[ESSENTIAL_DERIVED_RATES];
  Vec *rates = &condition->differences[0], *first = &condition->differences[1];

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++)
    if (!condition->differences[i]) PetscCall(NodesCreateValues(&condition->nodes, &condition->differences[i]));
  for (int k = 0; k < 3; k++) {
    occasion.time = now + (k + 1) * step;
    PetscCall(FormulaUpdate(formula, boundary->function, boundary->context, &occasion));
    if (k == 0) PetscCall(VecCopy(formula->values, *first));
    if (k == 1) PetscCall(VecWAXPY(*rates, -1, *first, formula->values));
  }
  PetscCall(VecAYPX(*first, -1, formula->values));
  PetscCall(VecAXPBY(*rates, -1.5 / step, 4 / step, *first));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where conditions meet, the last wins. */
static PetscErrorCode InsertConditions(DM dm, const PluginOptions *options, EssentialKind kind,
                                       const Essential *essential, PetscReal time, Vec local) {
  PlexBoundary boundary;

  PetscFunctionBegin;
  PetscCall(HostMeshCheckVector(essential->length, local));
  PetscCall(PluginDeviceFollowStream(essential->device));
  for (PetscInt b = 0; b < essential->count; b++) {
    const Nodes *nodes = &essential->conditions[b].nodes;
    Formula *formula = &essential->conditions[b].formulas[kind];

    PetscCall(PlexGetBoundary(dm, b, &boundary));
    if (!InsertsValues(&boundary, kind)) continue;
    const Occasion occasion = {dm, nodes, options, essential->device, time};
    const bool derives = kind == ESSENTIAL_DERIVED_RATES && !boundary.rate;
    PetscCall(derives ? DeriveRates(&essential->conditions[b], &boundary, occasion, essential->time_step)
                      : FormulaUpdate(formula, ChooseFunction(&boundary, kind), boundary.context, &occasion));
    AccessOrderMessages(essential->device, nodes->sf);
    PetscCall(NodesInsert(nodes, derives ? essential->conditions[b].differences[0] : formula->values, local));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EssentialInsert(DM dm, EssentialKind kind, PetscReal time, Vec local, bool *is_done) {
  const PluginOptions *options;
  PetscObject is_correction;
  unsigned own_types = 0;
  bool has_work = false;
  PluginFailure failure;
  Essential *essential;
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(PluginGetChoice(dm, &options));
  PetscCall(PluginGetAttached((PetscObject)dm, essential_key, (void **)&essential));
  if (dm->localSection) PetscCall(PlexGetSectionTypes(dm, &own_types));
  if (!options && !own_types && !(essential && essential->is_for_terms)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetEssential(dm, &essential));
  if (!options) options = &essential->options;
  PetscCall(DMGetDS(dm, &ds));
  if (kind == ESSENTIAL_VALUES) PetscCall(CompatRenewBoundaryLabels(ds, dm));
  PetscCall(PetscObjectQuery((PetscObject)local, "__Vec_bc_zero__", &is_correction));
  const EssentialKind inserted = is_correction ? ESSENTIAL_ZEROS : kind;
  PluginTry(&failure, PrepareConditions(dm, options, inserted, essential, &has_work));
  if (failure.code) {
    PetscCall(HostMeshFallBack(dm, "PETSc inserts essential values on the host", &failure));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (has_work) PetscCall(InsertConditions(dm, options, inserted, essential, time, local));
  *is_done = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EssentialInsertForTerms(DM dm, PetscReal time, Vec local) {
  Essential *essential;

  PetscFunctionBegin;
  PetscCall(GetEssential(dm, &essential));
  essential->is_for_terms = true;
  const PetscErrorCode code = DMPlexInsertBoundaryValues(dm, PETSC_TRUE, local, time, NULL, NULL, NULL);
  essential->is_for_terms = false;
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Where PETSc inserts the values, it gives no rate to a condition that has no function for one. These are the
 * differences of DeriveRates(). */
static PetscErrorCode AddDifferenceOfValues(DM dm, PetscReal time, PetscReal time_step, Vec local) {
  const PetscReal step = 1e-4 * time_step;
  PLUGIN_SCOPED_OBJECT Vec first = NULL;
  PLUGIN_SCOPED_OBJECT Vec later = NULL;

  PetscFunctionBegin;
  PetscCall(DMCreateLocalVector(dm, &first));
  PetscCall(DMCreateLocalVector(dm, &later));
  PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, first, time + step, NULL, NULL, NULL));
  for (int k = 2; k <= 3; k++) {
    PetscCall(DMPlexInsertBoundaryValues(dm, PETSC_TRUE, later, time + k * step, NULL, NULL, NULL));
    PetscCall(VecAXPY(later, -1, first));
    PetscCall(VecAXPY(local, (k == 2 ? 4 : -1.5) / step, later));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EssentialInsertRatesForTerms(DM dm, PetscReal time, PetscReal time_step, Vec local) {
  Essential *essential;
  bool is_done = false;

  PetscFunctionBegin;
  PetscCall(GetEssential(dm, &essential));
  essential->is_for_terms = true;
  essential->time_step = time_step;
  const PetscErrorCode code = EssentialInsert(dm, ESSENTIAL_DERIVED_RATES, time, local, &is_done);
  essential->is_for_terms = false;
  PetscCall(code);
  if (!is_done) PetscCall(AddDifferenceOfValues(dm, time, time_step, local));
  if (!is_done) PetscCall(DMPlexInsertTimeDerivativeBoundaryValues(dm, PETSC_TRUE, local, time, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}
