"""The arguments of a formula's functions that are not columns: flags, knots, breaks and levels."""

from collections.abc import Callable

import numpy as np

from survbag.inputs import text
from survbag.inputs.formula.grammar import Node, match_arguments
from survbag.inputs.formula.operators import ARITHMETIC
from survbag.inputs.messages import shorten

MOST_LISTED = 10_000
# R's seq() allows this much rounding error in its number of steps.
STEP_TOLERANCE = 1e-10

ReadColumn = Callable[[Node], np.ndarray]


def read_levels(node: Node) -> list[str | None]:
    """Read constants such as c("a", "b") or 1:3 as levels, with None for NA."""
    if node.kind == "group" or (node.kind == "call" and node.value == "c"):
        return [level for arg in node.args for level in read_levels(arg)]
    if node.kind == "string":
        return [text.label(node.value)]
    return [None if np.isnan(number) else text.label(number) for number in read_numbers(node)]


def read_numbers(node: Node, column: ReadColumn | None = None) -> np.ndarray:
    """Read constants such as c(1, 2), 0:4/4 or seq(40, 80, 10); given `column`, quantile() too."""
    function = node.value if node.kind == "call" else None
    if node.kind == "number":
        return np.array([node.value])
    if node.kind == "group" or function == "c":
        numbers = np.concatenate([[], *(read_numbers(arg, column) for arg in node.args)])
        _check_length(node, len(numbers))
        return numbers
    if node.kind == "unary" and node.value in ARITHMETIC:
        return ARITHMETIC[node.value](0, read_numbers(node.args[0], column))
    if node.kind == "chain" and node.value == (":",):
        return _sequence(node, *map(read_number, node.args))
    if node.kind == "chain" and ARITHMETIC.keys() >= set(node.value):
        numbers = read_numbers(node.args[0], column)
        for operator, arg in zip(node.value, node.args[1:], strict=True):
            numbers = ARITHMETIC[operator](numbers, read_number(arg))
        return numbers
    if function == "seq":
        return _seq(node)
    if function == "quantile" and column is not None:
        return _quantile(node, column)
    raise ValueError(f'Expected constants such as c(1, 2) or "a"; got {shorten(node.text)}.')


def read_number(node: Node) -> float:
    """Read one constant."""
    numbers = read_numbers(node)
    if len(numbers) != 1 or np.isnan(numbers[0]):
        raise ValueError(f"Expected one number; got {shorten(node.text)}.")
    return float(numbers[0])


def _check_length(node: Node, length: float) -> None:
    if not length <= MOST_LISTED:
        raise ValueError(f"{shorten(node.text)} is too long; the limit is {MOST_LISTED} values.")


def _sequence(node: Node, first: float, last: float, step: float | None = None) -> np.ndarray:
    if step is None:
        step = 1 if last >= first else -1
    if step == 0 or (last - first) / step < 0:
        raise ValueError(f"The steps of {shorten(node.text)} do not lead to its end.")
    length = (last - first) / step + 1 + STEP_TOLERANCE
    _check_length(node, length)
    return (first + step * np.arange(int(length))).clip(min(first, last), max(first, last))


def _seq(node: Node) -> np.ndarray:
    args = match_arguments(node, ("from", "to", "by", "length.out"), 2)
    given = {name: read_number(arg) for name, arg in args.items()}
    if "length.out" not in given:
        return _sequence(node, given["from"], given["to"], given.get("by"))
    if "by" in given or given["length.out"] < 1:
        raise ValueError(f"{shorten(node.text)} needs either by, or a length.out from 1.")
    _check_length(node, given["length.out"])
    return np.linspace(given["from"], given["to"], int(np.ceil(given["length.out"])))


def _quantile(node: Node, column: ReadColumn) -> np.ndarray:
    args = match_arguments(node, ("x", "probs", "na.rm"), 1)
    shares = read_numbers(args["probs"]) if "probs" in args else np.linspace(0, 1, 5)
    if not ((shares >= 0) & (shares <= 1)).all():
        raise ValueError(f"In {shorten(node.text)}, probs must be from 0 to 1.")
    x = column(args["x"])
    if np.isnan(x).all():
        raise ValueError(f"{shorten(node.text)} has no values to work on.")
    return np.nanquantile(x, shares)
