"""Cox's partial likelihood with Efron's rule for ties."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.compiled import vector_kernel
from survbag.survival.curves import Curve

# Log relative risks are held within this bound, so that squares of their sums stay finite.
LARGEST_LOG_RISK = 150.0
# Efron's rule takes a step for each death, so larger totals of weight do not count as rows.
MOST_REPEATED_ROWS = 10_000_000


def relative_risk(log_risk: np.ndarray) -> np.ndarray:
    """Exponentiate log relative risks, to ratios that are neither 0 nor infinite."""
    return np.exp(np.clip(log_risk, -LARGEST_LOG_RISK, LARGEST_LOG_RISK))


def proportional_curves(baseline: Curve, log_risk: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Give survival curves of shape (n_rows, n_times) from a baseline cumulative hazard."""
    exponent = np.multiply.outer(-relative_risk(log_risk), baseline.at(times))
    return np.exp(exponent, out=exponent)


@dataclass(frozen=True)
class EfronSets:
    """Rows from the latest time to the earliest, so that each risk set extends the one before.

    Whole-number weights count as repeated rows. Others are relative: they are scaled to a
    mean of 1, and tied deaths share their mean weight, as in R.

    Attributes
    ----------
    order : ndarray of shape (n_rows,)
        The rows of positive weight that are at risk at some death; deaths last at each time.
    weight, event : ndarray of shape (n_rows,)
        In that order.
    times : ndarray of shape (n_times,)
        The distinct times of death, descending.
    first_death, end : ndarray of shape (n_times,)
        At each time the rows before `end` are at risk, and those from `first_death` on die.
    n_deaths, death_weight : ndarray of shape (n_times,)
        The number of steps that Efron's rule takes at each time, and the weight of each.
    """

    order: np.ndarray
    weight: np.ndarray
    event: np.ndarray
    times: np.ndarray
    first_death: np.ndarray
    end: np.ndarray
    n_deaths: np.ndarray
    death_weight: np.ndarray

    @classmethod
    def of(cls, time: np.ndarray, event: np.ndarray, weight: np.ndarray) -> Self:
        """Sort the rows and group the deaths."""
        present = weight > 0
        repeats = weight.sum() <= MOST_REPEATED_ROWS and not (weight % 1).any()
        unit = 1.0 if repeats else weight[present].mean()
        order = np.lexsort((event, -time))
        order = order[(present & (time >= time[present & event].min(initial=np.inf)))[order]]
        time, event, weight = time[order], event[order], weight[order] / unit
        deaths = event.nonzero()[0]
        death_times = time[deaths]
        starts = (death_times != np.append(np.inf, death_times[:-1])).nonzero()[0]
        n_rows = np.append(starts[1:], len(deaths)) - starts
        total = np.add.reduceat(weight[deaths], starts)
        n_deaths = total.astype(np.int64) if repeats else n_rows
        first = deaths[starts]
        return cls(
            order, weight, event, time[first], first, first + n_rows, n_deaths, total / n_deaths
        )

    def discounted(self, factor: float) -> Self:
        """Divide the log likelihood by `factor`, for rows that are not independent."""
        return replace(self, weight=self.weight / factor, death_weight=self.death_weight / factor)


class PartialLikelihood:
    """The log partial likelihood at one vector of coefficients, in time linear in the rows.

    Parameters
    ----------
    sets : EfronSets
    X : ndarray of shape (n_rows, n_columns)
        Centred columns, with the rows in the order of `sets`.
    coef : ndarray of shape (n_columns,)

    Attributes
    ----------
    value : float
    hazard : ndarray of shape (n_times,)
        The baseline hazard at each of ``sets.times``.
    expected : ndarray of shape (n_rows,)
        Each row's expected deaths.
    """

    def __init__(self, sets: EfronSets, X: np.ndarray, coef: np.ndarray) -> None:
        self.sets, self.X, self.coef = sets, X, coef
        self.hazard = np.empty(len(sets.times))
        self.expected = np.empty(len(X))
        means = np.empty((2 * len(sets.times), X.shape[1]))
        self.value, n_means = _sweep(
            X,
            X @ coef,
            sets.weight,
            sets.first_death,
            sets.end,
            sets.n_deaths,
            sets.death_weight,
            self.hazard,
            self.expected,
            means,
        )
        self._means = means[:n_means]

    def baseline(self) -> Curve:
        """Give the cumulative hazard where every column is 0."""
        return Curve(self.sets.times[::-1].copy(), self.hazard[::-1].cumsum(), start=0.0)

    def score(self) -> np.ndarray:
        """Compute the gradient."""
        return self.residuals() @ self.X

    def residuals(self) -> np.ndarray:
        """Give each row's weighted deaths less those expected: its martingale residual."""
        return self.sets.weight * self.sets.event - self.expected

    def information(self) -> np.ndarray:
        """Compute minus the Hessian."""
        scaled = self.X * np.sqrt(self.expected)[:, None]
        return scaled.T @ scaled - self._means.T @ self._means


@vector_kernel
def _sweep(
    X: np.ndarray,
    log_risk: np.ndarray,
    weight: np.ndarray,
    first_death: np.ndarray,
    end: np.ndarray,
    n_deaths: np.ndarray,
    death_weight: np.ndarray,
    hazard: np.ndarray,
    expected: np.ndarray,
    means: np.ndarray,
) -> tuple[float, int]:
    """Fill `hazard`, each row's `expected` deaths and `means`; return the value and rows used.

    The cross-product of `means` is that of the risk sets' weighted mean rows. Efron's steps at
    one time all mix the same two sums, so two rows stand for any number of tied deaths.
    """
    n_times, n_columns = len(end), X.shape[1]
    at_risk_x, dying_x = np.zeros(n_columns), np.zeros(n_columns)
    hazard_of_dying = np.zeros(n_times)
    value = at_risk = 0.0
    n_means = 0
    for t in range(n_times):
        dying = 0.0
        for i in range(end[t - 1] if t else 0, end[t]):
            bounded = min(max(log_risk[i], -LARGEST_LOG_RISK), LARGEST_LOG_RISK)
            risk = expected[i] = weight[i] * math.exp(bounded)
            at_risk += risk
            for j in range(n_columns):
                at_risk_x[j] += risk * X[i, j]
            if i >= first_death[t]:
                value += weight[i] * bounded
                dying += risk
                for j in range(n_columns):
                    dying_x[j] += risk * X[i, j]
        hazard[t] = squares = mixed = gone_squares = 0.0
        for step in range(n_deaths[t]):
            gone = step / n_deaths[t]
            remaining = at_risk - gone * dying
            share = death_weight[t] / remaining
            value -= death_weight[t] * math.log(remaining)
            hazard[t] += share
            hazard_of_dying[t] += (1 - gone) * share
            squares += share / remaining
            mixed += gone * share / remaining
            gone_squares += gone * gone * share / remaining
        mean_gone = mixed / squares
        first, second = math.sqrt(squares), math.sqrt(max(gone_squares - mixed * mean_gone, 0.0))
        for j in range(n_columns):
            means[n_means, j] = first * (at_risk_x[j] - mean_gone * dying_x[j])
            means[n_means + 1, j] = second * dying_x[j]
            dying_x[j] = 0.0
        n_means += 2 if n_deaths[t] > 1 else 1
    earlier = 0.0
    for t in range(n_times - 1, -1, -1):
        for i in range(end[t - 1] if t else 0, end[t]):
            expected[i] *= earlier + (hazard_of_dying[t] if i >= first_death[t] else hazard[t])
        earlier += hazard[t]
    return value, n_means
