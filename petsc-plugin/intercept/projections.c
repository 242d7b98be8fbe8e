/* Puts Sumac in front of a DMPlex's routines for projections, L2 differences and essential values. Each calls PETSc's
 * own unless Sumac has done the work. */
#include "intercept/intercept.h"
#include "project/project.h"

#include <petsc/private/dmimpl.h>

typedef PetscErrorCode InsertionFn(DM dm, PetscBool essential, Vec local, PetscReal time, Vec faces, Vec cells,
                                   Vec gradients);

static struct _DMOps petscs;
static InsertionFn *petscs_insertions[2];
static const char *insertion_names[2] = {[ESSENTIAL_VALUES] = "DMPlexInsertBoundaryValues_C"};

static PetscErrorCode ProjectEverywhere(DM dm, PetscReal time, PlexFunctionFn **functions, void **contexts,
                                        InsertMode mode, Vec local) {
  bool is_done = false;

  PetscFunctionBegin;
  PetscCall(ProjectFunctions(dm, &(Functions){time, functions, contexts}, &(Target){.mode = mode}, local, &is_done));
  if (!is_done) PetscCall(petscs.projectfunctionlocal(dm, time, functions, contexts, mode, local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ProjectOnLabel(DM dm, PetscReal time, DMLabel label, PetscInt num_values, const PetscInt values[],
                                     PetscInt num_components, const PetscInt components[], PlexFunctionFn **functions,
                                     void **contexts, InsertMode mode, Vec local) {
  const Target target = {mode, label, num_values, num_components, values, components};
  bool is_done = false;

  PetscFunctionBegin;
  PetscCall(ProjectFunctions(dm, &(Functions){time, functions, contexts}, &target, local, &is_done));
  if (!is_done)
    PetscCall(petscs.projectfunctionlabellocal(dm, time, label, num_values, values, num_components, components,
                                               functions, contexts, mode, local));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeL2Difference(DM dm, PetscReal time, PlexFunctionFn **functions, void **contexts, Vec u,
                                          PetscReal *difference) {
  bool is_done = false;

  PetscFunctionBegin;
  PetscCall(DifferenceCompute(dm, &(Functions){time, functions, contexts}, u, false, difference, &is_done));
  if (!is_done) PetscCall(petscs.computel2diff(dm, time, functions, contexts, u, difference));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ComputeL2DifferenceByField(DM dm, PetscReal time, PlexFunctionFn **functions, void **contexts,
                                                 Vec u, PetscReal differences[]) {
  bool is_done = false;

  PetscFunctionBegin;
  PetscCall(DifferenceCompute(dm, &(Functions){time, functions, contexts}, u, true, differences, &is_done));
  if (!is_done) PetscCall(petscs.computel2fielddiff(dm, time, functions, contexts, u, differences));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsertEssentialValues(DM dm, PetscBool essential, Vec local, PetscReal time, Vec faces, Vec cells,
                                            Vec gradients) {
  bool is_done = false;

  PetscFunctionBegin;
  if (essential && local) PetscCall(EssentialInsert(dm, ESSENTIAL_VALUES, time, local, &is_done));
  if (!is_done) PetscCall(petscs_insertions[ESSENTIAL_VALUES](dm, essential, local, time, faces, cells, gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode InsertEssentialRates(DM dm, PetscBool essential, Vec local, PetscReal time, Vec faces, Vec cells,
                                           Vec gradients) {
  bool is_done = false;

  PetscFunctionBegin;
  if (essential && local) PetscCall(EssentialInsert(dm, ESSENTIAL_RATES, time, local, &is_done));
  if (!is_done) PetscCall(petscs_insertions[ESSENTIAL_RATES](dm, essential, local, time, faces, cells, gradients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateNotedCoordinateField(DM dm, DMField *field) {
  PetscFunctionBegin;
  PetscCall(petscs.createcoordinatefield(dm, field));
  if (*field) PetscCall(CoordinateFieldNoteSource(dm, *field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode InterceptLearnProjections(DM model) {
  static const char *const rate_names[] = {COMPAT_RATE_INSERTION_NAMES};

  PetscFunctionBegin;
  petscs = *model->ops;
  PetscCall(PetscObjectQueryFunction((PetscObject)model, insertion_names[ESSENTIAL_VALUES],
                                     &petscs_insertions[ESSENTIAL_VALUES]));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(rate_names) && !petscs_insertions[ESSENTIAL_RATES]; i++) {
    insertion_names[ESSENTIAL_RATES] = rate_names[i];
    PetscCall(PetscObjectQueryFunction((PetscObject)model, rate_names[i], &petscs_insertions[ESSENTIAL_RATES]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc sets the operations and composes the routines together, so the first stands for all. */
PetscErrorCode InterceptProjections(DM dm) {
  InsertionFn *const ours[] = {[ESSENTIAL_VALUES] = InsertEssentialValues, [ESSENTIAL_RATES] = InsertEssentialRates};
  DMOps ops = dm->ops;

  PetscFunctionBegin;
  if (ops->projectfunctionlocal != petscs.projectfunctionlocal) PetscFunctionReturn(PETSC_SUCCESS);
  ops->projectfunctionlocal = ProjectEverywhere;
  if (ops->projectfunctionlabellocal == petscs.projectfunctionlabellocal)
    ops->projectfunctionlabellocal = ProjectOnLabel;
  if (ops->computel2diff == petscs.computel2diff) ops->computel2diff = ComputeL2Difference;
  if (ops->computel2fielddiff == petscs.computel2fielddiff) ops->computel2fielddiff = ComputeL2DifferenceByField;
  if (ops->createcoordinatefield == petscs.createcoordinatefield)
    ops->createcoordinatefield = CreateNotedCoordinateField;
  for (int i = 0; i < 2; i++) {
    InsertionFn *present;

    PetscCall(PetscObjectQueryFunction((PetscObject)dm, insertion_names[i], &present));
    if (present && present == petscs_insertions[i])
      PetscCall(PetscObjectComposeFunction((PetscObject)dm, insertion_names[i], ours[i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
