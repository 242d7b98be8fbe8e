/* Older versions of PETSc give each of Gmsh's curved tetrahedra its own coordinates, with the corners in another order
 * than the cell has them. Neighbours then do not meet, and any result is wrong, with or without Sumac. */
#ifndef GMSH_H
#define GMSH_H

#include <petscdmplex.h>

#if PETSC_VERSION_LT(3, 19, 0)
#define PETSC_SUCCESS 0
#endif

/* Tabulates `turned` where Gmsh's order of the corners puts the nodes of `fe`. */
static PetscErrorCode TabulateTurned(PetscFE turned, PetscFE fe, PetscTabulation *table) {
  PetscDualSpace space;
  PetscReal *points;
  PetscInt size;

  PetscFunctionBeginUser;
  PetscCall(PetscFEGetDualSpace(fe, &space));
  PetscCall(PetscFEGetDimension(fe, &size));
  PetscCall(PetscMalloc1(3 * size, &points));
  for (PetscInt i = 0; i < size; i++) {
    PetscQuadrature functional;
    const PetscReal *x;

    PetscCall(PetscDualSpaceGetFunctional(space, i, &functional));
    PetscCall(PetscQuadratureGetData(functional, NULL, NULL, NULL, &x, NULL));
    PetscCall(PetscArraycpy(&points[3 * i], ((PetscReal[]){-2 - x[0] - x[1] - x[2], x[0], x[2]}), 3));
  }
  PetscCall(PetscFECreateTabulation(turned, 1, size, points, 0, table));
  PetscCall(PetscFree(points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TurnBack(DM from, Vec turned, PetscTabulation table, DM to, Vec mended) {
  const PetscInt size = table->Nb;
  PetscInt num_cells;
  PetscScalar *x;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetHeightStratum(from, 0, NULL, &num_cells));
  PetscCall(PetscMalloc1(size, &x));
  for (PetscInt cell = 0; cell < num_cells; cell++) {
    PetscScalar *old = NULL;

    PetscCall(DMPlexVecGetClosure(from, NULL, turned, cell, NULL, &old));
    PetscCall(PetscArrayzero(x, size));
    for (PetscInt i = 0; i < size; i++)
      for (PetscInt b = i % 3; b < size; b += 3) x[i] += table->T[0][(i * size + b) * 3 + i % 3] * old[b];
    PetscCall(DMPlexVecRestoreClosure(from, NULL, turned, cell, NULL, &old));
    PetscCall(DMPlexVecSetClosure(to, NULL, mended, cell, x, INSERT_VALUES));
  }
  PetscCall(PetscFree(x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives the element of the coordinates if they need mending, and otherwise NULL. */
static PetscErrorCode FindTurned(DM dm, PetscFE *turned) {
  PetscInt num_fields, size, own_values, dim;
  PetscDualSpace space;
  PetscBool is_fe;
  DM from, periodic;
  PetscObject field;

  PetscFunctionBeginUser;
  *turned = NULL;
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(DMGetCoordinateDM(dm, &from));
  PetscCall(DMGetCellCoordinateDM(dm, &periodic));
  PetscCall(DMGetNumFields(from, &num_fields));
  if (dim != 3 || periodic || num_fields == 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetField(from, 0, NULL, &field));
  PetscCall(PetscObjectTypeCompare(field, PETSCFEBASIC, &is_fe));
  if (!is_fe) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFEGetDualSpace((PetscFE)field, &space));
  PetscCall(PetscDualSpaceGetDimension(space, &size));
  PetscCall(PetscDualSpaceGetInteriorDimension(space, &own_values));
  if (own_values == size) *turned = (PetscFE)field;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives a mesh from a file continuous coordinates in the right order, unless it is periodic or has them. */
static PetscErrorCode MendCurvedTetrahedra(DM dm) {
  PetscTabulation table;
  Vec turned, mended;
  PetscSpace space;
  PetscFE old, fe;
  PetscInt degree;
  DM from, to;

  PetscFunctionBeginUser;
  PetscCall(FindTurned(dm, &old));
  if (!old) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFEGetBasisSpace(old, &space));
  PetscCall(PetscSpaceGetDegree(space, &degree, NULL));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 3, 3, PETSC_TRUE, degree, PETSC_DETERMINE, &fe));
  PetscCall(TabulateTurned(old, fe, &table));
  PetscCall(DMGetCoordinateDM(dm, &from));
  PetscCall(DMGetCoordinatesLocal(dm, &turned));
  PetscCall(DMClone(from, &to));
  PetscCall(DMAddField(to, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(to));
  PetscCall(DMCreateLocalVector(to, &mended));
  PetscCall(TurnBack(from, turned, table, to, mended));
  PetscCall(DMSetCoordinateField(dm, NULL));
  PetscCall(DMSetCoordinateDM(dm, to));
  PetscCall(DMSetCoordinatesLocal(dm, mended));
  PetscCall(PetscTabulationDestroy(&table));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(VecDestroy(&mended));
  PetscCall(DMDestroy(&to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#endif
