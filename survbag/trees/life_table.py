"""A Brier score for rows that enter late, which never looks past a row's own interval.

Follow-up is cut into periods. In each, the rows at risk predict whether they live through it, and
one that is seen for a part of it counts by that part, as in a life table. That holds whatever entry
depends on, and a (start, stop] row is judged only while its covariates are in force.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.inputs.sample import Sample
from survbag.prior.baseline import fit_baseline

# Periods end at these quantiles of the event times. Later, too few are left to learn from.
PERIOD_ENDS = np.arange(1, 9) / 9


@dataclass(frozen=True)
class LifeTable:
    """Some rows' deaths and exposure in each period, which ends at one of `times`."""

    times: np.ndarray  # (n_periods,)
    weight: np.ndarray  # (n_rows,)
    dies: np.ndarray  # (n_periods, n_rows)
    # The share of the period's overall hazard that a row met, or would have met had it not died.
    seen: np.ndarray  # (n_periods, n_rows)

    @classmethod
    def of(cls, sample: Sample) -> Self:
        """Tabulate all the rows."""
        outcome, present = sample.outcome, sample.take(np.flatnonzero(sample.weight))
        deaths = present.outcome.time[present.outcome.event]
        times = np.unique(
            np.quantile(deaths if len(deaths) else [0.0], PERIOD_ENDS, method="inverted_cdf")
        )
        knots = fit_baseline(present, np.ones(len(present)), present.outcome)
        edges, at_entry, at_exit = (
            np.interp(each, *knots) for each in (np.append(0, times), outcome.start, outcome.time)
        )
        starts, ends = edges[:-1, None], edges[1:, None]
        dies = outcome.event & (times.searchsorted(outcome.time) == np.arange(len(times))[:, None])
        met = np.where(dies, ends, np.minimum(at_exit, ends)) - np.maximum(at_entry, starts)
        seen = np.divide(met, ends - starts, out=np.zeros_like(met), where=met > 0)
        return cls(times, sample.weight, dies & (seen > 0), seen)

    def take(self, rows: np.ndarray) -> Self:
        """Keep some of the rows."""
        return type(self)(self.times, self.weight[rows], self.dies[:, rows], self.seen[:, rows])

    def residuals(self, survival: np.ndarray) -> np.ndarray:
        """Give errors whose squares add up to the Brier score and the `excess`.

        `survival` has a row for each of `times`.
        """
        before = np.vstack([np.ones_like(survival[:1]), survival[:-1]])
        risk = 1 - survival / np.maximum(before, np.finfo(float).tiny)
        return (risk * self.seen - self.dies) * np.sqrt(self.weight / self._divisor)

    @property
    def excess(self) -> float:
        """What deaths in a part of a period add to the squares, whatever is predicted."""
        return float((self.dies * self.weight * (1 / self._divisor - 1)).sum())

    @property
    def _divisor(self) -> np.ndarray:
        return np.where(self.seen > 0, self.seen, 1)
