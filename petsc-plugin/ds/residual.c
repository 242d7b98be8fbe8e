/* The residual's integrals over cells. */
#include "ds/ds.h"

static PetscErrorCode ChooseResidualCalls(const State *state, Integrals *integrals) {
  PetscFunctionBegin;
  PetscCall(IntegralsCreate(state->dm, integrals));
  for (Integral *integral = integrals->at; integral < integrals->at + integrals->count; integral++) {
    integral->time = state->time;
    PetscCall(IntegralChooseCalls(integral, DS_RESIDUAL, NULL));
    PetscCall(CheckPrinting(state->dm, integral));
  }
  PetscCall(BoundariesCheckResidual(state->dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ResidualAddCells(Takeover *takeover, const State *state, Vec F) {
  PLUGIN_SCOPED_BY(IntegralsDestroy) Integrals integrals = {0};

  PetscFunctionBegin;
  PetscCall(PlexPrepare(state->dm));
  PluginCallAgreed(PetscObjectComm((PetscObject)state->dm), ChooseResidualCalls(state, &integrals));
  PetscCall(SamplerUpdate(&takeover->sampler, &takeover->options, state, &integrals));
  PetscCall(SamplerRun(&takeover->sampler, state, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}
