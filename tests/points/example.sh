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

# Each rank starts with 120 particles, and some have changed ranks since.
counts() { sed -n 's/.*NumberOfPoints="\([0-9]*\)".*/\1/p' "$work/blob-$1.vtp" | paste -sd +; }
[[ $(($(counts 0008))) == 360 && $(counts 0008) != "$(counts 0000)" ]]
[[ $(grep -vc '<' "$work/blob-0008.vtp") == $((4 * 360)) ]]
