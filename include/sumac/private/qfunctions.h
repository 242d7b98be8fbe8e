/** @file
 *  What derivatives need of a QFunction: a plain build to trace, and a way to call it from generated text. */
#ifndef SUMAC_PRIVATE_QFUNCTIONS_H
#define SUMAC_PRIVATE_QFUNCTIONS_H

#include <sumac/kernel_list.h>

/** Opens the CPU with only the instructions that all its kind have. Its code, and so a trace of that, is the same on a
 *  login node and on a compute node. It is set even on failure, as by SumacDeviceCreate(). */
SUMAC_API SumacStatus SumacDeviceCreatePortable(SumacDevice *device);

/** A QFunction at one point. `values` has its inputs and then its outputs, each in the order of the arguments. */
typedef void SumacScalarFn(const void *parameters, SumacReal *values);

/** They list, and load, that function. The device is a CPU, and each array is an input or an output. The function
 *  lasts until the QFunction is destroyed or applied. */
SUMAC_API SumacStatus SumacKernelListAddScalar(SumacKernelList list, SumacQFunction qfunction, int dim, int num_arrays,
                                               const SumacArray *arrays);
SUMAC_API SumacStatus SumacQFunctionLoadScalar(SumacQFunction qfunction, int dim, int num_arrays,
                                               const SumacArray *arrays, SumacScalarFn **function);

/** The line by which a wrapper's source takes in the files of the QFunction that it calls. */
#define SUMAC_INCLUDE_WRAPPED "#include \"user_0.h\"\n"

/** Creates a trusted QFunction with the device, the parameters and the files of `wrapped`, and with `source` too. */
SUMAC_API SumacStatus SumacQFunctionCreateWrapper(SumacQFunction wrapped, const char *source, const char *name,
                                                  SumacQFunction *wrapper);

/** Gives the present parameters, which the QFunction owns, and returns their size. */
SUMAC_API size_t SumacQFunctionGetParameters(SumacQFunction qfunction, const void **parameters);

/** Returns a new reference. */
SUMAC_API SumacQFunction SumacQFunctionRetain(SumacQFunction qfunction);

#endif
