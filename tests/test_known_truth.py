"""Default models meet the limits of the known-truth benchmark, on its first seeds."""

import pytest

import survbag as sb
from benchmarks.truth.scenarios import SCENARIOS
from benchmarks.truth.study import RIGHT, measure, missed_limits

# In these, one data set's sampling error is a large part of the limit. Elsewhere one seed will do.
SEEDS = {
    "fixed_end": 8,
    "yearly_visits": 8,
    "no_censoring": 3,
    "skewed_marker": 2,
    "few_missing": 3,
    "crossing_hazards": 3,
    "late_competing_risks": 3,
}
BOUND = [
    (name, model)
    for name, scenario in SCENARIOS.items()
    for model in ("DSA", "Hazard", "Trees", "Cox")
    if any(model in limit.models for limit in scenario.limits)
]


@pytest.mark.parametrize(("name", "model"), BOUND)
def test_a_default_model_meets_its_limits(name, model):
    assert missed_limits(name, model, SEEDS.get(name, 1)) == {}


@pytest.mark.parametrize(
    "name", ["no_censoring", "pbc", "late_competing_risks", "changing_covariate"]
)
def test_the_stack_meets_its_limits(name):
    assert missed_limits(name, "Stack", seeds=1) == {}


def test_blank_columns_leave_trees_without_a_prior_unchanged():
    trees = sb.BaggedSurvivalTrees(bootstrap="efron", n_jobs=1)
    assert missed_limits("blank_columns", trees, seeds=1) == {}


@pytest.mark.parametrize("name", [name for name, each in SCENARIOS.items() if each.right])
def test_the_right_cox_model_finds_a_scenarios_curves(name):
    assert measure(name, RIGHT, size=20000)["All"] < 0.015
