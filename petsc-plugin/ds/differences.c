/* Finds where PETSc's own loops would compute or print something else than Sumac, which then leaves the work to them.
 */
#include "ds/integral.h"

#include <petsc/private/dmpleximpl.h>
#include <petscdmfield.h>

/* Equal up to the rounding of the largest. */
static bool AreEqual(PetscInt count, const PetscReal a[], const PetscReal b[]) {
  PetscReal largest = 0;
  bool are_equal = true;

  for (PetscInt i = 0; i < count; i++) largest = PetscMax(largest, fabs(a[i]));
  for (PetscInt i = 0; i < count; i++) are_equal &= fabs(a[i] - b[i]) <= 1e-14 * largest;
  return are_equal;
}

static PetscErrorCode CompareElements(PetscFE fes[2], bool *are_equal) {
  const PetscReal *points[2], *weights[2];
  PetscTabulation tables[2];

  PetscFunctionBegin;
  for (int i = 0; i < 2; i++) {
    PetscQuadrature quadrature;

    PetscCall(PetscFEGetCellTabulation(fes[i], 1, &tables[i]));
    PetscCall(PetscFEGetQuadrature(fes[i], &quadrature));
    PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, NULL, &points[i], &weights[i]));
  }
  PetscTabulation a = tables[0], b = tables[1];
  *are_equal = a->Np == b->Np && a->Nb == b->Nb && a->Nc == b->Nc && a->cdim == b->cdim &&
               AreEqual(a->Np * a->cdim, points[0], points[1]) && AreEqual(a->Np, weights[0], weights[1]) &&
               AreEqual(a->Np * a->Nb * a->Nc, a->T[0], b->T[0]) &&
               AreEqual(a->Np * a->Nb * a->Nc * a->cdim, a->T[1], b->T[1]);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc integrates with the elements of the PetscDS, and Sumac with those of the DM. */
