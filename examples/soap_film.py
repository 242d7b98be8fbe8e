"""Finds the soap film on a wavy frame, which is the surface of least area, and plots it."""

import matplotlib.pyplot as plt
import numpy as np
from numpy.typing import NDArray
from petsc4py import PETSc

import sumac


def frame(x: NDArray[np.float64]) -> object:
    return 0.1 * np.cos(2 * np.pi * x[0]) - 0.1 * np.cos(2 * np.pi * x[1])


dm = PETSc.DMPlex().createBoxMesh([32, 32], simplex=False)
dm.setMatType("sumac")
dm.setField(0, PETSc.FE().createLagrange(2, 1, False, 2, PETSc.DETERMINE))
dm.createDS()
sumac.add_essential(dm, "marker", 1, frame)
sumac.add_term(dm, "area", lambda slope: np.sqrt(1 + slope @ slope), [sumac.gradient()], [sumac.Integral()])
sumac.set_snes_form(dm, "area")

snes = PETSc.SNES().create()
snes.setDM(dm)
snes.setFromOptions()
height = sumac.project(dm, frame)
snes.solve(None, height)
PETSc.Sys.Print(f"Area: {sumac.compute_integrals(dm, 'area', height)[0]:.4f}")

x, y = sumac.project(dm, lambda x: x[0]), sumac.project(dm, lambda x: x[1])
plt.subplot(projection="3d").plot_trisurf(x.array, y.array, height.array, cmap="viridis")
plt.savefig("soap_film.png")
