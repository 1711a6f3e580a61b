"""The search of a dictionary of terms, on their cross-products alone.

The tableau holds the regression of every candidate, and of the response, on the model's terms.
A term joins or leaves by one sweep, and only a term that joins needs its cross-products.
"""

from typing import NamedTuple

import numpy as np

from survbag.compiled import inner_kernel, integer, kernel
from survbag.dsa.search.qr import add_scaled, dot
from survbag.dsa.search.walk import ADD, DELETE, Limits, walk

# Cross-products keep half the digits of the rows, so a term needs more outside the model than lm's.
REDUNDANT = 1e-8
TOLERANCE = 1e-9

# The rows of `Tableau.values`. For a candidate c and the residual r, `LEFT` is c'c less its part
# in the model and `FIT` is c'r. `USERS` counts the model's terms that have c as a neighbour.
WHOLE, LEFT, FIT, PRICE, USERS, SWEPT = range(6)
# The cells of `Tableau.counts`.
N_CANDIDATES, N_TERMS, N_FIXED, DROPPED, ADDED = range(5)
NONE = -1


class Offer(NamedTuple):
    """The dictionary, as the searches of some resamples see it."""

    # Each factor's column, then its line: the line's straight column. `NONE` pads.
    terms: np.ndarray  # (n_terms, 2, width)
    forced: np.ndarray  # (n_forced,) the intercept first; each is forced where it is offered
    offered: np.ndarray  # (n_resamples, n_terms)
    # By resample and term, the first values of the rows `WHOLE` to `USERS`. No term is in use.
    values: np.ndarray  # (5, n_resamples, n_terms)


class Tableau(NamedTuple):
    """One search of one resample."""

    blocks: np.ndarray  # as in `search`
    rows: np.ndarray
    mass: np.ndarray  # (n_blocks or n_rows,)
    scratch: np.ndarray  # (n_terms + n_rows,)
    terms: np.ndarray  # as in `Offer`
    candidates: np.ndarray  # (n_terms,) those that this search may use, ascending
    values: np.ndarray  # (6, n_terms) by candidate
    members: np.ndarray  # (capacity,) the candidates in the model
    slopes: np.ndarray  # (capacity, n_terms) each candidate's coefficients on them
    near: np.ndarray  # (capacity, n_terms) 1 for their neighbours
    inverse: np.ndarray  # (capacity, capacity) of their cross-products
    coef: np.ndarray  # (capacity,)
    counts: np.ndarray  # (5,)
    losses: np.ndarray  # (3,) the model's, the best move's, and the tolerance
    path_terms: np.ndarray  # (n_sizes, capacity) the best model of each size
    path_coef: np.ndarray  # (n_sizes, capacity)


def search(
    blocks: np.ndarray,
    rows: np.ndarray,
    mass: np.ndarray,
    offer: Offer,
    totals: np.ndarray,
    limits: Limits,
) -> tuple[np.ndarray, np.ndarray]:
    """Find each resample's best model of each size.

    Parameters
    ----------
    blocks : ndarray of shape (n_blocks, n_terms, n_terms)
        The weighted cross-products within each block of rows. If there are none:
    rows : ndarray of shape (n_terms, n_rows)
        The terms' values, times the roots of the weights.
    mass : ndarray of shape (n_resamples, n_blocks or n_rows)
    offer : Offer
    totals : ndarray of shape (n_resamples,)
        The response's sums of squares.
    limits : Limits

    Returns
    -------
    terms, coef : ndarray of shape (n_resamples, n_sizes, capacity)
        Padded with `NONE` and 0. Sizes that a search did not reach repeat its largest model.
    """
    n_terms, capacity = len(offer.terms), len(offer.forced) + limits.size
    shape = len(mass), limits.size + 1, capacity
    terms, coef = np.full(shape, NONE), np.zeros(shape)
    tableau = Tableau(
        blocks,
        rows,
        np.empty(mass.shape[1]),
        np.empty(n_terms + rows.shape[1]),
        offer.terms,
        np.empty(n_terms, np.int64),
        np.empty((6, n_terms)),
        np.empty(capacity, np.int64),
        np.zeros((capacity, n_terms)),
        np.empty((capacity, n_terms)),
        np.empty((capacity, capacity)),
        np.empty(capacity),
        np.zeros(5, np.int64),
        np.empty(3),
        terms[0].copy(),
        coef[0].copy(),
    )
    _search_each(tableau, mass, offer, totals, limits, np.empty(limits.size + 1), terms, coef)
    return terms, coef


