"""Fitting the models to the scenarios, and the tables of the results."""

from dataclasses import replace

import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from tqdm import tqdm

import survbag as sb
from benchmarks.truth.cases import Fit
from benchmarks.truth.limits import errors
from benchmarks.truth.scenarios import SCENARIOS

RIGHT = "Right Cox"
MODELS = {
    "DSA": sb.SurvivalDSA(n_jobs=1),
    "Hazard": sb.HazardDSA(n_jobs=1),
    "Trees": sb.BaggedSurvivalTrees(n_jobs=1),
    "Stack": sb.SurvivalStack(n_jobs=1),
    "Cox": sb.Cox(),
    RIGHT: sb.Cox(0),
}
PARTS = ("All", "High risk", "Low risk")


def measure(name, model, size=None, seed=0):
    """Give one fit's errors and, at the stated size, the measures that have limits.

    `model` is a key of `MODELS`, or an estimator.
    """
    scenario = SCENARIOS[name]
    size = size or scenario.size
    case = scenario.draw(size, seed)
    limits = scenario.limits if size == scenario.size else ()
    if model == RIGHT:
        case = replace(case, covariates=scenario.right.split(" + "))
        limits = [limit for limit in limits if limit.for_right_cox]
    estimator = clone(MODELS.get(model, model))
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    fit = Fit(estimator, case)
    found = {} if case.truth is None else errors(fit)
    return found | {limit.name: limit.measure(fit) for limit in limits}


def mean_measures(name, model, size=None, seeds=3):
    runs = pd.DataFrame(measure(name, model, size, seed) for seed in range(seeds))
    return runs.mean(skipna=False)


def missed_limits(name, model, seeds=3):
    """Give the measures that exceed their limits, by name."""
    means = mean_measures(name, model, seeds=seeds)
    limits = SCENARIOS[name].limits
    return {limit.name: means[limit.name] for limit in limits if not limit.met(means[limit.name])}


def study(names, models, seeds, stack_seeds, stated_size=False, n_jobs=-1):
    """Give the mean measures by (scenario, size, model). The stack has the stated size alone."""
    cells = [
        (name, size, model)
        for name in names
        for size in SCENARIOS[name].sizes
        for model in models
        if size == SCENARIOS[name].size or not (stated_size or model == "Stack")
        if model != RIGHT or SCENARIOS[name].right
        if model not in SCENARIOS[name].exempt
    ]
    means = Parallel(n_jobs, return_as="generator")(
        delayed(mean_measures)(name, model, size, stack_seeds if model == "Stack" else seeds)
        for name, size, model in cells
    )
    return dict(zip(cells, tqdm(means, total=len(cells), disable=None), strict=True))


def table(cells, index, models):
    rows = {}
    for (*row, model), text in cells.items():
        rows.setdefault(tuple(row), dict.fromkeys(models, ""))[model] = text
    return pd.DataFrame(rows.values(), pd.MultiIndex.from_tuples(rows, names=index), models)


def error_table(results, models):
    cells = {
        key: "{:.3f} ({:.3f}, {:.3f})".format(*means[list(PARTS)])
        for key, means in results.items()
        if PARTS[0] in means
    }
    return table(cells, ["Scenario", "Rows"], models)


def verdict(limit, model, mean):
    text = format(mean, ".0e" if limit.bound < abs(mean) < 0.001 else "z.3f")
    if model not in limit.models:
        return f"({text})"
    return f"{text} met" if limit.met(mean) else f"**{text} missed**"


def limit_table(results, models):
    cells = {
        (name, limit.name, f"{limit.bound:g}", model): verdict(limit, model, means[limit.name])
        for (name, _, model), means in results.items()
        for limit in SCENARIOS[name].limits
        if limit.name in means
    }
    return table(cells, ["Scenario", "Measure", "Limit"], models)
