/* CUDA's runtime, on the driver's interface. The driver is opened at run time and declared here, so that one build
 * needs no CUDA to compile and starts on machines with and without a GPU. Work goes to the device's primary context,
 * which is the one that PETSc and the CUDA runtime library use. */
#include "runtime/device.h"

#include <dlfcn.h>

typedef int CudaResult;
enum {
  CUDA_OUT_OF_MEMORY = 2,
  CUDA_CAPABILITY_MAJOR = 75,
  CUDA_CAPABILITY_MINOR = 76,
  CUDA_LOCAL_BYTES = 3,
  CUDA_REGISTERS = 4,
  CUDA_MAX_DYNAMIC_SHARED_BYTES = 8
};

typedef struct {
  void *library, *context;
  int handle;
  CudaResult (*init)(unsigned flags);
  CudaResult (*describe_error)(CudaResult result, const char **text);
  CudaResult (*count_devices)(int *count);
  CudaResult (*get_device)(int *handle, int ordinal);
  CudaResult (*get_name)(char *name, int size, int handle);
  CudaResult (*get_attribute)(int *value, int attribute, int handle);
  CudaResult (*retain_context)(void **context, int handle);
  CudaResult (*release_context)(int handle);
  CudaResult (*push_context)(void *context);
  CudaResult (*pop_context)(void **context);
  CudaResult (*allocate)(void **memory, size_t bytes);
  CudaResult (*free)(void *memory);
  CudaResult (*set)(void *memory, unsigned char value, size_t bytes, void *stream);
  CudaResult (*copy)(void *to, const void *from, size_t bytes, void *stream);
  CudaResult (*synchronize)(void *stream);
  CudaResult (*load)(void **module, const void *code);
  CudaResult (*unload)(void *module);
  CudaResult (*find)(void **kernel, void *module, const char *name);
  CudaResult (*inspect)(int *value, int attribute, void *kernel);
  CudaResult (*set_attribute)(void *kernel, int attribute, int value);
  CudaResult (*launch)(void *kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
                       unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void *stream, void **arguments,
                       void **extra);
} Cuda;

/* Returns NULL, or what is missing. The driver is never unloaded: it leaves threads and exit handlers behind. */
static const char *open_driver(Cuda *cuda) {
  cuda->library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  const char *missing = cuda->library ? NULL : "libcuda.so.1";
#define FIND(member, name) sumac_find_function(cuda->library, name, &cuda->member, &missing)
  FIND(init, "cuInit");
  FIND(describe_error, "cuGetErrorString");
  FIND(count_devices, "cuDeviceGetCount");
  FIND(get_device, "cuDeviceGet");
  FIND(get_name, "cuDeviceGetName");
  FIND(get_attribute, "cuDeviceGetAttribute");
  FIND(retain_context, "cuDevicePrimaryCtxRetain");
  FIND(release_context, "cuDevicePrimaryCtxRelease_v2");
  FIND(push_context, "cuCtxPushCurrent_v2");
  FIND(pop_context, "cuCtxPopCurrent_v2");
  FIND(allocate, "cuMemAlloc_v2");
  FIND(free, "cuMemFree_v2");
  FIND(set, "cuMemsetD8Async");
  FIND(copy, "cuMemcpyAsync");
  FIND(synchronize, "cuStreamSynchronize");
  FIND(load, "cuModuleLoadData");
  FIND(unload, "cuModuleUnload");
  FIND(find, "cuModuleGetFunction");
  FIND(inspect, "cuFuncGetAttribute");
  FIND(set_attribute, "cuFuncSetAttribute");
  FIND(launch, "cuLaunchKernel");
  return missing;
}

static SumacStatus check(SumacDevice device, CudaResult result, const char *what) {
  if (!result) return SUMAC_SUCCESS;
  const char *text = NULL;
  ((Cuda *)device->state)->describe_error(result, &text);
  return SUMAC_ERROR(device, result == CUDA_OUT_OF_MEMORY ? SUMAC_ERROR_MEMORY : SUMAC_ERROR_DEVICE,
                     "the cuda back end cannot %s: %s (error %d)", what, text ? text : "no usable driver", result);
}

static CudaResult leave_context(const Cuda *cuda, CudaResult result) {
  void *context;
  cuda->pop_context(&context);
  return result;
}

/* Makes a call in the device's context, and leaves the caller's as it was. */
#define IN_CONTEXT(cuda, call) ((cuda)->push_context((cuda)->context), leave_context(cuda, (cuda)->call))

static int cuda_count_devices(void) {
  Cuda cuda = {0};
  int count = 0;
  if (open_driver(&cuda) || cuda.init(0) || cuda.count_devices(&count)) count = 0;
  if (cuda.library) dlclose(cuda.library);
  return count;
}

