"""Small samples worked by hand, through the public curves, weights and metrics."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from survbag import metrics


def kaplan_meier(time, status, times, weight=None):
    data = pd.DataFrame({"time": time, "status": status})
    fit = sb.KaplanMeier().fit("Surv(time, status) ~ 1", data, weight)
    return fit.predict_survival(data.head(1), times, extend=True).iloc[0]


@pytest.mark.parametrize(
    ("time", "status", "weight", "expected"),
    [
        ([2, 4, 6, 8], [2, 1, 2, 1], None, {2: 0.75, 6: 0.375}),
        ([0, 3, 5, 9], [1, 1, 0, 1], None, {0: 0.75, 3: 0.5}),
        ([0.3, 0.1 + 0.2, 1], [0, 1, 1], None, {0.3: 2 / 3}),
        ([5, 7, 9], [1, 1, 0], None, {100: 1 / 3, 1: 1, 7: 1 / 3}),
        ([1, 2, 3], [1, 1, 1], [0.5, 0.25, 0.25], {1: 0.5, 2: 0.25, 3: 0}),
    ],
)
def test_curves(time, status, weight, expected):
    curve = kaplan_meier(time, status, list(expected), weight)
    assert curve.index.tolist() == list(expected)
    assert_allclose(curve, list(expected.values()), atol=1e-15)


@pytest.mark.parametrize(
    ("time", "status", "expected"),
    [
        ([1, 2, 2, 3, 4], [1, 1, 0, 1, 0], [1, 1, 0, 1.5, 0]),
        ([1, 2, 3, 3], [1, 0, 1, 0], [1, 0, 1.5, 0]),
        ([2, 4, 6, 8], [2, 1, 2, 1], [1, 0, 1.5, 0]),
        ([0, 3, 5, 9], [1, 1, 0, 1], [1, 1, 0, 2]),
        ([0.3, 0.1 + 0.2, 1], [0, 1, 1], [0, 1, 2]),
    ],
)
def test_censoring_weights(time, status, expected):
    assert_allclose(sb.ipcw(np.column_stack([time, status])), expected)


def test_brier_scores():
    tied = sb.Surv([1, 2, 2, 3, 4], [1, 1, 0, 1, 0])
    assert_allclose(metrics.brier_score(tied, np.full(5, 0.5), 2.5), 0.25)
    train, test = sb.Surv([1, 2, 4], [1, 0, 1]), sb.Surv([1, 3.5, 9], [1, 0, 1])
    assert_allclose(metrics.brier_score(test, np.full(3, 0.5), 3, train=train), 5 / 12)


TIMES = [50, 200]
METRICS = {
    "concordance": lambda y, s, **more: metrics.concordance(y, -s[:, 0], **more),
    "uno": lambda y, s, **more: metrics.uno_concordance(y, -s[:, 0], 200, **more),
    "auc": lambda y, s, **more: metrics.time_dependent_auc(y, -s, TIMES, **more),
    "brier": lambda y, s, **more: metrics.brier_score(y, s, TIMES, **more),
    "integrated": lambda y, s, **more: metrics.integrated_brier_score(y, s, TIMES, **more),
    "ratio": lambda y, s, **more: metrics.observed_expected(y, s, TIMES, **more),
    "slope": lambda y, s, **more: metrics.calibration_slope(y, s, TIMES, **more),
}
each_metric = pytest.mark.parametrize("metric", METRICS.values(), ids=METRICS)


@pytest.fixture
def scored(cohort):
    cohort.loc[100, ["time", "status"]] = 0, 1
    cohort.loc[[101, 102], ["time", "status"]] = [[30, 0], [30, 1]]
    hazard = np.exp(cohort.marker.to_numpy()) / 300
    return cohort[["time", "status"]], np.exp(-np.outer(hazard, TIMES))


@each_metric
def test_metrics_read_every_form_of_outcome(metric, scored):
    y, survival = scored
    expected = metric(sb.Surv(y.time, y.status), survival)
    assert np.isfinite(expected).all()
    for same in (
        y.assign(status=y.status + 1),
        y.assign(status=y.status == 1),
        y.assign(time=pd.to_timedelta(y.time, "D")),
        y.assign(time=y.time + 1e-12 * (y.index == 102)),
        y.to_numpy(),
    ):
        assert_allclose(metric(same, survival), expected, rtol=1e-12)


@each_metric
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda y: y.assign(time=y.time.mask(y.index == 103)), "'time' is missing in row 103"),
        (lambda y: y.assign(time=y.time.mask(y.index == 103, -1)), "negative in row 103"),
        (lambda y: y.assign(status=y.status.mask(y.index == 103, 2)), "values 0, 1, 2"),
        (lambda y: y.assign(entry=0), "at or after the exit .* row 100"),
        (lambda y: y.assign(status=0), "no events"),
    ],
)
def test_metrics_refuse_bad_outcomes(metric, scored, change, message):
    y, survival = scored
    with pytest.raises(ValueError, match=message):
        metric(change(y), survival)


@each_metric
def test_counts_are_repeated_rows_in_metrics(metric, scored):
    y, survival = scored
    counts = np.arange(len(y)) % 3
    rows = np.arange(len(y)).repeat(counts)
    repeated = metric(y.iloc[rows], survival[rows])
    assert_allclose(metric(y, survival, counts=counts), repeated)
    assert_allclose(metric(y, survival, sample_weight=counts / 7), repeated)
