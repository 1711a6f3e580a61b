"""The screen's sums over chunks, against score statistics of the terms written out in full."""

from itertools import combinations

import numpy as np
import pytest

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.prior.cox_score import _enough_rows
from survbag.prior.regressors import bends_and_steps
from survbag.prior.screening import Screen
from survbag.survival.cox.partial_likelihood import PartialLikelihood
from survbag.survival.cox.sweep import make_sweep


@pytest.fixture(params=[1, 10**6], ids=["chunks", "whole"])
def screen(request, monkeypatch):
    monkeypatch.setattr("survbag.chunks.VALUES_PER_CHUNK", request.param)
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 30))
    time = rng.exponential(np.exp(X[:, 0] + np.abs(X[:, 1]) + X[:, 2] * X[:, 3]))
    sample = read_survival(X, sb.Surv(time, rng.random(300) < 0.7))
    sweep = make_sweep(sample.outcome, sample.weights)
    X = X[sweep.order]
    return Screen(X, PartialLikelihood(sweep, X, np.zeros(30)))


def chi_squared(null, terms):
    centred = terms - np.average(terms, axis=0, weights=null.expected)
    return (null.residuals() @ terms) ** 2 / (null.expected @ centred**2 + 1)


def test_curves_are_those_that_add_most_to_a_line(screen):
    columns = np.arange(1, 30)
    X = screen.X[:, columns]
    bends, steps = bends_and_steps(X)
    steps -= X * (X * steps).sum(axis=0) / ((X**2).sum(axis=0) + 1)
    best = np.maximum(chi_squared(screen.null, bends), chi_squared(screen.null, steps))
    assert set(screen.curves(columns)) == set(columns[best.argsort()[-10:]]) > {1}


def test_absences_are_those_with_the_largest_statistics(screen):
    absent = 2.0 * (screen.X > 1)
    best = chi_squared(screen.null, absent).argsort()[-20:]
    assert set(screen.absences(absent)) == set(best) > {0}


def test_pairs_are_the_best_products_of_different_features(screen):
    feature = np.maximum(np.arange(30), 2)
    pairs = np.array([(j, i) for i, j in combinations(range(30), 2) if feature[i] != feature[j]])
    products, null = screen.X[:, pairs].prod(axis=2), screen.null
    statistics = (null.residuals() @ products) ** 2 / (null.expected @ products**2 + 1)
    found, n_pairs = screen.pairs(feature)
    assert n_pairs == len(pairs)
    assert set(map(tuple, found.T)) == set(map(tuple, pairs[statistics.argsort()[-20:]])) > {(3, 2)}


@pytest.mark.parametrize(
    ("n_rows", "one_in", "n_kept", "n_events"),
    [
        (15_000, 1, 15_000, 15_000),
        (80_000, 2, 30_400, 15_200),
        (80_000, 10, 50_000, 5000),
        (80_000, 50, 50_000, 1600),
    ],
)
def test_tall_data_are_thinned_to_enough_events(n_rows, one_in, n_kept, n_events):
    rng = np.random.default_rng(0)
    y = sb.Surv(rng.exponential(size=n_rows), np.arange(n_rows) % one_in == 0)
    kept = _enough_rows(read_survival(rng.normal(size=(n_rows, 2)), y))
    assert len(kept) == n_kept
    assert kept.n_events == pytest.approx(n_events, abs=1)


def test_rows_without_weight_do_not_count_as_enough():
    rng, weight = np.random.default_rng(0), 1.0 * (np.arange(60_000) < 500)
    sample = read_survival(rng.normal(size=(60_000, 2)), sb.Surv(rng.random(60_000)), weight)
    assert np.count_nonzero(_enough_rows(sample).weight) == 500


@pytest.mark.parametrize(("n_events", "n_pairs"), [(9000, 20), (25_000, 4)])
def test_many_events_need_few_terms_that_lie_within_the_noise(n_events, n_pairs):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_events, 10))
    sample = read_survival(X, sb.Surv(rng.exponential(size=n_events), np.ones(n_events)))
    sweep = make_sweep(sample.outcome, sample.weights)
    null = PartialLikelihood(sweep, X[sweep.order], np.zeros(10))
    assert Screen(null.X, null).pairs(np.arange(10))[0].shape == (2, n_pairs)
