/** @file Compiles kernels on the cores of all ranks, each kernel once. */
#ifndef SUMAC_PLUGIN_SYS_COMPILE_H
#define SUMAC_PLUGIN_SYS_COMPILE_H

#include "sys/device.h"
#include "sys/log.h"

#include <sumac/kernel_list.h>

/** The source of a QFunction, written as code. */
#define TEXT(...) #__VA_ARGS__

/** Adds what this rank is about to run, by SumacKernelListAddOperator() and SumacKernelListAddQFunction(). It must not
 *  communicate. */
typedef PetscErrorCode PluginListKernelsFn(SumacKernelList list, void *context);

/** Gives each rank's device the kernels that the rank lists, and prints the compilers' new warnings. The more that one
 *  call lists, the more cores it keeps busy. Collective. */
PetscErrorCode PluginCompile(MPI_Comm comm, PluginDevice *device, PluginListKernelsFn *list_kernels, void *context);

/** The same for kernels that no list takes. Rank `first` calls `run`, which compiles them as a side effect and does not
 *  communicate. The others then call it with that rank's kernels. Collective. */
PetscErrorCode PluginCompileByRunning(MPI_Comm comm, PluginDevice *device, PetscMPIInt first,
                                      PetscErrorCode (*run)(void *context), void *context);

#endif
