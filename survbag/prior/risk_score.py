"""A prior's log hazard ratio."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from survbag.chunks import by_chunks
from survbag.consistency import check_arrays, require, within
from survbag.inputs.design import Design
from survbag.prior.drift import Drift
from survbag.prior.regressors import Regressors
from survbag.survival.cox.partial_likelihood import relative_risk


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
    drift: Drift = field(default_factory=Drift)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Give each row's log hazard ratio, over the whole of follow-up."""
        return self._of_terms(self._sum, values)

    def ratios(self, values: np.ndarray) -> np.ndarray:
        """Give each row's hazard ratio in each of the drift's periods."""
        return relative_risk(self._of_terms(lambda X: self.drift(self._sum(X), X), values))

    def uncertainty(self, values: np.ndarray) -> np.ndarray:
        """Give the variance of each row's score, as if the effects' errors were independent."""
        return self._of_terms(
            lambda X: np.einsum("ij,j->i", (X - self.mean) ** 2, self.coef_variance), values
        )

    def by_feature(self) -> np.ndarray:
        """Credit the variance that each term adds to the score to the term's features."""
        effects = np.outer(self.coef, self.drift.stretch)
        effects[self.drift.terms] += self.drift.effects
        halves = (effects**2).mean(axis=1) * self.variance / 2
        n_features = len(self.terms.design.features)
        return np.bincount(self.terms.features().ravel(), np.tile(halves, 2), n_features)

    def chi_squared(self, n_events: float) -> np.ndarray:
        """Give events times `by_feature`: in full if large, and per degree of freedom if small.

        Otherwise a factor of many levels, each a chance for noise, would outrank a real effect.
        """
        whole, freedom = n_events * self.by_feature(), (self.terms.design.n_levels - 1).clip(1)
        return whole * (whole + 1) / (whole + freedom)

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        n_terms = self.terms.features().shape[1]
        check_arrays(self, "mean variance coef coef_variance", np.float64, n_terms)
        require(within(self.drift.terms, n_terms), "a prior's terms")

    def _sum(self, terms: np.ndarray) -> np.ndarray:
        # Unlike BLAS, einsum adds in one order for every row, so equal rows tie exactly.
        return np.einsum("ij,j->i", terms, self.coef)

    def _of_terms(self, work: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
        return by_chunks(lambda rows: work(self.terms(values[rows])), len(values), len(self.coef))
