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
  int (*count_devices)(void);
  /* Sets the device's state, target and name. `close` follows even a failure. */
  SumacStatus (*open)(SumacDevice device, int ordinal);
  void (*close)(SumacDevice device);

  SumacStatus (*allocate)(SumacDevice device, size_t bytes, void **memory);
  void (*free)(SumacDevice device, void *memory);
  SumacStatus (*zero)(SumacDevice device, size_t bytes, void *memory);
  SumacStatus (*copy)(SumacDevice device, SumacDirection direction, size_t bytes, const void *from, void *to);
  SumacStatus (*synchronize)(SumacDevice device);

  SumacStatus (*load)(SumacDevice device, size_t size, const void *code, void **module);
  void (*unload)(SumacDevice device, void *module);
  SumacStatus (*find)(SumacDevice device, void *module, const char *name, int shared_bytes, void **kernel);
  /* A thread's registers, and its bytes of slow memory for what they cannot hold. NULL on the CPU. */
  SumacStatus (*inspect)(SumacDevice device, void *kernel, int *registers, int *spilled_bytes);
  /* `arguments` points to each of the kernel's arguments. */
  SumacStatus (*launch)(SumacDevice device, void *kernel, SumacGrid grid, void **arguments);
} SumacRuntime;

typedef struct {
  /* Given to every compilation, up to a NULL. */
  const char *const *options;
  /* Finds the compiler and hashes which one it is, without running it. Fails where there is none. */
  SumacStatus (*identify)(SumacDevice device, SumacHash *identity);
  SumacStatus (*compile)(SumacDevice device, const SumacTarget *target, const SumacSource *source, SumacText *code);
} SumacCompiler;

extern const SumacRuntime sumac_cpu_runtime, sumac_cuda_runtime;
extern const SumacCompiler sumac_cpu_compiler, sumac_cuda_compiler;

/* Looks up a function of a library that is opened at run time, unless an earlier one was missing. */
void sumac_find_function(void *library, const char *name, void *address_of_function, const char **missing);

#endif
