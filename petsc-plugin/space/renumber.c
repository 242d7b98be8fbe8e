/* Moves a space to other vectors. A rank's entries are its own, then the ghosts that it needs, and then the dependent
 * ones that its constraint computes from those. */
#include "space/space.h"

typedef struct {
  const PlexNumbering *numbering;
  SumacIndex *entries; /* Of each old entry. At first, whether it is needed. */
  PetscInt num_ghosts, *ghosts;
  PlexRows rows;
} Renumbering;

static void RenumberingDestroy(Renumbering *r) {
  (void)PetscFree(r->entries);
  (void)PetscFree(r->ghosts);
  (void)PlexRowsDestroy(&r->rows);
}

static bool IsGhost(PetscLayout layout, PetscInt number) {
  return number >= 0 && (number < layout->rstart || number >= layout->rend);
}

static void MarkNeeded(const Space *space, SumacIndex marks[]) {
  for (const PlexField *field = space->fields; field < SpaceEndOfSides(space); field++) {
    const SumacSize count = PlexFieldCountOffsets(field);

    for (SumacSize i = 0; i < count; i++)
      if (field->offsets[i] != SUMAC_NO_OFFSET) marks[field->offsets[i]] = true;
  }
}

/* Of the other ranks' values, those of unused fields and of overlap cells need not travel. */
static PetscErrorCode ListGhosts(const Space *space, Renumbering *r) {
  const PlexNumbering *numbering = r->numbering;
  const PlexRows *rows = &numbering->rows;
  PetscInt room = rows->count > 0 ? rows->starts[rows->count] : 0;

  PetscFunctionBegin;
  for (PetscInt i = 0; i < numbering->count; i++) room += IsGhost(numbering->layout, numbering->numbers[i]);
  PetscCall(PetscCalloc1(numbering->count + 1, &r->entries));
  PetscCall(PetscMalloc1(room + 1, &r->ghosts));
  if (room == 0) PetscFunctionReturn(PETSC_SUCCESS);
  MarkNeeded(space, r->entries);
  for (PetscInt i = 0; i < numbering->count; i++) {
    const PetscInt number = numbering->numbers[i], row = PlexNumberOfRow(number);

    if (r->entries[i] && IsGhost(numbering->layout, number)) r->ghosts[r->num_ghosts++] = number;
    if (!r->entries[i] || row < 0) continue;
    for (const PlexRowTerm *term = PlexRowBegin(rows, row); term < PlexRowBegin(rows, row + 1); term++)
      if (IsGhost(numbering->layout, term->column)) r->ghosts[r->num_ghosts++] = term->column;
  }
  PetscCall(PetscSortRemoveDupsInt(&r->num_ghosts, r->ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TranslateFields(Space *space, Renumbering *r) {
  const PlexNumbering *numbering = r->numbering;
  const PlexRows *rows = &numbering->rows;
  const PetscInt num_independent = space->length + r->num_ghosts;

  PetscFunctionBegin;
  r->rows.are_pointwise = rows->are_pointwise;
  for (PetscInt i = 0; i < numbering->count; i++) {
    const PetscInt row = PlexNumberOfRow(numbering->numbers[i]);
    const bool is_dependent = row >= 0 && r->entries[i] && rows->starts[row + 1] > rows->starts[row];

    r->entries[i] = is_dependent ? (SumacIndex)(num_independent + r->rows.count)
                                 : ExchangeFindEntry(space->exchange, numbering->numbers[i]);
    if (!is_dependent) continue;
    PetscCall(PlexRowsAddRow(&r->rows));
    for (const PlexRowTerm *term = PlexRowBegin(rows, row); term < PlexRowBegin(rows, row + 1); term++)
      PetscCall(PlexRowsAddTerm(&r->rows, ExchangeFindEntry(space->exchange, term->column), term->weight));
  }
  for (PlexField *field = space->fields; field < SpaceEndOfSides(space); field++) {
    const SumacSize count = PlexFieldCountOffsets(field);

    field->length = (SumacSize)num_independent + r->rows.count;
    for (SumacSize i = 0; i < count; i++)
      if (field->offsets[i] != SUMAC_NO_OFFSET) field->offsets[i] = r->entries[field->offsets[i]];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceRenumber(Space *space, const PlexNumbering *numbering) {
  PLUGIN_SCOPED_BY(RenumberingDestroy) Renumbering r = {.numbering = numbering};
  PetscMPIInt constrained;

  PetscFunctionBegin;
  if (space->comm == MPI_COMM_NULL) PetscCall(PetscCommDuplicate(numbering->layout->comm, &space->comm, NULL));
  PluginCallAgreed(space->comm, ListGhosts(space, &r));
  space->length = numbering->layout->n;
  PetscCall(ConstraintDestroy(&space->constraint));
  PetscCall(ExchangeDestroy(&space->exchange));
  PetscCall(ExchangeCreate(space->device, numbering->layout, r.num_ghosts, r.ghosts, &space->exchange));
  PluginCallAgreed(space->comm, TranslateFields(space, &r));
  PetscCall(PluginFindRank(space->comm, r.rows.count > 0, &constrained));
  if (constrained >= 0) PetscCall(ConstraintCreate(space->comm, space->exchange, &r.rows, &space->constraint));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceBeginNumbering(const Space *space, PetscInt length, SumacSize extra, PlexNumbering *numbering) {
  PetscFunctionBegin;
  PetscCall(PetscLayoutCreateFromSizes(space->comm, length, PETSC_DECIDE, 1, &numbering->layout));
  numbering->count = (PetscInt)(SpaceCountWithGhosts(space) + extra);
  PetscCall(PluginCallocAgreed(space->comm, numbering->count + 1, &numbering->numbers));
  for (PetscInt i = 0; i < numbering->count; i++)
    numbering->numbers[i] = i < SpaceCountIndependent(space) ? ExchangeGlobalIndex(space->exchange, (SumacIndex)i) : -1;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCarryRows(const Space *space, PlexNumbering *numbering) {
  const PlexRows *rows = space->constraint ? &space->constraint->rows : NULL;

  PetscFunctionBegin;
  if (rows) numbering->rows.are_pointwise = rows->are_pointwise;
  for (PetscInt row = 0; rows && row < rows->count; row++) {
    numbering->numbers[SpaceCountIndependent(space) + row] = PlexNumberOfRow(row);
    PetscCall(PlexRowsAddRow(&numbering->rows));
    for (const PlexRowTerm *term = PlexRowBegin(rows, row); term < PlexRowBegin(rows, row + 1); term++)
      PetscCall(PlexRowsAddTerm(&numbering->rows, numbering->numbers[term->column], term->weight));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropEmptyFields(Space *space) {
  PetscFunctionBegin;
  for (int f = 0; f < space->num_fields; f++) {
    PlexField *field = &space->fields[f];
    const SumacSize count = PlexFieldCountOffsets(field);
    SumacSize empty = 0;
    PetscMPIInt holder;

    while (empty < count && field->offsets[empty] == SUMAC_NO_OFFSET) empty++;
    PetscCall(PluginFindRank(space->comm, empty < count, &holder));
    if (holder < 0) PetscCall(PlexFieldDestroy(field));
    if (holder < 0) PetscCall(PlexFieldDestroy(SpaceGetSides(space, f)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceKeepEntries(Space *space, IS chosen) {
  PLUGIN_SCOPED_BY(PlexNumberingDestroy) PlexNumbering numbering = {0};
  const PetscInt *indices;
  PetscInt count;

  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)chosen));
  space->origin = chosen;
  PetscCall(ISGetLocalSize(chosen, &count));
  PetscCall(SpaceBeginNumbering(space, count, 0, &numbering));
  for (PetscInt i = 0; i < space->length; i++) numbering.numbers[i] = -1;
  PetscCall(ISGetIndices(chosen, &indices));
  for (PetscInt i = 0; i < count; i++)
    numbering.numbers[indices[i] - space->exchange->first] = numbering.layout->rstart + i;
  PetscCall(ISRestoreIndices(chosen, &indices));
  PetscCall(ExchangeSpread(space->exchange, numbering.numbers));
  PluginCallAgreed(space->comm, SpaceCarryRows(space, &numbering));
  PetscCall(SpaceRenumber(space, &numbering));
  PetscCall(DropEmptyFields(space));
  PetscFunctionReturn(PETSC_SUCCESS);
}
