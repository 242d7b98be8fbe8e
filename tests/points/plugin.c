static const char help[] = "Runs the tests of particles on a DMPlex, or those whose names start as -test says.\n";

#include "particles.h"

int main(int argc, char **argv) {
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(RunChosenTests((const Test *const[]){transfer_tests, swarm_term_tests, swarm_error_tests, NULL}));
  PetscCall(PetscFinalize());
  return 0;
}
