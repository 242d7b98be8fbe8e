# Under pip, names the PETSc that petsc4py uses. -E undoes the variables by which pip hides the installed packages.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -E -c "import petsc4py; print('{PETSC_DIR};{PETSC_ARCH}'.format(**petsc4py.get_config()))"
  OUTPUT_VARIABLE petsc4py_configuration OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(petsc4py_configuration)
  list(GET petsc4py_configuration 0 folder)
  list(GET petsc4py_configuration 1 arch)
  set(PETSC_DIR "${folder}" CACHE PATH "")
  set(PETSC_ARCH "${arch}" CACHE STRING "")
elseif(NOT DEFINED ENV{PETSC_DIR})
  message(FATAL_ERROR "${Python_EXECUTABLE} cannot import petsc4py. Install it first. If it is found only through "
                      "PYTHONPATH, set PETSC_DIR and PETSC_ARCH to its PETSc.")
endif()
