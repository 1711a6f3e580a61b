"""The steps of reading a model's data that all kinds of outcome share."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_choice, read_counts, read_weights
from survbag.inputs.columns import read_codes
from survbag.inputs.design import Design
from survbag.inputs.followup import surv_arguments
from survbag.inputs.formula.coding import learn_design
from survbag.inputs.formula.expressions import Evaluator
from survbag.inputs.formula.grammar import Node, parse_formula
from survbag.inputs.formula.memory import Memory
from survbag.inputs.formula.specials import is_call, special_columns, take_cluster
from survbag.inputs.messages import show, show_rows
from survbag.inputs.r_objects import from_r
from survbag.inputs.rows import check_same_rows, index_of
from survbag.inputs.table import read_table

MOST_COUNTED_ROWS, MOST_COUNTED_VALUES = 10_000_000, 200_000_000


class Reader:
    """A formula and its data, or covariates alone, on their way to a Sample.

    Attributes
    ----------
    left, right : Node or None
        The formula's sides.
    cluster : str or None
        The column that cluster() names, which has been taken out of `right`.
    table, kept : Table
        All the rows, and those with an outcome.
    rows : ndarray of int
        The positions of the kept rows, each as often as `counts` says.
    counts : ndarray of int or None
        One for each row with an outcome.
    """

    def __init__(self, X: Any, y: Any, na_action: str = "fail") -> None:
        self.omit = check_choice("na_action", na_action, ("fail", "omit")) == "omit"
        self.left: Node | None = None
        self.right: Node | None = None
        self.cluster: str | None = None
        X = from_r(X)
        if isinstance(X, str):
            self.left, right = parse_formula(X)
            self.right, self.cluster = take_cluster(right)
            if self.left is None:
                raise ValueError("The formula needs an outcome on the left of its ~.")
            self.table = read_table(y, "The data after a formula")
        elif isinstance(y, str):
            raise TypeError(
                f"y must hold the outcome's values; got {show([y])}. To name columns, give a "
                "formula first and the data second, as in fit('y ~ .', data)."
            )
        else:
            self.table = read_table(X)
            check_same_rows(self.table.source, y, ("X", "y"))
        if len(self.table) == 0:
            raise ValueError("The data have no rows.")
        self.evaluator = Evaluator(self.table, Memory(), learning=True, is_outcome=True)
        self.kept, self.rows = self.table, np.arange(len(self.table))
        self.counts: np.ndarray | None = None
        self.n_dropped = 0

    def recall(self, design: Design, left: Node | None) -> bool:
        """Read `left` as it was read in fitting, if it is the design's left side; tell if it is."""
        is_fitted = left is not None and left.text == design.response
        if is_fitted:
            memory = design.atoms.memory()
            self.evaluator = Evaluator(self.table, memory, learning=False, is_outcome=True)
        return is_fitted

    def keep_complete(self, missing: dict[str, np.ndarray]) -> None:
        """Drop the rows with a missing outcome, or refuse them."""
        for subject, wrong in missing.items():
            self.check_length("y", len(wrong))
            if wrong.any() and not self.omit:
                empty = self.left is not None and self.table.frame()[wrong].isna().all(axis=None)
                raise ValueError(
                    f"{subject} is missing in {show_rows(wrong, self.table.index)}"
                    f"{', where the whole row is empty' if empty else ''}. "
                    "Drop such rows; a model, or compare, does so when given na_action='omit'."
                    + "".join(f" {sentence}" for sentence in self.evaluator.unknowns)
                )
        self.evaluator.warn_of_unknowns()
        dropped = np.any(list(missing.values()), axis=0)
        if dropped.all():
            raise ValueError("The outcome is missing in every row.")
        if dropped.any():
            self.rows, self.n_dropped = np.flatnonzero(~dropped), int(dropped.sum())
            self.kept = self.table.take(self.rows)

    def repeat(self, counts: Any) -> None:
        """Repeat the kept rows, so that all that follows sees a row for each patient."""
        if counts is None:
            return
        numbers = read_counts(self._select("counts", counts), len(self.rows), self.kept.index)
        most = min(MOST_COUNTED_ROWS, MOST_COUNTED_VALUES // max(len(self.table.names), 1))
        if numbers.sum() > most:
            raise ValueError(
                f"counts totals {numbers.sum():,.0f}, and the limit for these columns is {most:,} "
                "patients. If they are survey weights, give them as sample_weight."
            )
        self.counts = numbers.astype(np.intp)
        self.rows = self.rows.repeat(self.counts)
        self.kept = self.table.take(self.rows)

    def keep(self, rows: np.ndarray) -> None:
        """Keep only these of the kept rows."""
        self.rows = self.rows[rows]
        self.kept = self.table.take(self.rows)

    def covariates(self, *others: Any) -> tuple[Design, np.ndarray]:
        """Learn the design from the kept rows. Columns that `others` name are not candidates."""
        reserved = [name.strip() for name in (*others, self.cluster) if isinstance(name, str)]
        reserved += [] if self.left is None else self.left.names()
        reserved += [] if self.right is None else special_columns(self.right)
        whole = None if self.kept is self.table else self.table
        dot = self.kept.candidates(reserved)
        design, values = learn_design(self.kept, self.right, dot, whole=whole)
        if values.size and np.isnan(values[0]).all() and np.isnan(values).all():
            raise ValueError(
                f"Every covariate ({show(design.variables)}) is missing in every row, so there is "
                "nothing to fit. Check how the rows were selected or joined."
            )
        if self.left is None:
            return design, values
        if leaked := [name for name in _outcome_columns(self.left) if name in design.inputs]:
            raise ValueError(f"The outcome {show(leaked)} is also on the formula's right side.")
        atoms = design.atoms.remember(self.evaluator.memory)
        return replace(design, atoms=atoms, response=self.left.text, cluster=self.cluster), values

    def weights(self, given: Any) -> np.ndarray:
        """Read the kept rows' weights."""
        weights = self._select("sample_weight", given)
        return read_weights("sample_weight", weights, len(self.rows), self.kept.index)

    def groups(self, given: Any) -> np.ndarray | None:
        """Read the kept rows' subjects."""
        codes = None if given is None else read_codes(self._select("groups", given), "groups")
        if self.cluster is None:
            return codes
        name = f"cluster({self.cluster})"
        clusters = read_codes(self._select(name, self.cluster), name)
        if codes is not None and (pd.factorize(codes)[0] != pd.factorize(clusters)[0]).any():
            raise ValueError(f"{name} and groups= name different subjects. Give only one of them.")
        return clusters

    def name_subjects(self, given: Any, rows: np.ndarray) -> str:
        """Name the subjects of some kept rows, as the user does."""
        labels = self._select("groups", self.cluster if given is None else given)
        subjects = pd.unique(np.asarray(labels).ravel()[rows])
        if len(subjects) == 1:
            return f"subject {show(subjects)}"
        return f"{len(subjects)} subjects ({show(subjects)})"

    def check_length(self, name: str, length: int) -> None:
        """Refuse an argument that has not one value for each row."""
        if length != len(self.table):
            raise ValueError(
                f"{name} has {length} rows, but the covariates have {len(self.table)}."
            )

    def _select(self, name: str, given: Any) -> Any:
        if given is None:
            return None
        values = self.table.raw(given.strip()) if isinstance(given, str) else from_r(given)
        if not hasattr(values, "__len__"):
            values = np.asarray(values)
        if np.ndim(values) == 0:
            raise TypeError(f"{name} must be a column's name or one value a row; got {values!r}.")
        self.check_length(name, len(values))
        check_same_rows(self.table.source, values, ("the data", name))
        if self.kept is self.table:
            return values
        return (np.asarray(values) if index_of(values) is None else values).take(self.rows, axis=0)


def _outcome_columns(left: Node) -> list[str]:
    """List the columns that cannot be covariates. An entry time can: it is known from the start."""
    if not is_call(left, "Surv"):
        return _plain_columns(left)
    parts = [part for role, part in surv_arguments(left).items() if role != "entry"]
    return [name for part in parts for name in _plain_columns(part)]


def _plain_columns(left: Node) -> list[str]:
    """List the columns that are the outcome itself; `start` in `end - start` is not."""
    if left.kind in ("call", "keyword"):
        return [name for arg in left.args for name in _plain_columns(arg)]
    return [left.value] if left.kind == "name" else []
