/* A back end is these two tables: a runtime, which needs its hardware, and a compiler, which does not. */
#ifndef SUMAC_RUNTIME_RUNTIME_H
#define SUMAC_RUNTIME_RUNTIME_H

#include "runtime/source.h"
#include "runtime/target.h"

/* The CPU ignores this: one call of a kernel does all its items. */
typedef struct {
  int blocks, threads, shared_bytes;
} SumacGrid;

typedef struct {
  int (*count_devices)(SumacBackend backend);
  /* Sets the device's state, target and name. `close` follows even a failure. */
  SumacStatus (*open)(SumacDevice device, SumacBackend backend, int ordinal);
  void (*close)(SumacDevice device);

  SumacStatus (*allocate)(SumacDevice device, size_t bytes, void **memory);
  void (*free)(SumacDevice device, void *memory);
  SumacStatus (*zero)(SumacDevice device, size_t bytes, void *memory);
  SumacStatus (*copy)(SumacDevice device, SumacDirection direction, size_t bytes, const void *from, void *to);
  SumacStatus (*synchronize)(SumacDevice device);
  /* Whether memory is known to be coarse-grained, as the device's own is. Only where a target's adds depend on it. */
  bool (*is_coarse)(SumacDevice device, const void *memory);

  SumacStatus (*load)(SumacDevice device, size_t size, const void *code, void **module);
  void (*unload)(SumacDevice device, void *module);
  SumacStatus (*find)(SumacDevice device, void *module, const char *name, int shared_bytes, void **kernel);
  /* A thread's registers, and its bytes of slow memory for what they cannot hold. NULL on the CPU. */
  SumacStatus (*inspect)(SumacDevice device, void *kernel, int *registers, int *spilled_bytes);
  /* `arguments` points to each of the kernel's arguments. */
  SumacStatus (*launch)(SumacDevice device, void *kernel, SumacGrid grid, void **arguments);
} SumacRuntime;

/* What a compiler leaves. */
typedef struct {
  SumacText code, log;
  char folder[SUMAC_PATH_SIZE]; /* Where a source that it rejected is kept, or empty. */
} SumacCompilation;

/* A `target` is one of the device's. */
typedef struct {
  /* Given to every compilation, up to a NULL. */
  const char *const *options;
  /* Finds the compiler and hashes which one it is, without running it. Fails where there is none. */
  SumacStatus (*identify)(SumacDevice device, const SumacTarget *target, SumacHash *identity);
  /* Follows a successful `identify`, on any thread and beside other compilations. */
  SumacStatus (*compile)(SumacDevice device, const SumacTarget *target, const SumacSource *source,
                         SumacCompilation *result);
} SumacCompiler;

extern const SumacRuntime sumac_cpu_runtime, sumac_gpu_runtime;
extern const SumacCompiler sumac_cpu_compiler, sumac_cuda_compiler, sumac_hip_compiler;

#endif
