"""The spline basis: hinges, levels, missingness and leads."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

import survbag as sb
from survbag.dsa.screening import FAR_OUT
from survbag.estimators.dsa_settings import read_grid
from survbag.inputs.labelled import read_survival
from survbag.inputs.scaling import without_long_tails

FORMULA = "Surv(time, status) ~ ."


def cohort(n=400, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"age": rng.normal(60, 10, n), "size": rng.uniform(0, 5, n)})
    data["stage"], absent = rng.choice(["I", "II", "III"], n), rng.random(n) < 0.15
    log_risk = abs(data.age - 60) / 8 + (data.stage == "I") * data["size"] / 3 + absent
    data["size"] = data["size"].mask(absent)
    death, end = rng.exponential(np.exp(-log_risk)), rng.exponential(1, n)
    return data.assign(time=np.minimum(death, end), status=death <= end)


@pytest.fixture(scope="module")
def fit():
    return sb.SurvivalDSA(n_estimators=10, random_state=0).fit(FORMULA, cohort())


def test_the_equation_gives_the_predictions(fit):
    data = cohort()
    scope = pd.get_dummies(data[["age", "stage"]], prefix_sep="").astype(float).to_dict("series")
    scope |= {"size": data["size"].fillna(data["size"].mean()), "absent": data["size"].isna()}
    scope |= {"pmin": np.minimum, "pmax": np.maximum}
    texts = fit.coef_.index.str.replace("is.na(size)", "absent").str.replace("(Intercept)", "1")
    total = sum(c * eval(text, scope) for text, c in zip(texts, fit.coef_, strict=True))
    assert all(texts.str.contains(part).any() for part in ("pmin", "pmax", "absent", r"stageI\b"))
    assert_allclose(total, fit.predict_response(data), atol=1e-5)


@pytest.mark.parametrize("variable", ["age", "size", "stage"])
def test_importance_is_the_spread_of_each_rows_prediction(fit, variable):
    data = cohort()
    moved = np.array(
        [
            fit.predict_response(
                data.assign(**{variable: data[variable].iloc[[i]].repeat(400).to_numpy()})
            )
            for i in range(400)
        ]
    )
    assert_allclose(fit.importance().loc[variable, "importance"], moved.var(axis=0).mean() ** 0.5)
    seen = data[variable].notna().to_numpy()
    values = data[variable][seen][:30]
    curve = fit.importance_curve(variable, values, reference=values.iloc[0])
    means = moved[seen][:30].mean(axis=1)
    assert_allclose(curve, means - means[0], atol=1e-10)


def test_stability_counts_a_variables_hinges_together(fit):
    assert fit.stability().loc["age", "resamples"] == 1
    assert fit.stability("term").index.str.contains(r"pm(?:in|ax)\(age").any()


def test_forced_terms_are_straight_and_always_there():
    model = sb.SurvivalDSA(bootstrap=None, force=["size^2", "stage"], random_state=0)
    for sized in model.fit(FORMULA, cohort()).best_models().values():
        assert {"size^2", "stageII", "stageIII"} <= set(sized.terms)


def test_a_sum_of_powers_of_one_leaves_straight_lines():
    model = sb.SurvivalDSA(maxsumofpow=1, n_estimators=5, random_state=0).fit(FORMULA, cohort())
    assert not any("pm" in term or "*" in term for term in model.terms_)


def test_a_line_is_preferred_to_a_hinge_that_fits_no_better():
    def n_bent(seed, bend):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(300, 1))
        y = x[:, 0] + bend * np.maximum(x[:, 0], 0) + rng.normal(size=300)
        model = sb.DSARegressor(2, basis="spline", cv=2, random_state=0).fit(x, y)
        return "pm" in model.best_models()[1].terms[0]

    assert sum(n_bent(seed, 0) for seed in range(12)) == 0
    assert sum(n_bent(seed, 6) for seed in range(4)) == 4


@pytest.mark.parametrize(("signal", "term"), [("x1 * x2", r"x1\*x2"), ("abs(x1)", r"pm..\(x1")])
def test_terms_whose_lines_have_no_effect_are_found(signal, term):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(600, 40))).add_prefix("x")
    y = data.eval(signal) + rng.normal(size=600)
    model = sb.DSARegressor(2, basis="spline", random_state=0).fit(data, y)
    assert re.match(term, model.best_models()[1].terms[0])


@pytest.mark.parametrize(
    ("model", "left"),
    [
        (sb.DSARegressor(maxsize=4, random_state=0), "y"),
        (sb.DSARegressor(maxsize=4, bootstrap="efron", n_estimators=5, random_state=0), "y"),
        (sb.SurvivalDSA(n_estimators=5, random_state=0), "Surv(time)"),
        (sb.SurvivalDSA(n_estimators=5, random_state=0), "Surv(time, status)"),
    ],
)
def test_the_reference_level_changes_no_prediction(model, left):
    rng = np.random.default_rng(0)
    centre, sex, x = rng.integers(12, size=600), rng.random(600) < 0.4, rng.normal(size=600)
    y = 3 * (centre == 0) + sex * x + rng.normal(size=600)
    data = pd.DataFrame({"x": x, "y": y, "time": np.exp(y / 2), "status": rng.random(600) < 0.8})
    found = []
    for order in (slice(None), slice(None, None, -1)):
        data["centre"] = pd.Categorical(centre, np.arange(12)[order])
        data["sex"] = pd.Categorical(np.where(sex, "F", "M"), ["F", "M"][order])
        found.append(model.fit(f"{left} ~ x + centre + sex", data).predict_response(data))
    assert_allclose(*found, atol=1e-6)
    if left == "y" and model.bootstrap is None:
        assert abs(found[0][centre == 0].mean() - 3) < 0.3


def test_long_tails_are_held_in_and_normal_ones_are_not():
    z = np.sort(np.random.default_rng(0).normal(size=2000))
    held = without_long_tails(np.column_stack([z, np.exp(2 * z), z > 2.9]), FAR_OUT)
    assert (held[:, 0] == z).all()
    assert 25 < (held[:, 1] < np.exp(2 * z)).sum() < 40
    assert (held[:, 2] == (z > 2.9)).all()


@pytest.mark.parametrize(
    ("n_rows", "settings", "size", "n_resamples"),
    [
        (100, {}, 10, (100, 40)),
        (5000, {}, 20, (100, 40)),
        (900, {"basis": "polynomial"}, 18, (88, 36)),
        (5000, {"refit_censoring": True}, 20, (20, 8)),
        (5000, {"bootstrap": "proper"}, 20, (20, 8)),
        (5000, {"n_estimators": 7}, 20, (7, 7)),
    ],
)
def test_the_automatic_size_and_number_of_resamples(n_rows, settings, size, n_resamples):
    sample = read_survival(np.arange(n_rows)[:, None], sb.Surv(np.arange(1, n_rows + 1)))
    grid = read_grid(sb.SurvivalDSA(**settings).get_params(), sample, 1)
    assert (grid.n_free, grid.n_estimators, grid.n_in_folds) == (size, *n_resamples)


def test_a_fit_needs_only_the_columns_that_it_uses():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 3004))).add_prefix("x")
    data["y"] = data.iloc[:, :4].sum(axis=1) + rng.normal(0, 0.1, 200)
    model = sb.DSARegressor(maxsize=4, random_state=0).fit("y ~ .", data)
    assert_array_equal(model.predict(data.iloc[:, :4]), model.predict(data))
    with pytest.raises(ValueError, match="x3"):
        model.predict(data.iloc[:, :3])


def test_chosen_terms_can_be_forced_and_cross_validated():
    data = cohort()
    found = sb.SurvivalDSA(bootstrap=None, random_state=0).fit(FORMULA, data)
    terms = found.terms_
    assert all(any(part in term for term in terms) for part in ("pm", "is.na"))
    again = sb.SurvivalDSA(len(terms), bootstrap=None, force=terms, random_state=0)
    again.fit(FORMULA, data)
    assert set(again.terms_) == set(terms)
    assert_allclose(again.predict_response(data), found.predict_response(data), atol=1e-4)
    assert found.cv_risk_of(terms, FORMULA, data) == pytest.approx(again.cv_risk_.iloc[-1, 0])
    wider = sb.SurvivalDSA(force=terms, n_estimators=10, random_state=0).fit(FORMULA, data)
    assert wider.coef_.index.is_unique


@pytest.mark.parametrize("basis", ["spline", "polynomial"])
def test_a_forced_hinge_has_its_own_knot(basis):
    x = np.random.default_rng(0).uniform(0, 10, 200)
    data = pd.DataFrame({"x": x, "y": 1 + 2 * np.maximum(x, 6.5) - 3 * np.minimum(x, 1.25)})
    fit = sb.DSARegressor(2, basis=basis, force="pmax(x, 6.5) + pmin(x,1.25)").fit("y ~ x", data)
    expected = {"(Intercept)": 1, "pmax(x, 6.5)": 2, "pmin(x, 1.25)": -3}
    assert fit.coef_.to_dict() == pytest.approx(expected)
    assert fit.importance().loc["x", "importance"] == pytest.approx(data.y.std(ddof=0))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_classes_may_depend_on_a_bend(n_classes):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(1500, 4))).add_prefix("x")
    logits = np.column_stack([0 * data.x0, 2 * abs(data.x0) - 1.5, data.x1 * data.x2])
    chances = softmax(logits[:, :n_classes], axis=1)
    labels = (rng.random((1500, 1)) > chances.cumsum(axis=1)).sum(axis=1)
    model = sb.DSAClassifier(5, basis="spline", force="x3", cv=2, random_state=0).fit(data, labels)
    assert "x3" in model.terms_
    assert any(re.match(r"pm..\(x0", term) for term in model.terms_)
    assert ("x1*x2" in model.terms_) == (n_classes == 3)
    assert np.mean((model.predict_proba(data) - chances) ** 2) ** 0.5 < 0.04
