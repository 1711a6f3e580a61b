"""Deletions, substitutions and additions, scored without a refit.

Let u be the unit vector of the model's span that only term i supplies, and g the response's
coordinate along it. Deleting the term raises the RSS by g^2, and replacing it by c then lowers
that by (c'r + g c'u)^2 / (c'c - |Q'c|^2 + (c'u)^2). An addition is the case u = 0.
"""

from typing import NamedTuple

import numpy as np

from survbag.compiled import inner_kernel, kernel
from survbag.dsa.search import terms
from survbag.dsa.search.candidates import (
    MAIN_EFFECTS,
    Candidates,
    follow_removal,
    link_neighbours,
)
from survbag.dsa.search.qr import (
    QR,
    REDUNDANT,
    append,
    dot,
    own_direction,
    project,
    remove,
    rss,
)
from survbag.dsa.search.walk import ADD, DELETE

# With less than this share of a candidate outside the model, the update has lost too many
# digits to cancellation, and the candidate is projected afresh.
DOUBTFUL = 1e-5


class Shortlist(NamedTuple):
    """The best moves seen, best first. A move drops a term, adds one, or both."""

    filled: np.ndarray  # (1,)
    loss: np.ndarray  # (length,)
    dropped: np.ndarray  # (length,) positions; 0 for none
    added: np.ndarray  # (length, width) terms; the intercept for none
    direction: np.ndarray  # (capacity,) scratch: u
    along: np.ndarray  # (n_columns,) scratch: c'u
    promising: np.ndarray  # (n_columns,) scratch


@kernel
def new_shortlist(qr: QR, length: int) -> Shortlist:
    """Allocate room for `length` moves."""
    capacity, width = qr.terms.shape
    return Shortlist(
        np.zeros(1, np.int64),
        np.empty(length),
        np.empty(length, np.int64),
        np.empty((length, width), np.int64),
        np.empty(capacity),
        np.empty(qr.X.shape[1] + 1),
        np.empty(qr.X.shape[1] + 1, np.int64),
    )


@inner_kernel
def offer(best: Shortlist, loss: float, dropped: int, added: np.ndarray, tolerance: float) -> None:
    """Put a move in its place on the list. Within the tolerance, the earlier offer wins."""
    if not loss < _cutoff(best) - tolerance:
        return
    for i in range(best.filled[0]):
        if best.dropped[i] == dropped and terms.same(best.added[i], added):
            return
    best.filled[0] = min(best.filled[0] + 1, len(best.loss))
    i = best.filled[0] - 1
    while i > 0 and loss < best.loss[i - 1] - tolerance:
        best.loss[i], best.dropped[i] = best.loss[i - 1], best.dropped[i - 1]
        terms.copy(best.added[i - 1], best.added[i])
        i -= 1
    best.loss[i], best.dropped[i] = loss, dropped
    terms.copy(added, best.added[i])


@inner_kernel
def _cutoff(best: Shortlist) -> float:
    return best.loss[-1] if best.filled[0] == len(best.loss) else np.inf


@inner_kernel
def score_moves(
    kind: int,
    qr: QR,
    table: Candidates,
    n_fixed: int,
    to_beat: float,
    tolerance: float,
    best: Shortlist,
) -> None:
    """List the moves of one kind with the lowest RSS. The first `n_fixed` terms must stay."""
    best.filled[0] = 0
    current, k, promising = rss(qr), qr.size[0], best.promising
    for owner in range(0 if kind == ADD else n_fixed, k):
        dropped = 0 if kind == ADD else owner
        g = own_direction(qr, dropped, best.direction) if dropped else 0.0
        without = current + g * g
        if kind == DELETE:
            offer(best, without, dropped, qr.terms[0], tolerance)
            continue
        for link in range(table.links[owner, 0]):
            slot = table.links[owner, link + 1]
            if kind == ADD and owner != 0 and slot == MAIN_EFFECTS:
                continue
            first, end = table.start[slot], table.start[slot + 1]
            along = best.along[: end - first]
            _combine(best.direction, table.products, dropped if dropped else k, k, first, along)
            needed = without - min(to_beat, _cutoff(best))
            whole, left, fit = table.whole[first:], table.left[first:], table.products[-1, first:]
            # This loop has no branch, so it vectorises; few candidates get past it.
            n_promising = 0
            for j in range(len(along)):
                numerator, denominator = fit[j] + g * along[j], left[j] + along[j] * along[j]
                doubtful = denominator < DOUBTFUL * whole[j]
                promising[j] = doubtful | (numerator * numerator > needed * denominator)
                n_promising += promising[j]
            if n_promising:
                _offer_family(qr, table, slot, owner, dropped, g, without, tolerance, best)


