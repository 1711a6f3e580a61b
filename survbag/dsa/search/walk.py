"""The Deletion/Substitution/Addition search."""

from typing import NamedTuple

import numpy as np

from survbag.compiled import inner_kernel, integer, kernel
from survbag.dsa.search import terms
from survbag.dsa.search.candidates import Candidates, new_candidates, update
from survbag.dsa.search.likelihood import Likelihood, accept, fit, new_likelihood, refit_moves
from survbag.dsa.search.moves import (
    ADD,
    DELETE,
    SUBSTITUTE,
    Shortlist,
    admit,
    make_move,
    new_shortlist,
    priced_rss,
    score_moves,
)
from survbag.dsa.search.qr import QR, back_substitute, dot, new_qr, restart, rss

# One model beats another by more than this share of the total sum of squares, or not at all.
TOLERANCE = 1e-11
# For iterative fits, the share is of the total weight.
LIKELIHOOD_TOLERANCE = 1e-9


class Limits(NamedTuple):
    """What a search may do."""

    size: int  # terms beyond the forced ones
    order: int
    degree: int
    deletion: bool
    substitution: bool
    ridge: float = 0.0  # the penalty on the square of each coefficient that is not forced


class Menu(NamedTuple):
    """What terms may be made of."""

    shapes: np.ndarray  # (n_lines, n_shapes, 3) as for `terms.evaluate`
    indicates: np.ndarray  # (n_lines,) a feature that a term may hold only once, or -1
    # Terms kept in every model, at least as wide as the degree. Their lines are always searched.
    forced: np.ndarray  # (n_forced, width)
    leads: np.ndarray  # (n_leads, 2) terms that may be added at any time
    price: float  # of each hinge and each product, in variances of the response
    variance: float = 0.0  # of the response at unit weight, if that is known


def polynomial_menu(indicates: np.ndarray, forced: np.ndarray) -> Menu:
    """Offer powers and products of straight lines, at no price."""
    return Menu(terms.straight(len(indicates)), indicates, forced, np.empty((0, 2), np.int64), 0.0)


class Path(NamedTuple):
    """The best model of each size from 0, forced terms not counted.

    Each starts with the intercept, then the forced terms that are not redundant. The path ends
    early where the terms run out.
    """

    n_terms: np.ndarray  # (n_sizes,)
    terms: np.ndarray  # (n_sizes, capacity, width)
    coef: np.ndarray  # (n_sizes, n_outputs, capacity)
    loss: np.ndarray  # (n_sizes,)


def search(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    columns: np.ndarray,
    menu: Menu,
    limits: Limits,
    n_refits: int | None,
) -> Path:
    """Search for the best polynomial of each size.

    Parameters
    ----------
    X : ndarray of shape (n_rows, n_columns)
    y : ndarray of shape (n_rows, 1), or (n_rows, n_classes) of proportions
    weight : ndarray of shape (n_rows,)
    columns : ndarray of int
        The columns of `X` to search, ascending.
    menu : Menu
    limits : Limits
    n_refits : int or None
        None for least squares. For classes, how many moves of each kind, for each class, are
        fitted by maximum likelihood.
    """
    # numba skips a branch only if its argument is None, so each kind of fit gets one of its own.
    squares = True if n_refits is None else None
    return _search(X, y, weight, columns, menu, limits, squares, n_refits)


@kernel
def _search(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    columns: np.ndarray,
    menu: Menu,
    limits: Limits,
    squares: bool | None,
    n_refits: int | None,
) -> Path:
    X, y, root = _gather(X, y, weight, columns)
    forced, (shapes, leads) = menu.forced, _gather_menu(menu, columns)
    capacity, width = 1 + len(forced) + limits.size, forced.shape[1]
    qr = new_qr(X, shapes, root, capacity, width, limits.ridge)
    table = new_candidates(qr, columns, menu.indicates, leads, limits.order, limits.degree)
    n_sizes, n_outputs = limits.size + 1, max(len(y) - 1, 1)
    path = Path(
        np.zeros(n_sizes, np.int64),
        np.zeros((n_sizes, capacity, width), np.int64),
        np.zeros((n_sizes, n_outputs, capacity)),
        np.zeros(n_sizes),
    )
    best, coef = new_shortlist(qr, integer(1)), np.empty((n_outputs, capacity))
    restart(qr, y[0])
    intercept = best.added[0]
    for i in range(width):
        intercept[i] = terms.NO_COLUMN
    admit(qr, table, intercept)
    # The second part is the rounding error of a response that is far from 0, or constant.
    tolerance = TOLERANCE * rss(qr) + (1e-13 * qr.z[0]) ** 2
    table.price[0] = menu.price * (menu.variance or rss(qr) / dot(root, root))
    for i in range(len(forced)):
        admit(qr, table, forced[i])
    qr.ridge[0] = limits.ridge
    if squares is not None:
        largest = _walk(squares, None, qr, table, limits, tolerance, best, coef, path)
    if n_refits is not None:
        model = new_likelihood(qr, y, n_refits)
        tolerance = LIKELIHOOD_TOLERANCE * dot(root, root)
        largest = _walk(None, model, qr, table, limits, tolerance, best, coef, path)
    n = largest + 1
    return Path(path.n_terms[:n], path.terms[:n], path.coef[:n], path.loss[:n])


