import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import survbag as sb
from survbag.dsa.search.rows import search
from survbag.dsa.search.terms import pack
from survbag.dsa.search.walk import Limits
from tests.dsa import brute_force
from tests.reference import from_r

# Searches by the authors' R package, DSA 3.1.5. The last is on R's state.x77 data.
CASES = from_r("dsa_paths")


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_paths_equal_the_original_package(case):
    limits = {name: case[name] for name in ("maxsize", "maxorderint", "maxsumofpow")}
    path = sb.dsa_path(pd.DataFrame(case["X"]), case["y"], sample_weight=case["weights"], **limits)
    assert [set(model.terms) for model in path] == [set(model["terms"]) for model in case["path"]]
    expected = [model["rss"] for model in case["path"]]
    assert [model.rss for model in path] == pytest.approx(expected, rel=1e-10)


def awkward_problem(seed, kind):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([25, 60, 300]), rng.integers(4, 7)
    X = rng.normal(size=(n, p)) + rng.normal(size=(n, 1))
    y = X[:, 0] * X[:, 1] + X[:, 2] ** 2 - X[:, 3] + rng.normal(size=n)
    if kind == "collinear":
        X[:, 3] = X[:, 0] - X[:, 2] + 1e-4 * rng.normal(size=n)
    if kind == "scaled":
        X, y = X * 10.0 ** rng.integers(-12, 12, p), y * 1e-9 + 1e-6
    if kind == "shifted":
        X[:, :2] += 60
    w = rng.exponential(size=n) * (rng.random(n) < 0.9)
    return X, y, w, (6, int(rng.integers(1, 4)), int(rng.integers(1, 4)))


def run(X, y, w, limits, forced=(), moves=(True, True), n_refits=None):
    rules = np.full(X.shape[1], -1), pack(forced, limits[2]), Limits(*limits, *moves)
    return search(X, y.copy(), w, np.arange(X.shape[1]), *rules, n_refits)


def terms_of(path):
    return [
        {tuple(term[term >= 0]) for term in terms[1:count]}
        for terms, count in zip(path.terms, path.n_terms, strict=True)
    ]


@pytest.mark.parametrize("kind", ["plain", "collinear", "scaled", "shifted"])
@pytest.mark.parametrize("seed", range(8))
def test_paths_equal_brute_force(seed, kind):
    X, y, w, limits = awkward_problem(seed, kind)
    expected = brute_force.search(brute_force.least_squares(X, y, w), X.shape[1], *limits)
    path = run(X, y[:, None], w, limits)
    assert path.loss == pytest.approx([loss for loss, _ in expected], rel=1e-7, abs=0)
    assert terms_of(path) == [set(model) for _, model in expected]


@pytest.mark.parametrize("moves", [(True, True), (False, True), (True, False), (False, False)])
@pytest.mark.parametrize("forced", [[], [(1,)], [(0, 3), (2, 2, 2, 3)]])
@pytest.mark.parametrize("seed", range(3))
def test_forced_terms_and_switched_off_moves_equal_brute_force(seed, forced, moves):
    X, y, w, limits = awkward_problem(seed, "plain")
    loss = brute_force.least_squares(X, y, w)
    expected = brute_force.search(loss, X.shape[1], *limits, forced, *moves)
    path = run(X, y[:, None], w, limits, forced, moves)
    assert terms_of(path) == [{*forced, *model} for _, model in expected]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("seed", range(2))
def test_likelihood_paths_equal_brute_force(seed, n_classes):
    rng = np.random.default_rng(seed)
    X, w = rng.normal(size=(200, 4)), rng.uniform(0.5, 2, 200)
    logits = np.column_stack([0 * X[:, 0], X[:, 0] * X[:, 1] - X[:, 2], X[:, 3]])[:, :n_classes]
    labels = (softmax(logits, axis=1).cumsum(axis=1) < rng.random((200, 1))).sum(axis=1)
    expected = brute_force.search(brute_force.maximum_likelihood(X, labels, w), 4, 4, 2, 2)
    path = run(X, np.eye(n_classes)[labels], w, (4, 2, 2), n_refits=100)
    assert path.loss == pytest.approx([loss for loss, _ in expected], rel=1e-6)
    assert terms_of(path) == [set(model) for _, model in expected]


def test_redundant_columns_are_never_chosen_twice():
    rng = np.random.default_rng(0)
    x, flag = rng.normal(size=50), rng.integers(2, size=50)
    X = pd.DataFrame({"x": x, "copy": x, "line": 3 * x + 1, "flag": flag, "one": 1.0, "zero": 0.0})
    path = sb.dsa_path(X, x + flag + rng.normal(size=50), maxsize=8, maxorderint=1, maxsumofpow=1)
    assert set(path[-1].terms) == {"x", "flag"}
    assert sb.dsa_path(X[["flag"]], x, maxsize=3, maxsumofpow=3)[-1].terms == ("flag",)


def test_a_perfect_fit_and_a_constant_response_end():
    X = np.random.default_rng(0).normal(size=(6, 8))
    assert len(sb.dsa_path(X, X[:, 0] * X[:, 1], maxsize=10)) == 6
    assert sb.dsa_path(X, np.full(6, 0.1), maxsize=3)[-1].rss == pytest.approx(0, abs=1e-25)


def test_coefficients_are_those_of_weighted_least_squares():
    X, y, w, _ = awkward_problem(1, "scaled")
    frame = pd.DataFrame(X).add_prefix("v")
    model = sb.dsa_path(frame, y, sample_weight=w, maxsize=4)[4]
    columns = [np.ones(len(y)), *(frame.eval(term.replace("^", "**")) for term in model.terms)]
    residual = y - np.column_stack(columns) @ model.coef.to_numpy()
    assert w @ residual**2 == pytest.approx(model.rss, rel=1e-8, abs=0)


def test_a_gain_that_is_only_rounding_starts_no_cycle():
    for seed in range(700, 1000):
        rng = np.random.default_rng(seed)
        path = sb.dsa_path(rng.normal(200, 1, (4, 4)), rng.normal(size=4), maxsumofpow=3)
        assert 0 <= path[-1].rss < 1e-9
