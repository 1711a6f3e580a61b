"""The closed list of R functions and operators that formulas may use."""

import warnings
from collections.abc import Callable
from functools import reduce
from typing import Any, ClassVar

import numpy as np

from survbag.inputs import hints, text
from survbag.inputs.columns import (
    Column,
    Factor,
    as_factor,
    as_numbers,
    from_labels,
    is_date,
    is_missing,
    level_codes,
)
from survbag.inputs.formula.comparisons import Comparer
from survbag.inputs.formula.constants import read_levels, read_number
from survbag.inputs.formula.grammar import Node, match_arguments
from survbag.inputs.formula.memory import Memory
from survbag.inputs.formula.operators import ARITHMETIC, MATHS, logic, round_decimal, unless_missing
from survbag.inputs.formula.transforms import TRANSFORMS, Call, is_basis
from survbag.inputs.messages import shorten, show, show_rows
from survbag.inputs.precision import as_typed
from survbag.inputs.table import Table

REFUSALS = {
    "Write ns(x, 3), or let D/S/A or the trees find the shape": ("pspline", "s", "nsk"),
    "Add cluster(id) to the outcome's formula as a term of its own, or pass groups=": (
        "cluster",
        "frailty",
    ),
    "Time-varying effects are not supported": ("tt",),
}


