/* From a declared form to a frozen one, and its two spaces. */
#include "form/frozen.h"

typedef struct {
  const Form *form;
  FormUse use;
  FrozenForm *frozen;
  Space **spaces;
  PlexMesh cells; /* Borrowed from the mesh, with the overlap if any term takes that. */
  bool has_interior;
  int num_terms;
  PlexDomains *domains;                      /* Of each declared term, until the frozen ones take them. */
  const Space *(*halos)[TERM_MAX_ARGUMENTS]; /* Of the passive fields of each declared term on interior faces. */
  int number;                                /* Of the declared term in hand. */
} Freezer;

static bool IsUsed(const Freezer *freezer, const Term *term) {
  if (freezer->use == FORM_MATRIX) return TermHasArgument(term, ARGUMENT_INPUT);
  return TermHasArgument(term, ARGUMENT_INTEGRAL) == (freezer->use == FORM_INTEGRAL);
}

/* Which cell is the first side depends on the partition, so nothing may be taken of that cell alone. */
static PetscErrorCode CheckInteriorTerm(const Term *term) {
  PetscFunctionBegin;
  PluginCheck(!term->swarm && !(term->qfunction && SumacQFunctionUsesReferenceSpace(term->qfunction)), PETSC_ERR_SUP,
              "QFunction %s is at particles or has libCEED's form, so it cannot be on interior faces.", term->name);
  for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++)
    PluginCheck(a->kind != ARGUMENT_BUILTIN || a->builtin < SUMAC_JACOBIAN || a->builtin == SUMAC_FACE_SIZE,
                PETSC_ERR_SUP,
                "QFunction %s is on interior faces, which have no one cell's Jacobian, size or metric. Take "
                "SUMAC_FACE_SIZE.",
                term->name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckTerms(Freezer *freezer) {
  const Form *form = freezer->form;
  int count = 0, num_used = 0;
  PetscFE fe;

  PetscFunctionBegin;
  for (const Term *term = form->terms; term; term = term->next, count++) {
    if (!IsUsed(freezer, term)) continue;
    num_used++;
    PluginCheck(freezer->use != FORM_MATRIX ||
                    (term->linearity != SUMAC_NONLINEAR && !TermHasArgument(term, ARGUMENT_INTEGRAL)),
                PETSC_ERR_ARG_WRONG,
                "QFunction %s of the form \"%s\" is nonlinear, so it has no matrix. DMSumacComputeJacobian() gives its "
                "derivative.",
                term->name, form->name);
    PluginCheck(freezer->use != FORM_MATRIX || !TermHasRate(term), PETSC_ERR_ARG_WRONG,
                "QFunction %s takes a rate, which only a TS has. Give its form to DMSumacSetTSForm().", term->name);
    if (term->selection.are_interior) PetscCall(CheckInteriorTerm(term));
    for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++)
      if (a->dm) PetscCall(PlexGetFE(a->dm, a->field, &fe));
  }
  PluginCheck(num_used > 0, PETSC_ERR_ARG_WRONG, "no term of the form \"%s\" has an input, so it has no matrix.",
              form->name);
  PetscCall(PetscCalloc1(count, &freezer->domains));
  PetscCall(PetscCalloc1(count, &freezer->halos));
  freezer->num_terms = count;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each particle is on one rank, where it may lie in the overlap. Collective. */
static PetscErrorCode FindDomains(Freezer *freezer) {
  PlexDomains *domains = freezer->domains;
  PlexMesh cells = freezer->cells = freezer->frozen->mesh->cells;

  PetscFunctionBegin;
  for (const Term *term = freezer->form->terms; term; term = term->next, domains++) {
    if (!IsUsed(freezer, term)) continue;
    cells.with_overlap = freezer->form->like_petsc || term->swarm;
    freezer->cells.with_overlap |= cells.with_overlap;
    PetscCall(PlexDomainsCreate(&cells, &term->selection, domains));
    if (!term->selection.are_interior) continue;
    PetscCall(MeshAddSides(freezer->frozen->mesh));
    freezer->has_interior = true;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WantField(const Freezer *freezer, PetscInt field, const PlexDomain *domain,
                                SpaceRequest *request) {
  PetscInt num_fields;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(request->dm, &num_fields));
  request->wanted[SpaceNumberField(freezer->cells.num_shapes, field, domain->shape)] = true;
  if (domain->is_interior) request->wanted[num_fields + field] = true;
  if (domain->is_interior) request->interior = freezer->frozen->mesh->interior;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the space of the fields that some term takes as an argument of one of two kinds. Collective. */
static PetscErrorCode GetSpaceOfKinds(Freezer *freezer, bool is_local, ArgumentKind one, ArgumentKind other,
                                      Space **space) {
  PLUGIN_SCOPED_BY(SpaceRequestDestroy) SpaceRequest request = {0};
  const PlexDomains *domains = freezer->domains;

  PetscFunctionBegin;
  PetscCall(SpaceRequestCreate(&freezer->cells, freezer->form->dm, &request));
  request.is_local = is_local;
  for (const Term *term = freezer->form->terms; term; term = term->next, domains++)
    for (const Argument *a = term->arguments; a < term->arguments + term->num_arguments; a++)
      for (int d = 0; (a->kind == one || a->kind == other) && d < domains->count; d++)
        PetscCall(WantField(freezer, a->field, &domains->at[d], &request));
  PetscCall(SpaceGet(&freezer->cells, freezer->frozen->device, &request, space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode GetHalo(Freezer *freezer, const Argument *passive, const PlexDomain *domain, const Space **halo) {
  PLUGIN_SCOPED_BY(SpaceRequestDestroy) SpaceRequest request = {0};
  FrozenForm *frozen = freezer->frozen;
  Space **kept;

  PetscFunctionBegin;
  PetscCall(SpaceRequestCreate(&freezer->cells, passive->dm, &request));
  request.is_local = frozen->has_halos = true;
  PetscCall(WantField(freezer, passive->field, domain, &request));
  PluginCallAgreed(frozen->comm, FrozenFormAddSpace(frozen, &kept));
  PetscCall(SpaceGet(&freezer->cells, frozen->device, &request, kept));
  PluginCallAgreed(frozen->comm, SpaceSeal(*kept));
  *halo = *kept;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode GetHalos(Freezer *freezer) {
  int t = 0;

  PetscFunctionBegin;
  for (const Term *term = freezer->form->terms; term; term = term->next, t++)
    for (int i = 0; freezer->domains[t].at->is_interior && i < term->num_arguments; i++)
      if (term->arguments[i].kind == ARGUMENT_PASSIVE)
        PetscCall(GetHalo(freezer, &term->arguments[i], freezer->domains[t].at, &freezer->halos[t][i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An interpolation gets the space of its rows once the particles are known. Collective. */
static PetscErrorCode GetSpaces(Freezer *freezer) {
  const FormUse use = freezer->use;
  const bool is_local = use == FORM_RESIDUAL || use >= FORM_LOCAL;
  Space **spaces = freezer->spaces;

  PetscFunctionBegin;
  if (is_local && !freezer->has_interior) {
    PluginCallAgreed(freezer->frozen->comm,
                     SpaceGetLocal(&freezer->cells, freezer->form->dm, freezer->frozen->device, &spaces[SIDE_X]));
  } else {
    PetscCall(GetSpaceOfKinds(freezer, is_local, ARGUMENT_INPUT, ARGUMENT_OUTPUT, &spaces[SIDE_X]));
  }
  if (use == FORM_RESIDUAL)
    PetscCall(GetSpaceOfKinds(freezer, false, ARGUMENT_OUTPUT, ARGUMENT_OUTPUT, &spaces[SIDE_Y]));
  if (use == FORM_MATRIX || use == FORM_LOCAL) spaces[SIDE_Y] = SpaceRetain(spaces[SIDE_X]);
  if (use >= FORM_STORING) PetscCall(SpaceCreateEmpty(freezer->frozen->device, 1, 0, &spaces[SIDE_Y]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool ShareValues(const FormSlot *one, const FormSlot *other) {
  const Argument *a = one->argument, *b = other->argument;

  return a->vec && a->vec == b->vec && one->halo == other->halo &&
         (a->kind == ARGUMENT_STORED_OUTPUT) == (b->kind == ARGUMENT_STORED_OUTPUT);
}

/* Gives the number, from 1, of the device's copy of an argument's values. */
static PetscErrorCode FindSlot(FrozenForm *frozen, FormSlot wanted, int *slot) {
  const Argument *argument = wanted.argument;
  const SumacSize length = wanted.halo ? wanted.halo->length : wanted.length;
  PetscInt actual = 0;

  PetscFunctionBegin;
  if (argument->vec) PetscCall(VecGetLocalSize(argument->vec, &actual));
  PluginCheck(!argument->vec || actual == length, PETSC_ERR_ARG_SIZ,
              "the vector of array %d of QFunction %s has %" PetscInt_FMT " entries, but %lld are needed. %s",
              (int)(argument - wanted.term->arguments), wanted.term->name, actual, (long long)length,
              argument->dm ? "It must be a local vector." : "It was made for another domain or quadrature.");
  *slot = 1;
  while (*slot <= frozen->num_slots && !ShareValues(&frozen->slots[*slot - 1], &wanted)) ++*slot;
  if (*slot > frozen->num_slots) PetscCall(FrozenFormAddSlot(frozen, wanted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetField(Freezer *freezer, const Argument *argument, int shape, const PlexField **field) {
  Space *space = freezer->spaces[argument->kind == ARGUMENT_OUTPUT && freezer->use == FORM_RESIDUAL ? SIDE_Y : SIDE_X],
        **kept;

  PetscFunctionBegin;
  if (argument->kind == ARGUMENT_PASSIVE) {
    PetscCall(FrozenFormAddSpace(freezer->frozen, &kept));
    PetscCall(SpaceGetLocal(&freezer->cells, argument->dm, freezer->frozen->device, kept));
    space = *kept;
  }
  if (space->exchange) {
    *field = &space->fields[SpaceNumberField(space->num_shapes, argument->field, shape)];
  } else {
    PetscCall(SpaceGetLocalField(space, &freezer->cells, argument->dm, argument->field, shape, field));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a field in a term's cells, and on the sides of its interior faces. */
static PetscErrorCode GetSides(const Freezer *freezer, const Term *declared, const Argument *argument,
                               const PlexDomain *domain, const PlexField **field, const PlexField **sides) {
  const Space *halo = freezer->halos[freezer->number][argument - declared->arguments];
  const Space *space = halo ? halo : freezer->spaces[SIDE_X];

  PetscFunctionBegin;
  *field = &space->fields[argument->field];
  *sides = SpaceGetSides(space, (int)argument->field);
  for (const SumacIndex *face = domain->cells; face < domain->cells + domain->count; face++)
    PluginCheck(PlexFieldCoversCell(*sides, *face), PETSC_ERR_ARG_INCOMP,
                "QFunction %s needs field %d on both sides of face %" PetscInt_FMT
                ", but one side lacks it. Keep the term "
                "to the faces between the field's cells, by a label.",
                declared->name, (int)argument->field, space->interior->points[*face]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckArgumentField(const Freezer *freezer, const Term *declared, const Argument *argument,
                                         const PlexField *field, const PlexDomain *domain) {
  SumacIndex curved = -1;

  PetscFunctionBegin;
  for (SumacIndex i = 0; i < domain->count; i++)
    PluginCheck(PlexFieldCoversCell(field, domain->cells[i]), PETSC_ERR_ARG_INCOMP,
                "%s%s needs field %d in cell %d, which lacks some of its values. Keep a term to the field's "
                "cells by DMSumacTermSetCells(), and call DMCreateDS() after adding a field. Prisms and mixed meshes "
                "need DMSumacSetUpSection().",
                declared->qfunction ? "QFunction " : "", declared->name, (int)argument->field, (int)domain->cells[i]);
  if (argument->evaluation == SUMAC_GRADIENT && field->element.mapping != SUMAC_MAPPING_IDENTITY &&
      !freezer->form->like_petsc)
    PetscCall(PlexCoordinatesFindCurvedCell(&freezer->frozen->mesh->coordinates, domain, &curved));
  PluginCheck(curved < 0, PETSC_ERR_SUP,
              "%s takes the gradient of field %d, which has a Piola map, but cell %d is not affine. Take its "
              "divergence or its curl.",
              declared->name, (int)argument->field, (int)curved);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `field` is NULL for an argument that is none. */
static int CountArgumentValues(const PlexMesh *mesh, const Term *term, const Argument *argument,
                               const PlexField *field) {
  const int dim = SumacQFunctionUsesReferenceSpace(term->qfunction) ? mesh->dim : mesh->space_dim;

  if (field) return (1 + term->domain.is_interior) * PlexElementCountValues(&field->element, argument->evaluation, dim);
  if (argument->kind != ARGUMENT_BUILTIN) return argument->kind >= ARGUMENT_ITEM_NUMBER ? 1 : argument->size;
  return TermCountBuiltin(argument->builtin, mesh->dim - (term->domain.faces != NULL), mesh->space_dim);
}

/* A stored vector has the points of the term's domains one after another. */
typedef struct {
  SumacSize before, all;
} StoredPoints;

/* Values at particles lie as in a field of the swarm, [particle][value]. */
static PetscErrorCode RestrictToParticles(FrozenForm *frozen, const Swarm *swarm, const Term *term,
                                          Argument *argument) {
  SumacRestriction *restriction;

  PetscFunctionBegin;
  PetscCall(FrozenFormAddRestriction(frozen, &restriction));
  PluginCallCore(frozen->device,
                 SumacRestrictionCreateAtPoints(term->points, swarm->places.count, argument->size, true, restriction));
  argument->restriction = *restriction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreezeStored(FrozenForm *frozen, FormSlot slot, StoredPoints points, const Term *term,
                                   Argument *argument) {
  const Swarm *swarm = slot.term->swarm;

  PetscFunctionBegin;
  PluginCheck(!swarm || slot.argument->swarm_field, PETSC_ERR_ARG_WRONG,
              "QFunction %s is at particles, so it takes fields of the swarm and no stored vector.", slot.term->name);
  if (swarm) points = (StoredPoints){.all = swarm->places.count};
  slot.length = points.all * argument->size;
  PetscCall(FindSlot(frozen, slot, &argument->slot));
  argument->start = points.before * argument->size;
  PetscCall(swarm ? RestrictToParticles(frozen, swarm, term, argument)
                  : FrozenFormRestrictToPoints(frozen, term, argument));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All items share the numbers of their points, and all of an item's points share its number. */
static PetscErrorCode FreezeNumbers(FrozenForm *frozen, const Term *term, bool of_items, Argument *argument) {
  const int num_points = TermCountItemPoints(term);
  const SumacSize length = of_items ? term->domain.count : num_points;
  PluginDevice *device = frozen->device;
  SumacRestriction *restriction;
  PLUGIN_SCOPED SumacReal *numbers = NULL;

  PetscFunctionBegin;
  PetscCall(FrozenFormAllocate(frozen, length, &argument->array));
  PetscCall(PetscMalloc1(length, &numbers));
  for (SumacSize i = 0; i < length; i++) numbers[i] = (SumacReal)i;
  PluginCallCore(device, SumacDeviceCopy(device->core, SUMAC_HOST_TO_DEVICE, length, numbers, argument->array));
  PetscCall(FrozenFormAddRestriction(frozen, &restriction));
  PluginCallCore(device, SumacRestrictionCreateStrided(device->core, term->domain.count, num_points, 1, !of_items, 0,
                                                       of_items, length, restriction));
  argument->restriction = *restriction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RestrictToFirstSides(FrozenForm *frozen, int size, SumacSize num_cells,
                                           SumacRestriction *restriction) {
  const PlexInterior *interior = frozen->mesh->interior;
  PLUGIN_SCOPED SumacIndex *cells = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(interior->count + 1, &cells));
  for (SumacSize i = 0; i < interior->count; i++) cells[i] = interior->sides[2 * i].cell;
  PluginCallCore(frozen->device, SumacRestrictionCreate(frozen->device->core, interior->count, 1, size, num_cells,
                                                        num_cells * size, cells, restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A tensor product with one node is the constant 1, on any shape. */
static PetscErrorCode FreezeIntegral(Freezer *freezer, const Term *term, Argument *argument) {
  const SumacIndex num_cells = freezer->cells.num_cells;
  const SumacSize length = (SumacSize)num_cells * argument->size;
  FrozenForm *frozen = freezer->frozen;
  PlexElement *constant = &frozen->constants[term->domain.shape];
  SumacRestriction *restriction;

  PetscFunctionBegin;
  PluginCheck(length <= INT32_MAX, PETSC_ERR_SUP,
              "a rank's cells have more than 2147483647 integrals. Use more ranks.");
  *constant = (PlexElement){.shape = term->rule.shape, .num_components = 1, .width = 1, .num_nodes = 1, .line_size = 1};
  PetscCall(FrozenFormAddRestriction(frozen, &restriction));
  PetscCall(term->domain.is_interior
                ? RestrictToFirstSides(frozen, argument->size, num_cells, restriction)
                : PluginRaiseStatus(frozen->device->core,
                                    SumacRestrictionCreateStrided(frozen->device->core, num_cells, 1, argument->size, 1,
                                                                  num_cells, 1, length, restriction)));
  *argument =
      (Argument){.kind = ARGUMENT_OUTPUT, .size = argument->size, .element = constant, .restriction = *restriction};
  freezer->spaces[SIDE_Y]->length = (PetscInt)length;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Appends the next argument of `declared` to `term`. */
static PetscErrorCode FreezeArgument(Freezer *freezer, const Term *declared, StoredPoints points, Term *term) {
  const Argument *given = &declared->arguments[term->num_arguments];
  Argument *argument = &term->arguments[term->num_arguments++];
  FrozenForm *frozen = freezer->frozen;
  const ArgumentKind kind = given->kind;
  const PlexField *field = NULL, *restricted = NULL;

  PetscFunctionBegin;
  if (given->dm && term->domain.is_interior) {
    PetscCall(GetSides(freezer, declared, given, &term->domain, &field, &restricted));
  } else if (given->dm) {
    PetscCall(GetField(freezer, given, term->domain.shape, &field));
    PetscCall(CheckArgumentField(freezer, declared, given, field, &term->domain));
    restricted = field;
  }
  *argument = (Argument){.kind = kind >= ARGUMENT_STORED_INPUT ? ARGUMENT_PASSIVE : kind,
                         .field = given->field,
                         .evaluation = given->evaluation,
                         .builtin = given->builtin,
                         .size = CountArgumentValues(&freezer->cells, term, given, field)};
  if (field && kind == ARGUMENT_PASSIVE) {
    argument->element = &field->element;
    argument->restriction = restricted->restriction;
    const Space *halo = freezer->halos[freezer->number][given - declared->arguments];
    PetscCall(FindSlot(frozen, (FormSlot){declared, given, field->length, false, halo}, &argument->slot));
  } else if (kind == ARGUMENT_STORED_INPUT ||
             (kind == ARGUMENT_STORED_OUTPUT && freezer->use != FORM_MATRIX && freezer->use != FORM_INTEGRAL)) {
    PetscCall(FreezeStored(frozen, (FormSlot){declared, given, 0, given->lent != NULL, NULL}, points, term, argument));
  } else if (kind == ARGUMENT_INTEGRAL) {
    PetscCall(FreezeIntegral(freezer, term, argument));
  } else if (kind >= ARGUMENT_ITEM_NUMBER) {
    PetscCall(FreezeNumbers(frozen, term, kind == ARGUMENT_ITEM_NUMBER, argument));
  } else if (kind == ARGUMENT_OUTPUT && freezer->use == FORM_INTERPOLATION) {
    PetscCall(RestrictToParticles(frozen, declared->swarm, term, argument));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A product's kernel may rely on linearity, which then has to be checked whenever the term's data change. Where those
 * vary in space that is a pass over the mesh, so a residual does without. */
static SumacLinearity ChooseLinearity(FormUse use, const Term *term) {
  if (use == FORM_INTEGRAL || TermHasRate(term)) return SUMAC_NONLINEAR;
  for (const Argument *a = term->arguments; use == FORM_RESIDUAL && a < term->arguments + term->num_arguments; a++)
    if (a->kind == ARGUMENT_PASSIVE || a->kind == ARGUMENT_STORED_INPUT ||
        (a->kind == ARGUMENT_BUILTIN && a->builtin != SUMAC_TIME))
      return SUMAC_NONLINEAR;
  return term->linearity;
}

static PetscErrorCode CopyQFunction(PluginDevice *device, const Term *term, SumacQFunction *qfunction) {
  PetscFunctionBegin;
  if (term->qfunction) {
    PluginCallCore(device, SumacQFunctionCreateCopy(device->core, term->qfunction, qfunction));
  } else {
    PluginCallCore(device, SumacQFunctionCreateFromString(device->core, term->source, term->name, qfunction));
    SumacQFunctionTrustLinearity(*qfunction);
  }
  if (term->parameter_size > 0)
    PluginCallCore(device, SumacQFunctionSetParameters(*qfunction, term->parameter_size, term->parameters));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreezeTerm(Freezer *freezer, const Term *declared, PlexDomains *domains) {
  FrozenForm *frozen = freezer->frozen;
  StoredPoints points = {0};
  SumacQFunction *qfunction;
  Term *term;

  PetscFunctionBegin;
  PetscCall(TermCountPoints(declared, &freezer->cells, domains, &points.all));
  PetscCall(FrozenFormAddQFunction(frozen, declared, &qfunction));
  PetscCall(CopyQFunction(frozen->device, declared, qfunction));
  for (PlexDomain *domain = domains->at; domain < domains->at + domains->count; domain++) {
    PetscCall(FrozenFormAddTerm(frozen, &term));
    *term = (Term){.qfunction = *qfunction, .linearity = ChooseLinearity(freezer->use, declared), .domain = *domain};
    *domain = (PlexDomain){0};
    PetscCall(TermGetRule(declared, &freezer->cells, term->domain.shape, &term->rule));
    PetscCall(FrozenFormKeep(frozen, term->rule.cell));
    PetscCall(FrozenFormKeep(frozen, term->rule.face));
    if (declared->swarm)
      PetscCall(SwarmCreatePoints(declared->swarm, frozen->mesh, frozen->device, &term->domain, declared->weights,
                                  &term->points));
    while (term->num_arguments < declared->num_arguments) PetscCall(FreezeArgument(freezer, declared, points, term));
    points.before += (SumacSize)term->domain.count * TermCountItemPoints(term);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreezeTerms(Freezer *freezer) {
  PlexDomains *domains = freezer->domains;

  PetscFunctionBegin;
  for (const Term *term = freezer->form->terms; term; term = term->next, domains++, freezer->number++)
    if (IsUsed(freezer, term)) PetscCall(FreezeTerm(freezer, term, domains));
  PetscCall(FrozenFormRenewValues(freezer->frozen));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode CreateRowsOfInterpolation(const Freezer *freezer) {
  PLUGIN_SCOPED_BY(PetscLayoutDestroy) PetscLayout layout = NULL;
  const FrozenForm *frozen = freezer->frozen;
  const PetscInt length = (PetscInt)freezer->form->terms->swarm->places.count * frozen->terms->arguments->size;

  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(frozen->comm, length, PETSC_DECIDE, 1, &layout));
  PetscCall(SpaceCreateOfParticles(frozen->device, layout, &freezer->spaces[SIDE_Y]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FreezerDestroy(Freezer *freezer) {
  PetscFunctionBegin;
  for (int t = 0; t < freezer->num_terms; t++) PetscCall(PlexDomainsDestroy(&freezer->domains[t]));
  PetscCall(PetscFree(freezer->domains));
  PetscCall(PetscFree(freezer->halos));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FormFreeze(const Form *form, FormUse use, const PluginOptions *options, FrozenForm **frozen,
                          Space *spaces[2]) {
  PLUGIN_SCOPED_BY(FreezerDestroy) Freezer freezer = {.form = form, .use = use, .spaces = spaces};
  MPI_Comm comm = PetscObjectComm((PetscObject)form->dm);
  VecType type;

  PetscFunctionBegin;
  PetscCall(DMGetVecType(form->dm, &type));
  PetscCall(FrozenFormCreate(comm, options, type, frozen));
  freezer.frozen = *frozen;
  PluginCallAgreed(comm, CheckTerms(&freezer));
  PetscCall(MeshGet(form->dm, &(*frozen)->mesh));
  const PlexMesh *cells = &(*frozen)->mesh->cells;
  (*frozen)->like_petsc = form->like_petsc;
  (*frozen)->is_traced = form->is_traced;
  (*frozen)->has_particles = FormMatrixHasSwarm(form, NULL);
  (*frozen)->signed_measure = form->like_petsc && cells->dim > 1; /* PETSc takes a segment's length as positive. */
  PetscCall(FindDomains(&freezer));
  PetscCall(GetSpaces(&freezer));
  PetscCall(GetHalos(&freezer));
  PluginCallAgreed(comm, FreezeTerms(&freezer));
  if (use == FORM_INTERPOLATION) PetscCall(CreateRowsOfInterpolation(&freezer));
  PetscFunctionReturn(PETSC_SUCCESS);
}
