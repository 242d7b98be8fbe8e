"""Gives fields known values: essential conditions, and projections."""

import ctypes
import functools
import inspect
from collections.abc import Callable, Iterable

from numpy.typing import ArrayLike
from petsc4py import PETSc

from ._arguments import vector_shape
from ._library import PetscInt, call, count_components, handle, integers, text
from ._source import write_qfunction

Known = ArrayLike | Callable[..., object]


@functools.cache
def _load(name: str, source: str, dim: int, count: int) -> ctypes.c_void_p:
    pointer = ctypes.c_void_p()
    call("SumacPythonCreateFunction", text(source), text(name), dim, count, ctypes.byref(pointer))
    return pointer


def _compile(dm: PETSc.DM, field: int, known: Known) -> ctypes.c_void_p:
    def known_values(x: object, t: object) -> object:
        if not callable(known):
            return known
        required = [p for p in inspect.signature(known).parameters.values() if p.default is p.empty]
        return known(x, t) if len(required) > 1 else known(x)

    count, dim = count_components(dm, field), dm.getCoordinateDim()
    return _load(*write_qfunction(known_values, [(dim,), ()], [vector_shape(count)]), dim, count)


def add_essential(
    dm: PETSc.DM,
    label: str,
    values: int | Iterable[int],
    known: Known = 0.0,
    *,
    field: int = 0,
    components: Iterable[int] = (),
    name: str | None = None,
) -> None:
    """Prescribes a field on the faces that have one of `values` in the label. Call it before any vector is made.

    `known` gives all the field's components: as numbers, or as a function of x or of x and t, which is called once on
    symbols. Only those in `components` are prescribed, if any are given. `name` is for compute_reaction(), and by
    default is the label's.
    """
    function, selected, components = _compile(dm, field, known), integers(values), list(components)
    if not set(components) <= set(range(count_components(dm, field))):
        raise ValueError(f"sumac: field {field} does not have all the components {components}")
    names = text(name or label), text(label)
    call(
        "SumacPythonAddEssential",
        handle(dm, PETSc.DM),
        *names,
        *selected,
        PetscInt(field),
        *integers(components),
        function,
    )


def project(dm: PETSc.DM, *known: Known, time: float = 0.0) -> PETSc.Vec:
    """Gives a new global vector that interpolates known values, one for each field, as add_essential() takes them."""
    mesh = handle(dm, PETSc.DM)
    if len(known) != dm.getNumFields():
        raise ValueError(f"sumac: the DM has {dm.getNumFields()} fields, and {len(known)} values were given")
    functions = (ctypes.c_void_p * len(known))(*(_compile(dm, field, own) for field, own in enumerate(known)))
    vector = dm.createGlobalVec()
    call("SumacPythonProject", mesh, ctypes.c_double(time), functions, handle(vector, PETSc.Vec))
    return vector
