"""The calibration slope: a regression of a cause's hazard on one column, with a baseline a fold.

It is Fine and Gray's model, which without a competing event is Cox's.
"""

import numpy as np
from scipy.optimize import brentq

from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.outcome import Outcome
from survbag.metrics.estimate import Estimate
from survbag.survival.risk_sets import RiskSets, ratio

# Predicted risks are held this far from 0 and 1, where the log hazard is infinite.
SMALLEST_RISK = 1e-4
# Relative risks stay within the range of floating point.
LARGEST_EXPONENT = 300


def calibration_slope(
    outcome: Outcome,
    cause: int,
    at: float,
    survival: np.ndarray,
    weight: np.ndarray,
    fold: np.ndarray,
) -> Estimate:
    """Regress the events up to `at` on log(-log `survival`), with Breslow's rule for ties.

    The slope is undefined when predictions do not vary within folds, or rank them perfectly.
    """
    x = np.log(-np.log(np.clip(survival, SMALLEST_RISK, 1 - SMALLEST_RISK)))
    x -= ratio(np.bincount(fold, weight * x), np.bincount(fold, weight))[fold]
    spread = np.sqrt(np.average(x**2, weights=weight))
    if spread > 1e-9:
        regression = _Regression(outcome, cause, at, x * (weight > 0) / spread, weight, fold)
        if (bounds := regression.bracket()) is not None:
            return regression.estimate(brentq(regression.score, *bounds)) * (1 / spread)
    return Estimate.total(weight).undefined()


class _Regression:
    """Risk sets in which a row stays after another event, for as long as it might be in view."""

    def __init__(
        self,
        outcome: Outcome,
        cause: int,
        at: float,
        x: np.ndarray,
        weight: np.ndarray,
        fold: np.ndarray,
    ) -> None:
        sets = self.sets = RiskSets(outcome, fold)
        # Sums over risk sets are of positive terms.
        self.x, self.weight = x - x.min(), weight
        self.cases = weight * ((outcome.cause == cause) & (outcome.time <= at))
        self.deaths = sets.leaving(self.cases)
        self.other = outcome.event & (outcome.cause != cause)
        self.G = np.ones(len(sets.times))
        if self.other.any():
            G = BoundKaplanMeier(outcome).fit(weight).before(fold, sets.times[None])[0]
            self.G = np.where(np.isfinite(G), G, 0.0)
        self.start, self.end = sets.edges[:-1].repeat(np.diff(sets.edges)), sets.edges[fold + 1]

    def score(self, slope: float) -> float:
        """Give the derivative of the log likelihood, which falls as the slope rises."""
        risk = self._risk(slope)
        return self.cases @ self.x - self.deaths @ ratio(self._sum(risk * self.x), self._sum(risk))

    def bracket(self) -> tuple[float, float] | None:
        """Find slopes on either side of the best one, if that is finite."""
        bound, rounding = 1.0, 1e-9 * self.cases.sum()
        while bound * self.x.max() < 2 * LARGEST_EXPONENT:
            if self.score(bound) < -rounding and self.score(-bound) > rounding:
                return -bound, bound
            bound *= 2
        return None

    def estimate(self, slope: float) -> Estimate:
        """Add each row's influence: its score residual over the information."""
        x, risk = self.x, self._risk(slope)
        total = self._sum(risk)
        mean, hazard = ratio(self._sum(risk * x), total), ratio(self.deaths, total)
        expected = risk * self._met(hazard)
        residuals = self.cases * (x - mean[self.sets.last]) - expected * x
        residuals += risk * self._met(hazard * mean)
        return Estimate(slope, residuals / (expected @ x**2 - self.deaths @ mean**2))

    def _risk(self, slope: float) -> np.ndarray:
        return self.weight * np.exp(slope * (self.x - self.x.max() / 2))

    def _sum(self, values: np.ndarray) -> np.ndarray:
        """Add up the rows' values over each set."""
        gone = np.append(0.0, ratio(self.sets.leaving(values * self.other), self.G).cumsum())
        return self.sets.at_risk(values) + self.G * (gone[:-1] - gone[self.start])

    def _met(self, values: np.ndarray) -> np.ndarray:
        """Add up the sets' values over each row's time in them."""
        first, last = self.sets.first, self.sets.last
        plain, fading = (np.append(0.0, each.cumsum()) for each in (values, values * self.G))
        after = ratio(fading[self.end] - fading[last + 1], self.G[last])
        return plain[last + 1] - plain[first] + self.other * after
