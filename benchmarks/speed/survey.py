"""Everything that users call, at small, wide and tall shapes, through each interface."""

import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import survbag as sb
from benchmarks.speed.measure import FORMULA, cohort, frame, in_r, seconds, show
from survbag.censoring import bridge
from survbag.inputs.labelled import read_survival

SHAPES = [(50, 5), (1000, 5), (1000, 100), (1000, 20_000), (100_000, 5)]
FEW = 10


def label(shape):
    return "{:,} x {:,}".format(*shape)


def operations(n_rows, n_columns, folder):
    """Yield each piece of work that makes sense at this shape, in an order that reuses fits."""
    X, y = cohort(n_rows, n_columns, seed=1)
    three = np.digitize(y["time"], np.quantile(y["time"], [1 / 3, 2 / 3]))
    dsa, trees, path = sb.SurvivalDSA(), sb.BaggedSurvivalTrees(), Path(folder, "model.survbag")
    few = {"n_estimators": FEW}
    members = {
        "dsa": sb.SurvivalDSA(**few),
        "trees": sb.BaggedSurvivalTrees(**few),
        "cox": sb.Cox(),
    }
    times = np.quantile(y["time"], np.linspace(0.1, 0.8, 20))
    yield "`SurvivalDSA()`", lambda: dsa.fit(X, y)
    yield "`HazardDSA()`", lambda: sb.HazardDSA().fit(X, y)
    yield "`BaggedSurvivalTrees()`", lambda: trees.fit(X, y)
    yield "`Cox()`", lambda: sb.Cox().fit(X, y)
    yield "`cox_screen`", lambda: sb.cox_screen(X, y)
    yield "`DSARegressor()`", lambda: sb.DSARegressor().fit(X, np.log(y["time"]))
    yield "`DSAClassifier()`, 2 classes", lambda: sb.DSAClassifier().fit(X, y["event"])
    yield "`DSAClassifier()`, 3 classes", lambda: sb.DSAClassifier().fit(X, three)
    yield (
        "D/S/A, proper bootstrap (few)",
        lambda: sb.SurvivalDSA(bootstrap="proper", **few).fit(X, y),
    )
    for model in (sb.CoxCensoring("~ x1 + x2"), sb.HareCensoring("~ x1 + x2")):
        if (n_rows <= 1000 and n_columns == 5) or isinstance(model, sb.CoxCensoring):
            fit = sb.SurvivalDSA(censoring=model, **few).fit
            yield f"D/S/A, `{type(model).__name__}` (few)", lambda fit=fit: fit(X, y)
    yield "`SurvivalStack` (few)", lambda: sb.SurvivalStack(members).fit(X, y)
    yield "`compare` of its members, once (few)", lambda: sb.compare(members, X, y, repeats=1)
    curves = dsa.predict_survival(X, times)
    for name, model in {"D/S/A": dsa, "Trees": trees}.items():
        yield f"{name}: curves at 20 times", lambda m=model: m.predict_survival(X, times)
        yield f"{name}: one row's risk", lambda m=model: m.predict(X[:1])
        yield f"{name}: `importance`", model.importance
        if n_columns <= 100:
            yield (
                f"{name}: permutation importance",
                lambda m=model: m.permutation_importance(X, y, n_repeats=1),
            )
        yield f"{name}: `save`", lambda m=model: m.save(path)
        yield f"{name}: `load`", lambda: sb.load(path)
    yield "Integrated Brier score", lambda: sb.metrics.integrated_brier_score(y, curves, times)
    yield "Time-dependent AUC", lambda: sb.metrics.time_dependent_auc(y, X[:, 0], times)


def table(shapes=SHAPES):
    columns = {}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        for _, work in operations(*SHAPES[0], folder):
            work()  # compiles
        for shape in shapes:
            timed = operations(*shape, folder)
            columns[label(shape)] = {name: show(seconds(work, 0.5)) for name, work in timed}
    return pd.DataFrame(columns).fillna("").rename_axis("Work")


def _interfaces(shape):
    X, y = cohort(*shape, seed=2)
    data, from_r = frame(X, y), in_r("from_r", X, y, n_estimators=FEW)
    dsa, trees = sb.SurvivalDSA(n_estimators=FEW), sb.BaggedSurvivalTrees(FEW)
    ours = {"dsa": [], "trees": [], "predict": []}
    for arguments, row in [((X, y), X[:1]), ((FORMULA, data), data[:1])]:
        ours["dsa"].append(seconds(lambda a=arguments: dsa.fit(*a), 0.5))
        ours["trees"].append(seconds(lambda a=arguments: trees.fit(*a), 0.5))
        ours["predict"].append(seconds(lambda row=row: dsa.predict(row), 0.5))
    names = {"dsa": "D/S/A fit (few)", "trees": "Trees' fit (few)", "predict": "One row's risk"}
    return {
        (names[key], interface): show(duration)
        for key in names
        for interface, duration in zip(
            ["arrays", "formula", "R"], [*ours[key], from_r[key]], strict=True
        )
    }


def interfaces(shapes=SHAPES):
    return pd.DataFrame({label(s): _interfaces(s) for s in shapes}).rename_axis(["Work", "By"])


def _basics(shape):
    X, y = cohort(*shape, seed=3)
    data, peer = frame(X, y), in_r("basics", X, y)
    ours = {
        "cox": ("`Cox(0)` / `coxph`", lambda: sb.Cox(0).fit(FORMULA, data)),
        "concordance": (
            "`concordance` / `concordancefit`",
            lambda: sb.metrics.concordance(y, X[:, 0]),
        ),
        "ipcw": ("`ipcw` / `rttright`", lambda: sb.ipcw(y)),
    }
    return {
        name: f"{show(seconds(work, 0.5))} / {show(peer[key])}"
        for key, (name, work) in ours.items()
    }


def basics():
    shapes = [shape for shape in SHAPES if shape[1] <= 100]
    return pd.DataFrame({label(s): _basics(s) for s in shapes}).rename_axis("Ours / R's survival")


def _bridge(model, n_rows):
    sample = read_survival(*cohort(n_rows, 5, seed=4))
    bound = model.bind(sample)
    with mock.patch.object(bridge, "call", wraps=bridge.call) as spy:
        bound.fit(sample.weight)
    crossing = seconds(lambda: bridge.call(*spy.call_args.args))
    whole = seconds(lambda: bound.fit(sample.weight))
    alone = in_r(type(model).__name__, sample.values, sample.outcome.as_surv())
    return {
        "R alone": show(alone),
        "Across the bridge": f"{show(crossing)} ({crossing / alone - 1:+.0%})",
        "With the guards and G": f"{show(whole)} ({whole / alone - 1:+.0%})",
    }


def bridge_overhead():
    models = {"coxph.fit": sb.CoxCensoring(), "hare": sb.HareCensoring()}
    rows = {(name, n): _bridge(model, n) for name, model in models.items() for n in (240, 2000)}
    return pd.DataFrame(rows).T.rename_axis(["Fit", "Rows"])
