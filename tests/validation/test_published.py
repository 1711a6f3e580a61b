"""`validate` against riskRegression's Score, and against the table of McLernon et al. (2023)."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from tests.reference import from_r, public_data

R = from_r("validation")
# Score differentiates the estimate of censoring by its limit, and we do so exactly.
SE_TOLERANCE = 1e-3
FORMULAS = {"plain": "Surv(time, died) ~ 1", "causes": "Surv(time, factor(cause)) ~ 1"}


@pytest.mark.parametrize("kind", FORMULAS)
def test_estimates_and_standard_errors_are_those_of_score(kind):
    tables = {name: np.array(table) for name, table in R[kind]["risks"].items()}
    result = sb.validate(tables, FORMULAS[kind], R["cohort"], times=[3, 6], cause=1)
    names = {"Null model": result.scores["model"].iloc[-1]}
    scores = result.scores.set_index(["metric", "model", "time"])
    paired = result.differences.set_index(["metric", "model", "reference", "time"])
    for metric, column in (("auc", "AUC"), ("brier", "Brier")):
        theirs = pd.DataFrame(R[kind][metric]).replace(names)
        ours = scores.loc[[(metric, *key) for key in theirs[["model", "times"]].to_numpy()]]
        assert_allclose(ours["estimate"], theirs[column], rtol=1e-7)
        assert_allclose(ours["se"], theirs["se"], rtol=SE_TOLERANCE)
        theirs = pd.DataFrame(R[kind][f"{metric}_contrasts"]).replace(names)
        keys = theirs[["model", "reference", "times"]].to_numpy()
        ours = paired.loc[[(metric, *key) for key in keys]]
        assert_allclose(ours["estimate"], theirs[f"delta.{column}"], rtol=1e-6)
        assert_allclose(ours["se"], theirs["se"], rtol=SE_TOLERANCE)
    gains = pd.DataFrame(R[kind]["brier"]).query("model == 'both'")["IPA"]
    assert_allclose(scores["estimate"][[("gain", "both", at) for at in (3, 6)]], gains, rtol=1e-6)
    errors = scores["estimate"][[(metric, "both", 6) for metric in ("ici", "e50", "e90")]]
    assert_allclose(errors, R[kind]["errors"], rtol=1e-5)


def test_the_table_of_mclernon_and_colleagues():
    rotterdam, gbsg = (public_data(name) for name in ("rotterdam", "gbsg"))
    rotterdam["days"] = rotterdam["rtime"].where(rotterdam["recur"] == 1, rotterdam["dtime"])
    rotterdam["status"] = rotterdam["recur"] | rotterdam["death"]
    gbsg["days"] = gbsg["rfstime"]
    gbsg["size"] = pd.cut(gbsg["size"], [0, 20, 50, np.inf], labels=["<=20", "20-50", ">50"])
    basic = (
        "Surv(pmin(days / 365.25, 5), status == 1 & days / 365.25 <= 5) ~ size + I(grade == 3)"
        " + rcs(pmin(nodes, 19), c(0, 1, 9))"
    )
    formulas = {"basic": basic, "pgr": basic + " + rcs(pmin(pgr, 1347.85), c(0, 41, 486))"}
    fits = {name: sb.Cox(0).fit(formula, rotterdam) for name, formula in formulas.items()}
    result = sb.validate(fits, gbsg, times=4.99, censoring="km")
    found = result.scores.pivot(index="metric", columns="model")["estimate"][list(fits)]
    published = {
        "concordance": [0.652, 0.675],
        "uno_concordance": [0.635, 0.657],
        "auc": [0.677, 0.701],
        "brier": [0.225, 0.217],
        "gain": [0.101, 0.130],
    }
    assert_allclose(found.loc[list(published)], list(published.values()), atol=0.0005)
    assert_allclose(found.loc["observed_expected"], [1.02, 0.99], atol=0.005)
    # Theirs has Efron's rule for ties, and ours Breslow's.
    assert_allclose(found.loc["calibration_slope"], [1.056, 1.144], atol=0.001)
    assert_allclose(found.at["ici", "basic"], 0.030, atol=0.0005)
    assert_allclose(result.decisions(0.23)["estimate"][:2], [0.362, 0.359], atol=0.0005)
    options = {"time": 4.99, "censoring": "km", "random_state": 1, "n_jobs": 1}
    for formula, corrected in zip(formulas.values(), [0.678, 0.684], strict=True):
        scores = sb.instability(sb.Cox(0), formula, rotterdam, **options).scores.set_index("metric")
        # Ours is 0.002 higher, and without the correction it would be over 0.004.
        assert_allclose(scores.at["concordance", "corrected"], corrected, atol=0.003)
