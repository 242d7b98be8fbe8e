"""Adds terms to a DM."""

import copy
import ctypes
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from petsc4py import PETSc

from ._arguments import Argument, Builtin, Integral, Shape, find_shape
from ._library import PetscInt, call, handle, integers, text
from ._source import write_qfunction

Selection = tuple[str, int | Iterable[int]]


class Linearity(Enum):
    """How a term's outputs depend on the unknown. Sumac tests the declaration."""

    NONLINEAR = 0
    LINEAR = 1
    SYMMETRIC = 2


@dataclass(frozen=True)
class CFunction:
    """A QFunction in C or C++: from `source`, from `file`, or with neither from Sumac's gallery.

    Its arrays are the term's inputs and then its outputs.
    """

    name: str
    source: str | None = None
    file: "str | os.PathLike[str] | None" = None


def _as_parameters(parameters: ArrayLike) -> Any:
    array = np.asarray(parameters)
    return array if array.dtype.names else array.astype(np.float64, casting="same_kind")


class Term:
    """A term of a form, as add_term() gives it. It keeps its DM alive."""

    def __init__(self, dm: PETSc.DM, pointer: ctypes.c_void_p, parameter_shape: Shape | None) -> None:
        self._dm = copy.copy(dm)  # A reference of its own, which dm.destroy() leaves.
        self._pointer = pointer
        self._parameter_shape = parameter_shape

    def set_parameters(self, parameters: ArrayLike) -> None:
        """Copies new values of the parameters. The next residual or matrix uses them, and nothing is compiled."""
        array = _as_parameters(parameters)
        if self._parameter_shape not in (None, array.shape):
            raise ValueError(f"sumac: the parameters have the shape {self._parameter_shape}, and not {array.shape}")
        call("DMSumacTermSetParameters", self._pointer, ctypes.c_size_t(array.nbytes), array.tobytes())


def _declare_input(argument: Argument | Builtin) -> tuple[Any, ...]:
    if isinstance(argument, Builtin):
        return "DMSumacTermAddBuiltin", argument.value
    if not isinstance(argument, Argument) or (argument.rate and argument.of is not None):
        raise TypeError(f"sumac: {argument!r} cannot be an input")
    what = PetscInt(argument.field), argument.evaluation.value
    if argument.of is not None:
        return "DMSumacTermAddPassiveInput", handle(argument.of, PETSc.Vec), *what
    return "DMSumacTermAddRate" if argument.rate else "DMSumacTermAddInput", *what


def _declare_output(argument: Argument | Integral) -> tuple[Any, ...]:
    if isinstance(argument, Integral):
        return "DMSumacTermAddIntegral", PetscInt(argument.size)
    if not isinstance(argument, Argument) or argument.rate or argument.of is not None:
        raise TypeError(f"sumac: {argument!r} cannot be an output")
    return "DMSumacTermAddOutput", PetscInt(argument.field), argument.evaluation.value


def _declare_domain(cells: Selection | None, faces: Selection | None, interior: Selection | bool) -> list[Any]:
    given = {"Cells": cells, "Faces": faces, "InteriorFaces": (None, []) if interior is True else interior}
    calls = [(f"DMSumacTermSet{kind}", text(own[0]), *integers(own[1])) for kind, own in given.items() if own]
    if len(calls) > 1:
        raise ValueError("sumac: a term takes only one of cells, faces and interior_faces")
    return calls


def add_term(
    dm: PETSc.DM,
    form: str,
    function: Callable[..., object] | CFunction,
    inputs: Sequence[Argument | Builtin],
    outputs: Sequence[Argument | Integral],
    *,
    parameters: ArrayLike | None = None,
    linearity: Linearity = Linearity.NONLINEAR,
    cells: Selection | None = None,
    faces: Selection | None = None,
    interior_faces: Selection | bool = False,
) -> Term:
    """Adds a term to the DM's form of that name. Call it after createDS(), and before a matrix is made.

    A Python `function` takes the parameters, if there are any, and then the inputs. It returns the outputs. It is
    called once, now, on symbols, so other numbers that it reads are fixed from then on.

    The parameters are floats in any shape. A CFunction also takes a structured array, as its struct.

    The domain is all cells, or what a pair of a label's name and its values selects: `cells`, boundary `faces` or
    `interior_faces`. True selects all interior faces. On those, a field's arrays have a first index for the side.
    """
    mesh, name, pointer = handle(dm, PETSc.DM), text(form), ctypes.c_void_p()
    declarations = [*_declare_domain(cells, faces, interior_faces), *map(_declare_input, inputs)]
    declarations += map(_declare_output, outputs)
    input_shapes = [find_shape(argument, dm, bool(interior_faces)) for argument in inputs]
    output_shapes = [find_shape(argument, dm, bool(interior_faces)) for argument in outputs]
    values = None if parameters is None else _as_parameters(parameters)
    shape = None
    if not isinstance(function, CFunction):
        if values is not None and values.dtype.names:
            raise TypeError("sumac: a Python function takes floats as its parameters, and no structured array")
        shape = None if values is None else values.shape
        function = CFunction(*write_qfunction(function, input_shapes, output_shapes, shape))

    if function.source is not None and function.file is not None:
        raise ValueError("sumac: a CFunction has a source or a file, and not both")
    adder, origin = "DMSumacAddTermFromString", function.source
    if origin is None:
        adder, origin = "DMSumacAddTerm", None if function.file is None else os.fspath(function.file)
    call(adder, mesh, name, text(origin), text(function.name), linearity.value, ctypes.byref(pointer))
    for declare, *arguments in declarations:
        call(declare, pointer, *arguments)
    term = Term(dm, pointer, shape)
    if values is not None:
        term.set_parameters(values)
    return term
