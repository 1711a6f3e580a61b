"""Judging a fold's log hazards, and turning them into curves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from survbag.dsa.fold import Fold
from survbag.dsa.hazard.episodes import Episodes, piecewise_curves
from survbag.dsa.polynomial import Polynomial
from survbag.inputs.sample import Sample
from survbag.survival.cox.partial_likelihood import PartialLikelihood


@dataclass(frozen=True)
class HazardFold(Fold):
    """A fold whose searches have an output for each period."""

    rest: Polynomial  # the start's part that the models have besides the searches': unbagged, none
    rest_values: np.ndarray  # (n_rows,)
    discount: float  # as in `Start`
    cuts: np.ndarray  # (n_periods - 1,)
    episodes: Episodes
    pilot: PartialLikelihood  # the fit about which the likelihood is expanded

    @cached_property
    def period_shares(self) -> np.ndarray:
        """Each period's share of the comparable pairs."""
        return self.episodes.pair_shares()

    def risks(self, values: np.ndarray, sample: Sample) -> np.ndarray:
        """Give minus the validation rows' log partial likelihood, for each unit of weight."""
        rows = self.split.validation
        weight = sample.weight[rows]
        episodes = Episodes.of(sample.outcome[rows], weight / self.discount, self.cuts)
        models = (values + self.rest_values[rows])[:, :, episodes.period, episodes.row]
        totals = [[episodes.likelihood_of(model).value for model in path] for path in models]
        return -np.array(totals) / weight.sum()

    def held_out_curves(self, values: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Predict the validation rows. The searches' intercepts go with the pilot's baseline."""
        baselines = [*map(self.pilot.baseline, range(len(self.cuts) + 1))]
        log_ratios = values + self.rest_values[self.split.validation]
        return piecewise_curves(baselines, log_ratios.T, times)
