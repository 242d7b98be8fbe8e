/* From a frozen form and two spaces to the core's terms. */
#include "operator/operator.h"

#include <sumac/private/terms.h>

/* One term of the core, while it is put together. */
typedef struct {
  SumacTerm core;
  PlexBasisKind kind;
  SumacBasis bases[TERM_MAX_ARGUMENTS]; /* Each at the first argument that has its element. */
} CoreTerm;

static void CoreTermDestroy(CoreTerm *term) {
  for (int i = 0; i < TERM_MAX_ARGUMENTS; i++) SumacBasisDestroy(&term->bases[i]);
  SumacTermDestroy(&term->core);
}

/* Returns the field of an input or an output, or its `sides`. It is NULL if its space lacks what the term needs. */
static const PlexField *FindFieldOrSides(const Operator *op, const Term *term, const Argument *argument, bool sides) {
  const Space *space = (argument->kind == ARGUMENT_INPUT ? op->x : op->y).space;
  const int number = SpaceNumberField(space->num_shapes, argument->field, term->domain.shape);

  if (number >= space->num_fields || !PlexFieldExists(&space->fields[number])) return NULL;
  if (term->domain.is_interior && !PlexFieldExists(SpaceGetSides(space, number))) return NULL;
  return sides ? SpaceGetSides(space, number) : &space->fields[number];
}

static const PlexField *FindField(const Operator *op, const Term *term, const Argument *argument) {
  return FindFieldOrSides(op, term, argument, false);
}

/* Counts the term's inputs or outputs that their space has, or lacks. */
static int CountArguments(const Operator *op, const Term *term, ArgumentKind kind, bool present) {
  int count = 0;

  for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++)
    count += a->kind == kind && (a->restriction || FindField(op, term, a)) == present;
  return count;
}

static bool TermVanishes(const Operator *op, const Term *term) {
  for (ArgumentKind kind = ARGUMENT_INPUT; kind <= ARGUMENT_OUTPUT; kind++)
    if (CountArguments(op, term, kind, false) > 0 && CountArguments(op, term, kind, true) == 0) return true;
  return false;
}

static bool TakesAllFields(const Space *space, const Term *term, ArgumentKind kind) {
  for (int f = 0; f < space->num_fields; f++) {
    bool takes = !PlexFieldExists(&space->fields[f]);

    for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++)
      takes |= a->kind == kind && SpaceNumberField(space->num_shapes, a->field, term->domain.shape) == f;
    if (!takes) return false;
  }
  return true;
}

static bool HasAllCells(const Operator *op, const Term *term) {
  return !term->domain.faces && term->domain.count == op->form->mesh->coordinates.fields->num_cells;
}

/* Returns NULL for an argument that has no basis. */
static const PlexElement *FindArgumentElement(const Operator *op, const Term *term, const Argument *argument) {
  const PlexField *field = ArgumentIsActive(argument) && !argument->at_points ? FindField(op, term, argument) : NULL;

  return field ? &field->element : argument->element;
}

/* One part that is no tensor product makes the whole term tabulated. A tensor geometry's points matter only to a term
 * that has no basis. */
static PetscErrorCode ChooseGeometry(const Operator *op, const Term *term, int side, PlexBasisKind *kind,
                                     SumacGeometry *geometry) {
  Mesh *mesh = term->domain.is_interior ? op->form->mesh->sides[side] : op->form->mesh;
  bool is_tensor = term->rule.size > 0 && mesh->coordinates.fields[term->domain.shape].element.line_size > 0;
  bool has_basis = false;

  for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++) {
    const PlexField *field = ArgumentIsActive(a) ? FindField(op, term, a) : NULL;
    const PlexElement *element = FindArgumentElement(op, term, a);

    has_basis |= element != NULL;
    is_tensor &= (!element || element->line_size > 0) && (!field || field->element.mapping == SUMAC_MAPPING_IDENTITY);
  }
  *kind = is_tensor ? PLEX_TENSOR : term->domain.faces ? PLEX_TABULATED_WITH_FACES : PLEX_TABULATED;
  return MeshGetGeometry(mesh, op->device, &term->rule, *kind, is_tensor && has_basis, op->form->signed_measure,
                         geometry);
}

