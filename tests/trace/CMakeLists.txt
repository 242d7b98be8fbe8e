# The tracer's tests. A script compiles the functions that a test traces, without this build's flags or sanitizers, and
# hands them to a program. Each script takes --long for a much longer run; `ctest -V` shows the rest of its command.
add_compile_options(${SUMAC_SOURCE_OPTIONS})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
find_package(Threads REQUIRED)

# add_trace_run(<name> <labels> <script> <program> <machine> <further arguments>)
function(add_trace_run name labels script program machine)
  add_run(trace.${name} cpu "trace;${labels}" python3 -B "${CMAKE_CURRENT_SOURCE_DIR}/${script}.py" --program "${program}"
          --machine ${machine} --cache "${PROJECT_BINARY_DIR}/trace-cache/${name}" ${ARGN})
  set_tests_properties(trace.${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()

set(scripts instructions languages fuzz interface)
set(programs instruction compare compare interface)
add_library(trace-test-support STATIC support.c)
target_link_libraries(trace-test-support PUBLIC m Threads::Threads ${CMAKE_DL_LIBS})
foreach(program instruction compare interface tutorial)
  add_executable(trace-${program} ${program}.c)
  target_link_libraries(trace-${program} trace-test-support sumac-core)
endforeach()
target_include_directories(trace-test-support PUBLIC "${PROJECT_SOURCE_DIR}/include")

# The tracer as a build without a decoder has it.
add_executable(trace-no-decoder no_decoder.c "${PROJECT_SOURCE_DIR}/src/trace/tracer.c")
target_sources(trace-no-decoder PRIVATE "$<FILTER:$<TARGET_OBJECTS:sumac-core>,EXCLUDE,/trace/tracer[.]c>")
target_include_directories(trace-no-decoder PRIVATE "${PROJECT_SOURCE_DIR}/src")
target_link_libraries(trace-no-decoder trace-test-support ${SUMAC_DECODER_LIBRARY})
add_run(trace.no_decoder cpu "trace;cpu" trace-no-decoder)

if(NOT SUMAC_FRONT_END)
  add_skipped_run(trace.all "trace;cpu" "this build has no decoder")
  return()
endif()
foreach(script program IN ZIP_LISTS scripts programs)
  add_trace_run(${script} cpu ${script} $<TARGET_FILE:trace-${program}> ${SUMAC_FRONT_END})
endforeach()
if(NOT SUMAC_FRONT_END STREQUAL x86)
  return()
endif()
add_trace_run(avx512 avx512 instructions $<TARGET_FILE:trace-instruction> x86 --avx512)

if(PETSC_TUTORIALS)
  list(TRANSFORM TUTORIALS_HDF5_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE hdf5)
  add_trace_run(tutorials cpu tutorials $<TARGET_FILE:trace-tutorial> x86 --tutorials "${PETSC_TUTORIALS}"
                --includes "$<JOIN:$<TARGET_PROPERTY:PETSc::PETSc,INTERFACE_INCLUDE_DIRECTORIES>,:>"
                --flags ${hdf5} ${PETSC_PC_LDFLAGS} "-Wl,-rpath,${PETSC_PREFIX}/lib")
elseif(SUMAC_WITH_PETSC)
  add_skipped_run(trace.tutorials "trace;cpu" "this PETSc has no tutorials")
endif()

# AArch64's front end is compiled here only so that clang-tidy has its commands.
add_library(trace-aarch64-front-end OBJECT EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/src/trace/aarch64/parse.c")
target_include_directories(trace-aarch64-front-end PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
sumac_try_front_end(trace-aarch64-front-end aarch64 found)

if(NOT SUMAC_SANITIZE) # What runs in the emulator would be the same as without sanitizers.
  include(aarch64.cmake)
endif()
