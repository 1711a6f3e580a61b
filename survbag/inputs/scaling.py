"""Centres, scales and ranges of the dummy-coded columns, learnt from training rows."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from survbag.compiled import kernel, read_only
from survbag.consistency import check_arrays
from survbag.inputs.design import Design
from survbag.inputs.ranges import ranges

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
        matrix, weight = read_only(matrix), read_only(weight)
        low, high, _ = ranges(matrix, weight)
        unseen = low > high
        low[unseen] = high[unseen] = 0
        constant = high - low <= ROUNDING * np.maximum(-low, high)
        # Moments are taken on [0, 1], where no scale overflows and no origin cancels digits.
        width, sums = np.where(constant, 1, high - low), np.zeros((4, len(low)))
        _add_moments(matrix, weight, low, high, width, sums)
        total, mean, squares, n_between = sums
        spread, binary = np.sqrt(squares / (total + unseen)), (n_between == 0) & ~constant
        center = np.where(constant, low, low + width * mean)
        return cls(center, np.where(constant, 1, width * spread), low, high, binary, constant)

    def for_ridge(self) -> Self:
        """Scale every binary column as a balanced one: standardising would spare rare levels."""
        return replace(self, scale=np.where(self.binary, (self.high - self.low) / 2, self.scale))

    def take(self, columns: Any) -> Self:
        """Select columns."""
        return type(self)(*(part[columns] for part in vars(self).values()))

    def placed(self, columns: np.ndarray, n_columns: int) -> Self:
        """Put these at the positions `columns`, among others that are always 0."""
        if len(columns) == n_columns:
            return self
        zeros = type(self).learn(np.zeros((1, n_columns)), np.ones(1))
        for name, part in vars(self).items():
            getattr(zeros, name)[columns] = part
        return zeros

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
    return matrix.clip(*tail_limits(matrix, fence))


def tail_limits(
    matrix: np.ndarray, fence: float = FENCE, sparse: float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Find where `without_long_tails` holds each column.

    One that is constant but for its tails, or but for a share `sparse` at each end, is not held.
    """
    tail = TAIL + 1 / len(matrix)
    shares = np.array([tail, 0.25, max(tail, sparse)])
    first, lower, start, last, upper, end = quantiles(matrix, np.append(shares, 1 - shares))
    reach = np.where(end > start, fence * (upper - lower), np.inf)
    return np.fmin(first, lower - reach), np.fmax(last, upper + reach)


def quantiles(matrix: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Find each column's quantiles, midway between two of the values that it has."""
    ordered, columns = matrix.T.copy(), np.arange(matrix.shape[1])
    ordered.sort()
    last, gaps = np.full(len(columns), len(matrix) - 1), np.isnan(ordered[:, -1])
    if gaps.any():
        last[gaps] = np.maximum(last[gaps] - np.isnan(ordered[gaps]).sum(axis=1), 0)
    rank = (shares.clip(0, 1)[:, None] * last).astype(int)
    return ordered[columns, rank] / 2 + ordered[columns, np.minimum(rank + 1, last)] / 2


@kernel
def _add_moments(
    matrix: np.ndarray,
    weight: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    width: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Find the total weight, the mean, the squares about it, and how many values lie inside."""
    for i in range(len(matrix)):
        if weight[i] > 0:
            for j in range(matrix.shape[1]):
                x = matrix[i, j]
                sums[0, j] += weight[i] if x == x else 0.0
                sums[1, j] += weight[i] * ((x - low[j]) / width[j]) if x == x else 0.0
                sums[3, j] += (x > low[j]) & (x < high[j])
    for j in range(matrix.shape[1]):
        sums[1, j] /= sums[0, j] if sums[0, j] else 1.0
    for i in range(len(matrix)):
        if weight[i] > 0:
            for j in range(matrix.shape[1]):
                gap = (matrix[i, j] - low[j]) / width[j] - sums[1, j]
                sums[2, j] += weight[i] * gap * gap if gap == gap else 0.0
