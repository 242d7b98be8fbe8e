#ifndef SUMAC_RUNTIME_DEVICE_H
#define SUMAC_RUNTIME_DEVICE_H

#include "runtime/library.h"
#include "runtime/module.h"

enum { SUMAC_MAX_TARGETS = 16, SUMAC_ERROR_SIZE = 8192 };

/* The two numbers of a version that CUDA gives as one: 12 and 4 for 12040. */
#define SUMAC_CUDA_RELEASE(version) (version) / 1000, (version) % 1000 / 10

typedef struct {
  SumacLibrary library;
  int version;
  int capability; /* That it compiles for: the target's, or an older one whose PTX the driver translates. */
} SumacNvrtcLibrary;

/* A block of a device's memory. One of no bytes has no data. */
typedef struct {
  void *data;
  SumacSize bytes;
} SumacBuffer;

struct SumacDeviceData {
  int references;
  const SumacRuntime *runtime;
  void *state; /* The runtime's own. */
  void *stream;
  int64_t epoch; /* As SumacDeviceGetEpoch() gives it. */
  char name[320];

  SumacTarget targets[SUMAC_MAX_TARGETS]; /* The device's own, then those that it only compiles for. */
  int num_targets;
  bool precompiles;        /* A target was named, if only its own: later runs may have no compiler. */
  int cuda_driver_version; /* 0 on any other back end. */

  /* The compilers' libraries, opened when first needed. No one NVRTC knows all targets. */
  SumacNvrtcLibrary nvrtc[SUMAC_MAX_TARGETS];
  SumacLibrary hiprtc, comgr;
  SumacBinary *binaries;
  SumacModule arrays, algebra; /* Of kernels/arrays.h and kernels/algebra, each loaded when first needed. */
  SumacModule rounded;         /* Of the sparse products in single precision. */
  SumacBuffer dots;            /* The results of a dot product, and on a GPU their parts. */
  char cache_trouble[512];

  char error[SUMAC_ERROR_SIZE], warnings[16384];
};

static inline const SumacTarget *sumac_device_target(SumacDevice device) { return &device->targets[0]; }

static inline SumacDevice sumac_device_retain(SumacDevice device) {
  device->references++;
  return device;
}

/* Each replaces what the buffer held. A reserved buffer only grows, its content is undefined, and a failure leaves it
 * as it was. */
SumacStatus sumac_buffer_reserve(SumacDevice device, SumacSize bytes, SumacBuffer *buffer);
SumacStatus sumac_buffer_upload(SumacDevice device, SumacSize bytes, const void *from, SumacBuffer *buffer);

/* Makes a copy on the host, which the caller frees. */
SumacStatus sumac_buffer_download(SumacDevice device, const SumacBuffer *buffer, void **copy);
void sumac_buffer_free(SumacDevice device, SumacBuffer *buffer);

SumacStatus sumac_device_zero(SumacDevice device, SumacSize length, SumacReal *array);

/* Whether a kernel may call sumac_atomic_add_directly() on an array, which may be NULL. */
bool sumac_device_adds_directly(SumacDevice device, const SumacReal *array);

#endif
