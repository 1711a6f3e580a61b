"""A prior's log hazard ratio."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from survbag.consistency import check_arrays
from survbag.inputs.design import Design
from survbag.prior.regressors import Regressors

VALUES_PER_BLOCK = 30_000


@dataclass(frozen=True)
class RiskScore:
    """A sum of terms' effects."""

    terms: Regressors
    # Of each term, over the rows that the score was learnt from.
    mean: np.ndarray  # (n_terms,)
    variance: np.ndarray  # (n_terms,)
    # The terms' effects, and their posterior variances.
    coef: np.ndarray  # (n_terms,)
    coef_variance: np.ndarray  # (n_terms,)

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

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        n_terms = self.terms.features().shape[1]
        check_arrays(self, "mean variance coef coef_variance", np.float64, n_terms)

    def _in_blocks(
        self, work: Callable[[np.ndarray], np.ndarray], values: np.ndarray
    ) -> np.ndarray:
        out, size = np.empty(len(values)), VALUES_PER_BLOCK // (len(self.coef) + 1) + 1
        for start in range(0, len(values), size):
            out[start : start + size] = work(self.terms(values[start : start + size]))
        return out
