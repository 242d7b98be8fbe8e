/* From the values of a local vector to the entries of a global one. The DM's section SF, which is what
 * DMGlobalToLocal() follows, says where each value comes from; essential values are those that it leaves out. What that
 * function then does for anchors or for a basis transform becomes the rows of a constraint. */
#include "space/plex/plex.h"

#include <petsc/private/dmimpl.h>
#include <petscsf.h>

PetscErrorCode PlexRowsAddRow(PlexRows *rows) {
  PetscFunctionBeginHot;
  if (rows->count + 2 > rows->room_for_rows) {
    rows->room_for_rows = 2 * (rows->count + 2);
    PetscCall(PetscRealloc((size_t)rows->room_for_rows * sizeof *rows->starts, &rows->starts));
  }
  rows->starts[0] = 0;
  rows->starts[rows->count + 1] = rows->starts[rows->count];
  rows->count++;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexRowsAddTerm(PlexRows *rows, PetscInt column, PetscReal weight) {
  PetscInt *end = &rows->starts[rows->count];

  PetscFunctionBeginHot;
  if (column < 0) PetscFunctionReturn(PETSC_SUCCESS);
  if (*end == rows->room_for_terms) {
    rows->room_for_terms = 2 * *end + 1;
    PetscCall(PetscRealloc((size_t)rows->room_for_terms * sizeof *rows->terms, &rows->terms));
  }
  rows->terms[(*end)++] = (PlexRowTerm){column, weight};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexRowsDestroy(PlexRows *rows) {
  PetscFunctionBegin;
  PetscCall(PetscFree(rows->starts));
  PetscCall(PetscFree(rows->terms));
  *rows = (PlexRows){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexIsConstrained(DM dm, bool *is) {
  PetscSection anchors;

  PetscFunctionBegin;
  PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
  *is = anchors || dm->transform;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddAnchoredValue(Mat matrix, PetscInt row, PetscInt value, PlexNumbering *numbering) {
  const PetscScalar *weights;
  const PetscInt *columns;
  PetscErrorCode code = PETSC_SUCCESS;
  PetscInt count;

  PetscFunctionBegin;
  numbering->numbers[value] = PlexNumberOfRow(numbering->rows.count);
  PetscCall(PlexRowsAddRow(&numbering->rows));
  PetscCall(MatGetRow(matrix, row, &count, &columns, &weights));
  for (PetscInt k = 0; k < count && !code; k++)
    if (weights[k] != 0) code = PlexRowsAddTerm(&numbering->rows, numbering->numbers[columns[k]], weights[k]);
  PetscCall(MatRestoreRow(matrix, row, &count, &columns, &weights));
  PetscCall(code);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddAnchors(DM dm, PetscSection section, PlexNumbering *numbering) {
  PetscInt start = 0, end = 0, size, row, value;
  PetscSection anchored;
  Mat matrix;

  PetscFunctionBegin;
  PetscCall(DMGetDefaultConstraints(dm, &anchored, &matrix, NULL));
  if (matrix) PetscCall(PetscSectionGetChart(anchored, &start, &end));
  for (PetscInt point = start; point < end; point++) {
    PetscCall(PetscSectionGetDof(anchored, point, &size));
    PetscCall(PetscSectionGetOffset(anchored, point, &row));
    if (size > 0) PetscCall(PetscSectionGetOffset(section, point, &value));
    for (PetscInt i = 0; i < size; i++) PetscCall(AddAnchoredValue(matrix, row + i, value + i, numbering));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* `matrix` takes the node's values to the global basis, and is orthogonal. */
static PetscErrorCode AddTransformedNode(PetscInt dim, const PetscScalar matrix[], PetscInt numbers[], PlexRows *rows) {
  bool is_identity = true;
  PetscInt columns[3];

  PetscFunctionBegin;
  for (PetscInt k = 0; k < dim * dim; k++) is_identity &= matrix[k] == (k % (dim + 1) == 0);
  if (is_identity) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscArraycpy(columns, numbers, dim));
  for (PetscInt i = 0; i < dim; i++) {
    numbers[i] = PlexNumberOfRow(rows->count);
    PetscCall(PlexRowsAddRow(rows));
    for (PetscInt j = 0; j < dim; j++) PetscCall(PlexRowsAddTerm(rows, columns[j], matrix[j * dim + i]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc turns only the first node of each point of the mesh. */
static PetscErrorCode AddTransformedNodes(DM dm, PetscSection section, const PetscScalar matrices[],
                                          PlexNumbering *numbering) {
  PetscInt dim, start, end, num_fields, size, at, value;
  PetscSection places;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(dm, &dim));
  PetscCall(DMGetLocalSection(dm->transformDM, &places));
  PetscCall(PetscSectionGetChart(places, &start, &end));
  PetscCall(PetscSectionGetNumFields(places, &num_fields));
  for (PetscInt point = start; point < end && dim > 1; point++) {
    for (PetscInt f = 0; f < num_fields; f++) {
      PetscCall(PetscSectionGetFieldDof(places, point, f, &size));
      PetscCall(PetscSectionGetFieldOffset(places, point, f, &at));
      PetscCall(PetscSectionGetFieldOffset(section, point, f, &value));
      if (size > 0) PetscCall(AddTransformedNode(dim, matrices + at, numbering->numbers + value, &numbering->rows));
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddTransform(DM dm, PetscSection section, PlexNumbering *numbering) {
  const PetscScalar *matrices;

  PetscFunctionBegin;
  PetscCall(VecGetArrayRead(dm->transform, &matrices));
  const PetscErrorCode code = AddTransformedNodes(dm, section, matrices, numbering);
  PetscCall(VecRestoreArrayRead(dm->transform, &matrices));
  PetscCall(code);
  numbering->rows.are_pointwise = true;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode NumberValues(DM dm, PlexNumbering *numbering) {
  PetscSection section, anchors;
  const PetscSFNode *owners;
  const PetscInt *locals;
  PetscInt num_leaves;
  PetscSF sf;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetStorageSize(section, &numbering->count));
  PetscCall(DMGetSectionSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, NULL, &num_leaves, &locals, &owners));
  PetscCall(PetscMalloc1(numbering->count + 1, &numbering->numbers));
  for (PetscInt i = 0; i < numbering->count; i++) numbering->numbers[i] = -1;
  for (PetscInt i = 0; i < num_leaves; i++)
    numbering->numbers[locals ? locals[i] : i] = numbering->layout->range[owners[i].rank] + owners[i].index;
  PetscCall(DMPlexGetAnchors(dm, &anchors, NULL));
  PluginCheck(!anchors || !dm->transform, PETSC_ERR_SUP,
              "the DM has both hanging nodes and a basis transform, which is not supported.");
  if (anchors) PetscCall(AddAnchors(dm, section, numbering));
  if (dm->transform) PetscCall(AddTransform(dm, section, numbering));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexNumberingCreate(DM dm, PlexNumbering *numbering) {
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PetscSection section;
  PetscInt num_owned;

  PetscFunctionBegin;
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(PetscSectionGetConstrainedStorageSize(section, &num_owned));
  PetscCall(PetscLayoutCreateFromSizes(comm, num_owned, PETSC_DECIDE, 1, &numbering->layout));
  PluginCallAgreed(comm, NumberValues(dm, numbering));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexNumberingDestroy(PlexNumbering *numbering) {
  PetscFunctionBegin;
  PetscCall(PetscLayoutDestroy(&numbering->layout));
  PetscCall(PetscFree(numbering->numbers));
  PetscCall(PlexRowsDestroy(&numbering->rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
