/* Spaces of lower degree, and the interpolation from them.
 *
 * Each coarse node borrows the entry of one fine node, chosen alike from both ends of a line. So cells that share an
 * edge or a face agree on it in any orientation, and ownership and essential conditions carry over with no new DM. */
#include "pc/pc.h"

/* An even degree has a middle node, which an odd one cannot lend. */
static int Halve(int degree) {
  const int half = (degree + 1) / 2;

  return degree == 3 ? 1 : half | degree % 2;
}

static int FindLender(const PlexElement *coarse, const PlexElement *fine, int node) {
  const int degree = coarse->line_size - 1, fine_degree = fine->line_size - 1;
  int lender = 0;

  for (int d = 0, step = 1; d < fine->dim; d++, node /= coarse->line_size, step *= fine->line_size) {
    const int i = node % coarse->line_size;

    lender += step * (2 * i < degree ? i : 2 * i == degree ? fine_degree / 2 : fine_degree - (degree - i));
  }
  return lender;
}

static PetscErrorCode CoarsenField(const PlexField *fine, PlexField *coarse, PetscInt is_lent[]) {
  const PlexElement *element = &fine->element;
  int *lenders;

  PetscFunctionBegin;
  coarse->element = *element;
  coarse->element.slots = NULL;
  if (element->line_size > 2)
    PetscCall(PlexElementCreateLobatto(element->dim, element->num_components, Halve(element->line_size - 1),
                                       &coarse->element));
  const int num_nodes = coarse->element.num_nodes;
  PetscCall(PlexFieldAllocate(fine->num_cells, fine->length, coarse));
  PetscCall(PetscMalloc1(num_nodes, &lenders));
  for (int node = 0; node < num_nodes; node++) lenders[node] = FindLender(&coarse->element, element, node);
  for (SumacSize row = 0; row < (SumacSize)fine->num_cells * element->num_components; row++) {
    for (int node = 0; node < num_nodes; node++) {
      const SumacIndex entry = fine->offsets[row * element->num_nodes + lenders[node]];

      coarse->offsets[row * num_nodes + node] = entry;
      if (entry != SUMAC_NO_OFFSET) is_lent[entry] = 1;
    }
  }
  PetscCall(PetscFree(lenders));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCoarsen(Space *fine, Space **coarse) {
  PetscInt count = 0, *entries;
  bool has_lower = false;
  IS lent;

  PetscFunctionBegin;
  for (int f = 0; f < fine->num_fields; f++) has_lower |= fine->fields[f].element.line_size > 2;
  if (!has_lower) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceCreateLike(fine, coarse));
  PetscCall(PetscCalloc1(SpaceCountWithGhosts(fine) + 1, &entries));
  for (int f = 0; f < fine->num_fields; f++)
    if (fine->fields[f].offsets) PetscCall(CoarsenField(&fine->fields[f], &(*coarse)->fields[f], entries));
  PetscCall(ExchangeAgreeOnLargest(fine->exchange, entries));
  for (PetscInt i = 0; i < fine->length; i++)
    if (entries[i]) entries[count++] = fine->exchange->first + i;
  PetscCall(ISCreateGeneral(fine->comm, count, entries, PETSC_COPY_VALUES, &lent));
  PetscCall(PetscFree(entries));
  PetscCall(ISGetSize(lent, &count));
  PetscCall(count > 0 ? SpaceKeepEntries(*coarse, lent) : SpaceDestroy(coarse));
  PetscCall(ISDestroy(&lent));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the space in which one cell of one rank has each entry: of its owner, if that has any. */
static PetscErrorCode CreateUnshared(Space *space, Space **unshared) {
  const SumacSize size = SpaceCountWithGhosts(space);
  PetscMPIInt rank, num_ranks;
  PetscInt *claims;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(space->comm, &rank));
  PetscCallMPI(MPI_Comm_size(space->comm, &num_ranks));
  PetscCall(SpaceCreateCopy(space, unshared));
  PetscCall(PetscCalloc1(size + 1, &claims));
  for (const PlexField *field = space->fields; field < space->fields + space->num_fields; field++)
    for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++)
      if (field->offsets[i] >= 0)
        claims[field->offsets[i]] = 1 + (field->offsets[i] < space->length ? num_ranks : rank);
  PetscCall(ExchangeAgreeOnLargest(space->exchange, claims));
  for (PlexField *field = (*unshared)->fields; field < (*unshared)->fields + space->num_fields; field++) {
    for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++) {
      const SumacIndex entry = field->offsets[i];

      if (entry < 0) continue;
      if (claims[entry] != 1 + (entry < space->length ? num_ranks : rank)) field->offsets[i] = SUMAC_NO_OFFSET;
      claims[entry] = 0;
    }
  }
  PetscCall(PetscFree(claims));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateReferenceCells(const PlexField *model, PlexCoordinates *coordinates) {
  const int dim = model->element.dim, size = dim << dim;
  PlexField *field = &coordinates->field;

  PetscFunctionBegin;
  PetscCall(PlexElementCreateLobatto(dim, dim, 1, &field->element));
  PetscCall(PlexFieldAllocate(model->num_cells, 2, field));
  for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++) field->offsets[i] = (i % size >> (i % size >> dim)) & 1;
  PetscCall(PetscMalloc1(2, &coordinates->values));
  coordinates->values[0] = -1;
  coordinates->values[1] = 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* On the reference cell, with the fine nodes as points of weight 1, a mass matrix is the interpolation. */
