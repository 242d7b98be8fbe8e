/* The mesh whose vertices are the nodes of a space, and a form's terms on it.
 *
 * They are integrated at the vertices, which follows the high-order operator's spectrum better than an exact rule does.
 * Data from the original points is taken at the nearest one, since extrapolating it could change its sign. */
#include "pc/pc.h"

// clang-format off
static const char copy_source[] = TEXT(
  SUMAC_QFUNCTION(copy)(const SumacReal from[SUMAC_SIZE(0)], SumacReal to[SUMAC_SIZE(0)]) {
    for (int i = 0; i < SUMAC_SIZE(0); i++) to[i] = from[i];
  }
);
// clang-format on

/* A cell or a face, cut into pieces. Pieces, their vertices and nodes are numbered with the first coordinate fastest.
 */
typedef struct {
  int dim, degree, num_pieces;
} Cut;

static Cut MakeCut(int dim, const PlexElement *element) {
  Cut cut = {dim, element->line_size - 1, 1};

  for (int d = 0; d < dim; d++) cut.num_pieces *= cut.degree;
  return cut;
}

/* Gives a piece's vertex as a place in a grid of `size` a direction, in which node i of a line lies at `places[i]`. */
static int FindVertex(Cut cut, int piece, int vertex, int size, const int places[]) {
  int place = 0;

  for (int d = 0, step = 1; d < cut.dim; d++, piece /= cut.degree, step *= size) {
    const int i = piece % cut.degree + (vertex >> d & 1);

    place += step * (places ? places[i] : i);
  }
  return place;
}

