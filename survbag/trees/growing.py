"""Growing a batch of weighted survival trees.

Rows enter in order of time and partitions are stable, so every node finds its rows in order.
Any `entries` are partitioned alongside. Where they are None, their branches are not compiled.
"""

import numpy as np

from survbag.compiled import inner_kernel, kernel
from survbag.trees.binning import MISSING
from survbag.trees.late_leaves import store_late_leaf
from survbag.trees.records import LEAF, Entries, Nodes, Rows, Rules
from survbag.trees.splitting import (
    EXPECTED,
    RESIDUAL,
    WEIGHT,
    Scratch,
    best_cut,
    clear_bins,
    order_levels,
    sum_by_bin,
)

LEAST_GAIN = 1e-9
TRUTH = np.array([0.0, 1.0])
MULTIPLIER, INCREMENT = 6364136223846793005, 1442695040888963407  # Knuth's, modulo 2**64


@kernel
def line_up(
    step: np.ndarray,
    n_steps: int,
    observed: np.ndarray,
    synthetic: np.ndarray,
    synthetic_starts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
) -> None:
    """List each tree's `rows` of positive weight in order of time, by a counting sort.

    `observed` holds each tree's weights on the first rows of the table, and `synthetic` the
    weights of the other rows, each of which belongs to one tree.
    """
    n_trees, n_observed = observed.shape
    place = np.empty(n_steps + 2, np.int64)
    for tree in range(n_trees):
        first, last = synthetic_starts[tree], synthetic_starts[tree + 1]
        for k in range(len(place)):
            place[k] = 0
        for row in range(n_observed):
            place[step[row] + 1] += observed[tree, row] > 0
        for extra in range(first, last):
            place[step[n_observed + extra] + 1] += synthetic[extra] > 0
        place[0] = starts[tree]
        for k in range(1, len(place)):
            place[k] += place[k - 1]
        starts[tree + 1] = place[-1]
        for k in range(n_observed + last - first):
            row = k if k < n_observed else k + first
            weight = observed[tree, row] if k < n_observed else synthetic[row - n_observed]
            if weight > 0:
                rows[place[step[row]]], weights[place[step[row]]] = row, weight
                place[step[row]] += 1


@kernel
def grow_trees(
    table: Rows,
    rules: Rules,
    all_rows: np.ndarray,
    all_weights: np.ndarray,
    starts: np.ndarray,
    seeds: np.ndarray,
    nodes: Nodes,
    sizes: np.ndarray,
    gains: np.ndarray,
    scratch: Scratch,
    entries: Entries | None,
) -> int:
    """Grow tree k on ``all_rows[starts[k]:starts[k + 1]]``; return the number of jumps stored.

    Fills `nodes`, each tree's number of nodes in `sizes`, and its `gains` by column.
    """
    pending, jumps = scratch.pending, scratch.jumps
    root = n_stored = 0
    for tree in range(len(seeds)):
        pending[0, 0], pending[0, 1], pending[0, 2] = root, starts[tree], starts[tree + 1]
        n_pending = size = 1
        while n_pending:
            n_pending -= 1
            node, start, stop = pending[n_pending, 0], pending[n_pending, 1], pending[n_pending, 2]
            rows, weights = all_rows[start:stop], all_weights[start:stop]
            weight = _nelson_aalen(table, rows, weights, jumps, entries, start)
            column, gain = LEAF, 0.0
            if weight >= 2 * rules.least_weight:
                expected = _residuals(table, rows, weights, jumps, scratch.by_row, entries, start)
                seeds[tree], n_tried = _shuffle(scratch.columns, rules, seeds[tree])
                column, gain = _split(
                    table, rules, rows, weight, expected, n_tried, scratch, nodes, node
                )
            nodes.column[node] = column
            if column == LEAF:
                nodes.child[node], nodes.last_step[node] = n_stored, table.step[rows[-1]]
                if entries is None:
                    _store_leaf(table, rules, rows, weights, jumps, nodes, node)
                if entries is not None:
                    store_late_leaf(table, rules, rows, weights, entries, start, nodes, node)
                n_stored += nodes.n_jumps[node]
                continue
            gains[tree, column] += gain
            middle = start + _partition(table, column, rows, weights, scratch)
            if entries is not None:
                _partition(
                    table, column, entries.rows[start:stop], entries.weights[start:stop], scratch
                )
            left = root + size
            nodes.child[node] = left - node
            size += 2
            for child, first, last in ((left + 1, middle, stop), (left, start, middle)):
                pending[n_pending, 0], pending[n_pending, 1] = child, first
                pending[n_pending, 2] = last
                n_pending += 1
        sizes[tree] = size
        root += size
    return n_stored


