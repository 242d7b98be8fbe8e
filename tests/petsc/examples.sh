#!/usr/bin/env bash
# Tests that run the examples as a user does.
# Usage: MPIEXEC=mpiexec examples.sh <programs folder> <test>
set -euo pipefail
shopt -s inherit_errexit
programs=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# run <ranks> <example> <options>
run() {
  "$MPIEXEC" -n "$1" "$programs/$2" -products 0 "${@:3}"
}

error() {
  run "$@" | tee -a /dev/stderr | sed -n 's/^L2 error: //p'
}

# expect_order <order> <coarse box> <fine box, with cells half as wide> <arguments of run>
expect_order() {
  local coarse fine
  coarse=$(error "${@:4}" -distort 0.1 -dm_plex_box_faces "$2")
  fine=$(error "${@:4}" -distort 0.1 -dm_plex_box_faces "$3")
  expect_ratio "$1" "$coarse" "$fine"
}

# expect_ratio <order> <coarse error> <fine error>
expect_ratio() {
  awk -v coarse="$2" -v fine="$3" -v expected="$1" 'BEGIN {
    order = log(coarse / fine) / log(2)
    print "order", order, "for", expected
    exit !(order > expected - 0.3 && order < expected + 0.3)
  }'
}

# expect_lines <file> <patterns>
expect_lines() {
  local pattern
  for pattern in "${@:2}"; do
    grep -qE -- "$pattern" "$1" || { cat "$1" && echo "No line matches: $pattern" && exit 1; }
  done
}

poisson_converges() {
  expect_order 2 16,16 32,32 1 poisson -petscspace_degree 1
  expect_order 5 6,6 12,12 2 poisson -petscspace_degree 4 -ksp_rtol 1e-13
  expect_order 3 4,4,4 8,8,8 2 poisson -petscspace_degree 2 -dm_plex_dim 3
}

elasticity_converges() {
  expect_order 4 6,6 12,12 2 elasticity -petscspace_degree 3
  expect_order 3 4,4,4 8,8,8 1 elasticity -petscspace_degree 2 -dm_plex_dim 3
}

dg_converges() {
  local hexahedra=(dg -petscspace_degree 2 -dm_plex_dim 3 -pc_type sumac -mat_sumac_strict)
  local tetrahedra=(dg -petscspace_degree 2 -dm_plex_filename "$work/cube.msh" -distort 0.1 -pc_type sumac)
  expect_order 3 4,4,4 8,8,8 3 "${hexahedra[@]}"
  expect_order 5 6,6 12,12 1 dg -petscspace_degree 4 -ksp_rtol 1e-13
  printf '%s\n' \$MeshFormat '2.2 0 8' \$EndMeshFormat \$Nodes 8 '1 0 0 0' '2 1 0 0' '3 0 1 0' '4 1 1 0' '5 0 0 1' '6 1 0 1' \
    '7 0 1 1' '8 1 1 1' \$EndNodes \$Elements 5 '1 4 2 1 1 1 2 3 5' '2 4 2 1 1 4 3 2 8' '3 4 2 1 1 6 2 5 8' '4 4 2 1 1 7 5 3 8' \
    '5 4 2 1 1 2 3 5 8' \$EndElements >"$work/cube.msh"
  expect_ratio 3 "$(error 1 "${tetrahedra[@]}" -dm_refine 2)" "$(error 3 "${tetrahedra[@]}" -dm_refine 3)"
  expect_iterations 20 1 dg -petscspace_degree 6 -distort 0.15
}

moves_a_vortex() {
  local vortex=(vortex -petscspace_degree 2 -ts_dt 0.01 -ts_max_time 0.5)
  run 1 "${vortex[@]}" -dm_plex_box_faces 32,32 >"$work/coarse"
  run 3 "${vortex[@]}" -dm_plex_box_faces 64,64 >"$work/fine"
  expect_lines "$work/fine" '^Change of the mass: (0[.]0e[+]00|.*e-1[3-9])$'
  expect_ratio 3 "$(sed -n 's/^L2 error: //p' "$work/coarse")" "$(sed -n 's/^L2 error: //p' "$work/fine")"
}

