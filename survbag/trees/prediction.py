"""A forest's predictions, in blocks of rows so that memory stays bounded."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from survbag.parallel import spread
from survbag.resampling.bootstraps import Batch, Bootstrap
from survbag.trees.forest import Forest

VALUES_PER_BLOCK = 1_000_000


def predict_risk(forest: Forest, values: np.ndarray, n_jobs: int | None) -> np.ndarray:
    """Average the leaves' risk scores."""
    return _in_blocks(_risk, forest, values, len(forest.roots), (), n_jobs)


def predict_curves(
    forest: Forest, values: np.ndarray, times: np.ndarray, n_jobs: int | None
) -> np.ndarray:
    """Predict survival at ascending times, in shape (n_rows, n_times)."""
    shared = forest, forest.slots(times), len(times)
    return _in_blocks(_curves, shared, values, len(forest.roots) + len(times), times.shape, n_jobs)


def predict_quantiles(
    forest: Forest, values: np.ndarray, times: np.ndarray, shares: list[float], n_jobs: int | None
) -> np.ndarray:
    """Find quantiles of single trees' curves, in shape (n_rows, n_times, n_shares)."""
    shared, shape = (forest, forest.slots(times), len(times), shares), (len(times), len(shares))
    return _in_blocks(_quantiles, shared, values, len(forest.roots) * len(times), shape, n_jobs)


def out_of_bag_risk(
    forest: Forest, values: np.ndarray, bootstrap: Bootstrap, batches: list[Batch]
) -> np.ndarray:
    """Score each training row by the trees that did not see it; NaN if all did."""
    total, count = np.zeros(len(values)), np.zeros(len(values))
    roots = np.split(forest.roots, np.cumsum([batch.count for batch in batches[:-1]], dtype=int))
    for batch, batch_roots in zip(batches, roots, strict=True):
        unseen = bootstrap.draw(batch).weights == 0
        total += (forest.value[replace(forest, roots=batch_roots).leaves(values)] * unseen).sum(0)
        count += unseen.sum(axis=0)
    return total / np.where(count > 0, count, np.nan)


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
    return forest.value[forest.leaves(values)].cumsum(axis=0)[-1] / len(forest.roots)


def _curves(shared: tuple[Forest, np.ndarray, int], values: np.ndarray) -> np.ndarray:
    forest, slots, n_times = shared
    return forest.survival(forest.leaves(values), slots, n_times)


def _quantiles(
    shared: tuple[Forest, np.ndarray, int, list[float]], values: np.ndarray
) -> np.ndarray:
    forest, slots, n_times, shares = shared
    leaves = forest.leaves(values)
    curves = forest.survival(leaves.reshape(1, -1), slots, n_times)
    return np.moveaxis(np.quantile(curves.reshape(*leaves.shape, n_times), shares, axis=0), 0, -1)
