"""The patients' intervals, the trees' bands and the corrected scores, against known truth."""

from itertools import product

import numpy as np
import pandas as pd

import survbag as sb
from survbag.inputs.labelled import read_survival
from survbag.metrics.scorer import Scorer
from survbag.validation.optimism import Judge

FORMULA = "Surv(time, status) ~ ."
TIME, BAND_TIMES, LEVEL = 1.0, np.array([0.3, 1.0]), 0.9
N_ROWS, N_NEW, N_DATA_SETS, N_REFITS = 200, 1000, 20, 19
SHAPES = {
    "line": lambda x: x["x0"] - x["x1"] / 2,
    "product": lambda x: x["x0"] - x["x1"] / 2 + x["x0"] * x["x2"] / 2,
    "steps": lambda x: 1.6 * (x["x0"] > 0.5) + 1.2 * (x["x1"].abs() > 1) - 0.9,
}
EFFECTS = {"none": 0.0, "moderate": 0.7, "strong": 2.0}
MODELS = {
    "Cox(0)": sb.Cox(0),
    "Cox()": sb.Cox(),
    "HazardDSA": sb.HazardDSA(n_estimators=5, n_jobs=1),
    "Trees": sb.BaggedSurvivalTrees(50, n_jobs=1),
    "Deep forest": sb.BaggedSurvivalTrees(50, bootstrap="efron", min_samples_leaf=3, n_jobs=1),
}


def simulate(rng, n_rows, shape, effect):
    """Give the data, and each row's true hazard."""
    data = pd.DataFrame(rng.normal(size=(n_rows, 8))).add_prefix("x")
    hazard = 0.3 * np.exp(EFFECTS[effect] * SHAPES[shape](data).to_numpy())
    death, censoring = rng.exponential(1 / hazard), rng.exponential(3, n_rows)
    return data.assign(time=np.minimum(death, censoring), status=death <= censoring), hazard


def highest_tenth(hazard):
    return hazard.argsort(kind="stable")[-len(hazard) // 10 :]


def covers(table, truth):
    return ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy()


def band_study(model, shape, effect, n_rows, n_data_sets):
    """Give the percentages of true survival probabilities in the band, and its width."""
    rng, rows = np.random.default_rng(n_rows), []
    for seed in range(n_data_sets):
        model.set_params(random_state=seed).fit(FORMULA, simulate(rng, n_rows, shape, effect)[0])
        new, hazard = simulate(rng, 200, shape, effect)
        band = model.predict_survival_band(new, BAND_TIMES, LEVEL)
        inside = covers(band, np.exp(-np.outer(hazard, BAND_TIMES)).ravel()).reshape(len(new), -1)
        width = (band["upper"] - band["lower"]).mean()
        rows.append([inside.mean(), inside[highest_tenth(hazard)].mean(), width])
    return pd.Series(100 * np.mean(rows, axis=0), ["all", "highest tenth", "width"])


def bands():
    """Tabulate the default trees at each size, and then Efron's at the middle one."""
    settings = [("proper", 100, 30), ("proper", 400, 20), ("proper", 2000, 5), ("efron", 400, 10)]
    cells = {
        (kind, n_rows, shape, effect): band_study(
            sb.BaggedSurvivalTrees(100, bootstrap=kind, n_jobs=1), shape, effect, n_rows, count
        )
        for (kind, n_rows, count), shape in product(settings, SHAPES)
        for effect in ("moderate", "strong")
    }
    table = pd.DataFrame(cells).T.rename_axis(["Bootstrap", "Rows", "Shape", "effect"])
    table = table.unstack("effect", sort=False).swaplevel(axis=1)[["moderate", "strong"]]
    return table.set_axis([f"{e.capitalize()}: {what}" for e, what in table.columns], axis=1)


def refit_study(model, shape, effect, n_data_sets=N_DATA_SETS):
    """Describe the intervals of some new patients, and the errors of each corrected score."""
    rng = np.random.default_rng(0)
    new, hazard = simulate(rng, N_NEW, shape, effect)
    sample, truth = read_survival(FORMULA, new), -np.expm1(-hazard * TIME)
    judge = Judge.of(Scorer.of(sample.outcome, sample.weight), TIME)
    tables, variances, errors = [], [], []
    for seed in range(n_data_sets):
        data = simulate(rng, N_ROWS, shape, effect)[0]
        options = {"n_refits": N_REFITS, "censoring": "km", "random_state": seed, "n_jobs": 1}
        result = sb.instability(model, FORMULA, data, time=TIME, new=new, **options)
        tables.append(table := result.intervals(LEVEL, new=True))
        variances.append(result.refits(new=True).var(axis=1).mean())
        score = judge.score(result.model.predict(new), 1 - table["risk"].to_numpy(), None)[0]
        errors.append(result.scores.set_index("metric").drop(columns="optimism").sub(score, axis=0))
    risks = np.array([table["risk"] for table in tables])
    inside = np.array([covers(table, truth) for table in tables])
    intervals = {
        "Spread": np.sqrt(np.mean(variances) / risks.var(axis=0, ddof=1).mean()),
        "Mean prediction": np.mean([covers(table, risks.mean(axis=0)) for table in tables]),
        "Truth": inside.mean(),
        "Truth, highest tenth": inside[:, highest_tenth(hazard)].mean(),
        "Width": np.mean([table["upper"] - table["lower"] for table in tables]),
    }
    bias = pd.concat(errors).groupby("metric").mean().loc[["concordance", "brier"]]
    return 100 * pd.Series(intervals), bias.stack()


def refits():
    """Tabulate the intervals, and the scores' mean errors."""
    cases = [("line", "none"), ("line", "moderate"), ("line", "strong"), ("steps", "strong")]
    intervals, biases = {}, {}
    for (name, model), (shape, effect) in product(MODELS.items(), cases):
        # HazardDSA costs as much as all the others together.
        if name != "HazardDSA" or (shape == "line" and effect != "none"):
            key = name, effect if shape == "line" else f"{effect} {shape}"
            count = N_DATA_SETS // (2 if name == "HazardDSA" else 1)
            intervals[key], biases[key] = refit_study(model, shape, effect, count)
    intervals, biases = (
        pd.DataFrame(each).T.rename_axis(["Model", "Effects"]) for each in (intervals, biases)
    )
    return intervals.query("Effects != 'none'"), biases
