/* Compiles for CUDA by NVRTC. */
#include "runtime/rtc.h"

static const char *const options[] = {"--std=c++20", "--device-as-default-execution-space", "--disable-warnings", NULL};

typedef struct {
  SumacRtc rtc;
  int (*version)(int *major, int *minor);
} Nvrtc;

static SumacStatus open_nvrtc(SumacDevice device, Nvrtc *nvrtc) {
  static const SumacToolkit toolkit = {"CUDA_HOME", "/usr/local/cuda", "/lib64/"};
  static const char *const names[] = {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", NULL};
  *nvrtc = (Nvrtc){.rtc = {.name = "NVRTC", .options = options, .architecture_option = "--gpu-architecture="}};
  sumac_library_open(&toolkit, names, &device->nvrtc);
  const char *missing = device->nvrtc.handle ? NULL : names[0];
#define FIND(member, name) sumac_find_function(&device->nvrtc, name, &nvrtc->member, &missing)
  FIND(version, "nvrtcVersion");
  FIND(rtc.describe_error, "nvrtcGetErrorString");
  FIND(rtc.create, "nvrtcCreateProgram");
  FIND(rtc.destroy, "nvrtcDestroyProgram");
  FIND(rtc.compile, "nvrtcCompileProgram");
  FIND(rtc.get_log_size, "nvrtcGetProgramLogSize");
  FIND(rtc.get_log, "nvrtcGetProgramLog");
  FIND(rtc.get_code_size, "nvrtcGetCUBINSize");
  FIND(rtc.get_code, "nvrtcGetCUBIN");
  SUMAC_CHECK(
      !missing, device, SUMAC_ERROR_COMPILE,
      "a kernel is not in the cache, and there is no NVRTC to make it: %s was not found%s. Set CUDA_HOME to a CUDA "
      "toolkit from 12.0 on, or fill the cache on a machine that has one",
      missing, device->nvrtc.trouble);
  return SUMAC_SUCCESS;
}

static SumacStatus cuda_identify(SumacDevice device, SumacHash *identity) {
  Nvrtc nvrtc;
  int version[2] = {0};
  SUMAC_TRY(open_nvrtc(device, &nvrtc));
  SUMAC_TRY(sumac_rtc_check(device, &nvrtc.rtc, nvrtc.version(&version[0], &version[1])));
  *identity = sumac_hash(SUMAC_HASH_SEED, version, sizeof version);
  return SUMAC_SUCCESS;
}

static SumacStatus cuda_compile(SumacDevice device, const SumacTarget *target, const SumacSource *source,
                                SumacText *code) {
  Nvrtc nvrtc;
  SUMAC_TRY(open_nvrtc(device, &nvrtc));
  return sumac_rtc_compile(device, &nvrtc.rtc, target, source, code);
}

const SumacCompiler sumac_cuda_compiler = {.options = options, .identify = cuda_identify, .compile = cuda_compile};
