/* Steps, vectors and errors across ranks. */
#include "grid.h"

#include <string.h>

#define WORLD PETSC_COMM_WORLD

static const SumacLatticeDescription strip = {{"D2Q9"}, {13, 8}, {true, false}};

/* On PETSc's own division and on one along each of the first `num_splits` axes, with every choice of periodic axes. */
static PetscErrorCode Compare(int dim, int num_splits, SumacLatticeDescription box) {
  PetscFunctionBeginUser;
  for (int k = 0; k < (num_splits + 1) << dim; k++) {
    Grid grid;

    for (int d = 0; d < dim; d++) box.periodic[d] = k >> d & 1;
    PetscCall(GridCreate(WORLD, box, (k >> dim) - 1, &grid));
    for (int steps = 3; steps > 0; steps -= 2) {
      PetscCall(GridStep(&grid, steps));
      PetscCall(GridCompare(&grid));
    }
    PetscCall(GridDestroy(&grid));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PatternEqualsTwoArrays(void) {
  PetscFunctionBeginUser;
  PetscCall(Compare(2, 2, strip));
  PetscCall(Compare(3, 3, (SumacLatticeDescription){{"D3Q19"}, {19, 5, 4}, .type = SUMAC_LATTICE_FLOAT}));
  PetscCall(Compare(3, 0, (SumacLatticeDescription){{"D3Q27"}, {4, 6, 6}}));
  /* These populations pass over whole ranks, and around to their own. */
  PetscCall(Compare(2, 2, (SumacLatticeDescription){far_set, {4, 5}, .type = SUMAC_LATTICE_FLOAT}));
  PetscCall(Compare(1, 0, (SumacLatticeDescription){line_set, {9}}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets a flow that varies from cell to cell, through vectors. */
static PetscErrorCode Stir(const Grid *grid, Vec density, Vec velocity) {
  const char source[] =
      "SUMAC_QFUNCTION(flow)(const SumacPopulation f[SUMAC_Q], const int x[2], SumacReal density[1],"
      "  SumacReal u[2]) { density[0] = 1 + x[0] % 3 / 16.0; u[0] = x[1] / 128.0; u[1] = -x[0] / 256.0; }";
  DMSumacLatticeKernel flow, equilibrium;

  PetscFunctionBeginUser;
  PetscCall(DMSumacLatticeKernelCreateFromString(grid->lattice, SUMAC_LATTICE_FUNCTOR, source, "flow", &flow));
  PetscCall(DMSumacLatticeKernelAddPosition(flow));
  PetscCall(DMSumacLatticeKernelAddOutput(flow, density));
  PetscCall(DMSumacLatticeKernelAddOutput(flow, velocity));
  PetscCall(DMSumacLatticeKernelApply(flow, NULL));
  PetscCall(DMSumacLatticeKernelCreate(grid->lattice, SUMAC_LATTICE_OPERATOR, NULL, "equilibrium", &equilibrium));
  PetscCall(DMSumacLatticeKernelAddInput(equilibrium, density));
  PetscCall(DMSumacLatticeKernelAddInput(equilibrium, velocity));
  PetscCall(DMSumacLatticeKernelApply(equilibrium, NULL));
  PetscCall(DMSumacLatticeKernelDestroy(&flow));
  PetscCall(DMSumacLatticeKernelDestroy(&equilibrium));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes steps of the user's BGK, which adds each step's density to a vector that it also reads. */
static PetscErrorCode Relax(MPI_Comm comm, double **f) {
  DMSumacLatticeKernel relax;
  Vec tau, total, velocity;
  PetscScalar mass, sum;
  Grid grid;

  PetscFunctionBeginUser;
  PetscCall(GridCreate(comm, strip, -1, &grid));
  PetscCall(DMSumacLatticeCreateVector(grid.lattice, 1, &tau));
  PetscCall(DMSumacLatticeCreateVector(grid.lattice, 2, &velocity));
  PetscCall(VecDuplicate(tau, &total));
  PetscCall(Stir(&grid, tau, velocity));
  PetscCall(VecSum(tau, &mass));
  PetscCall(
      DMSumacLatticeKernelCreate(grid.lattice, SUMAC_LATTICE_OPERATOR, SUMAC_QFUNCTION_FILE(mix), "relax", &relax));
  PetscCall(DMSumacLatticeKernelAddInput(relax, tau));
  PetscCall(DMSumacLatticeKernelAddInput(relax, total));
  PetscCall(DMSumacLatticeKernelAddOutput(relax, total));
  PetscCall(VecSet(total, 0));
  for (int round = 1; round <= 2; round++) {
    PetscCall(DMSumacLatticeStep(grid.lattice, 11, 1, &relax));
    PetscCall(VecSum(total, &sum));
    PetscCall(ExpectSameNumbers("mass, summed over the steps", sum, 11 * round * mass));
    PetscCall(VecScale(tau, 0.75));
  }
  PetscCall(GetPopulations(&grid, f));
  PetscCall(DMSumacLatticeKernelDestroy(&relax));
  PetscCall(VecDestroy(&tau));
  PetscCall(VecDestroy(&total));
  PetscCall(VecDestroy(&velocity));
  PetscCall(GridDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BgkConservesMassAndIgnoresRanks(void) {
  double *alone, *together;

  PetscFunctionBeginUser;
  PetscCall(Relax(WORLD, &together));
  PetscCall(Relax(PETSC_COMM_SELF, &alone));
  for (int k = 0; k < 9 * strip.size[0] * strip.size[1]; k++) Expect(alone[k] == together[k]);
  PetscCall(PetscFree(alone));
  PetscCall(PetscFree(together));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode MomentsComeAsVectorsAndSums(void) {
  DMSumacLatticeKernel moments, probe;
  Vec density, velocity, expected;
  PetscScalar sums[3];
  Grid grid;

  PetscFunctionBeginUser;
  PetscCall(GridCreate(WORLD, strip, -1, &grid));
  PetscCall(GridStep(&grid, 1));
  PetscCall(DMSumacLatticeCreateVector(grid.lattice, 1, &density));
  PetscCall(DMSumacLatticeCreateVector(grid.lattice, 2, &expected));
  PetscCall(VecDuplicate(expected, &velocity));
  PetscCall(Stir(&grid, density, expected));
  PetscCall(DMSumacLatticeKernelCreate(grid.lattice, SUMAC_LATTICE_FUNCTOR, NULL, "moments", &moments));
  PetscCall(DMSumacLatticeKernelAddOutput(moments, density));
  PetscCall(DMSumacLatticeKernelAddOutput(moments, velocity));
  PetscCall(DMSumacLatticeKernelApply(moments, NULL));
  PetscCall(ExpectSameVectors("velocity", velocity, expected));

  /* All ranks name one cell. The vector's other values stay. */
  const MatStencil cell = {.i = 11, .j = 6};
  PetscCall(VecSet(density, 2));
  PetscCall(DMSumacLatticeKernelSetCells(moments, 1, &cell));
  PetscCall(DMSumacLatticeKernelApply(moments, NULL));
  PetscCall(VecSum(density, sums));
  PetscCall(ExpectSameNumbers("sum of the densities", sums[0], 2 * (grid.count - 1) + 1.125));
  PetscCall(DMSumacLatticeKernelCreate(grid.lattice, SUMAC_LATTICE_FUNCTOR, NULL, "moments", &probe));
  PetscCall(DMSumacLatticeKernelAddSum(probe, 1));
  PetscCall(DMSumacLatticeKernelAddSum(probe, 2));
  PetscCall(DMSumacLatticeKernelSetCells(probe, 1, &cell));
  ExpectError("the sums of moments is NULL", DMSumacLatticeKernelApply(probe, NULL));
  PetscCall(DMSumacLatticeKernelApply(probe, sums));
  PetscCall(ExpectSameNumbers("density", sums[0], 1.125));
  PetscCall(ExpectSameNumbers("velocity along x", sums[1], 6 / 128.0));
  PetscCall(ExpectSameNumbers("velocity along y", sums[2], -11 / 256.0));

  PetscCall(DMSumacLatticeKernelDestroy(&moments));
  PetscCall(DMSumacLatticeKernelDestroy(&probe));
  PetscCall(VecDestroy(&density));
  PetscCall(VecDestroy(&velocity));
  PetscCall(VecDestroy(&expected));
  PetscCall(GridDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Five of D3Q19's populations cross a face, each way. PETSc's own count of what it sent is the witness. */
static PetscErrorCode OnlyCrossingPopulationsAreSent(void) {
  const SumacLatticeDescription box = {{"D3Q19"}, {6, 5, 8}, {true, true, false}, .type = SUMAC_LATTICE_FLOAT};
  PetscMPIInt size;
  Grid grid;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(WORLD, &size));
  PetscCall(GridCreate(WORLD, box, 2, &grid));
  PetscCall(GridStep(&grid, 1));
  double sent = -petsc_isend_len;
  PetscCall(GridStep(&grid, 3));
  sent += petsc_isend_len;
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, &sent, 1, MPI_DOUBLE, MPI_SUM, WORLD));
  Expect(sent == 3.0 * (size - 1) * 2 * 5 * 6 * 5 * sizeof(float));
  PetscCall(GridDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadLatticesFailOnAllRanks(void) {
  const SumacLatticeType type = SUMAC_LATTICE_DOUBLE;
  DMSumacLattice lattice;
  DM da;

  PetscFunctionBeginUser;
  PetscCall(CreateDMDA(WORLD, 2, &strip, -1, &da));
  ExpectError("has no opposite",
              DMSumacLatticeCreate(da, &(SumacVelocitySet){NULL, 2, 1, (int[]){1, 0}}, type, &lattice));
  ExpectError("D3Q19 has 3 dimensions, and the DMDA has 2",
              DMSumacLatticeCreate(da, &(SumacVelocitySet){"D3Q19"}, type, &lattice));
  PetscCall(DMDestroy(&da));
  PetscCall(DMDACreate1d(WORLD, DM_BOUNDARY_MIRROR, 8, 1, 1, NULL, &da));
  ExpectError("call DMSetUp()", DMSumacLatticeCreate(da, &line_set, type, &lattice));
  PetscCall(DMSetUp(da));
  ExpectError("the boundary type MIRROR", DMSumacLatticeCreate(da, &line_set, type, &lattice));
  PetscCall(DMDestroy(&da));
  PetscCall(DMPlexCreate(WORLD, &da));
  ExpectError("lies on a DMDA", DMSumacLatticeCreate(da, &line_set, type, &lattice));
  Expect(!lattice);
  PetscCall(DMDestroy(&da));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BadVectorsFail(const Grid *grid, DMSumacLatticeKernel kernel) {
  Vec vec;
  DM da;

  PetscFunctionBeginUser;
  PetscCall(CreateDMDA(WORLD, 2, &(SumacLatticeDescription){.size = {8, 13}}, -1, &da));
  PetscCall(DMCreateGlobalVector(da, &vec));
  ExpectError("is not a global vector with the lattice's grid", DMSumacLatticeKernelAddInput(kernel, vec));
  PetscCall(VecDestroy(&vec));
  PetscCall(DMDestroy(&da));
  PetscCall(DMDACreateNaturalVector(grid->da, &vec));
  ExpectError("is not a vector of a DMDA", DMSumacLatticeKernelAddOutput(kernel, vec));
  PetscCall(VecDestroy(&vec));
  ExpectError("cannot have 0 values", DMSumacLatticeCreateVector(grid->lattice, 0, &vec));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* None of the failures may change the lattice. */
static PetscErrorCode BadKernelsFailOnAllRanks(void) {
  const SumacLatticeKind kind = SUMAC_LATTICE_OPERATOR;
  DMSumacLatticeKernel kernel;
  PetscMPIInt size;
  Grid grid;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(WORLD, &size));
  PetscCall(GridCreate(WORLD, strip, -1, &grid));
  PetscCall(GridStep(&grid, 1));
  DMSumacLattice lattice = grid.lattice;
  DMSumacLatticeKernel mixer = grid.operators[0], walls = grid.operators[1];
  ExpectError("cannot open absent.h", DMSumacLatticeKernelCreate(lattice, kind, "absent.h", "q", &kernel));
  ExpectError("the cell index j = 8 is out of range",
              DMSumacLatticeKernelSetCells(walls, PetscGlobalRank == size - 1, &(MatStencil){.i = 2, .j = 8}));
  ExpectError("none of the step's operators has the cell (1, 0)", DMSumacLatticeStep(lattice, 1, 1, &walls));
  ExpectError("mix and mix both take all cells",
              DMSumacLatticeStep(lattice, 1, 2, (DMSumacLatticeKernel[]){mixer, mixer}));
  ExpectError("cannot take -1 steps", DMSumacLatticeStep(lattice, -1, 1, &mixer));

  PetscCall(DMSumacLatticeKernelCreate(lattice, kind, NULL, "bgk", &kernel));
  PetscCall(BadVectorsFail(&grid, kernel));
  ExpectError("must be above 1/2", DMSumacLatticeKernelSetParameters(kernel, sizeof(double), &(double){0.4}));
  ExpectError("bgk takes 8 bytes of parameters", DMSumacLatticeStep(lattice, 1, 1, &kernel));
  PetscCall(DMSumacLatticeKernelSetCells(kernel, 1, &(MatStencil){.i = 7, .j = 7}));
  ExpectError("bounce_back and bgk share the cell (7, 7)",
              DMSumacLatticeStep(lattice, 1, 3, (DMSumacLatticeKernel[]){mixer, walls, kernel}));
  PetscCall(DMSumacLatticeKernelDestroy(&kernel));
  PetscCall(DMSumacLatticeKernelCreate(lattice, SUMAC_LATTICE_FUNCTOR, NULL, "moments", &kernel));
  ExpectError("moments is a functor", DMSumacLatticeStep(lattice, 1, 1, &kernel));
  PetscCall(DMSumacLatticeKernelDestroy(&kernel));
  PetscCall(DMSumacLatticeKernelCreateFromString(
      lattice, kind, "SUMAC_QFUNCTION(q)(SumacPopulation f[9]) { f[0] = omega; }", "q", &kernel));
  ExpectError("omega", DMSumacLatticeStep(lattice, 1, 1, &kernel));
  PetscCall(DMSumacLatticeKernelDestroy(&kernel));

  PetscCall(GridStep(&grid, 2));
  PetscCall(GridCompare(&grid));
  PetscCall(GridDestroy(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const Test rank_tests[] = {{"pattern_equals_two_arrays", PatternEqualsTwoArrays},
                           {"bgk_conserves_mass_and_ignores_ranks", BgkConservesMassAndIgnoresRanks},
                           {"moments_come_as_vectors_and_sums", MomentsComeAsVectorsAndSums},
                           {"only_crossing_populations_are_sent", OnlyCrossingPopulationsAreSent},
                           {"bad_lattices_fail_on_all_ranks", BadLatticesFailOnAllRanks},
                           {"bad_kernels_fail_on_all_ranks", BadKernelsFailOnAllRanks},
                           {NULL, NULL}};
