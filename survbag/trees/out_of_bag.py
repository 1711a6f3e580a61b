"""Predictions for training rows, from the trees that did not see them.

Throughout, `unseen` has a row for each tree, with a bit for each training row that it left out.
"""

from dataclasses import replace

import numpy as np

from survbag.trees.flat import SEEN
from survbag.trees.forest import VALUES_PER_BLOCK, Forest

# About 37 of these leave out a given row, which is enough for a steady average.
MOST_CURVE_TREES = 100


def out_of_bag_risk(forest: Forest, unseen: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Score every row, with any exact prior mixed in; NaN if all trees saw it."""
    risk, size = np.empty(len(values)), max(1, VALUES_PER_BLOCK // len(forest.trees.roots))
    for start in range(0, len(values), size):
        rows = np.arange(start, min(start + size, len(values)))
        leaves = forest.leaves(values[rows], _read_bits(unseen, rows))
        count = (leaves != SEEN).sum(axis=0)
        total = forest.trees.nodes.value[leaves].sum(axis=0, where=leaves != SEEN)
        risk[rows] = total / np.where(count > 0, count, np.nan)
    return risk if forest.prior is None else forest.prior.mix_risk(risk, values)


def out_of_bag_curves(
    forest: Forest, unseen: np.ndarray, values: np.ndarray, rows: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Predict the trees' own curves for some of the training `rows`; NaN if all saw one."""
    trees = forest.trees
    first = replace(forest, trees=replace(trees, roots=trees.roots[:MOST_CURVE_TREES]))
    leaves = first.leaves(values[rows], _read_bits(unseen[:MOST_CURVE_TREES], rows))
    slots = trees.slots(times)
    return trees.ready_for(int((leaves != SEEN).sum()), slots).survival(leaves, slots, len(times))


def _read_bits(unseen: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return unseen.take(rows // 8, axis=1) & (128 >> rows % 8).astype(np.uint8) > 0
