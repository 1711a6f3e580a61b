"""Survival curves from a regression's predictions, under proportional hazards."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.censoring.doubly_robust import expected_targets
from survbag.censoring.targets import Target
from survbag.dsa.fitting import Byproducts
from survbag.inputs.sample import Sample
from survbag.survival.cox import CoxFit, fit_cox
from survbag.survival.curves import Curve
from survbag.survival.partial_likelihood import EfronSets, PartialLikelihood

LOG_RISKS = np.linspace(4, -4, 81)
# A polynomial overshoots where the mean target levels off, so the link goes straight there.
STRAIGHT_SHARE = 0.15
# The precision with which the slope is drawn towards 1: as much as 20 events give a unit spread.
TRUST = 20.0
# Only enough to keep a slope finite when the scores order the deaths perfectly.
PENALTY = 0.01


@dataclass(frozen=True)
class Link:
    """The log relative risk at which the mean target equals a prediction."""

    means: np.ndarray
    log_risks: np.ndarray

    @classmethod
    def of(cls, baseline: Curve, target: Target, end: float) -> Self:
        """Tabulate the mean target against the relative risk."""
        means = expected_targets(baseline, np.exp(LOG_RISKS), target, end)[1][:, 0]
        margin = STRAIGHT_SHARE * (means[-1] - means[0])
        if margin <= 1e-9 * abs(means[-1]):
            return cls(np.array([0.0, 1.0]), np.zeros(2))
        first, last = means.searchsorted([means[0] + margin, means[-1] - margin])
        middle = len(LOG_RISKS) // 2
        kept = slice(min(first, middle - 1), max(last, middle + 2))
        return cls(means[kept], LOG_RISKS[kept])

    def at(self, prediction: np.ndarray) -> np.ndarray:
        """Interpolate, and beyond the table extend its end segments."""
        left = np.clip(self.means.searchsorted(prediction) - 1, 0, len(self.means) - 2)
        slope = np.diff(self.log_risks) / np.diff(self.means)
        return self.log_risks[left] + slope[left] * (prediction - self.means[left])


@dataclass(frozen=True)
class ScoreCurves:
    """A Cox model of one covariate: the linked prediction.

    It is fitted to out-of-fold predictions, so an overfitted polynomial gets flatter curves.
    """

    link: Link
    origin: float
    cox: CoxFit

    @classmethod
    def learn(cls, sample: Sample, byproducts: Byproducts, target: Target) -> Self:
        """Fit the link, the slope and the baseline."""
        weight = sample.weight * byproducts.validated
        if not weight[sample.event].any():
            weight = sample.weight
        outcome = sample.time, sample.event, weight
        first_fit = fit_cox(byproducts.scores[:, None], *outcome, PENALTY)
        link = Link.of(
            first_fit.baseline, target, min(target.horizon, sample.time[weight > 0].max())
        )

        mean, deviation = byproducts.fold.moments()
        x = link.at(mean + deviation * byproducts.scores)[:, None]
        origin = float(np.average(x[:, 0], weights=weight))
        x -= origin
        sets = EfronSets.of(*outcome)
        information = sets.weight @ sets.event * np.average(x[:, 0] ** 2, weights=weight)
        slope = fit_cox(x, *outcome, PENALTY).coef
        slope = np.maximum((information * slope + TRUST) / (information + TRUST), 0)
        hazard = PartialLikelihood(sets, x[sets.order], slope).hazard
        baseline = Curve(sets.times[::-1].copy(), hazard[::-1].cumsum(), start=0.0)
        return cls(link, origin, CoxFit(slope, PENALTY, baseline))

    def survival(self, prediction: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Give curves of shape (n_rows, n_times)."""
        return self.cox.survival(self.cox.coef[0] * (self.link.at(prediction) - self.origin), times)
