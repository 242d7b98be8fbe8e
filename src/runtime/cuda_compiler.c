/* Compiles for CUDA by NVRTC. A machine may have several, of which the driver and the target rule some out. */
#include "runtime/rtc.h"

/* The warnings that are left out are of unused names and labels, and of initializers that C allows. */
static const char *const options[] = {"--std=c++20", "--device-as-default-execution-space",
                                      "--diag-suppress=177,550,2361", NULL};

enum { OLDEST_VERSION = 12000, MOST_CAPABILITIES = 128 };

typedef struct {
  const SumacTarget *target;
  int driver_version;
  SumacNvrtcLibrary *nvrtc;
  char refusals[1024]; /* Why the libraries that were found do not serve. */
} Search;

/* Sets the version, and the newest capability that it knows up to the target's. Either is 0 if there is none. */
static void examine(const SumacLibrary *library, const SumacTarget *target, SumacNvrtcLibrary *nvrtc) {
  int (*get_version)(int *major, int *minor), (*count_capabilities)(int *count), (*get_capabilities)(int *list);
  int major, minor, count, list[MOST_CAPABILITIES];
  const char *missing = NULL;
  nvrtc->version = nvrtc->capability = 0;
  sumac_find_function(library, "nvrtcVersion", &get_version, &missing);
  if (missing || get_version(&major, &minor)) return;
  nvrtc->version = 1000 * major + 10 * minor;
  sumac_find_function(library, "nvrtcGetNumSupportedArchs", &count_capabilities, &missing);
  sumac_find_function(library, "nvrtcGetSupportedArchs", &get_capabilities, &missing);
  if (missing || count_capabilities(&count) || count > MOST_CAPABILITIES || get_capabilities(list)) return;
  for (int i = 0; i < count; i++)
    if (list[i] <= target->capability) nvrtc->capability = SUMAC_MAX(nvrtc->capability, list[i]);
}

/* A driver loads machine code from any NVRTC up to its own major version, but PTX only up to its own minor one. */
static const char *find_objection(const Search *search) {
  const SumacNvrtcLibrary *nvrtc = search->nvrtc;
  const int precision = nvrtc->capability == search->target->capability ? 1000 : 1;
  if (nvrtc->version < OLDEST_VERSION) return "is older than 12.0";
  if (nvrtc->capability == 0) return "no longer compiles for that target";
  if (search->driver_version > 0 && nvrtc->version / precision > search->driver_version / precision)
    return "is newer than the driver";
  return NULL;
}

static bool serves(const SumacLibrary *library, void *context) {
  Search *search = context;
  char refusal[sizeof search->refusals];
  examine(library, search->target, search->nvrtc);
  const char *objection = find_objection(search);
  if (!objection) return true;
  snprintf(refusal, sizeof refusal, "NVRTC %d.%d in %.300s %s. ", SUMAC_CUDA_RELEASE(search->nvrtc->version),
           sumac_library_path(library), objection);
  const size_t used = strlen(search->refusals);
  if (!strstr(search->refusals, refusal) && used + strlen(refusal) < sizeof search->refusals)
    memcpy(search->refusals + used, refusal, strlen(refusal) + 1);
  return false;
}

