"""Putting the candidate columns in order, on training rows alone."""

from dataclasses import replace

import numpy as np

from survbag.dsa.basis import Basis
from survbag.dsa.grid import Grid
from survbag.inputs.scaling import Scaling


def screen(
    grid: Grid,
    scaling: Scaling,
    matrix: np.ndarray,
    weight: np.ndarray,
    y: np.ndarray,
    loss_weight: np.ndarray,
) -> Basis:
    """Learn the search's columns: the forced ones, then the others from best to worst.

    `weight` is 0 outside the training rows, and `loss_weight` includes any censoring weights.
    """
    columns = Basis.of(scaling, grid.center, grid.extrapolate)
    ranked = grid.candidates
    if grid.screening == "pca":
        shift = columns.shift.copy()
        shift[ranked] = scaling.center[ranked]
        return _components(grid, replace(columns, shift=shift), matrix, weight)
    if grid.screening == "t":
        rows = loss_weight > 0
        strength = _explained(scaling.standardise(matrix[rows]), y[rows], loss_weight[rows])
        # Rounding keeps the order of duplicated columns, whatever their units.
        ranked = ranked[np.argsort(-strength[ranked].round(12), kind="stable")]
    return columns.take(np.append(grid.forced_columns, ranked[: grid.most_screened]))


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


def _components(grid: Grid, columns: Basis, matrix: np.ndarray, weight: np.ndarray) -> Basis:
    """Rotate the standardised candidates to their principal components."""
    k, rows = len(grid.forced_columns), weight > 0
    columns = columns.take(np.append(grid.forced_columns, grid.candidates))
    X = columns.scaled(matrix[rows])[:, k:] * np.sqrt(weight[rows, None])
    wide = X.shape[1] > len(X)
    squares, axes = np.linalg.eigh(X @ X.T if wide else X.T @ X)
    kept = np.flatnonzero(squares > 1e-12 * squares.max(initial=0))[::-1][: grid.most_screened]
    axes = X.T @ (axes[:, kept] / np.sqrt(squares[kept])) if wide else axes[:, kept]
    # Components beyond the rank stay 0, and so are never chosen.
    rotation = np.zeros((len(columns.source), k + grid.most_screened))
    rotation[:k, :k] = np.eye(k)
    for j, axis in enumerate(axes.T):
        rotation[k:, k + j] = axis * np.sign(axis[np.abs(axis).argmax()])
    return replace(columns, rotation=rotation, n_unrotated=k)
