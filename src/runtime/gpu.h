/* CUDA and HIP share one runtime, which calls the vendor's library through this table. The calls are declared here, so
 * that Sumac compiles without either vendor's headers. Each returns 0 or the vendor's number for an error. */
#ifndef SUMAC_RUNTIME_GPU_H
#define SUMAC_RUNTIME_GPU_H

#include "runtime/device.h"

/* The vendors agree on these numbers. */
enum { SUMAC_GPU_OUT_OF_MEMORY = 2, SUMAC_GPU_LOCAL_BYTES = 3, SUMAC_GPU_REGISTERS = 4 };

typedef struct SumacGpuVendor SumacGpuVendor;

/* The calls by which launches become a graph. They are NULL for HIP. */
typedef struct {
  int (*create_stream)(void **stream, unsigned flags);
  int (*destroy_stream)(void *stream);
  int (*begin_capture)(void *stream, int mode);
  int (*end_capture)(void *stream, void **graph);
  int (*instantiate)(void **executable, void *graph, unsigned long long flags);
  int (*destroy)(void *graph);
  int (*launch)(void *executable, void *stream);
  int (*destroy_executable)(void *executable);
} SumacGpuGraphs;

/* The calls that both vendors have in the same form. This begins a vendor's own state. */
typedef struct {
  const SumacGpuVendor *vendor;
  SumacLibrary library;
  int (*count_devices)(int *count);
  int (*allocate)(void **memory, size_t bytes);
  int (*free)(void *memory);
  int (*set)(void *memory, unsigned char value, size_t bytes, void *stream);
  int (*synchronize)(void *stream);
  int (*load)(void **module, const void *code);
  int (*unload)(void *module);
  int (*find)(void **kernel, void *module, const char *name);
  int (*inspect)(int *value, int attribute, void *kernel);
  int (*launch)(void *kernel, unsigned blocks_x, unsigned blocks_y, unsigned blocks_z, unsigned threads_x,
                unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void *stream, void **arguments,
                void **extra);

  SumacGpuGraphs graphs;
  void *capture;         /* The stream of the recording that has begun, or NULL. */
  bool capture_is_whole; /* It has all that the device has done since. */
} SumacGpu;

struct SumacGpuVendor {
  const char *name, *software; /* Of the back end, and of what has to be installed for it. */
  size_t state_bytes;
  /* Opens the library and finds its calls. Returns NULL, or what is missing. */
  const char *(*find_calls)(SumacGpu *gpu);
  int (*start)(SumacGpu *gpu);
  /* Sets the device's name and target. `close`, which may be NULL, follows even a failure. */
  SumacStatus (*open)(SumacDevice device, int ordinal);
  void (*close)(SumacGpu *gpu);
  const char *(*describe_error)(const SumacGpu *gpu, int result);
  /* Adds to the message of a kernel that does not load. It may be NULL. */
  void (*explain_load)(SumacDevice device);

  /* Every call on the device stands between these two, which leave the caller's choice of a device as it was. */
  int (*enter)(SumacGpu *gpu);
  void (*leave)(SumacGpu *gpu, int result);

  int (*copy)(const SumacGpu *gpu, void *to, const void *from, size_t bytes, void *stream);
  /* NULL where a kernel has all of the shared memory without asking. */
  int (*allow_shared_bytes)(const SumacGpu *gpu, void *kernel, int bytes);
  /* NULL where no target has to know. */
  int (*is_coarse)(const SumacGpu *gpu, const void *memory, bool *coarse);
};

extern const SumacGpuVendor sumac_cuda, sumac_hip;

/* Turns a vendor's error into "the cuda back end cannot <what>: <the vendor's text>". */
SumacStatus sumac_gpu_check(SumacDevice device, int result, const char *what);

static inline int sumac_gpu_leave(SumacGpu *gpu, int result) {
  gpu->vendor->leave(gpu, result);
  return result;
}

/* Makes a call on the device, unless that cannot be entered. */
#define SUMAC_ON_GPU(gpu, result, call)                                                                                \
  (void)(((result) = (gpu)->vendor->enter(gpu)) || ((result) = sumac_gpu_leave(gpu, call)))

/* The same, and returns on a failure. The call may use `gpu`. */
#define SUMAC_GPU_CALL(device, call, what)                                                                             \
  do {                                                                                                                 \
    SumacGpu *gpu = (device)->state;                                                                                   \
    int result;                                                                                                        \
    SUMAC_ON_GPU(gpu, result, call);                                                                                   \
    SUMAC_TRY(sumac_gpu_check(device, result, what));                                                                  \
  } while (0)

#endif
