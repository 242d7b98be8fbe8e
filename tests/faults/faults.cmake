# The injection of faults. tests/petsc includes this, and lends it add_petsc_test().
add_executable(petsc-faults ../faults/faults.c ../faults/growth.c ../faults/injection.c ../faults/main.c
               ../faults/scenes.c $<TARGET_OBJECTS:sumac> $<TARGET_OBJECTS:sumac-core>)
# Both have an operator/operator.h, and it is the plugin's that is meant.
target_include_directories(petsc-faults PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/petsc-plugin"
                           "${PROJECT_SOURCE_DIR}/src")
target_compile_options(petsc-faults PRIVATE ${SUMAC_SOURCE_OPTIONS})
target_link_libraries(petsc-faults PRIVATE petsc-test-support ${CMAKE_DL_LIBS} ${SUMAC_DECODER_LIBRARY}
                      ${PETSC_LAPACK_LIBRARIES})
foreach(name calloc malloc realloc free open_memstream fclose SumacDeviceCreate sumac_cache_fetch sumac_source_write
             sumac_rtc_compile OperatorApply)
  target_link_options(petsc-faults PRIVATE LINKER:--wrap=${name})
endforeach()
set_target_properties(petsc-faults PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
add_dependencies(petsc-faults sumac)

# add_series(<way> <name> <ranks> <options>)
function(add_series way name ranks)
  if(PETSC_HAVE_MPIUNI)
    add_petsc_test(${way} ${name} $<TARGET_FILE:petsc-faults> ${ARGN})
  else()
    add_petsc_test(${way} ${name} "${MPIEXEC_EXECUTABLE}" -n ${ranks} $<TARGET_FILE:petsc-faults> ${ARGN})
  endif()
endfunction()

function(add_all_series)
  # An error leaks inside PETSc's own solvers, so the program counts Sumac's blocks in the place of the usual checks.
  set(cpu_options "")
  list(FILTER environment EXCLUDE REGEX "SAN_OPTIONS")
  set(stride 1)
  set(cycles 1000)
  if(SUMAC_SANITIZE)
    list(APPEND environment "ASAN_OPTIONS=detect_leaks=0:protect_shadow_gap=0")
    set(stride 5)
    set(cycles 20)
  endif()
  foreach(scene product assembly residual derived essential block sumaccg pmg cycle pmg_on_triangles lor takeover
                interior constraint)
    add_series(cpu faults_in_${scene} 2 -scene ${scene} -stride ${stride})
  endforeach()
  foreach(scene cycle takeover)
    add_series(cpu cycles_of_${scene} 1 -scene ${scene} -series cycles -cycles ${cycles})
  endforeach()
  add_series(cpu memory_grows_as_the_mesh 1 -scene cycle -series growth)
  add_series(cpu matrices_share_their_spaces 1 -scene product -series sharing)

  list(FILTER ways EXCLUDE REGEX "^cpu")
  foreach(way IN LISTS ways)
    add_series(${way} faults_in_product 2 -scene product -only_device -stride 3)
    if(NOT way MATCHES copying)
      add_series(${way} faults_in_sumaccg 2 -scene sumaccg -only_device -stride 3)
      add_series(${way} cycles_of_sumaccg 1 -scene sumaccg -series cycles)
    endif()
  endforeach()
endfunction()
add_all_series()
