/* The core's tests of points. Those whose names start with "kernels" make every kind of kernel. */
#include "cloud.h"

int main(int argc, char **argv) {
  harness_start(argc, argv);
  run_basis_tests();
  run_term_tests();
  run_change_tests();
  run_bad_input_tests();
  return harness_finish();
}
