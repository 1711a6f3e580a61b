"""Curves after a leaf's last row has left."""

from dataclasses import replace

import numpy as np
import pytest

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.trees.flat import TAKEOVER


def bias(effects, late, riskiest):
    """Average predicted less true survival at a late time, over the share at highest risk."""
    errors = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(450, 4))
        rate = np.exp(X[:, :2] @ effects)
        death = rng.exponential(1 / rate[:150])
        fit = sb.BaggedSurvivalTrees(100, random_state=0).fit(X[:150], sb.Surv(death, [1] * 150))
        time, new = np.quantile(death, late), 150 + np.argsort(-rate[150:])[: int(300 * riskiest)]
        curves = fit.predict_survival(X[new], time).to_numpy()[:, 0]
        seen = np.mean(death > time) if riskiest == 1 else np.exp(-rate[new] * time)
        errors.append(np.mean(curves - seen))
    return np.mean(errors)


def test_curves_of_the_patients_at_highest_risk_reach_zero():
    assert abs(bias([2.5, -1.5], 0.6, 0.1)) < 0.01


def test_tails_do_not_drag_down_the_curves_of_ordinary_patients():
    assert abs(bias([0, 0], 0.6, 1)) < 0.012


def test_a_tail_is_a_multiple_of_the_pooled_hazard():
    data = sb.datasets.simulate_survival(60, strength=2, random_state=0).data
    fit = sb.BaggedSurvivalTrees(7, random_state=0).fit("Surv(time, status) ~ .", data)
    trees, values = fit.predictor_.trees, fit.design_.encode(data)
    outcome = read_survival("Surv(time, status) ~ .", data).outcome
    time, event = outcome.time, outcome.event
    jumps = event / (time >= time[:, None]).sum(axis=1)
    assert np.allclose(trees.pooled[1:], (time <= trees.times[:, None]) @ jumps)

    leaves, steps = trees.leaves(values), np.arange(1, len(trees.times) + 1, 9)
    last, slots = trees.nodes.last_step[leaves, None], trees.slots(trees.times[steps - 1])
    tails = trees.nodes.effect[leaves, None] * (trees.pooled[steps] - trees.pooled[last]).clip(0)
    added = (last <= steps).mean(axis=0) ** TAKEOVER * tails.mean(axis=0)
    plain = replace(trees, pooled=np.empty(0)).survival(leaves, slots, len(steps))
    assert added.max() > 1
    assert np.allclose(trees.survival(leaves, slots, len(steps)), plain * np.exp(-added))


@pytest.mark.parametrize("field", ["last_step", "effect", "pooled"])
def test_damaged_tails_are_refused(field):
    data = sb.datasets.simulate_survival(30, random_state=0).data
    fit = sb.BaggedSurvivalTrees(2).fit("Surv(time, status) ~ .", data)
    trees, nodes = fit.predictor_.trees, fit.predictor_.trees.nodes
    damaged = {
        "last_step": {"nodes": nodes._replace(last_step=nodes.last_step + len(trees.pooled))},
        "effect": {"nodes": nodes._replace(effect=nodes.effect[:0])},
        "pooled": {"pooled": trees.pooled[1:]},
    }
    with pytest.raises(ValueError, match="cannot be right"):
        replace(trees, **damaged[field]).check(fit.design_)
