"""A model's data, read and checked once: features, outcome, weights and subjects."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survbag.inputs.arguments import check_choice, read_weights
from survbag.inputs.coding import learn_design
from survbag.inputs.columns import as_numbers, check_same_rows, index_of, read_codes
from survbag.inputs.design import Design
from survbag.inputs.expressions import Evaluator
from survbag.inputs.formula import Node, parse_expression, parse_formula
from survbag.inputs.messages import show, show_rows
from survbag.inputs.outcome import evaluate_followup, read_followup
from survbag.inputs.r_objects import from_r
from survbag.inputs.responses import Response
from survbag.inputs.table import Table, read_table


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows ready for fitting. `values` may be the user's own array: never write to it.

    Attributes
    ----------
    design : Design
    values : ndarray of shape (n_rows, n_features)
        A factor is one column of level codes from 0. NaN is missing.
    y : ndarray
        A Surv array, or floats of shape (n_rows, n_outputs).
    weight : ndarray of shape (n_rows,)
    groups : ndarray of int of shape (n_rows,), or None
        Subject codes.
    table : Table
        All of the user's data.
    rows : ndarray of int of shape (n_rows,)
        The position of each row in `table`.
    n_dropped : int
        How many rows were left out for a missing outcome.
    classes : ndarray or None
    time_unit : str or None
    """

    design: Design
    values: np.ndarray
    y: np.ndarray
    weight: np.ndarray
    groups: np.ndarray | None
    table: Table
    rows: np.ndarray
    n_dropped: int = 0
    classes: np.ndarray | None = None
    time_unit: str | None = None

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def time(self) -> np.ndarray:
        """The follow-up times."""
        return self.y["time"].copy()

    @cached_property
    def event(self) -> np.ndarray:
        """Whether each time is an event."""
        return self.y["event"].copy()

    @property
    def index(self) -> pd.Index:
        """The rows' labels."""
        return self.table.index[self.rows]

    @cached_property
    def data(self) -> pd.DataFrame:
        """All the user's columns, for these rows."""
        frame = self.table.frame()
        return frame if np.array_equal(self.rows, np.arange(len(frame))) else frame.take(self.rows)

    def take(self, rows: np.ndarray) -> Self:
        """Select rows, keeping the design."""
        return replace(
            self,
            values=self.values[rows],
            y=self.y[rows],
            weight=self.weight[rows],
            groups=None if self.groups is None else self.groups[rows],
            rows=self.rows[rows],
        )


def read_survival(
    X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, na_action: str = "fail"
) -> Sample:
    """Read covariates and a right-censored outcome.

    Parameters
    ----------
    X : formula, data frame, array or Sample
    y : the data after a formula, or else the outcome
    sample_weight, groups : array-like of shape (n_rows,) or column name, optional
    na_action : {"fail", "omit"}
        What to do with rows whose outcome is missing.
    """
    if isinstance(X, Sample):
        return _amend(X, sample_weight, groups)
    reader = _Reader(X, y, na_action)
    if reader.left is None:
        followup = read_followup(y)
    else:
        followup = evaluate_followup(reader.left, reader.evaluator)
    reader.keep_complete(followup.missing())
    outcome = followup.complete(reader.kept.index, reader.rows)
    sample = reader.sample(outcome, sample_weight, groups, followup.event_code)
    reader.refuse_leak(sample, followup.names[0], followup.time, followup.status)
    if not sample.weight[outcome["event"]].any():
        raise ValueError(
            f"There are no events: by {followup.names[1]!r}, every row of positive weight is "
            "censored. Check how the status is coded."
        )
    return replace(sample, time_unit=followup.time_unit)


def read_regression(
    X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, na_action: str = "fail"
) -> Sample:
    """Read covariates and a numeric outcome, as `read_survival` does."""
    if isinstance(X, Sample):
        return _amend(X, sample_weight, groups)
    reader = _Reader(X, y, na_action)
    response = Response(y, reader.left, reader.evaluator)
    if len(response.columns) > 1:
        raise ValueError(f"The outcome must be one column; got {show(response.names)}.")
    reader.keep_complete(response.missing())
    sample = reader.sample(response.numbers(reader.rows, reader.kept.index), sample_weight, groups)
    reader.refuse_leak(sample, response.names[0], as_numbers(response.columns[0], "y"))
    return sample


