/* From a discontinuous space to the continuous one of the same degree.
 *
 * Each node of a cell first borrows the entry of the discontinuous node nearest to it. Nodes that meet on a face then
 * agree on the largest of their entries, until all the copies of a vertex or an edge have one. */
#include "pc/pc.h"

static bool JoinsCells(const Space *space, int f) {
  const PlexElement *element = &space->fields[f].element;

  return PlexFieldExists(SpaceGetSides(space, f)) && element->is_discontinuous && element->degree > 0 &&
         element->num_nodes == PlexShapeCountNodes(element->shape, element->degree);
}

bool SpaceHasJumps(const Space *space) {
  for (int f = 0; f < space->num_fields; f++)
    if (JoinsCells(space, f)) return true;
  return false;
}

static PetscErrorCode FindLenders(const PlexElement *continuous, const PlexElement *broken, int lenders[]) {
  const int dim = broken->shape->dim, count = broken->num_nodes;
  PLUGIN_SCOPED PetscReal *wanted = NULL;
  PLUGIN_SCOPED PetscReal *nodes = NULL;

  PetscFunctionBegin;
  for (int node = 0; node < count; node++) lenders[node] = node;
  if (broken->line_size > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexElementGetNodes(continuous, &wanted));
  PetscCall(PlexElementGetNodes(broken, &nodes));
  for (int node = 0; node < count; node++) {
    double least = INFINITY;

    for (int k = node; k < count; k++) {
      const int lender = lenders[k];
      double distance = 0;

      for (int d = 0; d < dim; d++) distance += PetscSqr(nodes[lender * dim + d] - wanted[node * dim + d]);
      if (distance >= least) continue;
      least = distance;
      lenders[k] = lenders[node];
      lenders[node] = lender;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateContinuousField(const PlexField *broken, PlexField *field) {
  const PlexElement *element = &broken->element;
  PLUGIN_SCOPED int *lenders = NULL;

  PetscFunctionBegin;
  PetscCall(PetscMalloc1(element->num_nodes, &lenders));
  PetscCall(PlexElementCreateLagrange(element->shape, element->num_components, element->degree, &field->element));
  PetscCall(FindLenders(&field->element, element, lenders));
  PetscCall(FieldBorrowEntries(broken, lenders, field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateContinuousFields(const Space *broken, Space *space, bool has_sides[]) {
  PetscFunctionBegin;
  for (int f = 0; f < broken->num_fields; f++) {
    has_sides[f] = PlexFieldExists(SpaceGetSides(broken, f));
    PetscCall((JoinsCells(broken, f) ? CreateContinuousField : PlexFieldCopy)(&broken->fields[f], &space->fields[f]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries that are one node, two at a time. */
typedef struct {
  SumacSize count;
  SumacIndex (*at)[2];
} Pairs;

static void PairsDestroy(Pairs *pairs) { (void)PetscFree(pairs->at); }

static PetscErrorCode AddPairs(const PlexField *sides, Pairs *pairs) {
  const PlexElement *element = &sides->element;
  const int dim = element->shape->dim, normal = element->shape->is_box ? 0 : dim - 1;
  const SumacSize rows = PlexFieldCountOffsets(sides) / element->num_nodes / 2;
  PLUGIN_SCOPED PetscReal *nodes = NULL;
  PLUGIN_SCOPED int *on_face = NULL;
  int count = 0;

  PetscFunctionBegin;
  PetscCall(PlexElementGetNodes(element, &nodes));
  PetscCall(PetscMalloc1(element->num_nodes, &on_face));
  for (int node = 0; node < element->num_nodes; node++)
    if (nodes[node * dim + normal] < -1 + 1e-10) on_face[count++] = node;
  PetscCall(PetscRealloc((size_t)(pairs->count + rows * count + 1) * sizeof *pairs->at, &pairs->at));
  for (SumacSize i = 0; i < rows * count; i++) {
    const SumacIndex *first = &sides->offsets[i / count * 2 * element->num_nodes + on_face[i % count]];

    pairs->at[pairs->count][0] = first[0];
    pairs->at[pairs->count][1] = first[element->num_nodes];
    pairs->count += first[0] >= 0 && first[element->num_nodes] >= 0;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode JoinOnLargest(const Space *space, const Pairs *pairs, PetscInt values[]) {
  PetscFunctionBegin;
  for (PetscMPIInt changing = 0; changing >= 0;) {
    bool has_changed = false;

    PetscCall(ExchangeAgreeOnLargest(space->exchange, values));
    for (SumacSize i = 0; i < pairs->count; i++) {
      PetscInt *a = &values[pairs->at[i][0]], *b = &values[pairs->at[i][1]];

      has_changed |= *a != *b;
      *a = *b = PetscMax(*a, *b);
    }
    PetscCall(PluginFindRank(space->comm, has_changed, &changing));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Collective. */
static PetscErrorCode MergePairs(Space *space, const Pairs *pairs) {
  PLUGIN_SCOPED_BY(PlexNumberingDestroy) PlexNumbering largest = {0};
  PLUGIN_SCOPED_BY(PlexNumberingDestroy) PlexNumbering merged = {0};
  const PetscInt first = space->exchange->first;
  PetscInt count = 0;

  PetscFunctionBegin;
  PetscCall(SpaceBeginNumbering(space, space->length, 0, &largest));
  PetscCall(JoinOnLargest(space, pairs, largest.numbers));
  for (PetscInt i = 0; i < space->length; i++)
    if (largest.numbers[i] == first + i) largest.numbers[count++] = first + i;
  PetscCall(ISCreateGeneral(space->comm, count, largest.numbers, PETSC_COPY_VALUES, &space->origin));
  PetscCall(SpaceBeginNumbering(space, count, 0, &merged));
  for (PetscInt i = 0; i < merged.count; i++) merged.numbers[i] = -1;
  for (PetscInt i = 0; i < count; i++) merged.numbers[largest.numbers[i] - first] = merged.layout->rstart + i;
  PetscCall(JoinOnLargest(space, pairs, merged.numbers));
  PetscCall(SpaceRenumber(space, &merged));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A consistent term on interior faces is zero between continuous functions, so the new fields keep no sides. */
PetscErrorCode SpaceMakeContinuous(Space *broken, Space **continuous) {
  PLUGIN_SCOPED_BY(SpaceDestroy) Space *space = NULL;
  PLUGIN_SCOPED_BY(PairsDestroy) Pairs pairs = {0};
  PLUGIN_SCOPED bool *has_sides = NULL;

  PetscFunctionBegin;
  PetscCall(SpaceCreateLike(broken, &space));
  PetscCall(PluginCallocSmall(broken->num_fields, &has_sides));
  PluginCallAgreed(space->comm, CreateContinuousFields(broken, space, has_sides));
  PetscCall(SpaceAddSides(space, broken->interior, has_sides));
  for (int f = 0; f < space->num_fields; f++) {
    if (!JoinsCells(broken, f)) continue;
    PluginCallAgreed(space->comm, AddPairs(SpaceGetSides(space, f), &pairs));
    PetscCall(PlexFieldDestroy(SpaceGetSides(space, f)));
  }
  PetscCall(MergePairs(space, &pairs));
  *continuous = space;
  space = NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}
