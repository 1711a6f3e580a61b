"""A censored outcome, as every model and metric receives it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

SURV = np.dtype([("event", bool), ("time", float)])


@dataclass(frozen=True, eq=False)
class Outcome:
    """When each row's follow-up ended, and why. A row is at risk on (entry, time]."""

    time: np.ndarray  # (n_rows,)
    cause: np.ndarray  # (n_rows,) 0 for a censored row
    # By default rows are at risk from the start, time 0 included.
    entry: np.ndarray | None = None  # (n_rows,)

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> Self:
        entry = None if self.entry is None else self.entry[rows]
        return type(self)(self.time[rows], self.cause[rows], entry)

    @cached_property
    def event(self) -> np.ndarray:
        """Whether each row had an event, of any cause."""
        return self.cause > 0

    def until(self, end: float) -> Self:
        """Count only the events up to `end`."""
        return replace(self, cause=self.cause * (self.time <= end))

    def restricted(self, horizon: float) -> Self:
        """Give the outcome min(T, `horizon`), which is seen in every row followed that long."""
        return type(self)(np.minimum(self.time, horizon), self.event | (self.time >= horizon))

    def censoring(self) -> Self:
        """Make censoring the event."""
        return replace(self, cause=~self.event)

    def columns(self) -> np.ndarray:
        """Give all that is known of each row, as a matrix."""
        parts = (self.time, self.cause, self.entry)
        return np.column_stack([part for part in parts if part is not None])

    def as_surv(self) -> np.ndarray:
        """Give the structured array that scikit-survival uses."""
        surv = np.empty(len(self), SURV)
        surv["event"], surv["time"] = self.event, self.time
        return surv
