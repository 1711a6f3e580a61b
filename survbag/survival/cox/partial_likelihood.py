"""Cox's partial likelihood, with entry times, strata, and Efron's or Breslow's rule for ties."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from survbag.compiled import vector_kernel
from survbag.survival.cox.sweep import Sweep
from survbag.survival.curves import Curve, steps_taken

# Log relative risks are held within this bound, so that squares of their sums stay finite.
LARGEST_LOG_RISK = 150.0

MOST_HALVINGS = 15
# A sum that leaving rows have cut to this share of its peak has lost half its digits.
WORN = 1e-8
# The rows of a table by time. The last tells whether any row is carried on from the time after.
HAZARD, OF_DYING, ROOT, MEAN_GONE, SPREAD, CARRIED = range(6)


def relative_risk(log_risk: np.ndarray) -> np.ndarray:
    """Exponentiate log relative risks, to ratios that are neither 0 nor infinite."""
    return np.exp(np.clip(log_risk, -LARGEST_LOG_RISK, LARGEST_LOG_RISK))


def proportional_curves(baseline: Curve, log_risk: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Give survival curves of shape (n_rows, n_times) from a baseline cumulative hazard."""
    exponent = np.multiply.outer(-relative_risk(log_risk), baseline.at(times))
    return np.exp(exponent, out=exponent)