@inner_kernel
def _nelson_aalen(
    table: Rows,
    rows: np.ndarray,
    weights: np.ndarray,
    jumps: np.ndarray,
    entries: Entries | None,
    start: int,
) -> float:
    """Put each time's jump in hazard at its first row; return the total weight."""
    staying = waiting = deaths = jump = 0.0
    later, entrant = -1, start + len(rows) - 1
    # Summing from the last row keeps small risk sets exact.
    for done in range(len(rows)):
        position = np.uint64(len(rows) - 1 - done)
        step, weight = table.step[rows[position]], weights[position]
        # Arithmetic costs less than a branch, which ties would mispredict.
        is_tied = TRUTH[np.uint8(step == later)]
        jumps[position + np.uint64(1)] = jump - jump * is_tied
        staying += weight
        deaths = deaths * is_tied + weight * TRUTH[np.uint8(table.event[rows[position]])]
        at_risk = staying
        if entries is not None:
            while entrant >= start and entries.step[entries.rows[entrant]] >= step:
                waiting += entries.weights[entrant]
                entrant -= 1
            # Rounding must not leave less than those who die.
            at_risk = max(staying - waiting, deaths) if deaths else 1.0
        jump, later = deaths / at_risk, step
    jumps[0] = jump
    return staying


@inner_kernel
def _residuals(
    table: Rows,
    rows: np.ndarray,
    weights: np.ndarray,
    jumps: np.ndarray,
    by_row: np.ndarray,
    entries: Entries | None,
    start: int,
) -> float:
    """Fill each row's weight, expected events and martingale residual; total the expected."""
    hazard = total = 0.0
    entrant, stop = start, start + len(rows)
    for position in range(len(rows)):
        row, weight, unseen = rows[position], weights[position], 0.0
        if entries is not None:
            while entrant < stop and entries.step[entries.rows[entrant]] < table.step[row]:
                entries.unseen[entries.rows[entrant]] = hazard
                entrant += 1
        hazard += jumps[position]
        if entries is not None:
            unseen = entries.unseen[row] if entries.step[row] < table.step[row] else hazard
        by_row[position, WEIGHT] = weight
        by_row[position, EXPECTED] = weight * (hazard - unseen)
        by_row[position, RESIDUAL] = weight * (table.event[row] - (hazard - unseen))
        total += weight * (hazard - unseen)
    return total


@inner_kernel
def _shuffle(columns: np.ndarray, rules: Rules, state: int) -> tuple[int, int]:
    """Bring a random choice of columns to the front.

    Return the generator's next state, and how many columns to try, counting any score.
    """
    for place in range(rules.n_tried if rules.n_tried < len(columns) else 0):
        state = state * MULTIPLIER + INCREMENT
        other = place + ((((state >> 33) & 0x7FFFFFFF) * (len(columns) - place)) >> 31)
        columns[place], columns[other] = columns[other], columns[place]
    if rules.score_share:
        state = state * MULTIPLIER + INCREMENT
    return state, rules.n_tried + (((state >> 33) & 0x7FFFFFFF) < rules.score_share * 2**31)


