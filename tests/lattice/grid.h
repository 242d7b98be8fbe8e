/** @file What the tests of lattices on a DMDA share. */
#ifndef SUMAC_TESTS_LATTICE_GRID_H
#define SUMAC_TESTS_LATTICE_GRID_H

#include "../petsc/support.h"
#include "physics.h"
#include "plain.h"

#include <sumac/petsc_lattice.h>

/** A lattice, and on every rank the whole of a plain one. */
typedef struct {
  DM da;
  DMSumacLattice lattice;
  DMSumacLatticeKernel operators[2]; /* `mix`, and `bounce_back` on every seventh cell. */
  SumacDevice host;
  SumacLattice named; /* Spells out the set. */
  SumacLatticeDescription box;
  int count;
  double *f;
} Grid;

/** Divides the axis `split` among all ranks, or with -1 lets PETSc choose. */
PetscErrorCode CreateDMDA(MPI_Comm comm, int dim, const SumacLatticeDescription *box, int split, DM *da);
PetscErrorCode GridCreate(MPI_Comm comm, SumacLatticeDescription box, int split, Grid *grid);
PetscErrorCode GridDestroy(Grid *grid);

/** Takes steps on both lattices, or on the plain one alone. */
PetscErrorCode GridStep(Grid *grid, int steps);
void GridStepPlain(Grid *grid, int steps);

/** Gives every rank all of a vector, as [value][cell]. The caller frees it. */
PetscErrorCode Gather(Vec vec, double **values);
PetscErrorCode GetPopulations(const Grid *grid, double **f);

/** Expects the two lattices to have the same bits. */
PetscErrorCode GridCompare(const Grid *grid);

/** Each list ends with an empty entry. */
extern const Test rank_tests[], state_tests[];

#endif
