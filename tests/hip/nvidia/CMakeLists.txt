# A ROCm for ROCM_PATH that runs on an NVIDIA GPU.
find_package(CUDAToolkit REQUIRED)
if(NOT HIP_HEADERS)
  message(FATAL_ERROR "SUMAC_HIP_ON_NVIDIA needs HIP's headers. Debian's are in libamdhip64-dev.")
endif()

add_library(hip-on-nvidia SHARED platform.c)
target_compile_definitions(hip-on-nvidia PRIVATE __HIP_PLATFORM_NVIDIA__)
target_include_directories(hip-on-nvidia PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
target_include_directories(hip-on-nvidia SYSTEM PRIVATE "${HIP_HEADERS}")
# What Sumac does not call is dropped, since some of it needs calls that CUDA no longer has.
target_compile_options(hip-on-nvidia PRIVATE -ffunction-sections)
target_link_options(hip-on-nvidia PRIVATE LINKER:--gc-sections)
target_link_libraries(hip-on-nvidia PRIVATE CUDA::cudart CUDA::cuda_driver CUDA::nvrtc)
set_target_properties(hip-on-nvidia PROPERTIES
  OUTPUT_NAME amdhip64 SOVERSION 6 SKIP_BUILD_RPATH ON LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib")
add_custom_command(TARGET hip-on-nvidia POST_BUILD WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/lib"
                   COMMAND "${CMAKE_COMMAND}" -E create_symlink libamdhip64.so.6 libamd_comgr.so.2)

add_executable(hip-speed speed.c ../products.c)
target_compile_definitions(hip-speed PRIVATE ROCM_ON_NVIDIA="${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(hip-speed PRIVATE ../..)
target_link_libraries(hip-speed PRIVATE core-test-support)
add_dependencies(hip-speed hip-on-nvidia)

# Atomic adds take their other path in memory that is not known to be coarse-grained.
foreach(name restrictions operators)
  add_core_run(hip.${name}.fine_grained hip env SUMAC_TEST_FINE_GRAINED=1 $<TARGET_FILE:test-${name}> hip)
endforeach()
