/* Finds where PETSc's own loops would compute or print something else than Sumac, which then leaves the work to them.
 */
#include "ds/integral.h"

#include "project/project.h"

#include <petsc/private/dmpleximpl.h>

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

PetscErrorCode CheckMesh(DM dm, const PluginOptions *options, uint64_t *passed) {
  MPI_Comm comm = PetscObjectComm((PetscObject)dm);
  PLUGIN_SCOPED_BY(MeshDestroy) Mesh *mesh = NULL;
  uint64_t signature = 1;
  PetscMPIInt changed;
  DMField field;

  PetscFunctionBegin;
  PetscCall(MeshGet(dm, &mesh));
  PetscCheck(mesh->cells.num_shapes == 1, comm, PETSC_ERR_SUP,
             "sumac: the mesh has several types of cell, which PetscDS does not integrate. Attach terms instead.");
  PetscCall(DMGetCoordinateField(dm, &field));
  PetscCall(PluginMixIdentity(&signature, field));
  PetscCall(PlexMixCoordinates(&signature, dm));
  PetscCall(PluginFindRank(comm, signature != *passed, &changed));
  if (changed >= 0) PluginCallAgreed(comm, CoordinateFieldCheck(dm, options));
  *passed = signature;
  PetscFunctionReturn(PETSC_SUCCESS);
}
