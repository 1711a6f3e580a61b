import numpy as np
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.inputs.outcome import Outcome
from survbag.inputs.weights import rows_for
from survbag.survival.horizon import resolve_horizon

FIVE = sb.Surv([1, 2, 2, 3, 4], [1, 1, 0, 1, 0])


@pytest.mark.parametrize(
    ("time", "status", "expected"),
    [
        ([1, 2, 2, 3, 4], [1, 1, 0, 1, 0], [1, 1, 0, 1.5, 0]),
        ([1, 2, 3, 3], [1, 0, 1, 0], [1, 0, 1.5, 0]),
        ([0, 0, 3, 5], [0, 1, 1, 1], [0, 1, 1.5, 1.5]),
        ([0.3, 0.1 + 0.2, 1], [0, 1, 1], [0, 1, 2]),
        ([3, 1, 2], [1, 1, 1], [1, 1, 1]),
    ],
)
def test_weights_worked_by_hand(time, status, expected):
    assert_allclose(sb.ipcw(sb.Surv(time, status)), expected)


def test_weights_equal_rttright(case):
    assert_allclose(sb.ipcw("Surv(time, status) ~ 1", case["data"]), case["km"], rtol=1e-10)


def test_the_papers_rule_keeps_tied_deaths_at_risk_and_reads_at_the_time():
    weights = sb.ipcw(FIVE, censoring=sb.KaplanMeierCensoring(ties="sinisi"))
    assert_allclose(weights, [1, 4 / 3, 0, 4 / 3, 0])


def test_counts_equal_repeated_rows(cohort, counts):
    y = sb.Surv(cohort.time.round(), cohort.status)
    rows = np.repeat(np.arange(len(y)), counts.astype(int))
    assert_allclose(sb.ipcw(y, counts=counts)[rows], sb.ipcw(y[rows]))


def test_the_estimate_stays_at_its_last_positive_value():
    bound = BoundKaplanMeier(Outcome(np.array([1.0, 2, 3, 4]), np.array([0, 1, 0, 1])))
    G = bound.fit(np.array([0.1, 0.1, 0.2, 0]))
    assert_allclose(G.before(np.arange(4), np.array([[1, 2, 3, 4.0]])), [[1, 0.75, 0.75, 0.75]])


def test_caps_and_horizon():
    assert_allclose(sb.ipcw(FIVE, max_weight=1.2), [1, 1, 0, 1.2, 0])
    assert_allclose(sb.ipcw(FIVE, max_weight=1.4, max_weight_share=0.25), [1, 1, 0, 1.25, 0])
    assert_allclose(sb.ipcw(FIVE, horizon=3.5), [1, 1, 0, 1.5, 1.5])
    assert_allclose(sb.ipcw(FIVE, horizon=2), 1)


@pytest.mark.parametrize(
    ("time", "event", "expected"),
    [
        (range(1, 11), [1, 0] * 5, 9),
        (range(1, 12), [1] + [0] * 10, 9),
        (range(1, 11), [1] * 10, 9),
        (range(1, 11), [0] * 8 + [1, 0], 10),
        ([0] * 10 + [2, 3], [1] + [0] * 11, 2),
        ([0, 0], [1, 0], np.inf),
    ],
)
def test_automatic_horizon(time, event, expected):
    time, event = np.array(time, float), np.array(event, bool)
    assert resolve_horizon(None, Outcome(time, event), np.ones(len(time))) == expected


def test_diagnostics():
    report = sb.censoring_diagnostics(FIVE, max_weight=1.25)
    assert report.effective_size == pytest.approx(3.25**2 / (2 + 1.25**2))
    assert (report.n_capped, report.n_floored) == (1, 0)
    assert_allclose(report.survival["50%"], [1, 1, 1, 2 / 3, 2 / 3])
    assert "1 capped" in repr(report)
    curve, histogram = report.plot().axes
    assert_allclose(curve.lines[0].get_ydata(), report.survival["50%"])
    assert sum(bar.get_height() for bar in histogram.patches) == 3


@pytest.mark.parametrize(
    "option",
    [
        {"max_weight": 0.5},
        {"max_weight_share": 0},
        {"max_weight_share": 5},
        {"horizon": 0},
        {"horizon": "last"},
        {"censoring": "kaplan"},
        {"censoring": 3},
        {"censoring": sb.CoxCensoring},
    ],
)
def test_bad_options_are_named(option):
    with pytest.raises((ValueError, TypeError), match=next(iter(option))):
        sb.ipcw(FIVE, **option)


def test_rounding_weights_to_rows_keeps_every_running_total():
    rng = np.random.default_rng(0)
    weights, order = rng.dirichlet(np.ones(200)), rng.permutation(200)
    counts = np.bincount(rows_for(200 * weights, order, 1000), minlength=200)
    assert np.abs((counts - 200 * weights)[order].cumsum()).max() <= 0.5
    assert rows_for(np.array([2.0, 0, 1]), np.arange(3), 9).tolist() == [0, 0, 2]
    assert rows_for(np.array([9e9, 0, 9e9]), np.arange(3), 4).tolist() == [0, 0, 2, 2]
