import tracemalloc
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator
from sklearn.model_selection import LeaveOneOut

import survbag as sb
from survbag.survival.curves import Curve

FORMULA = "Surv(time, status) ~ age + noise + stage"
TIMES = [5.0, 20.0]


class FlatCurve:
    x = np.array([0.0, 1.0])

    def __init__(self, value):
        self.value = value

    def __call__(self, times):
        return np.full(len(times), self.value)


class Guess(BaseEstimator):
    """Another package's estimator, which predicts noise and records the ages that it trained on."""

    trained_on: ClassVar = []

    def __init__(self, random_state=None):
        self.random_state = random_state

    def fit(self, X, y):
        self.trained_on.append(set(X["age"]))
        return self

    def predict(self, X):
        return np.random.default_rng(self.random_state).random(len(X))

    def predict_survival_function(self, X):
        return [FlatCurve(1 - risk) for risk in self.predict(X)]


def estimates(result, model):
    return result.scores[result.scores["model"] == model].groupby("metric")["estimate"].agg(list)


def outcome(data):
    return sb.Surv(data["time"], data["status"])


def test_a_test_set_is_scored_as_the_metrics_score_it(make_cohort):
    train, test = make_cohort(), make_cohort(70, seed=1)
    train["w"], test["w"] = np.arange(90) % 3 + 0.5, np.arange(70) % 4
    result = sb.compare(
        {"cox": sb.Cox()}, FORMULA, train, test=test, times=TIMES, sample_weight="w"
    )
    fit = sb.Cox().fit(FORMULA, train, sample_weight="w")
    y, risk, survival = outcome(test), fit.predict(test), fit.predict_survival(test, TIMES)
    null = sb.KaplanMeier().fit(FORMULA, test, sample_weight="w").predict_survival(test, TIMES)
    grid, m, w = result.prediction_error.index, sb.metrics, {"sample_weight": test["w"]}
    on_grid = fit.predict_survival(test, grid)
    expected = {
        "concordance": m.concordance(y, risk, **w),
        "uno_concordance": m.uno_concordance(y, risk, 20, **w),
        "integrated_brier": m.integrated_brier_score(y, on_grid, grid, **w),
        "auc": m.time_dependent_auc(y, 1 - survival, TIMES, **w),
        "brier": m.brier_score(y, survival, TIMES, **w),
        "gain": 1 - m.brier_score(y, survival, TIMES, **w) / m.brier_score(y, null, TIMES, **w),
        "calibration_slope": m.calibration_slope(y, survival, TIMES, **w),
        "observed_expected": m.observed_expected(y, survival, TIMES, **w),
    }
    for metric, value in expected.items():
        assert_allclose(estimates(result, "cox")[metric], value, rtol=1e-7, err_msg=metric)
    assert_allclose(result.prediction_error["cox"], m.brier_score(y, on_grid, grid, **w))


def test_cross_validation_equals_a_loop_by_hand(make_cohort):
    data, fold = make_cohort(), np.arange(90) % 3
    result = sb.compare({"cox": sb.Cox()}, FORMULA, data, cv=fold, times=TIMES)
    survival, concordances = np.empty((90, 2)), []
    for k in range(3):
        fit = sb.Cox().fit(FORMULA, data[fold != k])
        survival[fold == k] = fit.predict_survival(data[fold == k], TIMES)
        concordances.append(fit.score(data[fold == k]))
    scores = estimates(result, "cox")
    assert_allclose(scores["brier"], sb.metrics.brier_score(outcome(data), survival, TIMES))
    pooled = np.average(concordances, weights=result.folds["comparable_pairs"])
    assert_allclose(scores["concordance"], pooled)


@pytest.mark.parametrize("cv", [2, 30])
def test_pooling_gives_kaplan_meier_no_skill_and_no_penalty(make_cohort, cv):
    result = sb.compare({"null": sb.KaplanMeier()}, FORMULA, make_cohort(), cv=cv, repeats=1)
    for model in ("null", "Kaplan-Meier"):
        scores = estimates(result, model)
        assert_allclose(np.hstack(scores[["concordance", "uno_concordance", "auc"]]), 0.5)
        assert_allclose(np.hstack(scores[["gain", "integrated_gain"]]), 0, atol=1e-12)
        assert np.isnan(scores["calibration_slope"]).all()
    assert len(result.calibration()) == 1


