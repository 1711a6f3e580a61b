"""Crediting each split with what it explains in the rows that its tree left out.

A split's own statistic is the largest of many, and so favours variables with many values. On other
rows a split on noise earns nothing on average, however it was chosen.
"""

import numpy as np

from survbag.compiled import kernel
from survbag.inputs.sample import Sample
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import ratio
from survbag.trees.flat import Trees, leaf_below
from survbag.trees.records import LEAF, Nodes

# The trees share out the rows, so that each row meets about so many trees, or in small data more.
TREES_PER_ROW, LEAST_MEETINGS = 10, 25_000
# A noise variable's held-out gain has a standard deviation of up to half the root of its own gain.
# A gain of three such deviations counts for half.
LUCK = 1.5
EVENTS, EXPECTED = 0, 1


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
    by_row = np.column_stack([sample.outcome.event, expected]) * sample.weight[:, None]
    if not (unseen & np.packbits(sample.weight > 0)).any():
        unseen = np.full_like(unseen, 255)
    ends = np.append(trees.roots, len(trees.nodes.column))
    gains, by_node = np.zeros((n_trees, len(trees.is_factor))), np.empty((np.diff(ends).max(), 2))
    values = np.require(values, float, ["C", "W"])
    _credit(values, trees.is_factor, trees.nodes, ends, unseen, stride, by_row, by_node, gains)
    return gains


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
    return np.column_stack(
        [by_variable.mean(axis=1), *np.quantile(by_variable, [0.025, 0.975], axis=1)]
    )


@kernel
def _credit(
    values: np.ndarray,
    is_factor: np.ndarray,
    nodes: Nodes,
    ends: np.ndarray,
    unseen: np.ndarray,
    stride: int,
    by_row: np.ndarray,
    by_node: np.ndarray,
    gains: np.ndarray,
) -> None:
    """Multiply each split's log hazard ratio by its log-rank score among the rows left out."""
    for tree in range(len(gains)):
        root, n_nodes, n_probed = ends[tree], ends[tree + 1] - ends[tree], 0
        for node in range(n_nodes):
            by_node[node, EVENTS] = by_node[node, EXPECTED] = 0.0
        for row in range(tree % stride, len(values), stride):
            if unseen[tree, row >> 3] & (128 >> (row & 7)):
                leaf = leaf_below(root, values, row, is_factor, nodes) - root
                by_node[leaf, EVENTS] += by_row[row, EVENTS]
                by_node[leaf, EXPECTED] += by_row[row, EXPECTED]
                n_probed += 1
        for node in range(n_nodes - 1, -1, -1):
            column, left = nodes.column[root + node], node + nodes.child[root + node]
            if column == LEAF:
                continue
            events = by_node[node, EVENTS] = by_node[left, EVENTS] + by_node[left + 1, EVENTS]
            expected = by_node[left, EXPECTED] + by_node[left + 1, EXPECTED]
            by_node[node, EXPECTED] = expected
            if expected > 0:
                score = by_node[left, EVENTS] - events * by_node[left, EXPECTED] / expected
                gains[tree, column] += nodes.effect[root + node] * score * len(values) / n_probed
