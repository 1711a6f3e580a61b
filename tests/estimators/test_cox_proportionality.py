"""Intervals of hazard ratios and the test of proportional hazards, against R's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from tests.reference import from_r

R = from_r("proportionality")
DATA = pd.DataFrame(R["data"])
FORMULA = "Surv(time, status) ~ karno + age + celltype"
OPTIONS = {
    "weights": {"sample_weight": "weight"},
    "everything": {"sample_weight": "weight"},
    "counts": {"counts": "count"},
}


@pytest.mark.parametrize("name", R["cases"])
def test_equal_to_r(name):
    case, options = R["cases"][name], OPTIONS.get(name, {})
    data = pd.DataFrame(R["episodes"]) if name == "episodes" else DATA
    fit = sb.Cox(0).fit(case["formula"], data, **options)
    test = fit.proportional_hazards_test(data, **options)
    assert test.index.tolist() == case["terms"]
    assert_allclose(test, case["test"], rtol=1e-5)
    ratios = fit.hazard_ratios(level=0.9)
    assert_allclose(ratios[["hazard_ratio", "lower", "upper"]], case["ratios"], rtol=1e-5)
    assert_allclose(ratios["p"], case["p"], rtol=1e-4)


def test_the_summary_shows_the_intervals():
    fit = sb.Cox(0).fit(FORMULA, DATA)
    row = next(line for line in fit.summary().split("\n") if line.startswith("karno"))
    assert "lower .95" in fit.summary()
    assert_allclose(np.array(row.split()[2:5], float), fit.hazard_ratios().iloc[0, :3], rtol=1e-3)


def test_a_shrunken_indicator_of_missingness_against_a_sum_over_risk_sets():
    data = DATA.assign(
        age=DATA["age"].mask(DATA.index % 5 == 0), time=DATA["time"] + DATA.index / 1e3
    )
    fit = sb.Cox(0).fit("Surv(time, status) ~ karno + age", data)
    X = np.column_stack([data["karno"], data["age"].fillna(data["age"].mean()), data["age"].isna()])
    score, information, alive = np.zeros(6), np.zeros((6, 6)), 1.0
    for row in data[data["status"] == 1].sort_values("time").itertuples():
        both, at_risk = np.hstack([X, (1 - alive) * X]), data["time"] >= row.time
        risk = np.exp(X @ fit.coef_) * at_risk
        score += both[row.Index] - np.average(both, axis=0, weights=risk)
        information += np.cov(both.T, aweights=risk, bias=True)
        alive *= 1 - 1 / at_risk.sum()

    def statistic(columns):
        return score[columns] @ np.linalg.solve(
            information[np.ix_(columns, columns)], score[columns]
        )

    added = [[3], [4], [5], [3, 4, 5]]
    test = fit.proportional_hazards_test(data)
    assert test.index.tolist() == ["karno", "age", "is.na(age)", "GLOBAL"]
    assert_allclose(test["chisq"], [statistic([0, 1, 2, *k]) - statistic([0, 1, 2]) for k in added])


def test_columns_that_add_nothing_have_no_degree_of_freedom():
    data = DATA.assign(twice=2 * DATA["age"], same=1.0)
    test = sb.Cox(0).fit(f"{FORMULA} + twice + same", data).proportional_hazards_test(data)
    assert_allclose(test.loc["GLOBAL"], R["cases"]["plain"]["test"][-1], rtol=1e-5)
    assert test.loc["same", "df"] == 0
    assert np.isnan(test.loc["same", "p"])


def test_a_cause_is_tested_through_its_own_model():
    data = DATA.assign(end=DATA["status"] * (1 + DATA.index % 2))
    fit = sb.Cox(0).fit("Surv(time, factor(end)) ~ karno + age", data)
    alone = sb.Cox(0).fit("Surv(time, end == 2) ~ karno + age", data)
    own = fit.cause_models_["2"].proportional_hazards_test(data)
    assert_allclose(own, alone.proportional_hazards_test(data))


def test_what_cannot_be_tested_is_refused():
    fit, shrunk = sb.Cox(0).fit(FORMULA, DATA), sb.Cox().fit(FORMULA, DATA)
    with pytest.raises(ValueError, match="data that the model was fitted to"):
        fit.proportional_hazards_test(DATA[1:])
    with pytest.raises(ValueError, match="same sample_weight"):
        sb.Cox(0).fit(FORMULA, DATA, "weight").proportional_hazards_test(DATA)
    with pytest.raises(ValueError, match=r"Cox\(0\)"):
        shrunk.proportional_hazards_test(DATA)
    with pytest.raises(ValueError, match="no coefficient"):
        sb.Cox(0).fit("Surv(time, status) ~ 1", DATA).proportional_hazards_test(DATA)
    with pytest.raises(ValueError, match="level"):
        fit.hazard_ratios(95)
    assert shrunk.hazard_ratios().isna().all().tolist() == [False, True, True, True]
