"""Censoring that does not depend on covariates."""

from collections import Counter
from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.censoring.base import CensoringModel, CensoringSurvival
from survbag.inputs.arguments import check_choice
from survbag.inputs.sample import Sample
from survbag.survival.risk_sets import RiskSets, hazard


class KaplanMeierCensoring(CensoringModel):
    """Estimate one censoring distribution for all rows, by Kaplan-Meier. Needs no R.

    Where the estimate falls to 0, after the last time, it is held at its last positive value.

    Parameters
    ----------
    ties : {"deaths_first", "sinisi"}, default="deaths_first"
        At a time shared by deaths and censorings, "deaths_first" takes the deaths out of
        the risk set and reads the estimate just before that time, as R's
        ``survival::rttright`` does. "sinisi" leaves them in and reads it at that time,
        as in Sinisi, Neugebauer and van der Laan (2005).
    """

    def __init__(self, ties: str = "deaths_first") -> None:
        self.ties = ties

    def describe(self) -> str:
        """Name the model for a summary."""
        return "Kaplan-Meier" + (" (tied deaths stay at risk)" if self.ties == "sinisi" else "")

    def bind(self, sample: Sample) -> "BoundKaplanMeier":
        """Sort the sample's times, once for all fits."""
        check_choice("ties", self.ties, ("deaths_first", "sinisi"))
        return BoundKaplanMeier.of(sample.time, sample.event, self.ties == "deaths_first")


@dataclass(frozen=True)
class SharedSurvival(CensoringSurvival):
    """One step function for all rows; `values` starts with the 1 that precedes `times`."""

    times: np.ndarray
    values: np.ndarray
    left_limit: bool

    def unfloored(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Read the curve, in the shape of `times`."""
        return self.values[self.times.searchsorted(times, "left" if self.left_limit else "right")]


@dataclass(frozen=True)
class BoundKaplanMeier:
    """Sorted times, ready for any weights."""

    risk_sets: RiskSets
    deaths_first: bool

    @classmethod
    def of(cls, time: np.ndarray, event: np.ndarray, deaths_first: bool = True) -> Self:
        """Sort the times."""
        return cls(RiskSets.of(time, event), deaths_first)

    def fit(self, weights: np.ndarray, note: str | None = None) -> SharedSurvival:
        """Estimate the curve; `note` says why, when it stands in for another model."""
        sets = self.risk_sets
        censored = sets.leaving(weights * ~sets.event)
        # Built from sums alone, so that the curve ends at exactly 0 when nobody stays.
        staying = np.append(sets.at_risk(weights)[1:], 0.0)
        if not self.deaths_first:
            staying += sets.deaths(weights)
        values = np.append(1.0, np.cumprod(1 - hazard(censored, staying + censored)))
        return SharedSurvival(
            floor=values[np.count_nonzero(values) - 1],
            notes=Counter([note] if note else []),
            times=sets.times,
            values=values,
            left_limit=self.deaths_first,
        )
