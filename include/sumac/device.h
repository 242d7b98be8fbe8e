/** @file
 *  A device is where arrays live and kernels run: one CPU core or one GPU. Every other object belongs to one. */
#ifndef SUMAC_DEVICE_H
#define SUMAC_DEVICE_H

#include <sumac/types.h>

typedef struct SumacDeviceData *SumacDevice;

typedef enum { SUMAC_BACKEND_CPU = 0, SUMAC_BACKEND_CUDA = 1, SUMAC_BACKEND_HIP = 2 } SumacBackend;

typedef enum { SUMAC_HOST_TO_DEVICE = 0, SUMAC_DEVICE_TO_HOST = 1, SUMAC_DEVICE_TO_DEVICE = 2 } SumacDirection;

/** Returns how many devices of a back end this process can use: 1 for the CPU, and 0 where there is no driver. */
SUMAC_API int SumacBackendCountDevices(SumacBackend backend);

/** Opens a back end's device number `ordinal`, counted from 0.
 *  Even on failure `*device` is set, so that SumacDeviceGetError() can say why, and must be destroyed. */
SUMAC_API SumacStatus SumacDeviceCreate(SumacBackend backend, int ordinal, SumacDevice *device);

SUMAC_API void SumacDeviceDestroy(SumacDevice *device);

/** Returns the message of the last failure of the device or of any of its objects. It lasts until the next one. */
SUMAC_API const char *SumacDeviceGetError(SumacDevice device);

/** Returns what compilers have warned of in the QFunctions of the device's kernels, as lines "file:12: warning: ...".
 *  The device owns the text, which has each warning once and only grows. A kernel from the cache brings its warnings.
 */
SUMAC_API const char *SumacDeviceGetWarnings(SumacDevice device);

/** Returns a line such as "cuda (NVIDIA H100 80GB HBM3, sm_90)", which the device owns. */
SUMAC_API const char *SumacDeviceGetName(SumacDevice device);

/** Queues all later work on `stream`, a cudaStream_t or hipStream_t, rather than on the default stream. The CPU
 *  ignores it. On a GPU, functions that take arrays in the device's memory return before their work is done. */
SUMAC_API void SumacDeviceSetStream(SumacDevice device, void *stream);

/** Waits for all queued work. */
SUMAC_API SumacStatus SumacDeviceSynchronize(SumacDevice device);

/** Allocates `length` zeros in the device's memory. Arrays from malloc, cudaMalloc or hipMalloc serve just as well. */
SUMAC_API SumacStatus SumacDeviceAllocate(SumacDevice device, SumacSize length, SumacReal **array);

/** Frees what SumacDeviceAllocate() gave, and sets `*array` to NULL. */
SUMAC_API void SumacDeviceFree(SumacDevice device, SumacReal **array);

/** Copies `length` values, after the work queued so far. On return an array of the host's is complete or reusable. */
SUMAC_API SumacStatus SumacDeviceCopy(SumacDevice device, SumacDirection direction, SumacSize length,
                                      const SumacReal *from, SumacReal *to);

/** From now on, compiles each kernel for `target` too, such as "sm_90", "gfx942:sramecc+:xnack-" or "x86-64-v4",
 *  which need not be present. The results go to the kernel cache and to SumacDeviceExportKernels(), for machines that
 *  have no compiler. */
SUMAC_API SumacStatus SumacDeviceAddTarget(SumacDevice device, const char *target);

/** Packs all the compiled kernels that the device holds. The caller releases `*bytes` with free(). */
SUMAC_API SumacStatus SumacDeviceExportKernels(SumacDevice device, SumacSize *size, void **bytes);

/** Takes in what SumacDeviceExportKernels() gave, in any process, so that those kernels need no compiler.
 *  Damaged bytes are refused. Kernels for another target or from another release are never used, and are compiled anew.
 *  The bytes are machine code: trust them as you would a library. */
SUMAC_API SumacStatus SumacDeviceImportKernels(SumacDevice device, SumacSize size, const void *bytes);

#endif
