"""The short cuts that only tall data take."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from survbag.dsa.basis import some_values
from survbag.dsa.losses.families import Family
from survbag.estimators.dsa_settings import read_grid
from survbag.inputs.labelled import read_survival
from survbag.resampling.folds import automatic_splits

N_ROWS = 30_000


def times_for(log_ratio, rng):
    return sb.Surv(rng.exponential(np.exp(-log_ratio)))


def test_a_nearly_empty_column_has_quantiles_of_its_own():
    values, weight = np.tile(np.arange(60_000.0)[:, None], 2), np.arange(60_000) % 2
    values[80:, 1] = np.nan
    full, sparse = some_values(values, weight).T
    assert 2000 < len(full) < 10_000
    assert np.median(full) == pytest.approx(30_000, abs=1000)
    assert sparse[~np.isnan(sparse)].tolist() == [*range(1, 80, 2)]


@pytest.mark.parametrize(("share", "is_held"), [(0.02, False), (0.2, True)])
def test_a_rare_dose_keeps_its_range(share, is_held):
    rng = np.random.default_rng(0)
    dose = rng.uniform(0, 2, 10_000) * (rng.random(10_000) < share)
    fit = sb.HazardDSA(1, cv=2, random_state=0).fit(dose[:, None], times_for(dose, rng))
    none, high, highest = fit.predict(np.array([[0], [1.9], [2]]))
    assert high - none == pytest.approx(1.9, abs=0.3)
    assert (high == highest) == is_held


def test_weights_by_split_keep_five_folds():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(N_ROWS, 1)), np.ones((6, N_ROWS))
    fits = (
        sb.SurvivalDSA(1).fit(x, times_for(x[:, 0], rng), censoring_weights=weights),
        sb.DSARegressor(1).fit(x, x[:, 0], split_weights=weights),
    )
    assert all(fit.facts_["Cross-validation"].startswith("5 fold") for fit in fits)


@pytest.mark.parametrize(("heavy", "n_folds"), [(1, 1), (1000, 5)])
def test_a_few_heavy_rows_need_every_fold(heavy, n_folds):
    rng, weight = np.random.default_rng(0), np.where(np.arange(N_ROWS) < 100, heavy, 1)
    sample = read_survival(np.ones((N_ROWS, 1)), times_for(np.zeros(N_ROWS), rng), weight)
    assert len(automatic_splits("auto", sample, sample.outcome.event, rng)) == n_folds


def test_folds_get_fewer_resamples_than_the_final_fit():
    sample = read_survival(np.eye(9, 2), sb.Surv(np.arange(1, 10)))
    grid = read_grid(sb.SurvivalDSA().get_params(), sample, 1)
    assert (grid.n_estimators, grid.n_in_folds) == (100, 40)


def test_more_rows_need_fewer_refits_of_classes():
    assert_allclose([Family(2).n_refits(n) for n in (500, 10_000, 40_000, 10**6)], [8, 8, 2, 1])
