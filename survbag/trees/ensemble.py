"""Growing one tree on each resample."""

from dataclasses import dataclass

import numpy as np

from survbag.inputs.sample import Sample
from survbag.parallel import spread
from survbag.resampling.bootstraps import Batch, Bootstrap, Synthetic
from survbag.resampling.risk_score import RiskScore
from survbag.survival.curves import steps_taken
from survbag.trees.binning import MISSING, bin_values, find_cuts
from survbag.trees.forest import Forest, with_score
from survbag.trees.growing import LEAF, Nodes, Rows, Rules, grow_trees, line_up
from survbag.trees.splitting import make_scratch

SMOOTH_TIMES = 256


@dataclass(frozen=True)
class _Plan:
    """What all batches share. `table` holds the sample's rows in the given `order` of time."""

    bootstrap: Bootstrap
    score: RiskScore | None
    order: np.ndarray
    place: np.ndarray  # in the table, of each row of positive weight
    table: Rows
    times: np.ndarray
    rules: Rules


def grow_forest(
    sample: Sample,
    bootstrap: Bootstrap,
    batches: list[Batch],
    score: RiskScore | None,
    n_tried: int,
    least_weight: float,
    n_jobs: int | None,
) -> tuple[Forest, np.ndarray]:
    """Grow the trees, and total each one's chi-squared by feature.

    A node tries `n_tried` random columns and the `score`; a leaf has `least_weight` or more.
    """
    plan = _plan(sample, bootstrap, score, n_tried, least_weight)
    # Byte arrays grow in place, where joining the batches at the end would need twice the memory.
    buffers, sizes, gains, n_jumps = [bytearray() for _ in Nodes._fields], [], [], 0
    for nodes, batch_sizes, batch_gains in spread(
        _grow, plan, batches, n_jobs=n_jobs, label="Trees"
    ):
        nodes.child[nodes.column == LEAF] += n_jumps
        n_jumps += len(nodes.jump_step)
        for buffer, array in zip(buffers, nodes, strict=True):
            buffer.extend(array.ravel().view(np.uint8).data)
        sizes.append(batch_sizes)
        gains.append(batch_gains)
    roots = np.cumsum(np.concatenate([[0], *sizes]))
    whole = Nodes(*(np.frombuffer(b, a.dtype) for b, a in zip(buffers, nodes, strict=True)))
    whole = whole._replace(
        left_levels=whole.left_levels.reshape(roots[-1], nodes.left_levels.shape[1])
    )
    forest = Forest(score, plan.times, roots[:-1], plan.rules.n_levels > 0, *whole)
    return forest, _by_feature(np.concatenate(gains), score, sample)


def gain_shares(gains: np.ndarray, sample: Sample) -> np.ndarray:
    """Summarise the trees' gains by variable: their mean and spread, over the mean total."""
    by_variable = np.zeros((len(sample.design.variables), len(gains)))
    np.add.at(by_variable, sample.design.feature_variable, gains.T)
    by_variable /= by_variable.sum() / len(gains) or 1.0
    return np.column_stack(
        [by_variable.mean(axis=1), *np.quantile(by_variable, [0.025, 0.975], axis=1)]
    )


def _by_feature(gains: np.ndarray, score: RiskScore | None, sample: Sample) -> np.ndarray:
    """Hand the gains of the prior's score to the features that make it up."""
    if score is None:
        return gains
    return gains[:, :-1] + gains[:, -1:] * score.shares(sample.values[sample.weight > 0])


