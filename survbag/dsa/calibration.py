"""Survival curves from a regression's predictions."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from survbag.dsa.hazard.episodes import piecewise_curves
from survbag.dsa.link import NO_LINK, PENALTY, Link, likely_link, mean_targets
from survbag.dsa.losses.targets import Target
from survbag.dsa.procedure import Byproducts
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.inputs.weights import Weights
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.ridge import fit_cox
from survbag.survival.cox.sweep import make_sweep
from survbag.survival.curves import Curve

# Effects often fade, so each third of the deaths has a slope of its own.
N_PERIODS = 3
# Priors on the overall slope and on each period's, worth this many deaths at a unit spread.
TRUST_IN_LINK = 20.0
TRUST_IN_OVERALL = 8.0


@dataclass(frozen=True)
class ScoreCurves:
    """Cox models of one covariate, the linked prediction: one for each period of follow-up.

    They are fitted to out-of-fold predictions, so an overfitted polynomial gets flatter curves.
    """

    link: Link
    origin: float
    slopes: np.ndarray
    baselines: list[Curve]

    @classmethod
    def learn(cls, sample: Sample, byproducts: Byproducts, target: Target) -> Self:
        """Fit the link, the slopes and the baselines."""
        outcome, weights = sample.outcome, sample.weights.only(np.flatnonzero(byproducts.validated))
        time, event = outcome.time, outcome.event
        weights = weights if weights.given[event].any() else sample.weights
        weight = weights.values
        if not weight[event].any():
            return cls(NO_LINK, 0.0, np.zeros(1), [Curve(np.empty(0), np.empty(0), start=0.0)])
        sweep, (mean, deviation) = make_sweep(outcome, weights), byproducts.fold.moments()
        means = mean_targets(byproducts.scores, sweep, target, time[weight > 0].max())
        predictions = mean + deviation * byproducts.scores
        link = likely_link(means, predictions, sweep)
        x = link.at(predictions)
        origin = float(np.average(x, weights=weight))
        x -= origin

        overall, _ = _shrunk_fit(x, outcome, weights, 1.0, TRUST_IN_LINK)
        shares = np.arange(1, N_PERIODS + 1) / N_PERIODS
        ends = np.quantile(time, shares, weights=weight * event, method="inverted_cdf")
        slopes, baselines = [], []
        for start, end in pairwise([-np.inf, *np.unique(ends)]):
            alive = weights.only(np.flatnonzero(time > start))
            slope, baseline = _shrunk_fit(x, outcome.until(end), alive, overall, TRUST_IN_OVERALL)
            slopes.append(slope)
            baselines.append(baseline)
        return cls(link, origin, np.array(slopes), baselines)

    @classmethod
    def held_out(
        cls, sample: Sample, byproducts: Byproducts, target: Target, times: np.ndarray
    ) -> np.ndarray:
        """Predict each fold's validation rows, with curves that are fitted to the other rows."""
        curves, (mean, deviation) = np.empty((len(sample), len(times))), byproducts.fold.moments()
        for fold, _ in byproducts.held_out:
            rows, others = fold.split.validation, byproducts.validated.copy()
            others[rows] = False
            own = cls.learn(sample, replace(byproducts, validated=others), target)
            curves[rows] = own.survival(mean + deviation * byproducts.scores[rows], times)
        return curves

    def survival(self, prediction: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Give curves of shape (n_rows, n_times)."""
        return piecewise_curves(self.baselines, self.log_ratios(prediction), times)

    def log_ratios(self, prediction: np.ndarray) -> np.ndarray:
        """Give log hazard ratios of shape (n_rows, n_periods)."""
        return np.outer(self.link.at(prediction) - self.origin, self.slopes)


def _shrunk_fit(
    x: np.ndarray, outcome: Outcome, weights: Weights, guess: float, trust: float
) -> tuple[float, Curve]:
    """Fit a slope that is drawn towards `guess` and never negative, and its baseline."""
    sweep, X, weight = make_sweep(outcome, weights), x[:, None], weights.values
    variance = np.average((x - np.average(x, weights=weight)) ** 2, weights=weight)
    information = sweep.weight @ sweep.event * variance
    slope = fit_cox(X, sweep, PENALTY).coef
    slope = np.maximum((information * slope + trust * guess) / (information + trust), 0)
    return float(slope[0]), PartialLikelihood(sweep, X[sweep.order], slope).baseline()
