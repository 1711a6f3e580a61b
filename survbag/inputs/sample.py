"""A model's data, read and checked once: features, outcome, weights and subjects."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from survbag.inputs.design import Design
from survbag.inputs.outcome import Outcome
from survbag.inputs.ranges import ranges
from survbag.inputs.scaling import ROUNDING
from survbag.inputs.table import Table
from survbag.inputs.weights import Weights


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows ready for fitting. `values` may be the user's own array: never write to it."""

    design: Design
    # A factor is one column of level codes from 0. NaN is missing.
    values: np.ndarray  # (n_rows, n_features)
    y: Any  # (n_rows, n_outputs)
    weights: Weights
    groups: np.ndarray | None  # (n_rows,) subject codes; without the user's, those of any copies
    table: Table  # all of the user's data
    rows: np.ndarray  # (n_rows,) the position of each row in `table`
    n_dropped: int = 0  # how many rows were left out for a missing outcome
    classes: np.ndarray | None = None
    time_unit: str | None = None
    # How often each of the user's rows with an outcome was repeated to make these, in order.
    counts: np.ndarray | None = None
    # In a bootstrap, a code for each draw of a subject. Draws are independent, yet share folds.
    draws: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.values)

    @property
    def outcome(self) -> Outcome:
        """The censored outcome."""
        return self.y

    @property
    def weight(self) -> np.ndarray:
        """The weights, where 1 is one patient's evidence."""
        return self.weights.values

    @property
    def subject(self) -> np.ndarray:
        """A code for each row's subject: without groups, its position."""
        return np.arange(len(self)) if self.groups is None else self.groups

    @property
    def independent(self) -> np.ndarray:
        """A code that rows share unless they are separate evidence."""
        return self.subject if self.draws is None else self.draws

    @property
    def n_events(self) -> float:
        """The weight of the events."""
        return float(self.weight @ self.outcome.event)

    @cached_property
    def has_episodes(self) -> bool:
        """Whether some subject has several (start, stop] rows. Copies of a row are not several."""
        if self.groups is None or (entry := self.outcome.entry) is None:
            return False
        _, first, subject = np.unique(self.groups, return_index=True, return_inverse=True)
        return bool((entry != entry[first][subject]).any())

    @cached_property
    def varying(self) -> np.ndarray:
        """The features that tell rows of positive weight apart, if only by being missing."""
        low, high, n_missing = ranges(self.values, self.weight)
        varies = (n_missing > 0) | (high - low > ROUNDING * np.abs(low))
        return np.flatnonzero(np.isfinite(low) & varies)

    @cached_property
    def data(self) -> pd.DataFrame:
        """All the user's columns, for these rows."""
        frame = self.table.frame()
        return frame if np.array_equal(self.rows, np.arange(len(frame))) else frame.take(self.rows)

    @property
    def n_given(self) -> int:
        """The number of rows before `counts` repeated them."""
        return len(self if self.counts is None else self.counts)

    def repeat(self, given: np.ndarray) -> np.ndarray:
        """Turn a value for each of the user's rows, along the last axis, into one for each row."""
        return given if self.counts is None else given.repeat(self.counts, axis=-1)

    def as_given(self, values: np.ndarray, absent: float = np.nan) -> np.ndarray:
        """Turn a value for each row into one for each of the user's, `absent` at a count of 0."""
        if self.counts is None:
            return values
        given = values[self.counts.cumsum() - 1]
        given[self.counts == 0] = absent
        return given

    def refuse_outcomes(self, model: str, taken: Collection[str] = (), remedy: str = "") -> None:
        """Refuse "entry" and "causes", unless they are `taken` by the `model`."""
        if not isinstance(self.y, Outcome):
            return
        found = {
            "entry": self.y.entry is not None and "delayed entry or (start, stop] rows",
            "causes": bool(self.y.causes) and "competing risks",
        }
        for kind, what in found.items():
            if what and kind not in taken:
                raise ValueError(f"{model} cannot use {what}. {remedy}".strip())

    def of_cause(self, code: int) -> Self:
        """Make one cause the event, and the others censoring."""
        return replace(self, design=self.design.of_cause(code), y=self.outcome.of_cause(code))

    def take(self, rows: np.ndarray) -> Self:
        """Select rows, keeping the design. A row taken twice is two copies of one patient."""
        weights, groups = self.weights, self.groups
        if np.bincount(rows).max(initial=0) > 1 and weights.patient is None:
            weights, groups = replace(weights, patient=np.arange(len(self))), self.subject
        return replace(
            self,
            values=self.values.take(rows, axis=0),
            y=self.y[rows],
            weights=weights[rows],
            groups=None if groups is None else groups[rows],
            rows=self.rows[rows],
            counts=None,
            draws=None if self.draws is None else self.draws[rows],
        )
