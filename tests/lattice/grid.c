#include "grid.h"

#include <string.h>

static const Mixing mixing = {0.1, 3};

PetscErrorCode CreateDMDA(MPI_Comm comm, int dim, const SumacLatticeDescription *box, int split, DM *da) {
  DMBoundaryType edges[3];
  PetscInt ranks[3];
  PetscMPIInt size;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  for (int d = 0; d < 3; d++) {
    edges[d] = box->periodic[d] ? DM_BOUNDARY_PERIODIC : DM_BOUNDARY_NONE;
    ranks[d] = split < 0 ? PETSC_DECIDE : d == split ? size : 1;
  }
  PetscCall(DMDACreate(comm, da));
  PetscCall(DMSetDimension(*da, dim));
  PetscCall(DMDASetSizes(*da, box->size[0], dim > 1 ? box->size[1] : 1, dim > 2 ? box->size[2] : 1));
  PetscCall(DMDASetNumProcs(*da, ranks[0], ranks[1], ranks[2]));
  PetscCall(DMDASetBoundaryType(*da, edges[0], edges[1], edges[2]));
  PetscCall(DMDASetDof(*da, 1));
  PetscCall(DMDASetStencilWidth(*da, 0));
  PetscCall(DMSetFromOptions(*da));
  PetscCall(DMSetUp(*da));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The last rank alone lists the walls. */
static PetscErrorCode CreateOperators(MPI_Comm comm, Grid *grid) {
  PetscMPIInt rank, size;
  PetscInt count = 0;
  MatStencil *walls;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(DMSumacLatticeKernelCreate(grid->lattice, SUMAC_LATTICE_OPERATOR, SUMAC_QFUNCTION_FILE(mix), "mix",
                                       &grid->operators[0]));
  PetscCall(DMSumacLatticeKernelSetParameters(grid->operators[0], sizeof mixing, &mixing));
  PetscCall(DMSumacLatticeKernelAddPosition(grid->operators[0]));
  PetscCall(
      DMSumacLatticeKernelCreate(grid->lattice, SUMAC_LATTICE_OPERATOR, NULL, "bounce_back", &grid->operators[1]));
  PetscCall(PetscMalloc1(grid->count, &walls));
  for (int cell = 0, x[3]; rank == size - 1 && cell < grid->count; cell += 7) {
    plain_locate(&grid->box, cell, x);
    walls[count++] = (MatStencil){.i = x[0], .j = x[1], .k = x[2]};
  }
  PetscCall(DMSumacLatticeKernelSetCells(grid->operators[1], count, walls));
  PetscCall(PetscFree(walls));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GridCreate(MPI_Comm comm, SumacLatticeDescription box, int split, Grid *grid) {
  PetscFunctionBeginUser;
  Expect(!SumacDeviceCreate(SUMAC_BACKEND_CPU, 0, &grid->host) && !SumacLatticeCreate(grid->host, &box, &grid->named));
  grid->box = *SumacLatticeGetDescription(grid->named);
  grid->count = plain_count_cells(&grid->box);
  PetscCall(PetscMalloc1(grid->count * grid->box.set.num_directions, &grid->f));
  for (int k = 0; k < grid->count * grid->box.set.num_directions; k++) {
    const double weight = grid->box.set.weights[k / grid->count];

    grid->f[k] = box.type == SUMAC_LATTICE_FLOAT ? (float)weight : weight;
  }
  PetscCall(CreateDMDA(comm, grid->box.set.dim, &box, split, &grid->da));
  PetscCall(DMSumacLatticeCreate(grid->da, &box.set, box.type, &grid->lattice));
  PetscCall(CreateOperators(comm, grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* In an order that only references make sound. */
PetscErrorCode GridDestroy(Grid *grid) {
  PetscFunctionBeginUser;
  PetscCall(DMDestroy(&grid->da));
  PetscCall(DMSumacLatticeDestroy(&grid->lattice));
  for (int k = 0; k < 2; k++) PetscCall(DMSumacLatticeKernelDestroy(&grid->operators[k]));
  SumacLatticeDestroy(&grid->named);
  SumacDeviceDestroy(&grid->host);
  PetscCall(PetscFree(grid->f));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void GridStepPlain(Grid *grid, int steps) {
  for (int step = 0; step < steps; step++) {
    plain_stream(&grid->box, grid->f);
    for (int cell = 0; cell < grid->count; cell++)
      if (cell % 7 == 0)
        plain_reverse(&grid->box, cell, grid->f);
      else
        plain_mix(&grid->box, mixing.offset, mixing.turn, cell, grid->f);
  }
}

PetscErrorCode GridStep(Grid *grid, int steps) {
  GridStepPlain(grid, steps);
  return DMSumacLatticeStep(grid->lattice, steps, 2, grid->operators);
}

PetscErrorCode Gather(Vec vec, double **values) {
  const PetscScalar *own;
  DMDALocalInfo g;
  DM da;

  PetscFunctionBeginUser;
  PetscCall(VecGetDM(vec, &da));
  PetscCall(DMDAGetLocalInfo(da, &g));
  const PetscInt count = g.mx * g.my * g.mz;
  PetscCall(PetscCalloc1(count * g.dof, values));
  PetscCall(VecGetArrayRead(vec, &own));
  for (PetscInt n = 0; n < g.xm * g.ym * g.zm * g.dof; n++) {
    const PetscInt cell = n / g.dof, i = g.xs + cell % g.xm, j = g.ys + cell / g.xm % g.ym,
                   k = g.zs + cell / g.xm / g.ym;

    (*values)[n % g.dof * count + i + g.mx * (j + g.my * k)] = own[n];
  }
  PetscCall(VecRestoreArrayRead(vec, &own));
  PetscCallMPI(MPI_Allreduce(MPI_IN_PLACE, *values, (int)(count * g.dof), MPI_DOUBLE, MPI_SUM,
                             PetscObjectComm((PetscObject)vec)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GetPopulations(const Grid *grid, double **f) {
  DMSumacLatticeKernel functor;
  Vec copy;

  PetscFunctionBeginUser;
  PetscCall(DMSumacLatticeCreateVector(grid->lattice, grid->box.set.num_directions, &copy));
  PetscCall(DMSumacLatticeKernelCreate(grid->lattice, SUMAC_LATTICE_FUNCTOR, SUMAC_QFUNCTION_FILE(mix), "copy_out",
                                       &functor));
  PetscCall(DMSumacLatticeKernelAddOutput(functor, copy));
  PetscCall(DMSumacLatticeKernelApply(functor, NULL));
  PetscCall(Gather(copy, f));
  PetscCall(DMSumacLatticeKernelDestroy(&functor));
  PetscCall(VecDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode GridCompare(const Grid *grid) {
  double *f;

  PetscFunctionBeginUser;
  PetscCall(GetPopulations(grid, &f));
  for (int k = 0; k < grid->count * grid->box.set.num_directions; k++)
    PetscCheck(f[k] == grid->f[k], PETSC_COMM_SELF, PETSC_ERR_PLIB, "population %d of cell %d is %.17g, not %.17g",
               k / grid->count, k % grid->count, f[k], grid->f[k]);
  PetscCall(PetscFree(f));
  PetscFunctionReturn(PETSC_SUCCESS);
}
