from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from survbag.censoring.base import CensoringSurvival
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.outcome import Outcome
from survbag.metrics.intervals import Intervals
from survbag.metrics.scorer import Scorer
from tests.reference import from_r

REFERENCE = from_r("metrics")
TIMES = np.array(REFERENCE["times"])


@dataclass(frozen=True)
class ExponentialCensoring(CensoringSurvival):
    rate: np.ndarray

    def unfloored(self, rows, times):
        return np.exp(-self.rate[rows, None] * times)


def make_scorer(time, event, weight=None, fold=None):
    time, event, rows = np.array(time, float), np.array(event, bool), np.arange(len(time))
    weight = np.ones(len(time)) if weight is None else np.array(weight, float)
    G = BoundKaplanMeier(Outcome(time, event)).fit(weight)
    return Scorer(
        Outcome(time, event), weight, 0 * rows if fold is None else np.array(fold), rows, G
    )


def random_scorer(rng, n=40):
    time, event = rng.integers(0, 8, n), rng.random(n) < 0.6
    return make_scorer(time, event, rng.uniform(0.5, 2, n), rng.integers(0, 3, n))


def any_scorer(rng, late, n_causes, n=40):
    time, cause = rng.integers(1, 8, n) * 1.0, rng.integers(1, n_causes + 1, n)
    entry = np.floor(time * rng.random(n) * (rng.random(n) < 0.7)) if late else None
    outcome = Outcome(time, cause * (rng.random(n) < 0.6), entry)
    return replace(Scorer.of(outcome, rng.uniform(0.5, 2, n)), fold=rng.integers(0, 3, n))


def share_of_pairs(scorer, risk, pair_weight):
    pair_weight = pair_weight * (scorer.fold[:, None] == scorer.fold)
    return np.average((np.sign(risk[:, None] - risk) + 1) / 2, weights=pair_weight)


def norm(estimate):
    return np.linalg.norm(estimate.influence)


@pytest.mark.parametrize("seed", range(10))
def test_ranking_scores_equal_a_count_of_all_pairs(seed):
    rng = np.random.default_rng(seed)
    rate, risk = rng.uniform(0, 0.2, 40), rng.integers(0, 6, 40)
    scorer = replace(random_scorer(rng), G=ExponentialCensoring(1e-9, Counter(), rate))
    time, event, weight = scorer.outcome.time, scorer.outcome.event, scorer.weight
    later = (time[:, None] < time) | ((time[:, None] == time) & ~event)
    comparable = np.outer(weight * event, weight) * later
    assert_allclose(scorer.harrell(risk).value, share_of_pairs(scorer, risk, comparable))
    uno = comparable * np.exp((rate[:, None] + rate) * time[:, None]) * (time <= 5)[:, None]
    assert_allclose(scorer.uno(risk, 5).value, share_of_pairs(scorer, risk, uno))
    cases = weight * event * (time <= 4) * np.exp(rate * time)
    controls = weight * (time > 4) * np.exp(rate * 4)
    auc = share_of_pairs(scorer, risk, np.outer(cases, controls))
    assert_allclose(scorer.auc(risk, 4).value, auc)


@pytest.mark.parametrize("seed", range(10))
def test_pairs_with_late_entry_and_competing_events_equal_a_count_of_all(seed):
    rng = np.random.default_rng(seed)
    rate, risk = rng.uniform(0, 0.2, 40), rng.integers(0, 6, 40)
    scorer = replace(any_scorer(rng, True, 2), G=ExponentialCensoring(1e-9, Counter(), rate))
    outcome, weight = scorer.outcome, scorer.weight
    time, case, other = outcome.time, outcome.cause == 1, outcome.cause == 2
    at = time[:, None]
    at_risk = (outcome.entry < at) & ((at < time) | ((at == time) & ~case))
    comparable = np.outer(weight * case, weight) * (at_risk | (other & (time < at)))
    assert_allclose(scorer.harrell(risk).value, share_of_pairs(scorer, risk, comparable))
    uno = comparable * np.exp(rate[:, None] * at + rate * np.minimum(at, time)) * (at <= 5)
    assert_allclose(scorer.uno(risk, 5).value, share_of_pairs(scorer, risk, uno))
    inverse = weight * np.exp(rate * np.minimum(time, 4))
    controls = np.where(time > 4, outcome.entry <= 4, other)
    auc = share_of_pairs(scorer, risk, np.outer(inverse * case * (time <= 4), inverse * controls))
    assert_allclose(scorer.auc(risk, 4).value, auc)


@pytest.mark.parametrize("late", [False, True])
def test_unos_concordance_on_many_rows_is_near_a_count_of_all_pairs(late):
    rng = np.random.default_rng(0)
    x = rng.normal(size=2500)
    rate = np.exp(0.7 * x) / 2
    time, end = rng.exponential(np.exp(-x)), rng.exponential(1 / rate)
    time, event = np.minimum(time, end), time < end
    entry = time * rng.random(2500) * (rng.random(2500) < 0.5)
    outcome = Outcome(time, event, entry if late else None)
    scorer = Scorer.of(outcome, np.ones(2500), ExponentialCensoring(1e-9, Counter(), rate))
    at = time[:, None]
    comparable = (event & (time <= 2))[:, None] * (at < time) * (outcome.start < at)
    exact = share_of_pairs(scorer, x, comparable * np.exp((rate[:, None] + rate) * at.clip(0, 2)))
    assert_allclose(scorer.uno(x, 2).value, exact, atol=3e-4)


