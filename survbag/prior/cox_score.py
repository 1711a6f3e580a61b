"""The default prior's regression: a Cox model whose terms are each shrunk by their evidence."""

import math
from dataclasses import replace

import numpy as np

from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.prior.adaptive_cox import Belief, Block, fit_adaptive_cox
from survbag.prior.regressors import Regressors
from survbag.prior.risk_score import RiskScore
from survbag.survival.cox.linear_algebra import narrow
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.sweep import Sweep, make_sweep

LINES = Belief(idle=0.25, median=0.6, sparse=0.25, n_active=2)
SHAPES = Belief(idle=0.4, median=0.3, sparse=1.0, n_active=3)
# With more columns than rows, dense and sparse effects have a block each.
DENSE, SPARSE = replace(LINES, sparse=0.0), replace(LINES, idle=0.5, sparse=1.0)
# Of many candidates for a sparse effect, only the most promising are fitted.
N_SCREENED = 20
# Past this many columns, even screened shapes add more noise than signal.
MOST_CURVED_COLUMNS = 40
LEAST_MISSING_SHARE = 0.1
FENCE = 2  # interquartile ranges beyond the quartiles: 3.4 standard deviations, if normal


def cox_score(sample: Sample) -> RiskScore:
    """Fit the columns, their bends and steps, and their products."""
    values, design = sample.values, sample.design
    terms = Regressors(
        design,
        _robust_scaling(design.expand(values), sample.weight),
        references=np.flatnonzero(design.n_levels > 2),
        incomplete=np.flatnonzero(np.isnan(values).mean(axis=0) >= LEAST_MISSING_SHARE),
    )
    lines = terms.lines(values)
    sweep = make_sweep(sample.outcome, sample.weights)
    null = PartialLikelihood(
        sweep, np.ascontiguousarray(lines[sweep.order]), np.zeros(lines.shape[1])
    )
    numeric = np.flatnonzero(~terms.scaling.binary & ~terms.scaling.constant)
    curved = numeric if len(numeric) <= MOST_CURVED_COLUMNS else numeric[:0]
    terms = replace(terms, curved=curved, pairs=_promising_pairs(null, curved))
    shapes = Block(terms.shapes(lines), SHAPES, 2 * len(curved) + math.comb(len(curved), 2))

    if sample.groups is not None or not sample.weights.are_equal:
        sweep = sweep.discounted(_design_effect(null, sample))
    if lines.shape[1] <= len(lines):
        posterior = fit_adaptive_cox([Block(lines, LINES, lines.shape[1]), shapes], sweep)
    else:
        posterior = _fit_wide(lines, _largest(null.score() ** 2), shapes, sweep)
    share = sample.weight / sample.weight.sum()
    mean = np.append(share @ lines, share @ shapes.terms)
    squares = np.append(share @ lines**2, share @ shapes.terms**2)
    return RiskScore(terms, mean, (squares - mean**2).clip(0), *posterior)


def _robust_scaling(matrix: np.ndarray, weight: np.ndarray) -> Scaling:
    """Hold outliers in, and scale binary columns by range, so that rare levels gain no reach."""
    ranks = np.outer([0.25, 0.75], (~np.isnan(matrix)).sum(axis=0) - 1).round().astype(int)
    low, high = np.take_along_axis(np.sort(matrix, axis=0), ranks, axis=0)
    reach = np.where(high > low, FENCE * (high - low), np.inf)
    return Scaling.learn(matrix.clip(low - reach, high + reach), weight).for_ridge()


def _promising_pairs(null: PartialLikelihood, columns: np.ndarray) -> np.ndarray:
    """Keep the products of `columns` with the largest score statistics, in shape (2, n_pairs)."""
    pairs = np.array(np.tri(len(columns), k=-1).nonzero())
    if pairs.shape[1] > N_SCREENED:
        X = null.X.take(columns, axis=1)
        statistics = (X.T * null.residuals() @ X) ** 2 / (X.T**2 * null.expected @ X**2 + 1)
        pairs = pairs[:, _largest(statistics[pairs[0], pairs[1]])]
    return columns[pairs]


def _largest(statistics: np.ndarray) -> np.ndarray:
    return np.argsort(-statistics, kind="stable")[:N_SCREENED]


def _design_effect(null: PartialLikelihood, sample: Sample) -> float:
    """Say how many times more the score varies than if each unit of weight were a subject."""
    rows, weight = null.sweep.order, null.sweep.weight
    scores = null.residuals()[:, None] * null.X
    scores -= np.outer(weight / weight.sum(), scores.sum(axis=0))
    subjects, subject = np.unique_inverse(sample.subject[rows])
    by_subject = np.zeros((len(subjects), scores.shape[1]))
    np.add.at(by_subject, subject, scores)
    independent = (scores**2).sum(axis=1) @ (1 / weight)
    return max(1.0, (by_subject**2).sum() / (independent or 1.0))


def _fit_wide(
    lines: np.ndarray, best: np.ndarray, shapes: Block, sweep: Sweep
) -> tuple[np.ndarray, np.ndarray]:
    """Let rotated axes carry the dense effects, and the `best` columns any sparse ones."""
    n_lines, (axes, widen) = lines.shape[1], narrow(lines)
    blocks = [Block(axes, DENSE, n_lines), Block(lines[:, best], SPARSE, n_lines), shapes]
    dense, sparse, shaped = np.split(
        np.array(fit_adaptive_cox(blocks, sweep)), np.cumsum([axes.shape[1], len(best)]), axis=1
    )
    # Most of a column lies outside the rows' span, where it is as uncertain as the weakest axis.
    straight = np.array([widen(dense[0]), np.full(n_lines, dense[1].max(initial=0))])
    straight[:, best] += sparse
    coef, variance = np.hstack([straight, shaped])
    return coef, variance
