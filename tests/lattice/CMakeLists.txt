add_compile_options(-Wno-missing-field-initializers ${SUMAC_SOURCE_OPTIONS})
set(programs "${CMAKE_CURRENT_SOURCE_DIR}/programs.sh" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(test-lattice core.c bad_input.c fixture.c flows.c kernels.c plain.c streaming.c)
target_link_libraries(test-lattice PRIVATE core-test-support)
foreach(where cpu cuda nvrtc)
  add_test(NAME lattice.${where} COMMAND test-lattice ${where})
  set_tests_properties(lattice.${where} PROPERTIES
    LABELS "lattice;core;${where}" SKIP_RETURN_CODE 77 TIMEOUT 600
    ENVIRONMENT "SUMAC_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache;TMPDIR=${CMAKE_CURRENT_BINARY_DIR}")
endforeach()

if(NOT SUMAC_WITH_PETSC)
  return()
endif()

add_executable(petsc-lattice-tests plugin.c grid.c plain.c ranks.c state.c ../petsc/support.c)
target_link_libraries(petsc-lattice-tests PRIVATE sumac)

# The plugin's tests run in the ways of tests/petsc, by its add_petsc_test().
get_directory_property(ways DIRECTORY ../petsc DEFINITION ways)
get_directory_property(environment DIRECTORY ../petsc DEFINITION environment)
list(APPEND environment "TMPDIR=${CMAKE_CURRENT_BINARY_DIR}")
function(add_lattice_test way name)
  get_directory_property(${way}_options DIRECTORY ../petsc DEFINITION ${way}_options)
  add_petsc_test(${way} lattice/${name} ${ARGN})
  set_property(TEST petsc/${way}/lattice/${name} APPEND PROPERTY LABELS lattice)
endfunction()

foreach(way IN LISTS ways)
  add_lattice_test(${way} 1 $<TARGET_FILE:petsc-lattice-tests>)
  if(NOT PETSC_HAVE_MPIUNI)
    foreach(ranks 2 3 4)
      add_lattice_test(${way} ${ranks} "${MPIEXEC_EXECUTABLE}" -n ${ranks} $<TARGET_FILE:petsc-lattice-tests>)
    endforeach()
    add_lattice_test(${way} cavity_matches_ghia ${programs} matches_ghia)
  endif()
endforeach()
if(NOT PETSC_HAVE_MPIUNI)
  add_lattice_test(cpu cavity_restarts_and_stops ${programs} restarts_and_stops)
endif()
add_lattice_test(cpu kernels_use_simd ${programs} uses_simd)
set_tests_properties(petsc/cpu/lattice/kernels_use_simd PROPERTIES SKIP_RETURN_CODE 77)
