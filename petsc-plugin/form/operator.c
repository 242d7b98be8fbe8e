/* Keeps a form's operator up to date: with new values always, and with a new structure when that has changed. */
#include "form/form.h"

#include <petscfe.h>

static PetscErrorCode MixField(uint64_t *hash, DM dm, PetscInt field) {
  PetscQuadrature quadrature, on_faces;
  PetscSection section;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexGetFE(dm, field, &fe));
  PetscCall(PetscFEGetQuadrature(fe, &quadrature));
  PetscCall(PetscFEGetFaceQuadrature(fe, &on_faces));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PluginMixIdentity(hash, fe));
  PetscCall(PluginMixIdentity(hash, quadrature));
  PetscCall(PluginMixIdentity(hash, on_faces));
  PetscCall(PluginMixIdentity(hash, section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A label's state does not follow all its changes, so its points are taken. */
static PetscErrorCode MixSelection(uint64_t *hash, DM dm, const PlexSelection *selection) {
  PetscFunctionBegin;
  for (PetscInt v = 0; v < selection->num_values; v++) {
    const PetscInt *points;
    PetscInt count;
    IS is;

    PetscCall(PlexSelectionGetPoints(dm, selection, v, &is));
    if (!is) continue;
    PetscCall(ISGetLocalSize(is, &count));
    PetscCall(ISGetIndices(is, &points));
    for (PetscInt i = 0; i < count; i++) PluginMix(hash, points[i]);
    PetscCall(ISRestoreIndices(is, &points));
    PetscCall(ISDestroy(&is));
  }
  PluginMix(hash, -1);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Sign(const Form *form, const PluginOptions *options, VecType type, uint64_t *hash) {
  PetscSection section;

  PetscFunctionBegin;
  *hash = 0;
  PluginMix(hash, form->revision);
  PluginMix(hash, options->backend);
  PluginMix(hash, options->deterministic);
  PluginMixString(hash, options->targets);
  PluginMixString(hash, type);
  PetscCall(DMGetGlobalSection(form->dm, &section));
  PetscCall(PluginMixIdentity(hash, section));
  PetscCall(PlexMixCoordinates(hash, form->dm));
  for (DMSumacTerm term = form->terms; term; term = term->next) {
    PetscCall(MixSelection(hash, form->dm, &term->selection));
    if (term->swarm) PetscCall(SwarmMix(term->swarm, form->dm, term->weights, hash));
    if (!TermGetLeadingField(term)) PetscCall(MixField(hash, form->dm, 0));
    for (int i = 0; i < term->num_arguments; i++)
      if (term->arguments[i].dm) PetscCall(MixField(hash, term->arguments[i].dm, term->arguments[i].field));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareDMs(const Form *form) {
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(PlexPrepare(form->dm));
  for (DMSumacTerm term = form->terms; term; term = term->next)
    for (int i = 0; i < term->num_arguments; i++)
      if (term->arguments[i].dm) PetscCall(DMGetLocalSection(term->arguments[i].dm, &section));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateValues(FormOperator *op) {
  Recipe *recipe = op->parallel->recipe;

  PetscFunctionBegin;
  PetscCall(RecipeCreateValues(recipe, op->num_snapshots));
  for (int s = 0; s < op->num_snapshots; s++)
    RecipeMakeVariable(recipe, op->snapshots[s].array, op->snapshots[s].length);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeValues(FormOperator *op, PetscReal time, bool check) {
  Recipe *recipe = op->parallel->recipe;
  PluginDevice *device = op->parallel->device;

  PetscFunctionBegin;
  PetscCall(PluginDeviceFollowStream(device));
  PetscCall(RecipeBeginFill(recipe, time));
  PetscCall(ParallelOperatorBindValues(op->parallel));
  for (int t = 0; t < op->num_terms; t++)
    PetscCall(RecipeSetParameters(recipe, t, op->terms[t]->parameter_size, op->terms[t]->parameters));
  for (int s = 0; s < op->num_snapshots; s++) op->snapshots[s].array = recipe->latest->arrays[s].entries;
  for (const Snapshot *snapshot = op->snapshots; snapshot < op->snapshots + op->num_snapshots; snapshot++) {
    const Argument *argument = snapshot->argument;

    if (argument->swarm) {
      /* An output too, since particles outside the term's cells keep their values. */
      PetscCall(SwarmCopyField(argument->swarm, argument->swarm_field, device, ACCESS_READ, snapshot->array));
    } else if (!argument->vec) {
      PluginCallCore(device, SumacDeviceCopy(device->core, SUMAC_HOST_TO_DEVICE, snapshot->length, argument->values,
                                             snapshot->array));
    } else if (argument->kind != ARGUMENT_STORED_OUTPUT) {
      PetscCall(AccessCopy(device, argument->vec, ACCESS_READ, snapshot->array));
    }
  }
  if (check) PluginCallCore(device, SumacOperatorCheck(op->parallel->core));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Update(Form *form, FormUse use, const PluginOptions *options, PetscReal time, SumacAction action,
                             FormOperator *op) {
  MPI_Comm comm = PetscObjectComm((PetscObject)form->dm);
  PetscMPIInt first_stale;
  uint64_t signature = 0;
  VecType type;

  PetscFunctionBegin;
  PetscCall(PrepareDMs(form));
  PetscCall(DMGetVecType(form->dm, &type));
  PluginCallAgreed(comm, Sign(form, options, type, &signature));
  const bool stale = !op->parallel || op->signature != signature;
  PetscCall(PluginFindRank(comm, stale, &first_stale));
  const bool rebuild = stale || first_stale >= 0;
  if (rebuild) {
    PetscCall(FormOperatorReset(op));
    PluginCallLogged(SUMAC_SetUp, FormOperatorBuild(form, use, options, op));
    PluginCallAgreed(comm, CreateValues(op));
    op->signature = signature;
  }
  /* A new operator is checked by its set-up. */
  PluginCallAgreed(comm, TakeValues(op, time, !rebuild));
  PetscCall(ParallelOperatorSetUp(op->parallel, action));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormOperatorUpdate(Form *form, FormUse use, const PluginOptions *options, PetscReal time,
                                  SumacAction action, FormOperator *op) {
  PetscFunctionBegin;
  const PetscErrorCode code = Update(form, use, options, time, action, op);
  if (code) PetscCall(FormOperatorReset(op));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormOperatorWriteStored(FormOperator *op) {
  PetscFunctionBegin;
  for (const Snapshot *snapshot = op->snapshots; snapshot < op->snapshots + op->num_snapshots; snapshot++) {
    const Argument *argument = snapshot->argument;
    PluginDevice *device = op->parallel->device;

    if (argument->kind != ARGUMENT_STORED_OUTPUT) continue;
    PetscCall(argument->swarm
                  ? SwarmCopyField(argument->swarm, argument->swarm_field, device, ACCESS_WRITE, snapshot->array)
                  : AccessCopy(device, argument->vec, ACCESS_WRITE, snapshot->array));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormOperatorReset(FormOperator *op) {
  PetscFunctionBegin;
  PetscCall(ParallelOperatorDestroy(&op->parallel));
  PetscCall(PetscFree(op->terms));
  PetscCall(PetscFree(op->snapshots));
  *op = (FormOperator){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
