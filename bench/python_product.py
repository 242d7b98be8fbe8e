#!/usr/bin/env python3
"""Times the Jacobian's product for a neo-Hookean solid whose energy is in Python, against the same in C."""

import time
from typing import Any

import numpy as np
from petsc4py import PETSc

import sumac


def neo_hookean(material: Any, H: Any) -> Any:
    F = np.eye(3) + H
    log_J = np.log(np.linalg.det(F))
    return material[0] / 2 * log_J**2 + material[1] * ((np.sum(F * F) - 3) / 2 - log_J)


def main() -> None:
    options = PETSc.Options()
    dm = PETSc.DMPlex().createBoxMesh([options.getInt("cells", 12)] * 3, simplex=False)
    dm.setMatType("sumac")
    dm.setFromOptions()
    dm.setField(0, PETSc.FE().createLagrange(3, 3, False, options.getInt("degree", 2), PETSc.DETERMINE))
    dm.createDS()
    sumac.add_term(dm, "python", neo_hookean, [sumac.gradient()], [sumac.Integral()], parameters=[1, 1])
    sumac.add_term(dm, "c", sumac.CFunction("neo_hookean"), [sumac.gradient()], [sumac.Integral()], parameters=[1, 1])
    u = sumac.project(dm, lambda x: 0.1 * np.sin(x[::-1]))
    matrices = [sumac.compute_jacobian(dm, form, u) for form in ("python", "c")]
    y, best = u.duplicate(), [np.inf, np.inf]
    for _ in range(options.getInt("samples", 50)):
        for k, matrix in enumerate(matrices):
            start = time.perf_counter()
            matrix.mult(u, y)
            y.norm()  # It waits for a GPU.
            best[k] = min(best[k], time.perf_counter() - start)
    PETSc.Sys.Print(
        f"dofs,python_ms,c_ms,ratio\n{u.size},{1e3 * best[0]:.3g},{1e3 * best[1]:.3g},{best[0] / best[1]:.3f}"
    )


if __name__ == "__main__":
    main()
