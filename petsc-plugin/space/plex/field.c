/* The offsets of a field in each cell. The closure is walked here, not by DMPlexGetClosureIndices(), which visits all
 * fields and applies whatever closure permutation the user has set. */
#include "space/plex/plex.h"

#include <petsc/private/sectionimpl.h>
#include <sumac/private/pages.h>

/* The points of a cell's closure that have values of the field. */
typedef struct {
  PlexClosure own;
  PetscInt num_values, sizes[PLEX_MAX_CLOSURE];
} Closure;

/* It reads the section's arrays, since a call for each point would be a third of the time. */
static void KeepPointsWithValues(PetscSection section, Closure *closure) {
  const PetscInt start = section->pStart, end = section->pEnd;
  const int count = closure->own.count;

  closure->own.count = 0;
  for (int i = 0; i < count; i++) {
    const PetscInt *point = closure->own.points[i];
    const PetscInt size = point[0] >= start && point[0] < end ? section->atlasDof[point[0] - start] : 0;
    PetscInt *kept = closure->own.points[closure->own.count];

    if (size == 0) continue;
    kept[0] = point[0];
    kept[1] = point[1];
    closure->sizes[closure->own.count++] = size;
    closure->num_values += size;
  }
}

/* A shared edge or face stores its values in its own orientation, and the section's symmetries turn that into the
 * cell's. */
static PetscErrorCode FillCell(PetscSection section, const Closure *closure, SumacSize first_offset, PlexField *field) {
  const PetscInt **permutations = NULL, *points = &closure->own.points[0][0];
  SumacIndex *offsets = &field->offsets[first_offset];
  const int *slots = field->element.slots;
  const PetscScalar **signs = NULL;
  bool has_other_factor = false;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetPointSyms(section, closure->own.count, points, &permutations, &signs));
  for (PetscInt p = 0; p < closure->own.count; slots += closure->sizes[p++]) {
    const PetscInt *permutation = permutations ? permutations[p] : NULL;
    const PetscInt first = section->atlasOff[closure->own.points[p][0] - section->pStart];

    for (PetscInt i = 0; i < closure->sizes[p]; i++)
      offsets[slots[permutation ? permutation[i] : i]] = (SumacIndex)(first + i);
    for (PetscInt i = 0; signs && signs[p] && i < closure->sizes[p]; i++) {
      const bool is_negated = field->negated && signs[p][i] < 0;

      if (is_negated) field->negated[first_offset + slots[i]] = true;
      has_other_factor |= fabs(signs[p][i] - (is_negated ? -1 : 1)) > 1e-12;
    }
  }
  PetscCall(PetscSectionRestorePointSyms(section, closure->own.count, points, &permutations, &signs));
  PluginCheck(!has_other_factor, PETSC_ERR_SUP,
              "the section scales values by the orientation. Only the signs of H(div) and H(curl) are supported.");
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
  SumacAdviseHugePages(field->offsets, (size_t)PlexFieldCountOffsets(field) * sizeof *field->offsets);
  if (field->element.mapping != SUMAC_MAPPING_IDENTITY)
    PetscCall(PetscCalloc1((size_t)PlexFieldCountOffsets(field) + 1, &field->negated));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldSeal(PlexField *field, PluginDevice *device) {
  PetscFunctionBegin;
  if (!field->offsets) PetscFunctionReturn(PETSC_SUCCESS);
  PluginCallCore(device,
                 field->negated
                     ? SumacRestrictionCreateSigned(device->core, field->num_cells, field->element.num_nodes,
                                                    field->length, field->offsets, field->negated, &field->restriction)
                     : SumacRestrictionCreateByComponent(device->core, field->num_cells, field->element.num_nodes,
                                                         field->element.num_components, field->length, field->offsets,
                                                         &field->restriction));
  field->device = device;
  PetscCall(PetscFree(field->offsets));
  PetscCall(PetscFree(field->negated));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldCopy(const PlexField *from, PlexField *to) {
  PetscFunctionBegin;
  if (!PlexFieldExists(from)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexElementCopy(&from->element, &to->element));
  PetscCall(PlexFieldAllocate(from->num_cells, from->length, to));
  if (from->restriction)
    PluginCallCore(from->device, SumacRestrictionGetOffsets(from->restriction, to->offsets, to->negated));
  if (from->offsets) PetscCall(PetscArraycpy(to->offsets, from->offsets, PlexFieldCountOffsets(from)));
  if (from->negated) PetscCall(PetscArraycpy(to->negated, from->negated, PlexFieldCountOffsets(from)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldFindOffsets(const PlexMesh *mesh, DM dm, PetscInt number, bool in_all_cells, PlexField *field) {
  const PlexShape *shape = field->element.shape;
  const SumacSize size = PlexFieldCellSize(field);
  PetscInt length, num_fields, depth;
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &length));
  PetscCall(PetscSectionGetNumFields(section, &num_fields));
  if (num_fields > 0 || number > 0) PetscCall(PetscSectionGetField(section, number, &section));
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(PlexFieldAllocate(mesh->num_cells, length, field));
  for (SumacIndex cell = 0; cell < mesh->num_cells; cell++) {
    SumacIndex *offsets = &field->offsets[cell * size];
    Closure closure = {0};

    if ((in_all_cells || PlexMeshTakesCell(mesh, cell)) && mesh->shapes[mesh->cell_shapes[cell]] == shape)
      PetscCall(PlexGetClosure(dm, shape, depth, cell, &closure.own));
    KeepPointsWithValues(section, &closure);
    if (closure.num_values == size) {
      PetscCall(FillCell(section, &closure, cell * size, field));
    } else {
      for (SumacSize i = 0; i < size; i++) offsets[i] = SUMAC_NO_OFFSET;
      if (!field->is_absent) PetscCall(PetscCalloc1(mesh->num_cells, &field->is_absent));
      field->is_absent[cell] = true;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldCreate(const PlexMesh *mesh, DM dm, PetscInt number, int shape, PlexField *field) {
  char name[64];
  PetscFE fe;

  PetscFunctionBegin;
  PetscCall(PlexMeshCheckLayout(mesh, dm));
  PetscCall(PlexMeshGetFE(mesh, dm, number, shape, &fe));
  PetscCall(PetscSNPrintf(name, sizeof name, "field %d%s", (int)number, dm == mesh->dm ? "" : " of a passive vector"));
  PetscCall(PlexElementCreate(fe, name, &field->element));
  PetscCall(PlexFieldFindOffsets(mesh, dm, number, false, field));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldDestroy(PlexField *field) {
  PetscFunctionBegin;
  PetscCall(PlexElementDestroy(&field->element));
  PetscCall(PetscFree(field->offsets));
  PetscCall(PetscFree(field->negated));
  PetscCall(PetscFree(field->is_absent));
  SumacRestrictionDestroy(&field->restriction);
  *field = (PlexField){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
