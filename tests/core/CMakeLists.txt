add_compile_options(-Wno-missing-field-initializers ${SUMAC_SOURCE_OPTIONS})

add_library(core-test-support STATIC harness.c box.c reference.c)
target_link_libraries(core-test-support PUBLIC sumac-core m)

# Each program takes where to run: cpu, cuda, or nvrtc, which runs on the CPU and compiles every kernel for CUDA too.
function(add_core_test name)
  add_executable(test-${name} ${name}.c)
  target_link_libraries(test-${name} core-test-support)
  set_target_properties(test-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  foreach(where IN LISTS ARGN)
    add_test(NAME core.${name}.${where} COMMAND test-${name} ${where})
    set_tests_properties(core.${name}.${where} PROPERTIES
      LABELS "core;${where}" SKIP_RETURN_CODE 77 TIMEOUT 1500
      ENVIRONMENT "SUMAC_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache;TMPDIR=${CMAKE_CURRENT_BINARY_DIR}")
  endforeach()
endfunction()

add_core_test(devices cpu cuda)
add_core_test(restrictions cpu cuda)
add_core_test(bases cpu cuda)
add_core_test(qfunctions cpu cuda nvrtc)
add_core_test(cell_terms cpu cuda nvrtc)
add_core_test(face_terms cpu cuda nvrtc)
add_core_test(tabulated_terms cpu cuda nvrtc)
add_core_test(operators cpu cuda nvrtc)
add_core_test(bad_input cpu cuda)
set_tests_properties(core.bad_input.cuda PROPERTIES RUN_SERIAL ON) # It takes all of the GPU's memory.
add_core_test(compiling cpu cuda)
