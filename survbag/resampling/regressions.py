"""The regressions that give a prior its hazard ratios."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from survbag.inputs.arguments import check_number
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.resampling.risk_score import RiskScore, shapes, standardise
from survbag.survival.adaptive_cox import Belief, Block, fit_adaptive_cox
from survbag.survival.exponential import fit_exponential
from survbag.survival.linear_algebra import narrow
from survbag.survival.partial_likelihood import EfronSets, PartialLikelihood

OUTLYING = 3  # standard deviations
# Past this many columns there are too many shapes to tell the real ones from chance.
MOST_CURVED_COLUMNS = 40
LINES = Belief(idle=0.25, median=0.6, sparse=0.25, n_active=2)
SHAPES = Belief(idle=0.4, median=0.3, sparse=1.0, n_active=3)
# With more columns than rows, dense and sparse effects have a block each.
DENSE, SPARSE = replace(LINES, sparse=0.0), replace(LINES, idle=0.5, sparse=1.0)
# Of many products, or of more columns than rows, so many enter as candidates for sparse effects.
N_SCREENED = 20


def known_score(sample: Sample, coef: Mapping[str, float]) -> RiskScore:
    """Use the given log hazard ratios; other columns have no effect."""
    design = sample.design
    if not hasattr(coef, "keys"):
        raise TypeError("The prior's coef must be a dict from columns to log hazard ratios.")
    coef = dict(coef)
    if unknown := sorted(set(coef) - set(design.columns), key=str):
        raise ValueError(
            f"The prior's coef names {show(unknown)}, but the model's columns are "
            f"{show(design.columns)}."
        )
    given = [check_number(f"coef[{name!r}]", coef.get(name, 0)) for name in design.columns]
    scaling = Scaling.learn(design.expand(sample.values), sample.weight)
    return RiskScore.linear(design, scaling, scaling.scale * given)


def exponential_score(sample: Sample) -> RiskScore:
    """Fit an exponential regression, with a standard normal prior on standardised effects."""
    matrix = sample.design.expand(sample.values)
    scaling = Scaling.learn(matrix, sample.weight)
    X, widen = narrow(scaling.standardise(matrix))
    coef = fit_exponential(X, sample.time, sample.event, sample.weight, penalty=1.0)
    return RiskScore.linear(sample.design, scaling, widen(coef))


def cox_score(sample: Sample) -> RiskScore:
    """Fit a Cox model on the columns and their curved shapes, shrinking each by its evidence."""
    matrix = sample.design.expand(sample.values)
    scaling = _robust_scaling(matrix, sample.weight)
    standard = standardise(matrix, scaling)
    curved = np.flatnonzero(~scaling.binary & ~scaling.constant)
    if len(curved) > MOST_CURVED_COLUMNS:
        curved = curved[:0]
    sets = EfronSets.of(sample.time, sample.event, sample.weight)
    columns, n_curved = standard.take(curved, axis=1), len(curved)
    pairs = _promising_pairs(columns, sets)
    bent, share = shapes(columns, pairs), sample.weight / sample.weight.sum()
    spread = np.concatenate([share @ terms**2 - (share @ terms) ** 2 for terms in (standard, bent)])
    fit = _fit_narrow if standard.shape[1] <= len(sample) else _fit_wide
    posterior = fit(standard, Block(bent, SHAPES, 2 * n_curved + math.comb(n_curved, 2)), sets)
    return RiskScore(sample.design, scaling, curved, pairs, spread.clip(0), *posterior)


def _promising_pairs(columns: np.ndarray, sets: EfronSets) -> np.ndarray:
    """Find the products with the largest score statistics, in shape (2, n_pairs)."""
    pairs = np.array(np.tri(columns.shape[1], k=-1).nonzero())
    if pairs.shape[1] <= N_SCREENED:
        return pairs
    null = _without_effects(columns, sets)
    X, squares = null.X, null.X**2
    statistics = (X.T * null.residuals() @ X) ** 2 / (squares.T * null.expected @ squares + 1)
    return pairs[:, _largest(statistics[pairs[0], pairs[1]])]


def _without_effects(X: np.ndarray, sets: EfronSets) -> PartialLikelihood:
    return PartialLikelihood(sets, np.ascontiguousarray(X[sets.order]), np.zeros(X.shape[1]))


def _largest(statistics: np.ndarray) -> np.ndarray:
    return np.argsort(-statistics, kind="stable")[:N_SCREENED]


def _fit_narrow(X: np.ndarray, bent: Block, sets: EfronSets) -> tuple[np.ndarray, np.ndarray]:
    return fit_adaptive_cox([Block(X, LINES, X.shape[1]), bent], sets)


def _fit_wide(X: np.ndarray, bent: Block, sets: EfronSets) -> tuple[np.ndarray, np.ndarray]:
    """Let rotated axes carry the dense effects, and the most promising columns any sparse ones."""
    n_columns, (axes, widen) = X.shape[1], narrow(X)
    best = _largest(np.abs(_without_effects(X, sets).score()))
    blocks = [Block(axes, DENSE, n_columns), Block(X[:, best], SPARSE, n_columns), bent]
    dense, sparse, shaped = np.split(
        np.array(fit_adaptive_cox(blocks, sets)), np.cumsum([axes.shape[1], len(best)]), axis=1
    )
    # Most of a column lies outside the rows' span, where it is as uncertain as the weakest axis.
    lines = np.array([widen(dense[0]), np.full(n_columns, dense[1].max(initial=0))])
    lines[:, best] += sparse
    coef, variance = np.hstack([lines, shaped])
    return coef, variance


def _robust_scaling(matrix: np.ndarray, weight: np.ndarray) -> Scaling:
    """Hold outliers in, and scale binary columns by range, so that rare levels gain no reach."""
    scaling = Scaling.learn(matrix, weight)
    reach = np.where(scaling.binary, np.inf, OUTLYING * scaling.scale)
    return replace(
        scaling.for_ridge(),
        low=np.maximum(scaling.low, scaling.center - reach),
        high=np.minimum(scaling.high, scaling.center + reach),
    )
