"""The search of all polynomials, on the rows themselves."""

from typing import Any, NamedTuple

import numpy as np

from survbag.compiled import inner_kernel, integer, kernel
from survbag.dsa.search import terms
from survbag.dsa.search.candidates import Candidates, new_candidates, update
from survbag.dsa.search.likelihood import accept, fit, new_likelihood, refit_moves
from survbag.dsa.search.moves import Shortlist, admit, make_move, new_shortlist, score_moves
from survbag.dsa.search.qr import QR, back_substitute, dot, new_qr, restart, rss
from survbag.dsa.search.walk import Limits, walk

# One model beats another by more than this share of the total sum of squares, or not at all.
TOLERANCE = 1e-11
# For iterative fits, the share is of the total weight.
LIKELIHOOD_TOLERANCE = 1e-9


class Path(NamedTuple):
    """The best model of each size from 0, forced terms not counted.

    Each starts with the intercept, then the forced terms that are not redundant. The path ends
    early where the terms run out.
    """

    n_terms: np.ndarray  # (n_sizes,)
    terms: np.ndarray  # (n_sizes, capacity, width)
    coef: np.ndarray  # (n_sizes, n_outputs, capacity)
    loss: np.ndarray  # (n_sizes,)


class State(NamedTuple):
    """A search under way."""

    qr: QR
    table: Candidates
    best: Shortlist
    n_fixed: int
    tolerance: float
    coef: np.ndarray  # (n_outputs, capacity)
    path: Path
    model: Any  # the `Likelihood` of classes, or None


def search(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    columns: np.ndarray,
    indicates: np.ndarray,
    forced: np.ndarray,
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
        The columns of `X` to search, ascending. Those of the forced terms are its first.
    indicates : ndarray of shape (n_columns,)
        A feature that a term may hold only once, or -1.
    forced : ndarray of shape (n_forced, width)
        Terms kept in every model, at least as wide as the degree.
    limits : Limits
    n_refits : int or None
        None for least squares. For classes, how many moves of each kind, for each class, are
        fitted by maximum likelihood.
    """
    # numba skips a branch only if its argument is None, so each kind of fit gets one of its own.
    squares = True if n_refits is None else None
    return _search(X, y, weight, columns, indicates, forced, limits, squares, n_refits)


@kernel
def _search(
    X: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    columns: np.ndarray,
    indicates: np.ndarray,
    forced: np.ndarray,
    limits: Limits,
    squares: bool | None,
    n_refits: int | None,
) -> Path:
    X, y, root = _gather(X, y, weight, columns)
    capacity, width = 1 + len(forced) + limits.size, forced.shape[1]
    qr = new_qr(X, root, capacity, width)
    table = new_candidates(qr, columns, indicates, limits.order, limits.degree)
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
    for i in range(len(forced)):
        admit(qr, table, forced[i])
    if squares is not None:
        largest = _walk_squares(
            State(qr, table, best, qr.size[0], tolerance, coef, path, None), limits
        )
    if n_refits is not None:
        model = new_likelihood(qr, y, n_refits)
        tolerance = LIKELIHOOD_TOLERANCE * dot(root, root)
        largest = _walk_classes(
            State(qr, table, best, qr.size[0], tolerance, coef, path, model), limits
        )
    n = largest + 1
    return Path(path.n_terms[:n], path.terms[:n], path.coef[:n], path.loss[:n])


@inner_kernel
def _walk_squares(state: State, limits: Limits) -> int:
    update(state.table, state.qr)
    loss, records = rss(state.qr), state.path.loss
    return walk(state, _score, _move, _solve, loss, limits, state.tolerance, records)


@inner_kernel
def _score(state: State, kind: int, to_beat: float) -> float:
    best = state.best
    score_moves(kind, state.qr, state.table, state.n_fixed, to_beat, state.tolerance, best)
    return best.loss[0] if best.filled[0] else np.inf


@inner_kernel
def _move(state: State, to_beat: float) -> tuple[float, int]:
    qr, best = state.qr, state.best
    make_move(qr, state.table, best.dropped[0], best.added[0])
    update(state.table, qr)
    loss = rss(qr)
    # Rounding can promise a gain that never comes; taking its word rules out a cycle.
    return loss if loss < to_beat else best.loss[0], qr.size[0] - state.n_fixed


@inner_kernel
def _solve(state: State, size: int) -> None:
    qr = state.qr
    back_substitute(qr.R, qr.z[: qr.size[0]], state.coef[0])
    _record(qr, state.table.columns, state.coef, state.path, size)


@inner_kernel
def _walk_classes(state: State, limits: Limits) -> int:
    loss, records = fit(state.model, state.qr, integer(0), state.qr.terms[0]), state.path.loss
    accept(state.model, state.coef)
    return walk(state, _refit, _accept, _record_fit, loss, limits, state.tolerance, records)


@inner_kernel
def _refit(state: State, kind: int, to_beat: float) -> float:
    best = state.best
    refit_moves(kind, state.model, state.qr, state.table, state.n_fixed, state.tolerance, best)
    return best.loss[0] if best.filled[0] else np.inf


@inner_kernel
def _accept(state: State, to_beat: float) -> tuple[float, int]:
    model, best = state.model, state.best
    loss = fit(model, model.current, best.dropped[0], best.added[0])
    accept(model, state.coef)
    return loss, model.current.size[0] - state.n_fixed


@inner_kernel
def _record_fit(state: State, size: int) -> None:
    _record(state.model.current, state.table.columns, state.coef, state.path, size)


@inner_kernel
def _record(qr: QR, columns: np.ndarray, coef: np.ndarray, path: Path, size: int) -> None:
    k = path.n_terms[size] = qr.size[0]
    for i in range(k):
        for j, column in enumerate(qr.terms[i]):
            path.terms[size, i, j] = column if column < 0 else columns[column]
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
