add_executable(petsc-tests main.c assembly.c blocks.c closure.c elements.c errors.c fallback.c files.c forms.c geometry.c
               matrix.c mesh.c mixed.c preconditioners.c reference.c solutions.c solvers.c space.c support.c takeover.c
               libceed.c properties.c
               "${PROJECT_SOURCE_DIR}/petsc-plugin/plex/closure.c" "${PROJECT_SOURCE_DIR}/petsc-plugin/plex/shape.c")
target_include_directories(petsc-tests PRIVATE "${PROJECT_SOURCE_DIR}/petsc-plugin"
                           "${PROJECT_SOURCE_DIR}/include/sumac/libceed")
target_link_libraries(petsc-tests PRIVATE sumac)
target_compile_definitions(petsc-tests PRIVATE CURVED_MESH="${CMAKE_CURRENT_SOURCE_DIR}/curved.msh")
set(PETSC_MESHES "${PETSC_PREFIX}/share/petsc/datafiles/meshes")
add_executable(petsc-unlinked unlinked.c)
target_link_libraries(petsc-unlinked PRIVATE PETSc::PETSc)
set_target_properties(petsc-tests petsc-unlinked PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_options(petsc-tests PRIVATE ${SUMAC_SOURCE_OPTIONS})
target_compile_options(petsc-unlinked PRIVATE ${SUMAC_SOURCE_OPTIONS})

# Open MPI 4 and 5 must run as root and with more ranks than cores, where a rank that waits has to give up its core.
set(environment
  "SUMAC_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1
  OMPI_MCA_rmaps_base_oversubscribe=1 OMPI_MCA_hwloc_base_binding_policy=none
  PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe PRTE_MCA_hwloc_default_binding_policy=none)
if(SUMAC_SANITIZE)
  # MPI's components have no frame pointers, so only the slow unwinder reaches the library that a leak came from.
  list(APPEND environment "ASAN_OPTIONS=fast_unwind_on_malloc=0:protect_shadow_gap=0"
       "LSAN_OPTIONS=print_suppressions=0:suppressions='${CMAKE_CURRENT_SOURCE_DIR}/mpi-leaks.supp'")
endif()

# The ways to run: on the CPU, on a GPU with vectors on the host, and on a GPU with vectors there.
set(ways cpu cuda-copying hip-copying)
set(cpu_options "")
set(cuda-copying_options "-mat_sumac_backend cuda -use_gpu_aware_mpi 0")
set(hip-copying_options "-mat_sumac_backend hip -use_gpu_aware_mpi 0")
set(cuda_options "-dm_vec_type cuda -use_gpu_aware_mpi 0")
set(hip_options "-dm_vec_type hip -use_gpu_aware_mpi 0")
set(cuda-kokkos_options "-dm_vec_type kokkos -use_gpu_aware_mpi 0")
set(hip-kokkos_options "${cuda-kokkos_options}")
if(PETSC_HAVE_CUDA)
  list(APPEND ways cuda)
endif()
if(PETSC_HAVE_HIP)
  list(APPEND ways hip)
elseif(PETSC_HAVE_CUDA AND SUMAC_HIP_ON_NVIDIA)
  list(APPEND ways hip)
  set(hip_options "${cuda_options}")
endif()
if(PETSC_HAVE_KOKKOS_KERNELS AND PETSC_HAVE_CUDA)
  list(APPEND ways cuda-kokkos)
elseif(PETSC_HAVE_KOKKOS_KERNELS AND PETSC_HAVE_HIP)
  list(APPEND ways hip-kokkos)
endif()
if(NOT SUMAC_SANITIZE)
  set(cpu_options "-malloc_dump")
endif()

# Adds the test petsc/<way>/<name>, whose command is the remaining arguments.
function(add_petsc_test way name)
  if(way STREQUAL cpu)
    add_test(NAME petsc/${way}/${name} COMMAND ${ARGN})
    set_tests_properties(petsc/${way}/${name} PROPERTIES LABELS cpu)
  else()
    string(REGEX MATCH "^[a-z]+" backend ${way})
    if(backend STREQUAL hip)
      list(APPEND environment ${HIP_ENVIRONMENT})
    endif()
    # 77 is one of PETSc's error codes too, so only the search for a GPU may exit with it.
    add_test(NAME petsc/${way}/${name}
             COMMAND sh -c [["$0" -has_gpu "$1" && shift && { "$@" || exit 1; }]] $<TARGET_FILE:petsc-tests> ${backend}
             ${ARGN})
    set_tests_properties(petsc/${way}/${name} PROPERTIES LABELS ${backend} SKIP_RETURN_CODE 77)
  endif()
  set_tests_properties(petsc/${way}/${name} PROPERTIES
    TIMEOUT 600 FAIL_REGULAR_EXPRESSION "\\[ *[0-9]+\\] ?[0-9]+ bytes"
    ENVIRONMENT "${environment};PETSC_OPTIONS=${${way}_options};MPIEXEC=${MPIEXEC_EXECUTABLE}")
endfunction()

# Adds a test of petsc-tests in every way, on each of the numbers of ranks that follow.
function(add_plugin_test name)
  foreach(way IN LISTS ways)
    foreach(ranks IN LISTS ARGN)
      if(ranks EQUAL 1)
        add_petsc_test(${way} ${name}/1 $<TARGET_FILE:petsc-tests> -test ${name})
      elseif(NOT PETSC_HAVE_MPIUNI)
        add_petsc_test(${way} ${name}/${ranks} "${MPIEXEC_EXECUTABLE}" -n ${ranks} $<TARGET_FILE:petsc-tests> -test ${name})
      endif()
    endforeach()
  endforeach()
endfunction()

add_petsc_test(cpu closures_match_petsc $<TARGET_FILE:petsc-tests> -test closures_match_petsc)
add_plugin_test(segments_match_petsc 1 2)
add_plugin_test(quadrilaterals_match_petsc 1 4)
add_plugin_test(hexahedra_match_petsc 1 2 3)
add_plugin_test(empty_ranks_match_petsc 4)
add_plugin_test(partly_prescribed_vector_matches_petsc 1 3)
add_plugin_test(q2_q1_blocks_match_petsc 1 2)
add_plugin_test(face_term_matches_petsc 1 3)
add_plugin_test(warped_faces_obey_greens_identity 2)
add_plugin_test(overlap_is_integrated_once 3)
add_plugin_test(label_may_be_absent_from_a_rank 3)

if(NOT PETSC_HAVE_MPIUNI)
  add_petsc_test(cpu random_problems_match_petsc/3 "${MPIEXEC_EXECUTABLE}" -n 3 $<TARGET_FILE:petsc-tests>
                 -test random_problems_match_petsc)
endif()

add_plugin_test(triangles_match_petsc 3)
add_plugin_test(tetrahedra_match_petsc 2)
add_plugin_test(prisms_match_petsc 2)
add_plugin_test(other_elements_match_petsc 2)
add_plugin_test(hdiv_and_hcurl_match_petsc 1 3)

add_plugin_test(curved_cells_match_petsc 2)
add_plugin_test(curved_boundary_converges_at_order_p_plus_1 2)
add_plugin_test(curved_tetrahedra_from_gmsh_meet 1)
add_plugin_test(periodic_mesh_matches_petsc 1 2)
add_plugin_test(periodic_box_has_no_boundary 1 3)
add_plugin_test(sphere_has_its_area_and_harmonics 1 3)

add_plugin_test(mixed_mesh_converges_at_order_p_plus_1 3)
add_plugin_test(mixed_mesh_has_regions_and_stored_values 1 3)
add_plugin_test(mixed_mesh_assembles_and_repeats 3)

foreach(way IN LISTS ways)
  foreach(ranks 1 3)
    if(ranks EQUAL 1 OR NOT PETSC_HAVE_MPIUNI)
      add_petsc_test(${way} shipped_meshes_match_petsc/${ranks} "${MPIEXEC_EXECUTABLE}" -n ${ranks}
                     $<TARGET_FILE:petsc-tests> -test shipped_meshes_match_petsc -folder "${PETSC_MESHES}")
      set_tests_properties(petsc/${way}/shipped_meshes_match_petsc/${ranks} PROPERTIES
                           SKIP_REGULAR_EXPRESSION "This PETSc came without")
    endif()
  endforeach()
endforeach()

add_plugin_test(nonlinear_residual_and_jacobian_match_petsc 1 2)
add_plugin_test(passive_field_comes_from_another_dm 2)
add_plugin_test(refill_renews_values_and_spares_duplicates 2)
add_plugin_test(refill_follows_mesh_terms_and_labels 2)
add_plugin_test(closures_of_the_dm_are_kept 1)
add_plugin_test(only_assembled_types_get_a_graph 2)

add_plugin_test(shifts_and_scalings_act_as_on_aij 1 2)
add_plugin_test(sums_and_copies_act_as_on_aij 2)
add_plugin_test(zeroed_rows_act_as_on_aij 1 3)
add_plugin_test(null_space_is_removed 2)
add_plugin_test(products_repeat_bit_for_bit 1 4)
add_plugin_test(cg_histories_repeat_bit_for_bit 1 2)
add_plugin_test(sums_in_any_order_match_petsc 2)
add_plugin_test(backend_follows_the_options 2)

add_plugin_test(sumaccg_follows_cg 1 2)
add_plugin_test(sumaccg_breaks_down_as_cg 1 2)
add_plugin_test(sumaccg_repeats_bit_for_bit 1 4)

add_plugin_test(takeover_has_all_four_blocks_and_partial_constraints 1 3)
add_plugin_test(takeover_follows_a_structure_that_grows 1 2)
add_plugin_test(takeover_stores_only_what_varies 1)
add_plugin_test(takeover_has_time_shift_and_auxiliary_fields 1 2)
add_plugin_test(takeover_has_boundary_and_preconditioner_forms 1 3)
add_plugin_test(takeover_has_regions 1 3)
add_plugin_test(takeover_has_simplices_and_piola_maps 1 3)
add_plugin_test(takeover_integrates_overlap_as_petsc 3)
add_plugin_test(takeover_follows_moved_and_empty_meshes 4)

add_plugin_test(set_values_are_never_dropped 1 3)
add_plugin_test(own_jacobian_routines_get_aij 1 2)
add_plugin_test(preconditioners_get_an_assembled_copy 1 2)
add_plugin_test(conversion_carries_all_changes 2)

add_plugin_test(field_blocks_match_aij_and_cost_less 1 3)
add_plugin_test(any_block_matches_aij 1 2)
add_plugin_test(point_blocks_match_aij 1 3)
add_plugin_test(conversion_carries_blocks_and_null_spaces 2)
add_plugin_test(refill_keeps_the_coo_pattern 1 2)
if(NOT PETSC_USE_64BIT_INDICES)
  add_petsc_test(cpu too_many_entries_are_refused $<TARGET_FILE:petsc-tests> -test too_many_entries_are_refused)
endif()

add_plugin_test(sumacchebyshev_follows_chebyshev 2)
add_plugin_test(pc_converges_at_every_degree 3)
add_plugin_test(pc_converges_on_any_partition 4)
add_plugin_test(pc_converges_on_every_cell 3)
add_plugin_test(pc_follows_changes_of_the_matrix 1 2)
add_plugin_test(pc_refreshes_only_values 1 2)
add_plugin_test(pc_takes_null_spaces 1 2)
add_plugin_test(pc_takes_fields_and_their_blocks 1 2)
add_plugin_test(pc_takes_an_assembled_matrix 2)
add_plugin_test(pc_repeats_bit_for_bit 2)
add_plugin_test(pc_says_what_to_use_instead 2)

add_plugin_test(libceed_form_matches_petsc 2)
add_plugin_test(libceed_form_has_surfaces_and_faces 1)
add_plugin_test(libceed_form_is_preconditioned 1)

add_plugin_test(bad_qfunctions_fail_on_all_ranks 3)
add_plugin_test(bad_terms_fail_on_all_ranks 2)
add_plugin_test(inverted_cell_is_named_on_all_ranks 3)
add_plugin_test(unsupported_elements_are_refused_by_name 2)
add_plugin_test(absent_backend_is_named 2)

include(../hip/plugin.cmake)
include(../faults/faults.cmake)

if(PETSC_USE_SHARED_LIBRARIES)
  add_petsc_test(cpu plugin_loads_by_dll_append $<TARGET_FILE:petsc-unlinked> -dll_append $<TARGET_LINKER_FILE:sumac>)
endif()

if(NOT PETSC_HAVE_MPIUNI)
  set(run_example "${CMAKE_CURRENT_SOURCE_DIR}/examples.sh" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  foreach(way IN LISTS ways)
    add_petsc_test(${way} poisson_converges_at_order_p_plus_1 ${run_example} poisson_converges)
    add_petsc_test(${way} elasticity_converges_at_order_p_plus_1 ${run_example} elasticity_converges)
    add_petsc_test(${way} views_describe_the_operator ${run_example} views_describe)
    add_petsc_test(${way} preconditioners_take_few_iterations ${run_example} few_iterations)
    add_petsc_test(${way} hyperelasticity_bends_a_beam ${run_example} bends_a_beam)
    add_petsc_test(${way} heat_sink_gives_the_air_all_heat ${run_example} cools_a_chip)
    set_tests_properties(petsc/${way}/heat_sink_gives_the_air_all_heat PROPERTIES SKIP_REGULAR_EXPRESSION "is no Gmsh")
  endforeach()
  add_petsc_test(cpu poisson_reads_a_mesh_and_writes_vtu ${run_example} reads_and_writes)
  add_petsc_test(cpu pmg_finds_rigid_body_modes ${run_example} slender_beam)
  add_petsc_test(cpu comparison_prints_a_table ${run_example} compares)
  add_petsc_test(cpu benchmarks_agree_and_report ${run_example} benchmarks_run)
  add_petsc_test(cpu ranks_share_one_compilation ${run_example} ranks_share)
  if(PETSC_USE_SHARED_LIBRARIES)
    include(tutorials.cmake)
  endif()
  add_petsc_test(cpu examples_pass_petscs_harness "${CMAKE_CURRENT_SOURCE_DIR}/harness.sh" "${PETSC_PREFIX}"
                 "${PROJECT_SOURCE_DIR}/examples" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
  set_tests_properties(petsc/cpu/examples_pass_petscs_harness PROPERTIES SKIP_RETURN_CODE 77)
endif()

# The manual's programs are built with no sanitizers, and against the PETSc of pkg-config.
if(TARGET ex13 AND NOT SUMAC_SANITIZE AND NOT PETSC_DIR)
  file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/README.md" "${PROJECT_SOURCE_DIR}/docs/*.md")
  foreach(page IN LISTS pages)
    get_filename_component(name "${page}" NAME_WE)
    add_petsc_test(cpu manual/${name} "${PROJECT_SOURCE_DIR}/tests/docs/check.py" "${PROJECT_BINARY_DIR}" "${page}")
    set_tests_properties(petsc/cpu/manual/${name} PROPERTIES SKIP_REGULAR_EXPRESSION "gmsh: command not found")
  endforeach()
endif()
