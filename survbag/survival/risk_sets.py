"""Weighted sums over risk sets, and the curves that follow from them.

The tie rule: at a shared time, deaths come before censorings.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.survival.curves import Curve


@dataclass(frozen=True)
class RiskSets:
    """Rows grouped by their distinct times: sorted once, summed under many weightings.

    Attributes
    ----------
    times : ndarray of shape (n_times,)
        The distinct times, ascending.
    rank : ndarray of shape (n_rows,)
        The position of each row's time in `times`.
    event : ndarray of bool of shape (n_rows,)
    """

    times: np.ndarray
    rank: np.ndarray
    event: np.ndarray

    @classmethod
    def of(cls, time: np.ndarray, event: np.ndarray) -> Self:
        """Group rows by time."""
        times, rank = np.unique(time, return_inverse=True)
        return cls(times, rank, event)

    def leaving(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over the rows whose follow-up ends at each time."""
        return np.bincount(self.rank, weight, len(self.times))

    def deaths(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over the rows that die at each time."""
        return self.leaving(weight * self.event)

    def at_risk(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over the rows followed at least to each time."""
        return self.leaving(weight)[::-1].cumsum()[::-1]

    def kaplan_meier(self, weight: np.ndarray) -> Curve:
        """Estimate the survival curve."""
        return Curve(self.times, np.cumprod(1 - hazard(self.deaths(weight), self.at_risk(weight))))


def hazard(events: np.ndarray, at_risk: np.ndarray) -> np.ndarray:
    """Divide events by the weight at risk; where nobody is at risk the hazard is 0."""
    return np.divide(events, at_risk, out=np.zeros(len(events)), where=at_risk > 0)


def row_unit(weight: np.ndarray) -> float:
    """Say how much weight makes one row: whole numbers are counts, and others are relative."""
    return float(weight[weight > 0].mean()) if (np.rint(weight) != weight).any() else 1.0
