"""Fitted trees in flat arrays, and their predictions."""

from dataclasses import dataclass

import numpy as np

from survbag.compiled import kernel
from survbag.resampling.risk_score import RiskScore
from survbag.survival.curves import steps_taken
from survbag.trees.growing import LEAF


def with_score(values: np.ndarray, score: RiskScore | None) -> np.ndarray:
    """Append the prior's risk score, if trees may split on it, as a last column."""
    return values if score is None else np.column_stack([values, score(values)])


@dataclass(frozen=True)
class Forest:
    """Survival trees whose leaves hold only the jumps of their cumulative hazards.

    Attributes
    ----------
    score : RiskScore or None
        The last column, which is computed from the others.
    times : ndarray of shape (n_times,)
        Where hazards can jump, ascending.
    roots : ndarray of shape (n_trees,)
        The first node of each tree.
    is_factor : ndarray of bool of shape (n_columns,)
    column : ndarray of shape (n_nodes,)
        What a node splits on; `LEAF` at a leaf.
    value : ndarray of shape (n_nodes,)
        The greatest number that goes left; at a leaf, its risk score.
    left_levels : ndarray of shape (n_nodes, n_bytes)
        A bit for each level of a factor that goes left.
    missing_left : ndarray of bool of shape (n_nodes,)
    child : ndarray of shape (n_nodes,)
        How far on the left child is, the right one being next; at a leaf, its first jump.
    n_jumps : ndarray of shape (n_nodes,)
    jump_step, jump_size : ndarray of shape (n_all_jumps,)
        The hazard rises by ``jump_size`` at ``times[jump_step - 1]``.
    """

    score: RiskScore | None
    times: np.ndarray
    roots: np.ndarray
    is_factor: np.ndarray
    column: np.ndarray
    value: np.ndarray
    left_levels: np.ndarray
    missing_left: np.ndarray
    child: np.ndarray
    n_jumps: np.ndarray
    jump_step: np.ndarray
    jump_size: np.ndarray

    def leaves(self, values: np.ndarray) -> np.ndarray:
        """Find each row's leaf in each tree, in shape (n_trees, n_rows)."""
        leaves = np.empty((len(self.roots), len(values)), np.int64)
        _descend(
            np.require(with_score(values, self.score), float, ["C", "W"]),
            self.roots,
            self.is_factor,
            self.column,
            self.value,
            self.left_levels,
            self.missing_left,
            self.child,
            leaves,
        )
        return leaves

    def slots(self, times: np.ndarray) -> np.ndarray:
        """For each step, find the first of some ascending `times` that it has reached."""
        taken = steps_taken(self.times, times)
        return np.repeat(np.arange(len(times) + 1), np.diff(np.r_[-1, taken, len(self.times)]))

    def survival(self, leaves: np.ndarray, slots: np.ndarray, n_times: int) -> np.ndarray:
        """Average the cumulative hazards down each column of `leaves`, as survival curves."""
        out = np.empty((leaves.shape[1], n_times))
        _log_survival(leaves, self.child, self.n_jumps, self.jump_step, self.jump_size, slots, out)
        return np.exp(out, out=out)


@kernel
def _descend(
    values: np.ndarray,
    roots: np.ndarray,
    is_factor: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    left_levels: np.ndarray,
    missing_left: np.ndarray,
    child: np.ndarray,
    leaves: np.ndarray,
) -> None:
    for tree in range(len(roots)):
        for row in range(len(values)):
            node = roots[tree]
            while column[node] != LEAF:
                value = values[row, column[node]]
                if np.isnan(value):
                    left = missing_left[node]
                elif is_factor[column[node]]:
                    left = (left_levels[node, int(value) >> 3] >> (int(value) & 7)) & 1 == 1
                else:
                    left = value <= threshold[node]
                node += child[node] + 1 - left
            leaves[tree, row] = node


@kernel
def _log_survival(
    leaves: np.ndarray,
    first_jump: np.ndarray,
    n_jumps: np.ndarray,
    jump_step: np.ndarray,
    jump_size: np.ndarray,
    slots: np.ndarray,
    out: np.ndarray,
) -> None:
    n_trees, n_times = len(leaves), out.shape[1]
    rises = np.zeros(n_times + 1)  # the last slot takes the jumps after the last time
    share = 1 / n_trees
    for row in range(len(out)):
        for tree in range(n_trees):
            leaf = leaves[tree, row]
            for jump in range(first_jump[leaf], first_jump[leaf] + n_jumps[leaf]):
                rises[slots[jump_step[jump]]] += jump_size[jump]
        hazard = 0.0
        for time in range(n_times):
            hazard += rises[time]
            rises[time] = 0.0
            out[row, time] = -hazard * share
