"""Searches on cross-products against brute force, and what their dictionary holds."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

import survbag as sb
from survbag.dsa.search.terms import pack
from survbag.dsa.search.walk import Limits
from survbag.dsa.splines.dictionary import Dictionary
from survbag.dsa.splines.growth import _Pilot, grow
from survbag.dsa.splines.products import N_BLOCKS, CrossProducts
from survbag.dsa.splines.scores import score_bends
from survbag.dsa.splines.table import Table
from tests.dsa import brute_force

BOUNDS = np.array([[-np.inf, np.inf, 0], [-np.inf, 0.3, 0.1], [0, np.inf, 0.4], [-1, np.inf, 0]])
N_SHAPES, N_LINES = len(BOUNDS), 4
HINGES = [(j,) for j in range(N_LINES * N_SHAPES) if j % N_SHAPES]
PAIRS = [
    (a * N_SHAPES + i, b * N_SHAPES + j)
    for a, b in combinations(range(N_LINES), 2)
    for i, j in product(range(N_SHAPES), repeat=2)
]


def lines_of(term):
    return [j // N_SHAPES for j in term]


def neighbours(term, listed):
    """A line gained or swapped in, a factor lost, or a factor with another shape."""
    lines = range(0, N_LINES * N_SHAPES, N_SHAPES)
    rests = [term[:i] + term[i + 1 :] for i in range(len(term))]
    found = [(*base, line) for base in (term, *rests) for line in lines] + rests
    for rest, j in zip(rests, term, strict=True):
        found += [(*rest, j - j % N_SHAPES + shape) for shape in range(N_SHAPES)]
    return {tuple(sorted(each)) for each in found} & listed


def on_table(X, y, weight):
    return Table.weighted(X, y, weight, np.tile(BOUNDS, (X.shape[1], 1, 1)))


@pytest.mark.parametrize("n_rows", [150, 400], ids=["by row", "by block"])
@pytest.mark.parametrize("ridge", [0, 5])
@pytest.mark.parametrize("seed", range(4))
def test_a_resamples_path_equals_brute_force(seed, ridge, n_rows):
    rng, order, price = np.random.default_rng(seed), 1 + seed % 2, 3.0
    X, weight = rng.normal(size=(n_rows, N_LINES)) + 0.2, rng.uniform(0.5, 2, n_rows)
    X[:, 3] += X[:, 0]
    y = 1e3 + abs(X[:, 0]) + np.minimum(X[:, 1], 0.3) * X[:, 2] + rng.normal(0, 0.5, n_rows)
    forced, extra, spreads = [(8,)] * (seed > 1), HINGES + PAIRS, rng.uniform(0.5, 2, (4, 4))
    plain = Dictionary.of_lines(np.arange(4), N_SHAPES, pack([[2]] * len(forced), 2), price)
    dictionary = replace(plain, ridge=ridge, spreads=spreads).extended(
        pack(extra, 2), np.ones(len(extra)), np.zeros(len(extra), bool)
    )
    subjects = np.arange(n_rows), n_rows
    products, unit = CrossProducts.for_resamples(
        on_table(X, y, weight), dictionary.terms, *subjects, rng
    )
    assert products.n_units == (N_BLOCKS if n_rows == 400 else n_rows)
    mass, taken = rng.poisson(1.0, (2, products.n_units)).astype(float), rng.normal(size=(2, 4)) / 9
    (_, terms), (_, coef) = dictionary.searcher(products, mass, taken).models(
        np.ones((2, N_LINES), bool), Limits(5, order, 2, True, True)
    )

    weight, y = weight * mass[1, unit], y - X @ taken[1]
    columns = np.column_stack([x.clip(low, high) - by for x in X.T for low, high, by in BOUNDS])
    charge = price * np.average((y - np.average(y, weights=weight)) ** 2, weights=weight)

    def fit(model):
        D = brute_force.columns(columns, model)
        penalty = [0, *(ridge * spreads.flat[list(t)].prod() * (t not in forced) for t in model)]
        if not ridge and brute_force.orthonormal(columns, weight, model) is None:
            return np.inf, None, None
        beta = np.linalg.solve(D.T * weight @ D + np.diag(penalty), D.T * weight @ y)
        n_priced = sum(len(t) - 1 + sum(j % N_SHAPES > 0 for j in t) for t in model)
        return weight @ (y - D @ beta) ** 2 + penalty @ beta**2 + charge * n_priced, beta, D @ beta

    listed = {(j,) for j in range(16)} | set(PAIRS * (order > 1))
    expected = brute_force.walk(lambda m: fit(m)[0], lambda t: neighbours(t, listed), 5, forced)
    for own, beta, (loss, _) in zip(terms, coef, expected, strict=True):
        model = [tuple(j for j in t if j >= 0) for t in dictionary.terms[own[own > 0]].tolist()]
        assert fit(model)[0] == pytest.approx(loss, rel=1e-9)
        assert_allclose(beta[own >= 0], fit(model)[1], rtol=1e-7)


def test_a_bends_score_is_the_robust_one_beside_its_parent():
    rng = np.random.default_rng(0)
    X, weight, errors = rng.normal(1, 1, (1500, 2)), rng.random(1500), rng.normal(size=1500) ** 3
    table, parents = on_table(X, errors, weight), pack([[0], [1, 4]], 2)
    bends, scores = score_bends(table, parents, errors)
    assert len(bends) == 3 + 6
    for bend, score in zip(table.values(bends), scores, strict=True):
        parent = table.values(parents)[int(score not in scores[:3])]
        left = bend - np.polyval(np.polyfit(parent, bend, 1, w=weight**0.5), parent)
        assert score == pytest.approx((left @ errors) ** 2 / (left**2 @ errors**2))


def grown(X, y, size=6, order=2):
    table, n_lines = on_table(X, y, np.ones(len(X))), X.shape[1]
    first = Dictionary.of_lines(np.arange(n_lines), N_SHAPES, pack([], order), 4.0)
    return grow(first, table, n_lines, Limits(size, order, order, True, True))


def test_noise_gives_few_leads():
    rng, n_led = np.random.default_rng(0), 0
    for _ in range(40):
        n_led += grown(rng.normal(size=(200, 12)), rng.normal(size=200)).leads[13:].any()
    assert 0 < n_led < 14


def test_the_dictionary_holds_weak_terms_and_stays_short():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 30))
    y = X[:, :5].sum(axis=1) + rng.normal(size=2000)
    y += 0.25 * abs(X[:, :4]).sum(axis=1) + 0.11 * (X[:, 10:14] * X[:, 20:24]).sum(axis=1)
    terms = grown(X, y).terms
    listed = set(map(tuple, terms.tolist()))
    assert {(j * N_SHAPES + 2, -1) for j in range(4)} <= listed
    assert {(j * N_SHAPES, (j + 10) * N_SHAPES) for j in range(10, 14)} <= listed
    assert len(listed) == len(terms) < 100


@pytest.mark.parametrize(("n_rows", "n_kept"), [(500, 42), (50_000, 21)])
def test_more_rows_need_a_shorter_dictionary(n_rows, n_kept):
    rng = np.random.default_rng(1)
    dictionary = grown(rng.normal(size=(n_rows, 12)), rng.normal(size=n_rows))
    assert len(dictionary.terms) == 13 + n_kept


def test_a_lead_brings_a_round_of_its_neighbours():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 30))
    dictionary = grown(X, X[:, 0] * X[:, 1] + rng.normal(size=1000))
    assert len(dictionary.terms) - (31 + 42) in (12, 24)


@pytest.mark.parametrize(("line", "is_found"), [(900, True), (1010, False)])
def test_only_the_first_lines_are_all_crossed(line, is_found):
    X = np.random.default_rng(0).normal(size=(600, 1020))
    terms = grown(X, X[:, line] * X[:, line + 1], size=2).terms.tolist()
    assert ([line * N_SHAPES, (line + 1) * N_SHAPES] in terms) == is_found


def test_a_pilot_stops_once_its_steps_are_small():
    X, steps = np.random.default_rng(0).normal(size=(500, 1)), []

    def follow(values):
        steps.append(values)
        return on_table(X, values / 2 + X[:, 0], np.ones(500))

    pilot = _Pilot(on_table(X, X[:, 0], np.ones(500)), 1, Limits(1, 1, 1, True, True), follow)
    pilot.search(Dictionary.of_lines(np.arange(1), N_SHAPES, pack([], 1), 4.0))
    assert len(steps) == 4  # of 1, 1/2, 1/4 and 1/8


@pytest.mark.parametrize(
    ("n_rows", "n_subjects", "n_blocks"), [(150, 150, 0), (1000, 1000, 40), (600, 6, 6)]
)
def test_blocks_add_up_to_each_resample(n_rows, n_subjects, n_blocks):
    rng, subject = np.random.default_rng(0), np.arange(n_rows) % n_subjects
    X, y = rng.normal(size=(n_rows, 2)), rng.normal(size=n_rows)
    table, terms = on_table(X, y, np.ones(n_rows)), pack([[], [0]], 1)
    products, unit = CrossProducts.for_resamples(table, terms, subject, n_subjects, rng)
    assert len(products.blocks) == n_blocks
    assert (unit == unit[subject]).all()
    mass = rng.random(products.n_units)
    _, fit = products.moments(mass[None, products.unit], np.array([[0.0, 0, 1]]))
    assert fit[0, 0] == pytest.approx(mass[unit] @ (y - products.origin[-1]))


@pytest.mark.parametrize("term", [(1, 6), (1, 4, 8)], ids=["two hinges", "three factors"])
def test_the_dictionary_reaches_terms_by_their_neighbours(term):
    rng = np.random.default_rng(0)
    X = rng.normal(0.3, 1, size=(2000, 10))
    table = on_table(X, X[:, 0], np.ones(2000))
    y = 3 * table.values(pack([term], 2))[0] + rng.normal(0, 0.3, 2000)
    assert list(term) in grown(X, y, order=len(term)).terms.tolist()


@pytest.mark.parametrize("model", [sb.SurvivalDSA, sb.HazardDSA])
def test_resamples_of_blocks_give_the_same_fit_and_spread(model, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 6))
    y = sb.Surv(rng.exponential(np.exp(X @ np.linspace(0.3, 0.6, 6) + abs(X[:, 0]) / 2)))
    fits = []
    for least in (5, 1000):
        monkeypatch.setattr("survbag.dsa.splines.products.LEAST_IN_BLOCK", least)
        fits.append(model(cv=2, random_state=0).fit(X, y))
    assert 0 < np.std(fits[0].predict(X) - fits[1].predict(X)) < 0.03 * np.std(fits[1].predict(X))
    widths = [fit.importance().sort_index().eval("upper - lower") for fit in fits]
    assert np.std(np.log(widths[0] / widths[1])) < 0.25
    assert widths[0].mean() == pytest.approx(widths[1].mean(), rel=0.15)


@pytest.mark.parametrize(("model", "n_folds"), [(sb.SurvivalDSA, 1), (sb.HazardDSA, 2)])
def test_many_events_need_few_folds(model, n_folds):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000 // n_folds, 1))
    fit = model(2, random_state=0).fit(x, sb.Surv(rng.exponential(np.exp(-x[:, 0] / 2))))
    assert fit.facts_["Cross-validation"].startswith(f"{n_folds} fold")
    new, times = np.array([[-1.0], [0], [1]]), np.array([0.5, 1, 1.5])
    assert_allclose(fit.predict_survival(new, times), np.exp(-np.exp(new / 2) * times), atol=0.015)


@pytest.mark.parametrize("settings", [{"bootstrap": None}, {"selection": "best"}])
def test_a_single_best_model_is_chosen_on_all_five_folds(settings):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30_000, 1))
    fit = sb.SurvivalDSA(1, **settings).fit(x, sb.Surv(rng.exponential(np.exp(x[:, 0]))))
    assert fit.facts_["Cross-validation"] == "5 folds"
