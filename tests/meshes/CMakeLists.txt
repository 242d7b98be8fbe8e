if(NOT SUMAC_WITH_PETSC)
  return()
endif()

add_compile_options(-Wno-missing-field-initializers ${SUMAC_SOURCE_OPTIONS})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(petsc-meshes-tests plugin.c gmsh.c mirrored.c tangled.c unchanged.c)
target_include_directories(petsc-meshes-tests PRIVATE "${PROJECT_SOURCE_DIR}/include/sumac/libceed")
target_compile_definitions(petsc-meshes-tests PRIVATE REGIONS_MESH="${CMAKE_CURRENT_SOURCE_DIR}/regions.msh")
target_link_libraries(petsc-meshes-tests PRIVATE points-particles)

# The tests run in the ways of tests/petsc, by its add_petsc_test().
get_directory_property(ways DIRECTORY ../petsc DEFINITION ways)
get_directory_property(environment DIRECTORY ../petsc DEFINITION environment)
foreach(way IN LISTS ways)
  get_directory_property(${way}_options DIRECTORY ../petsc DEFINITION ${way}_options)
  add_petsc_test(${way} meshes/1 $<TARGET_FILE:petsc-meshes-tests>)
  if(NOT PETSC_HAVE_MPIUNI)
    add_petsc_test(${way} meshes/3 "${MPIEXEC_EXECUTABLE}" -n 3 $<TARGET_FILE:petsc-meshes-tests>)
  endif()
endforeach()
