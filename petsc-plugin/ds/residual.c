/* The sampler integrates over cells. Boundary forms touch few points, and PETSc integrates them. */
#include "ds/ds.h"

#include <petscsf.h>

/* PETSc's versions differ in which ranks integrate over a face that several have. */
static PetscErrorCode CheckNotShared(DM dm, DMLabel label, PetscInt value) {
  PetscInt num_roots, num_leaves, start, end;
  const PetscInt *leaves;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &num_roots, &num_leaves, &leaves, NULL));
  PetscCall(DMPlexGetHeightStratum(dm, 1, &start, &end));
  for (PetscInt i = 0; num_roots >= 0 && i < num_leaves; i++) {
    const PetscInt point = leaves ? leaves[i] : i;
    PetscBool has_point = PETSC_FALSE;

    if (point >= start && point < end) PetscCall(DMLabelStratumHasPoint(label, value, point, &has_point));
    PluginCheck(!has_point, PETSC_ERR_SUP, "ranks share a face that has a boundary form.");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With no F it only checks. */
static PetscErrorCode AddBoundaries(const State *state, int num_regions, Vec F) {
  PetscInt count, num_cells;
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(state->dm, 0, NULL, &num_cells));
  PetscCall(DMGetDS(state->dm, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &count));
  for (PetscInt b = 0; b < count && num_cells > 0; b++) {
    DMBoundaryConditionType type;
    const PetscInt *values;
    PetscFormKey key = {0};
    PetscInt num_values;
    PetscWeakForm form;

    PetscCall(PetscDSGetBoundary(ds, b, &form, &type, NULL, &key.label, &num_values, &values, &key.field, NULL, NULL,
                                 NULL, NULL, NULL));
    if (type & DM_BC_ESSENTIAL) continue;
    PluginCheck(num_regions == 1 && key.label, PETSC_ERR_SUP,
                "there is a boundary form, and the DM has several regions or lacks the boundary's label.");
    for (PetscInt v = 0; v < num_values; v++) {
      key.value = values[v];
      PetscCall(F ? CompatAddBoundaryResidual(state->dm, form, key, state->u, state->rate, state->time, F)
                  : CheckNotShared(state->dm, key.label, key.value));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Prepare(const State *state, Integrals *integrals) {
  PetscFunctionBegin;
  PetscCall(IntegralsCreate(state->dm, false, integrals));
  for (Integral *integral = integrals->at; integral < integrals->at + integrals->count; integral++) {
    integral->time = state->time;
    PetscCall(IntegralChooseCalls(integral, DS_RESIDUAL, NULL));
  }
  PetscCall(AddBoundaries(state, integrals->count, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Add(Takeover *takeover, const State *state, Integrals *integrals, Vec F) {
  PetscFunctionBegin;
  PetscCall(PlexPrepare(state->dm));
  PluginCallAgreed(PetscObjectComm((PetscObject)state->dm), Prepare(state, integrals));
  PetscCall(SamplerUpdate(&takeover->samplers[0], &takeover->options, state, integrals));
  PetscCall(SamplerRun(&takeover->samplers[0], state, F));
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

PetscErrorCode ResidualAddBoundaries(const State *state, Vec F) { return AddBoundaries(state, 1, F); }
