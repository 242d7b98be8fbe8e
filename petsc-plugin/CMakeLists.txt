find_package(PETSc 3.18 REQUIRED)
foreach(fact PETSC_PREFIX PETSC_MODULE PETSC_VERSION)
  set(${fact} "${${fact}}" PARENT_SCOPE)
endforeach()

# A shared plugin would get its own copy of a static PETSc, and register its types with that.
if(PETSC_USE_SHARED_LIBRARIES)
  set(kind SHARED)
else()
  set(kind STATIC)
endif()

# PETSc derives the entry point for -dll_append from this library's name.
add_library(sumac ${kind}
  compile.c device.c errors.c host.c options.c package.c private.c
  ds/boundary.c ds/check.c ds/differences.c ds/integral.c ds/jacobian.c ds/residual.c ds/sampler.c ds/structure.c ds/takeover.c
  form/build.c form/compute.c form/follow.c form/form.c form/interpolation.c form/operator.c form/swarm_term.c
  form/cycles.c form/term.c
  intercept/aij_users.c intercept/dm.c intercept/preconditioners.c
  ksp/cg.c ksp/chebyshev.c ksp/polynomial.c ksp/spectrum.c ksp/fusion.c ksp/steps.c
  lattice/cells.c lattice/kernel.c lattice/lattice.c lattice/links.c lattice/state.c lattice/step.c lattice/vectors.c
  mat/aij.c mat/apply.c mat/barrier.c mat/block.c mat/changes.c mat/derive.c mat/entries.c mat/exposure.c mat/factor.c
  mat/fallback.c mat/log.c mat/mat.c mat/matrix_product.c mat/operations.c mat/pattern.c mat/point_blocks.c mat/sums.c
  mat/symmetry.c mat/view.c
  parallel/access.c parallel/assembly.c parallel/exchange.c parallel/operator.c parallel/recipe.c parallel/space.c
  parallel/terms.c parallel/values.c
  pc/algebraic.c pc/coarsen.c pc/diagnose.c pc/lor.c pc/pc.c pc/pmg.c pc/refine.c pc/transfer.c
  plex/basis.c plex/closure.c plex/domain.c plex/element.c plex/essential.c plex/field.c plex/geometry.c plex/mesh.c
  plex/mixed.c plex/numbering.c plex/orientation.c plex/rule.c plex/section.c plex/shape.c
  swarm/locate.c swarm/swarm.c)
set_target_properties(sumac PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
target_include_directories(sumac PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(sumac PRIVATE ${SUMAC_SOURCE_OPTIONS})
target_link_libraries(sumac PUBLIC sumac-core PETSc::PETSc)
