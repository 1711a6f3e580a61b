"""Predictions from a log hazard ratio for each period."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.consistency import ANY, check_arrays, check_times
from survbag.dsa.hazard.episodes import piecewise_curves, piecewise_hazard
from survbag.dsa.hazard.fold import HazardFold
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.predictor import Regression
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.survival.curves import Curve
from survbag.survival.predictor import Predictor


@dataclass(frozen=True)
class HazardRegression(Regression, Predictor):
    """A polynomial and a baseline for each period."""

    kind = "log hazard"
    rest: Polynomial  # for all periods, in the features that were not searched
    cuts: np.ndarray  # (n_periods - 1,) the last time of each period but the last
    shares: np.ndarray  # (n_periods,) of the comparable pairs
    baselines: list[Curve]

    @classmethod
    def learn(cls, polynomial: Polynomial, fold: HazardFold, sample: Sample) -> Self:
        """Estimate the baselines that go with the final fold's `polynomial`."""
        log_ratios = polynomial.values(sample.values) + fold.rest_values
        baselines = fold.episodes.baselines(log_ratios)
        return cls(polynomial, fold.rest.pruned(), fold.cuts, fold.period_shares, baselines)

    def response(self, values: np.ndarray) -> np.ndarray:
        """Give the log hazard ratios, in shape (n_periods, n_rows)."""
        return self.polynomial.values(values) + self.rest.values(values)

    def risk(self, values: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        """Average the log hazard ratio over the periods, as the concordance weighs them."""
        return (self.response(values) * self.shares[:, None]).sum(axis=0)

    def curves(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Scale each period's baseline."""
        return piecewise_curves(self.baselines, self.response(values).T, times)

    def cumulative_hazard(
        self, values: np.ndarray, times: np.ndarray, n_jobs: int | None = None
    ) -> np.ndarray:
        """Go on where the curves are too near 0 to tell."""
        return piecewise_hazard(self.baselines, self.response(values).T, times)

    def features(self) -> np.ndarray:
        """List the features that either part reads."""
        return np.union1d(self.polynomial.columns.feature, self.rest.columns.feature)

    def steps(self) -> np.ndarray:
        """List the baselines' steps."""
        return np.concatenate([baseline.times for baseline in self.baselines])

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        check_times(self, "cuts")
        check_arrays(self, "cuts", np.float64, len(self.baselines) - 1)
        check_arrays(self, "shares", np.float64, len(self.baselines))
        check_arrays(self.rest, "coef", np.float64, 1, ANY)
