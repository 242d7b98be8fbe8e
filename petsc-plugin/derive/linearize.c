/* From the graph of a term's residual to the terms of its Jacobian.
 *
 * There are two ways to a product: the residual's derivative in a direction, and that derivative's entries times the
 * direction. Each is split into what a fill stores and what a product computes, and the cheaper is taken. */
#include "derive/derive.h"

/* A larger matrix at each point is never the cheaper way. */
enum { MOST_JETS_FOR_ENTRIES = 48 };

typedef struct {
  TermGraph *graph;
  bool only_rate;
  int size;                        /* Of the jets. */
  SumacNode *directions, *ways[2]; /* That many each. */
  SumacNode *others;               /* Room for twice that. */
  SumacNode *variables, *changes;  /* Room for the graph's values. */
  SumacNode *entries;              /* [column][row] */
} Linearizer;

static void LinearizerDestroy(Linearizer *l) {
  (void)PetscFree(l->directions);
  (void)PetscFree(l->entries);
}

static SumacNode AddProduct(SumacGraph graph, SumacNode a, SumacNode b, SumacNode sum) {
  return SumacGraphApplyAlgebra(graph, SUMAC_OP_FMA, a, b, sum);
}

static void DeriveInDirection(const Linearizer *l, const SumacNode directions[], SumacNode derivatives[]) {
  const TermGraph *graph = l->graph;
  int count = 0;

  for (int i = 0; i < graph->term->num_arguments; i++) {
    const Argument *argument = &graph->term->arguments[i];
    const SumacNode factor = argument->is_rate && !l->only_rate ? graph->shift : SUMAC_ONE;

    if (l->only_rate ? !argument->is_rate : !ArgumentTakesState(argument)) continue;
    for (int k = 0; k < graph->arrays[i].size; k++, count++) {
      l->variables[count] = graph->values[graph->starts[i] + k];
      l->changes[count] =
          AddProduct(graph->graph, factor, directions[TermGraphFindJet(graph, argument)->start + k], SUMAC_ZERO);
    }
  }
  SumacGraphDeriveForward(graph->graph, (SumacNodes){count, l->variables}, l->changes,
                          (SumacNodes){l->size, graph->residual}, derivatives);
}