/* A NULL `offsets` stands for 0, 1, 2 and so on. */
static PetscErrorCode RefineField(const PlexElement *element, SumacSize num_cells, SumacSize length,
                                  const SumacIndex offsets[], PlexField *refined) {
  const Cut cut = MakeCut(element->shape->dim, element);

  PetscFunctionBegin;
  PetscCall(PlexElementCreateLagrange(element->shape, element->num_components, 1, &refined->element));
  PetscCall(PlexFieldAllocate(num_cells * cut.num_pieces, length, refined));
  SumacIndex *to = refined->offsets;
  for (SumacSize i = 0; i < refined->num_cells; i++) {
    for (int c = 0; c < element->num_components; c++) {
      for (int vertex = 0; vertex < 1 << cut.dim; vertex++) {
        const SumacSize from = (i / cut.num_pieces * element->num_components + c) * element->num_nodes +
                               FindVertex(cut, (int)(i % cut.num_pieces), vertex, element->line_size, NULL);

        *to++ = offsets ? offsets[from] : (SumacIndex)from;
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefineFields(const Space *space, Space *refined) {
  PetscFunctionBegin;
  for (int f = 0; f < space->num_fields; f++) {
    PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField field = {0};

    PetscCall(PlexFieldCopy(&space->fields[f], &field));
    if (field.offsets)
      PetscCall(RefineField(&field.element, field.num_cells, field.length, field.offsets, &refined->fields[f]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceRefine(Space *space, Space **refined) {
  PetscFunctionBegin;
  PetscCall(SpaceCreateLike(space, refined));
  PluginCallAgreed(space->comm, RefineFields(space, *refined));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefineDomain(const PlexDomain *domain, const PlexElement *element, PlexDomain *refined) {
  const Cut cell = MakeCut(element->shape->dim, element),
            item = MakeCut(element->shape->dim - (domain->faces != NULL), element);
  const SumacSize count = (SumacSize)domain->count * item.num_pieces;

  PetscFunctionBegin;
  PluginCheck(count <= INT32_MAX, PETSC_ERR_SUP, "lor would have %lld faces on one rank. Use more ranks.",
              (long long)count);
  refined->count = (SumacIndex)count;
  PetscCall(PetscMalloc1(count + 1, &refined->cells));
  if (domain->faces) PetscCall(PetscMalloc1(count + 1, &refined->faces));
  for (SumacIndex i = 0; i < refined->count; i++) {
    int piece = i % item.num_pieces;

    if (domain->faces) {
      const int face = refined->faces[i] = domain->faces[i / item.num_pieces],
                step = MakeCut(face / 2, element).num_pieces;

      piece = piece % step + step * (face % 2 * (cell.degree - 1) + cell.degree * (piece / step));
    }
    refined->cells[i] = domain->cells[i / item.num_pieces] * cell.num_pieces + piece;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds to `sampling` a term that stores the argument at the points of `term`, and makes it that array. */
static PetscErrorCode SampleAtPoints(FrozenForm *sampling, const Term *term, FrozenForm *refined, Argument *argument) {
  const SumacSize length = (SumacSize)term->domain.count * TermCountItemPoints(term) * argument->size;
  const SumacIndex count = term->domain.count;
  SumacQFunction *copy;
  Term *added;

  PetscFunctionBegin;
  PetscCall(FrozenFormAddQFunction(sampling, NULL, &copy));
  PluginCallCore(sampling->device, SumacQFunctionCreateFromString(sampling->device->core, copy_source, "copy", copy));
  PetscCall(FrozenFormAddTerm(sampling, &added));
  *added = (Term){.qfunction = *copy,
                  .rule = term->rule,
                  .domain.count = count,
                  .num_arguments = 2,
                  .arguments = {*argument, {.kind = ARGUMENT_STORED_OUTPUT, .size = argument->size}}};
  PetscCall(PetscMalloc1(count + 1, &added->domain.cells));
  PetscCall(PetscArraycpy(added->domain.cells, term->domain.cells, count));
  if (term->domain.faces) PetscCall(PetscMalloc1(count + 1, &added->domain.faces));
  if (term->domain.faces) PetscCall(PetscArraycpy(added->domain.faces, term->domain.faces, count));
  PetscCall(FrozenFormAllocate(refined, length, &added->arguments[1].array));
  PetscCall(FrozenFormRestrictToPoints(sampling, added, &added->arguments[1]));
  *argument = (Argument){.kind = ARGUMENT_PASSIVE, .size = argument->size, .array = added->arguments[1].array};
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TakeNearest(const Term *term, const PlexElement *element, FrozenForm *refined,
                                  Argument *argument) {
  const Cut cut = MakeCut(element->shape->dim - (term->domain.faces != NULL), element);
  const SumacSize num_points = TermCountItemPoints(term), stride = num_points * argument->size;
  const SumacSize count = (SumacSize)term->domain.count * cut.num_pieces;
  int nearest[PLEX_MAX_NODES] = {0};
  SumacRestriction *restriction;
  SumacIndex *offsets;

  PetscFunctionBegin;
  for (int i = 0; i < element->line_size; i++)
    for (int q = 0; q < term->rule.size; q++)
      if (fabs(term->rule.points[q] - element->line[i]) < fabs(term->rule.points[nearest[i]] - element->line[i]))
        nearest[i] = q;
  PetscCall(FrozenFormAddRestriction(refined, &restriction));
  PetscCall(PetscMalloc1((count << cut.dim) + 1, &offsets));
  for (SumacSize i = 0; i < count; i++)
    for (int vertex = 0; vertex < 1 << cut.dim; vertex++)
      offsets[(i << cut.dim) + vertex] =
          (SumacIndex)(i / cut.num_pieces * stride +
                       FindVertex(cut, (int)(i % cut.num_pieces), vertex, term->rule.size, nearest));
  const SumacStatus status =
      SumacRestrictionCreate(refined->device->core, (SumacIndex)count, 1 << cut.dim, argument->size, num_points,
                             term->domain.count * stride, offsets, restriction);
  PetscCall(PetscFree(offsets));
  PluginCallCore(refined->device, status);
  argument->restriction = *restriction;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefineCoordinates(const PlexCoordinates *coordinates, const PlexElement *element,
                                        PlexCoordinates *refined) {
  const SumacSize num_cells = coordinates->fields->num_cells;
  const int num_pieces = MakeCut(element->shape->dim, element).num_pieces;
  PlexElement nodes = *element;

  PetscFunctionBegin;
  nodes.num_components = coordinates->fields->element.num_components;
  PetscCall(RefineField(&nodes, num_cells, num_cells * nodes.num_components * nodes.num_nodes, NULL, refined->fields));
  PetscCall(PlexCoordinatesLocate(coordinates, &nodes, &refined->values));
  PetscCall(PetscMalloc1(refined->fields->num_cells + 1, &refined->mirrored));
  for (SumacIndex i = 0; i < refined->fields->num_cells; i++)
    refined->mirrored[i] = coordinates->mirrored[i / num_pieces];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode RefineTerms(const FrozenForm *form, const PlexElement *element, FrozenForm *refined,
                                  FrozenForm *sampling) {
  Term *added;

  PetscFunctionBegin;
  PetscCall(RefineCoordinates(&form->mesh->coordinates, element, &refined->mesh->coordinates));
  for (const Term *term = form->terms; term < form->terms + form->num_terms; term++) {
    PluginCheck(!term->points, PETSC_ERR_SUP, "lor cannot refine a term at particles. Use -pc_sumac_type pmg.");
    PluginCheck(term->rule.size > 0, PETSC_ERR_SUP, "lor needs a tensor-product quadrature. Use -pc_sumac_type pmg.");
    PetscCall(FrozenFormAddTerm(refined, &added));
    *added = *term;
    added->rule = PlexRuleOnNodes(&refined->mesh->coordinates.fields->element);
    added->domain = (PlexDomain){0};
    PetscCall(RefineDomain(&term->domain, element, &added->domain));
    for (Argument *i = added->arguments; i < added->arguments + added->num_arguments; i++) {
      const bool in_reference = SumacQFunctionUsesReferenceSpace(term->qfunction);
      /* In reference space the weight and the Jacobian do the integration, so they are the pieces' own. */
      const bool is_of_cell = in_reference ? i->builtin == SUMAC_DETERMINANT : i->builtin >= SUMAC_DETERMINANT;

      if (i->element || (i->kind == ARGUMENT_BUILTIN && is_of_cell))
        PetscCall(SampleAtPoints(sampling, term, refined, i));
      PluginCheck(!in_reference || i->kind != ARGUMENT_PASSIVE, PETSC_ERR_SUP,
                  "lor cannot carry the passive data of a QFunction of libCEED's form to smaller cells. Use "
                  "-pc_sumac_type pmg.");
      if (i->kind == ARGUMENT_PASSIVE) PetscCall(TakeNearest(term, element, refined, i));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormRefine(FrozenForm *form, const PlexElement *element, Space *space, Operator **op,
                                Operator **sampler) {
  PLUGIN_SCOPED_BY(FrozenFormDestroy) FrozenForm *refined = NULL;
  PLUGIN_SCOPED_BY(FrozenFormDestroy) FrozenForm *sampling = NULL;
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *empty = NULL;

  PetscFunctionBegin;
  PetscCall(SpaceCreateEmpty(form->device, 1, 0, &empty));
  PetscCall(FrozenFormCreateChild(form, false, &refined));
  PetscCall(FrozenFormCreateChild(form, true, &sampling));
  PluginCallAgreed(form->comm, RefineTerms(form, element, refined, sampling));
  PetscCall(OperatorCreate(refined, space, space, op));
  PetscCall(OperatorCreate(sampling, empty, empty, sampler));
  PetscCall(FrozenFormForgetMesh(refined));
  PetscFunctionReturn(PETSC_SUCCESS);
}
