/* A dry device: HIP's runtime, defined against AMD's headers, with everything but the running of kernels. Its memory is
 * the host's. It reads the code objects that the real hipRTC made, and refuses what AMD's runtime documents as an
 * error: another architecture's code, a block past the kernel's bounds or past the LDS, and 2^32 threads in a launch.
 */
#include "dry.h"
#include "headers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the declarations are AMD's. */

Dry dry = {.num_devices = 2};

struct ihipModule_t {
  const void *code;
  CodeObject object;
  int device;
  bool is_term;
};

static hipError_t refuse(hipError_t error) {
  dry.last_error = (int)error;
  return error;
}

#define MAY_FAIL()                                                                                                     \
  if (dry.failing_call && strcmp(dry.failing_call, __func__) == 0) return refuse((hipError_t)dry.failure)

static void note_stream(hipStream_t stream) {
  dry.last_stream = stream;
  dry.default_stream_calls += !stream;
}

static const char *architecture(void) {
  const char *name = getenv("SUMAC_TEST_ARCHITECTURE");
  return name ? name : "";
}

const char *hipGetErrorString(hipError_t error) {
  return error == hipErrorNoDevice ? "the dry device is absent" : "the dry device refuses";
}

hipError_t hipGetLastError(void) {
  const hipError_t error = (hipError_t)dry.last_error;
  dry.last_error = hipSuccess;
  return error;
}

hipError_t hipGetDeviceCount(int *count) {
  *count = dry.num_devices;
  return *count > 0 ? hipSuccess : refuse(hipErrorNoDevice);
}

hipError_t hipGetDeviceProperties(Properties *properties, int ordinal) {
  MAY_FAIL();
  memset(properties, 0x55, sizeof *properties);
  snprintf(properties->name, sizeof properties->name, "Dry %d", ordinal);
  snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s", architecture());
  return hipSuccess;
}

hipError_t hipGetDevice(int *ordinal) {
  *ordinal = dry.current_device;
  return hipSuccess;
}

hipError_t hipSetDevice(int ordinal) {
  MAY_FAIL();
  dry.current_device = ordinal;
  return hipSuccess;
}

hipError_t hipMalloc(void **memory, size_t bytes) {
  MAY_FAIL();
  *memory = calloc(bytes, 1);
  dry.arrays += *memory != NULL;
  return *memory ? hipSuccess : refuse(hipErrorOutOfMemory);
}

hipError_t hipFree(void *memory) {
  free(memory);
  dry.arrays--;
  return hipSuccess;
}

hipError_t hipMemsetD8Async(hipDeviceptr_t memory, unsigned char value, size_t bytes, hipStream_t stream) {
  MAY_FAIL();
  note_stream(stream);
  memset(memory, value, bytes);
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  MAY_FAIL();
  if (kind != hipMemcpyDefault) return refuse(hipErrorInvalidMemcpyDirection);
  note_stream(stream);
  memmove(to, from, bytes);
  return hipSuccess;
}

hipError_t hipMemRangeGetAttribute(void *answer, size_t answer_bytes, hipMemRangeAttribute question, const void *memory,
                                   size_t bytes) {
  MAY_FAIL();
  if (question != hipMemRangeAttributeCoherencyMode || answer_bytes != 4 || !memory || bytes == 0)
    return refuse(hipErrorInvalidValue);
  *(uint32_t *)answer =
      memory == dry.fine_grained ? hipMemRangeCoherencyModeFineGrain : hipMemRangeCoherencyModeCoarseGrain;
  return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t stream) {
  MAY_FAIL();
  note_stream(stream);
  return hipSuccess;
}

hipError_t hipModuleLoadData(hipModule_t *module, const void *code) {
  MAY_FAIL();
  CodeObject object;
  if (!code_object_read(code, &object)) return refuse(hipErrorInvalidImage);
  if (strcmp(object.architecture, architecture()) != 0) return refuse(hipErrorNoBinaryForGpu);
  *module = malloc(sizeof **module);
  if (!*module) return refuse(hipErrorOutOfMemory);
  **module = (struct ihipModule_t){code, object, dry.current_device, code_object_has_kernel(code, "sumac_term")};
  dry.modules++;
  return hipSuccess;
}

hipError_t hipModuleUnload(hipModule_t module) {
  free(module);
  dry.modules--;
  return hipSuccess;
}

/* A kernel is known by its module. */
hipError_t hipModuleGetFunction(hipFunction_t *kernel, hipModule_t module, const char *name) {
  MAY_FAIL();
  *kernel = (hipFunction_t)module;
  return code_object_has_kernel(module->code, name) ? hipSuccess : refuse(hipErrorNotFound);
}

hipError_t hipFuncGetAttribute(int *value, hipFunction_attribute attribute, hipFunction_t kernel) {
  const CodeObject *object = &((hipModule_t)kernel)->object;
  if (attribute != HIP_FUNC_ATTRIBUTE_NUM_REGS && attribute != HIP_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
    return refuse(hipErrorInvalidValue);
  *value = (int)(attribute == HIP_FUNC_ATTRIBUTE_NUM_REGS ? object->registers : object->scratch_bytes);
  return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z,
                                 unsigned threads_x, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                                 hipStream_t stream, void **arguments, void **extra) {
  MAY_FAIL();
  const struct ihipModule_t *module = (hipModule_t)kernel;
  const long most_lds_bytes = strncmp(architecture(), "gfx950", 6) == 0 ? 160 * 1024 : 64 * 1024;
  const DryLaunch launch = {.object = module->object,
                            .device = dry.current_device,
                            .stream = stream,
                            .blocks = (long)blocks_x * blocks_y * blocks_z,
                            .threads = (long)threads_x * threads_y * threads_z,
                            .lds_bytes = shared_bytes + module->object.lds_bytes};
  if (module->device != dry.current_device) return refuse(hipErrorInvalidDevice);
  if (!arguments || extra || launch.blocks == 0 || launch.lds_bytes > most_lds_bytes)
    return refuse(hipErrorInvalidValue);
  if (launch.threads == 0 || launch.blocks * launch.threads > UINT32_MAX) return refuse(hipErrorInvalidConfiguration);
  if (launch.threads > module->object.threads) return refuse(hipErrorLaunchFailure);
  dry.launches++;
  dry.blocks += launch.blocks;
  note_stream(stream);
  if (!module->is_term) return hipSuccess;
  dry.term_launch = launch;
  dry.term_arguments = *(const SumacLaunch *)arguments[0];
  return hipSuccess;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
