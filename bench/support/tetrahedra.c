/* Meshes of tetrahedra, and their tables for those contenders that do not take them from PETSc. */
#include "bench.h"

/* A cube has a tetrahedron for each order of the axes: the path along them from its first corner to its last. */
static void ListCells(const PetscInt sides[3], PetscInt cells[], PetscReal vertices[]) {
  static const int orders[6][2] = {{0, 1}, {1, 0}, {1, 2}, {2, 1}, {2, 0}, {0, 2}};
  const PetscInt steps[3] = {1, sides[0] + 1, (sides[0] + 1) * (sides[1] + 1)};

  for (PetscInt v = 0; v < steps[2] * (sides[2] + 1); v++) {
    bool has_cube = true;

    for (int d = 0; d < 3; d++) {
      const PetscInt place = v / steps[d] % (sides[d] + 1);

      *vertices++ = (PetscReal)place / (PetscReal)sides[d];
      has_cube &= place < sides[d];
    }
    for (int t = 0; has_cube && t < 6; t++, cells += 4) {
      cells[0] = v;
      cells[2 - t % 2] = v + steps[orders[t][0]];
      cells[1 + t % 2] = v + steps[orders[t][0]] + steps[orders[t][1]];
      cells[3] = v + steps[0] + steps[1] + steps[2];
    }
  }
}

static PetscErrorCode Finish(DM *dm) {
  DM parts, coordinate_dm;
  DMLabel marker;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMCreateLabel(*dm, "marker"));
  PetscCall(DMGetLabel(*dm, "marker", &marker));
  PetscCall(DMPlexMarkBoundaryFaces(*dm, 1, marker));
  PetscCall(DMPlexLabelComplete(*dm, marker));
  PetscCall(DMPlexDistribute(*dm, 0, NULL, &parts));
  if (parts) {
    PetscCall(DMDestroy(dm));
    *dm = parts;
  }
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 3, 3, PETSC_TRUE, 1, PETSC_DETERMINE, &fe));
  PetscCall(DMGetCoordinateDM(*dm, &coordinate_dm));
  PetscCall(DMSetField(coordinate_dm, 0, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(coordinate_dm));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CreateTetrahedra(const PetscInt sides[3], DM *dm) {
  PetscReal *vertices;
  PetscMPIInt rank;
  PetscInt *cells;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  const PetscInt num_cells = rank == 0 ? 6 * sides[0] * sides[1] * sides[2] : 0;
  const PetscInt num_vertices = rank == 0 ? (sides[0] + 1) * (sides[1] + 1) * (sides[2] + 1) : 0;
  PetscCall(PetscMalloc2(4 * num_cells, &cells, 3 * num_vertices, &vertices));
  if (rank == 0) ListCells(sides, cells, vertices);
  PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, 3, num_cells, num_vertices, 4, PETSC_TRUE, cells, 3,
                                          vertices, dm));
  PetscCall(PetscFree2(cells, vertices));
  PetscCall(Finish(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ReadTetrahedra(DM *dm) {
  char path[PETSC_MAX_PATH_LEN];
  PetscBool given;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetString(NULL, NULL, "-gmsh_file", path, sizeof path, &given));
  PetscCheck(given, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT,
             "-mesh gmsh needs -gmsh_file, such as a mesh of bench/cube.geo");
  PetscCall(DMPlexCreateGmshFromFile(PETSC_COMM_WORLD, path, PETSC_TRUE, dm));
  PetscCall(Finish(dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetTetrahedronShares(int degree, PetscReal shares[]) {
  PetscDualSpace space;
  PetscInt count;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 3, 1, PETSC_TRUE, degree, 0, &fe));
  PetscCall(PetscFEGetDualSpace(fe, &space));
  PetscCall(PetscDualSpaceGetDimension(space, &count));
  for (PetscInt n = 0; n < count; n++, shares += 4) {
    PetscQuadrature functional;
    const PetscReal *x;

    PetscCall(PetscDualSpaceGetFunctional(space, n, &functional));
    PetscCall(PetscQuadratureGetData(functional, NULL, NULL, NULL, &x, NULL));
    shares[1] = (x[1] + 1) / 2;
    shares[2] = (x[0] + 1) / 2;
    shares[3] = (x[2] + 1) / 2;
    shares[0] = 1 - shares[1] - shares[2] - shares[3];
  }
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TabulateTetrahedron(DM dm, int degree, SumacTable *table, PetscTabulation *owner) {
  PetscQuadrature quadrature;
  PetscObject field;
  PetscInt count;
  PetscFE fe;

  PetscFunctionBeginUser;
  PetscCall(DMGetField(dm, 0, NULL, &field));
  PetscCall(PetscFEGetQuadrature((PetscFE)field, &quadrature));
  PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &count, &table->points, &table->weights));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, 3, 1, PETSC_TRUE, degree, 0, &fe));
  PetscCall(PetscFECreateTabulation(fe, 1, count, table->points, 1, owner));
  PetscCall(PetscFEDestroy(&fe));
  table->num_points = (int)count;
  table->values = (*owner)->T[0];
  table->gradients = (*owner)->T[1];
  PetscFunctionReturn(PETSC_SUCCESS);
}
