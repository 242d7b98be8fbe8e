/* The interpolation from a space of lower degree. */
#include "pc/pc.h"

/* Returns the independent entry by which an entry is claimed. A hanging node is written by nobody. */
static PetscInt FindClaimed(const Space *space, SumacIndex entry) {
  const PetscInt row = (PetscInt)(entry - SpaceCountIndependent(space));

  if (row < 0) return entry;
  return space->constraint->rows.are_pointwise ? PlexRowBegin(&space->constraint->rows, row)->column : -1;
}

/* Gives the space in which one cell of one rank has each entry: of its owner, if that has any. */
static PetscErrorCode CreateUnshared(Space *space, Space **unshared) {
  const SumacSize size = SpaceCountWithGhosts(space);
  PLUGIN_SCOPED PetscInt *claims = NULL;
  PLUGIN_SCOPED bool *is_taken = NULL;
  PetscMPIInt rank, num_ranks;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(space->comm, &rank));
  PetscCallMPI(MPI_Comm_size(space->comm, &num_ranks));
  PetscCall(SpaceCreateCopy(space, unshared));
  PetscCall(PluginCallocAgreed(space->comm, size + 1, &claims));
  PetscCall(PluginCallocAgreed(space->comm, size + 1, &is_taken));
  for (int f = 0; f < space->num_fields; f++) PetscCall(PlexFieldDestroy(SpaceGetSides(*unshared, f)));
  for (const PlexField *field = (*unshared)->fields; field < (*unshared)->fields + space->num_fields; field++) {
    for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++) {
      const PetscInt claimed = FindClaimed(space, field->offsets[i]);

      if (claimed >= 0) claims[claimed] = 1 + (claimed < space->length ? num_ranks : rank);
    }
  }
  PetscCall(ExchangeAgreeOnLargest(space->exchange, claims));
  for (PlexField *field = (*unshared)->fields; field < (*unshared)->fields + space->num_fields; field++) {
    for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++) {
      const SumacIndex entry = field->offsets[i];
      const PetscInt claimed = FindClaimed(space, entry);

      if (claimed < 0 || is_taken[entry] || claims[claimed] != 1 + (claimed < space->length ? num_ranks : rank))
        field->offsets[i] = SUMAC_NO_OFFSET;
      else
        is_taken[entry] = true;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateReferenceCells(const PlexField *model, PlexField *field) {
  const PlexShape *shape = model->element.shape;
  PetscReal *vertices;

  PetscFunctionBegin;
  PetscCall(PlexElementCreateLagrange(shape, shape->dim, 1, &field->element));
  PetscCall(PlexFieldAllocate(model->num_cells, 2, field));
  PetscCall(PlexElementGetNodes(&field->element, &vertices));
  for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++)
    field->offsets[i] = vertices[i % shape->num_vertices * shape->dim + i / shape->num_vertices % shape->dim] > 0;
  PetscCall(PetscFree(vertices));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FrozenFormAddReferenceCells(FrozenForm *form, int num_shapes) {
  PlexCoordinates *coordinates = &form->mesh->coordinates;

  PetscFunctionBegin;
  for (int shape = 0; shape < num_shapes; shape++)
    PetscCall(CreateReferenceCells(&form->parent->mesh->coordinates.fields[shape], &coordinates->fields[shape]));
  PetscCall(PetscMalloc1(2, &coordinates->values));
  coordinates->values[0] = -1;
  coordinates->values[1] = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* An element that is not nodal is only ever copied, for which any points will do. */
static PetscErrorCode CreateRuleOnNodes(FrozenForm *form, const PlexElement *element, PlexRule *rule) {
  PLUGIN_SCOPED_OBJECT PetscQuadrature quadrature = NULL;
  PLUGIN_SCOPED PetscReal *nodes = NULL;
  PetscReal *weights;

  PetscFunctionBegin;
  *rule = PlexRuleOnNodes(element);
  if (rule->size > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexElementGetNodes(element, &nodes));
  PetscCall(PetscCalloc1(element->num_nodes, &weights));
  PetscCall(PetscQuadratureCreate(PETSC_COMM_SELF, &quadrature));
  PetscCall(PetscQuadratureSetData(quadrature, element->shape->dim, 1, element->num_nodes, nodes, weights));
  nodes = NULL;
  PetscCall(FrozenFormKeep(form, quadrature));
  *rule = (PlexRule){.shape = element->shape, .cell = quadrature, .num_points = element->num_nodes};
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* With the fine nodes as points, the coarse field's values there are the result. */
static PetscErrorCode AddTransferTerms(const Space *coarse, const Space *fine, FrozenForm *form) {
  SumacQFunction *copy;
  Term *term;

  PetscFunctionBegin;
  PetscCall(FrozenFormAddReferenceCells(form, fine->num_shapes));
  PetscCall(FrozenFormAddQFunction(form, NULL, &copy));
  PluginCallCore(form->device, SumacQFunctionCreateFromGallery(form->device->core, "mass", copy));
  for (int f = 0; f < fine->num_fields; f++) {
    const PlexElement *element = &fine->fields[f].element;
    const bool is_kept = coarse->fields[f].element.num_nodes == element->num_nodes &&
                         coarse->fields[f].element.is_discontinuous == element->is_discontinuous;

    if (!PlexFieldExists(&fine->fields[f])) continue;
    PetscCall(FrozenFormAddTerm(form, &term));
    *term = (Term){.qfunction = *copy,
                   .linearity = SUMAC_SYMMETRIC,
                   .domain = {.shape = f % fine->num_shapes, .count = fine->fields[f].num_cells},
                   .num_arguments = 2,
                   .arguments = {{.kind = ARGUMENT_INPUT, .field = f / fine->num_shapes, .at_points = is_kept},
                                 {.kind = ARGUMENT_OUTPUT, .field = f / fine->num_shapes, .at_points = true}}};
    PetscCall(CreateRuleOnNodes(form, element, &term->rule));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransferCreate(FrozenForm *form, Space *coarse, Space *fine, Operator **transfer) {
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *unshared = NULL;
  PLUGIN_SCOPED_BY(FrozenFormDestroy) FrozenForm *own = NULL;

  PetscFunctionBegin;
  PetscCall(CreateUnshared(fine, &unshared));
  PetscCall(FrozenFormCreateChild(form, false, &own));
  PluginCallAgreed(form->comm, AddTransferTerms(coarse, unshared, own));
  PetscCall(OperatorCreate(own, coarse, unshared, transfer));
  PetscCall(FrozenFormForgetMesh(own));
  PetscFunctionReturn(PETSC_SUCCESS);
}
