/* New spaces, and those that take some of another's entries. */
#include "space/space.h"

PetscErrorCode SpaceCreateEmpty(PluginDevice *device, int num_shapes, int num_fields, Space **space) {
  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, space));
  **space = (Space){.references = 1, .device = device, .comm = MPI_COMM_NULL, .num_shapes = num_shapes};
  PetscCall(PluginCallocSmall(num_fields, &(*space)->fields));
  (*space)->num_fields = num_fields;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceRenumber(Space *space, const PlexNumbering *numbering) {
  PetscFunctionBegin;
  if (space->comm == MPI_COMM_NULL) PetscCall(PetscCommDuplicate(numbering->layout->comm, &space->comm, NULL));
  for (int f = 0; f < space->num_fields; f++) PlexNumberingTranslate(numbering, &space->fields[f]);
  space->length = numbering->layout->n;
  PetscCall(ExchangeDestroy(&space->exchange));
  PetscCall(
      ExchangeCreate(space->device, numbering->layout, numbering->num_ghosts, numbering->ghosts, &space->exchange));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCreateOfParticles(PluginDevice *device, PetscLayout layout, Space **space) {
  PetscFunctionBegin;
  PetscCall(SpaceCreateEmpty(device, 1, 0, space));
  PetscCall(SpaceRenumber(*space, &(PlexNumbering){.layout = layout}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCreateLike(Space *model, Space **space) {
  PetscFunctionBegin;
  PetscCall(SpaceCreateEmpty(model->device, model->num_shapes, model->num_fields, space));
  PetscCall(PetscCommDuplicate(model->comm, &(*space)->comm, NULL));
  (*space)->length = model->length;
  (*space)->exchange = ExchangeRetain(model->exchange);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCreateCopy(Space *model, Space **space) {
  PetscFunctionBegin;
  PetscCall(SpaceCreateLike(model, space));
  for (int f = 0; f < model->num_fields; f++)
    PluginCallAgreed(model->comm, PlexFieldCopy(&model->fields[f], &(*space)->fields[f]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Entries keep their owners, so the new ghosts are among the old ones. */
static PetscErrorCode NumberChosen(const Space *space, IS chosen, PlexNumbering *numbering) {
  const SumacSize size = SpaceCountWithGhosts(space);
  PLUGIN_SCOPED PetscInt *numbers = NULL;
  PetscInt count;
  const PetscInt *indices;

  PetscFunctionBegin;
  PetscCall(ISGetLocalSize(chosen, &count));
  PetscCall(PetscLayoutCreateFromSizes(space->comm, count, PETSC_DECIDE, 1, &numbering->layout));
  const PetscInt first = numbering->layout->rstart;
  PetscCall(PluginCallocAgreed(space->comm, size + 1, &numbers));
  for (PetscInt i = 0; i < space->length; i++) numbers[i] = -1;
  PetscCall(ISGetIndices(chosen, &indices));
  for (PetscInt i = 0; i < count; i++) numbers[indices[i] - space->exchange->first] = first + i;
  PetscCall(ISRestoreIndices(chosen, &indices));
  PetscCall(ExchangeSpread(space->exchange, numbers));

  PetscCall(PluginCallocAgreed(space->comm, size + 1, &numbering->entries));
  PetscCall(PluginCallocAgreed(space->comm, size + 1 - space->length, &numbering->ghosts));
  for (SumacSize i = space->length; i < size; i++)
    if (numbers[i] >= 0) numbering->ghosts[numbering->num_ghosts++] = numbers[i];
  PetscCall(PetscSortInt(numbering->num_ghosts, numbering->ghosts));
  for (SumacSize i = 0; i < size; i++) {
    PetscInt ghost = 0;

    if (i >= space->length) PetscCall(PetscFindInt(numbers[i], numbering->num_ghosts, numbering->ghosts, &ghost));
    numbering->entries[i] = (SumacIndex)(i < space->length ? numbers[i] - first : count + ghost);
    if (numbers[i] < 0) numbering->entries[i] = SUMAC_NO_OFFSET;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DropEmptyFields(Space *space) {
  PetscFunctionBegin;
  for (PlexField *field = space->fields; field < space->fields + space->num_fields; field++) {
    const SumacSize count = PlexFieldCountOffsets(field);
    SumacSize empty = 0;
    PetscMPIInt holder;

    while (empty < count && field->offsets[empty] == SUMAC_NO_OFFSET) empty++;
    PetscCall(PluginFindRank(space->comm, empty < count, &holder));
    if (holder < 0) PetscCall(PlexFieldDestroy(field));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceKeepEntries(Space *space, IS chosen) {
  PLUGIN_SCOPED_BY(PlexNumberingDestroy) PlexNumbering numbering = {0};

  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)chosen));
  space->origin = chosen;
  PetscCall(NumberChosen(space, chosen, &numbering));
  PetscCall(SpaceRenumber(space, &numbering));
  PetscCall(DropEmptyFields(space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceSeal(Space *space) {
  PetscFunctionBegin;
  for (int f = 0; f < space->num_fields; f++) PetscCall(PlexFieldSeal(&space->fields[f], space->device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceDestroy(Space **handle) {
  Space *space = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!space || --space->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginDeviceFollowStream(space->device));
  for (int f = 0; f < space->num_fields; f++) PetscCall(PlexFieldDestroy(&space->fields[f]));
  PetscCall(PetscFree(space->fields));
  PetscCall(ExchangeDestroy(&space->exchange));
  PetscCall(ISDestroy(&space->origin));
  if (space->comm != MPI_COMM_NULL) PetscCall(PetscCommDestroy(&space->comm));
  PetscCall(PetscFree(space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const PlexField *SpaceGetOnlyField(const Space *space) {
  const PlexField *only = NULL;

  for (const PlexField *field = space->fields; field < space->fields + space->num_fields; field++) {
    if (!PlexFieldExists(field)) continue;
    if (!only) only = field;
    if ((field - space->fields) / space->num_shapes != (only - space->fields) / space->num_shapes) return NULL;
  }
  return only;
}

static PetscErrorCode FindBrokenNode(const Space *space, const PlexField *sealed, bool *found) {
  const SumacSize size = sealed->element.num_components, nodes = sealed->element.num_nodes;
  PLUGIN_SCOPED_BY(PlexFieldDestroy) PlexField field = {0};

  PetscFunctionBegin;
  if (size <= 1) PetscFunctionReturn(PETSC_SUCCESS);
  *found |= space->length % size != 0;
  PetscCall(PlexFieldCopy(sealed, &field));
  for (SumacSize cell = 0; cell < field.num_cells && !*found; cell++) {
    for (SumacSize node = 0; node < nodes; node++) {
      const SumacIndex *first = &field.offsets[cell * size * nodes + node];

      *found |= *first >= 0 && *first % size != 0;
      for (SumacSize c = 1; c < size; c++) *found |= first[c * nodes] != *first + (*first < 0 ? 0 : c);
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceFindBlockSize(const Space *space, PetscInt *size) {
  const PlexField *field = SpaceGetOnlyField(space);
  bool is_broken = false;
  PetscMPIInt broken;

  PetscFunctionBegin;
  for (int f = 0; field && f < space->num_fields; f++)
    PluginCallAgreed(space->comm, FindBrokenNode(space, &space->fields[f], &is_broken));
  PetscCall(PluginFindRank(space->comm, is_broken, &broken));
  *size = field && broken < 0 ? field->element.num_components : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}
