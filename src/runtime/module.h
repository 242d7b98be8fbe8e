/* From a generator of source to a loaded kernel. Code comes from the device's own list, else from the cache, else from
 * a compiler. */
#ifndef SUMAC_RUNTIME_MODULE_H
#define SUMAC_RUNTIME_MODULE_H

#include "runtime/binary.h"
#include "runtime/runtime.h"

/* `write` prints the main file for a target. */
typedef struct {
  void (*write)(const void *subject, const SumacTarget *target, FILE *out);
  const void *subject;
  SumacUserFiles user;
} SumacGenerator;

/* A use of a loaded binary. */
typedef struct {
  SumacBinary *binary;
} SumacModule;

/* Gets the code for all of the device's targets. If `compiled` is not NULL no compiler runs, and it is set to false
 * where one would have to. */
SumacStatus sumac_module_prepare(SumacDevice device, SumacGenerator generator, bool *compiled);

/* Prepares and loads a module in place of what `module` held, and finds a kernel in it. */
SumacStatus sumac_module_load(SumacDevice device, SumacGenerator generator, SumacModule *module);
SumacStatus sumac_module_find(SumacDevice device, SumacModule module, const char *name, int shared_bytes,
                              void **kernel);
void sumac_module_release(SumacDevice device, SumacModule *module);

/* The device's module of kernels/arrays.h is prepared, loaded, and runs a SUMAC_KERNEL over `count` items. */
SumacStatus sumac_arrays_prepare(SumacDevice device, bool *compiled);
SumacStatus sumac_arrays_load(SumacDevice device);
SumacStatus sumac_arrays_run(SumacDevice device, const char *name, SumacSize count, void *arguments);

#endif
