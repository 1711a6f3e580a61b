"""Centres, scales and ranges of the dummy-coded columns, learnt from training rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.consistency import check_arrays
from survbag.inputs.design import Design

# A spread this small beside the values themselves is rounding error.
ROUNDING = 8 * np.finfo(float).eps

# A long tail is cut where this share of the rows, and one more, lie beyond.
TAIL = 0.015
FENCE = 2  # interquartile ranges beyond the quartiles: 3.4 standard deviations, if normal


@dataclass(frozen=True)
class Scaling:
    """What the rows of positive weight say about each column, missing values aside."""

    # The weighted mean, which also fills missing values; 0 if no value was seen.
    center: np.ndarray  # (n_columns,)
    # The weighted standard deviation (over the total weight); 1 if constant.
    scale: np.ndarray  # (n_columns,)
    low: np.ndarray  # (n_columns,)
    high: np.ndarray  # (n_columns,)
    binary: np.ndarray  # (n_columns,) whether exactly two values were seen
    constant: np.ndarray  # (n_columns,)

    @classmethod
    def learn(cls, matrix: np.ndarray, weight: np.ndarray) -> Self:
        """Summarise the columns of `matrix`."""
        if not weight.all():
            matrix, weight = matrix[weight > 0], weight[weight > 0]
        low = np.fmin.reduce(matrix, axis=0, initial=np.inf)
        high = np.fmax.reduce(matrix, axis=0, initial=-np.inf)
        unseen = low > high
        low[unseen] = high[unseen] = 0
        constant = high - low <= ROUNDING * np.maximum(np.abs(low), np.abs(high))
        missing = np.isnan(matrix)
        binary = ((matrix == low) | (matrix == high) | missing).all(axis=0) & ~constant

        # Moments are taken on [0, 1], where no scale overflows and no origin cancels digits.
        width = np.where(constant, 1, high - low)
        unit = matrix - low
        unit /= width
        total = np.where(unseen, 1, np.einsum("i,ij->j", weight, ~missing))
        unit[missing] = 0
        mean = np.einsum("i,ij->j", weight, unit) / total
        unit -= mean
        unit[missing] = 0
        spread = np.sqrt(np.einsum("i,ij,ij->j", weight, unit, unit) / total)
        center = np.where(constant, low, low + width * mean)
        return cls(center, np.where(constant, 1, width * spread), low, high, binary, constant)

    def for_ridge(self) -> Self:
        """Scale every binary column as a balanced one: standardising would spare rare levels."""
        return replace(self, scale=np.where(self.binary, (self.high - self.low) / 2, self.scale))

    def fill(self, matrix: np.ndarray) -> np.ndarray:
        """Put the centre in place of missing values; a complete matrix is not copied."""
        missing = np.isnan(matrix)
        return np.where(missing, self.center, matrix) if missing.any() else matrix

    def standardise(self, matrix: np.ndarray) -> np.ndarray:
        """Fill, centre and scale the columns. Constant ones become 0."""
        standard = matrix - self.center
        standard /= self.scale
        standard[np.isnan(standard)] = 0
        standard[:, self.constant] = 0
        return standard

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_arrays(self, "center scale low high", np.float64, len(design.columns))
        check_arrays(self, "binary constant", np.bool_, len(design.columns))


def without_long_tails(matrix: np.ndarray, fence: float = FENCE) -> np.ndarray:
    """Hold in the few values that lie far outside the quartiles, where a line would follow them."""
    tail = TAIL + 1 / len(matrix)
    first, lower, upper, last = quantiles(matrix, np.array([tail, 0.25, 0.75, 1 - tail]))
    reach = np.where(last > first, fence * (upper - lower), np.inf)
    return matrix.clip(np.fmin(first, lower - reach), np.fmax(last, upper + reach))


def quantiles(matrix: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Find each column's quantiles, midway between two of the values that it has."""
    ordered, last = np.sort(matrix, axis=0), np.maximum((~np.isnan(matrix)).sum(axis=0) - 1, 0)
    rank = np.outer(shares.clip(0, 1), last).astype(int)
    below, above = (
        np.take_along_axis(ordered, np.minimum(r, last), axis=0) for r in (rank, rank + 1)
    )
    return below / 2 + above / 2