def test_unos_concordance_outlasts_a_curve_that_ends_before_most_enter():
    outcome = Outcome(np.array([1.0, 3, 4, 5]), np.ones(4, bool), np.array([0.0, 2, 2, 2]))
    scorer = Scorer.of(outcome, np.ones(4), ExponentialCensoring(1e-9, Counter(), np.zeros(4)))
    assert_allclose(scorer.uno(np.array([0.0, 2, 3, 1]), 4).value, 2 / 3)


def test_scores_without_influences_have_the_same_values():
    rng = np.random.default_rng(0)
    full = replace(
        any_scorer(rng, True, 2), G=ExponentialCensoring(1e-9, Counter(), rng.random(40))
    )
    (plain, order), x = full.for_values(), rng.random(40)
    for score in (Scorer.uno, Scorer.auc, Scorer.brier):
        assert_allclose(score(plain, x[order], 5).value, score(full, x, 5).value)


@pytest.mark.parametrize(("late", "n_causes"), [(False, 1), (True, 2)])
@pytest.mark.parametrize(
    "score",
    [
        lambda scorer, survival: scorer.harrell(-survival),
        lambda scorer, survival: scorer.uno(-survival, 5),
        lambda scorer, survival: scorer.auc(-survival, 4),
        lambda scorer, survival: scorer.auc(-survival, 7),
        lambda scorer, survival: scorer.brier(survival, 4),
        lambda scorer, survival: scorer.brier(survival, 7),
        lambda scorer, survival: scorer.observed_expected(survival, 4.5),
        lambda scorer, survival: scorer.observed_expected(survival, 7),
        lambda scorer, survival: replace(scorer, outcome=scorer.outcome.of_cause(1)).slope(
            survival, 4
        ),
        lambda scorer, survival: scorer.integrated_brier(survival ** TIMES[:, None], TIMES)[0],
    ],
)
def test_influence_is_the_derivative_by_each_rows_weight(score, late, n_causes):
    rng = np.random.default_rng(0)
    scorer, survival = any_scorer(rng, late, n_causes), rng.random(40)

    def nudged(step):
        moved = Scorer.of(scorer.outcome, scorer.weight * np.exp(step))
        return score(replace(moved, fold=scorer.fold), survival).value

    slopes = [(nudged(step) - nudged(-step)) / 2e-3 for step in 1e-3 * np.eye(40)]
    assert_allclose(score(scorer, survival).influence, slopes, atol=2e-6)


def test_scores_by_fold_and_standard_errors_equal_survival():
    expected = REFERENCE["tied"]
    data = pd.DataFrame(expected["data"])
    x = data.x.to_numpy()
    for name, options in [("harrell", {}), ("harrell_by_fold", {"fold": data.fold})]:
        harrell = make_scorer(data.time, data.status, **options).harrell(x)
        assert_allclose([harrell.value, norm(harrell)], list(expected[name].values()), rtol=1e-10)
    scorer = make_scorer(data.time, data.status, data.weight, data.fold)
    slopes = [scorer.slope(np.exp(-np.exp(x) * at / 7), at) for at in TIMES]
    assert_allclose([s.value for s in slopes], expected["slope_weighted_by_fold"]["value"], 1e-7)
    assert_allclose([norm(s) for s in slopes], expected["slope_weighted_by_fold"]["se"], 1e-6)


def test_standard_errors_are_close_to_risk_regression():
    expected = REFERENCE["untied"]
    data = pd.DataFrame(expected["data"])
    scorer, x = make_scorer(data.time, data.status), data.x.to_numpy()
    error = Intervals.of(scorer.rows, scorer.fold, 0.0).standard_error
    brier = [error(scorer.brier(np.exp(-np.exp(x) * at / 7), at)) for at in TIMES]
    assert_allclose(brier, expected["score"]["brier_se"], rtol=0.005)
    auc = [error(scorer.auc(x, at)) for at in TIMES]
    assert_allclose(auc, expected["score"]["auc_se"], rtol=0.005)


@pytest.mark.parametrize("n_folds", [15, 5])
def test_errors_by_centre_match_the_spread_of_scores(n_folds):
    rng, centre = np.random.default_rng(0), np.arange(600) % 15
    intervals, found = Intervals.of(centre, centre % n_folds, training_ratio=0), []
    for _ in range(200):
        x = rng.normal(size=600)
        time = rng.exponential(np.exp(-rng.normal(0.8, 0.3, 15)[centre] * x))
        scorer = make_scorer(time, np.ones(600), fold=centre % n_folds)
        scores = replace(scorer, grouped=True).harrell(x), replace(scorer, grouped=True).auc(x, 1)
        found.append([(score.value, intervals.standard_error(score)) for score in scores])
    values, errors = np.array(found).T
    assert_allclose(errors.mean(axis=1), values.std(axis=1), rtol=0.15)
