/* Keeps what has been derived from a form, for as long as its terms, their sizes and the traces hold. */
#include "derive/derive.h"

static PetscErrorCode LinearizationDestroy(Linearization *linearization) {
  PetscFunctionBegin;
  linearization->exists = false;
  PetscCall(OperatorDestroy(&linearization->storing_op));
  PetscCall(WrittenFormDestroy(&linearization->product));
  PetscCall(WrittenFormDestroy(&linearization->storing));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DerivativesReset(Derivatives *derivatives) {
  PetscFunctionBegin;
  derivatives->key = 0;
  PetscCall(WrittenFormDestroy(&derivatives->energies));
  for (int i = 0; i < 2; i++) PetscCall(LinearizationDestroy(&derivatives->linearizations[i]));
  for (; derivatives->count > 0; derivatives->count--)
    PetscCall(TermGraphDestroy(&derivatives->graphs[derivatives->count - 1]));
  PetscCall(PetscFree(derivatives->graphs));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DestroyDerivatives(CompatContents contents) {
  PetscFunctionBegin;
  PetscCall(DerivativesReset(CompatContentsPointer(contents)));
  PetscCall(PluginFreeContents(contents));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Runs one step that does not communicate. If that fails on any rank, all begin anew at the next call. */
static PetscErrorCode RunStep(Derivatives *derivatives, PetscErrorCode (*step)(Derivatives *, void *), void *context) {
  const uint64_t key = derivatives->key;

  PetscFunctionBegin;
  derivatives->key = 0;
  PluginCallAgreed(PetscObjectComm((PetscObject)derivatives->form->dm), step(derivatives, context));
  derivatives->key = key;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode HashTerms(const Form *form, uint64_t *key) {
  PetscFE fe;

  PetscFunctionBegin;
  PluginMix(key, form->revision);
  for (const Term *term = form->terms; term; term = term->next) {
    for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++) {
      if (!a->dm) continue;
      PetscCall(PlexGetFE(a->dm, a->field, &fe));
      PetscCall(PluginMixIdentity(key, fe));
    }
  }
  *key |= 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool RefreshGraphs(Derivatives *derivatives, PetscReal time, PetscReal shift) {
  bool holds = true;

  for (TermGraph *graph = derivatives->graphs; graph < derivatives->graphs + derivatives->count; graph++)
    if (graph->trace) holds &= TermGraphRefresh(graph, time, shift);
  return holds;
}

typedef struct {
  Derivatives *derivatives;
  bool (*needs)(const Term *term);
  PluginDevice *portable;
} Need;

static PetscErrorCode ListPlainBuilds(SumacKernelList list, void *context) {
  const Need *need = context;
  TermGraph *graph = need->derivatives->graphs;

  PetscFunctionBegin;
  for (const Term *term = need->derivatives->form->terms; term; term = term->next, graph++)
    if (need->needs(term) && !graph->trace) PetscCall(TermGraphList(term, need->portable, list, graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TraceListed(Derivatives *derivatives, void *unused) {
  PetscFunctionBegin;
  (void)unused;
  for (TermGraph *graph = derivatives->graphs; graph < derivatives->graphs + derivatives->count; graph++)
    if (graph->term && !graph->trace) PetscCall(TermGraphTrace(graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TraceMissing(Derivatives *derivatives, bool (*needs)(const Term *term), bool *has_traced) {
  MPI_Comm comm = PetscObjectComm((PetscObject)derivatives->form->dm);
  Need need = {derivatives, needs, NULL};
  const TermGraph *graph = derivatives->graphs;
  const uint64_t key = derivatives->key;

  PetscFunctionBegin;
  *has_traced = false;
  for (const Term *term = derivatives->form->terms; term; term = term->next, graph++)
    *has_traced |= needs(term) && !graph->trace;
  if (!*has_traced) PetscFunctionReturn(PETSC_SUCCESS);
  derivatives->key = 0;
  PluginCallAgreed(comm, PluginDeviceGetPortable(&need.portable));
  PetscCall(PluginCompile(comm, need.portable, ListPlainBuilds, &need));
  derivatives->key = key;
  PetscCall(RunStep(derivatives, TraceListed, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivativesGet(const Form *form, bool (*needs)(const Term *term), PetscReal time, PetscReal shift,
                              Derivatives **derivatives) {
  MPI_Comm comm = PetscObjectComm((PetscObject)form->dm);
  PetscMPIInt stale;
  uint64_t key = 0;
  bool has_traced;
  char name[64];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(name, sizeof name, "SumacDerivatives%lld", (long long)form->id));
  PetscCall(PluginGetAttached((PetscObject)form->dm, name, (void **)derivatives));
  if (!*derivatives) {
    PetscCall(PluginCallocSmall(1, derivatives));
    PetscCall(PluginAttach((PetscObject)form->dm, name, *derivatives, DestroyDerivatives));
  }
  Derivatives *own = *derivatives;
  PluginCallAgreed(comm, HashTerms(form, &key));
  PetscCall(PluginFindRank(comm, key != own->key || !RefreshGraphs(own, time, shift), &stale));
  if (stale >= 0) {
    int count = 0;

    PetscCall(DerivativesReset(own));
    for (const Term *term = form->terms; term; term = term->next) count++;
    PetscCall(PluginCallocSmall(count, &own->graphs));
    own->form = form;
    own->count = count;
    own->key = key;
  }
  PetscCall(TraceMissing(own, needs, &has_traced));
  if (has_traced) (void)RefreshGraphs(own, time, shift);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool IsEnergy(const Term *term) {
  return TermHasArgument(term, ARGUMENT_INTEGRAL) && TermHasArgument(term, ARGUMENT_INPUT);
}

static PetscErrorCode WriteEnergies(Derivatives *derivatives, void *unused) {
  PetscFunctionBegin;
  (void)unused;
  for (const TermGraph *graph = derivatives->graphs; graph < derivatives->graphs + derivatives->count; graph++) {
    Draft draft = {.graph = graph->graph};

    if (!graph->term || !IsEnergy(graph->term)) continue;
    DraftAddJets(&draft, graph, (Argument){.kind = ARGUMENT_OUTPUT}, graph->residual);
    DraftAddReadArrays(&draft, graph, NULL);
    for (int i = 0; i < graph->term->num_arguments; i++)
      if (graph->term->arguments[i].kind == ARGUMENT_STORED_OUTPUT)
        DraftAddPort(&draft, graph->term->arguments[i], graph->arrays[i].size, graph->values + graph->starts[i])
            ->is_kept = true;
    PetscCall(
        WrittenFormAddDraft(&derivatives->energies, derivatives->form->dm, graph, "residual", SUMAC_NONLINEAR, &draft));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivativesGetEnergies(const Form *form, PetscReal time, Form **energies) {
  const Term *term = form->terms;
  Derivatives *derivatives;

  PetscFunctionBegin;
  *energies = NULL;
  while (term && !IsEnergy(term)) term = term->next;
  if (!term) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DerivativesGet(form, IsEnergy, time, 0, &derivatives));
  if (!derivatives->energies.form) PetscCall(RunStep(derivatives, WriteEnergies, NULL));
  PetscCall(WrittenFormBind(&derivatives->energies));
  *energies = derivatives->energies.form;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteLinearization(Derivatives *derivatives, void *context) {
  const bool only_rate = *(const bool *)context;
  Linearization *linearization = &derivatives->linearizations[only_rate];

  PetscFunctionBegin;
  for (TermGraph *graph = derivatives->graphs; graph < derivatives->graphs + derivatives->count; graph++)
    if (graph->term && (only_rate ? TermHasRate : TermTakesState)(graph->term))
      PetscCall(LinearizationAddTerm(linearization, graph, only_rate));
  linearization->exists = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AnnounceDifferences(const WrittenForm *storing) {
  char why[512];

  PetscFunctionBegin;
  for (const WrittenTerm *own = storing->terms; own < storing->terms + storing->count; own++) {
    if (!own->is_wrapper || own->graph->term->linearity != SUMAC_NONLINEAR) continue;
    PetscCall(PetscSNPrintf(why, sizeof why, "QFunction %s cannot be traced: %s", own->graph->term->name,
                            own->graph->refusal));
    PetscCall(PluginAnnounce(PetscObjectComm((PetscObject)storing->form->dm), false,
                             "a Jacobian is found by differences at the points", why));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DerivativesGetLinearization(const Form *form, bool only_rate, PetscReal time, PetscReal shift,
                                           Linearization **linearization) {
  Derivatives *derivatives;

  PetscFunctionBegin;
  PetscCall(DerivativesGet(form, only_rate ? TermHasRate : TermTakesState, time, shift, &derivatives));
  *linearization = &derivatives->linearizations[only_rate];
  if (!(*linearization)->exists) {
    PetscCall(RunStep(derivatives, WriteLinearization, &only_rate));
    PetscCall(AnnounceDifferences(&(*linearization)->storing));
  }
  PetscCall(WrittenFormBind(&(*linearization)->product));
  PetscCall(WrittenFormBind(&(*linearization)->storing));
  PetscFunctionReturn(PETSC_SUCCESS);
}
