"""Symbols that stand for the numbers at a point, and NumPy arrays of them.

SymPy's do not serve: NumPy's functions refuse them, and they reorder the arithmetic that the user wrote. Nothing here
simplifies or differentiates. The compiler and Sumac's tracer do that.
"""

import functools
import itertools
import math
import numbers
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

# The C for each of NumPy's functions. A truth is 0.0 or 1.0.
_FORMULAS = {
    **{name: f"{name}({{0}})" for name in "sqrt cbrt exp exp2 expm1 log log2 log10 log1p floor ceil fabs".split()},
    **{name: f"{name}({{0}})" for name in "sin cos tan sinh cosh tanh".split()},
    **{f"arc{name}": f"a{name}({{0}})" for name in "sin cos tan sinh cosh tanh".split()},
    **{name: f"{name}({{0}}, {{1}})" for name in "hypot copysign fmin fmax".split()},
    **{name: f"{{0}} {sign} {{1}}" for name, sign in zip("add subtract multiply divide true_divide".split(), "+-*//")},
    **{
        name: f"{{0}} {sign} {{1}} ? 1.0 : 0.0"
        for name, sign in zip(
            "less less_equal greater greater_equal equal not_equal".split(), "< <= > >= == !=".split()
        )
    },
    **dict.fromkeys(["logical_and", "bitwise_and"], "{0} != 0 ? ({1} != 0 ? 1.0 : 0.0) : 0.0"),
    **dict.fromkeys(["logical_or", "bitwise_or"], "{0} != 0 ? 1.0 : {1} != 0 ? 1.0 : 0.0"),
    **dict.fromkeys(["logical_not", "invert"], "{0} != 0 ? 0.0 : 1.0"),
    **dict.fromkeys(["positive", "conjugate"], "{0}"),
    "negative": "-{0}",
    "absolute": "fabs({0})",
    "square": "{0} * {0}",
    "reciprocal": "1.0 / {0}",
    "sign": "{0} > 0 ? 1.0 : {0} < 0 ? -1.0 : 0.0 * {0}",
    "arctan2": "atan2({0}, {1})",
    "power": "pow({0}, {1})",
    "maximum": "{0} < {1} ? {1} : {0}",
    "minimum": "{1} < {0} ? {1} : {0}",
    "clip": "{0} < {1} ? {1} : {2} < {0} ? {2} : {0}",
    "where": "{0} != 0 ? {1} : {2}",
}

_NO_FLOAT = (
    "sumac: a value that differs from point to point is no float. Take functions from `numpy` and not from `math`, and "
    "make an array to fill by `numpy.zeros(shape, dtype=object)`"
)


def _raise(base: Any, exponent: float) -> "Symbol":
    """Products and square roots run in SIMD lanes, and pow() does not."""
    if exponent < 0:
        return _apply("reciprocal", _raise(base, -exponent))
    first = _apply("sqrt", base) if exponent % 1 else as_symbol(base)
    return functools.reduce(functools.partial(_apply, "multiply"), [base] * (math.ceil(exponent) - 1), first)


def _apply(name: str, *operands: Any) -> "Symbol":
    if name == "power" and isinstance(operands[1], numbers.Real) and abs(2 * float(operands[1])) in range(1, 17):
        return _raise(operands[0], float(operands[1]))
    return Symbol(_FORMULAS[name], tuple(map(as_symbol, operands)))


def _unwrap(thing: Any) -> Any:
    """Gives plain arrays of objects, which NumPy does not hand back to this module."""
    if isinstance(thing, (list, tuple)):
        return type(thing)(map(_unwrap, thing))
    return np.asarray(thing, dtype=object) if isinstance(thing, (Symbol, Symbols)) else thing


def _wrap(thing: Any) -> Any:
    if isinstance(thing, (list, tuple)):
        return type(thing)(map(_wrap, thing))
    if isinstance(thing, np.ndarray) and thing.dtype == object:
        return thing.view(Symbols) if thing.ndim else thing.item()
    return thing


def _elementwise(name: str, count: int) -> Any:
    return np.frompyfunc(lambda *operands: _apply(name, *operands), count, 1, identity=None)


def _reduction(name: str) -> Callable[..., Any]:
    return lambda array, axis=None: _elementwise(name, 2).reduce(array, axis)


