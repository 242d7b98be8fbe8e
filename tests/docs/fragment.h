/* What the manual's pieces of C take for granted. A piece may declare any of these again. */
#include <petsc.h>
#include <sumac/petsc.h>
#include <sumac/petsc_lattice.h>
#include <sumac/petsc_swarm.h>

extern DM dm, da, swarm;
extern Mat A;
extern Vec b, u, density, velocity;
extern DMSumacTerm term;
extern PetscInt copper;
extern PetscReal conductivity;

extern DMSumacLattice lattice;
extern DMSumacLatticeKernel collide, moments;

extern SumacDevice device;
extern SumacOperator op;
extern SumacReal *x, *x_ghosts, *y, *y_ghosts;
