import numpy as np
import pytest

import survbag as sb
from survbag.datasets import simulate_harden_kropko, simulate_sinisi, simulate_survival
from survbag.datasets.simulators import hyman_spline
from tests.reference import from_r

R = from_r("trees")
FORMULA = "Surv(time, status) ~ ."


def test_the_monotone_spline_is_that_of_r():
    x, y, values = (np.array(R["spline"][key], float) for key in ("x", "y", "values"))
    assert np.allclose(hyman_spline(x, y)(np.arange(101)), values, atol=1e-10)


@pytest.mark.parametrize("baseline", ["flexible", "weibull"])
@pytest.mark.parametrize("signal", ["null", "linear", "nonlinear"])
def test_data_follow_their_true_curves(signal, baseline):
    truth = simulate_survival(20_000, signal, baseline=baseline, censored=0.3, random_state=1)
    assert truth.data["status"].mean() == pytest.approx(0.7, abs=0.01)
    times = truth.data["time"].quantile([0.2, 0.5, 0.8])
    log_ratio = np.log(-np.log(truth.survival(truth.data, times)[:, 0]))
    assert log_ratio.std() == pytest.approx(float(signal != "null"), abs=0.02)
    for rows in (truth.data[log_ratio >= np.median(log_ratio)], truth.data):
        observed = sb.KaplanMeier().fit(FORMULA, rows).predict_survival(rows[:1], times)
        assert np.allclose(observed, truth.survival(rows, times).mean(axis=0), atol=0.02)


def test_the_flexible_hazard_design_marks_rows_without_shortening_them():
    truth = simulate_harden_kropko(20_000, random_state=2)
    data, times = truth.data, np.array([10, 50, 99, 100])
    assert set(data["time"]) <= set(range(1, 101))
    assert data["status"].mean() == pytest.approx(0.8, abs=0.01)
    alive = (data["time"].to_numpy()[:, None] > times).mean(axis=0)
    assert np.allclose(alive, truth.survival(data, times).mean(axis=0), atol=0.01)


@pytest.mark.parametrize(
    ("design", "columns", "censored"), [(1, 10, 0.18), (2, 10, 0.18), (3, 15, 0.14)]
)
def test_the_papers_designs_have_about_its_censoring(design, columns, censored):
    data = simulate_sinisi(design, 20_000, random_state=0)
    assert data.shape == (20_000, 2 + columns)
    assert 1 - data["status"].mean() == pytest.approx(censored, abs=0.05)
