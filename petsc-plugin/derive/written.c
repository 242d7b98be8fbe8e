/* Forms whose terms Sumac writes from the graphs of the user's. */
#include "derive/derive.h"

PetscErrorCode WrittenFormAddTerm(WrittenForm *written, DM dm, const TermGraph *graph, const char suffix[],
                                  SumacLinearity linearity, Term **term) {
  const Term *origin = graph->term;
  const Argument *leader = TermGetLeadingField(origin);
  char name[128];

  PetscFunctionBegin;
  if (!written->form) PetscCall(FormCreate(dm, origin->form->name, false, &written->form));
  written->form->is_traced = true;
  PetscCall(PetscRealloc((size_t)(written->count + 1) * sizeof *written->terms, &written->terms));
  written->terms[written->count++] = (WrittenTerm){.graph = graph};
  PetscCall(PetscSNPrintf(name, sizeof name, "%.100s_%s", origin->name, suffix));
  PetscCall(FormAddTerm(written->form, name, linearity, term));
  PetscCall(TermCopySelection(origin, *term));
  (*term)->leader = leader ? (Argument){.dm = leader->dm, .field = leader->field} : (Argument){.dm = origin->form->dm};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WrittenFormAddDraft(WrittenForm *written, DM dm, const TermGraph *graph, const char suffix[],
                                   SumacLinearity linearity, Draft *draft) {
  Term *term;
  bool fits;

  PetscFunctionBegin;
  PetscCall(WrittenFormAddTerm(written, dm, graph, suffix, linearity, &term));
  PetscCall(DraftFinish(draft, &written->terms[written->count - 1].parameters, &fits));
  PluginCheck(fits, PETSC_ERR_SUP,
              "the derivative of QFunction %s needs more than %d arrays or %d parameters. Split the term.",
              graph->term->name, TERM_MAX_ARGUMENTS, TERM_MAX_PARAMETERS);
  PetscCall(DraftWriteTerm(draft, term));
  PetscCall(TermGraphCheck(graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WrittenFormBind(WrittenForm *written) {
  Term *term = written->form ? written->form->terms : NULL;

  PetscFunctionBegin;
  for (const WrittenTerm *own = written->terms; term; term = term->next, own++) {
    const Term *origin = own->graph->term;

    PetscCall(own->is_wrapper ? DMSumacTermSetParameters(term, origin->parameter_size, origin->parameters)
                              : TermSetParametersFromGraph(term, own->graph->graph, own->parameters));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WrittenFormDestroy(WrittenForm *written) {
  PetscFunctionBegin;
  for (; written->count > 0; written->count--) free(written->terms[written->count - 1].parameters.at);
  PetscCall(PetscFree(written->terms));
  PetscCall(FormDestroy(&written->form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The time is a parameter of the graph. */
void DraftAddReadArrays(Draft *draft, const TermGraph *graph, Vec state) {
  for (int i = 0; i < graph->term->num_arguments; i++) {
    Argument argument = graph->term->arguments[i];

    if (graph->arrays[i].use == SUMAC_ARRAY_OUTPUT || graph->values[graph->starts[i]] == graph->time) continue;
    if (state && argument.kind == ARGUMENT_INPUT) {
      argument.kind = ARGUMENT_PASSIVE;
      argument.vec = state;
    }
    DraftAddPort(draft, argument, graph->arrays[i].size, graph->values + graph->starts[i]);
  }
}

void DraftAddJets(Draft *draft, const TermGraph *graph, Argument argument, const SumacNode nodes[]) {
  for (const Jet *jet = graph->jets; jet < graph->jets + graph->num_jets; jet++) {
    argument.field = jet->field;
    argument.evaluation = jet->evaluation;
    DraftAddPort(draft, argument, jet->size, nodes + jet->start);
  }
}
