#!/usr/bin/env bash
# Prints the path of the Python whose petsc4py has the PETSc in PETSC_DIR, or fails.
is_ours='import os, petsc4py; assert os.path.samefile(petsc4py.get_config()["PETSC_DIR"], os.environ["PETSC_DIR"])'
for interpreter in python3 /usr/bin/python3 "$PETSC_DIR/bin/python3"; do
  "$interpreter" -c "$is_ours" 2>/dev/null && command -v "$interpreter" && exit
done
exit 1
