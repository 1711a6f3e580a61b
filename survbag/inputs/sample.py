"""A model's data, read and checked once: features, outcome, weights and subjects."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from survbag.inputs.design import Design
from survbag.inputs.table import Table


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
