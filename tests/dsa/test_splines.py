"""The spline basis: hinges, levels, missingness and leads."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survbag as sb
from survbag.dsa.screening import FAR_OUT
from survbag.dsa.search.terms import pack, straight
from survbag.dsa.search.walk import Limits, Menu, search
from survbag.dsa.splines import find_leads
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


@pytest.mark.parametrize("seed", range(6))
def test_a_search_ends_where_no_bend_or_moved_knot_pays(seed):
    rng, n_shapes, price = np.random.default_rng(seed), 4, 3.0
    X, weight = rng.normal(size=(80, 3)), rng.uniform(0.5, 2, 80)
    y = abs(X[:, 0]) + X[:, 0] + np.minimum(X[:, 1], 0.3) * X[:, 2] + rng.normal(0, 0.3, 80)
    bounds = [[-np.inf, np.inf, 0], [-np.inf, 0.3, 0.1], [0, np.inf, 0.4], [-1, np.inf, 0]]
    columns = np.column_stack(
        [x.clip(low, high) - shift for x in X.T for low, high, shift in bounds]
    )
    menu = Menu(np.tile(bounds, (3, 1, 1)), np.arange(3), pack([], 2), np.empty((0, 2), int), price)
    path = search(X, y[:, None], weight, np.arange(3), menu, Limits(4, 2, 2, True, True), None)
    unit = price * np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)

    def loss(model):
        matrix = np.column_stack([columns[:, term].prod(axis=1) for term in model])
        coef = np.linalg.lstsq(matrix * weight[:, None] ** 0.5, y * weight**0.5)[0]
        n_priced = sum(max(len(t) - 1, 0) + sum(j % n_shapes > 0 for j in t) for t in model)
        return weight @ (y - matrix @ coef) ** 2 + unit * n_priced, coef

    for n_terms, terms, coef, found in zip(*path, strict=True):
        model = [[j for j in term if j >= 0] for term in terms[:n_terms].tolist()]
        assert_allclose(found, loss(model)[0])
        assert_allclose(coef[0, :n_terms], loss(model)[1])
        assert all(len({j // n_shapes for j in term}) == len(term) for term in model)
    assert any(j % n_shapes for term in model for j in term)
    for i, term in enumerate(model):
        for j, shape in product(term, range(n_shapes)):
            other = [j - j % n_shapes + shape if k == j else k for k in term]
            assert loss([*model[:i], other, *model[i + 1 :]])[0] > found - 1e-8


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


def test_noise_gives_few_leads():
    rng, n_leads = np.random.default_rng(0), 0
    for _ in range(40):
        X, y = rng.normal(size=(200, 12)), rng.normal(size=200)
        n_leads += len(find_leads(X, straight(12), y, np.ones(200), 12))
    assert 0 < n_leads < 10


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
    ("n_rows", "size", "n_resamples"), [(100, 10, 100), (900, 18, 88), (5000, 20, 20)]
)
def test_the_automatic_size_and_number_of_resamples(n_rows, size, n_resamples):
    sample = read_survival(np.arange(n_rows)[:, None], sb.Surv(np.arange(1, n_rows + 1)))
    grid = read_grid(sb.SurvivalDSA().get_params(), sample, 1)
    assert (grid.n_free, grid.n_estimators) == (size, n_resamples)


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
