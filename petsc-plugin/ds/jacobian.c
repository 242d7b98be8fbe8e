/* A PetscDS's Jacobian, or its preconditioner's matrix. */
#include "ds/ds.h"

static const char jacobian_key[] = "SumacJacobian";

/* What a Mat keeps from one evaluation to the next. */
typedef struct {
  DM dm;
  Plan plan;
  int count;
  Structure *structures; /* Of each region, if functions are called on the host. */
  int64_t revision;      /* The form's when their terms were written. */
} Jacobian;

/* One evaluation. */
typedef struct {
  Takeover *takeover;
  const PluginOptions *options;
  Jacobian *jacobian;
  Integrals *integrals;
  Operator *matrix;
} Fill;

static PetscErrorCode FreeStructures(Jacobian *jacobian) {
  PetscFunctionBegin;
  for (int i = 0; i < jacobian->count; i++) PetscCall(PetscFree(jacobian->structures[i].entries));
  jacobian->count = 0;
  PetscCall(PetscFree(jacobian->structures));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* These terms follow the traced ones. */
static PetscErrorCode RenewSampledTerms(const Fill *fill) {
  Jacobian *jacobian = fill->jacobian;
  Integrals *integrals = fill->integrals;
  Plan *plan = &jacobian->plan;
  bool is_stale = jacobian->revision != plan->form->revision;

  PetscFunctionBegin;
  jacobian->revision = 0;
  if (jacobian->count != integrals->num_regions) {
    PetscCall(FreeStructures(jacobian));
    PetscCall(PetscCalloc1(integrals->num_regions, &jacobian->structures));
    jacobian->count = integrals->num_regions;
  }
  PetscCall(CoefficientsSample(&fill->takeover->sampler, jacobian->structures, integrals, &is_stale));
  if (is_stale) PetscCall(FormKeepTerms(plan->form, plan->num_terms));
  Term **term = &plan->form->terms;
  for (int t = 0; t < plan->num_terms; t++) term = &(*term)->next;
  for (int i = 0; i < integrals->num_regions; i++) {
    if (!plan->physics[i].is_sampled) continue;
    if (is_stale) PetscCall(CoefficientsAddTerm(&integrals->at[i], plan->form));
    PetscCall(CoefficientsSet(&integrals->at[i], *term));
    term = &(*term)->next;
  }
  jacobian->revision = plan->form->revision;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The storing terms write straight into the matrix's own values. */
static PetscErrorCode BindStoringTerms(const Fill *fill) {
  const Plan *plan = &fill->jacobian->plan;
  Term *main = plan->form->terms, *storing = plan->storing->terms;

  PetscFunctionBegin;
  for (int i = 0; i < plan->count; i++) {
    const Physics *physics = &plan->physics[i];
    const Argument *input = physics->main.exists ? GraphTermFindArgument(&physics->main, FROM_STORED, main) : NULL;

    if (physics->main.exists) main = main->next;
    if (!physics->storing.exists) continue;
    PetscCall(PhysicsBindTerm(physics, &fill->integrals->at[i], &physics->storing,
                              input ? FrozenFormFindArray(fill->matrix->form, input) : NULL, storing));
    storing = storing->next;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode StoreState(Operator *matrix, SumacAction action, void *context) {
  Fill *fill = context;
  const State *state = fill->integrals->at->state;
  Plan *plan = &fill->jacobian->plan;

  PetscFunctionBegin;
  if (!plan->storing->terms) PetscFunctionReturn(PETSC_SUCCESS);
  fill->matrix = matrix;
  PluginCallAgreed(matrix->comm, BindStoringTerms(fill));
  PetscCall(OperatorUpdateBeside(plan->storing, fill->options, state->time, matrix, action, &plan->op));
  PetscCall(OperatorApply(plan->op, SUMAC_PRODUCT, SUMAC_OVERWRITE, state->u, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyJacobian(CompatContents contents) {
  Jacobian *jacobian = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(FreeStructures(jacobian));
  PetscCall(PlanDestroy(&jacobian->plan));
  PetscCall(DMDestroy(&jacobian->dm));
  PetscCall(PetscFree(jacobian));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetAttachedJacobian(DM dm, Mat A, Jacobian **jacobian) {
  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)A, jacobian_key, (void **)jacobian));
  if (*jacobian && (*jacobian)->dm == dm) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginCallocSmall(1, jacobian));
  PetscCall(PluginAttach((PetscObject)A, jacobian_key, *jacobian, DestroyJacobian));
  PetscCall(PetscObjectReference((PetscObject)dm));
  (*jacobian)->dm = dm;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GiveNotes(const Fill *fill, Mat A) {
  const char *parts[] = {fill->takeover->residuals[0].notes, fill->takeover->residuals[1].notes,
                         fill->jacobian->plan.notes};
  char **notes = &MatSumacGetData(A)->notes;
  size_t size = 1;

  PetscFunctionBegin;
  for (int i = 0; i < 3; i++) size += parts[i] ? strlen(parts[i]) : 0;
  PetscCall(PluginCallocSmall(size, notes));
  char *end = *notes;
  for (int i = 0; i < 3; i++)
    if (parts[i]) end = stpcpy(end, parts[i]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode JacobianFill(Takeover *takeover, const State *state, const DsWanted *wanted, Integrals *integrals,
                            Mat A) {
  MPI_Comm comm = PetscObjectComm((PetscObject)A);
  Fill fill = {.takeover = takeover,
               .options = MatIsSumac(A) ? &MatSumacGetData(A)->options : &takeover->options,
               .integrals = integrals};

  PetscFunctionBegin;
  PetscCall(PlexPrepare(state->dm));
  PetscCall(GetAttachedJacobian(state->dm, A, &fill.jacobian));
  PluginCallAgreed(comm, IntegralsCreate(state, wanted, integrals));
  Plan *plan = &fill.jacobian->plan;
  for (bool again = true; again;) {
    PetscCall(PlanUpdate(plan, takeover, fill.options, integrals));
    PluginCallAgreed(comm, PlanBindTerms(plan, integrals));
    if (plan->uses_host) PetscCall(SamplerUpdate(&takeover->sampler, &takeover->options, integrals));
    if (plan->uses_host) PluginCallAgreed(comm, RenewSampledTerms(&fill));
    PetscCall(MatSumacFill(plan->form, fill.options, state->time, &(OperatorStep){StoreState, &fill}, A));
    PetscCall(PlanCheckEscapes(plan, takeover, integrals, &again));
  }
  if (MatIsSumac(A)) PetscCall(GiveNotes(&fill, A));
  PetscFunctionReturn(PETSC_SUCCESS);
}
