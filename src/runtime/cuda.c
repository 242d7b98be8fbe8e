/* CUDA's table, on the driver's interface. Work goes to the device's primary context, which is the one that PETSc and
 * the CUDA runtime library use. */
#include "runtime/gpu.h"

#include <dlfcn.h>

enum { CUDA_CAPABILITY_MAJOR = 75, CUDA_CAPABILITY_MINOR = 76, CUDA_MAX_DYNAMIC_SHARED_BYTES = 8 };

typedef struct {
  SumacGpu gpu;
  void *context;
  int handle;
  int (*init)(unsigned flags);
  int (*get_version)(int *version);
  int (*describe_error)(int result, const char **text);
  int (*get_device)(int *handle, int ordinal);
  int (*get_name)(char *name, int size, int handle);
  int (*get_attribute)(int *value, int attribute, int handle);
  int (*retain_context)(void **context, int handle);
  int (*release_context)(int handle);
  int (*push_context)(void *context);
  int (*pop_context)(void **context);
  int (*copy)(void *to, const void *from, size_t bytes, void *stream);
  int (*set_attribute)(void *kernel, int attribute, int value);
} Cuda;

/* The driver is never unloaded: it leaves threads and exit handlers behind. */
static const char *cuda_find_calls(SumacGpu *gpu) {
  Cuda *cuda = (Cuda *)gpu;
  gpu->library.handle = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  const char *missing = gpu->library.handle ? NULL : "libcuda.so.1";
#define FIND(member, name) sumac_find_function(&gpu->library, name, &cuda->member, &missing)
  FIND(init, "cuInit");
  FIND(get_version, "cuDriverGetVersion");
  FIND(describe_error, "cuGetErrorString");
  FIND(gpu.count_devices, "cuDeviceGetCount");
  FIND(get_device, "cuDeviceGet");
  FIND(get_name, "cuDeviceGetName");
  FIND(get_attribute, "cuDeviceGetAttribute");
  FIND(retain_context, "cuDevicePrimaryCtxRetain");
  FIND(release_context, "cuDevicePrimaryCtxRelease_v2");
  FIND(push_context, "cuCtxPushCurrent_v2");
  FIND(pop_context, "cuCtxPopCurrent_v2");
  FIND(gpu.allocate, "cuMemAlloc_v2");
  FIND(gpu.free, "cuMemFree_v2");
  FIND(gpu.set, "cuMemsetD8Async");
  FIND(copy, "cuMemcpyAsync");
  FIND(gpu.synchronize, "cuStreamSynchronize");
  FIND(gpu.load, "cuModuleLoadData");
  FIND(gpu.unload, "cuModuleUnload");
  FIND(gpu.find, "cuModuleGetFunction");
  FIND(gpu.inspect, "cuFuncGetAttribute");
  FIND(set_attribute, "cuFuncSetAttribute");
  FIND(gpu.launch, "cuLaunchKernel");
  FIND(gpu.graphs.create_stream, "cuStreamCreate");
  FIND(gpu.graphs.destroy_stream, "cuStreamDestroy_v2");
  FIND(gpu.graphs.begin_capture, "cuStreamBeginCapture_v2");
  FIND(gpu.graphs.end_capture, "cuStreamEndCapture");
  FIND(gpu.graphs.instantiate, "cuGraphInstantiateWithFlags");
  FIND(gpu.graphs.destroy, "cuGraphDestroy");
  FIND(gpu.graphs.launch, "cuGraphLaunch");
  FIND(gpu.graphs.destroy_executable, "cuGraphExecDestroy");
  return missing;
}

static int cuda_start(SumacGpu *gpu) { return ((Cuda *)gpu)->init(0); }

static SumacStatus cuda_open(SumacDevice device, int ordinal) {
  Cuda *cuda = device->state;
  int major = 0, minor = 0;
  char name[256], target[32];
  SUMAC_TRY(sumac_gpu_check(device, cuda->get_version(&device->cuda_driver_version), "tell its version"));
  SUMAC_TRY(sumac_gpu_check(device, cuda->get_device(&cuda->handle, ordinal), "get its device"));
  SUMAC_TRY(sumac_gpu_check(device, cuda->get_name(name, sizeof name, cuda->handle), "name its device"));
  SUMAC_TRY(
      sumac_gpu_check(device, cuda->get_attribute(&major, CUDA_CAPABILITY_MAJOR, cuda->handle), "query its device"));
  SUMAC_TRY(
      sumac_gpu_check(device, cuda->get_attribute(&minor, CUDA_CAPABILITY_MINOR, cuda->handle), "query its device"));
  snprintf(target, sizeof target, "sm_%d%d", major, minor);
  snprintf(device->name, sizeof device->name, "cuda (%s, %s)", name, target);
  SUMAC_TRY(sumac_target_find(device, target, &device->targets[0]));
  return sumac_gpu_check(device, cuda->retain_context(&cuda->context, cuda->handle), "open its device");
}

static void cuda_close(SumacGpu *gpu) {
  const Cuda *cuda = (Cuda *)gpu;
  if (cuda->context) cuda->release_context(cuda->handle);
}

static const char *cuda_describe_error(const SumacGpu *gpu, int result) {
  const char *text = NULL;
  ((const Cuda *)gpu)->describe_error(result, &text);
  return text ? text : "no usable driver";
}

static void cuda_explain_load(SumacDevice device) {
  const SumacNvrtcLibrary *nvrtc = &device->nvrtc[0];
  char here[32] = "no NVRTC";
  if (nvrtc->library.handle) snprintf(here, sizeof here, "NVRTC %d.%d", SUMAC_CUDA_RELEASE(nvrtc->version));
  sumac_set_error(device,
                  "%s. The target is %s, the driver supports CUDA %d.%d, and this process has %s. A kernel from the "
                  "cache or from another process must come from an NVRTC that the driver supports",
                  device->error, sumac_device_target(device)->name, SUMAC_CUDA_RELEASE(device->cuda_driver_version),
                  here);
}

static int cuda_enter(SumacGpu *gpu) {
  const Cuda *cuda = (Cuda *)gpu;
  return cuda->push_context(cuda->context);
}

static void cuda_leave(SumacGpu *gpu, int result) {
  (void)result;
  void *context;
  ((Cuda *)gpu)->pop_context(&context);
}

static int cuda_copy(const SumacGpu *gpu, void *to, const void *from, size_t bytes, void *stream) {
  return ((const Cuda *)gpu)->copy(to, from, bytes, stream);
}

static int cuda_allow_shared_bytes(const SumacGpu *gpu, void *kernel, int bytes) {
  return ((const Cuda *)gpu)->set_attribute(kernel, CUDA_MAX_DYNAMIC_SHARED_BYTES, bytes);
}

const SumacGpuVendor sumac_cuda = {.name = "cuda",
                                   .software = "NVIDIA's driver",
                                   .state_bytes = sizeof(Cuda),
                                   .find_calls = cuda_find_calls,
                                   .start = cuda_start,
                                   .open = cuda_open,
                                   .close = cuda_close,
                                   .describe_error = cuda_describe_error,
                                   .explain_load = cuda_explain_load,
                                   .enter = cuda_enter,
                                   .leave = cuda_leave,
                                   .copy = cuda_copy,
                                   .allow_shared_bytes = cuda_allow_shared_bytes};
