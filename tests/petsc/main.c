static const char help[] = "Runs one test of the plugin: -test <name> [-mat_sumac_backend cuda] [-dm_vec_type cuda]\n";

#include "application.h"

#include <string.h>

static const Test *FindTest(const char name[]) {
  const Test *const lists[] = {
      assembly_tests,    closure_tests,     form_tests,     matrix_tests,   solver_tests,         takeover_tests,
      fallback_tests,    libceed_tests,     property_tests, block_tests,    preconditioner_tests, error_tests,
      element_tests,     geometry_tests,    mixed_tests,    file_tests,     twin_tests,           value_tests,
      solver_type_tests, chebyshev_tests,   argument_tests, trace_tests,    projection_tests,     essential_tests,
      region_tests,      traced_face_tests, untraced_tests, cycle_tests,    default_tests,        entry_tests,
      derivative_tests,  form_solver_tests, result_tests,   interior_tests, constraint_tests,     setting_tests,
      forest_tests};

  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(lists); i++)
    for (const Test *test = lists[i]; test->name; test++)
      if (strcmp(test->name, name) == 0) return test;
  return NULL;
}

int main(int argc, char **argv) {
  char name[256] = "";

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-test", name, sizeof name, NULL));
  const Test *test = FindTest(name);
  PetscCheck(test, PETSC_COMM_WORLD, PETSC_ERR_USER_INPUT, "there is no test \"%s\"", name);
  PetscCall(BeginTests());
  PetscCall(test->run());
  PetscCall(PetscFinalize());
  return 0;
}
