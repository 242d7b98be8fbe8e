/* The tests' fields. */
#include "support.h"

PetscErrorCode GetCellType(DM dm, DMPolytopeType *type) {
  PetscMPIInt rank;
  int number;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  if (rank == 0) PetscCall(DMPlexGetCellType(dm, 0, type));
  number = rank == 0 ? (int)*type : 0;
  PetscCallMPI(MPI_Bcast(&number, 1, MPI_INT, 0, PETSC_COMM_WORLD));
  *type = (DMPolytopeType)number;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddField(DM dm, PetscInt num_components, PetscInt degree, PetscInt num_points) {
  DMPolytopeType type;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(GetCellType(dm, &type));
  PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, DMPolytopeTypeGetDim(type), num_components, type, degree,
                                        num_points - 1, &fe));
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode AddFieldFromOptions(DM dm, PetscInt num_components, const char options[]) {
  DMPolytopeType type;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(GetCellType(dm, &type));
  PetscCall(PushOptions(options));
  PetscCall(PetscFECreateByCell(PETSC_COMM_SELF, DMPolytopeTypeGetDim(type), num_components, type, NULL, -1, &fe));
  PetscCall(PopOptions());
  PetscCall(DMAddField(dm, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Prescribe(DM dm, PetscInt field, PetscInt component) {
  const PetscInt wall = 1;
  DMLabel label;

  PetscFunctionBeginUser;
  PetscCall(DMGetLabel(dm, "wall", &label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "wall", label, 1, &wall, field, component < 0 ? 0 : 1, &component,
                          (void (*)(void))Wave, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateScalarSpace(MeshSpec spec, PetscInt degree, bool prescribed, DM *dm) {
  PetscFunctionBeginUser;
  PetscCall(CreateMesh(spec, dm));
  PetscCall(AddField(*dm, 1, degree, 0));
  PetscCall(DMCreateDS(*dm));
  if (prescribed) PetscCall(Prescribe(*dm, 0, -1));
  if (spec.cells == PRISMS || spec.cells == MIXED) PetscCall(DMSumacSetUpSection(*dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The weight of each value of a cell's vertices in each value of its nodes, as [node's][vertex's]. */
static PetscErrorCode FindShares(PetscFE linear, PetscFE fe, PetscInt *size, PetscReal **shares) {
  PetscInt dim, num_corners;
  PetscDualSpace space;

  PetscFunctionBeginUser;
  PetscCall(PetscFEGetDualSpace(fe, &space));
  PetscCall(PetscDualSpaceGetDimension(space, size));
  PetscCall(PetscFEGetDimension(linear, &num_corners));
  PetscCall(PetscFEGetNumComponents(fe, &dim));
  PetscCall(PetscMalloc1(*size * num_corners, shares));
  for (PetscInt i = 0; i < *size; i++) {
    PetscQuadrature functional;
    PetscTabulation table;
    const PetscReal *point;

    PetscCall(PetscDualSpaceGetFunctional(space, i, &functional));
    PetscCall(PetscQuadratureGetData(functional, NULL, NULL, NULL, &point, NULL));
    PetscCall(PetscFECreateTabulation(linear, 1, 1, point, 0, &table));
    for (PetscInt b = 0; b < num_corners; b++) (*shares)[i * num_corners + b] = table->T[0][b * dim + i % dim];
    PetscCall(PetscTabulationDestroy(&table));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc 3.18's own projection of the coordinates is wrong on embedded triangles. */
PetscErrorCode SetCoordinates(DM dm, PetscInt degree, void (*move)(PetscInt dim, PetscScalar x[])) {
  PetscInt dim, num_cells, size, count;
  Vec vertices, nodes;
  DMPolytopeType type;
  PetscReal *shares;
  PetscFE fes[2];
  DM from, to;

  PetscFunctionBeginUser;
  PetscCall(GetCellType(dm, &type));
  PetscCall(DMGetCoordinateDim(dm, &dim));
  for (int i = 0; i < 2; i++)
    PetscCall(PetscFECreateLagrangeByCell(PETSC_COMM_SELF, DMPolytopeTypeGetDim(type), dim, type, i ? degree : 1, -1,
                                          &fes[i]));
  PetscCall(FindShares(fes[0], fes[1], &size, &shares));
  PetscCall(DMGetCoordinateDM(dm, &from));
  PetscCall(DMGetCoordinatesLocal(dm, &vertices));
  PetscCall(DMClone(from, &to));
  PetscCall(DMAddField(to, NULL, (PetscObject)fes[1]));
  PetscCall(DMCreateDS(to));
  PetscCall(DMCreateLocalVector(to, &nodes));
  PetscCall(DMPlexGetHeightStratum(dm, 0, NULL, &num_cells));
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscScalar *corners = NULL, x[3 * 64] = {0};

    PetscCall(DMPlexVecGetClosure(from, NULL, vertices, cell, &count, &corners));
    for (PetscInt i = 0; i < size * count; i++) x[i / count] += shares[i] * corners[i % count];
    for (PetscInt i = 0; i < size; i += dim) move(dim, &x[i]);
    PetscCall(DMPlexVecRestoreClosure(from, NULL, vertices, cell, &count, &corners));
    PetscCall(DMPlexVecSetClosure(to, NULL, nodes, cell, x, INSERT_VALUES));
  }
  PetscCall(DMSetCoordinateField(dm, NULL));
  PetscCall(DMSetCoordinateDM(dm, to));
  PetscCall(DMSetCoordinatesLocal(dm, nodes));
  for (int i = 0; i < 2; i++) PetscCall(PetscFEDestroy(&fes[i]));
  PetscCall(PetscFree(shares));
  PetscCall(VecDestroy(&nodes));
  PetscCall(DMDestroy(&to));
  PetscFunctionReturn(PETSC_SUCCESS);
}
