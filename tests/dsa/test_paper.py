"""The DLBCL analysis of Sinisi, Neugebauer and van der Laan (2005), against its printed figures."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import survbag as sb

FORMULA = "Surv(time, status) ~ ."
PRINTED = Path(__file__).parents[2] / "vignettes/printed/dlbcl_risks.csv"
TABLE_5, TABLE_6 = pd.read_csv(PRINTED, comment="#", index_col=[0, 1]).to_numpy().reshape(2, 10, 3)


@pytest.fixture(scope="module")
def dlbcl():
    return sb.datasets.load_dlbcl()


@pytest.fixture(scope="module")
def unbagged(dlbcl):
    return sb.SurvivalDSA.sinisi2005(bootstrap=None).fit(FORMULA, dlbcl)


def test_table_5_to_the_printed_digit(unbagged):
    assert unbagged.cv_risk_.loc[1:].round(3).to_numpy().tolist() == TABLE_5.tolist()
    assert list(unbagged.cv_risk_.index) == list(range(11))
    assert list(unbagged.cv_risk_.columns) == [1, 2, 3]


def test_the_selected_model(unbagged):
    expected = {"(Intercept)": 1.016, "W46^3": -1.159, "W35": 0.233, "W71": 0.145}
    assert unbagged.coef_.round(3).to_dict() == expected
    assert round(unbagged.rss_, 2) == 52.80
    assert (unbagged.best_params_["size"], unbagged.best_params_["order"]) == (3, 1)


def test_table_6_within_resampling_error(dlbcl):
    fit = sb.SurvivalDSA.sinisi2005(random_state=1).fit(FORMULA, dlbcl)
    assert np.abs(fit.cv_risk_.loc[1:].to_numpy() - TABLE_6).max() < 0.06
    assert fit.best_params_["order"] == 1
    assert fit.importance()["slope"].idxmin() == "W46"


def test_all_genes_include_the_bundled_ones(dlbcl):
    everything = sb.datasets.load_dlbcl(genes="all")
    assert everything.shape == (240, 7401)
    assert everything[["time", "status"]].equals(dlbcl[["time", "status"]])
    genes = {tuple(column) for column in everything.to_numpy().T}
    assert all(tuple(column) in genes for column in dlbcl.to_numpy().T)
