/* Records that a term of a form is at particles. */
#include "form/form.h"

PetscErrorCode DMSumacTermSetSwarm(DMSumacTerm term, DM swarm, const char weights[]) {
  PetscFunctionBegin;
  PluginCheck(term, PETSC_ERR_ARG_NULL, "the term must not be NULL.");
  PluginCheck(!term->swarm, PETSC_ERR_ARG_WRONGSTATE, "the term of QFunction %s has its swarm already.", term->name);
  PetscCall(SwarmGet(swarm, term->form->dm, &term->swarm));
  PetscCall(PetscStrallocpy(weights, &term->weights));
  FormMarkChanged(term->form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddField(DMSumacTerm term, ArgumentKind kind, const char name[]) {
  SwarmField field = {0};

  PetscFunctionBegin;
  PluginCheck(term && name, PETSC_ERR_ARG_NULL, "the term and the field's name must not be NULL.");
  PluginCheck(term->swarm, PETSC_ERR_ARG_WRONGSTATE,
              "the term of QFunction %s has no swarm to take \"%s\" from. Call DMSumacTermSetSwarm() first.",
              term->name, name);
  PetscCall(SwarmFindField(term->swarm->dm, name, PETSC_REAL, &field));
  PetscCall(TermAddArgument(term, (Argument){.kind = kind, .stored_size = field.size, .swarm = term->swarm}));
  PetscCall(PetscStrallocpy(name, &term->arguments[term->num_arguments - 1].swarm_field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermAddSwarmInput(DMSumacTerm term, const char name[]) {
  return AddField(term, ARGUMENT_STORED_INPUT, name);
}

PetscErrorCode DMSumacTermAddSwarmOutput(DMSumacTerm term, const char name[]) {
  return AddField(term, ARGUMENT_STORED_OUTPUT, name);
}

bool FormMatrixHasSwarm(const Form *form, DM swarm) {
  for (DMSumacTerm term = form->terms; term; term = term->next)
    if (term->swarm && (!swarm || term->swarm->dm == swarm) && TermHasArgument(term, ARGUMENT_INPUT)) return true;
  return false;
}
