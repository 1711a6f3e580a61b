"""The default prior's regression: a Cox model whose terms are each shrunk by their evidence."""

from dataclasses import replace

import numpy as np

from survbag.chunks import by_chunks, total
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import FENCE, Scaling, quantiles
from survbag.prior.adaptive_cox import Belief, Block, fit_adaptive_cox
from survbag.prior.drift import fit_drift
from survbag.prior.regressors import Regressors, absences
from survbag.prior.risk_score import RiskScore
from survbag.prior.screening import LEAST_FITTED, Screen, largest
from survbag.survival.cox.linear_algebra import narrow
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.robust import Subjects, design_effect
from survbag.survival.cox.sweep import Sweep, make_sweep
from survbag.survival.curves import spaced

LINES = Belief(idle=0.25, median=0.6, sparse=0.25, n_active=2)
ABSENCES = Belief(idle=0.5, median=0.15, sparse=0.5, n_active=2)
CURVES = Belief(idle=0.4, median=0.25, sparse=1.0, n_active=2)
PRODUCTS = Belief(idle=0.5, median=0.15, sparse=1.0, n_active=1.5)
# With more columns than rows, dense and sparse effects have a block each.
DENSE, SPARSE = replace(LINES, sparse=0.0), replace(LINES, idle=0.5, sparse=1.0)
# So many events leave each log hazard ratio an error of 0.008, and all together one of 0.1 at most.
ENOUGH_EVENTS, EVENTS_PER_COLUMN = 15_000, 100
MOST_FITTED_ROWS = 50_000
# Rare events are spared, up to this share of the rows: so few hardly change the risk sets.
RARE_SHARE = 0.05


def cox_score(sample: Sample) -> RiskScore:
    """Fit the columns, their absences, bends, steps and products, and then their drift."""
    sample = _enough_rows(sample)
    design, sweep = sample.design, make_sweep(sample.outcome, sample.weights)
    terms = Regressors.of(design, _robust_scaling(design.expand(sample.values), sample.weight))
    # The sweep's rows come first, so that it reads them without a copy.
    n_swept, others = len(sweep.order), np.ones(len(sample), bool)
    others[sweep.order] = False
    order = np.append(sweep.order, others.nonzero()[0])
    n_lines = len(design.columns) + len(terms.references)
    shape = len(order), n_lines
    every_line = by_chunks(lambda rows: terms.lines(sample.values[order[rows]]), *shape)
    live = _varying(every_line)
    lines = every_line.take(live, axis=1) if len(live) < n_lines else every_line
    null = PartialLikelihood(sweep, np.empty((n_swept, 0)), np.empty(0))
    terms, absent, rare = _screen(terms, live, Screen(lines[:n_swept], null), sample, order)
    shapes = by_chunks(lambda rows: terms.shapes(every_line[rows]), *shape)
    straight = np.hstack([lines, absent]) if absent.size else lines

    if sample.groups is not None or not sample.weights.are_equal:
        # A bootstrap's copies count as one here: they make chance terms look real.
        lined = PartialLikelihood(sweep, lines[:n_swept], np.zeros(len(live)))
        sweep = sweep.discounted(design_effect(lined, Subjects(sample.subject, sweep.order)))
    if len(live) <= len(lines):
        X = np.hstack([straight[:n_swept], shapes[:n_swept]])
        posterior = fit_adaptive_cox(X, [Block(len(live), LINES, len(live)), *rare], sweep)
    else:
        best = largest((null.residuals() @ lines[:n_swept]) ** 2, LEAST_FITTED)
        posterior = _fit_wide(lines, best, np.hstack([absent, shapes]), rare, sweep)
    n_straight, n_terms = straight.shape[1], n_lines + absent.shape[1] + shapes.shape[1]
    fitted = np.append(live, np.arange(n_lines, n_terms))
    scores = straight @ posterior[0][:n_straight] + shapes @ posterior[0][n_straight:]
    drift = fit_drift(scores[:n_swept], straight[:n_swept], fitted[:n_straight], sweep)

    share, by_term = sample.weight[order] / sample.weight.sum(), np.zeros((4, n_terms))
    mean, square = np.hstack([_moments(straight, share), _moments(shapes, share)])
    by_term[:, fitted] = mean, np.maximum(square - mean**2, 0), *posterior
    mean, variance, coef, coef_variance = by_term
    return RiskScore(terms, mean, variance, coef, coef_variance, drift)


