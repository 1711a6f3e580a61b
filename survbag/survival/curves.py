"""The step-function rule: right-continuous, and flat after the last time."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Curve:
    """A step function of time.

    Attributes
    ----------
    times : ndarray of shape (n_times,)
        Where the steps are, ascending.
    values : ndarray of shape (n_times,)
        The value from each time onwards.
    start : float
        The value before the first time: 1 for survival, 0 for a cumulative hazard.
    """

    times: np.ndarray
    values: np.ndarray
    start: float = 1.0

    def at(self, times: np.ndarray) -> np.ndarray:
        """Read the curve at `times`, of any shape and order."""
        return np.append(self.start, self.values)[steps_taken(self.times, times)]


def steps_taken(knots: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Count the `knots` at or before each time."""
    return np.searchsorted(knots, times, side="right")


def thin(times: np.ndarray, most: int) -> np.ndarray:
    """Keep the distinct times, or `most` of them evenly spaced in rank, first and last included."""
    distinct = np.unique(times)
    if len(distinct) <= most:
        return distinct
    return distinct[np.linspace(0, len(distinct) - 1, most).round().astype(int)]


def restricted_mean(times: np.ndarray, survival: np.ndarray, horizon: float) -> np.ndarray:
    """Integrate curves of shape (n_rows, n_times) from 0 to `horizon`."""
    edges = np.minimum(np.append(times, horizon), horizon)
    return edges[0] + survival @ np.diff(edges)


def median(times: np.ndarray, survival: np.ndarray) -> np.ndarray:
    """Find the first time at which each curve is at or below one half; infinity if none is."""
    return np.append(times, np.inf)[(survival > 0.5 + 1e-12).sum(axis=1)]


class StepFunction(Curve):
    """A curve that can be called with a time or with several."""

    def __call__(self, times: Any) -> np.ndarray:
        """Read the curve at `times`."""
        return self.at(times)

    @property
    def x(self) -> np.ndarray:
        """Where the steps are."""
        return self.times

    @property
    def y(self) -> np.ndarray:
        """The value from each step onwards."""
        return self.values
