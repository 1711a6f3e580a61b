"""Survival curves from a regression's predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.dsa.fitting import Byproducts
from survbag.inputs.sample import Sample
from survbag.survival.cox import CoxFit, fit_cox

# Only enough to keep the slope finite when the scores order the deaths perfectly.
PENALTY = 0.01


@dataclass(frozen=True)
class ScoreCurves:
    """A Cox model of one covariate: the standardised prediction.

    It is fitted to out-of-fold predictions, so an overfitted polynomial gets flatter curves.
    """

    mean: float
    deviation: float
    cox: CoxFit

    @classmethod
    def learn(cls, sample: Sample, byproducts: Byproducts) -> Self:
        """Fit the curves. Scores that point the wrong way are given no effect."""
        weight = sample.weight * byproducts.validated
        scores = byproducts.scores[:, None]
        cox = fit_cox(
            scores, sample.time, sample.event, weight, PENALTY * weight[weight > 0].mean()
        )
        if cox.coef[0] >= 0:
            cox = fit_cox(0 * scores, sample.time, sample.event, sample.weight, PENALTY)
        return cls(*byproducts.fold.moments(), cox)

    def survival(self, prediction: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Give curves of shape (n_rows, n_times)."""
        return self.cox.survival(
            self.cox.coef[0] * (prediction - self.mean) / self.deviation, times
        )
