"""The calibration slope: a regression of a cause's hazard on one column, with a baseline a fold.

It is Fine and Gray's model, which without a competing event is Cox's.
"""

import numpy as np
from scipy.optimize import brentq

from survbag.metrics.estimate import Estimate
from survbag.metrics.subdistribution import Subdistribution, log_hazard
from survbag.survival.risk_sets import ratio

# Relative risks stay within the range of floating point.
LARGEST_EXPONENT = 300


def calibration_slope(
    sets: Subdistribution, survival: np.ndarray, weight: np.ndarray, fold: np.ndarray
) -> Estimate:
    """Regress the cases on log(-log `survival`), with Breslow's rule for ties.

    The slope is undefined when predictions do not vary within folds, or rank them perfectly.
    """
    x = log_hazard(survival)
    x -= ratio(np.bincount(fold, weight * x), np.bincount(fold, weight))[fold]
    spread = np.sqrt(np.average(x**2, weights=weight))
    if spread > 1e-9:
        regression = _Regression(sets, x * (weight > 0) / spread, weight)
        if (bounds := regression.bracket()) is not None:
            return regression.estimate(brentq(regression.score, *bounds)) * (1 / spread)
    return Estimate.total(weight).undefined()


class _Regression:
    def __init__(self, sets: Subdistribution, x: np.ndarray, weight: np.ndarray) -> None:
        self.sets, self.x, self.weight = sets, x - x.min(), weight

    def score(self, slope: float) -> float:
        """Give the derivative of the log likelihood, which falls as the slope rises."""
        _, (mean,) = self.sets.means(self.x[None], self._risk(slope))
        return self.sets.cases @ self.x - self.sets.deaths @ mean

    def bracket(self) -> tuple[float, float] | None:
        """Find slopes on either side of the best one, if that is finite."""
        bound, rounding = 1.0, 1e-9 * self.sets.cases.sum()
        while bound * self.x.max() < 2 * LARGEST_EXPONENT:
            if self.score(bound) < -rounding and self.score(-bound) > rounding:
                return -bound, bound
            bound *= 2
        return None

    def estimate(self, slope: float) -> Estimate:
        """Add each row's influence: its score residual over the information."""
        residuals, information = self.sets.derivatives(self.x[None], self._risk(slope))
        return Estimate(slope, residuals[0] / information[0, 0])

    def _risk(self, slope: float) -> np.ndarray:
        return self.weight * np.exp(slope * (self.x - self.x.max() / 2))
