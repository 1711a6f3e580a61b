"""Uncensored outcomes: numbers, classes, or counts of successes and failures."""

from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs import hints
from survbag.inputs.columns import Column, Factor, as_numbers, is_missing, read_column
from survbag.inputs.formula.expressions import Evaluator
from survbag.inputs.formula.grammar import Node
from survbag.inputs.messages import show, show_rows
from survbag.inputs.r_objects import from_r
from survbag.inputs.table import read_table

MOST_CLASSES = 100


class UncensoredOutcome:
    """The columns of an uncensored outcome, from a formula's left side or from `y`.

    Attributes
    ----------
    names : list of str
    columns : list of ndarray or Factor
    """

    def __init__(self, y: Any, left: Node | None, evaluator: Evaluator) -> None:
        self._by_formula = left is not None
        if left is None:
            self.names, self._given = _split(from_r(y))
        elif left.kind == "name":
            self.names, self._given = [left.value], [evaluator.table.raw(left.value)]
        elif left.kind == "call" and left.value == "Surv":
            raise ValueError("The outcome is censored: use a survival model, such as SurvivalDSA.")
        else:
            nodes = left.args if left.kind == "call" and left.value == "cbind" else [left]
            self.names = [node.label for node in nodes]
            self._given = [evaluator.column(node) for node in nodes]
        self.columns: list[Column] = [
            given if isinstance(given, Factor) else read_column(given, name)
            for given, name in zip(self._given, self.names, strict=True)
        ]
        if len(self.columns) not in (1, 2):
            raise ValueError(f"The outcome must be one column; got {len(self.columns)}.")

    def missing(self) -> dict[str, np.ndarray]:
        """Mark the missing rows of each column, by what messages call it."""
        pairs = zip(self.names, self.columns, strict=True)
        return {f"The outcome {name!r}": is_missing(column) for name, column in pairs}

    def numbers(self, rows: Any, index: pd.Index) -> np.ndarray:
        """Return `rows`, whose labels are `index`, as a matrix of finite numbers."""
        pairs = zip(self.columns, self.names, strict=True)
        matrix = np.column_stack([as_numbers(column, name)[rows] for column, name in pairs])
        infinite = np.isinf(matrix).sum(axis=1) > 0
        if infinite.any():
            raise ValueError(
                f"The outcome {show(self.names)} is infinite in {show_rows(infinite, index)}."
            )
        hints.warn_of_codes(matrix, self.names)
        return matrix

    def classes(self, rows: Any, index: pd.Index) -> tuple[np.ndarray, np.ndarray]:
        """Return the classes, and each row's count of each.

        They are sorted; but a formula's factor keeps its order, so that its first level is the
        reference, as in R's glm.
        """
        if len(self.columns) == 2:
            counts = self.numbers(rows, index)[:, ::-1]
            if (negative := counts.min(axis=1) < 0).any():
                raise ValueError(
                    f"The counts {show(self.names)} are negative in {show_rows(negative, index)}."
                )
            return np.array([0, 1]), np.ascontiguousarray(counts)
        classes, firsts, codes, _ = np.unique_all(self._labels(rows, index))
        if len(classes) > MOST_CLASSES:
            raise ValueError(
                f"The outcome {self.names[0]!r} has {len(classes)} classes; the limit is "
                f"{MOST_CLASSES}. For a number, use DSARegressor."
            )
        order = np.arange(len(classes))
        if self._by_formula and isinstance(column := self.columns[0], Factor):
            order = column.codes[rows][firsts].argsort()
        return classes[order], (codes[:, None] == order).astype(float)

    def _labels(self, rows: Any, index: pd.Index) -> np.ndarray:
        """Return each row's class, of the type in which it was given."""
        column, given = self.columns[0], self._given[0]
        if not isinstance(column, Factor) and (self.numbers(rows, index) % 1).any():
            raise ValueError(
                f"Unknown label type: the outcome {self.names[0]!r} is continuous. Use "
                "DSARegressor, or give counts as cbind(successes, failures)."
            )
        if not isinstance(given, Factor):
            labels = pd.Series(np.asarray(given, dtype=object).ravel()[rows]).infer_objects()
            if labels.dtype.kind in "biuf":
                return labels.to_numpy()
        if isinstance(column, Factor):
            return np.array(column.levels, dtype=object)[column.codes[rows]]
        return column[rows]


def _split(y: Any) -> tuple[list[str], list[Any]]:
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    if getattr(getattr(y, "dtype", None), "names", None):
        raise ValueError("The outcome is censored: use a survival model, such as SurvivalDSA.")
    if not hasattr(y, "__len__"):
        y = np.asarray(y)
    if np.ndim(y) < 2:
        return [str(getattr(y, "name", None) or "y")], [y]
    table = read_table(y, "y")
    names = table.names if table.is_frame else [f"y[:, {i}]" for i in range(len(table.names))]
    return names, [table.raw(name) for name in table.names]
