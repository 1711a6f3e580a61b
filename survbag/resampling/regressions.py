"""The regressions that give a prior its hazard ratios."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from survbag.inputs.arguments import check_number
from survbag.inputs.messages import show
from survbag.inputs.sample import Sample
from survbag.inputs.scaling import Scaling
from survbag.resampling.risk_score import RiskScore
from survbag.survival.cox import fit_cox
from survbag.survival.exponential import fit_exponential
from survbag.survival.partial_likelihood import EfronSets, PartialLikelihood

OUTLYING = 3  # standard deviations
# Past these sizes there are too many products to estimate, or trees can find them unaided.
MOST_PAIRED_COLUMNS, MOST_PAIRED_ROWS = 12, 2000
# The variance that a block of columns adds to the log hazard ratio has a log-normal prior,
# here as its median and the standard deviation of its log.
LINEAR_VARIANCE, PRODUCT_VARIANCE = (0.5, 1.3), (0.03, 2.0)
VARIANCES = np.geomspace(0.002, 3, 20)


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
    return RiskScore.of(design, scaling, scaling.scale * given)


def exponential_score(sample: Sample) -> RiskScore:
    """Fit an exponential regression, with a standard normal prior on standardised effects."""
    matrix = sample.design.expand(sample.values)
    scaling = Scaling.learn(matrix, sample.weight)
    X, axes = _narrow(scaling.standardise(matrix))
    coef = fit_exponential(X, sample.time, sample.event, sample.weight, penalty=1.0)
    return RiskScore.of(sample.design, scaling, coef if axes is None else axes @ coef)


def cox_score(sample: Sample) -> RiskScore:
    """Fit a Cox model on the columns and their products, shrinking each block by its evidence."""
    matrix = sample.design.expand(sample.values)
    scaling = _robust_scaling(matrix, sample.weight)
    standard = scaling.standardise(matrix.clip(scaling.low, scaling.high))
    numeric = np.flatnonzero(~scaling.binary & ~scaling.constant)
    if len(numeric) > MOST_PAIRED_COLUMNS or len(sample) > MOST_PAIRED_ROWS:
        numeric = numeric[:0]
    pairs = numeric[np.argwhere(np.tri(len(numeric)))]
    unit = np.where(pairs[:, 0] == pairs[:, 1], np.sqrt(0.5), 1.0)
    products = standard[:, pairs[:, 0]] * standard[:, pairs[:, 1]] * unit
    products -= sample.weight @ products / sample.weight.sum()

    linear, axes = _narrow(standard)
    # Products keep only what the columns cannot explain, so that each block has its own evidence.
    weighted = linear.T * sample.weight
    overlap = np.linalg.solve(weighted @ linear + 3 * np.eye(len(weighted)), weighted @ products)
    products -= linear @ overlap
    sets = EfronSets.of(sample.time, sample.event, sample.weight)
    linear_sd = _coefficient_sd(sets, linear, standard.shape[1], *LINEAR_VARIANCE)
    product_sd = _coefficient_sd(sets, products, len(pairs), *PRODUCT_VARIANCE)
    X = np.hstack([linear * linear_sd, products * product_sd])
    fitted = fit_cox(X, sample.time, sample.event, sample.weight, penalty=1.0).coef
    pair_coef = fitted[linear.shape[1] :] * product_sd
    coef = fitted[: linear.shape[1]] * linear_sd - overlap @ pair_coef
    coef = coef if axes is None else axes @ coef
    return RiskScore.of(sample.design, scaling, coef, pairs, pair_coef * unit)


def _robust_scaling(matrix: np.ndarray, weight: np.ndarray) -> Scaling:
    """Hold outliers in, and scale binary columns by range, so that rare levels gain no reach."""
    scaling = Scaling.learn(matrix, weight)
    reach = np.where(scaling.binary, np.inf, OUTLYING * scaling.scale)
    return replace(
        scaling.for_ridge(),
        low=np.maximum(scaling.low, scaling.center - reach),
        high=np.minimum(scaling.high, scaling.center + reach),
    )


def _narrow(X: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Rotate wide columns onto axes that span the rows, where a ridge solution lies."""
    if X.shape[1] <= len(X):
        return X, None
    axes, triangle = np.linalg.qr(X.T)
    return triangle.T, axes


def _coefficient_sd(
    sets: EfronSets, X: np.ndarray, n_columns: int, median: float, spread: float
) -> float:
    """Estimate the size of a block's coefficients by the posterior mean of its log variance.

    The evidence is that of the partial likelihood's quadratic approximation at 0. A posterior
    mean is steadier in small samples than the maximum, which often leaps to no effect at all.
    """
    if n_columns == 0:
        return 0.0
    likelihood = PartialLikelihood(sets, np.ascontiguousarray(X[sets.order]), np.zeros(X.shape[1]))
    curvature, axes = np.linalg.eigh(likelihood.information())
    variance = VARIANCES[:, None] / n_columns
    gain = 1 + variance * curvature.clip(0)
    evidence = (variance * (likelihood.score() @ axes) ** 2 / gain - np.log(gain)).sum(axis=1)
    log_posterior = (evidence - (np.log(VARIANCES / median) / spread) ** 2) / 2
    posterior = np.exp(log_posterior - log_posterior.max())
    return np.sqrt(np.exp(posterior @ np.log(VARIANCES) / posterior.sum()) / n_columns)