PetscErrorCode CheckElements(DM dm, PetscDS ds, PetscInt num_fields, const PetscInt fields[]) {
  PetscFunctionBegin;
  for (PetscInt f = 0; f < num_fields; f++) {
    const PetscInt field = fields ? fields[f] : f;
    PetscObject discretization;
    PetscFE fes[2];

    PetscCall(PlexGetFE(dm, field, &fes[0]));
    PetscCall(PetscDSGetDiscretization(ds, f, &discretization));
    fes[1] = (PetscFE)discretization;
    bool are_equal = fes[0] == fes[1];
    if (!are_equal && discretization->classid == PETSCFE_CLASSID) PetscCall(CompareElements(fes, &are_equal));
    PluginCheck(are_equal, PETSC_ERR_SUP, "the PetscDS has another element or quadrature for field %d than its DM.",
                (int)field);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc takes a region's PetscDS from its first cell, where an earlier region with any value in its label wins. */
static PetscErrorCode CheckFirstCell(DM dm, const Integral *integral) {
  PLUGIN_SCOPED_OBJECT IS points = NULL;
  PetscInt first = -1, num_cells, value = -1;
  DMLabel label = NULL;
  PetscDS ds = NULL;

  PetscFunctionBegin;
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(DMLabelGetStratumIS(integral->label, integral->value, &points));
  if (points) PetscCall(ISGetMinMax(points, &first, NULL));
  if (first < 0 || first >= num_cells) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt region = 0; value < 0; region++) {
    PetscCall(CompatGetRegion(dm, region, &label, NULL, &ds));
    if (label == integral->label) break;
    PetscCall(DMLabelGetValue(label, first, &value));
  }
  PluginCheck(ds == integral->ds, PETSC_ERR_SUP, "the DM's regions overlap.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckRegion(DM dm, const Integral *integral) {
  PetscInt depth, num_chosen, num_cells;

  PetscFunctionBegin;
  PetscCall(DMPlexGetDepth(dm, &depth));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  PetscCall(DMGetStratumSize(dm, "dim", depth, &num_chosen));
  PluginCheck(num_chosen == 0 || num_chosen == num_cells, PETSC_ERR_SUP,
              "the label \"dim\" chooses the cells that PETSc integrates.");
  if (integral->label) PetscCall(CheckFirstCell(dm, integral));
  PetscCall(CheckElements(dm, integral->ds, integral->num_fields, integral->fields));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CheckPrinting(DM dm, const Integral *integral) {
  const DM_Plex *plex = dm->data;
  const bool is_matrix = integral->part != DS_RESIDUAL;
  const char *prefix;
  PetscInt level = 0;

  PetscFunctionBegin;
  PetscCall(PetscObjectGetOptionsPrefix((PetscObject)integral->ds, &prefix));
  PetscCall(PetscOptionsGetInt(NULL, prefix, "-petscds_print_integrate", &level, NULL));
  PluginCheck(plex->printFEM <= (is_matrix ? 1 : 0), PETSC_ERR_SUP, "-dm_plex_print_fem asks for PETSc's own output.");
  PluginCheck(!is_matrix || !plex->printSetValues, PETSC_ERR_SUP,
              "-dm_plex_print_set_values asks for PETSc's own output.");
  PluginCheck(level == 0, PETSC_ERR_SUP, "-petscds_print_integrate asks for PETSc's own output.");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc chooses the matrices that a form goes to for each region and each boundary alone, and zeroes those of the first
 * region. Sumac takes that region's choice for all. */
PetscErrorCode CheckPreconditionerForms(DM dm, bool is_one_matrix) {
  PetscBool has_jacobian, has_preconditioner, first_has_jacobian = PETSC_TRUE, first_has_preconditioner = PETSC_FALSE;
  PlexBoundary boundary;
  PetscInt count;
  PetscDS ds;

  PetscFunctionBegin;
  PetscCall(DMGetNumDS(dm, &count));
  for (PetscInt region = 0; region < count; region++) {
    PetscCall(CompatGetRegion(dm, region, NULL, NULL, &ds));
    PetscCall(PetscDSHasJacobian(ds, &has_jacobian));
    PetscCall(PetscDSHasJacobianPreconditioner(ds, &has_preconditioner));
    if (has_jacobian && is_one_matrix) has_preconditioner = PETSC_FALSE;
    if (!has_jacobian && !has_preconditioner) continue;
    if (region == 0) {
      first_has_jacobian = has_jacobian;
      first_has_preconditioner = has_preconditioner;
    }
    PluginCheck(has_preconditioner == first_has_preconditioner && (first_has_jacobian || !has_jacobian), PETSC_ERR_SUP,
                "only some regions have %s forms.", first_has_jacobian ? "preconditioner" : "Jacobian");
  }
  if (is_one_matrix || first_has_preconditioner) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexCountBoundaries(dm, &count));
  for (PetscInt b = 0; b < count; b++) {
    PetscCall(PlexGetBoundary(dm, b, &boundary));
    PetscCall(PetscWeakFormHasBdJacobianPreconditioner(boundary.form, &has_preconditioner));
    PluginCheck(!has_preconditioner || boundary.type & DM_BC_ESSENTIAL, PETSC_ERR_SUP,
                "a boundary has preconditioner forms, and the cells have none.");
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static const char other_coordinates[] = "the DM's coordinate field is not that of its coordinates";

/* Two polynomials are the same if they agree at degree + 1 points in each direction, in the cell or beyond it. */
static PetscErrorCode ComparePositions(DM dm, DMField fields[2]) {
  enum { CHUNK = 1024 };
  PLUGIN_SCOPED_OBJECT PetscQuadrature points = NULL;
  PLUGIN_SCOPED_OBJECT IS cells = NULL;
  PLUGIN_SCOPED PetscReal *positions = NULL;
  PetscInt num_cells, dim, widths[2], degrees[2];

  PetscFunctionBegin;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  if (num_cells == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ISCreateStride(PETSC_COMM_SELF, num_cells, 0, 1, &cells));
  for (int i = 0; i < 2; i++) {
    PetscBool is_polynomial;

    PetscCall(PetscObjectTypeCompare((PetscObject)fields[i], DMFIELDDS, &is_polynomial));
    PluginCheck(is_polynomial, PETSC_ERR_SUP, "%s.", other_coordinates);
    PetscCall(DMFieldGetDegree(fields[i], cells, &degrees[i], NULL));
    PetscCall(DMFieldGetNumComponents(fields[i], &widths[i]));
  }
  PluginCheck(widths[0] == widths[1], PETSC_ERR_SUP, "%s.", other_coordinates);
  const PetscInt line = PetscMax(degrees[0], degrees[1]) + 1, size = PetscPowInt(line, dim) * widths[0];
  PetscCall(PetscDTGaussTensorQuadrature(dim, 1, line, -1, 1, &points));
  PetscCall(PetscMalloc1((size_t)size * 2 * CHUNK, &positions));
  PetscReal *const others = positions + (size_t)size * CHUNK;
  for (PetscInt first = 0; first < num_cells; first += CHUNK) {
    const PetscInt count = PetscMin(CHUNK, num_cells - first);

    PetscCall(ISDestroy(&cells));
    PetscCall(ISCreateStride(PETSC_COMM_SELF, count, first, 1, &cells));
    for (int i = 0; i < 2; i++)
      PetscCall(DMFieldEvaluateFE(fields[i], cells, points, PETSC_REAL, i == 0 ? positions : others, NULL, NULL));
    for (PetscInt at = 0; at < count * size; at += size)
      PluginCheck(AreEqual(size, positions + at, others + at), PETSC_ERR_SUP, "%s.", other_coordinates);
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's geometry comes from the coordinate field, and Sumac's from the coordinates. A field does not say what it was
 * made from, so it is compared with the one that PETSc would make of them now. */
PetscErrorCode CheckCoordinateField(DM dm, uint64_t *passed) {
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PLUGIN_SCOPED_OBJECT DMField usual = NULL;
  uint64_t signature = 1;
  PetscMPIInt changed;
  DMField field;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateField(dm, &field));
  PetscCall(PluginMixIdentity(&signature, field));
  PetscCall(PlexMixCoordinates(&signature, dm));
  PetscCall(PluginFindRank(comm, signature != *passed, &changed));
  if (changed < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscUseTypeMethod(dm, createcoordinatefield, &usual);
  PluginCallAgreed(comm, ComparePositions(dm, (DMField[]){usual, field}));
  *passed = signature;
  PetscFunctionReturn(PETSC_SUCCESS);
}
