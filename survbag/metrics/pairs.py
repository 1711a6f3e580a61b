"""Scores of ranking, from weighted counts of pairs in O(n log n).

A pair is comparable when one row, the case, dies while the other, its partner, is still
followed. A row censored at the case's time is a partner; one that dies then is not. The pair
is concordant when the case has the higher risk, and counts one half when the risks are equal.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from survbag.compiled import kernel
from survbag.inputs.outcome import Outcome
from survbag.metrics.estimate import Estimate
from survbag.survival.risk_sets import RiskSets


def harrell(outcome: Outcome, risk: np.ndarray, weight: np.ndarray) -> float:
    """Compute Harrell's concordance; NaN without a comparable pair."""
    pairs = Pairs.of(outcome, risk, np.zeros(len(risk), dtype=np.int64))
    case_weight = weight * outcome.event
    comparable = case_weight @ pairs.followed(weight)
    return float(case_weight @ pairs.outranked(weight) / comparable) if comparable > 0 else np.nan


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

    @classmethod
    def of(cls, outcome: Outcome, risk: np.ndarray, fold: np.ndarray) -> Self:
        """Rank the rows."""
        exit_rank = 2 * RiskSets(outcome, fold if fold.any() else None).last + ~outcome.event
        return cls(np.argsort(exit_rank), exit_rank, _ranks(fold * len(risk) + _ranks(risk)), fold)

    def outranked(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over each row's later rows of lower risk, and half of equal risk."""
        return _later_and_lower(self.order, self.exit, self.risk, np.array(weight, dtype=float))

    def followed(self, weight: np.ndarray) -> np.ndarray:
        """Sum `weight` over each row's later rows."""
        all_tied = Pairs(self.order, self.exit, self.fold, self.fold)
        return 2 * all_tied.outranked(weight)

    def count(self, case: np.ndarray, partner: np.ndarray) -> tuple[Estimate, Estimate]:
        """Weigh the concordant and the comparable pairs, each by `case` times `partner`."""
        risk, fold = self.risk.max() - self.risk, self.fold.max() - self.fold
        mirror = Pairs(self.order[::-1].copy(), -self.exit, risk, fold)
        concordant = case * self.outranked(partner)
        comparable = case * self.followed(partner)
        return (
            Estimate(float(concordant.sum()), concordant + partner * mirror.outranked(case)),
            Estimate(float(comparable.sum()), comparable + partner * mirror.followed(case)),
        )


def _ranks(values: np.ndarray) -> np.ndarray:
    return np.unique_inverse(values).inverse_indices


@kernel
def _later_and_lower(
    order: np.ndarray, exit_rank: np.ndarray, rank: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Sweep from the last row to the first, keeping the weight by rank in a Fenwick tree."""
    n_ranks = 0
    for row in order:
        n_ranks = max(n_ranks, rank[row] + 1)
    tree = np.zeros(n_ranks + 1)
    tied = np.zeros(n_ranks)
    sums = np.zeros(len(order))
    waiting = len(order) - 1
    for position in range(len(order) - 1, -1, -1):
        row = order[position]
        while exit_rank[order[waiting]] > exit_rank[row]:
            later = order[waiting]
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
