/* From a graph to a term, with just the arguments that it needs. */
#include "ds/physics.h"

/* An argument that the term may have, and its nodes. */
typedef struct {
  Argument argument;
  Source source;
  SumacGraphArray array;
  bool is_kept; /* Even if nothing needs it. */
} Port;

enum { MOST_PORTS = 4 * TERM_MAX_ARGUMENTS };

typedef struct {
  const Physics *physics;
  const Integral *integral;
  int count;
  Port ports[MOST_PORTS];
  SumacNodes parameters;
} Draft;

static void AddPort(Draft *draft, Argument argument, Source source, int count, const SumacNode nodes[], bool is_kept) {
  const bool is_output = argument.kind == ARGUMENT_OUTPUT || argument.kind == ARGUMENT_STORED_OUTPUT;

  if (argument.kind >= ARGUMENT_STORED_OUTPUT) argument.size = count;
  draft->ports[draft->count++] = (Port){argument, source, {{count, nodes}, is_output}, is_kept};
}

/* One for the values of each field, and with `num_evaluations` 2 then for its gradient. */
static void AddFieldPorts(Draft *draft, Argument argument, Source source, int num_evaluations,
                          const SumacNode nodes[]) {
  const Integral *i = draft->integral;
  const PetscInt num_fields = source == FROM_AUX ? i->num_aux_fields : i->num_fields;
  const PetscInt *offsets = source == FROM_AUX ? i->aux_offsets : i->offsets;

  for (PetscInt k = 0; k < num_evaluations * num_fields; k++) {
    const PetscInt f = k % num_fields;
    const int size = (int)((offsets[f + 1] - offsets[f]) * (k < num_fields ? 1 : i->dim));

    argument.field = source == FROM_AUX ? f : i->fields[f];
    argument.evaluation = k < num_fields ? SUMAC_VALUE : SUMAC_GRADIENT;
    AddPort(draft, argument, source, size, nodes, false);
    nodes += size;
  }
}

static void AddBuiltinPort(Draft *draft, SumacBuiltin builtin, int first, int end) {
  AddPort(draft, (Argument){.kind = ARGUMENT_BUILTIN, .builtin = builtin}, FROM_NOTHING, end - first,
          draft->physics->point + first, false);
}

static void AddStatePorts(Draft *draft) {
  const Integral *i = draft->integral;
  const PointLayout *at = &i->layout;
  const SumacNode *point = draft->physics->point;

  AddFieldPorts(draft, (Argument){.kind = ARGUMENT_INPUT}, FROM_NOTHING, 2, point);
  if (i->state->rate)
    AddFieldPorts(draft, (Argument){.kind = ARGUMENT_PASSIVE, .dm = i->state->dm}, FROM_RATE, 1, point + at->rate);
  AddFieldPorts(draft, (Argument){.kind = ARGUMENT_PASSIVE, .dm = i->aux_dm}, FROM_AUX, 2, point + at->aux);
  if (IntegralIsOnFaces(i)) {
    AddPort(draft, (Argument){.kind = ARGUMENT_STORED_INPUT}, FROM_FACES, FacesGetLayout(i).end - at->position,
            point + at->position, false);
  } else {
    AddBuiltinPort(draft, SUMAC_POSITION, at->position, at->determinant);
    AddBuiltinPort(draft, SUMAC_DETERMINANT, at->determinant, at->normal);
  }
}

static bool HasOutputs(const Draft *draft) {
  for (int j = 0; j < IntegralCountJets(draft->integral); j++)
    if (draft->physics->outputs[j] != SUMAC_ZERO) return true;
  return false;
}

/* A term that is zero on this rank alone still has an input and an output, and every term has a field for its rule. */
static void ListPorts(Draft *draft, bool is_storing) {
  const Physics *physics = draft->physics;
  const Integral *i = draft->integral;
  const bool is_product = !is_storing && i->part != DS_RESIDUAL, is_zero = !HasOutputs(draft);
  const NodeList *stored = &physics->stored;

  if (is_product) {
    AddFieldPorts(draft, (Argument){.kind = ARGUMENT_INPUT}, FROM_NOTHING, 2, physics->directions);
    if (!IntegralIsOnFaces(i)) AddBuiltinPort(draft, SUMAC_POSITION, i->layout.position, i->layout.determinant);
  } else {
    AddStatePorts(draft);
    AddPort(draft, (Argument){.kind = ARGUMENT_STORED_OUTPUT}, FROM_ESCAPES, 1, &physics->escape,
            is_storing && stored->count == 0);
  }
  if (stored->count > 0)
    AddPort(draft, (Argument){.kind = is_storing ? ARGUMENT_STORED_OUTPUT : ARGUMENT_STORED_INPUT}, FROM_STORED,
            stored->count, stored->at, true);
  draft->ports[0].is_kept = is_product && is_zero;
  if (is_storing) return;
  Port *first_output = &draft->ports[draft->count];
  AddFieldPorts(draft, (Argument){.kind = ARGUMENT_OUTPUT}, FROM_NOTHING, 2, physics->outputs);
  first_output->is_kept = is_zero;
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
  SumacGraph graph = draft->physics->graph;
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
    if (!hoists || parameters->count <= DS_MAX_PARAMETERS) break;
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
  SumacGraphPrint(draft->physics->graph, term->name, false, draft->parameters, draft->count, arrays, source);
}

