/* What Sumac takes from HIP's interface, beside the calls in gpu.h and rtc.h. tests/hip/declarations.c holds all of it
 * against AMD's headers. */
#ifndef SUMAC_RUNTIME_HIP_H
#define SUMAC_RUNTIME_HIP_H

#include "runtime/gpu.h"
#include "runtime/rtc.h"

enum { SUMAC_HIP_COPY_BY_ADDRESSES = 4, SUMAC_HIP_COHERENCY = 100, SUMAC_HIP_COARSE = 1 };

/* ROCm 5's hipDeviceProp_t. Later releases changed it, but still fill this one under the old function's name. */
typedef struct {
  _Alignas(8) char name[256];
  char skipped[140];
  char architecture[256];
  char rest[140];
} SumacHipProperties;

typedef struct {
  SumacGpu gpu;
  int ordinal, callers_ordinal;
  const char *(*describe_error)(int result);
  int (*take_last_error)(void);
  int (*get_properties)(SumacHipProperties *properties, int ordinal);
  int (*get_device)(int *ordinal);
  int (*set_device)(int ordinal);
  int (*copy)(void *to, const void *from, size_t bytes, int direction, void *stream);
  int (*query_range)(void *answer, size_t answer_bytes, int question, const void *memory, size_t bytes);
} SumacHip;

/* The names of HIP's runtime, up to a NULL. */
extern const char *const sumac_hip_libraries[];

/* X(member of SumacHip, function) */
#define SUMAC_HIP_CALLS(X)                                                                                             \
  X(describe_error, hipGetErrorString)                                                                                 \
  X(take_last_error, hipGetLastError)                                                                                  \
  X(get_properties, hipGetDeviceProperties)                                                                            \
  X(get_device, hipGetDevice)                                                                                          \
  X(set_device, hipSetDevice)                                                                                          \
  X(copy, hipMemcpyAsync)                                                                                              \
  X(query_range, hipMemRangeGetAttribute)                                                                              \
  X(gpu.count_devices, hipGetDeviceCount)                                                                              \
  X(gpu.allocate, hipMalloc)                                                                                           \
  X(gpu.free, hipFree)                                                                                                 \
  X(gpu.set, hipMemsetD8Async)                                                                                         \
  X(gpu.synchronize, hipStreamSynchronize)                                                                             \
  X(gpu.load, hipModuleLoadData)                                                                                       \
  X(gpu.unload, hipModuleUnload)                                                                                       \
  X(gpu.find, hipModuleGetFunction)                                                                                    \
  X(gpu.inspect, hipFuncGetAttribute)                                                                                  \
  X(gpu.launch, hipModuleLaunchKernel)

/* X(member of SumacRtc, function) */
#define SUMAC_HIPRTC_CALLS(X)                                                                                          \
  X(describe_error, hiprtcGetErrorString)                                                                              \
  X(create, hiprtcCreateProgram)                                                                                       \
  X(destroy, hiprtcDestroyProgram)                                                                                     \
  X(compile, hiprtcCompileProgram)                                                                                     \
  X(get_log_size, hiprtcGetProgramLogSize)                                                                             \
  X(get_log, hiprtcGetProgramLog)                                                                                      \
  X(get_code_size, hiprtcGetCodeSize)                                                                                  \
  X(get_code, hiprtcGetCode)

/* The library behind hipRTC, which alone can tell what architectures it knows. */
typedef struct {
  int (*describe_architecture)(const char *name, uint64_t *description);
  int (*destroy_description)(uint64_t description);
} SumacComgr;

/* X(member of SumacComgr, function) */
#define SUMAC_COMGR_CALLS(X)                                                                                           \
  X(describe_architecture, amd_comgr_get_isa_metadata)                                                                 \
  X(destroy_description, amd_comgr_destroy_metadata)

#endif
