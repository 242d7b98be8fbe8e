/* HIP's NVIDIA platform is a header of static functions. This makes a library of them, for Sumac to open. Those that
 * platform.c stands in front of get the prefix nvidia_. */
#ifndef SUMAC_TESTS_HIP_NVIDIA_HEADERS_H
#define SUMAC_TESTS_HIP_NVIDIA_HEADERS_H

#include <cuda.h>
#include <cuda_profiler_api.h>
#include <cuda_runtime_api.h>
#include <nvrtc.h>
#include <stdio.h>
#include <string.h>

/* Sumac uses nothing of what CUDA 13 removed or changed, but the header has to compile. */
#if CUDA_VERSION >= 13000
#define cudaMemAdvise(...) cudaErrorNotSupported
#define cudaMemPrefetchAsync(...) cudaErrorNotSupported
#define cudaLaunchCooperativeKernelMultiDevice(...) cudaErrorNotSupported
#define cudaDevAttrCooperativeMultiDeviceLaunch cudaDevAttrReserved96
#undef cuCtxCreate
#define cuCtxCreate(...) CUDA_ERROR_NOT_SUPPORTED
#define clockRate hostNativeAtomicSupported
#define memoryClockRate hostRegisterSupported
#define computeMode sparseCudaArraySupported
#define kernelExecTimeoutEnabled ipcEventSupported
#define cooperativeMultiDeviceLaunch clusterLaunch
#endif
#define cudaBindTexture(...) cudaErrorNotSupported
#define cudaBindTexture2D(...) cudaErrorNotSupported
#define cudaGetTextureAlignmentOffset(...) cudaErrorNotSupported

#define hipGetDeviceProperties nvidia_hipGetDeviceProperties
#define hipMemRangeGetAttribute nvidia_hipMemRangeGetAttribute
#define hipModuleLaunchKernel nvidia_hipModuleLaunchKernel
#define hiprtcCreateProgram nvidia_hiprtcCreateProgram
#define hiprtcCompileProgram nvidia_hiprtcCompileProgram
#define static
#define inline
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>
#undef static
#undef inline
#undef hipGetDeviceProperties
#undef hipMemRangeGetAttribute
#undef hipModuleLaunchKernel
#undef hiprtcCreateProgram
#undef hiprtcCompileProgram

#endif
