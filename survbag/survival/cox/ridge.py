"""Ridge Cox regression, with a penalty that tunes itself."""

from dataclasses import dataclass

import numpy as np

from survbag.survival.cox.linear_algebra import narrow, positive_eigenpairs
from survbag.survival.cox.partial_likelihood import PartialLikelihood, ascend
from survbag.survival.cox.sweep import Sweep

# Penalties tried, per column: the prior variance of the log relative risk runs from 100 to 1e-6.
PENALTIES = np.logspace(-2, 6, 81)
# The marginal likelihood trusts the model, and too little shrinkage costs more than too much.
CAUTION = 1.5
TUNING_STEPS = 8
MOST_STEPS = 40
TOLERANCE = 1e-9


@dataclass(frozen=True)
class CoxFit:
    """A fitted proportional hazards model."""

    coef: np.ndarray  # (n_columns,)
    # The fit maximises the log partial likelihood minus ``penalty / 2 * sum(coef**2)``.
    penalty: float
    likelihood: PartialLikelihood  # at the maximum; with more columns than rows, on rotated ones
    degrees_of_freedom: float  # the effective number of coefficients
    # False if a coefficient was still growing, as it does when it has no finite best value.
    converged: bool


def fit_cox(X: np.ndarray, sweep: Sweep, penalty: float | None = None) -> CoxFit:
    """Fit a Cox model with a ridge penalty.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
        Standardised columns without missing values; there may be more of them than rows.
    sweep : Sweep
    penalty : float, optional
        By default, 1.5 times the one that maximises the marginal likelihood. With 0, collinear
        columns share their coefficient.
    """
    X = np.ascontiguousarray(X[sweep.order], dtype=float)
    rule = _Rule(PENALTIES * max(X.shape[1], 1) if penalty is None else np.array([float(penalty)]))
    X, widen = narrow(X)
    fit = ascend(PartialLikelihood(sweep, X, np.zeros(X.shape[1])), rule, MOST_STEPS, TOLERANCE)
    degrees_of_freedom = float((rule.curvature / (rule.curvature + rule.penalty)).sum())
    return CoxFit(widen(fit.coef), rule.penalty, fit, degrees_of_freedom, rule.settled)


def standard_errors(likelihood: PartialLikelihood) -> np.ndarray:
    """Invert the information of an unpenalised fit; NaN for constant and collinear columns."""
    curvature, axes = positive_eigenpairs(likelihood.information())
    identified = (axes**2).sum(axis=1) > 1 - 1e-8
    return np.where(identified, np.sqrt(axes**2 @ (1 / curvature)), np.nan)


class _Rule:
    """Proposes Newton's steps, choosing the penalty anew before each until the choice settles."""

    def __init__(self, penalties: np.ndarray) -> None:
        self.penalties, self.penalty = penalties, float(penalties[0])
        self.tuning, self.most_axes = len(penalties) > 1, 0

    def __call__(
        self, fit: PartialLikelihood, n_steps: int
    ) -> tuple[np.ndarray, np.ndarray, float]:
        curvature, axes = positive_eigenpairs(fit.information())
        score, position = fit.score() @ axes, fit.coef @ axes
        if self.tuning:
            best = CAUTION * _likeliest(self.penalties, curvature, score + curvature * position)
            self.tuning = not n_steps or (best != self.penalty and n_steps + 1 < TUNING_STEPS)
            self.penalty = best
        gradient = score - self.penalty * position
        step = gradient / (curvature + self.penalty)
        self.curvature, self.most_axes = curvature, max(self.most_axes, len(curvature))
        # On the way to an infinite coefficient the likelihood flattens, but steps stay long.
        self.settled = bool(step @ step < 1e-4 and len(curvature) == self.most_axes)
        return axes @ step, axes @ gradient, self.penalty


def _likeliest(penalties: np.ndarray, curvature: np.ndarray, score_at_zero: np.ndarray) -> float:
    """Maximise the marginal likelihood of the quadratic approximation, on its principal axes."""
    precision = curvature + penalties[:, None]
    evidence = score_at_zero**2 / precision - np.log(precision / penalties[:, None])
    return float(penalties[evidence.sum(axis=1).argmax()])