PetscErrorCode PhysicsCreateVector(Vec like, PetscInt length, Vec *vec) {
  PLUGIN_SCOPED_OBJECT Vec created = NULL;
  VecType type;

  PetscFunctionBegin;
  PetscCall(VecGetType(like, &type));
  PetscCall(VecCreate(PETSC_COMM_SELF, &created));
  PetscCall(VecSetSizes(created, length, length));
  PetscCall(VecSetType(created, type));
  *vec = created;
  created = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateEscapes(Physics *physics, const Integral *integral) {
  PLUGIN_SCOPED_BY(SitesDestroy) Sites sites = {0};
  PLUGIN_SCOPED_OBJECT IS items = NULL;
  PLUGIN_SCOPED_OBJECT IS none = NULL;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(IntegralGetItems(integral, &items));
  PetscCall(ISGetLocalSize(items, &count));
  PetscCall(ISCreateStride(PETSC_COMM_SELF, 0, 0, 1, &none));
  PetscCall(SitesCreate(integral, none, &sites));
  PluginCheck((int64_t)count * sites.num_points <= PETSC_MAX_INT, PETSC_ERR_SUP,
              "a rank has more quadrature points than this PETSc can index.");
  PetscCall(PhysicsCreateVector(integral->state->u, count * sites.num_points, &physics->escapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PhysicsAddTerm(Physics *physics, const Integral *integral, GraphTerm *which, Form *form, bool *fits) {
  const bool is_storing = which == &physics->storing, is_product = !is_storing && integral->part != DS_RESIDUAL;
  const SumacLinearity linearity = !is_product             ? SUMAC_NONLINEAR
                                   : physics->is_symmetric ? SUMAC_SYMMETRIC
                                                           : SUMAC_LINEAR;
  Draft draft = {.physics = physics, .integral = integral};
  Term *term;

  PetscFunctionBegin;
  *fits = integral->num_aux_fields <= TERM_MAX_ARGUMENTS;
  if (!*fits) PetscFunctionReturn(PETSC_SUCCESS);
  ListPorts(&draft, is_storing);
  PetscCall(FindInputs(&draft, &which->parameters));
  DropUnusedPorts(&draft);
  *fits = draft.count <= TERM_MAX_ARGUMENTS && draft.parameters.count <= DS_MAX_PARAMETERS;
  if (!*fits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(IntegralAddTerm(integral, form,
                            is_storing   ? "petscds_state"
                            : is_product ? "petscds"
                                         : "petscds_residual",
                            linearity, &term));
  for (int p = 0; p < draft.count; p++) {
    which->sources[p] = draft.ports[p].source;
    PetscCall(TermAddArgument(term, draft.ports[p].argument));
    if (which->sources[p] == FROM_ESCAPES && !physics->escapes) PetscCall(CreateEscapes(physics, integral));
  }
  PetscCall(TermWriteSource(term, PrintDraft, &draft));
  PetscCall(PhysicsCheckGraph(physics, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

Argument *GraphTermFindArgument(const GraphTerm *which, Source source, Term *term) {
  for (int i = 0; i < term->num_arguments; i++)
    if (which->sources[i] == source) return &term->arguments[i];
  return NULL;
}

PetscErrorCode PhysicsBindTerm(const Physics *physics, const Integral *integral, const GraphTerm *which,
                               SumacReal *stored, Term *term) {
  SumacReal values[DS_MAX_PARAMETERS];

  PetscFunctionBegin;
  for (int k = 0; k < which->parameters.count; k++)
    values[k] = SumacGraphGetNode(physics->graph, which->parameters.at[k]).value;
  PetscCall(DMSumacTermSetParameters(term, (size_t)which->parameters.count * sizeof *values, values));
  for (int i = 0; i < term->num_arguments; i++) {
    Argument *argument = &term->arguments[i];

    if (which->sources[i] == FROM_RATE) argument->vec = integral->state->rate;
    if (which->sources[i] == FROM_AUX) argument->vec = integral->aux;
    if (which->sources[i] == FROM_ESCAPES) argument->vec = physics->escapes;
    if (which->sources[i] == FROM_FACES) argument->lent = physics->face_data;
    if (which->sources[i] == FROM_STORED) argument->lent = stored;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
