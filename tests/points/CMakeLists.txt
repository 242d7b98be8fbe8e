add_compile_options(-Wno-missing-field-initializers ${SUMAC_SOURCE_OPTIONS})
set(programs "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_library(points-test-support STATIC cloud.c)
target_link_libraries(points-test-support PUBLIC core-test-support)

function(add_points_run name where)
  add_core_run(points.${name}.${where} ${where} test-points-${name} ${where} ${ARGN})
  set_property(TEST points.${name}.${where} APPEND PROPERTY LABELS points)
endfunction()

foreach(name bad_input bases changes terms)
  add_executable(test-points-${name} ${name}.c)
  target_link_libraries(test-points-${name} PRIVATE points-test-support)
  foreach(where cpu cuda hip)
    add_points_run(${name} ${where})
  endforeach()
endforeach()
add_points_run(terms nvrtc kernels_)
add_points_run(terms gfx942 kernels_)

if(NOT SUMAC_WITH_PETSC)
  return()
endif()

add_executable(petsc-points-tests plugin.c particles.c swarm_errors.c swarm_terms.c transfers.c
               ../petsc/mesh.c ../petsc/solutions.c ../petsc/space.c ../petsc/support.c)
target_link_libraries(petsc-points-tests PRIVATE sumac)

# The plugin's tests run in the ways of tests/petsc, by its add_petsc_test().
get_directory_property(ways DIRECTORY ../petsc DEFINITION ways)
get_directory_property(environment DIRECTORY ../petsc DEFINITION environment)
list(APPEND environment "TMPDIR=${CMAKE_CURRENT_BINARY_DIR}")
function(add_points_test way name)
  get_directory_property(${way}_options DIRECTORY ../petsc DEFINITION ${way}_options)
  add_petsc_test(${way} points/${name} ${ARGN})
  set_property(TEST petsc/${way}/points/${name} APPEND PROPERTY LABELS points)
endfunction()

foreach(way IN LISTS ways)
  add_points_test(${way} 1 $<TARGET_FILE:petsc-points-tests>)
  if(NOT PETSC_HAVE_MPIUNI)
    add_points_test(${way} 3 "${MPIEXEC_EXECUTABLE}" -n 3 $<TARGET_FILE:petsc-points-tests>)
    add_points_test(${way} example "${CMAKE_CURRENT_SOURCE_DIR}/example.sh" "${programs}/particles")
  endif()
endforeach()
