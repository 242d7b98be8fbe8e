"""A petsc4py program that knows nothing of Sumac. Usage: solve.py <library of problem.c> [PETSc options]"""

import ctypes
import sys

import petsc4py

petsc4py.init(sys.argv[1:])

from petsc4py import PETSc  # noqa: E402

mesh = PETSc.DMPlex().create()
mesh.setFromOptions()
assert ctypes.CDLL(sys.argv[1]).set_problem(ctypes.c_void_p(mesh.handle)) == 0
solver = PETSc.SNES().create()
solver.setDM(mesh)
solver.setFromOptions()
u = mesh.createGlobalVec()
solver.solve(None, u)
for each in (u, solver, mesh):
    each.destroy()
