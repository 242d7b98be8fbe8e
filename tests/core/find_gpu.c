/* Usage: find-gpu <cuda or hip> <file>. Leaves the file if there is no such GPU, and removes it otherwise. */
#include "harness.h"

int main(int argc, char **argv) {
  EXPECT(argc == 3);
  (void)remove(argv[2]);
  if (SumacBackendCountDevices(strcmp(argv[1], "hip") == 0 ? SUMAC_BACKEND_HIP : SUMAC_BACKEND_CUDA) > 0) return 0;
  FILE *file = fopen(argv[2], "w");
  EXPECT(file && fclose(file) == 0);
  skip("this machine has no such GPU");
}
