"""Follow-up cut into periods: an episode for each row in each period in which it is at risk."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.inputs.weights import Weights
from survbag.survival.cox.partial_likelihood import PartialLikelihood, relative_risk
from survbag.survival.cox.sweep import Sweep, make_sweep
from survbag.survival.curves import Curve


@dataclass(frozen=True)
class Episodes:
    """The episodes that are at risk at some event, in the order of `sweep`."""

    row: np.ndarray  # (n_episodes,)
    period: np.ndarray  # (n_episodes,)
    sweep: Sweep  # with a stratum for each period
    n_periods: int

    @classmethod
    def of(cls, outcome: Outcome, weight: np.ndarray, cuts: np.ndarray) -> Self:
        """Cut the rows of positive weight."""
        row, period, part = outcome.by_period(cuts)
        weights = Weights(weight[row])
        sweep = make_sweep(part, weights, period if len(cuts) else None)
        # A row's episodes are not new patients, so they keep the row's weight.
        sweep = sweep.discounted(weights.values.max() / weight.max())
        return cls(row[sweep.order], period[sweep.order], sweep, len(cuts) + 1)

    def likelihood(self, log_ratios: np.ndarray) -> PartialLikelihood:
        """Judge log hazard ratios of shape (n_periods, n_rows), or one row for all periods."""
        return self.likelihood_of(log_ratios[self.period % len(log_ratios), self.row])

    def likelihood_of(self, log_ratio: np.ndarray) -> PartialLikelihood:
        """Judge a log hazard ratio for each episode."""
        return PartialLikelihood(self.sweep, log_ratio[:, None], np.ones(1))

    def baselines(self, log_ratios: np.ndarray) -> list[Curve]:
        """Give each period's part of the cumulative hazard where the log ratios are 0."""
        return [*map(self.likelihood(log_ratios).baseline, range(self.n_periods))]

    def pair_shares(self) -> np.ndarray:
        """Share out over the periods the pairs of an event and a row at risk at its time."""
        null = self.likelihood(np.zeros((1, self.row.max(initial=-1) + 1)))
        deaths = self.sweep.n_steps * self.sweep.step_weight
        pairs = np.bincount(self.sweep.stratum, deaths**2 / null.hazard, self.n_periods)
        return pairs / pairs.sum() if pairs.any() else np.full(self.n_periods, 1 / self.n_periods)


def piecewise_hazard(
    baselines: list[Curve], log_ratios: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Give cumulative hazards by row and time, from log hazard ratios by row and period."""
    return relative_risk(log_ratios) @ np.array([each.at(times) for each in baselines])


def piecewise_curves(
    baselines: list[Curve], log_ratios: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Give the survival curves that go with `piecewise_hazard`."""
    hazard = piecewise_hazard(baselines, log_ratios, times)
    return np.exp(np.negative(hazard, out=hazard), out=hazard)
