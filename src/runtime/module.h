/* From a generator of source to a loaded kernel. */
#ifndef SUMAC_RUNTIME_MODULE_H
#define SUMAC_RUNTIME_MODULE_H

#include "runtime/binary.h"
#include "runtime/kernel_list.h"

/* A use of a loaded binary. */
typedef struct {
  SumacBinary *binary;
} SumacModule;

/* Loads a module in place of what `module` held, after compiling it if need be, and finds a kernel in it. */
SumacStatus sumac_module_load(SumacDevice device, SumacGenerator generator, SumacModule *module);
SumacStatus sumac_module_find(SumacDevice device, SumacModule module, const char *name, int shared_bytes,
                              void **kernel);
void sumac_module_release(SumacDevice device, SumacModule *module);

/* Runs a SUMAC_KERNEL over `count` items, on a GPU in blocks of so many threads. */
enum { SUMAC_ITEM_THREADS = 256 };
SumacStatus sumac_module_run(SumacDevice device, SumacModule module, const char *name, SumacSize count,
                             void *arguments);

/* The device's module of kernels/arrays.h is listed, loaded and run. */
SumacStatus sumac_arrays_list(SumacKernelList list);
SumacStatus sumac_arrays_load(SumacDevice device);
SumacStatus sumac_arrays_run(SumacDevice device, const char *name, SumacSize count, void *arguments);

#endif