views_describe() {
  run 2 poisson -dm_plex_box_faces 5,4 -distort 0.15 -products 2 -ksp_view -log_view >"$work/view"
  expect_lines "$work/view" 'type: sumac' 'back end: (cpu|cuda|hip)' 'sums: deterministic' 'memory: [0-9.]+ MB' \
    'a rank sends 1.0 messages and [1-9][0-9]+ bytes' 'multilinear' '^MatMult rate: [0-9]' '^SumacSetUp ' '^SumacApply +[0-9]+ +[0-9.]+ +[^ ]+ +[^ ]+ +[1-9]'
  run 1 poisson -dm_plex_box_faces 5,4 -distort 0.15 -help >"$work/help"
  expect_lines "$work/help" -mat_sumac_backend -mat_sumac_deterministic -mat_sumac_precompile
}

# expect_iterations <most> <arguments of run>
expect_iterations() {
  run "${@:2}" -dm_plex_dim 3 -dm_plex_box_faces 6,6,6 -ksp_rtol 1e-8 -pc_type sumac -mat_sumac_strict | tee /dev/stderr |
    awk -v most="$1" '/^Iterations: [0-9]+$/ { good = $2 <= most } END { exit !good }'
}

few_iterations() {
  expect_iterations 15 2 poisson -petscspace_degree 4
  expect_iterations 15 2 poisson -petscspace_degree 4 -mat_sumac_deterministic false
  expect_iterations 30 1 poisson -petscspace_degree 4 -dm_plex_box_upper 10,1,1
  expect_iterations 40 2 poisson -petscspace_degree 4 -pc_sumac_type lor
  expect_iterations 20 1 elasticity -petscspace_degree 2
  expect_iterations 45 2 elasticity -petscspace_degree 2 -nu 0.49
  run 1 poisson -petscspace_degree 4 -pc_type sumac -sumac_mg_levels_ksp_max_it 7 -sumac_mg_coarse_pc_type lu -ksp_view >"$work/view"
  expect_lines "$work/view" 'level 1: degree 2, matrix-free' 'level 0: degree 1, assembled' 'type: sumacchebyshev' \
    'fused, on' 'maximum iterations=7' 'type: lu'
}

# Newton's method takes so few steps only with the right Jacobian. An assembled one has to give the same shape.
bends_a_beam() {
  local beam=(hyperelasticity -dm_plex_dim 3 -dm_plex_box_faces "8,2,2" -dm_plex_box_upper "4,1,1") assembled=aij
  [[ ${PETSC_OPTIONS:-} == *"-dm_vec_type cuda"* ]] && assembled=aijcusparse
  [[ ${PETSC_OPTIONS:-} == *"-dm_vec_type hip"* ]] && assembled=aijhipsparse
  [[ ${PETSC_OPTIONS:-} == *"-dm_vec_type kokkos"* ]] && assembled=aijkokkos
  run 2 "${beam[@]}" -vtu "$work/beam.vtu" -mat_sumac_strict >"$work/ours"
  run 2 "${beam[@]}" -mat_type "$assembled" >"$work/theirs"
  expect_lines "$work/ours" '^Load step 2: [0-9] Newton steps' '^Largest .*: 1\.2' "$(grep '^Largest' "$work/theirs" | cut -c 1-44)"
  expect_lines "$work/beam.vtu" 'UnstructuredGrid' 'Name="solution'
}

# Without rotations on its coarse level, this takes three times as many iterations.
slender_beam() {
  run 2 hyperelasticity -dm_plex_dim 3 -dm_plex_box_faces 32,4,4 -dm_plex_box_upper 8,1,1 -traction 0,1e-6,0 -load_steps 1 \
    -snes_type ksponly -ksp_rtol 1e-8 >"$work/out"
  expect_lines "$work/out" ' steps, [12]?[0-9] iterations$'
}

compares() {
  PROGRAMS=$programs LAUNCHER="$MPIEXEC -n 2" "$(dirname "${BASH_SOURCE[0]}")/../../scripts/compare" poisson \
    -dm_plex_box_faces 3,3,3 | tee "$work/table"
  [[ $(grep -cE '^\| (jacobi|pmg|lor|assembled|aij)( \| [0-9.]+){2} \| [1-9][0-9]*( \| [0-9.]+){4} \|$' "$work/table") == 5 ]]
}