def read_classification(
    X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, na_action: str = "fail"
) -> Sample:
    """Read covariates and classes, or successes and failures, as `read_survival` does.

    The Sample's `y` holds each row's share of each class, and its weight counts the trials.
    """
    if isinstance(X, Sample):
        return _amend(X, sample_weight, groups)
    reader = _Reader(X, y, na_action)
    response = Response(y, reader.left, reader.evaluator)
    reader.keep_complete(response.missing())
    classes, counts = response.classes(reader.rows, reader.kept.index)
    trials = counts.sum(axis=1, keepdims=True)
    shares = np.divide(counts, trials, out=np.full_like(counts, 0.5), where=trials > 0)
    sample = reader.sample(shares, sample_weight, groups)
    if np.count_nonzero(sample.weight @ counts) < 2:
        raise ValueError(f"The outcome {show(response.names)} has only one class; 2 are needed.")
    return replace(sample, weight=sample.weight * trials[:, 0], classes=classes)


def read_covariates(formula: Any, data: Any) -> tuple[Design, np.ndarray]:
    """Code a one-sided formula, which may use strata(). For a Sample, `.` is its covariates."""
    formula = from_r(formula)
    if not isinstance(formula, str):
        raise TypeError(f"Expected a formula such as '~ age + sex'; got {show([formula])}.")
    left, right = parse_formula(formula)
    if left is not None:
        raise ValueError(f"This formula must have no left side: remove {left.label}.")
    if isinstance(data, Sample):
        return learn_design(Table(data.data), right, data.design.inputs, strata=True)
    table = read_table(data, "data")
    return learn_design(table, right, table.candidates([]), strata=True)


def read_new_survival(design: Design, X: Any, y: Any) -> Sample:
    """Read labelled rows with a fitted design."""
    if isinstance(X, Sample):
        return replace(X, design=design, values=design.encode(X))
    if isinstance(X, str):
        table, left, code = read_table(y, "data"), parse_formula(X)[0], None
        code = design.event_code if left and left.text == design.response else None
    elif y is None and design.response is not None:
        table, left, code = read_table(X), parse_expression(design.response), design.event_code
    else:
        table, left = read_table(X), None
        check_same_rows(table.source, y, ("X", "y"))
    if left is None:
        followup = read_followup(y)
    else:
        followup = evaluate_followup(left, Evaluator(table, design.atoms.numbered, False), code)
    _check_length("y", len(followup.time), len(table))
    outcome, n_rows = followup.complete(table.index), len(table)
    table = design.align(table)
    values, weight = design.encode(table), np.ones(n_rows)
    return Sample(
        design, values, outcome, weight, None, table, np.arange(n_rows), 0, None, followup.time_unit
    )