@inner_kernel
def _split(
    table: Rows,
    rules: Rules,
    rows: np.ndarray,
    weight: float,
    expected: float,
    n_tried: int,
    scratch: Scratch,
    nodes: Nodes,
    node: int,
) -> tuple[int, float]:
    """Write the best split into `nodes` and, by bin, `goes_left`; return its column and gain."""
    if expected == 0:
        return LEAF, 0.0
    best_column, best_gain = LEAF, LEAST_GAIN * expected
    by_bin, goes_left = scratch.by_bin, scratch.goes_left
    for attempt in range(n_tried):
        column = scratch.columns[attempt] if attempt < rules.n_tried else len(rules.cuts) - 1
        met = scratch.bins[: sum_by_bin(table.codes[column], rows, scratch)]
        if rules.n_levels[column]:
            order_levels(by_bin, met, rules.first_rows[column])
        gain, score, n_left, missing_left = best_cut(
            by_bin, met, weight, expected, rules.least_weight, best_gain
        )
        clear_bins(by_bin, met)
        if n_left:
            best_column, best_gain = column, gain
            # One Newton step, with one event's worth of shrinkage.
            nodes.effect[node] = score / (score * score / gain + 1)
            nodes.missing_left[node] = goes_left[MISSING] = missing_left
            for position in range(len(met)):
                goes_left[met[position]] = position < n_left
            if rules.n_levels[column]:
                _store_levels(met, goes_left, nodes.left_levels[node])
            elif n_left == len(met):
                nodes.value[node] = np.inf
            else:
                low, high = rules.cuts[column, met[n_left - 1]], rules.cuts[column, met[n_left] - 1]
                nodes.value[node] = low + (high / 2 - low / 2)
    return best_column, best_gain


@inner_kernel
def _store_levels(levels: np.ndarray, goes_left: np.ndarray, bits: np.ndarray) -> None:
    """Set a bit for each level that goes left. Levels not in the node go with missing values."""
    for byte in range(len(bits)):
        bits[byte] = 255 * goes_left[MISSING]
    for position in range(len(levels)):
        level = levels[position]
        bits[level >> 3] ^= (goes_left[level] != goes_left[MISSING]) << (level & 7)


@inner_kernel
def _partition(
    table: Rows, column: int, rows: np.ndarray, weights: np.ndarray, scratch: Scratch
) -> int:
    """Move the left child's rows to the front, keeping the order of both; count them."""
    right_rows, right_weights = scratch.right_rows, scratch.right_weights
    codes, n_left = table.codes[column], 0
    for position in range(len(rows)):
        row, weight = rows[position], weights[position]
        # Writing to both sides costs less than a branch.
        left, right = np.uint64(n_left), np.uint64(position - n_left)
        rows[left], weights[left] = row, weight
        right_rows[right], right_weights[right] = row, weight
        n_left += scratch.goes_left[codes[row]]
    for position in range(len(rows) - n_left):
        right = np.uint64(n_left + position)
        rows[right], weights[right] = right_rows[position], right_weights[position]
    return n_left


@inner_kernel
def _store_leaf(
    table: Rows,
    rules: Rules,
    rows: np.ndarray,
    weights: np.ndarray,
    jumps: np.ndarray,
    nodes: Nodes,
    node: int,
) -> None:
    """Append the leaf's jumps in hazard.

    Its risk is the Kaplan-Meier chance of an event by the time of a random observed event. The
    hazard would rank worse: once all have died, it reflects only the size of the leaf.
    """
    end, risk, alive = nodes.child[node], 0.0, 1.0
    # One event more of each kind keeps a few early deaths from giving a huge ratio.
    events = expected = 1.0
    for position in range(len(rows)):
        step = table.step[rows[position]]
        nodes.jump_step[end], nodes.jump_size[end] = step, jumps[position]
        end += jumps[position] > 0
        risk += alive * jumps[position] * rules.later_events[step]
        alive *= 1 - jumps[position]
        events += weights[position] * table.event[rows[position]]
        expected += weights[position] * rules.pooled[step]
    nodes.effect[node], nodes.value[node] = events / expected, risk
    nodes.n_jumps[node] = end - nodes.child[node]