class PartialLikelihood:
    """The log partial likelihood at one vector of coefficients, in time linear in the rows.

    Parameters
    ----------
    sweep : Sweep
    X : ndarray of shape (n_rows, n_columns)
        Centred columns, with the rows in the order of `sweep`.
    coef : ndarray of shape (n_columns,)

    Attributes
    ----------
    value : float
    hazard : ndarray of shape (n_times,)
        The baseline hazard at each of ``sweep.times``.
    expected : ndarray of shape (n_rows,)
        Each row's expected deaths.
    """

    def __init__(self, sweep: Sweep, X: np.ndarray, coef: np.ndarray) -> None:
        self.sweep, self.X, self.coef = sweep, X, coef
        self._sums, self.expected = np.empty((6, len(sweep.times))), np.empty(len(X))
        means = np.empty((2 * len(sweep.times), X.shape[1]))
        self.value, n_means = _evaluate(sweep, X, X @ coef, self._sums, self.expected, means)
        self.hazard, self._means = self._sums[HAZARD], means[:n_means]

    def baseline(self, stratum: int = 0) -> Curve:
        """Give the cumulative hazard where every column is 0."""
        own = self.sweep.stratum == stratum
        return Curve(self.sweep.times[own][::-1].copy(), self.hazard[own][::-1].cumsum(), 0.0)

    def score(self) -> np.ndarray:
        """Compute the gradient."""
        return self.residuals() @ self.X

    def residuals(self) -> np.ndarray:
        """Give each row's weighted deaths less those expected: its martingale residual."""
        return self.sweep.weight * self.sweep.event - self.expected

    def information(self) -> np.ndarray:
        """Compute minus the Hessian."""
        scaled = self.X * np.sqrt(self.expected)[:, None]
        return scaled.T @ scaled - self._means.T @ self._means

    def weighted_by_time(self, factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the score and the information, with each time's part multiplied by a `factor`."""
        sweep, X, means = self.sweep, self.X, self._means
        joins = steps_taken(sweep.end, np.arange(len(X)))
        total = np.append(0, (factor * self.hazard).cumsum())
        escaped = sweep.event * (factor * (self.hazard - self._sums[OF_DYING]))[joins]
        risk = sweep.weight * relative_risk(X @ self.coef + sweep.offset)
        expected = risk * (total[sweep.until] - total[joins] - escaped)
        of_means = np.append(factor, factor[sweep.n_steps > 1])
        score = (sweep.weight * sweep.event * factor[joins] - expected) @ X
        return score, X.T * expected @ X - means.T * of_means @ means

    def score_residuals(self) -> np.ndarray:
        """Give each row's weighted part of the score, of shape (n_rows, n_columns)."""
        sweep, X = self.sweep, self.X
        hazard, of_dying, root, mean_gone, spread, _ = self._sums[..., None]
        joins = steps_taken(sweep.end, np.arange(len(X)))
        risk = (sweep.weight * relative_risk(X @ self.coef + sweep.offset))[:, None]
        event = sweep.event[:, None]
        dying = np.add.reduceat(risk * event * X, sweep.first_death)
        # Each time's hazard times its mean row; the part that those who die escape; that mean row.
        pull = root * self._means[: len(hazard)]
        escaped = mean_gone * pull - spread * dying
        mean = hazard * pull / root**2 + (hazard * (mean_gone - 1) + of_dying) * dying
        mean /= (sweep.n_steps * sweep.step_weight)[:, None]
        total = np.vstack([0 * pull[:1], pull.cumsum(axis=0)])
        met = total[sweep.until] - total[joins] - event * escaped[joins]
        return (
            self.residuals()[:, None] * X + risk * met - sweep.weight[:, None] * event * mean[joins]
        )


def ascend(
    likelihood: PartialLikelihood,
    propose: Callable[[PartialLikelihood, int], tuple[np.ndarray, np.ndarray, Any]],
    most_steps: int,
    tolerance: float,
) -> PartialLikelihood:
    """Take Newton's steps, halving any that lowers the penalised likelihood.

    `propose` takes the fit and the number of steps so far, and gives a step, the gradient and the
    ridge penalty behind it.
    """
    for n_steps in range(most_steps):
        step, gradient, penalty = propose(likelihood, n_steps)
        coef = likelihood.coef
        height = likelihood.value - penalty * coef @ coef / 2
        for halvings in range(MOST_HALVINGS):
            trial = PartialLikelihood(likelihood.sweep, likelihood.X, coef + step / 2**halvings)
            if trial.value - penalty * trial.coef @ trial.coef / 2 >= height - 1e-12 * abs(height):
                break
        else:
            break
        likelihood = trial
        if gradient @ step < tolerance:
            break
    return likelihood


@vector_kernel
def _evaluate(
    sweep: Sweep,
    X: np.ndarray,
    log_risk: np.ndarray,
    sums: np.ndarray,
    expected: np.ndarray,
    means: np.ndarray,
) -> tuple[float, int]:
    """Fill `sums`, the `expected` deaths and `means`; give the value and the rows of `means` used.

    The cross-product of `means` is that of the risk sets' weighted mean rows. Efron's steps at
    one time all mix the same two sums, so two rows stand for any number of tied deaths.
    """
    weight, end, first_death, leaving = sweep.weight, sweep.end, sweep.first_death, sweep.leaving
    n_times, n_columns = len(end), X.shape[1]
    at_risk_x, dying_x = np.zeros(n_columns), np.zeros(n_columns)
    value = at_risk = peak = 0.0
    n_means, n_left = n_times, 0
    for t in range(n_times):
        start, dying = end[t - 1] if t else 0, 0.0
        peak = max(peak, at_risk)
        while n_left < len(leaving) and sweep.until[leaving[n_left]] <= t:
            i, n_left = leaving[n_left], n_left + 1
            # When the last row leaves, so must the rounding errors.
            keep = n_left < start
            at_risk, peak = (at_risk - expected[i]) * keep, peak * keep
            for j in range(n_columns):
                at_risk_x[j] = (at_risk_x[j] - expected[i] * X[i, j]) * keep
        if at_risk < WORN * peak:
            at_risk = peak = 0.0
            for i in range(start):
                risk = expected[i] * (sweep.until[i] > t)
                at_risk += risk
                for j in range(n_columns):
                    at_risk_x[j] = at_risk_x[j] * (i > 0) + risk * X[i, j]
        sums[CARRIED, t] = n_left < start
        for i in range(start, end[t]):
            bounded = min(max(log_risk[i] + sweep.offset[i], -LARGEST_LOG_RISK), LARGEST_LOG_RISK)
            risk = expected[i] = weight[i] * math.exp(bounded)
            at_risk += risk
            for j in range(n_columns):
                at_risk_x[j] += risk * X[i, j]
            if i >= first_death[t]:
                value += weight[i] * bounded
                dying += risk
                for j in range(n_columns):
                    dying_x[j] += risk * X[i, j]
        hazard = of_dying = squares = mixed = gone_squares = 0.0
        for step in range(sweep.n_steps[t]):
            gone = step / sweep.n_steps[t]
            remaining = at_risk - gone * dying
            share = sweep.step_weight[t] / remaining
            value -= sweep.step_weight[t] * math.log(remaining)
            hazard += share
            of_dying += (1 - gone) * share
            squares += share / remaining
            mixed += gone * share / remaining
            gone_squares += gone * gone * share / remaining
        root, mean_gone = math.sqrt(squares), mixed / squares
        spread = max(gone_squares - mixed * mean_gone, 0.0)
        sums[HAZARD, t], sums[OF_DYING, t], sums[ROOT, t] = hazard, of_dying, root
        sums[MEAN_GONE, t], sums[SPREAD, t] = mean_gone, spread
        for j in range(n_columns):
            means[t, j] = root * (at_risk_x[j] - mean_gone * dying_x[j])
            means[n_means, j] = math.sqrt(spread) * dying_x[j]
            dying_x[j] = 0.0
        n_means += sweep.n_steps[t] > 1
    earlier = np.zeros(n_times + 1)
    for t in range(n_times - 1, -1, -1):
        for i in range(end[t - 1] if t else 0, end[t]):
            own = sums[OF_DYING if i >= first_death[t] else HAZARD, t]
            expected[i] *= earlier[t + 1] - earlier[sweep.until[i]] + own
        earlier[t] = (earlier[t + 1] + sums[HAZARD, t]) * sums[CARRIED, t]
    return value, n_means
