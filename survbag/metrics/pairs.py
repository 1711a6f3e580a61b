"""Scores of ranking, from weighted counts of pairs in O(n log n).

A pair is comparable when one row, the case, has its event while the other, its partner, is at
risk. A row censored at the case's time is a partner; another case then is not. The pair is
concordant when the case has the higher risk, and counts one half when the risks are equal.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.compiled import kernel
from survbag.inputs.outcome import Outcome
from survbag.survival.risk_sets import RiskSets

# What is left of a sum, at most, when the same terms are taken away in another order.
RESIDUE = 1e-12


def harrell(outcome: Outcome, risk: np.ndarray, weight: np.ndarray, cause: int = 0) -> float:
    """Compute Harrell's concordance, for any event or one `cause`; NaN without a pair."""
    outcome = never_after_another(outcome, cause) if cause else outcome
    pairs = Pairs.of(outcome, risk, np.zeros(len(risk), dtype=np.int64))
    case_weight = weight * outcome.event
    comparable = case_weight @ pairs.followed(weight)
    return float(case_weight @ pairs.outranked(weight) / comparable) if comparable > 0 else np.nan


def never_after_another(outcome: Outcome, cause: int) -> Outcome:
    """Give the time to `cause`, which is known to be infinite after any other event."""
    case = outcome.cause == cause
    return Outcome(np.where(outcome.event & ~case, np.inf, outcome.time), case, outcome.entry)


@dataclass(frozen=True)
class Pairs:
    """Rows ranked by time and by risk: sorted once, counted under many weightings.

    Both ranks sort by fold first. A row of another fold is then never both later and of lower
    risk, so only pairs within a fold are counted.
    """

    order: np.ndarray  # (n_rows,) the rows by ascending `exit`
    exit: np.ndarray  # (n_rows,) ranks by fold, time, and deaths before censorings
    risk: np.ndarray  # (n_rows,) ranks by fold and risk
    fold: np.ndarray  # (n_rows,)
    # Under delayed entry: the rows by ascending entry, and their entries on the scale of `exit`.
    entries: tuple[np.ndarray, np.ndarray] | None

    @classmethod
    def of(cls, outcome: Outcome, risk: np.ndarray, fold: np.ndarray) -> Self:
        """Rank the rows."""
        sets = RiskSets(outcome, fold if fold.any() else None)
        exit_rank = 2 * sets.last + ~outcome.event
        entries = None if outcome.entry is None else (np.argsort(sets.first), 2 * sets.first - 1)
        risk_rank = _ranks(fold * len(risk) + _ranks(risk)) if fold.any() else _ranks(risk)
        return cls(np.argsort(exit_rank), exit_rank, risk_rank, fold, entries)

    def outranked(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over each case's partners of lower risk, and half of equal risk."""
        exits, weight = (self.order, self.exit), np.array(weight, dtype=float)
        later = _later_and_lower(*exits, *exits, self.risk, weight)
        if self.entries is None:
            return later
        return _less(later, _later_and_lower(*exits, *self.entries, self.risk, weight))

    def outranking(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over each partner's cases of higher risk, and half of equal risk."""
        exits, weight = _mirror(self.order, self.exit), np.array(weight, dtype=float)
        risk = self.risk.max() - self.risk
        earlier = _later_and_lower(*exits, *exits, risk, weight)
        if self.entries is None:
            return earlier
        return _less(earlier, _later_and_lower(*_mirror(*self.entries), *exits, risk, weight))

    def followed(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over each case's partners."""
        return 2 * replace(self, risk=self.fold).outranked(weight)

    def count(self, case: np.ndarray, partner: np.ndarray, as_partner: bool) -> np.ndarray:
        """Weigh each row's pairs by `case` times `partner`, in shape (2, 2, n_rows).

        The first axis is the row's part, case or partner; the second, concordant or comparable.
        Only influences need the second part, which is left at 0 unless `as_partner`.
        """
        counts = np.zeros((2, 2, len(case)))
        counts[0] = case * self.outranked(partner), case * self.followed(partner)
        if as_partner:
            following = 2 * replace(self, risk=self.fold).outranking(case)
            counts[1] = partner * self.outranking(case), partner * following
        return counts


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique_inverse(values).inverse_indices


def _mirror(order: np.ndarray, rank: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return order[::-1].copy(), -rank


def _less(total: np.ndarray, part: np.ndarray) -> np.ndarray:
    return np.where(total - part > RESIDUE * total, total - part, 0.0)


@kernel
def _later_and_lower(
    order: np.ndarray,
    time: np.ndarray,
    others_order: np.ndarray,
    others_time: np.ndarray,
    rank: np.ndarray,
    weight: np.ndarray,
) -> np.ndarray:
    """Sweep from the last `time` to the first, keeping the others' weight in a Fenwick tree."""
    n_ranks = 0
    for row in order:
        n_ranks = max(n_ranks, rank[row] + 1)
    tree = np.zeros(n_ranks + 1)
    tied = np.zeros(n_ranks)
    sums = np.zeros(len(order))
    waiting = len(order) - 1
    for position in range(len(order) - 1, -1, -1):
        row = order[position]
        while waiting >= 0 and others_time[others_order[waiting]] > time[row]:
            later = others_order[waiting]
            tied[rank[later]] += weight[later]
            node = rank[later] + 1
            while node <= n_ranks:
                tree[node] += weight[later]
                node += node & -node
            waiting -= 1
        node = rank[row]
        total = 0.5 * tied[node]
        while node > 0:
            total += tree[node]
            node -= node & -node
        sums[row] = total
    return sums
