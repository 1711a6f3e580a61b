"""Choosing a prior's weight by the Brier score of rows that the trees did not see."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.sample import Sample
from survbag.metrics.brier import brier_weights, outlives
from survbag.prior.exact import ExactPrior
from survbag.resampling.bootstraps import HEAVIEST_DEFAULT_PRIOR
from survbag.resampling.folds import make_splits
from survbag.survival.curves import thin

N_FOLDS = 5
# One row in five is probed, within these bounds.
LEAST_PROBED_ROWS, MOST_PROBED_ROWS = 500, 5000
PROBED_SHARES = np.linspace(0.1, 0.8, 8)
# How far the best weight is expected to lie from the first guess.
WEIGHT_SD = 0.4

# From a setting, training rows, new rows' values and times, to the new rows' curves.
FitAndPredict = Callable[[float, Sample, np.ndarray, np.ndarray], np.ndarray]


def brier_by_setting(
    curves: FitAndPredict, settings: Sequence[float], sample: Sample, rng: np.random.Generator
) -> np.ndarray:
    """Average each setting's held-out Brier score up to the 80th percentile of follow-up."""
    sample = sample.take(np.flatnonzero(sample.weight))
    times = np.linspace(0, np.quantile(sample.time, 0.8), 31)[1:]
    censoring = BoundKaplanMeier.of(sample.time, sample.event)
    errors = np.zeros(len(settings))
    for train, rows in make_splits(N_FOLDS, sample.event, sample.groups, rng):
        training, held_out = sample.take(train), sample.take(rows)
        G = censoring.fit(np.bincount(train, training.weight, len(sample)))
        weights = brier_weights(G, rows, held_out.time, held_out.event, times)
        alive = outlives(held_out.time, held_out.event, times)
        for place, setting in enumerate(settings):
            survival = curves(setting, training, held_out.values, times)
            errors[place] += held_out.weight @ (weights * (alive - survival) ** 2).mean(axis=1)
    return errors / sample.weight.sum()


def reweigh(
    prior: ExactPrior, trees: Callable[[np.ndarray, np.ndarray], np.ndarray], sample: Sample
) -> ExactPrior:
    """Move the prior's weight towards the one of least Brier score, as far as the noise warrants.

    `trees` takes rows and times, and gives out-of-bag curves or NaN. A prior that was fitted to
    these rows looks better than it is, which is why its weight has a ceiling.
    """
    rows = np.flatnonzero(sample.weight)
    rows = rows[np.lexsort((sample.time[rows], sample.event[rows]))]
    times = np.quantile(sample.time[rows], PROBED_SHARES)
    n_probed = min(max(len(rows) // 5, LEAST_PROBED_ROWS), MOST_PROBED_ROWS)
    rows = rows[thin(np.arange(len(rows)), n_probed)]
    G = BoundKaplanMeier.of(sample.time, sample.event).fit(sample.weight)
    time, event = sample.time[rows], sample.event[rows]
    weights = brier_weights(G, rows, time, event, times) * sample.weight[rows, None]
    own = prior.survival(sample.values[rows], times)
    gap = np.nan_to_num(own - trees(rows, times))
    errors = outlives(time, event, times) - own + (1 - prior.weight) * gap
    # Least squares of the errors on the gap, with a variance that allows for whole subjects.
    slopes, curvature = (weights * gap * errors).sum(axis=1), (weights * gap**2).sum()
    if curvature == 0:
        return prior
    subject = rows if sample.groups is None else sample.groups[rows]
    noise = (np.bincount(subject, slopes - slopes.mean()) ** 2).sum()
    weight = prior.weight + slopes.sum() / (curvature + noise / curvature / WEIGHT_SD**2)
    return replace(prior, weight=float(np.clip(weight, 0, HEAVIEST_DEFAULT_PRIOR)))
