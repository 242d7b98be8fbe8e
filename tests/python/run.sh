#!/usr/bin/env bash
# Runs a program with the Python whose petsc4py has this PETSc.
# Usage: MPIEXEC=mpiexec PETSC_DIR=<prefix> run.sh <ranks> <program>
set -euo pipefail
is_ours='import os, petsc4py; assert os.path.samefile(petsc4py.get_config()["PETSC_DIR"], os.environ["PETSC_DIR"])'
for interpreter in python3 /usr/bin/python3 "$PETSC_DIR/bin/python3"; do
  if "$interpreter" -c "$is_ours" 2>/dev/null; then
    exec "$MPIEXEC" -n "$1" "$interpreter" "$2"
  fi
done
echo "This PETSc came without petsc4py. Debian's is in the package python3-petsc4py."
exit 1
