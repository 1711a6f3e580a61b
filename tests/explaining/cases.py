"""Small fits of every kind, and new rows with missing and far-out values."""

import warnings
from functools import cache

import numpy as np
import pandas as pd

import survbag as sb

ONE, CAUSES = "Surv(time, status)", 'Surv(time, end, censored = "alive")'
PLAIN = "age + marker + stage + male"
SMALL = {"n_estimators": 3, "cv": 3, "random_state": 1, "n_jobs": 1}


def make_data(n_rows=240):
    rng = np.random.default_rng(0)
    age, marker = rng.normal(60, 10, n_rows), rng.lognormal(size=n_rows)
    stage, male = rng.choice(["I", "II", "III"], n_rows), rng.integers(2, size=n_rows)
    signal = (age - 60) / 15 * (1 + male) + np.log(marker) / 2 + (stage == "III")
    death, end = rng.exponential(5 * np.exp(-signal)), rng.uniform(2, 12, n_rows)
    data = pd.DataFrame({"age": age, "marker": marker, "stage": stage, "male": male})
    data["centre"] = rng.choice(["a", "b"], n_rows)
    data["nodes"] = rng.poisson(rng.exponential(3, n_rows))
    data["time"], data["status"] = np.minimum(death, end).round(1) + 0.1, death < end
    data["end"] = np.where(death < end, rng.choice(["death", "relapse"], n_rows), "alive")
    data["y"] = signal + rng.normal(size=n_rows)
    data.loc[0, "marker"] = 400
    data.loc[1::9, "age"] = data.loc[2::11, "stage"] = np.nan
    return data


DATA = make_data()
NEW = DATA[:8].copy()
NEW.loc[3, ["age", "marker", "nodes"]] = 130, 1000, 90
NEW.loc[4, ["age", "marker"]] = 5, 0.001
NEW.loc[5, ["marker", "male", "centre"]] = np.nan

CASES = {
    "cox": (lambda: sb.Cox(), ONE, PLAIN),
    "cox with products": (lambda: sb.Cox(), ONE, "stage * age + stage:centre + male"),
    "cox with strata": (
        lambda: sb.Cox(0),
        ONE,
        "ns(age, 3) + offset(log(marker) / 2) + stage + strata(centre) + strata(male)",
    ),
    "cox with splines": (
        lambda: sb.Cox(1),
        ONE,
        "rcs(age, 4) * male + bs(log(marker), df = 5) + ns(nodes, knots = c(1, 1, 4))",
    ),
    "cox with calls": (
        lambda: sb.Cox(1),
        ONE,
        "poly(age, 3) + poly(nodes, 2, raw = TRUE) + cut(marker, c(0, 1, 2, Inf)) + "
        'I(-scale(age + 1)^2) + relevel(stage, "II") + factor(male) + I(nodes > 2 & male == 1) + '
        'as.numeric(factor(centre)) + ifelse(stage %in% c("I", "III"), sqrt(marker), 0)',
    ),
    "dsa": (lambda: sb.SurvivalDSA(maxsize=6, **SMALL), ONE, PLAIN),
    "dsa of logs": (
        lambda: sb.SurvivalDSA(3, 3, 3, target="log", force=["age*marker*male"], **SMALL),
        ONE,
        PLAIN,
    ),
    "dsa of components": (
        lambda: sb.SurvivalDSA(3, basis="polynomial", screening="pca", n_screened=3, **SMALL),
        ONE,
        PLAIN,
    ),
    "hazard": (lambda: sb.HazardDSA(maxsize=4, periods=[1.5], **SMALL), ONE, PLAIN),
    "cox of causes": (lambda: sb.Cox(0), CAUSES, "age + stage + strata(centre)"),
    "hazard of causes": (lambda: sb.HazardDSA(maxsize=3, periods=[1.5], **SMALL), CAUSES, PLAIN),
    "curves": (lambda: sb.KaplanMeier(), ONE, "age + strata(centre) + strata(male)"),
    "trees": (lambda: sb.BaggedSurvivalTrees(n_estimators=5, random_state=1), ONE, PLAIN),
    "stack": (lambda: stack(), ONE, PLAIN),
    "stack of causes": (lambda: stack(), CAUSES, PLAIN),
    "regressor": (lambda: sb.DSARegressor(maxsize=5, basis="spline", random_state=1), "y", PLAIN),
    "two classes": (lambda: sb.DSAClassifier(maxsize=3, random_state=1), "status", PLAIN),
    "classes": (lambda: sb.DSAClassifier(maxsize=3, random_state=1), "end", PLAIN),
}


def stack():
    trees = sb.BaggedSurvivalTrees(n_estimators=5, bootstrap="efron")
    return sb.SurvivalStack({"cox": sb.Cox(), "trees": trees}, cv=3, random_state=1, n_jobs=1)


@cache
def fitted(name):
    make, left, right = CASES[name]
    with warnings.catch_warnings(action="ignore"):
        return make().fit(f"{left} ~ {right}", DATA)
