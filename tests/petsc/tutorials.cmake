# PETSc's own tutorials, compiled unchanged from the installed PETSc, with and without the plugin.
find_path(PETSC_TUTORIALS snes/tutorials/ex13.c NO_DEFAULT_PATH
          PATHS "${PETSC_PREFIX}/share/petsc/examples/src" "${PETSC_PREFIX}/../src")
# Debian's PETSc has HDF5, whose header ex12 includes, but does not say where that is.
find_package(PkgConfig REQUIRED)
pkg_check_modules(TUTORIALS_HDF5 QUIET hdf5-mpi)

if(PETSC_TUTORIALS)
  foreach(path snes/tutorials/ex12 snes/tutorials/ex13 snes/tutorials/ex17 snes/tutorials/ex24 snes/tutorials/ex62
               snes/tutorials/ex71 snes/tutorials/ex76 snes/tutorials/ex77 ts/tutorials/ex45)
    get_filename_component(name ${path} NAME)
    add_executable(${name} "${PETSC_TUTORIALS}/${path}.c")
    target_compile_options(${name} PRIVATE -w -fno-sanitize=all)
    target_include_directories(${name} PRIVATE ${TUTORIALS_HDF5_INCLUDE_DIRS})
    target_link_libraries(${name} PRIVATE PETSc::PETSc)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/tutorials")
  endforeach()
endif()

add_library(problem SHARED languages/problem.c)
target_link_libraries(problem PRIVATE PETSc::PETSc)
set_target_properties(problem PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/tutorials")

# add_tutorial_test(<case of tutorials.sh> <ways>)
function(add_tutorial_test name)
  foreach(way IN LISTS ARGN)
    add_petsc_test(${way} tutorial_${name} env "PETSC_DIR=${PETSC_PREFIX}" "PETSC_MODULE=${PETSC_MODULE}"
                   "${CMAKE_CURRENT_SOURCE_DIR}/tutorials.sh"
                   "${CMAKE_CURRENT_BINARY_DIR}/tutorials" $<TARGET_LINKER_FILE:sumac> ${name})
    set_tests_properties(petsc/${way}/tutorial_${name} PROPERTIES SKIP_REGULAR_EXPRESSION "This PETSc came without")
  endforeach()
endfunction()

foreach(name ex12 ex13 ex17 ex24 ex62 ex71 ex76 ex77 ex45 preconditioners products)
  add_tutorial_test(${name} ${ways})
endforeach()
foreach(name solvers falling_back unchosen whole_run)
  add_tutorial_test(${name} cpu)
endforeach()
# A program that was built without the sanitizers cannot load a plugin that has them.
if(NOT SUMAC_SANITIZE)
  add_tutorial_test(fortran cpu)
  add_tutorial_test(python cpu)
  foreach(way IN LISTS ways)
    foreach(ranks 1 3)
      add_petsc_test(${way} python_package/${ranks} env "PETSC_DIR=${PETSC_PREFIX}" "PYTHONPATH=${PROJECT_BINARY_DIR}/python"
                     "${PROJECT_SOURCE_DIR}/tests/python/run.sh" ${ranks} "${PROJECT_SOURCE_DIR}/tests/python/test_package.py")
      set_tests_properties(petsc/${way}/python_package/${ranks} PROPERTIES SKIP_REGULAR_EXPRESSION "This PETSc came without")
    endforeach()
  endforeach()
endif()
