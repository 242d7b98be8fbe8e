/* The spaces of a DM, and those that take some of another's entries. */
#include "parallel/parallel.h"

PetscErrorCode SpaceCreateEmpty(int num_shapes, int num_fields, Space **space) {
  PetscFunctionBegin;
  PetscCall(PetscNew(space));
  **space = (Space){.references = 1, .comm = MPI_COMM_NULL, .num_shapes = num_shapes};
  PetscCall(PetscCalloc1(num_fields, &(*space)->fields));
  (*space)->num_fields = num_fields;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCreate(const PlexMesh *mesh, const bool wanted[], Space **space) {
  PetscSection section;
  PetscInt num_fields;

  PetscFunctionBegin;
  PetscCall(DMGetNumFields(mesh->dm, &num_fields));
  PetscCall(SpaceCreateEmpty(mesh->num_shapes, SpaceNumberField(mesh->num_shapes, num_fields, 0), space));
  PetscCall(DMGetLocalSection(mesh->dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &(*space)->length));
  PetscCall(PetscObjectGetId((PetscObject)section, &(*space)->section));
  for (int f = 0; f < (*space)->num_fields; f++)
    if (wanted[f])
      PetscCall(PlexFieldCreate(mesh, mesh->dm, f / mesh->num_shapes, f % mesh->num_shapes, &(*space)->fields[f]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Renumber(PluginDevice *device, const PlexNumbering *numbering, Space *space) {
  PetscFunctionBegin;
  for (int f = 0; f < space->num_fields; f++) PlexNumberingTranslate(numbering, &space->fields[f]);
  space->length = numbering->layout->n;
  PetscCall(ExchangeDestroy(&space->exchange));
  PetscCall(ExchangeCreate(device, numbering->layout, numbering->num_ghosts, numbering->ghosts, &space->exchange));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceMakeGlobal(DM dm, PluginDevice *device, Space *space) {
  PlexNumbering numbering = {0};

  PetscFunctionBegin;
  PetscCall(PetscCommDuplicate(PetscObjectComm((PetscObject)dm), &space->comm, NULL));
  PetscErrorCode code = PlexNumberingCreate(dm, space->num_fields, space->fields, &numbering);
  if (!code) code = Renumber(device, &numbering, space);
  PetscCall(PlexNumberingDestroy(&numbering));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCreateLike(Space *model, Space **space) {
  PetscFunctionBegin;
  *space = NULL;
  PluginCallAgreed(model->comm, SpaceCreateEmpty(model->num_shapes, model->num_fields, space));
  PetscCall(PetscCommDuplicate(model->comm, &(*space)->comm, NULL));
  (*space)->length = model->length;
  (*space)->exchange = model->exchange;
  model->exchange->references++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopyFields(const Space *model, Space *space) {
  PetscFunctionBegin;
  for (int f = 0; f < model->num_fields; f++)
    if (model->fields[f].offsets) PetscCall(PlexFieldCopy(&model->fields[f], &space->fields[f]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCreateCopy(Space *model, Space **space) {
  PetscFunctionBegin;
  PetscCall(SpaceCreateLike(model, space));
  PluginCallAgreed(model->comm, CopyFields(model, *space));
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
  PlexNumbering numbering = {0};

  PetscFunctionBegin;
  PetscCall(PetscObjectReference((PetscObject)chosen));
  space->origin = chosen;
  PetscErrorCode code = NumberChosen(space, chosen, &numbering);
  if (!code) code = Renumber(space->exchange->device, &numbering, space);
  PetscCall(PlexNumberingDestroy(&numbering));
  PetscCall(code);
  PetscCall(DropEmptyFields(space));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceForgetFields(Space *space) {
  PetscFunctionBegin;
  for (int f = 0; f < space->num_fields; f++) PetscCall(PlexFieldDestroy(&space->fields[f]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceDestroy(Space **handle) {
  Space *space = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!space || --space->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SpaceForgetFields(space));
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
    if (!field->offsets) continue;
    if (!only) only = field;
    if ((field - space->fields) / space->num_shapes != (only - space->fields) / space->num_shapes) return NULL;
  }
  return only;
}

static bool HasWholeNodes(const Space *space, const PlexField *field) {
  const SumacSize size = field->element.num_components, nodes = field->element.num_nodes;
  bool whole = space->length % size == 0;

  for (SumacSize cell = 0; cell < field->num_cells && whole; cell++) {
    for (SumacSize node = 0; node < nodes; node++) {
      const SumacIndex *first = &field->offsets[cell * size * nodes + node];

      whole &= *first < 0 || *first % size == 0;
      for (SumacSize c = 1; c < size; c++) whole &= first[c * nodes] == *first + (*first < 0 ? 0 : c);
    }
  }
  return whole;
}

PetscErrorCode SpaceFindBlockSize(const Space *space, PetscInt *size) {
  const PlexField *field = SpaceGetOnlyField(space);
  bool is_whole = field != NULL;
  PetscMPIInt broken;

  PetscFunctionBegin;
  for (int f = 0; f < space->num_fields; f++)
    is_whole &= !space->fields[f].offsets || HasWholeNodes(space, &space->fields[f]);
  PetscCall(PluginFindRank(space->comm, !is_whole, &broken));
  *size = field && broken < 0 ? field->element.num_components : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}
