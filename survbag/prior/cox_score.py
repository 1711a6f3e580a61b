"""The default prior's regression: a Cox model whose terms are each shrunk by their evidence."""

from dataclasses import replace

import numpy as np

from survbag.inputs.sample import Sample
from survbag.inputs.scaling import FENCE, Scaling, quantiles
from survbag.prior.adaptive_cox import Belief, Block, fit_adaptive_cox
from survbag.prior.drift import fit_drift
from survbag.prior.regressors import Regressors, absences
from survbag.prior.risk_score import RiskScore
from survbag.prior.screening import (
    LEAST_FITTED,
    largest,
    promising,
    promising_curves,
    promising_pairs,
    score_statistics,
)
from survbag.survival.cox.linear_algebra import narrow
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.robust import Subjects, design_effect
from survbag.survival.cox.sweep import Sweep, make_sweep

LINES = Belief(idle=0.25, median=0.6, sparse=0.25, n_active=2)
ABSENCES = Belief(idle=0.5, median=0.15, sparse=0.5, n_active=2)
CURVES = Belief(idle=0.4, median=0.25, sparse=1.0, n_active=2)
PRODUCTS = Belief(idle=0.5, median=0.15, sparse=1.0, n_active=1.5)
# With more columns than rows, dense and sparse effects have a block each.
DENSE, SPARSE = replace(LINES, sparse=0.0), replace(LINES, idle=0.5, sparse=1.0)


def cox_score(sample: Sample) -> RiskScore:
    """Fit the columns, their absences, bends, steps and products, and then their drift."""
    design, sweep = sample.design, make_sweep(sample.outcome, sample.weights)
    terms = Regressors.of(design, _robust_scaling(design.expand(sample.values), sample.weight))
    every_line = terms.lines(sample.values)
    # Constant lines are no candidates. A first level's may differ from 0 by rounding.
    live = np.flatnonzero(np.ptp(every_line, axis=0) > 1e-9)
    n_lines = every_line.shape[1]
    lines = every_line.take(live, axis=1) if len(live) < n_lines else every_line
    null = PartialLikelihood(sweep, np.ascontiguousarray(lines[sweep.order]), np.zeros(len(live)))
    terms, rare = _screen(terms, every_line, live, null, sample)

    if sample.groups is not None or not sample.weights.are_equal:
        # A bootstrap's copies count as one here: they make chance terms look real.
        sweep = sweep.discounted(design_effect(null, Subjects(sample.subject, sweep.order)))
    if len(live) <= len(lines):
        posterior = fit_adaptive_cox([Block(lines, LINES, len(live)), *rare], sweep)
    else:
        posterior = _fit_wide(lines, largest(null.score() ** 2, LEAST_FITTED), rare, sweep)
    X = np.hstack([lines, *(block.terms for block in rare)])
    n_terms = n_lines + X.shape[1] - len(live)
    fitted, n_straight = np.r_[live, n_lines:n_terms], len(live) + len(terms.incomplete)
    scores, straight = (X @ posterior[0])[sweep.order], X[sweep.order, :n_straight]
    drift = fit_drift(scores, straight, fitted[:n_straight], sweep)

    share, by_term = sample.weight / sample.weight.sum(), np.zeros((4, n_terms))
    mean = share @ X
    by_term[:, fitted] = mean, (np.einsum("i,ij,ij->j", share, X, X) - mean**2).clip(0), *posterior
    mean, variance, coef, coef_variance = by_term
    return RiskScore(terms, mean, variance, coef, coef_variance, drift)


def _screen(
    terms: Regressors, lines: np.ndarray, live: np.ndarray, null: PartialLikelihood, sample: Sample
) -> tuple[Regressors, list[Block]]:
    """Add the promising absences, curves and products of the `live` lines, as a block each."""
    incomplete = sample.varying[np.isnan(sample.values).any(axis=0)[sample.varying]]
    absent = absences(sample.values, incomplete)
    telling = promising(score_statistics(null, absent[null.sweep.order]), len(incomplete))
    is_numeric = np.append(~terms.scaling.binary, np.zeros(len(terms.references), bool))
    numeric = np.flatnonzero(is_numeric[live])
    curved = live[promising_curves(null, numeric)]
    pairs, n_pairs = promising_pairs(null, terms.features()[0, live])
    terms = replace(terms, incomplete=incomplete[telling], curved=curved, pairs=live[pairs])
    shapes = terms.shapes(lines)
    # With fewer events than columns, a shape that stands out mostly echoes the lines' own effects.
    doubt = 1 + (len(live) / max(sample.n_events, 1)) ** 2
    return terms, [
        Block(absent[:, telling], ABSENCES, len(incomplete)),
        Block(shapes[:, : 2 * len(curved)], CURVES, 2 * len(numeric) * doubt),
        Block(shapes[:, 2 * len(curved) :], PRODUCTS, n_pairs * doubt),
    ]


def _robust_scaling(matrix: np.ndarray, weight: np.ndarray) -> Scaling:
    """Hold outliers in, and scale binary columns by range, so that rare levels gain no reach."""
    low, high = quantiles(matrix, np.array([0.25, 0.75]))
    reach = np.where(high > low, FENCE * (high - low), np.inf)
    return Scaling.learn(matrix.clip(low - reach, high + reach), weight).for_ridge()


def _fit_wide(
    lines: np.ndarray, best: np.ndarray, rare: list[Block], sweep: Sweep
) -> tuple[np.ndarray, np.ndarray]:
    """Let rotated axes carry the dense effects, and the `best` columns any sparse ones."""
    n_lines, (axes, widen) = lines.shape[1], narrow(lines)
    blocks = [Block(axes, DENSE, n_lines), Block(lines[:, best], SPARSE, n_lines), *rare]
    dense, sparse, shaped = np.split(
        np.array(fit_adaptive_cox(blocks, sweep)), np.cumsum([axes.shape[1], len(best)]), axis=1
    )
    # Most of a column lies outside the rows' span, where it is as uncertain as the weakest axis.
    straight = np.array([widen(dense[0]), np.full(n_lines, dense[1].max(initial=0))])
    straight[:, best] += sparse
    coef, variance = np.hstack([straight, shaped])
    return coef, variance
