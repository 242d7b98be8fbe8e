set(folders "${PROJECT_SOURCE_DIR}/kernels" "${PROJECT_SOURCE_DIR}/include/sumac/libceed")
list(TRANSFORM folders APPEND "/*.h" OUTPUT_VARIABLE patterns)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS ${patterns})
set(embedded "${CMAKE_CURRENT_BINARY_DIR}/embedded.c")
add_custom_command(
  OUTPUT "${embedded}"
  COMMAND "${CMAKE_COMMAND}" "-DFOLDERS=${folders}" "-DOUTPUT=${embedded}"
          -P "${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake"
  DEPENDS ${kernels} "${PROJECT_SOURCE_DIR}/cmake/EmbedKernels.cmake"
  COMMENT "Embedding kernels/"
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS "*.c")
# Of the tracer's front ends, only the one for this machine is built.
list(FILTER sources EXCLUDE REGEX "/src/trace/(x86|aarch64)/[^/]*$")
add_library(sumac-core SHARED ${sources} "${embedded}")
target_include_directories(sumac-core PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                           PRIVATE . "${PROJECT_SOURCE_DIR}")
target_compile_options(sumac-core PRIVATE ${SUMAC_SOURCE_OPTIONS})
find_package(Threads REQUIRED)
target_link_libraries(sumac-core PRIVATE m Threads::Threads ${CMAKE_DL_LIBS})

include(Decoder)
sumac_add_front_end(sumac-core)
