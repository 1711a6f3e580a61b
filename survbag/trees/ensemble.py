"""Growing one tree on each resample."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from survbag.inputs.sample import Sample
from survbag.parallel import spread
from survbag.prior.exact import ExactPrior
from survbag.prior.priors import RegressionPrior
from survbag.resampling.bootstraps import Batch, Bootstrap, Synthetic
from survbag.survival.curves import steps_taken
from survbag.trees.binning import bin_columns, find_codes, find_first_rows
from survbag.trees.flat import Trees
from survbag.trees.forest import Forest
from survbag.trees.growing import grow_trees, line_up
from survbag.trees.importance import beyond_noise, held_out_gains
from survbag.trees.late_leaves import score_late_leaves
from survbag.trees.oblique import ScoreColumn, share_out
from survbag.trees.pooled import pooled_hazard
from survbag.trees.records import LEAF, Entries, Nodes, Rows, Rules
from survbag.trees.splitting import make_scratch

SMOOTH_TIMES, ENTRY_TIMES = 256, 64
# A few milliseconds of work: less does not repay the cost of a thread.
ROWS_PER_BATCH = 10_000
# Rubin's bootstrap leaves no row out. The fifth of them that it weighs below this stand in.
LIGHT = 0.22


@dataclass(frozen=True)
class _Plan:
    """What all batches share. `table` holds the sample's rows in the given `order` of time."""

    bootstrap: Bootstrap
    prior: ExactPrior | None
    order: np.ndarray
    table: Rows
    entry: np.ndarray | None  # the step after which each row is at risk
    times: np.ndarray
    columns: np.ndarray  # those that can be split
    rules: Rules

    @property
    def light(self) -> float:
        """The weight in a resample up to which a row counts as left out."""
        return LIGHT if self.bootstrap.kind == "rubin" else 0.0


class _Grown(NamedTuple):
    """Some trees' nodes; and for each tree, their number, its own gains and the rows left out."""

    nodes: Nodes
    sizes: np.ndarray
    gains: np.ndarray
    unseen: np.ndarray


class Growth(NamedTuple):
    """A forest, with a row for each tree in `gains` and in `unseen`.

    The first holds its splits' chi-squared by feature; the second, a bit for each row left out.
    """

    forest: Forest
    gains: np.ndarray
    unseen: np.ndarray


def grow_forest(
    sample: Sample,
    bootstrap: Bootstrap,
    batches: list[Batch],
    n_tried: int,
    least_weight: float,
    n_jobs: int | None,
    tails: bool = False,
    score: ScoreColumn | None = None,
) -> Growth:
    """Grow trees whose nodes try `n_tried` random columns, with leaves of `least_weight`.

    With `tails`, or if rows enter late, a leaf's hazard goes on after its last row has left. Some
    nodes also try any `score`, which stands for the default prior's.
    """
    values = sample.values if score is None else np.column_stack([sample.values, score.values])
    plan = _plan(sample, values, bootstrap, n_tried, least_weight, score, n_jobs)
    whole, sizes, own_gains, unseen = _grow_all(plan, batches, n_jobs)
    pooled = plan.rules.pooled
    # Tails must not depend on how finely the gaps between events are divided.
    whole.last_step[:] = pooled.searchsorted(pooled)[whole.last_step]
    trees = Trees(plan.times, sizes.cumsum() - sizes, plan.rules.n_levels > 0, whole)
    gains = held_out_gains(trees, unseen, values, sample, pooled)
    gains = beyond_noise(gains, own_gains, plan.light)
    if plan.prior and score:
        gains = share_out(gains, plan.prior.score, sample.n_events)
    if tails or plan.entry is not None:
        trees = replace(trees, pooled=pooled)
    return Growth(Forest(trees, plan.prior), gains, unseen)


def _grow_all(plan: _Plan, batches: list[Batch], n_jobs: int | None) -> _Grown:
    # Byte arrays grow in place, where joining the batches at the end would need twice the memory.
    buffers, by_batch, n_jumps = [bytearray() for _ in Nodes._fields], [], 0
    for nodes, *by_tree in (
        spread(_grow, plan, batches, n_jobs=n_jobs, label="Trees")
        if len(batches) > 1
        else [_grow(plan, batches[0])]
    ):
        nodes.child[nodes.column == LEAF] += n_jumps
        n_jumps += len(nodes.jump_step)
        for buffer, array in zip(buffers, nodes, strict=True):
            buffer.extend(array.ravel().view(np.uint8).data)
        by_batch.append(by_tree)
    whole = Nodes(*(np.frombuffer(b, a.dtype) for b, a in zip(buffers, nodes, strict=True)))
    left_levels = whole.left_levels.reshape(len(whole.column), nodes.left_levels.shape[1])
    sizes, gains, unseen = map(np.concatenate, zip(*by_batch, strict=True))
    return _Grown(whole._replace(left_levels=left_levels), sizes, gains, unseen)


