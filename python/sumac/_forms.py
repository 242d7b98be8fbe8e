"""Evaluates forms, and hands them to solvers. `u` is a global vector, and None stands for zero."""

import ctypes

import numpy as np
from numpy.typing import NDArray
from petsc4py import PETSc

from ._library import PetscInt, call, count_components, handle, text


def _call_on_state(name: str, dm: PETSc.DM, form: str, time: float, u: "PETSc.Vec | None", *rest: object) -> None:
    state = None if u is None else handle(u, PETSc.Vec)
    call(name, handle(dm, PETSc.DM), text(form), ctypes.c_double(time), state, *rest)


def _create_matrix(dm: PETSc.DM, out: "PETSc.Mat | None") -> PETSc.Mat:
    handle(dm, PETSc.DM)
    return dm.createMat() if out is None else out


def set_snes_form(dm: PETSc.DM, residual: str, jacobian: str | None = None) -> None:
    """Makes a form the equation F(u) = 0 of any SNES with this DM. Its Jacobian is derived, unless a form is named."""
    call("DMSumacSetSNESForm", handle(dm, PETSc.DM), text(residual), text(jacobian))


def set_ts_form(dm: PETSc.DM, form: str, explicit: str | None = None) -> None:
    """Makes two forms the equation F(t, u, u_t) + G(t, u) = 0 of any TS with this DM. `explicit` is G."""
    call("DMSumacSetTSForm", handle(dm, PETSc.DM), text(form), text(explicit))


def compute_residual(
    dm: PETSc.DM, form: str, u: "PETSc.Vec | None" = None, *, time: float = 0.0, out: "PETSc.Vec | None" = None
) -> PETSc.Vec:
    """Gives F(u), in `out` or in a new vector. For a linear problem Au = b, F(None) is -b."""
    handle(dm, PETSc.DM)
    out = dm.createGlobalVec() if out is None else out
    _call_on_state("DMSumacComputeResidual", dm, form, time, u, handle(out, PETSc.Vec))
    return out


def compute_matrix(dm: PETSc.DM, form: str, *, time: float = 0.0, out: "PETSc.Mat | None" = None) -> PETSc.Mat:
    """Gives the matrix of a form whose terms were declared linear, in `out` or in a new matrix of the DM's type."""
    out = _create_matrix(dm, out)
    call("DMSumacComputeMatrix", handle(dm, PETSc.DM), text(form), ctypes.c_double(time), handle(out, PETSc.Mat))
    return out


def compute_jacobian(
    dm: PETSc.DM, form: str, u: PETSc.Vec, *, time: float = 0.0, out: "PETSc.Mat | None" = None
) -> PETSc.Mat:
    """Gives the derivative of F at u, in `out` or in a new matrix of the DM's type."""
    out = _create_matrix(dm, out)
    _call_on_state("DMSumacComputeJacobian", dm, form, time, u, handle(out, PETSc.Mat))
    return out


def compute_integrals(
    dm: PETSc.DM, form: str, u: "PETSc.Vec | None" = None, *, size: int = 1, time: float = 0.0
) -> NDArray[np.float64]:
    """Gives all ranks the sum of the form's integrals, each of which has `size` values."""
    values = np.zeros(size)
    _call_on_state("DMSumacComputeIntegrals", dm, form, time, u, PetscInt(size), values.ctypes)
    return values


def compute_reaction(
    dm: PETSc.DM, form: str, u: PETSc.Vec, condition: str, *, field: int = 0, time: float = 0.0
) -> NDArray[np.float64]:
    """Gives all ranks the force that the essential condition of that name exerts on its field."""
    force = np.zeros(count_components(dm, field))
    _call_on_state("DMSumacComputeReaction", dm, form, time, u, text(condition), PetscInt(len(force)), force.ctypes)
    return force