# The chip is a disk with a radius of 12 mm, which only curved cells get right to four digits.
cools_a_chip() {
  command -v gmsh >/dev/null || { echo "There is no Gmsh." && exit 1; }
  gmsh -v 2 -3 -order 2 -setnumber fins 5 -setnumber size 0.005 "$(dirname "${BASH_SOURCE[0]}")/../../examples/heat_sink.geo" \
    -o "$work/sink.msh"
  run 3 heat_sink -dm_plex_filename "$work/sink.msh" -mat_sumac_strict -vtu "$work/sink.vtu" >"$work/copper"
  expect_lines "$work/copper" '^Heat: 67.8[56] W from the chip, 67.8[56] W to the air' '^Iterations: [1-3]?[0-9]$'
  expect_lines "$work/sink.vtu" 'Name="solution'
  run 1 heat_sink -dm_plex_filename "$work/sink.msh" -core 200 >"$work/aluminium"
  awk '/^Hottest/ { t[n++] = $2 } END { exit !(t[1] > t[0] + 1) }' "$work/copper" "$work/aluminium"
}

# Straight cells cut the cylinder's corners, which shows in the drag's fourth digit.
flows_past_a_cylinder() {
  local order
  command -v gmsh >/dev/null || { echo "There is no Gmsh." && exit 1; }
  for order in 1 2; do
    gmsh -v 2 -2 -order $order -setnumber size 0.03 "$(dirname "${BASH_SOURCE[0]}")/../../examples/cylinder.geo" \
      -o "$work/$order.msh"
    run $((2 * order - 1)) cylinder -dm_plex_filename "$work/$order.msh" >"$work/$order"
  done
  expect_lines "$work/1" '^Newton steps: [4-6]$' '^Drag: 5[.]57[0-6]' '^Lift: 0[.]010[4-7]'
  expect_lines "$work/2" '^Newton steps: [4-6]$' '^Drag: 5[.]579' '^Lift: 0[.]0106'
  run 2 cylinder -dm_plex_filename "$work/2.msh" -periodic -ts_max_steps 4 -interval 2 -vtu "$work/flow.vtu" >"$work/out"
  expect_lines "$work/out" '^Time 0[.]020: drag 1[.][0-9]+, lift'
  expect_lines "$work/flow-0002.vtu" 'Name="solution.*velocity'
  run 1 cylinder -dm_plex_filename "$work/2.msh" -vtu "$work/steady.vtu" >"$work/out"
  python3 "$(dirname "${BASH_SOURCE[0]}")/vtu_area.py" "$work/steady.vtu" >"$work/area"
  expect_lines "$work/area" '^0[.]8942$'
}

# expect_failure <pattern> <arguments of run>
expect_failure() {
  if run "${@:2}" >"$work/out" 2>&1; then cat "$work/out" && exit 1; fi
  expect_lines "$work/out" "$1"
}

fails_without_a_solution() {
  expect_failure 'not converged after 2 iterations' 2 poisson -dm_plex_box_faces 5,4 -distort 0.15 -ksp_max_it 2
  expect_failure 'must be finite|value nan.* allowed bound' 1 heat_sink -flux nan # A recent PETSc refuses it first.
}

# The unit square as three quadrilaterals around a vertex.
reads_and_writes() {
  cat >"$work/a mesh.msh" <<'MESH'
$MeshFormat
2.2 0 8
$EndMeshFormat
$Nodes
7
1 0 0 0
2 1 0 0
3 1 1 0
4 0 1 0
5 0.5 0 0
6 0 0.5 0
7 0.4 0.4 0
$EndNodes
$Elements
3
1 3 2 1 1 1 5 7 6
2 3 2 1 1 5 2 3 7
3 3 2 1 1 6 7 3 4
$EndElements
MESH
  run 2 poisson -dm_plex_filename "$work/a mesh.msh" -dm_refine 3 -petscpartitioner_type simple \
    -vtu "$work/a solution.vtu" >"$work/out"
  expect_lines "$work/out" '^DoFs: 721$' '^L2 error: [0-9.]+e-0[4-9]$'
  expect_lines "$work/a solution.vtu" 'UnstructuredGrid' 'Name="solution'
}

# A compiler that notes which source it was given shows that none is compiled twice.
ranks_share() {
  cat >"$work/cc" <<COMPILER
#!/bin/sh
for argument; do
  case \$argument in *.c) cksum <"\$argument" >>"$work/compiled" ;; esac
