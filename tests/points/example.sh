#!/usr/bin/env bash
# Runs the example on three ranks, and checks that it keeps its particles and their mass, what it writes, and what it
# refuses.
# Usage: example.sh <program>
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$MPIEXEC" -n 3 "$1" -dm_plex_box_faces 6,6 -particles 10 -steps 8 -dt 0.05 -output "$work/blob" -output_every 8 |
  tee "$work/log"
[[ $(awk '$1 == "step" && $3 == 360 && $NF ~ /^[0-9]/ && $NF < 1e-12' "$work/log" | wc -l) == 9 ]]
grep -aq density "$work/blob-0008.vtu"

[[ $(grep -vc '<' "$work/blob-0008.vtp") == $((4 * 360)) ]]

# Particles have changed ranks: the first piece has other masses than at the start, and all pieces the same ones.
masses() { sed -n "/Name=\"mass\"/,/<\/DataArray/{/^[0-9]/p; $2}" "$work/blob-$1.vtp" | sort | cksum; }
[[ $(masses 0000 '/<\//q') != "$(masses 0008 '/<\//q')" && $(masses 0000 '') == "$(masses 0008 '')" ]]

# expect_refusal <pattern> <options>
program=$1
expect_refusal() {
  if "$MPIEXEC" -n 2 "$program" -dm_plex_box_faces 4,4 -steps 1 "${@:2}" >"$work/log" 2>&1; then exit 1; fi
  grep -E -- "$1" "$work/log" || { cat "$work/log" && exit 1; }
}
expect_refusal '-dt must be finite|value nan.* allowed bound' -dt nan # A recent PETSc refuses it first.
expect_refusal 'particles left the mesh' -dt 5
expect_refusal '2\^31 coordinates or more' -particles 536870912
expect_refusal 'misses the blob' -dm_plex_box_lower 10,10 -dm_plex_box_upper 11,11
