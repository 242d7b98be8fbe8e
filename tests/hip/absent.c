/* What a user meets who has no ROCm, or ROCm and no GPU. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT */
#include "core/harness.h"

#include <dlfcn.h>

static const char *hidden;

/* Sumac's calls come here, so a library can be hidden on a machine that has it. */
__attribute__((visibility("default"))) void *dlopen(const char *file, int mode) {
  void *(*real)(const char *, int), *address = dlsym(RTLD_NEXT, "dlopen");
  memcpy(&real, &address, sizeof real);
  const bool is_hidden = hidden && file && strstr(strrchr(file, '/') ? strrchr(file, '/') : file, hidden);
  return is_hidden ? NULL : real(file, mode);
}

static const char *refusal_of_device(void) {
  SumacDevice absent;
  EXPECT(SumacBackendCountDevices(SUMAC_BACKEND_HIP) == 0);
  EXPECT(SumacDeviceCreate(SUMAC_BACKEND_HIP, 0, &absent) == SUMAC_ERROR_DEVICE);
  const char *message = printed("%s", SumacDeviceGetError(absent));
  SumacDeviceDestroy(&absent);
  puts(message);
  return message;
}

static void compiling_fails_with(const char *words) {
  SumacOperator op;
  set_variable("SUMAC_CACHE_DIR", temporary_folder());
  OK(SumacDeviceAddTarget(device, "gfx90a"));
  OK(SumacOperatorCreate(device, 0, 0, &op));
  FAILS(SumacOperatorCompile(op, SUMAC_PRODUCT), SUMAC_ERROR_COMPILE, words);
  SumacOperatorDestroy(&op);
}

static void no_rocm_is_named(void) {
  hidden = "hip";
  EXPECT(strstr(refusal_of_device(), "the hip back end is absent: libamdhip64.so of ROCm"));
  compiling_fails_with("there is no hipRTC to make it");
  EXPECT_MESSAGE("Set ROCM_PATH");
}

/* Any other ROCm on the machine must not be taken in its place. */
static void no_rocm_that_loads_gives_the_loaders_words(void) {
  const char *folder = temporary_folder();
  const char *broken = write_file(subfolder(folder, "lib"), "libamdhip64.so.6", "no library");
  set_variable("ROCM_PATH", folder);
  hidden = NULL;
  EXPECT(strstr(refusal_of_device(), printed("(%s: ", broken)));
  compiling_fails_with(printed("(%s: ", broken));
}

static void no_device_gives_hips_own_words(void) {
  hidden = NULL;
  if (SumacBackendCountDevices(SUMAC_BACKEND_HIP) > 0) skip("this machine has a device for HIP");
  const char *message = refusal_of_device();
  if (strstr(message, "is absent")) skip("this machine has no ROCm");
  EXPECT(strstr(message, "no ROCm-capable device") || strstr(message, "hipErrorNoDevice"));
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  RUN(no_rocm_is_named);
  RUN(no_rocm_that_loads_gives_the_loaders_words);
  RUN(no_device_gives_hips_own_words);
  return harness_finish();
}
