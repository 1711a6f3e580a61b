"""Who is at risk when: weighted sums over risk sets, and the curves that follow from them.

A row is at risk on (entry, time], within its stratum. At a shared time, deaths come first.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from survbag.inputs.outcome import Outcome
from survbag.survival.curves import Curve, steps_taken

# What is left of a sum, at most, when the same terms are taken away in another order.
RESIDUE = 1e-13


class RiskSets:
    """A set for each distinct time of each stratum: sorted once, summed under many weightings.

    Attributes
    ----------
    times : ndarray of shape (n_sets,)
        Ascending within each stratum.
    edges : ndarray of shape (n_strata + 1,)
        Where each stratum's sets begin.
    first, last : ndarray of shape (n_rows,)
        The earliest and the latest set in which each row is at risk.
    """

    def __init__(self, outcome: Outcome, strata: np.ndarray | None = None) -> None:
        self.event = outcome.event
        self._clock, self.last = outcome.clock
        self.times, self.edges = self._clock, np.array([0, len(self._clock)])
        self.first, self._keys = np.zeros(len(self.last), np.int64), None
        if strata is not None:
            span = len(self._clock)
            self._keys, self.last = dense_ranks(strata * span + self.last)
            self.times = self._clock[self._keys % span]
            self.edges = self._keys.searchsorted(span * np.arange(strata.max() + 2))
            self.first = self.edges[strata]
        self._late = self.first[:0]
        if outcome.entry is not None:
            start, self.first = self.first, self.after(outcome.entry, strata)
            self._late = np.flatnonzero(self.first > start)

    def after(self, times: np.ndarray, strata: Any = None) -> np.ndarray:
        """Find the first set of each stratum that comes after each time."""
        taken = steps_taken(self._clock, times)
        if self._keys is None:
            return taken
        return steps_taken(self._keys, strata * len(self._clock) + taken, before=True)

    def leaving(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over the rows whose follow-up ends at each time."""
        return np.bincount(self.last, weight, len(self.times))

    def deaths(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over the rows that die at each time."""
        return self.leaving(weight * self.event)

    def at_risk(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over each set."""
        leaving = self.leaving(weight)
        return self.staying(weight, leaving) + leaving

    def staying(self, weight: np.ndarray, leaving: np.ndarray | None = None) -> np.ndarray:
        """Sum `weight` over the rows of each set that are followed beyond it.

        A caller that has summed those `leaving` may pass them on.
        """
        leaving = self.leaving(weight) if leaving is None else leaving
        # Summing from the last time keeps small sets exact.
        total = np.zeros(len(self.times))
        for start, stop in pairwise(self.edges.tolist()):
            leaving[start:stop][:0:-1].cumsum(out=total[start:stop][-2::-1])
        if len(self._late):
            late = np.bincount(self.first[self._late] - 1, weight[self._late], len(total))
            for start, stop in pairwise(self.edges.tolist()):
                waiting = late[start:stop][::-1].cumsum()[::-1]
                total[start:stop] -= waiting
                total[start:stop][total[start:stop] < RESIDUE * waiting] = 0
        return np.maximum(total, 0, out=total)

    def hazard(self, weight: np.ndarray, risk: np.ndarray | float = 1.0) -> np.ndarray:
        """Give the steps of Nelson and Aalen's estimate or, given relative risks, Breslow's."""
        return ratio(self.deaths(weight), self.at_risk(weight * risk))

    def censoring_hazard(self, weight: np.ndarray) -> np.ndarray:
        """Give the hazard of censoring, among those who outlive each time."""
        censored = self.leaving(weight * ~self.event)
        return ratio(censored, self.staying(weight) + censored)

    def met(self, hazard: np.ndarray) -> np.ndarray:
        """Add up the hazards of the sets in which each row is at risk."""
        total = np.append(0.0, hazard.cumsum())
        return total[self.last + 1] - total[self.first]

    def running_sum(self, hazard: np.ndarray, stratum: int = 0) -> Curve:
        """Add up one stratum's hazards."""
        sets = slice(*self.edges[stratum : stratum + 2])
        return Curve(self.times[sets], hazard[sets].cumsum(), 0.0)

    def product_limit(self, hazard: np.ndarray, stratum: int = 0) -> Curve:
        """Turn one stratum's hazards into the chance of escaping them."""
        sets = slice(*self.edges[stratum : stratum + 2])
        return Curve(self.times[sets], np.cumprod(1 - hazard[sets]))


def kaplan_meier(outcome: Outcome, weight: np.ndarray) -> Curve:
    """Estimate the survival curve."""
    sets = RiskSets(outcome)
    return sets.product_limit(sets.hazard(weight))


def dense_ranks(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Give the distinct whole numbers from 0 up, and each one's position among them."""
    if codes.max(initial=0) > 4 * len(codes):
        return np.unique(codes, return_inverse=True)
    # A table no longer than a few times the codes is quicker than sorting.
    seen = np.bincount(codes) > 0
    return seen.nonzero()[0], (seen.cumsum() - 1)[codes]


def stable_order(codes: np.ndarray) -> np.ndarray:
    """Order small whole numbers, and equal ones by position: many times faster than argsort."""
    shift = len(codes).bit_length()
    keys = codes << shift | np.arange(len(codes))
    keys.sort()
    return keys & (1 << shift) - 1


def ratio(events: np.ndarray, at_risk: np.ndarray) -> np.ndarray:
    """Divide events by the weight at risk; 0 where nobody is at risk."""
    return np.divide(events, at_risk, out=np.zeros(events.shape), where=at_risk > 0)
