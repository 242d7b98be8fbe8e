/* Spaces of lower degree.
 *
 * Each coarse node borrows the entry of one fine node, chosen alike from each vertex of the cell. So cells that share
 * an edge or a face agree on it in any orientation, and ownership and essential conditions carry over with no new DM.
 */
#include "pc/pc.h"

/* An even degree has a middle node, which an odd one cannot lend. */
static int HalveDegree(int degree) {
  const int half = (degree + 1) / 2;

  return degree == 3 ? 1 : half | degree % 2;
}

static int FindLender(const PlexElement *coarse, const PlexElement *fine, int node) {
  const int degree = coarse->line_size - 1, fine_degree = fine->line_size - 1;
  int lender = 0;

  for (int d = 0, step = 1; d < fine->shape->dim; d++, node /= coarse->line_size, step *= fine->line_size) {
    const int i = node % coarse->line_size;

    lender += step * (2 * i < degree ? i : 2 * i == degree ? fine_degree / 2 : fine_degree - (degree - i));
  }
  return lender;
}

/* On a triangle, only the nodes of a degree that divides the fine one have the same symmetries as some of the fine. */
static int DivideDegree(int degree) {
  int divisor = degree / 2;

  while (degree % divisor != 0) divisor--;
  return divisor;
}

/* Gives each node's share of each vertex. Cells of all shapes agree on those of the nodes between them. */
static PetscErrorCode GetShares(const PlexElement *element, PetscReal **shares) {
  PLUGIN_SCOPED_BY(PlexElementDestroy) PlexElement linear = {0};
  PLUGIN_SCOPED PetscReal *nodes = NULL;

  PetscFunctionBegin;
  PetscCall(PlexElementCreateLagrange(element->shape, 1, 1, &linear));
  PetscCall(PlexElementGetNodes(element, &nodes));
  PetscCall(PlexElementTabulate(&linear, element->num_nodes, nodes, shares, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Returns the one nearest of the fine nodes that lie on the same vertex, edge, face or inside, or -1. */
static int FindNearest(const PlexElement *fine, const PetscReal fine_shares[], const PetscReal shares[]) {
  const double rounding = 1e-9;
  double distances[2] = {INFINITY, INFINITY}; /* The least, and the next. */
  int nearest = -1;

  for (int node = 0; node < fine->num_nodes; node++) {
    double distance = 0;

    for (int v = 0; v < fine->shape->num_vertices; v++, fine_shares++)
      distance += (*fine_shares > rounding) == (shares[v] > rounding) ? PetscSqr(*fine_shares - shares[v]) : INFINITY;
    if (distance < distances[0]) nearest = node;
    distances[1] = fmin(distances[1], fmax(distance, distances[0]));
    distances[0] = fmin(distances[0], distance);
  }
  return distances[0] + rounding < distances[1] ? nearest : -1;
}

static PetscErrorCode MatchNodes(const PlexElement *coarse, const PlexElement *fine, int lenders[], bool *match) {
  PLUGIN_SCOPED PetscReal *shares = NULL;
  PLUGIN_SCOPED PetscReal *fine_shares = NULL;

  PetscFunctionBegin;
  PetscCall(GetShares(coarse, &shares));
  PetscCall(GetShares(fine, &fine_shares));
  for (int node = 0; node < coarse->num_nodes; node++) {
    lenders[node] = FindNearest(fine, fine_shares, &shares[(ptrdiff_t)node * fine->shape->num_vertices]);
    *match &= lenders[node] >= 0;
    for (int other = 0; other < node; other++) *match &= lenders[other] != lenders[node];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Leaves `coarse` empty where the element is of degree 1, or no Lagrange element. */
static PetscErrorCode ChooseElement(const PlexElement *fine, bool is_mixed, PlexElement *coarse, int lenders[]) {
  const bool by_lines = fine->line_size > 0 && !is_mixed;
  bool match = true;

  PetscFunctionBegin;
  if (fine->degree < 2 || !PlexElementIsNodal(fine) ||
      fine->num_nodes != PlexShapeCountNodes(fine->shape, fine->degree))
    PetscFunctionReturn(PETSC_SUCCESS);
  const int degree = by_lines ? HalveDegree(fine->degree) : DivideDegree(fine->degree);
  if (degree >= PLEX_MAX_NODES) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexElementCreateLagrange(fine->shape, fine->num_components, degree, coarse));
  for (int node = 0; by_lines && node < coarse->num_nodes; node++) lenders[node] = FindLender(coarse, fine, node);
  if (!by_lines) PetscCall(MatchNodes(coarse, fine, lenders, &match));
  if (!match) PetscCall(PlexElementDestroy(coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FieldBorrowEntries(const PlexField *lender, const int nodes[], PlexField *field) {
  const SumacSize count = field->element.num_nodes, fine_count = lender->element.num_nodes;
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField fine = {0};

  PetscFunctionBegin;
  PetscCall(PlexFieldCopy(lender, &fine));
  PetscCall(PlexFieldAllocate(fine.num_cells, fine.length, field));
  for (SumacSize row = 0; row < (SumacSize)fine.num_cells * fine.element.num_components; row++)
    for (SumacSize node = 0; node < count; node++)
      field->offsets[row * count + node] = fine.offsets[row * fine_count + nodes[node]];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoarsenField(const PlexField *fine, bool is_mixed, PlexField *coarse) {
  PLUGIN_SCOPED int *lenders = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(fine->element.num_nodes, &lenders));
  PetscCall(ChooseElement(&fine->element, is_mixed, &coarse->element, lenders));
  if (!PlexFieldExists(coarse)) PetscFunctionReturn(PlexFieldCopy(fine, coarse));
  coarse->element.is_discontinuous = fine->element.is_discontinuous;
  PetscCall(FieldBorrowEntries(fine, lenders, coarse));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoarsenFields(const Space *fine, Space *coarse, bool *has_lower) {
  PetscFunctionBegin;
  for (int f = 0; f < 2 * fine->num_fields; f++) {
    if (PlexFieldExists(&fine->fields[f]))
      PetscCall(CoarsenField(&fine->fields[f], fine->num_shapes > 1, &coarse->fields[f]));
    *has_lower |= coarse->fields[f].element.num_nodes < fine->fields[f].element.num_nodes;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A turned node lends the entries that it is made of. */
static void MarkLent(const Space *space, PetscInt marks[]) {
  const PlexRows *rows = space->constraint ? &space->constraint->rows : NULL;

  for (const PlexField *field = space->fields; field < space->fields + space->num_fields; field++)
    for (SumacSize i = 0; i < PlexFieldCountOffsets(field); i++)
      if (field->offsets[i] != SUMAC_NO_OFFSET) marks[field->offsets[i]] = 1;
  for (PetscInt row = 0; rows && rows->are_pointwise && row < rows->count; row++)
    for (const PlexRowTerm *term = PlexRowBegin(rows, row); term < PlexRowBegin(rows, row + 1); term++)
      marks[term->column] |= marks[SpaceCountIndependent(space) + row];
}

PetscErrorCode SpaceCoarsen(Space *fine, Space **coarse) {
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *space = NULL;
  PLUGIN_SCOPED_OBJECT IS lent = NULL;
  PetscInt count = 0, *entries;
  bool has_lower = false;

  PetscFunctionBegin;
  *coarse = NULL;
  if (SpaceHasJumps(fine)) PetscFunctionReturn(SpaceMakeContinuous(fine, coarse));
  PetscCall(SpaceCreateLike(fine, &space));
  PluginCallAgreed(fine->comm, CoarsenFields(fine, space, &has_lower));
  if (!has_lower) PetscFunctionReturn(PETSC_SUCCESS);
  if (fine->constraint && !fine->constraint->rows.are_pointwise) PetscCall(SpaceCoarsenHangingNodes(fine, space));
  PetscCall(PluginCallocAgreed(fine->comm, SpaceCountWithGhosts(space) + 1, &entries));
  MarkLent(space, entries);
  PetscCall(ExchangeAgreeOnLargest(space->exchange, entries));
  for (PetscInt i = 0; i < fine->length; i++)
    if (entries[i]) entries[count++] = fine->exchange->first + i;
  PetscCall(ISCreateGeneral(fine->comm, count, entries, PETSC_COPY_VALUES, &lent));
  PetscCall(PetscFree(entries));
  PetscCall(ISGetSize(lent, &count));
  if (count == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceKeepEntries(space, lent));
  *coarse = space;
  space = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
