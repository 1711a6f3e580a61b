"""Which of many candidates for a rare effect are worth fitting, by their score statistics."""

import math

import numpy as np

from survbag.prior.regressors import bends_and_steps
from survbag.survival.cox.partial_likelihood import PartialLikelihood

# The most promising are always fitted, and more while they stand above the noise.
LEAST_FITTED, MOST_FITTED = 20, 100


def score_statistics(null: PartialLikelihood, X: np.ndarray) -> np.ndarray:
    """Test each column of `X`, whose rows are in the order of the sweep."""
    expected = null.expected
    information = expected @ X**2 - (expected @ X) ** 2 / (expected.sum() or 1.0)
    return (null.residuals() @ X) ** 2 / (information + 1)


def promising(statistics: np.ndarray, n_candidates: int, least: int = LEAST_FITTED) -> np.ndarray:
    """Give the positions of the chi-squared `statistics` that are worth fitting, in order."""
    n_clear = int((statistics > 2 * math.log(n_candidates or 1)).sum())
    return largest(statistics, min(max(n_clear, least), MOST_FITTED))


def largest(statistics: np.ndarray, count: int) -> np.ndarray:
    """Give the positions of the `count` largest, in order."""
    if len(statistics) <= count:
        return np.arange(len(statistics))
    return np.sort(np.argpartition(-statistics, count)[:count])


def promising_curves(null: PartialLikelihood, columns: np.ndarray) -> np.ndarray:
    """Choose among `columns` by what a bend and a step would add to a line."""
    least = LEAST_FITTED // 2  # a column brings two terms
    if len(columns) <= least:
        return columns
    lines = null.X.take(columns, axis=1)
    bends, steps = bends_and_steps(lines)
    steps -= lines * (
        np.einsum("ij,ij->j", lines, steps) / (np.einsum("ij,ij->j", lines, lines) + 1)
    )
    statistics = np.maximum(score_statistics(null, bends), score_statistics(null, steps))
    return columns[promising(statistics, 2 * len(columns), least)]


def promising_pairs(null: PartialLikelihood, feature: np.ndarray) -> tuple[np.ndarray, int]:
    """Choose products of columns from different features, in shape (2, n_pairs); count them all."""
    X, n_columns = null.X, len(feature)
    n_pairs = (n_columns**2 - int((np.bincount(feature) ** 2).sum())) // 2
    first = np.arange(n_columns)
    if n_columns > len(X) > 0:
        # As many products as the rows squared cost about one of the fit's Newton steps.
        first = largest(_hints_of_a_product(null), max(len(X) ** 2 // n_columns, 1))
    part = X.take(first, axis=1).T
    statistics = (part * null.residuals() @ X) ** 2 / (part**2 * null.expected @ X**2 + 1)
    is_new = feature[first, None] != feature
    is_new[:, first] &= np.tri(len(first), dtype=bool)
    rows, columns = is_new.nonzero()
    kept = promising(statistics[is_new], n_pairs)
    return np.array([first[rows[kept]], columns[kept]]), n_pairs


def _hints_of_a_product(null: PartialLikelihood) -> np.ndarray:
    """Add two tests: of a column's own effect, and of residuals that spread as it leaves its mean.

    A product with an unknown column shows in the second, even if neither has an effect alone.
    """
    spread = null.residuals() ** 2 / null.sweep.weight
    spread -= null.expected * spread.sum() / (null.expected.sum() or 1.0)
    squares = null.X**2
    squares -= squares.mean(axis=0)
    spreading = (spread @ squares).clip(0) ** 2 / (spread**2 @ squares**2 + 1)
    return score_statistics(null, null.X) + spreading
