"""What a spline search is offered beyond its lines: hinges, leads, and the prices of both."""

import numpy as np
from scipy.special import chdtri

from survbag.dsa.basis import Basis
from survbag.dsa.grid import Grid
from survbag.dsa.search.terms import NO_COLUMN
from survbag.dsa.search.walk import Menu
from survbag.inputs.design import Design
from survbag.survival.cox.linear_algebra import narrow
from survbag.survival.risk_sets import ratio

MOST_LEADS = 20
# A hinge or a product must lower the RSS by this many variances more than a line. In a resample,
# noise lowers it by 2 on average.
PRICE = 4.0


def spline_menu(
    grid: Grid,
    design: Design,
    columns: Basis,
    values: np.ndarray,
    X: np.ndarray,
    weight: np.ndarray,
    y: np.ndarray,
    loss_weight: np.ndarray,
) -> Menu:
    """Learn the menu from the rows of positive `weight`. `X` is `columns` applied to `values`."""
    rows, used = weight > 0, loss_weight > 0
    shapes = columns.hinges(values[rows], weight[rows], grid.center)
    shapes[columns.are_curved(design), 1:] = np.nan
    forced = np.where(grid.forced < 0, grid.forced, grid.forced * shapes.shape[1])
    n_crossed = grid.n_forced_lines + max(plan.n_tried * plan.is_full for plan in grid.searches)
    leads = find_leads(X[used], shapes, y[used], loss_weight[used], n_crossed)
    return Menu(shapes, columns.feature, forced, leads, price_for(len(columns), weight))


def price_for(n_lines: int, weight: np.ndarray) -> float:
    """Raise the price where lines outnumber the rows: a bend then mostly echoes other lines."""
    return PRICE * (1 + n_lines / weight.sum())


def find_leads(
    X: np.ndarray, shapes: np.ndarray, y: np.ndarray, weight: np.ndarray, n_crossed: int
) -> np.ndarray:
    """List the hinges, and the products of the first `n_crossed` lines, that stand out.

    No other term leads to these if their lines have no effect of their own. Each is scored against
    what the lines leave of `y`, and must beat the best that so many would reach by chance. The
    result holds pairs of the search's columns; a hinge's second is empty.
    """
    n_lines, n_shapes, _ = shapes.shape
    share = weight / weight.sum()
    mean = share @ X
    centred, y = X - mean, y - share @ y
    rotated, _ = narrow(centred)
    gram = rotated.T * weight @ rotated
    # A light ridge serves collinear and wide columns too.
    coef = np.linalg.solve(gram + (1 + n_lines) * np.eye(len(gram)), weight * y @ rotated)
    errors = weight * (y - rotated @ coef)

    bends, alone = np.zeros((2, n_lines, n_shapes))
    for shape in range(1, n_shapes):
        hinge = X.clip(shapes[:, shape, 0], shapes[:, shape, 1])
        hinge -= share @ hinge
        alone[:, shape] = ratio((share * y @ hinge) ** 2, share @ hinge**2)
        hinge -= centred * ratio(share @ (hinge * centred), share @ centred**2)
        bends[:, shape] = ratio((errors @ hinge) ** 2, errors**2 @ hinge**2)
    # Beside their line, the two hinges at a knot are equals: take the better on its own.
    bend = np.where(np.isclose(bends, bends.max(axis=1, keepdims=True)), alone, -1).argmax(axis=1)
    crossed, (first, second) = centred[:, :n_crossed], np.triu_indices(n_crossed, 1)
    scores, noise = crossed.T * errors @ crossed, crossed.T**2 * errors**2 @ crossed**2
    products = ratio(scores[first, second] ** 2, noise[first, second])

    lines = np.arange(n_lines) * n_shapes
    terms = np.c_[
        np.r_[lines + bend, lines[first]],
        np.r_[np.full(n_lines, NO_COLUMN), lines[second]],
    ]
    margin = np.r_[bends.max(axis=1) - _chance(2 * n_lines), products - _chance(len(first))]
    best = np.flatnonzero(margin > 0)
    return terms[best[np.argsort(-margin[best], kind="stable")[:MOST_LEADS]]]


def _chance(n_tests: int) -> float:
    """Give the chi-squared that one of `n_tests` passes in about one data set of ten."""
    return chdtri(1, 0.1 / max(n_tests, 1))
