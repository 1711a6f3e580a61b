"""What a search of the hazard is offered: a step at each cut, and then the lines."""

from dataclasses import replace

import numpy as np

from survbag.dsa.basis import Basis
from survbag.dsa.search.terms import NO_COLUMN
from survbag.dsa.splines.dictionary import Dictionary
from survbag.dsa.splines.table import HIGH, LOW, SHIFT

# A prior standard deviation of a quarter for a term's log hazard ratio. It tames rare terms.
RIDGE = 16.0
# A hinge of few rows is penalised as if its range were this many standard deviations.
WIDEST = 5


def with_steps(shapes: np.ndarray, n_cuts: int) -> np.ndarray:
    """Put the cuts' shapes before the lines'. A step has no hinge."""
    steps = np.zeros((n_cuts, *shapes.shape[1:]))
    steps[:, 1:, SHIFT] = np.nan
    return np.concatenate([steps, shapes])


def first_dictionary(
    columns: Basis,
    X: np.ndarray,
    shapes: np.ndarray,
    n_cuts: int,
    forced: np.ndarray,
    changing: np.ndarray,
    price: float,
) -> Dictionary:
    """List the steps, which are forced, and the lines, of which `X` holds some training rows.

    `forced` holds terms in the lines, of which those marked `changing` are forced in each period.
    """
    steps = np.full((n_cuts, forced.shape[1]), NO_COLUMN)
    steps[:, 0] = np.arange(n_cuts)
    own = np.where(forced < 0, forced, forced + n_cuts)
    by_period = [[cut, *term[:-1]] for term in own[changing] for cut in range(n_cuts)]
    # Time is one more feature, so no term holds two cuts.
    feature = np.append(np.full(n_cuts, columns.feature.max(initial=0) + 1), columns.feature)
    plain = Dictionary.of_lines(
        feature, shapes.shape[1], np.vstack([steps, own, *by_period]), price
    )
    spreads = np.vstack([np.ones((n_cuts, shapes.shape[1])), _spreads(columns, X, shapes)])
    return replace(plain, variance=1.0, ridge=RIDGE, spreads=spreads)


def _spreads(columns: Basis, X: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Square each shape's spread, which is 1 for a line."""
    spreads, ends = (
        np.ones(shapes.shape[:2]),
        (np.array([columns.low, columns.high]) - columns.shift) / columns.scale,
    )
    for shape in range(1, shapes.shape[1]):
        low, high = shapes[:, shape, LOW], shapes[:, shape, HIGH]
        hinge, (least, most) = (np.minimum(np.maximum(each, low), high) for each in (X, ends))
        spreads[:, shape] = np.maximum(hinge.var(axis=0), ((most - least) / WIDEST) ** 2)
    return spreads
