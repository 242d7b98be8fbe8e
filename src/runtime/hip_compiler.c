/* Compiles for HIP by hipRTC. */
#include "runtime/hip.h"

#include <errno.h>

/* C allows an initializer to narrow, and so does NVRTC. kernels/amd.h sees to it that atomic adds are safe. */
static const char *const options[] = {"-std=c++17", "-w", "-Wno-c++11-narrowing", "-munsafe-fp-atomics", NULL};

typedef struct {
  SumacRtc rtc;
  SumacComgr comgr;
} Hiprtc;

/* Before ROCm 7, hipRTC is part of HIP's own library. */
static SumacStatus open_hiprtc(SumacDevice device, Hiprtc *hiprtc) {
  static const char *const names[] = {"libhiprtc.so.7", "libamdhip64.so.6", "libamdhip64.so.5", NULL};
  static const char *const comgr_names[] = {"libamd_comgr.so.3", "libamd_comgr.so.2", NULL};
  *hiprtc = (Hiprtc){.rtc = {.name = "hipRTC", .options = options, .architecture_option = "--offload-arch="}};
  sumac_library_open_rocm(names, NULL, &device->hiprtc);
  if (device->hiprtc.handle) sumac_library_open_rocm(comgr_names, &device->hiprtc, &device->comgr);
  const char *missing = !device->hiprtc.handle ? "its library" : !device->comgr.handle ? "libamd_comgr.so" : NULL;
#define FIND_RTC(member, function) sumac_find_function(&device->hiprtc, #function, &hiprtc->rtc.member, &missing);
#define FIND_COMGR(member, function) sumac_find_function(&device->comgr, #function, &hiprtc->comgr.member, &missing);
  SUMAC_HIPRTC_CALLS(FIND_RTC)
  SUMAC_COMGR_CALLS(FIND_COMGR)
  SUMAC_CHECK(!missing, device, SUMAC_ERROR_COMPILE,
              "a kernel is not in the cache, and there is no hipRTC to make it: %s was not found%s%s. Set ROCM_PATH to "
              "ROCm 5 or later, or fill the cache on a machine that has it",
              missing, device->hiprtc.trouble, device->comgr.trouble);
  return SUMAC_SUCCESS;
}

/* hiprtcVersion() gives 9.0 in every release, but the name of the library's file has the release and its build. */
static SumacStatus hip_identify(SumacDevice device, SumacHash *identity) {
  Hiprtc hiprtc;
  SUMAC_TRY(open_hiprtc(device, &hiprtc));
  SUMAC_SCOPED char *path = realpath(sumac_library_path(&device->hiprtc), NULL);
  SUMAC_CHECK(path, device, SUMAC_ERROR_COMPILE, "cannot find hipRTC's file again: %s", strerror(errno));
  *identity = sumac_hash_string(SUMAC_HASH_SEED, strrchr(path, '/'));
  return SUMAC_SUCCESS;
}

/* hipRTC ends the process on an architecture that it does not know. */
static SumacStatus check_architecture(SumacDevice device, const SumacComgr *comgr, const SumacTarget *target) {
  char name[32 + sizeof target->name];
  uint64_t description;
  snprintf(name, sizeof name, "amdgcn-amd-amdhsa--%s", target->name);
  SUMAC_CHECK(comgr->describe_architecture(name, &description) == 0, device, SUMAC_ERROR_UNSUPPORTED,
              "this ROCm cannot compile for '%s'. Check the name against rocminfo's, or set ROCM_PATH to a newer ROCm",
              target->name);
  comgr->destroy_description(description);
  return SUMAC_SUCCESS;
}

static SumacStatus hip_compile(SumacDevice device, const SumacTarget *target, const SumacSource *source,
                               SumacText *code) {
  Hiprtc hiprtc;
  SUMAC_TRY(open_hiprtc(device, &hiprtc));
  SUMAC_TRY(check_architecture(device, &hiprtc.comgr, target));
  return sumac_rtc_compile(device, &hiprtc.rtc, target, source, code);
}

const SumacCompiler sumac_hip_compiler = {.options = options, .identify = hip_identify, .compile = hip_compile};
