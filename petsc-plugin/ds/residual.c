/* The residual's integrals over cells. */
#include "ds/ds.h"

static PetscErrorCode Prepare(const State *state, Integrals *integrals) {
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

static PetscErrorCode Add(Takeover *takeover, const State *state, Integrals *integrals, Vec F) {
  PetscFunctionBegin;
  PetscCall(PlexPrepare(state->dm));
  PluginCallAgreed(PetscObjectComm((PetscObject)state->dm), Prepare(state, integrals));
  PetscCall(SamplerUpdate(&takeover->sampler, &takeover->options, state, integrals));
  PetscCall(SamplerRun(&takeover->sampler, state, F));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ResidualAddCells(Takeover *takeover, const State *state, Vec F) {
  Integrals integrals = {0};

  PetscFunctionBegin;
  const PetscErrorCode code = Add(takeover, state, &integrals, F);
  PetscCall(IntegralsDestroy(&integrals));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