done
exec cc "\$@"
COMPILER
  chmod +x "$work/cc"
  # No cache can be made under a file, so kernels can reach the other ranks only by message.
  SUMAC_CC=$work/cc SUMAC_CACHE_DIR=$work/cc/cache run 4 poisson -dm_plex_box_faces 5,4 -distort 0.15
  [[ -s $work/compiled && -z $(sort "$work/compiled" | uniq -d) ]]
}

# The fused solvers, the levels and the coarse matrix each add kernels for the second target to the cache.
compiles_for_amd() {
  local options solver before=0 after
  for options in "-ksp_type cg -pc_type none" "-ksp_type sumaccg -pc_type none" "-pc_type sumac"; do
    read -ra solver <<<"$options"
    SUMAC_CACHE_DIR=$work run 2 poisson -dm_plex_box_faces 4,3 -petscspace_degree 2 -mat_sumac_precompile gfx90a "${solver[@]}"
    after=$(grep -l amdgcn-amd-amdhsa--gfx90a "$work"/*.sumac | wc -l)
    ((after > before))
    before=$after
  done
  SUMAC_CACHE_DIR=$work run 1 vortex -dm_plex_box_faces 4,4 -petscspace_degree 1 -ts_max_steps 1 -mat_sumac_precompile gfx90a
  (($(grep -l amdgcn-amd-amdhsa--gfx90a "$work"/*.sumac | wc -l) > before))
}

# bps and assembly stop unless all contenders agree.
benchmarks_run() {
  "$MPIEXEC" -n 2 "$programs/bps" -problem bp2,bp5,neo_hooke -mesh curved -degree 2 -dofs 500 -iterations 2 >"$work/csv"
  expect_lines "$work/csv" '^bp2,curved,2,[0-9]+,2,sumac(,[0-9][0-9.e+-]*){9}$' '^bp5,.*,aij,' '^neo_hooke,.*,aij,'
  "$MPIEXEC" -n 2 "$programs/bps" -problem bp3 -mesh curved_tets -degree 2 -dofs 500 -iterations 2 >"$work/csv"
  expect_lines "$work/csv" '^bp3,curved_tets,2,.*,sumac,' '^bp3,curved_tets,2,.*,aij,'
  "$MPIEXEC" -n 2 "$programs/assembly" -degree 2 -dofs 500 -samples 1 >"$work/assembly"
  expect_lines "$work/assembly" '^sumac(,[0-9][0-9.e+-]*){3}$' '^petsc,'
  "$programs/products" -dofs 500 -samples 1 >"$work/products"
  expect_lines "$work/products" '^bp3,tets,1(,[0-9][0-9.e+-]*){6}$'
  "$programs/libceed_form" -degree 2 -dofs 500 -samples 1 >"$work/form"
  expect_lines "$work/form" '^libceed,recomputed,' '^libceed,stored,'
  "$programs/takeover" -degree 2 -dofs 500 -samples 1 >"$work/takeover"
  expect_lines "$work/takeover" '^traced(,[0-9][0-9.e+-]*){4}$' '^host,' '^hand-written,' '^energy,'
  "$programs/interior_penalty" -degree 2 -dofs 500 -samples 1 >"$work/faces"
  expect_lines "$work/faces" '^cells,' '^cells_and_faces(,[0-9][0-9.e+-]*){3}$'
  "$programs/solve" -degree 2 -dofs 500 -samples 1 >"$work/solve"
  expect_lines "$work/solve" '^sumac(,[0-9][0-9.e+-]*){8},$' '^aij,'
  "$MPIEXEC" -n 2 "$programs/solve" -solid 0 -kershaw 0.3 -degree 2 -dofs 2200 -samples 1 -aij 0 >"$work/solve"
  expect_lines "$work/solve" '^sumac,1331,'
  "$programs/projection" -dm_plex_box_faces 2,2,2 -petscspace_degree 2 >"$work/projection"
  expect_lines "$work/projection" '^rigid_body(,[0-9][0-9.e+-]*){3}$' '^new_insertion,'
  "$programs/scaling" -degree 2 -dofs 500 -samples 1 >"$work/scaling"
  expect_lines "$work/scaling" '^dofs,' '^solve_seconds,'
  "$MPIEXEC" -n 2 "$programs/overlap" -degree 2 -dofs 500 -samples 1 >"$work/overlap"
  expect_lines "$work/overlap" '^0.00,[0-9.]+,[0-9.]+$'
}

"$2"
