static const char help[] = "Runs the tests of meshes as Gmsh writes them, or those whose names start as -test says.\n";

#include "meshes.h"

int main(int argc, char **argv) {
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(BeginTests());
  PetscCall(RunChosenTests((const Test *const[]){mirrored_tests, unchanged_tests, tangled_tests, gmsh_tests, NULL}));
  PetscCall(PetscFinalize());
  return 0;
}
