"""Case weights, whose meaning is decided once, on reading."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

# Efron's rule takes a step for each death, so larger totals do not count as rows.
MOST_COUNTED = 10_000_000


@dataclass(frozen=True, eq=False)
class Weights:
    """A weight for each row: a count of repeated rows, or else relative."""

    given: np.ndarray
    are_counts: bool

    @classmethod
    def of(cls, given: np.ndarray) -> Self:
        """Take whole numbers for counts."""
        return cls(given, given.sum() <= MOST_COUNTED and (np.rint(given) == given).all())

    @cached_property
    def values(self) -> np.ndarray:
        """The weights, scaled so that 1 is the evidence of one row."""
        relative = self.given.any() and not self.are_counts
        return self.given / self.given[self.given > 0].mean() if relative else self.given

    def __getitem__(self, rows: Any) -> Self:
        return replace(self, given=self.given[rows])

    def only(self, rows: np.ndarray) -> Self:
        """Give all other rows no weight."""
        return replace(self, given=np.bincount(rows, self.given[rows], len(self.given)))


def repeated_rows(weights: np.ndarray, order: np.ndarray, most: int) -> np.ndarray:
    """List rows, each as often as its weight says.

    Fractional weights, and counts that total over `most`, are scaled to a mean of 1. Their
    running total along `order` is then rounded, so no run of rows is out by a whole row.
    """
    weights = Weights.of(weights).values
    unit = weights.sum() / np.count_nonzero(weights) if weights.sum() > most else 1
    counts = np.empty(len(weights), dtype=int)
    counts[order] = np.diff(np.floor(weights[order].cumsum() / unit + 0.5), prepend=0)
    return np.repeat(np.arange(len(weights)), counts)
