"""Ridge Cox regression, with a penalty that tunes itself."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from survbag.survival.cox.linear_algebra import (
    inverse_root,
    narrow,
    ridge_evidence,
)
from survbag.survival.cox.partial_likelihood import PartialLikelihood, ascend
from survbag.survival.cox.robust import Subjects, sandwich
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
    penalties: np.ndarray  # of the likelihood's columns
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
    X = np.asarray(X, float).take(sweep.order, axis=0)
    rule = _Rule(penalty, int(X.any(axis=0).sum()) if penalty is None else 0)
    X, widen = narrow(X)
    fit = rule.follow(PartialLikelihood(sweep, X, np.zeros(X.shape[1])))
    return replace(fit, coef=widen(fit.coef))


def maximise(start: PartialLikelihood, penalties: np.ndarray) -> CoxFit:
    """Fit with a ridge penalty for each column."""
    return _Rule(0.0, own=penalties).follow(start)


def likeliest_penalty(curvature: np.ndarray, score_at_zero: np.ndarray, n_columns: int) -> float:
    """Choose by the marginal likelihood of the quadratic approximation."""
    penalties = PENALTIES * max(n_columns, 1)
    return CAUTION * float(penalties[ridge_evidence(curvature, score_at_zero, penalties).argmax()])


def standard_errors(
    likelihood: PartialLikelihood, penalties: Any = 0.0, subjects: Subjects | None = None
) -> np.ndarray:
    """Invert the information, in a sandwich given `subjects`; NaN for collinear columns."""
    information = likelihood.information()
    information.flat[:: len(information) + 1] += penalties
    root = inverse_root(information)
    covariance = root @ root.T
    variance = covariance.diagonal()
    if subjects is not None:
        variance = sandwich(likelihood, covariance, subjects)
    if root.shape[1] < len(root):
        # Its columns are then eigenvectors, and a column that they do not span is collinear.
        variance = np.where(root**2 @ (1 / (root**2).sum(axis=0)) > 1 - 1e-8, variance, np.nan)
    return np.sqrt(variance)


class _Rule:
    """Proposes Newton's steps, choosing the penalty anew before each until the choice settles.

    Each column may have a fixed penalty of its `own` besides.
    """

    def __init__(self, penalty: float | None, n_columns: int = 0, own: Any = 0.0) -> None:
        self.tuning, self.penalty = penalty is None, float(penalty or 0)
        self.n_columns, self.own, self.most_axes = n_columns, own, 0

    def follow(self, start: PartialLikelihood) -> CoxFit:
        fit = ascend(start, self, MOST_STEPS, TOLERANCE)
        penalties = np.full(len(fit.coef), self.penalty) + self.own
        freedom = max(self.root.shape[1] - float(penalties @ (self.root**2).sum(axis=1)), 0.0)
        return CoxFit(fit.coef, self.penalty, fit, penalties, freedom, self.settled)

    def __call__(self, fit: PartialLikelihood, n_steps: int) -> tuple[np.ndarray, np.ndarray, Any]:
        information, score = fit.curvature(), fit.score()
        if self.tuning:
            best = likeliest_penalty(information, score + information @ fit.coef, self.n_columns)
            self.tuning = not n_steps or (best != self.penalty and n_steps + 1 < TUNING_STEPS)
            self.penalty = best
        penalties = self.penalty + self.own
        information.flat[:: len(information) + 1] += penalties
        self.root, gradient = inverse_root(information), score - penalties * fit.coef
        step, n_axes = self.root.dot(gradient.dot(self.root)), self.root.shape[1]
        self.most_axes = max(self.most_axes, n_axes)
        # On the way to an infinite coefficient the likelihood flattens, but steps stay long.
        self.settled = bool(step.dot(step) < 1e-4 and n_axes == self.most_axes)
        return step, gradient, penalties
