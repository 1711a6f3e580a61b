"""Case weights: relative as given, and scaled to the evidence that they hold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np


@dataclass(frozen=True, eq=False)
class Weights:
    """A relative weight for each row, and what else decides how much evidence the row is."""

    given: np.ndarray  # (n_rows,)
    # Codes that the copies of a patient share. By default each row is a patient.
    patient: np.ndarray | None = None  # (n_rows,)
    # How many independent observations each row sums up, as a binomial row does. By default 1.
    trials: np.ndarray | None = None  # (n_rows,)

    @cached_property
    def values(self) -> np.ndarray:
        """The weights, scaled so that they total Kish's effective number of patients."""
        # Dividing by the largest makes equal weights exactly 1, and keeps squares finite.
        each = self.given / (self.given.max(initial=0) or 1)
        whole = each if self.patient is None else np.bincount(self.patient, each)[self.patient]
        values = each if self.trials is None else each * self.trials
        return values * (values.sum() / ((values * whole).sum() or 1))

    @property
    def are_equal(self) -> bool:
        """Whether all rows were given the same weight."""
        return bool((self.given == self.given[:1]).all())

    def __getitem__(self, rows: Any) -> Self:
        parts = (self.patient, self.trials)
        return type(self)(
            self.given[rows], *(part if part is None else part[rows] for part in parts)
        )

    def only(self, rows: np.ndarray) -> Self:
        """Give all other rows no weight."""
        return replace(self, given=np.bincount(rows, self.given[rows], len(self.given)))


def rows_for(weights: np.ndarray, order: np.ndarray, most: int) -> np.ndarray:
    """List a row for each unit of weight, but at most `most`, for a model that takes no weights.

    The running total along `order` is rounded, so no run of rows is out by a whole row.
    """
    counts, unit = np.empty(len(weights), dtype=int), max(1.0, weights.sum() / most)
    counts[order] = np.diff(np.floor(weights[order].cumsum() / unit + 0.5), prepend=0)
    return np.repeat(np.arange(len(weights)), counts)
