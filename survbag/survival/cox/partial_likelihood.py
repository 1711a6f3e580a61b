"""Cox's partial likelihood, with entry times, strata, and Efron's or Breslow's rule for ties."""

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np

from survbag.compiled import read_only, vector_kernel
from survbag.survival.cox.sweep import Sweep
from survbag.survival.curves import Curve

# Log relative risks are held within this bound, so that squares of their sums stay finite.
LARGEST_LOG_RISK = 150.0

MOST_HALVINGS = 15
# A sum that leaving rows have cut to this share of its peak has lost half its digits.
WORN = 1e-8
# The rows of a table by time. The last two tell whether any row is carried on from the time
# after, and whether those rows were summed afresh.
HAZARD, OF_DYING, ROOT, MEAN_GONE, SPREAD, CARRIED, AFRESH = range(7)
# While no log risk moves further than this, the information is within 2% in every direction.
NEAR = 0.01
# So many rows at a time stay in the cache, and still keep BLAS busy.
BLOCK = 2048


def relative_risk(log_risk: np.ndarray) -> np.ndarray:
    """Exponentiate log relative risks, to ratios that are neither 0 nor infinite."""
    return np.exp(_bounded(log_risk))


def _bounded(log_risk: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum(log_risk, -LARGEST_LOG_RISK), LARGEST_LOG_RISK)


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
        self._log_risk = _bounded(X.dot(coef) + sweep.offset)
        self._risk = sweep.weight * np.exp(self._log_risk)
        self._sums, self.expected = np.zeros((7, len(sweep.times))), np.empty(len(X))
        value = _evaluate(sweep, self._risk, self._sums, self.expected, np.zeros(len(X) + 1))
        self.value = value + float(sweep.deaths.dot(self._log_risk))
        self.hazard = self._sums[HAZARD]
        # The log risks at which the information was last computed on the way here, and its value.
        self._known: tuple[np.ndarray, np.ndarray] | None = None

    def moved_to(self, coef: np.ndarray) -> "PartialLikelihood":
        """Evaluate other coefficients."""
        moved = PartialLikelihood(self.sweep, self.X, coef)
        moved._known = self._known
        return moved

    def baseline(self, stratum: int = 0) -> Curve:
        """Give the cumulative hazard where every column is 0."""
        rising = self.sweep.stratum[::-1]
        own = slice(bisect_left(rising, stratum), bisect_left(rising, stratum + 1))
        return Curve(self.sweep.times[::-1][own].copy(), self.hazard[::-1][own].cumsum(), 0.0)

    def score(self) -> np.ndarray:
        """Compute the gradient."""
        return self.residuals().dot(self.X)

    def residuals(self) -> np.ndarray:
        """Give each row's weighted deaths less those expected: its martingale residual."""
        return self.sweep.deaths - self.expected

    def information(self) -> np.ndarray:
        """Compute minus the Hessian."""
        means = self._means()
        total, root = -means.T.dot(means), np.sqrt(self.expected)[:, None]
        for start in range(0, len(root), BLOCK):
            scaled = self.X[start : start + BLOCK] * root[start : start + BLOCK]
            total += scaled.T.dot(scaled)
        return total

    def curvature(self) -> np.ndarray:
        """Give the information of this fit, or of one `NEAR` it: enough for Newton's steps."""
        if self._known is None or np.abs(self._log_risk - self._known[0]).max(initial=0) > NEAR:
            self._known = self._log_risk, self.information()
        return self._known[1].copy()

    def weighted_by_time(self, factor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Give the score and the information, with each time's part multiplied by a `factor`."""
        sweep, X, means = self.sweep, self.X, self._means()
        joins, risk = sweep.joins, self._risk
        total = np.append(0, (factor * self.hazard).cumsum())
        escaped = sweep.event * (factor * (self.hazard - self._sums[OF_DYING]))[joins]
        expected = risk * (total[sweep.until] - total[joins] - escaped)
        of_means = np.append(factor, factor[sweep.n_steps > 1])
        score = (sweep.deaths * factor[joins] - expected) @ X
        return score, X.T * expected @ X - means.T * of_means @ means

    def score_residuals(self) -> np.ndarray:
        """Give each row's weighted part of the score, of shape (n_rows, n_columns)."""
        sweep, X = self.sweep, self.X
        hazard, of_dying, root, mean_gone, spread = self._sums[:CARRIED, :, None]
        joins, risk, event = sweep.joins, self._risk[:, None], sweep.event[:, None]
        dying = np.add.reduceat(risk * event * X, sweep.first_death)
        # Each time's hazard times its mean row; the part that those who die escape; that mean row.
        pull = root * self._means()[: len(hazard)]
        escaped = mean_gone * pull - spread * dying
        mean = hazard * pull / root**2 + (hazard * (mean_gone - 1) + of_dying) * dying
        mean /= (sweep.n_steps * sweep.step_weight)[:, None]
        total = np.vstack([0 * pull[:1], pull.cumsum(axis=0)])
        met = total[sweep.until] - total[joins] - event * escaped[joins]
        return self.residuals()[:, None] * X + risk * met - sweep.deaths[:, None] * mean[joins]

    def _means(self) -> np.ndarray:
        """Give rows whose cross-product is that of the risk sets' weighted mean rows.

        Efron's steps at one time all mix the same two sums, so two rows stand for any number of
        tied deaths. Each time's first row is at its own position.
        """
        n_times, n_columns = len(self.hazard), self.X.shape[1]
        rows = np.empty((min(2 * n_times, len(self.X)) + 1, n_columns))
        X, running = read_only(self.X), np.zeros((2, n_columns))
        return rows[: _fill_means(self.sweep, X, self._risk, self._sums, running, rows)]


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
            trial = likelihood.moved_to(coef + step / 2**halvings)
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
    sweep: Sweep, risk: np.ndarray, sums: np.ndarray, expected: np.ndarray, earlier: np.ndarray
) -> float:
    """Fill `sums` and the `expected` deaths; give the risk sets' part of the log likelihood.

    `sums` and the scratch array `earlier` come as zeros.
    """
    joins, until, event, leaving = sweep.joins, sweep.until, sweep.event, sweep.leaving
    # Loops over all rows, rather than over each time's few, leave no branch to mispredict.
    for i in range(len(risk)):
        sums[HAZARD, joins[i]] += risk[i]
        sums[OF_DYING, joins[i]] += risk[i] * event[i]
    value = at_risk = peak = 0.0
    n_left = n_joined = 0
    for t in range(len(sweep.end)):
        while n_left < len(leaving) and until[leaving[n_left]] <= t:
            at_risk -= risk[leaving[n_left]]
            n_left += 1
        sums[CARRIED, t] = n_left < n_joined
        if n_left == n_joined:
            # When the last row leaves, so must the rounding errors.
            at_risk = peak = 0.0
        elif at_risk < WORN * peak:
            at_risk, peak, sums[AFRESH, t] = 0.0, 0.0, 1.0
            for i in range(n_joined):
                at_risk += risk[i] * (until[i] > t)
        at_risk, dying, n_joined = at_risk + sums[HAZARD, t], sums[OF_DYING, t], sweep.end[t]
        peak = at_risk if at_risk > peak else peak
        hazard = of_dying = squares = mixed = gone_squares = 0.0
        for step in range(sweep.n_steps[t]):
            gone = step / sweep.n_steps[t]
            inverse = 1 / (at_risk - gone * dying)
            share = sweep.step_weight[t] * inverse
            value += sweep.step_weight[t] * math.log(inverse)
            hazard += share
            of_dying += (1 - gone) * share
            squares += share * inverse
            mixed += gone * share * inverse
            gone_squares += gone * gone * share * inverse
        mean_gone = mixed / squares
        spread = gone_squares - mixed * mean_gone
        sums[HAZARD, t], sums[OF_DYING, t], sums[ROOT, t] = hazard, of_dying, math.sqrt(squares)
        sums[MEAN_GONE, t], sums[SPREAD, t] = mean_gone, spread if spread > 0 else 0.0
    for t in range(len(sweep.end) - 1, -1, -1):
        earlier[t] = (earlier[t + 1] + sums[HAZARD, t]) * sums[CARRIED, t]
    for i in range(len(risk)):
        own = sums[OF_DYING if event[i] else HAZARD, joins[i]]
        expected[i] = risk[i] * (earlier[joins[i] + 1] - earlier[until[i]] + own)
    return value


