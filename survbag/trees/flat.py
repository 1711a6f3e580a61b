"""Fitted trees in flat arrays, and the way from a row to its leaves."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from survbag.compiled import kernel, read_only
from survbag.consistency import ANY, check_arrays, check_times, require, within
from survbag.inputs.design import Design
from survbag.survival.curves import steps_taken
from survbag.trees.records import LEAF, Nodes

SEEN = -1  # in place of the leaf of a tree that is to be left out, since it grew on the row
# Leaves' tails count by this power of the share of a row's leaves that have ended. While most go
# on, those that ended early have already raised the mean hazard enough.
TAKEOVER = 4
# So many rows go down a level at a time, so that none waits for its own last step.
SIDE_BY_SIDE = 256
# With so many visits to each node, it pays to merge a leaf's jumps, if they outnumber the times.
VISITS_TO_MERGE = 5


@dataclass(frozen=True)
class Trees:
    """Survival trees whose leaves hold only the jumps of their cumulative hazards."""

    times: np.ndarray  # (n_times,) where hazards can jump, ascending
    roots: np.ndarray  # (n_trees,) the first node of each tree
    is_factor: np.ndarray  # (n_columns,) the features, and then perhaps a prior's score
    nodes: Nodes
    # If given, the whole sample's cumulative hazard by step. Once a leaf's last row has left, its
    # hazard goes on as a multiple of this one, where Nelson and Aalen's would stop.
    pooled: np.ndarray = field(default_factory=lambda: np.empty(0))  # (n_times + 1,)

    def leaves(self, values: np.ndarray, unseen: np.ndarray | bool = True) -> np.ndarray:
        """Find each row's leaf in each tree, in shape (n_trees, n_rows); `SEEN` if not `unseen`."""
        shape = len(self.roots), len(values)
        leaves, rows = np.empty(shape, np.int64), np.empty(shape, np.uint32)
        leaves[:], rows[:] = np.where(unseen, self.roots[:, None], SEEN), np.arange(len(values))
        self.descend(values, rows.ravel(), leaves.ravel())
        return leaves

    def descend(self, values: np.ndarray, rows: np.ndarray, at: np.ndarray) -> None:
        """Move each of the nodes `at`, unless `SEEN`, down to the leaf of its row of `values`."""
        moving = np.empty(SIDE_BY_SIDE, np.uint64)
        _descend(read_only(values), self.is_factor, *self.nodes[:5], rows, at, moving)

    def slots(self, times: np.ndarray) -> np.ndarray:
        """For each step, find the first of some ascending `times` that it has reached."""
        taken = steps_taken(self.times, times)
        return np.repeat(np.arange(len(times) + 1), np.diff(np.r_[-1, taken, len(self.times)]))

    def ready_for(self, n_visits: int, slots: np.ndarray) -> Self:
        """Give the trees `merged`, if so many visits to their leaves will repay that."""
        n_nodes = len(self.nodes.column)
        is_long = len(self.nodes.jump_step) > slots[-1] * n_nodes / 2
        return self.merged(slots) if is_long and n_visits > VISITS_TO_MERGE * n_nodes else self

    def merged(self, slots: np.ndarray) -> Self:
        """Join each leaf's jumps that share a slot, which changes no curve at the slots' times."""
        nodes = self.nodes
        leaf, slot = nodes.column == LEAF, slots.astype(np.uint32)[nodes.jump_step]
        is_first = np.ones(len(slot), bool)
        is_first[1:] = slot[1:] != slot[:-1]
        is_first[nodes.child[leaf & (nodes.n_jumps > 0)]] = True
        first = np.flatnonzero(is_first)
        start, end = np.searchsorted(first, [nodes.child, nodes.child + nodes.n_jumps])
        nodes = nodes._replace(
            child=np.where(leaf, start, nodes.child),
            n_jumps=(end - start).astype(np.int32),
            jump_step=nodes.jump_step[first],
            jump_size=np.add.reduceat(nodes.jump_size, first),
            jump_slope=np.add.reduceat(nodes.jump_slope, first[: len(nodes.jump_slope)]),
        )
        return replace(self, nodes=nodes)

    def survival(self, leaves: np.ndarray, slots: np.ndarray, n_times: int) -> np.ndarray:
        """Average the cumulative hazards down each column of `leaves`, as survival curves."""
        out = np.empty((leaves.shape[1], n_times))
        pooled = self.pooled
        at_times = pooled[steps_taken(slots, np.arange(n_times + 1)) - 1] if len(pooled) else pooled
        _log_survival(leaves, self.nodes, slots, pooled, at_times, out)
        if len(self.nodes.jump_slope):
            # Jumps and slopes cancel only to within rounding.
            np.minimum.accumulate(np.minimum(out, 0, out=out), axis=1, out=out)
        return np.exp(out, out=out)

    def check(self, design: Design) -> None:
        """Check a loaded record."""
        nodes, n_levels = self.nodes, design.n_levels
        n_nodes, n_jumps = len(nodes.column), len(nodes.jump_step)
        check_times(self, "times")
        check_arrays(self, "roots", np.signedinteger, max(len(self.roots), 1))
        check_arrays(nodes, "column child n_jumps", np.signedinteger, n_nodes)
        check_arrays(nodes, "value", np.float64, n_nodes)
        check_arrays(nodes, "missing_left", np.bool_, n_nodes)
        check_arrays(nodes, "left_levels", np.uint8, n_nodes, -(-n_levels.max(initial=0) // 8))
        check_arrays(nodes, "jump_step", np.uint32, n_jumps)
        check_arrays(nodes, "jump_size", np.float64, n_jumps)
        check_times(self, "pooled")
        n_tails = n_nodes if len(self.pooled) or len(nodes.effect) else 0
        check_arrays(nodes, "effect", np.float64, n_tails)
        check_arrays(nodes, "last_step", np.uint32, n_tails)
        n_slopes = n_jumps if len(self.pooled) and len(nodes.jump_slope) else 0
        check_arrays(nodes, "jump_slope", np.float64, n_slopes)
        n_steps = len(self.times) + 1
        require(
            len(self.pooled) in (0, n_steps) and within(nodes.last_step, n_steps), "a leaf's tail"
        )
        check_arrays(self, "is_factor", np.bool_, ANY)
        is_factor = (n_levels > 0).tolist()
        require(self.is_factor.tolist() in (is_factor, [*is_factor, False]), "a forest's factors")

        leaf = nodes.column == LEAF
        splits, first_jump = np.flatnonzero(~leaf), nodes.child[leaf].astype(np.int64)
        require(within(self.roots, n_nodes), "a tree's root")
        require(within(nodes.column[splits], len(self.is_factor)), "a tree's column")
        # Both children come after their parent, so every descent ends.
        require(within(nodes.child[splits], n_nodes - 1 - splits, low=1), "a tree's child")
        require(
            within(first_jump, n_jumps + 1)
            and within(nodes.n_jumps[leaf], n_jumps + 1 - first_jump)
            and within(nodes.jump_step, n_steps),
            "a leaf's jumps",
        )


@kernel
def _descend(
    values: np.ndarray,
    is_factor: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    left_levels: np.ndarray,
    missing_left: np.ndarray,
    child: np.ndarray,
    rows: np.ndarray,
    at: np.ndarray,
    moving: np.ndarray,
) -> None:
    for start in range(0, len(at), len(moving)):
        n_moving = 0
        for each in range(start, min(start + len(moving), len(at))):
            moving[np.uint64(n_moving)] = each
            n_moving += at[np.uint64(each)] != SEEN
        while n_moving:
            n_before, n_moving = n_moving, 0
            for place in range(n_before):
                one = moving[np.uint64(n_moving)] = moving[place]
                n_moving += column[np.uint64(at[one])] != LEAF
            for place in range(n_moving):
                one = moving[place]
                node = np.uint64(at[one])
                feature = np.uint32(column[node])
                value = values[rows[one], feature]
                left = (value <= threshold[node]) | ((value != value) & missing_left[node])
                if is_factor[feature] and value == value:
                    left = (left_levels[node, int(value) >> 3] >> (int(value) & 7)) & 1 == 1
                at[one] += child[node] + 1 - left


@kernel
def _log_survival(
    leaves: np.ndarray,
    nodes: Nodes,
    slots: np.ndarray,
    pooled: np.ndarray,
    pooled_by_slot: np.ndarray,
    out: np.ndarray,
) -> None:
    first_jump, n_jumps, jump_step, jump_size, ratio, last_step, jump_slope = nodes[4:]
    n_times, has_tails = out.shape[1], len(pooled) > 0
    # By slot: the jumps, and the ending leaves' hazards, ratios and number. The last slot takes
    # what comes after the last time.
    rises, new_tails = np.zeros(n_times + 1), np.zeros(n_times + 1)
    new_ratios, n_ending = np.zeros(n_times + 1), np.zeros(n_times + 1)
    new_slopes = np.zeros(n_times + 1)
    for row in range(len(out)):
        n_trees = 0
        for leaf in leaves[:, row]:
            if leaf == SEEN:
                continue
            n_trees += 1
            for jump in range(first_jump[leaf], first_jump[leaf] + n_jumps[leaf]):
                rises[slots[jump_step[jump]]] += jump_size[jump]
            for jump in range(
                first_jump[leaf], min(first_jump[leaf] + n_jumps[leaf], len(jump_slope))
            ):
                new_slopes[slots[jump_step[jump]]] += jump_slope[jump]
            if has_tails:
                slot = slots[last_step[leaf]]
                new_tails[slot] += ratio[leaf] * (pooled_by_slot[slot] - pooled[last_step[leaf]])
                new_ratios[slot] += ratio[leaf]
                n_ending[slot] += 1
        hazard, tails, ratios, n_ended, share = 0.0, 0.0, 0.0, 0.0, 1 / n_trees
        for time in range(n_times):
            hazard += rises[time]
            rises[time] = 0.0
            out[row, time] = -hazard * share
        slope = 0.0
        for time in range(n_times if len(jump_slope) else 0):
            slope += new_slopes[time]
            new_slopes[time] = 0.0
            out[row, time] -= slope * pooled_by_slot[time] * share
        for time in range(n_times if has_tails else 0):
            tails, ratios, n_ended = (
                tails + new_tails[time],
                ratios + new_ratios[time],
                n_ended + n_ending[time],
            )
            out[row, time] -= (n_ended * share) ** TAKEOVER * tails * share
            tails += ratios * (pooled_by_slot[time + 1] - pooled_by_slot[time])
            new_tails[time] = new_ratios[time] = n_ending[time] = 0.0
