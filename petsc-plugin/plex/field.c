/* The offsets of a field in each cell. The closure is walked here, not by DMPlexGetClosureIndices(), which visits all
 * fields and applies whatever closure permutation the user has set. */
#include "plex/plex.h"

/* The points of a cell's closure that have values of the field. */
typedef struct {
  PlexClosure own;
  PetscInt num_values, sizes[PLEX_MAX_CLOSURE];
} Closure;

static PetscErrorCode KeepPointsWithValues(PetscSection section, Closure *closure) {
  const int count = closure->own.count;
  PetscInt start, end;

  PetscFunctionBegin;
  closure->own.count = 0;
  PetscCall(PetscSectionGetChart(section, &start, &end));
  for (int i = 0; i < count; i++) {
    const PetscInt *point = closure->own.points[i];
    PetscInt size = 0, *kept = closure->own.points[closure->own.count];

    if (point[0] >= start && point[0] < end) PetscCall(PetscSectionGetDof(section, point[0], &size));
    if (size == 0) continue;
    kept[0] = point[0];
    kept[1] = point[1];
    closure->sizes[closure->own.count++] = size;
    closure->num_values += size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shared edge or face stores its values in its own orientation, and the section's symmetries turn that into the
 * cell's. */
static PetscErrorCode FillCell(PetscSection section, const Closure *closure, const int slots[], SumacIndex offsets[]) {
  const PetscInt **permutations = NULL, *points = &closure->own.points[0][0];
  const PetscScalar **signs = NULL;
  bool has_signs = false;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetPointSyms(section, closure->own.count, points, &permutations, &signs));
  for (PetscInt p = 0; p < closure->own.count; slots += closure->sizes[p++]) {
    const PetscInt *permutation = permutations ? permutations[p] : NULL;
    PetscInt first;

    PetscCall(PetscSectionGetOffset(section, closure->own.points[p][0], &first));
    for (PetscInt i = 0; i < closure->sizes[p]; i++)
      offsets[slots[permutation ? permutation[i] : i]] = (SumacIndex)(first + i);
    for (PetscInt i = 0; signs && signs[p] && i < closure->sizes[p]; i++) has_signs |= signs[p][i] != 1;
  }
  PetscCall(PetscSectionRestorePointSyms(section, closure->own.count, points, &permutations, &signs));
  PluginCheck(!has_signs, PETSC_ERR_SUP, "values whose sign depends on the orientation are not supported yet.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldAllocate(SumacSize num_cells, SumacSize length, PlexField *field) {
  PetscFunctionBegin;
  PluginCheck(PetscMax(length, num_cells) <= INT32_MAX, PETSC_ERR_SUP,
              "%lld values are more than the 2^31 - 1 that one rank can index. Use more ranks.",
              (long long)PetscMax(length, num_cells));
  field->num_cells = (SumacIndex)num_cells;
  field->length = length;
  PetscCall(PetscMalloc1((size_t)PlexFieldCountOffsets(field) + 1, &field->offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldFindOffsets(DM dm, PetscInt number, SumacIndex num_cells, const bool wanted[],
                                    PlexField *field) {
  const SumacSize size = PlexFieldCellSize(field);
  PetscInt length, num_fields, depth;
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &length));
  PetscCall(PetscSectionGetNumFields(section, &num_fields));
  if (num_fields > 0 || number > 0) PetscCall(PetscSectionGetField(section, number, &section));
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(PlexFieldAllocate(num_cells, length, field));
  for (SumacIndex cell = 0; cell < num_cells; cell++) {
    SumacIndex *offsets = &field->offsets[cell * size];
    Closure closure = {0};

    if (!wanted || wanted[cell]) PetscCall(PlexGetClosure(dm, field->element.dim, depth, cell, &closure.own));
    PetscCall(KeepPointsWithValues(section, &closure));
    if (closure.num_values == size) {
      PetscCall(FillCell(section, &closure, field->element.slots, offsets));
    } else {
      for (SumacSize i = 0; i < size; i++) offsets[i] = SUMAC_NO_OFFSET;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldCreate(const PlexMesh *mesh, DM dm, PetscInt number, PlexField *field) {
  char name[64];
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexMeshCheckLayout(mesh, dm));
  PetscCall(PlexGetFE(dm, number, &fe));
  PetscCall(PetscSNPrintf(name, sizeof name, "field %d%s", (int)number, dm == mesh->dm ? "" : " of a passive vector"));
  PetscCall(PlexElementCreate(fe, mesh->dim, name, &field->element));
  PetscCall(PlexFieldFindOffsets(dm, number, mesh->num_cells, mesh->owned, field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldDestroy(PlexField *field) {
  PetscFunctionBegin;
  PetscCall(PlexElementDestroy(&field->element));
  PetscCall(PetscFree(field->offsets));
  *field = (PlexField){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldCreateRestriction(const PlexField *field, PluginDevice *device, SumacRestriction *restriction) {
  PetscFunctionBegin;
  PluginCallCore(device, SumacRestrictionCreateByComponent(device->core, field->num_cells, field->element.num_nodes,
                                                           field->element.num_components, field->length, field->offsets,
                                                           restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}