@kernel
def _search_each(
    tableau: Tableau,
    mass: np.ndarray,
    offer: Offer,
    totals: np.ndarray,
    limits: Limits,
    records: np.ndarray,
    terms: np.ndarray,
    coef: np.ndarray,
) -> None:
    counts, values = tableau.counts, tableau.values
    for resample in range(len(mass)):
        for unit in range(mass.shape[1]):
            tableau.mass[unit] = mass[resample, unit]
        n = counts[N_TERMS] = 0
        for term in range(len(offer.terms)):
            if offer.offered[resample, term]:
                for row in range(SWEPT):
                    values[row, n] = offer.values[row, resample, term]
                tableau.candidates[n], n = term, n + 1
        counts[N_CANDIDATES], tableau.losses[0] = n, totals[resample]
        tolerance = tableau.losses[2] = TOLERANCE * totals[resample]
        for i in range(len(offer.forced)):
            for c in range(n):
                is_forced = tableau.candidates[c] == offer.forced[i]
                if is_forced and values[LEFT, c] > REDUNDANT * values[WHOLE, c]:
                    _admit(tableau, c)
        counts[N_FIXED], loss = counts[N_TERMS], tableau.losses[0]
        largest = walk(tableau, _best_move, _make_move, _record, loss, limits, tolerance, records)
        for size in range(len(records)):
            reached = min(size, largest)
            for i in range(counts[N_FIXED] + reached):
                terms[resample, size, i] = tableau.path_terms[reached, i]
                coef[resample, size, i] = tableau.path_coef[reached, i]


@inner_kernel
def _best_move(tableau: Tableau, kind: int, to_beat: float) -> float:
    """Score the moves as `moves` does. Within the tolerance, the earlier wins."""
    counts, values, losses = tableau.counts, tableau.values, tableau.losses
    whole, left, fit, price = values[WHOLE], values[LEFT], values[FIT], values[PRICE]
    losses[1] = np.inf
    first, last = (NONE, 0) if kind == ADD else (counts[N_FIXED], counts[N_TERMS])
    for i in range(first, last):
        without, scale, g, near = losses[0], 0.0, 0.0, values[USERS]
        if kind != ADD:
            scale, near = 1 / np.sqrt(tableau.inverse[i, i]), tableau.near[i]
            g = tableau.coef[i] * scale
            without += g * g - price[tableau.members[i]]
        if kind == DELETE:
            if without < to_beat:
                losses[1], to_beat = without, without - losses[2]
                counts[DROPPED], counts[ADDED] = i, NONE
            continue
        slopes, after, n_better = tableau.slopes[max(i, 0)], values[SWEPT], 0
        # This loop has no branch, so it vectorises; few terms get past it.
        for c in range(counts[N_CANDIDATES]):
            along = slopes[c] * scale
            numerator, denominator = fit[c] + g * along, left[c] + along * along
            usable = (near[c] > 0) & (denominator > 2 * REDUNDANT * whole[c])
            after[c] = without + price[c] - numerator**2 / denominator if usable else np.inf
            n_better += after[c] < to_beat
        for c in range(counts[N_CANDIDATES] if n_better else 0):
            if after[c] < to_beat:
                losses[1], to_beat = after[c], after[c] - losses[2]
                counts[DROPPED], counts[ADDED] = i, c
    return losses[1]


@inner_kernel
def _make_move(tableau: Tableau, to_beat: float) -> tuple[float, int]:
    counts = tableau.counts
    if counts[DROPPED] != NONE:
        _drop(tableau, counts[DROPPED])
    if counts[ADDED] != NONE:
        _admit(tableau, counts[ADDED])
    # Taking the move's word for the loss rules out a cycle.
    tableau.losses[0] = tableau.losses[1]
    return tableau.losses[0], counts[N_TERMS] - counts[N_FIXED]