@inner_kernel
def _combine(
    u: np.ndarray, products: np.ndarray, top: int, bottom: int, first: int, out: np.ndarray
) -> None:
    """Write c'u for the candidates from `first` on, u being 0 outside `top` to `bottom`."""
    for j in range(len(out)):
        out[j] = 0.0
    for i in range(top, bottom):
        row = products[i, first:]
        for j in range(len(out)):
            out[j] += u[i] * row[j]


@inner_kernel
def _offer_family(
    qr: QR,
    table: Candidates,
    slot: int,
    owner: int,
    dropped: int,
    g: float,
    without: float,
    tolerance: float,
    best: Shortlist,
) -> None:
    """Offer a family's promising members, as additions or in place of the term `dropped`."""
    first, k = table.start[slot], qr.size[0]
    for j in range(table.start[slot + 1] - first):
        if not best.promising[j]:
            continue
        whole, along = table.whole[first + j], best.along[j]
        numerator = table.products[-1, first + j] + g * along
        denominator = table.left[first + j] + along * along
        doubtful = denominator < DOUBTFUL * whole
        if not doubtful and numerator * numerator <= (without - _cutoff(best)) * denominator:
            continue
        if not _write_candidate(qr, table, slot, j, owner):
            continue
        if doubtful:
            _, denominator = project(qr, table.term)
            numerator = dot(qr.outside, qr.Q[-1])
            if dropped:
                shared = dot(qr.inside[dropped:k], best.direction[dropped:k])
                numerator, denominator = numerator + g * shared, denominator + shared * shared
            # The margin ensures that `append`, with its own rounding, takes what is offered.
            if denominator <= 2 * REDUNDANT * whole:
                continue
        offer(best, without - numerator * numerator / denominator, dropped, table.term, tolerance)


@inner_kernel
def _write_candidate(qr: QR, table: Candidates, slot: int, column: int, owner: int) -> bool:
    """Write a family's member to ``table.term``; tell whether it is a new neighbour of `owner`."""
    base, term = table.bases[slot], qr.terms[owner]
    if slot >= table.n_wide:
        terms.copy(base, table.term)
    elif terms.power(term, column) and terms.order(term) == table.maxorder:
        return False  # a column of its own does not take the term over the limit, so is no swap
    else:
        terms.multiply(base, column, table.term)
    if terms.order(table.term) > table.maxorder:
        return False  # the owner is a forced term, itself over the limit
    # A product of one feature's indicators is redundant.
    for i in range(terms.degree(table.term)):
        feature = table.indicates[table.columns[table.term[i]]]
        for j in range(i if feature >= 0 else 0):
            if table.indicates[table.columns[table.term[j]]] == feature:
                return False
    i = 0
    while i < qr.size[0] and not terms.same(qr.terms[i], table.term):
        i += 1
    return i == qr.size[0]


@inner_kernel
def make_move(qr: QR, table: Candidates, dropped: int, added: np.ndarray) -> None:
    """Change the model, and keep the table in step."""
    if dropped:
        remove(qr, dropped)
        follow_removal(table, qr, dropped)
    if terms.degree(added):
        admit(qr, table, added)


@inner_kernel
def admit(qr: QR, table: Candidates, term: np.ndarray) -> None:
    """Add a term and its neighbours, unless it is redundant."""
    if append(qr, term):
        link_neighbours(table, term, qr.size[0] - 1)