/* No other stands in for one in CUDA_HOME that does not load. */
static void find_library(Search *search) {
  static const char *const names[] = {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", NULL};
  static const char *const runtimes[] = {"libcudart.so.13", "libcudart.so.12", NULL};
  static const char *const usual[] = {"/usr/local/cuda", "/usr/local/cuda-13", "/usr/local/cuda-12"};
  const SumacWanted wanted = {names, serves, search};
  SumacLibrary *library = &search->nvrtc->library, runtime = {0};
  sumac_library_open_loaded(wanted, library);
  sumac_library_open_in(getenv("CUDA_HOME"), "/lib64/", wanted, library);
  sumac_library_open_in(getenv("CUDA_HOME"), "/lib/", wanted, library);
  if (library->handle || *library->trouble) return;
  sumac_library_open_loaded((SumacWanted){.names = runtimes}, &runtime);
  sumac_library_open_beside(&runtime, wanted, library);
  sumac_library_close(&runtime);
  sumac_library_open_in("", "", wanted, library);
  for (size_t i = 0; i < sizeof usual / sizeof *usual; i++) sumac_library_open_in(usual[i], "/lib64/", wanted, library);
}

static SumacStatus open_nvrtc(SumacDevice device, const SumacTarget *target, const SumacNvrtcLibrary **nvrtc) {
  Search search = {target, device->cuda_driver_version, &device->nvrtc[target - device->targets], ""};
  char driver[64] = "";
  *nvrtc = search.nvrtc;
  if (!search.nvrtc->library.handle) *search.nvrtc->library.trouble = '\0';
  find_library(&search);
  if (search.driver_version > 0)
    snprintf(driver, sizeof driver, "The driver supports CUDA %d.%d. ", SUMAC_CUDA_RELEASE(search.driver_version));
  SUMAC_CHECK(search.nvrtc->library.handle, device, SUMAC_ERROR_COMPILE,
              "a kernel for %s is not in the cache, and there is no NVRTC to make it%s. %s%sSet CUDA_HOME to a CUDA "
              "toolkit from 12.0 on that suits the GPU and its driver, or fill the cache on a machine that has one",
              target->name, search.nvrtc->library.trouble,
              *search.refusals ? search.refusals : "libnvrtc.so was not found. ", driver);
  return SUMAC_SUCCESS;
}

static SumacStatus cuda_identify(SumacDevice device, const SumacTarget *target, SumacHash *identity) {
  const SumacNvrtcLibrary *nvrtc;
  SUMAC_TRY(open_nvrtc(device, target, &nvrtc));
  const int facts[] = {nvrtc->version, nvrtc->capability};
  *identity = sumac_hash(SUMAC_HASH_SEED, facts, sizeof facts);
  return SUMAC_SUCCESS;
}

static SumacStatus cuda_compile(SumacDevice device, const SumacTarget *target, const SumacSource *source,
                                SumacCompilation *result) {
  const SumacNvrtcLibrary *nvrtc;
  SumacRtc rtc = {.options = options};
  const char *missing = NULL;
  SUMAC_TRY(open_nvrtc(device, target, &nvrtc));
  const bool is_ptx = nvrtc->capability < target->capability;
  snprintf(rtc.name, sizeof rtc.name, "NVRTC %d.%d", SUMAC_CUDA_RELEASE(nvrtc->version));
  snprintf(rtc.architecture, sizeof rtc.architecture, "--gpu-architecture=%s_%d", is_ptx ? "compute" : "sm",
           nvrtc->capability);
#define FIND(member, name) sumac_find_function(&nvrtc->library, name, &rtc.member, &missing)
  FIND(describe_error, "nvrtcGetErrorString");
  FIND(create, "nvrtcCreateProgram");
  FIND(destroy, "nvrtcDestroyProgram");
  FIND(compile, "nvrtcCompileProgram");
  FIND(get_log_size, "nvrtcGetProgramLogSize");
  FIND(get_log, "nvrtcGetProgramLog");
  FIND(get_code_size, is_ptx ? "nvrtcGetPTXSize" : "nvrtcGetCUBINSize");
  FIND(get_code, is_ptx ? "nvrtcGetPTX" : "nvrtcGetCUBIN");
  SUMAC_CHECK(!missing, device, SUMAC_ERROR_COMPILE, "%s in %s cannot compile for %s, since it lacks %s", rtc.name,
              sumac_library_path(&nvrtc->library), target->name, missing);
  return sumac_rtc_compile(device, &rtc, target, source, result);
}

const SumacCompiler sumac_cuda_compiler = {.options = options, .identify = cuda_identify, .compile = cuda_compile};
