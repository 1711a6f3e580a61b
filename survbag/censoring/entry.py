"""Delayed entry: G becomes the chance of being in view, which is to have entered and not left.

Those at risk are those who are alive and in view, so that chance is in proportion to the number
at risk over Kaplan-Meier's curve. This holds whether follow-up ends at an age, or at some time
after entry. Without delayed entry it is Kaplan-Meier's G.
"""

import warnings

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.survival.curves import Curve
from survbag.survival.risk_sets import RiskSets, ratio

# With no more rows than this at risk, one event stands for a tenth of the population or more.
FEW_AT_RISK = 10


class Views:
    """Risk sets at every entry and exit. Each is also the set at any time since the one before."""

    def __init__(self, outcome: Outcome) -> None:
        entries = np.unique([] if outcome.entry is None else outcome.entry)
        # Rows of no weight put the entries on the clock.
        self._none = np.zeros(len(entries))
        time, event = np.append(outcome.time, entries), np.append(outcome.event, self._none)
        entry = None if outcome.entry is None else np.append(outcome.entry, self._none - np.inf)
        self._sets = RiskSets(Outcome(time, event, entry))
        self.times = self._sets.times

    def count(self, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sum `weight` over each set, and over its deaths."""
        sets, weight = self._sets, np.append(weight, self._none)
        # Counting rows is exact, where a difference of sums leaves a trace in an empty set.
        staying = sets.staying(weight) * (sets.staying(weight > 0) > 0)
        return staying + sets.leaving(weight), sets.deaths(weight)

    def chance(self, at_risk: np.ndarray, deaths: np.ndarray, total: float) -> Curve:
        """Give G, to be read just before a time, and scaled so that weights add up to `total`."""
        alive = total * np.append(1.0, np.cumprod(1 - ratio(deaths, at_risk)))
        # Once the curve has reached 0, later rows stand for nobody.
        chance = np.full(len(alive), np.inf)
        np.divide(np.append(at_risk, 0.0), alive, out=chance, where=alive > 0)
        # Where nobody is in view, a row from elsewhere weighs as the heaviest of these.
        chance[chance == 0] = chance[chance > 0].min(initial=np.inf)
        return Curve(self.times, chance[1:], chance[0])


def refuse_entry(outcome: Outcome, model: str) -> None:
    """Refuse delayed entry on behalf of a model of censoring alone."""
    if outcome.entry is not None:
        raise ValueError(
            f"{model} cannot make up for delayed entry, as it does not model who has entered. "
            'Use censoring="adaptive" or "km".'
        )


def warn_of_thin_start(outcome: Outcome, stacklevel: int) -> None:
    """Point out events among a few rows, where at least twice as many are at risk later."""
    if outcome.entry is None:
        return
    sets, ones = RiskSets(outcome), np.ones(len(outcome))
    at_risk = sets.at_risk(ones)
    most_later = np.maximum.accumulate(at_risk[::-1])[::-1]
    thin = (sets.deaths(ones) > 0) & (at_risk <= FEW_AT_RISK) & (most_later >= 2 * FEW_AT_RISK)
    if thin.any():
        time = sets.times[thin][-1]
        warnings.warn(
            f"At the event at time {time:g}, only {at_risk[thin][-1]:.0f} of the scored rows were "
            "at risk, as most entered later. It weighs so much that the weighted scores are "
            f"unreliable. Score only those who outlive a time after {time:g}: in compare or "
            "validate, with given=.",
            stacklevel=stacklevel + 1,
        )