class Evaluator:
    """Compute expressions on a table, row by row, with R's rules for missing values.

    Parameters
    ----------
    table : Table
    memory : Memory
    learning : bool
        Whether these are training rows, from which to add to `memory`.
    is_outcome : bool
        Whether the expressions are a formula's left side.

    Attributes
    ----------
    unknowns : list of str
        A sentence for each comparison that left rows missing, where text said "unknown".
    """

    def __init__(
        self, table: Table, memory: Memory, learning: bool, is_outcome: bool = False
    ) -> None:
        self.table, self.memory = table, memory
        self.learning, self.is_outcome = learning, is_outcome
        self.unknowns: list[str] = []
        # The rows whose value matters: each branch of ifelse() serves only some.
        self._used: Any = True

    def column(self, node: Node) -> Column:
        """Compute one value for each row, or for a basis such as ns() a matrix."""
        self._comparer = Comparer(node, self.memory.compared, self.learning, self.is_outcome)
        self._term = None if self.is_outcome else node
        is_matrix = is_basis(node) and not self.is_outcome
        with np.errstate(all="ignore"):
            column = self._transform(node) if is_matrix else self._value(node)
        self.unknowns += self._comparer.describe_unknowns(column)
        return column

    def warn_of_unknowns(self) -> None:
        """Say which values comparisons have read as missing."""
        for sentence in self.unknowns:
            warnings.warn(f"{sentence} To count such a value, recode it.", stacklevel=2)

    def _value(self, node: Node) -> Column:
        if node.kind == "name":
            column = self.table.column(node.value)
            return as_typed(column) if self.is_outcome else column
        if node.kind == "number":
            return np.full(len(self.table), node.value)
        if node.kind == "string":
            if text.label(node.value) is None:
                raise ValueError(f"The text {node.text} is read as missing: use is.na() or NA.")
            return from_labels([node.value])[np.zeros(len(self.table), dtype=int)]
        if node.kind == "group":
            return self._value(node.args[0])
        if node.kind == "unary":
            x = self._numbers(node.args[0])
            return unless_missing(x == 0, x) if node.value == "!" else ARITHMETIC[node.value](0, x)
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
                left = self._comparer.is_in(node, left, arg, self._used)
                continue
            right = self._value(arg)
            if operator == "-" and is_date(left) and is_date(right):
                left = np.subtract(left, right)  # type: ignore[arg-type]
            elif operator in ("==", "!="):
                same = self._comparer.equal(node, left, right)
                left = same if operator == "==" else 1 - same
            elif operator in ARITHMETIC:
                a, b = as_numbers(left, name), as_numbers(right, arg.label)
                left = self._defined(node, ARITHMETIC[operator](a, b), a, b)
            else:
                left = logic(operator, as_numbers(left, name), as_numbers(right, arg.label))
        return left

    def _call(self, node: Node) -> Column:
        if node.value in MATHS:
            x = self._numbers(_only_argument(node))
            return self._defined(node, MATHS[node.value](x), x)
        if node.value in self.FUNCTIONS:
            return self.FUNCTIONS[node.value](self, node)
        if is_basis(node):
            raise ValueError(f"{shorten(node.text)} has several columns, so it can only be a term.")
        if node.value in TRANSFORMS:
            return self._transform(node)
        known = ", ".join(sorted({*MATHS, *self.FUNCTIONS, *TRANSFORMS} - {"strata", "offset"}))
        reasons = (reason for reason, names in REFUSALS.items() if node.value in names)
        reason = next(reasons, f"Make it a column of the data; formulas know only {known}")
        raise ValueError(f"Cannot use {shorten(node.text)} in a formula. {reason}.")

    def _transform(self, node: Node) -> Column:
        call, transform = Call(node, self._numbers), TRANSFORMS[node.value]
        x = self._numbers(call.args["x"])
        if node.value != "cut" and np.isinf(x).any():
            raise call.refusal(f"its x is infinite in {show_rows(np.isinf(x), self.table.index)}")
        if self.learning:
            if not np.isfinite(x).any():
                raise call.refusal("its x is missing in every row")
            learnt = transform.learn(call, x[np.isfinite(x)])
            self.memory.constants[node.text] = tuple(learnt.tolist())
        return transform.apply(call, x, np.array(self.memory.constants[node.text]))

    def _identity(self, node: Node) -> Column:
        return self._value(_only_argument(node))

    def _log(self, node: Node) -> Column:
        args = match_arguments(node, ("x", "base"), 1)
        x = self._numbers(args["x"])
        base = self._numbers(args["base"]) if "base" in args else np.full(len(x), np.e)
        return self._defined(node, np.log(x) / np.log(base), x, base)

    def _round(self, node: Node) -> Column:
        args = match_arguments(node, ("x", "digits"), 1)
        digits = read_number(args["digits"]) if "digits" in args else 0
        return round_decimal(self._numbers(args["x"]), digits)

    def _extreme(self, node: Node) -> Column:
        if not node.args:
            raise ValueError(f"{node.text} needs arguments.")
        pick = np.minimum if node.value == "pmin" else np.maximum
        return reduce(pick, map(self._numbers, node.args))

    def _is_na(self, node: Node) -> Column:
        return is_missing(self._identity(node)).astype(float)

    def _as_numeric(self, node: Node) -> Column:
        column, name, numbered = self._identity(node), node.args[0].label, self.memory.numbered
        if self.learning and isinstance(column, Factor) and column.declared:
            hints.refuse_labelled_numbers(column.used_levels(), column.untidy, name)
            numbered[node.text] = column.levels
        if node.text in numbered:
            return level_codes(column, numbered[node.text], name) + 1
        numbers = as_numbers(column, name)
        return np.trunc(numbers) if node.value == "as.integer" else numbers

    def _factor(self, node: Node) -> Column:
        args = match_arguments(node, ("x", "levels", "labels"), 1)
        factor = as_factor(self._value(args["x"]), args["x"].label)
        if "levels" in args:
            levels = tuple(level for level in read_levels(args["levels"]) if level is not None)
        elif "labels" in args:
            if self.learning:
                self.memory.numbered[node.text] = factor.used_levels()
            levels = self.memory.numbered[node.text]
            level_codes(factor, levels, args["x"].label)
        else:
            return factor.recode(factor.used_levels()) if self.learning else factor
        labels = read_levels(args["labels"]) if "labels" in args else list(levels)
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
            return unless_missing(np.where(test != 0, yes, no), test)
        yes, no = (as_factor(branch, node.text).labels() for branch in branches)
        return from_labels(np.where(np.isnan(test), None, np.where(test != 0, yes, no)))  # type: ignore[call-overload]

    def _offset(self, node: Node) -> Column:
        if node is not self._term:
            raise ValueError(f"{shorten(node.text)} cannot stand inside a function: add it alone.")
        return self._numbers(_only_argument(node))

    def _strata(self, node: Node) -> Column:
        if not node.args:
            raise ValueError("strata() needs a column.")
        factors = [as_factor(self._value(arg), arg.label) for arg in node.args]
        if len(factors) == 1:
            return factors[0]
        rows = zip(*map(Factor.labels, factors), strict=True)
        return from_labels([None if None in row else ", ".join(row) for row in rows])

    FUNCTIONS: ClassVar[dict[str, Callable[["Evaluator", Node], Column]]] = {
        "I": _identity,
        "log": _log,
        "pmin": _extreme,
        "pmax": _extreme,
        "is.na": _is_na,
        "round": _round,
        "as.numeric": _as_numeric,
        "as.integer": _as_numeric,
        "factor": _factor,
        "as.factor": _factor,
        "relevel": _relevel,
        "ifelse": _ifelse,
        "strata": _strata,
        "offset": _offset,
    }


def _only_argument(call: Node) -> Node:
    return match_arguments(call, ("x",), 1)["x"]
