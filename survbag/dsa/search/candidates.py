"""The neighbours of the model's terms, and their cross-products with its basis.

Candidates come in families. A wide family is one base term times every column, so its
cross-products are a matrix product; a narrow family is a single term. A step changes one
term, so most families stay, and their cross-products are extended or rotated.
"""

from typing import NamedTuple

import numpy as np

from survbag.compiled import inner_kernel, integer, kernel
from survbag.dsa.search import terms
from survbag.dsa.search.qr import QR, add_scaled, dot, rotate

MAIN_EFFECTS = 0  # the wide family whose base is the intercept
VACANT = -1
# Matrix products are taken in blocks that stay in the processor's cache.
BLOCK_ROWS = 256
BLOCK_VECTORS = 96


class Candidates(NamedTuple):
    """Families in slots, the wide ones first, and what is known about each candidate c."""

    maxorder: int
    maxdegree: int
    columns: np.ndarray  # (n_columns,) where the search's columns lie in the caller's matrix
    indicates: np.ndarray  # by those positions: a feature that a term may hold once, or -1
    n_wide: int
    bases: np.ndarray  # (n_slots, width)
    vectors: np.ndarray  # (n_slots, n_rows) the bases' scaled values
    users: np.ndarray  # (n_slots,) how many terms have the family as neighbours
    known: np.ndarray  # (n_slots,) how many basis vectors it has met, or VACANT
    start: np.ndarray  # (n_slots + 1,) its first candidate
    links: np.ndarray  # (capacity, most) each term's count of families, then the slots
    whole: np.ndarray  # (n_candidates,) c'c
    left: np.ndarray  # (n_candidates,) c'c - |Q'c|^2
    products: np.ndarray  # (capacity + 1, n_candidates) Q'c, and last c'residual
    queue: np.ndarray  # (BLOCK_VECTORS, 2) families and basis vectors yet to meet
    block: np.ndarray  # (BLOCK_VECTORS * BLOCK_ROWS,)
    block_products: np.ndarray  # (BLOCK_VECTORS, n_columns)
    term: np.ndarray  # (width,) scratch


@kernel
def new_candidates(
    qr: QR, columns: np.ndarray, indicates: np.ndarray, maxorder: int, maxdegree: int
) -> Candidates:
    """Allocate slots for the neighbours of a full model and of one term that is leaving it."""
    (n_rows, n_columns), (capacity, width) = qr.X.shape, qr.terms.shape
    distinct = width if width > maxdegree else min(maxorder + 1, width)
    n_wide = 1 + capacity * distinct
    n_slots = n_wide + 2 * capacity * distinct
    start, known = np.zeros(n_slots + 1, np.int64), np.empty(n_slots, np.int64)
    for slot in range(n_slots):
        start[slot + 1] = start[slot] + (n_columns if slot < n_wide else 1)
        known[slot] = VACANT
    return Candidates(
        maxorder,
        maxdegree,
        columns,
        indicates,
        n_wide,
        np.empty((n_slots, width), np.int64),
        np.empty((n_slots, n_rows)),
        np.zeros(n_slots, np.int64),
        known,
        start,
        np.empty((capacity, 3 * width + 1), np.int64),
        np.empty(start[-1]),
        np.empty(start[-1]),
        np.empty((capacity + 1, start[-1])),
        np.empty((BLOCK_VECTORS, 2), np.int64),
        np.empty(BLOCK_VECTORS * min(n_rows, BLOCK_ROWS)),
        np.empty((BLOCK_VECTORS, n_columns)),
        np.empty(width, np.int64),
    )


@inner_kernel
def link_neighbours(table: Candidates, term: np.ndarray, position: int) -> None:
    """Open the families of a term that has joined the model: for the intercept, main effects."""
    links, other = table.links[position], table.term
    links[0], narrow, wide = 0, integer(0), integer(1)
    swaps = terms.order(term) >= table.maxorder
    if not swaps:
        _link(table, links, term, wide)
    for i in range(len(term)):
        if not terms.starts_column(term, i):
            continue
        if swaps:
            terms.divide(term, i, terms.power(term, term[i]), other)
            _link(table, links, other, wide)
        if swaps and terms.degree(term) < table.maxdegree:
            terms.multiply(term, term[i], other)
            _link(table, links, other, narrow)
        if terms.degree(term) > 1:
            terms.divide(term, i, integer(1), other)
            _link(table, links, other, narrow)


@inner_kernel
def _link(table: Candidates, links: np.ndarray, base: np.ndarray, wide: int) -> None:
    """Link to the family of `base`, times a column if `wide`, where the limits allow it."""
    if terms.order(base) > table.maxorder or terms.degree(base) + wide > table.maxdegree:
        return
    first, last = (0, table.n_wide) if wide else (table.n_wide, len(table.known))
    found = VACANT
    for slot in range(first, last):
        if table.known[slot] == VACANT:
            found = slot if found == VACANT else found
        elif terms.same(table.bases[slot], base):
            found = slot
            break
    if table.known[found] == VACANT:
        terms.copy(base, table.bases[found])
        table.known[found] = 0
    table.users[found] += 1
    links[0] += 1
    links[links[0]] = found


