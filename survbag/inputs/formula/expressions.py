"""The closed list of R functions and operators that formulas may use."""

from collections.abc import Callable
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from survbag.inputs import text
from survbag.inputs.columns import (
    Column,
    Factor,
    as_factor,
    as_numbers,
    is_date,
    is_missing,
    level_codes,
    read_column,
)
from survbag.inputs.formula.grammar import Node, match_arguments
from survbag.inputs.messages import shorten, show, show_rows
from survbag.inputs.table import Table

MOST_LISTED = 10_000
MATHS: dict[str, Any] = {
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
}
ARITHMETIC: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
COMPARISONS: dict[str, Any] = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
REFUSALS = {
    "Splines and polynomial bases are not supported: write I(x^2), or let D/S/A or the trees find "
    "the shape": ("ns", "bs", "pspline", "rcs", "s", "poly", "nsk"),
    "Offsets are not supported": ("offset",),
    "Pass the subjects as groups= instead": ("cluster", "frailty"),
    "Time-varying effects are not supported": ("tt",),
    "Columns are already centred and scaled on the training rows: use the plain column": ("scale",),
}


class Evaluator:
    """Compute expressions on a table, row by row, with R's rules for missing values.

    Parameters
    ----------
    table : Table
    levels : dict
        The levels that calls such as as.numeric() count through, by the call's text.
    learning : bool
        Whether to add to `levels`.
    """

    def __init__(self, table: Table, levels: dict[str, tuple[str, ...]], learning: bool) -> None:
        self.table, self.levels, self.learning = table, levels, learning
        # The rows whose value matters: each branch of ifelse() serves only some.
        self._used: Any = True

    def column(self, node: Node) -> Column:
        """Compute one value for each row."""
        with np.errstate(all="ignore"):
            return self._value(node)

    def _value(self, node: Node) -> Column:
        if node.kind == "name":
            return self.table.column(node.value)
        if node.kind == "number":
            return np.full(len(self.table), node.value)
        if node.kind == "string":
            if text.label(node.value) is None:
                raise ValueError(f"The text {node.text} is read as missing: use is.na() or NA.")
            return read_column([node.value], node.text)[np.zeros(len(self.table), dtype=int)]
        if node.kind == "group":
            return self._value(node.args[0])
        if node.kind == "unary":
            x = self._numbers(node.args[0])
            return _unless_missing(x == 0, x) if node.value == "!" else ARITHMETIC[node.value](0, x)
        if node.kind == "chain":
            return self._chain(node)
        if node.kind == "call":
            return self._call(node)
        raise ValueError(f"{shorten(node.text)} cannot stand inside a function or an outcome.")

    def _numbers(self, node: Node) -> np.ndarray:
        return as_numbers(self._value(node), node.label)

    def _defined(self, node: Node, result: np.ndarray, *args: np.ndarray) -> np.ndarray:
        """Refuse a NaN that no missing value explains, which would be filled in silently."""
        undefined = np.isnan(result) & ~np.isnan(args).any(axis=0) & self._used
        if undefined.any():
            rows = show_rows(undefined, self.table.index)
            raise ValueError(f"{shorten(node.text)} is not defined in {rows}.")
        return result

    def _chain(self, node: Node) -> Column:
        left, name = self._value(node.args[0]), node.args[0].label
        for operator, arg in zip(node.value, node.args[1:], strict=True):
            if operator == ":":
                raise ValueError(f"In {shorten(node.text)}, a range can only list values.")
            if operator == "%in%":
                left = _is_in(as_factor(left, name), self._listed(arg))
                continue
            right = self._value(arg)
            if operator == "-" and is_date(left) and is_date(right):
                left = np.subtract(left, right)  # type: ignore[arg-type]
            elif operator in ("==", "!=") and Factor in (type(left), type(right)):
                same = _same_level(as_factor(left, name), as_factor(right, arg.label))
                left = same if operator == "==" else 1 - same
            else:
                left = self._apply(
                    node, operator, as_numbers(left, name), as_numbers(right, arg.label)
                )
        return left

    def _apply(self, node: Node, operator: str, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        if operator in ARITHMETIC:
            return self._defined(node, ARITHMETIC[operator](a, b), a, b)
        if operator in COMPARISONS:
            return _unless_missing(COMPARISONS[operator](a, b), a, b)
        # One side can settle & or | even if the other is missing.
        if operator == "&":
            return np.where((a == 0) | (b == 0), 0.0, _unless_missing(True, a, b))
        return np.where((np.abs(a) > 0) | (np.abs(b) > 0), 1.0, _unless_missing(False, a, b))

    def _listed(self, node: Node) -> list[str | None]:
        """Read constants such as c("a", "b") or 1:3 as levels."""
        if node.kind == "group" or (node.kind == "call" and node.value == "c"):
            return [level for arg in node.args for level in self._listed(arg)]
        if node.kind == "string":
            return [text.label(node.value)]
        if node.kind == "chain" and node.value == (":",):
            first, last = map(_constant, node.args)
            if not abs(last - first) < MOST_LISTED:
                raise ValueError(f"{node.text} is too long; the limit is {MOST_LISTED} values.")
            step = 1 if last >= first else -1
            return [text.label(first + step * i) for i in range(int(abs(last - first)) + 1)]
        return [None if node.text == "NA" else text.label(_constant(node))]

    def _call(self, node: Node) -> Column:
        if node.value in MATHS:
            x = self._numbers(_only_argument(node))
            return self._defined(node, MATHS[node.value](x), x)
        if node.value in self.FUNCTIONS:
            return self.FUNCTIONS[node.value](self, node)
        known = ", ".join(sorted({*MATHS, *self.FUNCTIONS} - {"strata"}))
        reasons = (reason for reason, names in REFUSALS.items() if node.value in names)
        reason = next(reasons, f"Make it a column of the data; formulas know only {known}")
        raise ValueError(f"Cannot use {shorten(node.text)} in a formula. {reason}.")

    def _identity(self, node: Node) -> Column:
        return self._value(_only_argument(node))

    def _log(self, node: Node) -> Column:
        args = match_arguments(node, ("x", "base"), 1)
        x = self._numbers(args["x"])
        base = self._numbers(args["base"]) if "base" in args else np.full(len(x), np.e)
        return self._defined(node, np.log(x) / np.log(base), x, base)

    def _extreme(self, node: Node) -> Column:
        if not node.args:
            raise ValueError(f"{node.text} needs arguments.")
        pick = np.minimum if node.value == "pmin" else np.maximum
        return reduce(pick, map(self._numbers, node.args))

    def _is_na(self, node: Node) -> Column:
        return is_missing(self._identity(node)).astype(float)

    def _as_numeric(self, node: Node) -> Column:
        column = self._identity(node)
        if self.learning and isinstance(column, Factor) and column.declared:
            self.levels[node.text] = column.levels
        if node.text in self.levels:
            return level_codes(column, self.levels[node.text], node.args[0].label) + 1
        return as_numbers(column, node.args[0].label)

    def _factor(self, node: Node) -> Column:
        args = match_arguments(node, ("x", "levels", "labels"), 1)
        factor = as_factor(self._value(args["x"]), args["x"].label)
        if "levels" in args:
            levels = tuple(level for level in self._listed(args["levels"]) if level is not None)
        elif "labels" in args:
            if self.learning:
                self.levels[node.text] = factor.used_levels()
            levels = self.levels[node.text]
            level_codes(factor, levels, args["x"].label)
        else:
            return factor.recode(factor.used_levels())
        labels = self._listed(args["labels"]) if "labels" in args else list(levels)
        if len(labels) != len(levels) or None in labels or len(set(labels)) < len(labels):
            raise ValueError(f"{shorten(node.text)} needs one distinct label for each level.")
        return Factor(factor.recode(levels).codes, tuple(map(str, labels)), declared=True)

    def _relevel(self, node: Node) -> Column:
        args = match_arguments(node, ("x", "ref"), 2)
        factor = as_factor(self._value(args["x"]), args["x"].label)
        if not self.learning:
            return factor
        ref = args["ref"]
        # As in R, a number is the level's position.
        first = [
            level
            for position, level in enumerate(factor.levels, 1)
            if ref.value == (position if ref.kind == "number" else level) and ref.kind != "name"
        ]
        if not first:
            raise ValueError(
                f"In {shorten(node.text)}, ref must be one of the levels {show(factor.levels)}."
            )
        return factor.recode(tuple(dict.fromkeys([*first, *factor.levels])))

    def _ifelse(self, node: Node) -> Column:
        args = match_arguments(node, ("test", "yes", "no"), 3)
        test, used = self._numbers(args["test"]), self._used
        branches = []
        for name, rows in (("yes", np.abs(test) > 0), ("no", test == 0)):
            self._used = used & rows
            branches.append(self._value(args[name]))
        self._used = used
        if not any(isinstance(branch, Factor) for branch in branches):
            yes, no = (as_numbers(branch, node.text) for branch in branches)
            return _unless_missing(np.where(test != 0, yes, no), test)
        yes, no = (_labels(as_factor(branch, node.text)) for branch in branches)
        return read_column(np.where(np.isnan(test), None, np.where(test != 0, yes, no)), node.text)  # type: ignore[call-overload]

    def _strata(self, node: Node) -> Column:
        if not node.args:
            raise ValueError("strata() needs a column.")
        factors = [as_factor(self._value(arg), arg.label) for arg in node.args]
        if len(factors) == 1:
            return factors[0]
        rows = zip(*map(_labels, factors), strict=True)
        return read_column([None if None in row else ", ".join(row) for row in rows], node.text)

    FUNCTIONS: ClassVar[dict[str, Callable[["Evaluator", Node], Column]]] = {
        "I": _identity,
        "log": _log,
        "pmin": _extreme,
        "pmax": _extreme,
        "is.na": _is_na,
        "as.numeric": _as_numeric,
        "factor": _factor,
        "as.factor": _factor,
        "relevel": _relevel,
        "ifelse": _ifelse,
        "strata": _strata,
    }


def _only_argument(call: Node) -> Node:
    return match_arguments(call, ("x",), 1)["x"]


def _constant(node: Node) -> float:
    if node.kind == "unary" and node.value == "-":
        return -_constant(node.args[0])
    if node.kind != "number":
        raise ValueError(f'Expected constants such as c(1, 2) or "a"; got {shorten(node.text)}.')
    return node.value


def _unless_missing(result: Any, *args: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(args).any(axis=0), np.nan, result)


def _labels(factor: Factor) -> np.ndarray:
    return np.array([*factor.levels, None], dtype=object)[factor.codes]


def _same_level(left: Factor, right: Factor) -> np.ndarray:
    same = left.recode(right.levels).codes == right.codes
    return np.where(is_missing(left) | is_missing(right), np.nan, same)


def _is_in(factor: Factor, listed: list[str | None]) -> np.ndarray:
    found = factor.recode(tuple(level for level in listed if level is not None)).codes >= 0
    return (found | (is_missing(factor) & (None in listed))).astype(float)
