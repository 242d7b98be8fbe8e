#include "fixture.h"

int main(int argc, char **argv) {
  harness_start(argc, argv);
  run_streaming_tests();
  run_kernel_tests();
  run_flow_tests();
  run_bad_input_tests();
  run_compiler_tests();
  return harness_finish();
}
