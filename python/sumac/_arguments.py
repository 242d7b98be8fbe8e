"""What a term reads and writes at a point, and the shapes of those arrays."""

from dataclasses import dataclass
from enum import Enum

from petsc4py import PETSc

from ._library import count_components, handle

Shape = tuple[int, ...]


class Evaluation(Enum):
    """As SumacEvaluation."""

    VALUE = 0
    GRADIENT = 1
    DIVERGENCE = 2
    CURL = 3


class Builtin(Enum):
    """An input that Sumac provides. The position and the normal are vectors, and the metric is a matrix."""

    POSITION = 0
    NORMAL = 1
    TIME = 2
    DETERMINANT = 3
    CELL_SIZE = 6
    METRIC = 7
    FACE_SIZE = 8


@dataclass(frozen=True)
class Argument:
    """An input or an output of a term, as value(), gradient(), divergence() and curl() make it."""

    evaluation: Evaluation
    field: int
    rate: bool
    of: "PETSc.Vec | None"


@dataclass(frozen=True)
class Integral:
    """An output of `size` values that are integrated over the term's domain. In a residual, one value is an energy."""

    size: int = 1


def value(field: int = 0, *, rate: bool = False, of: "PETSc.Vec | None" = None) -> Argument:
    """The value of a field: a scalar, or a vector if it has several components.

    As an input it is that of the unknown, or with `rate` that of its time derivative, or with `of` that of a local
    vector on the same mesh. As an output it multiplies the value of the field's test functions.
    """
    return Argument(Evaluation.VALUE, field, rate, of)


def gradient(field: int = 0, *, rate: bool = False, of: "PETSc.Vec | None" = None) -> Argument:
    """As value(), for the gradient: a vector, or a matrix with a row for each component."""
    return Argument(Evaluation.GRADIENT, field, rate, of)


def divergence(field: int = 0, *, rate: bool = False, of: "PETSc.Vec | None" = None) -> Argument:
    """As value(), for the divergence, which is a scalar."""
    return Argument(Evaluation.DIVERGENCE, field, rate, of)


def curl(field: int = 0, *, rate: bool = False, of: "PETSc.Vec | None" = None) -> Argument:
    """As value(), for the curl: a vector in 3D, and a scalar in 2D."""
    return Argument(Evaluation.CURL, field, rate, of)


def vector_shape(count: int) -> Shape:
    return (count,) if count > 1 else ()


def find_shape(argument: Argument | Builtin | Integral, dm: PETSc.DM, has_two_sides: bool) -> Shape:
    dim: int = dm.getCoordinateDim()
    if isinstance(argument, Integral):
        return vector_shape(argument.size)
    if isinstance(argument, Builtin):
        return {Builtin.POSITION: (dim,), Builtin.NORMAL: (dim,), Builtin.METRIC: (dim, dim)}.get(argument, ())
    if argument.of is not None:
        handle(argument.of, PETSc.Vec)
        dm = argument.of.getDM()
    components = vector_shape(count_components(dm, argument.field))
    shapes: dict[Evaluation, Shape] = {
        Evaluation.VALUE: components,
        Evaluation.GRADIENT: (*components, dim),
        Evaluation.DIVERGENCE: (),
        Evaluation.CURL: (3,) if dim == 3 else (),
    }
    return (2,) * has_two_sides + shapes[argument.evaluation]
