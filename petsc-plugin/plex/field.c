/* The offsets of a field in each cell. The closure is walked here, not by DMPlexGetClosureIndices(), which visits all
 * fields and applies whatever closure permutation the user has set. */
#include "plex/plex.h"

enum { MAX_CLOSURE = 27 };

/* The points of a cell's closure that have values of the field. */
typedef struct {
  PetscInt num_points, num_values;
  PetscInt points[MAX_CLOSURE][2]; /* Each with its orientation. */
  PetscInt sizes[MAX_CLOSURE];
} Closure;

static PetscErrorCode GetClosure(DM dm, PetscSection section, PetscInt cell, Closure *closure) {
  PetscInt count, start, end, *points = NULL;

  PetscFunctionBegin;
  closure->num_points = closure->num_values = 0;
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(DMPlexGetTransitiveClosure(dm, cell, PETSC_TRUE, &count, &points));
  for (PetscInt i = 0; i < PetscMin(count, MAX_CLOSURE); i++) {
    const PetscInt point = points[2 * i], n = closure->num_points;
    PetscInt size = 0;

    if (point >= start && point < end) PetscCall(PetscSectionGetDof(section, point, &size));
    if (size == 0) continue;
    closure->points[n][0] = point;
    closure->points[n][1] = points[2 * i + 1];
    closure->sizes[n] = size;
    closure->num_points++;
    closure->num_values += size;
  }
  PetscCall(DMPlexRestoreTransitiveClosure(dm, cell, PETSC_TRUE, &count, &points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A shared edge or face stores its values in its own orientation, and the section's symmetries turn that into the
 * cell's. */
static PetscErrorCode FillCell(PetscSection section, const Closure *closure, const int slots[], SumacIndex offsets[]) {
  const PetscInt **permutations = NULL, *points = &closure->points[0][0];
  const PetscScalar **signs = NULL;
  bool has_signs = false;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetPointSyms(section, closure->num_points, points, &permutations, &signs));
  for (PetscInt p = 0; p < closure->num_points; slots += closure->sizes[p++]) {
    const PetscInt *permutation = permutations ? permutations[p] : NULL;
    PetscInt first;

    PetscCall(PetscSectionGetOffset(section, closure->points[p][0], &first));
    for (PetscInt i = 0; i < closure->sizes[p]; i++) {
      offsets[slots[permutation ? permutation[i] : i]] = (SumacIndex)(first + i);
      if (signs && signs[p] && signs[p][i] != 1) has_signs = true;
    }
  }
  PetscCall(PetscSectionRestorePointSyms(section, closure->num_points, points, &permutations, &signs));
  PluginCheck(!has_signs, PETSC_ERR_SUP, "values whose sign depends on the orientation are not supported yet.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldFindOffsets(DM dm, PetscInt number, SumacIndex num_cells, const bool wanted[],
                                    PlexField *field) {
  const SumacSize size = PlexFieldCellSize(field);
  PetscInt length, num_fields;
  PetscSection section;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &length));
  PluginCheck((SumacIndex)length == length, PETSC_ERR_SUP,
              "%" PetscInt_FMT " values are more than the 2^31 - 1 that one rank can index. Use more ranks.", length);
  PetscCall(PetscSectionGetNumFields(section, &num_fields));
  if (num_fields > 0 || number > 0) PetscCall(PetscSectionGetField(section, number, &section));
  field->num_cells = num_cells;
  field->length = length;
  PetscCall(PetscMalloc1((size_t)(num_cells * size) + 1, &field->offsets));
  for (SumacIndex cell = 0; cell < num_cells; cell++) {
    SumacIndex *offsets = &field->offsets[cell * size];
    Closure closure = {0};

    closure.num_values = 0;
    if (!wanted || wanted[cell]) PetscCall(GetClosure(dm, section, cell, &closure));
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
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexFieldCreateRestriction(const PlexField *field, PluginDevice *device, SumacRestriction *restriction) {
  PetscFunctionBegin;
  PluginCallCore(device, SumacRestrictionCreateByComponent(device->core, field->num_cells, field->element.num_nodes,
                                                           field->element.num_components, field->length, field->offsets,
                                                           restriction));
  PetscFunctionReturn(PETSC_SUCCESS);
}
