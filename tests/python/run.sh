#!/usr/bin/env bash
# Runs a program with the Python whose petsc4py has this PETSc.
# Usage: MPIEXEC=mpiexec PETSC_DIR=<prefix> run.sh <ranks> <program>
set -euo pipefail
interpreter=$("$(dirname "$0")/find.sh") && exec "$MPIEXEC" -n "$1" "$interpreter" "$2"
echo "This PETSc came without petsc4py. Debian's is in the package python3-petsc4py."
exit 1
