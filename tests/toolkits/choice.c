/* Which NVRTC or hipRTC Sumac takes on a machine that has several, and what it has that one make. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for RTLD_NEXT and memmem() */
#include "core/harness.h"
#include "mock_driver.h"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#define CUDA_12 MOCKS "/cuda-12.2"
#define CUDA_13 MOCKS "/cuda-13.0"

typedef struct {
  const char *name;
  int driver, capability; /* With no driver, the CPU compiles for `target`. */
  const char *loaded;     /* A library that the process has. */
  const char *toolkit;    /* What CUDA_HOME and ROCM_PATH name. */
  const char *on_path;    /* The loader's one folder. */
  const char *code;       /* What the kernel must be, or NULL for an error with all these words: */
  const char *words[3];
  const char *target;
  const char *cached_by; /* The toolkit of a machine with no driver that has filled the cache. */
} Machine;

// clang-format off
static const Machine machines[] = {
  {"cuda_home_comes_before_the_path", 13000, 90, NULL, CUDA_12, CUDA_13 "/lib", "12.2 sm_90"},
  {"the_loaded_nvrtc_comes_first", 13000, 90, CUDA_12 "/lib64/libnvrtc.so.12", CUDA_13, NULL, "12.2 sm_90"},
  {"the_loaded_runtimes_toolkit_comes_before_the_path", 13000, 90, CUDA_12 "/lib64/libcudart.so.12", NULL, CUDA_13 "/lib", "12.2 sm_90"},
  {"one_newer_than_the_driver_is_passed_over", 12040, 90, CUDA_13 "/lib/libnvrtc.so.13", CUDA_13, CUDA_12 "/lib64", "12.2 sm_90"},
  {"a_newer_minor_version_serves", 12000, 80, NULL, CUDA_12, NULL, "12.2 sm_80"},
  {"one_that_dropped_the_gpu_is_passed_over", 13000, 70, NULL, CUDA_13, CUDA_12 "/lib64", "12.2 sm_70"},
  {"one_before_12_is_passed_over", 13000, 90, NULL, MOCKS "/cuda-11.8", CUDA_13 "/lib", "13.0 sm_90"},
  {"a_newer_gpu_gets_ptx", 12080, 120, NULL, CUDA_12, NULL, "12.2 compute_90"},
  {"a_gpu_between_known_ones_gets_ptx", 13000, 103, NULL, CUDA_13, NULL, "13.0 compute_100"},
  {"ptx_needs_a_driver_as_new", 12000, 100, NULL, CUDA_12, NULL, NULL, {"sm_100", "NVRTC 12.2", "supports CUDA 12.0"}},
  {"none_for_the_driver_is_named", 12040, 90, NULL, CUDA_13, NULL, NULL, {"sm_90", "NVRTC 13.0 in " CUDA_13, "supports CUDA 12.4"}},
  {"none_for_the_gpu_is_named", 13000, 70, NULL, CUDA_13, NULL, NULL, {"sm_70", "NVRTC 13.0", "no longer compiles"}},
  {"none_at_all_is_named", 13000, 90, NULL, NULL, NULL, NULL, {"sm_90", "no NVRTC", "CUDA_HOME"}},
  {"the_cache_serves_where_none_does", 12040, 90, NULL, CUDA_13, NULL, "12.2 sm_90", .cached_by = CUDA_12},
  {"a_cached_kernel_too_new_is_replaced", 12040, 90, NULL, CUDA_12, NULL, "12.2 sm_90", .cached_by = CUDA_13},
  {"a_cached_kernel_too_new_is_explained", 12040, 90, NULL, NULL, NULL, NULL, {"sm_90", "supports CUDA 12.4", "no NVRTC"}, .cached_by = CUDA_13},
  {"hiprtc_7_is_beside_the_loaded_runtime", .loaded = MOCKS "/rocm-7/lib/libamdhip64.so.7", .code = "7.0 gfx942", .target = "gfx942"},
  {"hiprtc_7_comes_before_rocm_path", .loaded = MOCKS "/rocm-7/lib/libamdhip64.so.7", MOCKS "/rocm-6", .code = "7.0 gfx942", .target = "gfx942"},
  {"hiprtc_6_is_in_the_loaded_runtime", .loaded = MOCKS "/rocm-6/lib/libamdhip64.so.6", MOCKS "/rocm-7", .code = "6.0 gfx942", .target = "gfx942"},
  {"hiprtc_7_is_in_rocm_path", .toolkit = MOCKS "/rocm-7", .code = "7.0 gfx942", .target = "gfx942"},
};
// clang-format on