static PetscErrorCode GetBasis(const Operator *op, const Term *term, const Argument *argument, CoreTerm *built,
                               SumacBasis *basis) {
  const PlexElement *element = FindArgumentElement(op, term, argument);
  const Argument *first = term->arguments;

  PetscFunctionBegin;
  *basis = NULL;
  if (!element) PetscFunctionReturn(PETSC_SUCCESS);
  while (first < argument && !(element->fe && FindArgumentElement(op, term, first) &&
                               FindArgumentElement(op, term, first)->fe == element->fe))
    first++;
  SumacBasis *place = &built->bases[first - term->arguments];
  if (!*place && term->has_dual_bases && built->kind == PLEX_TABULATED)
    PetscCall(PlexElementCreateDualBasis(element, &term->rule, op->device, place));
  if (!*place) PetscCall(PlexElementCreateBasis(element, &term->rule, built->kind, op->device, place));
  if (term->has_dual_bases && built->kind == PLEX_TENSOR) {
    SumacReal dual[PLEX_MAX_NODES * PLEX_MAX_NODES];

    PetscCall(PlexElementTabulateDualLine(element, &term->rule, dual));
    SumacTermSetModes(built->core, term->rule.size, dual);
  }
  *basis = *place;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static SumacStatus AddArgument(const Operator *op, const Term *term, const Argument *a, SumacBasis basis,
                               SumacTerm core) {
  const PlexField *field = ArgumentIsActive(a) ? FindFieldOrSides(op, term, a, term->domain.is_interior) : NULL;
  SumacReal *array = FrozenFormGetArray(op->form, a);

  /* An integral is the one output with a restriction of its own. */
  SumacTermSetSides(core, term->domain.is_interior && (field || a->kind == ARGUMENT_PASSIVE) ? 2 : 1);
  if (a->kind == ARGUMENT_BUILTIN) return SumacTermAddBuiltin(core, a->builtin);
  if (field)
    return (a->kind == ARGUMENT_INPUT ? SumacTermAddInput : SumacTermAddOutput)(core, a->evaluation, field->restriction,
                                                                                basis);
  if (!a->restriction) return SumacTermSkipArgument(core, a->size, a->kind != ARGUMENT_INPUT);
  if (a->kind == ARGUMENT_OUTPUT) return SumacTermAddOutput(core, SUMAC_VALUE, a->restriction, basis);
  if (a->kind == ARGUMENT_PASSIVE) return SumacTermAddPassiveInput(core, a->evaluation, a->restriction, basis, array);
  return SumacTermAddStoredOutput(core, a->restriction, array);
}

static PetscErrorCode BeginTerm(const Operator *op, const Term *term, SumacLinearity linearity, CoreTerm *built) {
  const PlexDomain *domain = &term->domain;
  SumacGeometry geometry = NULL;

  PetscFunctionBegin;
  if (term->points) {
    built->kind = PLEX_ANYWHERE;
    PluginCallCore(op->device, SumacTermCreateAtPoints(term->points, term->qfunction, linearity, &built->core));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(ChooseGeometry(op, term, 0, &built->kind, &geometry));
  PluginCallCore(op->device, SumacTermCreate(geometry, term->qfunction, linearity, &built->core));
  if (domain->is_interior) {
    PetscCall(ChooseGeometry(op, term, 1, &built->kind, &geometry));
    SumacTermSetOutside(built->core, geometry);
  }
  if (domain->faces) {
    PluginCallCore(op->device, SumacTermSetFaces(built->core, domain->count, domain->cells, domain->faces));
  } else if (!HasAllCells(op, term)) {
    PluginCallCore(op->device, SumacTermSetCells(built->core, domain->count, domain->cells));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A continuous field has the same entries on both sides of a face. */
static bool SidesShareEntries(const Operator *op, const Term *term) {
  for (const Argument *a = term->arguments; term->domain.is_interior && a < term->arguments + term->num_arguments; a++)
    if (a->kind == ARGUMENT_INPUT && FindField(op, term, a) && !FindField(op, term, a)->element.is_discontinuous)
      return true;
  return false;
}

static PetscErrorCode AddCoreTerm(Operator *op, const Term *term) {
  const bool is_whole =
      CountArguments(op, term, ARGUMENT_INPUT, false) + CountArguments(op, term, ARGUMENT_OUTPUT, false) == 0;
  const bool is_symmetric = op->x.space == op->y.space && TermIsSymmetric(term);
  PLUGIN_SCOPED_BY(CoreTermDestroy) CoreTerm built = {0};

  PetscFunctionBegin;
  op->symmetric &= is_symmetric;
  op->couples_all |= !term->points && HasAllCells(op, term) && TakesAllFields(op->x.space, term, ARGUMENT_INPUT) &&
                     TakesAllFields(op->y.space, term, ARGUMENT_OUTPUT);
  op->has_sides |= term->domain.is_interior;
  op->sides_share_entries |= SidesShareEntries(op, term);
  op->has_term[term - op->form->terms] = true;
  PetscCall(BeginTerm(op, term,
                      is_whole || is_symmetric || term->linearity == SUMAC_NONLINEAR ? term->linearity : SUMAC_LINEAR,
                      &built));
  const PlexShape *shape = term->rule.shape;
  if (!shape->is_box) SumacTermSetSimplexDim(built.core, shape->type == DM_POLYTOPE_TRI_PRISM ? 2 : shape->dim);
  if (term->modes) SumacTermSetModes(built.core, term->rule.size, term->modes);
  for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++) {
    SumacBasis basis = NULL;

    PetscCall(GetBasis(op, term, a, &built, &basis));
    PluginCallCore(op->device, AddArgument(op, term, a, basis, built.core));
  }
  PluginCallCore(op->device, SumacOperatorAddTerm(op->core, built.core));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorAddTerms(Operator *op) {
  const FrozenForm *form = op->form;

  PetscFunctionBegin;
  op->symmetric = op->x.space == op->y.space;
  PetscCall(PetscCalloc1(form->num_terms, &op->has_term));
  for (const Term *term = form->terms; term < form->terms + form->num_terms; term++)
    if (!TermVanishes(op, term)) PetscCall(AddCoreTerm(op, term));
  op->couples_all &= OperatorIsPlain(op);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorBindValues(Operator *op) {
  const FrozenForm *form = op->form;

  PetscFunctionBegin;
  SumacOperatorSetTime(op->core, FrozenFormGetTime(form));
  for (int t = 0, number = 0; t < form->num_terms; number += op->has_term[t++]) {
    for (int i = 0; op->has_term[t] && i < form->terms[t].num_arguments; i++) {
      const Argument *argument = &form->terms[t].arguments[i];

      if (argument->slot)
        PluginCallCore(op->device, SumacOperatorSetArray(op->core, number, i, FrozenFormGetArray(form, argument)));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
