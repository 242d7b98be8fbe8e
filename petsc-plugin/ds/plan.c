/* Decides how each integral is computed, alike on all ranks, and keeps its terms up to date. */
#include "ds/ds.h"

enum { NUM_VERIFIED = 3, MOST_CHANGES = 8 };

/* One update. */
typedef struct {
  Plan *plan;
  Refusals *refusals;
  Integrals *integrals;
  MPI_Comm comm;
  PluginDevice *device;
  uint64_t signature;
  bool is_stale;
} Planner;

static void MixOffsets(uint64_t *hash, PetscInt num_fields, const PetscInt offsets[]) {
  for (PetscInt f = 0; offsets && f <= num_fields; f++) PluginMix(hash, offsets[f]);
  PluginMix(hash, -1);
}

/* A boundary's stored geometry follows its faces, the coordinates and the quadrature. */
static PetscErrorCode MixFaces(uint64_t *hash, const Integral *integral) {
  PLUGIN_SCOPED_OBJECT IS faces = NULL;
  PetscQuadrature quadrature;
  const PetscInt *numbers;
  PetscInt count;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(IntegralGetItems(integral, &faces));
  PetscCall(ISGetLocalSize(faces, &count));
  PetscCall(ISGetIndices(faces, &numbers));
  MixOffsets(hash, count - 1, numbers);
  PetscCall(ISRestoreIndices(faces, &numbers));
  PetscCall(PlexMixCoordinates(hash, integral->state->dm));
  PetscCall(PlexGetFE(integral->state->dm, integral->fields[0], &fe));
  PetscCall(PetscFEGetFaceQuadrature(fe, &quadrature));
  PetscCall(PluginMixIdentity(hash, quadrature));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MixIntegral(uint64_t *hash, const Integral *i) {
  const int64_t facts[] = {i->part, i->derives, i->boundary, i->dim, i->num_points, i->num_constants, !i->constants};
  PetscInt num_cells = 0;

  PetscFunctionBegin;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(facts); k++) PluginMix(hash, facts[k]);
  MixOffsets(hash, i->num_fields - 1, i->fields);
  MixOffsets(hash, i->num_fields, i->offsets);
  MixOffsets(hash, i->num_aux_fields, i->aux_offsets);
  for (const Call *call = i->calls; call < i->calls + i->num_calls; call++) {
    const int64_t own[] = {(intptr_t)call->function, call->part, call->order, call->test, call->trial, call->on_host};

    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(own); k++) PluginMix(hash, own[k]);
  }
  if (IntegralIsOnFaces(i)) PetscFunctionReturn(MixFaces(hash, i));
  if (i->label) PetscCall(DMLabelGetStratumSize(i->label, i->value, &num_cells));
  PluginMix(hash, num_cells);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefreshTraces(Planner *p) {
  const Integrals *integrals = p->integrals;
  Plan *plan = p->plan;

  PetscFunctionBegin;
  PetscCall(IntegralsHash(integrals, integrals->count, &p->signature));
  if (p->signature != plan->domains) FormMarkChanged(plan->form);
  if (p->signature != plan->domains) FormMarkChanged(plan->storing);
  plan->domains = p->signature;
  PluginMix(&p->signature, p->device->backend);
  for (int i = 0; i < integrals->count; i++) PetscCall(MixIntegral(&p->signature, &integrals->at[i]));
  p->is_stale = p->signature != plan->signature;
  for (int i = 0; i < integrals->count && p->signature == plan->signature; i++) {
    if (PhysicsRefresh(&plan->physics[i], &integrals->at[i])) continue;
    p->is_stale = true;
    if (plan->num_changes >= MOST_CHANGES)
      PetscCall(RefusalsAddAll(p->refusals, integrals, &integrals->at[i],
                               "an integer or a pointer that it reads keeps changing, and each value needs a kernel"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyPhysics(Plan *plan) {
  PetscFunctionBegin;
  plan->signature = 0;
  while (plan->count > 0) PetscCall(PhysicsDestroy(&plan->physics[--plan->count]));
  PetscCall(PetscFree(plan->physics));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TraceIntegrals(Planner *p) {
  SUMAC_HOLD_TRAPS(true);
  const Integrals *integrals = p->integrals;
  Plan *plan = p->plan;

  PetscFunctionBegin;
  PetscCall(DestroyPhysics(plan));
  if (integrals->at->part == DS_RESIDUAL) PetscCall(BoundariesCheckResidual(integrals));
  PetscCall(PetscCalloc1(integrals->count, &plan->physics));
  plan->count = integrals->count;
  plan->num_verified = 0;
  for (int i = 0; i < integrals->count; i++) {
    Physics *physics = &plan->physics[i];
    bool has_failed = false;

    physics->device = p->device;
    PetscCall(PhysicsCreate(integrals, &integrals->at[i], p->refusals, physics));
    PetscCall(PhysicsFindOutputs(physics, &integrals->at[i]));
    PetscCall(PhysicsCheckGraph(physics, &has_failed));
    if (has_failed)
      PetscCall(
          RefusalsAddAll(p->refusals, integrals, &integrals->at[i], "its graph is too large or has no derivative"));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An application may give each rank the forms of only those faces that it has. Collective. */
static PetscErrorCode HaveSameBoundaries(const Planner *p, bool *have) {
  uint64_t hashes[2] = {0};

  PetscFunctionBegin;
  for (int i = 0; i < p->integrals->count; i++) PluginMix(hashes, p->integrals->at[i].boundary + 2);
  hashes[1] = ~hashes[0];
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, hashes, 2, MPI_UINT64_T, MPI_MAX, p->comm));
  *have = hashes[1] == ~hashes[0];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What an integral has on some rank. */
enum { HAS_OUTPUTS = 1, HAS_STORED = 2, HAS_ESCAPE = 4, HAS_HOST_CALL = 8 };

static int FindNeeds(const Physics *physics, const Integral *integral) {
  int needs = (physics->stored.count > 0 ? HAS_STORED : 0) | (physics->escape != SUMAC_ZERO ? HAS_ESCAPE : 0);

  for (int j = 0; j < IntegralCountJets(integral); j++) needs |= physics->outputs[j] != SUMAC_ZERO ? HAS_OUTPUTS : 0;
  for (const Call *call = integral->calls; call < integral->calls + integral->num_calls; call++)
    needs |= call->on_host && CallIsNeeded(integral, call) ? HAS_HOST_CALL : 0;
  return needs;
}

static PetscErrorCode CreateFaceData(const Planner *p, const Mesh *mesh, int i) {
  PetscFunctionBegin;
  PluginCallAgreed(p->comm, FacesCreateData(&p->integrals->at[i], mesh, p->device, &p->plan->physics[i].face_data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's routine for a matrix takes all the values of a boundary at once. `why` may be NULL. Collective. */
static PetscErrorCode LeaveBoundary(const Planner *p, PetscInt boundary, const char why[]) {
  PetscFunctionBegin;
  p->plan->leaves_boundaries = true;
  for (int i = p->integrals->num_regions; i < p->integrals->count; i++)
    p->plan->physics[i].is_left |= boundary < 0 || p->integrals->at[i].boundary == boundary;
  if (why) PetscCall(PluginAnnounce(p->comm, false, "PETSc integrates a boundary on the host", why));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode ChooseForBoundary(const Planner *p, int i, int needs) {
  PLUGIN_SCOPED_BY(MeshDestroy) Mesh *mesh = NULL;
  const Integral *integral = &p->integrals->at[i];
  PluginFailure failure;

  PetscFunctionBegin;
  if (needs & HAS_HOST_CALL) PetscFunctionReturn(LeaveBoundary(p, integral->boundary, NULL));
  if (!(needs & (HAS_OUTPUTS | HAS_ESCAPE)) || p->plan->physics[i].is_left) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MeshGet(integral->state->dm, &mesh));
  PluginTry(&failure, CreateFaceData(p, mesh, i));
  PetscCheck(!failure.code || failure.code == PETSC_ERR_SUP || failure.code == PETSC_ERR_ARG_INCOMP, p->comm,
             (PetscErrorCode)failure.code, "sumac: %s", failure.message);
  if (failure.code) PetscCall(LeaveBoundary(p, integral->boundary, failure.message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode AnnounceGaps(const Planner *p, const int needs[], int count) {
  bool has_gap = false;
  PetscMPIInt rank;

  PetscFunctionBegin;
  for (int i = 0; i < p->integrals->count; i++) {
    const Integral *integral = &p->integrals->at[i];

    has_gap |= integral->derives && !integral->has_jacobian &&
               (p->plan->physics[i].is_left || (i < count && needs[i] & HAS_HOST_CALL));
  }
  PetscCall(PluginFindRank(p->comm, has_gap, &rank));
  if (rank >= 0)
    PetscCall(PluginAnnounce(p->comm, false, "the Jacobian lacks a part of the residual",
                             "the PetscDS has none, and Sumac cannot derive what runs on the host"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode ChooseTerms(const Planner *p) {
  const Integrals *integrals = p->integrals;
  const bool is_matrix = integrals->at->part != DS_RESIDUAL;
  PLUGIN_SCOPED int *needs = NULL;
  bool are_same = false, has_term = false;
  Plan *plan = p->plan;

  PetscFunctionBegin;
  plan->uses_host = plan->has_escapes = plan->leaves_boundaries = false;
  PetscCall(HaveSameBoundaries(p, &are_same));
  if (!are_same) PetscCall(LeaveBoundary(p, -1, "the ranks have different boundary forms"));
  const int count = are_same ? integrals->count : integrals->num_regions;
  PetscCall(PluginCallocSmall(count, &needs));
  for (int i = 0; i < count; i++) needs[i] = FindNeeds(&plan->physics[i], &integrals->at[i]);
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, needs, count, MPI_INT, MPI_BOR, p->comm));
  for (int i = integrals->num_regions; i < count; i++) PetscCall(ChooseForBoundary(p, i, needs[i]));
  for (int i = 0; i < count; i++) {
    Physics *physics = &plan->physics[i];

    if (physics->is_left) continue;
    physics->is_sampled = needs[i] & HAS_HOST_CALL && !integrals->at[i].derives;
    physics->main.exists = needs[i] & (is_matrix ? HAS_OUTPUTS : HAS_OUTPUTS | HAS_ESCAPE);
    physics->storing.exists = is_matrix && needs[i] & (HAS_STORED | HAS_ESCAPE);
    plan->uses_host |= physics->is_sampled;
    plan->has_escapes |= needs[i] & HAS_ESCAPE;
    has_term |= physics->main.exists || physics->is_sampled;
  }
  plan->physics->main.exists |= is_matrix && !has_term;
  PetscCall(AnnounceGaps(p, needs, count));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteForm(const Planner *p, bool is_storing, bool *has_changed) {
  PLUGIN_SCOPED_BY(FormDestroy) Form *draft = NULL;
  const Integrals *integrals = p->integrals;
  Plan *plan = p->plan;

  PetscFunctionBegin;
  PetscCall(FormCreate(plan->form->dm, "PetscDS", true, &draft));
  if (!is_storing) plan->num_terms = 0;
  for (int i = 0; i < integrals->count; i++) {
    GraphTerm *which = is_storing ? &plan->physics[i].storing : &plan->physics[i].main;
    bool fits = true;

    if (which->exists) PetscCall(PhysicsAddTerm(&plan->physics[i], &integrals->at[i], which, draft, &fits));
    plan->num_terms += which->exists && !is_storing;
    if (!fits)
      PetscCall(RefusalsAddAll(p->refusals, integrals, &integrals->at[i],
                               "its kernel would have more than 32 arrays or 256 parameters"));
  }
  PetscCall(FormTakeTerms(is_storing ? plan->storing : plan->form, draft, has_changed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteTerms(const Planner *p, bool is_for_guard) {
  bool has_changed[2] = {false, false};

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) PetscCall(WriteForm(p, i, &has_changed[i]));
  p->plan->num_changes += is_for_guard && (has_changed[0] || has_changed[1]);
  PetscCall(PlanWriteNotes(p->plan, p->refusals, p->integrals));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode VerifyTraces(const Planner *p) {
  Plan *plan = p->plan;

  PetscFunctionBegin;
  for (int i = 0; i < plan->count; i++) {
    const Integral *integral = &p->integrals->at[i];
    Physics *physics = &plan->physics[i];

    if (physics->is_traced && (!IntegralIsOnFaces(integral) || (physics->face_data && !physics->is_left)))
      PetscCall(PhysicsVerify(physics, p->integrals, integral, plan->num_verified, p->refusals));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Any step may refuse a function, and all then starts `again`. Collective. */
static PetscErrorCode TryPlan(Planner *p, bool *again) {
  Plan *plan = p->plan;
  PetscMPIInt stale;

  PetscFunctionBegin;
  *again = false;
  PluginCallAgreed(p->comm, RefreshTraces(p));
  PetscCall(PluginFindRank(p->comm, p->is_stale, &stale));
  if (stale >= 0) {
    const bool is_for_guard = p->signature == plan->signature;

    PluginCallAgreed(p->comm, TraceIntegrals(p));
    PetscCall(RefusalsAgree(p->refusals, p->integrals, again));
    if (*again) PetscFunctionReturn(PETSC_SUCCESS);
    PetscCall(ChooseTerms(p));
    PluginCallAgreed(p->comm, WriteTerms(p, is_for_guard));
  }
  if (plan->num_verified == NUM_VERIFIED) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallAgreed(p->comm, VerifyTraces(p));
  PetscCall(RefusalsAgree(p->refusals, p->integrals, again));
  plan->num_verified++;
  plan->signature = *again ? 0 : p->signature;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlanUpdate(Plan *plan, Takeover *takeover, const PluginOptions *options, Integrals *integrals) {
  DM dm = integrals->at->state->dm;
  Planner planner = {plan, &takeover->refusals, integrals, PetscObjectComm((PetscObject)dm), NULL, 0, false};
  VecType type;

  PetscFunctionBegin;
  if (!plan->form) PetscCall(FormCreate(dm, "PetscDS", true, &plan->form));
  if (!plan->storing) PetscCall(FormCreate(dm, "PetscDS", true, &plan->storing));
  plan->form->is_traced = plan->storing->is_traced = true;
  PetscCall(DMGetVecType(dm, &type));
  PetscCall(PluginDeviceGet(planner.comm, options, type, &planner.device));
  PetscCall(PluginDeviceFollowStream(planner.device));
  PetscCall(CheckMesh(dm, options, &takeover->coordinates));
  for (bool again = true; again;) {
    RefusalsApply(options->trace ? &takeover->refusals : NULL, integrals);
    PetscCall(TryPlan(&planner, &again));
  }
  integrals->leaves_boundaries = plan->leaves_boundaries;
  for (int i = 0; i < plan->count; i++) integrals->at[i].is_left = plan->physics[i].is_left;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlanBindTerms(const Plan *plan, const Integrals *integrals) {
  Term *term = plan->form->terms;

  PetscFunctionBegin;
  for (int i = 0; i < plan->count; i++) {
    if (!plan->physics[i].main.exists) continue;
    PetscCall(PhysicsBindTerm(&plan->physics[i], &integrals->at[i], &plan->physics[i].main, NULL, term));
    term = term->next;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefuseEscaped(const Plan *plan, Refusals *refusals, const Integrals *integrals) {
  PetscFunctionBegin;
  PetscCall(FrozenFormWriteStored(plan->op->form));
  for (int i = 0; i < plan->count; i++) {
    const Physics *physics = &plan->physics[i];
    PetscReal number = 0;
    char reason[256];

    if (physics->escapes) PetscCall(VecNorm(physics->escapes, NORM_INFINITY, &number));
    if (number == 0) continue;
    PetscCall(PetscSNPrintf(reason, sizeof reason, "at some point %s", physics->traces[(int)number - 1].reason));
    PetscCall(RefusalsAdd(refusals, integrals, &integrals->at[i], &integrals->at[i].calls[(int)number - 1], reason));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlanCheckEscapes(const Plan *plan, Takeover *takeover, const Integrals *integrals, bool *again) {
  PetscFunctionBegin;
  *again = false;
  if (!plan->has_escapes) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallAgreed(plan->op->comm, RefuseEscaped(plan, &takeover->refusals, integrals));
  PetscCall(RefusalsAgree(&takeover->refusals, integrals, again));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlanDestroy(Plan *plan) {
  PetscFunctionBegin;
  PetscCall(OperatorDestroy(&plan->op));
  PetscCall(FormDestroy(&plan->form));
  PetscCall(FormDestroy(&plan->storing));
  PetscCall(DestroyPhysics(plan));
  free(plan->notes);
  plan->notes = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
