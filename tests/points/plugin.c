static const char help[] = "Runs the tests of particles on a DMPlex, or those whose names start as -test says.\n";

#include "particles.h"

#include <string.h>

int main(int argc, char **argv) {
  const Test *const lists[] = {transfer_tests, swarm_term_tests, swarm_error_tests};
  char prefix[256] = "";
  int count = 0;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(SumacInitializePackage());
  PetscCall(PetscOptionsGetString(NULL, NULL, "-test", prefix, sizeof prefix, NULL));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(lists); i++) {
    for (const Test *test = lists[i]; test->name; test++) {
      if (strncmp(test->name, prefix, strlen(prefix)) != 0) continue;
      PetscCall(test->run());
      PetscCall(PetscPrintf(PETSC_COMM_WORLD, "ok %s\n", test->name));
      count++;
    }
  }
  PetscCall(PetscFinalize());
  return count > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