@inner_kernel
def _walk(
    squares: bool | None,
    model: Likelihood | None,
    qr: QR,
    table: Candidates,
    limits: Limits,
    tolerance: float,
    best: Shortlist,
    coef: np.ndarray,
    path: Path,
) -> int:
    """Delete if that sets a record, else substitute if that helps, else add.

    Give the largest size reached.
    """
    n_fixed, size, largest = qr.size[0], integer(0), -1
    current = qr
    if squares is not None:
        loss = priced_rss(qr, table)
    if model is not None:
        loss, current = fit(model, qr, integer(0), qr.terms[0]), model.current
        accept(model, coef)
    while True:
        if squares is not None:
            back_substitute(qr.R, qr.z[: qr.size[0]], coef[0])
            update(table, qr)
        if size > largest or loss < path.loss[size] - tolerance:
            largest = max(size, largest)
            _record(current, table.columns, coef, loss, path, size)
        for kind in range(DELETE, ADD + 1):
            if kind == DELETE and limits.deletion and size > 1:
                to_beat = path.loss[size - 1] - tolerance
            elif kind == SUBSTITUTE and limits.substitution:
                to_beat = loss - tolerance
            elif kind == ADD and size < limits.size:
                to_beat = np.inf
            else:
                continue
            if squares is not None:
                score_moves(kind, qr, table, n_fixed, to_beat, tolerance, best)
            if model is not None:
                refit_moves(kind, model, qr, table, n_fixed, tolerance, best)
            if best.filled[0] and best.loss[0] < to_beat:
                break
        else:
            return largest
        if squares is not None:
            make_move(qr, table, best.dropped[0], best.added[0])
            loss = priced_rss(qr, table)
            # Rounding can promise a gain that never comes; taking its word rules out a cycle.
            if loss >= to_beat:
                loss = best.loss[0]
        if model is not None:
            loss = fit(model, current, best.dropped[0], best.added[0])
            accept(model, coef)
        size = current.size[0] - n_fixed


@inner_kernel
def _record(
    qr: QR, columns: np.ndarray, coef: np.ndarray, loss: float, path: Path, size: int
) -> None:
    k, n_shapes = qr.size[0], qr.shapes.shape[1]
    path.n_terms[size], path.loss[size] = k, max(loss, 0.0)
    for i in range(k):
        for j, column in enumerate(qr.terms[i]):
            line, shape = divmod(column, n_shapes)
            path.terms[size, i, j] = column if column < 0 else columns[line] * n_shapes + shape
        for output in range(len(coef)):
            path.coef[size, output, i] = coef[output, i]


@kernel
def _gather(
    X: np.ndarray, y: np.ndarray, weight: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gather the rows of positive weight: X, y transposed, and the roots of the weights."""
    n = 0
    for i in range(len(weight)):
        n += weight[i] > 0
    kept_X, kept_y, root = np.empty((n, len(columns))), np.empty((y.shape[1], n)), np.empty(n)
    n = 0
    for i in range(len(weight)):
        if weight[i] > 0:
            for j in range(len(columns)):
                kept_X[n, j] = X[i, columns[j]]
            for c in range(y.shape[1]):
                kept_y[c, n] = y[i, c]
            root[n] = np.sqrt(weight[i])
            n += 1
    return kept_X, kept_y, root


@kernel
def _gather_menu(menu: Menu, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gather the shapes of `columns`, and the leads that need no others, numbered among them."""
    n_shapes, width = menu.shapes.shape[1], menu.forced.shape[1]
    shapes, leads = (
        np.empty((len(columns), n_shapes, menu.shapes.shape[2])),
        np.empty((len(menu.leads), width), np.int64),
    )
    for j in range(len(columns)):
        for shape in range(n_shapes):
            terms.copy(menu.shapes[columns[j], shape], shapes[j, shape])
    n_kept = 0
    for lead in range(len(leads)):
        for i in range(width):
            leads[n_kept, i] = terms.NO_COLUMN
            for j in range(len(columns) if i < 2 and menu.leads[lead, i] >= 0 else 0):
                if columns[j] == menu.leads[lead, i] // n_shapes:
                    leads[n_kept, i] = j * n_shapes + menu.leads[lead, i] % n_shapes
        n_kept += terms.degree(leads[n_kept]) == terms.degree(menu.leads[lead])
    return shapes, leads[:n_kept]
