function(sumac_add_example name library)
  add_executable(${name} ${name}.c)
  target_compile_options(${name} PRIVATE ${SUMAC_SOURCE_OPTIONS})
  target_link_libraries(${name} PRIVATE ${library} m)
endfunction()

sumac_add_example(core_alone sumac-core)
add_test(NAME core.example COMMAND core_alone)
set_tests_properties(core.example PROPERTIES
  LABELS "core;cpu" PASS_REGULAR_EXPRESSION ": 2.35619[0-9], for" ENVIRONMENT "SUMAC_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache")

if(SUMAC_WITH_PETSC)
  sumac_add_example(cavity sumac)
  sumac_add_example(particles sumac)
  sumac_add_example(poisson sumac)
  sumac_add_example(elasticity sumac)
  sumac_add_example(heat_sink sumac)
  sumac_add_example(hyperelasticity sumac)
endif()