static PetscErrorCode MultiplyByEntries(Linearizer *l) {
  SumacGraph graph = l->graph->graph;
  const int n = l->size;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(n * n, &l->entries));
  for (int column = 0; column < n; column++) {
    for (int j = 0; j < n; j++) l->others[j] = j == column ? SUMAC_ONE : SUMAC_ZERO;
    DeriveInDirection(l, l->others, l->entries + column * n);
  }
  PetscCall(GraphMergeEqual(graph, n * n, l->entries));
  for (int k = 0; k < n * n; k++)
    l->ways[1][k % n] = AddProduct(graph, l->entries[k], l->directions[k / n], l->ways[1][k % n]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ChooseWay(const Linearizer *l, int num_ways, const SumacNode **product, NodeList *stored) {
  const TermGraph *graph = l->graph;
  int64_t least = INT64_MAX, cost;
  int num_builtins = 0;

  PetscFunctionBegin;
  for (int i = 0; i < graph->term->num_arguments; i++)
    for (int k = 0; graph->term->arguments[i].kind == ARGUMENT_BUILTIN && k < graph->arrays[i].size; k++)
      if (graph->values[graph->starts[i] + k] != graph->time)
        l->variables[num_builtins++] = graph->values[graph->starts[i] + k];
  for (int way = 0; way < num_ways; way++) {
    NodeList own;

    own.at =
        SumacGraphChooseStored(graph->graph, (SumacNodes){l->size, l->ways[way]}, (SumacNodes){l->size, l->directions},
                               (SumacNodes){num_builtins, l->variables}, &own.count, &cost);
    free(cost < least ? stored->at : own.at);
    if (cost >= least) continue;
    least = cost;
    *stored = own;
    *product = l->ways[way];
  }
  PetscCall(TermGraphCheck(graph));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void FreeNodes(NodeList *list) { free(list->at); }

static PetscErrorCode AddProductTerm(Linearization *linearization, const Linearizer *l, const SumacNode product[],
                                     NodeList stored) {
  const TermGraph *graph = l->graph;
  const bool is_symmetric = GraphIsSymmetric(graph->graph, l->size, l->directions, product, l->others);
  Draft draft = {.graph = graph->graph};

  PetscFunctionBegin;
  DraftAddJets(&draft, graph, (Argument){.kind = ARGUMENT_INPUT}, l->directions);
  for (int i = 0; i < graph->term->num_arguments; i++)
    if (graph->term->arguments[i].kind == ARGUMENT_BUILTIN && graph->values[graph->starts[i]] != graph->time)
      DraftAddPort(&draft, graph->term->arguments[i], graph->arrays[i].size, graph->values + graph->starts[i]);
  if (stored.count > 0)
    DraftAddPort(&draft, (Argument){.kind = ARGUMENT_STORED_INPUT}, stored.count, stored.at)->is_kept = true;
  DraftAddJets(&draft, graph, (Argument){.kind = ARGUMENT_OUTPUT}, product);
  PetscCall(WrittenFormAddDraft(&linearization->product, graph->term->form->dm, graph, "jacobian",
                                is_symmetric ? SUMAC_SYMMETRIC : SUMAC_LINEAR, &draft));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddStoringTerm(Linearization *linearization, const TermGraph *graph, NodeList stored) {
  Draft draft = {.graph = graph->graph};

  PetscFunctionBegin;
  DraftAddPort(&draft, (Argument){.kind = ARGUMENT_STORED_OUTPUT}, stored.count, stored.at)->is_kept = true;
  DraftAddReadArrays(&draft, graph, NULL);
  PetscCall(
      WrittenFormAddDraft(&linearization->storing, graph->term->form->dm, graph, "state", SUMAC_NONLINEAR, &draft));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Rows that are zero by the rules of algebra become the constant. */
static PetscErrorCode DropZeros(SumacGraph graph, int count, SumacNode rows[], bool *are_all) {
  PLUGIN_SCOPED int64_t *fingerprints = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &fingerprints));
  SumacGraphFingerprint(graph, (SumacNodes){count, rows}, fingerprints);
  *are_all = true;
  for (int k = 0; k < count; k++) {
    if (fingerprints[k] == 0) rows[k] = SUMAC_ZERO;
    *are_all &= fingerprints[k] == 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckMass(const Linearizer *l) {
  const TermGraph *graph = l->graph;

  PetscFunctionBegin;
  for (int i = 0; i < graph->term->num_arguments; i++)
    PluginCheck(!graph->term->arguments[i].is_rate ||
                    !SumacGraphDepends(graph->graph, (SumacNodes){l->size, l->ways[0]},
                                       (SumacNodes){graph->arrays[i].size, graph->values + graph->starts[i]}),
                PETSC_ERR_ARG_WRONG,
                "QFunction %s is not linear in its rates, so it has no mass matrix. Use an implicit time stepper.",
                graph->term->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LinearizationAddTerm(Linearization *linearization, TermGraph *graph, bool only_rate) {
  const int n = graph->jet_size;
  PLUGIN_SCOPED_BY(LinearizerDestroy) Linearizer l = {.graph = graph, .only_rate = only_rate, .size = n};
  PLUGIN_SCOPED_BY(FreeNodes) NodeList stored = {0};
  bool is_zero = false;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(5 * n + 2 * graph->num_values, &l.directions));
  l.ways[0] = l.directions + n;
  l.ways[1] = l.ways[0] + n;
  l.others = l.ways[1] + n;
  l.variables = l.others + 2 * n;
  l.changes = l.variables + graph->num_values;
  for (int j = 0; j < n; j++) l.directions[j] = SumacGraphVariable(graph->graph);
  DeriveInDirection(&l, l.directions, l.ways[0]);
  PetscCall(DropZeros(graph->graph, n, l.ways[0], &is_zero));
  PetscCall(TermGraphCheck(graph));
  if (is_zero) PetscFunctionReturn(PETSC_SUCCESS);
  if (only_rate) PetscCall(CheckMass(&l));
  if (*graph->refusal) {
    PetscCall(AddProductTerm(linearization, &l, l.ways[0], graph->slopes));
    PetscFunctionReturn(DifferencesAddTerm(&linearization->storing, graph));
  }
  const SumacNode *product = l.ways[0];
  if (n <= MOST_JETS_FOR_ENTRIES) PetscCall(MultiplyByEntries(&l));
  PetscCall(ChooseWay(&l, l.entries ? 2 : 1, &product, &stored));
  PetscCall(AddProductTerm(linearization, &l, product, stored));
  if (stored.count > 0) PetscCall(AddStoringTerm(linearization, graph, stored));
  PetscFunctionReturn(PETSC_SUCCESS);
}
