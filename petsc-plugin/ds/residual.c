/* A PetscDS's residual. */
#include "ds/ds.h"

/* While a point may still leave its trace, the result is kept apart. */
static PetscErrorCode RenewWork(Takeover *takeover, Vec F) {
  PetscInt lengths[2] = {-1, 0};

  PetscFunctionBegin;
  if (takeover->work) PetscCall(VecGetLocalSize(takeover->work, &lengths[0]));
  PetscCall(VecGetLocalSize(F, &lengths[1]));
  if (lengths[0] == lengths[1]) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(VecDestroy(&takeover->work));
  PetscCall(AccessCreateVector(F, lengths[1], &takeover->work));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ResidualAdd(Takeover *takeover, const State *state, Integrals *integrals, Vec F) {
  static const DsWanted wanted = {.part = DS_RESIDUAL, .boundary_parts[DS_RESIDUAL] = true};
  MPI_Comm comm = PetscObjectComm((PetscObject)state->dm);
  Plan *plan = &takeover->residuals[state->is_explicit];

  PetscFunctionBegin;
  PetscCall(PlexPrepare(state->dm));
  PluginCallAgreed(comm, IntegralsCreate(state, &wanted, integrals));
  for (bool again = true; again;) {
    PetscCall(PlanUpdate(plan, takeover, &takeover->options, integrals));
    if (plan->num_terms == 0) break;
    PluginCallAgreed(comm, PlanBindTerms(plan, integrals));
    PetscCall(OperatorUpdate(plan->form, FORM_LOCAL, &takeover->options, state->time, SUMAC_PRODUCT, &plan->op));
    if (plan->has_escapes) PluginCallAgreed(comm, RenewWork(takeover, F));
    if (plan->has_escapes) PetscCall(OperatorApply(plan->op, SUMAC_PRODUCT, SUMAC_OVERWRITE, state->u, takeover->work));
    PetscCall(PlanCheckEscapes(plan, takeover, integrals, &again));
  }
  if (plan->uses_host) PetscCall(SamplerUpdate(&takeover->sampler, &takeover->options, integrals));
  if (plan->has_escapes) {
    PetscCall(VecAXPY(F, 1, takeover->work));
  } else if (plan->num_terms > 0) {
    PetscCall(OperatorApply(plan->op, SUMAC_PRODUCT, SUMAC_ADD, state->u, F));
  }
  if (plan->uses_host) PetscCall(SamplerRun(&takeover->sampler, integrals, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}