def _enough_rows(sample: Sample) -> Sample:
    """Thin a tall sample's rows of positive weight evenly, its events and the others apart."""
    event, counted = sample.outcome.event, sample.weight > 0
    events, others = np.flatnonzero(counted & event), np.flatnonzero(counted & ~event)
    enough = ENOUGH_EVENTS + EVENTS_PER_COLUMN * len(sample.design.columns)
    n_counted = len(events) + len(others)
    n_rows = min(n_counted * enough // max(len(events), 1), MOST_FITTED_ROWS)
    if n_rows >= n_counted:
        return sample if len(sample) <= MOST_FITTED_ROWS else sample.take(np.flatnonzero(counted))
    events = spaced(events, round(n_rows * max(len(events) / n_counted, RARE_SHARE)))
    return sample.take(np.append(spaced(others, n_rows - len(events)), events))


def _varying(lines: np.ndarray) -> np.ndarray:
    """Find the lines that are not constant. A first level's may differ from 0 by rounding."""
    varies = np.ptp(lines[:: len(lines) // 16 + 1], axis=0) > 1e-9
    varies[~varies] = np.ptp(lines[:, ~varies], axis=0) > 1e-9
    return varies.nonzero()[0]


def _moments(X: np.ndarray, share: np.ndarray) -> np.ndarray:
    return np.array([share @ X, total(lambda rows: share[rows] @ X[rows] ** 2, *X.shape)])


def _screen(
    terms: Regressors, live: np.ndarray, screen: Screen, sample: Sample, order: np.ndarray
) -> tuple[Regressors, np.ndarray, list[Block]]:
    """Add the promising absences, curves and products of the `live` lines, as a block each.

    Also give the absences of the rows in this `order`.
    """
    incomplete = sample.varying[np.isnan(sample.values).any(axis=0)[sample.varying]]
    absent = absences(sample.values, incomplete)[order]
    telling = screen.absences(absent[: len(screen.X)])
    is_numeric = np.append(~terms.scaling.binary, np.zeros(len(terms.references), bool))
    numeric = np.flatnonzero(is_numeric[live])
    curved = live[screen.curves(numeric)]
    pairs, n_pairs = screen.pairs(terms.features()[0, live])
    terms = replace(terms, incomplete=incomplete[telling], curved=curved, pairs=live[pairs])
    # With fewer events than columns, a shape that stands out mostly echoes the lines' own effects.
    doubt = 1 + (len(live) / max(sample.n_events, 1)) ** 2
    blocks = [
        Block(len(telling), ABSENCES, len(incomplete)),
        Block(2 * len(curved), CURVES, 2 * len(numeric) * doubt),
        Block(pairs.shape[1], PRODUCTS, n_pairs * doubt),
    ]
    return terms, absent[:, telling], blocks


def _robust_scaling(matrix: np.ndarray, weight: np.ndarray) -> Scaling:
    """Hold outliers in, and scale binary columns by range, so that rare levels gain no reach."""
    low, high = quantiles(matrix, np.array([0.25, 0.75]))
    reach = np.where(high > low, FENCE * (high - low), np.inf)
    return Scaling.learn(matrix.clip(low - reach, high + reach), weight).for_ridge()


def _fit_wide(
    lines: np.ndarray, best: np.ndarray, others: np.ndarray, rare: list[Block], sweep: Sweep
) -> tuple[np.ndarray, np.ndarray]:
    """Let rotated axes carry the dense effects, and the `best` columns any sparse ones."""
    n_lines, (axes, widen) = lines.shape[1], narrow(lines)
    X = np.hstack([axes, lines[:, best], others])[: len(sweep.order)]
    blocks = [Block(axes.shape[1], DENSE, n_lines), Block(len(best), SPARSE, n_lines), *rare]
    dense, sparse, shaped = np.split(
        np.array(fit_adaptive_cox(X, blocks, sweep)), np.cumsum([axes.shape[1], len(best)]), axis=1
    )
    # Most of a column lies outside the rows' span, where it is as uncertain as the weakest axis.
    straight = np.array([widen(dense[0]), np.full(n_lines, dense[1].max(initial=0))])
    straight[:, best] += sparse
    coef, variance = np.hstack([straight, shaped])
    return coef, variance
