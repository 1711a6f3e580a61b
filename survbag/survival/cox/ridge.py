"""Ridge Cox regression, with a penalty that tunes itself."""

from dataclasses import dataclass, replace

import numpy as np

from survbag.survival.cox.linear_algebra import narrow, positive_eigenpairs
from survbag.survival.cox.partial_likelihood import (
    EfronSets,
    PartialLikelihood,
    proportional_curves,
)
from survbag.survival.curves import Curve

# Penalties tried, per column: the prior variance of the log relative risk runs from 100 to 1e-6.
PENALTIES = np.logspace(-2, 6, 81)
# The marginal likelihood trusts the model, and too little shrinkage costs more than too much.
CAUTION = 1.5
TUNING_STEPS = 8
MOST_STEPS = 40
MOST_HALVINGS = 15
TOLERANCE = 1e-9


@dataclass(frozen=True)
class CoxFit:
    """A fitted proportional hazards model.

    Attributes
    ----------
    coef : ndarray of shape (n_columns,)
    penalty : float
        The fit maximises the log partial likelihood minus ``penalty / 2 * sum(coef**2)``.
    baseline : Curve
        The cumulative hazard where every column is 0.
    degrees_of_freedom : float
        The effective number of coefficients.
    converged : bool
        False if a coefficient was still growing, as it does when it has no finite best value.
    """

    coef: np.ndarray
    penalty: float
    baseline: Curve
    degrees_of_freedom: float = 0.0
    converged: bool = True

    def survival(self, linear_predictor: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Predict curves of shape (n_rows, n_times) from ``X @ coef``."""
        return proportional_curves(self.baseline, linear_predictor, times)


def fit_cox(
    X: np.ndarray,
    time: np.ndarray,
    event: np.ndarray,
    weight: np.ndarray,
    penalty: float | None = None,
) -> CoxFit:
    """Fit a Cox model with Efron's rule for ties and a ridge penalty.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
        Standardised columns without missing values; there may be more of them than rows.
    time, event, weight : ndarray of shape (n_rows,)
        Rows of weight 0 are left out.
    penalty : float, optional
        By default, 1.5 times the one that maximises the marginal likelihood. With 0, collinear
        columns share their coefficient.
    """
    sets = EfronSets.of(time, event, weight)
    X = np.ascontiguousarray(X[sets.order], dtype=float)
    penalties = PENALTIES * max(X.shape[1], 1) if penalty is None else np.array([float(penalty)])
    X, widen = narrow(X)
    fit = _maximise(sets, X, penalties)
    return replace(fit, coef=widen(fit.coef))


def standard_errors(
    X: np.ndarray, time: np.ndarray, event: np.ndarray, weight: np.ndarray, coef: np.ndarray
) -> np.ndarray:
    """Invert the information of an unpenalised fit; NaN for constant and collinear columns."""
    sets = EfronSets.of(time, event, weight)
    information = PartialLikelihood(sets, np.ascontiguousarray(X[sets.order]), coef).information()
    curvature, axes = positive_eigenpairs(information)
    identified = (axes**2).sum(axis=1) > 1 - 1e-8
    return np.where(identified, np.sqrt(axes**2 @ (1 / curvature)), np.nan)


def _maximise(sets: EfronSets, X: np.ndarray, penalties: np.ndarray) -> CoxFit:
    """Take Newton steps, choosing the penalty anew before each until the choice settles."""
    likelihood = PartialLikelihood(sets, X, np.zeros(X.shape[1]))
    penalty, tuning, most_axes = float(penalties[0]), len(penalties) > 1, 0
    for n_steps in range(1, MOST_STEPS + 1):
        curvature, axes = positive_eigenpairs(likelihood.information())
        most_axes = max(most_axes, len(curvature))
        score, position = likelihood.score() @ axes, likelihood.coef @ axes
        if tuning:
            previous = penalty
            penalty = CAUTION * _likeliest(penalties, curvature, score + curvature * position)
            tuning = n_steps == 1 or (penalty != previous and n_steps < TUNING_STEPS)
        gradient = score - penalty * position
        step = gradient / (curvature + penalty)
        start, likelihood = likelihood, climb(likelihood, axes @ step, penalty)
        if likelihood is start or gradient @ step < TOLERANCE:
            break
    return CoxFit(
        likelihood.coef,
        penalty,
        likelihood.baseline(),
        float((curvature / (curvature + penalty)).sum()),
        # On the way to an infinite coefficient the likelihood flattens, but steps stay long.
        bool(step @ step < 1e-4 and len(curvature) == most_axes),
    )


def climb(
    start: PartialLikelihood, step: np.ndarray, penalty: float | np.ndarray
) -> PartialLikelihood:
    """Halve `step` until it does not lower the penalised likelihood; stay put if it always does."""
    height = start.value - penalty * start.coef @ start.coef / 2
    for _ in range(MOST_HALVINGS):
        trial = PartialLikelihood(start.sets, start.X, start.coef + step)
        if trial.value - penalty * trial.coef @ trial.coef / 2 >= height - 1e-12 * abs(height):
            return trial
        step = step / 2
    return start


def _likeliest(penalties: np.ndarray, curvature: np.ndarray, score_at_zero: np.ndarray) -> float:
    """Maximise the marginal likelihood of the quadratic approximation, on its principal axes."""
    precision = curvature + penalties[:, None]
    evidence = score_at_zero**2 / precision - np.log(precision / penalties[:, None])
    return float(penalties[evidence.sum(axis=1).argmax()])
