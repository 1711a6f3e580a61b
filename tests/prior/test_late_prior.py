"""The prior when rows enter late, against known hazards."""

from dataclasses import replace

import numpy as np
import pytest

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.inputs.outcome import Outcome
from survbag.inputs.weights import Weights
from survbag.prior.drift import by_period
from survbag.prior.exact import ExactPrior
from survbag.prior.linear_scores import fit_exponential
from survbag.prior.priors import read_prior
from survbag.survival.cox.sweep import make_sweep


def late_sample(X, entry, death, end=np.inf):
    """Keep those who live to enter."""
    seen = death > entry
    outcome = Outcome(np.minimum(death, end), death <= end, entry)[seen]
    return replace(read_survival(X[seen], sb.Surv(outcome.time, outcome.event)), y=outcome)


def curves(sample, X, times, prior=None):
    fitted = (read_prior(None, sample.design) if prior is None else prior).fit(sample)
    grid = np.union1d(times, sample.outcome.time)
    return ExactPrior.of(fitted, 1.0, sample, grid).survival(X, np.array(times, float))


def test_expected_deaths_by_period_are_those_of_a_plain_loop():
    rng = np.random.default_rng(0)
    entry, scores = rng.uniform(0, 2, 80), rng.normal(size=80)
    outcome = Outcome(entry + rng.exponential(size=80), rng.random(80) < 0.7, entry)
    sweep = make_sweep(outcome, Weights(np.ones(80)))
    ends, _, expected = by_period(scores[sweep.order], sweep)
    wanted = np.zeros((len(ends) + 1, 80))
    for time in outcome.time[outcome.event]:
        risk = np.exp(scores) * (entry < time) * (time <= outcome.time)
        wanted[(ends < time).sum()] += risk / risk.sum()
    assert np.allclose(expected, wanted[:, sweep.order])


def test_an_exponential_hazard_ratio_is_one_of_deaths_over_time_at_risk():
    entry, time = np.array([[0, 4, 1, 7], [3, 5, 2, 8.0]])
    outcome = Outcome(time, np.array([1, 0, 1, 1]), entry)
    coef = fit_exponential(np.array([[0.0], [0], [1], [1]]), outcome, Weights(np.ones(4)), 0)
    assert np.exp(coef) == pytest.approx((2 / 2) / (1 / 4))


@pytest.mark.parametrize(("times", "shape"), [("nonparametric", 1.6), ("exponential", 1)])
def test_curves_are_right_when_entry_depends_on_a_covariate(times, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(10_000, 2))
    rate = 0.1 * np.exp(0.7 * X[:, 0])
    death = (rng.exponential(size=10_000) / rate) ** (1 / shape)
    sample = late_sample(X, rng.exponential(2 * np.exp(-0.5 * X[:, 0])), death, 12)
    prior = read_prior(sb.Prior(times=times), sample.design)
    truth = np.exp(-np.outer(rate, np.array([1, 4]) ** shape))
    assert np.sqrt(np.mean((curves(sample, X, [1, 4], prior) - truth) ** 2)) < 0.015


def test_an_effect_that_reverses_is_followed():
    rng = np.random.default_rng(0)
    X, exposure = rng.normal(size=(4000, 2)), rng.exponential(size=4000)
    early, late = 0.3 * np.exp([0.7 * X[:, 0], -0.7 * X[:, 0]])
    death = np.where(exposure < early, exposure / early, 1 + (exposure - early) / late)
    sample = late_sample(X, rng.uniform(-0.5, 2, 4000).clip(0), death, 4)
    truth = np.exp(-early[:, None] - np.outer(late, [0, 2]))
    assert np.sqrt(np.mean((curves(sample, X, [1, 3]) - truth) ** 2)) < 0.04


def test_a_lone_early_death_and_the_gap_after_it_ruin_no_curve():
    rng = np.random.default_rng(0)
    entry = np.append(0, rng.uniform(2, 4, 999))
    death = np.append(0.1, rng.exponential(5, 999))
    X = rng.normal(size=(1000, 1))
    found = curves(late_sample(X, entry, death, 12), X[:1] * 0, [2, 6])
    assert np.allclose(found, np.exp(-np.array([2, 6]) / 5), atol=0.07)


def test_large_risk_sets_keep_a_shape_that_no_weibull_has():
    rng = np.random.default_rng(0)
    X, death = rng.normal(size=(600, 1)), rng.exponential(2, 600)
    death += 2 * (death > 0.5)
    sample = late_sample(X, rng.uniform(-2, 6, 600).clip(0), death, 8)
    early, later = curves(sample, X[:1] * 0, [0.7, 2.3])[0]
    assert early == pytest.approx(np.exp(-0.25), abs=0.06)
    assert early - later < 0.03


@pytest.mark.parametrize("times", ["nonparametric", "exponential"])
@pytest.mark.parametrize(("own", "earlier"), [(50, 50), (55, 50), (50, 55)])
def test_curves_start_at_the_first_entry_whenever_a_cohort_starts(times, own, earlier):
    rng = np.random.default_rng(0)

    def sample_from(start):
        entry = start + np.linspace(0, 10, 3000)
        return late_sample(np.zeros((3000, 1)), entry, entry + rng.exponential(10, 3000), 80)

    sample = sample_from(own)
    prior = replace(read_prior(sb.Prior(times=times), sample.design), cohort=sample_from(earlier))
    found = curves(sample, np.zeros((1, 1)), [20, own, own + 3, own + 12], prior)[0]
    assert found[:2].tolist() == [1, 1]
    assert np.allclose(found[2:], np.exp([-0.3, -1.2]), atol=0.03)
    drawn = prior.fit(sample).draw(5000, rng)[1]
    assert drawn.time.min() > own
    assert np.mean(drawn.time > own + 12) == pytest.approx(found[3], abs=0.02)
