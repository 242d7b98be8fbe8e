#!/usr/bin/env bash
# Runs the example on three ranks, and checks that it keeps its particles and their mass, and what it writes.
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