def _plan(
    sample: Sample,
    values: np.ndarray,
    bootstrap: Bootstrap,
    n_tried: int,
    least_weight: float,
    score: ScoreColumn | None,
    n_jobs: int | None,
) -> _Plan:
    order = np.argsort(sample.outcome.time, kind="stable")
    order = order[sample.weight[order] > 0]
    time, event = sample.outcome.time[order], sample.outcome.event[order]
    times = np.unique(time[event]) if bootstrap.prior is None else _fine_times(time, event)
    entry = None
    if sample.outcome.entry is not None:
        # Light risk sets borrow hazard between the events, so curves must be able to step there.
        entered = sample.outcome.entry[order]
        times = np.union1d(times, np.linspace(entered.min(), entered.max(), ENTRY_TIMES))
        entry = steps_taken(times, entered).astype(np.uint32)
    prior = None
    if isinstance(bootstrap.prior, RegressionPrior) and bootstrap.mixes_prior:
        prior = ExactPrior.of(bootstrap.prior, bootstrap.prior_weight, sample, times)
    n_levels = np.append(sample.design.n_levels, 0).astype(np.int64)[: values.shape[1]]
    cuts, codes = bin_columns(values, order, n_levels, n_jobs)
    step = steps_taken(times, time).astype(np.uint32)
    events = np.bincount(step, event * sample.weight[order], len(times) + 1)
    later_events = events[::-1].cumsum()[::-1] / (events.sum() or 1.0)
    table = Rows(codes, step, event)
    rules = Rules(
        cuts,
        n_levels,
        find_first_rows(codes, n_levels),
        min(n_tried, len(sample.varying)),
        # The allowance keeps rounding from deciding whether a leaf is heavy enough.
        least_weight * (1 - 1e-9),
        later_events,
        pooled_hazard(sample, times, bootstrap.prior if score else None),
        score.share if score else 0.0,
    )
    return _Plan(bootstrap, prior, order, table, entry, times, sample.varying, rules)


def _fine_times(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Divide the gaps between few event times, so that the prior's events can fall within them."""
    knots = np.unique(np.concatenate([[0.0], time[event], time[-1:]]))
    parts = max(1, SMOOTH_TIMES // len(knots))
    places = np.arange(int(not (time[event] == 0).any()), parts * (len(knots) - 1) + 1) / parts
    return np.interp(places, np.arange(len(knots)), knots)


def _grow(plan: _Plan, batch: Batch) -> _Grown:
    resamples = plan.bootstrap.draw(batch)
    observed = resamples.weights.take(plan.order, axis=1)
    table, synthetic = plan.table, np.empty(0)
    if resamples.synthetic is not None:
        table, synthetic = _extend(plan, resamples.synthetic), resamples.synthetic.weights
    n_rows = observed.size + len(synthetic)
    starts = np.zeros(batch.count + 1, np.int64)

    def in_order_of(step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, weights = np.empty(n_rows, np.uint32), np.empty(n_rows)
        line_up(step, len(plan.times), observed, synthetic, resamples.starts, rows, weights, starts)
        return rows, weights

    (rows, weights), entries = in_order_of(table.step), None
    if plan.entry is not None:
        drawn = resamples.synthetic.outcome.start if resamples.synthetic else np.empty(0)
        entry = np.append(plan.entry, steps_taken(plan.times, drawn).astype(np.uint32))
        entries = Entries(entry, *in_order_of(entry), np.empty(len(entry)))

    heaviest = int(weights[: starts[-1]].sum() / plan.rules.least_weight) + batch.count
    most_nodes = 2 * min(starts[-1], heaviest)
    # A late leaf may change at the start, and at each entry and exit.
    most_jumps = starts[-1] if entries is None else 2 * starts[-1] + most_nodes
    most_levels = plan.rules.n_levels.max(initial=0)
    nodes = Nodes.blank(most_nodes, most_jumps, most_levels, has_slopes=entries is not None)
    sizes, gains = np.empty(batch.count, np.int64), np.zeros((batch.count, len(plan.rules.cuts)))
    # The first four words of the seed's state drew the resamples.
    seeds = batch.seed.generate_state(4 + batch.count, np.uint64)[4:].view(np.int64)
    scratch = make_scratch(np.diff(starts).max(), plan.columns)
    n_jumps = grow_trees(
        table, plan.rules, rows, weights, starts, seeds, nodes, sizes, gains, scratch, entries
    )
    nodes = nodes.trimmed(sizes.sum(), n_jumps)
    if entries is not None:
        score_late_leaves(nodes, plan.rules)
    unseen = resamples.weights <= plan.light * plan.bootstrap.weight
    return _Grown(nodes, sizes, gains, np.packbits(unseen, axis=1))


def _extend(plan: _Plan, synthetic: Synthetic) -> Rows:
    """Add synthetic rows to the table, with their times rounded up to the forest's."""
    codes = find_codes(synthetic.values.T, plan.rules.cuts, plan.rules.n_levels)
    step = steps_taken(plan.times[:-1], synthetic.outcome.time, before=True).astype(np.uint32) + 1
    added = Rows(codes, step, synthetic.outcome.event)
    return Rows(*map(np.hstack, zip(plan.table, added, strict=True)))
