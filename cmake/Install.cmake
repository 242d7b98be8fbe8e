# What `cmake --install` and CPack lay out. No installed file names the prefix, so it can be moved.
set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "The libraries' folder in the prefix") # As PETSc has it, on every system.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
foreach(folder LIBDIR INCLUDEDIR)
  if(IS_ABSOLUTE "${CMAKE_INSTALL_${folder}}")
    message(FATAL_ERROR "CMAKE_INSTALL_${folder} must be relative to the prefix, not ${CMAKE_INSTALL_${folder}}.")
  endif()
endforeach()

set(package "${CMAKE_INSTALL_LIBDIR}/cmake/Sumac")
set(generated "${PROJECT_BINARY_DIR}/package")
file(RELATIVE_PATH pkgconfig_to_prefix "/${CMAKE_INSTALL_LIBDIR}/pkgconfig" /)
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix "${pkgconfig_to_prefix}")

# Installs a library with its file for pkg-config, as the target Sumac::<name>.
function(sumac_install_library target name)
  set_target_properties(${target} PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR} EXPORT_NAME ${name}
    INSTALL_RPATH "$ORIGIN" INSTALL_RPATH_USE_LINK_PATH ON)
  add_library(Sumac::${name} ALIAS ${target})
  install(TARGETS ${target} EXPORT ${target} INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(EXPORT ${target} NAMESPACE Sumac:: DESTINATION "${package}" FILE ${target}.targets.cmake)
  configure_file(cmake/${target}.pc.in "${generated}/${target}.pc" @ONLY)
  install(FILES "${generated}/${target}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endfunction()

sumac_install_library(sumac-core core)
if(SUMAC_WITH_PETSC)
  string(REGEX MATCH "^([0-9]+)\\.([0-9]+)" petsc_release "${PETSC_VERSION}")
  math(EXPR next_minor "${CMAKE_MATCH_2} + 1")
  set(next_petsc_release "${CMAKE_MATCH_1}.${next_minor}")
  sumac_install_library(sumac sumac)
  install(FILES cmake/FindPETSc.cmake DESTINATION "${package}")
  install(DIRECTORY include/ TYPE INCLUDE PATTERN private EXCLUDE)
else()
  install(DIRECTORY include/ TYPE INCLUDE PATTERN private EXCLUDE PATTERN "petsc*.h" EXCLUDE)
endif()

configure_file(cmake/SumacConfig.cmake.in "${generated}/SumacConfig.cmake" @ONLY)
write_basic_package_version_file("${generated}/SumacConfigVersion.cmake" COMPATIBILITY SameMajorVersion)
install(FILES "${generated}/SumacConfig.cmake" "${generated}/SumacConfigVersion.cmake" DESTINATION "${package}")

set(documents "${CMAKE_INSTALL_DATAROOTDIR}/doc/sumac")
install(FILES README.md LICENSE DESTINATION "${documents}")
install(DIRECTORY docs examples DESTINATION "${documents}" PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY "${PROJECT_BINARY_DIR}/reference" DESTINATION "${documents}" OPTIONAL)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_NAME sumac)
set(CPACK_PACKAGE_CONTACT "The Sumac developers" CACHE STRING "Who maintains the packages")
set(CPACK_PACKAGE_DESCRIPTION "A C library and a PETSc plugin that generate fused kernels at run time.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "gcc | c-compiler, libc6-dev") # Kernels are compiled at run time.
include(CPack)