def _plan(
    sample: Sample, bootstrap: Bootstrap, score: RiskScore | None, n_tried: int, least_weight: float
) -> _Plan:
    design, has_score = sample.design, score is not None
    if design.n_levels.max(initial=0) > MISSING:
        name = design.features[design.n_levels.argmax()]
        raise ValueError(
            f"{name!r} has more than {MISSING} levels, the limit for trees: merge some."
        )
    order = np.argsort(sample.time, kind="stable")
    order = order[sample.weight[order] > 0]
    time, event = sample.time[order], sample.event[order]
    times = np.unique(time[event]) if bootstrap.prior is None else _fine_times(time, event)
    values = with_score(sample.values[order], score)
    cuts = find_cuts(values)
    n_levels = np.append(design.n_levels, [0] * has_score).astype(np.int64)
    step = steps_taken(times, time).astype(np.uint32)
    events = np.bincount(step, event * sample.weight[order], len(times) + 1)
    later_events = events[::-1].cumsum()[::-1] / (events.sum() or 1.0)
    # The allowance keeps rounding from deciding whether a leaf is heavy enough.
    rules = Rules(cuts, n_levels, n_tried, has_score, least_weight * (1 - 1e-9), later_events)
    table = Rows(bin_values(values, cuts, n_levels), step, event)
    return _Plan(bootstrap, score, order, order.argsort(), table, times, rules)


def _fine_times(time: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Divide the gaps between few event times, so that synthetic events can fall within them."""
    knots = np.unique(np.concatenate([[0.0], time[event], time[-1:]]))
    parts = max(1, SMOOTH_TIMES // len(knots))
    places = np.arange(int(not (time[event] == 0).any()), parts * (len(knots) - 1) + 1) / parts
    return np.interp(places, np.arange(len(knots)), knots)


def _grow(plan: _Plan, batch: Batch) -> tuple[Nodes, np.ndarray, np.ndarray]:
    resamples = plan.bootstrap.draw(batch)
    observed = resamples.weights.take(plan.order, axis=1)
    table, synthetic = plan.table, np.empty(0)
    if resamples.synthetic is not None:
        table, synthetic = _extend(plan, resamples.synthetic), resamples.synthetic.weights
    n_rows, n_columns = observed.size + len(synthetic), len(plan.rules.cuts)
    rows, weights = np.empty(n_rows, np.uint32), np.empty(n_rows)
    starts = np.zeros(batch.count + 1, np.int64)
    line_up(
        table.step, len(plan.times), observed, synthetic, resamples.starts, rows, weights, starts
    )

    heaviest = int(weights[: starts[-1]].sum() / plan.rules.least_weight) + batch.count
    most_nodes = 2 * min(starts[-1], heaviest)
    nodes = Nodes(
        column=np.zeros(most_nodes, np.int32),
        value=np.zeros(most_nodes),
        left_levels=np.zeros((most_nodes, -(-plan.rules.n_levels.max(initial=0) // 8)), np.uint8),
        missing_left=np.zeros(most_nodes, bool),
        child=np.zeros(most_nodes, np.int64),
        n_jumps=np.zeros(most_nodes, np.int32),
        jump_step=np.empty(starts[-1], np.uint32),
        jump_size=np.empty(starts[-1]),
    )
    sizes, gains = np.empty(batch.count, np.int64), np.zeros((batch.count, n_columns))
    # The first four words of the seed's state drew the resamples.
    seeds = batch.seed.generate_state(4 + batch.count, np.uint64)[4:].view(np.int64)
    scratch = make_scratch(np.diff(starts).max(), n_columns)
    n_jumps = grow_trees(
        table, plan.rules, rows, weights, starts, seeds, nodes, sizes, gains, scratch
    )
    used = [sizes.sum()] * 6 + [n_jumps] * 2
    return Nodes(*(array[:n].copy() for array, n in zip(nodes, used, strict=True))), sizes, gains


def _extend(plan: _Plan, synthetic: Synthetic) -> Rows:
    """Add synthetic rows to the table, with their times rounded up to the forest's."""
    if synthetic.copied is None:
        values = with_score(synthetic.values, plan.score)
        codes = bin_values(values, plan.rules.cuts, plan.rules.n_levels)
    else:
        codes = plan.table.codes.take(plan.place[synthetic.copied], axis=0)
    step = np.searchsorted(plan.times[:-1], synthetic.time).astype(np.uint32) + 1
    return Rows(*map(np.concatenate, zip(plan.table, (codes, step, synthetic.event), strict=True)))
