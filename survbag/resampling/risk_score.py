"""A prior's log hazard ratio: straight lines in the columns, and a few curved shapes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.inputs.design import Design
from survbag.inputs.scaling import Scaling
from survbag.survival.partial_likelihood import LARGEST_LOG_RISK

VALUES_PER_BLOCK = 30_000


def hazard_ratio(scores: np.ndarray) -> np.ndarray:
    """Exponentiate scores, to ratios that are neither 0 nor infinite."""
    return np.exp(scores.clip(-LARGEST_LOG_RISK, LARGEST_LOG_RISK))


def shapes(columns: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Give standardised columns each a rounded V, then each an S, then the `pairs` a product.

    If the columns are normal, each shape has a mean of 0 and a variance near 1.
    """
    rounded = np.sqrt(columns**2 + 0.2)
    bends, steps = 1.9 * (rounded - 0.966), 1.3 * columns / rounded
    return np.concatenate(
        [bends, steps, columns.take(pairs[0], axis=1) * columns.take(pairs[1], axis=1)], axis=1
    )


def standardise(matrix: np.ndarray, scaling: Scaling) -> np.ndarray:
    """Hold the columns within their bounds, and standardise them."""
    return scaling.standardise(matrix.clip(scaling.low, scaling.high))


@dataclass(frozen=True)
class RiskScore:
    """A regression on the dummy-coded columns. A missing value counts as the column's mean.

    Attributes
    ----------
    design : Design
    scaling : Scaling
    curved : ndarray of int
        The columns that have `shapes`.
    pairs : ndarray of int of shape (2, n_pairs)
        Which of those are multiplied.
    spread : ndarray of shape (n_terms,)
        The variance over rows of each term: the standardised columns, and then the shapes.
    coef, coef_variance : ndarray of shape (n_terms,)
        The terms' effects, and their posterior variances.
    """

    design: Design
    scaling: Scaling
    curved: np.ndarray
    pairs: np.ndarray
    spread: np.ndarray
    coef: np.ndarray
    coef_variance: np.ndarray

    @classmethod
    def linear(cls, design: Design, scaling: Scaling, coef: np.ndarray) -> Self:
        """Take straight lines as certain."""
        pairs, spread = np.empty((2, 0), np.int64), np.where(scaling.constant, 0.0, 1.0)
        return cls(design, scaling, pairs[0], pairs, spread, coef, np.zeros(len(coef)))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Give each row's log hazard ratio."""
        # Unlike BLAS, einsum adds in one order for every row, so equal rows tie exactly.
        return self._in_blocks(lambda terms: np.einsum("ij,j->i", terms, self.coef), values)

    def uncertainty(self, values: np.ndarray) -> np.ndarray:
        """Give the variance of each row's score, as if the effects' errors were independent."""
        return self._in_blocks(
            lambda terms: np.einsum("ij,j->i", terms**2, self.coef_variance), values
        )

    def by_feature(self) -> np.ndarray:
        """Credit the variance that each term adds to the score to the term's features."""
        feature, halves = self.design.column_feature, self.coef**2 * self.spread / 2
        curved = feature[self.curved]
        owners = [np.hstack([feature, curved, curved, curved[side]]) for side in self.pairs]
        return np.bincount(np.hstack(owners), np.tile(halves, 2), len(self.design.features))

    def _terms(self, values: np.ndarray) -> np.ndarray:
        standard = standardise(self.design.expand(values), self.scaling)
        terms = np.empty((len(values), len(self.coef)))
        return np.concatenate(
            [standard, shapes(standard.take(self.curved, axis=1), self.pairs)], axis=1, out=terms
        )

    def _in_blocks(
        self, work: Callable[[np.ndarray], np.ndarray], values: np.ndarray
    ) -> np.ndarray:
        out, size = np.empty(len(values)), VALUES_PER_BLOCK // (len(self.coef) + 1) + 1
        for start in range(0, len(values), size):
            out[start : start + size] = work(self._terms(values[start : start + size]))
        return out
