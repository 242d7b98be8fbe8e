/* The mass matrix of a DM's own fields, consistent and lumped, which explicit time stepping takes. */
#include "ds/ds.h"

/* PETSc sets g0 in a copy of the PetscDS, and keeps the boundaries' Jacobians. For a lumped matrix it keeps all. */
static PetscErrorCode AddMassTerm(DM dm, bool is_lumped, Form *form) {
  const DsWanted wanted = {.part = DS_JACOBIAN, .boundary_parts = {false, !is_lumped, !is_lumped}};
  PLUGIN_SCOPED_BY(IntegralsDestroy) Integrals integrals = {0};
  const State state = {.dm = dm};
  Term *term;

  PetscFunctionBegin;
  PetscCall(IntegralsCreate(&state, &wanted, &integrals));
  const Integral *region = integrals.at;
  PluginCheck(integrals.num_regions == 1 && !region->label, PETSC_ERR_SUP, "the DM has regions.");
  for (int i = is_lumped ? 0 : 1; i < integrals.count; i++)
    PluginCheck(integrals.at[i].num_entries == 0, PETSC_ERR_SUP, "it adds the application's Jacobian to the mass.");
  PetscCall(IntegralAddTerm(region, form, "petscds_mass", SUMAC_SYMMETRIC, &term));
  PetscCall(TermMakeMass(term, CompatCountMassFields(region->num_fields)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The form is for `on`, which is the DM or has its fields. Collective. */
static PetscErrorCode CreateMassForm(DM dm, DM on, const PluginOptions *options, bool is_lumped, Form **form) {
  uint64_t passed = 0;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(dm));
  PetscCall(FormCreate(on, "mass", true, form));
  PluginCallAgreed(PetscObjectComm((PetscObject)dm), AddMassTerm(dm, is_lumped, *form));
  PetscCall(CheckMesh(dm, options, &passed));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The DM keeps this matrix, which keeps its own DM. So that is a copy, as in PETSc. */
PetscErrorCode MassCreateMatrix(DM dm, const PluginOptions *options, Mat *mass) {
  PLUGIN_SCOPED_OBJECT DM copy = NULL;
  PLUGIN_SCOPED_BY(FormDestroy) Form *form = NULL;
  PLUGIN_SCOPED_OBJECT Mat A = NULL;

  PetscFunctionBegin;
  PetscCall(DMClone(dm, &copy));
  PetscCall(DMCopyDisc(dm, copy));
  PetscCall(CreateMassForm(dm, copy, options, false, &form));
  PetscCall(DMCreateMatrix(copy, &A));
  PluginCallLogged(SUMAC_Fill, MatSumacFill(form, options, 0, NULL, A));
  PetscCall(MatViewFromOptions(A, NULL, "-mass_mat_view"));
  *mass = A;
  A = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MassCreateLumped(DM dm, const PluginOptions *options, Vec *local, Vec *global) {
  PLUGIN_SCOPED_BY(FormDestroy) Form *form = NULL;
  PLUGIN_SCOPED_BY(OperatorDestroy) Operator *op = NULL;
  PLUGIN_SCOPED_BY(GhostSumDestroy) GhostSum ghost_sum = {0};
  PLUGIN_SCOPED_OBJECT Vec ones = NULL;
  PLUGIN_SCOPED_OBJECT Vec sums = NULL;

  PetscFunctionBegin;
  PetscCall(CreateMassForm(dm, dm, options, true, &form));
  PetscCall(OperatorUpdate(form, FORM_LOCAL, options, 0, SUMAC_PRODUCT, &op));
  PetscCall(DMCreateLocalVector(dm, &ones));
  PetscCall(DMCreateLocalVector(dm, &sums));
  PetscCall(VecSet(ones, 1));
  PetscCall(OperatorApply(op, SUMAC_PRODUCT, SUMAC_OVERWRITE, ones, sums));
  if (global) {
    PetscCall(VecCopy(sums, ones));
    PetscCall(GhostSumApply(&ghost_sum, dm, options, ones));
    PetscCall(DMCreateGlobalVector(dm, global));
    PetscCall(VecZeroEntries(*global));
    PetscCall(DMLocalToGlobal(dm, ones, ADD_VALUES, *global));
  }
  if (local) PetscCall(PetscObjectReference((PetscObject)(*local = sums)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
