/** @file A lattice on a DMDA: each rank has a core lattice for its box, linked to those of its neighbours. */
#ifndef SUMAC_PLUGIN_LATTICE_H
#define SUMAC_PLUGIN_LATTICE_H

#include "sys/access.h"
#include "sys/compile.h"

#include <petscbt.h>
#include <sumac/petsc_lattice.h>

enum { LATTICE_MAX_ARRAYS = 16 };

/** The populations that cross between ranks. */
typedef struct {
  PetscSF sf; /* From `arriving` to `leaving`. NULL on one rank. */
  SumacIndex count;
  Vec leaving, arriving; /* Their bytes hold populations of the lattice's own type. */
  SumacReal *leaving_staging, *arriving_staging;
  PetscBT has_link; /* For each cell. */
} LatticeLinks;

/** The cells of one of a step's operators. Those that have no link run while messages travel. */
typedef struct {
  PetscInt64 stamp; /* Of the kernel's cells. */
  SumacLatticeCells inner, border;
} LatticeShare;

struct _n_DMSumacLattice {
  PetscInt references;
  DM da;
  MPI_Comm comm;
  PluginDevice *device;
  SumacLattice core;
  const SumacLatticeDescription *box; /* This rank's. */
  SumacIndex num_cells;
  SumacLatticeCells no_cells; /* On which a kernel is only compiled. */

  PetscInt size[3], ranks[3];
  PetscInt *starts[3]; /* Where each rank's box begins along an axis, and where the last one ends. */
  bool periodic[3];

  LatticeLinks links;
  PetscInt num_shares;
  LatticeShare *shares; /* Of the last step. */
  PetscInt64 last_stamp, steps;
};

typedef struct {
  Vec vec;
  SumacReal *staging;
  Access access; /* Where this is the first of a run's arrays with that vector. */
} LatticeVector;

struct _n_DMSumacLatticeKernel {
  DMSumacLattice lattice;
  SumacLatticeKernel core;
  SumacLatticeKind kind;
  char name[128];
  bool is_compiled;

  int num_arrays, num_sums;
  SumacLatticeArray arrays[LATTICE_MAX_ARRAYS];
  LatticeVector vectors[LATTICE_MAX_ARRAYS];
  SumacReal *sums; /* In the device's memory. */

  PetscInt64 stamp; /* Changes with the cells. 0 if they were never set. */
  SumacIndex count, *indices;
  SumacLatticeCells cells;
};

/* lattice.c */

/** Gives a cell's place in the whole grid. */
void LatticeLocate(DMSumacLattice lattice, SumacIndex cell, PetscInt at[3]);

/** The number of a place, with x fastest. */
PetscInt64 LatticeNaturalIndex(DMSumacLattice lattice, const PetscInt at[3]);

/** Gives the rank that owns a place, and its cell there. */
PetscSFNode LatticeFindOwner(DMSumacLattice lattice, const PetscInt at[3]);

int LatticePopulationBytes(DMSumacLattice lattice);

/* links.c */

/** Collective. */
PetscErrorCode LatticeLinksSetUp(DMSumacLattice lattice);
PetscErrorCode LatticeLinksDestroy(DMSumacLattice lattice);

/* kernel.c */

/** Compiles on one rank for all. Collective. */
PetscErrorCode LatticeKernelCompile(DMSumacLatticeKernel kernel);

/* vectors.c */

/** Points the kernels' arrays to the values of their vectors, each of which is borrowed once, and hands those back.
 *  With `covers`, the one kernel writes all cells. */
PetscErrorCode LatticeVectorsBorrow(PetscInt count, const DMSumacLatticeKernel kernels[], bool covers);
PetscErrorCode LatticeVectorsRestore(PetscInt count, const DMSumacLatticeKernel kernels[]);

/* step.c */

PetscErrorCode LatticeSharesDestroy(DMSumacLattice lattice);

/* state.c */

/** Collective. */
PetscErrorCode LatticeSave(DMSumacLattice lattice, PetscViewer viewer);

#endif
