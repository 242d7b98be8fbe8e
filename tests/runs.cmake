# How a test is run: whether it needs a GPU, how soon it starts, and which tests it does not run beside.

# The label gpu-quick. Each is a pattern for the names of tests that need a GPU, after the kernels that those run.
set(GPU_QUICK_TESTS
  # Restrictions, bases, and QFunctions on arrays with their sums.
  "^core[.]restrictions[.]" "^core[.]bases[.]" "^core[.]qfunctions[.]" "^core[.]graphs[.]"
  # Parameters that go by a pointer.
  "^core[.]languages[.]"
  # Product, transpose, diagonal and element matrices of each kind of term, with both kinds of sums.
  "^core[.]cell_terms[.]" "^core[.]face_terms[.]" "^core[.]tabulated_terms[.]" "^core[.]libceed[.]"
  # The same for terms with many components.
  "^core[.]large_terms[.]"
  # The check of linearity.
  "^core[.]linearity[.]"
  # Bases and terms at points.
  "^points[.]bases[.]" "^points[.]terms[.]"
  # Lattices, with their sums and links.
  "^lattice[.]"
  # The exchange of ghosts, stored outputs, point blocks, and entries for an assembled matrix.
  "/q2_q1_blocks_match_petsc/2$" "/nonlinear_residual_and_jacobian_match_petsc/1$" "/point_blocks_match_aij/1$"
  "/refill_keeps_the_coo_pattern/1$"
  # The terms of a PetscDS.
  "/takeover_has_boundary_and_preconditioner_forms/1$" "/traced_function_takes_its_own_rare_paths/1$"
  # Derived Jacobians, exact and by differences, and integrals.
  "/derived_jacobian_matches_petsc/1$" "/derived_jacobian_takes_differences_of_a_loop/2$"
  "/integrals_show_the_size_and_the_metric_of_cells/2$"
  # Terms with two sides, the inverse of a discontinuous mass, and constraints.
  "/interior_faces_match_a_plain_reference_in_3d/4$" "/discontinuous_mass_needs_no_solve/2$" "/hanging_nodes_match_petsc/3$"
  # The essential values that change.
  "/essential_values_are_computed_only_when_they_change/1$"
  # Sparse matrices, and the cycle with both its smoothers.
  "^core[.]sparse[.]" "/cycle_takes_schwarz_on_distorted_cells/1$" "/sumaccg_follows_cg_with_the_cycle/3$"
  # Its products in single precision, its open sums and its graph.
  "^core[.]cycle_products[.]" "/cycle_in_single_precision_loses_only_digits/1$"
  # The fused solvers, and the transfers and coarse matrices of both preconditioners.
  "/sumaccg_follows_cg/1$" "/sumacchebyshev_follows_chebyshev/2$" "/pc_takes_null_spaces/1$")

# A new build folder has no record of what each test took. These start first, so that no core idles at the end.
set(LONG_TESTS "_terms[.]|operators|bake_off|^lattice|tutorial_|random_|every_|meshes/|points/[0-9]")

# Compiling is most of a test's time. The core's tests check the kernels, and so keep the optimizer. The plugin's tests on
# the CPU do without it unless they are listed here: they run for long, look at its work, or stand for their kind.
set(OPTIMIZED_TESTS
  "lattice|/manual/|warnings|random_problems|hexahedra_match|bit_for_bit|converges_at_order"
  "hyperelasticity|heat_sink|few_iterations|tutorial_ex13|memory_grows")
list(JOIN OPTIMIZED_TESTS "|" OPTIMIZED_TESTS)

# Loading a GPU's libraries is slow, so one test looks for the GPU before the others, and leaves a file if it finds none.
# add_gpu_search(<cuda or hip> <environment>)
function(add_gpu_search backend)
  add_test(NAME gpu.${backend} COMMAND find-gpu ${backend} "${PROJECT_BINARY_DIR}/no-${backend}-gpu")
  set_tests_properties(gpu.${backend} PROPERTIES
    LABELS "gpu;${backend}" FIXTURES_SETUP ${backend} SKIP_RETURN_CODE 77 TIMEOUT 600 ENVIRONMENT "${ARGN}")
endfunction()

# add_run(<test> <where, which is cuda or hip if it needs such a GPU> <labels> <command>)
function(add_run test where labels program)
  if(TARGET "${program}")
    set(program $<TARGET_FILE:${program}>)
  endif()
  if(where MATCHES "^(cuda|hip)$")
    set(guard [[test -e "$0" && echo "skipped: this machine has no such GPU" && exit 77 || exec "$@"]])
    add_test(NAME ${test} COMMAND sh -c "${guard}" "${PROJECT_BINARY_DIR}/no-${where}-gpu" "${program}" ${ARGN})
    set_tests_properties(${test} PROPERTIES FIXTURES_REQUIRED ${where} SKIP_RETURN_CODE 77)
    list(APPEND labels gpu)
    foreach(pattern IN LISTS GPU_QUICK_TESTS)
      if(test MATCHES "${pattern}")
        list(APPEND labels gpu-quick)
        set_property(GLOBAL APPEND PROPERTY GPU_QUICK_FOUND "${pattern}")
      endif()
    endforeach()
  else()
    add_test(NAME ${test} COMMAND "${program}" ${ARGN})
  endif()

  # Runs that differ only in their ranks, or in a second target, would compile the same kernels side by side.
  string(REGEX REPLACE "(/[0-9]|[.]cpu|[.]nvrtc)$" "" kernels "${test}")
  set_tests_properties(${test} PROPERTIES LABELS "${labels}" RESOURCE_LOCK "${kernels}")
  if(test MATCHES "${LONG_TESTS}")
    set_tests_properties(${test} PROPERTIES COST 1000)
  endif()
endfunction()

# Stands for tests that could not be built.
function(add_skipped_run test labels reason)
  add_test(NAME ${test} COMMAND "${CMAKE_COMMAND}" -E echo "skipped: ${reason}")
  set_tests_properties(${test} PROPERTIES LABELS "${labels}" SKIP_REGULAR_EXPRESSION "skipped: ")
endfunction()

# A test that is renamed must not drop out of the label in silence.
function(check_gpu_quick)
  get_property(found GLOBAL PROPERTY GPU_QUICK_FOUND)
  list(REMOVE_ITEM GPU_QUICK_TESTS ${found})
  if(GPU_QUICK_TESTS AND SUMAC_WITH_PETSC AND NOT PETSC_HAVE_MPIUNI)
    message(FATAL_ERROR "No test matches ${GPU_QUICK_TESTS}. Update GPU_QUICK_TESTS in tests/runs.cmake.")
  endif()
endfunction()
