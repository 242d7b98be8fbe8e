# Finds the PETSc that PETSC_DIR and PETSC_ARCH name, as CMake or environment variables, or else pkg-config's, and the
# MPI that it was built with. Refuses a build that Sumac does not support.
#
# Defines the target PETSc::PETSc, and PETSC_VERSION, PETSC_PREFIX, PETSC_MODULE (for pkg-config), PETSC_HAVE_CUDA,
# PETSC_HAVE_HIP, PETSC_HAVE_KOKKOS_KERNELS, PETSC_HAVE_MPIUNI, PETSC_HAVE_P4EST, PETSC_USE_64BIT_INDICES,
# PETSC_USE_SHARED_LIBRARIES and PETSC_LAPACK_LIBRARIES.
include(FindPackageHandleStandardArgs)
find_package(PkgConfig REQUIRED)

set(PETSC_DIR "$ENV{PETSC_DIR}" CACHE PATH "Where PETSc is installed or built; empty for pkg-config's")
set(PETSC_ARCH "$ENV{PETSC_ARCH}" CACHE STRING "The build inside PETSC_DIR; empty for an installed PETSc")

set(PETSC_MODULE PETSc)
if(PETSC_DIR)
  file(GLOB petsc_files "${PETSC_DIR}/${PETSC_ARCH}/lib/pkgconfig/PETSc*.pc")
  if(NOT petsc_files)
    message(FATAL_ERROR "PETSC_DIR and PETSC_ARCH name no PETSc: ${PETSC_DIR}/${PETSC_ARCH}/lib/pkgconfig has no PETSc.pc.")
  endif()
  list(GET petsc_files 0 PETSC_MODULE)
endif()
pkg_check_modules(PETSC_PC QUIET IMPORTED_TARGET GLOBAL "${PETSC_MODULE}")
set(PETSC_VERSION "${PETSC_PC_VERSION}")
set(PETSC_PREFIX "${PETSC_PC_PREFIX}")
find_package_handle_standard_args(
  PETSc REQUIRED_VARS PETSC_PREFIX VERSION_VAR PETSC_VERSION
  REASON_FAILURE_MESSAGE "Sumac needs PETSc 3.18 or later. Set PETSC_DIR, or pass -DSUMAC_WITH_PETSC=OFF for the core alone.")
if(NOT PETSc_FOUND)
  return()
endif()

find_file(petsc_configuration petscconf.h PATHS "${PETSC_PREFIX}/include" ${PETSC_PC_INCLUDE_DIRS} NO_DEFAULT_PATH REQUIRED)
mark_as_advanced(petsc_configuration)
file(STRINGS "${petsc_configuration}" petsc_macros REGEX "^#define PETSC_(USE_|HAVE_(CUDA|HIP|KOKKOS_KERNELS|MPIUNI|P4EST) )")
if(petsc_macros MATCHES "PETSC_USE_COMPLEX ")
  message(FATAL_ERROR "The PETSc in ${PETSC_PREFIX} has complex scalars. Sumac needs --with-scalar-type=real.")
endif()
if(NOT petsc_macros MATCHES "PETSC_USE_REAL_DOUBLE ")
  string(REGEX MATCH "PETSC_USE_REAL_+([A-Z0-9]+)" petsc_precision "${petsc_macros}")
  string(TOLOWER "${CMAKE_MATCH_1}" petsc_precision)
  message(FATAL_ERROR "The PETSc in ${PETSC_PREFIX} has ${petsc_precision} precision. Sumac needs --with-precision=double.")
endif()
foreach(feature HAVE_CUDA HAVE_HIP HAVE_KOKKOS_KERNELS HAVE_MPIUNI HAVE_P4EST USE_64BIT_INDICES USE_SHARED_LIBRARIES)
  if(petsc_macros MATCHES "PETSC_${feature} ")
    set(PETSC_${feature} ON CACHE INTERNAL "")
  else()
    set(PETSC_${feature} OFF CACHE INTERNAL "")
  endif()
endforeach()

get_filename_component(petsc_headers "${petsc_configuration}" DIRECTORY)
file(STRINGS "${petsc_headers}/../lib/petsc/conf/petscvariables" petsc_lapack REGEX "^BLASLAPACK_LIB =" LIMIT_COUNT 1)
string(REGEX REPLACE "^BLASLAPACK_LIB =" "" petsc_lapack "${petsc_lapack}")
separate_arguments(PETSC_LAPACK_LIBRARIES UNIX_COMMAND "${petsc_lapack}")

if(NOT PETSC_HAVE_MPIUNI)
  pkg_get_variable(petsc_compiler "${PETSC_MODULE}" ccompiler)
  if(petsc_compiler MATCHES "mpi[^/]*$")
    find_program(MPI_C_COMPILER "${petsc_compiler}" HINTS "${PETSC_PREFIX}/bin")
    get_filename_component(petsc_mpi_programs "${MPI_C_COMPILER}" DIRECTORY)
    find_program(MPIEXEC_EXECUTABLE mpiexec HINTS "${petsc_mpi_programs}")
  endif()
  find_package(MPI REQUIRED COMPONENTS C)
endif()

if(NOT TARGET PETSc::PETSc)
  add_library(PETSc::PETSc INTERFACE IMPORTED GLOBAL)
  target_link_libraries(PETSc::PETSc INTERFACE PkgConfig::PETSC_PC m)
  if(NOT PETSC_USE_SHARED_LIBRARIES)
    target_link_libraries(PETSc::PETSc INTERFACE ${PETSC_PC_STATIC_LDFLAGS})
  endif()
  if(NOT PETSC_HAVE_MPIUNI)
    target_link_libraries(PETSc::PETSc INTERFACE MPI::MPI_C)
  endif()
endif()
