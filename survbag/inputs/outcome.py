"""A censored outcome, as every model and metric receives it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

# In a structured array each cause has a field of its own, so that its label survives any indexing.
CAUSE_FIELD = "cause "
# The label of censoring, where the user gave it none.
CENSORED = "(censored)"


@dataclass(frozen=True, eq=False)
class Outcome:
    """When each row's follow-up ended, and why. A row is at risk on (entry, time]."""

    time: np.ndarray  # (n_rows,)
    cause: np.ndarray  # (n_rows,) 0 for a censored row, and otherwise a code from 1
    # By default rows are at risk from the start, time 0 included.
    entry: np.ndarray | None = None  # (n_rows,)
    # The labels of competing causes, by code; none if there is one kind of event.
    causes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: Any) -> Self:
        entry = None if self.entry is None else self.entry[rows]
        return type(self)(self.time[rows], self.cause[rows], entry, self.causes)

    @cached_property
    def event(self) -> np.ndarray:
        """Whether each row had an event, of any cause."""
        return self.cause > 0

    @cached_property
    def clock(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct times in order, and each row's position among them."""
        return np.unique(self.time, return_inverse=True)

    @property
    def start(self) -> np.ndarray:
        """When each row entered: 0 by default."""
        return np.zeros(len(self)) if self.entry is None else self.entry

    def of_cause(self, code: int) -> Self:
        """Make one cause the event, and the others censoring."""
        return replace(self, cause=self.cause == code, causes=())

    def until(self, end: float) -> Self:
        """Count only the events up to `end`."""
        return replace(self, cause=self.cause * (self.time <= end))

    def by_period(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray, Self]:
        """List each row and period in which it is at risk, and its outcome up to that period's end.

        A cut is the last time of a period.
        """
        starts, stops = np.append(-np.inf, cuts), np.append(cuts, np.inf)
        at_risk = self.time[:, None] > starts
        if self.entry is not None:
            at_risk &= self.entry[:, None] < stops
        row, period = at_risk.nonzero()
        whole, stop = self[row], stops[period]
        event = whole.event & (whole.time <= stop)
        return row, period, type(self)(np.minimum(whole.time, stop), event, whole.entry)

    def restricted(self, horizon: float) -> Self:
        """Give the outcome min(T, `horizon`), which is seen in every row followed that long."""
        return type(self)(np.minimum(self.time, horizon), self.event | (self.time >= horizon))

    def censoring(self) -> Self:
        """Make censoring the event."""
        return replace(self, cause=~self.event, causes=())

    def columns(self) -> np.ndarray:
        """Give all that is known of each row, as a matrix."""
        parts = (self.time, self.cause, self.entry)
        return np.column_stack([part for part in parts if part is not None])

    def as_surv(self) -> np.ndarray:
        """Give scikit-survival's structured array, with further fields for entry and causes."""
        fields = {"event": self.event, "time": self.time.astype(float, copy=False)}
        if self.entry is not None:
            fields["entry"] = self.entry
        for code, label in enumerate(self.causes, 1):
            fields[CAUSE_FIELD + label] = self.cause == code
        surv = np.empty(len(self), [(name, part.dtype) for name, part in fields.items()])
        for name, part in fields.items():
            surv[name] = part
        return surv
