#!/usr/bin/env bash
# Runs the examples' /*TEST blocks under PETSc's own harness, on the programs that CMake built.
# Usage: harness.sh <PETSc's prefix> <examples folder> <programs folder>
set -euo pipefail
prefix=$1 examples=$2 programs=$3

# An installed PETSc, or one that was built in its source tree.
if [[ -d $prefix/share/petsc/examples/config ]]; then
  generator=("$prefix/share/petsc/examples/config/gmakegentest.py" --petsc-dir="$prefix" --petsc-arch=)
else
  generator=("$prefix/../config/gmakegentest.py" --petsc-dir="${prefix%/*}" --petsc-arch="${prefix##*/}")
fi
if [[ ! -f ${generator[0]} ]]; then
  echo "This PETSc came without its test harness. Debian's is in the package libpetsc<version>-dev-examples."
  exit 77
fi

# The harness cannot take paths with spaces, and looks only in folders that are named as PETSc's are.
work=$(mktemp -d /tmp/sumac-harness.XXXXXX)
trap 'rm -rf "$work"' EXIT
sources=$work/src/snes/tutorials scripts=$work/tests/snes/tutorials
mkdir -p "$sources"
cp -r "$examples"/{poisson.c,elasticity.c,hyperelasticity.c,output} "$sources"
touch "$sources/makefile"
python3 "${generator[@]}" --srcdir="$work/src" --testdir="$work/tests"
ln -s "$programs"/{poisson,elasticity,hyperelasticity} "$scripts"

export PETSCMPIEXEC=$MPIEXEC
for script in "$scripts"/run*.sh; do
  bash "$script" -t 300
done | tee "$work/log"
for expected in "$examples"/output/*.out; do
  grep -q "^ *ok diff-snes_tutorials-$(basename "$expected" .out)" "$work/log"
done
if grep -qE '^ *not ok|# (SKIP|TODO)' "$work/log"; then exit 1; fi
