"""The smooth calibration curve, and its distance from the diagonal.

The cases are regressed on a restricted cubic spline of the predicted log cumulative hazard.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from survbag.inputs.formula.splines import restricted_cubic
from survbag.metrics.estimate import Estimate
from survbag.metrics.intervals import LEVEL, Intervals
from survbag.metrics.subdistribution import Subdistribution, log_hazard
from survbag.survival.risk_sets import ratio

KNOTS = np.array([0.1, 0.5, 0.9])  # Harrell's, as quantiles
ERRORS = ("ici", "e50", "e90")
MOST_STEPS, TOLERANCE = 50, 1e-12
# The squares of relative risks stay within the range of floating point.
WIDEST_LOG_RISK = 200
# Limits come from so many curves, each read at so many quantiles of the predictions.
N_DRAWS, N_POINTS = 256, 50
SHRINKAGES = np.linspace(0, 1, 9)
UNDEFINED = dict.fromkeys(("estimate", "se", "lower", "upper"), np.nan)


def quantiles(values: np.ndarray, weight: np.ndarray, shares: Any) -> np.ndarray:
    """Find the least values that reach `shares` of the weight, as repeated rows would."""
    order = values.argsort()
    reached = weight[order].cumsum()
    return values[order[reached.searchsorted(np.asarray(shares) * reached[-1] * (1 - 1e-10))]]


@dataclass(frozen=True)
class CalibrationCurve:
    """The observed risk, as a function of the predicted one."""

    predicted: np.ndarray  # (n_rows,)
    weight: np.ndarray  # (n_rows,) how much of the population each row stands for
    knots: np.ndarray  # under 3 make a straight line
    parameters: list[Estimate]  # the log baseline, and the spline's coefficients

    @classmethod
    def fit(
        cls,
        within: Subdistribution,
        pooled: Subdistribution,
        survival: np.ndarray,
        weight: np.ndarray,
        population: np.ndarray,
    ) -> Self | None:
        """Learn the shape `within` folds and the level from all; None if the rows define none."""
        if not (within.cases.any() and population.any()):
            return None
        x = log_hazard(survival)
        # Rounding must not tell knots apart.
        knots = np.unique(quantiles(x, population, KNOTS).round(9))
        basis = _basis(x, knots)
        least = basis.min(axis=1)
        columns = basis - least[:, None]
        if (coef := _maximise(within, columns, weight)) is None:
            return None
        log_risk = coef @ columns
        risk = weight * np.exp(log_risk - log_risk.max())
        residuals, information = within.derivatives(columns, risk)
        influence = _inverse(information) @ residuals

        total, means = pooled.means(columns, risk)
        hazard = ratio(pooled.deaths, total)
        own = ratio(pooled.cases, total[pooled.sets.last]) - risk * pooled.met(ratio(hazard, total))
        level = Estimate(
            np.log(hazard.sum()) - log_risk.max() - coef @ least,
            own / hazard.sum() - (means @ hazard / hazard.sum() + least) @ influence,
        )
        return cls(1 - survival, population, knots, [level, *map(Estimate, coef, influence)])

    def observed(self, predicted: np.ndarray, change: Any = 0.0) -> np.ndarray:
        """Read the curve, after any `change` to its parameters."""
        values = np.array([each.value for each in self.parameters])
        return _risk((values + change) @ self._terms(predicted))

    def band(self, predicted: np.ndarray, intervals: Intervals) -> np.ndarray:
        """Give pointwise lower and upper limits, which are symmetric in the log hazard."""
        terms = self._terms(predicted)
        error = np.linalg.norm(intervals.spread(self.parameters) @ terms, axis=0)
        centre = np.array([each.value for each in self.parameters]) @ terms
        return _risk(centre + np.outer([-1, 1], intervals.multiplier * error))

    def errors(self) -> np.ndarray:
        """Give the mean, median and 90th percentile of the distance from the diagonal."""
        distance = np.abs(self.observed(self.predicted) - self.predicted)
        mean = np.average(distance, weights=self.weight)
        return np.append(mean, quantiles(distance, self.weight, [0.5, 0.9]))

    def describe_errors(self, intervals: Intervals) -> list[dict[str, float]]:
        """Give `errors` with limits, from the curves that other samples might have given.

        Noise only adds to a distance, so a perfect model's estimate is above 0. The lower limit is
        therefore the least multiple of this curve's departure that, with noise, might look as bad.
        """
        errors, spread = self.errors(), intervals.spread(self.parameters)
        if np.isnan(spread).any():
            return [UNDEFINED | {"estimate": error} for error in errors]
        points = quantiles(self.predicted, self.weight, (np.arange(N_POINTS) + 0.5) / N_POINTS)
        tail, curve = (1 + LEVEL) / 2, self.observed(points)
        changes = _normal_draws()[:, : len(spread)] @ spread * intervals.multiplier / ndtri(tail)
        noise = self.observed(points, changes) - curve
        draws = _summaries(SHRINKAGES[:, None, None] * (curve - points) + noise)
        worst, seen = np.quantile(draws, tail, axis=2), _summaries(curve - points)
        return [
            {
                "estimate": error,
                "se": draws[k, -1].std(),
                "lower": error * np.interp(seen[k], np.maximum.accumulate(worst[k]), SHRINKAGES),
                "upper": min(error + max(worst[k, -1] - seen[k], 0.0), 1.0),
            }
            for k, error in enumerate(errors)
        ]

    def _terms(self, predicted: np.ndarray) -> np.ndarray:
        return np.vstack([np.ones(len(predicted)), _basis(log_hazard(1 - predicted), self.knots)])


def _basis(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    return restricted_cubic(x, knots).T if len(knots) == len(KNOTS) else x[None]


def _risk(log_hazards: np.ndarray) -> np.ndarray:
    return -np.expm1(-np.exp(np.minimum(log_hazards, 10)))


def _inverse(information: np.ndarray) -> np.ndarray:
    """Invert, leaving out a bend that too few distinct predictions cannot show."""
    return np.linalg.pinv(information, 1e-10, hermitian=True)


def _maximise(sets: Subdistribution, columns: np.ndarray, weight: np.ndarray) -> np.ndarray | None:
    """Take Newton's steps, halving any that lowers the likelihood; None without a maximum."""
    coef, step = np.zeros((2, len(columns)))
    height, dying, n_cases = -np.inf, sets.deaths > 0, sets.cases.sum()
    for _ in range(MOST_STEPS):
        log_risk = (coef + step) @ columns
        log_risk -= log_risk.max()
        risk, value = weight * np.exp(log_risk), -np.inf
        if log_risk.min() > -WIDEST_LOG_RISK and (total := sets.sum(risk)[dying]).all():
            value = sets.cases @ log_risk - sets.deaths[dying] @ np.log(total)
        if value < height - TOLERANCE * n_cases:
            step = step / 2
            continue
        coef, height = coef + step, value
        residuals, information = sets.derivatives(columns, risk)
        if not information[0, 0] > TOLERANCE * n_cases:
            return None
        step = _inverse(information) @ (score := residuals.sum(axis=1))
        if step @ score < TOLERANCE * n_cases:
            return coef + step
    return None


def _summaries(departures: np.ndarray) -> np.ndarray:
    """Give the three errors of curves that are read at N_POINTS quantiles, on a new first axis."""
    distance = np.sort(np.abs(departures))
    between = (distance[..., at - 1 : at + 1] for at in (N_POINTS // 2, N_POINTS * 9 // 10))
    return np.array([part.mean(axis=-1) for part in (distance, *between)])


@cache
def _normal_draws() -> np.ndarray:
    """Fill three dimensions evenly, so that limits need no seed."""
    from scipy.stats.qmc import Sobol

    return ndtri(Sobol(3, scramble=False).random(N_DRAWS) + 0.5 / N_DRAWS)
