/* An operator's element matrices, on the host, with the dependent entries replaced by their sums. */
#include "operator/operator.h"

#include <sumac/private/terms.h>

typedef struct {
  ElementVisitFn *visit;
  void *context;
  PetscErrorCode code;
} Visitor;

static int ReceiveElement(void *context, int num_rows, const SumacIndex *rows, int num_columns,
                          const SumacIndex *columns, const SumacReal *values) {
  Visitor *visitor = context;

  visitor->code = visitor->visit(&(ElementMatrix){num_rows, num_columns, rows, columns, values}, visitor->context);
  return visitor->code != PETSC_SUCCESS;
}

static PetscErrorCode VisitCoreElements(const Operator *op,
                                        SumacStatus (*walk)(SumacOperator, SumacElementMatrixFn *, void *),
                                        ElementVisitFn *visit, void *context) {
  Visitor visitor = {visit, context, PETSC_SUCCESS};
  SUMAC_HOLD_TRAPS(op->form->is_traced);

  PetscFunctionBegin;
  const SumacStatus status = walk(op->core, ReceiveElement, &visitor);
  PetscCall(visitor.code);
  PluginCallCore(op->device, status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static bool HasDependent(const Space *space, int count, const SumacIndex entries[]) {
  for (int i = 0; space->constraint && i < count; i++)
    if (entries[i] >= SpaceCountIndependent(space)) return true;
  return false;
}

/* The independent entries that an element's rows, or its columns, reach. */
typedef struct {
  const Space *space;
  int count;
  SumacIndex *entries;
  int *places; /* Of each independent entry among those, plus 1. */
} Reach;

static void FindReach(int count, const SumacIndex entries[], Reach *reach) {
  const PlexRowTerm *term;
  PlexRowTerm own;

  while (reach->count > 0) reach->places[reach->entries[--reach->count]] = 0;
  for (int i = 0; i < count; i++) {
    for (const PlexRowTerm *end = ConstraintGetTerms(reach->space->constraint, entries[i], &own, &term); term < end;
         term++) {
      if (reach->places[term->column] > 0) continue;
      reach->entries[reach->count++] = (SumacIndex)term->column;
      reach->places[term->column] = reach->count;
    }
  }
}

typedef struct {
  Visitor visitor;
  Reach reaches[2]; /* By side. */
} Expansion;

static void ExpansionDestroy(Expansion *expansion) {
  for (Reach *reach = expansion->reaches; reach < expansion->reaches + 2; reach++)
    (void)PetscFree2(reach->entries, reach->places);
}

/* `row` has room for one row of the result. */
static void ExpandValues(const ElementMatrix *element, const Reach *x, const Reach *y, SumacReal row[],
                         SumacReal values[]) {
  const PlexRowTerm *term;
  PlexRowTerm own;

  for (SumacSize i = 0; i < element->num_rows; i++) {
    memset(row, 0, (size_t)x->count * sizeof *row);
    for (int j = 0; j < element->num_columns; j++)
      for (const PlexRowTerm *end = ConstraintGetTerms(x->space->constraint, element->columns[j], &own, &term);
           term < end; term++)
        row[x->places[term->column] - 1] += term->weight * element->values[i * element->num_columns + j];
    for (const PlexRowTerm *end = ConstraintGetTerms(y->space->constraint, element->rows[i], &own, &term); term < end;
         term++)
      for (int j = 0; j < x->count; j++)
        values[(SumacSize)(y->places[term->column] - 1) * x->count + j] += term->weight * row[j];
  }
}

static PetscErrorCode ExpandElement(const ElementMatrix *element, void *context) {
  Expansion *expansion = context;
  Reach *x = &expansion->reaches[SIDE_X], *y = &expansion->reaches[SIDE_Y];
  const Visitor *visitor = &expansion->visitor;
  PLUGIN_SCOPED SumacReal *values = NULL;

  PetscFunctionBegin;
  if (!HasDependent(x->space, element->num_columns, element->columns) &&
      !HasDependent(y->space, element->num_rows, element->rows))
    PetscFunctionReturn(visitor->visit(element, visitor->context));
  FindReach(element->num_columns, element->columns, x);
  FindReach(element->num_rows, element->rows, y);
  const SumacSize size = (SumacSize)y->count * x->count;
  if (element->values) PetscCall(PetscCalloc1(size + x->count + 1, &values));
  if (element->values) ExpandValues(element, x, y, values + size, values);
  PetscCall(visitor->visit(&(ElementMatrix){y->count, x->count, y->entries, x->entries, values}, visitor->context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorVisitElements(const Operator *op, bool with_values, ElementVisitFn *visit, void *context) {
  PLUGIN_SCOPED_BY(ExpansionDestroy)
  Expansion expansion = {{visit, context, PETSC_SUCCESS}, {{.space = op->x.space}, {.space = op->y.space}}};
  const bool is_constrained = op->x.space->constraint || op->y.space->constraint;

  PetscFunctionBegin;
  for (Reach *reach = expansion.reaches; is_constrained && reach < expansion.reaches + 2; reach++) {
    const SumacSize count = SpaceCountIndependent(reach->space) + 1;

    PetscCall(PetscCalloc2(count, &reach->entries, count, &reach->places));
  }
  PetscCall(VisitCoreElements(op, with_values ? SumacOperatorAssemble : SumacOperatorListElements,
                              is_constrained ? ExpandElement : visit, is_constrained ? &expansion : context));
  PetscFunctionReturn(PETSC_SUCCESS);
}

typedef struct {
  const Operator *op;
  SumacReal *sums, *weights; /* The second has those of one row's terms, and otherwise zeros. */
} Diagonal;

static void AddRowToDiagonal(const Diagonal *diagonal, const ElementMatrix *element, SumacSize i) {
  const Space *space = diagonal->op->x.space;
  const SumacSize first = diagonal->op->sides_share_entries ? 0 : SpaceCountIndependent(space);
  const PlexRowTerm *term;
  PlexRowTerm own;

  for (int j = 0; j < element->num_columns; j++) {
    if (element->rows[i] < first && element->columns[j] < first) continue;
    for (const PlexRowTerm *end = ConstraintGetTerms(space->constraint, element->columns[j], &own, &term); term < end;
         term++)
      if (diagonal->weights[term->column] != 0)
        diagonal->sums[term->column] +=
            diagonal->weights[term->column] * element->values[i * element->num_columns + j] * term->weight;
  }
}

static PetscErrorCode AddElementToDiagonal(const ElementMatrix *element, void *context) {
  const Diagonal *diagonal = context;
  const PlexRowTerm *first;
  PlexRowTerm own;

  for (int i = 0; i < element->num_rows; i++) {
    const PlexRowTerm *end = ConstraintGetTerms(diagonal->op->x.space->constraint, element->rows[i], &own, &first);

    for (const PlexRowTerm *term = first; term < end; term++) diagonal->weights[term->column] += term->weight;
    AddRowToDiagonal(diagonal, element, i);
    for (const PlexRowTerm *term = first; term < end; term++) diagonal->weights[term->column] = 0;
  }
  return PETSC_SUCCESS;
}

PetscErrorCode OperatorCompleteDiagonal(const Operator *op, SumacReal sums[]) {
  PLUGIN_SCOPED SumacReal *weights = NULL;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(SpaceCountIndependent(op->x.space) + 1, &weights));
  PetscCall(VisitCoreElements(op, op->sides_share_entries ? SumacOperatorAssemble : SumacOperatorAssembleByGhosts,
                              AddElementToDiagonal, &(Diagonal){op, sums, weights}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorsPlanAssembly(const Operator *first, int count, const SumacOperator cores[], int size,
                                     bool is_lean, SumacAssembly *plan, SumacSparse *matrix) {
  PLUGIN_SCOPED_BY(SumacSparseDestroy) SumacSparse of_columns = NULL;
  PLUGIN_SCOPED_BY(SumacSparseDestroy) SumacSparse of_rows = NULL;
  const Space *x = first->x.space, *y = first->y.space;

  PetscFunctionBegin;
  PluginCallCore(first->device, SumacAssemblyCreate(count, cores, size, x == y, is_lean, plan, matrix));
  if (!x->constraint && !y->constraint) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ConstraintCreateSparse(x->exchange, x->constraint, 0, size, &of_columns));
  PetscCall(ConstraintCreateSparse(y->exchange, y->constraint, 0, size, &of_rows));
  PluginCallCore(first->device, SumacAssemblyConstrain(*plan, of_rows, of_columns, matrix));
  PetscFunctionReturn(PETSC_SUCCESS);
}
