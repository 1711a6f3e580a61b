"""Each row's effect on a weighted total through the estimate of G.

A censored row hands its weight to those who stay, and one that enters takes a share of theirs.
"""

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import RiskSets, ratio


class Handover:
    """The derivatives of Kaplan-Meier's 1 / G(t-), which is total * S(t-) / at risk.

    They also stand in for those of censoring models with covariates.
    """

    def __init__(self, outcome: Outcome, weight: np.ndarray) -> None:
        self.outcome, self.weight, self.sets = outcome, weight, RiskSets(outcome)
        self.at_risk, self.deaths = self.sets.at_risk(weight), self.sets.deaths(weight)

    def influence(self, ended: np.ndarray, alive: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Differentiate a total by the logarithm of each row's weight in G.

        Parameters
        ----------
        ended : ndarray of shape (n_rows,)
            The terms that are divided by G just before the row's own time.
        alive : ndarray of shape (n_times,)
            The sums of the terms that are divided by G just before each of ascending `times`.
        times : ndarray of shape (n_times,)
        """
        sets, outcome, weight = self.sets, self.outcome, self.weight
        own = sets.leaving(ended)
        before = np.bincount(steps_taken(sets.times, times, before=True), alive, len(own) + 1)
        later = (np.append(own, 0.0) + before)[:0:-1].cumsum()[::-1]
        # A death lowers the curve for all later terms, and being at risk of it raises the curve.
        lost = ratio(later, self.at_risk - self.deaths)
        gained = ratio(lost * self.deaths - own, self.at_risk)
        effect = _between(gained, sets.first, sets.last + 1) - outcome.event * lost[sets.last]

        stop = steps_taken(times, outcome.time)
        start = 0 * stop if outcome.entry is None else steps_taken(times, outcome.entry)
        changes = [np.bincount(edge, weight, len(times) + 1) for edge in (stop, start)]
        in_view = (changes[0] - changes[1])[:0:-1].cumsum()[::-1]
        effect -= _between(ratio(alive, in_view), start, stop)
        return weight * (effect + (own.sum() + alive.sum()) / weight.sum())


def _between(steps: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
    totals = np.append(0.0, steps.cumsum())
    return totals[stop] - totals[start]
