import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import survbag as sb
from tests.reference import from_r

R = from_r("cox")
FORMULA = "Surv(time, status) ~ karno + age + celltype + prior"
WEIGHTINGS = pytest.mark.parametrize("case", ["plain", "fraction", "count"])

# Table 4 of Sinisi, Neugebauer and van der Laan (2005), in ten-thousandths.
TABLE_4 = """
107 107 107 114 175 176 176 176 176 176 181 216 218 218 218 218 223 223 223 223 229 229 229 229 229
229 229 232 242 256 256 256 256 256 263 263 263 269 269 269 269 279 284 284 284 304 304 327 342 342
360 360 360 360 360 360 360 362 364 371 371 371 386 405 410 422 424 426 430 449 449 472 478 478 478
482 482 495
"""


@pytest.fixture
def veteran():
    return pd.DataFrame(R["data"])


def weighting(case):
    return {"fraction": {"sample_weight": "fraction"}, "count": {"counts": "count"}}.get(case, {})


def expected(case):
    """R's fit, with robust errors for unequal weights."""
    return R[case] | (R["robust"]["weighted"] if case == "fraction" else {})


@WEIGHTINGS
def test_unpenalised_cox_equals_r(veteran, case):
    fit = sb.Cox(penalty=0).fit(FORMULA, veteran, **weighting(case))
    assert fit.coef_.to_dict() == pytest.approx(R[case]["coef"], rel=1e-7)
    assert_allclose(fit.standard_error_, expected(case)["se"], rtol=1e-7)
    assert_allclose(
        fit.predict_survival(veteran[:5], R["times"], extend=True), R[case]["survival"], atol=1e-8
    )


@WEIGHTINGS
def test_kaplan_meier_equals_r(veteran, case):
    fit = sb.KaplanMeier().fit(FORMULA, veteran, **weighting(case))
    curves = fit.predict_survival(veteran[:2], R["times"], extend=True)
    assert_allclose(curves, [R[case]["kaplan_meier"]] * 2, atol=1e-12)


@WEIGHTINGS
def test_screen_equals_r(veteran, case):
    table = sb.cox_screen(FORMULA, veteran, **weighting(case))
    assert list(table.index) == list(R[case]["coef"])
    for column, (coef, error, *_) in expected(case)["single"].items():
        values = coef, error, 2 * norm.sf(abs(coef) / error)
        assert_allclose(table.loc[column, ["coef", "se", "p"]], values, rtol=1e-6)


@pytest.mark.parametrize("multiple", [1, 5.93, 1e-4])
@pytest.mark.parametrize("case", ["weighted", "grouped", "both"])
def test_robust_standard_errors_equal_r(veteran, case, multiple):
    weight = multiple * veteran["fraction"] ** (case != "grouped")
    groups, r = None if case == "weighted" else "id", R["robust"][case]
    fit = sb.Cox(0).fit(FORMULA, veteran, weight, groups=groups)
    assert fit.coef_.to_dict() == pytest.approx(r["coef"], rel=1e-7)
    assert_allclose(fit.standard_error_, r["se"], rtol=1e-7)
    assert f"robust (sandwich), by {'group' if groups else 'row'}" in fit.summary()
    table = sb.cox_screen(FORMULA, veteran, weight, groups=groups)
    for column, values in r["single"].items():
        assert_allclose(table.loc[column, ["coef", "se"]], values, rtol=1e-6)


def test_one_group_gives_no_standard_error(veteran):
    groups = np.zeros(len(veteran))
    assert sb.Cox(0).fit(FORMULA, veteran, groups=groups).standard_error_.isna().all()
    assert sb.cox_screen(FORMULA, veteran, groups=groups)["p"].isna().all()


def test_equal_weights_keep_the_plain_standard_errors(veteran):
    fit = sb.Cox(0).fit(FORMULA, veteran, np.full(len(veteran), 2.5))
    assert_allclose(fit.standard_error_, R["plain"]["se"], rtol=1e-7)
    assert "from the information" in fit.summary()


def test_a_weighted_screen_of_noise_keeps_its_level():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 1000)), sb.Surv(rng.exponential(size=600), np.arange(600) < 150)
    # A case-cohort design.
    p = sb.cox_screen(X, y, np.where(y["event"], 1, 6.0))["p"]
    assert 0.03 < (p < 0.05).mean() < 0.07


def test_screen_gives_table_4():
    genes, selected = sb.datasets.load_dlbcl(genes="all"), sb.datasets.load_dlbcl()
    table = sb.cox_screen("Surv(time, status) ~ .", genes).sort_values("p")
    kept = table[table["p_adjusted"] < 0.05]
    assert len(table) == 7399
    assert [f"{p * 10_000:.0f}" for p in kept["p_adjusted"]] == TABLE_4.split()
    assert_allclose(genes[kept.index], selected.filter(like="W"), atol=1e-6)


