/* The reaction of an essential condition is the residual of the entries that it prescribes. Each rank has its own
 * cells' part of that, so no entry needs to be summed across ranks first. */
#include "evaluate/evaluate.h"

static PetscErrorCode FindCondition(DM dm, const char name[], PetscInt count, const PetscScalar force[],
                                    PlexBoundary *boundary) {
  PetscInt num_boundaries, num_components;
  bool is_found = false;
  PetscFE fe;

  PetscFunctionBegin;
  PluginCheckPointer(name, "the condition's name");
  PluginCheckPointer(force, "the result");
  PetscCall(PlexCountBoundaries(dm, &num_boundaries));
  for (PetscInt b = 0; b < num_boundaries && !is_found; b++) {
    PetscCall(PlexGetBoundary(dm, b, boundary));
    is_found = (boundary->type & DM_BC_ESSENTIAL) && boundary->name && strcmp(boundary->name, name) == 0;
  }
  PluginCheck(is_found, PETSC_ERR_ARG_WRONG,
              "the DM has no essential condition \"%s\". Give the name that DMAddBoundary() got.", name);
  PetscCall(PlexGetFE(dm, boundary->field, &fe));
  PetscCall(PetscFEGetNumComponents(fe, &num_components));
  PluginCheck(count == num_components, PETSC_ERR_ARG_SIZ,
              "the reaction of \"%s\" has %" PetscInt_FMT " components, but %" PetscInt_FMT " are asked for.", name,
              num_components, count);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Lists all entries of the field at the condition's points. Their nodes have their components side by side. */
static PetscErrorCode ListEntries(DM dm, const PlexBoundary *boundary, PetscInt num_components, IS *list) {
  PetscInt length = 0, *entries = NULL, start, end;
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  for (PetscInt v = 0; boundary->label && v < boundary->num_values; v++) {
    PLUGIN_SCOPED_OBJECT IS stratum = NULL;
    const PetscInt *points;
    PetscInt count, size, offset, most;

    PetscCall(DMLabelGetStratumIS(boundary->label, boundary->values[v], &stratum));
    if (!stratum) continue;
    PetscCall(ISGetLocalSize(stratum, &count));
    PetscCall(PetscSectionGetMaxDof(section, &most));
    PetscCall(PetscRealloc((size_t)(length + count * most + 1) * sizeof *entries, &entries));
    PetscCall(ISGetIndices(stratum, &points));
    for (PetscInt i = 0; i < count; i++) {
      if (points[i] < start || points[i] >= end) continue;
      PetscCall(PetscSectionGetFieldDof(section, points[i], boundary->field, &size));
      PetscCall(PetscSectionGetFieldOffset(section, points[i], boundary->field, &offset));
      for (PetscInt k = 0; k < size - size % num_components; k++) entries[length++] = offset + k;
    }
    PetscCall(ISRestoreIndices(stratum, &points));
  }
  PetscCall(PetscSortRemoveDupsInt(&length, entries));
  PetscCall(ISCreateGeneral(PETSC_COMM_SELF, length, entries, PETSC_OWN_POINTER, list));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SumEntries(DM dm, const PlexBoundary *boundary, Vec residual, PetscInt count,
                                 PetscScalar force[]) {
  const uint64_t components = PlexBoundaryGetComponents(boundary);
  PLUGIN_SCOPED_OBJECT Vec chosen = NULL;
  PLUGIN_SCOPED_OBJECT VecScatter scatter = NULL;
  PLUGIN_SCOPED_OBJECT IS list = NULL;
  const PetscScalar *values;
  PetscInt length;

  PetscFunctionBegin;
  PetscCall(ListEntries(dm, boundary, count, &list));
  PetscCall(ISGetLocalSize(list, &length));
  PetscCall(AccessCreateVector(residual, length, &chosen));
  PetscCall(VecScatterCreate(residual, list, chosen, NULL, &scatter));
  PetscCall(VecScatterBegin(scatter, residual, chosen, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(VecScatterEnd(scatter, residual, chosen, INSERT_VALUES, SCATTER_FORWARD));
  PetscCall(PetscArrayzero(force, count));
  PetscCall(VecGetArrayRead(chosen, &values));
  for (PetscInt i = 0; i < length; i++)
    if (components >> i % count & 1) force[i % count] += values[i];
  PetscCall(VecRestoreArrayRead(chosen, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On its way, DMLocalToGlobal() moves the values of hanging nodes to their anchors, in the local vector itself. */
static PetscErrorCode ApplyConstraints(DM dm, Vec residual) {
  PLUGIN_SCOPED_OBJECT Vec global = NULL;
  PetscBool is_transformed;
  PetscSection anchors;

  PetscFunctionBegin;
  PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
  PetscCall(DMHasBasisTransform(dm, &is_transformed));
  if (anchors) PetscCall(DMCreateGlobalVector(dm, &global));
  if (anchors) PetscCall(DMLocalToGlobal(dm, residual, ADD_VALUES, global));
  if (is_transformed) PetscCall(DMPlexLocalToGlobalBasis(dm, residual));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacComputeReaction(DM dm, const char form[], PetscReal time, Vec U, const char condition[],
                                      PetscInt count, PetscScalar force[]) {
  PLUGIN_SCOPED_OBJECT Vec residual = NULL;
  PlexBoundary boundary;
  LOCAL_STATE(state);
  Form *found;

  PetscFunctionBegin;
  PetscCall(FormGet(dm, form, &found));
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PetscCall(PlexPrepare(dm));
  PluginCallAgreed(comm, FindCondition(dm, condition, count, force, &boundary));
  PetscCall(LocalStateCreateSteady(found, time, U, &state));
  PetscCall(DMCreateLocalVector(dm, &residual));
  PetscCall(EvaluateResidual(found, FORM_LOCAL, &state, SUMAC_OVERWRITE, residual));
  PetscCall(ApplyConstraints(dm, residual));
  PluginCallAgreed(comm, SumEntries(dm, &boundary, residual, count, force));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, force, (int)count, MPIU_SCALAR, MPI_SUM, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
