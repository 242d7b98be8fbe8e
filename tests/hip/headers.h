/* AMD's headers, with hipGetDeviceProperties() as ROCm 5 has it and later libraries still export it. */
#ifndef SUMAC_TESTS_HIP_HEADERS_H
#define SUMAC_TESTS_HIP_HEADERS_H

#include <hip/hip_runtime_api.h>

#if HIP_VERSION_MAJOR >= 6
#include <hip/hip_deprecated.h>
#undef hipGetDeviceProperties
typedef hipDeviceProp_tR0000 Properties;
hipError_t hipGetDeviceProperties(Properties *properties, int ordinal);
#else
typedef hipDeviceProp_t Properties;
#endif

#endif