def test_leave_one_out_scores_probabilities_but_ranks_nothing(make_cohort):
    result = sb.compare({"cox": sb.Cox()}, FORMULA, make_cohort(30), cv=LeaveOneOut())
    scores = estimates(result, "cox")
    assert np.isnan(np.hstack(scores[["concordance", "auc", "calibration_slope"]])).all()
    assert np.isfinite(np.hstack(scores[["brier", "integrated_gain", "observed_expected"]])).all()
    assert "30 of 30 folds, left out of C" in str(result)
    assert result.calibration()["rows"].tolist() == [30]


def test_folds_without_events_are_counted(make_cohort):
    data = make_cohort(20).assign(time=np.arange(1, 21), status=np.arange(20) == 3)
    result = sb.compare({"cox": sb.Cox()}, FORMULA, data, cv=4, repeats=1, random_state=0)
    assert sorted(result.folds["training_events"]) == [0, 1, 1, 1]
    assert (result.folds["comparable_pairs"] == 0).sum() == 3
    assert "No event to train on: 1 of 4 folds" in str(result)
    assert np.isfinite(estimates(result, "cox")["brier"]).all()


def test_models_share_folds_that_keep_subjects_together(make_cohort):
    data = make_cohort().assign(id=np.arange(90) // 3)
    Guess.trained_on.clear()
    sb.compare({"a": Guess(), "b": Guess()}, FORMULA, data, groups="id", repeats=2, n_jobs=1)
    assert len(Guess.trained_on) == 20
    assert Guess.trained_on[:10] == Guess.trained_on[10:]
    for ages in Guess.trained_on:
        assert sorted(data["age"].isin(ages).groupby(data["id"]).sum()) == [0] * 6 + [3] * 24


def test_copies_of_a_subject_do_not_narrow_intervals(make_cohort):
    train, test = make_cohort().assign(id=range(90)), make_cohort(seed=1).assign(id=range(90))
    once, twice = (
        sb.compare(sb.Cox(), FORMULA, train, test=rows, groups="id", times=TIMES).scores
        for rows in (test, pd.concat([test, test]))
    )
    pd.testing.assert_frame_equal(once, twice, atol=1e-9)


def test_weights_score_as_a_subjects_repeated_rows(make_cohort):
    data = make_cohort().assign(id=range(90), w=np.arange(90) % 4, fold=np.arange(90) % 3)
    copies = data.loc[data.index.repeat(data["w"])]
    weighted = sb.compare(sb.KaplanMeier(), FORMULA, data, cv=data["fold"], sample_weight="w")
    repeated = sb.compare(sb.KaplanMeier(), FORMULA, copies, cv=copies["fold"], groups="id")
    pd.testing.assert_frame_equal(weighted.scores, repeated.scores, atol=1e-9)


def test_one_seed_gives_one_result_and_own_seeds_are_kept(make_cohort):
    models = {"free": Guess(), "seeded": Guess(7)}

    def run(**options):
        return sb.compare(models, FORMULA, make_cohort(), cv=np.arange(90) % 3, **options)

    first, other = run(random_state=1, n_jobs=1), run(random_state=2)
    pd.testing.assert_frame_equal(first.scores, run(random_state=1, n_jobs=2).scores)
    assert estimates(first, "seeded")["brier"] == estimates(other, "seeded")["brier"]
    assert estimates(first, "free")["brier"] != estimates(other, "free")["brier"]
    assert models["free"].random_state is None


def test_differences_are_paired(make_cohort):
    models = {"a": sb.Cox(), "b": sb.Cox(), "guess": Guess()}
    result = sb.compare(models, FORMULA, make_cohort(), random_state=0)
    twins = result.differences.query("model == 'b' and reference == 'a'")
    assert len(twins) == 10
    assert (twins[["estimate", "lower", "upper"]] == 0).all(axis=None)
    row = result.differences.query("model == 'a' and reference == 'guess'").iloc[0]
    a, guess = (estimates(result, name)["concordance"][0] for name in ("a", "guess"))
    assert 0 < row["lower"] < row["estimate"] == pytest.approx(a - guess)


def test_default_times_are_rounded_and_within_follow_up():
    data = pd.DataFrame({"time": np.arange(1, 102) * 1.2345, "status": 1, "x": np.arange(101) % 7})
    result = sb.compare(sb.KaplanMeier(), "Surv(time, status) ~ x", data, repeats=1)
    assert result.times.tolist() == [50.6, 99.9]


def test_missing_outcomes_are_dropped_on_request_and_counted(make_cohort):
    train, test = make_cohort(), make_cohort(50, seed=1)
    train.loc[:2, "time"] = test.loc[:1, "time"] = np.nan
    result = sb.compare(sb.Cox(), FORMULA, train, test=test, na_action="omit")
    clean = sb.compare(sb.Cox(), FORMULA, train[3:], test=test[2:])
    pd.testing.assert_frame_equal(result.scores, clean.scores)
    assert "3 more rows dropped" in str(result)
    assert "2 more rows dropped" in str(result)


def test_arrays_and_timedeltas_give_the_formulas_scores(make_cohort):
    train, test = make_cohort(), make_cohort(seed=1)
    X, new = (data[["age", "noise"]].to_numpy() for data in (train, test))
    arrays = sb.compare(sb.Cox(), X, outcome(train), test=(new, outcome(test)), times=TIMES)
    train, test = (data.assign(time=pd.to_timedelta(data["time"], "D")) for data in (train, test))
    formula, times = "Surv(time, status) ~ age + noise", pd.to_timedelta(TIMES, "D")
    durations = sb.compare(sb.Cox(), formula, train, test=test, times=times)
    pd.testing.assert_frame_equal(arrays.scores, durations.scores)
    assert "days" in str(durations)


def test_memory_is_linear_in_rows(make_cohort):
    peaks = []
    for n_rows in (100, 1000, 4000):
        data = make_cohort(n_rows).assign(time=lambda rows: rows.time + rows.age / 1000 + 1)
        tracemalloc.start()
        sb.compare(sb.Cox(), FORMULA, data, repeats=1, n_jobs=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 5 * peaks[1]


@pytest.mark.r
@pytest.mark.parametrize("censoring", ["cox", "hare"])
def test_censoring_models_use_the_covariates(make_cohort, censoring):
    train, test = make_cohort(), make_cohort(200, seed=1)
    result = sb.compare(sb.Cox(), FORMULA, train, test=test, times=TIMES, censoring=censoring)
    survival = sb.Cox().fit(FORMULA, train).predict_survival(test, TIMES)
    options = {"censoring": censoring, "covariates": test[["age", "noise", "stage"]]}
    expected = sb.metrics.brier_score(outcome(test), survival, TIMES, **options)
    assert_allclose(estimates(result, "Cox")["brier"], expected)
    assert not np.allclose(
        expected, sb.metrics.brier_score(outcome(test), survival, TIMES), 0, 1e-7
    )


@pytest.mark.parametrize(
    ("models", "options", "error", "message"),
    [
        ([sb.Cox()], {}, TypeError, "dict of estimators"),
        ({"cox": sb.Cox}, {}, TypeError, r"pass an instance: Cox\(\)"),
        ({"curve": Curve([], [])}, {}, TypeError, "'curve' has no get_params"),
        (sb.Cox(), {"times": [5, 1e6]}, ValueError, "follow-up ends at"),
        (sb.Cox(), {"times": np.linspace(0, 9, 101)}, ValueError, "limit is 100"),
        (sb.Cox(), {"times": 0}, ValueError, "above 0"),
        (sb.Cox(), {"repeats": 0}, ValueError, "repeats"),
        ({"bad": sb.Cox(-1)}, {}, ValueError, "Raised by model 'bad'"),
        (Guess(), {"sample_weight": np.arange(90)}, TypeError, "Guess takes no sample_weight"),
    ],
)
def test_bad_arguments_are_named(make_cohort, models, options, error, message):
    data = make_cohort()
    data.loc[0, ["time", "status"]] = 1000, 0
    with pytest.raises(error, match=message):
        sb.compare(models, FORMULA, data, **options)
