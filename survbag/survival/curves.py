"""The step-function rule: right-continuous, and flat after the last time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from survbag.consistency import check_arrays, check_times
from survbag.inputs.design import Design

ROUNDING = 1e-10
# Among more knots than this, looking times up in order saves more than sorting them costs.
MANY = 2000


@dataclass(frozen=True)
class Curve:
    """A step function of time."""

    times: np.ndarray  # (n_times,) where the steps are, ascending
    values: np.ndarray  # (n_times,) the value from each time onwards
    start: float = 1.0  # the value before the first time: 1 for survival, 0 for a cumulative hazard

    def at(self, times: np.ndarray, before: bool = False) -> np.ndarray:
        """Read the curve at `times`, of any shape and order, or just `before` them."""
        return np.append(self.start, self.values)[steps_taken(self.times, times, before)]

    def steps(self) -> "Curve":
        """Leave out the times at which the value does not change."""
        changes = np.diff(self.values, prepend=self.start) != 0
        return Curve(self.times[changes], self.values[changes], self.start)

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_times(self, "times")
        check_arrays(self, "values", np.float64, len(self.times))


def steps_taken(knots: np.ndarray, times: Any, before: bool = False) -> np.ndarray:
    """Count the `knots` up to each time, or strictly `before` it."""
    side: Literal["left", "right"] = "left" if before else "right"
    if len(knots) < MANY or np.size(times) < MANY:
        return knots.searchsorted(times, side)
    flat = np.ravel(times)
    order, taken = flat.argsort(), np.empty(len(flat), np.int64)
    taken[order] = knots.searchsorted(flat[order], side)
    return taken.reshape(np.shape(times))


def thin(times: np.ndarray, most: int) -> np.ndarray:
    """Keep the distinct times, or `most` of them evenly spaced in rank, first and last included."""
    return spaced(np.unique(times), most)


def spaced(items: np.ndarray, most: int) -> np.ndarray:
    """Keep the items, or `most` of them evenly spaced, first and last included."""
    if len(items) <= most:
        return items
    return items[np.linspace(0, len(items) - 1, most).round().astype(int)]


def restricted_mean(times: np.ndarray, survival: np.ndarray, horizon: float) -> np.ndarray:
    """Integrate curves of shape (n_rows, n_times) from 0 to `horizon`."""
    edges = np.minimum(np.append(times, horizon), horizon)
    return edges[0] + survival @ np.diff(edges)


def crossings(survival: np.ndarray) -> np.ndarray:
    """Count each curve's values before it reaches one half, and before it falls below."""
    return np.array([(survival > 0.5 + gap).sum(axis=1) for gap in (ROUNDING, -ROUNDING)])


def median(times: np.ndarray, survival: np.ndarray) -> np.ndarray:
    """Find when each curve falls to one half, as R's survfit does; infinity if it never does.

    A curve that rests at one half before it falls further has the middle of that stretch.
    """
    reached, left = np.append(times, np.inf)[crossings(survival)]
    return np.where(np.isfinite(left), (reached + left) / 2, reached)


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


def read_functions(functions: Iterable[Any], times: np.ndarray) -> np.ndarray:
    """Read scikit-survival's curves, which refuse late times and misread early ones."""
    return np.array(
        [np.where(times < f.x[0], 1.0, f(np.clip(times, f.x[0], f.x[-1]))) for f in functions]
    )
