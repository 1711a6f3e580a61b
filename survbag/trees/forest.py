"""Fitted trees in flat arrays, and their predictions."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from survbag.compiled import kernel
from survbag.prior.exact import ExactPrior
from survbag.survival.curves import steps_taken
from survbag.trees.growing import LEAF

SEEN = -1  # in place of the leaf of a tree that is to be left out, since it grew on the row


@dataclass(frozen=True)
class Forest:
    """Survival trees whose leaves hold only the jumps of their cumulative hazards.

    Attributes
    ----------
    prior : ExactPrior or None
        To be mixed with the trees' predictions.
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

    prior: ExactPrior | None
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

    def leaves(self, values: np.ndarray, unseen: np.ndarray | bool = True) -> np.ndarray:
        """Find each row's leaf in each tree, in shape (n_trees, n_rows); `SEEN` if not `unseen`."""
        leaves = np.empty((len(self.roots), len(values)), np.int64)
        leaves[:] = np.where(unseen, self.roots[:, None], SEEN)
        _descend(
            np.require(values, float, ["C", "W"]),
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

    def merged(self, slots: np.ndarray) -> Self:
        """Join each leaf's jumps that share a slot, which changes no curve at the slots' times."""
        leaf, slot = self.column == LEAF, slots.astype(np.uint32)[self.jump_step]
        is_first = np.ones(len(slot), bool)
        is_first[1:] = slot[1:] != slot[:-1]
        is_first[self.child[leaf & (self.n_jumps > 0)]] = True
        first = np.flatnonzero(is_first)
        start, end = np.searchsorted(first, [self.child, self.child + self.n_jumps])
        return replace(
            self,
            child=np.where(leaf, start, self.child),
            n_jumps=(end - start).astype(np.int32),
            jump_step=self.jump_step[first],
            jump_size=np.add.reduceat(self.jump_size, first),
        )

    def survival(self, leaves: np.ndarray, slots: np.ndarray, n_times: int) -> np.ndarray:
        """Average the cumulative hazards down each column of `leaves`, as survival curves."""
        out = np.empty((leaves.shape[1], n_times))
        _log_survival(leaves, self.child, self.n_jumps, self.jump_step, self.jump_size, slots, out)
        return np.exp(out, out=out)


@kernel
def _descend(
    values: np.ndarray,
    is_factor: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    left_levels: np.ndarray,
    missing_left: np.ndarray,
    child: np.ndarray,
    leaves: np.ndarray,
) -> None:
    for tree in range(len(leaves)):
        for row in range(len(values)):
            node = leaves[tree, row]
            while node != SEEN and column[node] != LEAF:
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
    n_times = out.shape[1]
    rises = np.zeros(n_times + 1)  # the last slot takes the jumps after the last time
    for row in range(len(out)):
        n_trees = 0
        for leaf in leaves[:, row]:
            if leaf == SEEN:
                continue
            n_trees += 1
            for jump in range(first_jump[leaf], first_jump[leaf] + n_jumps[leaf]):
                rises[slots[jump_step[jump]]] += jump_size[jump]
        hazard, share = 0.0, 1 / n_trees
        for time in range(n_times):
            hazard += rises[time]
            rises[time] = 0.0
            out[row, time] = -hazard * share
