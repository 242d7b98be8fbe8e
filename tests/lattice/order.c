/* A GPU reads the populations that arrived at some time before its next synchronization, and a GPU-aware MPI may write
 * new ones as soon as a receive starts. The plugin's calls pass through here, so the CPU can be held to that order. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT */
#include "grid.h"

#include <dlfcn.h>
#include <petscsf.h>

static const void *being_read, *last_read;
static int num_reuses, num_races;

#define EXPORTED __attribute__((visibility("default")))
#define FIND_REAL(function)                                                                                            \
  __typeof__(function) *real;                                                                                          \
  memcpy(&real, &(void *){dlsym(RTLD_NEXT, #function)}, sizeof real)

EXPORTED SumacStatus SumacLatticeStreamEnd(SumacLattice lattice, const void *arriving) {
  FIND_REAL(SumacLatticeStreamEnd);
  being_read = last_read = arriving;
  return real(lattice, arriving);
}

EXPORTED SumacStatus SumacDeviceSynchronize(SumacDevice device) {
  FIND_REAL(SumacDeviceSynchronize);
  being_read = NULL;
  return real(device);
}

EXPORTED PetscErrorCode PetscSFBcastWithMemTypeBegin(PetscSF sf, MPI_Datatype unit, PetscMemType root_memory,
                                                     const void *roots, PetscMemType leaf_memory, void *leaves,
                                                     MPI_Op op) {
  FIND_REAL(PetscSFBcastWithMemTypeBegin);
  num_reuses += leaves && leaves == last_read;
  num_races += leaves && leaves == being_read;
  return real(sf, unit, root_memory, roots, leaf_memory, leaves, op);
}

int main(int argc, char **argv) {
  Grid grid;

  PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
  PetscCall(GridCreate(PETSC_COMM_WORLD, (SumacLatticeDescription){{"D2Q9"}, {13, 8}, {true, false}}, 0, &grid));
  PetscCall(GridStep(&grid, 3));
  Expect(num_reuses == 2 && num_races == 0);
  PetscCall(GridCompare(&grid));
  PetscCall(GridDestroy(&grid));
  PetscCall(PetscFinalize());
  return 0;
}
