"""Splines and the other functions that learn from the training rows, against R's output."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survbag as sb
from survbag.inputs.dsa_arguments import read_forced
from survbag.inputs.formula.operators import round_decimal
from survbag.inputs.formula.splines import harrell_knots
from survbag.inputs.labelled import read_regression, read_survival
from tests.reference import from_r

R = from_r("model_matrix")
DATA = pd.DataFrame(R["curved"]).assign(time=np.arange(120.0, 0, -1), status=1)
BEYOND = pd.DataFrame(R["beyond"])


def read(right, data=DATA):
    return read_survival(f"Surv(time, status) ~ {right}", data)


def matrix(values, n_rows):
    return np.array(values, dtype=float).reshape(-1, n_rows).T


@pytest.mark.parametrize("case", R["learnt"], ids=lambda case: case["right"])
def test_columns_equal_model_matrix(case):
    sample = read(case["right"])
    design = sample.design
    assert design.columns == case["columns"]
    assert design.variables == case["terms"]
    assert_array_equal(design.column_variable + 1, case["assign"])
    assert_allclose(design.expand(sample.values)[:12], matrix(case["values"], 12), 1e-11, 1e-13)
    if case["beyond"]:
        new = design.expand(design.encode(BEYOND))
        assert_allclose(new, matrix(case["beyond"], len(BEYOND)), 1e-11, 1e-13)
    for rows in ([0], [1], [], [7, 3]):
        assert_array_equal(design.encode(DATA.iloc[rows]), sample.values[rows])


@pytest.mark.parametrize("case", R["knots"])
def test_knots_are_those_of_rms(case):
    for n_knots, expected in enumerate(case["knots"], 3):
        assert_allclose(harrell_knots(np.array(case["x"], dtype=float), n_knots), expected, 1e-13)


def test_halves_round_as_in_r():
    for digits, expected in enumerate(R["rounded"]["by_digits"], -2):
        assert_array_equal(round_decimal(np.array(R["rounded"]["x"]), digits), expected)


def test_poly_learns_from_the_values_present():
    values = read("poly(bili, 3)").values
    missing = DATA.bili.isna().to_numpy()
    assert np.isnan(values[missing]).all()
    assert_allclose(values[~missing].T @ values[~missing], np.eye(3), atol=1e-13)


def test_cut_says_when_it_loses_values():
    design = read("cut(age, 3)").design
    with pytest.warns(UserWarning, match="outside its intervals: 10, 105"):
        assert np.isnan(design.encode(BEYOND)[:, 0]).tolist() == [True, False, False, True]


def test_a_scaled_outcome_keeps_its_centre():
    fit = sb.DSARegressor(maxsize=1, random_state=0).fit("scale(age) ~ nodes", DATA)
    assert fit.design_.atoms.constants == {
        "scale(age)": pytest.approx((DATA.age.mean(), DATA.age.std()))
    }
    with pytest.raises(ValueError, match="can only be a term"):
        read_regression("ns(age, 2) ~ nodes", DATA)


def test_t_is_a_column_except_as_a_flag():
    data = DATA.rename(columns={"time": "T"})
    sample = read_survival("Surv(time = T, event = status) ~ poly(age, 2, raw = T)", data)
    assert_allclose(sample.values[:, 1], DATA.age**2)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("ns(age, 1e9)", "limit of 100"),
        ("ns(age, knots = seq(50, 70, 0.1))", "limit is 100 knots"),
        ("ns(age, knots = 500)", r"knots \(500\) must lie inside"),
        ("ns(as.numeric(nodes > 20), 2)", "must lie inside"),
        ("ns(log(nodes), 2)", "infinite in"),
        ("ns(arm, 2)", "'arm' must be numbers"),
        ("ns(age, nodes)", "Expected constants"),
        ("ns(age + NA, 2)", "missing in every row"),
        ("log(ns(age, 2))", "can only be a term"),
        ("bs(age, df = 2)", "df must be a whole number from 3"),
        ("rcs(age > 60)", "needs 3 to 100 different"),
        ("poly(age > 60, 2)", "less than the 2 different values"),
        ("poly(age, 21)", "limit of 20"),
        ("scale(age * 0)", "constant column"),
        ("cut(age)", "needs breaks"),
        ("cut(nodes, quantile(nodes, 0:10/10))", "breaks must all differ"),
        ("cut(age, 3, labels = c('a', 'b'))", "each of 3 intervals"),
        ("cut(age, seq(0, 100, 1e-9))", "limit is 10000"),
    ],
)
def test_calls_that_are_refused(right, message):
    with pytest.raises(ValueError, match=message):
        read(right)


@pytest.mark.parametrize(
    ("force", "expected"),
    [
        ("splines::ns(age, 3)", [(1,), (2,), (3,)]),
        ("ns(age,3)", [(1,), (2,), (3,)]),
        ("~ ns(age, 3) + nodes", [(1,), (2,), (3,), (0,)]),
        ("nodes:splines::ns(age, 3)", [(0, 1), (0, 2), (0, 3)]),
        ("splines::ns(age, 3)2", [(2,)]),
    ],
)
def test_forcing_a_spline_forces_its_columns(force, expected):
    assert read_forced(force, read("nodes + splines::ns(age, 3)").design) == expected


def test_a_spline_is_one_variable_of_a_fit(cohort):
    fit = sb.Cox(0).fit("Surv(time, status) ~ ns(age, 3) + marker", cohort)
    for table in (fit.importance(), fit.permutation_importance(cohort, random_state=0)):
        assert sorted(table.index) == ["marker", "ns(age, 3)"]
    curve = fit.partial_dependence(cohort, "age", values=[45, 70], times=[100])
    expected = [fit.predict_survival(cohort.assign(age=age), [100]).mean() for age in (45, 70)]
    assert_allclose(curve, expected)


def test_some_features_need_only_their_columns():
    sample = read("bili + ns(age, 2) + arm + nodes:arm")
    design, features = sample.design, np.arange(sample.values.shape[1])
    for wanted, columns in [([], []), ([2], ["age"]), ([0, 5], ["bili", "arm", "nodes"])]:
        assert design.inputs_of(np.array(wanted)) == columns
        expected = np.where(np.isin(features, wanted), sample.values, np.nan)
        assert_array_equal(design.encode(DATA[columns], np.array(wanted)), expected)
    unchecked = DATA.assign(arm="unseen", bili=np.inf)
    assert_array_equal(design.encode(unchecked, np.array([1]))[:, 1], sample.values[:, 1])
    with pytest.raises(ValueError, match="no column 'age'"):
        design.encode(DATA[["bili"]], np.array([1]))


def test_an_array_needs_its_full_width():
    X = DATA[["age", "nodes"]].to_numpy()
    design = read_survival(X, sb.Surv(DATA.time)).design
    for given in (X, pd.DataFrame({"x2": DATA.nodes})):
        assert_array_equal(design.encode(given, np.array([1])), X * [np.nan, 1])
    with pytest.raises(ValueError, match="expecting 2 features"):
        design.encode(X[:, 1:], np.array([1]))


def test_a_saved_model_keeps_what_its_formula_learnt(tmp_path):
    right = "ns(age, 3) + poly(nodes, 2):I(arm == 'c') + cut(bili, c(0, 1, Inf))"
    fit = sb.Cox().fit(f"Surv(time, status) ~ {right}", DATA)
    fit.save(tmp_path / "model.survbag")
    loaded = sb.load(tmp_path / "model.survbag")
    assert loaded.design_.atoms == fit.design_.atoms
    assert_array_equal(loaded.predict(BEYOND), fit.predict(BEYOND))


@pytest.mark.parametrize("spline", ["ns(age, 3)", "bs(age, 5)", "rcs(age, 4)"])
def test_a_splines_importance_is_the_spread_of_its_curve(spline):
    data = DATA.assign(y=DATA.age + DATA.nodes)
    model = sb.DSARegressor(maxsize=6, force=[spline, "nodes"], random_state=0)
    importance = model.fit(f"y ~ {spline} + nodes", data).importance()["importance"]
    assert_allclose(importance[[spline, "nodes"]], data[["age", "nodes"]].std(ddof=0), 0.03)
