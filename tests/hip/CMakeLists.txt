add_compile_options(-Wno-missing-field-initializers ${SUMAC_SOURCE_OPTIONS})

if(SUMAC_HIP_ON_NVIDIA)
  add_subdirectory(nvidia)
endif()

add_executable(test-absent absent.c)
target_include_directories(test-absent PRIVATE ..)
target_link_libraries(test-absent core-test-support)
set_target_properties(test-absent PROPERTIES ENABLE_EXPORTS ON RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
foreach(what no_rocm no_device)
  add_core_run(hip.${what} cpu test-absent cpu ${what})
  set_tests_properties(hip.${what} PROPERTIES LABELS "core;hip")
endforeach()

if(NOT HIP_HEADERS)
  add_skipped_run(hip.headers "core;hip;hiprtc" "HIP's headers were not found when the tests were built")
  return()
endif()

add_library(hip-headers INTERFACE)
target_compile_definitions(hip-headers INTERFACE __HIP_PLATFORM_AMD__)
target_include_directories(hip-headers SYSTEM INTERFACE "${HIP_HEADERS}")

add_core_run(hip.declarations gfx90a "${CMAKE_C_COMPILER}" -std=c11 -fsyntax-only -D__HIP_PLATFORM_AMD__
             "-I${PROJECT_SOURCE_DIR}/src" "-I${PROJECT_SOURCE_DIR}/include" -I"${HIP_HEADERS}"
             "${CMAKE_CURRENT_SOURCE_DIR}/declarations.c")
add_library(hip-declarations OBJECT EXCLUDE_FROM_ALL declarations.c) # For the linter's sake.
target_include_directories(hip-declarations PRIVATE "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(hip-declarations PRIVATE hip-headers)

# Under this name Sumac takes it for the runtime, and goes on to an installed ROCm for hipRTC.
add_library(hip-dry SHARED dry.c code_object.c)
target_include_directories(hip-dry PUBLIC "${PROJECT_SOURCE_DIR}" .. .)
target_link_libraries(hip-dry PRIVATE hip-headers)
set_target_properties(hip-dry PROPERTIES
  OUTPUT_NAME amdhip64 SOVERSION 7 C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/dry")

# add_hip_test(<program> <architectures>)
function(add_hip_test name)
  add_executable(test-${name} ${name}.c products.c)
  target_link_libraries(test-${name} core-test-support hip-dry)
  set_target_properties(test-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  foreach(where IN LISTS ARGN)
    string(REGEX MATCH "^[^:]+" processor ${where})
    add_core_run(hip.${name}.${processor} ${where} test-${name} ${where})
  endforeach()
endfunction()

add_hip_test(bake_off gfx90a:sramecc+:xnack- gfx942:sramecc+:xnack-)
add_hip_test(runtime gfx90a:sramecc+:xnack- gfx942:sramecc+:xnack-)
