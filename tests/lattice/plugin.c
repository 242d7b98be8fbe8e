static const char help[] = "Runs the tests of lattices on a DMDA, or those whose names start as -test says.\n";

#include "grid.h"

int main(int argc, char **argv) {
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(RunChosenTests((const Test *const[]){rank_tests, state_tests, NULL}));
  PetscCall(PetscFinalize());
  return 0;
}
