"""The DLBCL analysis of Sinisi, Neugebauer and van der Laan (2005), against its printed figures."""

import numpy as np
import pytest

import survbag as sb

FORMULA = "Surv(time, status) ~ ."
TABLE_5 = [
    [0.407, 0.460, 0.462],
    [0.386, 0.443, 0.453],
    [0.281, 0.405, 0.462],
    [0.319, 0.458, 0.489],
    [0.353, 0.453, 0.519],
    [0.350, 0.501, 0.595],
    [0.389, 0.554, 0.657],
    [0.382, 0.562, 0.745],
    [0.367, 0.553, 0.777],
    [0.379, 0.589, 1.012],
]
TABLE_6 = [
    [0.370, 0.395, 0.400],
    [0.376, 0.380, 0.391],
    [0.366, 0.379, 0.399],
    [0.362, 0.361, 0.400],
    [0.360, 0.370, 0.401],
    [0.353, 0.367, 0.403],
    [0.353, 0.361, 0.409],
    [0.357, 0.367, 0.418],
    [0.351, 0.378, 0.402],
    [0.365, 0.377, 0.401],
]


@pytest.fixture(scope="module")
def dlbcl():
    return sb.datasets.load_dlbcl()


@pytest.fixture(scope="module")
def unbagged(dlbcl):
    return sb.SurvivalDSA.sinisi2005(bootstrap=None).fit(FORMULA, dlbcl)


def test_table_5_to_the_printed_digit(unbagged):
    assert unbagged.cv_risk_.loc[1:].round(3).to_numpy().tolist() == TABLE_5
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
