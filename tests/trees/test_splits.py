"""Trees against a brute-force search and R."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import survbag as sb
from survbag.trees.binning import bin_columns
from survbag.trees.records import LEAF
from tests.reference import from_r

R = from_r("trees")


def one_tree(leaf):
    return sb.BaggedSurvivalTrees(bootstrap=None, min_samples_leaf=leaf)


def nelson_aalen(time, event, weight, times):
    jumps = {t: weight[event & (time == t)].sum() / weight[time >= t].sum() for t in time[event]}
    return np.array([sum(jump for t, jump in jumps.items() if t <= u) for u in times], dtype=float)


def chi_squared(left, event, weight, hazard):
    expected = weight * hazard
    variance = expected[left].sum() * expected[~left].sum()
    return (weight * event - expected)[left].sum() ** 2 * expected.sum() / (variance or np.inf)


def candidates(column, is_factor):
    seen, missing = np.unique(column[~np.isnan(column)]), np.isnan(column)
    if is_factor:
        subsets = [s for size in range(len(seen)) for s in combinations(seen, size + 1)]
        sides = [np.isin(column, subset) for subset in subsets]
    else:
        sides = [column <= value for value in seen]
    return sides + [side | missing for side in sides]


def best_gain(values, factors, time, event, weight, leaf):
    hazard = nelson_aalen(time, event, weight, time)
    gains = [
        chi_squared(left, event, weight, hazard)
        for column, is_factor in zip(values.T, factors, strict=True)
        for left in candidates(column, is_factor)
        if min(weight[left].sum(), weight[~left].sum()) >= leaf
    ]
    return max(gains, default=0.0)


def leaves_below(forest, node):
    if forest.nodes.column[node] == LEAF:
        return [node]
    left = node + forest.nodes.child[node]
    return leaves_below(forest, left) + leaves_below(forest, left + 1)


def random_data(seed, n=60):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n), "b": rng.integers(5, size=n) * 1.0})
    X["c"] = np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n).round(1))
    time = rng.exponential(np.exp(X["a"])).round(seed % 3)
    return X, time, rng.random(n) < 0.7, rng


@pytest.mark.parametrize("seed", range(12))
def test_every_node_holds_the_best_split_and_every_leaf_its_hazard(seed):
    X, time, event, rng = random_data(seed)
    weight = rng.exponential(size=len(X))
    weight *= weight.sum() / (weight**2).sum()
    model = one_tree(4).fit(X, sb.Surv(time, event), weight)
    forest, values = model.predictor_.trees, X.to_numpy()
    leaf_of = forest.leaves(values)[0]
    hazards = model.predict_cumulative_hazard(X).to_numpy()
    assert len(forest.nodes.column) > 5
    for node in range(len(forest.nodes.column)):
        rows = np.isin(leaf_of, leaves_below(forest, node))
        outcome = time[rows], event[rows], weight[rows]
        gain = 0.0
        if forest.nodes.column[node] == LEAF:
            assert weight[rows].sum() >= 4
            assert np.allclose(hazards[rows], nelson_aalen(*outcome, model.times_), atol=1e-12)
        else:
            left = np.isin(leaf_of[rows], leaves_below(forest, node + forest.nodes.child[node]))
            gain = chi_squared(left, *outcome[1:], nelson_aalen(*outcome, time[rows]))
        assert gain == pytest.approx(best_gain(values[rows], [0] * 3, *outcome, 4), abs=1e-8)


@pytest.mark.parametrize("seed", range(8))
def test_a_factor_splits_on_the_best_of_all_subsets(seed):
    _, time, event, rng = random_data(seed, n=90)
    codes = np.where(rng.random(90) < 0.1 * (seed % 2), -1, rng.integers(9, size=90))
    X = pd.DataFrame({"site": pd.Categorical.from_codes(codes, list("abcdefghi"))})
    model = one_tree(1).fit(X, sb.Surv(time, event))
    forest, values, weight = model.predictor_.trees, model.design_.encode(X), np.ones(90)
    left = np.isin(forest.leaves(values)[0], leaves_below(forest, 1))
    gain = chi_squared(left, event, weight, nelson_aalen(time, event, weight, time))
    assert gain == pytest.approx(best_gain(values, [True], time, event, weight, 1))


def test_leaf_hazards_are_those_of_survfit():
    data = pd.DataFrame(R["data"])
    model = one_tree(5).fit("Surv(time, status) ~ arm", data, "weight")
    hazards = model.predict_cumulative_hazard(pd.DataFrame({"arm": [0, 1]}), R["times"])
    assert np.allclose(hazards, R["hazard_by_arm"], atol=1e-12, rtol=0)


@pytest.mark.parametrize("leaf", [3, "auto"])
def test_counts_are_repeated_rows(leaf):
    X, time, event, rng = random_data(1, n=500)
    counts, y = rng.integers(4, size=500), sb.Surv(time, event)
    rows = np.repeat(np.arange(500), counts)
    weighted, repeated = (
        one_tree(leaf).fit(X, y, counts=counts),
        one_tree(leaf).fit(X.iloc[rows], y[rows], groups=range(len(rows))),
    )
    assert np.allclose(weighted.predict_survival(X), repeated.predict_survival(X), atol=1e-12)
    assert np.allclose(weighted.predict(X), repeated.predict(X), atol=1e-12)


def test_new_missing_values_and_absent_levels_follow_the_heavier_side():
    X = pd.DataFrame({"x": [0.0] * 6 + [1.0] * 3, "f": list("aaaaaabbc")})
    y, weight = sb.Surv([4, 5, 6, 7, 8, 9, 1, 2, 3], [1] * 9), [1] * 8 + [0]
    risk = one_tree(2).fit(X[["x"]], y).predict(pd.DataFrame({"x": [0.49, np.nan, 0.51]}))
    assert risk[0] == risk[1] < risk[2]
    risk = one_tree(2).fit(X[["f"]], y, weight).predict(pd.DataFrame({"f": list("acb")}))
    assert risk[0] == risk[1] < risk[2]


def test_bins_are_exact_for_few_values_and_even_for_many():
    rng = np.random.default_rng(0)
    few = rng.permutation(np.arange(2550) % 255)
    close = np.where(few % 2, np.nextafter(1.0, 2), np.nextafter(1.0, 2) + 2**-52)
    values = np.column_stack([few, rng.lognormal(0, 5, 2550), close])
    codes = bin_columns(values, np.arange(len(values)), np.zeros(3, np.int64), 1)[1].T
    assert (codes[:, 0] == few).all()
    assert (codes[np.argsort(values[:, 1]), 1] == np.arange(2550) // 10).all()
    assert (codes[:, 2] == 1 - few % 2).all()
