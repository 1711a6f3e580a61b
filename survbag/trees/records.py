"""The arrays that the kernels of the trees pass to one another."""

from typing import NamedTuple

import numpy as np

LEAF = -1  # in place of a column


class Rows(NamedTuple):
    """Binned rows. `step` is the place of each row's time in the forest's times."""

    codes: np.ndarray  # (n_columns, n_rows)
    step: np.ndarray
    event: np.ndarray


class Rules(NamedTuple):
    """How to split: `n_tried` random columns at a node, and leaves of `least_weight`."""

    cuts: np.ndarray
    n_levels: np.ndarray
    first_rows: np.ndarray  # by factor and level, the first row that has it
    n_tried: int
    least_weight: float
    later_events: np.ndarray  # by step, the share of the observed events that come no earlier
    pooled: np.ndarray  # by step, the cumulative hazard of all the observed rows
    score_share: float  # the chance that a node also tries the last column, a prior's score


class Nodes(NamedTuple):
    """The nodes of some trees, one tree after another."""

    column: np.ndarray  # (n_nodes,) what a node splits on; `LEAF` at a leaf
    value: np.ndarray  # (n_nodes,) the greatest number that goes left; at a leaf, its risk score
    left_levels: np.ndarray  # (n_nodes, n_bytes) a bit for each level of a factor that goes left
    missing_left: np.ndarray  # (n_nodes,)
    # How far on the left child is, the right one being next; at a leaf, its first jump.
    child: np.ndarray  # (n_nodes,)
    n_jumps: np.ndarray  # (n_nodes,)
    # The hazard rises by ``jump_size`` at ``times[jump_step - 1]``.
    jump_step: np.ndarray  # (n_all_jumps,)
    jump_size: np.ndarray  # (n_all_jumps,)
    # The left child's log hazard ratio to the right; at a leaf, its hazard over the pooled one.
    effect: np.ndarray = np.empty(0)  # (n_nodes,)
    last_step: np.ndarray = np.empty(0, np.uint32)  # (n_nodes,) when a leaf's last row leaves
    # Where rows enter late, each jump also adds this multiple of the pooled cumulative hazard.
    jump_slope: np.ndarray = np.empty(0)  # (n_all_jumps,)

    @classmethod
    def blank(cls, n_nodes: int, n_jumps: int, most_levels: int, has_slopes: bool) -> "Nodes":
        """Make room."""
        return cls(
            column=np.zeros(n_nodes, np.int32),
            value=np.zeros(n_nodes),
            left_levels=np.zeros((n_nodes, -(-most_levels // 8)), np.uint8),
            missing_left=np.zeros(n_nodes, bool),
            child=np.zeros(n_nodes, np.int64),
            n_jumps=np.zeros(n_nodes, np.int32),
            jump_step=np.empty(n_jumps, np.uint32),
            jump_size=np.empty(n_jumps),
            effect=np.zeros(n_nodes),
            last_step=np.zeros(n_nodes, np.uint32),
            jump_slope=np.empty(n_jumps if has_slopes else 0),
        )

    def trimmed(self, n_nodes: int, n_jumps: int) -> "Nodes":
        """Keep the room that was used."""
        lengths = (n_jumps if name.startswith("jump_") else n_nodes for name in self._fields)
        return Nodes(*(array[:length] for array, length in zip(self, lengths, strict=True)))


class Entries(NamedTuple):
    """A batch's rows a second time, in order of entry. A row is at risk after its `step`."""

    step: np.ndarray  # by row of the table
    rows: np.ndarray
    weights: np.ndarray
    unseen: np.ndarray  # by row of the table, room for its node's hazard before it enters
