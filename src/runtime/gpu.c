#include "runtime/gpu.h"

SumacStatus sumac_gpu_check(SumacDevice device, int result, const char *what) {
  if (!result) return SUMAC_SUCCESS;
  const SumacGpu *gpu = device->state;
  return SUMAC_ERROR(device, result == SUMAC_GPU_OUT_OF_MEMORY ? SUMAC_ERROR_MEMORY : SUMAC_ERROR_DEVICE,
                     "the %s back end cannot %s: %s (error %d)", gpu->vendor->name, what,
                     gpu->vendor->describe_error(gpu, result), result);
}

static SumacGpu *create(SumacBackend backend) {
  const SumacGpuVendor *vendor = backend == SUMAC_BACKEND_HIP ? &sumac_hip : &sumac_cuda;
  SumacGpu *gpu = calloc(1, vendor->state_bytes);
  if (gpu) gpu->vendor = vendor;
  return gpu;
}

static void destroy(SumacGpu *gpu) {
  if (gpu && gpu->vendor->close) gpu->vendor->close(gpu);
  if (gpu) sumac_library_close(&gpu->library);
  free(gpu);
}

static int gpu_count_devices(SumacBackend backend) {
  SumacGpu *gpu = create(backend);
  int count = 0;
  if (!gpu || gpu->vendor->find_calls(gpu) || gpu->vendor->start(gpu) || gpu->count_devices(&count)) count = 0;
  destroy(gpu);
  return count;
}

static SumacStatus gpu_open(SumacDevice device, SumacBackend backend, int ordinal) {
  SumacGpu *gpu = device->state = create(backend);
  SUMAC_CHECK(gpu, device, SUMAC_ERROR_MEMORY, "the host has no memory left for a device");
  const SumacGpuVendor *vendor = gpu->vendor;
  const char *missing = vendor->find_calls(gpu);
  SUMAC_CHECK(!missing, device, SUMAC_ERROR_DEVICE,
              "the %s back end is absent: %s of %s was not found%s. Use the cpu back end", vendor->name, missing,
              vendor->software, gpu->library.trouble);
  int count = 0;
  SUMAC_TRY(sumac_gpu_check(device, vendor->start(gpu), "start"));
  SUMAC_TRY(sumac_gpu_check(device, gpu->count_devices(&count), "count its devices"));
  SUMAC_CHECK(ordinal >= 0 && ordinal < count, device, SUMAC_ERROR_DEVICE,
              "the %s back end has %d devices, so none with the number %d", vendor->name, count, ordinal);
  return vendor->open(device, ordinal);
}

static void gpu_close(SumacDevice device) { destroy(device->state); }

static SumacStatus gpu_allocate(SumacDevice device, size_t bytes, void **memory) {
  SumacGpu *gpu = device->state;
  int result;
  SUMAC_ON_GPU(gpu, result, gpu->allocate(memory, bytes));
  if (result) *memory = NULL;
  SUMAC_CHECK(result != SUMAC_GPU_OUT_OF_MEMORY, device, SUMAC_ERROR_MEMORY,
              "the device %s has no memory left for %zu bytes. Use more devices or a smaller problem", device->name,
              bytes);
  return sumac_gpu_check(device, result, "allocate");
}

static void gpu_free(SumacDevice device, void *memory) {
  SumacGpu *gpu = device->state;
  device->epoch++;
  if (!gpu->vendor->enter(gpu)) sumac_gpu_leave(gpu, gpu->free(memory));
}

static SumacStatus gpu_zero(SumacDevice device, size_t bytes, void *memory) {
  SUMAC_GPU_CALL(device, gpu->set(memory, 0, bytes, device->stream), "zero an array");
  if (((SumacGpu *)device->state)->capture) SUMAC_GPU_CALL(device, gpu->set(memory, 0, bytes, gpu->capture), "record");
  return SUMAC_SUCCESS;
}

static SumacStatus gpu_synchronize(SumacDevice device) {
  ((SumacGpu *)device->state)->capture_is_whole = false;
  SUMAC_GPU_CALL(device, gpu->synchronize(device->stream), "finish its work");
  return SUMAC_SUCCESS;
}

