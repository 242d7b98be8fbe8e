/* Compiles for HIP by hipRTC. */
#include "runtime/hip.h"

#include <errno.h>
#include <limits.h>
#include <pthread.h>

/* C allows an initializer to narrow, and so does NVRTC. kernels/amd.h sees to it that atomic adds are safe. */
static const char *const options[] = {"-std=c++17",
                                      "-Wuninitialized",
                                      "-Wno-c99-designator",
                                      "-Wno-pass-failed",
                                      "-Wno-c++11-narrowing",
                                      "-munsafe-fp-atomics",
                                      NULL};

typedef struct {
  SumacRtc rtc;
  SumacComgr comgr;
} Hiprtc;

static bool has_hiprtc(const SumacLibrary *library) {
  const char *missing = NULL;
  void *function;
  sumac_find_function(library, "hiprtcCreateProgram", &function, &missing);
  return !missing;
}

/* The code must suit the runtime that will load it. Before ROCm 7 hipRTC is part of that, and since then beside it. */
static void find_libraries(SumacDevice device) {
  static const char *const names[] = {"libhiprtc.so.7", "libamdhip64.so.6", "libamdhip64.so.5", NULL};
  static const char *const comgr_names[] = {"libamd_comgr.so.3", "libamd_comgr.so.2", NULL};
  SumacLibrary runtime = {0};
  sumac_library_open_loaded((SumacWanted){.names = sumac_hip_libraries}, &runtime);
  if (!device->hiprtc.handle && runtime.handle && has_hiprtc(&runtime)) {
    device->hiprtc = runtime;
  } else {
    sumac_library_open_beside(&runtime, (SumacWanted){.names = (const char *const[]){names[0], NULL}}, &device->hiprtc);
    if (!*device->hiprtc.trouble) sumac_library_open_rocm(names, NULL, &device->hiprtc);
    sumac_library_close(&runtime);
  }
  if (device->hiprtc.handle) sumac_library_open_rocm(comgr_names, &device->hiprtc, &device->comgr);
}

static SumacStatus open_hiprtc(SumacDevice device, const SumacTarget *target, Hiprtc *hiprtc) {
  *hiprtc = (Hiprtc){.rtc.options = options};
  snprintf(hiprtc->rtc.architecture, sizeof hiprtc->rtc.architecture, "--offload-arch=%s", target->name);
  find_libraries(device);
  const char *missing = !device->hiprtc.handle ? "its library" : !device->comgr.handle ? "libamd_comgr.so" : NULL;
#define FIND_RTC(member, function) sumac_find_function(&device->hiprtc, #function, &hiprtc->rtc.member, &missing);
#define FIND_COMGR(member, function) sumac_find_function(&device->comgr, #function, &hiprtc->comgr.member, &missing);
  SUMAC_HIPRTC_CALLS(FIND_RTC)
  SUMAC_COMGR_CALLS(FIND_COMGR)
  SUMAC_CHECK(
      !missing, device, SUMAC_ERROR_COMPILE,
      "a kernel for %s is not in the cache, and there is no hipRTC to make it: %s was not found%s%s. Set ROCM_PATH to "
      "ROCm 5 or later, or fill the cache on a machine that has it",
      target->name, missing, device->hiprtc.trouble, device->comgr.trouble);

  /* hiprtcVersion() gives 9.0 in every release, but the name of the library's file has the release and its build. */
  char path[PATH_MAX];
  SUMAC_CHECK(realpath(sumac_library_path(&device->hiprtc), path), device, SUMAC_ERROR_COMPILE,
              "cannot find hipRTC's file again: %s", strerror(errno));
  snprintf(hiprtc->rtc.name, sizeof hiprtc->rtc.name, "the hipRTC in %s", strrchr(path, '/') + 1);
  return SUMAC_SUCCESS;
}

static SumacStatus hip_identify(SumacDevice device, const SumacTarget *target, SumacHash *identity) {
  Hiprtc hiprtc;
  SUMAC_TRY(open_hiprtc(device, target, &hiprtc));
  *identity = sumac_hash_string(SUMAC_HASH_SEED, hiprtc.rtc.name);
  return SUMAC_SUCCESS;
}

/* hipRTC ends the process on an architecture that it does not know. */
static SumacStatus check_architecture(SumacDevice device, const Hiprtc *hiprtc, const SumacTarget *target) {
  const SumacComgr *comgr = &hiprtc->comgr;
  char name[32 + sizeof target->name];
  uint64_t description;
  snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s", target->name);
  SUMAC_CHECK(
      comgr->describe_architecture(name, &description) == 0, device, SUMAC_ERROR_UNSUPPORTED,
      "this ROCm cannot compile for '%s' with %s. Check the name against rocminfo's, or set ROCM_PATH to a newer ROCm",
      target->name, hiprtc->rtc.name);
  comgr->destroy_description(description);
  return SUMAC_SUCCESS;
}

/* Two compiles at once corrupt the global state of ROCm 5's LLVM. Later releases take turns by a lock of their own. */
static SumacStatus hip_compile(SumacDevice device, const SumacTarget *target, const SumacSource *source,
                               SumacCompilation *result) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  Hiprtc hiprtc;
  SUMAC_TRY(open_hiprtc(device, target, &hiprtc));
  pthread_mutex_lock(&turn);
  SumacStatus status = check_architecture(device, &hiprtc, target);
  if (status == SUMAC_SUCCESS) status = sumac_rtc_compile(device, &hiprtc.rtc, target, source, result);
  pthread_mutex_unlock(&turn);
  return status;
}

const SumacCompiler sumac_hip_compiler = {.options = options, .identify = hip_identify, .compile = hip_compile};