def _call_ufunc(_: object, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    name, function = ufunc.__name__, ufunc
    if any(getattr(out, "dtype", object) != object for out in options.get("out", ())):
        raise TypeError(_NO_FLOAT)
    if name in _FORMULAS:
        function = _elementwise(name, ufunc.nin)
    elif name != "matmul":
        raise TypeError(f"sumac: a kernel has no numpy.{name}")
    return _wrap(getattr(function, method)(*_unwrap(inputs), **{key: _unwrap(x) for key, x in options.items()}))


def _cofactor(matrix: Any, i: int, j: int) -> Any:
    minor = np.delete(np.delete(matrix, i, 0), j, 1)
    return (-1) ** (i + j) * _determinant(minor) if minor.size else 1


def _determinant(matrix: Any) -> Any:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"sumac: one square matrix is needed, and not the shape {matrix.shape}")
    return sum(matrix[0, j] * _cofactor(matrix, 0, j) for j in range(len(matrix)))


def _inverse(matrix: Any) -> Any:
    scale, indices = 1 / _determinant(matrix), range(len(matrix))
    return np.array([[scale * _cofactor(matrix, j, i) for j in indices] for i in indices], dtype=object)


# Those that NumPy does not compute by the objects' own arithmetic.
_FUNCTIONS: dict[object, Callable[..., Any]] = {
    np.where: _elementwise("where", 3),
    np.linalg.det: _determinant,
    np.linalg.inv: _inverse,
    np.linalg.solve: lambda matrix, vector: _inverse(np.asarray(matrix)) @ vector,
    np.linalg.norm: lambda array, axis=None: np.sqrt(_wrap(np.sum(array * array, axis))),
    **{getattr(np, name): _reduction("maximum") for name in ("max", "amax")},
    **{getattr(np, name): _reduction("minimum") for name in ("min", "amin")},
    np.clip: _elementwise("clip", 3),
}


def _call_function(_: object, function: Any, types: object, arguments: Any, options: Any) -> Any:
    if function is np.array or function is np.asarray:
        return _wrap(np.array(arguments[0], dtype=object))
    return _wrap(_FUNCTIONS.get(function, function)(*_unwrap(arguments), **options))


class Symbol(NDArrayOperatorsMixin):
    """A number that is known only in the kernel: a C expression of its operands."""

    __array_ufunc__ = _call_ufunc
    __array_function__ = _call_function
    _count = itertools.count()

    def __init__(self, formula: str, operands: tuple["Symbol", ...] = ()) -> None:
        self.formula, self.operands, self.number = formula, operands, next(Symbol._count)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "sumac: Python cannot branch on a value that differs from point to point. For `a if u > 0 else b` write "
            "`numpy.where(u > 0, a, b)`, for `max` and `min` `numpy.maximum` and `numpy.minimum`, and for `and` and "
            "`or` `&` and `|`. An array of your own needs `like=u` for those, as in `numpy.array([u, 0], like=u)`"
        )

    def __float__(self) -> NoReturn:
        raise TypeError(_NO_FLOAT)

    def __getattr__(self, name: str) -> Callable[..., "Symbol"]:
        """On a plain array of objects, NumPy's functions call the method of their name."""
        if name not in _FORMULAS:
            raise AttributeError(name)
        return lambda *others: _apply(name, self, *others)


# A symbol never changes, so `a += b` makes a new one.
for _name in "add sub mul truediv pow and or".split():
    setattr(Symbol, f"__i{_name}__", getattr(Symbol, f"__{_name}__"))


class Symbols(np.ndarray):  # type: ignore[type-arg]
    """An array of symbols, whose comparisons are symbols too."""

    __array_ufunc__: Any = _call_ufunc
    __array_function__: Any = _call_function


def as_symbol(thing: object) -> Symbol:
    if isinstance(thing, Symbol):
        return thing
    if not isinstance(thing, (numbers.Real, np.bool_)):
        raise TypeError(f"sumac: a kernel computes with real numbers, and not with {thing!r}")
    number = float(thing)
    special = "NAN" if math.isnan(number) else "INFINITY" if number > 0 else "-INFINITY"
    return Symbol(f"({number!r})" if math.isfinite(number) else f"({special})")


def read_array(name: str, shape: tuple[int, ...]) -> Any:
    """The symbols for the values of a C array."""
    entries = np.array([Symbol(f"{name}[{k}]") for k in range(math.prod(shape))], dtype=object)
    return _wrap(entries.reshape(shape))
