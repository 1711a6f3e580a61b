"""Effects that change over follow-up, against known hazards."""

import numpy as np
import pytest
from scipy import stats

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.prior.drift import CHANCES, VARIANCES, _posterior_mean, accumulate, invert
from survbag.prior.priors import read_prior


def reversing(seed, n_rows=2000, n_columns=4):
    """The first column's log hazard ratio is 0.7 until time 1, and then -0.7."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns))
    early, late = 0.3 * np.exp([0.7 * X[:, 0], -0.7 * X[:, 0]])
    exposure = rng.exponential(size=n_rows)
    death = np.where(exposure < early, exposure / early, 1 + (exposure - early) / late)
    truth = np.exp(-early[:, None] - np.outer(late, [0, 2]))
    return X, sb.Surv(np.minimum(death, 4), death <= 4), truth


@pytest.mark.parametrize(
    ("settings", "n_columns", "limit"),
    [({}, 4, 0.05), ({}, 60, 0.06), ({"exact_prior": False}, 1, 0.09)],
)
def test_curves_follow_an_effect_that_reverses(settings, n_columns, limit, tmp_path):
    X, y, _ = reversing(0, n_columns=n_columns)
    new, _, truth = reversing(1, n_columns=n_columns)
    fit = sb.BaggedSurvivalTrees(50, random_state=0, **settings).fit(X, y)
    curves = fit.predict_survival(new, [1, 3])
    assert (((curves - truth) ** 2).mean() < limit**2).all()
    assert fit.importance().index[0] == fit.design_.variables[0]
    fit.save(tmp_path / "model")
    assert sb.load(tmp_path / "model").predict_survival(new, [1, 3]).equals(curves)


@pytest.mark.parametrize(("n_rows", "limit"), [(100, 0.096), (2000, 0.027)])
def test_the_prior_follows_it_as_far_as_the_rows_allow(n_rows, limit):
    """A belief ten times as sceptical, as smooth or as rough misses one of these limits."""
    new, _, truth = reversing(99, 500)
    model = sb.BaggedSurvivalTrees(1, prior_weight=0.99, random_state=0)
    errors = [
        model.fit(*reversing(seed, n_rows)[:2]).predict_survival(new, [1, 3]) - truth
        for seed in range(20)
    ]
    assert np.mean(np.square(errors)) < limit**2


def test_drawn_rows_follow_it_too():
    X, y, _ = reversing(0)
    sample = read_survival(X, y)
    values, drawn = (
        read_prior(None, sample.design).fit(sample).draw(50_000, np.random.default_rng(0))
    )
    for sign in (1, -1):
        shares = [
            (time[sign * x > 0.5, None] > [0.5, 1, 3]).mean(axis=0)
            for time, x in ((drawn.time, values[:, 0]), (y["time"], X[:, 0]))
        ]
        assert np.allclose(*shares, atol=0.04)


@pytest.mark.parametrize("shape", [(300, 5), (80, 400)])
def test_proportional_hazards_stay_nearly_so(shape):
    """On wide data the score fits its own rows too well, which must not pass for a change."""
    changes = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=shape)
        y = sb.Surv(rng.exponential(np.exp(X.sum(axis=1) / shape[1] ** 0.5)), np.ones(len(X)))
        sample = read_survival(X, y)
        score = read_prior(None, sample.design).fit(sample).score
        changes.append((np.log(score.ratios(X)) - score(X)[:, None]).std(axis=0).mean())
    assert np.mean(changes) < 0.03


def test_hazards_add_up_over_periods():
    ratios, ends = np.array([[2.0, 5, 1], [1, 1, 1]]), np.array([0.5, 2])
    hazards = accumulate(ratios, ends, np.array([0, 0.25, 0.5, 1, 3]))
    assert np.allclose(hazards, [[0, 0.5, 1, 3.5, 9.5], [0, 0.25, 0.5, 1, 3]])
    assert np.allclose(invert(ratios[[0] * 5], ends, hazards[0]), hazards[1])


def test_the_posterior_mean_is_that_of_a_mixture_of_normals():
    correlation, information = np.array([[1, 0.4], [0.4, 1]]), np.array([30.0, 8])
    estimate, errors = np.array([0.4, -0.6]), np.diag(1 / information)
    priors = [variance * correlation for variance in (0, *VARIANCES)]
    evidence = [stats.multivariate_normal.pdf(estimate, cov=prior + errors) for prior in priors]
    means = [prior @ np.linalg.solve(prior + errors, estimate) for prior in priors]
    expected = np.average(means, axis=0, weights=np.append(0.8, 0.2 * CHANCES) * evidence)
    root, pull = np.linalg.cholesky(correlation), estimate * information
    assert np.allclose(
        _posterior_mean(pull[None], information[None], root, np.full(1, 0.2)), expected
    )
