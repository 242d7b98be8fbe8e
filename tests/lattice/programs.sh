#!/usr/bin/env bash
# Tests that run the cavity and the benchmark as a user does.
# Usage: MPIEXEC=mpiexec programs.sh <programs folder> <test>
set -euo pipefail
shopt -s inherit_errexit
here=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd) programs=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# cavity <ranks> <options>
cavity() {
  "$MPIEXEC" -n "$1" "$programs/cavity" "${@:2}"
}

# stops <words> <arguments of cavity>
stops() {
  if cavity "${@:2}" >log 2>&1; then echo "It did not fail: ${*:2}" && exit 1; fi
  grep -F -- "$1" log || { cat log && exit 1; }
}

near_ghia() {
  awk -F, '
    FNR == NR && FNR == 1 { bad = $0 != "y,u"; next }
    FNR == NR { y[++n] = $1; u[n] = $2; if (n > 1 && y[n] <= y[n - 1]) bad = 1; next }
    /^#/ { next }
    {
      for (j = 2; j < n && y[j] < $1; j++);
      miss = u[j - 1] + (u[j] - u[j - 1]) * ($1 - y[j - 1]) / (y[j] - y[j - 1]) - $2
      if (miss < 0) miss = -miss
      if (miss < 0.015) near++
      if (miss > worst) worst = miss
    }
    END { print "largest difference from the table:", worst; exit bad || near != 17 || y[1] != 0 || y[n] != 1 }
  ' "$1" "$here/ghia.csv"
}

matches_ghia() {
  for ranks in 1 2; do
    cavity $ranks -da_grid_x 97 -da_grid_y 97 -reynolds 100 -profile "u $ranks.csv" -vtk "flow $ranks.vts" >log
    grep -E '^step +2000: change' log
    grep -x 'The flow is steady.' log
    near_ghia "u $ranks.csv"
    grep -aq 'Name="velocity" NumberOfComponents="3"' "flow $ranks.vts"
  done
  cmp "u 1.csv" "u 2.csv"
}

restarts_and_stops() {
  local small=(-da_grid_x 18 -da_grid_y 21 -reynolds 20)

  stops "not steady after -max_steps 202" 1 "${small[@]}" -max_steps 202 -profile whole.csv
  stops "not steady" 3 "${small[@]}" -max_steps 101 -save state
  stops "step      202" 2 "${small[@]}" -max_steps 101 -load state -save state -profile resumed.csv
  cmp whole.csv resumed.csv
  stops "the flow blew up" 2 -da_grid_x 33 -da_grid_y 33 -reynolds 1e6 -profile whole.csv
  cmp whole.csv resumed.csv
  stops "-reynolds is -5" 1 -reynolds -5
  stops "lost in the rounding of float" 1 -reynolds 0.001 -float
  stops "cannot write absent/u.csv" 2 -profile absent/u.csv
}

# Looks at the code that the compiler made for the benchmark's collision.
uses_simd() {
  if [[ $(uname -m) != x86_64 ]] || ! command -v objdump; then exit 77; fi
  cat >cc <<END
#!/bin/sh
"${SUMAC_CC:-cc}" "\$@" || exit
if grep -q WANTED_bgk "\$2/main.c"; then cp "\$4" bgk.so; fi
END
  chmod +x cc
  SUMAC_CC=$work/cc SUMAC_CACHE_DIR=$work/cache "$programs/lattice" -backend cpu -size 16 -steps 2 | tee log
  grep -qE '^ratio: [0-9]' log
  objdump -d bgk.so | awk '
    /\tv?(mul|fn?madd[0-9]*|fn?msub[0-9]*)ps/ { packed++ }
    /\tv?(mul|fn?madd[0-9]*|fn?msub[0-9]*)ss/ { single++ }
    END { print packed + 0, "packed and", single + 0, "single products"; exit !(packed >= 50 && single < 10) }'
}

"$2"
