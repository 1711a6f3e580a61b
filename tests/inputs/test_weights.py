"""Weights are relative, and counts repeat rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import KFold, PredefinedSplit

import survbag as sb
from survbag.inputs.labelled import read_classification, read_survival
from survbag.inputs.weights import Weights

QUICK = {"random_state": 0, "n_jobs": 1}
SEARCH = QUICK | {"maxsize": 3, "cv": 3}
FORMULA = "Surv(time, status) ~ arm + stage"
MODELS = {
    "km": (sb.KaplanMeier(), FORMULA),
    "cox": (sb.Cox(), FORMULA),
    "trees": (sb.BaggedSurvivalTrees(n_estimators=6, **QUICK), FORMULA),
    "dsa": (sb.SurvivalDSA(n_estimators=3, **SEARCH), FORMULA),
    "hazard": (sb.HazardDSA(n_estimators=3, **SEARCH), FORMULA),
    "stack": (sb.SurvivalStack({"km": sb.KaplanMeier(), "cox": sb.Cox()}, **QUICK), FORMULA),
    "regressor": (sb.DSARegressor(**SEARCH), "time ~ arm + stage + status"),
    "classifier": (sb.DSAClassifier(**SEARCH), "status ~ arm + stage + time"),
}


@pytest.fixture
def table():
    cells = product(range(2), range(3), range(1, 6), range(2))
    table = pd.DataFrame(cells, columns=["arm", "stage", "time", "status"])
    mean = 2 + 6 * table.status * (1 + table.stage - table.arm / 2) / table.time
    return table.assign(n=np.random.default_rng(0).poisson(mean) * (table.index != 7))


@pytest.fixture
def survey():
    rng = np.random.default_rng(0)
    arm, stage = rng.integers(2, size=80), rng.normal(size=80)
    time, status = rng.exponential(4 * np.exp(-stage)), rng.integers(3, size=80).clip(max=1)
    columns = {"arm": arm, "stage": stage, "time": time, "status": status}
    return pd.DataFrame(columns).assign(w=rng.integers(500, 3001, 80))


def expand(table):
    return table.loc[table.index.repeat(table.n)]


def predictions(name, data, new, **options):
    model, formula = MODELS[name]
    fit = clone(model).fit(formula, data, **options)
    if hasattr(fit, "predict_survival"):
        return fit.predict_survival(new, [2, 4]).to_numpy()
    return getattr(fit, "predict_proba", fit.predict)(new)


def scores(data, **options):
    return sb.compare(sb.Cox(), FORMULA, data, times=[3], **QUICK | options).scores


def test_weights_total_the_effective_sample_size():
    weights = Weights(np.array([1.0, 1, 2, 0]))
    assert_allclose(weights.values, [2 / 3, 2 / 3, 4 / 3, 0])
    assert_array_equal(weights.only(np.array([0, 1])).values, [1, 1, 0, 0])
    assert_array_equal(weights[[2]].values, [1])
    assert_array_equal(Weights(np.full(3, 1e300)).values, 1)
    assert_allclose(Weights(np.ones(4), patient=np.array([0, 1, 0, 1])).values, 0.5)


def test_trials_are_counts_beside_relative_weights():
    data = pd.DataFrame({"yes": [3, 1], "no": [1, 1], "x": [0.5, 0.7]})
    assert_array_equal(read_classification("cbind(yes, no) ~ x", data).weight, [4, 2])
    # Four trials of weight 1 and two of weight 2 are worth 8^2 / 12.
    weight = read_classification("cbind(yes, no) ~ x", data, [0.1, 0.2]).weight
    assert_allclose(weight, [8 / 3, 8 / 3])


@pytest.mark.parametrize("name", MODELS)
def test_any_multiple_of_the_weights_gives_the_same_fit(name, survey):
    whole = predictions(name, survey, survey, sample_weight="w")
    assert_allclose(predictions(name, survey, survey, sample_weight=survey.w * 1.0001e-5), whole)
    equal = predictions(name, survey, survey, sample_weight=np.full(80, 7))
    assert_array_equal(equal, predictions(name, survey, survey))


@pytest.mark.parametrize("name", MODELS)
def test_counts_give_the_fit_of_the_expanded_rows(name, table):
    counted = predictions(name, table, table, counts="n")
    assert_array_equal(counted, predictions(name, expand(table), table))


def test_functions_take_weights_and_counts(table, survey):
    def results(data, **options):
        path = sb.dsa_path("time ~ arm + stage", data, maxsize=2, **options)
        tables = scores(data, repeats=1, **options), sb.cox_screen(FORMULA, data, **options)
        return np.hstack([path[-1].coef, *(t.select_dtypes("number").stack() for t in tables)])

    assert_allclose(results(table, counts="n"), results(expand(table)), atol=1e-12)
    scaled = results(survey, sample_weight=survey.w / 77)
    assert_allclose(results(survey, sample_weight="w"), scaled, atol=1e-9)


def test_a_test_set_and_a_score_take_counts(table):
    counted = scores(table, test=table[::2].assign(status=np.arange(30) % 2), counts="n")
    expanded = scores(expand(table), test=expand(table[::2].assign(status=np.arange(30) % 2)))
    pd.testing.assert_frame_equal(counted, expanded)
    for model, formula in (MODELS["cox"], MODELS["regressor"], MODELS["classifier"]):
        fit = clone(model).fit(formula, table, counts="n")
        assert fit.score(table, counts="n") == pytest.approx(fit.score(expand(table)))


def test_own_folds_and_results_refer_to_the_table(table):
    rows, fold = expand(table).index, np.arange(60) % 7 % 3
    own, pairs = np.linspace(1, 2, 60), [(fold != k, fold == k) for k in range(3)]
    model = sb.SurvivalDSA(bootstrap=None, **SEARCH | {"cv": fold[rows]})
    expanded = clone(model).fit(FORMULA, expand(table), censoring_weights=own[rows])
    for cv in (fold, pairs, PredefinedSplit(fold)):
        fit = model.set_params(cv=cv).fit(FORMULA, table, counts=table.n, censoring_weights=own)
        assert_allclose(fit.cv_risk_, expanded.cv_risk_)
    assert_allclose(fit.residuals_[rows], expanded.residuals_)
    assert np.isnan(fit.residuals_[7])
    assert f"{len(rows)} rows made from a table of 60" in fit.summary()
    weights = sb.ipcw(FORMULA, table, counts="n")
    assert_array_equal(weights[rows], sb.ipcw(FORMULA, expand(table)))
    assert weights[7] == 0
    splitter = KFold(3, shuffle=True, random_state=0)
    counted = scores(table, counts="n", cv=splitter)
    pd.testing.assert_frame_equal(counted, scores(expand(table), cv=splitter))


def test_counts_are_no_covariate_and_follow_dropped_rows(table):
    table.loc[0, "time"] = np.nan
    sample = read_survival("Surv(time, status) ~ .", table, na_action="omit", counts="n")
    assert sample.design.variables == ["arm", "stage"]
    assert (len(sample), sample.n_dropped) == (table.n[1:].sum(), 1)


@pytest.mark.parametrize(
    ("count", "message"),
    [(1.5, "not a whole number in row 3"), (-1, "negative"), (1e30, "limit .* sample_weight")],
)
def test_counts_that_are_refused(table, count, message):
    with pytest.raises(ValueError, match=message):
        sb.Cox().fit(FORMULA, table, counts=table.n.astype(float).mask(table.index == 3, count))


def test_weights_on_a_table_of_counts_are_pointed_out(table):
    message = r"counts= in place of sample_weight="
    sparse = table.sample(20, random_state=0)
    life_table = table.groupby(["time", "status"], as_index=False).n.sum()
    cases = [(FORMULA, table), (FORMULA, sparse), ("Surv(time, status) ~ arm", table)]
    for formula, data in [*cases, ("Surv(time, status) ~ 1", life_table)]:
        with pytest.warns(UserWarning, match=message):
            read_survival(formula, data, "n")
    with pytest.warns(UserWarning, match=message):
        read_classification(table[["arm", "stage", "time"]].to_numpy(), table.status, table.n)


def test_survey_weights_on_individuals_are_not(table, survey):
    people = expand(table).reset_index(drop=True)
    people["n"] = np.random.default_rng(0).integers(500, 3001, len(people))
    read_survival(FORMULA, people, "n")
    read_survival(FORMULA, people.assign(id=people.index), "n")
    read_survival(
        FORMULA, survey.assign(time=survey.time.round(), stage=survey.stage.round(1)), "w"
    )
    read_survival(FORMULA, table, table.n / 7)
