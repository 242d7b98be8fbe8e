/* Boundary forms, which PETSc integrates itself.
 *
 * On a face that is turned against its cell, PETSc pairs the basis at one point with the position and the Jacobian at
 * another, in ways that differ between its versions. Only its own routines give what the application gets without
 * Sumac. They touch only the cells at the boundary. */
#include "ds/ds.h"

#include <petscsf.h>

/* An essential boundary has no forms, and is given with no values. */
static PetscErrorCode GetBoundary(DM dm, PetscInt number, PlexBoundary *b) {
  PetscFunctionBegin;
  PetscCall(PlexGetBoundary(dm, number, b));
  if (b->type & DM_BC_ESSENTIAL) b->num_values = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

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

PetscErrorCode BoundariesCheckResidual(DM dm) {
  PetscInt count = 0;
  PlexBoundary boundary;

  PetscFunctionBegin;
  PetscCall(PlexCountBoundaries(dm, &count));
  for (PetscInt b = 0; b < count; b++) {
    PetscCall(GetBoundary(dm, b, &boundary));
    for (PetscInt v = 0; v < boundary.num_values; v++)
      PetscCall(CheckNotShared(dm, boundary.label, boundary.values[v]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc integrates all boundaries once for each region that has cells on the rank. Collective. */
static PetscErrorCode CountPasses(const Sampler *sampler, DM dm, PetscInt *boundaries, PetscInt *passes) {
  const FrozenForm *form = sampler->op->form;
  DMField coordinates;

  PetscFunctionBegin;
  /* From 3.19 to 3.21 its first use communicates, and a rank with no pass would not take part. */
  PetscCall(DMGetCoordinateField(dm, &coordinates));
  PetscCall(PlexCountBoundaries(dm, boundaries));
  *passes = 0;
  for (int t = 0; t < form->num_terms; t++) *passes += form->terms[t].domain.count > 0 ? *boundaries : 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoundariesAddResidual(const Sampler *sampler, const State *state, Vec F) {
  PetscInt count = 0, passes = 0;
  PlexBoundary boundary;

  PetscFunctionBegin;
  PetscCall(CountPasses(sampler, state->dm, &count, &passes));
  for (PetscInt pass = 0; pass < passes; pass++) {
    PetscCall(GetBoundary(state->dm, pass % count, &boundary));
    for (PetscInt v = 0; v < boundary.num_values; v++) {
      const PetscFormKey key = {boundary.label, boundary.values[v], boundary.field, 0};

      PetscCall(CompatAddBoundaryResidual(state->dm, boundary.form, key, state->u, state->rate, state->time, F));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HasJacobian(const PlexBoundary *boundary, bool *has) {
  PetscBool has_jacobian, has_preconditioner;

  PetscFunctionBegin;
  PetscCall(PetscWeakFormHasBdJacobian(boundary->form, &has_jacobian));
  PetscCall(PetscWeakFormHasBdJacobianPreconditioner(boundary->form, &has_preconditioner));
  *has = boundary->num_values > 0 && (has_jacobian || has_preconditioner);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoundariesAddJacobian(const Sampler *sampler, const State *s, Mat targets[2]) {
  const int num_parts = targets[1] ? 2 : 1;
  PetscInt count = 0, passes = 0;
  bool has = false;
  Mat parts[2];
  PlexBoundary b;

  PetscFunctionBegin;
  PetscCall(CountPasses(sampler, s->dm, &count, &passes));
  for (PetscInt number = 0; number < count && !has; number++) {
    PetscCall(GetBoundary(s->dm, number, &b));
    PetscCall(HasJacobian(&b, &has));
  }
  if (!has) PetscFunctionReturn(PETSC_SUCCESS);
  /* A sumac matrix logs its values, and so becomes an AIJ matrix with just their pattern. */
  for (int i = 0; i < num_parts; i++) {
    PetscCall(MatSumacCreateLike(targets[num_parts - 1], MATSUMAC, &parts[i]));
    PetscCall(MatSetUp(parts[i]));
  }
  for (PetscInt pass = 0; pass < passes; pass++) {
    PetscCall(GetBoundary(s->dm, pass % count, &b));
    PetscCall(HasJacobian(&b, &has));
    if (has)
      PetscCall(CompatAddBoundaryJacobian(s->dm, b.form, b.label, b.num_values, b.values, b.field, s->u, s->rate,
                                          s->time, s->shift, parts[0], parts[num_parts - 1]));
  }
  for (int i = 0; i < num_parts; i++) {
    PetscCall(MatSumacFallBack(parts[i], NULL));
    if (targets[i]) PetscCall(MatAXPY(targets[i], 1, parts[i], SUBSET_NONZERO_PATTERN));
    PetscCall(MatDestroy(&parts[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
