/* The terms of an integral's graph. */
#include "ds/physics.h"

typedef struct {
  const Physics *physics;
  const Integral *integral;
  Draft draft;
} Writer;

static void AddPort(Writer *writer, Argument argument, Source source, int count, const SumacNode nodes[],
                    bool is_kept) {
  Port *port = DraftAddPort(&writer->draft, argument, count, nodes);

  port->source = source;
  port->is_kept = is_kept;
}

/* One for the values of each field, and with `num_evaluations` 2 then for its gradient. */
static void AddFieldPorts(Writer *writer, Argument argument, Source source, int num_evaluations,
                          const SumacNode nodes[]) {
  const Integral *i = writer->integral;
  const PetscInt num_fields = source == FROM_AUX ? i->num_aux_fields : i->num_fields;
  const PetscInt *offsets = source == FROM_AUX ? i->aux_offsets : i->offsets;

  for (PetscInt k = 0; k < num_evaluations * num_fields; k++) {
    const PetscInt f = k % num_fields;
    const int size = (int)((offsets[f + 1] - offsets[f]) * (k < num_fields ? 1 : i->dim));

    argument.field = source == FROM_AUX ? f : i->fields[f];
    argument.evaluation = k < num_fields ? SUMAC_VALUE : SUMAC_GRADIENT;
    AddPort(writer, argument, source, size, nodes, false);
    nodes += size;
  }
}

static void AddBuiltinPort(Writer *writer, SumacBuiltin builtin, int first, int end) {
  AddPort(writer, (Argument){.kind = ARGUMENT_BUILTIN, .builtin = builtin}, FROM_NOTHING, end - first,
          writer->physics->point + first, false);
}

static void AddStatePorts(Writer *writer) {
  const Integral *i = writer->integral;
  const PointLayout *at = &i->layout;
  const SumacNode *point = writer->physics->point;

  AddFieldPorts(writer, (Argument){.kind = ARGUMENT_INPUT}, FROM_NOTHING, 2, point);
  if (i->state->rate)
    AddFieldPorts(writer, (Argument){.kind = ARGUMENT_PASSIVE, .dm = i->state->dm}, FROM_RATE, 1, point + at->rate);
  AddFieldPorts(writer, (Argument){.kind = ARGUMENT_PASSIVE, .dm = i->aux_dm}, FROM_AUX, 2, point + at->aux);
  if (IntegralIsOnFaces(i)) {
    AddPort(writer, (Argument){.kind = ARGUMENT_STORED_INPUT}, FROM_FACES, FacesGetLayout(i).end - at->position,
            point + at->position, false);
  } else {
    AddBuiltinPort(writer, SUMAC_POSITION, at->position, at->determinant);
    AddBuiltinPort(writer, SUMAC_DETERMINANT, at->determinant, at->normal);
  }
}

static bool HasOutputs(const Writer *writer) {
  for (int j = 0; j < IntegralCountJets(writer->integral); j++)
    if (writer->physics->outputs[j] != SUMAC_ZERO) return true;
  return false;
}

/* A term that is zero on this rank alone still has an input and an output, and every term has a field for its rule. */
static void ListPorts(Writer *writer, bool is_storing) {
  const Physics *physics = writer->physics;
  const Integral *i = writer->integral;
  const bool is_product = !is_storing && i->part != DS_RESIDUAL, is_zero = !HasOutputs(writer);
  const NodeList *stored = &physics->stored;

  if (is_product) {
    AddFieldPorts(writer, (Argument){.kind = ARGUMENT_INPUT}, FROM_NOTHING, 2, physics->directions);
    if (!IntegralIsOnFaces(i)) AddBuiltinPort(writer, SUMAC_POSITION, i->layout.position, i->layout.determinant);
  } else {
    AddStatePorts(writer);
    AddPort(writer, (Argument){.kind = ARGUMENT_STORED_OUTPUT}, FROM_ESCAPES, 1, &physics->escape,
            is_storing && stored->count == 0);
  }
  if (stored->count > 0)
    AddPort(writer, (Argument){.kind = is_storing ? ARGUMENT_STORED_OUTPUT : ARGUMENT_STORED_INPUT}, FROM_STORED,
            stored->count, stored->at, true);
  writer->draft.ports[0].is_kept = is_product && is_zero;
  if (is_storing) return;
  Port *first_output = &writer->draft.ports[writer->draft.count];
  AddFieldPorts(writer, (Argument){.kind = ARGUMENT_OUTPUT}, FROM_NOTHING, 2, physics->outputs);
  first_output->is_kept = is_zero;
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
  PetscCall(AccessCreateVector(integral->state->u, count * sites.num_points, &physics->escapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PhysicsAddTerm(Physics *physics, const Integral *integral, GraphTerm *which, Form *form, bool *fits) {
  const bool is_storing = which == &physics->storing, is_product = !is_storing && integral->part != DS_RESIDUAL;
  const SumacLinearity linearity = !is_product             ? SUMAC_NONLINEAR
                                   : physics->is_symmetric ? SUMAC_SYMMETRIC
                                                           : SUMAC_LINEAR;
  Writer writer = {physics, integral, {.graph = physics->graph}};
  Draft *draft = &writer.draft;
  Term *term;

  PetscFunctionBegin;
  *fits = integral->num_aux_fields <= TERM_MAX_ARGUMENTS;
  if (!*fits) PetscFunctionReturn(PETSC_SUCCESS);
  ListPorts(&writer, is_storing);
  PetscCall(DraftFinish(draft, &which->parameters, fits));
  if (!*fits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(IntegralAddTerm(integral, form,
                            is_storing   ? "petscds_state"
                            : is_product ? "petscds"
                                         : "petscds_residual",
                            linearity, &term));
  for (int p = 0; p < draft->count; p++) {
    which->sources[p] = (Source)draft->ports[p].source;
    if (which->sources[p] == FROM_ESCAPES && !physics->escapes) PetscCall(CreateEscapes(physics, integral));
  }
  PetscCall(DraftWriteTerm(draft, term));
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
  PetscFunctionBegin;
  PetscCall(TermSetParametersFromGraph(term, physics->graph, which->parameters));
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
