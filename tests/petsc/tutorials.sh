#!/usr/bin/env bash
# Runs PETSc's tutorials with and without the plugin, as a user does.
# Usage: MPIEXEC=mpiexec tutorials.sh <tutorials folder> <libsumac.so> <test>
set -euo pipefail
programs=$1
plugin=(-dll_append "$2")
choice=(-dm_mat_type sumac)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
here=$(dirname "${BASH_SOURCE[0]}")

skip() {
  echo "This PETSc came without $1"
  exit 1
}

# run <output file> <ranks> <tutorial> <options>
run() {
  [[ -x $programs/$3 ]] || skip "its tutorials. Debian's are in the package libpetsc<version>-dev-examples."
  "$MPIEXEC" -n "$2" "$programs/$3" -dm_plex_simplex 0 -petscpartitioner_type simple -snes_converged_reason \
    -ksp_converged_reason -snes_view_solution "ascii:$work/$1.u:ascii_matlab:append" "${@:4}" >"$work/$1" 2>&1 ||
    { cat "$work/$1" && return 1; }
}

# Expects the same Newton steps, Krylov iterations within 2% or one, and the same solutions.
# compare <arguments of run but the first>
compare() {
  local assembled=()
  # PETSc crashes where the vectors of its plain AIJ meet those of Kokkos.
  [[ ${PETSC_OPTIONS:-} == *"-dm_vec_type kokkos"* ]] && assembled=("${choice[0]}" aijkokkos)
  rm -f "$work"/*.u
  run theirs "$@" "${assembled[@]}"
  run ours "$@" "${plugin[@]}" "${choice[@]}" -mat_sumac_check "${strict[@]}"
  cat "$work/ours"
  paste <(grep ' solve ' "$work/theirs") <(grep ' solve ' "$work/ours") | awk -F '\t' '{
    n = split($1, theirs, " "); m = split($2, ours, " "); slack = theirs[1] == "Linear" ? theirs[n] / 50 + 1 : 0
    if ($0 ~ /DIVERGED/ || n != m || (theirs[n] - ours[m]) ^ 2 > slack ^ 2) { print "Unlike:", $0; bad = 1 }
  } END { exit bad || NR == 0 }'
  paste <(grep -E '^-?[0-9]' "$work/theirs.u") <(grep -E '^-?[0-9]' "$work/ours.u") | awk '{
    size += $1 ^ 2; error += ($1 - $2) ^ 2
  } END { print "The solutions differ by", sqrt(error / size); exit !(size > 0 && error <= 1e-13 * size) }'
}

expect() {
  grep -qE -- "$1" "$work/ours" || { echo "No line matches: $1" && exit 1; }
}

expect_checks_pass() {
  expect '^sumac check: the Jacobian'
  expect '^sumac check: the residual'
  ! grep '^sumac: a function is called on the host' "$work/ours" || exit 1
  sed -n 's/^sumac check: .* by //p' "$work/ours" | tr ' ' '\n' | awk '!/^\(/ && !($1 + 0 < 1e-12 && /^[0-9]/) { exit 1 }'
}

# matrix_free <tutorial> <options>
matrix_free() {
  local strict=(-mat_sumac_strict) ranks
  for ranks in 1 3; do
    compare "$ranks" "$1" -ksp_rtol 1e-10 -pc_type jacobi "${@:2}"
    expect_checks_pass
  done
}

strict=()
square=(-dm_plex_box_faces "4,4")
cube=(-dm_plex_dim 3 -dm_plex_box_faces "3,2,2")
from_file=(-dm_plex_filename "$work/two.msh" -dm_plex_boundary_label marker -dm_refine_pre 2)
stokes=("${square[@]}" -sol trig -vel_petscspace_degree 2 -pres_petscspace_degree 1 -snes_rtol 1e-7)

ex12() {
  matrix_free ex12 -run_type full "${square[@]}" -petscspace_degree 2 -variable_coefficient nonlinear -nonzero_initial_guess
  matrix_free ex12 -run_type full "${square[@]}" -petscspace_degree 2 -variable_coefficient field -mat_petscspace_degree 1
}

ex13() {
  matrix_free ex13 "${cube[@]}" -potential_petscspace_degree 3 -ksp_type cg
  write_triangles '1 2 3' '1 3 4'
  matrix_free ex13 "${from_file[@]}" -potential_petscspace_degree 3 -ksp_type cg
}

ex17() {
  matrix_free ex17 "${cube[@]}" -sol_type elas_trig -displacement_petscspace_degree 2 -ksp_type cg
  matrix_free ex17 "${square[@]}" -sol_type elas_axial_disp -dm_plex_separate_marker -displacement_petscspace_degree 2
}

ex62() {
  matrix_free ex62 "${stokes[@]}" -pc_use_amat -pc_type fieldsplit -pc_fieldsplit_type schur -ksp_type fgmres \
    -pc_fieldsplit_off_diag_use_amat -fieldsplit_velocity_pc_type jacobi -fieldsplit_velocity_ksp_type cg \
    -fieldsplit_velocity_ksp_rtol 1e-12 -fieldsplit_pressure_pc_type jacobi -fieldsplit_pressure_ksp_type preonly
}

# Both turn the channel, and the velocity's components with it by a basis transform.
channel=("${square[@]}" -dm_plex_separate_marker -vel_petscspace_degree 2 -pres_petscspace_degree 1 -snes_rtol 1e-8
  -ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_type schur -fieldsplit_pressure_pc_type none
  -fieldsplit_pressure_ksp_type preonly)

ex71() {
  matrix_free ex71 "${channel[@]}" -u_0 0.125 -alpha 0.3927 -fieldsplit_velocity_pc_type jacobi \
    -fieldsplit_velocity_ksp_type cg -fieldsplit_velocity_ksp_rtol 1e-12
}

ex76() {
  matrix_free ex76 "${channel[@]}" -temp_petscspace_degree 1 -theta 0.3927 -pc_fieldsplit_0_fields 0,2 \
    -pc_fieldsplit_1_fields 1 -fieldsplit_0_pc_type jacobi -fieldsplit_0_ksp_gmres_restart 200 -fieldsplit_0_ksp_rtol 1e-12
}

# It sets AIJ on its DM, so only -mat_type reaches its matrix.
ex77() {
  local choice=(-mat_type sumac)
  matrix_free ex77 -run_type full -dm_plex_dim 3 -dm_plex_box_faces 3,1,1 -def_petscspace_degree 2 -pres_petscspace_degree 1 \
    -elastMat_petscspace_degree 0 -wall_pres_petscspace_degree 0 -bc_fixed 1 -bc_pressure 2 -wall_pressure 0.1 \
    -snes_rtol 1e-7 -pc_type fieldsplit -pc_fieldsplit_type schur -ksp_type fgmres -fieldsplit_deformation_pc_type jacobi \
    -fieldsplit_deformation_ksp_gmres_restart 200 -fieldsplit_deformation_ksp_rtol 1e-12 \
    -fieldsplit_pressure_pc_type none -fieldsplit_pressure_ksp_type preonly
}

ex45() {
  matrix_free ex45 "${square[@]}" -sol_type quadratic_trig -temp_petscspace_degree 2 -ts_type beuler -ts_max_steps 3 \
    -ts_dt 0.1 -ksp_type cg
}

solvers() {
  local poisson=(ex13 -potential_petscspace_degree 2 -ksp_rtol 1e-10)
  compare 1 "${poisson[@]}" "${square[@]}" -pc_type ilu
  expect '^sumac: an assembled copy of the matrix is made, in up to 1 MB, since the preconditioner ilu needs entries'
  compare 3 "${poisson[@]}" "${square[@]}" -dm_refine 1 -pc_type gamg
  compare 1 "${poisson[@]}" "${square[@]}" -pc_type icc
  if "$programs/ex13" -dm_plex_simplex 0 -help | grep -- '-pc_type .* hypre' >/dev/null; then
    compare 1 "${poisson[@]}" "${square[@]}" -pc_type hypre
  fi
  compare 3 "${poisson[@]}" "${square[@]}" -dm_refine_hierarchy 2 -pc_type mg -mg_levels_pc_type jacobi \
    -mg_coarse_ksp_type cg -mg_coarse_pc_type jacobi -mg_coarse_ksp_rtol 1e-12
  [[ $(grep -c '^sumac check: the Jacobian' "$work/ours") -ge 3 && $(grep -c 'needs entries' "$work/ours") == 0 ]]
  compare 1 "${poisson[@]}" "${square[@]}" -dm_refine_hierarchy 1 -pc_type mg -pc_mg_galerkin
  compare 1 "${poisson[@]}" "${square[@]}" -snes_convergence_estimate -convest_num_refine 1 -pc_type jacobi
  expect_checks_pass
  compare 1 "${poisson[@]}" "${square[@]}" -snes_mf_operator -pc_type jacobi -ksp_rtol 1e-5 -snes_rtol 1e-9
  expect_checks_pass
  compare 1 ex62 "${stokes[@]}" -pc_use_amat -pc_type fieldsplit -pc_fieldsplit_type schur -ksp_rtol 1e-10 \
    -fieldsplit_velocity_pc_type lu -fieldsplit_pressure_pc_type lu
  compare 1 ex62 "${stokes[@]}" -pc_use_amat -pc_type fieldsplit -pc_fieldsplit_type schur -ksp_rtol 1e-10 -ksp_view \
    -pc_fieldsplit_off_diag_use_amat -pc_fieldsplit_schur_precondition self -fieldsplit_velocity_pc_type lu \
    -fieldsplit_pressure_pc_type none -fieldsplit_pressure_ksp_type preonly
  grep -A2 '^ *A10$' "$work/ours" | grep -q 'type: sumac' # self multiplies no block, so the operator's stay matrix-free.
  compare 1 "${poisson[@]}" "${square[@]}" -pc_type jacobi -mat_sumac_residual false
  [[ $(grep -c '^sumac check: the residual' "$work/ours") == 0 ]]
}

# Preconditioners that multiply matrices. ex62 has an operator and a second matrix for them.
products() {
  compare 2 ex13 "${square[@]}" -potential_petscspace_degree 2 -ksp_rtol 1e-10 -dm_refine_hierarchy 1 -pc_type mg \
    -pc_mg_galerkin -mg_levels_pc_type jacobi -mg_coarse_ksp_type cg -mg_coarse_pc_type jacobi -mg_coarse_ksp_rtol 1e-12
  compare 1 ex62 "${stokes[@]}" -ksp_rtol 1e-10 -ksp_type fgmres -pc_use_amat -pc_type fieldsplit -pc_fieldsplit_type schur \
    -pc_fieldsplit_off_diag_use_amat -pc_fieldsplit_schur_precondition selfp -fieldsplit_velocity_pc_type lu \
    -fieldsplit_pressure_pc_type jacobi -fieldsplit_pressure_ksp_type preonly
  expect '^sumac: an assembled copy .* needs entries'
}

# expect_iterations <most> <ranks> <tutorial> <options>
expect_iterations() {
  run ours "${@:2}" "${plugin[@]}" "${choice[@]}" -ksp_rtol 1e-8 -snes_rtol 1e-6
  cat "$work/ours"
  expect '^ *Nonlinear solve converged'
  awk -v most="$1" '/^ *Linear solve/ { count++; bad += !/ converged/ || $NF > most } END { exit bad || !count }' "$work/ours"
}

preconditioners() {
  local box=(-dm_plex_dim 3 -dm_plex_box_faces "5,5,5" -ksp_type cg -pc_type sumac -mat_sumac_strict)
  expect_iterations 15 3 ex13 "${box[@]}" -potential_petscspace_degree 3
  expect_iterations 40 1 ex13 "${box[@]}" -potential_petscspace_degree 3 -pc_sumac_type lor
  expect_iterations 20 3 ex17 "${box[@]}" -sol_type elas_trig -displacement_petscspace_degree 2
  expect_iterations 15 3 ex12 -run_type full "${square[@]}" -petscspace_degree 2 -variable_coefficient nonlinear \
    -nonzero_initial_guess -pc_type sumac -mat_sumac_strict
  expect_iterations 60 3 ex62 "${stokes[@]}" -ksp_type fgmres -ksp_gmres_restart 60 -pc_type fieldsplit -pc_fieldsplit_type schur \
    -pc_fieldsplit_schur_fact_type upper -pc_fieldsplit_off_diag_use_amat -fieldsplit_velocity_ksp_type preonly \
    -fieldsplit_velocity_pc_type sumac -fieldsplit_pressure_ksp_type preonly -fieldsplit_pressure_pc_type jacobi \
    -mat_sumac_strict
}

# write_triangles <vertices> <vertices>
write_triangles() {
  printf '%s\n' \$MeshFormat '2.2 0 8' \$EndMeshFormat \$Nodes 4 '1 0 0 0' '2 1 0 0' '3 0.8 0.7 0' '4 0 0.9 0' \$EndNodes \
    \$Elements 2 "1 2 2 1 1 $1" "2 2 2 1 1 $2" \$EndElements >"$work/two.msh"
}

ex24() {
  local mixed=(ex24 -sol_type quadratic -potential_petscspace_degree 0 -ksp_type gmres -ksp_gmres_restart 200 -pc_type none
    -field_petscspace_degree 1) d
  local rt0=(-field_petscspace_type sum -field_petscspace_variables 2 -field_petscspace_components 2
    -field_petscspace_sum_spaces 2 -field_petscspace_sum_concatenate -field_petscdualspace_form_degree -1
    -field_petscdualspace_order 1 -field_petscdualspace_lagrange_trimmed -field_petscfe_default_quadrature_order 2)
  for d in 0 1; do
    rt0+=("-field_sumcomp_${d}_petscspace_"{variables\ 2,type\ tensor,tensor_spaces\ 2,tensor_uniform\ 0}
      "-field_sumcomp_${d}_tensorcomp_"{$d"_petscspace_degree 1",$((1 - d))"_petscspace_degree 0"})
  done
  read -ra rt0 <<<"${rt0[*]}"
  matrix_free "${mixed[@]}" -dm_plex_box_faces 3,3 "${rt0[@]}"
  write_triangles '1 2 3' '1 3 4'
  matrix_free "${mixed[@]}" "${from_file[@]}" -field_petscdualspace_type bdm -ksp_gmres_modifiedgramschmidt
}

falling_back() {
  local poisson=(ex13 "${square[@]}" -potential_petscspace_degree 2 -ksp_rtol 1e-10)
  compare 2 "${poisson[@]}" -pc_type jacobi -snes_fd_color
  expect '^sumac: .*coloring'
  expect_iterations 30 2 "${poisson[@]}" -snes_fd_color -pc_type sumac
  expect '^sumac: -pc_type sumac goes on as assembled'
  run ours 1 "${poisson[@]}" -snes_fd_color "${plugin[@]}" "${choice[@]}" -mat_sumac_strict >/dev/null && exit 1
  expect 'mat_sumac_strict forbids .* coloring'
  compare 1 ex45 "${square[@]}" -sol_type quadratic_trig -temp_petscspace_degree 2 -ts_type irk -ts_max_steps 2 -ts_dt 0.1 \
    -pc_type pbjacobi -ksp_rtol 1e-10 -snes_type ksponly
  expect '^sumac: .* irk takes only aij'
  expect_iterations 100 1 ex62 "${stokes[@]}" -petscds_jac_pre 0 -ksp_type fgmres -pc_type fieldsplit -pc_fieldsplit_type schur \
    -pc_fieldsplit_schur_precondition selfp -fieldsplit_velocity_pc_type sumac -fieldsplit_pressure_pc_type jacobi
  [[ $(grep -c 'goes on as assembled' "$work/ours") == 0 ]]
  run ours 1 ex62 "${stokes[@]}" -petscds_jac_pre 0 -pc_type sumac "${plugin[@]}" "${choice[@]}" -mat_sumac_strict >/dev/null && exit 1
  expect 'saddle point. Use -pc_type fieldsplit'
  SUMAC_CC=absent SUMAC_CACHE_DIR=$work compare 2 ex13 "${square[@]}" -potential_petscspace_degree 2 -ksp_rtol 1e-10
  [[ $(grep -c '^sumac: .*no C compiler' "$work/ours") == 1 ]]
  compare 1 ex13 "${square[@]}" -potential_petscspace_degree 1 -snes_fd_color -snes_fd_color_use_mat -pc_type lu
  expect '^sumac: .*coloring'
}

fortran() {
  local library=$programs/libproblem.so programs=$work compiler flags libraries
  compiler=$(pkg-config --variable=fcompiler "$PETSC_MODULE")
  "$compiler" --version &>/dev/null || skip "a Fortran compiler."
  read -ra flags <<<"$(pkg-config --cflags-only-I "$PETSC_MODULE") $(pkg-config --variable=fflags_extra "$PETSC_MODULE")"
  read -ra libraries < <(pkg-config --libs "$PETSC_MODULE")
  "$compiler" -o "$work/solve" "${flags[@]}" "$here/languages/solve.F90" "$library" "${libraries[@]}" \
    "-Wl,-rpath,${library%/*}:$(pkg-config --variable=libdir "$PETSC_MODULE")"
  # PETSc splits a Fortran program's arguments at spaces.
  ln -s "${plugin[1]%/*}" "$work/lib"
  plugin[1]=$work/lib/libsumac.so
  matrix_free solve "${square[@]}"
}

python() {
  local library=$programs/libproblem.so programs=$work interpreter
  interpreter=$("$here/../python/find.sh") || skip "petsc4py. Debian's is in the package python3-petsc4py."
  printf '#!/usr/bin/env bash\nexec %q %q %q "$@"\n' "$interpreter" "$here/languages/solve.py" "$library" >"$work/solve"
  chmod +x "$work/solve"
  matrix_free solve "${square[@]}"
}

whole_run() {
  [[ -x $programs/ex13 ]] || skip "its tutorials."
  "$here/../../bench/whole_run.py" "$programs/ex13" "${plugin[1]}" --nodes 6 --degrees 2 --samples 1 >"$work/ours"
  expect '^2,125(,[0-9.]+){3}$'
}

unchosen() {
  local options=(ex13 "${square[@]}" -potential_petscspace_degree 2 -snes_monitor -ksp_monitor -snes_view -pc_type gamg)
  run theirs 2 "${options[@]}"
  run ours 2 "${options[@]}" "${plugin[@]}"
  diff "$work/theirs" "$work/ours"
}

"$3"