@inner_kernel
def _admit(tableau: Tableau, c: int) -> None:
    """Sweep candidate `c` into the model."""
    values, slopes, inverse, coef = tableau.values, tableau.slopes, tableau.inverse, tableau.coef
    n, k, term = tableau.counts[N_CANDIDATES], tableau.counts[N_TERMS], tableau.candidates[c]
    swept, own, near = values[SWEPT, :n], slopes[k, :n], tableau.near[k]
    _multiply(tableau, term, own)
    for j in range(n):
        swept[j] = own[j]
        near[j] = _are_neighbours(tableau.terms, term, tableau.candidates[j])
        values[USERS, j] += near[j]
    for i in range(k):
        add_scaled(-own[tableau.members[i]], slopes[i, :n], swept)
    left = swept[c] = values[LEFT, c]  # with any ridge penalty, which the products lack
    coef[k], inverse[k, k] = values[FIT, c] / left, 1 / left
    tableau.losses[0] += values[PRICE, c] - coef[k] * values[FIT, c]
    for j in range(n):
        own[j] = swept[j] * inverse[k, k]
        values[LEFT, j] -= own[j] * swept[j]
    add_scaled(-coef[k], swept, values[FIT])
    for i in range(k):
        inverse[i, k] = inverse[k, i] = -slopes[i, c] / left
    for i in range(k):
        slope = -slopes[i, c]
        coef[i] += slope * coef[k]
        add_scaled(slope, inverse[k, :k], inverse[i])
        add_scaled(slope, own, slopes[i])
    tableau.members[k], tableau.counts[N_TERMS] = c, k + 1


@inner_kernel
def _multiply(tableau: Tableau, term: int, out: np.ndarray) -> None:
    """Write a term's cross-products with the candidates, in this resample."""
    candidates, mass, rows = tableau.candidates, tableau.mass, tableau.rows
    if len(tableau.blocks):
        total = tableau.scratch[: candidates[len(out) - 1] + 1]
        for j in range(len(total)):
            total[j] = 0.0
        for block in range(len(mass)):
            if mass[block]:
                add_scaled(mass[block], tableau.blocks[block, term, : len(total)], total)
        for j in range(len(out)):
            out[j] = total[candidates[j]]
    else:
        scaled = tableau.scratch[: len(mass)]
        for i in range(len(mass)):
            scaled[i] = mass[i] * rows[term, i]
        for j in range(len(out)):
            out[j] = dot(scaled, rows[candidates[j]])


@inner_kernel
def _drop(tableau: Tableau, position: int) -> None:
    """Sweep a term out of the model, and put the last in its place."""
    values, slopes, inverse, coef = tableau.values, tableau.slopes, tableau.inverse, tableau.coef
    n, last = tableau.counts[N_CANDIDATES], tableau.counts[N_TERMS] - 1
    own, left = slopes[position, :n], 1 / inverse[position, position]
    for i in range(last + 1):
        if i != position:
            share = -inverse[i, position] * left
            coef[i] += share * coef[position]
            add_scaled(share, inverse[position, : last + 1], inverse[i])
            add_scaled(share, own, slopes[i])
    add_scaled(coef[position] * left, own, values[FIT])
    add_scaled(-1.0, tableau.near[position, :n], values[USERS])
    for j in range(n):
        values[LEFT, j] += own[j] * own[j] * left
        own[j], tableau.near[position, j] = slopes[last, j], tableau.near[last, j]
    for i in range(last + 1):
        inverse[position, i] = inverse[last, i]
    for i in range(last):
        inverse[i, position] = inverse[i, last]
    coef[position], tableau.members[position] = coef[last], tableau.members[last]
    tableau.counts[N_TERMS] = last


@inner_kernel
def _are_neighbours(terms: np.ndarray, old: int, new: int) -> bool:
    """Tell whether one factor makes the difference: lost, bent, or a line gained or swapped in."""
    n_lost, n_gained, allowed = integer(0), integer(0), True
    for i in range(terms.shape[2]):
        column, line = terms[new, 0, i], terms[new, 1, i]
        n_lost += terms[old, 0, i] != NONE
        kept = bent = False
        for j in range(terms.shape[2]):
            kept |= terms[old, 0, j] == column
            bent |= terms[old, 1, j] == line
        n_lost -= kept & (column != NONE)
        n_gained += (not kept) & (column != NONE)
        allowed &= bent | (column == line)
    return allowed & (n_lost <= 1) & (n_gained <= 1) & (old != new)


@inner_kernel
def _record(tableau: Tableau, size: int) -> None:
    for i in range(tableau.counts[N_TERMS]):
        tableau.path_terms[size, i] = tableau.candidates[tableau.members[i]]
        tableau.path_coef[size, i] = tableau.coef[i]
