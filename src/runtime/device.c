#include "runtime/device.h"

#include <sumac/private/qfunctions.h>

static const SumacRuntime *runtime_of(SumacBackend backend) {
  if (backend == SUMAC_BACKEND_CPU) return &sumac_cpu_runtime;
  return backend == SUMAC_BACKEND_CUDA || backend == SUMAC_BACKEND_HIP ? &sumac_gpu_runtime : NULL;
}

int SumacBackendCountDevices(SumacBackend backend) {
  const SumacRuntime *runtime = runtime_of(backend);
  return runtime ? runtime->count_devices(backend) : 0;
}

SumacStatus SumacDeviceCreate(SumacBackend backend, int ordinal, SumacDevice *device) {
  SumacDevice d = *device = calloc(1, sizeof *d);
  if (!d) return SUMAC_ERROR_MEMORY;
  d->references = 1;
  d->num_targets = 1;
  d->runtime = runtime_of(backend);
  SUMAC_CHECK_ARGUMENT(d->runtime, d, "%d is not a back end", (int)backend);
  SUMAC_TRY(d->runtime->open(d, backend, ordinal));
  const size_t length = strlen(d->name);
  if (d->targets[0].is_unoptimized)
    snprintf(d->name + length, sizeof d->name - length, ", with slow kernels for SUMAC_OPTIMIZE=0");
  return SUMAC_SUCCESS;
}

SumacStatus SumacDeviceCreatePortable(SumacDevice *device) {
  SUMAC_TRY(SumacDeviceCreate(SUMAC_BACKEND_CPU, 0, device));
  return sumac_target_find(*device, sumac_target_of_any_host(), (*device)->targets);
}

void SumacDeviceDestroy(SumacDevice *device) {
  SumacDevice d = *device;
  *device = NULL;
  if (!d || --d->references > 0) return;
  sumac_module_release(d, &d->arrays);
  sumac_module_release(d, &d->algebra);
  sumac_module_release(d, &d->rounded);
  sumac_buffer_free(d, &d->dots);
  sumac_binaries_free(d->binaries);
  if (d->runtime) d->runtime->close(d);
  for (int i = 0; i < d->num_targets; i++) sumac_library_close(&d->nvrtc[i].library);
  sumac_library_close(&d->hiprtc);
  sumac_library_close(&d->comgr);
  free(d);
}

const char *SumacDeviceGetError(SumacDevice device) {
  return device ? device->error : "the host has no memory left for a device";
}

const char *SumacDeviceGetWarnings(SumacDevice device) { return device->warnings; }

const char *SumacDeviceGetName(SumacDevice device) { return device->name; }

void SumacDeviceSetStream(SumacDevice device, void *stream) {
  device->epoch += stream != device->stream;
  device->stream = stream;
}

SumacStatus SumacDeviceSynchronize(SumacDevice device) { return device->runtime->synchronize(device); }

SumacStatus SumacDeviceAddTarget(SumacDevice device, const char *target) {
  SumacTarget found;
  SUMAC_CHECK_ARGUMENT(target, device, "the target's name is NULL");
  SUMAC_TRY(sumac_target_find(device, target, &found));
  device->precompiles = true;
  for (int i = 0; i < device->num_targets; i++)
    if (strcmp(device->targets[i].name, found.name) == 0) return SUMAC_SUCCESS;
  SUMAC_CHECK(device->num_targets < SUMAC_MAX_TARGETS, device, SUMAC_ERROR_UNSUPPORTED,
              "a device compiles for at most %d targets", SUMAC_MAX_TARGETS);
  device->targets[device->num_targets++] = found;
  return SUMAC_SUCCESS;
}

static SumacStatus check_length(SumacDevice device, SumacSize length) {
  SUMAC_CHECK_ARGUMENT(length >= 0, device, "an array cannot have the length %" PRId64, length);
  SUMAC_CHECK(length <= INT64_MAX / 16, device, SUMAC_ERROR_MEMORY, "no device has memory for %" PRId64 " values",
              length);
  return SUMAC_SUCCESS;
}

SumacStatus SumacDeviceAllocate(SumacDevice device, SumacSize length, SumacReal **array) {
  *array = NULL;
  SUMAC_TRY(check_length(device, length));
  SumacBuffer buffer = {0};
  SUMAC_TRY(sumac_buffer_reserve(device, SUMAC_MAX(length, 1) * (SumacSize)sizeof(SumacReal), &buffer));
  const SumacStatus status = sumac_device_zero(device, length, buffer.data);
  if (status == SUMAC_SUCCESS)
    *array = buffer.data;
  else
    sumac_buffer_free(device, &buffer);
  return status;
}

void SumacDeviceFree(SumacDevice device, SumacReal **array) {
  if (*array) device->runtime->free(device, *array);
  *array = NULL;
}

SumacStatus SumacDeviceCopy(SumacDevice device, SumacDirection direction, SumacSize length, const SumacReal *from,
                            SumacReal *to) {
  SUMAC_TRY(check_length(device, length));
  if (length == 0) return SUMAC_SUCCESS;
  SUMAC_CHECK_ARGUMENT(from && to, device, "an array to copy from or to is NULL");
  return device->runtime->copy(device, direction, (size_t)length * sizeof(SumacReal), from, to);
}

SumacStatus sumac_device_zero(SumacDevice device, SumacSize length, SumacReal *array) {
  return length == 0 ? SUMAC_SUCCESS : device->runtime->zero(device, (size_t)length * sizeof(SumacReal), array);
}

bool sumac_device_adds_directly(SumacDevice device, const SumacReal *array) {
  return !array || sumac_device_target(device)->adds != SUMAC_ADDS_IN_COARSE_MEMORY ||
         device->runtime->is_coarse(device, array);
}

SumacStatus sumac_buffer_reserve(SumacDevice device, SumacSize bytes, SumacBuffer *buffer) {
  if (bytes <= buffer->bytes) return SUMAC_SUCCESS;
  void *larger;
  SUMAC_TRY(device->runtime->allocate(device, (size_t)bytes, &larger));
  sumac_buffer_free(device, buffer);
  *buffer = (SumacBuffer){larger, bytes};
  return SUMAC_SUCCESS;
}

SumacStatus sumac_buffer_upload(SumacDevice device, SumacSize bytes, const void *from, SumacBuffer *buffer) {
  sumac_buffer_free(device, buffer);
  if (bytes == 0) return SUMAC_SUCCESS;
  SUMAC_TRY(sumac_buffer_reserve(device, bytes, buffer));
  const SumacStatus status = device->runtime->copy(device, SUMAC_HOST_TO_DEVICE, (size_t)bytes, from, buffer->data);
  if (status != SUMAC_SUCCESS) sumac_buffer_free(device, buffer);
  return status;
}

SumacStatus sumac_buffer_download(SumacDevice device, const SumacBuffer *buffer, void **copy) {
  *copy = sumac_host_allocate(device, buffer->bytes, 1);
  if (!*copy) return SUMAC_ERROR_MEMORY;
  if (buffer->bytes == 0) return SUMAC_SUCCESS;
  return device->runtime->copy(device, SUMAC_DEVICE_TO_HOST, (size_t)buffer->bytes, buffer->data, *copy);
}

void sumac_buffer_free(SumacDevice device, SumacBuffer *buffer) {
  if (buffer->data) device->runtime->free(device, buffer->data);
  *buffer = (SumacBuffer){0};
}
