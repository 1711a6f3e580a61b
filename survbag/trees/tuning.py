"""Choosing a prior's weight by the Brier score of rows that the trees did not see."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.sample import Sample
from survbag.metrics.scorer import Scorer
from survbag.prior.exact import ExactPrior
from survbag.resampling.bootstraps import HEAVIEST_DEFAULT_PRIOR
from survbag.resampling.folds import make_splits
from survbag.survival.curves import spaced
from survbag.survival.horizon import automatic_horizon
from survbag.trees.life_table import LifeTable

N_FOLDS = 5
# One row in five is probed, and at least so many.
LEAST_PROBED_ROWS = 500
# Of the times up to the horizon.
PROBED_SHARES = np.arange(1, 9) / 8
# How far the best weight is expected to lie from the first guess.
WEIGHT_SD = 0.4

# From a setting, training rows, new rows' values and times, to the new rows' curves.
FitAndPredict = Callable[[float, Sample, np.ndarray, np.ndarray], np.ndarray]


def brier_by_setting(
    curves: FitAndPredict, settings: Sequence[float], sample: Sample, rng: np.random.Generator
) -> np.ndarray:
    """Average each setting's held-out Brier score up to the horizon, or over a life table."""
    sample = sample.take(np.flatnonzero(sample.weight))
    if table := None if sample.outcome.entry is None else LifeTable.of(sample):
        times, total = table.times, table.seen.sum(axis=0) @ sample.weight
    else:
        times = np.linspace(0, automatic_horizon(sample.outcome, sample.weight), 31)[1:]
        censoring, total = BoundKaplanMeier(sample.outcome), len(times) * sample.weight.sum()
    errors = np.full(len(settings), -table.excess if table else 0.0)
    for train, rows in make_splits(N_FOLDS, sample.outcome.event, sample.groups, rng):
        training, held_out = sample.take(train), sample.take(rows)
        if table:
            residuals = table.take(rows).residuals
        else:
            G = censoring.fit(sample.weights.only(train).values)
            residuals = (
                Scorer.of(sample.outcome, sample.weight, G).take(rows).status(times).residuals
            )
        for place, setting in enumerate(settings):
            survival = curves(setting, training, held_out.values, times)
            errors[place] += (residuals(survival.T) ** 2).sum()
    return errors / (total or 1.0)


def reweigh(
    prior: ExactPrior,
    trees: Callable[[np.ndarray, np.ndarray], np.ndarray],
    sample: Sample,
    most_rows: int,
) -> ExactPrior:
    """Move the prior's weight towards the one of least Brier score, as far as the noise warrants.

    `trees` takes rows and times, and gives out-of-bag curves or NaN. A prior that was fitted to
    these rows looks better than it is, which is why its weight has a ceiling.
    """
    rows = np.flatnonzero(sample.weight)
    rows = rows[np.lexsort((sample.outcome.time[rows], sample.outcome.event[rows]))]
    time = sample.outcome.time[rows]
    n_probed = min(max(len(rows) // 5, LEAST_PROBED_ROWS), most_rows)
    rows = spaced(rows, n_probed)
    if sample.outcome.entry is None:
        horizon = automatic_horizon(sample.outcome, sample.weight)
        times = np.quantile(time[time <= horizon], PROBED_SHARES)
        residuals = Scorer.of(sample.outcome, sample.weight).take(rows).status(times).residuals
    else:
        table = LifeTable.of(sample).take(rows)
        times, residuals = table.times, table.residuals
    own = residuals(prior.survival(sample.values[rows], times).T)
    gap = np.nan_to_num(residuals(trees(rows, times).T) - own)
    # Least squares of the errors on the gap, with a variance that allows for whole subjects.
    slopes, curvature = (gap * (own + (1 - prior.weight) * gap)).sum(axis=0), (gap**2).sum()
    if curvature == 0:
        return prior
    noise = (np.bincount(sample.subject[rows], slopes - slopes.mean()) ** 2).sum()
    weight = prior.weight + slopes.sum() / (curvature + noise / curvature / WEIGHT_SD**2)
    return replace(prior, weight=float(np.clip(weight, 0, HEAVIEST_DEFAULT_PRIOR)))
