"""Splines and polynomials of one variable: where R puts their knots, and their columns.

Knots are in ascending order, with the two boundary knots at the ends.
"""

import numpy as np

CUBIC = 3
# The defaults that rms documents for rcs(): an extreme value is a heap from this share of the
# rows, and in a small sample the outer knots are the fifth values from each end.
HEAP_SHARE, SMALL_SAMPLE, OUTER_RANK = 0.05, 100, 5


def quantile_knots(x: np.ndarray, n_inner: int, low: float, high: float) -> np.ndarray:
    """Place inner knots at evenly spaced quantiles of the values from `low` to `high`."""
    inner = np.quantile(x[(x >= low) & (x <= high)], np.linspace(0, 1, n_inner + 2)[1:-1])
    # As in R, a knot on a boundary moves an eighth of the way to the next knot.
    for end, nearest in ((low, np.min), (high, np.max)):
        if (inner != end).any():
            inner[inner == end] += (nearest(inner[inner != end]) - end) / 8
    return inner


def harrell_knots(x: np.ndarray, n_knots: int) -> np.ndarray:
    """Place the knots of a restricted cubic spline. Ties may leave fewer than were asked for."""
    values, counts = np.unique_counts(x)
    if len(values) - 2 <= n_knots:
        return values[1:-1]
    heaps = counts / len(x) >= HEAP_SHARE
    low, high = (False, False) if heaps[1:-1].any() else (bool(heaps[0]), bool(heaps[-1]))
    # The value beside a heap is a knot, and the other knots are spread over the rest.
    beside = values[[1, -2]][[low, high]]
    rest = np.sort(x[(x >= values[2 * low]) & (x <= values[-1 - 2 * high])])
    tail, n_free = 0.1 if n_knots == 3 else 0.05 if n_knots <= 6 else 0.025, n_knots - len(beside)
    knots = np.quantile(rest, np.linspace(tail if n_free > 2 else 0.5, 1 - tail, n_free))
    if OUTER_RANK <= len(rest) < SMALL_SAMPLE:
        knots[0] = knots[0] if low else rest[OUTER_RANK - 1]
        knots[-1] = knots[-1] if high else rest[-OUTER_RANK]
    return np.union1d(beside, knots)


def b_spline(x: np.ndarray, knots: np.ndarray, degree: int, derivative: int = 0) -> np.ndarray:
    """Evaluate every B-spline. Past a boundary, the last polynomial goes on."""
    from scipy.interpolate import BSpline

    padded = np.pad(knots, degree, mode="edge")
    return BSpline(padded, np.eye(len(knots) + degree - 1), degree)(x, derivative)


def natural_spline(x: np.ndarray, knots: np.ndarray, intercept: bool) -> np.ndarray:
    """Evaluate the combinations of cubic B-splines that are straight past the boundaries."""
    kept = slice(0 if intercept else 1, None)
    inside = x.clip(knots[0], knots[-1])
    values = b_spline(inside, knots, CUBIC)
    values += (x - inside)[:, None] * b_spline(inside, knots, CUBIC, 1)
    curvature = b_spline(knots[[0, -1]], knots, CUBIC, 2)[:, kept]
    # Householder's Q is what makes these R's columns, among all that span the same curves.
    straight = np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
    # Unlike a matrix product, this gives a row the same last digit whatever rows come with it.
    return np.einsum("ij,jk->ik", values[:, kept], straight)


def restricted_cubic(x: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Evaluate x and Harrell's truncated cubes, which are scaled to the unit of x."""
    cubes = np.maximum(x[:, None] - knots, 0) ** CUBIC
    share = (knots[-1] - knots[:-2]) / (knots[-1] - knots[-2])
    curved = cubes[:, :-2] - cubes[:, [-2]] * share + cubes[:, [-1]] * (share - 1)
    return np.column_stack([x, curved / (knots[-1] - knots[0]) ** 2])


def recurrence(x: np.ndarray, degree: int) -> np.ndarray:
    """Find the three-term recurrence of the polynomials that are orthonormal on `x`.

    Returns
    -------
    ndarray of shape (2 * degree + 1,)
        The centre of each step, and then the norms, the constant's first.
    """
    centres, norms = [], [np.sqrt(len(x))]
    before, current = np.zeros(len(x)), np.full(len(x), 1 / norms[0])
    for _ in range(degree):
        centres.append(x @ current**2)
        following = (x - centres[-1]) * current - norms[-1] * before
        norms.append(np.linalg.norm(following))
        before, current = current, following / norms[-1]
    return np.array(centres + norms)


def orthogonal_polynomial(x: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Evaluate the polynomials of a `recurrence`, without the constant."""
    centres, norms = np.split(steps, [len(steps) // 2])
    columns = [np.zeros(len(x)), np.full(len(x), 1 / norms[0])]
    for centre, norm, next_norm in zip(centres, norms[:-1], norms[1:], strict=True):
        columns.append(((x - centre) * columns[-1] - norm * columns[-2]) / next_norm)
    return np.column_stack(columns[2:])
