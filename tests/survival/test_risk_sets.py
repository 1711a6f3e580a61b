import numpy as np
import pytest
from numpy.testing import assert_allclose

from survbag.inputs.outcome import Outcome
from survbag.survival.curves import steps_taken
from survbag.survival.risk_sets import RiskSets, dense_ranks, kaplan_meier, stable_order


@pytest.mark.parametrize("stratified", [False, True])
@pytest.mark.parametrize("delayed", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_sums_equal_a_look_at_every_row(seed, delayed, stratified):
    rng = np.random.default_rng(seed)
    time, event, weight = rng.integers(9, size=40) / 2, rng.random(40) < 0.6, rng.random(40)
    entry = time - rng.integers(1, 7, 40) / 2 if delayed else np.full(40, -1)
    stratum = rng.choice([0, 2, 3], 40) * stratified
    sets = RiskSets(
        Outcome(time, event, entry if delayed else None), stratum if stratified else None
    )
    for group in np.unique(stratum):
        own, times = slice(*sets.edges[group : group + 2]), np.unique(time[stratum == group])
        at_risk = (stratum == group) & (entry < times[:, None]) & (times[:, None] <= time)
        leaving = at_risk & (time == times[:, None])
        hazard = (leaving & event) @ weight / (at_risk @ weight)
        assert_allclose(sets.times[own], times)
        assert_allclose(sets.at_risk(weight)[own], at_risk @ weight)
        assert_allclose(sets.staying(weight)[own], (at_risk & ~leaving) @ weight, atol=1e-14)
        curve = sets.product_limit(sets.hazard(weight), group)
        assert_allclose(curve.values, np.cumprod(1 - hazard), atol=1e-13)


def test_delayed_entry_by_hand():
    # The row that enters at 2 is not at risk of the death at 2.
    outcome = Outcome(np.array([2.0, 3, 4, 5]), np.array([1, 1, 0, 1]), np.array([0.0, 0, 2, 3.5]))
    assert_allclose(kaplan_meier(outcome, np.ones(4)).values, [1 / 2, 1 / 4, 1 / 4, 0])


@pytest.mark.parametrize("most", [3, 10**6])
def test_the_quick_orders_are_numpys(most):
    rng = np.random.default_rng(most)
    codes, times = rng.integers(most, size=5000), rng.integers(most, size=(2500, 2))
    assert (stable_order(codes) == codes.argsort(kind="stable")).all()
    for own, expected in zip(dense_ranks(codes), np.unique_inverse(codes), strict=True):
        assert (own == expected).all()
    codes.sort()
    assert (steps_taken(codes, times) == codes.searchsorted(times, "right")).all()
    assert (steps_taken(codes, times, before=True) == codes.searchsorted(times)).all()
