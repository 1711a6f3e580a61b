"""The automatic Cox model holds far outliers in, and no other does."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import survbag as sb

FORMULA = "Surv(time, status) ~ x + z"


@pytest.fixture
def clean():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 1000))
    return pd.DataFrame({"x": x, "z": z, "time": rng.exponential(np.exp(z / 2 - x)), "status": 1})


@pytest.fixture
def wild(clean):
    return clean.assign(x=clean.x * np.where(clean.index % 100, 1, 50))


def test_wild_values_do_not_hide_the_slope(wild):
    fit = sb.Cox().fit(FORMULA, wild)
    assert_allclose(fit.coef_, [1, -0.5], atol=0.2)
    assert fit.facts_["Outliers held in"] == "'x'"
    assert all(sb.Cox(penalty).fit(FORMULA, wild).coef_["x"] < 0.3 for penalty in (0, 1))


def test_new_rows_are_held_in_too_after_saving(wild, tmp_path):
    sb.Cox().fit(FORMULA, wild).save(tmp_path / "cox")
    fit = sb.load(tmp_path / "cox")
    risk = fit.predict(pd.DataFrame({"x": [0, 1, 20, 60, 0], "z": [0, 0, 0, 0, 60]}))
    assert risk[2] == pytest.approx(risk[3])
    assert_allclose(risk[[1, 4]] - risk[0], fit.coef_ * [1, 60])


def test_ordinary_columns_rare_levels_and_written_shapes_are_left(clean, wild):
    rare = clean.assign(rare=clean.index < 16)
    assert sb.Cox().fit(FORMULA + " + rare", rare).predictor_.limits is None
    for right in ("x * z", "x + I(x^2)", "z + offset(x / 100)"):
        assert sb.Cox().fit(f"Surv(time, status) ~ {right}", wild).predictor_.limits is None


def test_rows_of_no_weight_set_no_limit(wild):
    wild.loc[5, "x"] = np.nan
    weighted = sb.Cox().fit(FORMULA, wild, (wild.index < 700).astype(float))
    assert_array_equal(
        weighted.predictor_.limits, sb.Cox().fit(FORMULA, wild[:700]).predictor_.limits
    )
