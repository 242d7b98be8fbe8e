/* HIP's table. */
#include "runtime/hip.h"

const char *const sumac_hip_libraries[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5", NULL};

static const char *hip_find_calls(SumacGpu *gpu) {
  SumacHip *hip = (SumacHip *)gpu;
  sumac_library_open_rocm(sumac_hip_libraries, NULL, &gpu->library);
  const char *missing = gpu->library.handle ? NULL : "libamdhip64.so";
#define FIND(member, function) sumac_find_function(&gpu->library, #function, &hip->member, &missing);
  SUMAC_HIP_CALLS(FIND)
  return missing;
}

/* HIP starts at its first call. With no GPU this one says so, where hipInit() speaks of an invalid device. */
static int hip_start(SumacGpu *gpu) {
  int count;
  const int result = gpu->count_devices(&count);
  if (result) ((SumacHip *)gpu)->take_last_error();
  return result;
}

static SumacStatus hip_open(SumacDevice device, int ordinal) {
  SumacHip *hip = device->state;
  SumacHipProperties properties = {0};
  hip->ordinal = ordinal;
  SUMAC_TRY(sumac_gpu_check(device, hip->get_properties(&properties, ordinal), "query its device"));
  snprintf(device->name, sizeof device->name, "hip (%.255s, %.47s)", properties.name, properties.architecture);
  if (sumac_target_find(device, properties.architecture, &device->targets[0]) != SUMAC_SUCCESS)
    return SUMAC_ERROR(device, SUMAC_ERROR_UNSUPPORTED, "the device %s cannot be used: %s", device->name,
                       device->error);
  device->targets[0].backend = SUMAC_BACKEND_HIP; /* HIP runs on NVIDIA's architectures too. */
  return SUMAC_SUCCESS;
}

static const char *hip_describe_error(const SumacGpu *gpu, int result) {
  return ((const SumacHip *)gpu)->describe_error(result);
}

static int hip_enter(SumacGpu *gpu) {
  SumacHip *hip = (SumacHip *)gpu;
  int result = hip->get_device(&hip->callers_ordinal);
  if (!result) result = hip->set_device(hip->ordinal);
  if (result) hip->take_last_error();
  return result;
}

/* HIP keeps a thread's last error, which PETSc would take for that of its own next launch. */
static void hip_leave(SumacGpu *gpu, int result) {
  const SumacHip *hip = (SumacHip *)gpu;
  if (result) hip->take_last_error();
  if (hip->callers_ordinal != hip->ordinal) hip->set_device(hip->callers_ordinal);
}

static int hip_copy(const SumacGpu *gpu, void *to, const void *from, size_t bytes, void *stream) {
  return ((const SumacHip *)gpu)->copy(to, from, bytes, SUMAC_HIP_COPY_BY_ADDRESSES, stream);
}

static int hip_is_coarse(const SumacGpu *gpu, const void *memory, bool *coarse) {
  uint32_t coherency = 0;
  const int result = ((const SumacHip *)gpu)
                         ->query_range(&coherency, sizeof coherency, SUMAC_HIP_COHERENCY, memory, sizeof(SumacReal));
  *coarse = coherency == SUMAC_HIP_COARSE;
  return result;
}

const SumacGpuVendor sumac_hip = {.name = "hip",
                                  .software = "ROCm, whose folder ROCM_PATH may name,",
                                  .state_bytes = sizeof(SumacHip),
                                  .find_calls = hip_find_calls,
                                  .start = hip_start,
                                  .open = hip_open,
                                  .describe_error = hip_describe_error,
                                  .enter = hip_enter,
                                  .leave = hip_leave,
                                  .copy = hip_copy,
                                  .is_coarse = hip_is_coarse};
