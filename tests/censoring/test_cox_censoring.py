import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import survbag as sb
from survbag.inputs.labelled import read_survival

FORMULA = "Surv(time, status) ~ age + marker + centre"
NO_FLOOR = 1e-12


def weights(data, *arguments, counts=None, **options):
    model = sb.CoxCensoring(*arguments, floor=NO_FLOOR, **options)
    return sb.ipcw(FORMULA, data, censoring=model, counts=counts)


@pytest.mark.r
def test_weights_equal_plain_r(case):
    data = case["data"]
    assert_allclose(weights(data), case["cox"], rtol=1e-8)
    assert_allclose(weights(data, "~ age + strata(centre)"), case["cox_strata"], rtol=1e-8)
    assert_allclose(weights(data, "~ age + marker", penalty=30), case["cox_ridge"], rtol=1e-8)


@pytest.mark.r
def test_time_dependent_weights_equal_plain_r(case):
    varying = case["varying"]
    history = pd.DataFrame(varying["history"]).sample(frac=1, random_state=0)
    for formula, name in [("~ cd4 + age", "cox"), ("~ cd4 + strata(centre)", "cox_strata")]:
        assert_allclose(weights(case["data"], formula, history=history), varying[name], rtol=1e-8)


@pytest.mark.r
@pytest.mark.parametrize("penalty", [0, 10])
def test_a_history_that_never_changes_equals_fixed_covariates(cohort, counts, penalty):
    cuts = [(0 * cohort.time, cohort.time / 3), (cohort.time / 3, cohort.time)]
    history = pd.concat(pd.DataFrame({"id": cohort.id, "start": a, "stop": b}) for a, b in cuts)
    sample = read_survival(FORMULA, cohort.set_index("id"))
    model = sb.CoxCensoring("~ age + strata(centre)", penalty=penalty)
    rows, grid = np.arange(len(cohort))[::-1], np.array([[0, 0.5, 2, 7, 100]])
    fixed = model.bind(sample).fit(counts).before(rows, grid)
    varying = clone(model).set_params(history=history).bind(sample).fit(counts).before(rows, grid)
    assert_allclose(varying, fixed, rtol=1e-8)
    assert np.ptp(fixed[:, 2]) > 0.3


@pytest.mark.r
def test_counts_equal_repeated_rows_and_left_out_rows_teach_nothing(cohort, counts):
    cohort.loc[::7, "marker"] = np.nan
    rows = np.repeat(np.arange(len(cohort)), counts.astype(int))
    repeated = weights(cohort.iloc[rows], counts=np.ones(len(rows)))
    cohort.loc[counts == 0, "marker"] = 1e6
    assert_allclose(weights(cohort, counts=counts)[rows], repeated, rtol=1e-8)


@pytest.mark.r
def test_origin_units_and_redundant_columns_change_nothing(cohort):
    moved = cohort.assign(age=cohort.age * 1e-3 + 1e4, twin=cohort.marker, one=1.0)
    found = weights(moved, "~ age + marker + twin + one + centre")
    assert_allclose(found, weights(cohort), rtol=1e-6)


@pytest.mark.r
def test_a_dot_leaves_out_the_outcome(cohort):
    assert_allclose(weights(cohort.drop(columns="id"), "~ ."), weights(cohort))


@pytest.mark.r
def test_strata_alone_give_nelson_aalen():
    data = pd.DataFrame({"t": [1, 2, 3, 1, 2], "d": [0, 1, 1, 1, 1], "g": list("aaabb")})
    found = sb.ipcw("Surv(t, d) ~ 1", data, censoring=sb.CoxCensoring("~ strata(g)"))
    assert_allclose(found, [0, np.exp(1 / 3), np.exp(1 / 3), 1, 1])


@pytest.mark.r
def test_many_columns_get_a_penalty():
    with pytest.warns(UserWarning, match="ridge penalty"):
        found = sb.ipcw("Surv(time, status) ~ .", sb.datasets.load_dlbcl(), censoring="cox")
    assert found.mean() == pytest.approx(0.75, abs=0.2)


@pytest.mark.r
def test_r_warnings_arrive_in_python(cohort):
    with pytest.warns(UserWarning, match="coxph warned.*(infinite|converge)"):
        found = weights(cohort.assign(separates=cohort.status), "~ separates")
    assert_allclose(found, cohort.status, atol=1e-4)


@pytest.mark.parametrize(
    ("spells", "message"),
    [
        ([(1, 0, 2)], r"has no rows .* \[2\]"),
        ([(1, 1, 2), (2, 0, 3)], "does not start at 0"),
        ([(1, 0, 1), (1, 1.5, 2), (2, 0, 3)], "gap or an overlap"),
        ([(1, 0, 2), (1, 2, 2), (2, 0, 3)], "does not stop after it starts"),
        ([(1, 0, 730), (2, 0, 1095)], "does not stop at the outcome's time"),
        ([(1, 0, 2), (2, 0, np.nan)], "'stop' has missing"),
        ([(1, 0, "2"), (2, 0, "3")], "'stop' must hold numbers"),
    ],
)
def test_faulty_histories_are_refused(spells, message):
    data = pd.DataFrame({"id": [1, 2], "t": [2, 3], "d": [1, 0]})
    history = pd.DataFrame(spells, columns=["id", "start", "stop"]).assign(x=1.0)
    with pytest.raises((ValueError, TypeError), match=message):
        sb.ipcw("Surv(t, d) ~ 1", data, censoring=sb.CoxCensoring("~ x", history=history))


def test_the_stored_copy_has_no_history(cohort):
    stored = sb.CoxCensoring("~ cd4", history=cohort).for_storage()
    assert all(isinstance(value, str | float) for value in stored.get_params().values())
    with pytest.raises(ValueError, match="Saved models leave it out"):
        sb.ipcw(FORMULA, cohort, censoring=stored)
