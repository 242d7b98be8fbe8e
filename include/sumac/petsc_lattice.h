/** @file
 *  A lattice of <sumac/lattice.h> on a DMDA, with a cell at each of its points.
 *
 *  A step streams and then runs one operator on each cell, so between steps every kernel sees what the operators wrote.
 *  The DMDA's periodic axes are the lattice's. At its other edges a population that leaves comes back, reversed. Its
 *  stencil and its number of components do not matter.
 *
 *  `-mat_sumac_backend` and `-mat_sumac_precompile`, under the DMDA's prefix, act as they do on a matrix.
 *  Every function is collective unless it says otherwise. */
#ifndef SUMAC_PETSC_LATTICE_H
#define SUMAC_PETSC_LATTICE_H

#include <petscdmda.h>
#include <sumac/lattice.h>

typedef struct _n_DMSumacLattice *DMSumacLattice;
typedef struct _n_DMSumacLatticeKernel *DMSumacLatticeKernel;

/** Creates a fluid at rest, of density 1, on a DMDA that is set up. The lattice keeps a reference to it. */
SUMAC_API PetscErrorCode DMSumacLatticeCreate(DM da, const SumacVelocitySet *set, SumacLatticeType type,
                                              DMSumacLattice *lattice);

/** The lattice lives on until its kernels are destroyed too. */
SUMAC_API PetscErrorCode DMSumacLatticeDestroy(DMSumacLattice *lattice);

/** Creates a global vector of zeros with `size` values at each cell. Its DM is a DMDA like the lattice's, with the same
 *  coordinates. The caller destroys it. */
SUMAC_API PetscErrorCode DMSumacLatticeCreateVector(DMSumacLattice lattice, PetscInt size, Vec *vec);

/** Takes `num_steps` steps. No two operators may share a cell, and every cell needs one. An operator whose cells were
 *  never set takes those that the others leave. */
SUMAC_API PetscErrorCode DMSumacLatticeStep(DMSumacLattice lattice, PetscInt num_steps, PetscInt num_operators,
                                            const DMSumacLatticeKernel operators[]);

/** Gives the steps taken so far, with those of a state that was loaded. Not collective. */
SUMAC_API PetscErrorCode DMSumacLatticeGetStepNumber(DMSumacLattice lattice, PetscInt64 *steps);

/** Saves the state to a binary or HDF5 viewer, or describes the lattice to an ASCII one. NULL is the standard output.
 */
SUMAC_API PetscErrorCode DMSumacLatticeView(DMSumacLattice lattice, PetscViewer viewer);

/** Loads a state of the same grid, set and type, which any number of ranks may have saved. After a failure the lattice
 *  is as it was. */
SUMAC_API PetscErrorCode DMSumacLatticeLoad(DMSumacLattice lattice, PetscViewer viewer);

/** Creates a kernel on all cells, with the QFunction `name` from `file`, or from the gallery if `file` is NULL. Each
 *  DMSumacLatticeKernelAdd function then declares the QFunction's next array behind the populations. */
SUMAC_API PetscErrorCode DMSumacLatticeKernelCreate(DMSumacLattice lattice, SumacLatticeKind kind, const char file[],
                                                    const char name[], DMSumacLatticeKernel *kernel);
SUMAC_API PetscErrorCode DMSumacLatticeKernelCreateFromString(DMSumacLattice lattice, SumacLatticeKind kind,
                                                              const char source[], const char name[],
                                                              DMSumacLatticeKernel *kernel);
SUMAC_API PetscErrorCode DMSumacLatticeKernelDestroy(DMSumacLatticeKernel *kernel);

/** Copies the QFunction's parameters. New values compile nothing. */
SUMAC_API PetscErrorCode DMSumacLatticeKernelSetParameters(DMSumacLatticeKernel kernel, size_t size,
                                                           const void *parameters);

/** Restricts the kernel to the cells that any rank lists, by their i, j and k in the whole grid. A rank may list cells
 *  that it does not own, and a cell may be listed more than once. */
SUMAC_API PetscErrorCode DMSumacLatticeKernelSetCells(DMSumacLatticeKernel kernel, PetscInt count,
                                                      const MatStencil cells[]);

/** Each adds an array of SumacReal: a cell's values in a global vector of a DMDA like the lattice's. The kernel keeps a
 *  reference, and each run takes the values of that moment. One vector may be both. */
SUMAC_API PetscErrorCode DMSumacLatticeKernelAddInput(DMSumacLatticeKernel kernel, Vec vec);
SUMAC_API PetscErrorCode DMSumacLatticeKernelAddOutput(DMSumacLatticeKernel kernel, Vec vec);

/** Adds `const int x[SUMAC_DIM]`, the cell's i, j and k in the whole grid. */
SUMAC_API PetscErrorCode DMSumacLatticeKernelAddPosition(DMSumacLatticeKernel kernel);

/** Adds an output of `size` SumacReal that is summed over the kernel's cells. A step takes no kernel that has one. */
SUMAC_API PetscErrorCode DMSumacLatticeKernelAddSum(DMSumacLatticeKernel kernel, PetscInt size);

/** Runs the kernel once on its cells, with no streaming. All ranks get its sums, one after another, in `sums`, which
 *  may be NULL if it has none. */
SUMAC_API PetscErrorCode DMSumacLatticeKernelApply(DMSumacLatticeKernel kernel, PetscScalar sums[]);

#endif
