/* A GPU that is newer than NVRTC, which CUDA_HOME makes of any by naming old_nvrtc.c. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for memmem() */
#include "core/reference.h"

static void ptx_for_an_older_gpu_matches_the_dense_matrix(void) {
  static const char words[] = ".target sm_75";
  SumacSize size;
  void *kernels;
  term_matches_dense_matrix(&(TermCase){"", 3, 2, 3, DISTORTED, .spaces = {{2, 1}}, .symmetric = true,
                                        .fields = {{'i', 0, SUMAC_GRADIENT}, {'o', 0, SUMAC_GRADIENT}}});
  OK(SumacDeviceExportKernels(device, &size, &kernels));
  EXPECT(memmem(kernels, (size_t)size, words, strlen(words)));
  free(kernels);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(ptx_for_an_older_gpu_matches_the_dense_matrix);
  return harness_finish();
}
