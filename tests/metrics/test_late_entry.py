"""Scores under delayed entry, against those of the whole population, which R cannot give."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from survbag.censoring.models import censoring_model
from survbag.inputs.followup import read_outcome
from survbag.inputs.labelled import read_survival
from survbag.inputs.outcome import Outcome
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer

AT = 9.0
CENSORING = {
    "after entry": lambda rng, entry: entry + rng.exponential(12, len(entry)),
    # As in a cohort on the age scale, nobody is followed from the start to the horizon.
    "soon after entry": lambda rng, entry: entry + rng.uniform(2, 4, len(entry)),
    "at an age": lambda rng, entry: rng.uniform(0, 30, len(entry)),
}


def population(rng, n):
    x = rng.normal(size=n)
    return x, 10 * np.sqrt(rng.exponential(np.exp(-0.8 * x))), 1 + (rng.random(n) < 0.3)


def cohort(rng, n, censoring, delay=0.0):
    x, time, cause = population(rng, n)
    entry = (rng.normal(3, 5, n) + delay * x).clip(0)
    end = CENSORING[censoring](rng, entry)
    seen = entry < np.minimum(time, end)
    return x[seen], sb.Surv(
        np.minimum(time, end)[seen], (cause * (time <= end))[seen], entry[seen], 0
    )


def scores(scorer, x):
    free = 0.3 + 0.7 * np.exp(-np.exp(0.8 * x) * (AT / 10) ** 2)
    return (
        scorer.brier(free, AT),
        scorer.auc(x, AT),
        scorer.uno(x, AT),
        scorer.observed_expected(free, AT),
    )


def values(scorer, x):
    return np.array([score.value for score in scores(scorer, x)])


@cache
def truth():
    x, time, cause = population(np.random.default_rng(0), 100_000)
    return values(Scorer.of(Outcome(time, cause), np.ones(len(x))), x)


@pytest.mark.parametrize("censoring", CENSORING)
def test_scores_are_the_populations_and_intervals_cover_them(censoring):
    rng, found = np.random.default_rng(1), []
    for _ in range(100):
        x, y = cohort(rng, 1000, censoring)
        scorer = Scorer.of(read_outcome(y), np.ones(len(x)))
        intervals = Intervals.of(scorer.rows, scorer.fold, 0.0)
        found.append([list(intervals.describe(score).values()) for score in scores(scorer, x)])
    estimate, error, lower, upper = np.array(found).T
    assert (np.abs(estimate.mean(axis=1) - truth()) < 0.4 * estimate.std(axis=1)).all()
    assert_allclose(error.mean(axis=1), estimate.std(axis=1), rtol=0.2)
    assert ((truth() > lower.T) & (truth() < upper.T)).mean(axis=0).min() >= 0.88


def test_ignoring_entry_would_fail_that():
    x, y = cohort(np.random.default_rng(1), 20_000, "after entry")
    naive = Outcome(y["time"], read_outcome(y).cause)
    assert values(Scorer.of(naive, np.ones(len(x))), x)[3] < 0.9


@pytest.mark.parametrize("delay", [0, 2])
def test_the_adaptive_model_allows_for_entry_that_depends_on_covariates(delay):
    x, y = cohort(np.random.default_rng(2), 30_000, "soon after entry", delay)
    sample, errors = read_survival(x[:, None], y), {}
    for name in ("km", "adaptive"):
        G = censoring_model(name).bind(sample).fit(sample.weight)
        scorer = Scorer.of(sample.outcome, sample.weight, G)
        assert_allclose(scorer.status([3, AT]).weight.sum(axis=1), len(x))
        errors[name] = np.abs(values(scorer, x) - truth())[1]
    assert ("entry depends on 'x1'" in G.choice) == bool(delay)
    assert errors["adaptive"] < 0.02
    assert (errors["km"] > 0.04) == bool(delay)


def test_weights_worked_by_hand():
    # Kaplan-Meier falls to 1/2 at time 2, and by a third at 4. The last row enters too late.
    outcome = Outcome(
        np.array([2.0, 4, 6, 6, 7]), np.array([1, 1, 0, 1, 0]), np.array([0.0, 0, 2, 3, 5])
    )
    weights = Scorer.of(outcome, np.ones(5)).status([2, 4.5]).weight / 5
    assert_allclose(weights, [[1 / 2, 1 / 4, 1 / 4, 0, 0], [1 / 2, 1 / 6, 1 / 6, 1 / 6, 0]])


def test_entry_before_anything_happens_changes_no_weight():
    rng = np.random.default_rng(0)
    time, event, weight = rng.integers(1, 9, 50) * 1.0, rng.random(50) < 0.6, rng.random(50)
    plain, late = (Outcome(time, event, entry) for entry in (None, rng.random(50)))
    weights = [Scorer.of(each, weight).status([1, 4, 8]).weight for each in (plain, late)]
    assert_allclose(*weights)


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (1, {}, "nobody is at risk: the next row enters at 2"),
        (4, {"train": sb.Surv([3, 5], [1, 0])}, "Leave out train"),
        (4, {"censoring": "cox"}, "CoxCensoring cannot make up for delayed entry"),
        (4, {"censoring": "hare"}, "HareCensoring cannot"),
        (4, {"censoring": sb.Cox()}, "CustomCensoring cannot"),
        (4, {"censoring": sb.KaplanMeierCensoring("sinisi")}, "sinisi"),
    ],
)
def test_what_cannot_allow_for_entry_is_refused(times, options, message):
    y = sb.Surv([3, 5, 6], [1, 0, 1], entry=[2, 2.5, 3.5])
    with pytest.raises(ValueError, match=message):
        sb.metrics.brier_score(y, [0.5] * 3, times, covariates=np.eye(3), **options)