def test_screen_is_the_same_by_arrays_and_on_any_workers():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 1500)), sb.Surv(rng.integers(0, 20, 300), rng.random(300) < 0.6)
    data = pd.DataFrame(X).rename(columns=lambda j: f"x{j + 1}").assign(t=y["time"], d=y["event"])
    by_formula = sb.cox_screen("Surv(t, d) ~ .", data=data, n_jobs=2)
    pd.testing.assert_frame_equal(sb.cox_screen(X, y, n_jobs=1), by_formula, check_exact=True)


def test_screen_fills_missing_values_with_the_mean(veteran):
    gaps = veteran.assign(karno=veteran["karno"].mask(veteran.index < 9))
    table = sb.cox_screen(FORMULA, gaps)
    filled = sb.cox_screen(FORMULA, gaps.fillna({"karno": gaps["karno"].mean()}))
    assert_allclose(table["p"], filled["p"])
    assert table["n_missing"][table["n_missing"] > 0].to_dict() == {"karno": 9}


def test_screen_sets_aside_constant_and_separated_columns(veteran):
    data = veteran.assign(flat=1.0, leak=-veteran["time"])
    with pytest.warns(ConvergenceWarning, match="leak"):
        table = sb.cox_screen("Surv(time, status) ~ karno + flat + leak", data)
    assert table.loc["flat", ["coef", "se", "p", "p_adjusted"]].isna().all()
    assert table.loc["leak", ["coef", "p"]].tolist() == [np.inf, 1]
    assert table.loc["karno", "p_adjusted"] == 2 * table.loc["karno", "p"]
    assert sb.cox_screen("Surv(time, status) ~ flat", data)["p_adjusted"].isna().all()


def test_coefficients_follow_the_units_and_predictions_do_not(veteran):
    other_units = veteran.assign(age=veteran["age"] * 365 + 1e6, prior=veteran["prior"] / 10)
    fit, other = sb.Cox().fit(FORMULA, veteran), sb.Cox().fit(FORMULA, other_units)
    assert_allclose(other.coef_[["age", "prior"]], fit.coef_[["age", "prior"]] * [1 / 365, 10])
    assert_allclose(other.predict(other_units), fit.predict(veteran))


def test_the_chosen_penalty_gives_the_same_fit(veteran):
    formula = FORMULA + " - celltype"
    fit = sb.Cox().fit(formula, veteran)
    assert_allclose(sb.Cox(fit.penalty_).fit(formula, veteran).coef_, fit.coef_)


def test_importance_is_the_spread_of_each_variables_effect(veteran):
    fit = sb.Cox().fit(FORMULA, veteran)
    of_type = ("celltype" + veteran["celltype"]).map(fit.coef_).fillna(0)
    effects = (veteran[["karno", "age", "prior"]] * fit.coef_).assign(celltype=of_type)
    expected = effects.std(ddof=0).dropna().sort_values(ascending=False)
    assert list(fit.importance().index) == list(expected.index)
    assert_allclose(fit.importance()["importance"], expected)


def test_collinear_columns_have_no_standard_error(veteran):
    data = veteran.assign(twin=2 * veteran["age"], flat=3.0)
    fit = sb.Cox(penalty=0).fit(FORMULA + " + twin + flat", data)
    assert set(fit.standard_error_.index[fit.standard_error_.isna()]) == {"age", "twin", "flat"}
    assert fit.standard_error_["karno"] == pytest.approx(R["plain"]["se"][0])
    assert "se(coef)" in fit.summary()


def test_separation_warns(veteran):
    data = veteran.assign(early=veteran["time"] < 2)
    with pytest.warns(ConvergenceWarning, match="may be infinite"):
        fit = sb.Cox(penalty=0).fit("Surv(time, status) ~ early + age", data)
    assert "may be infinite" in fit.summary()


@pytest.mark.parametrize("penalty", [-1, np.nan, "cv", [1, 2]])
def test_a_bad_penalty_is_named_and_leaves_the_earlier_fit(veteran, penalty):
    fit = sb.Cox().fit(FORMULA, veteran).set_params(penalty=penalty)
    with pytest.raises((ValueError, TypeError), match="penalty"):
        fit.fit(FORMULA, veteran)
    assert fit.coef_.equals(sb.Cox().fit(FORMULA, veteran).coef_)


def test_a_fit_that_fails_leaves_no_half_fit(veteran, monkeypatch):
    fit = sb.Cox().fit(FORMULA, veteran)
    monkeypatch.setattr("survbag.estimators.cox.fit_model", None)
    with pytest.raises(TypeError):
        fit.fit(FORMULA, veteran)
    with pytest.raises(NotFittedError):
        fit.predict(veteran)


def test_limits(monkeypatch):
    X, y = np.random.default_rng(0).normal(size=(5, 8)), sb.Surv(np.arange(5), np.ones(5))
    with pytest.raises(ValueError, match="penalty=0 cannot fit 8 columns to 5 rows"):
        sb.Cox(penalty=0).fit(X, y)
    monkeypatch.setattr("survbag.estimators.cox.MOST_DIMENSIONS", 4)
    with pytest.raises(ValueError, match="limit of 4"):
        sb.Cox().fit(X, y)
