import numpy as np
import pytest

import survbag as sb
from survbag.censoring.kaplan_meier import BoundKaplanMeier
from survbag.dsa.losses.doubly_robust import DoublyRobust, expected_targets
from survbag.dsa.losses.targets import Target
from survbag.inputs.outcome import Outcome
from survbag.survival.curves import Curve


def tied_sample(n=40):
    rng = np.random.default_rng(0)
    time, event = rng.integers(1, 9, n).astype(float), rng.random(n) < 0.6
    event[time == time.max()] = True
    return time, event, BoundKaplanMeier(Outcome(time, event)).fit(np.ones(n)), rng


def test_the_transform_equals_its_definition():
    time, event, G, rng = tied_sample()
    steps, Q, z = np.array([2.0, 3, 5, 7]), rng.normal(size=(40, 5)), np.log(time)
    expected = []
    for i in range(40):
        total, uncensored = 0.0, 1.0
        for u in np.unique(time[~event]):
            at_risk = (time > u) | ((time == u) & ~event)
            if at_risk[i]:
                hazard, q = ((time == u) & ~event).sum() / at_risk.sum(), Q[i, (steps <= u).sum()]
                uncensored *= 1 - hazard
                total += ((time[i] == u) - hazard) * q / uncensored
        expected.append(total + event[i] * z[i] / uncensored)
    assert np.allclose(
        DoublyRobust.of(Outcome(time, event), z, steps, Q).response(G, np.inf), expected
    )


@pytest.mark.parametrize("cap", [1.2, np.inf])
def test_a_constant_target_is_left_as_it_is(cap):
    time, event, G, _ = tied_sample()
    robust = DoublyRobust.of(
        Outcome(time, event), np.full(40, 3.0), np.array([2.0, 5]), np.full((40, 3), 3.0)
    )
    assert np.allclose(robust.response(G, cap), 3)


def test_expected_targets_of_exponential_times():
    times, rate = np.linspace(0, 2, 2001)[1:], np.array([0.5, 2.0])
    steps, Q = expected_targets(Curve(times, times, 0.0), rate, Target("time", 2.0, 1.0), 2.0)
    u = np.append(0, steps)
    assert np.allclose(Q, u + (1 - np.exp(-rate[:, None] * (2 - u))) / rate[:, None], atol=2e-3)


class ExponentialCensoring:
    def __init__(self, rate):
        self.rate = rate

    def before(self, rows, times):
        return np.exp(-self.rate[rows, None] * times)


@pytest.mark.parametrize(("right_G", "right_Q"), [(True, False), (False, True), (False, False)])
def test_one_right_model_removes_the_bias(right_G, right_Q):
    rng, n, horizon = np.random.default_rng(1), 60_000, 1.5
    group = rng.integers(2, size=n)
    rate, dropout_rate, ones = 0.5 + 1.5 * group, 0.2 + group, np.ones(n)
    death, dropout = rng.exponential(1 / rate), rng.exponential(1 / dropout_rate)
    outcome = Outcome(np.minimum(death, dropout), death <= dropout).restricted(horizon)
    grid = np.linspace(0, horizon, 1001)[1:]
    steps, Q = expected_targets(
        Curve(grid, grid, 0.0),
        rate if right_Q else 0.3 * ones,
        Target("time", horizon, 1.0),
        horizon,
    )
    G = ExponentialCensoring(dropout_rate if right_G else 0.3 * ones)
    response = DoublyRobust.of(outcome, outcome.time, steps, Q).response(G, np.inf)
    bias = abs(response[group == 1].mean() - (1 - np.exp(-2 * horizon)) / 2)
    assert bias < 0.01 if right_G or right_Q else bias > 0.1


def test_the_default_loss_survives_censoring_that_depends_on_a_covariate():
    """Kaplan-Meier is the wrong G here, and the Cox working model the right Q."""
    rng, n = np.random.default_rng(2), 20_000
    group = rng.integers(2, size=n)
    death, dropout = rng.exponential(1 / (0.5 + group)), rng.exponential(1 / (0.1 + 1.5 * group))
    y, truth = sb.Surv(np.minimum(death, dropout), death <= dropout), (1 - np.exp(-1.5)) / 1.5
    errors = {}
    for loss in ("doubly_robust", "ipcw"):
        fit = sb.SurvivalDSA(1, horizon=1, loss=loss, bootstrap=None, censoring="km")
        fit.fit(group[:, None], y)
        errors[loss] = abs(fit.predict_time([[1]])[0] - truth)
    assert errors["doubly_robust"] < 0.015
    assert errors["ipcw"] > 0.05
