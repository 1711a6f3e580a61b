"""Survival curves from a regression's predictions."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from survbag.dsa.hazard.episodes import piecewise_curves
from survbag.dsa.link import NO_LINK, PENALTY, Link, likely_link, mean_targets
from survbag.dsa.losses.targets import Target
from survbag.dsa.procedure import Byproducts
from survbag.inputs.sample import Sample
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.ridge import fit_cox
from survbag.survival.cox.sweep import Sweep, make_sweep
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
    def learn(
        cls,
        sample: Sample,
        byproducts: Byproducts,
        target: Target,
        fitted: np.ndarray | None = None,
    ) -> Self:
        """Fit the link, the slopes and the baselines to the validated rows.

        With the final polynomial's `fitted` values, the baselines learn from the other rows too.
        """
        validated, (mean, deviation) = byproducts.validated, byproducts.fold.moments()
        outcome, weights = sample.outcome, sample.weights.only(np.flatnonzero(validated))
        time, event = outcome.time, outcome.event
        weights = weights if weights.given[event].any() else sample.weights
        weight = weights.values
        if not weight[event].any():
            return cls(NO_LINK, 0.0, np.zeros(1), [Curve(np.empty(0), np.empty(0), start=0.0)])
        sweep = make_sweep(outcome, weights)
        means = mean_targets(byproducts.scores, sweep, target, time[weight > 0].max())
        predictions = mean + deviation * byproducts.scores
        link = likely_link(means, predictions, sweep)
        x = link.at(predictions if fitted is None else np.where(validated, predictions, fitted))
        origin = float(np.average(x, weights=weight))
        x -= origin

        overall = _shrunk_slope(x, sweep, weight, 1.0, TRUST_IN_LINK)
        shares = np.arange(1, N_PERIODS + 1) / N_PERIODS
        ends = np.quantile(time, shares, weights=weight * event, method="inverted_cdf")
        slopes, baselines = [], []
        for start, end in pairwise([-np.inf, *np.unique(ends)[:-1], np.inf]):
            rows, period = np.flatnonzero(time > start), outcome.until(end)
            sweep = make_sweep(period, alive := weights.only(rows))
            slopes.append(_shrunk_slope(x, sweep, alive.values, overall, TRUST_IN_OVERALL))
            if fitted is not None and not validated.all():
                sweep = make_sweep(period, sample.weights.only(rows))
            fit = PartialLikelihood(sweep, x[sweep.order, None], np.array(slopes[-1:]))
            baselines.append(fit.baseline())
        return cls(link, origin, np.array(slopes), baselines)

    @classmethod
    def held_out(
        cls, sample: Sample, byproducts: Byproducts, target: Target, times: np.ndarray
    ) -> np.ndarray:
        """Predict each fold, or each half of a single one, with curves fitted to the others."""
        curves, (mean, deviation) = np.empty((len(sample), len(times))), byproducts.fold.moments()
        parts = [fold.split.validation for fold, _ in byproducts.held_out]
        if len(parts) == 1:
            is_odd = np.unique_inverse(sample.subject[parts[0]])[1] % 2 == 1
            parts = [parts[0][is_odd], parts[0][~is_odd]]
        for rows in parts:
            others = byproducts.validated.copy()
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


def _shrunk_slope(
    x: np.ndarray, sweep: Sweep, weight: np.ndarray, guess: float, trust: float
) -> float:
    """Fit a slope that is drawn towards `guess` and never negative."""
    share = weight / weight.sum()
    information = sweep.deaths.sum() * (share @ (x - share @ x) ** 2)
    slope = fit_cox(x[:, None], sweep, PENALTY).coef[0]
    return max(float(information * slope + trust * guess) / (information + trust), 0.0)
