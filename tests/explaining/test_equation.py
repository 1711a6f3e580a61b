"""The printed text, run as it stands, gives the model's own predictions."""

import subprocess
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import survbag as sb
from tests.explaining.cases import CASES, CAUSES, DATA, NEW, ONE, fitted
from tests.explaining.tiny_r import run

WITHOUT = ["curves", "trees", "stack", "stack of causes"]
TIMES = [0.05, 1.5, 4]


def names_with(outcome):
    return [name for name in CASES if CASES[name][1] == outcome and name not in WITHOUT]


@pytest.mark.parametrize("name", names_with(ONE))
@pytest.mark.parametrize(("digits", "tolerance"), [(7, 2e-5), (17, 1e-9)])
def test_survival(name, digits, tolerance):
    fit = fitted(name)
    by_hand = run(fit.equation(TIMES, digits=digits), NEW)
    survival = by_hand[["survival_0_05", "survival_1_5", "survival_4"]]
    assert_allclose(survival, fit.predict_survival(NEW, TIMES), atol=tolerance)
    if name.startswith("dsa"):
        assert_allclose(by_hand["predicted_time"], fit.predict_time(NEW), atol=10 * tolerance)
    if name.startswith("cox") and "strata" not in name:
        assert_allclose(by_hand["score"], fit.predict(NEW), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("name", names_with(CAUSES))
def test_competing_risks(name):
    fit = fitted(name)
    by_hand = run(fit.equation([1, 4]), NEW)
    assert_allclose(by_hand.filter(like="survival"), fit.predict_survival(NEW, [1, 4]), atol=1e-5)
    for k, cause in enumerate(["death", "relapse"], 1):
        incidence = fit.predict_incidence(NEW, [1, 4], cause)
        assert_allclose(by_hand.filter(like=f"incidence{k}"), incidence, atol=1e-5)
        own, text = fit.cause_models_[cause], fit.equation(4, cause=cause)
        escape = np.exp(-run(text, NEW)[["hazard_4"]])
        assert_allclose(escape, own.predict_survival(NEW, 4), atol=1e-6)
        assert "survival" not in text
        assert own.equation(4) == text


def test_uncensored_outcomes():
    fit = fitted("regressor")
    assert_allclose(run(fit.equation(), NEW)["prediction"], fit.predict(NEW), atol=1e-5)
    for fit in map(fitted, ["two classes", "classes"]):
        by_hand = run(fit.equation(), NEW).filter(like="probability")
        assert_allclose(by_hand.iloc[:, fit.levels_.argsort()], fit.predict_proba(NEW), atol=1e-5)


def test_the_cases_have_what_they_are_meant_to_test():
    assert {"Outliers held in", "Missing values"} <= set(fitted("cox").facts_)
    assert "is.na(age)" in fitted("cox").coef_
    assert any("pm" in term for term in fitted("dsa").terms_)
    assert "score_2" in fitted("hazard").equation()


def test_a_stratum_has_no_prediction_past_its_follow_up():
    data = DATA[(DATA["centre"] == "a") | (DATA["time"] < 3)]
    fit = sb.Cox(0).fit(f"{ONE} ~ age + strata(centre, male)", data)
    with warnings.catch_warnings(action="ignore"):
        expected = fit.predict_survival(NEW, 5)
    assert 0 < expected[5].isna().sum() < len(NEW)
    assert_allclose(run(fit.equation(5), NEW)[["survival_5"]], expected, atol=1e-6)


@pytest.mark.parametrize("model", [sb.Cox(), sb.SurvivalDSA(1, bootstrap=None, random_state=1)])
def test_a_model_of_no_terms(model):
    fit = model.fit(f"{ONE} ~ same", DATA.assign(same=1.0))
    expected = fit.predict_survival({"same": 1}, 3)
    assert_allclose(run(fit.equation(3), NEW[:1])[["survival_3"]], expected, atol=1e-6)


def test_columns_far_from_zero_keep_their_digits():
    data = DATA.assign(age=DATA["age"] + 1.7e9)
    fit = sb.DSARegressor(maxsize=2, force=["age", "age^2"]).fit("y ~ age", data)
    assert_allclose(run(fit.equation(), data[:8])["prediction"], fit.predict(data[:8]), atol=1e-5)


def test_names_and_levels_stay_text_and_hide_nothing():
    levels = {"I": 'a"b\\', "II": "two\nlines <- 1", "III": "# c"}
    data = DATA.assign(stage=DATA["stage"].map(levels))[["age", "marker", "male", "nodes", "stage"]]
    data.columns = ["x2", "score", "x1", "if", "a\nb c"]
    fit = sb.Cox(1).fit(data, sb.Surv(DATA["time"], DATA["status"]))
    assert_allclose(run(fit.equation(), data[:8])["score"], fit.predict(data[:8]), atol=1e-5)


def test_a_loaded_model_prints_the_same(tmp_path):
    fitted("cox with splines").save(tmp_path / "model")
    assert sb.load(tmp_path / "model").equation() == fitted("cox with splines").equation()


def test_the_summary_shows_the_limits_that_its_coefficients_need():
    fit = sb.DSARegressor(maxsize=1, force=["age"]).fit("y ~ age", DATA)
    sections = fit.summary().sections
    (intercept, slope), (fill, low, high) = (
        [float(word) for word in sections[heading].split() if word[-1].isdigit()]
        for heading in list(sections)[:2]
    )
    by_hand = intercept + slope * NEW["age"].fillna(fill).clip(low, high)
    assert_allclose(by_hand, fit.predict(NEW), atol=1e-5)
    assert "equation()" in fit.summary()


@pytest.mark.parametrize("name", WITHOUT)
def test_other_models_say_that_they_have_none(name):
    with pytest.raises(ValueError, match=r"has no equation.*explain\(\)"):
        fitted(name).equation()


def test_bad_arguments():
    fit = fitted("cox")
    for options in ({"times": 1826}, {"times": -1}, {"digits": 0}, {"cause": "death"}):
        with pytest.raises(ValueError, match=next(iter(options))):
            fit.equation(**options)
    for model in (sb.Cox(), sb.DSARegressor()):
        with pytest.raises(NotFittedError):
            model.equation()


def test_default_times_are_round():
    times = [line.split()[0][9:] for line in fitted("cox").equation().split("\n")[-5:]]
    assert np.array(times, float).tolist() == [2, 4, 6, 8, 10]


@pytest.mark.r
def test_r_matches_a_level_that_it_would_write_with_an_exponent():
    data = DATA.assign(site=100_000.0 * DATA["male"].astype(float))
    fit = sb.Cox(0).fit("Surv(time, status) ~ factor(site)", data)
    code = f"site <- c(0, 100000)\n{fit.equation()}\ncat(diff(score))"
    found = subprocess.check_output(["Rscript", "-"], input=code, text=True)
    assert float(found) == pytest.approx(fit.coef_.item(), rel=1e-5)
