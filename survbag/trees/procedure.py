"""The whole procedure: choose the prior's weight and the leaves' size, grow, and mix."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from survbag.inputs.sample import Sample
from survbag.metrics.pairs import harrell
from survbag.prior.priors import RegressionPrior
from survbag.resampling.bootstraps import Bootstrap, Proper, make_bootstrap
from survbag.trees.ensemble import ROWS_PER_BATCH, Growth, grow_forest
from survbag.trees.forest import Forest
from survbag.trees.importance import gain_shares
from survbag.trees.oblique import blurred
from survbag.trees.out_of_bag import MOST_CURVE_TREES, out_of_bag_curves, out_of_bag_risk
from survbag.trees.tuning import brier_by_setting, reweigh

# Fewer events say too little about the best weight to move it.
LEAST_REVISING_EVENTS = 50
# Rows times trees. Few trees are cheap to probe, and noisy enough to need more rows.
MOST_PROBES = 500_000
CV_WEIGHTS, CV_TREES = (0.0, 0.25, 0.5, 0.75, 0.9), 50
# With more events a forest errs mostly by bias, which more columns at a node cut, not more trees.
MANY_EVENTS = 12_000
MOST_TREES, LEAST_TREES, MOST_GREED = 200, 30, 2


@dataclass(frozen=True)
class Settings:
    """An estimator's arguments, checked; `least_weight` is None for the automatic rule."""

    n_trees: int
    bootstrap: str | None
    proper: Proper
    cross_validate: bool
    n_tried: int
    least_weight: float | None
    oob_score: bool
    seed: np.random.SeedSequence
    n_jobs: int | None

    def revises_weight(self, sample: Sample) -> bool:
        """Tell whether the trees' out-of-bag curves have a say in the prior's weight."""
        automatic = self.bootstrap == "proper" and self.proper.weight is None and self.proper.exact
        return automatic and not self.cross_validate and sample.n_events >= LEAST_REVISING_EVENTS


class ForestFit(NamedTuple):
    """A forest, and what was learnt on the way. `gains` has a row for each variable."""

    forest: Forest
    gains: np.ndarray
    prior_weight: float
    least_weight: float
    cv_brier: np.ndarray | None
    oob_score: float | None


def automatic_trees(sample: Sample) -> int:
    """Grow fewer trees where leaves hold many events, and so each tree is steady."""
    return max(round(MOST_TREES / _plenty(sample)), LEAST_TREES)


def greed(sample: Sample) -> float:
    """Say how many times more columns a node should try, as many events make its choice surer."""
    return min(_plenty(sample) ** (1 / 3), MOST_GREED)


def _plenty(sample: Sample) -> float:
    return max(sample.n_events / MANY_EVENTS, 1)


def fit_forest(sample: Sample, settings: Settings) -> ForestFit:
    """Fit trees, and their prior."""
    errors, weight, oob_score = None, settings.proper.weight, None
    if settings.cross_validate:
        few = replace(settings, n_trees=min(settings.n_trees, CV_TREES))
        rng = np.random.default_rng(settings.seed)
        errors = brier_by_setting(partial(_predict, few), CV_WEIGHTS, sample, rng)
        weight = CV_WEIGHTS[errors.argmin()]
    (forest, gains, unseen), weight, least_weight = _grow(settings, weight, sample)
    if prior := forest.prior:
        if settings.revises_weight(sample):
            trees = partial(out_of_bag_curves, forest, unseen, sample.values)
            most_rows = MOST_PROBES // min(settings.n_trees, MOST_CURVE_TREES)
            prior = reweigh(prior, trees, sample, most_rows)
        forest, gains, weight = replace(forest, prior=prior), prior.mix_gains(gains), prior.weight
    if settings.oob_score:
        risk = out_of_bag_risk(forest, unseen, sample.values)
        oob_score = harrell(sample.outcome, np.nan_to_num(risk), sample.weight * ~np.isnan(risk))
    return ForestFit(forest, gain_shares(gains, sample), weight, least_weight, errors, oob_score)


def _grow(settings: Settings, weight: float | None, sample: Sample) -> tuple[Growth, float, float]:
    """Grow trees beside a prior of this weight; also give the weight and the leaves' size."""
    proper = replace(settings.proper, weight=weight)
    bootstrap = make_bootstrap(settings.bootstrap, sample, proper, ROWS_PER_BATCH)
    least = settings.least_weight or _least_weight(sample, bootstrap)
    batches = bootstrap.batches(settings.n_trees, settings.seed)
    # The other forests are published estimators, defined by their leaves' Nelson-Aalen hazards.
    tails = settings.bootstrap == "proper" and proper.exact
    prior, score = bootstrap.prior, None
    if tails and proper.prior.is_default and isinstance(prior, RegressionPrior):
        score = blurred(prior.scores, sample, np.random.default_rng(settings.seed))
    growth = grow_forest(
        sample, bootstrap, batches, settings.n_tried, least, settings.n_jobs, tails, score
    )
    return growth, bootstrap.prior_weight, least


def _least_weight(sample: Sample, bootstrap: Bootstrap) -> float:
    # Beside a heavy prior, trees add most by following the data closely.
    fineness = min(1, 2 * (1 - bootstrap.prior_weight)) if bootstrap.mixes_prior else 1
    coarse = sample.weight.sum() / (2 * math.sqrt(max(1, sample.n_events)))
    return max(3.0 * max(fineness, 0.5), fineness * coarse)


def _predict(
    settings: Settings, weight: float, training: Sample, values: np.ndarray, times: np.ndarray
) -> np.ndarray:
    return _grow(settings, weight, training)[0].forest.curves(values, times, settings.n_jobs)