static SumacStatus gpu_copy(SumacDevice device, SumacDirection direction, size_t bytes, const void *from, void *to) {
  ((SumacGpu *)device->state)->capture_is_whole = false;
  SUMAC_GPU_CALL(device, gpu->vendor->copy(gpu, to, from, bytes, device->stream), "copy an array");
  return direction == SUMAC_DEVICE_TO_DEVICE ? SUMAC_SUCCESS : gpu_synchronize(device);
}

static bool gpu_is_coarse(SumacDevice device, const void *memory) {
  SumacGpu *gpu = device->state;
  bool coarse = false;
  int result;
  SUMAC_ON_GPU(gpu, result, gpu->vendor->is_coarse(gpu, memory, &coarse));
  return !result && coarse;
}

static SumacStatus gpu_load(SumacDevice device, size_t size, const void *code, void **module) {
  (void)size;
  SumacGpu *gpu = device->state;
  int result;
  SUMAC_ON_GPU(gpu, result, gpu->load(module, code));
  const SumacStatus status = sumac_gpu_check(device, result, "load a kernel");
  if (status == SUMAC_ERROR_DEVICE && gpu->vendor->explain_load) gpu->vendor->explain_load(device);
  return status;
}

static void gpu_unload(SumacDevice device, void *module) {
  SumacGpu *gpu = device->state;
  device->epoch++;
  if (gpu->vendor->enter(gpu)) return;
  const int waited = gpu->synchronize(device->stream), unloaded = gpu->unload(module);
  sumac_gpu_leave(gpu, waited ? waited : unloaded);
}

static SumacStatus gpu_find(SumacDevice device, void *module, const char *name, int shared_bytes, void **kernel) {
  SUMAC_GPU_CALL(device, gpu->find(kernel, module, name), "find a kernel");
  if (shared_bytes > 0 && ((SumacGpu *)device->state)->vendor->allow_shared_bytes)
    SUMAC_GPU_CALL(device, gpu->vendor->allow_shared_bytes(gpu, *kernel, shared_bytes),
                   "give a kernel its shared memory");
  return SUMAC_SUCCESS;
}

static SumacStatus gpu_inspect(SumacDevice device, void *kernel, int *registers, int *spilled_bytes) {
  SUMAC_GPU_CALL(device, gpu->inspect(registers, SUMAC_GPU_REGISTERS, kernel), "inspect a kernel");
  SUMAC_GPU_CALL(device, gpu->inspect(spilled_bytes, SUMAC_GPU_LOCAL_BYTES, kernel), "inspect a kernel");
  return SUMAC_SUCCESS;
}

static int launch(const SumacGpu *gpu, void *kernel, SumacGrid grid, void **arguments, void *stream) {
  return gpu->launch(kernel, (unsigned)grid.blocks, 1, 1, (unsigned)grid.threads, 1, 1, (unsigned)grid.shared_bytes,
                     stream, arguments, NULL);
}

static SumacStatus gpu_launch(SumacDevice device, void *kernel, SumacGrid grid, void **arguments) {
  SUMAC_GPU_CALL(device, launch(gpu, kernel, grid, arguments, device->stream), "launch a kernel");
  if (((SumacGpu *)device->state)->capture)
    SUMAC_GPU_CALL(device, launch(gpu, kernel, grid, arguments, gpu->capture), "record");
  return SUMAC_SUCCESS;
}

const SumacRuntime sumac_gpu_runtime = {.count_devices = gpu_count_devices,
                                        .open = gpu_open,
                                        .close = gpu_close,
                                        .allocate = gpu_allocate,
                                        .free = gpu_free,
                                        .zero = gpu_zero,
                                        .copy = gpu_copy,
                                        .synchronize = gpu_synchronize,
                                        .is_coarse = gpu_is_coarse,
                                        .load = gpu_load,
                                        .unload = gpu_unload,
                                        .find = gpu_find,
                                        .inspect = gpu_inspect,
                                        .launch = gpu_launch};
