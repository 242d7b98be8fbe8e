/* Solves with mass matrices, and so projects a form's outputs onto the DM's fields. */
#include "evaluate/evaluate.h"

PetscErrorCode MassMatrixCreate(const Form *form, Mat *M) {
  PLUGIN_SCOPED_OBJECT Mat created = NULL;
  const PluginOptions *options;
  PetscSection section;
  PetscInt length;

  PetscFunctionBegin;
  PetscCall(FormGetOptions(form, &options));
  PetscCall(DMGetGlobalSection(form->dm, &section));
  PetscCall(PetscSectionGetConstrainedStorageSize(section, &length));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)form->dm), &created));
  PetscCall(MatSetSizes(created, length, length, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(created, MATSUMAC));
  PetscCall(MatSumacHide(created));
  PetscCall(MatSetUp(created));
  MatSumacGetData(created)->options = *options;
  *M = created;
  created = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MassSolverCreate(PetscObject owner, Mat M, KSP *ksp) {
  const char *prefix;
  PC pc;

  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm(owner), ksp));
  PetscCall(PetscObjectGetOptionsPrefix(owner, &prefix));
  PetscCall(KSPSetOptionsPrefix(*ksp, prefix));
  PetscCall(KSPAppendOptionsPrefix(*ksp, "sumac_mass_"));
  PetscCall(KSPSetOperators(*ksp, M, M));
  PetscCall(KSPSetType(*ksp, MatSumacIsInferredSymmetric(M) ? KSPSUMACCG : KSPGMRES));
  PetscCall(KSPSetTolerances(*ksp, 1e-13, 0, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPGetPC(*ksp, &pc));
  PetscCall(PCSetType(pc, PCJACOBI));
  PetscCall(KSPSetFromOptions(*ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacComputeProjection(DM dm, const char form[], PetscReal time, Vec X) {
  PLUGIN_SCOPED_BY(FormDestroy) Form *mass = NULL;
  PLUGIN_SCOPED_OBJECT Mat M = NULL;
  PLUGIN_SCOPED_OBJECT KSP ksp = NULL;
  PLUGIN_SCOPED_OBJECT Vec F = NULL;
  PetscInt num_fields;
  Form *found;
  Term *term;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, form, &found));
  PetscCall(FormCheckVector(found, X, "the projection"));
  PetscCall(VecDuplicate(X, &F));
  PetscCall(DMSumacComputeResidual(dm, form, time, NULL, F));
  PetscCall(FormCreate(dm, "mass", false, &mass));
  PetscCall(FormAddTerm(mass, "mass_of_fields", SUMAC_SYMMETRIC, &term));
  PetscCall(DMGetNumFields(dm, &num_fields));
  PetscCall(TermMakeMass(term, num_fields));
  PetscCall(MassMatrixCreate(found, &M));
  PetscCall(MatSumacFill(mass, NULL, time, NULL, M));
  PetscCall(MassSolverCreate((PetscObject)dm, M, &ksp));
  PetscCall(KSPSetErrorIfNotConverged(ksp, PETSC_TRUE));
  PetscCall(KSPSolve(ksp, F, X));
  PetscFunctionReturn(PETSC_SUCCESS);
}
