find_package(PETSc 3.18 REQUIRED)
foreach(fact PETSC_PREFIX PETSC_MODULE PETSC_VERSION PETSC_LAPACK_LIBRARIES)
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
  add_term.c host.c package.c set_up_section.c settings.c
  algebra/assembly.c algebra/from_aij.c algebra/inverse.c algebra/map.c algebra/to_aij.c
  cycle/aggregation.c cycle/apply.c cycle/estimate.c cycle/levels.c cycle/precision.c cycle/replay.c cycle/settings.c cycle/smoother.c
  ds/boundary.c ds/calls.c ds/check.c ds/coefficients.c ds/differences.c ds/faces.c ds/ghosts.c ds/integral.c
  ds/jacobian.c ds/mass.c
  ds/notes.c ds/outputs.c ds/physics.c ds/plan.c ds/refusals.c ds/residual.c ds/sampler.c ds/sites.c ds/structure.c
  ds/takeover.c ds/terms.c
  derive/derivatives.c derive/differences.c derive/linearize.c derive/trace.c derive/written.c
  evaluate/explicit.c evaluate/gradient.c evaluate/integrals.c evaluate/inverse_mass.c
  evaluate/jacobian.c evaluate/mass.c evaluate/reaction.c
  evaluate/residual.c evaluate/snes.c evaluate/state.c evaluate/ts.c
  form/attached.c form/cycles.c form/draft.c form/follow.c form/form.c form/freeze.c form/frozen.c form/hash.c
  form/preprocessor.c form/term.c form/values.c
  intercept/aij_users.c intercept/bddc.c intercept/callbacks.c intercept/default.c intercept/dm.c intercept/forest.c
  intercept/mass.c intercept/preconditioners.c intercept/projections.c intercept/steppers.c
  ksp/cg.c ksp/cg_on_arrays.c ksp/chebyshev.c ksp/fusion.c ksp/polynomial.c ksp/review.c ksp/spectrum.c ksp/steps.c
  lattice/cells.c lattice/kernel.c lattice/lattice.c lattice/links.c lattice/state.c lattice/step.c lattice/vectors.c
  mat/aij.c mat/apply.c mat/barrier.c mat/block.c mat/changes.c mat/derive.c mat/entries.c mat/exposure.c mat/factor.c
  mat/fallback.c mat/fill.c mat/followers.c mat/form.c mat/log.c mat/mat.c mat/matrix_product.c mat/operations.c mat/pattern.c
  mat/point_blocks.c mat/subdomains.c mat/sums.c mat/symmetry.c mat/view.c
  operator/assembly.c operator/elements.c operator/entries.c operator/operator.c operator/terms.c operator/update.c
  pc/algebraic.c pc/coarsen.c pc/continuous.c pc/diagnose.c pc/hanging.c pc/lor.c pc/modes.c pc/options.c pc/pc.c pc/pmg.c pc/refine.c
  pc/schwarz.c pc/stretch.c pc/transfer.c
  project/coordinate_field.c project/difference.c project/entries.c project/essential.c project/formula.c
  project/host_mesh.c project/nodes.c project/placer.c project/projection.c project/traced.c
  space/cache.c space/constraint.c space/renumber.c space/sides.c space/plex/interior.c space/exchange.c space/locate.c space/mesh.c space/particles.c space/space.c
  space/plex/basis.c space/plex/boundary.c space/plex/closure.c space/plex/domain.c space/plex/element.c
  space/plex/field.c space/plex/geometry.c space/plex/mesh.c space/plex/mixed.c space/plex/numbering.c
  space/plex/orientation.c space/plex/rule.c space/plex/section.c space/plex/shape.c
  swarm/interpolation.c swarm/term.c swarm/update.c
  sys/access.c sys/choice.c sys/compile.c sys/device.c sys/errors.c sys/log.c sys/objects.c sys/options.c sys/queue.c)
set_target_properties(sumac PROPERTIES ARCHIVE_OUTPUT_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
target_include_directories(sumac PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(sumac PRIVATE ${SUMAC_SOURCE_OPTIONS})
target_link_libraries(sumac PUBLIC sumac-core PETSc::PETSc PRIVATE ${PETSC_LAPACK_LIBRARIES})