static const Machine *playing;

/* Sumac's calls come here, so that it finds none of the toolkits that this machine really has. */
__attribute__((visibility("default"))) void *dlopen(const char *file, int mode) {
  void *(*real)(const char *, int), *address = dlsym(RTLD_NEXT, "dlopen");
  memcpy(&real, &address, sizeof real);
  if (!playing || !file || strstr(file, MOCKS) == file || strstr(file, "/proc/") == file) return real(file, mode);
  void *library = strchr(file, '/') ? NULL : real(file, mode | RTLD_NOLOAD);
  if (!library && !(mode & RTLD_NOLOAD) && playing->on_path)
    library = real(printed("%s/%s", playing->on_path, file), mode);
  (void)dlerror();
  return library;
}

static MockDriver *start(const Machine *machine) {
  playing = machine;
  set_variable("CUDA_HOME", machine->toolkit);
  set_variable("ROCM_PATH", machine->toolkit);
  EXPECT(!machine->loaded || dlopen(machine->loaded, RTLD_NOW));
  void *library = dlopen(MOCKS "/driver/libcuda.so.1", RTLD_NOW);
  EXPECT(library);
  MockDriver *driver = dlsym(library, "mock_driver");
  *driver = (MockDriver){machine->driver, machine->capability, 1};
  if (machine->driver > 0) backend = SUMAC_BACKEND_CUDA;
  renew_device();
  if (machine->target) OK(SumacDeviceAddTarget(device, machine->target));
  return driver;
}

static void play(const Machine *machine) {
  const MockDriver *driver = start(machine);
  SumacQFunction qfunction = from_string("SUMAC_QFUNCTION(f)(SumacReal v[1]) { v[0] = 1; }", "f");
  const SumacStatus status = SumacQFunctionApply(qfunction, 1, 1, 1, &(SumacArray){SUMAC_ARRAY_OUTPUT, 1, poisoned(1)});
  SumacSize size;
  void *kernels;
  if (!machine->code) {
    EXPECT(status != SUMAC_SUCCESS);
    for (int i = 0; i < COUNT(machine->words); i++) EXPECT_MESSAGE(machine->words[i]);
    return;
  }
  OK(status);
  OK(SumacDeviceExportKernels(device, &size, &kernels));
  EXPECT(memmem(kernels, (size_t)size, machine->code, strlen(machine->code)));
  EXPECT(machine->driver == 0 || strcmp(driver->loaded, machine->code) == 0);
  free(kernels);
}

/* A library that has been loaded stays, so each machine has a process. */
static void play_in_child(const Machine *machine) {
  int outcome = 0;
  const pid_t child = fork();
  if (child == 0) {
    play(machine);
    _exit(EXIT_SUCCESS);
  }
  EXPECT(child > 0 && waitpid(child, &outcome, 0) == child && outcome == 0);
}

static void machine_gets_its_kernel(const void *data) {
  const Machine *machine = data;
  set_variable("SUMAC_CACHE_DIR", temporary_folder());
  if (machine->cached_by) play_in_child(&(Machine){.toolkit = machine->cached_by, .code = "sm_90", .target = "sm_90"});
  play_in_child(machine);
}

int main(int argc, char **argv) {
  harness_start(argc, argv);
  for (int i = 0; i < COUNT(machines); i++) run_case(machines[i].name, machine_gets_its_kernel, &machines[i]);
  return harness_finish();
}
