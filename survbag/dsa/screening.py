"""Putting the candidate columns in order, on training rows alone."""

from dataclasses import replace

import numpy as np

from survbag.dsa.basis import Basis, some_values
from survbag.dsa.grid import Grid
from survbag.inputs.design import Design
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling, tail_limits

# Tukey's outer fence, in interquartile ranges. A nearer one cuts signal from gene expressions.
FAR_OUT = 3
# If so few rows have a dose, its tail is much of all that it says.
SPARSE = 0.05


def screen(
    grid: Grid, sample: Sample, weight: np.ndarray, y: np.ndarray, loss_weight: np.ndarray
) -> tuple[Basis, np.ndarray]:
    """Learn the search's columns, the forced ones and then the best first; mark the binary ones.

    `weight` is 0 outside the training rows, and `loss_weight` includes any censoring weights.
    """
    (columns, scaling, order), k = (
        rank_lines(grid, sample, weight, y, loss_weight),
        grid.n_forced_lines,
    )
    if grid.screening == "pca":
        columns = replace(columns, shift=np.append(columns.shift[:k], scaling.center[k:]))
        binary = np.append(scaling.binary[:k], np.zeros(grid.most_screened, bool))
        return _components(grid, columns, sample.values[weight > 0], weight[weight > 0]), binary
    kept = order[: k + grid.most_screened]
    return columns.take(kept), scaling.binary[kept]


def rank_lines(
    grid: Grid, sample: Sample, weight: np.ndarray, y: np.ndarray, loss_weight: np.ndarray
) -> tuple[Basis, Scaling, np.ndarray]:
    """Learn all the grid's lines and their scaling, and the order in which to take them."""
    matrix, k = grid.lines.read(sample.values), grid.n_forced_lines
    if grid.spline and not grid.extrapolate:
        low, high = tail_limits(some_values(matrix, weight), FAR_OUT, SPARSE)
        as_given = grid.lines.are_curved(sample.design)
        as_given[:k] |= not grid.holds_forced
        low[as_given], high[as_given] = -np.inf, np.inf
        matrix.clip(low, high, out=matrix)
    scaling = Scaling.learn(matrix, weight)
    origin = _origins(grid, sample.design, scaling)
    columns = Basis.of(grid.lines, scaling, origin, grid.extrapolate)
    columns = columns.bent(grid.forced_hinge, grid.forced_knot, sample.values, weight, grid.center)
    order = np.arange(len(origin))
    if grid.screening == "t":
        rows = loss_weight > 0
        X = Basis.of(grid.lines, scaling, scaling.center, False).transform(matrix[rows])
        strength = _explained(X, y[rows], loss_weight[rows])
        # Rounding keeps the order of duplicated columns, whatever their units.
        order[k:] = k + np.argsort(-strength[k:].round(12), kind="stable")
    return columns, scaling, order


def _origins(grid: Grid, design: Design, scaling: Scaling) -> np.ndarray:
    """Centre the lines. In a polynomial, binary ones start from 0: products are subgroups."""
    if grid.spline or not grid.center:
        return scaling.center * grid.center
    # Of two levels the subgroup is the rarer, whichever is the reference.
    flipped = (design.n_levels[grid.lines.feature] == 2) & (scaling.center > 0.5)
    return np.where(scaling.binary, np.where(flipped, scaling.high, scaling.low), scaling.center)


def _explained(X: np.ndarray, y: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Give each column's marginal R^2, which ranks as its absolute t-statistic does."""
    weight = weight / weight.sum()
    X -= weight @ X
    y = y - weight @ y
    spread = np.einsum("i,ij,ij->j", weight, X, X)
    covariances = (weight[:, None] * y).T @ X
    total = (weight @ y**2).sum()
    usable = (spread > 1e-20) & (total > 0)
    squares = (covariances**2).sum(axis=0)
    return np.divide(squares, spread * total, out=np.zeros(len(spread)), where=usable)


def _components(grid: Grid, columns: Basis, values: np.ndarray, weight: np.ndarray) -> Basis:
    """Rotate the standardised candidates to their principal components."""
    k = grid.n_forced_lines
    X = columns.scaled(values)[:, k:] * np.sqrt(weight[:, None])
    wide = X.shape[1] > len(X)
    squares, axes = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = np.flatnonzero(squares > 1e-12 * squares.max(initial=0))[::-1][: grid.most_screened]
    axes = X.T @ (axes[:, kept] / np.sqrt(squares[kept])) if wide else axes[:, kept]
    # Components beyond the rank stay 0, and so are never chosen.
    rotation = np.zeros((len(columns), k + grid.most_screened))
    rotation[:k, :k] = np.eye(k)
    for j, axis in enumerate(axes.T):
        rotation[k:, k + j] = axis * np.sign(axis[np.abs(axis).argmax()])
    return replace(columns, rotation=rotation, n_unrotated=k)
