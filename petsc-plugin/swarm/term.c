/* Records that a term of a form is at particles. */
#include "form/form.h"

PetscErrorCode DMSumacTermSetSwarm(DMSumacTerm term, DM swarm, const char weights[]) {
  PetscFunctionBegin;
  PluginCheckPointer(term, "the term");
  PluginCheck(!term->swarm, PETSC_ERR_ARG_WRONGSTATE, "the term of QFunction %s has its swarm already.", term->name);
  PetscCall(SwarmGet(swarm, term->form->dm, &term->swarm));
  PetscCall(PetscStrallocpy(weights, &term->weights));
  FormMarkChanged(term->form);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddSwarmField(DMSumacTerm term, ArgumentKind kind, const char name[]) {
  SwarmField field = {0};

  PetscFunctionBegin;
  PluginCheckPointer(term, "the term");
  PluginCheckPointer(name, "the field's name");
  PluginCheck(term->swarm, PETSC_ERR_ARG_WRONGSTATE,
              "the term of QFunction %s has no swarm to take \"%s\" from. Call DMSumacTermSetSwarm() first.",
              term->name, name);
  PetscCall(SwarmFindField(term->swarm->dm, name, PETSC_REAL, &field));
  PetscCall(TermAddArgument(term, (Argument){.kind = kind, .size = (int)field.size}));
  PetscCall(PetscStrallocpy(name, &term->arguments[term->num_arguments - 1].swarm_field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DMSumacTermAddSwarmInput(DMSumacTerm term, const char name[]) {
  return AddSwarmField(term, ARGUMENT_STORED_INPUT, name);
}

PetscErrorCode DMSumacTermAddSwarmOutput(DMSumacTerm term, const char name[]) {
  return AddSwarmField(term, ARGUMENT_STORED_OUTPUT, name);
}
