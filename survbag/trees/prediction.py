"""A forest's predictions, in blocks of rows so that memory stays bounded."""

from collections.abc import Callable
from typing import Any

import numpy as np

from survbag.parallel import spread
from survbag.trees.forest import Forest

VALUES_PER_BLOCK = 1_000_000
# With so many visits to each node, it pays to merge a leaf's jumps, if they outnumber the times.
VISITS_TO_MERGE = 10


def predict_risk(forest: Forest, values: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Average the leaves' risk scores."""
    return _in_blocks(_risk, forest, values, len(forest.roots), (), n_jobs)


def predict_curves(
    forest: Forest, values: np.ndarray, times: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Predict survival at ascending times, in shape (n_rows, n_times)."""
    slots, n_nodes = forest.slots(times), len(forest.column)
    has_long_leaves = len(forest.jump_step) > len(times) * n_nodes / 2
    if has_long_leaves and len(values) * len(forest.roots) > VISITS_TO_MERGE * n_nodes:
        forest = forest.merged(slots)
    shared = forest, slots, times
    return _in_blocks(_curves, shared, values, len(forest.roots) + len(times), times.shape, n_jobs)


def predict_quantiles(
    forest: Forest, values: np.ndarray, times: np.ndarray, shares: list[float], n_jobs: int | None
) -> np.ndarray:
    """Find quantiles of single trees' curves, in shape (n_rows, n_times, n_shares)."""
    shared, shape = (forest, forest.slots(times), times, shares), (len(times), len(shares))
    return _in_blocks(_quantiles, shared, values, len(forest.roots) * len(times), shape, n_jobs)


def _in_blocks(
    work: Callable[[Any, np.ndarray], np.ndarray],
    shared: Any,
    values: np.ndarray,
    values_per_row: int,
    shape: tuple[int, ...],
    n_jobs: int | None,
) -> np.ndarray:
    size = max(1, VALUES_PER_BLOCK // max(1, values_per_row))
    if len(values) <= size:
        return work(shared, values)
    starts = range(0, len(values), size)
    blocks = [values[start : start + size] for start in starts]
    out = np.empty((len(values), *shape))
    for start, result in zip(starts, spread(work, shared, blocks, n_jobs=n_jobs), strict=True):
        out[start : start + size] = result
    return out


def _risk(forest: Forest, values: np.ndarray) -> np.ndarray:
    # A running sum adds in one order whatever the number of rows, so equal rows tie exactly.
    risk = forest.value[forest.leaves(values)].cumsum(axis=0)[-1] / len(forest.roots)
    return risk if forest.prior is None else forest.prior.mix_risk(risk, values)


def _curves(shared: tuple[Forest, np.ndarray, np.ndarray], values: np.ndarray) -> np.ndarray:
    forest, slots, times = shared
    curves = forest.survival(forest.leaves(values), slots, len(times))
    return curves if forest.prior is None else forest.prior.mix_curves(curves, values, times)


def _quantiles(
    shared: tuple[Forest, np.ndarray, np.ndarray, list[float]], values: np.ndarray
) -> np.ndarray:
    forest, slots, times, shares = shared
    leaves = forest.leaves(values)
    curves = forest.survival(leaves.reshape(1, -1), slots, len(times))
    curves = curves.reshape(*leaves.shape, len(times))
    if forest.prior is not None:
        curves = forest.prior.mix_draws(curves, values, times)
    return np.moveaxis(np.quantile(curves, shares, axis=0), 0, -1)
