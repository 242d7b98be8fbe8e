/* A form that follows that of another DM, on the same mesh or on another level of a hierarchy. */
#include "form/form.h"

#include <petsc/private/dmimpl.h>
#include <sumac/private/qfunctions.h>

static const char transfer_key[] = "SumacTransfer";

/* From a passive vector to its like on another mesh, which owns this. */
typedef struct {
  DM from; /* With the fields of the vector's DM, and nothing prescribed. */
  Mat interpolation;
  Vec scaling; /* Of a restriction. NULL if the other mesh is finer. */
  PetscObjectState state;
} Transfer;

static PetscErrorCode DestroyTransfer(CompatContents contents) {
  Transfer *transfer = CompatContentsPointer(contents);

  PetscFunctionBegin;
  PetscCall(DMDestroy(&transfer->from));
  PetscCall(MatDestroy(&transfer->interpolation));
  PetscCall(VecDestroy(&transfer->scaling));
  PetscCall(PetscFree(transfer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CloneWithFields(DM mesh, DM fields, DM *clone) {
  PetscObject element;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(DMClone(mesh, clone));
  PetscCall(DMSetMatType(*clone, MATAIJ));
  PetscCall(DMGetNumFields(fields, &count));
  for (PetscInt f = 0; f < count; f++) {
    PetscCall(DMGetField(fields, f, NULL, &element));
    PetscCall(DMSetField(*clone, f, NULL, element));
  }
  PetscCall(DMCreateDS(*clone));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CountAllCells(DM dm, double *count) {
  PetscInt own;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &own));
  *count = (double)own;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, count, 1, MPI_DOUBLE, MPI_SUM, PetscObjectComm((PetscObject)dm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives how many regular refinements lead from one mesh to the other, or 0 if none do. */
static PetscErrorCode CountRefinements(DM coarse, DM fine, int *count) {
  PetscInt dim, cells[2];
  PetscBool is_regular;
  PetscMPIInt differs;
  double totals[2];

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) {
    PetscCall(DMPlexGetHeightStratum(i ? fine : coarse, 0, NULL, &cells[i]));
    PetscCall(CountAllCells(i ? fine : coarse, &totals[i]));
  }
  PetscCall(DMGetDimension(fine, &dim));
  PetscCall(DMPlexGetRegularRefinement(fine, &is_regular));
  *count = (int)lround(log2(totals[1] / totals[0]) / (double)dim);
  PetscCall(PluginFindRank(PetscObjectComm((PetscObject)fine),
                           !is_regular || (double)cells[1] != ldexp((double)cells[0], *count * (int)dim), &differs));
  if (differs >= 0) *count = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc searches for each node's cell, unless it is told that one mesh is the other's refinement. It takes one
 * refinement at a time, so the meshes in between are made again. */
static PetscErrorCode CreateInterpolation(DM coarse, DM fine, int refinements, Mat *interpolation) {
  PLUGIN_SCOPED_OBJECT DM between = NULL;
  PLUGIN_SCOPED_OBJECT Mat lower = NULL;
  PLUGIN_SCOPED_OBJECT Mat upper = NULL;

  PetscFunctionBegin;
  if (refinements > 1) {
    PetscCall(DMRefine(coarse, PetscObjectComm((PetscObject)coarse), &between));
    PetscCall(CreateInterpolation(coarse, between, 1, &lower));
    PetscCall(CreateInterpolation(between, fine, refinements - 1, &upper));
    PetscCall(MatMatMult(upper, lower, MAT_INITIAL_MATRIX, PETSC_DEFAULT, interpolation));
    PetscCall(MatProductClear(*interpolation));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (refinements == 1) PetscCall(DMSetCoarseDM(fine, coarse));
  PetscCall(DMCreateInterpolation(coarse, fine, interpolation, NULL));
  PetscCall(DMSetCoarseDM(fine, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetUpTransfer(DM to, Transfer *transfer) {
  double from_cells, to_cells;
  int refinements = 0;

  PetscFunctionBegin;
  PetscCall(CountAllCells(transfer->from, &from_cells));
  PetscCall(CountAllCells(to, &to_cells));
  const bool refines = to_cells > from_cells;
  DM coarse = refines ? transfer->from : to, fine = refines ? to : transfer->from;
  PetscCall(CountRefinements(coarse, fine, &refinements));
  PetscCall(CreateInterpolation(coarse, fine, refinements, &transfer->interpolation));
  if (!refines) PetscCall(DMCreateInterpolationScale(coarse, fine, transfer->interpolation, &transfer->scaling));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateFollowingVector(DM mesh, const Argument *origin, Vec *vec) {
  PLUGIN_SCOPED_OBJECT DM to = NULL;
  Transfer *transfer;

  PetscFunctionBegin;
  PetscCall(CloneWithFields(mesh, origin->dm, &to));
  PetscCall(DMCreateLocalVector(to, vec));
  PetscCall(PluginCallocSmall(1, &transfer));
  transfer->state = -1;
  PetscCall(PluginAttach((PetscObject)*vec, transfer_key, transfer, DestroyTransfer));
  PetscCall(CloneWithFields(origin->dm, origin->dm, &transfer->from));
  PetscCall(SetUpTransfer(to, transfer));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A coarser mesh gets weighted means. */
static PetscErrorCode FollowVector(Vec origin, Vec vec) {
  PLUGIN_SCOPED_OBJECT Vec from = NULL;
  PLUGIN_SCOPED_OBJECT Vec to = NULL;
  PetscObjectState state;
  Transfer *transfer;
  PetscMPIInt changed;
  DM dm;

  PetscFunctionBegin;
  PetscCall(PluginGetAttached((PetscObject)vec, transfer_key, (void **)&transfer));
  PetscCall(PluginGetState((PetscObject)origin, &state));
  PetscCall(VecGetDM(vec, &dm));
  PetscCall(PluginFindRank(PetscObjectComm((PetscObject)dm), state != transfer->state, &changed));
  if (changed < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCreateGlobalVector(transfer->from, &from));
  PetscCall(DMCreateGlobalVector(dm, &to));
  PetscCall(DMLocalToGlobal(transfer->from, origin, INSERT_VALUES, from));
  PetscCall((transfer->scaling ? MatMultTranspose : MatMult)(transfer->interpolation, from, to));
  if (transfer->scaling) PetscCall(VecPointwiseMult(to, to, transfer->scaling));
  PetscCall(DMGlobalToLocal(dm, to, INSERT_VALUES, vec));
  transfer->state = state;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyArgument(const Term *origin, const Argument *given, bool has_same_mesh, Term *term) {
  PLUGIN_SCOPED_OBJECT Vec followed = NULL;
  Argument argument = *given;

  PetscFunctionBegin;
  if (given->vec && !has_same_mesh) {
    PetscCheck(
        given->kind == ARGUMENT_PASSIVE, PetscObjectComm((PetscObject)term->form->dm), PETSC_ERR_SUP,
        "sumac: QFunction %s has stored values, which cannot follow it to another mesh. Add the terms of the form "
        "\"%s\" to each DM.",
        origin->name, origin->form->name);
    PetscCall(CreateFollowingVector(term->form->dm, given, &followed));
    PetscCall(VecGetDM(followed, &argument.dm));
    argument.vec = followed;
  }
  PetscCall(TermAddArgument(term, argument));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyTerms(const Form *origin, bool has_same_mesh, Form *form) {
  Term *term;

  PetscFunctionBegin;
  for (const Term *given = origin->terms; given; given = given->next) {
    PetscCheck(!given->swarm, PetscObjectComm((PetscObject)form->dm), PETSC_ERR_SUP,
               "sumac: QFunction %s is at particles, which cannot follow it to another DM. Add the terms of the form "
               "\"%s\" to each DM.",
               given->name, origin->name);
    PetscCall(FormAddTerm(form, given->name, given->linearity, &term));
    term->qfunction = SumacQFunctionRetain(given->qfunction);
    PetscCall(TermCopySelection(given, term));
    for (int i = 0; i < given->num_arguments; i++)
      PetscCall(CopyArgument(given, &given->arguments[i], has_same_mesh, term));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormFollow(Form *form, const Form *origin, bool mesh_lives) {
  PetscFunctionBegin;
  form->origin = origin->id;
  if (form->origin_revision != origin->revision || !form->terms) {
    PetscCall(FormKeepTerms(form, 0));
    const PetscErrorCode code = CopyTerms(origin, mesh_lives && origin->dm->data == form->dm->data, form);
    if (code) PetscCall(FormKeepTerms(form, 0));
    PetscCall(code);
    form->origin_revision = origin->revision;
  }
  Term *term = form->terms;
  for (const Term *given = origin->terms; given; given = given->next, term = term->next) {
    PetscCall(DMSumacTermSetParameters(term, given->parameter_size, given->parameters));
    for (int i = 0; i < given->num_arguments; i++)
      if (given->arguments[i].vec != term->arguments[i].vec && !given->arguments[i].is_rate)
        PetscCall(FollowVector(given->arguments[i].vec, term->arguments[i].vec));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
