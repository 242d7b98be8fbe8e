# The plugin's tests of streams and of AMD's architectures. tests/petsc includes this, and lends it add_petsc_test().
add_executable(petsc-streams ../hip/streams.c)
target_include_directories(petsc-streams PRIVATE "${PROJECT_SOURCE_DIR}/petsc-plugin")
target_compile_options(petsc-streams PRIVATE ${SUMAC_SOURCE_OPTIONS})
target_link_libraries(petsc-streams PRIVATE sumac)
set_target_properties(petsc-streams PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
foreach(way IN LISTS ways)
  if(${way}_options MATCHES dm_vec_type AND NOT way MATCHES "^cpu" AND PETSC_PC_VERSION VERSION_GREATER_EQUAL 3.21)
    set(command $<TARGET_FILE:petsc-streams> -root_device_context_stream_type nonblocking)
    add_petsc_test(${way} streams_stay_in_order/1 ${command})
    if(NOT PETSC_HAVE_MPIUNI)
      add_petsc_test(${way} streams_stay_in_order/2 "${MPIEXEC_EXECUTABLE}" -n 2 ${command})
    endif()
  endif()
endforeach()

# In a PETSc with HIP the dry device would stand in front of the real one, which the way `hip` tests.
if(TARGET hip-dry AND NOT PETSC_HAVE_HIP)
  add_executable(petsc-hip-device ../hip/petsc_device.c "${PROJECT_SOURCE_DIR}/petsc-plugin/sys/errors.c")
  target_include_directories(petsc-hip-device PRIVATE "${PROJECT_SOURCE_DIR}/petsc-plugin")
  target_compile_options(petsc-hip-device PRIVATE -ffunction-sections ${SUMAC_SOURCE_OPTIONS})
  target_link_options(petsc-hip-device PRIVATE LINKER:--gc-sections) # The rest of errors.c needs the whole plugin.
  target_link_libraries(petsc-hip-device PRIVATE hip-dry sumac-core PETSc::PETSc)
  set_target_properties(petsc-hip-device PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_petsc_test(cpu hip_follows_petscs_device_and_stream $<TARGET_FILE:petsc-hip-device>)
  set_tests_properties(petsc/cpu/hip_follows_petscs_device_and_stream PROPERTIES LABELS hip)
endif()

# Runs a command on the CPU that compiles its kernels by hipRTC too.
function(add_hiprtc_test name)
  add_petsc_test(cpu ${name} ${ARGN})
  set_tests_properties(petsc/cpu/${name} PROPERTIES
    LABELS "hip;hiprtc" SKIP_REGULAR_EXPRESSION "no hipRTC;ROCm cannot compile for")
endfunction()

# These spend their time in the compiler, which the sanitizers slow down and cannot see into.
if(NOT SUMAC_SANITIZE AND NOT PETSC_HAVE_MPIUNI)
  add_hiprtc_test(solvers_compile_for_amd "${CMAKE_CURRENT_SOURCE_DIR}/examples.sh" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
                  compiles_for_amd)
  foreach(name takeover_has_boundary_and_preconditioner_forms nonlinear_residual_and_jacobian_match_petsc)
    add_hiprtc_test(${name}/gfx942 $<TARGET_FILE:petsc-tests> -test ${name} -mat_sumac_precompile gfx942)
  endforeach()
endif()
