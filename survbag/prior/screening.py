"""Which of many candidates for a rare effect are worth fitting, by their score statistics.

The statistics only rank the candidates, so single precision serves.
"""

import math
from collections.abc import Callable

import numpy as np

from survbag.chunks import total
from survbag.prior.regressors import bends_and_steps
from survbag.survival.cox.partial_likelihood import PartialLikelihood

# The most promising are always fitted, and more while they stand above the noise.
LEAST_FITTED, MOST_FITTED = 20, 100
# With more events, a term within the noise adds under 0.002 to the variance of the log hazard.
TELLING_EVENTS = 10_000


class Screen:
    """Tests terms made from the lines `X`, whose rows are in the order of the `null` fit."""

    def __init__(self, X: np.ndarray, null: PartialLikelihood) -> None:
        self.X, self.null, self.n_expected = X, null, null.expected.sum() or 1.0
        self.least = math.ceil(LEAST_FITTED / max(self.n_expected / TELLING_EVENTS, 1) ** 2)
        # By row: the residual, the expected deaths, and 1.
        self.weights = np.array([null.residuals(), null.expected, np.ones(len(X))], np.float32)

    def absences(self, absent: np.ndarray) -> np.ndarray:
        """Choose among indicators."""
        if absent.shape[1] <= self.least:
            return np.arange(absent.shape[1])
        statistics = self._test(self.weights @ [absent, absent**2])
        return promising(statistics, len(statistics), self.least)

    def curves(self, columns: np.ndarray) -> np.ndarray:
        """Choose among `columns` by what a bend and a step would add to a line."""
        least = self.least // 2  # a column brings two terms
        if len(columns) <= least:
            return columns

        def moments(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
            terms = (x, *bends_and_steps(x))
            sums = [[weights @ term, weights @ term**2] for term in terms]
            return np.array([*sums, [weights @ (x * terms[2])] * 2])

        line, bend, step, (mixed, _) = self._total(moments)[..., columns]
        slope = mixed[2] / (line[1, 2] + 1)
        step[0] -= slope * line[0]
        step[1] += slope * (slope * line[1] - 2 * mixed)
        statistics = np.maximum(self._test(bend), self._test(step))
        return columns[promising(statistics, 2 * len(columns), least)]

    def pairs(self, feature: np.ndarray) -> tuple[np.ndarray, int]:
        """Choose products of lines from different features, in shape (2, n_pairs); count all."""
        n_rows, n_columns = self.X.shape
        n_pairs = (n_columns**2 - int((np.bincount(feature) ** 2).sum())) // 2
        first = np.arange(n_columns)
        if n_columns > n_rows > 0:
            # As many products as the rows squared cost about one of the fit's Newton steps.
            first = largest(self._hints_of_a_product(), max(n_rows**2 // n_columns, 1))

        def products(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
            part = (x if len(first) == n_columns else x.take(first, axis=1)).T
            return np.array([part * weights[0] @ x, part**2 * weights[1] @ x**2])

        is_new = feature[first, None] != feature
        is_new[:, first] &= np.tri(len(first), dtype=bool)
        rows, columns = is_new.nonzero()
        if len(rows) > self.least:
            score, information = self._total(products)
            kept = promising((score**2 / (information + 1))[is_new], n_pairs, self.least)
            rows, columns = rows[kept], columns[kept]
        return np.array([first[rows], columns]), n_pairs

    def _hints_of_a_product(self) -> np.ndarray:
        """Add two tests: of a line's own effect, and of residuals that spread as it leaves 0.

        A product with an unknown column shows in the second, even if neither has an effect alone.
        """
        spread = self.null.residuals() ** 2 / self.null.sweep.weight
        spread -= self.null.expected * spread.sum() / self.n_expected
        own = self._total(lambda x, weights: np.array([weights @ x, weights @ x**2]))
        mean_square = own[1, 2] / len(spread)

        def moments(rows: slice) -> np.ndarray:
            squares = self.X[rows] ** 2 - mean_square
            return np.array([spread[rows] @ squares, spread[rows] ** 2 @ squares**2])

        score, information = total(moments, *self.X.shape)
        return self._test(own) + score.clip(0) ** 2 / (information + 1)

    def _total(self, work: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
        X, weights = self.X, self.weights
        return total(lambda rows: work(X[rows].astype(np.float32), weights[:, rows]), *X.shape)

    def _test(self, sums: np.ndarray) -> np.ndarray:
        """Give chi-squared, from the `weights` times some terms and times their squares."""
        (score, expected, _), (_, squares, _) = sums
        return score**2 / (squares - expected**2 / self.n_expected + 1)


def promising(statistics: np.ndarray, n_candidates: int, least: int) -> np.ndarray:
    """Give the positions of the chi-squared `statistics` that are worth fitting, in order."""
    n_clear = int((statistics > 2 * math.log(n_candidates or 1)).sum())
    return largest(statistics, min(max(n_clear, least), MOST_FITTED))


def largest(statistics: np.ndarray, count: int) -> np.ndarray:
    """Give the positions of the `count` largest, in order."""
    if len(statistics) <= count:
        return np.arange(len(statistics))
    return np.sort(np.argpartition(-statistics, count)[:count])
