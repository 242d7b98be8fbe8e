/* What a form's structure depends on. While that stays the same, a fill builds nothing. */
#include "form/frozen.h"

#include <petscfe.h>

static PetscErrorCode MixQuadratures(uint64_t *hash, DM dm, PetscInt field) {
  PetscQuadrature in_cell, on_faces;
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexGetFE(dm, field, &fe));
  PetscCall(PetscFEGetQuadrature(fe, &in_cell));
  PetscCall(PetscFEGetFaceQuadrature(fe, &on_faces));
  PetscCall(PluginMixIdentity(hash, in_cell));
  PetscCall(PluginMixIdentity(hash, on_faces));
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

static PetscErrorCode MixForm(uint64_t *hash, const Form *form, const PluginOptions *options) {
  VecType type;

  PetscFunctionBegin;
  PetscCall(DMGetVecType(form->dm, &type));
  PluginMix(hash, form->revision);
  PluginMix(hash, options->backend);
  PluginMix(hash, options->deterministic);
  PluginMixString(hash, options->targets);
  PluginMixString(hash, type);
  PetscCall(SpaceMixLayout(hash, form->dm, true));
  PetscCall(PlexMixCoordinates(hash, form->dm));
  for (const Term *term = form->terms; term; term = term->next) {
    const Argument *leader = TermGetLeadingField(term);

    PetscCall(MixSelection(hash, form->dm, &term->selection));
    if (term->swarm) PetscCall(SwarmMix(term->swarm, form->dm, term->weights, hash));
    PetscCall(MixQuadratures(hash, leader ? leader->dm : form->dm, leader ? leader->field : 0));
    for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++)
      if (a->dm && a->dm != form->dm) PetscCall(SpaceMixLayout(hash, a->dm, false));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormHash(const Form *form, const PluginOptions *options, uint64_t *hash) {
  PetscSection section;

  PetscFunctionBegin;
  /* A DM makes its sections together with the other ranks, when it is first asked for them. */
  PetscCall(PlexPrepare(form->dm));
  for (const Term *term = form->terms; term; term = term->next)
    for (int i = 0; i < term->num_arguments; i++)
      if (term->arguments[i].dm) PetscCall(DMGetLocalSection(term->arguments[i].dm, &section));
  *hash = 0;
  PluginCallAgreed(PetscObjectComm((PetscObject)form->dm), MixForm(hash, form, options));
  PetscFunctionReturn(PETSC_SUCCESS);
}
