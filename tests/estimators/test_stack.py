import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.tree import SurvivalTree

import survbag as sb

FORMULA = "Surv(time, status) ~ ."


def simulate(n_rows, censored=True):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=n_rows), "arm": rng.choice(list("abc"), n_rows)})
    death = rng.exponential(np.exp(-1.5 * data["x"]))
    end = rng.exponential(3, n_rows) if censored else np.inf
    return data.assign(time=np.minimum(death, end), status=death <= end)


def baselines():
    return {"cox": sb.Cox(), "km": sb.KaplanMeier()}


def test_the_true_model_takes_the_weight_and_curves_are_the_blend():
    data, times = simulate(1000), [2, 0.1, 1]
    stack = sb.SurvivalStack(baselines(), random_state=0).fit(FORMULA, data)
    assert stack.weights_["cox"] > 0.9
    blend = sum(
        stack.weights_[name] * model.fit(FORMULA, data).predict_survival(data, times)
        for name, model in baselines().items()
    )
    assert_allclose(stack.predict_survival(data, times), blend)
    assert stack.score(data) == pytest.approx(stack.estimators_["cox"].score(data))
    assert stack.importance().index[0] == "x"
    assert stack.importance()["importance"].sum() == pytest.approx(1)


def test_cv_risk_is_the_out_of_fold_integrated_brier_score():
    data, folds = simulate(45), np.arange(45) % 3
    # Follow-up that ends early keeps every event time inside the scored range.
    data = data.assign(time=data["time"].clip(upper=1), status=data["status"] & (data["time"] < 1))
    times = np.sort(data["time"][data["status"]])
    stack = sb.SurvivalStack(baselines(), cv=folds).fit(FORMULA, data)
    for name, model in baselines().items():
        curves = pd.concat(
            model.fit(FORMULA, data[folds != fold]).predict_survival(data[folds == fold], times)
            for fold in range(3)
        ).sort_index()
        y = sb.Surv(data["time"], data["status"])
        assert stack.cv_risk_[name] == pytest.approx(
            sb.metrics.integrated_brier_score(y, curves, times)
        )


def test_a_model_that_memorises_its_rows_gains_nothing():
    data = simulate(300, censored=False)
    models = [("cox", sb.Cox()), ("memory", SurvivalTree(min_samples_leaf=1, min_samples_split=2))]
    stack = sb.SurvivalStack(models, random_state=0).fit(FORMULA, data)
    assert stack.weights_["memory"] < 0.15


def test_foreign_models_take_factors_and_gaps_but_cannot_be_saved(tmp_path):
    data = simulate(100)
    data.loc[:5, "x"] = np.nan
    foreign = make_pipeline(StandardScaler(), CoxPHSurvivalAnalysis(ties="efron"))
    stack = sb.SurvivalStack({"theirs": foreign}, random_state=0).fit(FORMULA, data)
    filled, times = data.fillna({"x": data.x.mean()}), [0, 0.5, 1e6]
    expected = sb.Cox(penalty=0).fit(FORMULA, filled).predict_survival(filled, times, extend=True)
    assert_allclose(stack.predict_survival(data, times, extend=True), expected, atol=1e-5)
    assert not hasattr(foreign[-1], "coef_")
    with pytest.raises(ValueError, match="permutation_importance"):
        stack.importance()
    with pytest.raises(TypeError, match=r"joblib\.dump"):
        stack.save(tmp_path / "stack.survbag")
    assert not list(tmp_path.iterdir())


def test_a_single_event_is_enough_for_the_default_models():
    data = simulate(12).assign(status=np.arange(12) == 3)
    stack = sb.SurvivalStack(random_state=0).fit(FORMULA, data)
    assert list(stack.weights_.index) == ["hazard", "dsa", "trees", "cox"]
    assert stack.weights_.sum() == pytest.approx(1)
    assert np.isfinite(stack.predict(data)).all()
    assert "1 with no event" in stack.summary()


@pytest.mark.parametrize(
    ("estimators", "message"),
    [
        ([sb.Cox()], "must name each model"),
        (sb.Cox(), "must name each model"),
        ({}, "from 1 to"),
        ([("a", sb.Cox()), ("a", sb.Cox())], "different names"),
        ({"ridge": Ridge()}, "'ridge' has no predict_survival_function"),
    ],
)
def test_bad_estimators_are_refused(estimators, message):
    with pytest.raises((TypeError, ValueError), match=message):
        sb.SurvivalStack(estimators).fit(FORMULA, simulate(20))


def test_a_stack_of_one_model_predicts_that_models_times():
    data = sb.datasets.load_dlbcl()[["time", "status", "W1", "W2"]][:50]
    stack = sb.SurvivalStack({"trees": sb.BaggedSurvivalTrees(3)}, cv=2, random_state=0)
    trees = stack.fit(FORMULA, data).estimators_["trees"]
    assert_allclose(stack.predict_time(data), trees.predict_time(data))
    assert_allclose(stack.predict_median(data), trees.predict_median(data))


@pytest.mark.parametrize("kind", [sb.HazardDSA, sb.SurvivalDSA])
def test_a_models_own_folds_judge_it_as_refitting_would(kind, monkeypatch):
    data, model = simulate(400), kind(3, n_estimators=5, random_state=0)
    folds = list(KFold(5).split(data))
    monkeypatch.setattr("survbag.estimators.stack.automatic_splits", lambda *_: folds)
    own, refitted = (
        sb.SurvivalStack({"model": model, "cox": sb.Cox()}, cv=cv).fit(FORMULA, data)
        for cv in ("auto", folds)
    )
    assert own.cv_risk_["model"] == pytest.approx(refitted.cv_risk_["model"], rel=0.01)
    assert own.cv_risk_["model"] != refitted.cv_risk_["model"]
    alone = model.set_params(cv=folds).fit(FORMULA, data)
    assert_allclose(own.estimators_["model"].predict(data), alone.predict(data))


def test_a_single_fold_of_many_events_judges_the_models_alike():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(26_000, 1))
    y, models = (
        sb.Surv(rng.exponential(np.exp(x[:, 0]))),
        [sb.SurvivalDSA(2), sb.HazardDSA(2), sb.Cox()],
    )
    stack = sb.SurvivalStack(dict(zip("abc", models, strict=True)), random_state=0).fit(x, y)
    assert stack.facts_["Folds"] == "1"
    assert_allclose(stack.cv_risk_, stack.cv_risk_["c"], rtol=0.005)


@pytest.mark.parametrize("kind", [sb.HazardDSA, sb.SurvivalDSA])
def test_on_noise_a_models_own_folds_do_not_flatter_it(kind):
    models, gaps = {"model": kind(3, n_estimators=5), "km": sb.KaplanMeier()}, []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(60, 5)), sb.Surv(rng.exponential(size=60))
        gaps.append(sb.SurvivalStack(models, random_state=0).fit(X, y).cv_risk_ @ [1, -1])
    assert np.mean(gaps) > 0