@vector_kernel
def _fill_means(
    sweep: Sweep,
    X: np.ndarray,
    risk: np.ndarray,
    sums: np.ndarray,
    running: np.ndarray,
    means: np.ndarray,
) -> int:
    """Fill the first rows of `means`, and count them. `running` comes as zeros."""
    until, leaving, n_columns = sweep.until, sweep.leaving, X.shape[1]
    n_means, n_left, n_joined = len(sweep.end), 0, 0
    for t in range(len(sweep.end)):
        while n_left < len(leaving) and until[leaving[n_left]] <= t:
            i, n_left = leaving[n_left], n_left + 1
            for j in range(n_columns):
                running[0, j] -= risk[i] * X[i, j]
        if sums[AFRESH, t] or not sums[CARRIED, t]:
            for j in range(n_columns):
                running[0, j] = 0.0
        for i in range(0 if sums[AFRESH, t] else n_joined, sweep.end[t]):
            present = risk[i] * (until[i] > t)
            dying = present * (i >= sweep.first_death[t])
            for j in range(n_columns):
                running[0, j] += present * X[i, j]
                running[1, j] += dying * X[i, j]
        root, mean_gone, spread = sums[ROOT, t], sums[MEAN_GONE, t], math.sqrt(sums[SPREAD, t])
        for j in range(n_columns):
            means[t, j] = root * (running[0, j] - mean_gone * running[1, j])
            means[n_means, j] = spread * running[1, j]
            running[1, j] = 0.0
        n_means, n_joined = n_means + (sweep.n_steps[t] > 1), sweep.end[t]
    return n_means
