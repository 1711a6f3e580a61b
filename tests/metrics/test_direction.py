"""Survival probabilities are never scored as if they were risks."""

import pytest

import survbag as sb
from survbag import metrics


@pytest.fixture
def scored():
    data = sb.datasets.simulate_survival(300, random_state=0).data
    fit = sb.Cox().fit("Surv(time, status) ~ .", data)
    return fit, data, sb.Surv(data.time, data.status), data.time.quantile([0.5, 0.2]).tolist()


def test_survival_is_refused_as_risk(scored):
    fit, data, y, times = scored
    one, two, every = (fit.predict_survival(data, at) for at in (times[0], times, None))
    for score in (
        lambda: metrics.time_dependent_auc(y, two, times),
        lambda: metrics.time_dependent_auc(y, two.to_numpy(), times),
        lambda: metrics.time_dependent_auc(y, one, times[0]),
        lambda: metrics.concordance(y, one),
        lambda: metrics.concordance(y, two),
        lambda: metrics.concordance(y, every.iloc[:, 150]),
        lambda: metrics.concordance(y[200:], one[200:]),
        lambda: metrics.uno_concordance(y, two[times[1]]),
    ):
        with pytest.raises(ValueError, match="Pass 1 - survival"):
            score()


def test_whatever_rises_with_risk_is_accepted(scored):
    fit, data, y, times = scored
    survival = fit.predict_survival(data, times)
    expected = metrics.time_dependent_auc(y, fit.predict(data), times)
    assert (expected > 0.6).all()
    for risk in (1 - survival, -survival, fit.predict_cumulative_hazard(data, times)):
        assert metrics.time_dependent_auc(y, risk, times) == pytest.approx(expected)
        assert metrics.concordance(y, risk[times[0]]) == pytest.approx(fit.score(data))
