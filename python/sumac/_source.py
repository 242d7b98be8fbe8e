"""Turns a Python function into the C text of a QFunction, by calling it once on symbols."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from ._arguments import Shape
from ._symbols import Symbol, as_symbol, read_array


def _list_results(name: str, returned: object, shapes: Sequence[Shape]) -> list[list[Symbol]]:
    results = [returned] if len(shapes) == 1 else returned
    if not isinstance(results, (tuple, list)) or len(results) != len(shapes):
        raise ValueError(f"sumac: {name} must return {len(shapes)} values, one for each output")
    arrays = [np.asarray(result, dtype=object) for result in results]
    for k, (array, shape) in enumerate(zip(arrays, shapes)):
        is_one_number = array.ndim == 0 and not isinstance(array.item(), Symbol)
        if array.shape != shape and not is_one_number and not array.size == math.prod(shape) == 1:
            raise ValueError(f"sumac: output {k} of {name} must have the shape {shape}, and not {array.shape}")
    return [
        [as_symbol(entry) for entry in np.resize(array, math.prod(shape)).tolist()]
        for array, shape in zip(arrays, shapes)
    ]


def _write_body(results: list[list[Symbol]]) -> list[str]:
    needed: dict[int, Symbol] = {}
    waiting = [symbol for result in results for symbol in result]
    while waiting:
        symbol = waiting.pop()
        if symbol.number not in needed:
            needed[symbol.number] = symbol
            waiting += symbol.operands

    names: dict[int, str] = {}
    variables: dict[str, str] = {}
    for number, symbol in sorted(needed.items()):
        expression = symbol.formula.format(*(names[operand.number] for operand in symbol.operands))
        names[number] = variables.setdefault(expression, f"t{len(variables)}") if symbol.operands else expression
    lines = [f"  const SumacReal {variable} = {expression};" for expression, variable in variables.items()]
    for i, result in enumerate(results):
        lines += [f"  out{i}[{k}] = {names[symbol.number]};" for k, symbol in enumerate(result)]
    return lines


def write_qfunction(
    function: Callable[..., object], inputs: Sequence[Shape], outputs: Sequence[Shape], parameters: Shape | None = None
) -> tuple[str, str]:
    """Gives the QFunction's name and its source."""
    own_name = getattr(function, "__name__", "function")
    name = "python_" + re.sub(r"\W", "", own_name, flags=re.ASCII)[:100]
    symbols = [read_array(f"in{i}", shape) for i, shape in enumerate(inputs)]
    declarations = [f"const SumacReal in{i}[{math.prod(shape)}]" for i, shape in enumerate(inputs)]
    declarations += [f"SumacReal out{i}[{math.prod(shape)}]" for i, shape in enumerate(outputs)]
    lines = []
    if parameters is not None:
        lines.append(f"typedef struct {{ SumacReal values[{math.prod(parameters)}]; }} Parameters;")
        symbols.insert(0, read_array("parameters->values", parameters))
        declarations.insert(0, "const Parameters *parameters")
    body = _write_body(_list_results(own_name, function(*symbols), outputs))
    return name, "\n".join([*lines, f"SUMAC_QFUNCTION({name})({', '.join(declarations)}) {{", *body, "}\n"])