static PetscErrorCode DescribeTransfer(const Space *fine, Recipe *recipe) {
  SumacQFunction *mass;
  RecipeTerm *term;

  PetscFunctionBegin;
  PetscCall(CreateReferenceCells(&RecipeGetCoordinates(recipe->parent)->field, &recipe->coordinates));
  PetscCall(RecipeAddQFunction(recipe, &mass));
  PluginCallCore(recipe->device, SumacQFunctionCreateFromGallery(recipe->device->core, "mass", mass));
  for (int f = 0; f < fine->num_fields; f++) {
    const PlexElement *element = &fine->fields[f].element;

    if (!fine->fields[f].offsets) continue;
    PetscCall(RecipeAddTerm(recipe, &term));
    *term =
        (RecipeTerm){.qfunction = *mass,
                     .linearity = SUMAC_SYMMETRIC,
                     .rule = PlexRuleOnNodes(element),
                     .domain.count = fine->fields[f].num_cells,
                     .num_ingredients = 2,
                     .ingredients = {{.kind = INGREDIENT_INPUT, .field = f}, {.kind = INGREDIENT_OUTPUT, .field = f}}};
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BuildTransfer(Recipe *recipe, Space *coarse, Space *unshared, ParallelOperator **transfer) {
  PetscFunctionBegin;
  PluginCallAgreed(recipe->comm, DescribeTransfer(unshared, recipe));
  PetscCall(ParallelOperatorCreate(recipe, coarse, unshared, transfer));
  PetscCall(ParallelOperatorSetUp(*transfer, SUMAC_PRODUCT));
  PetscCall(ParallelOperatorSetUp(*transfer, SUMAC_TRANSPOSE));
  PetscCall(SpaceForgetFields(unshared));
  PetscCall(RecipeForgetMesh(recipe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TransferCreate(Recipe *recipe, Space *coarse, Space *fine, ParallelOperator **transfer) {
  Space *unshared;
  Recipe *own;

  PetscFunctionBegin;
  PetscCall(CreateUnshared(fine, &unshared));
  PetscCall(RecipeCreateChild(recipe, &own));
  const PetscErrorCode code = BuildTransfer(own, coarse, unshared, transfer);
  PetscCall(RecipeDestroy(&own));
  PetscCall(SpaceDestroy(&unshared));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}
