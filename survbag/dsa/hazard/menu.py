"""What a search of the hazard is offered: a step at each cut, and then the lines."""

import numpy as np

from survbag.dsa.basis import Basis
from survbag.dsa.search.terms import HIGH, LOW, NO_COLUMN
from survbag.dsa.search.walk import Menu
from survbag.dsa.splines import find_leads
from survbag.inputs.sample import Sample

# A hinge of few rows is penalised as if its range were this many standard deviations.
WIDEST = 5


def hazard_menu(
    sample: Sample,
    weight: np.ndarray,
    columns: Basis,
    n_cuts: int,
    forced: np.ndarray,
    changing: np.ndarray,
    price: float,
) -> Menu:
    """Learn hinges from the rows of positive `weight`. The baseline may change at every cut.

    `forced` holds terms in the lines, of which those marked `changing` are forced in each period.
    """
    values = sample.values[weight > 0]
    shapes = columns.hinges(values, weight[weight > 0], center=True)
    shapes[columns.are_curved(sample.design), 1:] = np.nan
    shapes = np.dstack([shapes, _spreads(columns.apply(values), shapes)])
    steps = np.full((n_cuts, *shapes.shape[1:]), np.nan)
    steps[:, 0] = 1.0
    own = np.where(forced < 0, forced, forced + n_cuts)
    by_period = [[cut, *term[:-1]] for term in own[changing] for cut in range(n_cuts)]
    terms = np.vstack([_alone(np.arange(n_cuts), own.shape[1]), own, *by_period])
    return Menu(
        np.concatenate([steps, shapes]),
        np.append(np.full(n_cuts, len(sample.design.features)), columns.feature),
        np.where(terms < 0, terms, terms * shapes.shape[1]),
        np.empty((0, 2), np.int64),
        price,
        variance=1.0,
    )


def with_leads(menu: Menu, n_cuts: int, X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> Menu:
    """Add the hinges and products of the columns `X` that stand out; none is of cuts alone."""
    leads = find_leads(X, menu.shapes[: X.shape[1]], y, weight, X.shape[1])
    return menu._replace(leads=leads[leads.max(axis=1) >= n_cuts * menu.shapes.shape[1]])


def freeing_bent_lines(menu: Menu, columns: np.ndarray) -> Menu:
    """Force those of the `columns` that clearly bend: a hinge bends a line only if both move."""
    n_shapes = menu.shapes.shape[1]
    bent = menu.leads[menu.leads[:, 1] == NO_COLUMN, 0] // n_shapes
    free = np.flatnonzero((columns[:, None] == bent).any(axis=1)) * n_shapes
    return menu._replace(forced=np.vstack([menu.forced, _alone(free, menu.forced.shape[1])]))


def _alone(columns: np.ndarray, width: int) -> np.ndarray:
    terms = np.full((len(columns), width), NO_COLUMN)
    terms[:, 0] = columns
    return terms


def _spreads(X: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Square each shape's spread, which is 1 for a line."""
    spreads = np.ones(shapes.shape[:2])
    for shape in range(1, shapes.shape[1]):
        hinge = X.clip(shapes[:, shape, LOW], shapes[:, shape, HIGH])
        spreads[:, shape] = np.maximum(hinge.var(axis=0), (np.ptp(hinge, axis=0) / WIDEST) ** 2)
    return spreads
