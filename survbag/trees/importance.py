"""Crediting each split with what it explains in the rows that its tree left out.

A split's own statistic is the largest of many, and so favours variables with many values. On other
rows a split on noise earns nothing on average, however it was chosen.
"""

import numpy as np

from survbag.compiled import kernel
from survbag.inputs.sample import Sample
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import ratio
from survbag.trees.flat import Trees
from survbag.trees.records import LEAF

# The trees share out the rows, so that each row meets about so many trees, or in small data more.
TREES_PER_ROW, LEAST_MEETINGS = 10, 25_000
# A noise variable's held-out gain has a standard deviation of up to half the root of its own gain.
# A gain of three such deviations counts for half.
LUCK = 1.5


def held_out_gains(
    trees: Trees, unseen: np.ndarray, values: np.ndarray, sample: Sample, pooled: np.ndarray
) -> np.ndarray:
    """Estimate each tree's chi-squared by feature, in shape (n_trees, n_features).

    `pooled` is the sample's cumulative hazard by step. Trees that left no row out get all rows.
    """
    n_trees, n_rows = len(trees.roots), len(sample)
    stride = max(1, n_trees * n_rows // max(TREES_PER_ROW * n_rows, LEAST_MEETINGS))
    expected = pooled[steps_taken(trees.times, sample.outcome.time)]
    if sample.outcome.entry is not None:
        expected -= pooled[steps_taken(trees.times, sample.outcome.entry)]
    if not (unseen & np.packbits(sample.weight > 0)).any():
        unseen = np.full_like(unseen, 255)
    nodes, n_probed = trees.nodes, np.zeros(n_trees)
    by_row = np.array([sample.outcome.event, expected]) * sample.weight
    by_node = np.zeros((2, len(nodes.column)))
    for first in range(min(stride, n_trees)):
        probed = np.unpackbits(unseen[first::stride], axis=1, count=n_rows)[:, first::stride]
        # A row meets all its trees while it is in the cache.
        place, tree = probed.T.view(bool).nonzero()
        tree, rows = first + stride * tree, first + stride * place
        leaves = trees.roots[tree]
        trees.descend(values, rows.astype(np.uint32), leaves)
        n_probed += np.bincount(tree, minlength=n_trees)
        for sums, part in zip(by_node, by_row, strict=True):
            np.add.at(sums, leaves, part[rows])
    gains = np.zeros((n_trees, len(trees.is_factor)))
    _credit(trees.roots, nodes.column, nodes.child, nodes.effect, by_node[0], by_node[1], gains)
    return gains * (n_rows / np.maximum(n_probed, 1))[:, None]


def beyond_noise(held_out: np.ndarray, own: np.ndarray, light: float) -> np.ndarray:
    """Shrink `held_out` gains that luck could give a variable, which grows with the trees' `own`.

    Rows that were left out only in weighing up to `light` still show the trees' optimism, by their
    mean weight, which is about half that.
    """
    gains, luck = held_out - own * light / 2, LUCK * np.sqrt(own.mean(axis=0))
    square = gains.mean(axis=0).clip(0) ** 2
    return gains * ratio(square, square + luck**2)


def gain_shares(gains: np.ndarray, sample: Sample) -> np.ndarray:
    """Summarise the trees' gains by variable: their mean and spread, over the mean total."""
    by_variable = np.zeros((len(sample.design.variables), len(gains)))
    np.add.at(by_variable, sample.design.feature_variable, gains.T)
    by_variable /= by_variable.sum() / len(gains) or 1.0
    ordered = np.sort(by_variable, axis=1)
    # These are numpy's quantiles, which would take as long as growing 30 small trees.
    place = np.array([0.025, 0.975]) * (len(gains) - 1)
    below, above = ordered[:, place.astype(int)], ordered[:, np.ceil(place).astype(int)]
    return np.column_stack([by_variable.mean(axis=1), below + (above - below) * (place % 1)])


@kernel
def _credit(
    roots: np.ndarray,
    column: np.ndarray,
    child: np.ndarray,
    effect: np.ndarray,
    events: np.ndarray,
    expected: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Multiply each split's log hazard ratio by its log-rank score, from the leaves' sums."""
    tree = len(roots) - 1
    for node in range(len(column) - 1, -1, -1):
        tree -= node < roots[tree]
        if column[node] != LEAF:
            left = node + child[node]
            events[node] = events[left] + events[left + 1]
            expected[node] = expected[left] + expected[left + 1]
            if expected[node] > 0:
                score = events[left] - events[node] * expected[left] / expected[node]
                gains[tree, column[node]] += effect[node] * score