@inner_kernel
def forget(table: Candidates) -> None:
    """Close every family."""
    for slot in range(len(table.known)):
        table.known[slot], table.users[slot] = VACANT, 0


@inner_kernel
def follow_removal(table: Candidates, qr: QR, position: int) -> None:
    """Mirror the removal of a term from the basis. The table must have been up to date."""
    last = qr.size[0]
    for i in range(table.links[position, 0]):
        table.users[table.links[position, i + 1]] -= 1
    for i in range(position, last):
        terms.copy(table.links[i + 1], table.links[i])
    slot = 0
    while slot < len(table.known):
        if table.known[slot] == VACANT:
            slot += 1
            continue
        # Adjacent families are treated as one long vector.
        first = table.start[slot]
        while slot < len(table.known) and table.known[slot] != VACANT:
            table.known[slot] = last
            slot += 1
        end, products = table.start[slot], table.products
        for i in range(position, last):
            cosine, sine = qr.rotations[i, 0], qr.rotations[i, 1]
            rotate(cosine, sine, products[i, first:end], products[i + 1, first:end])
        add_scaled(qr.z[last], products[last, first:end], products[-1, first:end])
        _add_squares(1.0, products[last, first:end], table.left[first:end])


@inner_kernel
def update(table: Candidates, qr: QR) -> None:
    """Compute the cross-products that are missing, and close families that no term uses."""
    k, residual, queued = qr.size[0], len(qr.Q) - 1, integer(0)
    for slot in range(len(table.known)):
        if table.users[slot] == 0:
            table.known[slot] = VACANT
            continue
        fresh = table.known[slot] == 0
        if fresh:
            _measure(table, qr, slot)
        for i in range(table.known[slot], k + fresh):
            vector = i if i < k else residual
            if slot >= table.n_wide:
                product = dot(table.vectors[slot], qr.Q[vector])
                table.products[vector, table.start[slot]] = product
                continue
            if queued == BLOCK_VECTORS:
                _multiply_queue(table, qr, queued)
                queued = 0
            table.queue[queued, 0], table.queue[queued, 1] = slot, vector
            queued += 1
    if queued:
        _multiply_queue(table, qr, queued)
    for slot in range(len(table.known)):
        if table.known[slot] == VACANT:
            continue
        first, end = table.start[slot], table.start[slot + 1]
        for i in range(table.known[slot], k):
            _add_squares(-1.0, table.products[i, first:end], table.left[first:end])
            if table.known[slot] > 0:
                add_scaled(-qr.z[i], table.products[i, first:end], table.products[-1, first:end])
        table.known[slot] = k


@inner_kernel
def _measure(table: Candidates, qr: QR, slot: int) -> None:
    """Evaluate a new family's base, and its candidates' squared lengths."""
    vector = table.vectors[slot]
    terms.evaluate(table.bases[slot], qr.X, qr.root, vector)
    first, end = table.start[slot], table.start[slot + 1]
    whole, left = table.whole[first:end], table.left[first:end]
    if slot >= table.n_wide:
        whole[0] = dot(vector, vector)
    else:
        for j in range(len(whole)):
            whole[j] = 0.0
        for i in range(len(vector)):
            _add_squares(vector[i] * vector[i], qr.X[i], whole)
    for j in range(len(whole)):
        left[j] = whole[j]


@inner_kernel
def _multiply_queue(table: Candidates, qr: QR, queued: int) -> None:
    """Multiply each queued (base * basis vector) with every column."""
    for top in range(0, len(qr.X), BLOCK_ROWS):
        X = qr.X[top : top + BLOCK_ROWS]
        block = table.block[: queued * len(X)].reshape((queued, len(X)))
        for job in range(queued):
            base = table.vectors[table.queue[job, 0], top:]
            vector, row = qr.Q[table.queue[job, 1], top:], block[job]
            for i in range(len(row)):
                row[i] = base[i] * vector[i]
        _matrix_product(block, X, table.block_products[:queued])
        for job in range(queued):
            products = table.products[table.queue[job, 1], table.start[table.queue[job, 0]] :]
            row = table.block_products[job]
            for j in range(len(row)):
                products[j] = row[j] + (products[j] if top else 0.0)


@kernel
def _matrix_product(first: np.ndarray, second: np.ndarray, out: np.ndarray) -> None:
    np.dot(first, second, out)


@inner_kernel
def _add_squares(scale: float, vector: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(vector)):
        out[i] += scale * vector[i] * vector[i]
