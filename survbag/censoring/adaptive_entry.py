"""The adaptive model under delayed entry, where entering and leaving may depend on covariates.

The chance of being in view falls at the rate at which those at risk are censored and, going back
in time, at the rate at which they entered. If either depends on covariates, each has a Cox model.
"""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from survbag.censoring.base import CensoringSurvival
from survbag.censoring.dependence import Suspects, most_ratio
from survbag.censoring.entry import Views
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.outcome import Outcome
from survbag.survival.curves import Curve, steps_taken, thin
from survbag.survival.risk_sets import RiskSets

# Rows' weights relative to each other change this often. Their common level is exact.
N_PERIODS = 50


class Rate(NamedTuple):
    """Proportional hazards of leaving or, backwards in time, of entering."""

    risk: np.ndarray  # (n_rows,)
    hazard: np.ndarray  # (n_periods,) cumulative, to the middle of each period

    @classmethod
    def of(cls, risk: np.ndarray, sets: RiskSets, weights: np.ndarray, ticks: np.ndarray) -> Self:
        """Add Breslow's baseline."""
        return cls(risk, Curve(sets.times, sets.hazard(weights, risk).cumsum(), 0.0).at(ticks))

    def met(self, rows: np.ndarray, period: np.ndarray) -> np.ndarray:
        """Give the rows' cumulative hazards."""
        return self.risk[rows, None] * self.hazard[period]


@dataclass(frozen=True)
class Tilt:
    """Each row's weight in each period, relative to that of a typical row at risk then."""

    ends: np.ndarray  # (n_periods - 1,)
    leaving: Rate
    entering: Rate
    scale: np.ndarray  # (n_rows,) from `_log_ever_in_view`
    typical: np.ndarray  # (n_periods,)
    bound: float

    def exponent(self, rows: np.ndarray, period: np.ndarray) -> np.ndarray:
        """Give minus the logarithm of the modelled chance of being in view."""
        met = self.leaving.met(rows, period) + self.entering.met(rows, period)
        return met + self.scale[rows, None]

    def weight(self, rows: np.ndarray, period: np.ndarray) -> np.ndarray:
        """Give the relative weights, within the bound."""
        excess = self.exponent(rows, period) - self.typical[period]
        return np.exp(excess.clip(-self.bound, self.bound))


@dataclass(frozen=True)
class TiltedSurvival(CensoringSurvival):
    """A chance of being in view for each row, whose inverse weights keep their total."""

    tilt: Tilt
    level: Curve

    def unfloored(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Read the estimate."""
        period = steps_taken(self.tilt.ends, times, before=True)
        return self.level.at(times, before=True) / self.tilt.weight(rows, period)


class BoundAdaptiveEntry:
    """A sample with delayed entry, ready for any weights."""

    def __init__(self, suspects: Suspects) -> None:
        outcome = suspects.sample.outcome
        self.suspects, self.outcome, self.views = suspects, outcome, Views(outcome)
        entry, time = steps_taken(self.views.times, [outcome.start, outcome.time], before=True)
        # On a clock of ticks, on which deaths come before censorings, and those before entries.
        self.processes = {
            "censoring": Outcome(2 * time - outcome.event, ~outcome.event, 2 * entry),
            "entry": Outcome(-2 * entry, entry > 0, -2 * time),
        }

    def fit(self, weights: np.ndarray) -> CensoringSurvival:
        """Test for dependence, and fit the models that the tests ask for."""
        sets = {name: RiskSets(process) for name, process in self.processes.items()}
        found = {
            name: self.suspects.test(self.processes[name], sets[name], weights) for name in sets
        }
        reasons = [f"{name} depends on {each.names}" for name, each in found.items() if each.names]
        outcome, times = self.outcome, self.views.times
        if not reasons:
            choice = "Kaplan-Meier, as entry and censoring show no dependence on the covariates"
            return replace(BoundKaplanMeier(outcome).fit(weights), choice=choice)

        ends = thin(np.append(outcome.start[weights > 0], outcome.time[weights > 0]), N_PERIODS + 1)
        ends = ends[1:-1]
        edges = np.r_[0, steps_taken(times, ends), len(times)]
        middles = 2 * ((edges[:-1] + edges[1:]) // 2) - 1
        # Where some leave sooner, more of their kind at risk are newcomers: so both are modelled.
        leaving = Rate.of(found["censoring"].risk(), sets["censoring"], weights, middles)
        entering = Rate.of(found["entry"].risk(), sets["entry"], weights, -middles)
        typical, bound = np.zeros(len(middles)), np.log(most_ratio(weights))
        tilt = Tilt(ends, leaving, entering, _log_ever_in_view(leaving, entering), typical, bound)
        rows, counts = np.arange(len(weights)), np.zeros((2, len(times)))
        for period, (start, stop) in enumerate(pairwise(edges)):
            at = np.array([[period]])
            seen = weights * (outcome.start < times[stop - 1]) * (outcome.time >= times[start])
            typical[period] = seen @ tilt.exponent(rows, at)[:, 0] / (seen.sum() or 1)
            tilted = self.views.count(weights * tilt.weight(rows, at)[:, 0])
            counts[:, start:stop] = np.array(tilted)[:, start:stop]
        level = self.views.chance(counts[0], counts[1], weights.sum())
        choice = f"shrunken Cox, as {' and '.join(reasons)}"
        return TiltedSurvival(0.0, Counter(), tilt, level, choice=choice)


def _log_ever_in_view(leaving: Rate, entering: Rate) -> np.ndarray:
    """Add up the chances of leaving in each period, and of being in view in the last.

    The rates fix a row's chances only up to a factor. Dividing by this total fixes that: the
    weights then stand for all who would have entered, had they lived.
    """
    total = -leaving.risk * leaving.hazard[-1] - entering.risk * entering.hazard[-1]
    since = np.append(0.0, leaving.hazard[:-1])
    entered = (entering.hazard + np.append(entering.hazard[0], entering.hazard[:-1])) / 2
    for start, step, hazard in zip(since, leaving.hazard - since, entered, strict=True):
        if step > 0:
            left = np.log(-np.expm1(-leaving.risk * step)) - leaving.risk * start
            total = np.logaddexp(total, left - entering.risk * hazard)
    return total
