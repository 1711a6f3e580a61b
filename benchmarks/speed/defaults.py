"""Work with default settings that has no peer, each beside any target for its time."""

import tempfile
import time
from functools import partial

import numpy as np
import pandas as pd

import survbag as sb
from benchmarks.speed.inputs import frame, plain
from benchmarks.speed.measure import (
    R_PACKAGE,
    at_most,
    in_new_python,
    label,
    seconds,
    seconds_in_r,
)

SMALL, USUAL, WIDE, TALL = (50, 5), (1000, 20), (1000, 20_000), (100_000, 5)
DSA_TARGETS = {SMALL: 0.08, USUAL: 0.2, TALL: 2}
CLASSIFIER_TARGETS = {2: {TALL: 3}, 3: {TALL: 8}}
STACK_TARGET, INSTABILITY_TARGET, ONE_ROW_TARGET = 2, 60, 0.02
FIRST_FITS = {"SurvivalDSA": (10, 1.5), "HazardDSA": (10, 1.5), "SurvivalStack": (15, 2.5)}


def _fits(shape):
    X, y = plain(*shape, seed=1)
    members = [make(random_state=1) for make in (sb.SurvivalDSA, sb.HazardDSA)]
    members += [sb.BaggedSurvivalTrees(random_state=1), sb.Cox()]
    taken = [seconds(partial(model.fit, X, y)) for model in members]
    targets = [DSA_TARGETS.get(shape), taken[0] if shape in DSA_TARGETS else None, None, None]
    for model, duration, target in zip(members, taken, targets, strict=True):
        yield f"`{type(model).__name__}()`", at_most(duration, target)

    stack = seconds(partial(sb.SurvivalStack(random_state=1).fit, X, y))
    yield "`SurvivalStack()`", at_most(stack, None)
    yield "The stack over those four", at_most(stack / sum(taken), STACK_TARGET, "{:.3g}x".format)

    regression = partial(sb.DSARegressor(random_state=1).fit, X, np.log(y["time"]))
    yield "`DSARegressor()`", at_most(seconds(regression), None)
    for n, classes in {2: y["event"], 3: pd.qcut(y["time"], 3, labels=False)}.items():
        duration = seconds(partial(sb.DSAClassifier(random_state=1).fit, X, classes))
        yield f"`DSAClassifier()`, {n} classes", at_most(duration, CLASSIFIER_TARGETS[n].get(shape))

    times = np.quantile(y["time"], np.linspace(0.1, 0.8, 20))
    for model in members[1:3]:
        duration = seconds(partial(model.predict_survival, X, times))
        yield f"`{type(model).__name__}`: curves at 20 times", at_most(duration, None)


def fits(shapes=(SMALL, USUAL, WIDE, TALL)):
    return pd.DataFrame({label(shape): dict(_fits(shape)) for shape in shapes}).rename_axis("Work")


def other_work(shape=USUAL, n_refits=200, wide=(100, 20_000)):
    rows, (X, y) = {}, plain(*shape, seed=1)
    for make in (sb.SurvivalDSA, sb.HazardDSA):
        refit = partial(sb.instability, make(), X, y, time=1, random_state=1)
        refit(n_refits=2)  # compiles
        name = f"`instability` of `{make.__name__}()`: {n_refits} refits, {label(shape)}"
        rows[name] = at_most(seconds(partial(refit, n_refits=n_refits)), INSTABILITY_TARGET)

    names = "ridge_cox", "survival_dsa"
    setup = R_PACKAGE + "row <- data[1, ]; set.seed(1)\n"
    setup += "\n".join(f"{name}_fit <- {name}(f, data)" for name in names)
    calls = [f"predict({name}_fit, row)" for name in names]
    taken = seconds_in_r(calls, frame(*plain(*wide, seed=5)), setup)
    for name, duration in zip(names, taken.values(), strict=True):
        work = f"From R, one row's risk by `{name}()`, {wide[1]:,} columns"
        rows[work] = at_most(duration, ONE_ROW_TARGET)
    return pd.Series(rows, name="Time").rename_axis("Work").to_frame()


def first_fits(targets=FIRST_FITS):
    rows = {}
    for name, (cold, warm) in targets.items():
        fit = f"sb.{name}().fit('Surv(time, status) ~ W1 + W2 + W3', sb.datasets.load_dlbcl())"
        with tempfile.TemporaryDirectory() as cache:
            runs = []
            for _ in range(4):
                code, start = f"import time, survbag as sb; {fit}; print(time.time())", time.time()
                runs.append(in_new_python(code, NUMBA_CACHE_DIR=cache) - start)
        rows[f"`{name}()`"] = at_most(runs[0], cold), at_most(np.median(runs[1:]), warm)
    return pd.DataFrame(rows, ["Nothing compiled", "Afterwards"]).T.rename_axis("First fit")
