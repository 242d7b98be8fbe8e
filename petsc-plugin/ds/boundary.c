/* Boundaries that are left to PETSc's own routines, which touch only the cells at the boundary. */
#include "ds/ds.h"

#include <petscsf.h>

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

PetscErrorCode BoundariesCheckResidual(const Integrals *integrals) {
  PetscFunctionBegin;
  for (const Integral *i = integrals->at + integrals->num_regions; i < integrals->at + integrals->count; i++)
    PetscCall(CheckNotShared(i->state->dm, i->label, i->value));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc integrates all boundaries once for each region that has cells on the rank. */
static PetscErrorCode CountPasses(const Integrals *integrals, int *passes) {
  PetscInt num_cells;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(integrals->at->state->dm, 0, NULL, &num_cells));
  for (const Integral *i = integrals->at; i < integrals->at + integrals->num_regions; i++) {
    PetscInt first = 0, end;

    if (i->label) PetscCall(DMLabelGetStratumBounds(i->label, i->value, &first, &end));
    *passes += i->has_fields && first >= 0 && first < num_cells;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoundariesAddResidual(const Integrals *integrals, Vec F) {
  const State *state = integrals->at->state;
  int passes = 0;

  PetscFunctionBegin;
  if (integrals->leaves_boundaries) PetscCall(CountPasses(integrals, &passes));
  for (int pass = 0; pass < passes; pass++) {
    for (const Integral *i = integrals->at; i < integrals->at + integrals->count; i++) {
      const PetscFormKey key = {i->label, i->value, i->tested, 0};

      if (i->is_left)
        PetscCall(CompatAddBoundaryResidual(state->dm, i->form, key, state->u, state->rate, state->time, F));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoundariesAddJacobian(const Integrals *integrals, int num_matrices, int which, Mat A) {
  const State *s = integrals->at->state;
  PLUGIN_SCOPED_OBJECT Mat first = NULL;
  PLUGIN_SCOPED_OBJECT Mat second = NULL;
  PlexBoundary b;
  int passes = 0;

  PetscFunctionBegin;
  if (!integrals->leaves_boundaries) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CountPasses(integrals, &passes));
  /* A sumac matrix logs its values, and so becomes an AIJ matrix with just their pattern. */
  for (int i = 0; i < num_matrices; i++) {
    PetscCall(MatSumacCreateLike(A, MATSUMAC, i == 0 ? &first : &second));
    PetscCall(MatSetUp(i == 0 ? first : second));
  }
  for (int pass = 0; pass < passes; pass++) {
    for (const Integral *i = integrals->at; i < integrals->at + integrals->count; i++) {
      if (!i->is_left || i->boundary == i[-1].boundary) continue;
      PetscCall(PlexGetBoundary(s->dm, i->boundary, &b));
      PetscCall(CompatAddBoundaryJacobian(s->dm, b.form, b.label, b.num_values, b.values, b.field, s->u, s->rate,
                                          s->time, s->shift, first, second ? second : first));
    }
  }
  Mat part = which == 0 ? first : second;
  PetscCall(MatSumacFallBack(part, NULL));
  PetscCall(MatAXPY(A, 1, part, SUBSET_NONZERO_PATTERN));
  PetscFunctionReturn(PETSC_SUCCESS);
}
