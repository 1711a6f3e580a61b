"""The adaptive Cox model against enumeration and numerical integration."""

from itertools import product

import numpy as np
import pytest
from scipy import special, stats

from survbag.inputs.outcome import Outcome
from survbag.inputs.weights import Weights
from survbag.prior.adaptive_cox import VARIANCES, Belief, Block, fit_adaptive_cox, posterior_gain
from survbag.survival.cox.ridge import fit_cox, standard_errors
from survbag.survival.cox.sweep import make_sweep

BELIEF = Belief(idle=0.3, median=0.5, sparse=0.4, n_active=2)


def every_prior(belief, n_terms, n_candidates):
    """List each vector of prior variances, with its chance."""
    for variance, dense, sparse in zip(VARIANCES, *belief.chances, strict=True):
        yield np.full(n_terms, variance / n_candidates), dense
        share = belief.n_active / n_candidates
        for active in product([0, 1], repeat=n_terms):
            chance = sparse * stats.bernoulli.pmf(active, share).prod()
            yield np.array(active) * variance / belief.n_active, chance


def test_a_belief_is_a_distribution():
    assert BELIEF.chances.sum(axis=1) == pytest.approx([0.6, 0.4])
    assert BELIEF.chances[:, 0].sum() == pytest.approx(0.3, abs=1e-6)


@pytest.mark.parametrize("n_candidates", [4, 50])
@pytest.mark.parametrize("size", [0.1, 1, 10])
def test_gains_equal_a_sum_over_every_set_of_active_terms(n_candidates, size):
    rng = np.random.default_rng(0)
    estimate, precision = size * rng.normal(size=4) ** 3, rng.uniform(1, 60, 4)
    variances, chances = map(np.array, zip(*every_prior(BELIEF, 4, n_candidates), strict=True))
    evidence = stats.norm.logpdf(estimate, scale=np.sqrt(variances + 1 / precision)).sum(axis=1)
    posterior = special.softmax(evidence + np.log(chances))
    gains = variances / (1 + variances * precision)
    moments = posterior_gain(estimate * precision, precision, BELIEF, n_candidates)
    assert np.allclose(moments, [posterior @ gains, posterior @ gains**2], rtol=1e-9, atol=0)


@pytest.mark.parametrize("effect", [0, 0.4, 1])
def test_the_fit_is_near_the_posterior_of_the_partial_likelihood(effect):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(60, 3))
    X = X[np.argsort(-rng.exponential(np.exp(-effect * X[:, 0])))]
    variances, chances = map(np.array, zip(*every_prior(BELIEF, 3, 3), strict=True))
    draws = rng.normal(size=(100_000, 3)) * rng.choice(variances, 100_000, p=chances) ** 0.5
    log_risk = draws @ X.T
    posterior = special.softmax((log_risk - np.log(np.exp(log_risk).cumsum(axis=1))).sum(axis=1))
    mean = posterior @ draws
    sd = np.sqrt(posterior @ (draws - mean) ** 2)

    sets = make_sweep(Outcome(np.arange(60.0, 0, -1), np.ones(60, bool)), Weights(np.ones(60)))
    coef, variance = fit_adaptive_cox(X[sets.order], [Block(3, BELIEF, 3)], sets)
    assert (np.abs(coef - mean) < 0.25 * sd).all()
    assert np.allclose(np.sqrt(variance), sd, rtol=0.2)


def test_many_events_give_the_unpenalised_fit():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2)) @ [[1, 0.6], [0, 0.8]]
    outcome = Outcome(rng.exponential(np.exp(X @ [1.5, -1])), rng.random(20_000) < 0.8)
    sweep = make_sweep(outcome, Weights(np.ones(20_000)))
    coef, variance = fit_adaptive_cox(X[sweep.order], [Block(2, BELIEF, 2)], sweep)
    plain = fit_cox(X, sweep, penalty=0)
    assert np.allclose(coef, plain.coef, atol=0.002)
    assert np.allclose(np.sqrt(variance), standard_errors(plain.likelihood), rtol=0.02)
