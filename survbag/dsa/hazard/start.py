"""The ridge Cox model of the lines, from which every search of the hazard starts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.chunks import by_chunks
from survbag.dsa.basis import Basis
from survbag.dsa.grid import Grid
from survbag.dsa.polynomial import Polynomial
from survbag.dsa.screening import rank_lines
from survbag.inputs.lines import IS_MISSING
from survbag.inputs.sample import Sample
from survbag.inputs.weights import Weights
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.robust import Subjects, design_effect
from survbag.survival.cox.shrinkage import fit_shrunk
from survbag.survival.cox.sweep import Sweep, make_sweep


@dataclass(frozen=True)
class Start:
    """A coefficient for every line, shrunk as `Cox` shrinks it."""

    columns: Basis  # the lines that are searched, and then the others of their features
    coef: np.ndarray  # (n_columns,)
    penalty: np.ndarray  # (n_columns,)
    rest: Polynomial  # in the lines that screening kept from the search
    sweep: Sweep  # of the training rows
    X: np.ndarray  # (n_in_sweep, n_columns) their values, in its order
    scores: np.ndarray  # (n_in_sweep,) their log hazard ratios
    discount: float  # how many times the weights overstate the evidence

    @classmethod
    def learn(cls, sample: Sample, weights: Weights, grid: Grid) -> Self:
        """Fit to the rows of positive weight."""
        sweep = make_sweep(sample.outcome, weights)
        lines, n_searched = _lines(sample, weights.values, sweep, grid)
        X = by_chunks(
            lambda rows: lines.apply(sample.values[sweep.order[rows]]), len(sweep.order), len(lines)
        )
        discount = 1.0
        if sample.groups is not None and len(X):
            null = PartialLikelihood(sweep, X, np.zeros(len(lines)))
            discount = design_effect(null, Subjects(sample.independent, sweep.order))
        sweep = sweep.discounted(discount)
        forced = np.isin(np.arange(len(lines)), grid.forced[grid.forced[:, 1] < 0, 0])
        fit = fit_shrunk(X, sweep, None, forced, ~forced & (lines.level == IS_MISSING))
        searched = np.arange(len(lines)) < n_searched
        others = np.flatnonzero(~searched)
        terms = np.arange(-1, len(others))[:, None]
        rest = Polynomial(lines.take(others), terms, np.append(0, fit.coef[others])[None])
        penalty = fit.penalties if searched.all() else np.where(forced, 0, fit.penalty)[searched]
        columns = lines.take(np.flatnonzero(searched))
        own = X if searched.all() else X[:, searched]
        return cls(columns, fit.coef[searched], penalty, rest, sweep, own, X @ fit.coef, discount)


def working_response(fit: PartialLikelihood) -> tuple[np.ndarray, np.ndarray]:
    """Give the response and the weights for which least squares is a step from `fit`.

    Newton's weights are the expected deaths. Their mean with the observed deaths is the trapezoid
    rule for the curvature along the step, which is right to one more order and cannot overshoot.
    """
    weight = (fit.sweep.weight * fit.sweep.event + fit.expected) / 2
    return fit.residuals() / np.maximum(weight, np.finfo(float).tiny), weight


def _lines(sample: Sample, weight: np.ndarray, sweep: Sweep, grid: Grid) -> tuple[Basis, int]:
    """Put first, and count, the lines of the features that are searched.

    The others' effects are slight, so their values are left unbounded, as in `Cox`.
    """
    y, loss_weight = np.zeros((2, len(sample)))
    null = PartialLikelihood(sweep, np.empty((len(sweep.order), 0)), np.empty(0))
    y[sweep.order], loss_weight[sweep.order] = working_response(null)
    loss_weight = loss_weight if loss_weight.any() else weight

    def learn(grid: Grid) -> tuple[Basis, np.ndarray]:
        lines, scaling, order = rank_lines(grid, sample, weight, y[:, None], loss_weight)
        # One penalty must suit rare levels too. Two levels differ as a binary line's values do.
        is_level = (sample.design.n_levels[lines.feature] > 2) & (lines.level >= 0)
        scale = scaling.for_ridge().scale * np.where(is_level, np.sqrt(2), 1)
        return replace(lines, scale=scale), order

    if grid.screening is None:
        return learn(grid)[0], len(grid.lines)
    free, order = learn(replace(grid, extrapolate=True))
    feature = free.feature[order]
    searched = np.isin(feature, feature[: grid.n_forced_lines + grid.most_screened])
    held = learn(replace(grid, lines=grid.lines.take(order[searched]), screening=None))[0]
    return held.then(free.take(order[~searched])), len(held)
