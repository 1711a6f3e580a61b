"""A prior's log hazard ratio."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from survbag.prior.regressors import Regressors

VALUES_PER_BLOCK = 30_000


@dataclass(frozen=True)
class RiskScore:
    """A sum of terms' effects.

    Attributes
    ----------
    terms : Regressors
    mean, variance : ndarray of shape (n_terms,)
        Of each term, over the rows that the score was learnt from.
    coef, coef_variance : ndarray of shape (n_terms,)
        The terms' effects, and their posterior variances.
    """

    terms: Regressors
    mean: np.ndarray
    variance: np.ndarray
    coef: np.ndarray
    coef_variance: np.ndarray

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Give each row's log hazard ratio."""
        # Unlike BLAS, einsum adds in one order for every row, so equal rows tie exactly.
        return self._in_blocks(lambda X: np.einsum("ij,j->i", X, self.coef), values)

    def uncertainty(self, values: np.ndarray) -> np.ndarray:
        """Give the variance of each row's score, as if the effects' errors were independent."""
        return self._in_blocks(
            lambda X: np.einsum("ij,j->i", (X - self.mean) ** 2, self.coef_variance), values
        )

    def by_feature(self) -> np.ndarray:
        """Credit the variance that each term adds to the score to the term's features."""
        halves, n_features = self.coef**2 * self.variance / 2, len(self.terms.design.features)
        return np.bincount(self.terms.features().ravel(), np.tile(halves, 2), n_features)

    def _in_blocks(
        self, work: Callable[[np.ndarray], np.ndarray], values: np.ndarray
    ) -> np.ndarray:
        out, size = np.empty(len(values)), VALUES_PER_BLOCK // (len(self.coef) + 1) + 1
        for start in range(0, len(values), size):
            out[start : start + size] = work(self.terms(values[start : start + size]))
        return out
