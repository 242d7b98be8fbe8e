/* The CPU's runtime. A module is a shared library that is loaded from memory, so no folder has to allow execution. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for memfd_create() */
#include "runtime/device.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* The loader knows a library by its path, so the descriptor in that path stays open as long as the library. */
typedef struct {
  void *library;
  int descriptor;
  char path[64];
} CpuModule;

static int cpu_count_devices(SumacBackend backend) {
  (void)backend;
  return 1;
}

static SumacStatus cpu_open(SumacDevice device, SumacBackend backend, int ordinal) {
  (void)backend;
  SUMAC_CHECK(ordinal == 0, device, SUMAC_ERROR_DEVICE, "the cpu back end has only device 0, not %d", ordinal);
  snprintf(device->name, sizeof device->name, "cpu (%s)", sumac_target_of_host());
  return sumac_target_find(device, sumac_target_of_host(), &device->targets[0]);
}

static void cpu_close(SumacDevice device) { (void)device; }

static SumacStatus cpu_allocate(SumacDevice device, size_t bytes, void **memory) {
  const size_t widest_vector = 64;
  SUMAC_CHECK(posix_memalign(memory, widest_vector, bytes) == 0, device, SUMAC_ERROR_MEMORY,
              "the host has no memory left for %zu bytes", bytes);
  return SUMAC_SUCCESS;
}

static void cpu_free(SumacDevice device, void *memory) {
  (void)device;
  free(memory);
}

static SumacStatus cpu_zero(SumacDevice device, size_t bytes, void *memory) {
  (void)device;
  memset(memory, 0, bytes);
  return SUMAC_SUCCESS;
}

static SumacStatus cpu_copy(SumacDevice device, SumacDirection direction, size_t bytes, const void *from, void *to) {
  (void)device, (void)direction;
  memmove(to, from, bytes);
  return SUMAC_SUCCESS;
}

static SumacStatus cpu_synchronize(SumacDevice device) {
  (void)device;
  return SUMAC_SUCCESS;
}

static void cpu_unload(SumacDevice device, void *module) {
  (void)device;
  CpuModule *m = module;
  if (m->library) dlclose(m->library);
  const bool still_loaded = m->library && dlopen(m->path, RTLD_LAZY | RTLD_NOLOAD);
  if (m->descriptor >= 0 && !still_loaded) close(m->descriptor);
  free(m);
}

/* A debugger opens the path too, and /proc/self would lead it to a descriptor of its own. The process's number is
 * taken from /proc, which may belong to another namespace than getpid() does. */
static void name_descriptor(CpuModule *m) {
  char process[24] = {0};
  const bool has_number = readlink("/proc/self", process, sizeof process - 1) > 0;
  snprintf(m->path, sizeof m->path, "/proc/%s/fd/%d", has_number ? process : "self", m->descriptor);
}

static SumacStatus load_library(SumacDevice device, size_t size, const void *code, CpuModule *m) {
  m->descriptor = memfd_create("sumac-kernel", MFD_CLOEXEC);
  SUMAC_CHECK(m->descriptor >= 0 && sumac_write_file(dup(m->descriptor), code, size), device, SUMAC_ERROR_DEVICE,
              "cannot put a kernel into memory: %s", strerror(errno));
  name_descriptor(m);
  m->library = dlopen(m->path, RTLD_NOW | RTLD_LOCAL);
  SUMAC_CHECK(m->library, device, SUMAC_ERROR_DEVICE, "cannot load a kernel: %s", dlerror());
  return SUMAC_SUCCESS;
}

static SumacStatus cpu_load(SumacDevice device, size_t size, const void *code, void **module) {
  CpuModule *m;
  SUMAC_NEW(device, 1, m);
  const SumacStatus status = load_library(device, size, code, m);
  if (status == SUMAC_SUCCESS)
    *module = m;
  else
    cpu_unload(device, m);
  return status;
}

static SumacStatus cpu_find(SumacDevice device, void *module, const char *name, int shared_bytes, void **kernel) {
  (void)shared_bytes;
  *kernel = dlsym(((CpuModule *)module)->library, name);
  SUMAC_CHECK(*kernel, device, SUMAC_ERROR_DEVICE, "a module lacks the kernel %s", name);
  return SUMAC_SUCCESS;
}

static SumacStatus cpu_launch(SumacDevice device, void *kernel, SumacGrid grid, void **arguments) {
  (void)device, (void)grid;
  void (*function)(void *const *);
  memcpy(&function, &kernel, sizeof function);
  function(arguments);
  return SUMAC_SUCCESS;
}

const SumacRuntime sumac_cpu_runtime = {.count_devices = cpu_count_devices,
                                        .open = cpu_open,
                                        .close = cpu_close,
                                        .allocate = cpu_allocate,
                                        .free = cpu_free,
                                        .zero = cpu_zero,
                                        .copy = cpu_copy,
                                        .synchronize = cpu_synchronize,
                                        .load = cpu_load,
                                        .unload = cpu_unload,
                                        .find = cpu_find,
                                        .launch = cpu_launch};
