"""The hazard of a leaf whose rows enter late.

Such a leaf knows nothing before its first entry or across a gap, and a death in a tiny risk set
would ruin all its later curve. So rows that have yet to enter top up each light risk set, and die
there at the leaf's multiple of the pooled hazard. Heavier sets keep Nelson and Aalen's estimate.
"""

import numpy as np

from survbag.compiled import inner_kernel
from survbag.prior.exact import EVENT_SHARES
from survbag.trees.records import LEAF, Entries, Nodes, Rows, Rules

# One early death then takes at most 18% off a leaf's curve. More would blur curves that cross.
TOPPED_UP = 5.0


@inner_kernel
def store_late_leaf(
    table: Rows,
    rules: Rules,
    rows: np.ndarray,
    weights: np.ndarray,
    entries: Entries,
    start: int,
    nodes: Nodes,
    node: int,
) -> None:
    """Append the leaf's jumps in hazard, and the changes in its multiple of the pooled hazard."""
    # One event more of each kind keeps a few early deaths from giving a huge ratio.
    events = expected = 1.0
    waiting, pooled = 0.0, rules.pooled
    for position in range(len(rows)):
        row, weight = rows[position], weights[position]
        events += weight * table.event[row]
        expected += weight * (pooled[table.step[row]] - pooled[entries.step[row]])
        waiting += weight
    ratio = nodes.effect[node] = events / expected

    end, entrant, stop = nodes.child[node], start, start + len(rows)
    position = step = 0
    at_risk = added = slope = 0.0
    while True:
        whole, deaths = at_risk + added, 0.0
        while entrant < stop and entries.step[entries.rows[entrant]] <= step:
            at_risk += entries.weights[entrant]
            waiting -= entries.weights[entrant]
            entrant += 1
        while position < len(rows) and table.step[rows[position]] <= step:
            at_risk -= weights[position]
            deaths += weights[position] * table.event[rows[position]]
            position += 1
        # When the last row enters or leaves, so must the rounding errors.
        waiting = max(waiting, 0.0) if entrant < stop else 0.0
        at_risk = max(at_risk, 0.0) if position < entrant - start else 0.0
        added = max(min(TOPPED_UP - at_risk, waiting), 0.0)
        change = (ratio * added / (at_risk + added) if added else 0.0) - slope
        if deaths or change:
            jump = deaths / max(whole, deaths) if deaths else 0.0
            nodes.jump_step[end], nodes.jump_slope[end] = step, change
            nodes.jump_size[end] = jump - change * pooled[step]
            end, slope = end + 1, slope + change
        if position == len(rows):
            break
        step = table.step[rows[position]]
        if entrant < stop:
            step = min(step, entries.step[entries.rows[entrant]])
    nodes.n_jumps[node] = end - nodes.child[node]


def score_late_leaves(nodes: Nodes, rules: Rules) -> None:
    """Set each leaf's risk: the chance of an event by a random event time, at its hazard ratio."""
    leaves = np.flatnonzero(nodes.column == LEAF)
    steps = np.searchsorted(1 - rules.later_events, EVENT_SHARES) - 1
    survival = np.exp(-np.outer(rules.pooled[steps], nodes.effect[leaves]))
    nodes.value[leaves] = 1 - survival.mean(axis=0)