class _Reader:
    """The steps of reading that all kinds of outcome share."""

    def __init__(self, X: Any, y: Any, na_action: str) -> None:
        self.omit = check_choice("na_action", na_action, ("fail", "omit")) == "omit"
        self.left: Node | None = None
        self.right: Node | None = None
        X = from_r(X)
        if isinstance(X, str):
            self.left, self.right = parse_formula(X)
            if self.left is None:
                raise ValueError("The formula needs an outcome on the left of its ~.")
            self.table = read_table(y, "The data after a formula")
        else:
            self.table = read_table(X)
            check_same_rows(self.table.source, y, ("X", "y"))
        if len(self.table) == 0:
            raise ValueError("The data have no rows.")
        self.evaluator = Evaluator(self.table, {}, learning=True)
        self.kept, self.rows = self.table, np.arange(len(self.table))

    def keep_complete(self, missing: dict[str, np.ndarray]) -> None:
        """Drop the rows with a missing outcome, or refuse them."""
        for subject, wrong in missing.items():
            _check_length("y", len(wrong), len(self.table))
            if wrong.all() or (wrong.any() and not self.omit):
                empty = self.table.frame()[wrong].isna().all(axis=None) and self.left is not None
                raise ValueError(
                    f"{subject} is missing in {show_rows(wrong, self.table.index)}"
                    f"{', where the whole row is empty' if empty else ''}. "
                    + (
                        "No row is left."
                        if wrong.all()
                        else "To drop such rows, set na_action='omit'."
                    )
                )
        if (dropped := np.any(list(missing.values()), axis=0)).any():
            self.rows = np.flatnonzero(~dropped)
            self.kept = self.table.take(self.rows)

    def refuse_leak(
        self, sample: Sample, name: str, outcome: np.ndarray, status: np.ndarray | None = None
    ) -> None:
        """Refuse an X that holds the outcome: under its own name, or along with the status."""

        def copies(column: np.ndarray) -> list[str]:
            values, column = sample.values, column[self.rows]
            alike = np.flatnonzero(values[0] == column[0])
            return [sample.design.features[i] for i in alike if (values[:, i] == column).all()]

        if self.left is None and (found := copies(outcome)):
            statuses = [] if status is None or np.ptp(status[self.rows]) == 0 else copies(status)
            if name in found or statuses:
                raise ValueError(
                    f"X holds the outcome itself, in {show(found + statuses)}. "
                    "Drop it from X, or fit by formula."
                )

    def sample(
        self, outcome: np.ndarray, sample_weight: Any, groups: Any, event_code: int | None = None
    ) -> Sample:
        """Learn the design from the kept rows, and join it to their outcome."""
        reserved = [name.strip() for name in (sample_weight, groups) if isinstance(name, str)]
        reserved += [] if self.left is None else self.left.names()
        weight = _select("sample_weight", sample_weight, self.table, self.rows)
        weight = read_weights("sample_weight", weight, len(self.rows), self.kept.index)
        if groups is not None:
            groups = read_codes(_select("groups", groups, self.table, self.rows), "groups")
        design, values = learn_design(self.kept, self.right, self.kept.candidates(reserved))
        if self.left is not None:
            if leaked := [name for name in _plain_columns(self.left) if name in design.inputs]:
                raise ValueError(f"The outcome {show(leaked)} is also on the formula's right side.")
            design.atoms.numbered.update(self.evaluator.levels)
            design = replace(design, response=self.left.text, event_code=event_code)
        n_dropped = len(self.table) - len(self.rows)
        return Sample(design, values, outcome, weight, groups, self.table, self.rows, n_dropped)


def _plain_columns(left: Node) -> list[str]:
    """List the columns that are the outcome itself; `start` in `end - start` is not."""
    if left.kind in ("call", "keyword"):
        return [name for arg in left.args for name in _plain_columns(arg)]
    return [left.value] if left.kind == "name" else []


def _amend(sample: Sample, sample_weight: Any, groups: Any) -> Sample:
    """Apply any further weights and subjects to a Sample."""
    if sample_weight is None and groups is None:
        return sample
    table, rows = Table(sample.data), np.arange(len(sample))
    weight = _select("sample_weight", sample_weight, table, rows)
    weight = sample.weight * read_weights("sample_weight", weight, len(sample))
    if groups is not None:
        sample = replace(
            sample, groups=read_codes(_select("groups", groups, table, rows), "groups")
        )
    return replace(sample, weight=weight)


def _select(name: str, values: Any, table: Table, rows: np.ndarray) -> Any:
    """Take `rows` of a named column, or of a vector that lines up with the table."""
    if values is None:
        return None
    values = table.raw(values.strip()) if isinstance(values, str) else from_r(values)
    if np.ndim(values) == 0:
        raise TypeError(f"{name} must be a column's name or one value a row; got {values!r}.")
    _check_length(name, len(values), len(table))
    check_same_rows(table.source, values, ("the data", name))
    if len(rows) == len(table):
        return values
    return (np.asarray(values) if index_of(values) is None else values).take(rows, axis=0)


def _check_length(name: str, length: int, n_rows: int) -> None:
    if length != n_rows:
        raise ValueError(f"{name} has {length} rows, but the covariates have {n_rows}.")
