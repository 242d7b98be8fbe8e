# What the tests of HIP find in their environment: HIP_ENVIRONMENT on a GPU, and HIPRTC_ENVIRONMENT on the dry device.
find_path(HIP_HEADERS hip/hip_runtime_api.h HINTS "$ENV{ROCM_PATH}/include" PATHS /opt/rocm/include)
mark_as_advanced(HIP_HEADERS)

set(HIP_ENVIRONMENT "")
if(SUMAC_HIP_ON_NVIDIA)
  # Its kernels bear the names of AMD's architectures, so they are kept out of every other cache.
  set(HIP_ENVIRONMENT "ROCM_PATH=${PROJECT_BINARY_DIR}/tests/hip/nvidia"
                      "SUMAC_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache-hip-on-nvidia")
endif()

set(HIPRTC_ENVIRONMENT "SUMAC_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache-hiprtc")
if(HIP_HEADERS)
  list(APPEND HIPRTC_ENVIRONMENT "SUMAC_TEST_DRY_DEVICE=${PROJECT_BINARY_DIR}/tests/hip/dry/libamdhip64.so.7")
endif()

# hipRTC's LLVM gives each thread a signal stack of its own, which ASan would try to unmap when the thread ends.
if(SUMAC_SANITIZE)
  list(APPEND HIPRTC_ENVIRONMENT ASAN_OPTIONS=use_sigaltstack=0)
endif()