static SumacStatus cuda_open(SumacDevice device, int ordinal) {
  Cuda *cuda;
  SUMAC_NEW(device, 1, cuda);
  device->state = cuda;
  const char *missing = open_driver(cuda);
  SUMAC_CHECK(!missing, device, SUMAC_ERROR_DEVICE,
              "the cuda back end is absent: %s of NVIDIA's driver was not found. Use the cpu back end", missing);
  int count = 0, major = 0, minor = 0;
  char name[256], target[32];
  SUMAC_TRY(check(device, cuda->init(0), "start"));
  SUMAC_TRY(check(device, cuda->count_devices(&count), "count its devices"));
  SUMAC_CHECK(ordinal >= 0 && ordinal < count, device, SUMAC_ERROR_DEVICE,
              "the cuda back end has %d devices, so none with the number %d", count, ordinal);
  SUMAC_TRY(check(device, cuda->get_device(&cuda->handle, ordinal), "get its device"));
  SUMAC_TRY(check(device, cuda->get_name(name, sizeof name, cuda->handle), "name its device"));
  SUMAC_TRY(check(device, cuda->get_attribute(&major, CUDA_CAPABILITY_MAJOR, cuda->handle), "query its device"));
  SUMAC_TRY(check(device, cuda->get_attribute(&minor, CUDA_CAPABILITY_MINOR, cuda->handle), "query its device"));
  snprintf(target, sizeof target, "sm_%d%d", major, minor);
  snprintf(device->name, sizeof device->name, "cuda (%s, %s)", name, target);
  SUMAC_TRY(sumac_target_find(device, target, &device->targets[0]));
  return check(device, cuda->retain_context(&cuda->context, cuda->handle), "open its device");
}

static void cuda_close(SumacDevice device) {
  Cuda *cuda = device->state;
  if (cuda && cuda->context) cuda->release_context(cuda->handle);
  if (cuda && cuda->library) dlclose(cuda->library);
  free(cuda);
}

static SumacStatus cuda_allocate(SumacDevice device, size_t bytes, void **memory) {
  const Cuda *cuda = device->state;
  const CudaResult result = IN_CONTEXT(cuda, allocate(memory, bytes));
  if (result) *memory = NULL;
  SUMAC_CHECK(result != CUDA_OUT_OF_MEMORY, device, SUMAC_ERROR_MEMORY,
              "the device %s has no memory left for %zu bytes. Use more devices or a smaller problem", device->name,
              bytes);
  return check(device, result, "allocate");
}

static void cuda_free(SumacDevice device, void *memory) {
  const Cuda *cuda = device->state;
  IN_CONTEXT(cuda, free(memory));
}

static SumacStatus cuda_zero(SumacDevice device, size_t bytes, void *memory) {
  const Cuda *cuda = device->state;
  return check(device, IN_CONTEXT(cuda, set(memory, 0, bytes, device->stream)), "zero an array");
}

static SumacStatus cuda_synchronize(SumacDevice device) {
  const Cuda *cuda = device->state;
  return check(device, IN_CONTEXT(cuda, synchronize(device->stream)), "finish its work");
}

static SumacStatus cuda_copy(SumacDevice device, SumacDirection direction, size_t bytes, const void *from, void *to) {
  const Cuda *cuda = device->state;
  SUMAC_TRY(check(device, IN_CONTEXT(cuda, copy(to, from, bytes, device->stream)), "copy an array"));
  return direction == SUMAC_DEVICE_TO_DEVICE ? SUMAC_SUCCESS : cuda_synchronize(device);
}

static SumacStatus cuda_load(SumacDevice device, size_t size, const void *code, void **module) {
  (void)size;
  const Cuda *cuda = device->state;
  return check(device, IN_CONTEXT(cuda, load(module, code)), "load a kernel");
}

static void cuda_unload(SumacDevice device, void *module) {
  const Cuda *cuda = device->state;
  IN_CONTEXT(cuda, synchronize(device->stream));
  IN_CONTEXT(cuda, unload(module));
}

static SumacStatus cuda_find(SumacDevice device, void *module, const char *name, int shared_bytes, void **kernel) {
  const Cuda *cuda = device->state;
  SUMAC_TRY(check(device, IN_CONTEXT(cuda, find(kernel, module, name)), "find a kernel"));
  if (shared_bytes == 0) return SUMAC_SUCCESS;
  return check(device, IN_CONTEXT(cuda, set_attribute(*kernel, CUDA_MAX_DYNAMIC_SHARED_BYTES, shared_bytes)),
               "give a kernel its shared memory");
}

static SumacStatus cuda_inspect(SumacDevice device, void *kernel, int *registers, int *spilled_bytes) {
  const Cuda *cuda = device->state;
  SUMAC_TRY(check(device, IN_CONTEXT(cuda, inspect(registers, CUDA_REGISTERS, kernel)), "inspect a kernel"));
  return check(device, IN_CONTEXT(cuda, inspect(spilled_bytes, CUDA_LOCAL_BYTES, kernel)), "inspect a kernel");
}

static SumacStatus cuda_launch(SumacDevice device, void *kernel, SumacGrid grid, void **arguments) {
  const Cuda *cuda = device->state;
  const CudaResult result = IN_CONTEXT(cuda, launch(kernel, (unsigned)grid.blocks, 1, 1, (unsigned)grid.threads, 1, 1,
                                                    (unsigned)grid.shared_bytes, device->stream, arguments, NULL));
  return check(device, result, "launch a kernel");
}

const SumacRuntime sumac_cuda_runtime = {.count_devices = cuda_count_devices,
                                         .open = cuda_open,
                                         .close = cuda_close,
                                         .allocate = cuda_allocate,
                                         .free = cuda_free,
                                         .zero = cuda_zero,
                                         .copy = cuda_copy,
                                         .synchronize = cuda_synchronize,
                                         .load = cuda_load,
                                         .unload = cuda_unload,
                                         .find = cuda_find,
                                         .inspect = cuda_inspect,
                                         .launch = cuda_launch};
