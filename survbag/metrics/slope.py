"""The calibration slope: a Cox regression on one column, with a baseline hazard for each fold."""

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.inputs.weights import Weights
from survbag.metrics.estimate import Estimate
from survbag.survival.cox.ridge import fit_cox
from survbag.survival.cox.sweep import make_sweep
from survbag.survival.risk_sets import ratio

# Predicted risks are held this far from 0 and 1, where the log hazard is infinite.
SMALLEST_RISK = 1e-4


def calibration_slope(
    outcome: Outcome, survival: np.ndarray, weight: np.ndarray, fold: np.ndarray
) -> Estimate:
    """Regress on log(-log `survival`), with Breslow's rule for ties.

    The slope is undefined when predictions do not vary within folds, or rank them perfectly.
    """
    x = np.log(-np.log(np.clip(survival, SMALLEST_RISK, 1 - SMALLEST_RISK)))
    x -= ratio(np.bincount(fold, weight * x), np.bincount(fold, weight))[fold]
    spread, influence = np.sqrt(np.average(x**2, weights=weight)), np.zeros(len(x))
    if spread > 1e-9:
        sweep = make_sweep(outcome, Weights(weight), fold, ties="breslow")
        fit = fit_cox(x[:, None] / spread, sweep, penalty=0)
        if fit.converged and fit.degrees_of_freedom:
            influence[sweep.order] = fit.likelihood.score_residuals()[:, 0]
            return Estimate(fit.coef[0], influence / fit.likelihood.information()[0]) * (1 / spread)
    return Estimate.total(weight).undefined()
