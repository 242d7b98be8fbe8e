/** @file
 *  A kernel list gathers the kernels that a device lacks, so that they can be compiled side by side.
 *
 *  An operator does that for the kernels of one action by itself. A list serves where several operators or actions are
 *  needed at once, as in multigrid, or where processes share out the work. */
#ifndef SUMAC_KERNEL_LIST_H
#define SUMAC_KERNEL_LIST_H

#include <sumac/operator.h>

typedef struct SumacKernelListData *SumacKernelList;

typedef struct {
  uint64_t id;       /**< The same in every process that lacks this kernel. */
  SumacSize cost;    /**< Grows with the time that it takes to compile. */
  bool has_compiler; /**< Whether this process has found a compiler for it. */
} SumacListedKernel;

/** Zeros give the defaults. */
typedef struct {
  int threads;        /**< The most compilers that run at once. The default is one for each core of the process. */
  const bool *chosen; /**< Whether to compile each kernel, in the order of SumacKernelListGet(). The default is all. */
  void (*report_delay)(void *context); /**< Is called once, on the caller's thread, if compiling outlasts `delay`. */
  void *context;
  double delay; /**< In seconds. */
} SumacCompileOptions;

SUMAC_API SumacStatus SumacKernelListCreate(SumacDevice device, SumacKernelList *list);

SUMAC_API void SumacKernelListDestroy(SumacKernelList *list);

/** Adds the kernels of `action`, but for those that the list, the device or the kernel cache has. */
SUMAC_API SumacStatus SumacKernelListAddOperator(SumacKernelList list, SumacOperator op, SumacAction action);

/** The same for SumacQFunctionApply() with these arguments. The arrays' values are ignored. */
SUMAC_API SumacStatus SumacKernelListAddQFunction(SumacKernelList list, SumacQFunction qfunction, int dim,
                                                  int num_arrays, const SumacArray *arrays);

/** Returns the number of kernels, and describes the first `room` of them. */
SUMAC_API int SumacKernelListGet(SumacKernelList list, int room, SumacListedKernel *kernels);

/** Compiles the kernels for the device and the cache, and empties the list even on failure. `options` may be NULL.
 *  Unless `size` and `bytes` are NULL they get the new kernels, as from SumacDeviceExportKernels(). */
SUMAC_API SumacStatus SumacKernelListCompile(SumacKernelList list, const SumacCompileOptions *options, SumacSize *size,
                                             void **bytes);

#endif
