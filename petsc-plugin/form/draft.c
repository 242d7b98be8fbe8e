#include "form/draft.h"

Port *DraftAddPort(Draft *draft, Argument argument, int count, const SumacNode nodes[]) {
  const bool is_output = argument.kind == ARGUMENT_OUTPUT || argument.kind == ARGUMENT_STORED_OUTPUT;

  if (argument.kind >= ARGUMENT_STORED_OUTPUT) argument.size = count;
  draft->ports[draft->count] = (Port){.argument = argument, .array = {{count, nodes}, is_output}};
  return &draft->ports[draft->count++];
}

static int GatherNodes(const Draft *draft, bool of_outputs, SumacNode nodes[]) {
  int count = 0;

  for (const Port *port = draft->ports; port < draft->ports + draft->count; port++)
    for (int k = 0; port->array.is_output == of_outputs && k < port->array.nodes.count; k++)
      nodes[count++] = port->array.nodes.at[k];
  return count;
}

/* What is the same at all points is computed on the host, unless its results are too many for a kernel's parameters. */
static PetscErrorCode FindInputs(Draft *draft, NodeList *parameters) {
  SumacGraph graph = draft->graph;
  PLUGIN_SCOPED SumacNode *nodes = NULL;
  int size = 0, count = 0;

  PetscFunctionBegin;
  for (int p = 0; p < draft->count; p++) size += draft->ports[p].array.nodes.count;
  PetscCall(PetscMalloc1(size, &nodes));
  const SumacNodes roots = {GatherNodes(draft, true, nodes), nodes};
  const SumacNodes given = {GatherNodes(draft, false, nodes + roots.count), nodes + roots.count};
  for (bool hoists = true;; hoists = false) {
    free(parameters->at);
    parameters->at = SumacGraphListInputs(graph, roots, given, hoists, &count);
    parameters->count = 0;
    for (int k = 0; k < count; k++) {
      const SumacNode input = parameters->at[k];

      if (SumacGraphGetNode(graph, input).is_uniform) parameters->at[parameters->count++] = input;
      for (Port *port = draft->ports; port < draft->ports + draft->count; port++)
        for (int j = 0; !port->array.is_output && j < port->array.nodes.count; j++)
          port->is_kept |= port->array.nodes.at[j] == input;
    }
    if (!hoists || parameters->count <= TERM_MAX_PARAMETERS) break;
  }
  draft->parameters = (SumacNodes){parameters->count, parameters->at};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void DropUnusedPorts(Draft *draft) {
  bool has_field = false;
  int count = 0;

  for (Port *port = draft->ports; port < draft->ports + draft->count; port++) {
    for (int k = 0; port->array.is_output && k < port->array.nodes.count; k++)
      port->is_kept |= port->array.nodes.at[k] != SUMAC_ZERO;
    has_field |= port->is_kept && ArgumentIsActive(&port->argument);
  }
  draft->ports[0].is_kept |= !has_field;
  for (int p = 0; p < draft->count; p++)
    if (draft->ports[p].is_kept) draft->ports[count++] = draft->ports[p];
  draft->count = count;
}

static void PrintDraft(const Term *term, const void *context, FILE *source) {
  const Draft *draft = context;
  SumacGraphArray arrays[TERM_MAX_ARGUMENTS];

  for (int p = 0; p < draft->count; p++) arrays[p] = draft->ports[p].array;
  SumacGraphPrint(draft->graph, term->name, false, draft->parameters, draft->count, arrays, source);
}

PetscErrorCode DraftFinish(Draft *draft, NodeList *parameters, bool *fits) {
  PetscFunctionBegin;
  PetscCall(FindInputs(draft, parameters));
  DropUnusedPorts(draft);
  *fits = draft->count <= TERM_MAX_ARGUMENTS && parameters->count <= TERM_MAX_PARAMETERS;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode DraftWriteTerm(const Draft *draft, Term *term) {
  PetscFunctionBegin;
  for (int p = 0; p < draft->count; p++) PetscCall(TermAddArgument(term, draft->ports[p].argument));
  PetscCall(TermWriteSource(term, PrintDraft, draft));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermSetParametersFromGraph(Term *term, SumacGraph graph, NodeList parameters) {
  SumacReal values[TERM_MAX_PARAMETERS];

  for (int k = 0; k < parameters.count; k++) values[k] = SumacGraphGetNode(graph, parameters.at[k]).value;
  return DMSumacTermSetParameters(term, (size_t)parameters.count * sizeof *values, values);
}

typedef struct {
  int64_t fingerprint;
  int number;
} Fingerprinted;

static int CompareFingerprints(const void *first, const void *second) {
  const Fingerprinted *a = first, *b = second;

  if (llabs(a->fingerprint) != llabs(b->fingerprint)) return llabs(a->fingerprint) < llabs(b->fingerprint) ? -1 : 1;
  return a->number - b->number;
}

PetscErrorCode GraphMergeEqual(SumacGraph graph, int count, SumacNode nodes[]) {
  PLUGIN_SCOPED int64_t *fingerprints = NULL;
  PLUGIN_SCOPED Fingerprinted *sorted = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(count, &fingerprints));
  PetscCall(PetscMalloc1(count, &sorted));
  SumacGraphFingerprint(graph, (SumacNodes){count, nodes}, fingerprints);
  for (int k = 0; k < count; k++) sorted[k] = (Fingerprinted){fingerprints[k], k};
  qsort(sorted, (size_t)count, sizeof *sorted, CompareFingerprints);
  for (const Fingerprinted *entry = sorted, *leader = sorted; entry < sorted + count; entry++) {
    if (llabs(entry->fingerprint) != llabs(leader->fingerprint)) leader = entry;
    SumacNode node = entry->fingerprint == 0 ? SUMAC_ZERO : nodes[leader->number];
    if (entry->fingerprint != leader->fingerprint)
      node = SumacGraphApply(graph, SUMAC_OP_NEGATE, node, SUMAC_NO_NODE, SUMAC_NO_NODE);
    nodes[entry->number] = node;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It is if w · D u is u · D w. */
bool GraphIsSymmetric(SumacGraph graph, int count, const SumacNode inputs[], const SumacNode outputs[],
                      SumacNode work[]) {
  SumacNode *others = work, *swapped = work + count, products[2] = {SUMAC_ZERO, SUMAC_ZERO};
  int64_t fingerprints[2];

  for (int k = 0; k < count; k++) others[k] = SumacGraphVariable(graph);
  SumacGraphSubstitute(graph, false, (SumacNodes){count, inputs}, others, (SumacNodes){count, outputs}, swapped);
  for (int k = 0; k < count; k++) {
    products[0] = SumacGraphApplyAlgebra(graph, SUMAC_OP_FMA, others[k], outputs[k], products[0]);
    products[1] = SumacGraphApplyAlgebra(graph, SUMAC_OP_FMA, inputs[k], swapped[k], products[1]);
  }
  SumacGraphFingerprint(graph, (SumacNodes){2, products}, fingerprints);
  return fingerprints[0] == fingerprints[1];
}
