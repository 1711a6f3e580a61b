"""Splits on the prior's score, against known curves."""

import numpy as np
import pytest

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.prior.priors import read_prior
from survbag.trees.oblique import blurred


def saturating(seed, n_rows=1500):
    """Six of twelve columns act together, through a link that levels off."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 12))
    rate = np.exp(2 * np.tanh(X[:, :6].sum(axis=1)))
    return X, sb.Surv(rng.exponential(1 / rate), np.ones(n_rows)), np.exp(-rate)


@pytest.fixture(scope="module")
def fit():
    return sb.BaggedSurvivalTrees(60, random_state=0).fit(*saturating(0)[:2])


def test_trees_find_a_link_that_the_prior_has_no_term_for(fit):
    """Without the score the error is 0.16, and with a tenth of `SCORE_SHARE` 0.15."""
    X, _, truth = saturating(1)
    assert np.sqrt(np.mean((fit.predict_survival(X, 1).to_numpy()[:, 0] - truth) ** 2)) < 0.11


def test_the_scores_gain_goes_to_the_variables_behind_it(fit):
    shares = fit.importance()["importance"][list(fit.design_.variables)].to_numpy()
    assert np.allclose(shares[:6], 1 / 6, atol=0.05)
    assert shares[6:].sum() < 0.02


def test_such_trees_are_saved(fit, tmp_path):
    X = saturating(1, 20)[0]
    assert (fit.predictor_.trees.nodes.column == 12).any()
    fit.save(tmp_path / "model")
    assert sb.load(tmp_path / "model").predict_survival(X).equals(fit.predict_survival(X))


def test_a_blurred_score_has_a_slope_of_about_one_in_its_own_rows():
    slopes = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(120, 150))
        y = sb.Surv(rng.exponential(np.exp(X.sum(axis=1) / 12)), np.ones(120))
        sample = read_survival(X, y)
        scores = read_prior(None, sample.design).fit(sample).scores
        columns = scores, blurred(scores, sample, rng).values
        slopes.append([sb.Cox(0).fit(x[:, None], y).coef_.item() for x in columns])
    sharp, blurry = np.median(slopes, axis=0)
    assert sharp > 2
    assert 0.7 < blurry < 1.3
