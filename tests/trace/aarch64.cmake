# On x86-64, builds the graph, the tracer and the tests' programs for AArch64, and runs them under qemu.
find_program(AARCH64_C_COMPILER aarch64-linux-gnu-gcc)
find_program(AARCH64_EMULATOR qemu-aarch64)
# Debian's libcapstone-dev:arm64, either as .ci/run unpacks it or installed.
find_file(AARCH64_CAPSTONE libcapstone.a NO_DEFAULT_PATH PATH_SUFFIXES usr/lib/aarch64-linux-gnu
          PATHS "${PROJECT_BINARY_DIR}/aarch64" /)
if(NOT AARCH64_C_COMPILER OR NOT AARCH64_EMULATOR OR NOT AARCH64_CAPSTONE)
  add_skipped_run(trace.aarch64 "trace;aarch64" "it needs gcc-aarch64-linux-gnu, qemu-user and libcapstone-dev:arm64")
  return()
endif()

get_filename_component(headers "${AARCH64_CAPSTONE}/../../../include" ABSOLUTE)
get_directory_property(definitions COMPILE_DEFINITIONS)
list(TRANSFORM definitions PREPEND -D)
# The linker drops the parts of the graph that need the rest of the core.
set(compile "${AARCH64_C_COMPILER}" -std=c11 -Og -ffunction-sections -Wall -Wextra -Wpedantic -Wshadow
    -Wno-missing-field-initializers ${SUMAC_SOURCE_OPTIONS} ${definitions} -DSUMAC_TRACE_AARCH64
    "-I${PROJECT_SOURCE_DIR}/include" "-I${PROJECT_SOURCE_DIR}/src" -idirafter "${headers}")
set(src "${PROJECT_SOURCE_DIR}/src")
file(GLOB sources CONFIGURE_DEPENDS "${src}/trace/*.c" "${src}/trace/aarch64/*.c")
file(GLOB_RECURSE depends CONFIGURE_DEPENDS "${src}/trace/*.h" "${src}/graph/*.h" "${PROJECT_SOURCE_DIR}/include/sumac/private/*.h" *.h)
list(APPEND sources "${src}/graph/graph.c" "${src}/graph/simplify.c" "${CMAKE_CURRENT_SOURCE_DIR}/support.c")
add_custom_command(OUTPUT aarch64.o COMMAND ${compile} -r ${sources} -o aarch64.o DEPENDS ${sources} ${depends}
                   COMMENT "Building the tracer for AArch64" COMMAND_EXPAND_LISTS VERBATIM)
foreach(program instruction compare interface)
  set(source "${CMAKE_CURRENT_SOURCE_DIR}/${program}.c")
  add_custom_command(
    OUTPUT aarch64-${program}
    COMMAND ${compile} "${source}" aarch64.o "${AARCH64_CAPSTONE}" -lm -pthread -Wl,--gc-sections -o aarch64-${program}
    DEPENDS "${source}" aarch64.o COMMAND_EXPAND_LISTS VERBATIM)
endforeach()
add_custom_target(trace-aarch64 ALL DEPENDS aarch64-instruction aarch64-compare aarch64-interface)

foreach(script program IN ZIP_LISTS scripts programs)
  add_trace_run(aarch64.${script} aarch64 ${script} "${CMAKE_CURRENT_BINARY_DIR}/aarch64-${program}" aarch64
                --emulator "${AARCH64_EMULATOR}")
endforeach()
