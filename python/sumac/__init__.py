"""Matrix-free finite elements for petsc4py, on CPUs and GPUs.

A form is a named sum of terms on a DMPlex, and stands for a residual F(u). A term is the physics at one point, as a
Python function over NumPy arrays or as C text. Sumac compiles it, derives its Jacobian, and hands both to SNES or TS.
Importing this package registers the matrix type and the preconditioner "sumac".

A function that takes a DM is collective on it. A failure in Sumac or PETSc raises Error.
"""

from ._arguments import Argument, Builtin, Integral, curl, divergence, gradient, value
from ._fields import add_essential, project
from ._forms import (
    compute_integrals,
    compute_jacobian,
    compute_matrix,
    compute_reaction,
    compute_residual,
    set_snes_form,
    set_ts_form,
)
from ._library import Error
from ._terms import CFunction, Linearity, Term, add_term

__all__ = [
    "Argument",
    "Builtin",
    "CFunction",
    "Error",
    "Integral",
    "Linearity",
    "Term",
    "add_essential",
    "add_term",
    "compute_integrals",
    "compute_jacobian",
    "compute_matrix",
    "compute_reaction",
    "compute_residual",
    "curl",
    "divergence",
    "gradient",
    "project",
    "set_snes_form",
    "set_ts_form",
    "value",
]
