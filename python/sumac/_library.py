"""Calls into the plugin."""

import ctypes
import operator
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from petsc4py import PETSc

# PETSc's error handler is Python's, so calls keep the interpreter's lock. Symbols of the plugin and of PETSc are found
# through this library, which links to both.
_library = ctypes.PyDLL(str(Path(__file__).with_name("libsumac-python.so")))
PetscInt: Any = np.ctypeslib.as_ctypes_type(PETSc.IntType)


class Error(PETSc.Error):  # type: ignore[misc]
    """A failure in Sumac or PETSc. Its text names the cause, and `ierr` is PETSc's code."""

    def __init__(self, ierr: int, message: str) -> None:
        super().__init__(ierr)
        self._message = message

    def __str__(self) -> str:
        return self._message

    def __repr__(self) -> str:
        return f"sumac.Error({self.ierr}, {self._message!r})"


def call(name: str, *arguments: object) -> None:
    """Calls a function that returns a PetscErrorCode."""
    code = _library[name](*arguments)
    if code:
        message = ctypes.c_char_p()
        _library.PetscErrorMessage(code, None, ctypes.byref(message))
        raise Error(code, (message.value or b"").decode(errors="replace"))


def handle(thing: Any, kind: type) -> ctypes.c_void_p:
    """The pointer of one of petsc4py's objects."""
    if not isinstance(thing, kind):
        raise TypeError(f"sumac: a PETSc.{kind.__name__} is needed, and not {type(thing).__name__}")
    pointer: int = getattr(thing, "handle")
    if not pointer:
        raise ValueError(f"sumac: the {kind.__name__} has been destroyed, or was never created")
    return ctypes.c_void_p(pointer)


def text(string: str | None) -> bytes | None:
    if string is not None and "\0" in string:
        raise ValueError(f"sumac: {string!r} holds a zero byte")
    return None if string is None else string.encode(errors="surrogateescape")


def integers(values: int | Iterable[int]) -> tuple[object, object]:
    """A count and an array, of PetscInt."""
    listed = [operator.index(value) for value in (values if isinstance(values, Iterable) else [values])]
    return PetscInt(len(listed)), (PetscInt * len(listed))(*listed)


def count_components(dm: PETSc.DM, field: int) -> int:
    count = PetscInt()
    call("SumacPythonCountComponents", handle(dm, PETSc.DM), PetscInt(field), ctypes.byref(count))
    return int(count.value)


_is_same_petsc = ctypes.c_int()
call("SumacPythonInitialize", ctypes.byref(_is_same_petsc))
if not _is_same_petsc.value:
    raise ImportError("sumac: this package was built for another PETSc than petsc4py's. Install it again with pip")
