"""The calibration slope: a Cox regression on one column, with a baseline hazard for each fold."""

import numpy as np

from survbag.metrics.estimate import Estimate
from survbag.survival.risk_sets import hazard

# Predicted risks are held this far from 0 and 1, where the log hazard is infinite.
SMALLEST_RISK = 1e-4
MOST_STEPS = 40


def calibration_slope(
    time: np.ndarray, event: np.ndarray, survival: np.ndarray, weight: np.ndarray, fold: np.ndarray
) -> Estimate:
    """Regress on log(-log `survival`), with Breslow's rule for ties.

    The slope is undefined when predictions do not vary within folds, or rank them perfectly.
    """
    x = np.log(-np.log(np.clip(survival, SMALLEST_RISK, 1 - SMALLEST_RISK)))
    x -= hazard(np.bincount(fold, weight * x), np.bincount(fold, weight))[fold]
    sets = _FoldRiskSets(time, fold)
    deaths = sets.leaving(weight * event)
    spread = np.sqrt(np.average(x**2, weights=weight))
    slope = 0.0
    for _ in range(MOST_STEPS if spread > 1e-9 else 0):
        risk = weight * np.exp(slope * x)
        at_risk = sets.at_risk(risk)
        mean = hazard(sets.at_risk(risk * x), at_risk)
        information = deaths @ (hazard(sets.at_risk(risk * x**2), at_risk) - mean**2)
        if not information > 1e-8 * spread**2 * deaths.sum():
            break
        step = ((weight * event) @ x - deaths @ mean) / information
        if abs(step) * spread < 1e-9:
            jumps = hazard(deaths, at_risk)
            expected = risk * (x * sets.lived(jumps) - sets.lived(jumps * mean))
            residuals = weight * event * (x - mean[sets.rank]) - expected
            return Estimate(float(slope), residuals / information)
        # Newton's method overshoots where the likelihood is flat.
        slope += np.clip(step, -0.5 / spread, 0.5 / spread)
        if abs(slope) * np.abs(x).max() > 30:
            break
    return Estimate.total(weight).undefined()


class _FoldRiskSets:
    """Sums over risk sets that stop at the edges of folds."""

    def __init__(self, time: np.ndarray, fold: np.ndarray) -> None:
        keys, self.rank = np.unique_inverse(fold * len(time) + np.unique_inverse(time)[1])
        self.edges = np.flatnonzero(np.diff(keys // len(time))) + 1

    def leaving(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.rank, values)

    def at_risk(self, values: np.ndarray) -> np.ndarray:
        folds = np.split(self.leaving(values), self.edges)
        return np.concatenate([fold[::-1].cumsum()[::-1] for fold in folds])

    def lived(self, jumps: np.ndarray) -> np.ndarray:
        """Sum `jumps` over the times up to each row's own."""
        return np.concatenate([fold.cumsum() for fold in np.split(jumps, self.edges)])[self.rank]
