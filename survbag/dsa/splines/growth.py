"""Learning a dictionary: the hinges and products that a resample might well choose.

A pilot search of the training rows takes turns with a scoring of its terms' neighbours against
its residuals. It stops when none stands out. A term that scores low would seldom be chosen, and
then with either sign.
"""

from collections.abc import Callable
from math import ceil

import numpy as np
from scipy.special import chdtri

from survbag.dsa.search.tableau import NONE
from survbag.dsa.search.terms import NO_COLUMN
from survbag.dsa.search.walk import Limits
from survbag.dsa.splines.dictionary import Dictionary
from survbag.dsa.splines.products import CrossProducts
from survbag.dsa.splines.scores import score_bends, score_products
from survbag.dsa.splines.table import Table

# For each term that a model may have, so many hinges and so many products of lines are kept, and
# in each later round so many bends and products of the pilot's terms.
FIRST_KEPT, LATER_KEPT = (4.0, 3.0), (1.0, 1.0)
# With many rows, a term that is not among the best moves no prediction. This many halve the counts.
HALVING_ROWS = 50_000
# Every pair among so many lines is scored.
MOST_CROSSED = 1000
# A pilot is near enough to the maximum after a step of this mean square, in log hazard ratios.
SETTLED, MOST_STEPS = 0.02, 5

Follow = Callable[[np.ndarray], Table]


def grow(
    dictionary: Dictionary,
    table: Table,
    n_searched: int,
    limits: Limits,
    follow: Follow | None = None,
) -> Dictionary:
    """Add terms for searches of the first `n_searched` lines, and hinges of any line.

    If least squares stands in for another loss, `follow` gives its table about a pilot's values.
    """
    n_lines, n_factors = len(dictionary.feature), min(limits.order, limits.degree)
    lines, pilot = dictionary.terms[1 : 1 + n_lines], _Pilot(table, n_searched, limits, follow)
    crossed, n_older = lines[: min(n_searched, MOST_CROSSED)], 0
    for turn in range(n_factors + 1 if limits.degree > 1 and limits.size else 0):
        # A pilot has no use for the many terms that only a resample's luck would raise.
        terms = pilot.search(dictionary.only(_strongest(dictionary, n_older, limits.size)))
        table, n_older = pilot.table, len(dictionary.terms)
        errors = table.weight * (table.y - pilot.values)
        share = max(HALVING_ROWS / (HALVING_ROWS + len(table)), 1 / 3) * limits.size
        n_bends, n_products = (ceil(n * share) for n in (LATER_KEPT if turn else FIRST_KEPT))
        bends, scores = score_bends(table, terms if turn else lines, errors)
        # A knot's two hinges are one test, and near knots much the same one.
        dictionary = _with_best(dictionary, bends, scores, n_bends, len(bends) / 3)
        if n_factors > 1:
            bases = _bases(terms, n_factors) if turn else crossed
            scores = score_products(table, bases, crossed, errors)
            scores[_overlap(dictionary, bases, len(crossed))] = 0
            scores = scores if turn else np.triu(scores)
            # Enough to leave some that are new.
            best = _highest(scores.ravel(), n_products + 2 * n_older * bool(turn))
            base, line = np.divmod(best, len(crossed))
            products = _sorted(np.column_stack([bases[base, :-1], crossed[line, 0]]))
            n_tests = int(np.count_nonzero(scores))
            dictionary = _with_best(dictionary, products, scores[base, line], n_products, n_tests)
        if not dictionary.leads[n_older:].any():
            break
    return dictionary


class _Pilot:
    """The largest model of a search of the training rows."""

    def __init__(
        self, table: Table, n_searched: int, limits: Limits, follow: Follow | None
    ) -> None:
        self.table, self.limits, self.follow = table, limits, follow
        self.lines = np.arange(len(table.shapes))[None] < n_searched
        self.values = np.zeros(len(table))

    def search(self, dictionary: Dictionary) -> np.ndarray:
        """Give its terms, the intercept aside. For another loss, repeat until its values settle."""
        for _ in range(MOST_STEPS):
            products = CrossProducts.whole(self.table, dictionary.terms)
            models = dictionary.searcher(products).models(self.lines, self.limits)
            chosen, coef = (part[0, -1] for part in models)
            terms, before = dictionary.terms[chosen[chosen != NONE]], self.values
            self.values = self.table.sums(coef[: len(terms)], terms)
            if self.follow is None:
                break
            self.table = self.follow(self.values)
            if self.table.weight @ (self.values - before) ** 2 <= SETTLED * self.table.weight.sum():
                break
        return terms[1:]


def _strongest(dictionary: Dictionary, n_older: int, count: int) -> np.ndarray:
    """Mark the first terms, and `count` others of the last round and `count` of those before."""
    kept = np.isinf(dictionary.score)
    score = np.where(kept, 0, dictionary.score)
    kept[_highest(score[:n_older], count)] = True
    kept[n_older + _highest(score[n_older:], count)] = True
    return kept


def _with_best(
    dictionary: Dictionary, terms: np.ndarray, scores: np.ndarray, count: int, n_tests: float
) -> Dictionary:
    """Add the `count` best that are new. One that beats `n_tests` draws of noise is a lead.

    No other term leads to a U-shape, or to a product whose factors have no effect of their own.
    """
    known, listed = set(map(tuple, dictionary.terms.tolist())), terms.tolist()
    new: list[int] = []
    for i in _highest(scores, len(scores)).tolist():
        if len(new) == count:
            break
        if (term := tuple(listed[i])) not in known:
            known.add(term)
            new.append(i)
    # Noise passes this in about one data set of ten.
    chance = chdtri(1, 0.1 / max(n_tests, 1))
    return dictionary.extended(terms[new], scores[new], scores[new] > chance)


def _highest(scores: np.ndarray, count: int) -> np.ndarray:
    """Rank the best positive scores. Rounding keeps the order of equals, whatever their units."""
    rounded = -scores.round(7)
    least = np.partition(rounded, count)[count] if count < len(scores) else 0
    best = np.flatnonzero((rounded <= least) & (rounded < 0))
    return best[rounded[best].argsort(kind="stable")[:count]]


def _bases(terms: np.ndarray, n_factors: int) -> np.ndarray:
    """List what a line may multiply: a term with room for it, or a full one less a factor."""
    bases: dict[tuple[int, ...], None] = {}
    for term in terms.tolist():
        used = [column for column in term if column != NO_COLUMN]
        full = [used[:i] + used[i + 1 :] for i in range(len(used))] * (len(used) == n_factors)
        for base in [used] if len(used) < n_factors else full:
            bases[*base, *[NO_COLUMN] * (len(term) - len(base))] = None
    return np.array(list(bases), np.int64).reshape(-1, terms.shape[1])


def _overlap(dictionary: Dictionary, bases: np.ndarray, n_lines: int) -> np.ndarray:
    """Mark the first lines whose feature each base already holds."""
    held = np.append(dictionary.feature, -1)[bases // dictionary.n_shapes]
    return (held[..., None] == dictionary.feature[:n_lines]).any(axis=1)


def _sorted(terms: np.ndarray) -> np.ndarray:
    """Put each term's factors in order, and its padding last."""
    return np.sort(terms.view(np.uint64), axis=1).view(np.int64)
