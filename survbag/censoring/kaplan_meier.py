"""Censoring that does not depend on covariates."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from survbag.censoring.base import CensoringModel, CensoringSurvival
from survbag.censoring.entry import Views, refuse_entry
from survbag.inputs.arguments import check_choice
from survbag.inputs.outcome import Outcome
from survbag.inputs.sample import Sample
from survbag.survival.curves import Curve
from survbag.survival.risk_sets import RiskSets


@dataclass(repr=False, eq=False)
class KaplanMeierCensoring(CensoringModel):
    """Estimate one censoring distribution for all rows, by Kaplan-Meier. Needs no R.

    Where the estimate falls to 0, after the last time, it is held at its last positive value.
    Under delayed entry it is the chance of having entered and not yet left.

    Parameters
    ----------
    ties : {"deaths_first", "sinisi"}, default="deaths_first"
        At a time shared by deaths and censorings, "deaths_first" takes the deaths out of
        the risk set and reads the estimate just before that time, as R's
        ``survival::rttright`` does. "sinisi" leaves them in and reads it at that time,
        as in Sinisi, Neugebauer and van der Laan (2005).
    """

    ties: str = "deaths_first"

    def describe(self) -> str:
        """Name the model for a summary."""
        return "Kaplan-Meier" + (" (tied deaths stay at risk)" if self.ties == "sinisi" else "")

    def bind(self, sample: Sample) -> "BoundKaplanMeier":
        """Sort the sample's times, once for all fits."""
        check_choice("ties", self.ties, ("deaths_first", "sinisi"))
        if self.ties == "sinisi":
            refuse_entry(sample.outcome, 'ties="sinisi"')
        return BoundKaplanMeier(sample.outcome, self.ties == "deaths_first")


@dataclass(frozen=True)
class SharedSurvival(CensoringSurvival):
    """One step function for all rows."""

    curve: Curve
    left_limit: bool

    def unfloored(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Read the curve, in the shape of `times`."""
        return self.curve.at(times, self.left_limit)


class BoundKaplanMeier:
    """Sorted times, ready for any weights."""

    def __init__(self, outcome: Outcome, deaths_first: bool = True) -> None:
        followed = outcome if deaths_first else outcome.censoring()
        self.sets = RiskSets(followed) if outcome.entry is None else Views(outcome)
        self.deaths_first = deaths_first

    def fit(self, weights: np.ndarray, note: str | None = None) -> SharedSurvival:
        """Estimate the curve; `note` says why, when it stands in for another model."""
        notes = Counter([note] if note else [])
        if isinstance(self.sets, Views):
            curve = self.sets.chance(*self.sets.count(weights), weights.sum())
            return SharedSurvival(0.0, notes, curve, True)
        hazard = self.sets.censoring_hazard if self.deaths_first else self.sets.hazard
        curve = self.sets.product_limit(hazard(weights))
        n_positive = np.count_nonzero(curve.values)
        floor = curve.values[n_positive - 1] if n_positive else 1.0
        return SharedSurvival(floor, notes, curve, self.deaths_first)
