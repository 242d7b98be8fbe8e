#!/usr/bin/env bash
# Tests of a first run, which watch the compiler through a wrapper.
# Usage: MPIEXEC=mpiexec compiling.sh <programs folder> <test>
set -euo pipefail
shopt -s inherit_errexit
programs=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
poisson=("$programs/poisson" -products 0 -dm_plex_box_faces "4,3" -petscspace_degree 2 -pc_type sumac)
unset SUMAC_COMPILE_THREADS
export SUMAC_CC=$work/cc SUMAC_CACHE_DIR=$work/cache

# The wrapper notes its parent, the kind of kernel and the QFunction in the file "compiled". Then it runs the standard
# input, which has the kind in $kind.
write_compiler() {
  cat >"$work/cc" <<'COMPILER'
#!/bin/sh
cd "$(dirname "$0")" || exit
kind=$(sed -n 's/^#define SUMAC_KIND SUMAC_KERNEL_//p' "$2/main.c")
echo "$PPID ${kind:-ALONE} $(sed -n 's/^#define SUMAC_WANTED_\([a-z_]*\).*/\1/p' "$2/main.c")" >>compiled
COMPILER
  cat >>"$work/cc"
  chmod +x "$work/cc"
}

# The kernels of the diagonal, the transfer and the coarse matrix each wait until all have started.
hierarchy_compiles_at_once() {
  write_compiler <<'COMPILER'
case $kind in DIAGONAL | TRANSPOSE | MATRIX) ;; *) exec cc "$@" ;; esac
for try in $(seq 3000); do
  grep -q DIAGONAL compiled && grep -q TRANSPOSE compiled && grep -q MATRIX compiled && exec cc "$@"
  sleep 0.1
done
exit 1
COMPILER
  SUMAC_COMPILE_THREADS=8 "${poisson[@]}"
  diff <(cut -d ' ' -f 2- "$work/compiled" | sed 's/ $//' | LC_ALL=C sort) - <<'KERNELS'
ALONE
CHECK laplacian
DIAGONAL laplacian
MATRIX laplacian
PRODUCT laplacian
PRODUCT mass
PRODUCT source
PRODUCT squared_error
TRANSPOSE mass
KERNELS
}

# Two ranks that share two cores both compile, and neither runs two compilers at once.
ranks_share_cores() {
  local cores
  write_compiler <<'COMPILER'
mkdir "busy.$PPID" && cc "$@" && rmdir "busy.$PPID"
COMPILER
  cores=$(taskset -cp $$ | sed 's/.*: //' | tr , '\n' | while IFS=- read -r from to; do seq "$from" "${to:-$from}"; done)
  "$MPIEXEC" -n 2 taskset -c "$(head -n 2 <<<"$cores" | paste -sd ,)" "${poisson[@]}"
  [[ $(grep -E 'DIAGONAL|TRANSPOSE|MATRIX|mass' "$work/compiled" | cut -d ' ' -f 1 | sort -u | wc -l) == 2 ]]
}

rank_with_no_compiler_is_served() {
  local ours
  write_compiler <<<'exec cc "$@"'
  cat >"$work/launch" <<'LAUNCH'
[ "${OMPI_COMM_WORLD_RANK:-$PMI_RANK}" = 1 ] || export SUMAC_CC=absent SUMAC_CACHE_DIR="$SUMAC_CACHE_DIR-other"
exec "$@"
LAUNCH
  ours=$("$MPIEXEC" -n 2 sh "$work/launch" "${poisson[@]}")
  [[ $(grep 'L2 error' <<<"$ours") == $("$MPIEXEC" -n 2 "${poisson[@]}" | grep 'L2 error') ]]
}

progress_is_one_line() {
  local run=("$MPIEXEC" -n 2 "${poisson[@]}" -pc_type none)
  write_compiler <<<'exec cc "$@"'
  SUMAC_PROGRESS_SECONDS=soon "${run[@]}" >"$work/refused" 2>&1 && return 1
  grep -q "SUMAC_PROGRESS_SECONDS is 'soon'" "$work/refused"
  SUMAC_PROGRESS_SECONDS=0.001 "${run[@]}" 2>"$work/cold"
  [[ $(grep -c '^sumac: compiling kernels for cpu' "$work/cold") == 1 ]]
  SUMAC_PROGRESS_SECONDS=0 "${run[@]}" 2>"$work/warm"
  SUMAC_PROGRESS_SECONDS=inf "${run[@]}" -pc_type jacobi 2>"$work/never"
  [[ $(cat "$work/warm" "$work/never") != *"sumac: compiling"* ]]
}

benchmark_reports() {
  unset SUMAC_CC
  "$programs/first_run" -dim 2 -components 2 -degree 1 -pc_type jacobi >"$work/csv"
  grep -qE '^2,2,1,1,jacobi(,[0-9.]+){3}$' "$work/csv"
  [[ ! -e $SUMAC_CACHE_DIR ]]
}

"$2"
