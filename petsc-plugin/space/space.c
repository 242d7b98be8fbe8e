/* New spaces, and what can be told of one. */
#include "space/space.h"

PetscErrorCode SpaceCreateEmpty(PluginDevice *device, int num_shapes, int num_fields, Space **space) {
  PetscFunctionBegin;
  PetscCall(PluginCallocSmall(1, space));
  **space = (Space){.references = 1, .device = device, .comm = MPI_COMM_NULL, .num_shapes = num_shapes};
  PetscCall(PluginCallocSmall(2 * num_fields, &(*space)->fields));
  (*space)->num_fields = num_fields;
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
  (*space)->constraint = model->constraint;
  if (model->constraint) model->constraint->references++;
  (*space)->interior = model->interior;
  if (model->interior) model->interior->references++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceCreateCopy(Space *model, Space **space) {
  PetscFunctionBegin;
  PetscCall(SpaceCreateLike(model, space));
  for (int f = 0; f < (model->interior ? 2 : 1) * model->num_fields; f++)
    PluginCallAgreed(model->comm, PlexFieldCopy(&model->fields[f], &(*space)->fields[f]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceSeal(Space *space) {
  PetscFunctionBegin;
  for (int f = 0; f < 2 * space->num_fields; f++) PetscCall(PlexFieldSeal(&space->fields[f], space->device));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SpaceDestroy(Space **handle) {
  Space *space = *handle;

  PetscFunctionBegin;
  *handle = NULL;
  if (!space || --space->references > 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PluginDeviceFollowStream(space->device));
  for (int f = 0; f < 2 * space->num_fields; f++) PetscCall(PlexFieldDestroy(&space->fields[f]));
  PetscCall(PlexInteriorDestroy(&space->interior));
  PetscCall(ConstraintDestroy(&space->constraint));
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

/* A constraint may need ghosts that are in none of the rank's cells, and a transform hides which values are essential.
 */
static bool ConstraintBreaksNodes(const Constraint *constraint, PetscInt size) {
  const Exchange *exchange = constraint->exchange;
  bool breaks = exchange->num_ghosts % size != 0 || constraint->rows.count % size != 0;

  for (PetscInt i = 0; i < exchange->num_ghosts; i++) breaks |= exchange->ghosts[i] % size != i % size;
  for (PetscInt row = 0; constraint->rows.are_pointwise && row < constraint->rows.count; row++)
    breaks |= constraint->rows.starts[row + 1] != (row + 1) * size;
  return breaks;
}

PetscErrorCode SpaceFindBlockSize(const Space *space, PetscInt *size) {
  const PlexField *field = SpaceGetOnlyField(space);
  bool is_broken = false;
  PetscMPIInt broken;

  PetscFunctionBegin;
  for (int f = 0; field && f < space->num_fields; f++)
    PluginCallAgreed(space->comm, FindBrokenNode(space, &space->fields[f], &is_broken));
  if (field && space->constraint) is_broken |= ConstraintBreaksNodes(space->constraint, field->element.num_components);
  PetscCall(PluginFindRank(space->comm, is_broken, &broken));
  *size = field && broken < 0 ? field->element.num_components : 1;
  PetscFunctionReturn(PETSC_SUCCESS);
}
